"""Compares a database server's table with the published rows, and packages the repairs."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import chain

import polars as pl

from coil_assets.config.publishing import Server
from coil_assets.databases.result_columns import match_columns
from coil_assets.databases.tables.catalog import find_table
from coil_assets.databases.tables.table import Table
from coil_assets.destinations.outbox.base import OutboxDestination
from coil_assets.destinations.outbox.bookmark import Bookmark, ComparisonState
from coil_assets.destinations.outbox.comparison_state import ServerRowGuard
from coil_assets.destinations.outbox.published_state import HAS_VALUES, PublishedState
from coil_assets.destinations.outbox.validator import PublishedRowValidator
from coil_assets.destinations.table.planning import get_key_expressions
from coil_assets.destinations.table.rewritten_rows import RewrittenRows
from coil_assets.pipeline import executor
from coil_assets.pipeline.batches import (
    CHANGE_TYPE,
    FINGERPRINT,
    IS_LIVE,
    IS_MISSING,
    KEY_HASH,
    ChangeSet,
    ChangeType,
    Task,
)
from coil_assets.pipeline.compare import compute_fingerprints, hash_keys
from coil_assets.pipeline.context import RunContext
from coil_assets.pipeline.protocols import Warnings
from coil_assets.pipeline.snapshot import SnapshotPipeline
from coil_assets.store.frame_encoding import decode_frame
from coil_assets.store.repositories.package_contents import fetch_skipped_rows
from coil_assets.store.repositories.packages import ServerScope


def compare_table(
    part: RunContext, bookmark: Bookmark, server: Server, published: PublishedState
) -> None:
    """The caller holds the processing lease, and the server's outbox is empty."""
    part.checkpoint.update_section(ComparisonState(compared_at=part.started_at))
    target = part.open_write_connection(str(server.external_connection_id))
    name = server.qualify_table(bookmark.table.published_name)
    if table := find_table(target, name, published.keys, published.declared_types):
        validator = _ServerKeyValidator(table, published)
        destination = _RepairOutbox(part, bookmark, server, validator, published)
        SnapshotPipeline(part, published, validator, destination, ServerRowGuard()).run()
        # The report's `read` counts the source's rows.
        part.report.read = part.report.unchanged = 0
        return
    tasks = [Task(part.save_checkpoint)]
    if server.key in bookmark.current_servers:
        part.report.add_warning(f"The server has lost {name}. The next run sends it whole.")
        tasks.append(Task(lambda: bookmark.invalidate_server(server)))
    executor.execute_tasks(part, tasks)


class _ServerKeyValidator(PublishedRowValidator):
    """Matches keys as the server's table does."""

    conflict_reason = (
        "The server's table cannot tell this key from another, so it holds only one of them. Give "
        "its key columns a binary collation, or let Coil Sync create the table."
    )

    def __init__(self, table: Table, published: PublishedState) -> None:
        super().__init__(published.keys)
        self.table = table
        # The published name of each column, by the table's name for it.
        self.source_names = match_columns(published.dtypes.names(), table.keys, table.columns)

    def cast_columns(
        self, rows: pl.DataFrame, names: Iterable[str]
    ) -> tuple[pl.DataFrame, pl.Series | None]:
        return self.table.cast_rows(
            pl.DataFrame({name: rows[self.source_names[name]] for name in names})
        )

    def normalize_keys(self, batch: pl.DataFrame) -> pl.DataFrame:
        keys, _ = self.cast_columns(batch, self.table.keys)
        return keys.select(**get_key_expressions(self.table))


