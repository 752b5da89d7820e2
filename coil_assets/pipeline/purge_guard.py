"""Distinguishes a source that has lost its rows from one whose rows were really removed."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto

import polars as pl

from coil_assets.pipeline.batches import IS_LIVE, IS_MISSING, KEY_HASH, Task
from coil_assets.pipeline.checkpoint import CheckpointSection
from coil_assets.pipeline.context import RunContext
from coil_assets.pipeline.warnings import SyncWarning, WarningType
from coil_assets.store.repositories import missing_keys

MIN_SUSPICIOUS_ROWS = 20
# Losses add up over this period or this many full reads, whichever is longer.
_WINDOW = timedelta(days=1)
_WINDOW_FULL_READS = 3


class Accumulation(Enum):
    """Whether rows that earlier full reads lost count against this one."""

    NEVER = auto()
    # For tables whose rows may all be replaced within the window, such as open orders.
    IF_SHRINKING = auto()
    ALWAYS = auto()


class PurgeHold(CheckpointSection):
    # Rows that were live, and not already missing, before the read.
    present_before: int
    newly_missing: int
    # Rows that the full reads in the window lost.
    recently_missing: int = 0


class _GuardState(CheckpointSection):
    purge_held: PurgeHold | None = None
    # Start time and row count of accepted full reads, oldest first.
    full_reads: tuple[tuple[datetime, int], ...] = ()


def is_suspicious(*, present_count: int, missing_count: int, read_count: int) -> bool:
    if missing_count and not read_count:
        return True
    return missing_count >= MIN_SUSPICIOUS_ROWS and missing_count * 2 > present_count


@dataclass(frozen=True)
class PurgeGuard:
    # For messages, such as "active coils".
    row_description: str = "rows"
    accumulation: Accumulation = Accumulation.IF_SHRINKING

    def select_absent_rows(
        self, run: RunContext, stored: pl.DataFrame, read_keys: pl.Series
    ) -> tuple[pl.DataFrame, Task]:
        """The `stored` rows that may be removed after a full read, and the task that records it.

        `read_keys` has the key hash of each row that was read.
        """
        state = run.checkpoint.load_section(_GuardState)
        scope = missing_keys.KeyScope(run.sync.name, run.part)
        was_read = pl.col(KEY_HASH).is_in(read_keys.implode())
        absent = stored.filter(pl.col(IS_LIVE) & ~was_read) if stored.height else stored
        missing = absent.filter(~pl.col(IS_MISSING))[KEY_HASH]
        present_count = int((stored[IS_LIVE] & ~stored[IS_MISSING]).sum())
        if state.purge_held:
            # Rows that have arrived since must not dilute the share that is missing.
            present_count = min(present_count, state.purge_held.present_before)

        is_confirmed = _get_confirmed_rows(run, state.purge_held, scope, missing)
        confirmed, missing = missing.filter(is_confirmed), missing.filter(~is_confirmed)
        if len(confirmed):
            run.report.add_warning(
                f"Purge confirmed for {len(confirmed):,} {self.row_description}."
            )
        # A confirmation also accepts the losses that led up to the hold.
        full_reads = () if len(confirmed) else _trim_full_reads(state.full_reads, run.started_at)
        window_start = _get_window_start(full_reads, run.started_at)
        recent_count = 0
        if len(missing) and self._accumulates(full_reads, len(read_keys)):
            recent = missing_keys.fetch_accepted_keys(run.store, scope, window_start)
            recent_count = int((~recent.is_in(pl.concat([read_keys, missing]).implode())).sum())

        hold = PurgeHold(
            present_before=max(present_count - len(confirmed), len(missing)),
            newly_missing=len(missing),
            recently_missing=recent_count,
        )
        is_held = self._should_hold(hold, len(read_keys))
        if is_held:
            absent = absent.filter(pl.col(KEY_HASH).is_in(confirmed.implode()))
        else:
            full_reads = (*full_reads, (run.started_at, len(read_keys)))
        run.checkpoint.update_section(
            _GuardState(purge_held=hold if is_held else None, full_reads=full_reads)
        )

        def record_keys() -> None:
            missing_keys.delete_keys(run.store, scope, None if len(confirmed) else window_start)
            if is_held or self.accumulation is not Accumulation.NEVER:
                accepted_at = None if is_held else run.started_at
                missing_keys.append_keys(run.store, scope, missing, accepted_at)

        return absent, Task(record_keys)

    def report_hold(self, run: RunContext) -> None:
        """Polls keep reporting a hold until a full read lifts it."""
        if not (hold := get_purge_hold(run)):
            return
        run.report.purge_held, run.report.purge_held_count = True, hold.newly_missing
        run.report.add_warning(SyncWarning(self._format_hold(run, hold), WarningType.PURGE_HELD))

    def _should_hold(self, hold: PurgeHold, read_count: int) -> bool:
        return is_suspicious(
            present_count=hold.present_before + hold.recently_missing,
            missing_count=hold.newly_missing + hold.recently_missing,
            read_count=read_count,
        )

    def _format_hold(self, run: RunContext, hold: PurgeHold) -> str:
        earlier = hold.recently_missing
        history = f", besides {earlier:,} that recent full syncs lost" if earlier else ""
        return (
            f"Purge held: the source lacks {hold.newly_missing:,} of {hold.present_before:,} "
            f"{self.row_description}{history}, so none is counted as missing. Check the ERP and "
            "the query. If they are really gone, run "
            f"'coil-sync sync {run.sync.name} --full --confirm-purge'."
        )

    def _accumulates(self, full_reads: tuple[tuple[datetime, int], ...], read_count: int) -> bool:
        if not full_reads or self.accumulation is Accumulation.NEVER:
            return False
        max_count = max(row_count for _, row_count in full_reads)
        return self.accumulation is Accumulation.ALWAYS or read_count * 2 < max_count


def get_purge_hold(run: RunContext) -> PurgeHold | None:
    return run.checkpoint.load_section(_GuardState).purge_held


def _get_confirmed_rows(
    run: RunContext, hold: PurgeHold | None, scope: missing_keys.KeyScope, missing: pl.Series
) -> pl.Series:
    """A confirmation covers the rows of the hold that the user was shown, and no others."""
    reported_count = run.state.last_report.get("purge_held_count", 0)
    is_current = run.options.confirmed_count in (None, reported_count)
    if not (run.options.confirm_purge and is_current):
        return pl.repeat(False, len(missing), eager=True)
    if hold is None:
        # Confirmed in advance on the command line, unless it answers the hold of another part.
        is_answer = bool(run.part and run.state.last_report.get("purge_held"))
        is_in_advance = run.options.confirmed_count is None and not is_answer
        return pl.repeat(is_in_advance, len(missing), eager=True)
    held_keys = missing_keys.fetch_held_keys(run.store, scope)
    if held_keys.is_empty():
        # Release 0.1.0 stored only the count.
        return pl.repeat(len(missing) <= hold.newly_missing, len(missing), eager=True)
    return missing.is_in(held_keys.implode())


def _trim_full_reads(
    full_reads: tuple[tuple[datetime, int], ...], now: datetime
) -> tuple[tuple[datetime, int], ...]:
    """The last few, and of the others in the window those that no later row count reaches."""
    latest = [(min(time, now), count) for time, count in full_reads[-_WINDOW_FULL_READS:]]
    peaks: list[tuple[datetime, int]] = []
    for time, row_count in reversed(full_reads[:-_WINDOW_FULL_READS]):
        if now - _WINDOW <= time <= now and row_count > (peaks[0][1] if peaks else 0):
            peaks.insert(0, (time, row_count))
    return (*peaks, *latest)


def _get_window_start(full_reads: tuple[tuple[datetime, int], ...], now: datetime) -> datetime:
    return min([now - _WINDOW, *(time for time, _ in full_reads)])
