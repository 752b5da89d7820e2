"""`movements`: how each material's stock went from its opening to its closing figure."""

from datetime import UTC, datetime, timedelta
from functools import cache

import polars as pl

from coil_assets.config.timestamps import parse_timestamp
from coil_assets.entities.coils.ledger import Movement
from coil_assets.errors import ConfigError
from coil_assets.reporting.catalog import CATALOG_KEYS
from coil_assets.reporting.periods import read_periods, resolve_boundaries, revert_postings
from coil_assets.reporting.quantities import StockMeasure, sum_amounts, unscale_figures
from coil_assets.reporting.scope import ReportScope, cache_in_scope
from coil_assets.store.repositories.ledger import BALANCE_SCHEMA

MOVEMENT_COLUMNS = (
    "opening", "received", "transferred_in", "transferred_out", "consumed", "adjusted", "closing",
)  # fmt: skip
_UNIX_EPOCH = datetime.fromtimestamp(0, UTC)


def build_movements(
    scope: ReportScope,
    since: str | None = None,
    until: str | None = None,
    measure: StockMeasure | None = None,
) -> pl.DataFrame:
    """One row a material. `since` and `until` are read in each inventory's zone.

    `opening + received + transferred_in - transferred_out - consumed + adjusted = closing`.
    `consumed_at_close` is a part of `consumed`. `coils`, `value` and what they leave out are
    those of the closing stock.
    """
    starts, ends = _parse_period(scope, since, until)
    with scope.read_snapshot():
        return _build_table(scope, tuple(starts.items()), tuple(ends.items()), measure)


@cache_in_scope
def _build_table(
    scope: ReportScope,
    start_items: tuple[tuple[str, datetime], ...],
    end_items: tuple[tuple[str, datetime], ...],
    measure: StockMeasure | None,
) -> pl.DataFrame:
    starts, ends = dict(start_items), dict(end_items)
    timestamps = {name: [starts.get(name, _UNIX_EPOCH)] for name in scope.inventories}
    for name, end in ends.items():
        # As for `--as-of`, a commit at the very time of the end is included.
        timestamps[name].append(end + timedelta.resolution)
    measure = measure or scope.measures[0]
    postings = read_periods(scope, resolve_boundaries(scope, timestamps))
    amounts = revert_postings(scope.balances, postings)
    closing_catalog = scope.read_catalog(ends)
    opening_catalog = scope.read_catalog(starts) if starts else closing_catalog

    # Running totals are converted and rounded, and the movements are their differences. Rounding
    # each movement by itself would leave a remainder.
    posted = postings.filter(period=0)
    stage = pl.col("stage").cast(pl.Enum(Movement))
    stages = pl.DataFrame({"stage": [movement.value for movement in Movement]})
    running_amounts = pl.concat(
        [
            stages.join(amounts, how="cross"),
            stages.join(posted, how="cross")
            .filter(pl.col("movement").cast(pl.Enum(Movement)) <= stage)
            .select("stage", *BALANCE_SCHEMA),
        ]
    )
    keys = ["stage", "material_key"]
    at_start = running_amounts.filter(stage=Movement.OPENING.value).with_columns(
        stage=pl.lit("at_start")
    )
    stage_totals = [
        sum_amounts(running_amounts, closing_catalog, scope.system, keys),
        sum_amounts(at_start, _fill_weights(opening_catalog, closing_catalog), scope.system, keys),
    ]
    totals = _join_stages(pl.concat(stage_totals), measure)
    closing_amounts = running_amounts.filter(stage=Movement.ADJUSTED.value)
    closing = scope.sum_stock(["material_key"], closing_amounts, closing_catalog)
    return (
        totals.with_columns(**_select_movements())
        .with_columns(unscale_figures(*MOVEMENT_COLUMNS, "consumed_at_close"))
        .join(closing.lazy().drop("material"), on="material_key", how="left")
        .sort("material_key")
        .select(
            "material",
            *MOVEMENT_COLUMNS,
            "consumed_at_close",
            unit=pl.lit(measure.get_unit(scope.system)),
            coils=pl.col("coils").fill_null(0),
            left_out=pl.col(f"{measure}_left_out").fill_null(0),
            value=pl.when(
                pl.col("coils").is_null()
                & scope.includes_costs
                & pl.col("value").is_not_null().any()
            )
            .then(0.0)
            .otherwise("value"),
            value_left_out=pl.col("value_left_out").fill_null(0),
        )
        .collect()
    )


def _parse_period(
    scope: ReportScope, since: str | None, until: str | None
) -> tuple[dict[str, datetime], dict[str, datetime]]:
    starts, ends = (
        {
            name: parse_timestamp(text, zone, scope.now, day_ends=day_ends).astimezone(UTC)
            for name, zone in scope.zones.items()
        }
        if text
        else {}
        for text, day_ends in ((since, False), (until, True))
    )
    if any(start >= ends.get(name, scope.now) for name, start in starts.items()):
        raise ConfigError(f"The period is empty: since ({since}) is not before {until or 'now'}.")
    return starts, ends


def _fill_weights(catalog: pl.DataFrame, later_catalog: pl.DataFrame) -> pl.DataFrame:
    """A `lb_per_ft` that is first known during the period applies from its start."""
    known = catalog.filter(pl.col("lb_per_ft") > 0)
    return pl.concat([known, later_catalog.join(known, on=CATALOG_KEYS, how="anti")])


def _join_stages(totals: pl.DataFrame, measure: StockMeasure) -> pl.LazyFrame:
    """A column for each stage: 0 where it has no coil, and null where no coil has the measure."""
    stages = [*(movement.value for movement in Movement), "at_start"]
    return (
        totals.lazy()
        .group_by("material_key")
        .agg(
            pl.min("material"),
            pl.col(measure).is_not_null().any().alias("is_measured"),
            *(
                pl.when((is_stage := pl.col("stage") == name).any())
                .then(pl.col(measure).filter(is_stage).first())
                .otherwise(0)
                .alias(name)
                for name in stages
            ),
        )
    )


@cache
def _select_movements() -> dict[str, pl.Expr]:
    """From the running totals, whose columns are named for the last movement that they include."""
    first, received, transferred_in, transferred_out, consumed, at_close, last = (
        pl.col(movement.value).fill_null(0) for movement in Movement
    )
    # A change of `lb_per_ft` revalues the opening stock, which is an adjustment.
    revaluation = first - pl.col("at_start").fill_null(0)
    movements = {
        "opening": pl.col("at_start"),
        "received": received - first,
        "transferred_in": transferred_in - received,
        "transferred_out": transferred_in - transferred_out,
        "consumed": transferred_out - at_close,
        "consumed_at_close": consumed - at_close,
        "adjusted": last - at_close + revaluation,
        "closing": pl.col(Movement.ADJUSTED.value),
    }
    return {name: pl.when("is_measured").then(value) for name, value in movements.items()}
