"""Runs Dagster and the console for one home, until stopped."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Thread
from time import monotonic, sleep, time

from filelock import Timeout

from coil_assets.config.home import Home
from coil_assets.config.loading import load_configuration
from coil_assets.config.signature import compute_config_signature
from coil_assets.errors import CoilSyncError, ConfigError
from coil_assets.launcher.instance import prepare_instance
from coil_assets.launcher.ports import HOST, bind_port, is_listening
from coil_assets.launcher.supervisor import ChildProcess, stop_processes
from coil_assets.services.dagster_client import (
    get_address_path,
    get_dagster_directory,
    get_up_lock,
    reload_definitions,
)
from coil_assets.services.dagster_names import POLLER_VARIABLE
from coil_assets.services.due import MAX_CLOCK_SKEW
from coil_assets.services.shutdown import STOP_FILE_VARIABLE
from coil_assets.services.user_files import compute_defs_signature

_POLL_SECONDS = 0.5
_DAGSTER_TITLE = "Dagster"
# Otherwise the allocators of glibc and Polars keep an idle thread's peak memory.
_MEMORY_SETTINGS = {"MALLOC_ARENA_MAX": "2", "_RJEM_MALLOC_CONF": "background_thread:true"}


@dataclass
class Platform:
    home: Home
    port: int
    # None leaves the console out.
    console_port: int | None
    print_message: Callable[[str], None]
    print_diagnostic: Callable[[str], None]
    stop_instruction: str = "Ctrl-C stops everything."
    # A plain flag, because a signal handler must take no lock.
    _is_stopped: bool = False

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    def request_stop(self) -> None:
        self._is_stopped = True

    def run_until_stopped(self) -> None:
        signature = self._compute_signature()
        self._print_problems()
        with self._acquire_up_lock():
            require_free_ports(self.port, self.console_port)
            self.print_diagnostic(f"Starting Dagster. {self.stop_instruction}")
            code_port = get_code_server_port(self.home)
            environment = prepare_instance(self.home) | {POLLER_VARIABLE: "1"}
            children = self._build_child_processes(environment, code_port)
            try:
                for child in children:
                    child.start_process()
                self._supervise_until(children, until=lambda: is_listening(self.port))
                if not self._is_stopped:
                    get_address_path(self.home).write_text(self.url, encoding="utf-8")
                    self.print_message(f"Dagster is at {self.url}")
                    Thread(target=self._watch_config, args=[signature], daemon=True).start()
                self._supervise_until(children, until=lambda: False)
            finally:
                self.request_stop()
                self.print_diagnostic("Stopping.")
                get_address_path(self.home).unlink(missing_ok=True)
                stop_processes(children)

    def _build_child_processes(
        self, environment: dict[str, str], code_port: int
    ) -> list[ChildProcess]:
        # Not the home itself, where Dagster would load .env once and so miss later edits.
        directory = get_dagster_directory(self.home)
        environment = (_MEMORY_SETTINGS if sys.platform == "linux" else {}) | environment
        children = [
            ChildProcess(
                _DAGSTER_TITLE,
                ["coil_assets.defs.server", self.port, code_port],
                directory,
                environment | {STOP_FILE_VARIABLE: str(directory / "stop-requested")},
                self.print_diagnostic,
            )
        ]
        if self.console_port is not None:
            command = ["coil_assets", "web", "--port", self.console_port]
            children.append(
                ChildProcess("The console", command, directory, environment, self.print_message)
            )
        return children

    def _supervise_until(self, children: list[ChildProcess], until: Callable[[], bool]) -> None:
        clock_offset = time() - monotonic()
        while not (self._is_stopped or until()):
            previous_offset, clock_offset = clock_offset, time() - monotonic()
            is_clock_set_back = previous_offset - clock_offset > MAX_CLOCK_SKEW.total_seconds()
            for child in children:
                child.restart_if_dead()
                # The daemon's loops wait for the wall clock to reach their next time.
                if is_clock_set_back and child.title == _DAGSTER_TITLE:
                    self.print_diagnostic(f"The clock was set back. Restarting {child.title}.")
                    child.restart_process()
            sleep(_POLL_SECONDS)

    def _watch_config(self, loaded_signature: object) -> None:
        current_signature = loaded_signature
        while not self._is_stopped:
            sleep(2 * _POLL_SECONDS)
            previous_signature, current_signature = current_signature, self._compute_signature()
            # An editor may still be saving.
            if current_signature == previous_signature != loaded_signature:
                with suppress(CoilSyncError):
                    reload_definitions(self.url)
                    loaded_signature = current_signature
                    self.print_diagnostic("Loaded the edits to config/ and defs/.")
                    self._print_problems()

    def _compute_signature(self) -> object:
        return compute_config_signature(self.home), compute_defs_signature(self.home)

    def _print_problems(self) -> None:
        for problem in load_configuration(self.home).problems:
            self.print_diagnostic(f"Error: {problem.message}")

    @contextmanager
    def _acquire_up_lock(self) -> Iterator[None]:
        try:
            with get_up_lock(self.home).acquire(timeout=1):
                get_address_path(self.home).unlink(missing_ok=True)
                yield
        except Timeout:
            raise CoilSyncError(
                f"'coil-sync up' is already running for {self.home.path}. Stop that one first."
            ) from None
        except OSError as error:
            raise CoilSyncError(
                f"Cannot use {self.home.data}: {error}. Check its free space and permissions."
            ) from None


def get_code_server_port(home: Home) -> int:
    """The first one that the home had, if it is free.

    The port is part of a sensor's identity in Dagster, whose lists find no ticks under another.
    """
    port_file = get_dagster_directory(home) / "code-port.txt"
    with suppress(OSError, ValueError):
        return bind_port(int(port_file.read_text(encoding="utf-8")))
    port = bind_port(0)
    if not port_file.exists():
        port_file.write_text(str(port), encoding="utf-8")
    return port


def require_free_ports(dagster_port: int, console_port: int | None) -> None:
    if dagster_port == console_port:
        raise ConfigError("--port and --console-port must differ.")
    for option, port in (("--port", dagster_port), ("--console-port", console_port)):
        try:
            bind_port(port or 0)
        except OSError as error:
            raise CoilSyncError(
                f"Port {port} cannot be used: {str(error.strerror).partition(' (')[0]}. Stop "
                f"the program that has it, or choose another with {option}."
            ) from None
