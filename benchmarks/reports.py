"""`movements` and `materials` after two months of history, and after a year of it.

Real polls write the history, and their commits are then backdated. The last two months hold as many
changes both times, so any difference is the cost of older history.
"""

import json
import math
import random
from datetime import timedelta

from benchmarks.checkouts import CURRENT
from benchmarks.coil_data import SEED
from benchmarks.erp import COLUMNS, LargeErp
from benchmarks.timing import measure_process
from coil_assets.pipeline.run import get_utc_now
from coil_assets.store.opening import open_store
from coil_assets_tests.plant import Plant

POLL_INTERVAL = timedelta(days=4)
# Over the year, the updates number as many as the coils. Those of active coils are changes.
POLL_COUNTS = {"2 months": 15, "a year": 92}
MATERIAL_COUNT = 2000
COMMANDS = {
    "Movements of a month": ("movements", "--since", "38d", "--until", "8d"),
    "Materials": ("materials",),
}


def run_suite(benchmark):
    erp = LargeErp(benchmark.create_database(), benchmark.row_count)
    plants = {
        "SQLite": Plant(benchmark.create_directory()),
        "PostgreSQL": Plant(benchmark.create_directory(), benchmark.create_database().url),
    }
    material = f"'M' || mod(substr(invcoil, 2)::int, {MATERIAL_COUNT}) AS material"
    columns = ", ".join(material if name == "material" else name for name in COLUMNS)
    for plant in plants.values():
        erp.configure_sync(plant, columns=columns, Overlap="0s")
        plant.run_sync()
    generator, poll_count = random.Random(SEED), 0
    change_count = erp.row_count // max(POLL_COUNTS.values())
    for history, total_poll_count in POLL_COUNTS.items():
        for _ in range(total_poll_count - poll_count):
            _update_coils(erp, generator.sample(range(erp.row_count), change_count))
            for plant in plants.values():
                assert plant.run_sync().mode == "incremental"
        poll_count = total_poll_count
        for store_name, plant in plants.items():
            _backdate_commits(plant, POLL_INTERVAL * poll_count)
            benchmark.flush_writes()
            _measure_reports(benchmark, erp, plant, store_name, history)


def _update_coils(erp, numbers):
    erp.database.execute(
        """UPDATE coils SET remainingft = round(remainingft / 2, 2),
           updated_dt = clock_timestamp() WHERE invcoil = ANY(?)""",
        [f"C{number:09}" for number in numbers],
    )


def _backdate_commits(plant, duration):
    """Spread them evenly over `duration`. A sync on a simulated clock would read every row."""
    with open_store(plant.home) as store, store.begin_transaction():
        commit_count, now = store.fetch_value("SELECT max(version) FROM commits"), get_utc_now()
        for version in range(1, commit_count + 1):
            store.execute(
                "UPDATE commits SET read_at = :time, committed_at = :time WHERE version = :version",
                time=now - duration * (commit_count - version + 1) / commit_count,
                version=version,
            )


def _measure_reports(benchmark, erp, plant, store_name, history):
    for workload, arguments in COMMANDS.items():
        command = (CURRENT.executable, "--home", plant.home.path, *arguments, "--format", "json")
        for _ in range(benchmark.repeat_count):
            timing = measure_process(*command)
            benchmark.record_timing(f"{workload}, {store_name} store", f"After {history}", timing)
            rows = json.loads(timing.stdout)
            assert any(row.get("consumed") or row.get("use_per_day") for row in rows)
    [(expected_feet,)] = erp.database.execute(
        "SELECT sum(remainingft) FROM coils WHERE NOT iscomplete"
    )
    assert round(math.fsum(row["on_hand"] for row in rows), 2) == float(expected_feet)
    [counts] = plant.query_store(
        """SELECT (SELECT count(*) FROM commits) AS commits,
                  (SELECT sum(entries) FROM commits WHERE NOT implies_inserts) AS changes,
                  (SELECT count(*) FROM coil_ledger) AS postings"""
    )
    summary = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    benchmark.add_note(f"{store_name} store after {history}: {summary}.")
