"""Tables that foreign keys connect. Changes whose order matters wait, and are written together."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import groupby

import polars as pl

from coil_assets.databases.catalog import TableDefinition, describe_table
from coil_assets.databases.write_connection import RefusedRowsError
from coil_assets.destinations.table.bisection import write_bisecting
from coil_assets.destinations.table.error_budget import TooManyErrorsError
from coil_assets.destinations.table.ordering.changes import Change, build_changes
from coil_assets.destinations.table.ordering.constraints import (
    ConstrainedTable,
    has_cascading_deletes,
    link_tables,
    list_unique_columns,
)
from coil_assets.destinations.table.ordering.execution import execute_units
from coil_assets.destinations.table.ordering.scheduling import (
    Unit,
    schedule_events,
    schedule_net_changes,
)
from coil_assets.destinations.table.writer import DeferredWrite, TableWriter
from coil_assets.pipeline.batches import CHANGE_TYPE, ChangeType, WriteResult
from coil_assets.pipeline.compare import IS_STORED, has_differences

type Writes = Mapping[ConstrainedTable, DeferredWrite]


class WriteGroup:
    """Each table's changes arrive after those of the one before it. Then all are flushed."""

    def __init__(
        self,
        definitions: Mapping[str, TableDefinition | None] | None = None,
        *,
        keeps_source_order: bool = False,
        cascades_deletes: bool = False,
    ) -> None:
        """`definitions` has every table by its configured name. A single table needs none."""
        self._definitions = dict(definitions or {})
        self._keeps_source_order, self._cascades_deletes = keeps_source_order, cascades_deletes
        self._writers: dict[str, TableWriter] = {}
        self._deferred_rows: dict[str, list[pl.DataFrame]] = {}
        self._results: dict[str, WriteResult] = {}
        self._requires_source_order: dict[str, bool] = {}

    def add_table(self, name: str, writer: TableWriter) -> None:
        self._writers[name] = writer

    def requires_source_order(self, name: str) -> bool:
        """Whether the table could tell if one event overtook that of another key."""
        if self._keeps_source_order and name not in self._requires_source_order:
            writer, definition = self._writers[name], self._get_definition(name)
            table = writer.mapping.table
            self._requires_source_order[name] = any(
                map(writer.triggers.has_trigger, ChangeType)
            ) or (
                table.exists
                and (
                    # A view or a synonym hides the constraints of its table.
                    definition is None
                    or definition.is_view
                    or bool(definition.foreign_keys or list_unique_columns(table, definition))
                    or table.may_have_triggers()
                )
            )
        return self._requires_source_order.get(name, False)

    def write_rows(self, name: str, rows: pl.DataFrame, *, was_empty: bool) -> WriteResult:
        """`was_empty`: the table had no rows when the changes since the last flush began."""
        if self._keeps_source_order:
            must_wait = self.requires_source_order(name)
        else:
            must_wait = name in self._deferred_rows or self._depends_on_order(name, rows, was_empty)
        if not must_wait:
            return self._writers[name].write_rows(rows)
        self._deferred_rows.setdefault(name, []).append(rows)
        return WriteResult()

    def flush_changes(self, name: str) -> WriteResult:
        """Write the deferred changes of all tables, and return the result for one."""
        self.write_deferred_changes()
        return self._results.pop(name, WriteResult())

    def write_deferred_changes(self) -> None:
        if not self._deferred_rows:
            return
        tables = {
            name: ConstrainedTable(
                writer.mapping.table,
                self._get_definition(name),
                writer.mapping.columns,
                writer.mapping.updated_columns,
                self._cascades_deletes,
            )
            for name, writer in self._writers.items()
        }
        link_tables(tables.values())
        rows = {name: pl.concat(f, how="diagonal") for name, f in self._deferred_rows.items()}
        self._deferred_rows = {}
        changes = [change for name in rows for change in build_changes(tables[name], rows[name])]
        units = (schedule_events if self._keeps_source_order else schedule_net_changes)(changes)

        # All are journaled before any is written, since a transaction may span tables.
        writes = {tables[name]: DeferredWrite(self._writers[name], rows[name]) for name in rows}
        try:
            _write_units(units, writes)
        except TooManyErrorsError:
            for write in writes.values():
                write.log_written_rows()
            raise
        self._results = {name: writes[tables[name]].log_written_rows() for name in rows}

    def _get_definition(self, name: str) -> TableDefinition | None:
        table = self._writers[name].mapping.table
        if name not in self._definitions and table.exists:
            self._definitions[name] = describe_table(table.target.source, table.quoted_name)
        return self._definitions.get(name)

    def _depends_on_order(self, name: str, rows: pl.DataFrame, was_empty: bool) -> bool:
        if (definition := self._get_definition(name)) is None:
            return False
        mapping = self._writers[name].mapping
        members = {table.name: key for key, table in self._definitions.items() if table}
        outgoing = [key for key in definition.foreign_keys if key.referenced_table in members]
        referenced_keys = [
            key.referenced_columns
            for table in filter(None, self._definitions.values())
            for key in table.foreign_keys
            if key.referenced_table == definition.name
        ]
        change_types = set(rows[CHANGE_TYPE].unique())
        if ChangeType.DELETED in change_types and (
            referenced_keys
            or (not self._cascades_deletes and has_cascading_deletes(mapping.table, definition))
        ):
            return True
        unique_columns = [] if was_empty else list_unique_columns(mapping.table, definition)
        if ChangeType.INSERTED in change_types:
            complete_tables = self._writers.keys() - self._deferred_rows.keys() - {name}
            parents = {members[key.referenced_table] for key in outgoing}
            if parents - complete_tables or unique_columns:
                return True
        column_sets = [unique_columns, *referenced_keys, *(key.columns for key in outgoing)]
        constrained_names = {column.lower() for columns in column_sets for column in columns}
        differs = has_differences(
            c for c in mapping.updated_columns if c.lower() in constrained_names
        )
        return bool(rows.select((pl.col(IS_STORED) & differs).any()).item())


