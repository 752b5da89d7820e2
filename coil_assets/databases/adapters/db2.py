"""Db2 for Linux, Unix and Windows, for IBM i and for z/OS: through ibm-db, or through ODBC."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar

from coil_assets.databases.adapters.base import (
    DatabaseAdapter,
    Query,
    Row,
    ServerState,
    remove_zone,
)
from coil_assets.databases.adapters.capabilities import DialectCapabilities
from coil_assets.databases.adapters.db2_options import add_ibm_i_defaults, read_db2_options
from coil_assets.databases.adapters.odbc import (
    INSTALL_MANAGER,
    TRANSIENT_STATES,
    build_odbc_string,
    connect_odbc,
    describe_odbc_field,
    fetch_odbc_pages,
    find_newest_driver,
    get_driver_name,
    import_pyodbc,
)
from coil_assets.databases.adapters.odbc_writing import OdbcWriteSession
from coil_assets.databases.columns import Column
from coil_assets.databases.pages import Page
from coil_assets.databases.sql.statement import Parameter, Statement, Value
from coil_assets.databases.sql.tokens import Syntax
from coil_assets.databases.types import (
    ColumnType,
    ResultSchema,
    TypeCategory,
    build_exact_type,
    fit_exact_digits,
    get_key_length,
    parse_declaration,
)

if TYPE_CHECKING:
    import sqlalchemy as sa

_IBM_I_DRIVERS = ["IBM i Access ODBC Driver.*", "iSeries Access ODBC Driver.*"]
# Matches their names, and their libraries' paths.
_IBM_I_DRIVER = re.compile(r"(IBM i|iSeries|Client) Access|cwbodbc", re.IGNORECASE)
_BEFORE_ROW_COUNT = re.compile(r"\b(OFFSET|LIMIT|FETCH\s+(FIRST|NEXT))\s*$", re.IGNORECASE)
# SQL_ATTR_RECEIVE_TIMEOUT in sqlcli1.h.
_RECEIVE_TIMEOUT = 2547
# A length counts bytes, and a character takes up to this many.
_CHARACTER_BYTES = 4
_MAX_VARCHAR = 32000
_PARAMETER_TYPES: dict[type, str] = {
    str: f"VARCHAR({_MAX_VARCHAR})",
    bool: "SMALLINT",
    int: "BIGINT",
    float: "DOUBLE PRECISION",
    Decimal: "DECFLOAT",
    date: "DATE",
    datetime: "TIMESTAMP",
}
_DATABASE_AND_SCHEMA = "SELECT CURRENT_SERVER, CURRENT_SCHEMA FROM SYSIBM.SYSDUMMY1"
_UNITS_OF_WORK = """
    SELECT application_handle, uow_id
    FROM TABLE(SYSPROC.MON_GET_UNIT_OF_WORK(NULL, -2)) AS u
    WHERE uow_start_time IS NOT NULL AND uow_stop_time IS NULL
      AND application_handle <> SYSPROC.MON_GET_APPLICATION_HANDLE()
"""
# Without the authority, IBM i's view silently shows only this user's own transactions.
_IBM_I_AUTHORITY = """
    SELECT 1 FROM SYSIBM.SYSDUMMY1 WHERE QSYS2.SQL_CHECK_FUNCTION_USAGE('QIBM_DB_SYSMON') = 1
"""
_IBM_I_UNITS_OF_WORK = """
    SELECT logical_unit_of_work_id FROM QSYS2.DB_TRANSACTION_INFO
    WHERE local_changes_pending = 'YES'
"""
# What each calls itself to ibm-db and to ODBC.
_IBM_I, _Z_OS = ("AS", "DB2/400 SQL"), ("DB2", "DSN")
_TABLES = """
    SELECT RTRIM(table_schem) AS table_schema, table_name,
           CASE WHEN table_type = 'VIEW' THEN 1 ELSE 0 END AS is_view
    FROM SYSIBM.SQLTABLES
    WHERE table_type IN ('TABLE', 'VIEW')
      AND UPPER(table_schem) = UPPER(COALESCE(CAST(@Schema AS VARCHAR(128)), CURRENT_SCHEMA))
"""
_READABLE_COLUMNS = """
    SELECT RTRIM(t.table_schem), t.table_name, CASE WHEN t.table_type = 'VIEW' THEN 1 ELSE 0 END,
           CASE WHEN t.table_schem = CURRENT_SCHEMA THEN 1 ELSE 0 END,
           c.column_name, c.type_name, c.ordinal_position
    FROM SYSIBM.SQLTABLES t JOIN SYSIBM.SQLCOLUMNS c
      ON c.table_schem = t.table_schem AND c.table_name = t.table_name
    WHERE t.table_type IN ('TABLE', 'VIEW') AND t.table_schem NOT IN (
        'QSYS', 'QSYS2', 'SYSCAT', 'SYSIBM', 'SYSIBMADM', 'SYSSTAT', 'SYSTOOLS')