class _RepairOutbox(OutboxDestination):
    def __init__(
        self,
        run: RunContext,
        bookmark: Bookmark,
        server: Server,
        validator: _ServerKeyValidator,
        published: PublishedState,
    ) -> None:
        super().__init__(run, bookmark)
        self.builder.keys, self.builder.schema = published.keys, published.declared_types
        self._servers, self._validator, self._published = [server.key], validator, published
        table = self._table = validator.table
        self._columns = [
            name
            for name in validator.source_names
            if name in table.keys or not table.columns[name].is_insert_only
        ]
        self._stored_key_hashes = pl.Series(dtype=pl.Int64)
        self._rewritten_rows = RewrittenRows(run.store, table, self._columns)
        self._repaired_count = 0
        # The user chose that the server should not get these rows.
        scope = ServerScope(bookmark.scope.publication, server.key)
        skipped = fetch_skipped_rows(run.store, scope, self.builder.table_name, published.keys)
        self._skipped_key_hashes = pl.concat(
            [
                pl.Series(dtype=pl.Int64),
                *(hash_keys(validator.normalize_keys(decode_frame(rows))) for rows in skipped),
            ]
        )

    def begin_write(self) -> AbstractContextManager[object]:
        """No store transaction may wait for the server. A repair is harmless to repeat."""
        return nullcontext()

    def fingerprint_rows(self, rows: pl.DataFrame) -> pl.Series:
        return self._fingerprint_stored(self._validator.cast_columns(rows, self._columns)[0])

    def read_fingerprints(self, keys: Iterable[pl.DataFrame] | None) -> pl.DataFrame:
        empty_page = self._table.get_schema(self._columns).to_frame()
        pages = chain([empty_page], self._table.read_pages(self._columns))
        stored = pl.concat(map(self._summarize_page, pages))
        self._stored_key_hashes = stored[KEY_HASH]
        return stored

    def plan_removals(self, absent: pl.DataFrame) -> Iterator[ChangeSet]:
        if not absent.is_empty():
            deleted = pl.lit(ChangeType.DELETED.value).alias(CHANGE_TYPE)
            rows = absent.select(*self._published.keys, deleted)
            # The keys are the server's own values, so they have its types.
            key_types = (self._table.columns[key].type for key in self._table.keys)
            schema = dict(zip(self._published.keys, key_types, strict=True))
            tasks = replace(self.builder, schema=schema).plan_changes(rows, self._servers)
            yield ChangeSet(rows, tasks=tasks)

    def plan_changes(self, rows: pl.DataFrame) -> ChangeSet:
        key_hash = pl.col(KEY_HASH)
        rows = rows.filter(HAS_VALUES, ~key_hash.is_in(self._skipped_key_hashes.implode()))
        if not rows.is_empty() and self._rewritten_rows.has_records:
            cast_rows, _ = self._validator.cast_columns(rows, self._columns)
            rows = rows.filter(~self._rewritten_rows.find_settled_rows(cast_rows))
        change_type = (
            pl.when(key_hash.is_in(self._stored_key_hashes.implode()))
            .then(pl.lit(ChangeType.UPDATED.value))
            .otherwise(pl.lit(ChangeType.INSERTED.value))
        )
        rows = rows.with_columns(change_type.alias(CHANGE_TYPE))
        self._repaired_count += rows.height
        return ChangeSet(rows, tasks=self.builder.plan_changes(rows, self._servers))

    def get_warnings(self) -> Warnings:
        if not self._repaired_count:
            return []
        return [f"{self._repaired_count:,} row(s) differed on the server, and are sent again."]

    def _fingerprint_stored(self, rows: pl.DataFrame) -> pl.Series:
        """The table keeps its own spelling of a key."""
        values = pl.exclude(self._table.keys)
        return compute_fingerprints(rows.select(values, **get_key_expressions(self._table)))

    def _summarize_page(self, page: pl.DataFrame) -> pl.DataFrame:
        key_hashes = hash_keys(page.select(**get_key_expressions(self._table)))
        is_skipped = key_hashes.is_in(self._skipped_key_hashes.implode())
        keys = pl.DataFrame(dict(zip(self._published.keys, page[self._table.keys], strict=True)))
        return keys.with_columns(
            key_hashes.alias(KEY_HASH),
            self._fingerprint_stored(page).alias(FINGERPRINT),
            (self._published.is_in_scope & ~pl.lit(is_skipped)).alias(IS_LIVE),
            pl.lit(False).alias(IS_MISSING),
        )
