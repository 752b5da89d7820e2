"""Reads SQL Server's catalogue and management views."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from coil_assets.databases.adapters.base import DatabaseAdapter
from coil_assets.databases.adapters.sqlserver_binding import get_type_name
from coil_assets.databases.columns import Column
from coil_assets.databases.sql.statement import Lowest, Parameter, Statement, Value
from coil_assets.databases.sql.table_names import split_table_name, unquote_name
from coil_assets.databases.text_values import nullify_unencodable
from coil_assets.databases.types import ColumnType
from coil_assets.errors import ConfigError

if TYPE_CHECKING:
    import sqlalchemy as sa

# Types 1 and 4 can write. A lone statement's transaction may have no session row.
OPEN_TRANSACTIONS = """
    SELECT a.transaction_id
    FROM sys.dm_tran_active_transactions a
    LEFT JOIN sys.dm_tran_session_transactions s ON s.transaction_id = a.transaction_id
    LEFT JOIN sys.dm_tran_database_transactions d ON d.transaction_id = a.transaction_id
    WHERE a.transaction_type IN (1, 4)
      AND (s.session_id <> @@SPID OR (s.session_id IS NULL AND d.database_id = DB_ID()))
"""
# Read-only without having been set so: a secondary of an availability group.
# tempdb is created at each start, which tells a cloned machine from its original.
IDENTITY = """
    SELECT CAST(SERVERPROPERTY('ServerName') AS nvarchar(128)), DB_NAME(), SCHEMA_NAME(),
           (SELECT create_date FROM sys.databases WHERE name = 'tempdb')
"""
REPLICA = """
    SELECT name FROM sys.databases
    WHERE name = DB_NAME() AND (is_in_standby = 1 OR (is_read_only = 0
      AND CAST(DATABASEPROPERTYEX(name, 'Updateability') AS varchar(20)) = 'READ_ONLY'))
"""
TABLES = """
    SELECT TABLE_SCHEMA AS table_schema, TABLE_NAME AS table_name,
           CASE WHEN TABLE_TYPE = 'VIEW' THEN 1 ELSE 0 END AS is_view
    FROM INFORMATION_SCHEMA.TABLES
    WHERE LOWER(TABLE_SCHEMA) = LOWER(COALESCE(@Schema, SCHEMA_NAME()))
       OR (@Schema IS NULL AND TABLE_SCHEMA = 'dbo' AND TABLE_NAME NOT IN (
           SELECT TABLE_NAME FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_SCHEMA = SCHEMA_NAME()))
"""
READABLE_COLUMNS = """
    SELECT t.TABLE_SCHEMA, t.TABLE_NAME, CASE WHEN t.TABLE_TYPE = 'VIEW' THEN 1 ELSE 0 END,
           CASE WHEN t.TABLE_SCHEMA = SCHEMA_NAME() THEN 1 ELSE 0 END, c.COLUMN_NAME,
           CASE c.DATA_TYPE WHEN 'int' THEN 'integer' WHEN 'timestamp' THEN 'rowversion'
                            ELSE c.DATA_TYPE END,
           c.ORDINAL_POSITION
    FROM INFORMATION_SCHEMA.TABLES t JOIN INFORMATION_SCHEMA.COLUMNS c
      ON c.TABLE_SCHEMA = t.TABLE_SCHEMA AND c.TABLE_NAME = t.TABLE_NAME
"""
CONSTRAINTS = """
    SELECT SCHEMA_NAME(t.schema_id), t.name, i.name,
           CASE WHEN i.is_primary_key = 1 THEN 'P' ELSE 'U' END, COL_NAME(t.object_id, c.column_id),
           NULL, NULL, NULL, NULL, NULL, 0, c.key_ordinal
    FROM sys.tables t JOIN sys.indexes i ON i.object_id = t.object_id
    JOIN sys.index_columns c ON c.object_id = t.object_id AND c.index_id = i.index_id
    WHERE i.is_unique = 1 AND i.has_filter = 0 AND i.is_disabled = 0 AND c.key_ordinal > 0
      AND SCHEMA_NAME(t.schema_id) = @Schema AND (@Name IS NULL OR t.name = @Name)
    UNION ALL
    SELECT SCHEMA_NAME(t.schema_id), t.name, f.name, 'F', COL_NAME(t.object_id, c.parent_column_id),
           OBJECT_SCHEMA_NAME(f.referenced_object_id), OBJECT_NAME(f.referenced_object_id),
           COL_NAME(f.referenced_object_id, c.referenced_column_id),
           REPLACE(f.delete_referential_action_desc, '_', ' '),
           REPLACE(f.update_referential_action_desc, '_', ' '), 0, c.constraint_column_id
    FROM sys.tables t JOIN sys.foreign_keys f ON f.parent_object_id = t.object_id
    JOIN sys.foreign_key_columns c ON c.constraint_object_id = f.object_id
    WHERE f.is_disabled = 0
      AND SCHEMA_NAME(t.schema_id) = @Schema AND (@Name IS NULL OR t.name = @Name)
