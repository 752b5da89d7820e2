"""Reads numbers that are spelled with a decimal point or a decimal comma."""

import re

import polars as pl

from coil_assets.pipeline.batches import LINE
from coil_assets.sources.file.notation import NotationEvidence
from coil_assets.sources.file.sheet import NUMBER_MARKER

REMEDIES = {".": "DecimalSeparator: '.'", ",": "DecimalSeparator: ','"}
_OTHER_SEPARATOR = {".": ",", ",": "."}
_SPACES = " \xa0\u202f\u2009'\u2019"
_CURRENCY = r"^(-?)[$€£]\s*|\s*[$€£]$"


def parse_numbers(values: pl.Series, decimal_separator: str) -> pl.Series:
    """As text with a decimal point and no grouping. NULL for a value that is not a number."""
    text, decimal = pl.first(), re.escape(decimal_separator)
    if decimal_separator == "." and _is_plain(values).all():
        return values
    if decimal_separator == "," and values.str.contains("^-?[0-9]+(?:,[0-9]+)?$").all():
        return values.str.replace(",", ".", literal=True)
    grouping = f"[{_OTHER_SEPARATOR[decimal_separator]}{_SPACES}]"
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{grouping}[0-9]{{3}})+)"
    pattern = rf"^[-+]?(?:{whole}(?:{decimal}[0-9]*)?|{decimal}[0-9]+)(?:[eE][-+]?[0-9]+)?$"
    signed = (
        text.str.replace(_CURRENCY, "${1}")
        .str.replace("\u2212", "-", literal=True)
        # Accounting exports write a negative number as 12- or (12).
        .str.replace(r"^(?:(.+)-|\((.+)\))$", "-${1}${2}")
    )
    number = signed.str.replace_all(grouping, "").str.replace(",", ".", literal=True)
    expression = (
        pl.when(text.str.starts_with(NUMBER_MARKER))
        .then(text.str.strip_prefix(NUMBER_MARKER))
        .when(signed.str.contains(pattern))
        .then(number.str.strip_prefix("+"))
    )
    return values.to_frame().lazy().select(expression).collect(engine="in-memory").to_series()


def add_number_evidence(evidence: NotationEvidence, page: pl.DataFrame, name: str) -> None:
    values = page[[name, LINE]]
    if evidence.candidates == {"."}:
        # Only a value with a comma, or with several points, can still contradict that.
        if (is_plain := _is_plain(values[name])).all():
            return
        values = values.filter(~is_plain)
        values = values.filter(values[name].str.contains(r",|\..*\."))
    else:
        values = values.filter(values[name].str.contains("[.,]"))
    if values.is_empty():
        return
    readings = {separator: parse_numbers(values[name], separator) for separator in REMEDIES}
    evidence.add_readings(values, pl.DataFrame(readings))


def _is_plain(values: pl.Series) -> pl.Series:
    """Whether each is already as `parse_numbers` returns it. A cast is faster than a pattern."""
    is_number = values.cast(pl.Float64, strict=False).is_finite() & ~values.str.starts_with("+")
    return is_number.fill_null(values.is_null())
