"""Fetches whole coils by id or by search, each with the reason if its latest row was rejected."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from coil_assets.config.configuration import Configuration
from coil_assets.entities.coils.entity import COIL
from coil_assets.entities.column_types import TEXT
from coil_assets.pipeline.row_json import normalize_key, to_match_key
from coil_assets.reporting.search import Search
from coil_assets.reporting.stock import StockCache
from coil_assets.services.inventories import list_unloadable_syncs
from coil_assets.store.base import Store
from coil_assets.store.repositories.coil_queries import (
    count_rejects,
    fetch_coils,
    fetch_reject_reasons,
)

# The `COIL.public_schema` columns, and `rejected`: the reasons, or None.
type Coil = dict[str, Any]


@dataclass(frozen=True)
class SearchResult:
    # One page, in order of inventory and id.
    coils: list[Coil]
    total: int
    # The complete coils that match, and that the search leaves out.
    hidden_count: int


@dataclass(frozen=True)
class CoilLookup:
    configuration: Configuration
    store: Store

    def find_coils(self, inventories: Sequence[str], coil_id: str) -> list[Coil]:
        """One coil for each inventory that has the id, active ones first."""
        keys = [normalize_key(coil_id)]
        coils = [coil for name in inventories for coil in self._fetch_coils(name, keys)]
        return sorted(coils, key=lambda coil: coil["marked_complete"])

    def search_coils(
        self, cache: StockCache, inventories: Sequence[str], search: Search, *, skip: int, take: int
    ) -> SearchResult:
        coils: list[Coil] = []
        total = hidden_count = 0
        for inventory in inventories:
            index = cache.get_stock(self.store, inventory).index
            missing_keys = pl.Series(dtype=TEXT)
            if search.only_missing:
                missing_keys = cache.get_missing_keys(self.store, inventory)
            offset, length = max(skip - total, 0), take - len(coils)
            first_keys = pl.DataFrame(schema={"match_key": TEXT})
            for rows, mask in index.iter_matches(search, missing_keys):
                is_listed = mask if search.include_complete else mask & ~rows["marked_complete"]
                total += (listed_count := int(is_listed.sum()))
                hidden_count += int(mask.sum()) - listed_count
                if length and listed_count:
                    keys = rows["match_key"].gather(is_listed.arg_true().head(offset + length))
                    first_keys = first_keys.merge_sorted(keys.to_frame(), "match_key")
            if page_keys := first_keys["match_key"].slice(offset, length).to_list():
                coils += self._fetch_coils(inventory, page_keys)
        return SearchResult(coils, total, hidden_count)

    def list_oldest_coils(
        self, cache: StockCache, inventories: Sequence[str], material: str, *, skip: int, take: int
    ) -> list[Coil]:
        """One page of a material's active coils, by day received. Undated ones come last."""
        search = Search(values={"material": [material]})
        keys = [
            rows.select("received", "match_key", inventory=pl.lit(inventory)).filter(
                mask & ~rows["marked_complete"]
            )
            for inventory in inventories
            for rows, mask in cache.get_stock(self.store, inventory).index.iter_matches(
                search, pl.Series(dtype=TEXT)
            )
        ]
        if not keys:
            return []
        page = pl.concat(keys).sort(pl.all(), nulls_last=True).slice(skip, take).drop("received")
        coils = {
            (normalize_key(coil["coil_id"]), coil["inventory"]): coil
            for (inventory,), rows in page.group_by("inventory")
            for coil in self._fetch_coils(inventory, rows["match_key"].to_list())
        }
        return [coils[key] for key in page.iter_rows()]

    def find_reject_reason(self, inventories: Sequence[str], coil_id: str) -> str | None:
        if not (key := normalize_key(coil_id)):
            return None
        return fetch_reject_reasons(self.store, self._get_sync_names(inventories), [key]).get(key)

    def count_rejects(self, inventories: Sequence[str]) -> int:
        return count_rejects(self.store, self._get_sync_names(inventories))

    def load_reject_reasons(self, inventories: Sequence[str]) -> pl.DataFrame:
        """The second argument of `join_reject_reasons`."""
        rows = [
            (name, *reject)
            for name in inventories
            for reject in fetch_reject_reasons(self.store, self._get_sync_names([name])).items()
        ]
        schema = dict.fromkeys(["inventory", "match_key", "rejected"], TEXT)
        return pl.DataFrame(rows, schema, orient="row")

    def _fetch_coils(self, inventory: str, keys: list[str]) -> list[Coil]:
        return fetch_coils(
            self.store, COIL.public_schema, inventory, keys, self._get_sync_names([inventory])
        )

    def _get_sync_names(self, inventories: Sequence[str]) -> list[str]:
        """A sync whose entry has an error is included, because its rejects still stand."""
        syncs_by_inventory = self.configuration.get_syncs_by_inventory()
        unloadable_syncs = list_unloadable_syncs(self.configuration, self.store)
        return [
            *(sync.name for name in inventories for sync in syncs_by_inventory.get(name, [])),
            *(state.name for state in unloadable_syncs if state.inventory in inventories),
        ]


def join_reject_reasons(coils: pl.DataFrame, reject_reasons: pl.DataFrame) -> pl.DataFrame:
    """Add the column `rejected` to a page of coils."""
    return (
        coils.with_columns(match_key=to_match_key(pl.col("coil_id")))
        .join(reject_reasons, on=["inventory", "match_key"], how="left", maintain_order="left")
        .drop("match_key")
    )