def _write_units(units: Sequence[Unit], writes: Writes) -> None:
    refused: set[Unit] = set()
    first_writer = next(iter(writes.values())).writer

    def has_trigger(unit: Unit) -> bool:
        return any(writes[change.table].has_trigger(change.index) for change in unit.changes)

    def write_batch(batch: Sequence[Unit]) -> None:
        for unit in batch:
            # Otherwise a delete could cascade to a row that has failed to move.
            is_blocked = not refused.isdisjoint(unit.prerequisites)
            if reason := unit.error or (is_blocked and "it depends on a row that was rejected"):
                raise RefusedRowsError(unit.changes[0].table.table.name, reason)
        with first_writer.mapping.table.target.begin_transaction():
            if has_trigger(batch[0]):
                _execute_with_triggers(batch[0], writes)
            else:
                execute_units(batch)

    for is_triggered, adjacent in groupby(units, has_trigger):
        # Bisecting a batch would fire the other rows' triggers again.
        batch_size, remaining = 1 if is_triggered else first_writer.batch_size, list(adjacent)
        for start in range(0, len(remaining), batch_size):
            for batch, error in write_bisecting(remaining[start : start + batch_size], write_batch):
                refused.update(batch if error else ())
                _record_outcomes(batch, error, writes)


def _record_outcomes(units: Sequence[Unit], error: RefusedRowsError | None, writes: Writes) -> None:
    for unit in units:
        for change in unit.changes:
            writes[change.table].record_outcome(change.index, error, is_held=unit.is_held)


def _execute_with_triggers(unit: Unit, writes: Writes) -> None:
    def run_triggers(timing: str, change: Change) -> bool:
        return writes[change.table].run_trigger(timing, change.index)

    for change in unit.changes:
        run_triggers("before", change)
    replaced = set(filter(partial(run_triggers, "instead_of"), unit.changes))
    if not replaced:
        execute_units([unit])
    elif remaining := [change for change in unit.changes if change not in replaced]:
        execute_units(schedule_events(remaining))
    for change in unit.changes:
        run_triggers("after", change)
