"""Storage over a simulated month of five-minute polls, on SQLite, with nightly housekeeping.

This is the worst case: every poll finds five changed coils, which its sensor reports. A sample
of each day's 288 polls (24 at the default --rows) is executed, each with a poll's ten sensor
ticks, and growth is scaled up from that sample. The clock is not changed: housekeeping receives
the start time of the corresponding simulated day.
"""

import sqlite3
from contextlib import closing

import dagster as dg

# Only the daemon creates ticks, so Dagster has no public API for that.
from dagster._core.definitions.run_request import InstigatorType
from dagster._core.scheduler.instigation import TickData, TickStatus

from coil_assets.defs import CoilSyncResource, build_definitions
from coil_assets.defs.asset_keys import COIL_INVENTORY
from coil_assets.defs.housekeeping import RUN_RETENTION, prune_old_records
from coil_assets.launcher.instance import prepare_instance
from coil_assets.pipeline.run import get_utc_now
from coil_assets.services.dagster_client import get_dagster_directory
from coil_assets.store.opening import get_sqlite_path
from coil_assets_tests.erp import Erp, make_ids
from coil_assets_tests.plant import Plant
from coil_assets_tests.servers.database import create_sqlite_database

DAY_COUNT = 30
POLLS_PER_DAY = 288
TICKS_PER_POLL = 10
COIL_IDS = make_ids(10_000)
CHANGES_PER_POLL = 5
_SENSOR = "plant_sensor"


def run_suite(benchmark):
    sample_size = min(max(24 * benchmark.row_count // 1_000_000, 1), POLLS_PER_DAY)
    plant = Plant(benchmark.create_directory())
    erp = Erp(create_sqlite_database(benchmark.directory / "erp.db"), plant)
    erp.configure_sync(FetchSize=1000, Overlap="0s")
    erp.add_coils(
        *COIL_IDS, remainingft=9000, description="26 ga Galvalume", storelocation="BAY-A1"
    )
    with dg.DagsterInstance.from_config(prepare_instance(plant.home)["DAGSTER_HOME"]) as instance:
        simulation = _Simulation(erp, instance)
        simulation.run_poll()
        initial_sizes = _measure_megabytes(plant.home)
        benchmark.add_note(f"Growth is scaled up from {sample_size} real polls a day.\n")
        benchmark.add_note("| Day | Store MB | Dagster MB |\n|--:|--:|--:|")
        for day in range(1, DAY_COUNT + 1):
            simulation.simulate_day(sample_size)
            if day in (1, 7, 14, 21, DAY_COUNT):
                store_mb, dagster_mb = (
                    initial + (current - initial) * POLLS_PER_DAY / sample_size
                    for initial, current in zip(
                        initial_sizes, _measure_megabytes(plant.home), strict=True
                    )
                )
                benchmark.add_note(f"| {day} | {store_mb:.0f} | {dagster_mb:.0f} |")
        events = instance.fetch_materializations(COIL_INVENTORY, limit=10_000).records
        assert sample_size <= len(events) <= (RUN_RETENTION.days + 1) * sample_size


class _Simulation:
    def __init__(self, erp, instance):
        self._erp, self._instance = erp, instance
        self._resource = CoilSyncResource(home=str(erp.plant.home.path))
        self._repository = build_definitions(self._resource).get_repository_def()
        self._cursor = None
        self._change_count = 0
        self._day_start_times = []

    def simulate_day(self, poll_count):
        self._day_start_times.append(get_utc_now())
        for _ in range(poll_count):
            self.run_poll()
        # Apply the retention in dagster.yaml, as the daemon does after a tick.
        retention = self._instance.get_tick_retention_settings(InstigatorType.SENSOR)
        for status, days in retention.items():
            self._instance.purge_ticks(
                _SENSOR, _SENSOR, self._get_day_start(days).timestamp(), [status]
            )
        prune_old_records(
            self._instance,
            self._resource,
            self._get_day_start(RUN_RETENTION.days) + RUN_RETENTION,
        )

    def run_poll(self):
        for _ in range(CHANGES_PER_POLL):
            self._change_count += 1
            self._erp.update_coil(
                COIL_IDS[self._change_count % len(COIL_IDS)], remainingft=self._change_count / 10
            )
        self._erp.plant.run_sync(is_routine=True)
        context = dg.build_sensor_context(
            self._instance, self._cursor, repository_def=self._repository
        )
        tick = self._repository.get_sensor_def(_SENSOR).evaluate_tick(context)
        self._cursor = tick.cursor
        for _ in range(TICKS_PER_POLL):
            self._create_tick(
                TickStatus.SKIPPED, skip_reason=f"The next poll is due at {get_utc_now()}."
            )

    def _create_tick(self, status, **fields):
        timestamp = get_utc_now().timestamp()
        self._instance.create_tick(
            TickData(
                _SENSOR,
                _SENSOR,
                InstigatorType.SENSOR,
                status,
                timestamp,
                selector_id=_SENSOR,
                **fields,
            )
        )

    def _get_day_start(self, retention_days):
        return self._day_start_times[max(len(self._day_start_times) - retention_days, 0)]


def _measure_megabytes(home):
    """Return the sizes of the store and of Dagster's storage. Free pages are included."""

    def get_file_size(path):
        with closing(sqlite3.connect(path)) as database:
            query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            return database.execute(query).fetchone()[0] / 1e6

    return get_file_size(get_sqlite_path(home)), sum(
        map(get_file_size, get_dagster_directory(home).rglob("*.db"))
    )
