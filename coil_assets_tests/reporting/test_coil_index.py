"""Searches and totals over a base and its changed coils equal those over a fresh read."""

from polars.testing import assert_frame_equal

from coil_assets.reporting import coil_index
from coil_assets.reporting.coil_totals import compute_coil_totals
from coil_assets.reporting.lookup import CoilLookup
from coil_assets.reporting.scope import ReportScope
from coil_assets.reporting.search import Search
from coil_assets.reporting.stock import StockCache
from coil_assets.store.opening import open_store
from coil_assets_tests.erp import make_ids
from coil_assets_tests.reporting.stockyard import Stockyard

SEARCHES = [
    Search(),
    Search("c"),
    Search("00003"),
    Search("absent"),
    Search(values={"store_location": ["BAY", "absent"]}),
    Search(values={"material": ["b"]}, include_complete=True),
]


def assert_cache_is_current(plant, cache):
    with open_store(plant.home) as store:
        lookup = CoilLookup(plant.configuration, store)
        for search in SEARCHES:
            cached, fresh = (
                [
                    lookup.search_coils(item, ["plant"], search, skip=skip, take=7)
                    for skip in (0, 5, 38)
                ]
                for item in (cache, StockCache())
            )
            assert cached == fresh
        scope = ReportScope(plant.configuration, store, ["plant"], plant.get_time())
        cached, fresh = (compute_coil_totals(scope, c, {}, scope.catalog) for c in (cache, None))
        for name in ("inventories", "materials", "locations", "ages"):
            assert_frame_equal(getattr(cached, name), getattr(fresh, name))
        search = Search("00003", include_complete=True)
        found = lookup.search_coils(cache, ["plant"], search, skip=0, take=50)
        expected_ids = sorted(coil_id for coil_id in plant.get_coils() if "00003" in coil_id)
        assert [coil["coil_id"] for coil in found.coils] == expected_ids
        return cached


def test_changed_coils_replace_those_of_the_base(sqlite, plant, monkeypatch):
    monkeypatch.setattr(coil_index, "_MAX_CHANGED_FRACTION", 0.15)
    monkeypatch.setattr(coil_index, "_ROWS_PER_TEXT_BLOCK", 3)
    monkeypatch.setattr(coil_index, "_MAX_CANDIDATE_BLOCK_FRACTION", 0.5)
    yard, cache, ids = Stockyard(sqlite, plant), StockCache(), make_ids(40, "C")
    yard.add_coils(*ids[1:], material="A", remaininglength=10, storelocation="bay", iscomplete=0)
    yard.add_coils(ids[0], material="B", remaininglength=5, storelocation="BAY")
    yard.sync_coils()
    assert assert_cache_is_current(plant, cache).locations["name"].to_list() == ["BAY"]

    yard.update_coil(ids[0], storelocation="line")
    yard.update_coil(ids[3], material="B")
    yard.add_coils(
        "A00003", "Z", material="B", remaininglength=1, storelocation="bay", iscomplete=0
    )
    yard.sync_coils()
    totals = assert_cache_is_current(plant, cache).locations
    assert totals.select("name", "coils", "length").rows() == [("bay", 41, 392), ("line", 1, 5)]

    yard.set_materials({"material": "b", "weightperlength": 2})
    yard.update_coil(ids[3], iscomplete=1)
    yard.sync_coils()
    assert assert_cache_is_current(plant, cache).locations["weight"].to_list() == [4, 10]

    # Enough changes to be merged into the base.
    for coil_id in ids[30:34]:
        yard.update_coil(coil_id, iscomplete=1)
    yard.sync_coils()
    assert assert_cache_is_current(plant, cache).inventories["coils"].item() == 37
