"""Diffs of whole columns equal those of single rows."""

import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from coil_assets.pipeline import bulk_diff
from coil_assets.pipeline.diff import format_diff
from coil_assets.pipeline.row_json import parse_row_json

TEXTS = st.text('a,":{}\\\n\x01nul.0é\uffff', max_size=4) | st.sampled_from(["null", "true", "1.0"])
COLUMN_TYPES = [
    (pl.String, TEXTS),
    (pl.Float64, st.floats() | st.sampled_from([0.0, -0.0, 10.0, 2.5, 1e-7, 1e16])),
    (pl.Int64, st.integers(-(2**63), 2**63 - 1)),
    (pl.Boolean, st.booleans()),
    (pl.List(pl.String), st.lists(TEXTS, max_size=2)),
    (pl.Struct({"k": pl.String}), st.fixed_dictionaries({"k": st.none() | TEXTS})),
    (pl.Struct({"k": pl.String, "j": pl.String}), st.fixed_dictionaries({"k": TEXTS, "j": TEXTS})),
]


def encode_row(row, dtypes):
    schema = {name: dtypes[name] for name in row}
    return pl.Series([row], dtype=pl.Struct(schema)).struct.json_encode().item()


@st.composite
def generate_entries(draw):
    names = st.sampled_from(["a", "B", "index", "a.k"]) | TEXTS.filter(bool)
    columns = draw(st.dictionaries(names, st.sampled_from(COLUMN_TYPES), min_size=1, max_size=3))
    dtypes = {name: dtype for name, (dtype, _) in columns.items()}
    values = {name: st.none() | strategy for name, (_, strategy) in columns.items()}
    entries = []
    for _ in range(draw(st.integers(1, 6))):
        old = draw(st.fixed_dictionaries(values))
        new = old | draw(st.fixed_dictionaries({}, optional=values))
        old, new = encode_row(old, dtypes), encode_row(new, dtypes)
        entries.append(draw(st.sampled_from([(old, new), (old, new), (None, new), (old, None)])))
    return entries


def format_both_ways(entries):
    expected = [format_diff(parse_row_json(old), parse_row_json(new)) for old, new in entries]
    columns = (pl.Series(side, dtype=pl.String) for side in zip(*entries, strict=True))
    return bulk_diff.format_diffs(*columns).to_list(), expected


@settings(max_examples=150, derandomize=True, deadline=None)
@given(generate_entries())
@example([(None, '{"a":null}'), (None, '{"a":"x,"}'), (None, '{"a":1,"b":2}'), (None, None)])
@example([('{"a":1}', '{"b":1}'), ('{"b":1}', '{"a":2}'), ("{}", '{"a":{}}')])
def test_bulk_diffs_equal_single_diffs(entries):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bulk_diff, "_MIN_LAYOUT_ENTRIES", 2)
        patch.setattr(bulk_diff, "_MIN_TEMPLATE_ENTRIES", 1)
        actual, expected = format_both_ways(entries * 2)
    assert actual == expected


def test_similar_entries_share_one_template(monkeypatch):
    row = '{{"id":"{0}","size":"48\\"","feet":{1},"done":false,"attributes":{{"a":null,"b":"x"}}}}'
    entries = [(None, row.format(n, 2.5)) for n in range(1000)]
    entries += [(row.format(n, 2.5), row.format(n, float(n))) for n in range(1000)]
    calls = []
    monkeypatch.setattr(
        bulk_diff, "format_diff", lambda *rows: calls.append(1) or format_diff(*rows)
    )
    actual, expected = format_both_ways(entries)
    assert actual == expected
    assert len(calls) == 2