"""
PROPAGATING_TABLES = """
    SELECT SCHEMA_NAME(t.schema_id), t.name
    FROM sys.tables t JOIN sys.foreign_keys f ON f.parent_object_id = t.object_id
    WHERE OBJECT_SCHEMA_NAME(f.referenced_object_id) = @Schema
      AND OBJECT_NAME(f.referenced_object_id) = @Name
      AND (f.delete_referential_action_desc <> 'NO_ACTION'
           OR f.update_referential_action_desc <> 'NO_ACTION')
"""
TRIGGER_VERSIONS = """
    SELECT name, is_disabled, modify_date FROM sys.triggers
    WHERE OBJECT_SCHEMA_NAME(parent_id) = @Schema AND OBJECT_NAME(parent_id) = @Name
"""
ROW_SECURITY = """
    SELECT 1 FROM sys.security_predicates p
    JOIN sys.security_policies s ON s.object_id = p.object_id
    WHERE s.is_enabled = 1 AND p.predicate_type_desc = 'FILTER'
      AND OBJECT_SCHEMA_NAME(p.target_object_id) = @Schema
      AND OBJECT_NAME(p.target_object_id) = @Name
"""
# A name without a schema is looked up in the login's default schema, then in dbo.
_OBJECTS = """
    SELECT s.name, o.name, y.base_object_name
    FROM sys.objects o JOIN sys.schemas s ON s.schema_id = o.schema_id
    LEFT JOIN sys.synonyms y ON y.object_id = o.object_id
    WHERE o.type IN ('U', 'V', 'SN') AND LOWER(o.name) = LOWER(@Name)
      AND LOWER(s.name) IN (LOWER(COALESCE(@Schema, SCHEMA_NAME())),
                            LOWER(COALESCE(@Schema, 'dbo')))
"""
# Unlike a computed column's definition, is_computed is visible without VIEW DEFINITION.
_COLUMNS = """
    SELECT c.name, t.name, c.max_length, c.precision, c.scale, c.collation_name,
           CAST(COLLATIONPROPERTY(c.collation_name, 'CodePage') AS int),
           c.is_nullable, c.is_identity, c.is_computed,
           COLUMNPROPERTY(c.object_id, c.name, 'GeneratedAlwaysType')
    FROM sys.columns c LEFT JOIN sys.types t ON t.user_type_id = c.system_type_id
    WHERE c.object_id = OBJECT_ID(@Table)
    ORDER BY c.column_id
"""
_INDEXES = "SELECT name FROM sys.indexes WHERE object_id = OBJECT_ID(@Table) AND name IS NOT NULL"
# The 1 asks for each column's base table, behind any view or synonym.
_COLUMN_SOURCES = """
    SELECT name, source_server, source_database, DB_NAME()
    FROM sys.dm_exec_describe_first_result_set(
        CAST(@Sql AS nvarchar(max)), CAST(@Declarations AS nvarchar(max)), 1)
    WHERE is_hidden = 0
