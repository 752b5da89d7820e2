"""`PublishJob`: a publication's tables into outboxes, and the outboxes to their servers."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from coil_assets.config.publishing import PublishedTable, PublishJobSettings
from coil_assets.config.sync import ChangeDetectionSettings
from coil_assets.databases.read_connection import PAGE_ROWS
from coil_assets.databases.sql.table_names import split_table_name
from coil_assets.databases.types import resolve_schema
from coil_assets.destinations.outbox.bookmark import Bookmark
from coil_assets.destinations.outbox.coil_outbox import AtomicEventPipeline, CoilOutbox
from coil_assets.destinations.outbox.job import Capture, PublishJob
from coil_assets.destinations.outbox.published_state import (
    PublishedState,
    exclude_pending_changes,
    load_published_table,
)
from coil_assets.destinations.outbox.table_outbox import TableOutbox, TableState, has_deleted_keys
from coil_assets.destinations.outbox.validator import PublishedRowValidator
from coil_assets.entities.coils.published import PUBLISHED_KEYS
from coil_assets.pipeline.checkpoint import Checkpoint
from coil_assets.pipeline.context import RunContext
from coil_assets.pipeline.intervals import is_interval_elapsed
from coil_assets.pipeline.protocols import Pipeline, ReadRequest
from coil_assets.pipeline.purge_guard import PurgeGuard, get_purge_hold
from coil_assets.pipeline.snapshot import SnapshotPipeline
from coil_assets.sources.change_log import ChangeLogSource
from coil_assets.sources.query import QueryCheckpoint, QuerySource
from coil_assets.store.opening import open_store


def build_pipeline(run: RunContext, settings: PublishJobSettings) -> Pipeline:
    return PublishJob(run, settings, _build_capture, _load_published_state)


def _build_capture(run: RunContext, bookmark: Bookmark) -> Capture:
    return (_build_coil_capture if bookmark.table.is_coils else _build_table_capture)(run, bookmark)


def _build_coil_capture(run: RunContext, bookmark: Bookmark) -> Capture:
    part = bookmark.create_capture_context(is_full=bool(bookmark.loading_servers))
    source = _open_change_log(part, bookmark.table)
    outbox = CoilOutbox(part, bookmark, source.read_keys)
    validator = PublishedRowValidator(PUBLISHED_KEYS)
    return Capture(part, AtomicEventPipeline(part, source, validator, outbox), outbox)


def _build_table_capture(run: RunContext, bookmark: Bookmark) -> Capture:
    table = bookmark.table
    if table.table:
        split_table_name(table.table)
    if bookmark.loading_servers:
        # Its rows are sent although they have not changed, so the reader must not report repairs.
        bookmark.checkpoint.update_section(QueryCheckpoint())
    full_at = bookmark.checkpoint.load_section(TableState).full_at
    part = bookmark.create_capture_context(
        is_full=run.is_full
        or bool(bookmark.loading_servers)
        or not table.change_detection.detects_changes
        or is_interval_elapsed(full_at, table.full_sync_interval, run.started_at)
    )
    source = QuerySource(
        run=part,
        connection_name=table.external_connection_id,
        settings=table.change_detection,
        select_statement=table.select_statement,
        table=table.table,
        setting_name="Table" if table.table else "SelectStatement",
        signature_fields=[key.lower() for key in table.identified_by],
        keeps_scale=True,
        # Published rows are stored by their key's text, in which 1.50 would not match 1.5.
        scaleless_columns=table.identified_by,
    )
    key_count = None
    if table.table and not part.is_full:
        # A change column shows no deletion, but the keys are far less to read than the rows.
        keys = _read_keys(source, table)
        key_count = keys.n_unique()
        if get_purge_hold(part) or has_deleted_keys(run.store, bookmark, keys):
            part.report.mode = "full"
    outbox = TableOutbox(part, bookmark, key_count)
    pipeline = SnapshotPipeline(part, source, outbox.validator, outbox, PurgeGuard())
    return Capture(part, pipeline, outbox)


def _read_keys(source: QuerySource, table: PublishedTable) -> pl.Series:
    settings = ChangeDetectionSettings.parse({"FetchSize": PAGE_ROWS})
    key_source = replace(source, settings=settings, table_columns=table.identified_by)
    validator = PublishedRowValidator(table.identified_by)
    with key_source.open_reader(Checkpoint(), ReadRequest(is_full=True)) as reader:
        return pl.concat(map(validator.format_keys, reader.read_batches()))


def _load_published_state(run: RunContext, bookmark: Bookmark) -> PublishedState | None:
    if not bookmark.table.is_coils:
        return load_published_table(run.store, bookmark)
    source = _open_change_log(run, bookmark.table)
    schema = source.get_schema()
    return PublishedState(
        PUBLISHED_KEYS,
        schema,
        lambda: _read_published_coils(source, bookmark, schema),
        resolve_schema({}, [schema.to_frame()]),
        is_in_scope=pl.col("inventory").is_in(source.list_inventories()),
    )


def _read_published_coils(
    source: ChangeLogSource, bookmark: Bookmark, schema: pl.Schema
) -> Iterator[pl.DataFrame]:
    with source.store.begin_transaction(read_only=True):
        changes = (
            page[schema.names()] for page in source.read_changes(bookmark.checkpoint, schema)
        )
        changed_rows = pl.concat([schema.to_frame(), *changes])
        yield from exclude_pending_changes(source.read_coils(schema), changed_rows, PUBLISHED_KEYS)


def _open_change_log(run: RunContext, table: PublishedTable) -> ChangeLogSource:
    store = run.resources.enter_context(open_store(run.configuration.home, create=False))
    return ChangeLogSource(run, store, table.inventories)
