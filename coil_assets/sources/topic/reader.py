"""One run of a listener: it starts if it must, repairs if the run is full, and polls."""

from collections.abc import Callable, Generator, Iterable
from functools import cached_property
from hashlib import sha256

import polars as pl

from coil_assets.config.listener import AutoOffsetReset
from coil_assets.cursors.base import Cursor, CursorState
from coil_assets.databases.types import ResultSchema, TypeCategory, resolve_schema
from coil_assets.pipeline.batches import Task, WriteResult
from coil_assets.pipeline.executor import require_real_run
from coil_assets.pipeline.protocols import Reader, ReadRequest, Warnings
from coil_assets.pipeline.report import CheckResult
from coil_assets.sources.topic.checkpoint import TopicCheckpoint
from coil_assets.sources.topic.event_store import EventStatus
from coil_assets.sources.topic.full_pass import FullPass
from coil_assets.sources.topic.identity import IDENTITY
from coil_assets.sources.topic.poll import Poll
from coil_assets.sources.topic.session import TopicSession
from coil_assets.sources.topic.start import build_initial_state, detect_cursor
from coil_assets.store.repositories.row_writes import has_commits

_NO_POSITION = (
    "No position is saved and AutoOffsetReset is None, so nothing is read. Set it to Earliest or "
    "Latest, or use 'coil-sync reset {name} --to VALUE'."
)


class SampleReader(Reader):
    """The newest rows, for `check`."""

    def __init__(self, session: TopicSession, row_count: int) -> None:
        self._session, self._row_count = session, row_count
        self.is_new_source = True

    def read_batches(self) -> Generator[pl.DataFrame]:
        yield self._session.windows.read_newest_rows(self._row_count)

    def get_schema(self) -> ResultSchema:
        return self._session.windows.get_schema()

    def describe(self) -> CheckResult:
        return _describe_topic(self._session)


