"""Decodes the rows of a MySQL result a column at a time, in Polars.

Building each value in Python is ten times slower than the server. See "Binary Protocol Resultset
Row" in MySQL's protocol documentation: a row is a zero byte, a bitmap of its NULLs, then each
other value, with a fixed width or after its length.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
import pyarrow as pa
from pymysql.constants import CR
from pymysql.constants import FIELD_TYPE as T
from pymysql.err import OperationalError

from coil_assets.databases.text_values import map_to_text, parse_text
from coil_assets.databases.types import ColumnType, TypeCategory

# The signed and the unsigned type of each fixed-width value, and its width.
_FIXED_WIDTH: dict[int, tuple[type[pl.DataType], type[pl.DataType], int]] = {
    T.TINY: (pl.Int8, pl.UInt8, 1),
    **dict.fromkeys([T.SHORT, T.YEAR], (pl.Int16, pl.UInt16, 2)),
    **dict.fromkeys([T.LONG, T.INT24], (pl.Int32, pl.UInt32, 4)),
    T.LONGLONG: (pl.Int64, pl.UInt64, 8),
    T.FLOAT: (pl.Float32, pl.Float32, 4),
    T.DOUBLE: (pl.Float64, pl.Float64, 8),
}
_UNSIGNED_FLAG = 32
# A float's scale is at least this unless it has a fixed number of decimals.
_UNFIXED_SCALE = 31
# A first byte above this says how many bytes the length takes.
_MAX_SHORT_LENGTH = 250
_LENGTH_BYTES = {252: 2, 253: 3, 254: 8}
_BITMAP_OFFSET = 2
_SECOND = 1_000_000
_DAY = 86_400 * _SECOND


def decode_rows(
    packets: Sequence[bytes], fields: Sequence[Any], column_types: Sequence[ColumnType]
) -> Iterator[pl.Series]:
    return map(_decode_column, _split_columns(packets, fields), fields, column_types, strict=True)


def _split_columns(packets: Sequence[bytes], fields: Sequence[Any]) -> Iterator[pl.Series]:
    """Each column's bytes in turn."""
    rows = pl.Series(packets, dtype=pl.Binary)
    sizes = rows.bin.size().cast(pl.Int64)
    starts = sizes.cum_sum() - sizes
    # One array of all bytes, from which a gather takes a fifth of the time of `_get_byte`.
    content = b"".join(packets)
    all_bytes = pl.Series(
        pa.Array.from_buffers(pa.uint8(), len(content), [None, pa.py_buffer(content)])
    )

    def gather_bytes(position: pl.Series | int) -> pl.Series:
        """A position beyond its row gives any byte, and that row is refused below."""
        return all_bytes.gather(starts + position, null_on_oob=True).cast(pl.Int64).fill_null(0)

    bitmap = [gather_bytes(1 + index) for index in range((len(fields) + _BITMAP_OFFSET + 7) // 8)]
    position = pl.repeat(1 + len(bitmap), len(rows), dtype=pl.Int64, eager=True)
    for index, field in enumerate(fields, _BITMAP_OFFSET):
        is_present = (bitmap[index // 8] & (1 << index % 8)) == 0
        presence = is_present.cast(pl.Int64)
        if field.type_code in _FIXED_WIDTH:
            length = presence * _FIXED_WIDTH[field.type_code][2]
        else:
            length = gather_bytes(position) * presence
            position += presence
            if (length > _MAX_SHORT_LENGTH).any():
                width = length.replace_strict(_LENGTH_BYTES, default=0, return_dtype=pl.Int64)
                length *= width == 0
                # No value reaches 4 GB.
                for digit in range(4):
                    length += gather_bytes(position + digit) * 256**digit * (width > digit)
                position += width
        values = pl.lit(rows).bin.slice(pl.lit(position), pl.lit(length))
        values = values if is_present.all() else pl.when(is_present).then(values)
        yield pl.select(values).to_series()
        position += length
    # A slice past the end of a row would otherwise pass as a shorter value.
    if (position != sizes).any():
        raise OperationalError(CR.CR_MALFORMED_PACKET, "The server sent a malformed row")


def _get_byte(raw: pl.Series, position: pl.Series | int) -> pl.Series:
    """0 beyond the end."""
    return raw.bin.get(position, null_on_oob=True).cast(pl.Int64).fill_null(0)


def _get_word(raw: pl.Series, position: int) -> pl.Series:
    """Four bytes as one number. 0 beyond the end: a time's trailing zero parts are not sent."""
    return raw.bin.slice(position, 4).bin.reinterpret(dtype=pl.UInt32).cast(pl.Int64).fill_null(0)


def _decode_column(raw: pl.Series, field: Any, column_type: ColumnType) -> pl.Series:
    if field.type_code in _FIXED_WIDTH:
        signed, unsigned, _ = _FIXED_WIDTH[field.type_code]
        numbers = raw.bin.reinterpret(dtype=unsigned if field.flags & _UNSIGNED_FLAG else signed)
        if field.type_code == T.DOUBLE and field.scale < _UNFIXED_SCALE:
            # As the server prints it: the sum of a DOUBLE(8,2) has two decimals.
            numbers = numbers.round(field.scale)
        return numbers.cast(column_type.dtype)
    match column_type.category:
        case TypeCategory.DATE | TypeCategory.TIMESTAMP:
            return _decode_dates(raw, column_type)
        case TypeCategory.TIME:
            return _decode_times(raw)
        case TypeCategory.BOOLEAN:
            # An expression over a BIT column sends the digit, where the column sends the bit.
            return raw.is_in([b"\x01", b"1"])
        case TypeCategory.BYTES:
            return raw
    return parse_text(_decode_text(raw), column_type.dtype)


def _decode_text(raw: pl.Series) -> pl.Series:
    try:
        return raw.cast(pl.String)
    except pl.exceptions.PolarsError:
        # MySQL stores lone surrogates; one bad value must not stop the whole read.
        return map_to_text(raw, lambda value: value.decode(errors="backslashreplace"))


def _decode_dates(raw: pl.Series, column_type: ColumnType) -> pl.Series:
    word = _get_word(raw, 0)
    year, month, day = word % 2**16, word // 2**16 % 256, word // 2**24
    first_day = pl.select(pl.date(pl.lit(year), pl.lit(month.clip(1, 12)), 1)).to_series()
    days = first_day.to_physical().cast(pl.Int64) + day - 1
    has_time = column_type.category is TypeCategory.TIMESTAMP
    microseconds = _get_time_of_day(raw, 4) if has_time else None
    is_real = (year > 0) & (month > 0) & (days.cast(pl.Date).dt.day() == day)
    if (is_real | raw.is_null()).all():
        values = days if microseconds is None else days * _DAY + microseconds
        return _keep_nulls(raw, values.cast(column_type.dtype))
    text = _format_digits(year, 4) + "-" + _format_digits(month, 2) + "-" + _format_digits(day, 2)
    text = text if microseconds is None else text + " " + _format_duration(microseconds)
    return parse_text(_keep_nulls(raw, text), column_type.dtype)


def _decode_times(raw: pl.Series) -> pl.Series:
    is_negative = _get_byte(raw, 0) == 1
    microseconds = _get_word(raw, 1) * _DAY + _get_time_of_day(raw, 5)
    if not (is_negative | (microseconds >= _DAY)).any():
        return _keep_nulls(raw, (microseconds * 1000).cast(pl.Time))
    sign = is_negative.replace_strict({True: "-", False: ""}, return_dtype=pl.String)
    return parse_text(_keep_nulls(raw, sign + _format_duration(microseconds)), pl.Time())


def _get_time_of_day(raw: pl.Series, position: int) -> pl.Series:
    """In microseconds."""
    word = _get_word(raw, position - 1)
    hour, minute, second = word // 2**8 % 256, word // 2**16 % 256, word // 2**24
    return ((hour * 60 + minute) * 60 + second) * _SECOND + _get_word(raw, position + 3)


def _format_duration(microseconds: pl.Series) -> pl.Series:
    seconds = microseconds // _SECOND
    clock = (
        _format_digits(seconds // 3600, 2)
        + ":"
        + _format_digits(seconds // 60 % 60, 2)
        + ":"
        + _format_digits(seconds % 60, 2)
    )
    return clock + "." + _format_digits(microseconds % _SECOND, 6)


def _format_digits(numbers: pl.Series, width: int) -> pl.Series:
    return numbers.cast(pl.String).str.zfill(width)


def _keep_nulls(raw: pl.Series, values: pl.Series) -> pl.Series:
    return pl.select(pl.when(raw.is_not_null()).then(values)).to_series()
