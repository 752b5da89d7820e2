"""Parses date columns as the plant's local time."""

import re
from datetime import datetime, timedelta

import polars as pl

from coil_assets.config.entity_input import EXCEL_DATE, IBM_DATE
from coil_assets.entities.column_types import LOCAL_TIME
from coil_assets.entities.context import InventoryContext
from coil_assets.entities.values import to_trimmed_text

_MIN_REAL_DATE = datetime(1900, 1, 2)
_MAX_REAL_DATE = datetime(9999, 1, 1)
_PLACEHOLDER_TEXT = re.compile(
    r"[0/.:T -]*0|[+-]?infinity|9{6,8}|(0000|[+-]\d{4,})-.*", re.IGNORECASE
)
_ISO_TEXT = re.compile(r"\d{8}|\d{4}-\d\d-\d\d([ T].+)?")
_EXCEL_DAY_ZERO = datetime(1899, 12, 30)
_EXCEL_SERIAL = re.compile(r"\d{1,6}([.,]\d+)?")
_IBM_YEAR_ZERO = 19_000_000


def parse_dates(column: pl.Series, context: InventoryContext) -> tuple[pl.Series, pl.Series]:
    """The times, placeholders included, and which values could not be read."""
    dtype = column.dtype
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        universal = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        local = column.dt.convert_time_zone(context.zone.key).dt.replace_time_zone(None)
        # A zone's offset must not carry a placeholder into the range of real dates.
        is_marker = is_placeholder(pl.lit(universal))
        column = pl.select(pl.when(is_marker).then(universal).otherwise(local)).to_series()
    if dtype in (pl.Datetime, pl.Date):
        return column.cast(LOCAL_TIME), pl.repeat(False, len(column), eager=True)
    text = to_trimmed_text(column)
    # Each distinct text is parsed once, by Python, whose patterns DateFormat promises.
    spellings = text.drop_nulls().unique()
    parsed = pl.Series([_parse_date(spelling, context) for spelling in spellings], dtype=LOCAL_TIME)
    times = text.replace_strict(spellings, parsed, default=None, return_dtype=LOCAL_TIME)
    return times, text.is_not_null() & times.is_null()


def is_placeholder(time: pl.Expr) -> pl.Expr:
    """What ERPs write where they mean no date."""
    return ((time < _MIN_REAL_DATE) | (time >= _MAX_REAL_DATE)).fill_null(False)


def _parse_date(text: str, context: InventoryContext) -> datetime | None:
    if _PLACEHOLDER_TEXT.fullmatch(text):
        return datetime.min
    try:
        timestamp = _parse_with_pattern(text, context.date_format) if context.date_format else None
        if timestamp is None and _ISO_TEXT.fullmatch(text):
            timestamp = datetime.fromisoformat(text)
    except ValueError:
        return None
    if timestamp and timestamp.tzinfo:
        local_time = timestamp.replace(tzinfo=None)
        return (
            context.to_local_time(timestamp)
            if _MIN_REAL_DATE <= local_time < _MAX_REAL_DATE
            else local_time
        )
    return timestamp


def _parse_with_pattern(text: str, pattern: str) -> datetime | None:
    try:
        if pattern == IBM_DATE:
            is_ibm = text.isdecimal() and len(text) <= len(IBM_DATE)
            return datetime.strptime(str(int(text) + _IBM_YEAR_ZERO), "%Y%m%d") if is_ibm else None
        if pattern == EXCEL_DATE:
            if not _EXCEL_SERIAL.fullmatch(text):
                return None
            seconds = round(float(text.replace(",", ".")) * timedelta(days=1).total_seconds())
            return _EXCEL_DAY_ZERO + timedelta(seconds=seconds)
        # A number has lost its leading zero: 1022024 is 01022024.
        width = len(_MIN_REAL_DATE.strftime(pattern))
        return datetime.strptime(text.zfill(width) if text.isdecimal() else text, pattern)
    except ValueError:
        return None
