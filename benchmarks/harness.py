"""The servers, deployments and results of one suite."""

import itertools
import os
import sys
import tempfile
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from statistics import median

from benchmarks.checkouts import CURRENT, Deployment
from benchmarks.timing import Timing
from coil_assets_tests.servers.mariadb import MariaDbServer
from coil_assets_tests.servers.postgresql import PostgresServer


class Benchmark:
    """A context manager for one suite. Its servers flush each commit to disk."""

    def __init__(self, name, row_count, repeat_count, checkouts, *, with_peers):
        self.name, self.row_count, self.repeat_count = name, row_count, repeat_count
        self.checkouts, self.with_peers = checkouts, with_peers
        # By workload, then by tool.
        self.timings = {}
        self._notes = []
        self._stack = ExitStack()
        self.directory = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
        self._directory_numbers = itertools.count(1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()

    @cached_property
    def postgres(self):
        settings = ["shared_buffers=1GB", "max_wal_size=8GB"]
        return self._stack.enter_context(PostgresServer(durable=True, settings=settings))

    @cached_property
    def mariadb(self):
        settings = ["innodb-buffer-pool-size=1G"]
        return self._stack.enter_context(MariaDbServer(durable=True, settings=settings))

    def create_database(self):
        return self.postgres.create_database()

    def drop_databases(self, *databases):
        for database in filter(None, databases):
            self.postgres.drop_database(database)

    def create_directory(self):
        directory = self.directory / str(next(self._directory_numbers))
        directory.mkdir()
        return directory

    def create_deployments(self, *, sqlite=False):
        """Create an empty home for each checkout. Its store is PostgreSQL unless `sqlite`."""
        return [
            Deployment(
                checkout, self.create_directory(), None if sqlite else self.create_database()
            )
            for checkout in self.checkouts
        ]

    def flush_writes(self):
        """Write dirty pages to disk, so that the next measurement does not include them."""
        if "postgres" in vars(self):
            database = self.create_database()
            database.execute("CHECKPOINT")
            self.drop_databases(database)
        os.sync()

    def measure_sync(self, workload, deployment, *arguments, tool=None, **expected_counts):
        """Record one `coil-sync sync`, whose report must have `expected_counts`."""
        self.flush_writes()
        timing = deployment.measure_command("sync", "--json", *arguments)
        self.record_timing(workload, tool or deployment.name, timing)
        timing.assert_counts(**expected_counts)

    def record_timing(self, workload, tool, timing):
        """Call once for each repeat. `timing` is a `Timing`, or seconds."""
        timing = timing if isinstance(timing, Timing) else Timing(timing)
        self.timings.setdefault(workload, {}).setdefault(tool, []).append(timing)
        print(f"  {workload}: {tool}: {timing.seconds:.3f} s", file=sys.stderr, flush=True)

    def add_note(self, text):
        """Add a result that is not a timing."""
        self._notes.append(text)

    def get_median(self, workload, tool=CURRENT.name):
        return median(timing.seconds for timing in self.timings[workload][tool])

    def format_results(self):
        lines = [
            f"\n## {self.name}\n",
            "| Workload | Tool | Median s | Range s | Peak MB | Ratio to the first tool |",
            "|---|---|--:|--:|--:|--:|",
        ]
        for workload, timings_by_tool in self.timings.items():
            first_median = self.get_median(workload, next(iter(timings_by_tool)))
            for tool, timings in timings_by_tool.items():
                seconds = [timing.seconds for timing in timings]
                peak_mb = max(timing.peak_mb or 0 for timing in timings)
                lines.append(
                    f"| {workload} | {tool} | {median(seconds):.3f} "
                    f"| {min(seconds):.3f} to {max(seconds):.3f} "
                    f"| {f'{peak_mb:.0f}' if peak_mb else ''} "
                    f"| {median(seconds) / first_median:.2f} |"
                )
        return "\n".join([*lines, "", *self._notes])
