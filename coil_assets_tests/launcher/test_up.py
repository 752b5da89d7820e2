import os
import socket
import time
from contextlib import closing
from pathlib import Path

import dagster as dg
import httpx
import pytest

from coil_assets.errors import CoilSyncError
from coil_assets.launcher.child_entrypoint import is_alive
from coil_assets.launcher.supervisor import ChildProcess, stop_processes
from coil_assets.launcher.up import Platform, get_code_server_port
from coil_assets.services.dagster_client import get_dagster_directory, get_run_list_urls, launch_run
from coil_assets.store.opening import open_store
from coil_assets_tests.erp import Erp
from coil_assets_tests.servers.database import create_sqlite_database
from coil_assets_tests.servers.process import find_free_port, wait_until
from coil_assets_tests.up import Up

EAGER_ASSET = """
import dagster as dg

@dg.asset(automation_condition=dg.AutomationCondition.eager())
def total(coil_inventory):
    return coil_inventory.height
"""


def have_exited(processes):
    return not any(map(is_alive, processes))


def is_running(plant, sync_name):
    with open_store(plant.home) as store:
        return store.is_leased(sync_name)


def test_up_syncs_follows_edits_restarts_a_child_and_leaves_nothing_behind(sqlite, plant):
    erp = Erp(sqlite, plant)
    erp.configure_sync(PollInterval="30s")
    erp.add_coils("A")
    with Up(plant) as up:
        up.wait_until(lambda: up.list_partitions("coil_inventory"), "the first materialization")
        assert (list(plant.get_coils()), up.list_runs()) == (["A"], [])
        assert "already running" in plant.run_command("up").stderr

        erp.add_coils("B")
        page = launch_run(plant.home, "plant", requested_by="shipping")
        erp.configure_sync("second plant", PollInterval="30s")
        (plant.home.path / "defs").mkdir()
        (plant.home.path / "defs/total.py").write_text(EAGER_ASSET)
        (plant.home.path / "defs/broken.py").write_text("def (")
        [console] = [each for each in up.list_processes()[0].children() if "web" in each.cmdline()]
        console.kill()

        count = "SELECT * FROM coils"
        up.wait_until(lambda: len(plant.query_store(count)) == 4, "both plants to hold both coils")
        [requested_run] = [run for run in up.list_runs() if page.endswith(run["id"])]
        assert requested_run["tags"]["coil_sync/requested_by"] == "shipping"
        up.wait_until(lambda: up.log.read_text().count("The console is at") == 2, "the console")
        assert httpx.get(f"http://127.0.0.1:{up.console_port}/health", trust_env=False).is_success
        assert httpx.get(
            get_run_list_urls(plant.configuration)["plant"], trust_env=False
        ).is_success
        assert up.log.read_text().count("/sign-in?key=") == 1

        up.wait_until(lambda: len(up.list_partitions("coil_inventory")) == 2, "the second plant")
        up.wait_until(lambda: up.count_ticks("user_automation"), "the first evaluation")
        assert "defs/broken.py: SyntaxError" in up.log.read_text()
        erp.add_coils("C")
        plant.run_command("sync", "plant")
        up.wait_until(lambda: up.list_partitions("total"), "the user's asset")

        up.stop_sensor("second_plant_sensor")
        up.wait_until(lambda: not is_running(plant, "second plant"), "its last poll")
        erp.configure_sync("second plant", PollInterval="1s")
        erp.configure_sync(PollInterval="1s")
        for coil in "DE":
            erp.add_coils(coil)
            up.wait_until(lambda coil=coil: coil in plant.get_coils(), f"coil {coil}")
        assert plant.query_store("SELECT inventory FROM coils WHERE coil_id = 'D'") == [
            {"inventory": "plant"}
        ]
        processes = up.list_processes()

    assert up.process.returncode == 0
    assert have_exited(processes)
    assert get_run_list_urls(plant.configuration) == {}


def test_a_stuck_source_delays_no_other_and_children_end_when_up_is_killed(sqlite, plant, tmp_path):
    erp = Erp(sqlite, plant)
    erp.configure_sync(PollInterval="2s")
    slow = create_sqlite_database(tmp_path / "slow.db")
    plant.write_config(slow.build_connection_entry("slow"))
    erp.configure_sync("stuck", ExternalConnectionId="slow")
    plant.run_command("hold", "stuck")
    with closing(slow.connect()) as blocker, Up(plant, "--no-console") as up:
        blocker.execute("BEGIN EXCLUSIVE")
        up.list_runs()
        launch_run(plant.home, "stuck")
        up.wait_until(lambda: is_running(plant, "stuck"), "the run to start")
        for coil in "AB":
            erp.add_coils(coil)
            up.wait_until(lambda coil=coil: coil in plant.get_coils(), f"coil {coil}")
        assert [run["status"] for run in up.list_runs()] == ["STARTED"]
        processes = up.list_processes()
        up.process.kill()
        wait_until(lambda: have_exited(processes), description="the children to end")

    with dg.DagsterInstance.from_config(str(get_dagster_directory(plant.home))) as instance:
        [run] = instance.get_runs(dg.RunsFilter(tags={"coil_sync/sync": "stuck"}))
        assert any(
            "Stopping. Waiting" in entry.user_message for entry in instance.all_logs(run.run_id)
        )

    with pytest.raises(CoilSyncError, match="Dagster is not running"):
        launch_run(plant.home, "plant")


@pytest.mark.parametrize("used_option", ["--port", "--console-port"])
def test_a_port_in_use_is_named_with_its_option(plant, used_option):
    with socket.create_server(("127.0.0.1", 0)) as other:
        ports = {"--port": find_free_port(), "--console-port": find_free_port()}
        ports[used_option] = other.getsockname()[1]
        result = plant.run_command("up", *(word for pair in ports.items() for word in pair))

    assert result.exit_code == 1
    assert f"Port {ports[used_option]} cannot be used" in result.stderr
    assert f"with {used_option}." in result.stderr


def test_the_code_server_returns_to_its_first_port_whenever_that_is_free(plant):
    get_dagster_directory(plant.home).mkdir(parents=True)
    first = get_code_server_port(plant.home)

    with socket.create_server(("127.0.0.1", first)):
        assert get_code_server_port(plant.home) != first

    assert get_code_server_port(plant.home) == first


def test_the_daemon_is_restarted_when_the_clock_is_set_back(plant, tmp_path, monkeypatch):
    (tmp_path / "idle.py").write_text("import time; print('started'); time.sleep(600)")
    output = []
    daemon = ChildProcess("Dagster", ["idle"], tmp_path, dict(os.environ), output.append)
    # The clock is a day ahead until the first start.
    monkeypatch.setattr(
        "coil_assets.launcher.up.time", lambda: time.time() + (0 if output else 86400)
    )
    platform, deadline = Platform(plant.home, 0, None, print, print), time.monotonic() + 60
    daemon.start_process()
    try:
        platform._supervise_until([daemon], lambda: len(output) > 1 or time.monotonic() > deadline)
    finally:
        stop_processes([daemon])
    assert output == ["started", "started"]


def test_dagster_dev_has_the_same_settings():
    root = Path(__file__).parents[2]
    packaged = root / "coil_assets/launcher/dagster.yaml"
    assert packaged.read_text() == (root / "dagster.yaml").read_text()
