from datetime import timedelta

import dagster as dg

from coil_assets.defs.housekeeping import prune_old_records
from coil_assets.pipeline.run import get_utc_now


def test_old_runs_go_but_the_latest_and_the_history_stay(erp, deployment, monkeypatch):
    monkeypatch.setattr("coil_assets.defs.housekeeping._PRUNE_BATCH_SIZE", 2)
    instance, resource = deployment.instance, deployment.resource
    unfinished = deployment.add_run(dg.DagsterRunStatus.STARTED)
    for coil in "ABCD":
        erp.add_coils(coil)
        latest = deployment.execute_job()

    # A run that is neither a sync's nor from this location may be another project's.
    other = deployment.execute_job("housekeeping", None)
    assert other.success
    assert len(instance.get_runs()) == 6
    week_later = prune_old_records(instance, resource, get_utc_now() + timedelta(days=8))
    month_later = prune_old_records(instance, resource, get_utc_now() + timedelta(days=31))

    assert week_later == {"dagster_runs": 3, "dagster_events": 0, "run_records": 0}
    assert month_later == {"dagster_runs": 0, "dagster_events": 0, "run_records": 4}
    retained_run_ids = {latest.run_id, unfinished.run_id, other.run_id}
    assert {run.run_id for run in instance.get_runs()} == retained_run_ids
    assert set(instance.event_log_storage.get_all_run_ids()) <= retained_run_ids
    check = dg.AssetCheckKey(dg.AssetKey("expired_coils"), "purge_not_held")
    results = instance.event_log_storage.get_asset_check_execution_history(check, limit=10)
    assert [result.run_id for result in results] == [latest.run_id]
    assert len(erp.plant.list_json("history")) == 4


def test_old_events_without_a_run_go_but_each_partitions_latest_stay(erp, deployment):
    erp.configure_sync("quiet")
    erp.plant.run_sync("quiet")
    deployment.apply_tick("quiet_sensor")
    for coil in "ABC":
        erp.add_coils(coil)
        erp.plant.run_sync("plant")
        deployment.apply_tick()
    instance, key = deployment.instance, dg.AssetKey("coil_inventory")

    assert prune_old_records(instance, deployment.resource, get_utc_now())["dagster_events"] == 0
    removed = prune_old_records(instance, deployment.resource, get_utc_now() + timedelta(days=8))

    assert removed["dagster_events"] == 2 * 4
    events = [r.asset_materialization for r in instance.fetch_materializations(key, 10).records]
    assert [(e.partition, e.metadata["dagster/row_count"].value) for e in events] == [
        ("plant", 3),
        ("quiet", 0),
    ]
