"""Runs that overlap, are killed, or read while the ERP changes."""

import subprocess
import sys

import pytest

from coil_assets.errors import SyncBusyError
from coil_assets_tests.erp import QUERY, Erp, make_timestamp

_RUN_UNTIL_KILLED = """
import os, sys
from coil_assets.pipeline.run import RunOptions
from coil_assets.config.home import Home
from coil_assets.config.loading import load_configuration
from coil_assets.databases import read_connection as source
from coil_assets.services.runner import run_sync
from coil_assets.store.opening import open_store

source.PAGE_ROWS = 2
configuration = load_configuration(Home.locate(sys.argv[1]))
options = RunOptions(progress=lambda stage, rows: stage == sys.argv[2] and os._exit(9))
with open_store(configuration.home) as store:
    run_sync(configuration, configuration.syncs[0], store, options)
"""


@pytest.fixture(autouse=True)
def _limit_page_rows(monkeypatch):
    monkeypatch.setattr("coil_assets.databases.read_connection.PAGE_ROWS", 2)


def call_once_on_progress(action):
    pending = [action]
    return lambda stage, rows: pending and pending.pop()()


@pytest.mark.parametrize("stage", ["reading", "writing"])
def test_a_killed_run_leaves_nothing_and_blocks_nothing(erp, stage):
    erp.plant.run_sync()
    for coil_id, seconds in zip("ABCD", (9, 1, 2, 3), strict=True):
        erp.add_coils(coil_id, ts=make_timestamp(seconds * 10_000))
    killed = subprocess.run([sys.executable, "-c", _RUN_UNTIL_KILLED, erp.plant.home.path, stage])
    assert killed.returncode == 9
    assert erp.plant.get_coils() == {}
    assert erp.plant.run_sync().inserted == 4
    assert len(erp.plant.list_json("history")) == 4


@pytest.mark.parametrize("change", ["update_coil", "delete_coils"])
def test_a_change_between_pages_skips_no_row(postgres, plant, change):
    erp = Erp(postgres, plant)
    erp.configure_sync(SelectStatement=QUERY.replace("ORDER BY invcoil", "ORDER BY ts"))
    for coil_id in "ABCD":
        erp.add_coils(coil_id)
    plant.run_sync()
    erp.update_coil("C", remainingft=3, ts=make_timestamp(3))
    report = plant.run_sync(
        full=True, progress=call_once_on_progress(lambda: getattr(erp, change)("A"))
    )
    assert (report.read, report.missing) == (4, 0)
    assert plant.get_coils()["C"]["remaining_ft"] == 3


def test_a_second_run_changes_nothing_and_the_next_poll_catches_up(postgres, plant_on_each_store):
    plant = plant_on_each_store
    erp = Erp(postgres, plant)
    erp.add_coils(*"ABCD", remainingft=1)

    def run_second_poll():
        erp.update_coil("A", remainingft=2)
        assert "In Progress" in plant.run_command("status").stdout
        with pytest.raises(SyncBusyError, match="in progress"):
            plant.run_sync()

    plant.run_sync(progress=call_once_on_progress(run_second_poll))
    assert plant.get_coils()["A"]["remaining_ft"] == 1
    plant.run_sync()
    assert plant.get_coils()["A"]["remaining_ft"] == 2


def test_of_two_syncs_that_feed_one_inventory_the_later_read_wins(postgres, plant_on_each_store):
    plant = plant_on_each_store
    erp = Erp(postgres, plant)
    erp.configure_sync("quick", Inventory="plant")
    erp.add_coils("A", remainingft=1)

    def run_later_read():
        erp.update_coil("A", remainingft=2)
        erp.add_coils("B")
        plant.run_sync("quick")

    assert plant.run_sync("plant", progress=call_once_on_progress(run_later_read)).missing == 0
    assert plant.get_coils()["A"]["remaining_ft"] == 2
