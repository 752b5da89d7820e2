"""The unique keys of a set of target tables, and the foreign keys between them."""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any

from coil_assets.databases.catalog import ForeignKey, TableDefinition, list_propagating_keys
from coil_assets.databases.columns import Column
from coil_assets.databases.tables.computed_keys import ComputedKey, read_computed_keys
from coil_assets.databases.tables.table import Table
from coil_assets.databases.types import TypeCategory

type ColumnNames = tuple[str, ...]
type UniqueKey = ColumnNames | ComputedKey
# A row's values in its table's `tracked_columns`.
type Row = Mapping[str, Any]
# One value of a unique key, normalized so that a foreign key's value can be matched with it.
type UniqueValue = tuple[ConstrainedTable, UniqueKey, tuple[Any, ...]]


@dataclass(frozen=True)
class Reference:
    """A foreign key between two tables of the set."""

    child: ConstrainedTable
    columns: ColumnNames
    parent: ConstrainedTable
    parent_columns: ColumnNames
    definition: ForeignKey

    def get_referenced_value(self, child_row: Row | None) -> UniqueValue | None:
        values = self.child.normalize_values(child_row, self.columns)
        return values and (self.parent, self.parent_columns, values)


@dataclass(eq=False)
class ConstrainedTable:
    table: Table
    definition: TableDefinition | None
    # Those that an insert writes, and those that an update writes. Both include the key.
    inserted_columns: Sequence[str]
    updated_columns: Sequence[str]
    # Whether its deletes may cascade to tables outside the set.
    cascades_deletes: bool = False
    # Set by `link_tables`.
    outgoing: list[Reference] = field(default_factory=list)
    incoming: list[Reference] = field(default_factory=list)

    @cached_property
    def unique_keys(self) -> list[UniqueKey]:
        """The column sets whose values one row can pass to another, or that rows refer to."""
        secondary_keys = map(self.resolve_names, _list_secondary_keys(self.table, self.definition))
        referenced_keys = (reference.parent_columns for reference in self.incoming)
        computed_keys = read_computed_keys(self.table, self.definition, self.inserted_columns)
        return [*dict.fromkeys([*filter(None, secondary_keys), *referenced_keys]), *computed_keys]

    @cached_property
    def external_keys(self) -> list[tuple[TableDefinition, ForeignKey]]:
        """The foreign keys outside `incoming` through which its changes alter other rows."""
        if self.definition is None:
            return []
        linked = [(key.child.definition, key.definition) for key in self.incoming]
        keys = list_propagating_keys(self.table.target.source, self.definition)
        return [key for key in keys if key not in linked]

    @cached_property
    def tracked_columns(self) -> list[str]:
        column_sets = [self.table.keys, *self.unique_keys, *(key.columns for key in self.outgoing)]
        return list(dict.fromkeys(name for names in column_sets for name in names))

    def resolve_names(self, catalog_names: Sequence[str]) -> ColumnNames | None:
        """As `table` spells them. None unless all are written, since only then are they known."""
        names = {name.lower(): name for name in self.inserted_columns}
        if any(name.lower() not in names for name in catalog_names):
            return None
        return tuple(
            name if name in names.values() else names[name.lower()] for name in catalog_names
        )

    def find_foreign_key(self, column: str) -> ForeignKey | None:
        """One that includes `column`, whether or not its parent is in the set."""
        foreign_keys = self.definition.foreign_keys if self.definition else ()
        return next(
            (key for key in foreign_keys if column.lower() in map(str.lower, key.columns)), None
        )

    def is_referenced(self, column: str) -> bool:
        return any(column in reference.parent_columns for reference in self.incoming) or any(
            column in key.referenced_columns for _, key in self.external_keys
        )

    def get_unique_value(self, row: Row | None, key: UniqueKey) -> UniqueValue | None:
        if isinstance(key, ComputedKey):
            values = key.get_value(row) if row else None
        else:
            values = self.normalize_values(row, key)
        return (self, key, values) if values else None

    def normalize_values(self, row: Row | None, columns: ColumnNames) -> tuple[Any, ...] | None:
        """None if one is NULL, because no constraint then applies."""
        if row is None:
            return None
        values = tuple(_normalize_value(row[name], self.table.columns[name]) for name in columns)
        return None if None in values else values


def list_unique_columns(table: Table, definition: TableDefinition | None) -> list[str]:
    """The columns through which rows with distinct `table.keys` can violate a unique key."""
    computed_keys = read_computed_keys(table, definition, list(table.columns))
    keys: list[UniqueKey] = [*_list_secondary_keys(table, definition), *computed_keys]
    return [name for key in keys for name in key]


def has_cascading_deletes(table: Table, definition: TableDefinition) -> bool:
    keys = list_propagating_keys(table.target.source, definition)
    return any(key.on_delete.is_propagating for _, key in keys)


def _list_secondary_keys(table: Table, definition: TableDefinition | None) -> list[ColumnNames]:
    if definition is None:
        return []
    key_names = set(map(str.lower, table.keys))
    return [
        names
        for names in (definition.primary_key, *definition.unique_keys)
        if names and not key_names <= set(map(str.lower, names))
    ]


def link_tables(tables: Collection[ConstrainedTable]) -> None:
    by_name = {table.definition.name: table for table in tables if table.definition}
    for child in tables:
        for key in child.definition.foreign_keys if child.definition else ():
            parent, columns = by_name.get(key.referenced_table), child.resolve_names(key.columns)
            if not (parent and columns and (names := parent.resolve_names(key.referenced_columns))):
                continue
            # In one order, so that two foreign keys to one unique key have equal values.
            parent_columns, columns = zip(*sorted(zip(names, columns, strict=True)), strict=True)
            reference = Reference(child, columns, parent, parent_columns, key)
            child.outgoing.append(reference)
            parent.incoming.append(reference)


def _normalize_value(value: Any, column: Column) -> Any:
    """Treating two distinct values as equal costs only a needless dependency."""
    if not isinstance(value, str):
        return value
    if column.is_held_as_text and column.category in (TypeCategory.NUMBER, TypeCategory.DECIMAL):
        return value if value == "NaN" else Decimal(value)
    if column.ignores_case:
        decomposed = unicodedata.normalize("NFKD", value.casefold())
        value = "".join(char for char in decomposed if not unicodedata.combining(char))
    return value.rstrip(" ")
