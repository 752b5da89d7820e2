"""A long list of keys selects exactly its rows, whether or not it fills a range."""

import polars as pl
import pytest

from coil_assets.store.opening import open_store
from coil_assets.store.repositories import entity_rows
from coil_assets.store.repositories.entity_rows import EntityRepository

SUFFIXES = ["", '"', "\\", '\\"', ",", "}", " é", "'", "%"]
KEYS = [f"k{number:03}{suffix}" for number in range(100) for suffix in SUFFIXES] + ["null", "NULL"]


@pytest.mark.parametrize("selected", [KEYS[:600], KEYS[::2], KEYS[::7], [*KEYS[750:], "absent"]])
def test_fetch_and_delete_reach_only_the_listed_keys(plant_on_each_store, monkeypatch, selected):
    monkeypatch.setattr(entity_rows, "_MIN_RANGE_KEYS", 100)
    rows = pl.DataFrame({"match_key": KEYS, "coil_id": KEYS}).with_columns(
        material=pl.lit("GALV"), written_in=1, misses=0, marked_complete=False, purged=False
    )
    with open_store(plant_on_each_store.home) as store, store.begin_transaction():
        for inventory in ("it's", "other"):
            table = store.start_inventory(inventory)
            store.append(table, rows.with_columns(inventory=pl.lit(inventory)))
            store.attach_inventory(inventory)
        repository, other = (EntityRepository(store, "coil_rows", n) for n in ("it's", "other"))
        schema = {"match_key": pl.String()}
        found = repository.fetch_rows(schema, pl.Series(selected))
        assert set(found.to_series()) == set(selected) - {"absent"}
        repository.delete_rows(pl.Series(selected))
        assert set(repository.fetch_rows(schema).to_series()) == set(KEYS) - set(selected)
        assert other.fetch_rows(schema).height == len(KEYS)


def test_unsorted_first_loads_are_attached_whole_even_after_a_rollback(plant_on_each_store):
    rows = pl.DataFrame({"match_key": KEYS, "coil_id": KEYS}).sample(
        fraction=1, shuffle=True, seed=1
    )
    rows = rows.with_columns(
        material=pl.lit("GALV"), written_in=1, misses=0, marked_complete=False, purged=True
    ).with_columns(remaining_ft=pl.int_range(pl.len()) / 3, user1=pl.lit("007"))

    def load_inventory(inventory, *, should_fail=False):
        with store.begin_transaction():
            table = store.start_inventory(inventory, is_sorted=False)
            for page in rows.with_columns(inventory=pl.lit(inventory)).iter_slices(400):
                store.append(table, page)
            if should_fail:
                raise InterruptedError
            store.attach_inventory(inventory)

    with open_store(plant_on_each_store.home) as store:
        with pytest.raises(InterruptedError):
            load_inventory("first", should_fail=True)
        for inventory in ("first", "second"):
            load_inventory(inventory)
        for inventory in ("first", "second"):
            stored = EntityRepository(store, "coil_rows", inventory).fetch_rows(rows.schema)
            assert stored.sort("match_key").equals(rows.sort("match_key"))
