"""The inventory report: one set of figures for the console, `report` and the daily asset."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from coil_assets.reporting.as_of import resolve_as_of
from coil_assets.reporting.coil_totals import CoilTotals, compute_coil_totals
from coil_assets.reporting.freshness import InventoryFreshness, get_freshness
from coil_assets.reporting.lookup import CoilLookup
from coil_assets.reporting.minimums import MinimumCheck, check_minimums
from coil_assets.reporting.periods import read_daily_use
from coil_assets.reporting.quantities import StockMeasure, round_figure, sum_known
from coil_assets.reporting.scope import ReportScope
from coil_assets.reporting.stock import StockCache

DAILY_USE_DAYS = 30


@dataclass(frozen=True)
class InventoryReport:
    """Figures for the active coils, in the units of `scope`."""

    scope: ReportScope
    # Each inventory's time, for a past report. It has no shortages and no counts.
    as_of: dict[str, datetime]
    freshness: list[InventoryFreshness]
    totals: CoilTotals
    # The result of `read_daily_use`.
    daily_use: pl.DataFrame
    minimums: MinimumCheck
    missing_count: int
    reject_count: int
    # What the figures lack.
    warnings: list[str]

    @property
    def coils(self) -> int:
        return int(self.totals.inventories["coils"].sum())

    @property
    def feet(self) -> float | None:
        return self._sum_imperial(StockMeasure.LENGTH)

    @property
    def pounds(self) -> float | None:
        return self._sum_imperial(StockMeasure.WEIGHT)

    def _sum_imperial(self, measure: StockMeasure) -> float | None:
        total = sum_known(measure) / measure.get_factor(self.scope.system)
        quantity: float | None = self.totals.inventories.select(round_figure(total)).item()
        return quantity


def build_inventory_report(
    scope: ReportScope,
    as_of: str | None = None,
    stock_cache: StockCache | None = None,
    warnings: Sequence[str] = (),
) -> InventoryReport:
    """With a `stock_cache`, only the coils that have changed since its last use are read."""
    configuration, store, inventories = scope.configuration, scope.store, scope.inventories
    freshness = get_freshness(configuration, store, inventories, scope.now)
    timestamps = resolve_as_of(configuration, store, inventories, as_of, scope.now) if as_of else {}
    catalog = scope.read_catalog(timestamps)
    minimums, missing_count, reject_count = MinimumCheck([], 0, None), 0, 0
    if not timestamps:
        minimums = check_minimums(scope)
        missing_cache = stock_cache or StockCache()
        missing_count = sum(
            len(missing_cache.get_missing_keys(store, name)) for name in inventories
        )
        reject_count = CoilLookup(configuration, store).count_rejects(inventories)
    if any(timestamp > scope.now for timestamp in timestamps.values()):
        warnings = [*warnings, f"{as_of} is not over yet, so these figures can still change."]
    return InventoryReport(
        scope,
        timestamps,
        freshness,
        compute_coil_totals(scope, stock_cache, timestamps, catalog),
        read_daily_use(scope, DAILY_USE_DAYS, timestamps, catalog),
        minimums,
        missing_count,
        reject_count,
        warnings=[*warnings, *filter(None, [minimums.warning])],
    )
