"""Casts one column's values to a target column's type.

Rows from a source and rows from the target both come through here. That is why `true` and `1`, or a
time and its ISO text are the same value. So are `1.5` and `1.50`, unless `Column.compares_scale`.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import partial

import polars as pl

from coil_assets.databases.columns import SECOND, THREE_HUNDREDTH, Column
from coil_assets.databases.text_values import (
    map_to_text,
    set_null_where,
    strip_trailing_zeros,
    to_text,
    try_parse_text,
)
from coil_assets.databases.types import MAX_DIGITS, ColumnType, TypeCategory
from coil_assets.databases.utc_offsets import format_local_times, parse_instants, remove_offsets
from coil_assets.databases.years import has_odd_year, is_odd_year

_BOOLEANS = dict.fromkeys(["1", "-1", "true", "t", "y", "yes"], True)
_BOOLEANS |= dict.fromkeys(["0", "false", "f", "n", "no"], False)
_FINITE_NUMBER = r"^-?\d+(\.\d+)?$"
_PLAIN_NUMBER = r"^-?(0|[1-9]\d*)(\.\d+)?$"
_OFFSET = r":\d\d(?:\.\d+)? ?(Z|[-+]\d\d(?::?\d\d)?)$"
_UTC_SUFFIX = "+00:00"
# An interval that has only a time part.
_INTERVAL_SECONDS = r"^P0M0DT(-?\d+\.\d{6})S$"
_MAX_EXPONENT = 1000


@dataclass(frozen=True)
class CastResult:
    # The nearest that the column can hold, or NULL if nothing is near.
    values: pl.Series
    # How far each value was rounded, in its own unit or in seconds. None if none was.
    rounding_error: pl.Series | None = None


def cast_column(values: pl.Series, column: Column) -> CastResult:
    if not values.count():
        empty = pl.Series(values.name, dtype=column.dtype)
        return CastResult(empty.extend_constant(None, len(values)))
    result = _CASTS[column.category](values, column)
    if column.is_held_as_text:
        return CastResult(_add_special_values(values, result.values, column), result.rounding_error)
    return result


def _add_special_values(original: pl.Series, ordinary: pl.Series, column: Column) -> pl.Series:
    """The text of `ordinary`, and where that is NULL any special value that the column holds."""
    text = to_text(ordinary)
    if column.special_values is None or text.null_count() == original.null_count():
        return text
    is_number = column.category in (TypeCategory.DECIMAL, TypeCategory.NUMBER)
    special = _to_number_text(original) if is_number else to_text(original).str.strip_chars()
    if column.category is TypeCategory.TIME:
        special = _convert_intervals(special)
    if column.category is TypeCategory.TIMESTAMP:
        special = special.str.replace("T", " ", literal=True).str.strip_suffix(_UTC_SUFFIX)
    special = set_null_where(~special.str.contains(f"^({column.special_values})$"), special)
    if column.type.is_zoned:
        special = special.str.replace(r"(\d)$", f"${{1}}{_UTC_SUFFIX}")
    return text.zip_with(text.is_not_null(), special)


def _cast_text(values: pl.Series, column: Column) -> CastResult:
    text, size = to_text(values), column.type.size
    if column.normalize:
        text = column.normalize(text)
    if column.type.is_padded:
        text = text.str.strip_chars_end(" ")
    if size and (text.str.len_bytes() > size).any():
        # As in SQL, trailing spaces may be truncated.
        is_too_long = text.str.strip_chars_end(" ").str.len_chars() > size
        text = set_null_where(is_too_long, text.str.head(size))
    return CastResult(text.replace("", None) if column.empty_is_null else text)


def _to_number_text(values: pl.Series) -> pl.Series:
    """Without an exponent or trailing zeros."""
    text = to_text(values.cast(pl.Int8) if values.dtype == pl.Boolean else values)
    if values.dtype.is_integer() or values.dtype.is_decimal():
        return text
    is_plain = text.str.contains(_PLAIN_NUMBER)
    stripped = pl.select(strip_trailing_zeros(pl.lit(text)).replace("-0", "0")).to_series()
    if is_plain.all():
        return stripped
    return stripped.zip_with(is_plain, map_to_text(set_null_where(is_plain, text), _format_number))


def _is_unscaled_text(values: pl.Series, column: Column) -> bool:
    source = column.source_type
    return values.dtype == pl.String and source is not None and source.is_unscaled_number


def _count_decimals(text: pl.Series) -> pl.Series:
    return (text.str.len_bytes() - text.str.find(".", literal=True) - 1).cast(pl.Int64)


def _cast_fixed_point(values: pl.Series, column: Column) -> CastResult:
    scale, dtype, error = column.type.scale or 0, values.dtype, None
    if dtype.is_integer() or (isinstance(dtype, pl.Decimal) and dtype.scale <= scale):
        numbers = values.cast(column.type.dtype, strict=False)
    elif _is_unscaled_text(values, column) and not (_count_decimals(values) > scale).any():
        numbers = values.cast(pl.Decimal(MAX_DIGITS, scale), strict=False)
        numbers = numbers.cast(column.type.dtype, strict=False)
    else:
        text = _to_number_text(values)
        numbers = text.cast(pl.Decimal(MAX_DIGITS, scale), strict=False)
        if (is_rounded := _count_decimals(text) > scale).any():
            error = _measure_rounding(text, numbers, is_rounded)
        numbers = numbers.cast(column.type.dtype, strict=False)
    precision = column.type.size if column.category is TypeCategory.DECIMAL else None
    if precision and precision < MAX_DIGITS:
        numbers = set_null_where(numbers.to_physical().abs() >= 10**precision, numbers)
    if column.category is TypeCategory.INTEGER and (bits := column.type.size or 64) < 64:
        low = 0 if column.type.is_unsigned else -(2 ** (bits - 1))
        numbers = set_null_where((numbers < low) | (numbers >= low + 2**bits), numbers)
    return CastResult(numbers, error)


def _measure_rounding(text: pl.Series, rounded: pl.Series, is_rounded: pl.Series) -> pl.Series:
    distance = (text.cast(pl.Float64, strict=False) - rounded.cast(pl.Float64)).abs()
    # A float may not resolve the digits that were lost.
    return distance.clip(lower_bound=1e-300).fill_nan(0) * is_rounded


def _cast_number(values: pl.Series, column: Column) -> CastResult:
    if column.compares_scale and _is_unscaled_text(values, column):
        return CastResult(values)
    text, precision, scale = _to_number_text(values), column.type.size, column.type.scale or 0
    if not values.dtype.is_decimal():
        text = set_null_where(~text.str.contains(_FINITE_NUMBER), text)
    if column.float_digits:
        digits = text.str.replace_all(r"\D", "").str.strip_chars("0").str.len_bytes()
        is_float = _to_number_text(text.cast(pl.Float64, strict=False)) == text
        is_integer = text.cast(pl.Int64, strict=False).is_not_null()
        is_short = (digits <= column.float_digits) & (text.str.len_bytes() < 300)
        text = set_null_where(~(is_short | is_integer | is_float), text)
    if precision:
        whole_part = text.str.extract(r"^-?0?(\d*)")
        is_too_wide = whole_part.str.len_bytes() > max(precision - scale, 0)
        is_too_fine = (_count_decimals(text) > scale).fill_null(False)
        if scale < 0:
            is_too_fine |= (text != "0") & ~text.str.ends_with("0" * -scale)
        text = set_null_where(is_too_wide | is_too_fine, text)
    return CastResult(text)


def _cast_float(values: pl.Series, column: Column) -> CastResult:
    """The nearest value, which is never counted as rounding."""
    floats = values
    if values.dtype.is_integer() or values.dtype in (pl.Float64, pl.Boolean):
        floats = values.cast(column.dtype)
    elif values.dtype != column.dtype:
        # By its shortest text, a single 0.1 is the double 0.1.
        floats = to_text(values).str.strip_chars().cast(column.dtype, strict=False)
    if column.type.scale is not None:
        floats = floats.cast(pl.Float64).round(column.type.scale).cast(column.dtype)
    if not (is_finite := floats.is_finite()).all():
        # A finite value that has overflowed does not match either.
        is_held = _to_number_text(values).str.contains(f"^({column.special_values or ''})$")
        floats = set_null_where(~(is_finite | is_held.fill_null(False)), floats)
    return CastResult(floats)


def _cast_boolean(values: pl.Series, column: Column) -> CastResult:
    if values.dtype == pl.Boolean:
        return CastResult(values)
    text = _to_number_text(values) if _is_unscaled_text(values, column) else to_text(values)
    words = text.str.strip_chars().str.to_lowercase()
    return CastResult(words.replace_strict(_BOOLEANS, default=None, return_dtype=pl.Boolean))


def _to_microseconds(values: pl.Series) -> pl.Series:
    """Since 1970, or NULL outside the years 1 to 9999. A zoned time has its UTC digits."""
    if values.dtype not in (pl.Date, pl.Datetime):
        values = _parse_timestamps(to_text(values))
    if has_odd_year(values):
        values = set_null_where(is_odd_year(values), values)
    if values.dtype == pl.Date:
        values = values.cast(pl.Datetime("us"))
    return values.dt.cast_time_unit("us").to_physical()


def _parse_timestamps(text: pl.Series) -> pl.Series:
    text = text.str.strip_chars().str.replace("T", " ", literal=True)
    offset = text.str.extract(_OFFSET).str.replace("Z", "+00").str.replace(":", "")
    local = text.str.replace(r"(:\d\d(?:\.\d+)?) ?(Z|[-+][\d:]+)$", "${1}")
    local = local.str.replace(r"^(.{10})$", "${1} 00:00").str.replace(r"^(.{16})$", "${1}:00")
    zoned = local + offset.fill_null("+00").str.pad_end(5, "0")
    return zoned.str.to_datetime("%Y-%m-%d %H:%M:%S%.f%z", time_unit="us", strict=False)


def _round_to_step(exact: pl.Series, step: int) -> tuple[pl.Series, pl.Series | None]:
    if step == 1:
        return exact, None
    fraction = exact % step
    if step == THREE_HUNDREDTH:
        ticks = (exact % SECOND * 300 + SECOND // 2) // SECOND
        fraction = exact % SECOND - (ticks * 10 + 1) // 3 * 1000
        # Drivers show the same tick as .003 or as .003333.
        is_tick = (exact % SECOND - ticks * SECOND // 300).abs() <= 1
        return exact - fraction, fraction.abs() * ~is_tick / SECOND
    return exact - fraction, fraction / SECOND if fraction.max() else None


def _cast_timestamp(values: pl.Series, column: Column) -> CastResult:
    source = column.source_type or ColumnType(TypeCategory.TIMESTAMP)
    # Between a zoneless type and any other, a time keeps its digits.
    keeps_instant = source.is_instant and column.type.is_instant
    if keeps_instant and source.utc_offsets:
        microseconds = parse_instants(values, source.utc_offsets)
    else:
        microseconds = _to_microseconds(_to_local_times(values, column))
    microseconds, error = _round_to_step(microseconds, column.step)
    if keeps_instant and column.type.utc_offsets:
        return CastResult(format_local_times(microseconds, column.type.utc_offsets), error)
    return CastResult(microseconds.cast(column.type.dtype), error)


def _to_local_times(values: pl.Series, column: Column) -> pl.Series:
    source = column.source_type
    return remove_offsets(values) if source and source.utc_offsets else values


def _cast_date(values: pl.Series, column: Column) -> CastResult:
    days, error = _round_to_step(_to_microseconds(_to_local_times(values, column)), 86_400 * SECOND)
    return CastResult(days.cast(pl.Datetime("us")).cast(pl.Date), error)


def _cast_time(values: pl.Series, column: Column) -> CastResult:
    if values.dtype != pl.Time:
        values = try_parse_text(_convert_intervals(to_text(values)), pl.Time())
    microseconds, error = _round_to_step(values.to_physical() // 1000, column.step)
    return CastResult((microseconds * 1000).cast(pl.Time), error)


def _convert_intervals(text: pl.Series) -> pl.Series:
    """An interval of hours, minutes and seconds as the text of a time. Other text stays."""
    seconds = text.str.extract(_INTERVAL_SECONDS)
    return text.zip_with(seconds.is_null(), map_to_text(seconds, _format_duration))


def _format_duration(seconds_text: str) -> str:
    whole_seconds, _, fraction = seconds_text.removeprefix("-").partition(".")
    minutes, seconds = divmod(int(whole_seconds), 60)
    clock = f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}.{fraction}"
    trimmed = clock.removesuffix("000").removesuffix(".000")
    return f"-{trimmed}" if seconds_text.startswith("-") else trimmed


def _cast_bytes(values: pl.Series, column: Column) -> CastResult:
    raw = values if values.dtype == pl.Binary else to_text(values).cast(pl.Binary)
    size = column.type.size
    if size and column.type.is_padded:
        raw = raw.bin.encode("hex").str.pad_end(2 * size, "0").str.decode("hex")
    return CastResult(set_null_where(raw.bin.size() > size, raw) if size else raw)


def _cast_uuid(values: pl.Series, column: Column) -> CastResult:
    text = to_text(values, hex_prefix="").str.to_lowercase()
    digits = text.str.replace_all(r"[-{} ]", "").str.extract("^([0-9a-f]{32})$")
    return CastResult(digits.str.replace(r"(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-"))


def _cast_json(values: pl.Series, column: Column) -> CastResult:
    normalize = partial(normalize_json, keeps_scale=column.type.keeps_scale)
    return CastResult(map_to_text(to_text(values), normalize))


def _cast_other(values: pl.Series, column: Column) -> CastResult:
    text = to_text(values)
    return CastResult(column.normalize(text) if column.normalize else text)


def _format_number(text: str, *, keeps_scale: bool = False) -> str | None:
    try:
        number = Decimal(text)
    except ArithmeticError:
        return None
    if abs(number.adjusted()) > _MAX_EXPONENT:
        return None
    plain = format(number or number.copy_abs(), "f")
    return plain if keeps_scale or "." not in plain else plain.rstrip("0").removesuffix(".")


def normalize_json(text: str, *, keeps_scale: bool = False) -> str | None:
    """With sorted keys, and numbers without an exponent. None if `text` is not JSON."""

    def encode_value(value: object) -> str:
        if isinstance(value, dict):
            members = (f"{encode_value(key)}: {encode_value(value[key])}" for key in sorted(value))
            return f"{{{', '.join(members)}}}"
        if isinstance(value, list):
            return f"[{', '.join(map(encode_value, value))}]"
        if isinstance(value, Decimal):
            return _format_number(str(value), keeps_scale=keeps_scale) or str(value)
        return json.dumps(value, ensure_ascii=False)

    try:
        return encode_value(json.loads(text, parse_float=Decimal, parse_int=Decimal))
    except ValueError, RecursionError:
        return None


_CASTS: dict[TypeCategory, Callable[[pl.Series, Column], CastResult]] = {
    TypeCategory.TEXT: _cast_text,
    TypeCategory.INTEGER: _cast_fixed_point,
    TypeCategory.DECIMAL: _cast_fixed_point,
    TypeCategory.NUMBER: _cast_number,
    TypeCategory.FLOAT: _cast_float,
    TypeCategory.BOOLEAN: _cast_boolean,
    TypeCategory.DATE: _cast_date,
    TypeCategory.TIMESTAMP: _cast_timestamp,
    TypeCategory.TIME: _cast_time,
    TypeCategory.BYTES: _cast_bytes,
    TypeCategory.UUID: _cast_uuid,
    TypeCategory.JSON: _cast_json,
    TypeCategory.OTHER: _cast_other,
}
