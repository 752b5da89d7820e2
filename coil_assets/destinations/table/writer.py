"""Writes planned changes to a target table, and logs those that it wrote."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import polars as pl

from coil_assets.databases.write_connection import RefusedRowsError
from coil_assets.destinations.table.bisection import write_bisecting
from coil_assets.destinations.table.column_mapping import ColumnMapping
from coil_assets.destinations.table.error_budget import ErrorBudget, TooManyErrorsError
from coil_assets.destinations.table.journal import JournalCommit
from coil_assets.destinations.table.log_entries import build_rejects
from coil_assets.destinations.table.triggers import Triggers
from coil_assets.pipeline.batches import (
    CHANGE_TYPE,
    METADATA_PREFIX,
    REJECTS,
    ChangeType,
    WriteResult,
)

_INDEX = f"{METADATA_PREFIX}change index"
# Few enough that the store and the target are busy at the same time.
_JOURNAL_ROWS = 5000


@dataclass(frozen=True)
class TableWriter:
    mapping: ColumnMapping
    triggers: Triggers
    budget: ErrorBudget
    batch_size: int
    create_commit: Callable[[], JournalCommit]
    # Called when the first deferred change is refused.
    report_conflict: Callable[[], None]
    # Called with the changes that were committed.
    report_written: Callable[[pl.DataFrame], None]

    def write_rows(self, changes: pl.DataFrame) -> WriteResult:
        """For changes that do not depend on each other."""
        if changes[CHANGE_TYPE].n_unique() > 1:
            # In the enumeration's order, because a delete may free a unique value.
            order = pl.col(CHANGE_TYPE).cast(pl.Enum(ChangeType))
            changes = changes.sort(order, maintain_order=True)
        commit = self.create_commit()
        part_size = max(_JOURNAL_ROWS // self.batch_size, 1) * self.batch_size
        parts = list(changes.with_row_index(_INDEX).iter_slices(part_size))
        was_written = pl.repeat(False, changes.height, eager=True)
        rejects = [REJECTS.to_frame()]
        try:
            with closing(commit.store_ahead(parts)) as journaled_parts:
                for part, entries in journaled_parts:
                    for rows, error in self._write_part(part, entries):
                        if error:
                            rejects.append(self.reject_row(rows, error))
                        else:
                            was_written.scatter(rows[_INDEX], True)
        except TooManyErrorsError:
            commit.log_written_entries(was_written)
            raise
        commit.log_written_entries(was_written)
        written = changes.filter(was_written)
        self.report_written(written)
        return WriteResult(written[CHANGE_TYPE], pl.concat(rejects, how="diagonal"))

    def reject_row(self, row: pl.DataFrame, error: RefusedRowsError) -> pl.DataFrame:
        reject = build_rejects(row, self.mapping, f"{error.reason}.")
        self.budget.record_errors(self.mapping.table.name, reject["row_key"], reject["reasons"])
        return reject

    def _write_part(
        self, changes: pl.DataFrame, entries: pl.DataFrame
    ) -> Iterator[tuple[pl.DataFrame, RefusedRowsError | None]]:
        first_index = changes[_INDEX][0]
        # `write_rows` has sorted them, so each type's rows are one slice.
        offset = 0
        for row_count, value in changes[CHANGE_TYPE].rle().struct.unnest().iter_rows():
            change_type, rows = ChangeType(value), changes.slice(offset, row_count)
            offset += row_count
            if not self.triggers.has_trigger(change_type):
                for batch in rows.iter_slices(self.batch_size):
                    yield from write_bisecting(batch, partial(self._write_batch, change_type))
                continue
            # One at a time: bisecting a batch would fire the other rows' triggers again.
            for row in rows.iter_slices(1):
                entry = entries[row[_INDEX].item() - first_index]
                yield from write_bisecting(row, partial(self._write_row, change_type, entry))

    def _write_batch(self, change_type: ChangeType, rows: pl.DataFrame) -> None:
        with self.mapping.table.target.begin_transaction():
            self._execute_changes(change_type, rows)

    def _write_row(self, change_type: ChangeType, entry: pl.DataFrame, row: pl.DataFrame) -> None:
        with self.mapping.table.target.begin_transaction():
            self.triggers.run_trigger("before", row, entry)
            if not self.triggers.run_trigger("instead_of", row, entry):
                self._execute_changes(change_type, row)
            self.triggers.run_trigger("after", row, entry)

    def _execute_changes(self, change_type: ChangeType, rows: pl.DataFrame) -> None:
        table, mapping = self.mapping.table, self.mapping
        match change_type:
            case ChangeType.INSERTED:
                table.insert_rows(rows[mapping.columns])
            case ChangeType.DELETED:
                table.delete_rows(rows[table.keys])
            case ChangeType.EXPIRED:
                table.update_rows(rows[[*table.keys, str(mapping.expiration_column)]])
            case _:
                table.update_rows(rows[mapping.updated_columns])


class DeferredWrite:
    """Journals one table's changes, and records which of them a `WriteGroup` then writes."""

    def __init__(self, writer: TableWriter, changes: pl.DataFrame) -> None:
        self.writer, self._changes, self._commit = writer, changes, writer.create_commit()
        parts = self._commit.store_ahead(list(changes.iter_slices(_JOURNAL_ROWS)))
        self._entries = pl.concat([entries for _, entries in parts], how="vertical_relaxed")
        triggered_types = [t.value for t in ChangeType if writer.triggers.has_trigger(t)]
        self._has_trigger = changes[CHANGE_TYPE].is_in(triggered_types).to_list()
        self._was_written = [False] * changes.height
        self._rejects = [REJECTS.to_frame()]

    def has_trigger(self, index: int) -> bool:
        return bool(self._has_trigger[index])

    def run_trigger(self, timing: str, index: int) -> bool:
        return self.writer.triggers.run_trigger(timing, self._changes[index], self._entries[index])

    def record_outcome(self, index: int, error: RefusedRowsError | None, *, is_held: bool) -> None:
        """A held row does not stop the run, whose other changes may be what it waits for."""
        self._was_written[index] = error is None
        if error and is_held:
            row = self._changes[index]
            self._rejects.append(build_rejects(row, self.writer.mapping, f"{error.reason}."))
        elif error:
            if len(self._rejects) == 1:
                self.writer.report_conflict()
            self._rejects.append(self.writer.reject_row(self._changes[index], error))

    def log_written_rows(self) -> WriteResult:
        was_written = pl.Series(self._was_written)
        self._commit.log_written_entries(was_written)
        written = self._changes.filter(was_written)
        self.writer.report_written(written)
        return WriteResult(written[CHANGE_TYPE], pl.concat(self._rejects, how="diagonal"))
