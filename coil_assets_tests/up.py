"""Test drivers for long-running commands, such as `coil-sync up` on free ports."""

import subprocess
from contextlib import suppress

import psutil

from coil_assets.services.dagster_client import get_dagster_url, query_dagster
from coil_assets.services.dagster_names import LOCATION, REPOSITORY
from coil_assets_tests.servers.process import find_free_port, wait_until

_RUNS = "{ runsOrError { ... on Runs { results { id jobName status tags { key value } } } } }"
_MATERIALIZATIONS = """
    query ($path: [String!]!) {
        assetOrError(assetKey: {path: $path}) {
            ... on Asset { assetMaterializations(limit: 10000) { partition } }
        }
    }
"""
_SENSOR = """
    query ($selector: SensorSelector!) {
        sensorOrError(sensorSelector: $selector) {
            ... on Sensor { sensorState { id ticks(statuses: [SKIPPED, SUCCESS]) { id } } }
        }
    }
"""
_STOP_SENSOR = "mutation ($id: String!) { stopSensor(id: $id) { __typename } }"


class Command:
    """A context manager around one long-lived command, whose output goes to `log`."""

    def __init__(self, plant, *arguments):
        self.plant = plant
        self.log = plant.home.path / f"{arguments[0]}.log"
        with self.log.open("a") as log:
            self.process = plant.start_command(*arguments, stdout=log, stderr=subprocess.STDOUT)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.process.wait(40)
        finally:
            self.kill_processes()

    def list_processes(self):
        if self.process.poll() is not None:
            return []
        process = psutil.Process(self.process.pid)
        return [process, *process.children(recursive=True)]

    def kill_processes(self):
        """Kill the whole process tree, simulating a power failure."""
        for process in self.list_processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def wait_until(self, condition, description, seconds=180):
        def check_condition():
            assert self.process.poll() is None, self.log.read_text()
            return condition()

        try:
            return wait_until(check_condition, seconds, description)
        except TimeoutError as error:
            error.add_note(self.log.read_text()[-5000:])
            raise


class Up(Command):
    def __init__(self, plant, *options):
        self.port, self.console_port = find_free_port(), find_free_port()
        ports = ["--port", self.port, "--console-port", self.console_port]
        super().__init__(plant, "up", *ports, *options)

    def query_dagster(self, query, **variables):
        url = self.wait_until(lambda: get_dagster_url(self.plant.home), "Dagster")
        return query_dagster(url, query, **variables)

    def list_runs(self):
        """Newest first, each with its `tags` as a dict."""
        runs = self.query_dagster(_RUNS)["runsOrError"]["results"]
        return [run | {"tags": {tag["key"]: tag["value"] for tag in run["tags"]}} for run in runs]

    def list_partitions(self, asset):
        """Those that are materialized. An asset without partitions has the partition None."""
        result = self.query_dagster(_MATERIALIZATIONS, path=asset.split("/"))["assetOrError"]
        return {event["partition"] for event in result.get("assetMaterializations", [])}

    def count_ticks(self, sensor):
        return len(self._get_sensor_state(sensor).get("ticks", []))

    def stop_sensor(self, sensor):
        self.query_dagster(_STOP_SENSOR, id=self._get_sensor_state(sensor)["id"])

    def _get_sensor_state(self, sensor):
        selector = {
            "repositoryLocationName": LOCATION,
            "repositoryName": REPOSITORY,
            "sensorName": sensor,
        }
        result = self.query_dagster(_SENSOR, selector=selector)["sensorOrError"]
        return result.get("sensorState", {})
