"""Turns ledger amounts into length, weight and value, in the units of a report."""

from collections.abc import Sequence
from enum import StrEnum
from functools import cache

import polars as pl

from coil_assets.config.units import UnitSystem
from coil_assets.entities.coils.ledger import SCALE
from coil_assets.entities.units import KILOGRAMS_PER_POUND, METERS_PER_FOOT
from coil_assets.reporting.catalog import CATALOG_KEYS, MATERIAL_KEY
from coil_assets.store.repositories.ledger import AMOUNT_COLUMNS

DECIMALS = 4
FIGURES = ("length", "weight", "value")
_FLAGS = ("has_length", "has_weight", "has_cost")
_AMOUNT_SUMS = [pl.min("material"), pl.sum(*AMOUNT_COLUMNS)]
_HAS_AMOUNT = pl.any_horizontal(pl.col(AMOUNT_COLUMNS) != 0)
# Zero is a placeholder, from which nothing can be derived.
_POUNDS_PER_FOOT = pl.when(pl.col("lb_per_ft") > 0).then("lb_per_ft")


class StockMeasure(StrEnum):
    LENGTH = "length"
    WEIGHT = "weight"

    @property
    def coil_column(self) -> str:
        return "remaining_ft" if self is StockMeasure.LENGTH else "remaining_lb"

    def get_unit(self, system: UnitSystem) -> str:
        imperial, metric = ("ft", "m") if self is StockMeasure.LENGTH else ("lb", "kg")
        return metric if system is UnitSystem.METRIC else imperial

    def get_factor(self, system: UnitSystem) -> float:
        """The size of a foot or a pound in the unit of `system`."""
        if system is UnitSystem.IMPERIAL:
            return 1.0
        return METERS_PER_FOOT if self is StockMeasure.LENGTH else KILOGRAMS_PER_POUND

    def derive_quantity(self, feet: pl.Expr, pounds: pl.Expr, system: UnitSystem) -> pl.Expr:
        """This measure as it is given, or else from the other and the column `lb_per_ft`."""
        if self is StockMeasure.LENGTH:
            return pl.coalesce(feet, pounds / _POUNDS_PER_FOOT) * self.get_factor(system)
        return pl.coalesce(pounds, feet * _POUNDS_PER_FOOT) * self.get_factor(system)


def list_kept_measures(balances: pl.DataFrame) -> list[StockMeasure]:
    """Those in which an active coil has ever had a value of its own. Length, if neither."""
    kept = [measure for measure in StockMeasure if balances[f"has_{measure}"].any()]
    return kept or [StockMeasure.LENGTH]


def sum_amounts(
    amounts: pl.DataFrame, catalog: pl.DataFrame, system: UnitSystem, by: Sequence[str]
) -> pl.DataFrame:
    """For each value of `by`: `material`, `coils`, the `FIGURES`, and each `{figure}_left_out`.

    `amounts` has `BALANCE_SCHEMA`, and `by` may include `material_key`. The figures are scaled
    integers, and null if no row has them. Equal amounts give equal figures in any order of rows.
    """
    factors = catalog.lazy().select(*CATALOG_KEYS, "lb_per_ft", "cost_per_lb")
    groups = (
        amounts.lazy()
        .with_columns(MATERIAL_KEY)
        .group_by(list(dict.fromkeys([*by, *CATALOG_KEYS, *_FLAGS])))
        .agg(_AMOUNT_SUMS)
        .filter(_HAS_AMOUNT)
        .join(factors, CATALOG_KEYS, "left")
    )
    for columns in _build_figure_steps(system):
        groups = groups.with_columns(columns)
    totals = groups.group_by(by).agg(_build_figure_sums())
    # On a few hundred rows, optimizing the query takes longer than it saves.
    return totals.collect(optimizations=pl.QueryOptFlags.none())


@cache
def _build_figure_steps(system: UnitSystem) -> list[list[pl.Expr]]:
    """Each step uses the columns of those before it, so that no expression is evaluated twice."""
    feet, pounds = pl.col("feet"), pl.col("pounds")
    all_pounds = StockMeasure.WEIGHT.derive_quantity(feet, pounds, UnitSystem.IMPERIAL)
    own_value = pl.col("cost") * pl.when("has_weight").then(1.0).otherwise(_POUNDS_PER_FOOT)
    figures = {
        **{
            measure.value: measure.derive_quantity(feet, pounds, system) for measure in StockMeasure
        },
        "value": pl.when("has_cost").then(own_value).otherwise(all_pounds * pl.col("cost_per_lb")),
    }
    return [
        [
            pl.when("has_length").then(feet + pl.col("meters") / METERS_PER_FOOT),
            pl.when("has_weight").then(pounds + pl.col("kilograms") / KILOGRAMS_PER_POUND),
        ],
        [figure.round().cast(pl.Int128).alias(name) for name, figure in figures.items()],
        [
            (pl.col("coil_count") * pl.col(name).is_null()).alias(f"{name}_left_out")
            for name in figures
        ],
    ]


@cache
def _build_figure_sums() -> list[pl.Expr]:
    return [
        pl.min("material"),
        pl.sum("coil_count").alias("coils"),
        *map(sum_known, FIGURES),
        pl.sum(*(f"{name}_left_out" for name in FIGURES)),
    ]


@cache
def sum_known(name: str) -> pl.Expr:
    """Null, and not zero, if every value is null."""
    return pl.when(pl.col(name).count() > 0).then(pl.sum(name)).alias(name)


@cache
def unscale_figures(*names: str) -> list[pl.Expr]:
    """Quantities get four decimals, and values two."""
    return [
        round_figure(
            pl.col(name).cast(pl.Float64) / SCALE, 2 if name.endswith("value") else DECIMALS
        )
        for name in names
    ]


def round_figure(figure: pl.Expr, decimals: int = DECIMALS) -> pl.Expr:
    """Never -0, which a small negative number rounds to. Polars would skip `+ 0.0`."""
    rounded = figure.round(decimals)
    return pl.when(rounded != 0).then(rounded).otherwise(rounded.abs())
