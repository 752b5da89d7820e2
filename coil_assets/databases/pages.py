"""A page is a Polars frame of rows as a source returned them, with no value changed."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

import polars as pl

from coil_assets.databases.text_values import parse_decimals
from coil_assets.databases.types import ResultSchema
from coil_assets.errors import ResultColumnsError

_NATIVE_TYPES: dict[type, pl.DataType] = {
    str: pl.String(),
    int: pl.Int64(),
    float: pl.Float64(),
    bool: pl.Boolean(),
    bytes: pl.Binary(),
    date: pl.Date(),
    time: pl.Time(),
    timedelta: pl.Duration("us"),
}
_REPEAT_SUFFIX = re.compile(r" \[repeat \d+\]$")
_POLARS_SELECTOR = re.compile(r"\*|\^.*\$", re.DOTALL)
# Keeps memory the same however many columns a result has.
PAGE_CELLS = 1_000_000


class Page(NamedTuple):
    rows: pl.DataFrame
    schema: ResultSchema


def deduplicate_names(names: Sequence[str]) -> list[str]:
    """A frame cannot hold a name twice, though `SELECT *` over a join can return that."""
    counts: Counter[str] = Counter()
    unique_names = []
    for name in names:
        if _POLARS_SELECTOR.fullmatch(name):
            raise ResultColumnsError(f"Query result has a column named {name}. Rename it with AS.")
        unique_names.append(f"{name} [repeat {counts[name]}]" if counts[name] else name)
        counts[name] += 1
    return unique_names


def get_result_name(page_column: str) -> str:
    return _REPEAT_SUFFIX.sub("", page_column)


def build_page(schema: ResultSchema, rows: Sequence[Sequence[Any]]) -> Page:
    """From a DB-API driver's rows."""
    columns = zip(*rows, strict=True) if rows else ([] for _ in schema)
    dtypes = (column_type.dtype for column_type in schema.values())
    series = map(_build_series, columns, dtypes, strict=True)
    return Page(pl.DataFrame(dict(zip(schema, series, strict=True))), schema)


def parse_unscaled_numbers(page: Page, names: Iterable[str] | None = None) -> Page:
    """The columns with `ColumnType.keeps_scale` as decimals: all, or `names` in any letter case."""
    rows, schema = page
    folded_names = set(map(str.lower, rows.columns if names is None else names))
    types = {
        name: replace(column_type, keeps_scale=False)
        for name, column_type in schema.items()
        if column_type.is_unscaled_number and name.lower() in folded_names
    }
    texts = (rows[name] for name in types if rows.schema.get(name) == pl.String)
    return (
        Page(rows.with_columns(map(parse_decimals, texts)), {**schema, **types}) if types else page
    )


def coalesce_pages(pages: Iterator[pl.DataFrame], rows: int) -> Iterator[pl.DataFrame]:
    """Join neighbouring pages of the same types until they hold `rows`, or fewer if wide."""
    pending: list[pl.DataFrame] = []
    height = 0
    for page in pages:
        if pending and page.schema != pending[0].schema:
            yield pl.concat(pending, rechunk=True)
            pending, height = [], 0
        pending.append(page)
        height += page.height
        if height >= rows or height * page.width >= PAGE_CELLS:
            yield pl.concat(pending, rechunk=True)
            pending, height = [], 0
    if pending:
        yield pl.concat(pending, rechunk=True)


def _build_series(values: Sequence[Any], declared_dtype: pl.DataType) -> pl.Series:
    """Values of several Python types, as in SQLite, become one exact number type or text."""
    types = set(map(type, values)) - {type(None)}
    if not types:
        return pl.Series(values, dtype=declared_dtype)
    if types == {datetime}:
        return _build_timestamps(values)
    if len(types) == 1 and (dtype := _NATIVE_TYPES.get(next(iter(types)))):
        try:
            return pl.Series(values, dtype=dtype)
        except OverflowError, TypeError:
            pass  # Integers beyond 64 bits become decimals below.
    is_numeric = types <= {int, float, Decimal}
    if float in types and not is_numeric:
        # Else the id 123.0 would be `123` on a page of numbers, and `123.0` on one with words.
        values = [
            int(value) if type(value) is float and value.is_integer() else value for value in values
        ]
    texts = [None if value is None else _format_value(value) for value in values]
    text = pl.Series(texts, dtype=pl.String)
    return parse_decimals(text) if is_numeric else text


def _build_timestamps(values: Sequence[datetime | None]) -> pl.Series:
    if not next(value for value in values if value).tzinfo:
        return pl.Series(values, dtype=pl.Datetime("us"))
    # Subtracting, unlike astimezone, cannot overflow on year 1 or 9999.
    epoch = datetime(1970, 1, 1, tzinfo=UTC)
    elapsed = pl.Series([value and value - epoch for value in values], dtype=pl.Duration("us"))
    return elapsed.to_physical().cast(pl.Datetime("us", "UTC"))


def _format_value(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float | Decimal):
        return format(Decimal(str(value)), "f")
    return str(value)
