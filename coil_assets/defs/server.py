"""Dagster's daemon, webserver and code proxy, and the poller, as one process. `up` runs it.

Apart, each would hold a copy of Dagster, of over 120 MB. The home's definitions, and so the user's
code, still load in a process of their own, which the proxy replaces on each reload.
"""

import _thread
import logging
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pkgutil import resolve_name
from threading import Event, Thread, current_thread, main_thread
from time import sleep, time
from typing import Any

import dagster as dg
import yaml

# `code-server start` stops only on this request or on a signal, which its thread cannot receive.
from dagster._grpc.client import DagsterGrpcClient

from coil_assets.defs.clock_correction import clear_future_ticks
from coil_assets.defs.poller import Poller
from coil_assets.defs.resource import CoilSyncResource
from coil_assets.launcher.instance import get_broker_url
from coil_assets.launcher.ports import HOST, is_listening
from coil_assets.services.dagster_client import get_dagster_directory
from coil_assets.services.dagster_names import LOCATION

_LOG_OPTIONS = ["--log-level", "warning"]
_POLL_SECONDS = 0.1
# The Click command behind each program. Their public entry points would all read one `sys.argv`.
_COMMANDS = {
    "dagster": "dagster._cli:cli",
    "dagster-daemon": "dagster._daemon.cli:cli",
    "dagster-webserver": "dagster_webserver.cli:cli",
}

_stopping = Event()


def run_server(port: int, code_port: int) -> None:
    """Returns on SIGINT, or when one of the services ends."""
    coil_sync, instance = CoilSyncResource(), dg.DagsterInstance.get()
    home = coil_sync.get_home()
    clear_future_ticks(instance, time())
    workspace = get_dagster_directory(home) / "workspace.yaml"
    location = {"host": HOST, "port": code_port, "location_name": LOCATION}
    workspace.write_text(yaml.safe_dump({"load_from": [{"grpc_server": location}]}), "utf-8")
    _print_package_logs()
    _leave_signals_to_main_thread()
    run_proxy = _load_command(
        "dagster", "code-server", "start", "--host", HOST, "--port", code_port,
        "--module-name", "coil_assets.definitions", "--location-name", LOCATION,
        "--use-python-environment-entry-point", *_LOG_OPTIONS,
    )  # fmt: skip
    run_webserver = _load_command(
        "dagster-webserver", "--host", HOST, "--port", port, "--workspace", workspace,
        # Or the first pages after a restart of PostgreSQL would fail.
        "--db-pool-recycle", 5, "--dagster-log-level", "warning",
    )  # fmt: skip
    run_daemon = _load_command("dagster-daemon", "run", "--workspace", workspace, *_LOG_OPTIONS)
    poller = Poller(coil_sync, instance, has_workers=bool(get_broker_url(home)))
    try:
        _start_service(run_proxy)
        # Before the definitions load, so that nothing in defs/ can delay the syncs.
        _start_service(poller.run_until_stopped)
        while not is_listening(code_port):
            sleep(_POLL_SECONDS)
        _start_service(run_webserver)
        run_daemon()
    finally:
        _stopping.set()
        poller.stop_requested.set()
        with suppress(dg.DagsterError):
            DagsterGrpcClient(code_port, host=HOST).shutdown_server()


def _load_command(name: str, *arguments: object) -> Callable[[], None]:
    command = resolve_name(_COMMANDS[name])
    return lambda: command(list(map(str, arguments)), prog_name=name)


def _start_service(service: Callable[[], None]) -> None:
    def run_then_stop_process() -> None:
        try:
            service()
        finally:
            if not _stopping.is_set():
                _thread.interrupt_main()

    Thread(target=run_then_stop_process, daemon=True).start()


def _leave_signals_to_main_thread() -> None:
    """Each command sets signal handlers when it starts, which raises on any other thread.

    None has an option to skip that, so `signal.signal` is replaced in this process.
    """
    set_handler = signal.signal

    def set_handler_if_main_thread(number: int, handler: Any) -> Any:
        is_main_thread = current_thread() is main_thread()
        return set_handler(number, handler) if is_main_thread else signal.getsignal(number)

    signal.signal = set_handler_if_main_thread  # type: ignore[assignment]


def _print_package_logs() -> None:
    logger = logging.getLogger("coil_assets")
    logger.setLevel(logging.INFO)
    logger.addHandler(logging.StreamHandler())
    logger.propagate = False


if __name__ == "__main__":
    run_server(*map(int, sys.argv[1:]))
