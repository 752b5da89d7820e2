"""Totals by location and by age, which the ledger does not keep, from the coils themselves."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache, cached_property, partial

import polars as pl

from coil_assets.entities.coils.entity import COIL
from coil_assets.entities.coils.ledger import POSTED_COLUMNS, sum_coils
from coil_assets.entities.coils.reading import iter_coil_pages
from coil_assets.pipeline.row_json import to_match_key
from coil_assets.reporting.coil_listing import iter_past_coils
from coil_assets.reporting.quantities import FIGURES, StockMeasure
from coil_assets.reporting.scope import ReportScope
from coil_assets.reporting.stock import StockCache
from coil_assets.store.repositories.coil_queries import iter_coils

_MAX_DAYS_BY_AGE_BAND = {"0-30 days": 30, "31-90 days": 90, "91-180 days": 180, "181-365 days": 365}
_OLDEST_BAND, _UNDATED_BAND = "Over a year", "No date"
_TOTAL_COLUMNS = ("name", "coils", *FIGURES, *(f"{name}_left_out" for name in FIGURES))
_SUMMED_SCHEMA = pl.Schema(
    {
        name: COIL.stored_schema[name]
        for name in (*POSTED_COLUMNS, "store_location", "date_in", "marked_complete")
    }
)

# An inventory, and a function that returns amounts of it without using the store.
type _Parts = list[tuple[str, Callable[[], pl.DataFrame]]]


@dataclass(frozen=True)
class CoilTotals:
    """Each frame has `name`, `coils`, the `FIGURES`, and each `{figure}_left_out`."""

    _scope: ReportScope
    _catalog: pl.DataFrame
    _measures: list[StockMeasure]
    _age_parts: _Parts
    _location_parts: _Parts

    @cached_property
    def _age_amounts(self) -> pl.DataFrame:
        return _combine_parts(self._age_parts)

    @cached_property
    def inventories(self) -> pl.DataFrame:
        totals = self._scope.sum_stock(["inventory"], self._age_amounts, self._catalog)
        named_totals = totals.rename({"inventory": "name"}).select(_TOTAL_COLUMNS)
        return _include_empty_rows(named_totals, list(self._scope.inventories))

    @cached_property
    def materials(self) -> pl.DataFrame:
        return self._sum_by("material", self._age_amounts)

    @cached_property
    def locations(self) -> pl.DataFrame:
        return self._sum_by("location", _combine_parts(self._location_parts))

    @cached_property
    def ages(self) -> pl.DataFrame:
        bands = [*_MAX_DAYS_BY_AGE_BAND, _OLDEST_BAND, _UNDATED_BAND]
        ages = _include_empty_rows(self._sum_by("age", self._age_amounts), bands)
        return ages.filter((pl.col("name") != _UNDATED_BAND) | (pl.col("coils") > 0))

    def _sum_by(self, column: str, amounts: pl.DataFrame) -> pl.DataFrame:
        """The largest first. Names that differ only in letter case are one."""
        keyed = amounts.with_columns(key=pl.col(column).str.to_lowercase())
        # Partial sums can name a spelling that no coil has any more.
        spellings = keyed.lazy().group_by("key", column).agg(pl.sum("coil_count"))
        names = spellings.filter(pl.col("coil_count") > 0).group_by("key").agg(name=pl.min(column))
        totals = self._scope.sum_stock(["key"], keyed, self._catalog).lazy()
        order = [*self._measures, "name"]
        return (
            totals.join(names, on="key", nulls_equal=True)
            .select(_TOTAL_COLUMNS)
            .sort(order, descending=[name != "name" for name in order], nulls_last=True)
            .collect()
        )


def compute_coil_totals(
    scope: ReportScope,
    stock_cache: StockCache | None,
    as_of: Mapping[str, datetime],
    catalog: pl.DataFrame,
) -> CoilTotals:
    """Of the active coils, now or, unless `as_of` is empty, at each inventory's time."""
    factors = pl.any_horizontal(pl.col("lb_per_ft", "cost_per_lb").is_not_null())
    catalog_keys = frozenset(catalog.filter(factors)["material_key"])
    no_ages, no_locations = _sum_no_coils()
    ages: _Parts = [("", no_ages.clone)]
    locations: _Parts = [("", no_locations.clone)]
    for inventory, zone in scope.zones.items():
        # The end of a day is the first instant of the next.
        timestamp = as_of[inventory] - timedelta.resolution if as_of else scope.now
        today = timestamp.astimezone(zone).date()
        if stock_cache and not as_of:
            index = stock_cache.get_stock(scope.store, inventory).index
            ages.append((inventory, partial(index.sum_rows, _sum_by_age, today)))
            locations.append((inventory, partial(index.sum_rows, _sum_by_location, catalog_keys)))
            continue
        for coils in map(_select_summed_columns, _iter_coils(scope, inventory, as_of)):
            ages.append((inventory, _sum_by_age(coils, today).clone))
            locations.append((inventory, _sum_by_location(coils, catalog_keys).clone))
    return CoilTotals(scope, catalog, scope.measures, ages, locations)