class TopicReader(Reader):
    def __init__(
        self,
        session: TopicSession,
        request: ReadRequest,
        signature: str,
        scan_events: Callable[[], Iterable[pl.DataFrame]],
    ) -> None:
        self._scan_events = scan_events
        self._session, self._run, self._signature = session, session.run, signature
        self._event_store = session.event_store
        self.is_full = request.is_full
        columns = session.settings.model_dump_json(include={"topic", "column_mappings"})
        self._columns_signature = sha256(columns.encode()).hexdigest()
        self.is_new_source = session.state.columns_signature != self._columns_signature
        # Such a run looks for a dropped table only if it has events, and may read from `near`.
        self._is_routine = self._run.options.may_defer_work
        self._cursor: Cursor | None = None
        self._is_starting = False
        self._is_target_missing = False
        self._is_repairing = False
        self._repaired_count = 0
        self._warnings: list[str] = []

    def plan_setup(self) -> Iterable[Task]:
        session = self._session
        if session.state.signature != self._signature:
            if session.state.signature:
                self._warnings.append(
                    "The connection, FromClause or CursorColumn has changed, so the saved position "
                    "was dropped and AutoOffsetReset applies."
                )
            session.state = TopicCheckpoint()
            if session.settings.auto_offset_reset is AutoOffsetReset.NONE:
                self._warnings.append(_NO_POSITION.format(name=self._run.sync.name))
                return []
        return self._plan_resumption() if session.state.cursor else self._plan_start()

    def read_batches(self) -> Generator[pl.DataFrame]:
        session, cursor = self._session, self._cursor
        if cursor is None:
            return
        if self.is_full and not self._is_starting:
            yield from self._repair_events(cursor)
            cursor = session.create_cursor()
        poll = Poll(session, cursor, may_read_near=self._is_routine and not self.is_full)
        yield from poll.read_batches()
        if session.state.is_refilling:
            yield from self._repair_events(session.create_cursor())

    def plan_full_read(self) -> Iterable[Task]:
        if self._is_starting or self._session.state.is_refilling or not self._has_written_rows():
            return []
        return self._plan_refill()

    def get_schema(self) -> ResultSchema:
        """An undeclared column is typed by all events, unless the first batch is the only one."""
        session = self._session
        schema = session.windows.get_schema()
        is_partial = (
            session.windows.has_several_windows or self._is_repairing or session.state.is_refilling
        )
        is_undeclared = any(c.category is TypeCategory.UNDECLARED for c in schema.values())
        if is_partial and is_undeclared and not session.settings.target.inventory:
            return self._scanned_schema
        return schema

    def acknowledge_batch(self, rows: pl.DataFrame, result: WriteResult) -> None:
        status: EventStatus | pl.Expr = EventStatus.APPLIED
        if not result.rejects.is_empty():
            rejected = result.rejects.select(IDENTITY).to_struct().implode()
            status = (
                pl.when(pl.struct(IDENTITY).is_in(rejected))
                .then(int(EventStatus.REJECTED))
                .otherwise(int(EventStatus.APPLIED))
            )
        self._event_store.append_events(rows, status)
        self._session.update_state(columns_signature=self._columns_signature)
        if self._is_repairing and not self._session.state.is_refilling:
            self._repaired_count += result.change_types.count()

    def plan_completion(self) -> Iterable[Task]:
        if not self._session.state.is_released:
            return []
        self._session.update_state(target_signature=self._session.target.signature)
        return [self._event_store.plan_released_deletion()]

    def update_checkpoint(self) -> None:
        self._run.checkpoint.update_section(self._session.state)

    def get_warnings(self) -> Warnings:
        if not self._repaired_count:
            return self._warnings
        return [
            *self._warnings,
            f"This full sync repaired {self._repaired_count:,} row(s) whose latest event was never "
            "applied. It committed later than polls wait for, the source was restored or "
            "renumbered, or it had been rejected.",
        ]

    def describe(self) -> CheckResult:
        return _describe_topic(self._session)

    @cached_property
    def _scanned_schema(self) -> ResultSchema:
        require_real_run(self._run, "there are new events")
        return resolve_schema(self._session.windows.get_schema(), self._scan_events())

    def _plan_start(self) -> list[Task]:
        session = self._session
        session.state = build_initial_state(session, self._signature)
        if not session.state.cursor:
            return []
        self._cursor = session.create_cursor()
        self._is_starting = self.is_full = self.rereads_rejects = True
        return [*self._event_store.plan_clearing(), Task(session.save_state)]

    def _plan_resumption(self) -> list[Task]:
        session, state, tasks = self._session, self._session.state, []
        self._cursor = cursor = session.create_cursor()
        if state.is_released and session.settings.auto_offset_reset is not AutoOffsetReset.EARLIEST:
            session.update_state(start=state.get_released_floor())
        if cursor.reset_reason:
            self._warnings.append(f"{cursor.reset_reason} Every event was compared again.")
            session.update_state(head=None, near=CursorState())
            tasks.append(self._event_store.plan_order_reset())
        self.is_full |= bool(cursor.reset_reason) or state.is_released or state.is_refilling
        is_new_target = state.target_signature not in (None, session.target.signature)
        if self.is_full or is_new_target or not self._is_routine:
            self._is_target_missing = session.target.is_missing()
        if is_new_target or (self._is_target_missing and self._has_written_rows()):
            self.is_full = True
            tasks += self._plan_refill()
        if self.is_full:
            tasks.append(Task(lambda: None, "a full sync is due"))
        return tasks

    def _has_written_rows(self) -> bool:
        run = self._run
        return self._event_store.has_unskipped_events() and has_commits(run.store, run.sync.name)

    def _plan_refill(self) -> list[Task]:
        session = self._session
        session.update_state(is_refilling=True, target_signature=session.target.signature)
        return [*self._event_store.plan_refill(), Task(session.save_state)]

    def _repair_events(self, cursor: Cursor) -> Generator[pl.DataFrame]:
        full_pass = FullPass(self._session, cursor, has_target=not self._is_target_missing)
        self._run.report.mode, self._is_repairing = "full", True
        self._session.target.prepare_retries()
        yield from full_pass.read_batches()
        self._is_repairing = False
        self.rereads_rejects = full_pass.rereads_rejects
        if self._session.state.is_refilling:
            self._session.update_state(is_refilling=False)
            self._warnings.append(
                "The target is new, was dropped or has a new column, so it was filled from each "
                "key's latest event."
            )


def _describe_topic(session: TopicSession) -> CheckResult:
    adapter, settings = session.connection.database, session.settings
    result = CheckResult([f"Reads {adapter.title} at {adapter.location}."])
    result.warnings += session.connection.call_adapter(lambda adapter: adapter.get_warnings())
    if detected := detect_cursor(session):
        cursor, max_position = detected
        value = cursor.format_position(max_position)
        result.details.append(f"{settings.change_column} is a {cursor.type_name}, now at {value}.")
        result.details.append(cursor.describe_protection())
    else:
        result.warnings.append("The topic has no rows yet.")
    if not session.state.signature and settings.auto_offset_reset is AutoOffsetReset.NONE:
        result.warnings.append(_NO_POSITION.format(name=session.run.sync.name))
    return result
