"""The queries that find a target table's rows by key."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

import polars as pl

from coil_assets.databases.adapters.base import DatabaseAdapter
from coil_assets.databases.columns import Column
from coil_assets.databases.sql.statement import Parameter, Statement, Value
from coil_assets.databases.types import TypeCategory

type Parts = list[str | Parameter]

_MAX_ARRAY_KEYS = 100_000
# SQLite limits an expression to a depth of 1,000.
_MAX_RANGES = 250
_MAX_PADDING = 255


def record_padded_widths(
    widths: dict[str, set[int]], page: pl.DataFrame, keys: Sequence[str]
) -> None:
    """Adds the lengths of the text keys that end in a space."""
    for values in (page[key] for key in keys if page.schema.get(key) == pl.String):
        padded = values.filter(values.str.ends_with(" "))
        widths.setdefault(values.name, set()).update(padded.str.len_chars().unique())


def build_key_lookups(
    adapter: DatabaseAdapter,
    select: str,
    keys: pl.DataFrame,
    columns: Mapping[str, Column],
    widths: Mapping[str, set[int] | None],
    quote: Callable[[str], str],
) -> Iterator[tuple[pl.DataFrame, Statement, dict[str, Value]]]:
    """Some of the keys, and a query for at least their rows: it tests each column by itself."""
    binds_per_key = 2 * keys.width + sum(map(len, filter(None, widths.values())))
    batch_size = max(adapter.capabilities.max_binds // binds_per_key, 1)
    if None in widths.values():
        batch_size = min(batch_size, _MAX_RANGES)
    elif adapter.binds_arrays:
        batch_size = _MAX_ARRAY_KEYS
    # Neighbouring keys share their leading values, so few other rows pass every test.
    sorted_keys = keys.sort(keys.columns)
    for batch in sorted_keys.iter_slices(batch_size):
        parts: Parts = [select]
        values: dict[str, Value] = {}
        for key in batch:
            column, name = columns[key.name], quote(key.name)
            parts.append(" AND (" if len(parts) > 1 else " WHERE (")
            parts.append(f"{name} IS NULL" if key.has_nulls() else "1 = 0")
            key_widths = widths.get(key.name, ())
            spellings = _list_spellings(key, column, key_widths or ())
            if key_widths is None:
                parts += _bind_ranges(values, spellings, name, column)
            elif len(spellings) and adapter.binds_arrays and not column.type.element:
                array = bind_value(values, adapter.format_array(spellings, column))
                parts += [f" OR {name} = ANY(", array, ")"]
            elif len(spellings):
                markers = _bind_list(values, adapter.adapt_values(spellings, column), column)
                parts += [f" OR {name} IN (", *markers, ")"]
            parts.append(")")
        yield batch, Statement(tuple(parts)), values


def _list_spellings(key: pl.Series, column: Column, widths: Collection[int]) -> pl.Series:
    if column.category is TypeCategory.TEXT and (widths or key.str.ends_with(" ").any()):
        trimmed = key.str.strip_chars_end(" ")
        key = pl.concat([key, trimmed, *map(trimmed.str.pad_end, widths)])
    return key.drop_nulls().unique(maintain_order=True)


def _bind_ranges(values: dict[str, Value], keys: pl.Series, name: str, column: Column) -> Parts:
    """A key with any padding sorts between the key without padding and with the most."""
    parts: Parts = []
    padding = " " * min(column.type.size or _MAX_PADDING, _MAX_PADDING)
    # No query may have a NUL.
    for key in keys.str.replace_all("\x00", "").str.strip_chars_end(" ").unique():
        low, high = bind_value(values, key), bind_value(values, key + padding)
        parts += [f" OR {name} BETWEEN ", low, " AND ", high]
    return parts


def _bind_list(values: dict[str, Value], keys: list[Value], column: Column) -> Parts:
    before, after = ("CAST(", f" AS {column.key_cast})") if column.key_cast else ("", "")
    parts: Parts = []
    for key in keys:
        parts += [f", {before}" if parts else before, bind_value(values, key), after]
    return parts


def bind_value(values: dict[str, Value], value: Value) -> Parameter:
    name = f"key{len(values)}"
    values[name] = value
    return Parameter(f"@{name}", is_null_test=False)
