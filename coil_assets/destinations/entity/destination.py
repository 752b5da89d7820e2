"""Plans and writes the rows of one inventory of any entity."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from functools import cached_property, partial

import polars as pl

from coil_assets.destinations.entity.write_queue import WriteQueue
from coil_assets.entities.attributes import list_attribute_names, merge_attributes
from coil_assets.entities.context import InventoryContext
from coil_assets.entities.entity import ATTRIBUTES, Entity, add_absent_columns
from coil_assets.entities.log_entries import (
    build_change_entries,
    build_insert_entries,
    build_row_key,
    can_imply_insert,
)
from coil_assets.pipeline.batches import (
    CHANGE_TYPE,
    FINGERPRINT,
    IS_LIVE,
    IS_MISSING,
    KEY_HASH,
    STORED_FINGERPRINTS,
    ChangeSet,
    ChangeType,
    Task,
    WriteResult,
)
from coil_assets.pipeline.change_log import LogCommit, LoggedTable, append_entries, begin_commit
from coil_assets.pipeline.checkpoint import CheckpointSection
from coil_assets.pipeline.compare import (
    IS_STORED,
    STORED_PREFIX,
    compute_fingerprints,
    has_differences,
    hash_keys,
    join_stored_rows,
    select_stored,
)
from coil_assets.pipeline.context import RunContext
from coil_assets.pipeline.protocols import Destination, Warnings
from coil_assets.pipeline.report import CheckResult
from coil_assets.pipeline.row_json import to_match_key
from coil_assets.store.repositories.change_log import list_later_commits
from coil_assets.store.repositories.entity_rows import EntityRepository
from coil_assets.store.repositories.sync_states import load_states
from coil_assets.store.repositories.used_columns import (
    UsedColumns,
    add_used_columns,
    list_used_columns,
)

_NO_INTEGER = pl.lit(None, pl.Int64)


class _ColumnHistory(CheckpointSection):
    # Every source column that this query has ever returned.
    columns: tuple[str, ...] = ()


class EntityDestination(Destination):
    """Rows that leave the source are closed at once. No row is ever deleted."""

    def __init__(self, run: RunContext, entity: Entity, context: InventoryContext) -> None:
        self._run, self._entity, self._context = run, entity, context
        self._repository = EntityRepository(run.store, entity.table, context.inventory)
        self._closed_column = entity.life_cycle.closed_column
        self._warnings: list[str] = []
        self._commit = self._create_commit()
        self._step = 0
        self._writes = WriteQueue()
        # The table that a first load fills, until it is attached.
        self._partition: str | None = None
        self._has_new_columns = False
        self._clear_cached_state()

    def can_load_while_reading(self) -> bool:
        """Only a shared store locks one inventory, and indexes its partition after the load."""
        is_supported = self._entity.is_partitioned and self._run.store.is_shared
        return is_supported and self._repository.is_empty()

    def plan_setup(self, batches: Iterable[pl.DataFrame], *, is_new_source: bool) -> Sequence[Task]:
        """With `SELECT *`, a column can disappear although the statement was not edited."""
        sources = self._entity.columns_by_source
        columns = [name for name in next(iter(batches)).columns if name in sources]
        previous = (
            () if is_new_source else self._run.checkpoint.load_section(_ColumnHistory).columns
        )
        if lost := [name for name in previous if name not in columns]:
            self._warnings.append(
                f"The query no longer returns {', '.join(lost)}, so the stored values are kept as "
                "they were. If a column was renamed, select it with AS."
            )
        self._run.checkpoint.update_section(_ColumnHistory(columns=(*columns, *lost)))
        return ()

    @contextmanager
    def begin_write(self) -> Iterator[None]:
        self._commit, self._step, self._partition = self._create_commit(), 0, None
        self._clear_cached_state()
        with begin_commit(self._run, self._commit, self._read_at):
            self._run.store.acquire_lock(f"inventory {self._context.inventory}")
            with closing(WriteQueue()) as self._writes:
                yield
                # A queued write must not be dropped while its log commit succeeds.
                self._writes.flush_writes()

    def fingerprint_rows(self, rows: pl.DataFrame) -> pl.Series:
        return compute_fingerprints(
            rows, self._run.sync.name, self._context, *self._context.signature_fields
        )

    def read_fingerprints(self, keys: Iterable[pl.DataFrame] | None) -> pl.DataFrame:
        schema = self._entity.stored_schema
        if keys is not None:
            # Only the rows that were read are looked up, so a poll costs the same in any inventory.
            pages = (
                self._repository.fetch_rows({"fingerprint": pl.Int64()}, page.to_series())
                for page in map(pl.DataFrame.drop_nulls, keys)
            )
            fingerprints = (page.rename({"fingerprint": FINGERPRINT}) for page in pages)
            return pl.concat([STORED_FINGERPRINTS.to_frame(), *fingerprints], how="diagonal")
        names = ("match_key", "fingerprint", self._closed_column, "misses")
        stored = self._repository.fetch_rows({name: schema[name] for name in names})
        is_exempt = pl.col("match_key").is_in(self._get_exempt_keys().implode())
        return stored.select(
            "match_key",
            hash_keys(stored.select("match_key")).alias(KEY_HASH),
            pl.col("fingerprint").alias(FINGERPRINT),
            (~pl.col(self._closed_column) & ~is_exempt).alias(IS_LIVE),
            (pl.col("misses") > 0).alias(IS_MISSING),
        )

    def plan_changes(self, rows: pl.DataFrame) -> ChangeSet:
        entity = self._entity
        if "plant_code" in entity.logged_schema:
            rows = rows.with_columns(plant_code=pl.lit(self._context.plant_code, pl.String))
        optional_keys = [name for name in entity.key_columns if name not in rows.schema]
        rows = rows.with_columns(pl.lit(None, pl.String).alias(name) for name in optional_keys)
        joined = self._join_stored_rows(
            rows.with_columns(
                inventory=pl.lit(self._context.inventory),
                match_key=to_match_key(build_row_key(entity)),
                fingerprint=pl.col(FINGERPRINT) if FINGERPRINT in rows.schema else _NO_INTEGER,
            )
        )
        later_commits = self._later_commits
        # The previous page is written while this one is compared.
        self._writes.start_writes()
        if later_commits:
            is_superseded = select_stored("written_in").is_in(later_commits)
            joined = joined.filter(~is_superseded.fill_null(False))
        if ATTRIBUTES.name in rows.schema:
            joined = merge_attributes(joined, self._used_columns.attributes)
        values = {
            # A column that the source does not return keeps its stored value.
            **{name: select_stored(name) for name in entity.logged_schema if name not in joined},
            **entity.life_cycle.get_arrival_values(rows.columns, self._get_local_time()),
            "purged": pl.lit(False),
            "misses": pl.lit(0, pl.Int32),
            "missing_since": pl.lit(None, entity.stored_schema["missing_since"]),
        }
        return ChangeSet(self._plan_rows(joined, values))

    def plan_removals(self, absent: pl.DataFrame) -> Iterable[ChangeSet]:
        return [ChangeSet(self._plan_closing(absent.select("match_key")))]

    def write_changes(self, changes: ChangeSet) -> WriteResult:
        commit, changed_rows = self._commit, changes.changed_rows
        commit.is_referenced = True
        commit_id = pl.lit(commit.id, pl.Int64)
        self._record_used_columns(changes.rows)
        rows = changes.rows.with_columns(
            inventory=pl.lit(self._context.inventory), written_in=commit_id
        )
        if self._is_empty and self._entity.is_partitioned:
            # Until its first update, each row of a first load stands for its own log entry.
            commit.implies_inserts = True
            commit.entry_count += rows.height
            self._load_partition(rows.with_columns(inserted_in=commit_id))
        else:
            self._log_changes(changed_rows)
            self._replace_rows(rows)
        return WriteResult(changed_rows[CHANGE_TYPE])

    def flush_changes(self) -> WriteResult:
        self._writes.flush_writes()
        if self._partition:
            self._run.store.attach_inventory(self._context.inventory)
            self._partition = None
        if self._has_new_columns:
            inventory = self._context.inventory
            add_used_columns(self._run.store, self._entity.name, inventory, self._used_columns)
            self._has_new_columns = False
        self._step += 1
        if self._commit.is_referenced:
            self._is_empty = False
        return WriteResult()

    def build_log_entries(self, changed_rows: pl.DataFrame) -> pl.DataFrame:
        return build_change_entries(self._entity, changed_rows)

    def get_warnings(self) -> Warnings:
        return self._warnings

    def describe(self) -> CheckResult:
        return CheckResult([f"Writes {self._entity.name} to '{self._context.inventory}'."])

    @property
    def _read_at(self) -> datetime:
        """A later read by another sync takes precedence over the rows in hand."""
        return self._run.read_at or self._run.started_at

    @cached_property
    def _is_empty(self) -> bool:
        return self._repository.is_empty()

    @cached_property
    def _later_commits(self) -> list[int]:
        run = self._run
        inventory = self._commit.table.inventory
        return list_later_commits(
            run.store, inventory, run.sync.name, self._read_at, run.get_time()
        )

    @cached_property
    def _used_columns(self) -> UsedColumns:
        return list_used_columns(self._run.store, self._entity.name, [self._context.inventory])

    def _clear_cached_state(self) -> None:
        for name in ("_is_empty", "_later_commits", "_used_columns"):
            vars(self).pop(name, None)

    def _get_used_schema(self) -> pl.Schema:
        """Sparse columns that are NULL in every row are neither fetched nor written."""
        return self._entity.drop_unused(self._entity.stored_schema, self._used_columns.columns)

    def _record_used_columns(self, rows: pl.DataFrame) -> None:
        """They are saved by `flush_changes`, since a queued write may be using the store."""
        used = self._used_columns
        columns = {name for name in self._entity.sparse_columns if rows[name].count()}
        attributes = (
            list_attribute_names(rows[ATTRIBUTES.name]) if ATTRIBUTES.name in columns else []
        )
        self._used_columns = UsedColumns(
            sorted({*used.columns, *columns}), sorted({*used.attributes, *attributes})
        )
        self._has_new_columns |= self._used_columns != used

    def _get_exempt_keys(self) -> pl.Series:
        """Rows that this source need not have.

        A later read has seen them, or another sync of this inventory wrote them last and has not
        itself missed them: its polls cannot vouch for a row that does not change.
        """
        other_syncs = self._list_other_syncs()
        if not (other_syncs or self._later_commits):
            return pl.Series(dtype=pl.String)
        return self._repository.fetch_keys_written_by(other_syncs, self._later_commits)

    def _list_other_syncs(self) -> list[str]:
        run = self._run
        configuration, states = run.configuration, load_states(run.store)
        names = [name for name in self._list_configured_syncs() if name != run.sync.name]
        have_run = {name for name, state in states.items() if state.last_success_at}
        if configuration.problems or not have_run.issuperset(names):
            # A sync that seems to be gone may be in a broken file, or renamed and yet to run.
            inventory = self._commit.table.inventory
            former = {name for name, state in states.items() if state.inventory == inventory}
            names += former - {sync.name for sync in configuration.syncs}
        return names

    @abstractmethod
    def _list_configured_syncs(self) -> list[str]:
        """Those whose full reads close rows of this entity in this inventory."""

    def _create_commit(self) -> LogCommit:
        entity = self._entity
        # Only coil inventories are listed, published and permitted as inventories.
        inventory = self._context.inventory if entity.is_partitioned else None
        return LogCommit(self._run.store, LoggedTable(entity.name, entity.key_columns, inventory))

    def _get_local_time(self) -> datetime:
        return self._context.to_local_time(self._run.get_time())

    def _load_partition(self, rows: pl.DataFrame) -> None:
        store = self._run.store
        self._partition = self._partition or store.start_inventory(
            self._context.inventory, is_sorted=rows["match_key"].is_sorted()
        )
        rows = rows.select(*self._get_used_schema())
        self._writes.add_write(partial(store.append, self._partition, rows))
        self._writes.start_writes()

    def _join_stored_rows(self, rows: pl.DataFrame) -> pl.DataFrame:
        stored = self._get_used_schema().to_frame()
        if not self._is_empty:
            self._writes.wait_for_writes()
            stored = self._repository.fetch_rows(stored.schema, rows["match_key"])
        return join_stored_rows(
            rows, add_absent_columns(stored, self._entity.stored_schema), ["match_key"]
        )

    def _plan_closing(self, keys: pl.DataFrame) -> pl.DataFrame:
        """`keys` has `match_key`, and may have a `reason` that replaces the life cycle's."""
        entity = self._entity
        kept = (*entity.logged_schema, "misses", "missing_since")
        values = {
            **{name: select_stored(name) for name in kept},
            **entity.life_cycle.get_removal_values(self._get_local_time()),
            "purged": pl.lit(True),
            "fingerprint": _NO_INTEGER,
        }
        if "reason" in keys.columns:
            del values["reason"]
        return self._plan_rows(self._join_stored_rows(keys), values)

    def _plan_rows(self, joined: pl.DataFrame, values: Mapping[str, pl.Expr]) -> pl.DataFrame:
        is_closed, was_closed = pl.col(self._closed_column), select_stored(self._closed_column)
        change_type = (
            pl.when(~pl.col(IS_STORED))
            .then(pl.lit(ChangeType.INSERTED.value))
            .when(is_closed & ~was_closed)
            .then(pl.lit(ChangeType.EXPIRED.value))
            .when(~is_closed & was_closed)
            .then(pl.lit(ChangeType.REACTIVATED.value))
            .when(has_differences(self._entity.logged_schema))
            .then(pl.lit(ChangeType.UPDATED.value))
        )
        has_new_bookkeeping = has_differences(["fingerprint", "misses", "purged"])
        return (
            joined.lazy()
            .with_columns(**values)
            .with_columns(change_type.alias(CHANGE_TYPE))
            .filter(pl.col(CHANGE_TYPE).is_not_null() | has_new_bookkeeping)
            .collect(engine="in-memory")
        )

    def _log_changes(self, changed_rows: pl.DataFrame) -> None:
        if changed_rows.is_empty():
            return
        entries = self.build_log_entries(changed_rows)
        if changed_rows[f"{STORED_PREFIX}inserted_in"].count():
            # A first load's row no longer stands for its insert entry. The update's old values
            # take over or, if they cannot, the entry is written out.
            inserted_in, is_implied = select_stored("inserted_in"), can_imply_insert(self._entity)
            entries = entries.hstack(
                changed_rows.select(inserted_in=pl.when(is_implied).then(inserted_in))
            )
            if not (
                rows := changed_rows.filter(inserted_in.is_not_null() & ~is_implied)
            ).is_empty():
                inserts = build_insert_entries(self._entity, rows, STORED_PREFIX)
                self._writes.add_write(partial(append_entries, self._run.store, inserts))
        self._writes.add_write(partial(self._commit.add_entries, entries, self._step))

    def _replace_rows(self, rows: pl.DataFrame) -> None:
        """Both stores delete and load rows in bulk far faster than they update them."""
        stored_keys = rows["match_key"].filter(rows[IS_STORED])
        self._writes.add_write(partial(self._repository.delete_rows, stored_keys))
        inserted_in = pl.when(pl.col(CHANGE_TYPE).is_null()).then(select_stored("inserted_in"))
        rows = rows.with_columns(inserted_in=inserted_in)
        rows = rows.select(*self._get_used_schema())
        self._writes.add_write(partial(self._repository.append_rows, rows))
