"""Finds published keys that a server's table takes for one, such as `a` and `A`."""

from collections.abc import Sequence

import polars as pl

from coil_assets.databases.tables.table import Table
from coil_assets.databases.text_values import decode_json_rows, encode_text_rows
from coil_assets.pipeline.batches import METADATA_PREFIX
from coil_assets.store.repositories.published_rows import PublishedRowRepository

_SPELLING = f"{METADATA_PREFIX}spelling"


def split_colliding_rows(
    table: Table, rows: pl.DataFrame, source_keys: Sequence[str], published: PublishedRowRepository
) -> tuple[pl.DataFrame, list[str]]:
    """The cast `rows` that may be written, and the keys of those that would overwrite another.

    A spelling that is no longer published was renamed, so its row may be overwritten.
    """
    if not (table.has_inexact_key or table.trimming_keys):
        return rows, []

    def add_spellings(page: pl.DataFrame) -> pl.DataFrame:
        keys = pl.DataFrame(dict(zip(source_keys, page[table.keys], strict=True)))
        return page.with_columns(encode_text_rows(keys, source_keys).alias(_SPELLING))

    table_key, spelling = pl.struct(table.build_key_expressions()), pl.col(_SPELLING)
    rows, stored = add_spellings(rows), add_spellings(table.find_rows(rows, table.keys))
    may_overwrite = pl.concat([rows[stored.columns], stored]).select(table_key.is_duplicated())
    suspects = rows.filter(may_overwrite.to_series().head(rows.height))
    trimmed = _find_trimmed_collisions(table, suspects, source_keys, published)
    rows = rows.filter(~spelling.is_in(trimmed[_SPELLING].implode()))
    candidates = (
        pl.concat([stored, rows[stored.columns]])
        .unique(_SPELLING, maintain_order=True)
        .filter(table_key.is_duplicated())
    )
    published_keys = published.fetch_rows(candidates[_SPELLING])["key_values"]
    is_published = spelling.is_in(published_keys.implode())
    has_rival = is_published.sum().over(table_key) > is_published.cast(pl.UInt32)
    displaced = candidates.filter(has_rival & ~spelling.is_in(stored[_SPELLING].implode()))
    rows = rows.filter(~spelling.is_in(displaced[_SPELLING].implode()))
    colliding_keys = [*trimmed["published"], *displaced.filter(is_published)[_SPELLING]]
    return rows.filter(table_key.is_last_distinct()).drop(_SPELLING), colliding_keys


def _find_trimmed_collisions(
    table: Table, rows: pl.DataFrame, source_keys: Sequence[str], published: PublishedRowRepository
) -> pl.DataFrame:
    """The `published` keys that share the `_SPELLING` of one of `rows` once they are trimmed."""
    spellings = rows.filter(table.find_trimmable_rows(rows))[_SPELLING]
    if spellings.is_empty():
        return pl.DataFrame(schema={_SPELLING: pl.String, "published": pl.String})
    similar = published.fetch_similar_keys(spellings)
    keys = decode_json_rows(similar, dict.fromkeys(source_keys, pl.String()))
    keys.columns = table.keys
    keys = keys.with_columns(table.cast_rows(keys[table.trimming_keys])[0])
    keys.columns = list(source_keys)
    pairs = pl.DataFrame({_SPELLING: encode_text_rows(keys, source_keys), "published": similar})
    spelling = pl.col(_SPELLING)
    return pairs.filter(spelling.is_duplicated(), spelling.is_in(spellings.implode()))
