"""`count`: compares the coils that were counted with the inventory. It changes nothing."""

from enum import StrEnum

import polars as pl

from coil_assets.config.units import UnitSystem
from coil_assets.entities.coils.entity import COIL
from coil_assets.entities.column_types import QUANTITY, TEXT
from coil_assets.entities.units import convert_frame
from coil_assets.errors import ConfigError
from coil_assets.pipeline.row_json import to_match_key
from coil_assets.reporting.catalog import CATALOG_KEYS, MATERIAL_KEY
from coil_assets.reporting.quantities import StockMeasure, round_figure
from coil_assets.reporting.scope import ReportScope
from coil_assets.store.repositories.coil_queries import iter_candidate_coils, iter_coils

# What was counted. Only `coil_id` is required, and the quantities are in the store's units.
COUNT_SCHEMA = pl.Schema(
    {"coil_id": TEXT, "counted_location": TEXT, "counted_ft": QUANTITY, "counted_lb": QUANTITY}
)
_COIL_COLUMNS = (
    "inventory", "match_key", "coil_id", "material", "store_location", "remaining_ft",
    "remaining_lb", "marked_complete",
)  # fmt: skip
_COIL_SCHEMA = pl.Schema({name: COIL.stored_schema[name] for name in _COIL_COLUMNS})
# In feet or pounds. It covers an export's four decimals in any unit but tons and tonnes.
_MIN_DIFFERENCE = 0.0005


class Outcome(StrEnum):
    """In the order in which they are listed."""

    NOT_FOUND = "not_found"
    UNEXPECTED = "unexpected"
    MOVED = "moved"
    QUANTITY_DIFFERS = "quantity_differs"
    MATCHED = "matched"


def compare_count(
    scope: ReportScope, counted: pl.DataFrame, location: str = "", tolerance_percent: float = 0
) -> pl.DataFrame:
    """A row with an `outcome` for each coil that was counted or expected.

    With a `location`, only its coils are expected, and it is where a coil was counted unless
    `counted` says otherwise. Of two rows for one coil, the later is a recount.
    """
    if counted.is_empty():
        raise ConfigError("The count has no coil id.")
    location = location.strip()
    counted = counted.with_columns(
        pl.col("counted_location").fill_null(pl.lit(location or None, TEXT)),
        match_key=to_match_key(pl.col("coil_id")),
    ).unique("match_key", keep="last")
    with scope.store.begin_transaction(read_only=True):
        coils = _read_coils(scope, counted["match_key"].to_list(), location)
        catalog = scope.catalog.select(*CATALOG_KEYS, "lb_per_ft")
        kept_measures = scope.kept_measures
    rows = (
        coils.with_columns(MATERIAL_KEY)
        .join(catalog, on=CATALOG_KEYS, how="left")
        .join(counted.rename({"coil_id": "counted_id"}), on="match_key", how="full", coalesce=True)
    )
    stored_feet, stored_pounds = pl.col("remaining_ft"), pl.col("remaining_lb")
    quantities: dict[str, pl.Expr] = {}
    differs, is_unchecked = pl.lit(False), pl.lit(False)
    for measure, unit in zip(StockMeasure, ("ft", "lb"), strict=True):
        stored = measure.derive_quantity(stored_feet, stored_pounds, UnitSystem.IMPERIAL)
        actual = pl.col(f"counted_{unit}")
        if measure in kept_measures or counted[f"counted_{unit}"].count():
            quantities[f"remaining_{unit}"] = stored
        if counted[f"counted_{unit}"].count():
            quantities |= {f"counted_{unit}": actual, f"difference_{unit}": actual - stored}
            limit = (stored.abs() * tolerance_percent / 100).clip(_MIN_DIFFERENCE)
            differs |= ((actual - stored).abs() > limit).fill_null(False)
            is_unchecked |= actual.is_not_null() & stored.is_null()
    outcome, note = _select_outcome(differs, is_unchecked)
    result = rows.sort(outcome.cast(pl.Enum(Outcome)), "match_key", "inventory").select(
        pl.coalesce("coil_id", "counted_id"),
        outcome.alias("outcome"),
        *("inventory", "material", "store_location", "counted_location"),
        **quantities,
        note=note,
    )
    return convert_frame(result, scope.system).with_columns(round_figure(pl.col(QUANTITY)))


def count_outcomes(result: pl.DataFrame) -> dict[str, int]:
    counts = dict(result["outcome"].value_counts().iter_rows())
    return {outcome.value: counts.get(outcome, 0) for outcome in Outcome}


def _read_coils(scope: ReportScope, counted_keys: list[str], location: str) -> pl.DataFrame:
    """The expected and the counted coils. A complete one is omitted if its id is active too."""
    values = {"store_location": [location.lower()]} if location else {}
    pages = [_COIL_SCHEMA.to_frame()]
    for inventory in scope.inventories:
        candidates = iter_candidate_coils(
            scope.store, _COIL_SCHEMA, inventory, values, include_complete=False
        )
        is_expected = pl.col("store_location").str.to_lowercase() == location.lower()
        pages += [page.filter(is_expected) if location else page for page in candidates]
        pages += iter_coils(scope.store, _COIL_SCHEMA, inventory, counted_keys)
    coils = pl.concat(pages).unique(["inventory", "match_key"])
    complete = coils.filter("marked_complete").sort("inventory").unique("match_key", keep="first")
    active = coils.filter(~pl.col("marked_complete"))
    return pl.concat([active, complete.join(active, on="match_key", how="anti")])


def _select_outcome(differs: pl.Expr, is_unchecked: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    """The outcome of the first rule that applies, and its note."""
    counted_location = pl.col("counted_location").str.to_lowercase()
    is_moved = counted_location != pl.col("store_location").str.to_lowercase().fill_null("")
    rules = [
        (pl.col("counted_id").is_null(), Outcome.NOT_FOUND, None),
        (pl.col("coil_id").is_null(), Outcome.UNEXPECTED, "No coil has this id."),
        (pl.col("marked_complete"), Outcome.UNEXPECTED, "It is marked complete."),
        (is_moved & differs, Outcome.MOVED, "Its quantity differs too."),
        (is_moved, Outcome.MOVED, None),
        (differs, Outcome.QUANTITY_DIFFERS, None),
        (is_unchecked, Outcome.QUANTITY_DIFFERS, "The inventory has no such quantity for it."),
    ]
    outcome, note = pl.lit(Outcome.MATCHED.value), pl.lit(None, TEXT)
    for condition, rule_outcome, rule_note in reversed(rules):
        outcome = pl.when(condition).then(pl.lit(rule_outcome.value)).otherwise(outcome)
        note = pl.when(condition).then(pl.lit(rule_note, TEXT)).otherwise(note)
    return outcome, note
