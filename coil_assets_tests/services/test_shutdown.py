import signal
import subprocess
from threading import Event

import pytest

from coil_assets.services.shutdown import GracefulShutdown, ShutdownTimeoutError
from coil_assets_tests.erp import Erp
from coil_assets_tests.servers.process import wait_until


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_requests_a_stop_and_the_function_finishes(signal_number):
    shutdown, previous_handler = GracefulShutdown(print), signal.getsignal(signal_number)

    def wait_for_stop():
        signal.raise_signal(signal_number)
        return shutdown.stop_requested.wait(60)

    assert shutdown.run_function(wait_for_stop)
    assert shutdown.received_signals == [signal_number]
    assert signal.getsignal(signal_number) is previous_handler


def test_the_wait_after_a_stop_file_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr("coil_assets.services.shutdown.SHUTDOWN_TIMEOUT_SECONDS", 0)
    shutdown, released = GracefulShutdown(print, tmp_path / "stop"), Event()
    shutdown.stop_file.touch()
    with pytest.raises(ShutdownTimeoutError):
        shutdown.run_function(released.wait)
    released.set()
    assert shutdown.stop_requested.is_set()


@pytest.mark.parametrize(
    ("options", "signal_number", "exit_status"),
    [(["--follow"], signal.SIGTERM, -signal.SIGTERM), ([], signal.SIGINT, 130)],
)
def test_sync_waits_for_a_blocked_run_until_a_second_signal(
    postgres, plant, options, signal_number, exit_status
):
    query = (
        "SELECT 'A' AS invcoil, 'M' AS material FROM pg_sleep(90) LIMIT @FetchSize OFFSET @Offset"
    )
    Erp(postgres, plant).configure_sync(SelectStatement=query, ChangeDetectionMethod="None")
    count_sleeping = (
        "SELECT count(*) FROM pg_stat_activity "
        "WHERE wait_event = 'PgSleep' AND datname = current_database()"
    )
    with plant.start_command(
        "sync",
        *options,
        stderr=subprocess.PIPE,
        # A shell's background job inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            wait_until(lambda: postgres.execute(count_sleeping) == [(1,)])
            process.send_signal(signal_number)
            assert any("Stopping. Waiting" in line for line in process.stderr)
            process.send_signal(signal_number)
            assert process.wait(60) == exit_status
        finally:
            process.kill()
