"""The one text form of a value, and its inverse.

Stored keys and published rows are made of this text, so its spelling must not change.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import polars as pl

from coil_assets.databases.types import MAX_DIGITS, ColumnType
from coil_assets.errors import ResultColumnsError

TIMESTAMP_FORMAT = "%Y-%m-%d %H:%M:%S%.f"
_TIME_FORMAT = "%H:%M:%S%.f"
# As release 0.1.0 stored them.
_NON_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
_BOOLEANS = {"true": True, "false": False}


def to_text(values: pl.Series, *, hex_prefix: str | None = None) -> pl.Series:
    """The same text for a value whichever page it is in, so a number has no trailing zeros.

    Bytes are hexadecimal after `hex_prefix`. Without it they are UTF-8, or NULL if invalid.
    """
    dtype = values.dtype
    if dtype == pl.String:
        return values
    if dtype.is_nested():
        raise ResultColumnsError(
            f"{values.name} holds a list or a record. Cast it to text in the SelectStatement."
        )
    if isinstance(dtype, pl.Decimal) and dtype.scale:
        return values.cast(pl.String).str.strip_chars_end("0").str.strip_suffix(".")
    if dtype.is_float():
        return values.cast(pl.String).str.strip_suffix(".0")
    if isinstance(dtype, pl.Datetime):
        if dtype.time_zone in (None, "UTC"):
            text = values.dt.replace_time_zone(None).dt.to_string(TIMESTAMP_FORMAT)
            return text + "+00:00" if dtype.time_zone else text
        return values.dt.to_string(f"{TIMESTAMP_FORMAT}%:z")
    if dtype == pl.Binary:
        if hex_prefix is None:
            return map_to_text(values, _decode_utf8)
        return (hex_prefix + values.bin.encode("hex")).alias(values.name)
    return values.dt.to_string() if dtype.is_temporal() else values.cast(pl.String)


def parse_text(text: pl.Series, dtype: pl.DataType) -> pl.Series:
    """The inverse of `to_text`. The column stays text if `dtype` cannot hold one of its values."""
    if dtype == pl.String:
        return text
    if dtype.is_decimal():
        return parse_decimals(text, getattr(dtype, "scale", 0))
    values = try_parse_text(text, dtype)
    if values.null_count() == text.null_count():
        return values
    return normalize_text(text, dtype)


def try_parse_text(text: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Like `parse_text`, but a value that `dtype` cannot hold is NULL."""
    if dtype == pl.Binary:
        return text.str.strip_prefix("0x").str.decode("hex", strict=False)
    if dtype == pl.Boolean:
        return text.replace_strict(_BOOLEANS, default=None, return_dtype=pl.Boolean)
    if dtype in (pl.Date, pl.Datetime):
        # Polars has a year 0, and Python has none.
        text = set_null_where(text.str.starts_with("0000"), text)
    if isinstance(dtype, pl.Datetime):
        pattern = TIMESTAMP_FORMAT + ("%:z" if dtype.time_zone else "")
        text = text.str.replace("T", " ", literal=True)
        return text.str.to_datetime(pattern, time_unit="us", strict=False, cache=False).cast(dtype)
    if dtype == pl.Date:
        return text.str.to_date("%Y-%m-%d", strict=False)
    if dtype == pl.Time:
        return text.str.to_time(_TIME_FORMAT, strict=False)
    return text.cast(dtype, strict=False) if dtype.is_numeric() else text


def parse_decimals(text: pl.Series, min_scale: int = 0) -> pl.Series:
    """Decimal text as Decimal. It stays text if a value is NaN or needs over 38 digits."""
    max_scale = (text.str.len_bytes() - text.str.find(".", literal=True) - 1).max() or 0
    assert isinstance(max_scale, int)
    scale = max(max_scale, min_scale)
    if scale <= MAX_DIGITS:
        numbers = text.cast(pl.Decimal(MAX_DIGITS, scale), strict=False)
        if numbers.null_count() == text.null_count():
            return numbers
    return normalize_text(text, pl.Decimal(MAX_DIGITS, 0))


def encode_text_rows(page: pl.DataFrame, names: Sequence[str]) -> pl.Series:
    """A JSON object for each row, with every value as text."""
    columns = [to_text(page[name], hex_prefix="") for name in names]
    return pl.DataFrame(columns).to_struct().struct.json_encode()


def decode_json_rows(
    rows_json: pl.Series, schema: Mapping[str, pl.DataType | ColumnType]
) -> pl.DataFrame:
    """Typed rows from `encode_text_rows` or from the change log's JSON. See `parse_text`."""
    rows = rows_json.str.json_decode(pl.Struct(dict.fromkeys(schema, pl.String))).struct.unnest()
    dtypes = (dtype.dtype if isinstance(dtype, ColumnType) else dtype for dtype in schema.values())
    return pl.DataFrame(list(map(parse_text, rows, dtypes, strict=True)))


def nullify_unencodable(text: pl.Series, encoding: str, max_bytes: int | None) -> pl.Series:
    """NULL for each value that `encoding` cannot spell in `max_bytes`, trailing spaces aside."""

    def check_value(value: str) -> str | None:
        try:
            byte_count = len(value.rstrip(" ").encode(encoding))
        except UnicodeEncodeError:
            return None
        return None if max_bytes and byte_count > max_bytes else value

    is_ascii = text.str.len_bytes() == text.str.len_chars()
    if is_ascii.all():
        return text
    return text.zip_with(is_ascii, map_to_text(set_null_where(is_ascii, text), check_value))


def map_to_text(values: pl.Series, convert: Callable[[Any], str | None]) -> pl.Series:
    """For a conversion that Polars lacks. NULL stays NULL."""
    converted = [None if value is None else convert(value) for value in values]
    return pl.Series(values.name, converted, dtype=pl.String)


def set_null_where(mask: pl.Series, values: pl.Series) -> pl.Series:
    if not mask.any():
        return values
    return pl.select(pl.when(~pl.lit(mask).fill_null(False)).then(values)).to_series()


def normalize_text(text: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Text of decimals or times, with the trailing zeros that `to_text` would give it."""
    if dtype.is_decimal():
        return normalize_non_finite(text.str.replace(r"^(-?\d+)(\.0+|(\.\d*[1-9])0+)$", "${1}${3}"))
    if not dtype.is_temporal():
        return text
    # A fraction of a second has 0, 3 or 6 digits.
    six_digits = text.str.replace(r"(\.\d+)", "${1}00000").str.replace(r"(\.\d{6})\d*", "${1}")
    return six_digits.str.replace(r"\.0{6}|(\.\d{3})000", "${1}")


def normalize_non_finite(text: pl.Series) -> pl.Series:
    return text.replace(_NON_FINITE)


def strip_trailing_zeros(text: pl.Expr) -> pl.Expr:
    """Of the fraction, in the text of a number that has no exponent."""
    stripped = text.str.strip_chars_end("0").str.strip_suffix(".")
    return pl.when(text.str.contains(".", literal=True)).then(stripped).otherwise(text)


def _decode_utf8(raw: bytes) -> str | None:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return None
