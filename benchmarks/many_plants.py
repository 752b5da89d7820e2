"""Many small plants that poll each minute under `coil-sync up`: load time, idle cost and latency.

`python -m benchmarks.many_plants` takes about three minutes. With `--plants 500 --workers 2`, the
store is PostgreSQL, Celery workers do first loads, and it takes about eight. Each load is a Dagster
run, so only 20 are left to the workers unless `--worker-loads` is set.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
from collections import Counter
from contextlib import ExitStack, suppress
from datetime import timedelta
from itertools import batched
from math import ceil
from pathlib import Path
from statistics import median
from time import monotonic, sleep

import psutil

from coil_assets.pipeline.run import get_utc_now
from coil_assets.services.dagster_names import LOCATION, REPOSITORY
from coil_assets.store.opening import open_store
from coil_assets.store.repositories.sync_states import load_states
from coil_assets_tests.erp import Erp, make_ids
from coil_assets_tests.plant import Plant
from coil_assets_tests.servers.database import create_sqlite_database
from coil_assets_tests.servers.postgresql import PostgresServer
from coil_assets_tests.servers.redis import RedisServer
from coil_assets_tests.up import Command, Up

COILS_PER_PLANT = 200
POLL_INTERVAL = timedelta(minutes=1)
RUNS_PER_WORKER = 2
_CHANGED_PLANT_COUNT = 10
_TIMEOUT_SECONDS = 3600
_MARGIN = timedelta(seconds=3)
_WORKERS, _POSTGRESQL = "the workers", "PostgreSQL"
# By an argument in the command line of one of the processes of `up`.
_ROLES = {
    "up": "the supervisor",
    "web": "the console",
    "coil_assets.defs.server": "the poller, daemon and UI",
}
_RUN_TIMES = "{ runsOrError { ... on Runs { results { status startTime endTime } } } }"
_SENSORS = """
    query ($location: String!, $repository: String!) {
        sensorsOrError(
            repositorySelector: {repositoryLocationName: $location, repositoryName: $repository}
        ) {
            ... on Sensors {
                results { name minIntervalSeconds sensorState { ticks(limit: 1) { timestamp } } }
            }
        }
    }
