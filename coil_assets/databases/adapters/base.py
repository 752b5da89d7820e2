"""The interface of an adapter, which holds everything that is particular to one database.

`ReadConnection` and `WriteConnection` add timeouts, retries and error messages. Reading imports
no SQLAlchemy, so the methods that need it import it themselves.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, ClassVar, Self

import polars as pl

from coil_assets.databases.adapters.capabilities import DialectCapabilities
from coil_assets.databases.adapters.option_values import read_number
from coil_assets.databases.columns import Column
from coil_assets.databases.pages import Page, build_page, deduplicate_names
from coil_assets.databases.sql.statement import Lowest, Parameter, Statement, Value
from coil_assets.databases.sql.table_names import TableName, unquote_name
from coil_assets.databases.sql.tokens import Syntax
from coil_assets.databases.types import ColumnType, ResultSchema

if TYPE_CHECKING:
    import sqlalchemy as sa

    from coil_assets.databases.adapters.table_writer import TableWriter

type Row = tuple[Any, ...]
# SQL that applies a setting, and SQL that undoes it unless the transaction's end does.
type Setting = tuple[str, str | None]
# Runs a query on the target's read session.
type Query = Callable[[str], list[Row]]

CONNECT_SECONDS = 15
# CommandTimeout bounds each wait. A whole statement may take this many of them.
_WAITS_PER_STATEMENT = 6
# Servers keep their limits as 32-bit milliseconds.
_MAX_TIMEOUT = timedelta(days=24)
_QUERY_FETCH_SIZE = 1000


@dataclass(frozen=True)
class ServerState:
    """What the server says about itself just before a read."""

    # With the server's own UTC offset.
    server_time: datetime
    # Other sessions' open transactions, or None if this login cannot see them.
    open_transactions: frozenset[str] | None

    @classmethod
    def from_clocks(
        cls, local: datetime, utc: datetime, open_transactions: frozenset[str] | None
    ) -> Self:
        """From two zoneless readings of the server's clock, which may be a moment apart."""
        offset = timedelta(minutes=round((local - utc) / timedelta(minutes=1)))
        return cls(local.replace(tzinfo=timezone(offset)), open_transactions)


