"""Applies `format_diff` to columns of row JSON, without parsing each row.

Entries with the same members, NULLs and changed members have diffs that differ only in their
values. `format_diff` is called once for such a group, with placeholders for the values, which are
sliced out of the JSON text. An entry that belongs to no large group gets a call of its own.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import count
from typing import Any

import polars as pl
from pydantic_core import to_json

from coil_assets.pipeline.diff import flatten_objects, format_diff, format_value
from coil_assets.pipeline.row_json import parse_row_json

# Fewer entries than these are formatted faster one by one.
_MIN_LAYOUT_ENTRIES = 1000
_MIN_TEMPLATE_ENTRIES = 30
# It also matches the end of a string that ends in a comma. That row then fits no layout.
_MEMBER_SEPARATOR = ',"'
# A Unicode noncharacter, on both sides of a placeholder's column name.
_MARKER = "\uffff"
# The numbers that `format_value` returns as they are written, apart from a final ".0".
_NUMBER_PATTERN = r"^(-?[0-9]+\.[0-9]*[1-9]|(0|-?[1-9][0-9]*)(\.0)?)$"
_BOOLEAN_TEXTS = {"true": format_value(True), "false": format_value(False)}
_ESCAPES = {'\\"': '"', "\\\\": "\\", "\\n": "\n", "\\r": "\r", "\\t": "\t"}
_OTHER_ESCAPE_PATTERN = r"\\[ubf/]"
_SIDES = ("old", "new")

# A parsed row in which each value is replaced by its position: 0, 1 and so on.
type _Layout = Mapping[str, Any]


def format_diffs(old_json: pl.Series, new_json: pl.Series) -> pl.Series:
    """The diff of each pair of rows. The rows of a pair must have the same column types."""
    entries = pl.DataFrame({"old": old_json, "new": new_json}).with_row_index()
    diffs = [pl.DataFrame(schema={"index": pl.UInt32, "diff": pl.String})]
    if entries.height >= _MIN_LAYOUT_ENTRIES:
        members = pl.col(_SIDES).str.split(_MEMBER_SEPARATOR)
        split_entries = entries.with_columns(members.name.suffix("_members"))
        counts = {f"{side}_count": pl.col(f"{side}_members").list.len() for side in _SIDES}
        for group in _iter_groups(split_entries, counts, _MIN_LAYOUT_ENTRIES):
            diffs += _format_by_layout(group)
    remaining = entries.filter(~pl.col("index").is_in(pl.concat(diffs)["index"].implode()))
    texts = [
        format_diff(parse_row_json(old), parse_row_json(new))
        for old, new in remaining.select(_SIDES).iter_rows()
    ]
    diffs.append(remaining.select("index", diff=pl.Series(texts, dtype=pl.String)))
    return pl.concat(diffs).sort("index")["diff"]


def _iter_groups(
    rows: pl.DataFrame, keys: Mapping[str, pl.Expr], min_row_count: int
) -> Iterator[pl.DataFrame]:
    """The groups of at least `min_row_count` rows."""
    varying_keys = [column for column in rows.select(**keys) if column.n_unique() > 1]
    if not varying_keys:
        yield rows
        return
    groups = pl.DataFrame(varying_keys).with_row_index().group_by(pl.exclude("index")).agg("index")
    for indexes in groups["index"].filter(groups["index"].list.len() >= min_row_count):
        yield rows[indexes]


def _format_by_layout(entries: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Yield `index` and `diff`, for as long as the layout of a sample fits many entries."""
    while True:
        sample = entries.select(_SIDES).row(entries.height // 2, named=True)
        rows = {side: parse_row_json(sample[side]) or {} for side in _SIDES}
        layouts = {side: _build_layout(row) for side, row in rows.items()}
        values, is_match = entries.select("index"), pl.repeat(True, entries.height, eager=True)
        for side in filter(sample.get, _SIDES):
            if (texts := _slice_values(entries, side, rows[side])) is None:
                return
            is_match &= texts.drop_in_place("is_match")
            values = values.hstack(texts)
        if is_match.sum() < _MIN_LAYOUT_ENTRIES // 2:
            return
        yield from _fill_templates(values.filter(is_match), layouts)
        if (entries := entries.filter(~is_match)).height < _MIN_LAYOUT_ENTRIES:
            return


def _build_layout(row: Mapping[str, Any]) -> _Layout:
    positions = count()
    return _map_values(row, lambda _: next(positions))


def _map_values(row: Mapping[str, Any], function: Callable[[Any], object]) -> dict[str, Any]:
    """Like `format_diff`, it descends into objects by one level."""
    return {
        name: {key: function(member) for key, member in value.items()}
        if isinstance(value, dict)
        else function(value)
        for name, value in row.items()
    }


def _slice_values(entries: pl.DataFrame, side: str, row: Mapping[str, Any]) -> pl.DataFrame | None:
    """The text of each value, in columns such as `old0`, and whether the row `is_match`.

    None if rows with the layout of the sample `row` cannot be sliced.
    """
    skeleton = to_json(_map_values(row, lambda _: _MARKER)).decode()
    affixes = [member.split(_MARKER) for member in skeleton.split(_MEMBER_SEPARATOR)]
    if len(affixes) != len(entries[f"{side}_members"][0]) or any(len(a) != 2 for a in affixes):
        return None
    names = [f"{side}{position}" for position in range(len(affixes))]
    members = entries.select(
        pl.col(f"{side}_members").list.get(position).alias(name)
        for position, name in enumerate(names)
    )
    has_escapes = entries[side].str.contains("\\", literal=True).any()
    texts, tokens, null_checks = {}, {}, {}
    samples: list[object] = []
    _map_values(row, samples.append)
    for name, (prefix, suffix), sample in zip(names, affixes, samples, strict=True):
        # The affixes include the quotes of a string.
        if isinstance(sample, str) or (
            sample is None and members[name].str.starts_with(prefix).any()
        ):
            text = _strip_affixes(pl.col(name), prefix, suffix)
            texts[name] = text.str.replace_many(_ESCAPES) if has_escapes else text
        else:
            texts[name] = _strip_affixes(pl.col(name), prefix[:-1], suffix[1:])
            tokens[name] = _format_token(pl.col(name), sample)
        null_checks[f"{name} is null"] = pl.col(name) == f"{prefix[:-1]}null{suffix[1:]}"
    checks = [pl.col(name).is_not_null() | pl.col(f"{name} is null") for name in names]
    if has_escapes:
        checks.append(pl.lit(~entries[side].str.contains(_OTHER_ESCAPE_PATTERN)))
    values = members.lazy().select(**texts, **null_checks).with_columns(**tokens)
    return values.select(*names, is_match=pl.all_horizontal(checks)).collect()


def _strip_affixes(text: pl.Expr, prefix: str, suffix: str) -> pl.Expr:
    """Null unless `text` has both."""
    # Unlike `strip_prefix` and `strip_suffix`, `slice` and `head` copy no text.
    has_affixes, value = text.str.starts_with(prefix), text.str.slice(len(prefix))
    if suffix:
        has_affixes, value = has_affixes & text.str.ends_with(suffix), value.str.head(-len(suffix))
    return pl.when(has_affixes).then(value)


def _format_token(token: pl.Expr, sample: object) -> pl.Expr:
    """`format_value` of a JSON number or boolean, whichever `sample` may be. Otherwise null."""
    number = pl.when(token.str.contains(_NUMBER_PATTERN)).then(token.str.strip_suffix(".0"))
    boolean = pl.coalesce(
        pl.when(token == text).then(pl.lit(value)) for text, value in _BOOLEAN_TEXTS.items()
    )
    if sample is None:
        return pl.coalesce(number, boolean)
    return boolean if isinstance(sample, bool) else number


def _fill_templates(values: pl.DataFrame, layouts: Mapping[str, _Layout]) -> Iterator[pl.DataFrame]:
    """`values` has `index`, and a column such as `old0` for each position of `layouts`."""
    old, new = (flatten_objects(layouts[side]) for side in _SIDES)
    counterparts = {f"old{old[name]}": f"new{new[name]}" for name in old.keys() & new.keys()}
    keys = {f"{name} is null": pl.col(name).is_null() for name in values.columns[1:]} | {
        f"{name} is unchanged": pl.col(name) == pl.col(other)
        for name, other in counterparts.items()
    }

    def get_placeholder(sample: Mapping[str, Any], side: str, position: int) -> str | None:
        if sample[name := f"{side}{position}"] is None:
            return None
        if name in counterparts and sample[name] == sample[counterparts[name]]:
            name = counterparts[name]
        return f"{_MARKER}{name}{_MARKER}"

    for group in _iter_groups(values, keys, _MIN_TEMPLATE_ENTRIES):
        sample = group.row(0, named=True)
        template = format_diff(
            *(_map_values(layouts[side], partial(get_placeholder, sample, side)) for side in _SIDES)
        )
        parts = template.replace("{", "{{").replace("}", "}}").split(_MARKER)
        yield group.select("index", diff=pl.format("{}".join(parts[::2]), *parts[1::2]))