"""


def run_suite(benchmark):
    plant_count = max(benchmark.row_count // 10_000, 2)
    for line in measure_plants(plant_count, worker_count=0, on_postgresql=False):
        benchmark.add_note(line)


def measure_plants(plant_count, worker_count, *, on_postgresql, worker_load_count=None):
    """Yields the lines of a table as each is measured."""
    with ExitStack() as stack:
        fleet = _Fleet(stack, plant_count, worker_count, on_postgresql or worker_count > 0)
        yield f"| {plant_count} plants of {COILS_PER_PLANT} coils, {worker_count} workers | |"
        yield "|---|--:|"
        if worker_count:
            yield from fleet.preload_plants(worker_load_count)
        yield from fleet.measure_load()
        if worker_count:
            yield from fleet.measure_runs()
        yield from fleet.measure_idle_interval()
        yield from fleet.measure_latency()


class _Fleet:
    def __init__(self, stack, plant_count, worker_count, on_postgresql):
        self._stack, self._worker_count = stack, worker_count
        self._directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self._store_url = self._broker_url = self._database_server = self._up = None
        self._workers = []
        if on_postgresql:
            server = PostgresServer(durable=True, settings=["max_connections=300"])
            self._database_server = stack.enter_context(server)
            self._store_url = server.create_database().url
        if worker_count:
            self._broker_url = stack.enter_context(RedisServer()).url
        self._plant = self._create_home("scheduler")
        source = create_sqlite_database(self._directory / "erp.db")
        self._erp = Erp(source, self._plant)
        source.execute("CREATE INDEX coils_by_plant ON coils (plant)")
        (self._plant.home.config / "plant.json").unlink()
        self._names = [f"plant-{number:03}" for number in range(plant_count)]
        for name in self._names:
            code = name.removeprefix("plant-")
            self._erp.add_coils(*make_ids(COILS_PER_PLANT, name), plant=code, remainingft=5000)
            self._plant.write_config(
                source.build_connection_entry(f"erp-{code}", PlantCode=code, TimeZone="UTC")
            )
            self._erp.configure_sync(
                name, ExternalConnectionId=f"erp-{code}", PollInterval="1m", FetchSize=1000
            )
        self._store = stack.enter_context(open_store(self._plant.home))

    def preload_plants(self, skipped_count):
        """Load all but the first `skipped_count` plants by command, before `up` starts."""
        if names := self._names[skipped_count:]:
            commands = [
                self._plant.start_command("sync", *part, stdout=subprocess.DEVNULL)
                for part in batched(names, ceil(len(names) / os.cpu_count()), strict=False)
            ]
            assert [command.wait() for command in commands] == [0] * len(commands)
            yield f"| Plants loaded by `coil-sync sync` before `up` | {len(names)} |"

    def measure_load(self):
        started_at, before = monotonic(), self._measure_cpu_seconds()
        up = self._up = self._stack.enter_context(Up(self._plant))
        if self._worker_count:
            up.list_runs()
            self._workers = list(map(self._start_worker, range(self._worker_count)))

        def is_loaded():
            sleep(0.5)
            coil_count = self._store.fetch_value("SELECT count(*) FROM coil_rows")
            return coil_count == len(self._names) * COILS_PER_PLANT

        def is_materialized():
            sleep(3)
            return len(up.list_partitions("expired_coils")) == len(self._names)

        for title, condition in (("loaded", is_loaded), ("shown in Dagster", is_materialized)):
            up.wait_until(condition, f"every plant to be {title}", _TIMEOUT_SECONDS)
            used, seconds = self._measure_cpu_seconds() - before, monotonic() - started_at
            yield f"| All {title} | {seconds:.0f} s after `up`, with {used.total():.0f} s of CPU |"
        parts = ", ".join(f"{role} {seconds:.0f} s" for role, seconds in used.most_common())
        yield f"| That CPU time | {parts} |"

    def measure_runs(self):
        def list_finished_runs():
            sleep(1)
            runs = self._up.query_dagster(_RUN_TIMES)["runsOrError"]["results"]
            return all(run["endTime"] for run in runs) and runs

        runs = self._up.wait_until(list_finished_runs, "the runs", _TIMEOUT_SECONDS)
        assert {run["status"] for run in runs} == {"SUCCESS"}, self._up.log.read_text()
        seconds = max(run["endTime"] for run in runs) - min(run["startTime"] for run in runs)
        cpu_seconds = self._measure_cpu_seconds()[_WORKERS] / len(runs)
        yield (
            f"| {len(runs)} runs on the workers | {60 * len(runs) / seconds:.0f} a minute, with "
            f"{cpu_seconds:.1f} s of a worker's CPU each |"
        )

    def measure_idle_interval(self):
        """Over a whole cycle of polls and of sensor ticks, since both come in bursts."""
        tick_seconds = max(sensor["minIntervalSeconds"] for sensor in self._list_plant_sensors())
        # The last sensors are still storing their events.
        sleep(5)
        before, started_at = self._measure_cpu_seconds(), monotonic()
        started_time = get_utc_now()
        sleep(max(POLL_INTERVAL.total_seconds(), tick_seconds) + _MARGIN.total_seconds())
        used, seconds = self._measure_cpu_seconds() - before, monotonic() - started_at
        polled_count = self._count_polled_plants()
        resident, unique = Counter(), Counter()
        for role, process in self._list_processes():
            with suppress(psutil.NoSuchProcess):
                memory = process.memory_full_info()
                resident[role] += memory.rss / 1e6
                unique[role] += memory.uss / 1e6
        # Its processes share their buffers, so their sizes cannot be summed.
        del resident[_POSTGRESQL], unique[_POSTGRESQL]
        database_share = used.pop(_POSTGRESQL, 0) / seconds
        yield f"| Idle CPU, over {seconds:.0f} s | {used.total() / seconds:.0%} of a core |"
        yield (
            f"| Idle memory | {resident.total():.0f} MB resident, {unique.total():.0f} MB "
            "unshared |"
        )
        for role, megabytes in resident.items():
            yield f"| Of those, {role} | {used[role] / seconds:.0%}, {megabytes:.0f} MB |"
        if self._database_server:
            yield f"| Besides those, {_POSTGRESQL} | {database_share:.0%} |"
        yield f"| Plants polled in its last minute | {polled_count} |"
        ticked_count = sum(
            tick["timestamp"] > started_time.timestamp()
            for sensor in self._list_plant_sensors()
            for tick in sensor["sensorState"]["ticks"]
        )
        yield f"| Their sensors that ticked in it | {ticked_count} |"

    def _count_polled_plants(self):
        since = get_utc_now() - POLL_INTERVAL - _MARGIN
        return sum(state.last_success_at > since for state in load_states(self._store).values())

    def _list_plant_sensors(self):
        result = self._up.query_dagster(_SENSORS, location=LOCATION, repository=REPOSITORY)
        return [s for s in result["sensorsOrError"]["results"] if s["name"].startswith("plant_")]

    def measure_latency(self):
        """From when a poll is due to when its change is visible, for the next plants due."""
        states, earliest = load_states(self._store), get_utc_now() + timedelta(seconds=2)
        due_times = sorted(
            (states[name].last_attempt_at + POLL_INTERVAL, name) for name in self._names
        )
        upcoming = [item for item in due_times if item[0] > earliest] or due_times
        pending = {name: due_at for due_at, name in upcoming[:_CHANGED_PLANT_COUNT]}
        for name in pending:
            self._erp.update_coil(f"{name}000000", remainingft=1)
        delays = []

        def record_arrivals():
            rows = self._store.fetch_rows(
                "SELECT inventory FROM coil_rows WHERE inventory IN :names AND remaining_ft = 1",
                names=list(pending),
            )
            for row in rows:
                delays.append((get_utc_now() - pending.pop(row["inventory"])).total_seconds())
            return not pending

        self._up.wait_until(record_arrivals, "the changes", _TIMEOUT_SECONDS)
        yield (
            f"| A change arrives after its poll is due | {median(delays):.1f} s, at most "
            f"{max(delays):.1f} s, of {len(delays)} |"
        )

    def _create_home(self, name):
        plant = Plant(self._directory / name, self._store_url)
        if self._broker_url:
            with plant.home.dotenv.open("a") as dotenv:
                dotenv.write(f"COIL_SYNC_BROKER={self._broker_url}\n")
            run_count = self._worker_count * RUNS_PER_WORKER
            (plant.home.path / "dagster.yaml").write_text(
                f"run_coordinator: {{config: {{max_concurrent_runs: {run_count}}}}}"
            )
        return plant

    def _start_worker(self, number):
        plant = self._create_home(f"worker-{number}")
        shutil.copytree(self._plant.home.config, plant.home.config, dirs_exist_ok=True)
        return self._stack.enter_context(Command(plant, "worker", "--runs", RUNS_PER_WORKER))

    def _list_processes(self):
        """Each with its role."""
        processes = [(_WORKERS, p) for worker in self._workers for p in worker.list_processes()]
        for process in self._up.list_processes() if self._up else ():
            with suppress(psutil.NoSuchProcess):
                processes.append((_get_role(process), process))
        if self._database_server:
            server = psutil.Process(self._database_server.process.pid)
            processes += [(_POSTGRESQL, process) for process in (server, *server.children())]
        return processes

    def _measure_cpu_seconds(self):
        """By role. Each process includes its children that have ended."""
        seconds = Counter()
        for role, process in self._list_processes():
            with suppress(psutil.NoSuchProcess):
                seconds[role] += sum(process.cpu_times()[:4])
        return seconds


def _get_role(process):
    arguments = process.cmdline()
    return next((role for name, role in _ROLES.items() if name in arguments), "the code server")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.many_plants")
    parser.add_argument("--plants", type=int, default=100)
    parser.add_argument("--workers", type=int, default=0, help="Celery workers, of two runs each")
    parser.add_argument("--worker-loads", type=int, default=20, help="first loads left to workers")
    parser.add_argument("--postgresql", action="store_true", help="the store; implied by --workers")
    arguments = parser.parse_args()
    for line in measure_plants(
        arguments.plants,
        arguments.workers,
        on_postgresql=arguments.postgresql,
        worker_load_count=arguments.worker_loads,
    ):
        print(line, flush=True)


if __name__ == "__main__":
    main()
