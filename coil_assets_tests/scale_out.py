"""`python -m coil_assets_tests.scale_out`: many plants on two workers, with two failures.

The scheduler and each worker have a home of their own, and share only PostgreSQL and Redis. One
worker is killed in mid-run and stays dead. PostgreSQL, which holds the ERP, the store and
Dagster's storage, is restarted. With no manual recovery, every plant must end equal to its source.
"""

import argparse
import shutil
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

from coil_assets_tests.erp import Erp, make_ids
from coil_assets_tests.plant import Plant
from coil_assets_tests.servers import postgresql, redis
from coil_assets_tests.up import Command, Up

RUNS_PER_WORKER = 2
_COUNT_BLOCKED_READS = (
    "SELECT count(*) FROM pg_locks WHERE relation = 'coils'::regclass AND NOT granted"
)
_SELECT_ERP_COILS = "SELECT 'plant-' || plant, invcoil, remainingft, iscomplete = 1 FROM coils"
_SELECT_STORE_COILS = "SELECT inventory, coil_id, remaining_ft, marked_complete FROM coils"
_CHANGES = """
    UPDATE coils SET remainingft = remainingft - 12.5, ts = now() WHERE invcoil LIKE '%1';
    UPDATE coils SET iscomplete = 1, ts = now() WHERE invcoil LIKE '%22';
    INSERT INTO coils (invcoil, material, plant, remainingft, iscomplete, ts)
    SELECT DISTINCT 'NEW-' || plant, 'GALV-26', plant, 900, 0, now() FROM coils
"""


class ScaleOutTest:
    def __init__(self, stack, plants, coils, poll_interval):
        self._stack, self._plants = stack, plants
        self._started = time.monotonic()
        self._directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        connections = ["max_connections=300"]
        self._server = stack.enter_context(postgresql.PostgresServer(settings=connections))
        self._broker = stack.enter_context(redis.RedisServer())
        self._source, self._store = self._server.create_database(), self._server.create_database()
        self._scheduler = self._create_home("scheduler")
        erp = Erp(self._source, self._scheduler)
        (self._scheduler.home.config / "plant.json").unlink()
        for code in (f"{number:02}" for number in range(1, plants + 1)):
            erp.add_coils(*make_ids(coils, f"P{code}-"), plant=code, remainingft=5000, iscomplete=0)
            connection = self._source.build_connection_entry(code, PlantCode=code, TimeZone="UTC")
            self._scheduler.write_config(connection)
            settings = {"PollInterval": poll_interval, "FetchSize": 1000}
            erp.configure_sync(f"plant-{code}", ExternalConnectionId=code, **settings)

    def run(self):
        with closing(self._source.connect()) as blocker:
            # Every run now waits inside its read, so that the kill is sure to hit some.
            blocker.execute("LOCK TABLE coils")
            self._up = self._stack.enter_context(Up(self._scheduler, "--no-console"))
            self._up.list_runs()
            workers = [self._start_worker(name) for name in ("worker-1", "worker-2")]
            self._wait_until("both workers are in mid-run", self._is_every_worker_busy)
            workers[0].kill_processes()
            self._print_progress("killed worker-1")
        self._wait_until("a third of the plants are loaded", self._is_a_third_loaded)
        self._server.stop()
        time.sleep(10)
        self._server.start()
        self._print_progress("restarted PostgreSQL")
        self._source.execute(_CHANGES)
        self._wait_until("every plant equals its source", self._is_store_equal_to_erp)
        self._verify_results([self._up, *workers])

    def _is_every_worker_busy(self):
        return self._source.execute(_COUNT_BLOCKED_READS)[0][0] >= 2 * RUNS_PER_WORKER

    def _is_a_third_loaded(self):
        [(loaded,)] = self._store.execute("SELECT count(DISTINCT inventory) FROM commits")
        return loaded >= self._plants / 3

    def _is_store_equal_to_erp(self):
        return set(self._source.execute(_SELECT_ERP_COILS)) == set(
            self._store.execute(_SELECT_STORE_COILS)
        )

    def _verify_results(self, commands):
        statuses = Counter(run["status"] for run in self._up.list_runs())
        assert statuses["FAILURE"] >= RUNS_PER_WORKER, f"The kill hit no run: {statuses}"
        full_reads = list(self._scheduler.home.data.glob("pages/*/full"))
        assert not full_reads, "A full sync missed the workers."
        inserts = Counter(
            e["key"] for e in self._scheduler.list_json("history") if e["action"] == "I"
        )
        assert inserts == Counter(coil for _, coil, *_ in self._source.execute(_SELECT_ERP_COILS))
        events = self._store.execute("SELECT event FROM coil_sync_dagster.event_logs")
        recorded = repr(events) + "".join(command.log.read_text() for command in commands)
        assert postgresql.PASSWORD not in recorded
        assert redis.PASSWORD not in recorded
        self._print_progress(
            f"passed: {len(inserts):,} coils, each logged once. Runs: {dict(statuses)}"
        )

    def _create_home(self, name):
        plant = Plant(self._directory / name, self._store.url)
        with (plant.home.path / ".env").open("a") as dotenv:
            dotenv.write(f"COIL_SYNC_BROKER={self._broker.url}\n")
        return plant

    def _start_worker(self, name):
        plant = self._create_home(name)
        shutil.copytree(self._scheduler.home.config, plant.home.config, dirs_exist_ok=True)
        return self._stack.enter_context(Command(plant, "worker", "--runs", RUNS_PER_WORKER))

    def _wait_until(self, description, condition):
        self._up.wait_until(lambda: time.sleep(3) or condition(), description, seconds=1800)
        self._print_progress(description)

    def _print_progress(self, description):
        print(f"{time.monotonic() - self._started:5.0f} s  {description}", flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m coil_assets_tests.scale_out")
    parser.add_argument("--plants", type=int, default=50, help="at least 4")
    parser.add_argument("--coils", type=int, default=1000, help="in each plant")
    parser.add_argument("--poll-interval", default="5m")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        ScaleOutTest(stack, arguments.plants, arguments.coils, arguments.poll_interval).run()


if __name__ == "__main__":
    main()
