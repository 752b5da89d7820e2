"""The inventory report as one table, for files, the terminal, the API and Dagster."""

import polars as pl

from coil_assets.config.units import UnitSystem
from coil_assets.entities.column_types import INTEGER, QUANTITY, TEXT
from coil_assets.pipeline.diff import format_value
from coil_assets.reporting.freshness import InventoryFreshness
from coil_assets.reporting.minimums import MinimumShortage
from coil_assets.reporting.quantities import FIGURES, round_figure, sum_known
from coil_assets.reporting.report import InventoryReport

_SCHEMA = pl.Schema(
    {"section": TEXT, "name": TEXT, "coils": INTEGER, "length": QUANTITY, "note": TEXT}
    | {"weight": QUANTITY, "value": QUANTITY}
    | {f"{name}_left_out": INTEGER for name in FIGURES}
)
_UNIT_NAMES = {
    UnitSystem.IMPERIAL: {"length": "feet", "weight": "pounds"},
    UnitSystem.METRIC: {"length": "meters", "weight": "kilograms"},
}


def build_report_table(report: InventoryReport) -> pl.DataFrame:
    """`length` and `weight` are named for their units."""
    totals, minimums = report.totals, report.minimums
    notes = pl.Series("note", [_format_freshness(report, item) for item in report.freshness], TEXT)
    counts = [
        ("Missing from the source", report.missing_count, "Still counted as stock"),
        ("Rejected rows", report.reject_count, "See 'coil-sync rejects'"),
    ]
    attention_rows = [
        *({"name": "Incomplete", "note": warning} for warning in report.warnings),
        *({"name": name, "coils": count, "note": note} for name, count, note in counts if count),
    ]
    unchecked = {"name": "Company-wide minimums", "note": "Only in a report of all inventories"}
    shortages = [_build_shortage_row(report, shortage) for shortage in minimums.shortages]
    sections = {
        "inventory": totals.inventories.with_columns(notes),
        "needs attention": pl.DataFrame(attention_rows, _SCHEMA),
        "under minimum": pl.DataFrame(shortages, _SCHEMA),
        "not checked": pl.DataFrame([unchecked] if minimums.out_of_scope_count else [], _SCHEMA),
        "material": totals.materials,
        "location": totals.locations,
        "age": totals.ages,
        "consumed": _sum_days(report, report.daily_use),
        "consumed at close": _sum_days(report, report.daily_use.filter("is_at_close")),
    }
    frames = (rows.with_columns(section=pl.lit(name)) for name, rows in sections.items())
    table = pl.concat([_SCHEMA.to_frame(), *frames], how="diagonal")
    return table.rename(_UNIT_NAMES[report.scope.system])


def _sum_days(report: InventoryReport, daily_use: pl.DataFrame) -> pl.DataFrame:
    zone_names = sorted({zone.key for zone in report.scope.zones.values()})
    return (
        daily_use.group_by(name=pl.col("day").dt.to_string(), maintain_order=True)
        .agg(round_figure(sum_known(name)) for name in FIGURES)
        .filter(pl.any_horizontal(pl.col("length", "weight") != 0))
        .with_columns(note=pl.lit(f"Day in {' or '.join(zone_names)}"))
    )


def _format_freshness(report: InventoryReport, freshness: InventoryFreshness) -> str:
    if timestamp := report.as_of.get(freshness.inventory):
        return f"As of {timestamp:%Y-%m-%d %H:%M:%S} UTC"
    synced_at = freshness.synced_at
    note = f"Synced {synced_at:%Y-%m-%d %H:%M:%S} UTC" if synced_at else "Not synced"
    return f"{note}; {freshness.stale}" if freshness.stale else note


def _build_shortage_row(report: InventoryReport, shortage: MinimumShortage) -> dict[str, object]:
    unit = shortage.measure.get_unit(report.scope.system)
    location = f" in {shortage.inventory}" if shortage.inventory else ""
    return {
        "name": shortage.material,
        "coils": shortage.coils,
        shortage.measure.value: shortage.on_hand,
        "note": f"Minimum {format_value(shortage.minimum)} {unit}{location}",
    }
