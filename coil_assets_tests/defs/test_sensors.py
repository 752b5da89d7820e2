from datetime import timedelta
from uuid import uuid4

import dagster as dg
import pytest

from coil_assets.defs.runs import get_worker_lease_name
from coil_assets.pipeline.run import get_utc_now
from coil_assets.services.runner import run_sync
from coil_assets.store.opening import open_store
from coil_assets.store.repositories.sync_states import request_full_sync, update_state
from coil_assets_tests.defs.conftest import backdate_state


@pytest.fixture
def due_poll(erp, deployment):
    """A plant that has been loaded through Dagster, and whose next poll is due."""
    erp.add_coils("A")
    [first] = deployment.evaluate_sensor().run_requests
    assert first.job_name == "coil_full_sync"
    assert deployment.execute_request(first).success
    backdate_state(erp.plant, last_attempt_at=timedelta(minutes=6))


@pytest.mark.usefixtures("due_poll")
class TestADuePoll:
    def test_launches_no_run_when_idle_but_counts_as_a_poll(self, deployment):
        assert "no changes" in deployment.evaluate_sensor().skip_message
        assert "The next poll is due at" in deployment.evaluate_sensor().skip_message

    def test_leaves_a_change_to_a_run(self, erp, deployment):
        erp.update_coil("A", storelocation="LINE-1")

        [request] = deployment.evaluate_sensor().run_requests

        assert request.job_name == "coil_poll"
        assert erp.plant.get_coils()["A"]["store_location"] is None
        deployment.execute_request(request)
        assert erp.plant.get_coils()["A"]["store_location"] == "LINE-1"

    def test_leaves_a_failure_to_a_run_that_records_it(self, erp, deployment):
        erp.database.execute("DROP TABLE coils")

        [request] = deployment.evaluate_sensor().run_requests

        assert not deployment.execute_request(request).success
        assert "coils" in erp.plant.get_state().last_error
        assert "is due at" in deployment.evaluate_sensor().skip_message

    def test_is_retried_at_once_when_its_attempt_time_is_cleared(self, erp, deployment):
        erp.database.execute("DROP TABLE coils")
        deployment.execute_job()
        for add_unrecorded_failure in (False, True):
            if add_unrecorded_failure:
                deployment.add_run(dg.DagsterRunStatus.FAILURE)
            assert "is due at" in deployment.evaluate_sensor().skip_message
            with open_store(erp.plant.home) as store:
                update_state(store, "plant", last_attempt_at=None, last_full_at=None)

            assert [request.job_name for request in deployment.evaluate_sensor().run_requests] == [
                "coil_full_sync"
            ]

    @pytest.mark.parametrize("column", ["last_success_at", "last_full_at", "ready_at"])
    def test_is_full_once_after_the_clock_is_corrected(self, erp, deployment, column):
        backdate_state(erp.plant, last_attempt_at=timedelta(), **{column: timedelta(days=-30)})

        [request] = deployment.evaluate_sensor().run_requests

        assert deployment.execute_request(request).success
        assert erp.plant.get_state().last_report["mode"] == "full"
        assert "The next poll is due at" in deployment.evaluate_sensor().skip_message

    def test_is_canceled_if_the_sync_is_held_while_it_is_queued(self, erp, deployment):
        erp.add_coils("B")
        [request] = deployment.evaluate_sensor().run_requests
        erp.plant.run_command("hold", "plant")

        result = deployment.execute_request(request)

        assert (
            deployment.instance.get_run_by_id(result.run_id).status == dg.DagsterRunStatus.CANCELED
        )
        assert (list(erp.plant.get_coils()), erp.plant.get_state().last_error) == (["A"], None)
        erp.plant.run_command("ready", "plant")
        assert deployment.evaluate_sensor().run_requests

    @pytest.mark.parametrize("is_held_first", [False, True])
    def test_from_the_ui_is_canceled_only_by_a_hold_after_its_launch(
        self, erp, deployment, is_held_first
    ):
        erp.add_coils("B")
        run_id = str(uuid4())
        if is_held_first:
            erp.plant.run_command("hold", "plant")
        deployment.instance.report_engine_event("Queued.", job_name="coil_full_sync", run_id=run_id)
        if not is_held_first:
            erp.plant.run_command("hold", "plant")

        deployment.execute_job("coil_full_sync", run_id=run_id)

        status = deployment.instance.get_run_by_id(run_id).status.value
        expected = ("SUCCESS", ["A", "B"]) if is_held_first else ("CANCELED", ["A"])
        assert (status, sorted(erp.plant.get_coils())) == expected

    def test_is_full_at_once_when_another_sync_requests_it(self, erp, deployment):
        assert "no changes" in deployment.evaluate_sensor().skip_message
        with open_store(erp.plant.home) as store:
            request_full_sync(store, ["plant"], get_utc_now())

        [request] = deployment.evaluate_sensor().run_requests

        assert deployment.execute_request(request).success
        assert erp.plant.get_state().last_report["mode"] == "full"

    def test_is_canceled_when_it_stops_on_request(self, erp, deployment, monkeypatch):
        def run_after_stop(configuration, sync, store, options):
            options.stop_requested.set()
            return run_sync(configuration, sync, store, options)

        monkeypatch.setattr("coil_assets.defs.execution.run_sync", run_after_stop)
        erp.add_coils("B")

        run = deployment.instance.get_run_by_id(deployment.execute_job().run_id)

        assert (run.status, erp.plant.get_state().last_error) == (
            dg.DagsterRunStatus.CANCELED,
            None,
        )

    def test_waits_while_on_hold(self, erp, deployment):
        erp.plant.run_command("hold", "plant")
        assert deployment.evaluate_sensor().skip_message.startswith("On hold")

    def test_waits_for_a_queued_run_of_its_own_plant_only(self, deployment):
        deployment.add_run(dg.DagsterRunStatus.STARTING, partition="another")
        deployment.add_run(dg.DagsterRunStatus.STARTING)
        assert "under way" in deployment.evaluate_sensor().skip_message

    def test_is_full_once_even_if_asked_for_twice(self, erp, deployment):
        backdate_state(erp.plant, last_full_at=timedelta(days=2))

        [request] = deployment.evaluate_sensor().run_requests

        modes = []
        for _ in range(2):
            deployment.execute_request(request)
            modes.append(erp.plant.get_state().last_report["mode"])
        assert (request.job_name, modes) == ("coil_full_sync", ["full", "incremental"])

    def test_fails_a_started_run_only_once_its_lease_has_lapsed(self, erp, deployment, monkeypatch):
        run = deployment.add_run(dg.DagsterRunStatus.STARTED)
        deployment.instance.report_engine_event("Started.", run)
        assert "under way" in deployment.evaluate_sensor().skip_message
        monkeypatch.setattr("coil_assets.defs.runs.WORKER_TIMEOUT_SECONDS", 0)
        with (
            open_store(erp.plant.home) as store,
            store.acquire_lease(get_worker_lease_name("plant")),
        ):
            assert "under way" in deployment.evaluate_sensor().skip_message

        assert "is due at" in deployment.evaluate_sensor().skip_message

        assert deployment.instance.get_run_by_id(run.run_id).is_failure
        assert "killed" in erp.plant.get_state().last_error
        erp.configure_sync(PollInterval="1s")
        assert deployment.evaluate_sensor().run_requests


def test_a_full_sync_schedule_is_in_the_plants_zone_and_obeys_the_due_rule(erp, deployment):
    erp.connect(TimeZone="America/Chicago")
    erp.configure_sync(FullSyncSchedule="30 2 * * *")
    deployment.execute_job()
    repository = deployment.definitions.get_repository_def()
    schedule = repository.get_schedule_def("plant_full_sync")

    def get_requests():
        context = dg.build_schedule_context(deployment.instance, repository_def=repository)
        return schedule.evaluate_tick(context).run_requests

    assert schedule.execution_timezone == "America/Chicago"
    assert not get_requests()
    backdate_state(erp.plant, last_full_at=timedelta(days=2), last_attempt_at=timedelta(days=2))
    assert [request.partition_key for request in get_requests()] == ["plant"]
