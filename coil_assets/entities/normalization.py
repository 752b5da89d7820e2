"""Converts source columns to an entity's columns. It rejects nothing; the validator does."""

from collections.abc import Iterable, Mapping

import polars as pl

from coil_assets.entities.column_types import (
    BOOLEAN,
    INTEGER,
    LOCAL_TIME,
    QUANTITY,
    get_placeholder_flag,
    get_unreadable_flag,
)
from coil_assets.entities.context import InventoryContext
from coil_assets.entities.dates import is_placeholder, parse_dates
from coil_assets.entities.entity import Entity
from coil_assets.entities.source_columns import SourceColumn
from coil_assets.entities.values import (
    parse_boolean,
    parse_integer,
    parse_quantity,
    parse_trimmed_text,
)
from coil_assets.pipeline.row_json import KEY_SEPARATOR


def join_key_parts(parts: list[pl.Expr]) -> pl.Expr:
    """NULL if the first part is. The other parts may be optional."""
    if len(parts) == 1:
        return parts[0]
    # Escaped, so that distinct keys cannot join to the same text.
    escapes = {"\\": "\\\\", KEY_SEPARATOR: f"\\{KEY_SEPARATOR}"}
    first, *others = (part.str.replace_many(escapes) for part in parts)
    return pl.concat_str(first, *(part.fill_null("") for part in others), separator=KEY_SEPARATOR)


def format_source_keys(
    entity: Entity, sources: Mapping[str, SourceColumn], batch: pl.DataFrame
) -> pl.Series:
    parts = [
        parse_trimmed_text(source.name, batch.schema[source.name])
        if (source := sources.get(name))
        else pl.lit(None, pl.String)
        for name in entity.key_columns
    ]
    return batch.select(join_key_parts(parts)).to_series()


def normalize_batch(
    sources: Iterable[SourceColumn], batch: pl.DataFrame, context: InventoryContext
) -> pl.DataFrame:
    """A column for each of `sources`, and the flags that the rules use."""
    columns: dict[str, pl.Expr] = {}
    for source in sources:
        name, values = source.column.name, batch[source.name]
        unreadable = get_unreadable_flag(name)
        if source.column.dtype == LOCAL_TIME:
            times, columns[unreadable] = map(pl.lit, parse_dates(values, context))
            columns[name] = pl.when(~is_placeholder(times)).then(times)
            columns[get_placeholder_flag(name)] = is_placeholder(times)
        elif source.column.dtype == BOOLEAN:
            columns[name], columns[unreadable] = parse_boolean(values)
        elif source.column.dtype == INTEGER:
            columns[name], columns[unreadable] = parse_integer(values)
        elif source.column.dtype == QUANTITY:
            columns[name], columns[unreadable] = parse_quantity(values, source.factor)
        else:
            columns[name] = parse_trimmed_text(source.name, values.dtype)
    # Lazy, so that an expression that occurs twice is evaluated once.
    return batch.lazy().select(**columns).collect(engine="in-memory")