def _combine_parts(parts: _Parts) -> pl.DataFrame:
    return pl.concat(get_amounts().with_columns(inventory=pl.lit(n)) for n, get_amounts in parts)


@cache
def _sum_no_coils() -> tuple[pl.DataFrame, pl.DataFrame]:
    coils = _select_summed_columns(_SUMMED_SCHEMA.to_frame())
    return _sum_by_age(coils, date.min), _sum_by_location(coils, frozenset())


def _iter_coils(
    scope: ReportScope, inventory: str, as_of: Mapping[str, datetime]
) -> Iterator[pl.DataFrame]:
    store = scope.store
    with store.begin_transaction(read_only=True):
        if as_of:
            keyed_schema = pl.Schema({**_SUMMED_SCHEMA, "match_key": pl.String()})
            yield from iter_past_coils(store, inventory, as_of[inventory], keyed_schema)
            return
        yield from iter_coil_pages(
            store, inventory, _SUMMED_SCHEMA, lambda schema: iter_coils(store, schema, inventory)
        )


def _select_summed_columns(coils: pl.DataFrame) -> pl.LazyFrame:
    """As `CoilIndex.sum_rows` passes them."""
    received = pl.col("date_in").dt.date()
    return coils.lazy().with_columns(location="store_location", received=received, sign=1)


def _sum_by_age(coils: pl.LazyFrame, today: date) -> pl.DataFrame:
    age = (today - pl.col("received")).dt.total_days()
    bands = (pl.when(age <= days).then(pl.lit(n)) for n, days in _MAX_DAYS_BY_AGE_BAND.items())
    band = pl.coalesce(*bands, pl.when(age > 0).then(pl.lit(_OLDEST_BAND)), pl.lit(_UNDATED_BAND))
    return _sum_active_coils(coils.with_columns(age=band), "age")


def _sum_by_location(coils: pl.LazyFrame, catalog_keys: frozenset[str]) -> pl.DataFrame:
    """Materials other than `catalog_keys` have no factor to apply, and are summed together."""
    material = pl.col("material").cast(pl.String)
    has_factor = to_match_key(material).is_in([*catalog_keys]) if catalog_keys else pl.lit(False)
    return _sum_active_coils(coils.with_columns(pl.when(has_factor).then(material)), "location")


def _sum_active_coils(coils: pl.LazyFrame, column: str) -> pl.DataFrame:
    amounts = sum_coils(coils.filter(~pl.col("marked_complete")), [column], pl.col("sign"))
    return amounts.with_columns(pl.col("material", column).cast(pl.String))


def _include_empty_rows(totals: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """A row with no coil has zero of each figure that another row has, and at least of length."""
    known = [name for name in FIGURES if totals[name].count()] or ["length"]
    is_empty = pl.col("coils").is_null()
    return (
        pl.DataFrame({"name": names}, {"name": pl.String})
        .join(totals, on="name", how="left", maintain_order="left")
        .with_columns(pl.when(is_empty).then(0.0).otherwise(name).alias(name) for name in known)
        .with_columns(pl.col(pl.Int64).fill_null(0))
    )
