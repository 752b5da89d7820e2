"""Runs due syncs in a long-lived process, since starting a Dagster run takes longer than a poll.

It takes only syncs that write nothing but the store, and their sensors report the results. It
launches a Dagster run for a large read, and when a sync starts or stops failing.
"""

import logging
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import cached_property, partial
from threading import Event, Thread
from time import monotonic

import dagster as dg

# Only GraphQL tells publicly which sensors are stopped, and polls must not wait for the webserver.
from dagster._core.scheduler.instigation import InstigatorStatus

from coil_assets.config.configuration import Configuration, Sync
from coil_assets.defs.cadence import writes_only_to_store
from coil_assets.defs.endpoints import list_written_tables
from coil_assets.defs.resource import CoilSyncResource
from coil_assets.defs.run_submitter import RunSubmitter
from coil_assets.defs.runs import Status, find_active_run, list_runs
from coil_assets.defs.scheduling import DueSync, wait_if_due
from coil_assets.errors import CoilSyncError, SyncBusyError, describe_failure
from coil_assets.pipeline.run import RunOptions, RunStoppedError, WorkFoundError, get_utc_now
from coil_assets.services.dagster_client import (
    get_dagster_url,
    reload_definitions,
    submit_run,
)
from coil_assets.services.dagster_names import (
    LOCATION,
    PARTITION_TAG,
    SYNC_TAG,
    DagsterNames,
    get_dagster_names,
)
from coil_assets.services.due import get_next_due
from coil_assets.services.runner import run_sync
from coil_assets.store.base import Store
from coil_assets.store.opening import open_store
from coil_assets.store.repositories.sync_states import SyncState, load_states

# A larger read gets a process of its own, which returns its memory when it ends.
MAX_ROWS = 50_000
_LOOP_SECONDS = 1
_MAINTENANCE_SECONDS = 15
# Polls share one interpreter and one store, so more at once only slow each other down. A poll
# stops counting as busy when its source, or later the store, has kept it waiting this long.
_MAX_BUSY_POLLS = 2
_SOURCE_WAIT_SECONDS = 1
_STORE_WAIT_SECONDS = 30
_BUSY_CHECK_SECONDS = 0.2
_MAX_THREADS = 64
# A sync that was due but did not run waits this long for each sync there is, or the minimum.
_RETRY_SECONDS_PER_SYNC = 0.05
_MIN_RETRY_SECONDS = 2

_logger = logging.getLogger(__name__)


