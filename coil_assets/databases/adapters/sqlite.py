"""SQLite: the demo's ERP, and plants that export to a file."""

import re
import sqlite3
from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import polars as pl

from coil_assets.config.table_writing import NumericText
from coil_assets.databases.adapters import sqlite_types
from coil_assets.databases.adapters.base import DatabaseAdapter, Query, Row, ServerState
from coil_assets.databases.adapters.capabilities import DialectCapabilities
from coil_assets.databases.adapters.sqlite_indexes import parse_index
from coil_assets.databases.columns import Column
from coil_assets.databases.connection_string import translate_keys
from coil_assets.databases.pages import Page
from coil_assets.databases.sql.statement import Lowest, Parameter, Statement, Value
from coil_assets.databases.sql.table_names import TableName
from coil_assets.databases.sql.tokens import BACKTICKED, DOUBLE_QUOTED, Syntax
from coil_assets.databases.types import (
    ColumnType,
    TypeCategory,
)
from coil_assets.errors import ConfigError

if TYPE_CHECKING:
    import sqlalchemy as sa

    from coil_assets.databases.adapters.table_writer import TableWriter


_KEYS = {"path": ["Data Source", "Filename", "Database"]}
_IGNORED_KEYS = ["Version", "Mode", "Cache", "Read Only", "FailIfMissing", "Foreign Keys"]
_TABLES = """
    SELECT 'main' AS table_schema, name AS table_name, type = 'view' AS is_view FROM sqlite_master
    WHERE type IN ('table', 'view') AND substr(name, 1, 7) <> 'sqlite_'
      AND lower(coalesce(@Schema, 'main')) = 'main'
"""
_READABLE_COLUMNS = """
    SELECT 'main', t.name, t.type = 'view', 1, c.name, c.type, c.cid
    FROM sqlite_master t, pragma_table_xinfo(t.name) c
    WHERE t.type IN ('table', 'view') AND substr(t.name, 1, 7) <> 'sqlite_' AND c.hidden <> 1
"""
_CONSTRAINTS = """
    WITH tables AS (
        SELECT name FROM sqlite_master WHERE type = 'table' AND (@Name IS NULL OR name = @Name)
    )
    SELECT 'main', t.name, '', 'P', c.name, NULL, NULL, NULL, NULL, NULL, 0, c.pk
    FROM tables t, pragma_table_info(t.name) c WHERE c.pk
    UNION ALL
    SELECT 'main', t.name, i.name, 'U', c.name, NULL, NULL, NULL, NULL, NULL, 0, c.seqno
    FROM tables t, pragma_index_list(t.name) i, pragma_index_info(i.name) c
    WHERE i."unique" AND i.origin <> 'pk' AND NOT i.partial
    UNION ALL
    SELECT 'main', t.name, CAST(f.id AS text), 'F', f."from", 'main', p.name, c.name,
           f.on_delete, f.on_update, 1, f.seq
    FROM tables t, pragma_foreign_key_list(t.name) f, sqlite_master p, pragma_table_info(p.name) c
    WHERE p.type = 'table' AND p.name = f."table" COLLATE NOCASE
      AND coalesce(c.name = f."to" COLLATE NOCASE, c.pk = f.seq + 1)
"""
_TRIGGER_VERSIONS = """
    SELECT sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = @Name COLLATE NOCASE
"""
_UNIQUE_INDEXES = """
    SELECT name, sql FROM sqlite_master
    WHERE type = 'index' AND tbl_name = @Name COLLATE NOCASE AND sql LIKE 'CREATE UNIQUE%'
"""
_BLOB_COLUMNS = """
    SELECT c.name FROM sqlite_master t, pragma_table_info(t.name) c
    WHERE t.type = 'table' AND c.type LIKE '%BLOB%'
"""
_COLUMNS = """
    SELECT name, type, "notnull", pk, hidden FROM pragma_table_xinfo(@Name, @Schema)
    WHERE hidden <> 1
"""
_DESCRIBED_VIEW = "coil_sync_described"
# The driver opens a transaction only before INSERT, UPDATE, DELETE and REPLACE.
_WRITES_WITHOUT_TRANSACTION = re.compile(r"(WITH|CREATE|DROP|ALTER)\b", re.IGNORECASE)
# NUL stands for a parameter.
_ORDERING_CONTEXT = re.compile(r"(?i)((?<![<])[<>]=?|\bBETWEEN|\bAND)[\s(]*\0|\0[\s)]*[<>](?!>)")
_FUNCTION = r"\b(sum|total|avg|count|round|abs)\s*\("
_ARGUMENTS = r"([^()]|\([^()]*\))*\)"
_FUNCTION_CONTEXT = re.compile(
    rf"(?i){_FUNCTION}{_ARGUMENTS}\s*([=<>!]+|(NOT\s+)?BETWEEN(\s+\S+\s+AND)?)[\s(]*\0$"
    rf"|^\0[\s)]*[=<>!]+\s*{_FUNCTION}"
)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)


