"""Reads dates whose day, month and year may be in any usual order."""

import re
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache

import polars as pl

from coil_assets.pipeline.batches import LINE
from coil_assets.sources.file.notation import NotationEvidence

REMEDIES = {
    "dmy": "DateFormat: '%d/%m/%Y'",
    "mdy": "DateFormat: '%m/%d/%Y'",
    "ymd": "DateFormat: '%y/%m/%d'",
}
_NUMERIC_PATTERNS = {
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
    "ymd": ("%y %m %d",),
}
_UNAMBIGUOUS_PATTERNS = (
    "%Y %m %d", "%d %b %Y", "%d %B %Y", "%d %b %y", "%d %B %y", "%b %d %Y", "%B %d %Y", "%Y %b %d",
)  # fmt: skip
_DATE = r"(?:\d{1,4}|[A-Za-z]{3,9})[-/. ]+(?:\d{1,2}|[A-Za-z]{3,9})[-/., ]+\d{1,4}"
_TIME = r"[ T,]+(\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?)$"
# A column in one of these forms is parsed in one step.
_ISO_FORMATS = {
    r"^\d{4}-\d\d-\d\d$": "%Y-%m-%d",
    r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d$": "%Y-%m-%d %H:%M:%S",
    r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d$": "%Y-%m-%dT%H:%M:%S",
}


def get_field_order(date_format: str) -> str | None:
    """The key of `REMEDIES` that a `DateFormat` implies, if any."""
    order = "".join(re.findall("%([dmyY])", date_format)).lower()
    return order if order in REMEDIES else None


def parse_timestamps(values: pl.Series, order: str | None) -> pl.Series:
    """NULL for a value that is not a date. Without `order`, 01/02/2024 is not one."""
    if (timestamps := _parse_iso_column(values)) is not None:
        return timestamps
    date_text, time_text = _strip_time(values), values.str.extract(_TIME)
    spellings = date_text.drop_nulls().unique()
    dates = date_text.replace_strict(
        spellings, _parse_dates(spellings, order), default=None, return_dtype=pl.Date
    )
    times = _parse_times(time_text.fill_null("0:00"))
    return pl.select(pl.lit(dates).dt.combine(pl.lit(times), "us").alias(values.name)).to_series()


def add_date_evidence(evidence: NotationEvidence, page: pl.DataFrame, name: str) -> None:
    is_year_first = page[name].str.contains("^[0-9]{4}")
    if is_year_first.all():
        return
    values = page[[name, LINE]].filter(~is_year_first)
    values = values.with_columns(_strip_time(values[name])).unique(name, keep="first")
    readings = {order: _parse_dates(values[name], order) for order in REMEDIES}
    evidence.add_readings(values, pl.DataFrame(readings))


def _parse_iso_column(values: pl.Series) -> pl.Series | None:
    """None unless every value has the first one's form."""
    first_index = values.is_not_null().arg_max()
    first = "" if first_index is None else values[first_index] or ""
    for pattern, iso_format in _ISO_FORMATS.items():
        if re.match(pattern, first) and (values.str.len_bytes() == len(first)).all():
            parsed = values.str.to_datetime(iso_format, time_unit="us", strict=False, cache=False)
            return parsed if parsed.count() == values.count() else None
    return None


def _strip_time(values: pl.Series) -> pl.Series:
    return values.str.replace(_TIME, "").str.extract(f"^({_DATE})$")


def _parse_dates(spellings: pl.Series, order: str | None) -> pl.Series:
    return pl.Series([text and _parse_date(text, order) for text in spellings], dtype=pl.Date)


@lru_cache(maxsize=50_000)
def _parse_date(text: str, order: str | None) -> date | None:
    fields = re.split("[-/., ]+", text)
    if order == "ymd" and len(fields[0]) == 2 and min(map(len, fields)) < 2:
        # Whoever writes the year first pads the month and the day.
        return None
    for pattern in (*_NUMERIC_PATTERNS.get(order or "", ()), *_UNAMBIGUOUS_PATTERNS):
        with suppress(ValueError):
            return datetime.strptime(" ".join(fields), pattern).date()
    return None


def _parse_times(text: pl.Series) -> pl.Series:
    text = text.str.replace(" ", "", literal=True).str.replace(r"^(\d+:\d\d)(\D*)$", "${1}:00${2}")
    times = text.str.to_time("%H:%M:%S%.f", strict=False)
    if not times.has_nulls():
        return times
    return times.fill_null(text.str.to_time("%I:%M:%S%.f%p", strict=False))
