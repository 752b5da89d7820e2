from datetime import UTC, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from coil_assets.pipeline.spool import Spool


@pytest.mark.parametrize("page_count", [1, 3])
def test_a_page_is_read_as_it_was_written(tmp_path, page_count):
    values = {
        # SQL Server gives an expression no name.
        "": 1,
        "a.b": "longer than an inline string",
        "bytes": b"\x00",
        "decimal": Decimal("1.50"),
        "instant": datetime(2026, 3, 1, tzinfo=UTC),
        "time": time(6),
        "duration": timedelta(days=1),
        "null": None,
    }
    page = pl.DataFrame({name: [value, None] for name, value in values.items()})
    spool = Spool(tmp_path)
    for _ in range(page_count):
        spool.append(page)
    assert_frame_equal(spool.read_page(0), page)
    [filtered] = spool.filter_rows(pl.Series([True, False] + [False] * 2 * (page_count - 1)))
    assert_frame_equal(filtered, page.head(1))
