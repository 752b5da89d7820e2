"""Converts between PostgreSQL's text for a value and a page's.

A page's text depends on no session setting, such as the time zone or the monetary locale.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial

import polars as pl

from coil_assets.databases.text_values import map_to_text, parse_text, to_text, try_parse_text
from coil_assets.databases.types import ColumnType, TypeCategory

_DATE = re.compile(r"(\d{4,})(-\d\d-\d\d)( [\d:.]+)?([-+][\d:]+)?( BC)?")
_ZONED_TIMESTAMP = re.compile(r"(\d{4,})(-\d\d-\d\d)( [\d:.]+)([-+][\d:]+)( BC)?")
_PAGE_DATE = re.compile(r"([-+]?\d+)(-.*)")
_INTERVAL = re.compile(
    r"(?:([-+]?\d+) years? ?)?(?:([-+]?\d+) mons? ?)?(?:([-+]?\d+) days? ?)?"
    r"(?:([-+]?)(\d+):(\d\d):(\d\d(?:\.\d+)?))?"
)
_PAGE_INTERVAL = re.compile(r"(P-?\d+M-?\d+DT)(-?\d+\.\d+)S")
_ARRAY_ELEMENT = re.compile(r'(?<=[{,])("[^"]*"|[^{},]+)')
# The Gregorian calendar repeats after this many years.
_CYCLE_YEARS = 400
# Fewer values do not repay the import of Arrow, or the conversion to it.
_MIN_ARROW_ROWS = 5000
_TYPES_WITH_ZONED_TIMESTAMPS = re.compile(r"tstz.*range|timestamp.* with time zone\[")
_INTEGER_DTYPES = {"smallint": pl.Int16, "integer": pl.Int32, "bigint": pl.Int64}
_BINARY_TYPES = re.compile(
    r"text|character( varying)?(\(\d+\))?|boolean|smallint|integer|bigint|real|double precision"
    r"|numeric\(([12]?\d),(1?\d)\)|date|timestamp(\(\d\))? with(out)? time zone"
)


@dataclass(frozen=True)
class MoneyFormat:
    """What `lc_monetary` makes of an amount."""

    scale: int
    decimal_mark: str

    def parse_amount(self, text: str) -> str:
        if text == "NULL":
            return text
        sign = "-" if "-" in text or "(" in text else ""
        return f"{Decimal(sign + re.sub(r'[^0-9]', '', text)).scaleb(-self.scale):f}"


def decode_values(text: pl.Series, column_type: ColumnType, money_format: MoneyFormat) -> pl.Series:
    """A page column from PostgreSQL's output."""
    match column_type.category:
        case TypeCategory.BOOLEAN:
            return text == "t"
        case TypeCategory.BYTES:
            return text.str.slice(2).str.decode("hex")
        case TypeCategory.DECIMAL if column_type.declaration == "money":
            return map_to_text(text, money_format.parse_amount).cast(column_type.dtype)
        case TypeCategory.DECIMAL:
            numbers = try_parse_text(text, column_type.dtype)
            if numbers.null_count() == text.null_count():
                return numbers
        case TypeCategory.NUMBER if column_type.keeps_scale:
            return text
        case TypeCategory.DATE | TypeCategory.TIMESTAMP:
            return _decode_dates(text, column_type)
        case TypeCategory.OTHER if column_type.declaration == "money[]":
            parse_amount = money_format.parse_amount
            return _replace_matches(text, _ARRAY_ELEMENT, lambda match: parse_amount(match[0]))
        case TypeCategory.OTHER if normalize := get_normalizer(column_type):
            return normalize(text)
    return parse_text(text, column_type.dtype)


def encode_values(
    values: pl.Series, column_type: ColumnType, money_format: MoneyFormat
) -> pl.Series:
    """A frame's values in a form whose text PostgreSQL reads as the same values."""
    if values.dtype == pl.Binary:
        return to_text(values, hex_prefix="\\x")
    if column_type.declaration.startswith("money"):
        amount = f"${{1}}{money_format.decimal_mark}${{2}}"
        amount = f'"{amount}"' if column_type.element else amount
        return to_text(values).str.replace_all(r"(-?\d+)\.(\d+)", amount)
    if values.dtype != pl.String:
        return values
    if column_type.category in (TypeCategory.DATE, TypeCategory.TIMESTAMP):
        # Signs and the year 0 sort below every ordinary year.
        has_odd_year = str(values.min()) < "0001"
        return _replace_matches(values, _PAGE_DATE, _format_era) if has_odd_year else values
    if column_type.category is TypeCategory.OTHER and column_type.is_duration:
        return _replace_matches(values, _PAGE_INTERVAL, _split_seconds)
    return values


def pad_to_scale(text: pl.Series, source: ColumnType | None) -> pl.Series:
    """Number text with at least the decimals of its `source`, for a column that keeps them."""
    if not (source and source.category is TypeCategory.DECIMAL and source.scale):
        return text
    padded = text.cast(source.dtype, strict=False).cast(pl.String)
    return padded.zip_with((padded.str.len_bytes() > text.str.len_bytes()).fill_null(False), text)


