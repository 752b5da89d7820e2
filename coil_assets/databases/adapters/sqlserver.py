"""SQL Server and Azure SQL, through pyodbc."""

import math
import re
from codecs import utf_16_le_decode
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, ClassVar

import polars as pl

from coil_assets.databases.adapters import sqlserver_catalog as catalog
from coil_assets.databases.adapters.base import (
    DatabaseAdapter,
    Query,
    ServerState,
    Setting,
    remove_zone,
)
from coil_assets.databases.adapters.capabilities import DialectCapabilities
from coil_assets.databases.adapters.odbc import (
    INSTALL_MANAGER,
    TRANSIENT_STATES,
    build_odbc_string,
    connect_odbc,
    describe_odbc_field,
    fetch_odbc_pages,
    import_pyodbc,
)
from coil_assets.databases.adapters.odbc_writing import OdbcWriteSession
from coil_assets.databases.adapters.sqlserver_binding import TEXT_NULL, execute_typed
from coil_assets.databases.adapters.sqlserver_options import (
    adapt_to_installed_driver,
    read_sqlclient_options,
)
from coil_assets.databases.adapters.sqlserver_scripts import STATEMENT_WORDS, execute_script
from coil_assets.databases.columns import SECOND, THREE_HUNDREDTH, Column
from coil_assets.databases.pages import Page
from coil_assets.databases.sql.statement import Lowest, Statement, Value
from coil_assets.databases.sql.tokens import BRACKETED, DOUBLE_QUOTED, Syntax, tokenize
from coil_assets.databases.types import (
    MAX_DIGITS,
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

    from coil_assets.databases.adapters.table_writer import TableWriter

_PHRASES = ["DISABLE TRIGGER", "ENABLE TRIGGER", "END CONVERSATION", "ADD SIGNATURE"]
# Their text runs on another server, out of the guard's sight.
_PASS_THROUGH = ["OPENQUERY", "OPENROWSET", "OPENDATASOURCE"]
_WRITE_LOCKS = ["UPDLOCK", "XLOCK", "TABLOCKX"]
# Windows' numbers for a wrong name, an untrusted root and an expired certificate. Its text for them
# is in the machine's language, and the first does not mention a certificate.
_CERTIFICATE_ERRORS = r"\(-21468930(22|19|16)\)"
_AZURE_SQL_DATABASE = 5

_TYPES = {
    "bit": ColumnType(TypeCategory.BOOLEAN),
    "tinyint": ColumnType(TypeCategory.INTEGER, 8, is_unsigned=True),
    "smallint": ColumnType(TypeCategory.INTEGER, 16),
    **dict.fromkeys(["int", "integer"], ColumnType(TypeCategory.INTEGER, 32)),
    "bigint": ColumnType(TypeCategory.INTEGER, 64),
    **dict.fromkeys(["decimal", "numeric"], build_exact_type(18)),
    "money": build_exact_type(19, 4),
    "smallmoney": build_exact_type(10, 4),
    "real": ColumnType(TypeCategory.FLOAT, 32),
    **dict.fromkeys(["float", "double precision"], ColumnType(TypeCategory.FLOAT, 64)),
    **dict.fromkeys(["char", "nchar"], ColumnType(TypeCategory.TEXT, is_padded=True)),
    **dict.fromkeys(["varchar", "nvarchar", "text", "ntext"], ColumnType(TypeCategory.TEXT)),
    "binary": ColumnType(TypeCategory.BYTES, is_padded=True),
    **dict.fromkeys(["varbinary", "image"], ColumnType(TypeCategory.BYTES)),
    "date": ColumnType(TypeCategory.DATE),
    "time": ColumnType(TypeCategory.TIME),
    **dict.fromkeys(["datetime", "datetime2", "smalldatetime"], ColumnType(TypeCategory.TIMESTAMP)),
    "datetimeoffset": ColumnType(TypeCategory.TIMESTAMP, is_zoned=True),
    "uniqueidentifier": ColumnType(TypeCategory.UUID),
}
_DECLARATIONS = {
    TypeCategory.INTEGER: "BIGINT",
    TypeCategory.FLOAT: "DOUBLE PRECISION",
    TypeCategory.BOOLEAN: "BIT",
    TypeCategory.DATE: "DATE",
    TypeCategory.TIME: "TIME(6)",
    TypeCategory.UUID: "UNIQUEIDENTIFIER",
}
_CLOCK_STEPS = {"DATETIME": THREE_HUNDREDTH, "SMALLDATETIME": 60 * SECOND}


class SqlServer(DatabaseAdapter):
    title = "SQL Server"
    example_connection_string = (
        "Server=erp.example,1433;Database=erp;User ID=reader;Password=${ERP_PASSWORD}"
    )
    sqlalchemy_dialect = "mssql+pyodbc"
    install_step = f"Microsoft's ODBC Driver 18 for SQL Server, or {INSTALL_MANAGER} tdsodbc"
    paging_clause = "OFFSET @Offset ROWS FETCH NEXT @FetchSize ROWS ONLY"
    syntax = Syntax(
        quoted_name=f"{DOUBLE_QUOTED}|{BRACKETED}",
        # A number ends where its digits do: `1delete` is two words.
        word=r"@@\w+|0[xX][\da-fA-F]*|\$?\d+\.?\d*(?:[eE][-+]?\d*)?|[\w$#][\w$#@]*",
        nested_comments=True,
        semicolons_optional=True,
        # A statement needs no semicolon before it, so every word that starts one is refused.
        refused_phrases=frozenset([*STATEMENT_WORDS, *_PHRASES, *_PASS_THROUGH, *_WRITE_LOCKS]),
    )
    lowest: ClassVar[Mapping[Lowest, Value]] = {
        # FreeTDS sends very early dates a day too low, and the first day would wrap around.
        Lowest.TIMESTAMP: datetime(1, 1, 2),
        Lowest.ROW_VERSION: bytes(8),
    }
    # The numbers: a NOLOCK scan that lost its place, a deadlock, and Azure's "try again".
    transient_errors = (
        rf"{TRANSIENT_STATES}(?!.*{_CERTIFICATE_ERRORS})|\((601|1205|40197|40501|40613|49918)\)"
        r"|FreeTDS.*(Unexpected EOF|Unknown error)"
    )
    # A NULL, a constraint, a duplicate, a truncation, and a trigger's rollback.
    data_errors = r"\((515|547|2601|2627|2628|3609|8152)\)"
    missing_grant = r"^\('42"
    remedies: ClassVar[Mapping[str, str]] = {
        "Login failed|Cannot open database": "Check User ID, Password and Database.",
        f"(?i)certificate|{_CERTIFICATE_ERRORS}": "Install the server's certificate authority and "
        "use the name in its certificate, or add TrustServerCertificate=True to encrypt without "
        "verifying.",
        "permission was denied": "Grant this login SELECT on the table.",
        "Invalid object name": "Check Database, and name the table's schema.",
        "Lock request time out": "Another session is holding the table. The next run tries again.",
    }
    repeatable_read_setting = (
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
        "SET TRANSACTION ISOLATION LEVEL READ COMMITTED",
    )
    identity_query = catalog.IDENTITY
    tables_query = catalog.TABLES
    arbitrary_order_clause = "ORDER BY (SELECT NULL)"
    readable_columns_query = catalog.READABLE_COLUMNS
    constraints_query = catalog.CONSTRAINTS
    propagating_tables_query = catalog.PROPAGATING_TABLES
    trigger_versions_query = catalog.TRIGGER_VERSIONS
    row_security_query = catalog.ROW_SECURITY
    identifier_quotes = ("[", "]")
    capabilities = DialectCapabilities(
        max_binds=2000,
        ignores_padding=True,
        executes_batches=True,
        reserved_words=frozenset({"try_convert"}),
    )

    def read_options(self, pairs: Mapping[str, str]) -> dict[str, Any]:
        options = read_sqlclient_options(pairs)
        if "ServerCertificate" in options:
            options["ServerCertificate"] = str(self.directory / options["ServerCertificate"])
        return options

    @property
    def location(self) -> str:
        server = self.options.get("Server") or self.options["DSN"]
        return f"{server}/{self.options.get('Database', '')}"

    def connect(self) -> Any:
        return OdbcWriteSession(self._connect_driver(), execute_typed)

    def _connect_driver(self) -> Any:
        pyodbc = import_pyodbc()
        options = adapt_to_installed_driver(self.options)
        try:
            connection = connect_odbc(build_odbc_string(options), self.connect_seconds)
        except pyodbc.Error as error:
            if "}" not in options.get("PWD", "") or not re.search("FreeTDS.*18456", str(error)):
                raise
            # Older FreeTDS keeps a doubled brace as two, and tells its version only after login.
            connection = connect_odbc(build_odbc_string(options, "}"), self.connect_seconds)
        # The driver cancels by itself. FreeTDS can crash if another thread does it.
        connection.timeout = math.ceil(self.timeout.total_seconds())
        for sql_type in (pyodbc.SQL_WCHAR, pyodbc.SQL_WVARCHAR, pyodbc.SQL_WLONGVARCHAR):
            connection.add_output_converter(sql_type, _read_wide_text)
        return connection

    def open(self) -> None:
        """There is no read-only session here, so every read is rolled back."""
        self.session = self._connect_driver()
        self.session.autocommit = True

    def apply_timeout(self) -> None:
        self.session.connection.timeout = math.ceil(self.timeout.total_seconds())

    def interrupt(self) -> None:
        """The driver ends the running statement at its timeout. This stops those that follow."""
        if isinstance(self.session, OdbcWriteSession):
            self.session.is_cancelled = True

    def list_transaction_settings(self, *, read_only: bool) -> list[Setting]:
        if not read_only:
            # The server's `user options` may suppress row counts for every session.
            return [("SET NOCOUNT OFF", None)]
        milliseconds = self.timeout // timedelta(milliseconds=1)
        # In a deadlock it is this session that gives way, not the ERP's.
        return [
            (
                "SET IMPLICIT_TRANSACTIONS ON; SET DEADLOCK_PRIORITY LOW; "
                f"SET LOCK_TIMEOUT {milliseconds}",
                "SET IMPLICIT_TRANSACTIONS OFF; SET DEADLOCK_PRIORITY NORMAL; SET LOCK_TIMEOUT -1",
            )
        ]

    def end_transaction(self) -> None:
        self.restore_settings()
        # Unlike FreeTDS's own rollback, this does not begin the next transaction.
        self.execute_command("IF @@TRANCOUNT > 0 ROLLBACK")

    def adapt_value(self, value: Value) -> object:
        # SQL Server reads a zoneless value as UTC wherever it needs a datetimeoffset.
        return remove_zone(value)

    def read_pages(
        self, statement: Statement, values: Mapping[str, Value], fetch_size: int
    ) -> Generator[Page]:
        self.inexact_change_columns = catalog.find_foreign_columns(self, statement, values)
        has_optional_filter = any(parameter.is_null_test for parameter in statement.parameters)
        if has_optional_filter and "OPTION" not in self._list_words(
            self.bind(statement, values)[0]
        ):
            # A plan for any value of `@p IS NULL OR column = @p` must scan the table.
            statement = Statement((*statement.parts, "\nOPTION (RECOMPILE)"))
        yield from super().read_pages(statement, values, fetch_size)

    def _list_words(self, sql: str) -> list[str]:
        return [token.code for token in tokenize(sql, self.syntax)]

    def execute_query(self, sql: str, arguments: Sequence[object], fetch_size: int) -> None:
        execute_typed(self.cursor, sql, arguments)

    def fetch_pages(self, schema: ResultSchema, fetch_size: int) -> Iterator[Page]:
        return fetch_odbc_pages(self.cursor, schema, super().fetch_pages(schema, fetch_size))

    def fetch_rows(self, fetch_size: int) -> Sequence[Sequence[Any]]:
        batch: list[Any] = self.cursor.fetchmany(fetch_size)
        if not batch:
            # An error that follows the rows is raised only on moving past them.
            self.cursor.nextset()
        return batch

    def adapt_local_time(self, value: datetime, is_text_column: bool) -> Value:
        # Text would be parsed by the login's language.
        return value

    def execute_statement(self, sql: str, arguments: Sequence[object]) -> int:
        return self.execute_many(sql, [arguments])

    def execute_many(self, sql: str, argument_rows: Sequence[Sequence[object]]) -> int:
        with self._open_cursor():
            return execute_script(self.cursor, sql, argument_rows, self.syntax)

    def describe_fields(self, fields: Sequence[Any]) -> Sequence[ColumnType]:
        return list(map(describe_odbc_field, fields))

    def parse_type(self, declaration: str) -> ColumnType:
        return parse_declaration(declaration.partition(" COLLATE ")[0], _TYPES)

    def declare_type(self, column_type: ColumnType, key_count: int, query: Query) -> str:
        length = get_key_length(column_type.size, key_count) if key_count else "max"
        match column_type.category:
            case TypeCategory.DECIMAL | TypeCategory.NUMBER:
                return "DECIMAL({}, {})".format(*fit_exact_digits(column_type, MAX_DIGITS))
            case TypeCategory.TIMESTAMP:
                return "DATETIMEOFFSET(6)" if column_type.is_instant else "DATETIME2(6)"
            case TypeCategory.BYTES:
                return f"VARBINARY({length})"
        # A key compares exactly, as it does in the source.
        collation = " COLLATE Latin1_General_100_BIN2" if key_count else ""
        return _DECLARATIONS.get(column_type.category, f"NVARCHAR({length}){collation}")

    def describe_column(self, name: str, declaration: str, source: ColumnType | None) -> Column:
        column = super().describe_column(name, declaration, source)
        return replace(
            column,
            clock_step=_CLOCK_STEPS.get(declaration),
            # Compared with a bound time, a `datetime` does not equal its own value.
            key_cast="datetime" if declaration == "DATETIME" else None,
            ignores_case=column.category is TypeCategory.TEXT
            and not re.search("(?i)_(bin|cs)", declaration),
            is_generated=declaration in ("TIMESTAMP", "ROWVERSION"),
        )

    def find_stored_table(
        self, connection: sa.Connection, schema: str | None, name: str
    ) -> sa.TableClause | None:
        return catalog.find_table(self, schema, name)

    def read_columns(
        self, connection: sa.Connection, table: sa.TableClause, sources: Mapping[str, ColumnType]
    ) -> list[Column]:
        return list(catalog.read_columns(self, table, sources))

    def list_index_names(self, connection: sa.Connection, table: sa.TableClause) -> list[str]:
        return catalog.list_index_names(self, table)

    def create_table_writer(
        self, table: sa.TableClause, columns: Mapping[str, Column], keys: Sequence[str]
    ) -> TableWriter:
        from coil_assets.databases.adapters.sqlserver_writer import SqlServerTableWriter

        return SqlServerTableWriter(table, columns, keys, self._adapt_written_values)

    def _adapt_written_values(self, values: pl.Series, column: Column) -> list[Any]:
        """The driver cannot ask the server for the type of a NULL in a list of rows."""
        null = import_pyodbc().BinaryNull if column.category is TypeCategory.BYTES else TEXT_NULL
        python_values = self.adapt_values(values, column)
        return [null if value is None else remove_zone(value) for value in python_values]

    def build_alter_column(self, table: str, column: str, declaration: str) -> str:
        return f"ALTER TABLE {table} ALTER COLUMN {column} {declaration}"

    def get_server_state(self) -> ServerState:
        [(local, utc)] = self.query("SELECT GETDATE(), GETUTCDATE()")
        return ServerState.from_clocks(
            local, utc, self.query_transaction_ids(catalog.OPEN_TRANSACTIONS)
        )

    def get_committed_row_version(self) -> int:
        [(lowest_open,)] = self.query("SELECT MIN_ACTIVE_ROWVERSION()")
        return int.from_bytes(lowest_open) - 1

    def is_replica(self) -> bool:
        return bool(self.query(catalog.REPLICA))

    def get_monitoring_grant(self) -> str:
        login = self.quote_identifier(self.options.get("UID", "this login"))
        [(edition,)] = self.query("SELECT CAST(SERVERPROPERTY('EngineEdition') AS int)")
        if edition == _AZURE_SQL_DATABASE:
            return f"in master, ALTER SERVER ROLE ##MS_ServerStateReader## ADD MEMBER {login}"
        return f"USE master; GRANT VIEW SERVER STATE TO {login}"

    def get_warnings(self) -> list[str]:
        if self.query(
            "SELECT name FROM sys.databases "
            "WHERE name = DB_NAME() AND is_read_committed_snapshot_on = 1"
        ):
            return []
        return [
            "This database has READ_COMMITTED_SNAPSHOT off, so a long read can make the ERP's "
            "writers wait. Turn it on, or run full syncs off-peak with FullSyncSchedule."
        ]


def _read_wide_text(raw: bytes | None) -> str | None:
    """pyodbc decodes strictly, so half an emoji in one value would stop the whole read."""
    return None if raw is None else utf_16_le_decode(raw, "replace", True)[0]
