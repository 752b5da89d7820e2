"""Starts a deployment's console, and sends it requests with an admin key."""

import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection

from coil_assets_tests.servers.process import find_free_port, wait_until


@dataclass
class RunningConsole:
    pid: int
    port: int
    key: str
    startup_seconds: float = 0

    @contextmanager
    def connect(self):
        """Yield a function that GETs a path on one connection, and requires status 200."""
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            yield partial(self._send_request, connection)

    def is_serving(self):
        try:
            with self.connect() as send_request:
                send_request("/")
        except ConnectionError:
            return False
        return True

    def _send_request(self, connection, path):
        connection.request("GET", path, headers={"Authorization": f"ApiKey {self.key}"})
        response = connection.getresponse()
        while response.read(2**20):
            pass
        assert response.status == 200, (path, response.status)


@contextmanager
def serve_console(deployment):
    key = deployment.measure_command("keys", "new", "benchmark", "--group", "admin").stdout.strip()
    port, start_time = find_free_port(), time.perf_counter()
    with deployment.start_command("web", "--port", port, stdout=None) as process:
        console = RunningConsole(process.pid, port, key)
        wait_until(console.is_serving, 300, "the console")
        # The overview needs no search index, which is read in the background.
        with console.connect() as send_request:
            send_request("/coils?q=H0")
        console.startup_seconds = time.perf_counter() - start_time
        yield console
