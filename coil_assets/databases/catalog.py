"""Lists a database's tables with their keys, and finds a table by the name that a user wrote."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import NamedTuple

from coil_assets.databases.read_connection import ReadConnection
from coil_assets.databases.sql.table_names import TableName, split_table_name, unquote_name
from coil_assets.databases.types import ColumnType, ResultSchema
from coil_assets.errors import ConfigError


class ReferentialAction(StrEnum):
    NO_ACTION = "NO ACTION"
    RESTRICT = "RESTRICT"
    CASCADE = "CASCADE"
    SET_NULL = "SET NULL"
    SET_DEFAULT = "SET DEFAULT"

    @property
    def is_propagating(self) -> bool:
        """Whether it deletes or alters the referencing rows."""
        return self not in (ReferentialAction.NO_ACTION, ReferentialAction.RESTRICT)


@dataclass(frozen=True)
class ForeignKey:
    columns: tuple[str, ...]
    referenced_table: TableName
    referenced_columns: tuple[str, ...]
    on_delete: ReferentialAction
    on_update: ReferentialAction
    is_deferrable: bool


@dataclass(frozen=True)
class TableDefinition:
    """Names are spelled as the catalogue stores them."""

    name: TableName
    # With its schema, for use in SQL or as a `Table` setting.
    quoted_name: str
    is_view: bool
    primary_key: tuple[str, ...] = ()
    # Unique constraints and indexes on plain columns, other than the primary key.
    unique_keys: tuple[tuple[str, ...], ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()


@dataclass(frozen=True)
class ReadableTable:
    """A table or view in any schema, with the columns that the login can read."""

    name: TableName
    is_view: bool
    # Whether its name alone reaches it in SQL.
    is_in_default_schema: bool
    columns: ResultSchema
    # Primary and unique. Empty until `add_keys`.
    keys: tuple[tuple[str, ...], ...] = ()

    @property
    def name_parts(self) -> tuple[str, ...]:
        return (self.name.name,) if self.is_in_default_schema else self.name

    @property
    def display_name(self) -> str:
        return ".".join(self.name_parts)


class Inheritance(NamedTuple):
    """A read of `parent` also returns the rows of `child`."""

    child: TableName
    parent: TableName
    adds_columns: bool


class _ConstraintColumn(NamedTuple):
    """A row of `DatabaseAdapter.constraints_query`."""

    schema: str
    table: str
    constraint: str
    constraint_type: str
    column: str | None
    referenced_schema: str
    referenced_table: str
    referenced_column: str
    on_delete: str
    on_update: str
    is_deferrable: int


def list_tables(connection: ReadConnection, schema: str | None = None) -> list[TableDefinition]:
    """The tables and views of `schema`, or those that a name without a schema can reach."""
    stored_schema = _normalize_schema(connection, schema)
    rows = connection.call_adapter(
        lambda adapter: adapter.query(adapter.tables_query, Schema=stored_schema)
    )
    return _add_constraints(connection, _build_definitions(connection, rows), None)


def list_inheritance(connection: ReadConnection) -> list[Inheritance]:
    query = connection.database.inheritance_query
    rows = connection.call_adapter(lambda adapter: adapter.query(query)) if query else []
    return [Inheritance(TableName(*row[:2]), TableName(*row[2:4]), bool(row[4])) for row in rows]


def list_readable_tables(connection: ReadConnection) -> list[ReadableTable]:
    """Reads the columns of every schema with one query."""
    rows = connection.call_adapter(lambda adapter: adapter.list_readable_columns())

    @cache
    def parse_type(declaration: str) -> ColumnType:
        return replace(connection.database.parse_type(declaration), declaration=declaration)

    ordered_rows = sorted(rows, key=itemgetter(0, 1, -1))
    return [
        ReadableTable(
            TableName(schema, name),
            bool(is_view),
            bool(is_in_default_schema),
            {column: parse_type(declaration or "") for *_, column, declaration, _ in group},
        )
        for (schema, name, is_view, is_in_default_schema), group in groupby(
            ordered_rows, itemgetter(0, 1, 2, 3)
        )
    ]


def add_keys(connection: ReadConnection, tables: Sequence[ReadableTable]) -> list[ReadableTable]:
    """Reads the keys of `tables` with one query for each of their schemas."""
    definitions = _build_definitions(connection, [(*table.name, table.is_view) for table in tables])
    only_name = tables[0].name.name if len(tables) == 1 else None
    keys = {
        table.name: tuple(filter(None, (table.primary_key, *table.unique_keys)))
        for table in _add_constraints(connection, definitions, only_name)
    }
    return [replace(table, keys=keys[table.name]) for table in tables]


def describe_table(connection: ReadConnection, name: str) -> TableDefinition | None:
    """The table that `name` means, with its keys. None if the catalogue does not show it."""
    table = _find_definition(connection, name)
    return table and _add_constraints(connection, [table], table.name.name)[0]


def list_propagating_keys(
    connection: ReadConnection, table: TableDefinition
) -> list[tuple[TableDefinition, ForeignKey]]:
    """The foreign keys, in any schema, through which a change of `table` alters other rows."""
    if not (query := connection.database.propagating_tables_query):
        return []
    values = {"Schema": table.name.schema, "Name": table.name.name}
    names = connection.call_adapter(lambda adapter: adapter.query(query, **values))
    return [
        (child, key)
        for found in _build_definitions(connection, {(schema, name, 0) for schema, name in names})
        for child in _add_constraints(connection, [found], found.name.name)
        for key in child.foreign_keys
        if key.referenced_table == table.name
        and (key.on_delete.is_propagating or key.on_update.is_propagating)
    ]


def list_trigger_versions(connection: ReadConnection, name: str) -> list[str]:
    """A text for each visible trigger on the table `name`, which changes when the trigger does."""
    table = _find_definition(connection, name)
    query = connection.database.trigger_versions_query
    return sorted(map(repr, _query_table(connection, query, table))) if table else []


def has_row_security(connection: ReadConnection, table: TableDefinition) -> bool:
    """Whether a policy may hide rows of `table` from this login."""
    return bool(_query_table(connection, connection.database.row_security_query, table))


def resolve_table(connection: ReadConnection, name: str) -> str:
    """The quoted name of the table or view that `name` means, in any letter case.

    A name that the catalogue does not show, such as a synonym's, is returned as it was written.
    """
    try:
        schema, _ = split_table_name(name)
    except ConfigError:
        # For example `database.schema.table`.
        return name
    table = _find_definition(connection, name)
    if table is None:
        return name
    return table.quoted_name if schema else connection.database.quote_identifier(table.name.name)


def _query_table(
    connection: ReadConnection, query: str, table: TableDefinition
) -> list[tuple[object, ...]]:
    """No rows if the database has no such `query`, or this login may not run it."""
    if not query:
        return []
    values = {"Schema": table.name.schema, "Name": table.name.name}
    rows = connection.call_adapter(lambda adapter: adapter.query_if_granted(query, **values))
    return list(map(tuple, rows or []))


def _find_definition(connection: ReadConnection, name: str) -> TableDefinition | None:
    schema, bare_name = split_table_name(name)
    values = {"Schema": _normalize_schema(connection, schema), "Name": unquote_name(bare_name)}
    rows = connection.call_adapter(
        lambda adapter: adapter.query_if_granted(
            f"SELECT * FROM ({adapter.tables_query}) t WHERE LOWER(table_name) = LOWER(@Name)",
            **values,
        )
    )
    tables = _build_definitions(connection, rows or [])
    # The database's own reading of the name comes first, then the spelling as written.
    for spelling in (connection.database.normalize_identifier(bare_name), unquote_name(bare_name)):
        if matches := [table for table in tables if table.name.name == spelling]:
            return min(matches, key=lambda table: table.name.schema != values["Schema"])
    if len(tables) > 1:
        names = " and ".join(table.quoted_name for table in tables)
        raise ConfigError(f"{name} matches {names}. Write one of them, with its quotes.")
    return tables[0] if tables else None


def _normalize_schema(connection: ReadConnection, schema: str | None) -> str | None:
    return schema and connection.database.normalize_identifier(schema)


def _build_definitions(
    connection: ReadConnection, rows: Iterable[tuple[str, str, int]]
) -> list[TableDefinition]:
    quote = connection.database.quote_identifier
    return [
        TableDefinition(TableName(schema, name), f"{quote(schema)}.{quote(name)}", bool(is_view))
        for schema, name, is_view in sorted(rows)
    ]


def _add_constraints(
    connection: ReadConnection, tables: Sequence[TableDefinition], table_name: str | None
) -> list[TableDefinition]:
    by_name = {table.name: table for table in tables}
    for schema in {name.schema for name in by_name}:
        rows = _read_constraint_columns(connection, schema, table_name)
        for _, group in groupby(rows, attrgetter("table", "constraint_type", "constraint")):
            columns = list(group)
            name = TableName(schema, columns[0].table)
            # An index on an expression has no column name.
            if name in by_name and all(column.column for column in columns):
                by_name[name] = _add_constraint(by_name[name], columns)
    return list(by_name.values())


def _read_constraint_columns(
    connection: ReadConnection, schema: str, table_name: str | None
) -> list[_ConstraintColumn]:
    rows = connection.call_adapter(
        lambda adapter: adapter.query(adapter.constraints_query, Schema=schema, Name=table_name)
    )
    # The last value is the column's position in its constraint.
    ordered_rows = sorted(rows, key=lambda row: (row[:4], row[-1]))
    return [_ConstraintColumn(*row[:-1]) for row in ordered_rows]


def _add_constraint(table: TableDefinition, rows: Sequence[_ConstraintColumn]) -> TableDefinition:
    first, columns = rows[0], tuple(str(row.column) for row in rows)
    if first.constraint_type == "P":
        return replace(table, primary_key=columns)
    if first.constraint_type == "U":
        is_known = columns == table.primary_key or columns in table.unique_keys
        return table if is_known else replace(table, unique_keys=(*table.unique_keys, columns))
    foreign_key = ForeignKey(
        columns,
        TableName(first.referenced_schema, first.referenced_table),
        tuple(row.referenced_column for row in rows),
        ReferentialAction(first.on_delete),
        ReferentialAction(first.on_update),
        bool(first.is_deferrable),
    )
    return replace(table, foreign_keys=(*table.foreign_keys, foreign_key))