class DatabaseAdapter(ABC):
    """One session with one database. The constructor only reads settings; `open` connects.

    No setting outlives a transaction, since a pooler may then give the session to another client.
    """

    title: ClassVar[str]
    # What `init` writes. Any password in it is `${ERP_PASSWORD}`.
    example_connection_string: ClassVar[str]
    syntax: ClassVar[Syntax]
    capabilities: ClassVar[DialectCapabilities]
    # The name by which SQLAlchemy generates SQL for connections from `connect`.
    sqlalchemy_dialect: str
    # What to run when importing the driver, or the dialect, fails.
    install_step: str = "install Coil Sync again, in a new virtual environment"
    dialect_install_step: ClassVar[str] = install_step
    # How to use @Offset and @FetchSize here.
    paging_clause: ClassVar[str] = "LIMIT @FetchSize OFFSET @Offset"
    # What `paging_clause` needs before it when the order of the rows does not matter.
    arbitrary_order_clause: ClassVar[str] = ""
    # What a SELECT of constants needs after them.
    single_row_clause: ClassVar[str] = ""
    lowest: ClassVar[Mapping[Lowest, Value]] = {Lowest.TIMESTAMP: datetime.min}
    # Matches the driver's message for a transient failure.
    transient_errors: ClassVar[str]
    # Matches its message when a value was refused, if the driver's exception class does not say so.
    data_errors: ClassVar[str] = "(?!)"
    # Matches its message when the login may not run one of the product's own queries.
    missing_grant: ClassVar[str] = "(?!)"
    # Advice, by a pattern that matches the driver's message.
    remedies: ClassVar[Mapping[str, str]] = {}
    # The same for a write that failed whatever its values, so that no row is rejected for it.
    write_remedies: ClassVar[Mapping[str, str]] = {}
    # Whether a list can be bound as one parameter, as in `= ANY (@list)`.
    binds_arrays: ClassVar[bool] = False
    repeatable_read_setting: ClassVar[Setting | None] = None
    # Whether `begin_snapshot` gives several statements one view of the data without row locks.
    has_snapshots: ClassVar[bool] = False
    identifier_quotes: ClassVar[tuple[str, str]] = ('"', '"')
    # Columns `table_schema`, `table_name` and `is_view`, for the schema @Schema in any letter
    # case. If that is NULL, for the tables that a name without a schema can reach.
    tables_query: ClassVar[str]
    # A row for each column that the login can read, outside the system's schemas: schema, table,
    # whether that is a view, whether it needs no schema in SQL, column, declaration, and position.
    readable_columns_query: ClassVar[str]
    # A row for each column of each key in the schema @Schema, of the table @Name unless that is
    # NULL: schema, table, constraint, its type (P, U or F), column, referenced schema, table and
    # column, delete rule, update rule, whether it is deferrable, and the column's position.
    constraints_query: ClassVar[str]
    # One row that only sessions on the same server, database and default schema share, whatever
    # address they connected to. It needs no grant, and may change when the server restarts.
    identity_query: str | None = None
    # The schema and name of each table with a foreign key to @Schema.@Name whose delete or update
    # rule alters rows. Empty if a session from `connect` enforces no such rule.
    propagating_tables_query: ClassVar[str] = ""
    # A row for each table of `tables_query` whose rows another also returns: its schema and name,
    # those of the other, and whether it has columns that the other lacks.
    inheritance_query: ClassVar[str] = ""
    # See `list_key_parts`, for the table @Schema.@Name.
    key_parts_query: ClassVar[str] = ""
    # A row for each trigger on @Schema.@Name, which changes when the trigger does.
    trigger_versions_query: ClassVar[str] = ""
    # Any row, if row-level security may hide rows of @Schema.@Name from this login.
    row_security_query: ClassVar[str] = ""

    session: Any = None
    # The cursor of the latest statement.
    cursor: Any = None
    # Columns of the latest read whose values cannot serve as a watermark, each with the reason.
    inexact_change_columns: Mapping[str, str] = {}

    def __init__(self, pairs: Mapping[str, str], timeout: timedelta, directory: Path) -> None:
        """`pairs` is the parsed connection string; relative paths in it start at `directory`."""
        self.timeout = min(timeout, _MAX_TIMEOUT)
        # Set on the server, to end a statement whose client can no longer cancel it.
        self.statement_timeout = min(timeout * _WAITS_PER_STATEMENT, _MAX_TIMEOUT)
        self.directory = directory
        # Cancelling a cursor while another thread closes it can crash the process.
        self.cursor_lock = Lock()
        self.options = self.read_options(pairs)
        seconds = read_number("The connection's time-out", self.options.pop("connect_timeout", "0"))
        # To .NET, 0 means no timeout.
        self.connect_seconds = seconds or CONNECT_SECONDS
        self._restoring_statements: list[str] = []
        self._is_in_snapshot = False

    # Sessions and transactions

    @abstractmethod
    def read_options(self, pairs: Mapping[str, str]) -> dict[str, Any]:
        """The driver's options. Raises ConfigError for a key that cannot be honoured."""

    @property
    @abstractmethod
    def location(self) -> str:
        """Which data this is: server, database and schema, with no password."""

    @abstractmethod
    def connect(self) -> Any:
        """A new DB-API connection that can write."""

    @property
    def file_path(self) -> Path | None:
        """For a database that is a file."""
        return None

    def is_missing(self) -> bool:
        """Whether `connect` would create the database, which a dry run must not."""
        return self.file_path is not None and not self.file_path.exists()

    def open(self) -> None:
        """Start the reading session."""
        self.session = self.connect()

    def close(self) -> None:
        with closing(self.session):
            self.end_transaction()

    def interrupt(self) -> None:  # noqa: B027 - not every driver can
        """Called from another thread to end a wait that has timed out."""

    @contextmanager
    def override_timeout(self, timeout: timedelta) -> Iterator[None]:
        """For a statement that has a timeout of its own, which may be the longer one."""
        default_timeout, self.timeout = self.timeout, min(timeout, _MAX_TIMEOUT)
        try:
            self.apply_timeout()
            yield
        finally:
            self.timeout = default_timeout
            # It fails only if the session is lost, which must not hide the first error.
            with suppress(Exception):
                self.apply_timeout()

    def apply_timeout(self) -> None:  # noqa: B027 - some have only transaction settings
        """Pass `self.timeout` to the driver of a session from `connect`."""

    def list_transaction_settings(self, *, read_only: bool) -> list[Setting]:
        return []

    def begin_transaction(self, *, read_only: bool, repeatable_read: bool = False) -> None:
        settings = self.list_transaction_settings(read_only=read_only)
        if repeatable_read and self.repeatable_read_setting:
            settings = [self.repeatable_read_setting, *settings]
        for applying_sql, restoring_sql in settings:
            self.execute_command(applying_sql)
            if restoring_sql:
                self._restoring_statements.append(restoring_sql)

    def restore_settings(self) -> None:
        """Call it before the transaction ends, while a pooler still reserves the session."""
        while self._restoring_statements:
            self.execute_command(self._restoring_statements.pop())

    def end_transaction(self) -> None:
        self.restore_settings()
        self.session.rollback()

    def begin_snapshot(self) -> None:
        """Until the session is closed, all reads share one transaction."""
        self.begin_transaction(read_only=True, repeatable_read=True)
        self._is_in_snapshot = True

    @contextmanager
    def open_read_transaction(self) -> Iterator[None]:
        """After a failure the caller ends the transaction, or closes the session."""
        if self._is_in_snapshot:
            yield
            return
        self.begin_transaction(read_only=True)
        yield
        self.end_transaction()

    # The server's state

    @abstractmethod
    def get_server_state(self) -> ServerState: ...

    def fetch_database_identity(self) -> Row | None:
        """None if the database has no `identity_query`."""
        return self.query(self.identity_query)[0] if self.identity_query else None

    def describe_protection(self) -> str:
        """How late commits are caught for this login, and which grant would improve that."""
        if self.is_replica():
            return (
                "A replica does not show the primary's open transactions, so Overlap alone covers "
                "late commits and replication lag. Connect to the primary to cover any length."
            )
        if self.get_server_state().open_transactions is not None:
            return "Polls wait for open transactions, however long they run."
        if grant := self.get_monitoring_grant():
            return (
                "This login cannot see open transactions, so Overlap alone covers late commits. "
                f"To cover any length: {grant}"
            )
        return (
            f"{self.title} does not show open transactions, so Overlap alone covers late commits."
        )

    def is_replica(self) -> bool:
        return False

    def get_monitoring_grant(self) -> str | None:
        return None

    def get_warnings(self) -> list[str]:
        """What else a user should know before reading from this database."""
        return []

    def get_committed_row_version(self) -> int:
        """The rowversion at or below which no transaction is still open."""
        raise TypeError(f"{self.title} has no rowversion.")

    # Identifiers and parameters

    def quote_identifier(self, name: str) -> str:
        """`name` is spelled as the catalogue or a result spells it."""
        opening, closing = self.identifier_quotes
        return opening + name.replace(closing, closing * 2) + closing

    def normalize_identifier(self, identifier: str) -> str:
        """The stored name that the database reads `identifier` as. It may be quoted."""
        is_plain = re.fullmatch(r"[A-Za-z_]\w*", identifier, re.ASCII)
        return self.fold_case(identifier) if is_plain else unquote_name(identifier)

    def fold_case(self, name: str) -> str:
        """The case in which the catalogue stores an unquoted name."""
        return name

    def format_placeholder(self, parameter: Parameter, value: Value, position: int) -> str:
        return "?"

    def escape_sql(self, sql: str) -> str:
        """Protect the user's text from the driver's own placeholder syntax."""
        return sql

    def adapt_value(self, value: Value) -> object:
        return value

    def adapt_local_time(self, value: datetime, is_text_column: bool) -> Value:
        """A zoneless time in a form that compares with a timestamp column or with its text."""
        return str(value)

    def bind(self, statement: Statement, values: Mapping[str, Value]) -> tuple[str, list[object]]:
        """The text and arguments for a cursor of `connect`, one argument per occurrence."""
        arguments: list[object] = []

        def bind_parameter(parameter: Parameter, value: Value) -> str:
            value = self.lowest[value] if isinstance(value, Lowest) else value
            # A driver may not take a subclass, such as `NumericText`.
            arguments.append(self.adapt_value(str(value) if isinstance(value, str) else value))
            return self.format_placeholder(parameter, value, len(arguments))

        return statement.render(values, bind_parameter, self.escape_sql), arguments

    # Reading

    def read_pages(
        self, statement: Statement, values: Mapping[str, Value], fetch_size: int
    ) -> Generator[Page]:
        """Execute once and stream. An empty result is one empty page, so its columns are known."""
        with self.open_read_transaction(), self._open_cursor():
            self.execute_query(*self.bind(statement, values), fetch_size)
            fields = self.cursor.description
            schema = self.build_schema([field[0] for field in fields], self.describe_fields(fields))
            yield from self.fetch_pages(schema, fetch_size)

    def fetch_pages(self, schema: ResultSchema, fetch_size: int) -> Iterator[Page]:
        rows = self.fetch_rows(fetch_size)
        yield build_page(schema, rows)
        while rows and (rows := self.fetch_rows(fetch_size)):
            yield build_page(schema, rows)

    def describe_fields(self, fields: Sequence[Any]) -> Sequence[ColumnType]:
        """The declared types in a cursor's `description`, unless `read_pages` is overridden."""
        raise TypeError(f"{self.title} must override describe_fields or read_pages.")

    def build_schema(self, names: Sequence[str], types: Sequence[ColumnType]) -> ResultSchema:
        own_types = (replace(column_type, engine=self.title) for column_type in types)
        return dict(zip(deduplicate_names(names), own_types, strict=True))

    def execute_query(self, sql: str, arguments: Sequence[object], fetch_size: int) -> None:
        self.cursor.execute(sql, arguments)

    def fetch_rows(self, fetch_size: int) -> Sequence[Sequence[Any]]:
        """The next rows. Empty only at the true end of the result."""
        return list(self.cursor.fetchmany(fetch_size))

    def select_rows(self, sql: str, **values: Value) -> list[Row]:
        """The rows of one of the product's own small queries, in the current transaction."""
        statement = Statement.parse_unguarded(sql, self.syntax)
        all_rows: list[Row] = []
        with self._open_cursor():
            self.execute_query(*self.bind(statement, values), _QUERY_FETCH_SIZE)
            while rows := self.fetch_rows(_QUERY_FETCH_SIZE):
                all_rows += map(tuple, rows)
        return all_rows

    def query(self, sql: str, **values: Value) -> list[Row]:
        """Like `select_rows`, in a transaction of its own."""
        with self.open_read_transaction():
            return self.select_rows(sql, **values)

    def query_if_granted(self, sql: str, **values: Value) -> list[Row] | None:
        """None if this login may not run the query."""
        try:
            return self.query(sql, **values)
        except Exception as error:
            if not re.search(self.missing_grant, str(error)):
                raise
            self.end_transaction()
            return None

    def list_readable_columns(self) -> list[Row]:
        return self.query(self.readable_columns_query)

    def list_key_parts(self, table: TableName) -> list[Row]:
        """The parts of each unique index, adjacent: the index, the part's SQL, the index's
        predicate, and whether the part is more than a stored column. Plain indexes may be omitted.
        """
        query = self.key_parts_query
        return self.query(query, Schema=table.schema, Name=table.name) if query else []

    def query_transaction_ids(self, sql: str) -> frozenset[str] | None:
        """Each row as one id, or None if this login may not run the query."""
        rows = self.query_if_granted(sql)
        return None if rows is None else frozenset(".".join(map(str, row)) for row in rows)

    @contextmanager
    def _open_cursor(self) -> Iterator[None]:
        cursor = self.cursor = self.session.cursor()
        try:
            yield
        finally:
            # A failure to close must not hide the failure that led here.
            with self.cursor_lock, suppress(Exception):
                cursor.close()

    # Writing

    def execute_command(self, sql: str) -> None:
        """One of the product's own statements, without parameters."""
        with self._open_cursor():
            self.cursor.execute(sql)

    def execute_statement(self, sql: str, arguments: Sequence[object]) -> int:
        """Returns the row count, or -1 if the driver cannot say."""
        with self._open_cursor():
            self.cursor.execute(sql, arguments)
            return int(self.cursor.rowcount)

    def execute_many(self, sql: str, argument_rows: Sequence[Sequence[object]]) -> int:
        """Like `execute_statement`, once for each row of arguments."""
        with self._open_cursor():
            self.cursor.executemany(sql, argument_rows)
            return int(self.cursor.rowcount)

    def adapt_values(self, values: pl.Series, column: Column) -> list[Any]:
        """What the driver is given for a frame's values of `column`."""
        return column.to_python_values(values)

    def get_parameter_type(self, column: Column) -> str | None:
        """The cast that makes a bound value behave as one of `column`, if it needs one."""
        return column.key_cast

    def format_array(self, values: pl.Series, column: Column) -> str:
        """With `binds_arrays`: the values as one literal that takes the column's array type."""
        raise TypeError(f"{self.title} cannot bind an array.")

    def create_table_writer(
        self, table: sa.TableClause, columns: Mapping[str, Column], keys: Sequence[str]
    ) -> TableWriter:
        from coil_assets.databases.adapters.table_writer import TableWriter

        return TableWriter(table, columns, keys, self.adapt_values)

    # Target tables

    @abstractmethod
    def parse_type(self, declaration: str) -> ColumnType: ...

    @abstractmethod
    def declare_type(self, column_type: ColumnType, key_count: int, query: Query) -> str:
        """The declaration of a new column that holds every value of `column_type`.

        For a key column, `key_count` is the number of columns in the key; otherwise it is 0.
        """

    def describe_column(self, name: str, declaration: str, source: ColumnType | None) -> Column:
        """`source` is the type of the values that will be written."""
        own_type = replace(self.parse_type(declaration), engine=self.title, declaration=declaration)
        return Column(name, own_type, source_type=source)

    def find_stored_table(
        self, connection: sa.Connection, schema: str | None, name: str
    ) -> sa.TableClause | None:
        """The table or view that `name` means in any letter case, spelled as it is stored."""
        from coil_assets.databases.adapters.reflection import reflect_table_name

        return reflect_table_name(connection, schema, name)

    def read_columns(
        self, connection: sa.Connection, table: sa.TableClause, sources: Mapping[str, ColumnType]
    ) -> list[Column]:
        """A table's columns. `sources` has each `source` type by its name in lower case."""
        from coil_assets.databases.adapters.reflection import reflect_columns

        def describe_column(name: str, sql_type: Any) -> Column:
            declaration = self.format_reflected_type(sql_type, connection.dialect)
            return self.describe_column(name, declaration, sources.get(name.lower()))

        return list(reflect_columns(connection, table, describe_column))

    def format_reflected_type(self, sql_type: Any, dialect: sa.Dialect) -> str:
        """The declaration of a type that SQLAlchemy has reflected."""
        return str(sql_type)

    def list_index_names(self, connection: sa.Connection, table: sa.TableClause) -> list[str]:
        """Those of the table's unique constraints are among them."""
        from coil_assets.databases.adapters.reflection import reflect_index_names

        return reflect_index_names(connection, table)

    def get_table_options(self, column_count: int) -> dict[str, Any]:
        """SQLAlchemy's options for a new table."""
        return {}

    def build_add_column(self, table: str, column: str, declaration: str) -> str:
        """`table` and `column` are quoted."""
        return f"ALTER TABLE {table} ADD {column} {declaration}"

    def build_alter_column(self, table: str, column: str, declaration: str) -> str | None:
        """None if a column's type cannot be changed."""
        return f"ALTER TABLE {table} ALTER COLUMN {column} SET DATA TYPE {declaration}"


def remove_zone(value: Value) -> Value:
    """A zoned time as UTC, for drivers that would drop its offset and keep its digits."""
    if isinstance(value, datetime) and (offset := value.utcoffset()) is not None:
        return value.replace(tzinfo=None) - offset
    return value