def to_binary_values(values: pl.Series, column_type: ColumnType) -> pl.Series | None:
    """A frame's values in the type that binary COPY needs. None if any must be sent as text."""
    if not _BINARY_TYPES.fullmatch(column_type.declaration):
        return None
    if column_type.category is TypeCategory.INTEGER:
        native = values.cast(_INTEGER_DTYPES[column_type.declaration], strict=False)
    elif values.dtype == column_type.dtype:
        native = values
    elif values.dtype != pl.String or column_type.keeps_scale:
        return None
    elif column_type.category is TypeCategory.TIMESTAMP:
        native = _parse_ordinary_timestamps(values, column_type.is_zoned)
    else:
        native = try_parse_text(values, column_type.dtype)
    return native if native.null_count() == values.null_count() else None


def get_normalizer(column_type: ColumnType) -> Callable[[pl.Series], pl.Series] | None:
    """For an OTHER type whose values have several spellings."""
    if column_type.is_duration:
        return partial(map_to_text, convert=_normalize_interval)
    if _TYPES_WITH_ZONED_TIMESTAMPS.match(column_type.declaration):
        return partial(_replace_matches, pattern=_ZONED_TIMESTAMP, convert=_format_in_utc)
    if column_type.declaration == "inet":
        # A cast to text adds the mask of a single host.
        return lambda text: text.str.replace(r"^([\d.]+)/32$|/128$", "${1}")
    return None


def _decode_dates(text: pl.Series, column_type: ColumnType) -> pl.Series:
    if column_type.category is TypeCategory.DATE:
        values = try_parse_text(text, pl.Date())
    else:
        values = _parse_ordinary_timestamps(text, column_type.is_zoned)
    if values.null_count() == text.null_count():
        return values
    unparsed = values.is_null() & text.is_not_null()
    normalized = _replace_matches(text.filter(unparsed), _DATE, _normalize_date)
    return parse_text(to_text(values).scatter(unparsed.arg_true(), normalized), column_type.dtype)


def _parse_ordinary_timestamps(text: pl.Series, is_zoned: bool) -> pl.Series:
    """NULL for infinity, an odd year or an offset that is not whole minutes."""
    if len(text) >= _MIN_ARROW_ROWS:
        import pyarrow as pa

        # Arrow parses fractions and offsets ten times as fast, but fails on any odd value.
        with suppress(pa.ArrowInvalid):
            arrow_type = pa.timestamp("us", "UTC" if is_zoned else None)
            return pl.Series(text.name, text.to_arrow().cast(arrow_type))
    pattern = "%Y-%m-%d %H:%M:%S%.f" + ("%#z" if is_zoned else "")
    return text.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)


def _parse_date(match: re.Match[str]) -> tuple[int, str]:
    """The astronomical year, and the rest of the date and time. A zoned time is given in UTC."""
    year_text, month_and_day, time, offset, era = match.groups("")
    year = 1 - int(year_text) if era else int(year_text)
    if not offset:
        return year, month_and_day + time
    similar_year = 2000 + year % _CYCLE_YEARS
    utc = datetime.fromisoformat(f"{similar_year}{month_and_day}{time}{offset}").astimezone(UTC)
    _, point, fraction = time.partition(".")
    return year + utc.year - similar_year, f"{utc:-%m-%d %H:%M:%S}{point}{fraction}"


def _normalize_date(match: re.Match[str]) -> str:
    year, rest = _parse_date(match)
    year_text = f"{year:04}" if 0 <= year <= 9999 else f"{year:+05}"
    return year_text + rest + ("+00:00" if match[4] else "")


def _format_in_utc(match: re.Match[str]) -> str:
    year, rest = _parse_date(match)
    return _format_year(year, f"{rest}+00")


def _format_era(match: re.Match[str]) -> str:
    return _format_year(int(match[1]), match[2])


def _format_year(year: int, rest: str) -> str:
    return f"{year:04}{rest}" if year > 0 else f"{1 - year:04}{rest} BC"


def _normalize_interval(text: str) -> str:
    """ISO 8601 months, days and seconds, since neither a month nor a day has a fixed length."""
    if not (text and (match := _INTERVAL.fullmatch(text))):
        return text
    years, months, days, sign, hours, minutes, seconds = match.groups("0")
    total_seconds = (int(hours) * 60 + int(minutes)) * 60 + Decimal(seconds)
    total_seconds = -total_seconds if sign == "-" else total_seconds
    return f"P{int(years) * 12 + int(months)}M{int(days)}DT{total_seconds:.6f}S"


def _split_seconds(match: re.Match[str]) -> str:
    """PostgreSQL parses each number of an ISO 8601 interval as a float."""
    hours, seconds = divmod(Decimal(match[2]), 3600)
    return f"{match[1]}{int(hours)}H{seconds:f}S"


def _replace_matches(
    text: pl.Series, pattern: re.Pattern[str], convert: Callable[[re.Match[str]], str]
) -> pl.Series:
    return map_to_text(text, partial(pattern.sub, convert))