class Sqlite(DatabaseAdapter):
    title = "SQLite"
    example_connection_string = "Data Source=erp.db"
    sqlalchemy_dialect = "sqlite"
    syntax = Syntax(
        quoted_name=rf"{DOUBLE_QUOTED}|{BACKTICKED}|\[[^\]]*\]",
        line_comment=r"--[^\n]*",
        refused_functions="load_extension",
    )
    # Times are text here, and every text is above the empty one.
    lowest: ClassVar[Mapping[Lowest, Value]] = {Lowest.TIMESTAMP: ""}
    transient_errors = "database schema has changed"
    remedies: ClassVar[Mapping[str, str]] = {
        "unable to open|not a database": "Check Data Source; it is relative to the home.",
        "locked": "Another program is holding the file. The next run tries again.",
    }
    has_snapshots = True
    tables_query = _TABLES
    readable_columns_query = _READABLE_COLUMNS
    constraints_query = _CONSTRAINTS
    trigger_versions_query = _TRIGGER_VERSIONS
    # Unlike a name in double quotes, an unknown one in backticks is not read as a string.
    identifier_quotes = ("`", "`")
    capabilities = DialectCapabilities(max_binds=10_000)

    # Those of the running read.
    _declarations: Sequence[str] = ()

    def read_options(self, pairs: Mapping[str, str]) -> dict[str, Any]:
        options = translate_keys(pairs, _KEYS, _IGNORED_KEYS)
        if not options.get("path"):
            raise ConfigError("it names no file. Write Data Source=erp.db.")
        return options

    @property
    def location(self) -> str:
        return str(self.options["path"])

    def connect(self, mode: str = "rwc") -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self.file_path.as_uri()}?mode={mode}",
            uri=True,
            timeout=self.timeout.total_seconds(),
            check_same_thread=False,
        )
        # SQLite stores any bytes as text; one bad value must not stop the whole read.
        connection.text_factory = lambda raw: raw.decode(errors="backslashreplace")
        return connection

    def apply_timeout(self) -> None:
        self.session.execute(f"PRAGMA busy_timeout = {round(self.timeout.total_seconds() * 1000)}")

    @property
    def file_path(self) -> Path:
        return (self.directory / self.location).resolve()

    def open(self) -> None:
        self.session = self.connect("ro")

    def begin_snapshot(self) -> None:
        # The driver begins a transaction only before a write.
        self.execute_command("BEGIN")
        super().begin_snapshot()

    def interrupt(self) -> None:
        self.session.interrupt()

    def bind(self, statement: Statement, values: Mapping[str, Value]) -> tuple[str, list[object]]:
        """SQLite converts text to a number only to compare it with a numeric column.

        So a numeric variable is bound as a number, which a text column converts back. One such as
        1.50 would lose its zero, so it is converted only where it is ordered. Text such as 010 or
        1e1 may be a code, so it is converted only where it is compared with a numeric function.
        """
        ordered_names, numeric_names = set(), set()
        candidates = {
            name.lower()
            for name, value in values.items()
            if isinstance(value, str) and _NUMBER.fullmatch(value)
        }
        texts = [part if isinstance(part, str) else "?" for part in statement.parts]
        for index, part in enumerate(statement.parts):
            if isinstance(part, Parameter) and part.name in candidates:
                before = "".join(texts[max(index - 3, 0) : index])
                after = texts[index + 1 : index + 2]
                sides = (f"{before}\0", "".join(["\0", *after]))
                if any(map(_FUNCTION_CONTEXT.search, sides)):
                    numeric_names.add(part.name)
                elif any(map(_ORDERING_CONTEXT.search, sides)):
                    ordered_names.add(part.name)
        numbers: dict[str, Value] = {}
        for name, value in values.items():
            if isinstance(value, str) and name.lower() in candidates:
                number = sqlite_types.parse_number(value)
                is_safe = str(number) == value or name.lower() in ordered_names
                if name.lower() in numeric_names or (is_safe and isinstance(value, NumericText)):
                    numbers[name] = number
        return super().bind(statement, {**values, **numbers})

    def adapt_value(self, value: Value) -> object:
        return str(value) if isinstance(value, date | Decimal) else value

    def read_pages(
        self, statement: Statement, values: Mapping[str, Value], fetch_size: int
    ) -> Generator[Page]:
        self._declarations = self._read_declarations(statement, values)
        yield from super().read_pages(statement, values, fetch_size)

    def _read_declarations(self, statement: Statement, values: Mapping[str, Value]) -> list[str]:
        """The driver does not give a result's declared types, but a view of the query has them."""
        sql = statement.render(values, lambda *_: " NULL ")
        columns = []
        # The query itself then fails, with a message that names no view.
        with suppress(sqlite3.OperationalError):
            self.execute_command(f"CREATE TEMPORARY VIEW {_DESCRIBED_VIEW} AS {sql}")
            try:
                columns = self.select_rows(_COLUMNS, Name=_DESCRIBED_VIEW, Schema="temp")
            finally:
                self.execute_command(f"DROP VIEW temp.{_DESCRIBED_VIEW}")
        # A view also calls a column BLOB if it has no type.
        has_blobs = any(column[1] == "BLOB" for column in columns)
        blob_names = {name for (name,) in self.select_rows(_BLOB_COLUMNS)} if has_blobs else set()
        return [
            "" if declaration == "BLOB" and name not in blob_names else declaration
            for name, declaration, *_ in columns
        ]

    def list_readable_columns(self) -> list[Row]:
        """One broken view, or virtual table without its module, would fail a query of them all."""
        rows = self.query(f"{_READABLE_COLUMNS} AND t.rootpage > 0")
        for (name,) in self.query("SELECT name FROM sqlite_master WHERE rootpage = 0"):
            with suppress(sqlite3.OperationalError):
                rows += self.query(f"{_READABLE_COLUMNS} AND t.name = @Name", Name=name)
        return rows

    def list_key_parts(self, table: TableName) -> list[Row]:
        indexes = self.query(_UNIQUE_INDEXES, Name=table.name)
        return [(name, *part) for name, sql in indexes for part in parse_index(sql, self.syntax)]

    def describe_fields(self, fields: Sequence[Any]) -> Sequence[ColumnType]:
        return list(map(sqlite_types.parse_source_type, self._declarations or [""] * len(fields)))

    def execute_statement(self, sql: str, arguments: Sequence[object]) -> int:
        if _WRITES_WITHOUT_TRANSACTION.match(sql) and not self.session.in_transaction:
            self.execute_command("BEGIN IMMEDIATE")
        return super().execute_statement(sql, arguments)

    def adapt_values(self, values: pl.Series, column: Column) -> list[Any]:
        if column.category is TypeCategory.NUMBER:
            return [None if text is None else sqlite_types.parse_number(text) for text in values]
        python_values = column.to_python_values(values)
        if column.type.dtype.is_temporal():
            return [None if value is None else str(value) for value in python_values]
        return python_values

    def create_table_writer(
        self, table: sa.TableClause, columns: Mapping[str, Column], keys: Sequence[str]
    ) -> TableWriter:
        from coil_assets.databases.adapters.sqlite_writer import SqliteTableWriter

        return SqliteTableWriter(table, columns, keys, self.adapt_values)

    def parse_type(self, declaration: str) -> ColumnType:
        return sqlite_types.parse_type(declaration)

    def declare_type(self, column_type: ColumnType, key_count: int, query: Query) -> str:
        if column_type.engine == self.title:
            return column_type.declaration or sqlite_types.declare_type(column_type, "NUMERIC")
        return sqlite_types.declare_type(column_type)

    def describe_column(self, name: str, declaration: str, source: ColumnType | None) -> Column:
        column = super().describe_column(name, declaration, source)
        if column.category is TypeCategory.UNDECLARED:
            # It stores any value as it is given.
            declaration = sqlite_types.declare_type(source, "NUMERIC") if source else "TEXT"
            column = super().describe_column(name, declaration, source)
        is_number = column.category is TypeCategory.NUMBER
        return replace(
            column,
            special_values=sqlite_types.get_special_pattern(column.type),
            float_digits=sqlite_types.FLOAT_DIGITS if is_number else None,
            compares_padding=True,
        )

    def read_columns(
        self, connection: sa.Connection, table: sa.TableClause, sources: Mapping[str, ColumnType]
    ) -> list[Column]:
        columns = []
        for row in self.select_rows(_COLUMNS, Name=table.name, Schema=table.schema or "main"):
            name, declaration, is_required, is_primary_key, is_generated = row
            column = self.describe_column(name, declaration, sources.get(name.lower()))
            # SQLite would number such a row itself.
            is_row_id = is_primary_key and column.category is TypeCategory.INTEGER
            is_nullable = not (is_required or is_row_id)
            columns.append(replace(column, nullable=is_nullable, is_generated=bool(is_generated)))
        return columns

    def list_index_names(self, connection: sa.Connection, table: sa.TableClause) -> list[str]:
        """A constraint's name is kept only in the table's SQL."""
        rows = self.select_rows(
            "SELECT sql FROM sqlite_master WHERE name = @Name COLLATE NOCASE", Name=table.name
        )
        return [name for (sql,) in rows for name in re.findall(r"CONSTRAINT (\w+) UNIQUE", sql)]

    def build_alter_column(self, table: str, column: str, declaration: str) -> None:
        """A declared length or precision limits nothing here."""

    def get_server_state(self) -> ServerState:
        return ServerState(datetime.now().astimezone(), open_transactions=None)
