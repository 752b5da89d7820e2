from contextlib import closing
from datetime import timedelta
from threading import Thread
from unittest.mock import Mock

import dagster as dg
import psycopg
import pytest

from coil_assets.defs.poller import Poller
from coil_assets.errors import CoilSyncError
from coil_assets.services.dagster_client import DagsterNotRunningError
from coil_assets.services.dagster_names import POLLER_VARIABLE, REASON_TAG, get_dagster_names
from coil_assets_tests.defs.conftest import backdate_state, list_materializations
from coil_assets_tests.servers.database import create_sqlite_database
from coil_assets_tests.servers.process import wait_until


@pytest.fixture
def launched_runs():
    return []


@pytest.fixture
def poller(deployment, launched_runs, monkeypatch):
    monkeypatch.setenv(POLLER_VARIABLE, "1")
    monkeypatch.setattr("coil_assets.defs.poller._MIN_RETRY_SECONDS", 0)
    monkeypatch.setattr("coil_assets.defs.poller._RETRY_SECONDS_PER_SYNC", 0)

    def record_launch(home, names, job_name, op_config, tags):
        launched_runs.append((job_name, tags[REASON_TAG]))

    return Poller(deployment.resource, deployment.instance, submit_run=record_launch)


def poll_due_syncs(poller):
    configuration = poller.coil_sync.get_configuration()
    for sync in poller.list_due_syncs(configuration):
        poller.poll_sync(configuration, sync, get_dagster_names(configuration)[sync.name])
    poller.submitter.submit_pending_runs()


def poll_again(erp, poller):
    backdate_state(erp.plant, last_attempt_at=timedelta(minutes=6))
    poll_due_syncs(poller)


def test_a_due_sync_runs_with_no_dagster_run_and_its_sensor_reports_it(
    erp, deployment, poller, launched_runs
):
    erp.add_coils("A")
    assert not deployment.apply_tick().run_requests
    poll_due_syncs(poller)
    erp.add_coils("B")
    poll_due_syncs(poller)
    assert list(erp.plant.get_coils()) == ["A"]

    poll_again(erp, poller)

    tick = deployment.apply_tick()
    assert "1 inserted. The next poll is due at" in tick.skip_message
    assert list_materializations(tick)["coil_inventory"].metadata["dagster/row_count"].value == 2
    assert not launched_runs


def test_polls_and_ticks_share_one_login_to_a_postgresql_store(
    erp, deployment, poller, postgres, monkeypatch
):
    erp.plant.home.dotenv.write_text(f"COIL_SYNC_STORE={postgres.url}\n")
    for number in range(3):
        erp.configure_sync(f"plant-{number}")
    erp.add_coils("A")
    erp.plant.get_coils()
    monkeypatch.setattr(psycopg, "connect", Mock(wraps=psycopg.connect))

    poll_due_syncs(poller)
    assert "1 inserted" in deployment.apply_tick().skip_message

    assert psycopg.connect.call_count == 1
    assert len(erp.plant.query_store("SELECT * FROM coils")) == 4


def test_a_hold_and_a_queued_run_each_prevent_a_poll(erp, deployment, poller):
    erp.add_coils("A")
    erp.plant.run_command("hold", "plant")
    poll_due_syncs(poller)
    assert deployment.apply_tick().skip_message.startswith("On hold")
    erp.plant.run_command("ready", "plant")
    deployment.add_run(dg.DagsterRunStatus.STARTING)
    poll_due_syncs(poller)

    assert not erp.plant.get_coils()


def test_a_large_read_writes_nothing_and_is_left_to_a_run(erp, poller, launched_runs, monkeypatch):
    monkeypatch.setattr("coil_assets.defs.poller.MAX_ROWS", 2)
    erp.add_coils("A", "B", "C")

    poll_due_syncs(poller)

    assert launched_runs == [("coil_full_sync", "the read has over 2 rows")]
    assert (erp.plant.get_coils(), erp.plant.get_state().last_error) == ({}, None)


def test_workers_get_full_syncs_but_not_polls(erp, poller, launched_runs):
    poller.has_workers = True
    poll_due_syncs(poller)
    assert launched_runs == [("coil_full_sync", "a full sync is due")]
    erp.plant.run_sync()
    erp.add_coils("A")

    poll_again(erp, poller)

    assert (list(erp.plant.get_coils()), len(launched_runs)) == (["A"], 1)


def test_an_outage_launches_one_run_when_it_starts_and_one_when_it_ends(
    erp, deployment, poller, launched_runs
):
    poll_due_syncs(poller)
    erp.database.execute("ALTER TABLE coils RENAME TO hidden")
    poll_again(erp, poller)
    assert not deployment.execute_job().success
    poll_again(erp, poller)
    assert "The last attempt failed" in deployment.apply_tick().skip_message

    erp.database.execute("ALTER TABLE hidden RENAME TO coils")
    poll_again(erp, poller)

    assert [reason for _, reason in launched_runs] == ["the poll failed", "the last run failed"]


def test_a_run_is_launched_later_if_the_webserver_is_down(erp, poller, launched_runs, caplog):
    def refuse_launch(*_):
        raise DagsterNotRunningError("Dagster is not running.")

    erp.database.execute("DROP TABLE coils")
    record_launch, poller.submitter.submit_run = poller.submit_run, refuse_launch
    poll_due_syncs(poller)
    poller.submitter.submit_run = record_launch

    for _ in range(2):
        poll_due_syncs(poller)

    assert launched_runs == [("coil_full_sync", "the poll failed")]
    assert "Dagster is not running" not in caplog.text


def test_a_launch_that_timed_out_but_created_its_run_is_not_repeated(erp, deployment, poller):
    def create_run_then_time_out(*_):
        deployment.add_run(dg.DagsterRunStatus.STARTING)
        raise CoilSyncError("Dagster did not respond.")

    poller.has_workers, poller.submitter.submit_run = True, create_run_then_time_out
    for _ in range(3):
        poll_due_syncs(poller)

    assert len(deployment.instance.get_run_records()) == 1


def test_stuck_sources_delay_no_other_sync(erp, poller, tmp_path):
    slow = create_sqlite_database(tmp_path / "slow.db")
    erp.plant.write_config(slow.build_connection_entry("slow"))
    for number in range(5):
        erp.configure_sync(f"blocked-{number}", ExternalConnectionId="slow")
    erp.add_coils("A")
    erp.plant.get_coils()
    thread = Thread(target=poller.run_until_stopped)
    with closing(slow.connect()) as blocker:
        blocker.execute("BEGIN EXCLUSIVE")
        thread.start()
        try:
            wait_until(erp.plant.get_coils, description="the plant to load")
            assert not erp.plant.get_state("blocked-0").last_attempt_at
        finally:
            poller.stop_requested.set()
    thread.join()
