"""Oracle, through python-oracledb: by itself (thin), or over Oracle's client libraries (thick)."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Any, ClassVar

from coil_assets.databases.adapters.base import (
    DatabaseAdapter,
    Query,
    ServerState,
    Setting,
    remove_zone,
)
from coil_assets.databases.adapters.capabilities import DialectCapabilities
from coil_assets.databases.adapters.oracle_options import read_odp_options
from coil_assets.databases.columns import NON_FINITE_NUMBERS, Column
from coil_assets.databases.sql.statement import Parameter, Value
from coil_assets.databases.sql.tokens import STRING, Syntax
from coil_assets.databases.types import (
    MAX_DIGITS,
    ColumnType,
    TypeCategory,
    build_exact_type,
    get_key_length,
    parse_declaration,
)

if TYPE_CHECKING:
    import sqlalchemy as sa

_Q_STRING = r"[nN]?[qQ]'(?:\[.*?\]|\{.*?\}|\(.*?\)|<.*?>|(?P<mark>[^\s\[{(<]).*?(?P=mark))'"
_MAX_CHAR_LENGTH = 500
_TABLES = """
    SELECT owner AS table_schema, object_name AS table_name,
           CASE WHEN object_type = 'VIEW' THEN 1 ELSE 0 END AS is_view
    FROM all_objects
    WHERE object_type IN ('TABLE', 'VIEW')
      AND UPPER(owner) = UPPER(NVL(@Schema, SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')))
"""
_READABLE_COLUMNS = """
    SELECT c.owner, c.table_name, CASE WHEN v.view_name IS NULL THEN 0 ELSE 1 END,
           CASE WHEN c.owner = SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') THEN 1 ELSE 0 END,
           c.column_name, c.data_type, c.column_id
    FROM all_tab_columns c JOIN all_users u ON u.username = c.owner
    LEFT JOIN all_views v ON v.owner = c.owner AND v.view_name = c.table_name
    WHERE u.oracle_maintained = 'N' AND c.table_name NOT LIKE 'BIN$%' AND c.column_id IS NOT NULL
"""
_CONSTRAINTS = """
    SELECT k.owner, k.table_name, k.constraint_name, REPLACE(k.constraint_type, 'R', 'F'),
           c.column_name, p.owner, p.table_name, p.column_name, k.delete_rule, 'NO ACTION',
           CASE WHEN k.deferrable = 'DEFERRABLE' THEN 1 ELSE 0 END, c.position
    FROM all_constraints k
    JOIN all_cons_columns c ON c.owner = k.owner AND c.constraint_name = k.constraint_name
    LEFT JOIN all_cons_columns p
      ON p.owner = k.r_owner AND p.constraint_name = k.r_constraint_name AND p.position = c.position
    WHERE k.constraint_type IN ('P', 'U', 'R') AND k.status = 'ENABLED'
      AND k.owner = @Schema AND (@Name IS NULL OR k.table_name = @Name)
    UNION ALL
    SELECT i.table_owner, i.table_name, 'index ' || i.index_name, 'U', c.column_name,
           NULL, NULL, NULL, NULL, 'NO ACTION', 0, c.column_position
    FROM all_indexes i
    JOIN all_ind_columns c ON c.index_owner = i.owner AND c.index_name = i.index_name
    WHERE i.uniqueness = 'UNIQUE' AND i.index_type = 'NORMAL'
      AND i.table_owner = @Schema AND (@Name IS NULL OR i.table_name = @Name)
"""
_PROPAGATING_TABLES = """
    SELECT k.owner, k.table_name FROM all_constraints k
    JOIN all_constraints p ON p.owner = k.r_owner AND p.constraint_name = k.r_constraint_name
    WHERE p.owner = @Schema AND p.table_name = @Name AND k.delete_rule <> 'NO ACTION'
"""
_TRIGGER_VERSIONS = """
    SELECT t.trigger_name, t.status, o.last_ddl_time FROM all_triggers t
    JOIN all_objects o ON o.owner = t.owner AND o.object_name = t.trigger_name
    WHERE t.table_owner = @Schema AND t.table_name = @Name AND o.object_type = 'TRIGGER'
"""
_ROW_SECURITY = """
    SELECT 1 FROM all_policies
    WHERE object_owner = @Schema AND object_name = @Name AND enable = 'YES' AND sel = 'YES'
"""
_PLSQL_START = re.compile(
    r"(BEGIN|DECLARE|CREATE\s+(OR\s+REPLACE\s+)?((NON)?EDITIONABLE\s+)?"
    r"(PROCEDURE|FUNCTION|PACKAGE|TRIGGER))\b|<<",
    re.IGNORECASE,
)
_MAX_VARCHAR_LENGTH = 4000
# A NUMBER with this many digits fits 64 bits.
_MAX_INTEGER_DIGITS = 18
_TYPES = {
    **dict.fromkeys(["number", "numeric", "decimal"], ColumnType(TypeCategory.NUMBER)),
    "integer": build_exact_type(MAX_DIGITS),
    "binary_float": ColumnType(TypeCategory.FLOAT, 32),
    **dict.fromkeys(
        ["binary_double", "double precision", "float", "real"], ColumnType(TypeCategory.FLOAT, 64)
    ),
    "boolean": ColumnType(TypeCategory.BOOLEAN),
    **dict.fromkeys(["char", "nchar"], ColumnType(TypeCategory.TEXT, is_padded=True)),
    **dict.fromkeys(
        ["varchar", "varchar2", "nvarchar", "nvarchar2", "clob", "nclob", "long"],
        ColumnType(TypeCategory.TEXT),
    ),
    **dict.fromkeys(["raw", "long raw", "blob"], ColumnType(TypeCategory.BYTES)),
    "date": ColumnType(TypeCategory.TIMESTAMP, scale=0),
    **dict.fromkeys(
        ["timestamp", "timestamp with time zone", "timestamp with local time zone"],
        ColumnType(TypeCategory.TIMESTAMP),
    ),
}
# By the name of a result column's type, without `DB_TYPE_`.
_FIELD_DECLARATIONS = {
    "TIMESTAMP_TZ": "timestamp",
    "TIMESTAMP_LTZ": "timestamp",
    "LONG_RAW": "blob",
    "LONG_NVARCHAR": "clob",
}
_DECLARATIONS = {
    TypeCategory.INTEGER: "NUMBER(19, 0)",
    TypeCategory.DECIMAL: "NUMBER",
    TypeCategory.NUMBER: "NUMBER",
    TypeCategory.FLOAT: "BINARY_DOUBLE",
    TypeCategory.BOOLEAN: "NUMBER(1, 0)",
    TypeCategory.DATE: "DATE",
    TypeCategory.TIMESTAMP: "TIMESTAMP",
    TypeCategory.TIME: "VARCHAR2(20 CHAR)",
    TypeCategory.UUID: "VARCHAR2(36 CHAR)",
}


class Oracle(DatabaseAdapter):
    title = "Oracle"
    example_connection_string = (
        "Data Source=erp.example:1521/erp;User Id=reader;Password=${ERP_PASSWORD}"
    )
    single_row_clause = "FROM dual"
    sqlalchemy_dialect = "oracle+oracledb"
    install_step = "pip install oracledb"
    paging_clause = "OFFSET @Offset ROWS FETCH NEXT @FetchSize ROWS ONLY"
    syntax = Syntax(
        string=f"{_Q_STRING}|{STRING}",
        line_comment=r"--[^\n]*",
        parameter=r'(?<!")@[^\W\d]\w*',
        refused_phrases=frozenset({"NEXTVAL"}),
    )
    transient_errors = (
        r"Connection re(fused|set)|DPY-4011"
        r"|ORA-(00060|01033|01089|01466|01555|03113|03114|03135|12516|12519|12520|12528|12541)"
    )
    # A value that is too long, too large, or no number or date, and a trigger's own error.
    data_errors = r"ORA-(01401|01407|01426|01461|01722|018\d\d|12899|20\d\d\d)"
    missing_grant = "ORA-(00942|01031|41900)"
    remedies: ClassVar[Mapping[str, str]] = {
        "ORA-01017": "Check User Id and Password.",
        "ORA-00942": "Name the table's schema, and grant this login SELECT on it.",
        "DPY-(3001|3010|3015|3022)": "This needs Oracle's client libraries: install Instant Client "
        "and add Thick Mode=True to the ConnectionString.",
        "DPI-1047": "Install Oracle Instant Client, and put it on the system's library path.",
        "DPY-4024|DPI-1067": "If the query needs more time, raise CommandTimeout.",
        "CERTIFICATE|DPY-600[68]": "Check Wallet_Location against the server's certificate.",
    }
    repeatable_read_setting = ("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE", None)
    capabilities = DialectCapabilities(folds_names=True)
    identity_query = """
        SELECT SYS_CONTEXT('USERENV', 'SERVER_HOST'), SYS_CONTEXT('USERENV', 'DB_UNIQUE_NAME'),
               SYS_CONTEXT('USERENV', 'CON_NAME'), username, created
        FROM all_users WHERE username = SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')
    """
    tables_query = _TABLES
    readable_columns_query = _READABLE_COLUMNS
    constraints_query = _CONSTRAINTS
    propagating_tables_query = _PROPAGATING_TABLES
    trigger_versions_query = _TRIGGER_VERSIONS
    row_security_query = _ROW_SECURITY

    def read_options(self, pairs: Mapping[str, str]) -> dict[str, Any]:
        return read_odp_options(pairs, self.directory)

    @property
    def location(self) -> str:
        # The user is the default schema.
        return f"{self.options['dsn']} ({self.options.get('user', '')})"

    def connect(self) -> Any:
        import oracledb

        options = dict(self.options)
        if options.pop("thick_mode", False):
            oracledb.init_oracle_client(config_dir=options.get("config_dir"))
        connection = oracledb.connect(
            **options, tcp_connect_timeout=self.connect_seconds, program="coil-sync"
        )
        connection.call_timeout = self.timeout // timedelta(milliseconds=1)
        connection.inputtypehandler = _bind_timestamp
        connection.outputtypehandler = _fetch_exactly
        return connection

    def open(self) -> None:
        self.session = self.connect()
        self.session.inputtypehandler = _bind_for_comparison

    def apply_timeout(self) -> None:
        self.session.call_timeout = self.timeout // timedelta(milliseconds=1)

    def interrupt(self) -> None:
        self.session.cancel()

    def format_placeholder(self, parameter: Parameter, value: Value, position: int) -> str:
        # The driver drops a zone, and the server would assume the session's: the client's offset.
        is_instant = isinstance(value, datetime) and value.tzinfo
        return f"FROM_TZ(:p{position}, '+00:00')" if is_instant else f":p{position}"

    def adapt_value(self, value: Value) -> object:
        return int(value) if isinstance(value, bool) else remove_zone(value)

    def list_transaction_settings(self, *, read_only: bool) -> list[Setting]:
        return [("SET TRANSACTION READ ONLY", None)] if read_only else []

    def execute_query(self, sql: str, arguments: Sequence[object], fetch_size: int) -> None:
        import oracledb

        self.cursor.arraysize = min(fetch_size, 5000)
        self.cursor.execute(sql, arguments)
        zoned = (oracledb.DB_TYPE_TIMESTAMP_TZ, oracledb.DB_TYPE_TIMESTAMP_LTZ)
        self.inexact_change_columns = {
            column.name: "it has a time zone, which Oracle's driver drops. Write "
            f"SYS_EXTRACT_UTC({column.name}) in both the SELECT and the WHERE, and set "
            "ChangeDetectionTimeZone to UTC."
            for column in self.cursor.description
            if column.type in zoned
        }

    def describe_fields(self, fields: Sequence[Any]) -> Sequence[ColumnType]:
        return list(map(_describe_field, fields))

    def execute_statement(self, sql: str, arguments: Sequence[object]) -> int:
        if not _PLSQL_START.match(sql):
            return super().execute_statement(sql, arguments)
        # Unlike SQL, PL/SQL needs its last semicolon, and has no row count.
        super().execute_statement(f"{sql};", arguments)
        return -1

    def execute_many(self, sql: str, argument_rows: Sequence[Sequence[object]]) -> int:
        if not _PLSQL_START.match(sql):
            return super().execute_many(sql, argument_rows)
        for arguments in argument_rows:
            self.execute_statement(sql, arguments)
        return -1

    def parse_type(self, declaration: str) -> ColumnType:
        return parse_declaration(declaration, _TYPES)

    def declare_type(self, column_type: ColumnType, key_count: int, query: Query) -> str:
        if declaration := _DECLARATIONS.get(column_type.category):
            return declaration
        is_bytes = column_type.category is TypeCategory.BYTES
        if key_count:
            length = get_key_length(column_type.size, key_count)
            return f"RAW({length})" if is_bytes else f"VARCHAR2({length} CHAR)"
        if is_bytes:
            return "BLOB"
        is_long = column_type.may_exceed(_MAX_VARCHAR_LENGTH)
        return "CLOB" if is_long else f"VARCHAR2({_MAX_VARCHAR_LENGTH} CHAR)"

    def describe_column(self, name: str, declaration: str, source: ColumnType | None) -> Column:
        column = super().describe_column(name, declaration, source)
        return replace(
            column,
            special_values=NON_FINITE_NUMBERS if declaration.startswith("BINARY_") else None,
            empty_is_null=column.category is TypeCategory.TEXT,
            # Oracle pads neither side of a comparison with a bound text.
            key_cast=declaration if column.type.is_padded else None,
        )

    def find_stored_table(
        self, connection: sa.Connection, schema: str | None, name: str
    ) -> sa.TableClause | None:
        from coil_assets.databases.adapters.oracle_catalog import resolve_synonym

        table = super().find_stored_table(connection, schema, name)
        return resolve_synonym(self, connection, schema, name) if table is None else table

    def read_columns(
        self, connection: sa.Connection, table: sa.TableClause, sources: Mapping[str, ColumnType]
    ) -> list[Column]:
        from coil_assets.databases.adapters.oracle_catalog import refine_columns

        columns = super().read_columns(connection, table, sources)
        return refine_columns(self, connection, table, columns)

    def format_reflected_type(self, sql_type: Any, dialect: sa.Dialect) -> str:
        from sqlalchemy.types import NullType

        # Without the dialect, the arguments of Oracle's own types are left out.
        return "UNKNOWN" if isinstance(sql_type, NullType) else str(sql_type.compile(dialect))

    def build_alter_column(self, table: str, column: str, declaration: str) -> str | None:
        # A column cannot be changed into a LOB.
        is_lob = declaration.endswith("LOB")
        return None if is_lob else f"ALTER TABLE {table} MODIFY {column} {declaration}"

    def fold_case(self, name: str) -> str:
        return name.upper()

    def adapt_local_time(self, value: datetime, is_text_column: bool) -> Value:
        # Text would be parsed by the session's date format.
        return str(value) if is_text_column else value

    def get_server_state(self) -> ServerState:
        [(local, utc)] = self.query(
            "SELECT CAST(SYSTIMESTAMP AS TIMESTAMP), "
            "CAST(SYSTIMESTAMP AT TIME ZONE '+00:00' AS TIMESTAMP) FROM dual"
        )
        others = self.query_transaction_ids("SELECT xidusn, xidslot, xidsqn FROM gv$transaction")
        return ServerState.from_clocks(local, utc, others)

    def is_replica(self) -> bool:
        [(role,)] = self.query("SELECT SYS_CONTEXT('USERENV', 'DATABASE_ROLE') FROM dual")
        return "STANDBY" in (role or "")

    def get_monitoring_grant(self) -> str:
        return f"GRANT SELECT ON sys.gv_$transaction TO {self.options.get('user', 'this login')}"


def _describe_field(field: Any) -> ColumnType:
    name = field.type.name.removeprefix("DB_TYPE_")
    if name == "NUMBER":
        # A FLOAT, or a NUMBER without a precision, has the scale -127.
        precision = field.precision if field.scale != -127 else None
        is_integer = field.scale == 0 and 0 < (precision or 0) <= _MAX_INTEGER_DIGITS
        integer = ColumnType(TypeCategory.INTEGER, 64)
        return integer if is_integer else build_exact_type(precision, field.scale)
    column_type = parse_declaration(_FIELD_DECLARATIONS.get(name, name), _TYPES)
    if column_type.category is TypeCategory.FLOAT:
        # The driver gives both kinds as doubles.
        return replace(column_type, size=64)
    return replace(column_type, size=field.display_size) if "CHAR" in name else column_type


def _bind_timestamp(cursor: Any, value: object, arraysize: int) -> Any:
    """Left to the driver, a datetime is a DATE and loses its fraction."""
    import oracledb

    if isinstance(value, datetime):
        return cursor.var(oracledb.DB_TYPE_TIMESTAMP, arraysize=arraysize)
    return None


def _bind_for_comparison(cursor: Any, value: object, arraysize: int) -> Any:
    """As CHAR, text compares like a literal: `01` then matches a CHAR(4) plant column."""
    import oracledb

    if isinstance(value, str) and len(value) <= _MAX_CHAR_LENGTH:
        return cursor.var(oracledb.DB_TYPE_CHAR, _MAX_CHAR_LENGTH, arraysize=arraysize)
    return _bind_timestamp(cursor, value, arraysize)


def _fetch_exactly(cursor: Any, column: Any) -> Any:
    """Fractions as Decimal, LOBs as plain values, and no failure on a wrongly encoded byte."""
    import oracledb

    fetch_types = {
        oracledb.DB_TYPE_CLOB: oracledb.DB_TYPE_LONG,
        oracledb.DB_TYPE_NCLOB: oracledb.DB_TYPE_LONG_NVARCHAR,
        oracledb.DB_TYPE_BLOB: oracledb.DB_TYPE_LONG_RAW,
        oracledb.DB_TYPE_VARCHAR: oracledb.DB_TYPE_VARCHAR,
        oracledb.DB_TYPE_CHAR: oracledb.DB_TYPE_CHAR,
    }
    if column.type is oracledb.DB_TYPE_NUMBER and not (column.precision and column.scale == 0):
        return cursor.var(Decimal, arraysize=cursor.arraysize)
    if fetch_type := fetch_types.get(column.type):
        size = column.internal_size or 0
        return cursor.var(fetch_type, size, cursor.arraysize, encoding_errors="backslashreplace")
    return None
