"""Writes the net changes of several tables in one transaction, in an order that they allow."""

from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from coil_assets.databases.catalog import describe_table
from coil_assets.databases.tables.table import Table
from coil_assets.databases.write_connection import RefusedRowsError, WriteConnection
from coil_assets.destinations.table.ordering.changes import Change, build_changes
from coil_assets.destinations.table.ordering.constraints import (
    ConstrainedTable,
    has_cascading_deletes,
    link_tables,
    list_unique_columns,
)
from coil_assets.destinations.table.ordering.execution import execute_units
from coil_assets.destinations.table.ordering.scheduling import Unit, schedule_net_changes
from coil_assets.destinations.table.planning import get_key_expressions
from coil_assets.pipeline.batches import CHANGE_TYPE, METADATA, ChangeType
from coil_assets.pipeline.compare import IS_STORED, join_stored_rows, select_stored


@dataclass(frozen=True)
class TableChanges:
    """The frames are cast to the table's types, have each key once, and may have metadata."""

    table: Table
    upserts: pl.DataFrame
    # Only its keys and metadata are used.
    deletes: pl.DataFrame


class RefusedChangesError(RefusedRowsError):
    def __init__(self, unit: Unit, reason: str) -> None:
        first = unit.changes[0]
        super().__init__(first.table.table.name, reason)
        assert first.rows is not None
        self.table = first.table.table
        # The refused row with its metadata, or this table's rows in a refused cycle.
        self.rows = first.rows[[c.index for c in unit.changes if c.rows is first.rows]]


class _RollbackError(Exception):
    pass


def list_ordered_tables(tables: Sequence[Table], *, cascades_deletes: bool = False) -> list[Table]:
    """Those whose changes may be writable only in a certain order, and so belong together."""
    definitions = [
        (table, definition)
        for table in tables
        if table.exists and (definition := describe_table(table.target.source, table.quoted_name))
    ]
    names = {definition.name for _, definition in definitions}
    linked_names = {
        name
        for _, definition in definitions
        for key in definition.foreign_keys
        if key.referenced_table in names
        for name in (definition.name, key.referenced_table)
    }
    return [
        table
        for table, definition in definitions
        if definition.name in linked_names
        or list_unique_columns(table, definition)
        or (not cascades_deletes and has_cascading_deletes(table, definition))
    ]


def write_net_changes(
    table_changes: Sequence[TableChanges], *, cascades_deletes: bool = False
) -> None:
    """Atomic and idempotent. No cascade reaches a row of these tables that should stay.

    Only with `cascades_deletes` may one reach another table.
    """
    tables = [_build_constrained_table(changes, cascades_deletes) for changes in table_changes]
    link_tables(tables)
    changes: list[Change] = []
    for table, frames in zip(tables, table_changes, strict=True):
        changes += build_changes(table, _plan_rows(table, frames))
    if not (units := schedule_net_changes(changes)):
        return
    for unit in units:
        if unit.error:
            raise RefusedChangesError(unit, unit.error)
    target = tables[0].table.target
    try:
        with target.begin_transaction():
            execute_units(units)
    except RefusedRowsError as error:
        index = bisect_left(
            range(1, len(units)), True, key=lambda n: _is_refused(target, units[:n])
        )
        raise RefusedChangesError(units[index], error.reason) from None


def _is_refused(target: WriteConnection, units: Sequence[Unit]) -> bool:
    with suppress(_RollbackError):
        try:
            with target.begin_transaction():
                execute_units(units)
                raise _RollbackError
        except RefusedRowsError:
            return True
    return False


def _build_constrained_table(changes: TableChanges, cascades_deletes: bool) -> ConstrainedTable:
    table = changes.table
    has_upserts = not changes.upserts.is_empty()
    columns = changes.upserts.drop(METADATA).columns if has_upserts else list(table.columns)
    updated = [n for n in columns if n in table.keys or not table.columns[n].is_insert_only]
    definition = describe_table(table.target.source, table.quoted_name)
    return ConstrainedTable(table, definition, columns, updated, cascades_deletes)


def _plan_rows(constrained: ConstrainedTable, changes: TableChanges) -> pl.DataFrame:
    table, keys = constrained.table, get_key_expressions(constrained.table)
    is_stored = pl.col(IS_STORED)
    frames = [table.get_schema(constrained.inserted_columns).to_frame()]
    if not changes.upserts.is_empty():
        table.require_distinct_keys(changes.upserts)
        frames.append(changes.upserts)
    upsert_count = changes.upserts.height
    if not changes.deletes.is_empty():
        frames.append(changes.deletes.select(*(changes.deletes[k] for k in table.keys), METADATA))
    rows = pl.concat(frames, how="diagonal").with_columns(**keys)
    stored = table.find_rows(rows, constrained.tracked_columns).with_columns(**keys)
    is_delete = pl.int_range(pl.len()) >= upsert_count
    change_type = (
        pl.when(~is_delete & is_stored)
        .then(pl.lit(ChangeType.UPDATED.value))
        .when(~is_delete)
        .then(pl.lit(ChangeType.INSERTED.value))
        # A key may be upserted in another spelling, which the table takes for the same key.
        .when(is_stored & pl.struct(*keys).is_first_distinct())
        .then(pl.lit(ChangeType.DELETED.value))
    )
    joined = join_stored_rows(rows, stored.unique(list(keys)), list(keys))
    return joined.with_columns(
        change_type.alias(CHANGE_TYPE),
        # The table keeps its own spelling of a key.
        *(pl.when(is_stored).then(select_stored(k)).otherwise(k).alias(k) for k in table.keys),
    ).drop_nulls(CHANGE_TYPE)
