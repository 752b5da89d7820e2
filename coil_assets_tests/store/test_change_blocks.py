"""Bulk writes to a table are logged in blocks, which read like any other entries."""

import polars as pl
import pytest

from coil_assets.entities.history import LogFilter, read_log
from coil_assets.store.opening import open_store

ROW_COUNT = 6500


@pytest.fixture
def plant(plant_on_each_store, sqlite):
    """One commit of two blocks, whose keys are interleaved."""
    plant = plant_on_each_store
    sqlite.execute("CREATE TABLE items (site text, code text)")
    codes = (f"K{number * 7919 % ROW_COUNT:05}" for number in range(ROW_COUNT))
    sqlite.insert_rows("items", [{"site": "01", "code": code} for code in codes])
    settings = {
        "Source": {"ExternalConnectionId": "erp", "Table": "items"},
        "Target": {"ExternalConnectionId": "erp", "Table": "copy"},
        "IdentifiedBy": "site, code",
    }
    entry = {"id": "copy", "type": "TableSync", "settings": settings}
    plant.write_config(sqlite.build_connection_entry(), entry)
    plant.run_sync()
    assert len(plant.query_store("SELECT id FROM coil_change_blocks")) == 2
    return plant


def test_history_lists_every_entry_in_key_order_and_finds_one_key(plant):
    entries = plant.list_json("history")
    assert [entry["new"]["code"] for entry in entries] == [f"K{n:05}" for n in range(ROW_COUNT)]
    for key in ("01|k00042", "K00042"):
        assert plant.list_json("history", key) == [entries[42]]


def test_the_log_resumes_inside_a_commit_in_bounded_pages(plant):
    with open_store(plant.home) as store:
        pages = list(read_log(store, LogFilter(after_key="01|k00099"), page_rows=1000))
    assert max(map(len, pages)) <= 1001
    assert pl.concat(pages)["row_key"].to_list() == [f"01|K{n:05}" for n in range(100, ROW_COUNT)]
