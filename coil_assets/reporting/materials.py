"""`materials`: each material's stock, how fast it is used, what needs it, and when it runs out."""

from datetime import timedelta

import polars as pl

from coil_assets.reporting.catalog import CATALOG_KEYS, MATERIAL_KEY
from coil_assets.reporting.minimums import check_minimums, sum_minimums
from coil_assets.reporting.orders import allocate_orders
from coil_assets.reporting.periods import (
    CONSUMPTION,
    Boundaries,
    negate_amounts,
    read_periods,
    resolve_boundaries,
)
from coil_assets.reporting.quantities import StockMeasure, round_figure, sum_known
from coil_assets.reporting.scope import ReportScope, cache_in_scope
from coil_assets.store.repositories.change_log_versions import find_first_commit_time
from coil_assets.store.repositories.materials import has_orders

USE_DAYS = 28
# A later date is no forecast, and may not exist.
_MAX_FORECAST_DAYS = 3650


def build_materials(
    scope: ReportScope, measure: StockMeasure | None = None, material_key: str | None = None
) -> pl.DataFrame:
    """One row for each material that has stock, use, orders or a minimum.

    With no `measure`, a material whose stock is unknown in the scope's first gets the other.
    `material_key` selects one material, which need only have had stock at some time.
    """
    start = scope.now - timedelta(days=USE_DAYS)
    with scope.read_snapshot():
        boundaries = resolve_boundaries(scope, {name: [start] for name in scope.inventories})
        day_counts = tuple(
            USE_DAYS if version else _count_known_days(scope, name)
            for name, (version,) in boundaries
        )
        return _build_table(scope, measure, material_key, boundaries, day_counts)


@cache_in_scope
def _build_table(
    scope: ReportScope,
    measure: StockMeasure | None,
    material_key: str | None,
    boundaries: Boundaries,
    day_counts: tuple[float, ...],
) -> pl.DataFrame:
    use = _read_use(scope, boundaries, day_counts)
    measures = [measure] if measure else scope.measures
    short_keys = [shortage.material.lower() for shortage in check_minimums(scope).shortages]
    rows = pl.concat(_build_rows(scope, m, use, material_key) for m in measures).sort(
        pl.col("on_hand").is_null() | ((pl.col("coils") == 0) & pl.col("has_unknowns")),
        maintain_order=True,
    )
    return (
        rows.unique("material_key", keep="first")
        .sort("material_key")
        .with_columns(is_under_minimum=pl.col("material_key").is_in(short_keys))
        .drop("material_key", "has_unknowns")
        .collect()
    )


@cache_in_scope
def _read_use(
    scope: ReportScope, boundaries: Boundaries, day_counts: tuple[float, ...]
) -> pl.DataFrame:
    """By `CATALOG_KEYS`, each measure as consumed in an average day."""
    postings = read_periods(scope, boundaries, movements=CONSUMPTION)
    days = pl.col("inventory").replace_strict(
        {name: float(count) for (name, _), count in zip(boundaries, day_counts, strict=True)},
        default=None,
        return_dtype=pl.Float64,
    )
    use = scope.sum_stock(CATALOG_KEYS, negate_amounts(postings))
    return use.with_columns(pl.col(*StockMeasure) / days)


def _count_known_days(scope: ReportScope, inventory: str) -> float:
    """At least one, so that a first hour's use is not multiplied."""
    first_commit_time = find_first_commit_time(scope.store, inventory) or scope.now
    return max(1, round((scope.now - first_commit_time) / timedelta(days=1), 2))


def _build_rows(
    scope: ReportScope, measure: StockMeasure, use: pl.DataFrame, material_key: str | None
) -> pl.LazyFrame:
    keys = ("material_key", "material")
    stock = (
        scope.sum_stock(["material_key"])
        .lazy()
        .select(
            *keys,
            "coils",
            "value",
            "value_left_out",
            on_hand=measure,
            left_out=f"{measure}_left_out",
        )
    )
    daily_use = use.lazy().select(*keys, use_per_day=measure, use_count=1)
    orders = allocate_orders(scope, measure).lazy().filter(~pl.col("on_hold"))
    demand = orders.select(
        *keys,
        "demand",
        "shortfall",
        order_count=1,
        orders_left_out=pl.col("demand").is_null(),
        short_on=pl.when(pl.col("shortfall") > 0).then(pl.col("due_date").dt.date()),
    )
    descriptions = scope.catalog.lazy().group_by("material_key").agg(pl.min("description"))
    parts = pl.concat(
        [stock, daily_use, demand, sum_minimums(scope, measure).lazy()], how="diagonal"
    )
    if material_key is not None:
        former = scope.balances.lazy().select(MATERIAL_KEY, "material")
        parts = pl.concat([parts, former], how="diagonal").filter(material_key=material_key)
    totals = (
        parts.group_by("material_key", maintain_order=True)
        .agg(
            pl.first("material"),
            pl.min("short_on"),
            *map(sum_known, ["on_hand", "value", "use_per_day", "demand", "shortfall", "minimum"]),
            pl.sum("coils", "left_out", "value_left_out", "use_count", "order_count"),
            pl.sum("orders_left_out").cast(pl.Int64),
        )
        .join(descriptions, on="material_key", how="left")
    )
    has_schedule = scope.includes_orders and has_orders(scope.store, scope.inventories)
    is_empty, is_unknown = pl.col("coils") == 0, pl.col("on_hand").is_null()
    has_no_orders = (pl.col("order_count") == 0) & has_schedule
    totals = totals.with_columns(
        _fill_zero(is_empty, "on_hand"),
        _fill_zero(is_empty & pl.col("value").is_not_null().any(), "value"),
        _fill_zero((pl.col("use_count") == 0) & (is_empty | ~is_unknown), "use_per_day"),
        _fill_zero(has_no_orders, "demand"),
        _fill_zero(has_no_orders, "shortfall"),
    )
    cover = pl.when(pl.col("use_per_day") > 0).then(
        pl.col("on_hand").clip(0) / pl.col("use_per_day")
    )
    covered_days = pl.when(cover < _MAX_FORECAST_DAYS).then(cover.floor().cast(pl.Int64))
    today = pl.lit(scope.today)
    return totals.select(
        "material",
        "on_hand",
        "value",
        round_figure(pl.col("use_per_day")),
        cover.round(2).alias("days_of_cover"),
        round_figure(pl.col("demand", "shortfall", "minimum")),
        pl.lit(measure.get_unit(scope.system)).alias("unit"),
        pl.min_horizontal(today + pl.duration(days=covered_days), pl.col("short_on").clip(today))
        .cast(pl.Date)
        .alias("runs_out_on"),
        "description",
        "coils",
        "left_out",
        "value_left_out",
        "orders_left_out",
        "material_key",
        has_unknowns=pl.col("use_per_day").is_null() | (pl.col("orders_left_out") > 0),
    )


def _fill_zero(condition: pl.Expr, name: str) -> pl.Expr:
    return pl.when(condition).then(0.0).otherwise(name).alias(name)
