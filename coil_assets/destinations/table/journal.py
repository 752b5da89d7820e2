"""Keeps the log complete although the target and the store cannot commit together.

Entries are stored before their rows are written, but join the log only afterwards. If a run dies
in between, the next one queries the target for which rows were written.
"""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest

import polars as pl

from coil_assets.databases.tables.catalog import find_table
from coil_assets.databases.types import describe_dtype
from coil_assets.destinations.table.column_mapping import ColumnMapping
from coil_assets.destinations.table.log_entries import (
    build_log_entries,
    decode_keys,
    encode_table_rows,
)
from coil_assets.pipeline.batches import Task
from coil_assets.pipeline.change_log import LogCommit, LoggedTable
from coil_assets.pipeline.context import RunContext
from coil_assets.store.repositories import change_log, table_journal
from coil_assets.store.repositories.table_journal import JournalRecord


@dataclass(frozen=True)
class Journal:
    run: RunContext
    # If set, a record outlives its commit, until the post-sync scripts have run.
    has_scripts: bool

    def plan_recovery(self, table_name: str | None = None) -> Iterator[Task]:
        """Log what an earlier run wrote before it died, to one table or to any."""
        for record in table_journal.list_unlogged_records(self.run.store, self.run.sync.name):
            if table_name in (None, record.table_name):
                yield Task(
                    partial(self._recover_record, record), "an interrupted run has changes to log"
                )

    def log_written_entries(
        self, record: JournalRecord, table_name: str, entries: pl.DataFrame, was_written: pl.Series
    ) -> None:
        """Add the stored entries whose rows were written to the log, and drop the others."""
        run, store = self.run, self.run.store
        table = LoggedTable(table_name, record.key_columns, is_external=True)
        commit = LogCommit(store, table, record.commit_id)
        with store.begin_transaction():
            if was_written.all():
                commit.entry_count = entries.height
            else:
                change_log.delete_entries(store, commit.id)
                commit.add_entries(entries.filter(was_written))
            if commit.entry_count and self.has_scripts:
                table_journal.mark_logged(store, commit.id)
            else:
                table_journal.delete_records(store, [commit.id])
            run.verify_lease()
            commit.allocate_version(run.sync.name, record.run_id, record.read_at, run.get_time())

    def _recover_record(self, record: JournalRecord) -> None:
        entries = change_log.fetch_entries(self.run.store, record.commit_id)
        was_written = self._find_written_entries(record, entries)
        self.log_written_entries(record, record.table_name, entries, was_written)

    def _find_written_entries(self, record: JournalRecord, entries: pl.DataFrame) -> pl.Series:
        """A row that is no longer as it was has been written, even if a trigger made it differ
        from the plan. One that still is will be planned again.
        """
        target = self.run.open_write_connection(record.connection_name)
        sources = {
            name: replace(describe_dtype(dtype), keeps_scale=dtype == pl.String)
            for name, dtype in record.row_schema.items()
        }
        table = find_table(target, record.table_name, record.key_columns, sources)
        if table is None:
            return pl.repeat(False, entries.height, eager=True)
        keys = decode_keys(entries["new_values"].fill_null(entries["old_values"]), table)
        stored = table.find_rows(
            keys, [name for name in record.row_schema if name in table.columns]
        )
        key_hash = pl.struct(table.build_key_expressions()).hash()
        stored_json = stored.select(encode_table_rows(table, stored.columns)).to_series()
        is_unchanged = entries["old_values"].is_in(stored_json.implode())
        stored_keys = stored.select(key_hash).to_series()
        exists = keys.select(key_hash).to_series().is_in(stored_keys.implode())
        return (~is_unchanged).fill_null(exists)


class JournalCommit:
    """One set of changes, which become one commit of the log."""

    def __init__(self, journal: Journal, mapping: ColumnMapping, configured_name: str) -> None:
        run, table = journal.run, mapping.table
        self._journal, self._mapping = journal, mapping
        self._commit = LogCommit(run.store, LoggedTable(table.name, table.keys, is_external=True))
        self._record = JournalRecord(
            self._commit.id,
            run.sync.name,
            table.target.connection.name,
            configured_name,
            table.keys,
            pl.Schema(
                (column.name, column.dtype if column.compares_scale else column.type.dtype)
                for column in map(table.columns.__getitem__, mapping.columns)
            ),
            run.id,
            run.started_at,
        )
        self._entries: list[pl.DataFrame] = []

    def store_ahead(
        self, parts: Sequence[pl.DataFrame]
    ) -> Generator[tuple[pl.DataFrame, pl.DataFrame]]:
        """Each part with its entries, once those are durable in the store.

        Meanwhile the next part is stored, so close this before using the store again.
        """
        with ThreadPoolExecutor(1) as thread:
            pending = thread.submit(self._store_entries, parts[0])
            for part, next_part in zip_longest(parts, parts[1:]):
                entries = pending.result()
                if next_part is not None:
                    pending = thread.submit(self._store_entries, next_part)
                yield part, entries

    def log_written_entries(self, was_written: pl.Series) -> None:
        entries = pl.concat(self._entries, how="vertical_relaxed")
        self._journal.log_written_entries(
            self._record, self._mapping.table.name, entries, was_written.head(entries.height)
        )

    def _store_entries(self, changes: pl.DataFrame) -> pl.DataFrame:
        entries, store = build_log_entries(changes, self._mapping), self._commit.store
        with store.begin_transaction():
            self._commit.add_entries(entries)
            if not self._entries:
                table_journal.insert_record(store, self._record)
        self._entries.append(entries)
        return entries
