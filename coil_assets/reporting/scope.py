"""What a report covers, and the data that all reports on it share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property, wraps
from typing import Concatenate
from zoneinfo import ZoneInfo

import polars as pl

from coil_assets.config.configuration import Configuration
from coil_assets.config.units import UnitSystem
from coil_assets.reporting.catalog import read_materials, resolve_catalog
from coil_assets.reporting.quantities import (
    FIGURES,
    StockMeasure,
    list_kept_measures,
    sum_amounts,
    unscale_figures,
)
from coil_assets.reporting.result_cache import ResultCache, Results
from coil_assets.reporting.time_zones import get_inventory_zone
from coil_assets.store.base import Store
from coil_assets.store.repositories.change_log_versions import get_head_commit
from coil_assets.store.repositories.ledger import fetch_balances


def cache_in_scope[**Parameters, Result](
    function: Callable[Concatenate[ReportScope, Parameters], Result],
) -> Callable[Concatenate[ReportScope, Parameters], Result]:
    """The arguments must be hashable. The result may depend on `scope.today`, but not on `now`."""

    @wraps(function)
    def get_result(
        scope: ReportScope, /, *arguments: Parameters.args, **keywords: Parameters.kwargs
    ) -> Result:
        key = (function, arguments, *keywords.items())
        return scope.results.get_result(key, lambda: function(scope, *arguments, **keywords))

    return get_result


@dataclass
class ReportScope:
    """For one command or request: what it has read is cached."""

    configuration: Configuration
    store: Store
    inventories: Sequence[str]
    now: datetime
    system: UnitSystem = UnitSystem.IMPERIAL
    # What the reader may see. If False, every value or demand is null.
    includes_costs: bool = True
    includes_orders: bool = True
    shared_cache: ResultCache | None = None
    results: Results = field(default_factory=Results, init=False)

    @contextmanager
    def read_snapshot(self) -> Iterator[None]:
        """A read-only transaction, in which results are those of other requests for its commit."""
        # With a configuration error, results also depend on the syncs' states.
        is_shared = not (self.store.in_transaction or self.configuration.problems)
        with self.store.begin_transaction(read_only=True):
            if not (self.shared_cache and is_shared):
                yield
                return
            head = get_head_commit(self.store)
            key = (
                *self.inventories,
                self.system,
                self.includes_costs,
                self.includes_orders,
                self.today,
            )
            self.results = self.shared_cache.get_results(
                self.configuration, head["id"] if head else None, key
            )
            try:
                yield
            finally:
                # What is read later may include a newer commit.
                self.results = Results(self.results.values.copy())

    @cached_property
    def zones(self) -> dict[str, ZoneInfo]:
        return {name: get_inventory_zone(self.configuration, name) for name in self.inventories}

    @cached_property
    def today(self) -> date:
        """The latest of the inventories' dates."""
        zones = self.zones.values() or [self.configuration.get_plant_zone()]
        return max(self.now.astimezone(zone).date() for zone in zones)

    @property
    @cache_in_scope
    def balances(self) -> pl.DataFrame:
        return fetch_balances(self.store, self.inventories)

    @property
    @cache_in_scope
    def materials(self) -> pl.DataFrame:
        return read_materials(self.store)

    @property
    @cache_in_scope
    def catalog(self) -> pl.DataFrame:
        return resolve_catalog(self.materials, self.inventories)

    @property
    @cache_in_scope
    def kept_measures(self) -> list[StockMeasure]:
        return list_kept_measures(self.balances)

    @property
    @cache_in_scope
    def measures(self) -> list[StockMeasure]:
        """Those that are kept or can be derived. The first leaves out the fewest coils."""
        totals = self.sum_stock(["inventory"])
        known = [m for m in StockMeasure if m in self.kept_measures or totals[m].count()]
        return sorted(
            known, key=lambda m: (totals[f"{m}_left_out"].sum(), m not in self.kept_measures)
        )

    @cache_in_scope
    def _sum_balances(self, by: tuple[str, ...]) -> pl.DataFrame:
        return self.sum_stock(by, self.balances)

    def read_catalog(self, as_of: dict[str, datetime]) -> pl.DataFrame:
        """At each inventory's time, or now if `as_of` is empty."""
        if self.materials.is_empty():
            return self.catalog
        catalogs = [
            resolve_catalog(
                read_materials(self.store, timestamp),
                [n for n, t in as_of.items() if t == timestamp],
            )
            for timestamp in set(as_of.values())
        ]
        return pl.concat(catalogs) if catalogs else self.catalog

    def sum_stock(
        self,
        by: Sequence[str],
        amounts: pl.DataFrame | None = None,
        catalog: pl.DataFrame | None = None,
    ) -> pl.DataFrame:
        """`sum_amounts`, unscaled. By default of the current balances and materials."""
        if amounts is None and catalog is None:
            return self._sum_balances(tuple(by))
        amounts = self.balances if amounts is None else amounts
        totals = sum_amounts(amounts, self.catalog if catalog is None else catalog, self.system, by)
        totals = totals.with_columns(unscale_figures(*FIGURES))
        if self.includes_costs:
            return totals
        return totals.with_columns(value=pl.lit(None, pl.Float64), value_left_out="coils")
