"""The service under the Service Control Manager. It needs an administrator, as Wine's user is."""

import os
import subprocess
import sys

import psutil
import pytest

from coil_assets.launcher.child_entrypoint import is_alive
from coil_assets.system_service.host import get_log_path
from coil_assets_tests.erp import Erp
from coil_assets_tests.servers.process import find_free_port, wait_until
from coil_assets_tests.servers.smtp import PASSWORD, SmtpServer

pytestmark = [
    pytest.mark.skipif(sys.platform != "win32", reason="needs the Service Control Manager"),
    pytest.mark.filterwarnings("ignore:Requiring AUTH while not requiring TLS"),
]
_TIMEOUT_SECONDS = 900


@pytest.fixture
def run_service_command(plant):
    """Returns the exit code and the output. The service is uninstalled after the test."""

    def run_command(*arguments):
        result = plant.run_command("service", *arguments, "--name", f"coil-sync-test-{os.getpid()}")
        return result.exit_code, result.output

    yield run_command
    run_command("uninstall")


def list_service_processes(plant):
    processes = psutil.process_iter(["cmdline"])
    hosts = [host for host in processes if str(plant.home.path) in (host.info["cmdline"] or [])]
    return [process for host in hosts for process in (host, *host.children(recursive=True))]


def test_the_service_installs_syncs_alerts_backs_up_stops_and_uninstalls(
    plant, sqlite, run_service_command
):
    erp, log_path = Erp(sqlite, plant), get_log_path(plant.home)
    erp.add_coils("A")
    erp.add_coils("REJECTED", material="")
    plant.home.dotenv.write_text(f"SMTP_PASSWORD='{PASSWORD}'\n")
    with SmtpServer() as smtp:
        settings = {"Notifications": smtp.build_url(), "BackupSchedule": "0 2 * * *"}
        plant.write_config({"id": "console", "type": "Console", "settings": settings})
        ports = ["--port", find_free_port(), "--console-port", find_free_port()]

        exit_code, output = run_service_command("install", *ports)

        assert exit_code == 0, output
        wait_until(lambda: smtp.messages or run_service_command("status")[0], _TIMEOUT_SECONDS)
        assert [message["Subject"] for message in smtp.messages] == [
            "Coil Sync: plant has rejected rows"
        ], log_path.read_text()
        wait_until(lambda: list(plant.home.path.glob("backups/*.zip")), _TIMEOUT_SECONDS)
    assert list(plant.get_coils()) == ["A"]
    processes = list_service_processes(plant)
    assert len(processes) > 1

    assert run_service_command("stop")[1].endswith(": stopped\n")
    wait_until(lambda: not any(map(is_alive, processes)), description="the processes to end")
    assert log_path.read_text().endswith(" Stopped.\n")
    assert run_service_command("uninstall")[0] == 0
    assert run_service_command("status")[1].endswith(": not installed\n")


def test_a_stop_does_not_wait_for_the_console_host_of_a_process():
    """A child of a service inherits no console, and so gets its own."""
    program = (
        "import psutil; from coil_assets.launcher.child_entrypoint import list_descendants; "
        "print(len(psutil.Process().children()), len(list_descendants()))"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", program], input=b"", creationflags=subprocess.CREATE_NO_WINDOW
    )
    assert output.split() == [b"1", b"0"]
