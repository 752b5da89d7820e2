"""Sums the ledger over periods. Nothing older than the first period is read."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta

import polars as pl

from coil_assets.entities.coils.ledger import Movement
from coil_assets.reporting.quantities import StockMeasure, sum_known
from coil_assets.reporting.scope import ReportScope, cache_in_scope
from coil_assets.store.repositories.change_log_versions import list_last_versions_before
from coil_assets.store.repositories.ledger import (
    AMOUNT_COLUMNS,
    BALANCE_SCHEMA,
    PERIOD_SCHEMA,
    iter_period_sums,
)

CONSUMPTION = (Movement.CONSUMED, Movement.CONSUMED_AT_CLOSE)


# By inventory, the version after which each period starts.
type Boundaries = tuple[tuple[str, tuple[int, ...]], ...]


def resolve_boundaries(scope: ReportScope, starts: Mapping[str, Sequence[datetime]]) -> Boundaries:
    """An inventory's period `n` runs from its start `n` to the next, if any."""
    versions = list_last_versions_before(scope.store, starts)
    return tuple((inventory, tuple(items)) for inventory, items in versions.items())


def read_periods(
    scope: ReportScope,
    boundaries: Boundaries,
    *,
    movements: Sequence[Movement] | None = None,
    materials: Sequence[str] | None = None,
) -> pl.DataFrame:
    """Rows of `PERIOD_SCHEMA`."""
    frames = iter_period_sums(
        scope.store,
        dict(boundaries),
        movements=movements and [movement.value for movement in movements],
        materials=materials,
    )
    return pl.concat([PERIOD_SCHEMA.to_frame(), *frames])


def negate_amounts(amounts: pl.DataFrame) -> pl.DataFrame:
    return amounts.with_columns(-pl.col(AMOUNT_COLUMNS))


def revert_postings(balances: pl.DataFrame, postings: pl.DataFrame) -> pl.DataFrame:
    """Amounts whose sums are `balances` before `postings`."""
    return pl.concat([balances, negate_amounts(postings).select(*BALANCE_SCHEMA)])


def read_daily_use(
    scope: ReportScope,
    day_count: int,
    as_of: Mapping[str, datetime] | None = None,
    catalog: pl.DataFrame | None = None,
) -> pl.DataFrame:
    """What was consumed on each inventory's own `day`: `is_at_close`, and the stock's figures."""
    # The end of a day is the first instant of the next.
    last_days = (
        (timestamp - timedelta.resolution).astimezone(scope.zones[name]).date()
        for name, timestamp in (as_of or {}).items()
    )
    days = _list_days(max(last_days, default=scope.today), day_count)
    starts = _get_day_starts(scope, days)
    if as_of:
        ends = {name: timestamp + timedelta.resolution for name, timestamp in as_of.items()}
        starts = {n: [*(min(t, ends[n]) for t in ts), ends[n]] for n, ts in starts.items()}
    postings = read_periods(
        scope, resolve_boundaries(scope, starts), movements=CONSUMPTION
    ).with_columns(is_at_close=pl.col("movement") == Movement.CONSUMED_AT_CLOSE.value)
    totals = scope.sum_stock(["period", "is_at_close"], negate_amounts(postings), catalog)
    return _index_days(days).join(totals, on="period").drop("period").sort("day")


def read_daily_stock(
    scope: ReportScope, material_key: str, measure: StockMeasure, day_count: int
) -> pl.DataFrame:
    """One material's `on_hand` at the end of each `day`, `consumed`, and its part `at_close`.

    It starts with the day of the first load, if that is among the days.
    """
    balances = scope.balances.filter(pl.col("material").str.to_lowercase() == material_key)
    days = _list_days(scope.today, day_count)
    boundaries = _resolve_day_boundaries(scope, day_count)
    postings = read_periods(scope, boundaries, materials=balances["material"].unique().to_list())
    # Each day's stock is the balances without the postings of later days.
    periods = _index_days(days).select("period")
    later_postings = periods.join(postings, how="cross", suffix="_posted").filter(
        pl.col("period_posted") > pl.col("period")
    )
    columns = ["period", *BALANCE_SCHEMA]
    day_ends = pl.concat(
        [periods.join(balances, how="cross"), negate_amounts(later_postings).select(columns)]
    )
    use = scope.sum_stock(
        ["period", "movement"],
        negate_amounts(postings.filter(pl.col("movement").is_in(CONSUMPTION))),
    )
    is_at_close = pl.col("movement") == Movement.CONSUMED_AT_CLOSE.value
    daily_use = (
        use.with_columns(consumed=measure, at_close=pl.when(is_at_close).then(measure))
        .group_by("period")
        .agg(sum_known("consumed"), sum_known("at_close"))
    )
    stock = scope.sum_stock(["period"], day_ends).select("period", "coils", on_hand=measure)
    first_load = postings.filter(pl.col("movement") == Movement.OPENING.value)["period"].min()
    first_period = pl.min_horizontal(pl.lit(first_load or 0), pl.lit(stock["period"].min()))
    return (
        _index_days(days)
        .filter(pl.col("period") >= first_period)
        .join(stock, on="period", how="left")
        .join(daily_use, on="period", how="left")
        .select(
            "day",
            pl.when(pl.col("coils").is_null()).then(0.0).otherwise("on_hand").alias("on_hand"),
            pl.col("consumed", "at_close").fill_null(0),
        )
        .sort("day")
    )


@cache_in_scope
def _resolve_day_boundaries(scope: ReportScope, day_count: int) -> Boundaries:
    return resolve_boundaries(scope, _get_day_starts(scope, _list_days(scope.today, day_count)))


def _list_days(last_day: date, day_count: int) -> list[date]:
    return [last_day - timedelta(days=age) for age in reversed(range(day_count))]


def _index_days(days: Sequence[date]) -> pl.DataFrame:
    return pl.DataFrame({"period": range(len(days)), "day": days})


def _get_day_starts(scope: ReportScope, days: Sequence[date]) -> dict[str, list[datetime]]:
    return {
        inventory: [datetime.combine(day, time(), zone) for day in days]
        for inventory, zone in scope.zones.items()
    }
