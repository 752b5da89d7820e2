"""Compares stock with its minimums: the console's `Minimums`, and each material's own."""

from dataclasses import dataclass

import polars as pl

from coil_assets.config.configuration import Configuration, Problem
from coil_assets.config.console import CONSOLE, Minimum, get_console_settings
from coil_assets.config.entries import SETTINGS_BY_TYPE
from coil_assets.entities.column_types import QUANTITY, TEXT
from coil_assets.entities.materials import ALL_INVENTORIES
from coil_assets.entities.units import KILOGRAMS_PER_POUND, METERS_PER_FOOT
from coil_assets.errors import suggest_name
from coil_assets.reporting.catalog import CATALOG_KEYS, MATERIAL_KEY
from coil_assets.reporting.quantities import DECIMALS, StockMeasure, sum_known
from coil_assets.reporting.scope import ReportScope, cache_in_scope
from coil_assets.services.inventories import list_attached_inventories, list_detached_inventories
from coil_assets.store.base import Store

_SCHEMA = {"inventory": TEXT, "material": TEXT, "minimum_ft": QUANTITY, "minimum_lb": QUANTITY}
_IS_COMPANY_WIDE = pl.col("inventory") == ALL_INVENTORIES


@dataclass(frozen=True)
class MinimumShortage:
    material: str
    # None for a company-wide minimum.
    inventory: str | None
    coils: int
    measure: StockMeasure
    # Both in the scope's unit of `measure`.
    on_hand: float
    minimum: float


@dataclass(frozen=True)
class MinimumCheck:
    # The lowest fraction of its minimum first.
    shortages: list[MinimumShortage]
    # Company-wide minimums that were skipped, because the scope is not the whole company.
    out_of_scope_count: int
    # Says which minimums are not checked. Any key may read it, so it names nothing.
    warning: str | None


@cache_in_scope
def check_minimums(scope: ReportScope) -> MinimumCheck:
    """Each minimum is compared in the measure in which it was given."""
    minimums, out_of_scope_count = _list_minimums(scope)
    if minimums.is_empty():
        return MinimumCheck([], out_of_scope_count, _get_warning(scope.configuration, scope.store))
    company_stock = scope.sum_stock(["material_key"]).with_columns(
        inventory=pl.lit(ALL_INVENTORIES)
    )
    stock = pl.concat([scope.sum_stock(CATALOG_KEYS), company_stock], how="diagonal")
    rows = minimums.join(stock.drop("material"), on=CATALOG_KEYS, how="left")
    shortages, unmeasured_count = [], 0
    for measure, column in zip(StockMeasure, ("minimum_ft", "minimum_lb"), strict=True):
        compared = rows.drop_nulls(column).select(
            "material",
            pl.when(~_IS_COMPANY_WIDE).then("inventory"),
            pl.col("coils").fill_null(0),
            on_hand=pl.when(pl.col("coils").is_null()).then(0.0).otherwise(measure),
            minimum=(pl.col(column) * measure.get_factor(scope.system)).round(DECIMALS),
        )
        unmeasured_count += compared["on_hand"].null_count()
        # Stock can be negative, and a minimum of zero is then still no shortage.
        short = compared.filter(pl.col("on_hand").clip(0) < pl.col("minimum"))
        shortages += [MinimumShortage(**row, measure=measure) for row in short.to_dicts()]
    shortages.sort(key=lambda shortage: (shortage.on_hand / shortage.minimum, shortage.material))
    warning = _get_warning(scope.configuration, scope.store)
    if unmeasured_count and not warning:
        warning = (
            f"{unmeasured_count:,} minimum(s) are not checked, because the stock is kept in the "
            "other measure. Give those materials a WeightPerLength."
        )
    return MinimumCheck(shortages, out_of_scope_count, warning)


