import shutil
from itertools import count
from unittest.mock import Mock

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from coil_assets.reporting.search import Search
from coil_assets.reporting.stock import StockCache
from coil_assets.store.opening import get_sqlite_path, open_store
from coil_assets_tests.erp import Erp

IDS = st.sampled_from(["a", "B", "c", "É", "z9"])
STEP = st.tuples(
    st.sampled_from(["put", "put", "complete", "invalidate", "delete"]),
    IDS,
    st.integers(0, 50),
    st.booleans(),
)


def get_stock(plant, cache):
    with open_store(plant.home) as store:
        return cache.get_stock(store, "plant")


def list_rows(stock):
    matches = stock.index.iter_matches(Search(), pl.Series(dtype=pl.String))
    return pl.concat(rows.filter(mask) for rows, mask in matches).sort("match_key")


def list_missing_keys(plant, cache):
    with open_store(plant.home) as store:
        return cache.get_missing_keys(store, "plant").to_list()


def test_an_incrementally_updated_stock_equals_a_full_read(erp):
    numbers = count()

    @settings(max_examples=6)
    @given(st.lists(STEP, min_size=6, max_size=10))
    def check_steps(steps):
        name, cache = f"plant-{next(numbers)}", StockCache()
        erp.configure_sync(name, PurgeExpiredCoils=True)
        erp.database.execute("DELETE FROM coils")
        erp.add_coils("stays", remainingft=1)
        for verb, coil_id, feet, is_full in steps:
            erp.delete_coils(coil_id)
            if verb != "delete":
                flag = {"put": 0, "complete": 1, "invalidate": 7}[verb]
                erp.add_coils(
                    coil_id, remainingft=feet, iscomplete=flag, storelocation=f"B{feet % 3}"
                )
            erp.plant.run_sync(name, full=is_full, skip_purge_grace=True)
            with open_store(erp.plant.home) as store:
                caches = (cache, StockCache())
                updated, fresh = (item.get_stock(store, name) for item in caches)
                missing_keys = [sorted(item.get_missing_keys(store, name)) for item in caches]
                stored = store.fetch_rows(
                    """SELECT lower(coil_id) AS id, remaining_ft FROM coils
                       WHERE inventory = :name AND NOT marked_complete""",
                    name=name,
                )
            assert_frame_equal(list_rows(updated), list_rows(fresh))
            assert missing_keys[0] == missing_keys[1]
            assert list_rows(updated).filter(marked_complete=False)["remaining_ft"].sum() == sum(
                r["remaining_ft"] for r in stored
            )

    check_steps()


@pytest.mark.parametrize("flag", [0, 7], ids=["valid", "rejected"])
def test_a_missing_coil_that_a_poll_sees_again_is_missing_no_more(erp, flag):
    cache = StockCache()
    erp.add_coils("A", "B", iscomplete=0)
    erp.plant.run_sync()
    assert list_missing_keys(erp.plant, cache) == []
    erp.delete_coils("B")
    erp.plant.run_sync(full=True)
    assert list_missing_keys(erp.plant, cache) == ["b"]
    erp.add_coils("B", iscomplete=flag)
    erp.plant.run_sync()
    assert list_missing_keys(erp.plant, cache) == []


def test_preloading_reads_only_the_inventories_whose_syncs_ran(erp, monkeypatch):
    erp.configure_sync("other")
    erp.add_coils("A")
    inventories, cache = ["other", "plant"], StockCache()
    for name in inventories:
        erp.plant.run_sync(name)
    monkeypatch.setattr(cache, "get_stock", Mock(wraps=cache.get_stock))

    with open_store(erp.plant.home) as store:
        for _ in range(2):
            cache.preload_inventories(store, inventories)
        erp.add_coils("B")
        erp.plant.run_sync("plant")
        cache.preload_inventories(store, inventories)

    assert [call.args[1] for call in cache.get_stock.call_args_list] == ["other", "plant", "plant"]


def test_a_store_restored_from_a_backup_is_read_again(sqlite, plant, tmp_path):
    erp, cache = Erp(sqlite, plant), StockCache()
    erp.add_coils("A")
    plant.run_sync()
    shutil.copy(get_sqlite_path(plant.home), tmp_path / "backup")
    erp.add_coils("lost")
    plant.run_sync()
    assert list_rows(get_stock(plant, cache)).height == 2
    shutil.copy(tmp_path / "backup", get_sqlite_path(plant.home))
    erp.delete_coils("lost")
    erp.add_coils("B")
    plant.run_sync()
    assert list(list_rows(get_stock(plant, cache))["match_key"]) == ["a", "b"]
