"""Parses text, quantity and boolean columns, whatever type the source gave them."""

import polars as pl

from coil_assets.databases.text_values import set_null_where
from coil_assets.entities.units import scale_quantity
from coil_assets.errors import ResultColumnsError
from coil_assets.pipeline.row_json import remove_nul

_TRUE = ["1", "-1", "true", "t", "y", "yes"]
_FALSE = ["0", "false", "f", "n", "no"]
_MAX_EXACT_INTEGER = 2**53


def parse_trimmed_text(name: str, dtype: pl.DataType) -> pl.Expr:
    """Trimmed and without NUL; empty is NULL. The number 123.0 is `123`."""
    column = pl.col(name)
    if dtype.is_nested():
        raise ResultColumnsError(
            f"{name} is not a plain value. Cast it to text in the SelectStatement."
        )
    if dtype == pl.Binary:
        text = column.map_batches(_decode_bytes, pl.String)
    elif dtype.is_decimal() or dtype.is_float():
        text = column.cast(pl.String).str.replace(r"\.0+$|(\.\d*[1-9])0+$", "${1}")
    else:
        text = column.dt.to_string() if dtype.is_temporal() else column.cast(pl.String)
    return text.map_batches(_trim_text, pl.String)


def to_trimmed_text(values: pl.Series) -> pl.Series:
    return values.to_frame().select(parse_trimmed_text(values.name, values.dtype)).to_series()


def parse_quantity(values: pl.Series, factor: float | None = None) -> tuple[pl.Expr, pl.Expr]:
    """The number times `factor`, and whether the value was neither a number nor empty.

    With no `factor` it is a number of feet, which is rounded to four decimals.
    """
    if factor is not None:
        quantity = scale_quantity(_parse_number(values), factor)
    elif values.dtype.is_decimal():
        quantity = pl.lit(values).round(4, "half_away_from_zero").cast(pl.Float64)
        quantity = quantity.round(4, "half_away_from_zero")
    else:
        quantity = _parse_number(values).round(4, "half_away_from_zero")
    # Evaluated here, because it is used three times.
    quantity = pl.lit(pl.select(quantity).to_series())
    # Negative zero would be logged as a change from zero.
    value = pl.when(quantity == 0).then(0.0).otherwise(quantity.fill_nan(None))
    return value, quantity.is_nan().fill_null(False)


def parse_integer(values: pl.Series) -> tuple[pl.Expr, pl.Expr]:
    """The integer, and whether the value was neither one nor empty."""
    number = _parse_number(values)
    is_exact = (number == number.floor()) & (number.abs() < _MAX_EXACT_INTEGER)
    return pl.when(is_exact).then(number.cast(pl.Int64, strict=False)), (~is_exact).fill_null(False)


def parse_boolean(values: pl.Series) -> tuple[pl.Expr, pl.Expr]:
    """The flag, and whether the value was neither true, false nor empty."""
    if values.dtype == pl.Boolean:
        return pl.lit(values), pl.lit(False)
    is_plain = values.dtype == pl.String and values.is_in([*_TRUE, *_FALSE]).all()
    text = pl.lit(values if is_plain else to_trimmed_text(values).str.to_lowercase())
    if values.dtype == pl.Binary:
        text = pl.coalesce(values.bin.encode("hex").str.extract(r"^0+([01])$"), text)
    flag = pl.when(text.is_in(_TRUE)).then(True).when(text.is_in(_FALSE)).then(False)
    return flag, text.is_not_null() & flag.is_null()


def _parse_number(values: pl.Series) -> pl.Expr:
    """NaN where the value is not a number."""
    dtype = values.dtype
    if dtype.is_integer() or dtype.is_decimal() or dtype == pl.Float64:
        return pl.lit(values.cast(pl.Float64))
    if dtype == pl.String:
        # Most text is a plain number, which needs no trimming.
        numbers = values.cast(pl.Float64, strict=False)
        if numbers.count() == values.count():
            return pl.lit(numbers)
    # Float32 comes this way too: its shortest text is the number that was typed in.
    text = to_trimmed_text(values)
    numbers = text.cast(pl.Float64, strict=False)
    return pl.lit(numbers.fill_null(float("nan")).zip_with(text.is_not_null(), numbers))


def _trim_text(text: pl.Series) -> pl.Series:
    # One search of all the text together takes a quarter of the time of a replace in each.
    if "\x00" in text.str.join().item():
        text = pl.select(remove_nul(pl.lit(text))).to_series()
    text = text.str.strip_chars()
    return set_null_where(text == "", text)


def _decode_bytes(column: pl.Series) -> pl.Series:
    texts = [None if raw is None else raw.decode(errors="backslashreplace") for raw in column]
    return pl.Series(texts, dtype=pl.String)
