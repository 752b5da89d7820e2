"""Looks up the stored rows that refer to a changing row, so that no cascade reaches them."""

from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from coil_assets.destinations.table.log_entries import format_row_keys
from coil_assets.destinations.table.ordering.changes import Change, ChangeIndex
from coil_assets.destinations.table.ordering.constraints import Reference, Row, UniqueValue
from coil_assets.destinations.table.ordering.temporary_values import choose_temporary_column


def add_referencing_rows(changes: Sequence[Change]) -> ChangeIndex:
    """Add, as changes that change nothing, the rows that must follow a temporary value."""
    changes = list(changes)
    visited: set[tuple[Reference, int]] = set()
    while True:
        index = ChangeIndex(changes)
        parents: dict[Reference, list[Row]] = defaultdict(list)
        for releaser, _, columns in index.list_transfers():
            column = choose_temporary_column(changes[releaser], columns)
            for parent, name in index.find_dependent_cells(releaser, column):
                for reference in changes[parent].table.incoming:
                    if name in reference.parent_columns and (reference, parent) not in visited:
                        visited.add((reference, parent))
                        parents[reference].append(changes[parent].old or {})
        if not parents:
            return index
        by_key = {change.get_key(): change for change in changes}
        for reference, rows in parents.items():
            for change in _find_children(reference, rows):
                by_key.setdefault(change.get_key(), change)
        changes = list(by_key.values())


def find_blocked_deletes(index: ChangeIndex) -> dict[Change, str]:
    """The deletes that would cascade to a row that stays, each with the reason."""
    deletes: dict[Reference, dict[UniqueValue, Change]] = defaultdict(dict)
    for value, releasers in index.releasing.items():
        change = index.changes[releasers[0]]
        if change.new is None and value not in index.taking:
            for reference in change.table.incoming:
                is_propagating = reference.definition.on_delete.is_propagating
                if is_propagating and reference.parent_columns == value[1]:
                    deletes[reference][value] = change
    blocked = {}
    for reference, by_value in deletes.items():
        leaving_keys = {
            change.get_key()
            for change in index.changes
            if change.table is reference.child and change.alters_columns(reference.columns)
        }
        table = reference.child.table
        for child in _find_children(reference, [change.old or {} for change in by_value.values()]):
            referenced_value = reference.get_referenced_value(child.old)
            delete = referenced_value and by_value.get(referenced_value)
            if delete and delete not in blocked and child.get_key() not in leaving_keys:
                assert child.rows is not None
                row_key = format_row_keys(child.rows[child.index], table.keys).item()
                blocked[delete] = (
                    f"deleting it would cascade to the row {row_key} of {table.name}, which stays"
                )
    return blocked


def _find_children(reference: Reference, parent_rows: list[Row]) -> list[Change]:
    child = reference.child
    values = pl.DataFrame(parent_rows, reference.parent.table.get_schema(reference.parent_columns))
    values.columns = list(reference.columns)
    keys = values.cast(child.table.get_schema(reference.columns), strict=False).drop_nulls()
    rows = child.table.with_keys(reference.columns).find_rows(keys, child.inserted_columns)
    return [
        Change(child, row, row, rows, index)
        for index, row in enumerate(rows[child.tracked_columns].to_dicts())
    ]