"""
_ROW_VERSION_BYTES = 8
_UTF8_CODE_PAGE = 65001


def find_table(adapter: DatabaseAdapter, schema: str | None, name: str) -> sa.TableClause | None:
    """For a synonym, its base table."""
    import sqlalchemy as sa

    rows = adapter.select_rows(_OBJECTS, Schema=schema, Name=name)
    if not rows:
        return None
    _, stored_name, base_name = min(rows, key=lambda row: (row[1] != name, row[0] == "dbo"))
    if base_name is None:
        return sa.table(stored_name, schema=schema)
    try:
        base_schema, base_table = split_table_name(base_name)
    except ConfigError:
        table = None
    else:
        table = find_table(
            adapter, base_schema and unquote_name(base_schema), unquote_name(base_table)
        )
    if table is None:
        raise ConfigError(
            f"{name} is a synonym for {base_name}, which this login cannot see in this database. "
            "Name the table itself, through a connection to its database."
        )
    return table


def read_columns(
    adapter: DatabaseAdapter, table: sa.TableClause, sources: Mapping[str, ColumnType]
) -> Iterator[Column]:
    for row in adapter.select_rows(_COLUMNS, Table=_quote_table(adapter, table)):
        name, type_name, byte_count, precision, scale, collation, code_page, *flags = row
        is_nullable, is_identity, is_computed, is_period = map(bool, flags)
        declaration = _format_type(type_name or "unknown", byte_count, precision, scale)
        declaration += f" COLLATE {collation}" if collation else ""
        column = adapter.describe_column(name, declaration, sources.get(name.lower()))
        normalize = None
        if type_name in ("char", "varchar", "text") and code_page:
            # The server would store a character outside the code page as `?`, without an error.
            encoding = "utf-8" if code_page == _UTF8_CODE_PAGE else f"cp{code_page}"
            normalize = partial(nullify_unencodable, encoding=encoding, max_bytes=column.type.size)
        yield replace(
            column,
            nullable=is_nullable,
            is_insert_only=is_identity,
            is_generated=column.is_generated or is_computed or is_period,
            normalize=normalize,
        )


def list_index_names(adapter: DatabaseAdapter, table: sa.TableClause) -> list[str]:
    return [name for (name,) in adapter.select_rows(_INDEXES, Table=_quote_table(adapter, table))]


def find_foreign_columns(
    adapter: DatabaseAdapter, statement: Statement, values: Mapping[str, Value]
) -> dict[str, str]:
    """For a query by rowversion: its columns from other databases, each with the reason.

    Each database has its own counter, and MIN_ACTIVE_ROWVERSION() reads the current one's.
    """
    if not any(map(_is_row_version, values.values())):
        return {}
    declarations: list[str] = []

    def declare_parameter(_: Parameter, value: Value) -> str:
        name = f"@P{len(declarations) + 1}"
        bound_value = adapter.lowest[value] if isinstance(value, Lowest) else value
        declarations.append(f"{name} {get_type_name(bound_value)}")
        return name

    sql = statement.render(values, declare_parameter)
    rows = adapter.query(_COLUMN_SOURCES, Sql=sql, Declarations=", ".join(declarations) or None)
    origins = {name: ".".join(filter(None, origin)) for name, *origin, _ in rows}
    local_origin = rows[0][-1].lower() if rows else ""
    known_origins = set(filter(None, origins.values()))
    # An expression has no origin of its own.
    shared_origin = known_origins.pop() if len(known_origins) == 1 else ""
    return {
        name: f"it comes from the database {origin or shared_origin}, and rowversions are "
        "counted for each database. Name that one as Database in the ConnectionString, or use "
        "ChangeDetectionMethod DateTime."
        for name, origin in origins.items()
        if (origin or shared_origin).lower() not in ("", local_origin)
    }


def _is_row_version(value: Value) -> bool:
    is_counter = isinstance(value, bytes) and len(value) == _ROW_VERSION_BYTES
    return is_counter or value is Lowest.ROW_VERSION


def _quote_table(adapter: DatabaseAdapter, table: sa.TableClause) -> str:
    return ".".join(map(adapter.quote_identifier, filter(None, [table.schema, table.name])))


def _format_type(name: str, byte_count: int, precision: int, scale: int) -> str:
    match name:
        case "char" | "varchar" | "binary" | "varbinary" | "nchar" | "nvarchar":
            length = byte_count // 2 if name.startswith("n") else byte_count
            return f"{name.upper()}({'max' if byte_count < 0 else length})"
        case "decimal" | "numeric":
            return f"{name.upper()}({precision}, {scale})"
        case "time" | "datetime2" | "datetimeoffset":
            return f"{name.upper()}({scale})"
    return name.upper()
