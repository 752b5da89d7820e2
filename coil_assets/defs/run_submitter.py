"""Submits the poller's runs to Dagster, one at a time, on a thread of its own.

Each submission costs the webserver a snapshot of the job, so hundreds at once would all time out.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event

import dagster as dg

from coil_assets.defs.resource import CoilSyncResource
from coil_assets.defs.runs import get_latest_run
from coil_assets.defs.scheduling import SCHEDULED_OP_CONFIG
from coil_assets.services.dagster_client import DagsterNotRunningError
from coil_assets.services.dagster_names import REASON_TAG, DagsterNames, get_dagster_names

_LOOP_SECONDS = 0.5
_RETRY_SECONDS = 5


@dataclass
class RunSubmitter:
    coil_sync: CoilSyncResource
    instance: dg.DagsterInstance
    submit_run: Callable[..., object]
    log_error: Callable[[Exception], None]
    # By sync id: whether the run is full, and the reason for it.
    _pending_runs: dict[str, tuple[bool, str]] = field(default_factory=dict)

    def request_run(self, sync_name: str, reason: str, *, full: bool) -> None:
        self._pending_runs[sync_name] = (full, reason)

    def run_until_stopped(self, stop_requested: Event) -> None:
        while not stop_requested.wait(_RETRY_SECONDS if self._pending_runs else _LOOP_SECONDS):
            self.submit_pending_runs()

    def submit_pending_runs(self) -> None:
        """A run that cannot be submitted stays pending."""
        for sync_name in list(self._pending_runs):
            try:
                if names := get_dagster_names(self.coil_sync.get_configuration()).get(sync_name):
                    self._submit_unless_active(names)
                del self._pending_runs[sync_name]
            except DagsterNotRunningError:
                # The poller starts before the webserver.
                return
            except Exception as error:
                self.log_error(error)

    def _submit_unless_active(self, names: DagsterNames) -> None:
        """A submission that timed out may have created its run nevertheless."""
        latest = get_latest_run(self.instance, names)
        if latest is None or latest.dagster_run.is_finished:
            full, reason = self._pending_runs[names.sync]
            job_name, home = names.get_job_name(full=full), self.coil_sync.get_home()
            self.submit_run(home, names, job_name, SCHEDULED_OP_CONFIG, {REASON_TAG: reason})
