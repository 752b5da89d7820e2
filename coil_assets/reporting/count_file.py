"""Reads a cycle count from a file."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from coil_assets.config.entity_input import InputSettings
from coil_assets.config.file_source import FileSettings
from coil_assets.config.units import Units
from coil_assets.entities.column_types import MAX_QUANTITY
from coil_assets.entities.units import Measure
from coil_assets.entities.values import parse_quantity, parse_trimmed_text
from coil_assets.errors import ConfigError
from coil_assets.pipeline.batches import LINE, METADATA, SOURCE_ERROR
from coil_assets.reporting.count import COUNT_SCHEMA
from coil_assets.reporting.quantities import StockMeasure
from coil_assets.reporting.scope import ReportScope
from coil_assets.sources.file.expectations import NUMBER, TEXT, ExpectedColumn
from coil_assets.sources.file.header import fold_name
from coil_assets.sources.file.limits import FileError
from coil_assets.sources.file.table import FileTable

# By header, the column of `COUNT_SCHEMA`, and a quantity's units if the header names them.
_COLUMNS: dict[str, tuple[str, Units | None]] = {
    **dict.fromkeys(["InvCoil", "coil_id", "Coil", "Id"], ("coil_id", None)),
    **dict.fromkeys(["StoreLocation", "Location"], ("counted_location", None)),
    "RemainingFt": ("counted_ft", Units.model_validate({"Length": "ft"})),
    "remaining_m": ("counted_ft", Units.model_validate({"Length": "m"})),
    "RemainingLength": ("counted_ft", None),
    "remaining_lb": ("counted_lb", Units.model_validate({"Weight": "lb"})),
    "remaining_kg": ("counted_lb", Units.model_validate({"Weight": "kg"})),
    "RemainingWeight": ("counted_lb", None),
}
_MEASURES = {"counted_ft": Measure.LENGTH, "counted_lb": Measure.WEIGHT}
_ANY_QUANTITY = "Quantity"
_UNIT_HINT = "Name it remaining_ft, remaining_m, remaining_lb or remaining_kg."


def read_count_file(scope: ReportScope, path: Path, **file_settings: str | None) -> pl.DataFrame:
    """`COUNT_SCHEMA`, in the file's order. `file_settings` are those of a file source.

    The headers and units of the inventories' own syncs apply, so a copy of their export is a count.
    """
    sync_settings = _list_input_settings(scope)
    columns = _list_columns(scope, sync_settings)
    settings = {"Path": path.name} | {name: text for name, text in file_settings.items() if text}
    rows = _read_rows(path, settings, columns)
    names = rows.drop(METADATA).columns
    if not any(columns[name][0] == "coil_id" for name in names if name in columns):
        if len(names) > 1:
            raise ConfigError(
                f"{path.name} has no column of coil ids. Name one of these InvCoil: "
                f"{', '.join(names[:20])}."
            )
        # A scanner writes one id a line, and no header.
        rows = _read_rows(path, {**settings, "Columns": ["InvCoil"]}, columns)
    if _ANY_QUANTITY in rows.columns and len(scope.kept_measures) > 1:
        raise ConfigError(f"{path.name}: {_ANY_QUANTITY} may be a length or a weight. {_UNIT_HINT}")
    values: dict[str, pl.Expr] = {}
    errors = [pl.col(SOURCE_ERROR)] if SOURCE_ERROR in rows.columns else []
    for name, (target, units) in columns.items():
        if name not in rows.columns or target in values:
            continue
        if measure := _MEASURES.get(target):
            factor = _get_factor(f"{path.name}: {name}", measure, units, sync_settings)
            values[target], is_invalid = parse_quantity(rows[name], factor)
            is_invalid |= ~values[target].is_between(0, MAX_QUANTITY)
            errors.append(pl.when(is_invalid).then(pl.lit(f"{name} is not a quantity.")))
        else:
            values[target] = parse_trimmed_text(name, rows.schema[name])
    errors.append(pl.when(values["coil_id"].is_null()).then(pl.lit("It has no coil id.")))
    invalid = rows.select(LINE, error=pl.coalesce(errors)).drop_nulls()
    if not invalid.is_empty():
        causes = " ".join(f"Line {line}: {error}" for line, error in invalid.head(5).iter_rows())
        raise ConfigError(f"{path.name} has {invalid.height:,} invalid row(s). {causes}")
    return pl.concat([COUNT_SCHEMA.to_frame(), rows.select(**values)], how="diagonal")


def _list_input_settings(scope: ReportScope) -> list[InputSettings]:
    syncs_by_inventory = scope.configuration.get_syncs_by_inventory()
    syncs = (sync for name in scope.inventories for sync in syncs_by_inventory.get(name, []))
    settings = (getattr(sync.settings, "input_settings", sync.settings) for sync in syncs)
    return [item for item in settings if isinstance(item, InputSettings)]


def _list_columns(
    scope: ReportScope, sync_settings: list[InputSettings]
) -> dict[str, tuple[str, Units | None]]:
    """In order of precedence."""
    targets = {fold_name(name): target for name, (target, _) in _COLUMNS.items()}
    columns: dict[str, tuple[str, Units | None]] = {}
    for settings in sync_settings:
        for source, mapped in settings.column_mappings.items():
            if fold_name(mapped) in targets and fold_name(source) not in targets:
                units = _COLUMNS["RemainingFt"][1] if fold_name(mapped) == "remainingft" else None
                columns[source] = (targets[fold_name(mapped)], units or settings.units)
    is_length = scope.kept_measures[0] is StockMeasure.LENGTH
    return {_ANY_QUANTITY: ("counted_ft" if is_length else "counted_lb", None)} | columns | _COLUMNS


def _read_rows(
    path: Path, settings: Mapping[str, object], columns: Mapping[str, tuple[str, object]]
) -> pl.DataFrame:
    expected = [
        ExpectedColumn(name, NUMBER if target in _MEASURES else TEXT, is_key=target == "coil_id")
        for name, (target, _) in columns.items()
    ]
    try:
        table = FileTable(path, FileSettings.parse(dict(settings)), expected)
        return pl.concat(table.read_pages(), how="diagonal_relaxed")
    except FileError as error:
        raise ConfigError(str(error)) from None


def _get_factor(
    label: str, measure: Measure, units: Units | None, sync_settings: list[InputSettings]
) -> float:
    candidates = [units] if units else [settings.units or Units() for settings in sync_settings]
    factors = {
        1.0 if measure.list_missing_units(item) else measure.get_store_factor(item)
        for item in candidates
        # A sync with no unit of length reads feet.
        if measure is Measure.LENGTH or not measure.list_missing_units(item)
    }
    if len(factors) != 1:
        raise ConfigError(
            f"{label} has no unit, and the syncs' Units do not decide it. {_UNIT_HINT}"
        )
    return factors.pop()
