"""An in-memory index of each inventory, updated incrementally from the change log.

`coil_rows` has no index but its primary key, because each one would slow a first load. Searches are
evaluated here instead, and whole coils are then fetched by key.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from threading import Lock

import polars as pl

from coil_assets.entities.coils.reading import iter_coil_pages
from coil_assets.reporting.coil_index import CoilIndex
from coil_assets.reporting.search import INDEX_SOURCE_SCHEMA, build_index
from coil_assets.store.base import Row, Store
from coil_assets.store.repositories.change_log_queries import fetch_changed_keys, fetch_commits
from coil_assets.store.repositories.change_log_versions import get_commit_id, get_head_commit
from coil_assets.store.repositories.coil_queries import (
    fetch_inventory_versions,
    fetch_missing_keys,
    fetch_sync_versions,
    iter_coils,
)

# Above this many entries, a full read is no slower than a lookup of each key.
_MAX_INCREMENTAL_ENTRIES = 200_000


@dataclass(frozen=True)
class Stock:
    inventory: str
    index: CoilIndex
    # The latest commit when this was read.
    head_commit: Row | None


@dataclass(frozen=True)
class _MissingKeys:
    keys: pl.Series
    sync_versions: list[Row]


class StockCache:
    """Thread-safe."""

    def __init__(self) -> None:
        self._stocks: dict[str, Stock] = {}
        self._missing: dict[str, _MissingKeys] = {}
        self._locks: defaultdict[str, Lock] = defaultdict(Lock)
        self._preloaded_versions: dict[str, int] = {}

    def preload_inventories(self, store: Store, inventories: list[str]) -> None:
        """Update those whose syncs have run, before a request needs them. One query if none has."""
        versions = fetch_inventory_versions(store)
        for inventory in inventories:
            version = versions.get(inventory, 0)
            if version != self._preloaded_versions.get(inventory):
                self.get_stock(store, inventory)
                self.get_missing_keys(store, inventory)
                self._preloaded_versions[inventory] = version

    def get_stock(self, store: Store, inventory: str) -> Stock:
        """The result includes every commit that finished before the call."""
        cached = self._stocks.get(inventory)
        # Most calls find no change, and need no lock.
        if cached and cached.head_commit == get_head_commit(store):
            return cached
        with self._locks[inventory], store.begin_transaction(read_only=True):
            cached = self._stocks.get(inventory)
            updated = cached and _update_stock(store, cached)
            self._stocks[inventory] = stock = updated or _read_stock(store, inventory)
        return stock

    def get_missing_keys(self, store: Store, inventory: str) -> pl.Series:
        """The active coils that the source lacks. `missing_since` is not logged."""
        cached, versions = self._missing.get(inventory), fetch_sync_versions(store, inventory)
        if cached and cached.sync_versions == versions:
            return cached.keys
        candidate_keys = None
        # Only a full sync makes a coil missing, but any run can find one.
        if cached and _list_full_times(cached.sync_versions) == _list_full_times(versions):
            candidate_keys = cached.keys.to_list()
        keys = fetch_missing_keys(store, inventory, candidate_keys)
        self._missing[inventory] = _MissingKeys(keys, versions)
        return keys


def _list_full_times(sync_versions: list[Row]) -> list[object]:
    return [version["last_full_at"] for version in sync_versions]


def _read_stock(store: Store, inventory: str) -> Stock:
    return Stock(inventory, CoilIndex.create(_read_rows(store, inventory)), get_head_commit(store))


def _update_stock(store: Store, stock: Stock) -> Stock | None:
    """None if the log does not contain `stock.head_commit`, as after a restore."""
    head, inventory = stock.head_commit, stock.inventory
    if head is None or get_commit_id(store, head["version"]) != head["id"]:
        return None
    commits = fetch_commits(store, after_version=head["version"], inventories=[inventory])
    if not commits.is_empty():
        stock = replace(stock, index=_update_index(store, stock, commits))
    return replace(stock, head_commit=get_head_commit(store))


def _update_index(store: Store, stock: Stock, commits: pl.DataFrame) -> CoilIndex:
    if commits["entries"].sum() > _MAX_INCREMENTAL_ENTRIES or commits["implies_inserts"].any():
        return CoilIndex.create(_read_rows(store, stock.inventory))
    keys = fetch_changed_keys(store, commits["id"].to_list())
    return stock.index.upsert_rows(_read_rows(store, stock.inventory, keys.to_list()))


def _read_rows(store: Store, inventory: str, keys: list[str] | None = None) -> pl.DataFrame:
    pages = iter_coil_pages(
        store,
        inventory,
        INDEX_SOURCE_SCHEMA,
        lambda schema: iter_coils(store, schema, inventory, keys),
    )
    empty_index = build_index(pl.DataFrame(schema=INDEX_SOURCE_SCHEMA))
    return pl.concat([empty_index, *map(build_index, pages)]).sort("match_key")