"""
_CONSTRAINTS = """
    SELECT RTRIM(table_schem), table_name, pk_name, 'P', column_name, '', '', '', '', '', 0, key_seq
    FROM SYSIBM.SQLPRIMARYKEYS
    WHERE table_schem = @Schema AND (@Name IS NULL OR table_name = @Name)
    UNION ALL
    SELECT RTRIM(table_schem), table_name, index_name, 'U', column_name, '', '', '', '', '', 0,
           ordinal_position
    FROM SYSIBM.SQLSTATISTICS
    WHERE non_unique = 0 AND table_schem = @Schema AND (@Name IS NULL OR table_name = @Name)
    UNION ALL
    SELECT RTRIM(fktable_schem), fktable_name, fk_name, 'F', fkcolumn_name, RTRIM(pktable_schem),
           pktable_name, pkcolumn_name,
           CASE delete_rule WHEN 0 THEN 'CASCADE' WHEN 1 THEN 'RESTRICT' WHEN 2 THEN 'SET NULL'
                            WHEN 4 THEN 'SET DEFAULT' ELSE 'NO ACTION' END,
           'NO ACTION', 0, key_seq
    FROM SYSIBM.SQLFOREIGNKEYS
    WHERE fktable_schem = @Schema AND (@Name IS NULL OR fktable_name = @Name)
"""
_PROPAGATING_TABLES = """
    SELECT RTRIM(fktable_schem), fktable_name FROM SYSIBM.SQLFOREIGNKEYS
    WHERE pktable_schem = @Schema AND pktable_name = @Name AND delete_rule IN (0, 2, 4)
"""
# Only Db2 for Linux, Unix and Windows has SYSCAT. Elsewhere these fail as for a missing grant.
_TRIGGER_VERSIONS = """
    SELECT trigname, create_time FROM SYSCAT.TRIGGERS WHERE tabschema = @Schema AND tabname = @Name
"""
_ROW_SECURITY = """
    SELECT 1 FROM SYSCAT.TABLES
    WHERE tabschema = @Schema AND tabname = @Name AND control IN ('R', 'B')
"""
_COLUMN_SCALES = """
    SELECT column_name, decimal_digits FROM SYSIBM.SQLCOLUMNS
    WHERE table_schem = COALESCE(CAST(@Schema AS VARCHAR(128)), CURRENT_SCHEMA)
      AND table_name = @Name
