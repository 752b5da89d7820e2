"""Prunes old records every night, which Dagster never does by itself."""

from datetime import datetime, timedelta

import dagster as dg

from coil_assets.config.configuration import Configuration
from coil_assets.defs import event_log
from coil_assets.defs.asset_keys import COIL_ASSETS, get_freshness_asset_key, get_sync_asset_key
from coil_assets.defs.endpoints import get_endpoints
from coil_assets.defs.failures import report_failures
from coil_assets.defs.resource import CoilSyncResource
from coil_assets.defs.runs import Status, get_latest_run, list_runs
from coil_assets.pipeline.run import get_utc_now
from coil_assets.services.dagster_names import LOCATION, SYNC_TAG, get_dagster_names
from coil_assets.services.maintenance import prune_run_records

RUN_RETENTION = timedelta(days=7)
_HEARTBEAT_RETENTION = timedelta(hours=1)
_FINISHED = [Status.SUCCESS, Status.FAILURE, Status.CANCELED]
_PRUNE_BATCH_SIZE = 500


@dg.op
def prune(context: dg.OpExecutionContext, coil_sync: CoilSyncResource) -> None:
    with report_failures():
        context.add_output_metadata(prune_old_records(context.instance, coil_sync, get_utc_now()))


@dg.job(
    description="Removes old runs, events, ticks and run records. Coil history is kept.",
    # It has no lease, so this is what ends a killed one.
    tags={"dagster/max_runtime": 6 * 3600},
    executor_def=dg.in_process_executor,
)
def housekeeping() -> None:
    prune()


def build_housekeeping_definitions(configuration: Configuration) -> dg.Definitions:
    nightly = dg.ScheduleDefinition(
        name="nightly_housekeeping",
        job=housekeeping,
        cron_schedule="17 3 * * *",
        execution_timezone=configuration.get_plant_zone().key,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    return dg.Definitions(jobs=[housekeeping], schedules=[nightly])


def prune_old_records(
    instance: dg.DagsterInstance, coil_sync: CoilSyncResource, now: datetime
) -> dict[str, int]:
    """Returns how much was removed."""
    configuration, cutoff = coil_sync.get_configuration(), now - RUN_RETENTION
    run_count = _prune_runs(instance, configuration, cutoff)
    event_count = _prune_runless_events(instance, configuration, now)
    # Dagster prunes a sensor's ticks only when it ticks, so those of a removed sync would stay.
    # It has no public method for that.
    for state in instance.all_instigator_state():
        if state.origin.location_name == LOCATION:
            instance.purge_ticks(state.instigator_origin_id, state.selector_id, cutoff.timestamp())
    with coil_sync.open_store() as store:
        record_count = prune_run_records(store, now)
    return {"dagster_runs": run_count, "dagster_events": event_count, "run_records": record_count}


def _prune_runs(
    instance: dg.DagsterInstance, configuration: Configuration, cutoff: datetime
) -> int:
    """Keeps each sync's latest run, the runs that asset pages show, and other projects' runs."""
    all_names = get_dagster_names(configuration)
    latest = (get_latest_run(instance, names) for names in all_names.values())
    retained_run_ids = {record.dagster_run.run_id for record in latest if record}
    retained_run_ids |= event_log.list_latest_materialization_run_ids(instance)

    def is_expired(run: dg.DagsterRun) -> bool:
        origin = run.remote_job_origin
        is_own = run.tags.get(SYNC_TAG) in all_names or (
            origin and origin.location_name == LOCATION
        )
        return bool(is_own) and run.run_id not in retained_run_ids

    old = dg.RunsFilter(statuses=_FINISHED, created_before=cutoff)
    removed_count, cursor = 0, None
    while runs := list_runs(instance, old, cursor=cursor, limit=_PRUNE_BATCH_SIZE):
        expired_run_ids = [run.run_id for run in runs if is_expired(run)]
        cursor = next((run.run_id for run in reversed(runs) if not is_expired(run)), cursor)
        event_log.delete_runs(instance, expired_run_ids)
        removed_count += len(expired_run_ids)
    return removed_count


def _prune_runless_events(
    instance: dg.DagsterInstance, configuration: Configuration, now: datetime
) -> int:
    all_names, keys = get_dagster_names(configuration), list(COIL_ASSETS)
    for sync in configuration.syncs:
        if not (names := all_names[sync.name]).partition:
            keys.append(get_sync_asset_key(names))
            keys += get_endpoints(configuration, sync).get_target_names(names)
    heartbeat_keys = list(map(get_freshness_asset_key, all_names.values()))
    return event_log.delete_runless_events(
        instance, keys, now - RUN_RETENTION
    ) + event_log.delete_runless_events(instance, heartbeat_keys, now - _HEARTBEAT_RETENTION)
