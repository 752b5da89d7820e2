"""Converts quantities to the store's units (feet, pounds and inches), and from them for display.

Converted values are stored unrounded. Converting one back is off by a few units in the last
binary digit, which rounding to `SIGNIFICANT_DIGITS` removes, so it shows as it was entered.
"""

from collections.abc import Iterable, Mapping
from enum import Enum
from functools import lru_cache
from typing import Any

import polars as pl
from pydantic_core import to_json

from coil_assets.config.units import Units, UnitSystem

METERS_PER_FOOT = 0.3048
KILOGRAMS_PER_POUND = 0.45359237
MILLIMETERS_PER_INCH = 25.4
SIGNIFICANT_DIGITS = 14
_DIGITS_FORMAT = f".{SIGNIFICANT_DIGITS}g"
_MAX_RELATIVE_NOISE = 1e-15
# Quotes inside a JSON string are escaped, so this occurs only before a member.
_ATTRIBUTES_MARKER = ',"attributes":'

# The size of each unit in feet, pounds or inches.
_UNIT_SIZES = {
    "ft": 1.0,
    "m": 1 / METERS_PER_FOOT,
    "lb": 1.0,
    "kg": 1 / KILOGRAMS_PER_POUND,
    "t": 1000 / KILOGRAMS_PER_POUND,
    "ton": 2000.0,
    "in": 1.0,
    "mm": 1 / MILLIMETERS_PER_INCH,
}
# The first suffix that matches applies. A bare `_in` would also match `date_in`.
_METRIC_SUFFIXES = {
    "lb_per_ft": ("kg_per_m", KILOGRAMS_PER_POUND / METERS_PER_FOOT),
    "_per_lb": ("_per_kg", 1 / KILOGRAMS_PER_POUND),
    "_ft": ("_m", METERS_PER_FOOT),
    "_lb": ("_kg", KILOGRAMS_PER_POUND),
    "width_in": ("width_mm", MILLIMETERS_PER_INCH),
    "thickness_in": ("thickness_mm", MILLIMETERS_PER_INCH),
}


class Measure(Enum):
    """Each value pairs a field of `Units` with its exponent."""

    LENGTH = (("length", 1),)
    WEIGHT = (("weight", 1),)
    DIMENSION = (("dimension", 1),)
    PER_WEIGHT = (("weight", -1),)
    WEIGHT_PER_LENGTH = (("weight", 1), ("length", -1))

    def list_missing_units(self, units: Units) -> list[str]:
        """The settings, such as `Units.Weight`, without which this cannot be read."""
        return [f"Units.{name.title()}" for name, _ in self.value if not getattr(units, name)]

    def get_store_factor(self, units: Units) -> float:
        """What a value in `units` is multiplied by to be stored."""
        factor = 1.0
        for name, exponent in self.value:
            factor *= _UNIT_SIZES[getattr(units, name)] ** exponent
        return factor


def scale_quantity(quantity: pl.Expr, factor: float) -> pl.Expr:
    """Convert a source's number to be stored, removing only binary noise: 1219.2 mm is 48 in."""
    entered = quantity.round_sig_figs(SIGNIFICANT_DIGITS)
    if factor == 1:
        return entered
    scaled = entered * factor
    rounded = scaled.round_sig_figs(SIGNIFICANT_DIGITS - 2)
    is_noise = (scaled - rounded).abs() <= scaled.abs() * _MAX_RELATIVE_NOISE
    return pl.when(is_noise).then(rounded).otherwise(scaled)


def get_display_name(name: str, system: UnitSystem) -> str:
    """`remaining_ft` is `remaining_m` in metric. A name without a unit is returned as it is."""
    return _get_conversion(name, system)[0]


def convert_quantity(quantity: pl.Expr, name: str, system: UnitSystem) -> pl.Expr:
    """Convert `quantity` from the unit that `name` ends with, such as `remaining_lb` or `_lb`."""
    factor = _get_conversion(name, system)[1]
    return quantity if factor == 1 else (quantity * factor).round_sig_figs(SIGNIFICANT_DIGITS)


def convert_frame(frame: pl.DataFrame, system: UnitSystem) -> pl.DataFrame:
    """Convert and rename each column whose name ends with a store unit, keeping their order."""
    if system is UnitSystem.IMPERIAL:
        return frame
    return frame.select(
        convert_quantity(pl.nth(index), name, system).alias(get_display_name(name, system))
        for index, name in enumerate(frame.columns)
    )


def convert_schema(schema: Mapping[str, pl.DataType], system: UnitSystem) -> pl.Schema:
    return pl.Schema({get_display_name(name, system): dtype for name, dtype in schema.items()})


def convert_row(row: Mapping[str, Any], system: UnitSystem) -> dict[str, Any]:
    """`convert_frame` for one row."""
    converted = {}
    for name, value in row.items():
        display_name, factor = _get_conversion(name, system)
        is_scaled = factor != 1 and value is not None
        converted[display_name] = _scale_values([value], factor)[0] if is_scaled else value
    return converted


def convert_row_json(rows: pl.Series, names: Iterable[str], system: UnitSystem) -> pl.Series:
    """`convert_row` for the members `names` of rows as compact JSON, without parsing the rest.

    No row may start with one of `names`, and the object `attributes` must come last.
    """
    markers = {f',"{name}":': name for name in names if get_display_name(name, system) != name}
    members, attributes = rows.str.head(-1).str.splitn(_ATTRIBUTES_MARKER, 2).struct.unnest()
    for marker in members.str.extract_many(list(markers)).explode().drop_nulls().unique():
        display_name, factor = _get_conversion(markers[marker], system)
        before, rest = members.str.splitn(marker, 2).struct.unnest()
        value, after = rest.str.splitn(",", 2).struct.unnest()
        member = f'"{display_name}":' + _scale_json_numbers(value, factor)
        joined = pl.concat_str(before, member, after, separator=",", ignore_nulls=True)
        members = pl.select(joined).to_series()
    ending = (_ATTRIBUTES_MARKER + pl.lit(attributes)).fill_null("") + "}"
    converted = pl.when(rows.is_not_null()).then(pl.lit(members) + ending)
    return pl.select(converted.alias(rows.name)).to_series()


def _scale_json_numbers(tokens: pl.Series, factor: float) -> pl.Series:
    """Python rounds them, because `round_sig_figs` can differ from it in the last digit."""
    numbers = tokens.cast(pl.Float64, strict=False)
    if not numbers.count():
        return tokens
    array_json = to_json(_scale_values(numbers.drop_nulls().to_list(), factor)).decode()
    return tokens.clone().scatter(numbers.is_not_null().arg_true(), array_json[1:-1].split(","))


def _scale_values(values: list[float], factor: float) -> list[float]:
    return [float(format(value * factor, _DIGITS_FORMAT)) for value in values]


@lru_cache(maxsize=256)
def _get_conversion(name: str, system: UnitSystem) -> tuple[str, float]:
    if system is UnitSystem.METRIC:
        for suffix, (metric_suffix, factor) in _METRIC_SUFFIXES.items():
            if name.endswith(suffix):
                return name.removesuffix(suffix) + metric_suffix, factor
    return name, 1
