"""`sync`, `check`, `status`, `hold` and `ready`."""

import json
import subprocess
import sys
from datetime import timedelta

import pytest

from coil_assets_tests.erp import QUERY, Erp
from coil_assets_tests.servers.process import wait_until


@pytest.fixture
def erp(sqlite, plant):
    erp = Erp(sqlite, plant)
    erp.add_coils("A", "B", remainingft=10, iscomplete=0)
    return erp


def get_status(plant):
    result = plant.run_command("status", "--json")
    return json.loads(result.stdout), result.exit_code


def test_sync_prints_one_json_object_for_each_sync(erp):
    erp.configure_sync("other")
    reports = list(map(json.loads, erp.plant.run_command("sync", "--json").stdout.splitlines()))
    assert [(report["name"], report["mode"], report["inserted"]) for report in reports] == [
        ("other", "full", 2), ("plant", "full", 2),
    ]  # fmt: skip
    documented_keys = (
        "read updated unchanged rejected expired reactivated deleted purge_held warnings"
    )
    assert {*documented_keys.split(), "seconds"} < set(reports[0])


def test_a_dry_run_shows_the_changes_and_writes_nothing(erp):
    erp.plant.run_sync()
    erp.update_coil("A", remainingft=4)
    erp.delete_coils("B")
    before = erp.plant.get_coils(), erp.plant.query_store("SELECT * FROM syncs")
    assert (
        "U A  remaining_ft: 10 -> 4" in erp.plant.run_command("sync", "--full", "--dry-run").stdout
    )
    assert (erp.plant.get_coils(), erp.plant.query_store("SELECT * FROM syncs")) == before


def test_a_held_sync_runs_only_when_it_is_named(erp):
    erp.plant.run_command("hold", "plant")
    assert erp.plant.run_command("sync").stdout == ""
    assert get_status(erp.plant)[0]["status"] == "On Hold"
    assert "2 inserted" in erp.plant.run_command("sync", "PLANT").stdout
    erp.plant.run_command("ready", "plant")
    assert get_status(erp.plant)[0]["status"] == "Ready"


def test_one_failing_sync_does_not_stop_the_others_and_shows_in_status(erp):
    erp.configure_sync("bad", SelectStatement=QUERY.replace("coils", "nowhere"))
    result = erp.plant.run_command("sync")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert "2 inserted" in result.stdout
    status = erp.plant.run_command("status")
    assert status.exit_code == 3
    assert "bad: Error" in status.stdout
    assert "no such table: nowhere" in status.stdout


def test_status_reports_when_a_sync_is_overdue(erp):
    erp.plant.run_sync()
    assert get_status(erp.plant)[1] == 0
    erp.plant.clock_offset = timedelta(hours=-1)
    erp.plant.run_sync()
    status, exit_code = get_status(erp.plant)
    assert (status["overdue"], exit_code) == (True, 3)


def test_a_sync_under_a_wrong_clock_is_reported_and_followed_by_a_full_one(erp):
    erp.plant.run_sync()
    erp.plant.clock_offset = timedelta(days=30)
    erp.plant.run_sync()
    status, exit_code = get_status(erp.plant)
    assert (status["overdue"], status["next_mode"], exit_code) == (True, "full", 3)
    assert "dated in the future" in status["warnings"][-1]

    assert json.loads(erp.plant.run_command("sync", "--json").stdout)["mode"] == "full"

    status, exit_code = get_status(erp.plant)
    assert (status["next_mode"], exit_code) == ("incremental", 0)


@pytest.mark.parametrize(
    ("old", "new", "expected_message"),
    [
        ("@LastSyncValue", "ts", "must include @LastSyncValue"),
        ("LIMIT @FetchSize OFFSET @Offset", "", "End it with: LIMIT @FetchSize OFFSET @Offset"),
        ("@PlantCode", "@Plant", "Did you mean @PlantCode?"),
        ("@Offset", "@Offset; DELETE FROM coils", "only one SELECT"),
    ],
)
@pytest.mark.parametrize("command", ["check", "sync"])
def test_a_bad_statement_is_a_configuration_error(erp, command, old, new, expected_message):
    erp.configure_sync(SelectStatement=QUERY.replace(old, new))
    result = erp.plant.run_command(command)
    assert result.exit_code == 2
    assert "config/plant.json: plant: SelectStatement: " in result.stderr
    assert expected_message in result.stderr


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["sync", "plnat"], "Did you mean plant?"),
        (["sync", "--confirm-purge"], "needs --full"),
        (["reset", "plant", "--to", "soon"], "not a watermark"),
        (["history", "--since", "last week"], "not a time"),
        (["coils", "--inventory", "plnat"], "Did you mean plant?"),
        (["coils", "--format", "xlsx"], "Add --output"),
        (["status", "--home", "/nowhere"], "has no config directory"),
    ],
)
def test_bad_usage_names_the_remedy(erp, arguments, expected_message):
    result = erp.plant.run_command(*arguments)
    assert result.exit_code == 2
    assert expected_message in result.stderr


def test_check_shows_mapped_rows_and_warnings(erp):
    erp.connect(TimeZone=None)
    erp.configure_sync(FullSyncInterval="1m")
    output = erp.plant.run_command("check").stdout
    for expected in ("plant: OK", "has no TimeZone", "every sync is full", "GALV-26", "Overlap"):
        assert expected in output


def test_follow_keeps_a_quick_sync_on_time_while_another_is_stuck(erp, postgres):
    erp.configure_sync(PollInterval="100ms")
    slow_query = (
        "SELECT 'A' AS invcoil, 'M' AS material FROM pg_sleep(90) LIMIT @FetchSize OFFSET @Offset"
    )
    erp.plant.write_config(postgres.build_connection_entry("slow"))
    erp.configure_sync(
        "a-slow-one",
        ExternalConnectionId="slow",
        SelectStatement=slow_query,
        ChangeDetectionMethod="None",
    )
    with erp.plant.start_command("sync", "--follow", stdout=subprocess.DEVNULL) as process:
        try:
            for feet in (1, 2):
                erp.update_coil("A", remainingft=feet)
                wait_until(
                    lambda feet=feet: (
                        feet in [c["remaining_ft"] for c in erp.plant.list_json("coils")]
                    )
                )
            assert "a-slow-one: In Progress" in erp.plant.run_command("status").stdout
        finally:
            process.kill()


@pytest.mark.parametrize("command", ["--help", "status"])
def test_quick_commands_load_no_heavy_library(erp, command):
    erp.plant.run_sync()
    command_line = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "coil_assets",
        "--home",
        erp.plant.home.path,
    ]
    process = subprocess.run([*command_line, command], capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"polars", "sqlalchemy", "dagster", "fastapi", "alembic", "httpx"}


def test_follow_ends_quietly_when_its_output_pipe_closes(sqlite, plant):
    Erp(sqlite, plant).configure_sync(PollInterval="100ms")
    with plant.start_command(
        "sync", "--follow", "--json", stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        try:
            assert process.stdout.readline()
            process.stdout.close()
            process.wait(60)
        finally:
            process.kill()
        assert process.stderr.read() == ""


def test_a_file_that_the_system_refuses_is_one_message(sqlite, plant):
    Erp(sqlite, plant)
    plant.run_sync()
    locks = plant.home.data / "locks"
    locks.rename(plant.home.data / "elsewhere")
    locks.touch()
    result = plant.run_command("status")
    assert (result.exit_code, "locks" in result.stderr) == (1, True)
