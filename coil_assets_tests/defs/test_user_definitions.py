import re
from pathlib import Path

import dagster as dg
import pytest

from coil_assets.defs import CoilSyncComponent, build_definitions
from coil_assets_tests.defs.test_coil_assets import get_check_results

MANUAL = Path(__file__).parents[2] / "docs/dagster.md"
BROKEN_FILES = {
    "syntax.py": ("def (", "SyntaxError"),
    "raises.py": ("\nraise ValueError('no luck')", "line 2: ValueError: no luck"),
    "exits.py": ("raise SystemExit(3)", "SystemExit"),
    "duplicate.py": ("import dagster as dg\n@dg.asset\ndef coil_inventory(): ...", "Duplicate"),
    "typo.py": ("import dagster as dg\n@dg.asset\ndef total(coil_inventry): ...", "coil_inventry"),
}


def write_manual_example(deployment):
    examples = re.findall(r"```python\n# defs/(\S+)\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    assert len(examples) == 2
    for name, text in examples:
        deployment.write_defs_file(name, text)


def test_the_manuals_asset_follows_a_change_but_not_an_idle_poll(erp, deployment):
    write_manual_example(deployment)
    erp.configure_sync(Schema="plant_rules:PlantCoil")
    erp.add_coils("A", "B", remainingft=500, heatnumber="H1")
    erp.add_coils("NO-HEAT", remainingft=5)
    checks = get_check_results(deployment.execute_job())
    definitions, cursor = deployment.definitions, None

    def count_requests():
        nonlocal cursor
        result = dg.evaluate_automation_conditions(definitions, deployment.instance, cursor=cursor)
        cursor = result.cursor
        return result.total_requested

    assert {name for name, check in checks.items() if not check.passed} == {
        "no_rejected_rows",
        "heat_number_not_nullable",
    }
    assert checks["remaining_ft_greater_than_or_equal_to"].passed
    sensor = definitions.resolve_sensor_def("user_automation")
    assert sensor.default_status == dg.DefaultSensorStatus.RUNNING
    count_requests()
    erp.plant.run_sync()
    deployment.apply_tick()
    deployment.execute_job()
    assert count_requests() == 0

    erp.update_coil("B", remainingft=40)
    erp.plant.run_sync()
    deployment.apply_tick()

    assert count_requests() == 1
    low_coils = deployment.materialize_assets("low_coils").asset_value("low_coils")
    assert low_coils["coil_id"].to_list() == ["B"]


def test_broken_files_are_reported_and_stop_neither_syncs_nor_other_files(erp, deployment):
    for name, (text, _) in BROKEN_FILES.items():
        deployment.write_defs_file(name, text)
    deployment.write_defs_file("a.py", "import dagster as dg\n@dg.asset\ndef second(first): ...")
    # It has the name of a module in the standard library.
    deployment.write_defs_file("json.py", "import dagster as dg\n@dg.asset\ndef first(): ...")

    tick = deployment.evaluate_sensor("configuration_watch")

    rows = [record.data for record in tick.asset_events[-1].metadata["problems"].records]
    problems = {row["file"].removeprefix("defs/"): row["problem"] for row in rows}
    assert problems.keys() == BROKEN_FILES.keys()
    assert all(expected in problems[name] for name, (_, expected) in BROKEN_FILES.items())
    assert deployment.definitions.resolve_assets_def("second")
    assert deployment.execute_job().success


def test_a_file_can_declare_resources_checks_and_schedules(erp, deployment):
    deployment.write_defs_file(
        "limits.py",
        """
        import dagster as dg
        from coil_assets.defs import CoilSyncResource

        @dg.asset
        def coil_count(coil_sync: CoilSyncResource, offset: dg.ResourceParam[int]) -> int:
            with coil_sync.open_store() as store:
                return offset + len(store.fetch_rows("SELECT * FROM coils"))

        daily = dg.ScheduleDefinition(name="daily", target=coil_count, cron_schedule="@daily")
        defs = dg.Definitions(assets=[coil_count], schedules=[daily], resources={"offset": 10})
        """,
    )
    deployment.write_defs_file(
        "rules.py",
        """
        import dagster as dg
        import polars as pl

        @dg.asset_check(asset="coil_inventory")
        def has_stock(coil_inventory: pl.DataFrame):
            return dg.AssetCheckResult(passed=coil_inventory.height == 1)
        """,
    )
    erp.add_coils("A")

    assert get_check_results(deployment.execute_job())["has_stock"].passed
    assert deployment.materialize_assets("coil_count").asset_value("coil_count") == 11
    assert deployment.definitions.resolve_schedule_def("daily")


def test_definitions_merge_with_a_projects_own_executor_and_io_manager(erp):
    project = dg.Definitions(
        executor=dg.multiprocess_executor, resources={"io_manager": dg.InMemoryIOManager()}
    )
    merged = dg.Definitions.merge(build_definitions(str(erp.plant.home.path)), project)
    dg.Definitions.validate_loadable(merged)


def test_the_component_is_scaffolded_and_loaded_in_another_project(erp):
    from dagster.components.testing import create_defs_folder_sandbox

    with create_defs_folder_sandbox() as sandbox:
        home = {"home": str(erp.plant.home.path)}
        path = sandbox.scaffold_component(CoilSyncComponent, scaffold_params=home)
        with sandbox.load_component_and_build_defs(path) as (_, definitions):
            assert definitions.resolve_sensor_def("plant_sensor")

        (path / "defs.yaml").write_text(
            "type: coil_assets.defs.CoilSyncComponent\nattributes: {home: nowhere}"
        )
        with (
            pytest.raises(Exception, match="CoilSyncComponent") as raised,
            sandbox.load_component_and_build_defs(path),
        ):
            pass
        assert "nowhere has no config/ directory" in str(raised.value.__cause__)
