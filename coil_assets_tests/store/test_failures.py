"""A store that fills up or disconnects fails cleanly and loses nothing."""

import os
import resource
import signal
import subprocess
from datetime import timedelta

import polars as pl
import pytest

from coil_assets.errors import StoreError
from coil_assets.services.maintenance import prune_run_records
from coil_assets.store.opening import open_store
from coil_assets_tests.erp import Erp, make_ids
from coil_assets_tests.plant import Plant
from coil_assets_tests.servers.proxy import Proxy


@pytest.mark.parametrize(
    "max_file_size", [20_000, 2_000_000], ids=["for the pages", "for the store"]
)
def test_a_full_disk_loses_nothing(sqlite, plant, max_file_size):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_size, max_file_size))

    erp = Erp(sqlite, plant)
    erp.configure_sync(FetchSize=1000)
    erp.add_coils("A")
    plant.run_sync()
    erp.add_coils(*make_ids(20_000))
    process = plant.start_command("sync", stderr=subprocess.PIPE, preexec_fn=limit_file_size)
    errors = process.communicate()[1]
    assert process.returncode == 1
    assert "space" in errors
    assert "Traceback" not in errors
    assert list(plant.get_coils()) == ["A"]
    assert plant.run_sync().inserted == 20_000


@pytest.fixture
def proxied_plant(tmp_path, postgres_server, postgres):
    with Proxy(postgres_server.port) as proxy:
        yield Plant(tmp_path / "home", proxy.wrap_database(postgres).url), proxy


def test_a_store_that_disconnects_in_mid_write_loses_nothing(sqlite, proxied_plant):
    plant, proxy = proxied_plant
    Erp(sqlite, plant).add_coils("A", "B")
    with pytest.raises(StoreError):
        plant.run_sync(
            progress=lambda stage, rows: stage == "writing" and proxy.close_connections()
        )
    assert plant.get_coils() == {}
    assert plant.run_sync().inserted == 2


@pytest.mark.parametrize("value", ["n", "n + 1 / (n - 90000)"], ids=["cut", "error"])
def test_a_read_of_the_store_that_ends_early_never_looks_complete(proxied_plant, value):
    plant, proxy = proxied_plant
    with open_store(plant.home) as store:
        if value == "n":
            proxy.close_after_bytes(200_000)
        with pytest.raises(StoreError):
            store.fetch_frame(
                f"SELECT {value} FROM generate_series(1, 100000) n", {"n": pl.Int64()}
            )


@pytest.mark.parametrize("size", [0, 50, 20_000, 300_000])
def test_a_truncated_store_says_to_restore(sqlite, plant, size):
    Erp(sqlite, plant).add_coils("A")
    plant.run_sync()
    os.truncate(plant.home.data / "store.sqlite", size)
    for command in ("sync", "status", "coils"):
        result = plant.run_command(command)
        assert result.exit_code in (1, 2)
        assert "restore" in result.stderr.lower()
        assert "next run" not in result.stderr


def test_run_records_from_the_past_and_the_future_are_pruned(erp):
    plant, now = erp.plant, erp.plant.get_time()
    for days in (-40, 0, 30):
        plant.clock_offset = timedelta(days=days)
        plant.run_sync(run_id=f"day {days}")
    with open_store(plant.home) as store:
        prune_run_records(store, now)
    assert plant.query_store("SELECT id FROM sync_runs") == [{"id": "day 0"}]
