"""The one comparison: which incoming rows differ from the stored ones."""

from collections.abc import Iterable, Sequence
from zlib import crc32

import polars as pl

# Marks the stored side of a joined row.
STORED_PREFIX = "old\x1f"
IS_STORED = f"{STORED_PREFIX}exists"


def select_stored(name: str) -> pl.Expr:
    return pl.col(STORED_PREFIX + name)


def compute_fingerprints(rows: pl.DataFrame, *context: object) -> pl.Series:
    """A 64-bit hash of each row, which also depends on the column types and on `context`.

    Polars' hash differs between releases, so a mismatch must cost no more than a comparison.
    """
    seed = crc32(repr((pl.__version__, rows.schema, context)).encode())
    # Unlike hash_rows, a struct is hashed as one encoded row, so values cannot be swapped.
    return rows.select(pl.struct(pl.all()).hash(seed).reinterpret(signed=True)).to_series()


def hash_keys(keys: pl.DataFrame) -> pl.Series:
    """A collision can only make a row look present or duplicated, so it never removes one."""
    key = pl.first() if keys.width == 1 else pl.struct(pl.all())
    return keys.select(key.hash().reinterpret(signed=True)).to_series()


def join_stored_rows(
    incoming: pl.DataFrame, stored: pl.DataFrame, keys: Sequence[str]
) -> pl.DataFrame:
    """Each incoming row with its stored one; see `select_stored`. A NULL key matches NULL."""
    if stored.is_empty():
        nulls = (
            pl.lit(None, dtype).alias(STORED_PREFIX + name) for name, dtype in stored.schema.items()
        )
        return incoming.with_columns(*nulls, pl.lit(False).alias(IS_STORED))
    prefixed = stored.select(pl.all().name.prefix(STORED_PREFIX), pl.lit(True).alias(IS_STORED))
    joined = incoming.join(
        prefixed,
        left_on=list(keys),
        right_on=[STORED_PREFIX + key for key in keys],
        how="left",
        nulls_equal=True,
        coalesce=False,
        maintain_order="left",
    )
    return joined.with_columns(pl.col(IS_STORED).fill_null(False))


def has_differences(names: Iterable[str]) -> pl.Expr:
    """Whether a joined row differs from its stored one in any of these columns."""
    differences = (pl.col(name).ne_missing(select_stored(name)) for name in names)
    return pl.any_horizontal(pl.lit(False), *differences)
