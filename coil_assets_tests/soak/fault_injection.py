"""Subjects one scenario to late commits, kills and cut connections.

A scenario is a class with:
- `__init__(database, plant, row_count)`, which creates the tables and configures the syncs. The
  database's own calls go straight to the server; its connection string goes through the proxy.
- `apply_change(cursor, random, writer)`, which makes one change in a writer's open transaction.
- `verify_outcome()`, which asserts the outcome and returns a sentence about it.
"""

import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from random import Random
from select import select
from threading import Event

from coil_assets_tests.plant import Plant
from coil_assets_tests.servers.proxy import Proxy

WRITERS = 4
# Scenarios use this Overlap, so that some transactions outlast it.
OVERLAP_SECONDS = 1
_CHANGES_PER_TRANSACTION = 40
# A queue reader reports only once its queue is empty, which busy writers can prevent.
_MAX_FIRST_RUN_SECONDS = 6


class FaultInjector:
    def __init__(self, changes, kills, seed):
        self._min_changes, self._min_kills, self._seed = changes, kills, seed
        self._counters = [Counter() for _ in range(WRITERS)]
        self._kills = self._cuts = 0
        self._stopped = Event()

    @property
    def _total(self):
        return sum((counter.copy() for counter in self._counters), Counter())

    def run_scenario(self, scenario_class, source_server, store_server, directory):
        with ExitStack() as stack:
            proxies = [stack.enter_context(Proxy(source_server.port))]
            database = proxies[0].wrap_database(source_server.create_database())
            store_url = None
            if store_server:
                proxies.append(stack.enter_context(Proxy(store_server.port)))
                store_url = proxies[1].wrap_database(store_server.create_database()).url
            plant = Plant(directory / "home", store_url)
            scenario = scenario_class(database, plant, self._min_changes // 5)
            self._run_syncs(plant)
            with ThreadPoolExecutor(WRITERS) as pool:
                writers = [
                    pool.submit(self._write_changes, scenario, database, n) for n in range(WRITERS)
                ]
                try:
                    self._inject_faults(plant, proxies, writers)
                finally:
                    self._stopped.set()
            for writer in writers:
                writer.result()
            self._run_syncs(plant)
            total = self._total
            return (
                f"{total['changes']:,} changes, {total['long']} transactions longer than Overlap, "
                f"{self._kills} kills, {self._cuts} cuts. {scenario.verify_outcome()}"
            )

    def _run_syncs(self, plant):
        for sync in plant.configuration.syncs:
            plant.run_sync(sync.name)

    def _write_changes(self, scenario, database, writer):
        random, counter = Random(f"{self._seed} {writer}"), self._counters[writer]
        with closing(database.connect()) as connection:
            while not self._stopped.is_set():
                cursor = connection.cursor()
                for _ in range(_CHANGES_PER_TRANSACTION):
                    scenario.apply_change(cursor, random, writer)
                is_long = random.random() < 0.015
                self._stopped.wait(4 * OVERLAP_SECONDS if is_long else random.random() * 0.2)
                if random.random() < 0.05:
                    connection.rollback()
                else:
                    connection.commit()
                    counter.update(changes=_CHANGES_PER_TRANSACTION, long=is_long)

    def _inject_faults(self, plant, proxies, writers):
        random = Random(self._seed)
        while self._kills < self._min_kills or self._total["changes"] < self._min_changes:
            for writer in writers:
                if writer.done():
                    writer.result()
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            with plant.start_command("sync", "--follow", "--json", **pipes) as process:
                # Most kills wait for the first report, so that they interrupt a later run.
                if random.random() < 0.8:
                    select([process.stdout], [], [], _MAX_FIRST_RUN_SECONDS)
                if random.random() < 0.3:
                    time.sleep(random.random() * 0.2)
                    random.choice(proxies).close_connections()
                    self._cuts += 1
                time.sleep(random.random() * 0.5)
                assert process.poll() is None, process.stderr.read()
                process.kill()
                errors = process.stderr.read()
                assert "Traceback" not in errors, errors
                assert "Unexpected" not in errors, errors
            self._kills += 1
