"""Finds or creates a target table, and plans its changes by a sync's write settings."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

import polars as pl

from coil_assets.config.table_writing import Action, WriteSettings
from coil_assets.databases.pages import PAGE_CELLS
from coil_assets.databases.read_connection import PAGE_ROWS
from coil_assets.databases.tables.definition import DefinitionPlan, plan_definition
from coil_assets.databases.tables.table import Table
from coil_assets.databases.types import ResultSchema, describe_dtype, resolve_schema
from coil_assets.databases.write_connection import WriteConnection
from coil_assets.destinations.table import planning
from coil_assets.destinations.table.column_mapping import ColumnMapping
from coil_assets.destinations.table.error_budget import ErrorBudget
from coil_assets.destinations.table.journal import Journal, JournalCommit
from coil_assets.destinations.table.key_padding import KeyPadding
from coil_assets.destinations.table.key_spellings import KeySpellings, SourceScan
from coil_assets.destinations.table.log_entries import build_log_entries, build_rejects
from coil_assets.destinations.table.rewritten_rows import RewrittenRows
from coil_assets.destinations.table.row_statements import compile_update_condition
from coil_assets.destinations.table.scripts import PostSyncScripts
from coil_assets.destinations.table.triggers import Triggers
from coil_assets.destinations.table.write_group import WriteGroup
from coil_assets.destinations.table.writer import TableWriter
from coil_assets.pipeline.batches import (
    CHANGE_TYPE,
    FINGERPRINT,
    IS_LIVE,
    IS_MISSING,
    KEY_HASH,
    METADATA,
    STORED_FINGERPRINTS,
    ChangeSet,
    ChangeType,
    Task,
    WriteResult,
)
from coil_assets.pipeline.compare import IS_STORED, compute_fingerprints, hash_keys
from coil_assets.pipeline.context import RunContext
from coil_assets.pipeline.protocols import Destination, EventOrder, Warnings
from coil_assets.pipeline.report import CheckResult
from coil_assets.store.repositories.change_blocks import encode_images
from coil_assets.store.repositories.sync_states import request_full_sync

_AMBIGUOUS_REASON = (
    "The target holds this key more than once. Delete the extra rows, or add the column that "
    "tells them apart to IdentifiedBy."
)
_UNREACHABLE_REASON = (
    "The target holds this key in a form that a lookup does not find, such as a time with a T in "
    "SQLite. Delete that row, and the next sync writes it again."
)
_COLLISION_REASON = (
    "The source has this key in another spelling too, and the target cannot distinguish them, so "
    "it keeps the row that it has. Correct the source's key, or let Coil Sync create the table."
)
# Beyond this, querying the target is cheaper than searching the keys that were written.
_MAX_TRACKED_KEYS = 5_000_000


class TableDestination(Destination):
    fingerprints_validated_rows = True
    # Set by `plan_setup`.
    mapping: ColumnMapping
    _definition: DefinitionPlan

    def __init__(
        self,
        run: RunContext,
        settings: WriteSettings,
        target: WriteConnection,
        table_name: str,
        expiration_column: str | None = None,
        *,
        scan_source: SourceScan,
        group: WriteGroup | None = None,
        keeps_source_order: bool = False,
    ) -> None:
        """Tables that refer to each other share a `group`. Events need `keeps_source_order`."""
        self._group = group or WriteGroup(keeps_source_order=keeps_source_order)
        self._run, self.settings, self._target = run, settings, target
        self._table_name, self._expiration_column = table_name, expiration_column
        self.error_budget = ErrorBudget(settings.continue_on_first_errors)
        self._journal = Journal(run, bool(settings.post_sync_scripts))
        self._scripts = PostSyncScripts(run, settings, target, table_name)
        self._key_spellings = KeySpellings(run, scan_source)
        self.key_padding = KeyPadding(run, scan_source)
        self._warnings: list[str] = []
        self.source_schema: ResultSchema = {}
        # The sorted hashes of all keys that the table can hold, if it was read whole or created.
        self._key_hashes: pl.Series | None = None
        self._unflushed_key_hashes: list[pl.Series] = []
        self._was_read_whole = False

    @property
    def event_order(self) -> EventOrder:
        is_total = self._group.requires_source_order(self._table_name)
        return EventOrder.TOTAL if is_total else EventOrder.BY_KEY

    @property
    def requires_full_read(self) -> bool:
        return self._definition.needs_all_rows

    def plan_recovery(self) -> Iterable[Task]:
        return self._journal.plan_recovery(self._table_name if self._run.part else None)

    def set_source_schema(self, schema: ResultSchema) -> None:
        self.source_schema = schema

    def plan_setup(self, batches: Iterable[pl.DataFrame], *, is_new_source: bool) -> Sequence[Task]:
        schema = resolve_schema(self.source_schema, (batch.drop(METADATA) for batch in batches))
        source_columns, expiration = list(schema), self._expiration_column
        if expiration and expiration.lower() not in map(str.lower, schema):
            schema[expiration] = describe_dtype(pl.Datetime("us"))
        with self._run.attribute_errors("Target"):
            self._definition = definition = plan_definition(
                self._target, self._table_name, self.settings.identified_by, schema
            )
        # The settings are checked against the planned table before it is created or altered.
        self._bind_table(definition.table, source_columns)
        if not definition.table.exists:
            self._key_hashes = pl.Series(dtype=pl.Int64)
        if not definition.description:
            return ()
        return [
            Task(
                lambda: self._bind_table(definition.apply(), source_columns),
                "the target table must be created or altered",
                definition.description,
            )
        ]

    def fingerprint_rows(self, rows: pl.DataFrame) -> pl.Series:
        return compute_fingerprints(rows[self.mapping.updated_columns])

    def read_fingerprints(self, keys: Iterable[pl.DataFrame] | None) -> pl.DataFrame:
        """A poll has nothing to gain from fingerprints, because it must look its rows up anyway."""
        mapping, table = self.mapping, self.mapping.table
        if keys is not None:
            return STORED_FINGERPRINTS.to_frame()
        self._key_spellings.begin_snapshot()
        self.key_padding.begin_snapshot()
        pages = chain(
            [mapping.schema.to_frame()], table.read_pages(mapping.columns, mapping.uncast_columns)
        )
        stored = pl.concat(map(self._summarize_page, pages))
        self._key_hashes, self._was_read_whole = stored[KEY_HASH].sort(), True
        if self._key_hashes.n_unique() == stored.height:
            return stored
        # A key that the table holds twice must reach `plan_changes`, which rejects it.
        return stored.with_columns(pl.when(pl.col(KEY_HASH).is_unique()).then(FINGERPRINT))

    def plan_changes(self, rows: pl.DataFrame) -> ChangeSet:
        mapping, key_hashes = self.mapping, self._hash_keys(rows)
        may_be_stored = pl.repeat(True, rows.height, eager=True)
        if self._key_hashes is not None:
            indexes = self._key_hashes.search_sorted(key_hashes, "left")
            may_be_stored = self._key_hashes.gather(indexes, null_on_oob=True).eq_missing(
                key_hashes
            )
            self._unflushed_key_hashes.append(key_hashes)
        stored = mapping.table.find_rows(rows.filter(may_be_stored), mapping.columns)
        with self._run.attribute_errors("UpdateWhen"):
            planned = planning.plan_arrivals(
                rows, stored, mapping, self.settings.actions, self._update_condition
            )
        is_ambiguous = planned[planning.IS_AMBIGUOUS]
        # Inserting a key that the whole read saw, and that no lookup finds, would duplicate it.
        is_unreachable = may_be_stored & ~planned[IS_STORED] & self._was_read_whole
        is_colliding = ~is_ambiguous & (
            self._key_spellings.find_collisions(rows, planned, mapping)
            | self.key_padding.find_collisions(rows, planned, mapping)
        )
        planned = self._skip_settled_rows(planned)
        if not (is_rejected := is_ambiguous | is_unreachable | is_colliding).any():
            return ChangeSet(planned.drop_nulls(CHANGE_TYPE))
        rejects = [
            build_rejects(planned.filter(is_ambiguous), mapping, _AMBIGUOUS_REASON),
            build_rejects(planned.filter(is_unreachable), mapping, _UNREACHABLE_REASON),
            build_rejects(
                planned.with_columns(rows[mapping.table.keys]).filter(is_colliding),
                mapping,
                _COLLISION_REASON,
            ),
        ]
        return ChangeSet(planned.filter(~is_rejected).drop_nulls(CHANGE_TYPE), pl.concat(rejects))

    def plan_removals(self, absent: pl.DataFrame) -> Iterator[ChangeSet]:
        run, mapping = self._run, self.mapping
        zone = run.configuration.get_plant_zone(run.sync)
        for keys in absent.iter_slices(min(PAGE_ROWS, PAGE_CELLS // len(mapping.columns))):
            stored = mapping.table.find_rows(keys, mapping.columns)
            yield ChangeSet(planning.plan_departures(stored, mapping, run.get_time(), zone))

    def write_changes(self, changes: ChangeSet) -> WriteResult:
        was_empty = self._key_hashes is not None and self._key_hashes.is_empty()
        return self._group.write_rows(self._table_name, changes.rows, was_empty=was_empty)

    def flush_changes(self) -> WriteResult:
        if self._key_hashes is not None and self._unflushed_key_hashes:
            new_hashes = pl.concat(self._unflushed_key_hashes).sort().to_frame(KEY_HASH)
            key_hashes = self._key_hashes.to_frame(KEY_HASH).merge_sorted(new_hashes, KEY_HASH)[
                KEY_HASH
            ]
            self._key_hashes = key_hashes if len(key_hashes) < _MAX_TRACKED_KEYS else None
        self._unflushed_key_hashes, self._was_read_whole = [], False
        self.key_padding.update_checkpoint()
        return self._group.flush_changes(self._table_name)

    def build_log_entries(self, changed_rows: pl.DataFrame) -> pl.DataFrame:
        return encode_images(build_log_entries(changed_rows, self.mapping))

    def plan_completion(self) -> Iterable[Task]:
        return self._scripts.plan_execution()

    def get_warnings(self) -> Warnings:
        return self._warnings

    def describe(self) -> CheckResult:
        table = self.mapping.table
        return CheckResult(
            [
                f"Writes {table.name} on {self._target.description}, by {', '.join(table.keys)}.",
                f"Columns written: {', '.join(self.mapping.columns)}.",
            ]
        )

    def _skip_settled_rows(self, planned: pl.DataFrame) -> pl.DataFrame:
        """Cancel the updates that a trigger on the target would only undo again."""
        indexes = (planned[CHANGE_TYPE] == ChangeType.UPDATED.value).arg_true()
        if indexes.is_empty() or not self._rewritten_rows.has_records:
            return planned
        settled = indexes.filter(self._rewritten_rows.find_settled_rows(planned[indexes]))
        return planned.with_columns(planned[CHANGE_TYPE].clone().scatter(settled, None))

    def _record_rewrites(self, triggers: Triggers, written: pl.DataFrame) -> None:
        """The sync's own `triggers` may leave a row different on purpose."""
        settings = self.settings
        if Action.UPDATE not in settings.actions or any(map(triggers.has_trigger, ChangeType)):
            return
        types = (ChangeType.INSERTED, ChangeType.UPDATED, ChangeType.REACTIVATED)
        rows = written.filter(pl.col(CHANGE_TYPE).is_in([change.value for change in types]))
        self._warnings += self._rewritten_rows.restore_rows(rows, self._update_condition)

    def _request_full_sync(self) -> None:
        """A refused row may need the unique value of a deleted one, which a poll does not see."""
        run = self._run
        if Action.DELETE in self.settings.actions and not run.is_full:
            request_full_sync(run.store, [run.sync.name], run.started_at)

    def _bind_table(self, table: Table, source_columns: Sequence[str]) -> None:
        run, settings = self._run, self.settings
        self.mapping = mapping = ColumnMapping.from_settings(
            run, settings, table, source_columns, self._expiration_column
        )
        self._warnings = mapping.get_warnings()
        batch_size = settings.batch_size or self._target.capabilities.batch_rows
        triggers = Triggers(run, settings, mapping)
        create_commit = partial(JournalCommit, self._journal, mapping, self._table_name)
        self._rewritten_rows = RewrittenRows(run.store, table, mapping.updated_columns)
        writer = TableWriter(
            mapping,
            triggers,
            self.error_budget,
            batch_size,
            create_commit,
            self._request_full_sync,
            partial(self._record_rewrites, triggers),
        )
        self._group.add_table(self._table_name, writer)
        self._update_condition = pl.lit(True)
        if settings.update_when:
            with run.attribute_errors("UpdateWhen"):
                self._update_condition = compile_update_condition(
                    settings.update_when, mapping, settings.bound_variables
                )

    def _hash_keys(self, rows: pl.DataFrame) -> pl.Series:
        return hash_keys(rows.select(**planning.get_key_expressions(self.mapping.table)))

    def _summarize_page(self, page: pl.DataFrame) -> pl.DataFrame:
        return page.with_columns(
            self._hash_keys(page).alias(KEY_HASH),
            self.fingerprint_rows(page).alias(FINGERPRINT),
            (~planning.is_expired(self.mapping)).alias(IS_LIVE),
            pl.lit(False).alias(IS_MISSING),
        )[[*self.mapping.table.keys, *STORED_FINGERPRINTS]]