@dataclass
class Poller:
    coil_sync: CoilSyncResource
    instance: dg.DagsterInstance
    # If so, they get every full sync.
    has_workers: bool = False
    submit_run: Callable[..., object] = submit_run
    stop_requested: Event = field(default_factory=Event)
    _polls: dict[str, Future[None]] = field(default_factory=dict)
    _busy_until: dict[str, float] = field(default_factory=dict)
    _retry_times: dict[str, float] = field(default_factory=dict)
    _loaded_tables: list[list[str]] | None = None
    _last_error: str | None = None

    @cached_property
    def submitter(self) -> RunSubmitter:
        return RunSubmitter(self.coil_sync, self.instance, self.submit_run, self._log_error)

    def run_until_stopped(self) -> None:
        Thread(
            target=self.submitter.run_until_stopped, args=[self.stop_requested], daemon=True
        ).start()
        checked_at = monotonic()
        self._loaded_tables = _list_table_sets(self.coil_sync.get_configuration())
        with ThreadPoolExecutor(_MAX_THREADS, "poll") as executor:
            while not self.stop_requested.is_set():
                try:
                    configuration = self.coil_sync.get_configuration()
                    self._start_polls(executor, configuration)
                    if monotonic() - checked_at > _MAINTENANCE_SECONDS:
                        checked_at = monotonic()
                        self._fail_dead_runs(configuration)
                        self._reload_if_tables_differ(configuration)
                except Exception as error:
                    self._log_error(error)
                self.stop_requested.wait(_LOOP_SECONDS)

    def list_due_syncs(self, configuration: Configuration) -> list[Sync]:
        with open_store(configuration.home, reuse_session=True) as store:
            states, now = load_states(store), get_utc_now()
        due_syncs = []
        for sync in filter(writes_only_to_store, configuration.syncs):
            state = states.get(sync.name) or SyncState(sync.name)
            if state.is_on_hold(sync.enabled) or self._retry_times.get(sync.name, 0) > monotonic():
                continue
            zone = configuration.get_plant_zone(sync)
            due = get_next_due(sync.settings.run_schedule, state, zone, now)
            if due and due.at <= now:
                due_syncs.append(sync)
        if not due_syncs:
            return []
        names, stopped = get_dagster_names(configuration), self._list_stopped_sensors()
        return [sync for sync in due_syncs if names[sync.name].sensor_name not in stopped]

    def poll_sync(self, configuration: Configuration, sync: Sync, names: DagsterNames) -> None:
        """Run `sync` if it is still due, here or as a Dagster run."""
        delay = max(_MIN_RETRY_SECONDS, len(configuration.syncs) * _RETRY_SECONDS_PER_SYNC)
        self._retry_times[sync.name] = monotonic() + delay
        try:
            with open_store(configuration.home, reuse_session=True) as store:
                due = wait_if_due(self.instance, configuration, sync, names, store)
                if isinstance(due, DueSync):
                    self._run_or_defer(configuration, sync, store, due)
        except Exception as error:
            self._log_error(error)

    def _run_or_defer(
        self, configuration: Configuration, sync: Sync, store: Store, due: DueSync
    ) -> None:
        report = due.state.last_report
        is_large = report.get("mode") == "full" and report.get("read", 0) > MAX_ROWS
        if due.is_full and (self.has_workers or is_large):
            reason: str | None = "a full sync is due"
        else:
            reason = self._run_here(configuration, sync, store, due)
        if reason:
            self.submitter.request_run(sync.name, reason, full=due.is_full)

    def _run_here(
        self, configuration: Configuration, sync: Sync, store: Store, due: DueSync
    ) -> str | None:
        """Returns why a Dagster run must follow, if one must."""
        options = RunOptions(
            is_routine=True,
            stop_requested=self.stop_requested,
            progress=partial(self._track_progress, sync.name),
        )
        try:
            report = run_sync(configuration, sync, store, options)
        except SyncBusyError, RunStoppedError:
            return None
        except WorkFoundError as error:
            return str(error)
        except Exception as error:
            _logger.error("%s: %s", sync.name, describe_failure(error))
            # Only a run can turn an asset red, or set off a run failure sensor.
            has_failed_run = due.latest_run and due.latest_run.is_failure
            return None if has_failed_run else "the poll failed"
        self._retry_times.pop(sync.name, None)
        self._last_error = None
        if report.changed:
            _logger.info("%s: %s sync: %s", sync.name, report.mode, report.format_summary())
        return "the last run failed" if due.latest_run and due.latest_run.is_failure else None

    def _start_polls(self, executor: ThreadPoolExecutor, configuration: Configuration) -> None:
        self._polls = {name: poll for name, poll in self._polls.items() if not poll.done()}
        syncs = [s for s in self.list_due_syncs(configuration) if s.name not in self._polls]
        names = get_dagster_names(configuration) if syncs else {}
        for sync in syncs:
            while len(busy_polls := self._list_busy_polls()) >= _MAX_BUSY_POLLS:
                wait(busy_polls, _BUSY_CHECK_SECONDS, FIRST_COMPLETED)
            if self.stop_requested.is_set():
                return
            self._busy_until[sync.name] = monotonic() + _SOURCE_WAIT_SECONDS
            poll = executor.submit(self.poll_sync, configuration, sync, names[sync.name])
            self._polls[sync.name] = poll

    def _list_busy_polls(self) -> list[Future[None]]:
        return [
            poll
            for name, poll in self._polls.items()
            if not poll.done() and monotonic() < self._busy_until[name]
        ]

    def _track_progress(self, sync_name: str, stage: str, row_count: int) -> None:
        """First called when the source has returned its rows."""
        if row_count > MAX_ROWS:
            raise WorkFoundError(f"the read has over {MAX_ROWS:,} rows")
        self._busy_until[sync_name] = monotonic() + _STORE_WAIT_SECONDS

    def _list_stopped_sensors(self) -> set[str]:
        return {
            state.instigator_name
            for state in self.instance.all_instigator_state(
                instigator_statuses={InstigatorStatus.STOPPED}
            )
            if state.origin.location_name == LOCATION
        }

    def _fail_dead_runs(self, configuration: Configuration) -> None:
        """Also those of syncs that are not due, which would block a run that a user launches."""
        runs = list_runs(self.instance, dg.RunsFilter(statuses=[Status.STARTED]))
        tags = {(key, run.tags.get(key)) for run in runs for key in (SYNC_TAG, PARTITION_TAG)}
        for names in get_dagster_names(configuration).values() if runs else ():
            if names.run_tag in tags:
                with open_store(configuration.home, reuse_session=True) as store:
                    find_active_run(self.instance, store, names)

    def _reload_if_tables_differ(self, configuration: Configuration) -> None:
        """Each table that a pattern in `Tables` has come to match gets an asset."""
        tables = _list_table_sets(configuration)
        if tables != self._loaded_tables and (url := get_dagster_url(configuration.home)):
            self._loaded_tables = tables
            Thread(target=self._reload_definitions, args=[url], daemon=True).start()

    def _reload_definitions(self, url: str) -> None:
        try:
            reload_definitions(url)
        except CoilSyncError:
            self._loaded_tables = None

    def _log_error(self, error: Exception) -> None:
        """A store that is down fails every sync every second, with one message."""
        if (message := describe_failure(error)) != self._last_error:
            _logger.error("%s", message)
        self._last_error = message


def _list_table_sets(configuration: Configuration) -> list[list[str]]:
    syncs = (sync for sync in configuration.syncs if getattr(sync.settings, "tables", None))
    return [sorted(list_written_tables(configuration, sync)) for sync in syncs]
