"""Casts a frame to a target's types, and says which rows the target cannot hold exactly."""

from collections.abc import Collection, Iterator, Mapping

import polars as pl

from coil_assets.databases.columns import Column
from coil_assets.databases.tables.value_casting import CastResult, cast_column
from coil_assets.databases.text_values import to_text
from coil_assets.databases.types import TypeCategory

_PLAIN_CATEGORIES = (
    TypeCategory.TEXT,
    TypeCategory.BYTES,
    TypeCategory.BOOLEAN,
    TypeCategory.OTHER,
)
_MAX_QUOTED_LENGTH = 60


def cast_rows(
    rows: pl.DataFrame,
    columns: Mapping[str, Column],
    tolerances: Mapping[str, float] | None = None,
    uncast_names: Collection[str] = (),
) -> tuple[pl.DataFrame, pl.Series | None]:
    """The rows as the target would hold them; and, if any cannot be held, why for each row."""
    nearest_rows, results = cast_to_nearest(rows, columns, uncast_names)
    reasons: list[pl.Expr] = []
    for name in rows.columns:
        column, tolerance = columns[name], (tolerances or {}).get(name, 0)
        if name in results:
            reasons += _describe_losses(rows[name], results[name], column, tolerance)
        if not column.nullable and rows[name].has_nulls():
            reason = pl.lit(f"{name} is NULL, which the target does not allow.")
            reasons.append(pl.when(pl.lit(rows[name].is_null())).then(reason))
    if not reasons:
        return nearest_rows, None
    messages = pl.select(pl.concat_str(reasons, separator=" ", ignore_nulls=True)).to_series()
    return nearest_rows, messages.replace("", None)


def cast_to_nearest(
    rows: pl.DataFrame, columns: Mapping[str, Column], uncast_names: Collection[str] = ()
) -> tuple[pl.DataFrame, dict[str, CastResult]]:
    """Also returns the result of each column that needed a cast."""
    results = {
        name: cast_column(rows[name], columns[name])
        for name, dtype in rows.schema.items()
        if name not in uncast_names and _needs_cast(dtype, columns[name])
    }
    return rows.with_columns(result.values.alias(name) for name, result in results.items()), results


def _needs_cast(dtype: pl.DataType, column: Column) -> bool:
    if dtype != column.dtype:
        return True
    if column.category is TypeCategory.INTEGER:
        return (column.type.size or 64) < 64
    alters_values = column.type.is_padded or column.empty_is_null or column.normalize
    return column.category not in _PLAIN_CATEGORIES or bool(column.type.size or alters_values)


def _describe_losses(
    original: pl.Series, result: CastResult, column: Column, tolerance: float
) -> Iterator[pl.Expr]:
    masks = {}
    if result.values.null_count() > original.null_count():
        is_lost = result.values.is_null() & original.is_not_null()
        if column.empty_is_null:
            is_lost &= to_text(original).str.strip_chars_end(" ").ne_missing("")
        masks["does not fit"] = is_lost
    if (error := result.rounding_error) is not None:
        masks["would be rounded in"] = (error > 0) & (error >= tolerance)
    for loss, mask in masks.items():
        if mask.any():
            value = pl.lit(to_text(original).str.head(_MAX_QUOTED_LENGTH)).fill_null("bytes")
            ending = pl.lit(f"{loss} the target's {column.type_name}.")
            yield pl.when(pl.lit(mask)).then(
                pl.format("{}: '{}' {}", pl.lit(column.name), value, ending)
            )
