"""Resolves `Tables` in both catalogues: the tables, their keys and their order."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, partial

from coil_assets.config.table_sync import TableSyncSettings
from coil_assets.databases.catalog import (
    Inheritance,
    TableDefinition,
    describe_table,
    list_inheritance,
    list_tables,
)
from coil_assets.databases.read_connection import ReadConnection
from coil_assets.databases.sql.table_names import TableName, split_table_name, unquote_name
from coil_assets.databases.write_connection import WriteConnection
from coil_assets.destinations.table.ordering.graph import find_strong_components
from coil_assets.errors import ConfigError, suggest_name
from coil_assets.syncs.table_list import build_target_name, format_identifier, is_pattern


@dataclass(frozen=True)
class SelectedTable:
    source: TableDefinition
    # As the settings spell or match it.
    source_name: str
    target_name: str
    # None if it does not exist yet.
    target: TableDefinition | None
    # The source tables that inherit from it.
    subtables: Collection[TableName] = ()

    @property
    def keys(self) -> Sequence[str]:
        """The source's primary key or else a unique key. Failing both, the target's."""
        definitions = filter(None, [self.source, self.target])
        keys = (key for table in definitions for key in (table.primary_key, *table.unique_keys))
        return next(filter(None, keys), ())


def select_tables(
    settings: TableSyncSettings, source: ReadConnection, target: WriteConnection
) -> list[SelectedTable]:
    is_missing = target.database.is_missing()
    existing = [] if is_missing else list_tables(target.source, settings.target_schema)
    selected: dict[str, SelectedTable] = {}
    inheritance = list_inheritance(source)
    for table, source_name in _match_entries(settings.tables, source, inheritance).items():
        name = build_target_name(settings, table.name.name)
        if other := selected.get(name.lower()):
            raise ConfigError(
                f"{other.source.quoted_name} and {table.quoted_name} would both be written to "
                f"{name}. Give each a TableSync of its own."
            )
        matches = [t for t in existing if t.name.name.lower() == table.name.name.lower()]
        definition = (
            describe_table(target.source, name) if matches[1:] else next(iter(matches), None)
        )
        subtables = {link.child for link in inheritance if link.parent == table.name}
        selected[name.lower()] = SelectedTable(table, source_name, name, definition, subtables)
    return list(selected.values())


def group_tables(tables: Sequence[SelectedTable]) -> list[list[SelectedTable]]:
    """The groups that the target's foreign keys connect. A table follows those it refers to."""
    source_parents = _list_parents([table.source for table in tables])
    target_parents = _list_parents([table.target for table in tables])
    parents = [[*a, *b] for a, b in zip(target_parents, source_parents, strict=True)]
    for table, indexes in zip(tables, parents, strict=True):
        # If the target inherits too, a subtable's rows must be there before its parent is compared.
        if table.subtables:
            indexes += (i for i, other in enumerate(tables) if other.source.name in table.subtables)
    order = [index for component in find_strong_components(parents) for index in component]
    neighbors = [list(indexes) for indexes in target_parents]
    for child, indexes in enumerate(target_parents):
        for parent in indexes:
            neighbors[parent].append(child)
    ranks = {index: rank for rank, index in enumerate(order)}
    groups = sorted(sorted(map(ranks.__getitem__, g)) for g in find_strong_components(neighbors))
    return [[tables[order[rank]] for rank in group] for group in groups]


def _list_parents(tables: Sequence[TableDefinition | None]) -> list[list[int]]:
    indexes: dict[TableName, int] = {table.name: i for i, table in enumerate(tables) if table}
    return [
        [
            indexes[key.referenced_table]
            for key in (table.foreign_keys if table else ())
            if key.referenced_table in indexes
        ]
        for table in tables
    ]


def _match_entries(
    entries: Iterable[str], source: ReadConnection, inheritance: Sequence[Inheritance]
) -> dict[TableDefinition, str]:
    """Each table with its name. An entry that starts with `!` excludes, wherever it stands."""
    list_schema = cache(partial(list_tables, source))
    included: dict[TableDefinition, str] = {}
    excluded: set[TableName] = set()
    named: set[TableName] = set()
    for entry in entries:
        schema, pattern = split_table_name(entry.removeprefix("!"))
        candidates = list_schema(schema)
        matches = [table for table in candidates if _matches_pattern(table, pattern)]
        if entry.startswith("!"):
            excluded.update(table.name for table in matches)
            continue
        if matches[1:] and not is_pattern(pattern):
            matches = list(filter(None, [describe_table(source, entry)]))
        if not matches:
            hint = suggest_name(pattern, (table.name.name for table in candidates))
            raise ConfigError(f"{source.connection.name} has no table that matches {entry}. {hint}")
        for table in matches:
            name = ".".join(filter(None, [schema, format_identifier(table.name.name)]))
            included.setdefault(table, name)
        named.update(table.name for table in matches if not is_pattern(pattern))
    excluded |= _find_covered_tables({t.name for t in included} - excluded, inheritance) - named
    if not (tables := {t: name for t, name in included.items() if t.name not in excluded}):
        raise ConfigError("every table is excluded. Remove an entry that starts with !.")
    return tables


def _find_covered_tables(
    selected: Collection[TableName], inheritance: Sequence[Inheritance]
) -> set[TableName]:
    """The tables whose rows a read of `selected` returns as inherited ones, with every column."""
    covered: set[TableName] = set()
    parents = set(selected)
    while parents := {
        link.child for link in inheritance if link.parent in parents and not link.adds_columns
    }:
        covered |= parents
    return covered


def _matches_pattern(table: TableDefinition, pattern: str) -> bool:
    name = table.name.name.lower()
    if is_pattern(pattern):
        return not table.is_view and fnmatchcase(name, pattern.lower())
    return name == unquote_name(pattern).lower()
