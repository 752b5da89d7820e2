"""Streams the coils that match a search, with their current or past values."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import polars as pl

from coil_assets.entities.coils.entity import COIL
from coil_assets.entities.coils.reading import iter_coil_pages
from coil_assets.entities.column_types import TEXT
from coil_assets.entities.history import decode_coil_json
from coil_assets.reporting.search import Search
from coil_assets.store.base import Store
from coil_assets.store.repositories.change_log_queries import fetch_previous_values
from coil_assets.store.repositories.change_log_versions import get_last_version_before
from coil_assets.store.repositories.coil_queries import iter_candidate_coils

_SCHEMA = pl.Schema({**COIL.public_schema, "match_key": TEXT})


@dataclass
class CoilListing:
    store: Store
    inventories: Sequence[str]
    search: Search
    # By inventory, the time at which to list it. Empty lists the current values.
    as_of: Mapping[str, datetime] = field(default_factory=dict)
    # Once all pages are read: how many complete coils match `search.values` but are left out.
    hidden_count: int = field(default=0, init=False)

    def iter_pages(self) -> Generator[pl.DataFrame]:
        """Pages of `COIL.public_schema`, in order of inventory and id, from one snapshot."""
        is_visible = ~pl.col("marked_complete") | self.search.include_complete
        with self.store.begin_transaction(read_only=True):
            for inventory in sorted(self.inventories):
                for candidates in self._iter_candidates(inventory):
                    matches = self.search.filter_coils(candidates)
                    coils = matches.filter(is_visible)
                    if self.search.normalized_values:
                        self.hidden_count += matches.height - coils.height
                    yield coils.select(*COIL.public_schema)

    def _iter_candidates(self, inventory: str) -> Iterator[pl.DataFrame]:
        if timestamp := self.as_of.get(inventory):
            return iter_past_coils(self.store, inventory, timestamp, _SCHEMA)
        values = self.search.normalized_values
        include_complete = self.search.include_complete or bool(values)
        return _iter_coils(
            self.store, inventory, _SCHEMA, values, include_complete=include_complete
        )


def _iter_coils(
    store: Store,
    inventory: str,
    schema: pl.Schema,
    values: Mapping[str, Sequence[str]],
    *,
    include_complete: bool,
) -> Iterator[pl.DataFrame]:
    return iter_coil_pages(
        store,
        inventory,
        schema,
        lambda used_schema: iter_candidate_coils(
            store, used_schema, inventory, values, include_complete=include_complete
        ),
    )


def iter_past_coils(
    store: Store, inventory: str, timestamp: datetime, schema: pl.Schema
) -> Iterator[pl.DataFrame]:
    """Revert every change committed after `timestamp`. `schema` must include `match_key`."""
    version = get_last_version_before(store, timestamp + timedelta.resolution, inventory)
    if not version:
        return
    previous = fetch_previous_values(store, inventory, version).sort("match_key")
    old_values, missing_since = pl.col("old_values"), pl.col("missing_since")
    logged_names = [name for name in COIL.logged_schema if name in schema]
    reverted_columns = [
        pl.when("has_changed").then(old_values.struct.field(name)).otherwise(name).alias(name)
        for name in logged_names
    ]
    if "missing_since" in schema:
        was_missing = missing_since.dt.epoch("us") <= timestamp.timestamp() * 1e6
        reverted_columns.append(pl.when(was_missing).then(missing_since))
    for coils in _iter_coils(store, inventory, schema, {}, include_complete=True):
        # Pages are in key order. A join with all of `previous` would take quadratic time.
        end = previous["match_key"].search_sorted(coils["match_key"][-1], "right")
        changed, previous = previous[:end].with_columns(has_changed=True), previous[end:]
        yield (
            coils.join(changed, on="match_key", how="left", maintain_order="left")
            .filter(pl.col("has_changed").is_null() | old_values.is_not_null())
            .with_columns(decode_coil_json(old_values, logged_names))
            .with_columns(reverted_columns)
        )
