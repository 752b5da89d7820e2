"""The base of every temporary server: its program, port, directory and process."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path


class MissingProgramError(Exception):
    """The tests skip on this, except in CI."""


def find_program(name, install_command, directories=()):
    """Looks in `directories` first, then on the PATH."""
    path = os.pathsep.join([*map(str, directories), os.environ["PATH"], "/usr/sbin"])
    if program := shutil.which(name, path=path):
        return Path(program)
    raise MissingProgramError(f"{name} is not installed. Install it: {install_command}")


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=60, description="the condition"):
    """Returns the first truthy result of `condition`."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} s for {description}.")
        time.sleep(0.05)
    return result


class Server:
    """A context manager. Subclasses define `prepare_directory`, `build_command` and `is_ready`."""

    stop_signal = signal.SIGTERM

    def __init__(self):
        self.port = find_free_port()
        self.directory = Path(tempfile.mkdtemp(prefix="coil-sync-test-"))
        self.log = self.directory / "server.log"
        self.process = None
        # Database servers refuse to run as root.
        self.user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.directory, self.user)

    def __enter__(self):
        try:
            self.prepare_directory()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.directory, ignore_errors=True)

    def prepare_directory(self):
        """Populate the directory before the first start."""

    def run(self, *command):
        process = subprocess.run(
            list(map(str, command)),
            user=self.user,
            cwd=self.directory,
            capture_output=True,
            text=True,
        )
        assert process.returncode == 0, process.stdout + process.stderr

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                list(map(str, self.build_command())),
                user=self.user,
                cwd=self.directory,
                stdout=log,
                stderr=log,
            )

        def is_started():
            assert self.process.poll() is None, self.log.read_text()
            return self.is_ready()

        wait_until(is_started, 120, type(self).__name__)

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.send_signal(self.stop_signal)
            self.process.wait(120)
