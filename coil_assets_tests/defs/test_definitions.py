from unittest.mock import Mock

import dagster as dg
import pytest

from coil_assets.config.home import Home
from coil_assets.defs import build_definitions
from coil_assets.defs.asset_keys import ALL_COIL_SOURCES
from coil_assets.defs.coil_assets import MAX_DIRECT_SOURCES

COPY = {
    "id": "coil copy",
    "type": "TableSync",
    "settings": {
        "Source": {"ExternalConnectionId": "store", "Table": "coils"},
        "Target": {"ExternalConnectionId": "erp", "Table": "copied"},
        "IdentifiedBy": ["inventory", "coil_id"],
    },
}


def test_a_directory_that_is_not_a_home_still_loads(tmp_path):
    dg.Definitions.validate_loadable(build_definitions(Home(tmp_path)))


@pytest.mark.parametrize("name", ["plant.1", "Müller [2], ost..."])
def test_any_id_can_be_run(erp, deployment, name):
    erp.plant.write_config(COPY | {"id": f"{name}."})
    (erp.plant.home.config / "plant.json").unlink()
    for sync_id in (name, "plant-1"):
        erp.configure_sync(sync_id)
    erp.add_coils("A")

    for sensor in deployment.definitions.sensors:
        for request in deployment.evaluate_sensor(sensor.name).run_requests:
            assert deployment.execute_request(request).success

    assert {row["inventory"] for row in erp.plant.query_store("SELECT * FROM coils")} == {
        name,
        "plant-1",
    }


def test_no_id_or_schedule_can_stop_the_definitions_from_loading(erp, deployment):
    for name in ("coils", "coil_sync", "configuration", "housekeeping", "input", "1"):
        erp.plant.write_config(COPY | {"id": name})
    for number, cron in enumerate(["0 2 LW * *", "0 2 * * 5L", "0 2 * * 1#2", "0 2 * * SUN"]):
        erp.configure_sync(f"plant-{number}", FullSyncSchedule=cron)

    assert not erp.plant.configuration.problems
    dg.Definitions.validate_loadable(deployment.definitions)


def test_another_sync_type_runs_between_its_source_and_target(erp, deployment):
    erp.plant.write_config(COPY)
    erp.add_coils("A")
    deployment.execute_job()

    [request] = deployment.evaluate_sensor("coil_copy_sensor").run_requests

    assert deployment.execute_request(request).success
    assert erp.database.execute("SELECT coil_id FROM copied") == [("A",)]
    parents = {
        spec.key.to_user_string(): [dep.asset_key.to_user_string() for dep in spec.deps]
        for spec in deployment.definitions.resolve_all_asset_specs()
    }
    assert parents["raw_coil_pages"] == ["sources/erp"]
    assert parents["syncs/coil_copy"] == ["coil_inventory"]
    assert parents["targets/coil_copy/erp_copied"] == ["syncs/coil_copy"]


def test_a_run_looks_up_one_parent_however_many_sources_the_plants_have(
    erp, deployment, monkeypatch
):
    for number in range(MAX_DIRECT_SOURCES):
        erp.plant.write_config(erp.database.build_connection_entry(f"erp-{number}"))
        erp.configure_sync(f"plant-{number}", ExternalConnectionId=f"erp-{number}")
    erp.add_coils("A")
    fetch_observations = Mock(wraps=deployment.instance.fetch_observations)
    monkeypatch.setattr(deployment.instance, "fetch_observations", fetch_observations)

    assert deployment.execute_job().success

    assert [call.args[0] for call in fetch_observations.call_args_list] == [ALL_COIL_SOURCES]
    group = deployment.definitions.resolve_asset_graph().get(ALL_COIL_SOURCES)
    assert len(group.parent_keys) == MAX_DIRECT_SOURCES + 1


def test_a_broken_file_is_reported_once_and_stops_no_other_sync(erp, deployment):
    broken = erp.plant.home.config / "broken.yaml"
    broken.write_text("id: [")

    tick = deployment.evaluate_sensor("configuration_watch")

    assert "config/broken.yaml" in tick.skip_message
    assert not tick.asset_events[-1].passed
    assert not deployment.evaluate_sensor("configuration_watch", tick.cursor).asset_events
    assert deployment.execute_job().success
    broken.unlink()
    assert deployment.evaluate_sensor("configuration_watch", tick.cursor).asset_events[-1].passed