"""
_MAX_PRECISION = 31
# A row must fit a page, so a longer column is created as a LOB.
_CREATED_VARCHAR_LENGTH = 1000
_TYPES = {
    "smallint": ColumnType(TypeCategory.INTEGER, 16),
    "integer": ColumnType(TypeCategory.INTEGER, 32),
    "bigint": ColumnType(TypeCategory.INTEGER, 64),
    **dict.fromkeys(["decimal", "numeric"], ColumnType(TypeCategory.NUMBER)),
    "decfloat": ColumnType(TypeCategory.NUMBER),
    "real": ColumnType(TypeCategory.FLOAT, 32),
    **dict.fromkeys(["double", "float"], ColumnType(TypeCategory.FLOAT, 64)),
    "boolean": ColumnType(TypeCategory.BOOLEAN),
    **dict.fromkeys(["char", "graphic"], ColumnType(TypeCategory.TEXT, is_padded=True)),
    **dict.fromkeys(
        ["varchar", "vargraphic", "longvargraphic", "clob", "dbclob", "text"],
        ColumnType(TypeCategory.TEXT),
    ),
    **dict.fromkeys(["binary", "varbinary", "blob"], ColumnType(TypeCategory.BYTES)),
    "date": ColumnType(TypeCategory.DATE),
    "time": ColumnType(TypeCategory.TIME, scale=0),
    **dict.fromkeys(["timestamp", "datetime"], ColumnType(TypeCategory.TIMESTAMP)),
}
_DECLARATIONS = {
    TypeCategory.INTEGER: "BIGINT",
    TypeCategory.FLOAT: "DOUBLE",
    TypeCategory.BOOLEAN: "SMALLINT",
    TypeCategory.DATE: "DATE",
    TypeCategory.TIMESTAMP: "TIMESTAMP",
    # Db2's own TIME has no fraction.
    TypeCategory.TIME: "VARCHAR(20)",
    TypeCategory.UUID: "VARCHAR(36)",
}
# By the names of ibm_db_dbi's type objects.
_FIELD_DECLARATIONS = {
    "NUMBER": "bigint", "BIGINT": "bigint", "FLOAT": "double", "BOOLEAN": "boolean",
    "DATE": "date", "TIME": "time", "DATETIME": "timestamp", "BINARY": "blob", "TEXT": "clob",
}  # fmt: skip


class Db2(DatabaseAdapter):
    title = "Db2"
    example_connection_string = (
        "Server=erp.example:50000;Database=erp;User ID=reader;Password=${ERP_PASSWORD}"
    )
    single_row_clause = "FROM SYSIBM.SYSDUMMY1"
    sqlalchemy_dialect = "db2+ibm_db"
    paging_clause = "OFFSET @Offset ROWS FETCH NEXT @FetchSize ROWS ONLY"
    syntax = Syntax(
        # Names may start with @ here; after `table.` one cannot be a parameter.
        parameter=r"(?<!\.)@[^\W\d]\w*",
        word=r"[\w$#@]+",
        nested_comments=True,
        refused_phrases=frozenset({"NEXTVAL", "EXCLUSIVE LOCKS", "FINAL TABLE", "OLD TABLE"}),
    )
    transient_errors = rf"{TRANSIENT_STATES}|SQL30081N|SQL0911N|SQL1224N|SQL0913"
    missing_grant = r"SQLSTATE=42|^\('42"
    remedies: ClassVar[Mapping[str, str]] = {
        "SQL30082N|CWBSY000": "Check the user and the password.",
        "SQL1598N": "IBM i and z/OS need a Db2 Connect licence with ibm-db. Use ODBC instead.",
        "SQL0204": "Name the table's schema or library.",
        "SQL0551": "Grant this login SELECT on the table.",
    }
    write_remedies: ClassVar[Mapping[str, str]] = {
        "SQL7008": "The file may not be journaled. Journal it, or add CMT=0 to the "
        "ConnectionString to write without transactions.",
        "SQL0668N": "The table awaits a REORG, a LOAD or SET INTEGRITY.",
        "SQL0551|SQL0552": "Grant this login the privilege.",
    }
    capabilities = DialectCapabilities(
        folds_names=True, ignores_padding=True, has_nullable_unique_constraints=False
    )
    dialect_install_step = "pip install 'coil-sync[db2]'"
    tables_query = _TABLES
    readable_columns_query = _READABLE_COLUMNS
    constraints_query = _CONSTRAINTS
    propagating_tables_query = _PROPAGATING_TABLES
    trigger_versions_query = _TRIGGER_VERSIONS
    row_security_query = _ROW_SECURITY

    def read_options(self, pairs: Mapping[str, str]) -> dict[str, Any]:
        options = read_db2_options(pairs, self.directory)
        self._uses_odbc = "DRIVER" in options or "DSN" in options
        if self._uses_odbc:
            self.sqlalchemy_dialect = "db2+pyodbc"
        self.install_step = (
            f"IBM i Access ODBC Driver, from IBM; and, {INSTALL_MANAGER}"
            if self._uses_odbc
            else "pip install 'coil-sync[db2]'"
        )
        return options

    @property
    def location(self) -> str:
        keys = ("DSN", "SYSTEM", "HOSTNAME", "SERVER", "PORT", "DATABASE", "DBQ", "CurrentSchema")
        return "/".join(self.options[key] for key in keys if key in self.options)

    def connect(self) -> Any:
        if self._uses_odbc:
            connection = self._connect_odbc(read_only=False)
            # Only the server can say which Db2 it is: a DSN may name any of them.
            platform = _read_odbc_platform(connection)
            return OdbcWriteSession(connection, dbms_name="AS" if platform in _IBM_I else platform)
        import ibm_db
        import ibm_db_dbi

        options = dict(self.options)
        options["ConnectTimeout"] = self.connect_seconds
        options["ReceiveTimeout"] = self._get_receive_seconds()
        text = "".join(f"{key}={value};" for key, value in options.items())
        manual_commit = {ibm_db.SQL_ATTR_AUTOCOMMIT: ibm_db.SQL_AUTOCOMMIT_OFF}
        # ibm_db_dbi.connect would set the current schema to an empty name.
        return ibm_db_dbi.Connection(ibm_db.connect(text, "", "", manual_commit))

    def _connect_odbc(self, *, read_only: bool) -> Any:
        options = dict(self.options)
        if options.get("DRIVER") == "":
            options["DRIVER"] = find_newest_driver(_IBM_I_DRIVERS)
        if _IBM_I_DRIVER.search(options.get("DRIVER") or get_driver_name(options["DSN"])):
            options = add_ibm_i_defaults(options, read_only=read_only)
        # No query timeout: IBM i would apply it to its estimate, not to the time taken.
        return connect_odbc(build_odbc_string(options), self.connect_seconds)

    def open(self) -> None:
        """Only IBM i's driver has a read-only session, so every read is also rolled back."""
        self.session = self._connect_odbc(read_only=True) if self._uses_odbc else self.connect()
        if self._uses_odbc and not self.options.keys() & {"CMT", "COMMITMODE"}:
            pyodbc = import_pyodbc()
            # IBM i's driver reads uncommitted rows by default.
            self.session.set_attr(pyodbc.SQL_ATTR_TXN_ISOLATION, pyodbc.SQL_TXN_READ_COMMITTED)

    def _get_receive_seconds(self) -> int:
        return min(math.ceil(self.timeout.total_seconds()) + 1, 2**15 - 1)

    def apply_timeout(self) -> None:
        if not self._uses_odbc:
            self.session.set_option({_RECEIVE_TIMEOUT: self._get_receive_seconds()})

    def interrupt(self) -> None:
        cursor = self.cursor
        if isinstance(self.session, OdbcWriteSession):
            self.session.is_cancelled, cursor = True, self.session.latest_cursor
        if self._uses_odbc:
            with self.cursor_lock:
                cursor.cancel()

    def bind(self, statement: Statement, values: Mapping[str, Value]) -> tuple[str, list[object]]:
        """z/OS and IBM i 7.1 take a constant or a variable as a row count, but not a cast."""
        by_name = {name.lower(): value for name, value in values.items()}
        parts: list[str | Parameter] = []
        for part in statement.parts:
            value = by_name.get(part.name) if isinstance(part, Parameter) else None
            is_row_count = type(value) is int and parts and _BEFORE_ROW_COUNT.search(str(parts[-1]))
            parts.append(str(value) if is_row_count else part)
        return super().bind(Statement(tuple(parts)), values)

    def format_placeholder(self, parameter: Parameter, value: Value, position: int) -> str:
        """Db2 refuses a marker whose type it cannot take from a column."""
        type_name = _PARAMETER_TYPES.get(type(value))
        if isinstance(value, str) and len(value.encode()) > _MAX_VARCHAR:
            type_name = None
        type_name = type_name or (_PARAMETER_TYPES[str] if parameter.is_null_test else None)
        return f"CAST(? AS {type_name})" if type_name else "?"

    def adapt_value(self, value: Value) -> object:
        return int(value) if isinstance(value, bool) else remove_zone(value)

    def fetch_pages(self, schema: ResultSchema, fetch_size: int) -> Iterator[Page]:
        row_pages = super().fetch_pages(schema, fetch_size)
        return fetch_odbc_pages(self.cursor, schema, row_pages) if self._uses_odbc else row_pages

    def fetch_rows(self, fetch_size: int) -> Sequence[Sequence[Any]]:
        if self._uses_odbc:
            return super().fetch_rows(fetch_size)
        import ibm_db
        from ibm_db_dbi import DECIMAL

        # ibm-db's fetchmany skips rows that fail, and its fetchone takes a failure for the end.
        fetched = iter(lambda: ibm_db.fetch_tuple(self.cursor.stmt_handler) or None, None)
        batch = list(map(list, islice(fetched, fetch_size)))
        for index, column in enumerate(self.cursor.description):
            if column[1] is DECIMAL:
                for row in batch:
                    # It comes as text, with the locale's decimal mark.
                    row[index] = row[index] and Decimal(row[index].replace(",", "."))
        return batch

    def describe_fields(self, fields: Sequence[Any]) -> Sequence[ColumnType]:
        return list(map(describe_odbc_field if self._uses_odbc else _describe_field, fields))

    def parse_type(self, declaration: str) -> ColumnType:
        # The 34 of `DECFLOAT(34)` is a count of significant digits, at any scale.
        return parse_declaration(re.sub(r"(?<=DECFLOAT).*", "", declaration), _TYPES)

    def declare_type(self, column_type: ColumnType, key_count: int, query: Query) -> str:
        if column_type.category in (TypeCategory.DECIMAL, TypeCategory.NUMBER):
            return "DECIMAL({}, {})".format(*fit_exact_digits(column_type, _MAX_PRECISION))
        if declaration := _DECLARATIONS.get(column_type.category):
            return declaration
        is_bytes = column_type.category is TypeCategory.BYTES
        max_bytes = (column_type.size or 0) * (1 if is_bytes else _CHARACTER_BYTES)
        if key_count:
            length = get_key_length(max_bytes, key_count)
            return f"VARBINARY({length})" if is_bytes else f"VARCHAR({length})"
        if is_bytes:
            return "BLOB"
        is_long = column_type.may_exceed(_CREATED_VARCHAR_LENGTH)
        return "CLOB" if is_long else f"VARCHAR({max(max_bytes, _CREATED_VARCHAR_LENGTH)})"

    def read_columns(
        self, connection: sa.Connection, table: sa.TableClause, sources: Mapping[str, ColumnType]
    ) -> list[Column]:
        """The dialect omits the 0 of `TIMESTAMP(0)`, and the server would truncate silently."""
        columns = super().read_columns(connection, table, sources)
        if not any(column.category is TypeCategory.TIMESTAMP for column in columns):
            return columns
        spell_name = connection.dialect.denormalize_name
        schema, name = table.schema and spell_name(table.schema), spell_name(table.name)
        rows = self.select_rows(_COLUMN_SCALES, Schema=schema, Name=name)
        scales = {row[0]: row[1] for row in rows}
        return [
            replace(column, type=replace(column.type, scale=scales.get(spell_name(column.name))))
            if column.category is TypeCategory.TIMESTAMP
            else column
            for column in columns
        ]

    def build_alter_column(self, table: str, column: str, declaration: str) -> str | None:
        # After most other changes of type, Db2 LUW refuses writes until a REORG.
        is_longer = declaration.startswith(("VARCHAR", "VARBINARY"))
        return super().build_alter_column(table, column, declaration) if is_longer else None

    def _get_platform(self) -> str:
        return _read_odbc_platform(self.session) if self._uses_odbc else str(self.session.dbms_name)

    def fold_case(self, name: str) -> str:
        return name.upper()

    def get_server_state(self) -> ServerState:
        [(local, utc)] = self.query(
            "SELECT CURRENT_TIMESTAMP, CURRENT_TIMESTAMP - CURRENT_TIMEZONE FROM SYSIBM.SYSDUMMY1"
        )
        platform, others = self._get_platform(), None
        if platform not in _IBM_I + _Z_OS:
            others = self.query_transaction_ids(_UNITS_OF_WORK)
        elif platform in _IBM_I and self.query_transaction_ids(_IBM_I_AUTHORITY):
            others = self.query_transaction_ids(_IBM_I_UNITS_OF_WORK)
        return ServerState.from_clocks(local, utc, others)

    def fetch_database_identity(self) -> Row:
        """On z/OS, a location name is unique in its network."""
        platform = self._get_platform()
        queries = [_DATABASE_AND_SCHEMA]
        if platform not in _Z_OS:
            queries.append("SELECT HOST_NAME FROM SYSIBMADM.ENV_SYS_INFO")
        if platform not in _IBM_I + _Z_OS:
            queries.append("SELECT INST_NAME FROM SYSIBMADM.ENV_INST_INFO")
        return tuple(value for sql in queries for value in self.query(sql)[0])

    def get_monitoring_grant(self) -> str | None:
        platform, user = self._get_platform(), self.options.get("UID", "this login")
        if platform in _IBM_I:
            return f"CHGFCNUSG FCNID(QIBM_DB_SYSMON) USER({user}) USAGE(*ALLOWED)"
        if platform in _Z_OS:
            return None
        return f"GRANT EXECUTE ON FUNCTION SYSPROC.MON_GET_UNIT_OF_WORK TO USER {user}"


def _read_odbc_platform(connection: Any) -> str:
    return str(connection.getinfo(import_pyodbc().SQL_DBMS_NAME))


def _describe_field(field: Sequence[Any]) -> ColumnType:
    """The type of one entry of ibm-db's `description`."""
    import ibm_db_dbi

    _, type_object, _, _, precision, scale, _ = field
    if type_object is ibm_db_dbi.DECIMAL:
        # A DECFLOAT is described like a DECIMAL without a scale.
        return build_exact_type(precision if scale else None, scale)
    if type_object is ibm_db_dbi.STRING:
        return ColumnType(TypeCategory.TEXT, precision)
    names = (name for name in _FIELD_DECLARATIONS if type_object is getattr(ibm_db_dbi, name))
    return parse_declaration(_FIELD_DECLARATIONS.get(next(names, ""), ""), _TYPES)