@cache_in_scope
def sum_minimums(scope: ReportScope, measure: StockMeasure) -> pl.DataFrame:
    """Each material's `minimum`: the company-wide one or, if higher, the inventories' sum."""
    catalog = scope.catalog.lazy().select(*CATALOG_KEYS, "lb_per_ft")
    weights = pl.concat([catalog, catalog.with_columns(inventory=pl.lit(ALL_INVENTORIES))])
    minimum = measure.derive_quantity(pl.col("minimum_ft"), pl.col("minimum_lb"), scope.system)
    return (
        _list_minimums(scope)[0]
        .lazy()
        .join(weights.group_by(CATALOG_KEYS).max(), on=CATALOG_KEYS, how="left")
        .with_columns(minimum=minimum)
        .group_by("material_key", _IS_COMPANY_WIDE)
        .agg(pl.min("material"), sum_known("minimum"))
        .group_by("material_key")
        .agg(pl.min("material"), pl.max("minimum"))
        .collect()
    )


def find_minimum_problems(configuration: Configuration, store: Store) -> list[Problem]:
    """Minimums that name an unknown inventory. They disable nothing else in the console's entry."""
    names = dict.fromkeys(m.inventory for m in _get_minimums(configuration) if m.inventory)
    if not names:
        return []
    inventories = list_attached_inventories(configuration, store)
    unknown_names = [name for name in names if name.lower() not in map(str.lower, inventories)]
    detached = list_detached_inventories(configuration, store) if unknown_names else []
    [entry] = (entry for entry in configuration.entries if entry.type == CONSOLE)
    return [
        Problem(
            entry.file,
            entry.name,
            f"Minimums: no sync feeds the inventory '{name}' any more."
            if name.lower() in map(str.lower, detached)
            else f"Minimums: there is no inventory named '{name}'. "
            + suggest_name(name, inventories),
            CONSOLE,
        )
        for name in unknown_names
    ]


def _get_minimums(configuration: Configuration) -> list[Minimum]:
    settings = get_console_settings(configuration)
    return settings.minimums if settings else []


@cache_in_scope
def _list_minimums(scope: ReportScope) -> tuple[pl.DataFrame, int]:
    """Those that apply to `scope`, and the number of company-wide ones that do not."""
    spellings = {None: ALL_INVENTORIES} | {name.lower(): name for name in scope.inventories}
    configured = [
        (
            spellings.get(minimum.inventory and minimum.inventory.lower()),
            minimum.material,
            minimum.feet if minimum.meters is None else minimum.meters / METERS_PER_FOOT,
            minimum.pounds
            if minimum.kilograms is None
            else minimum.kilograms / KILOGRAMS_PER_POUND,
        )
        for minimum in _get_minimums(scope.configuration)
    ]
    stored = scope.materials.filter(
        ~pl.col("closed") & ((pl.col("minimum_ft") > 0) | (pl.col("minimum_lb") > 0))
    )
    # The console's minimum outranks the material's.
    minimums = (
        pl.concat([pl.DataFrame(configured, _SCHEMA, orient="row"), stored.select(*_SCHEMA)])
        .with_columns(MATERIAL_KEY)
        .filter(pl.col("inventory").is_in(list(spellings.values())))
        .unique(CATALOG_KEYS, keep="first")
    )
    company = list_attached_inventories(scope.configuration, scope.store)
    if company and set(company) == set(scope.inventories):
        return minimums, 0
    return minimums.filter(~_IS_COMPANY_WIDE), minimums.filter(_IS_COMPANY_WIDE).height


def _get_warning(configuration: Configuration, store: Store) -> str | None:
    remedy = "'coil-sync check' names the error."
    if find_minimum_problems(configuration, store):
        return f"Minimums that name an unknown inventory are not checked. {remedy}"
    other_types = {name.lower() for name in SETTINGS_BY_TYPE if name != CONSOLE}
    problem_types = {(problem.type or "").lower() for problem in configuration.problems}
    if problem_types - other_types and get_console_settings(configuration) is None:
        return f"Minimums are not checked, because the configuration has an error. {remedy}"
    return None
