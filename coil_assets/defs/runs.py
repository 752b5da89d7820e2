"""Finds a sync's Dagster runs, and fails those whose process is gone.

`DagsterInstance` marks no method as public that tags or ends a run, or that reads its events.
"""

from datetime import UTC, datetime
from time import time

import dagster as dg

from coil_assets.services.dagster_names import ATTEMPT_CHECKED_TAG, SYNC_TAG, DagsterNames
from coil_assets.store.base import Store
from coil_assets.store.repositories.status_queries import is_run_recorded
from coil_assets.store.repositories.sync_states import load_state, update_state

Status = dg.DagsterRunStatus

_UNFINISHED = [Status.QUEUED, Status.NOT_STARTED, Status.STARTING, Status.STARTED, Status.CANCELING]
# A live run is without its lease only between events at its very start and end.
WORKER_TIMEOUT_SECONDS = 20
_KILLED_MESSAGE = (
    "The run's process was killed, or lost the store. Nothing was half written; the next run "
    "carries on."
)


def get_worker_lease_name(sync_name: str) -> str:
    """Held for the whole step, so that a sensor can tell a slow run from a killed one."""
    return f"\0dagster {sync_name}"


def list_runs(
    instance: dg.DagsterInstance,
    runs_filter: dg.RunsFilter,
    *,
    cursor: str | None = None,
    limit: int | None = None,
) -> list[dg.DagsterRun]:
    """Newest first, from the one before the run id `cursor`."""
    records = instance.get_run_records(runs_filter, limit, cursor=cursor)
    return [record.dagster_run for record in records]


def has_previous_run_failed(instance: dg.DagsterInstance, names: DagsterNames, run_id: str) -> bool:
    runs = list_runs(instance, dg.RunsFilter(tags=dict([names.run_tag])), cursor=run_id, limit=1)
    return any(run.is_failure for run in runs)


def get_launch_time(instance: dg.DagsterInstance, run_id: str) -> datetime:
    """That of the run's first event. On SQLite, `create_timestamp` has only whole seconds."""
    [record] = instance.get_records_for_run(run_id, limit=1).records
    return datetime.fromtimestamp(record.timestamp, UTC)


def get_latest_run(instance: dg.DagsterInstance, names: DagsterNames) -> dg.RunRecord | None:
    records = instance.get_run_records(dg.RunsFilter(tags=dict([names.run_tag])), limit=1)
    return records[0] if records else None


def find_active_run(
    instance: dg.DagsterInstance, store: Store, names: DagsterNames
) -> dg.DagsterRun | None:
    """No run launcher notices a killed worker, and its run would block the sync for good."""
    unfinished = dg.RunsFilter(tags=dict([names.run_tag]), statuses=_UNFINISHED)
    active_run = None
    for run in list_runs(instance, unfinished):
        if run.status == Status.STARTED and _is_worker_dead(instance, store, names, run):
            instance.report_run_failed(run, _KILLED_MESSAGE)
            update_state(store, names.sync, last_error=_KILLED_MESSAGE)
        else:
            active_run = run
    return active_run


def record_missed_attempt(
    instance: dg.DagsterInstance, store: Store, names: DagsterNames, record: dg.RunRecord
) -> None:
    """Save the attempt time of a run that ended without saving it, so it is not repeated at once.

    This is done once per run: a later request to run now clears `last_attempt_at`.
    """
    run = record.dagster_run
    if ATTEMPT_CHECKED_TAG in run.tags or is_run_recorded(store, run.run_id):
        return
    attempted_at = load_state(store, names.sync).last_attempt_at
    if attempted_at is None or attempted_at < record.create_timestamp:
        update_state(store, names.sync, last_attempt_at=record.create_timestamp)
    instance.add_run_tags(run.run_id, {ATTEMPT_CHECKED_TAG: "true"})


def _is_worker_dead(
    instance: dg.DagsterInstance, store: Store, names: DagsterNames, run: dg.DagsterRun
) -> bool:
    # A run that a person launched may hold several syncs. The tag names the running one.
    if store.is_leased(get_worker_lease_name(run.tags.get(SYNC_TAG, names.sync))):
        return False
    last_events = instance.get_records_for_run(run.run_id, limit=1, ascending=False).records
    return all(abs(time() - record.timestamp) > WORKER_TIMEOUT_SECONDS for record in last_events)
