import sys
from itertools import pairwise

import dagster as dg

from coil_assets.defs.asset_keys import COIL_ASSETS
from coil_assets_tests.defs.conftest import Deployment
from coil_assets_tests.erp import QUERY, Erp, make_ids


def get_asset_metadata(result):
    """Each asset's metadata."""
    materializations = (
        event.materialization for event in result.get_asset_materialization_events()
    )
    return {item.asset_key.path[-1]: item.metadata for item in materializations}


def get_check_results(result):
    return {check.check_name: check for check in result.get_asset_check_evaluations()}


def get_step_error(result):
    return result.get_step_failure_events()[0].step_failure_data.error


def test_asset_pages_show_counts_and_the_coils_that_changed(sqlite, plant_on_each_store, instance):
    erp = Erp(sqlite, plant_on_each_store)
    deployment = Deployment(plant_on_each_store, instance)
    erp.add_coils("A", "B", "C", remainingft=10, iscomplete=0)
    deployment.execute_job()
    erp.update_coil("B", iscomplete=1)

    result = deployment.execute_job()

    pages = get_asset_metadata(result)
    assert pages["coil_inventory"]["dagster/row_count"].value == 2
    assert pages["coil_inventory"]["remaining_ft"].value == 20
    [expired] = pages["expired_coils"]["changed_in_this_run"].records
    assert expired.data["coil_id"] == "B"
    assert [check.passed for check in get_check_results(result).values()] == [True] * 3


def test_previews_hold_text_as_text(erp, deployment):
    text = "<b>x</b> | **y** =1+1 '; --"
    erp.add_coils("A", description=text)

    pages = get_asset_metadata(deployment.execute_job())

    assert pages["raw_coil_pages"]["preview"].records[0].data["Description"] == text
    assert pages["coil_inventory"]["preview"].records[0].data["description"] == text
    values = [value for page in pages.values() for value in page.values()]
    assert not any(isinstance(value, dg.MarkdownMetadataValue) for value in values)


def test_each_plant_has_its_own_check_results(erp, deployment):
    erp.configure_sync("clean", SelectStatement=QUERY.replace("WHERE", "WHERE material <> '' AND"))
    erp.add_coils("A")
    erp.add_coils("B", material="")

    results = [
        get_check_results(deployment.execute_job(partition=name)) for name in ("plant", "clean")
    ]

    reject_checks = [result["no_rejected_rows"] for result in results]
    assert [(c.partition, c.passed) for c in reject_checks] == [("plant", False), ("clean", True)]
    assert reject_checks[0].metadata["rejects"].records[0].data["reasons"] == "Material is empty."


def test_a_missing_column_fails_its_check_and_the_run(erp, deployment):
    erp.configure_sync(SelectStatement=QUERY.replace("*", "invcoil, ts"))
    erp.add_coils("A")

    result = deployment.execute_job()

    assert not get_check_results(result)["required_columns"].passed
    assert "missing required column(s): Material" in get_step_error(result).message
    assert not get_asset_metadata(result)


def test_a_held_purge_fails_its_check_until_confirmed(erp, deployment):
    erp.add_coils(*make_ids(30))
    deployment.execute_job()
    erp.database.execute("DELETE FROM coils")

    assert not get_check_results(deployment.execute_job("coil_full_sync"))["purge_not_held"].passed

    confirmed = {"ops": {"coil_sync": {"config": {"full": True, "confirm_purge": True}}}}
    assert get_check_results(deployment.execute_job("coil_full_sync", run_config=confirmed))[
        "purge_not_held"
    ].passed


def test_the_job_decides_the_mode_when_a_launch_does_not(erp, deployment):
    erp.add_coils("A")
    deployment.execute_job()

    # Any config at all keeps a job's default one out, as a launch by Dagster's own command does.
    for job, mode in (("coil_full_sync", "full"), ("coil_poll", "incremental")):
        assert deployment.execute_job(job, run_config={"ops": {}}).success
        assert erp.plant.get_state().last_report["mode"] == mode


def test_a_full_sync_waits_for_purge_after(erp, deployment):
    erp.configure_sync(PurgeExpiredCoils=True)
    erp.add_coils("A", "B")
    deployment.execute_job()
    erp.delete_coils("A")
    for _ in range(2):
        deployment.execute_job("coil_full_sync")
    assert not erp.plant.get_coils()["A"]["marked_complete"]

    erp.configure_sync(PurgeExpiredCoils=True, PurgeAfter="0s")
    result = deployment.execute_job("coil_full_sync")

    assert erp.plant.get_coils()["A"]["marked_complete"]
    logged = deployment.instance.all_logs(result.run_id)
    assert any("Marking coil A as complete" in entry.user_message for entry in logged)


def test_an_unexpected_failure_is_recorded_without_its_secret(erp, deployment, monkeypatch):
    from coil_assets.errors import register_secret

    secret = "-".join(["very", "private", "words"])

    def raise_with_secret(*_):
        register_secret(secret)
        try:
            raise OSError(f"login failed for {secret}")
        except OSError as error:
            raise RuntimeError(f"giving up on {secret}") from error

    monkeypatch.setattr("coil_assets.defs.execution.run_sync", raise_with_secret)

    result = deployment.execute_job()

    assert "giving up on ***" in get_step_error(result).message
    assert secret not in repr(deployment.instance.all_logs(result.run_id))


def test_an_idle_poll_materializes_nothing_unless_the_last_run_failed(erp, deployment):
    erp.add_coils("A")
    deployment.execute_job()

    result = deployment.execute_job()

    assert (get_asset_metadata(result), len(get_check_results(result))) == ({}, 3)
    deployment.add_run(dg.DagsterRunStatus.FAILURE)
    assert len(get_asset_metadata(deployment.execute_job())) == 4


def test_a_launch_from_the_asset_graph_is_a_full_sync(erp, deployment):
    erp.add_coils("A")
    deployment.execute_job()
    keys = [key.to_user_string() for key in COIL_ASSETS]

    result = deployment.materialize_assets(*keys, partition="plant")

    assert get_asset_metadata(result)["raw_coil_pages"]["mode"].value == "full"


def test_a_failed_connection_is_one_message_with_no_stack_trace(erp, deployment):
    erp.connect(ConnectionString="Data Source=missing.db")

    error = get_step_error(deployment.execute_job())

    assert "missing.db" in error.message
    assert (list(error.stack), error.cause, error.context) == ([], None, None)
    assert getattr(sys, "tracebacklimit", None) is None


def test_each_asset_declares_the_schema_and_lineage_of_the_frame_that_it_loads(erp, deployment):
    erp.add_coils("A")
    deployment.execute_job()
    specs = {spec.key: spec.metadata for spec in deployment.definitions.resolve_all_asset_specs()}

    for parent, key in pairwise(COIL_ASSETS):
        columns = {column.name: column for column in specs[key]["dagster/column_schema"].columns}
        assert list(columns) == deployment.load_asset(key.to_user_string(), "plant").columns
        assert not columns["material"].constraints.nullable
        assert columns["remaining_ft"].constraints.nullable
        [source] = specs[key]["dagster/column_lineage"].deps_by_column["coil_id"]
        assert source.asset_key == parent
        assert source.column_name in deployment.load_asset(parent.to_user_string(), "plant").columns
