"""Runs a module as `python -m` would, and ends it and its children when standard input closes.

Closing that pipe is how `up` stops a child on every system. The pipe also closes if `up` is
killed, so nothing is left holding a port or a lease.
"""

import os
import runpy
import signal
import sys
from contextlib import suppress
from itertools import filterfalse
from pathlib import Path
from threading import Lock, Thread, main_thread
from time import monotonic, sleep

import psutil

from coil_assets.services.shutdown import SHUTDOWN_TIMEOUT_SECONDS, STOP_FILE_VARIABLE

# Runs get their full timeout, and a little more to record the outcome.
DESCENDANT_TIMEOUT_SECONDS = SHUTDOWN_TIMEOUT_SECONDS + 2
STOP_TIMEOUT_SECONDS = 5

_shutdown_lock = Lock()


def _stop_on_eof(pipe: int) -> None:
    os.read(pipe, 1)
    with _shutdown_lock:
        if stop_file := os.environ.get(STOP_FILE_VARIABLE):
            with suppress(OSError):
                Path(stop_file).touch()
        children = list_descendants()
        if sys.platform == "win32":
            signal.raise_signal(signal.SIGINT)
        else:
            # Only a signal to the main thread wakes it from a wait.
            signal.pthread_kill(main_thread().ident or 0, signal.SIGINT)
        _wait_or_kill(children)
    sleep(STOP_TIMEOUT_SECONDS)
    os._exit(1)


def list_descendants() -> list[psutil.Process]:
    """The processes that a stop waits for."""
    return list(filterfalse(_is_console_host, psutil.Process().children(recursive=True)))


def _is_console_host(process: psutil.Process) -> bool:
    """Windows gives it to a process that inherits no console. It ends only after that process."""
    with suppress(psutil.Error, OSError, IndexError):
        return sys.platform == "win32" and Path(process.cmdline()[0]).name.lower() == "conhost.exe"
    return False


def _wait_or_kill(processes: list[psutil.Process]) -> None:
    """A run that is killed commits nothing."""
    deadline = monotonic() + DESCENDANT_TIMEOUT_SECONDS
    while (processes := list(filter(is_alive, processes))) and monotonic() < deadline:
        sleep(0.1)
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


if __name__ == "__main__":
    # On Windows, a thread that waits on standard input itself would block every new subprocess.
    parent_pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # A shell ignores SIGINT in its background jobs, and their children inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if previous_stop_file := os.environ.get(STOP_FILE_VARIABLE):
        Path(previous_stop_file).unlink(missing_ok=True)
    Thread(target=_stop_on_eof, args=[parent_pipe], daemon=True).start()
    del sys.argv[0]
    try:
        with suppress(KeyboardInterrupt):
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    finally:
        _shutdown_lock.acquire()
