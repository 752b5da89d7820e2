"""Changes of single rows, indexed by the unique values that they release, take and refer to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from coil_assets.databases.tables.computed_keys import ComputedKey
from coil_assets.destinations.table.ordering.constraints import (
    ConstrainedTable,
    Reference,
    Row,
    UniqueKey,
    UniqueValue,
)
from coil_assets.pipeline.batches import CHANGE_TYPE, ChangeType
from coil_assets.pipeline.compare import STORED_PREFIX


@dataclass(eq=False, slots=True)
class Change:
    table: ConstrainedTable
    # None for an insert.
    old: Row | None
    # None for a delete.
    new: Row | None
    # The frame and index of the whole new row. Without them, only `new` is written.
    rows: pl.DataFrame | None = None
    index: int = 0
    # False for a row that only makes way for others, and ends as it was.
    is_planned: bool = False

    def alters_columns(self, columns: Iterable[str]) -> bool:
        old, new = self.old, self.new
        return old is None or new is None or any(old[name] != new[name] for name in columns)

    def get_key(self) -> tuple[object, ...]:
        row = self.old or self.new or {}
        return (self.table, *(row[name] for name in self.table.table.keys))


def build_changes(table: ConstrainedTable, planned: pl.DataFrame) -> list[Change]:
    """`planned` has the new values, the stored ones and a `CHANGE_TYPE`."""
    names = table.tracked_columns
    is_insert = pl.col(CHANGE_TYPE) == ChangeType.INSERTED
    old_rows = planned.select(pl.col(STORED_PREFIX + name).alias(name) for name in names)
    new_rows = planned.select(
        pl.when(is_insert | (name in table.updated_columns))
        .then(planned[name])
        .otherwise(planned[STORED_PREFIX + name])
        .alias(name)
        for name in names
    )
    rows = zip(planned[CHANGE_TYPE], old_rows.to_dicts(), new_rows.to_dicts(), strict=True)
    return [
        Change(
            table,
            None if change_type == ChangeType.INSERTED else old,
            None if change_type == ChangeType.DELETED else new,
            planned,
            index,
            is_planned=True,
        )
        for index, (change_type, old, new) in enumerate(rows)
    ]


class ChangeIndex:
    """Every mapping has indexes into `changes`."""

    def __init__(self, changes: Sequence[Change]) -> None:
        self.changes = changes
        self.releasing: dict[UniqueValue, list[int]] = defaultdict(list)
        self.taking: dict[UniqueValue, list[int]] = defaultdict(list)
        # By the value that the row refers to before its change.
        self.referencing: dict[UniqueValue, list[tuple[int, Reference]]] = defaultdict(list)
        keys_by_table = _prepare_unique_keys(changes)
        for index, change in enumerate(changes):
            table = change.table
            for key in filter(change.alters_columns, keys_by_table[table]):
                old, new = (table.get_unique_value(row, key) for row in (change.old, change.new))
                if old == new and isinstance(key, ComputedKey):
                    continue
                if old:
                    self.releasing[old].append(index)
                if new:
                    self.taking[new].append(index)
            for reference in table.outgoing:
                if value := reference.get_referenced_value(change.old):
                    self.referencing[value].append((index, reference))

    def list_transfers(self) -> list[tuple[int, int, UniqueKey]]:
        """The releasing and the taking change of each unique value that passes between rows."""
        return [
            (releaser, taker, value[1])
            for value, releasers in self.releasing.items()
            for taker in self.taking.get(value, ())
            for releaser in releasers
        ]

    def find_dependent_cells(self, index: int, column: str) -> Iterator[tuple[int, str]]:
        """The cell, and those that refer to it directly or indirectly. They change together."""
        pending, visited = [(index, column)], {(index, column)}
        while pending:
            index, column = pending.pop()
            yield index, column
            change = self.changes[index]
            for columns in change.table.unique_keys:
                if isinstance(columns, ComputedKey) or column not in columns:
                    continue
                if value := change.table.get_unique_value(change.old, columns):
                    for child, reference in self.referencing.get(value, ()):
                        cell = (child, reference.columns[columns.index(column)])
                        if cell not in visited:
                            visited.add(cell)
                            pending.append(cell)


def _prepare_unique_keys(changes: Sequence[Change]) -> dict[ConstrainedTable, list[UniqueKey]]:
    """Evaluates computed keys in bulk, and omits those of which no change can release a value."""
    keys_by_table: dict[ConstrainedTable, list[UniqueKey]] = {}
    for table in {change.table for change in changes}:
        keys = keys_by_table[table] = []
        for key in table.unique_keys:
            if isinstance(key, ComputedKey):
                altering = [c for c in changes if c.table is table and c.alters_columns(key)]
                if not any(change.old for change in altering):
                    continue
                key.evaluate_rows(row for c in altering for row in (c.old, c.new) if row)
            keys.append(key)
    return keys_by_table
