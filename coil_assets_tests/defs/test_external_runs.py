import os
from datetime import timedelta
from time import time

import dagster as dg
from hypothesis import given
from hypothesis import strategies as st

from coil_assets.config.sync import RunSchedule
from coil_assets.defs.freshness import get_fail_window, is_heartbeat_due
from coil_assets.pipeline.run import get_utc_now
from coil_assets.store.repositories.sync_states import SyncState
from coil_assets_tests.defs.conftest import list_materializations
from coil_assets_tests.defs.test_definitions import COPY


def get_check_states(tick):
    events = (event for event in tick.asset_events if isinstance(event, dg.AssetCheckEvaluation))
    return {event.check_name: event.passed for event in events}


def test_syncs_from_the_command_line_show_once_on_the_assets(erp, deployment):
    erp.add_coils("A", "B")
    erp.plant.run_command("sync")
    first = list_materializations(deployment.apply_tick())
    assert first["coil_inventory"].metadata["dagster/row_count"].value == 2
    assert first["coil_inventory"].partition == "plant"
    assert len(first) == 5

    erp.plant.run_command("sync")
    assert not deployment.apply_tick().asset_events

    for coil in "AB":
        erp.update_coil(coil, remainingft=1)
        erp.plant.run_command("sync")
    # An idle run in between must not hide them.
    deployment.execute_job()
    metadata = list_materializations(deployment.apply_tick())["coil_inventory"].metadata
    assert metadata["updated"].value == 2
    assert not deployment.apply_tick().asset_events


def test_a_dagster_run_is_not_reported_twice(erp, deployment):
    for coil in "AB":
        erp.add_coils(coil)
        deployment.execute_job()
        assert "coil_inventory" not in list_materializations(deployment.apply_tick())


def test_a_reject_changes_the_check_and_materializes_nothing(erp, deployment):
    erp.plant.run_sync()
    deployment.apply_tick()
    erp.add_coils("A", material="")
    erp.plant.run_sync()

    tick = deployment.apply_tick()

    assert (list_materializations(tick), get_check_states(tick)["no_rejected_rows"]) == ({}, False)
    key = dg.AssetCheckKey(dg.AssetKey("validated_coils"), "no_rejected_rows")
    [status] = deployment.instance.event_log_storage.get_asset_check_partition_info([key])
    assert (status.is_current, status.latest_execution_status.value) == (True, "FAILED")


def test_reports_continue_after_the_clock_is_corrected(erp, deployment):
    erp.add_coils("A")
    erp.plant.run_sync(clock=lambda: get_utc_now() + timedelta(days=30))
    deployment.apply_tick()
    erp.add_coils("B")
    erp.plant.run_sync()

    metadata = list_materializations(deployment.apply_tick())["coil_inventory"].metadata

    assert metadata["dagster/row_count"].value == 2


def test_another_type_of_sync_shows_on_its_asset_and_target(erp, deployment):
    erp.plant.write_config(COPY)
    erp.add_coils("A")
    erp.plant.run_command("sync", "plant")
    erp.plant.run_command("sync", "coil copy")

    assert list_materializations(deployment.apply_tick("coil_copy_sensor")).keys() == {
        "syncs/coil_copy",
        "targets/coil_copy/erp_copied",
        "freshness/coil_copy",
    }


def test_a_failing_plant_sends_no_heartbeat_while_its_neighbour_does(erp, deployment):
    erp.configure_sync("stalled")
    for name in ("plant", "stalled"):
        erp.plant.run_sync(name)
    erp.configure_sync("stalled", SelectStatement="SELECT nothing")
    erp.plant.run_command("sync", "stalled")

    assert "freshness/plant" in list_materializations(deployment.apply_tick())
    assert "freshness/stalled" not in list_materializations(deployment.apply_tick("stalled_sensor"))
    specs = {spec.key.path[-1]: spec for spec in deployment.definitions.resolve_all_asset_specs()}
    assert specs["stalled"].freshness_policy.fail_window.to_timedelta() < timedelta(minutes=15)


@given(
    poll_seconds=st.integers(1, 3600), tick_seconds=st.integers(5, 250), offset=st.integers(0, 250)
)
def test_freshness_holds_while_polls_succeed_and_lapses_once_they_stop(
    poll_seconds, tick_seconds, offset
):
    schedule, tick = RunSchedule(timedelta(seconds=poll_seconds)), timedelta(seconds=tick_seconds)
    window, start = get_fail_window(schedule, tick), get_utc_now()
    # The daemon's loop delays each tick by up to five seconds.
    step = tick + timedelta(seconds=5)
    last_poll_at, heartbeat_at = start + 3 * window, None
    now = start + timedelta(seconds=offset)
    while now < last_poll_at + 2 * window:
        poll_count = (min(now, last_poll_at) - start) // schedule.every
        state = SyncState("plant", last_success_at=start + poll_count * schedule.every)
        if now < last_poll_at and heartbeat_at:
            assert now - heartbeat_at < window
        if is_heartbeat_due(schedule, state, heartbeat_at, now):
            heartbeat_at = now
        now += step
    assert now - heartbeat_at > window


def test_a_fail_window_is_whole_seconds_as_dagsters_graphql_schema_requires():
    window = get_fail_window(RunSchedule(timedelta(minutes=1)), timedelta(seconds=8.8))

    assert window == timedelta(seconds=239)


def test_a_file_sync_is_a_partition_that_sends_no_heartbeat_once_its_file_is_stale(
    plant, deployment
):
    path = plant.home.path / "stock.csv"
    path.write_text("InvCoil,Material\n007,GALV\n")
    os.utime(path, (time() - 3 * 86400,) * 2)
    plant.write_config({"id": "plant", "type": "FileCoilSyncer", "settings": {"Path": path.name}})
    for _ in range(2):
        plant.run_sync()

    materializations = list_materializations(deployment.apply_tick())

    assert materializations["coil_inventory"].partition == "plant"
    assert "freshness/plant" not in materializations
    assert deployment.load_asset("raw_coil_pages", "plant")["InvCoil"].to_list() == ["007"]
