import logging
import socket
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from coil_assets.launcher.child_entrypoint import is_alive
from coil_assets.system_service import host
from coil_assets.system_service.manager import ServiceDefinition
from coil_assets_tests.erp import Erp
from coil_assets_tests.servers.process import find_free_port, wait_until
from coil_assets_tests.servers.smtp import PASSWORD, SmtpServer


@pytest.mark.skipif(sys.platform == "win32", reason="Windows stops a service without a signal")
@pytest.mark.filterwarnings("ignore:Requiring AUTH while not requiring TLS")
def test_the_services_command_syncs_alerts_backs_up_and_stops_cleanly(plant, sqlite):
    Erp(sqlite, plant).add_coils("A", material="")
    plant.home.dotenv.write_text(f"SMTP_PASSWORD='{PASSWORD}'\n")
    command = ServiceDefinition(
        "coil-sync", plant.home, find_free_port(), find_free_port()
    ).build_command()
    log_path = host.get_log_path(plant.home)
    with SmtpServer() as smtp:
        settings = {"Notifications": smtp.build_url(), "BackupSchedule": "0 2 * * *"}
        plant.write_config({"id": "console", "type": "Console", "settings": settings})
        with subprocess.Popen(command, cwd="/", stderr=subprocess.DEVNULL) as process:
            try:
                wait_until(lambda: smtp.messages or process.poll() is not None, seconds=240)
                wait_until(lambda: "Wrote the backup" in log_path.read_text())
                descendants = psutil.Process(process.pid).children(recursive=True)
            finally:
                process.terminate()
    assert [message["Subject"] for message in smtp.messages] == [
        "Coil Sync: plant has rejected rows"
    ]
    assert process.returncode == 0
    assert wait_until(lambda: not any(map(is_alive, descendants)))
    assert len(list(plant.home.path.glob("backups/*.zip"))) == 1
    assert log_path.read_text().endswith(" Stopped.\n")
    assert "Dagster. 'coil-sync service stop --name coil-sync' stops" in log_path.read_text()


def test_a_failure_to_start_is_logged(plant):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        definition = ServiceDefinition("coil-sync", plant.home, listener.getsockname()[1], 1)
        assert subprocess.run(definition.build_command(), capture_output=True).returncode == 1
    assert "cannot be used" in host.get_log_path(plant.home).read_text()


def test_the_log_rotates_and_keeps_a_limited_number_of_files(plant, monkeypatch):
    monkeypatch.setattr(host, "MAX_LOG_BYTES", 200)
    with closing(host.create_log_handler(plant.home)) as handler:
        for number in range(100):
            handler.handle(logging.makeLogRecord({"msg": f"line {number} 100%"}))
    log_path = host.get_log_path(plant.home)
    sizes = [path.stat().st_size for path in log_path.parent.iterdir()]
    assert (len(sizes), max(sizes) <= 210) == (host.ROTATED_LOG_COUNT + 1, True)
    assert log_path.read_text().endswith("line 99 100%\n")
