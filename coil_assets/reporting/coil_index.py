"""The searchable columns of one inventory's coils, in memory.

A large base is never modified, so what is derived from it is computed once. Coils that have changed
since are kept beside it, and an update costs time in proportion to those alone.
"""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from threading import Lock

import polars as pl

from coil_assets.reporting.result_cache import Results
from coil_assets.reporting.search import TEXT_SEPARATOR, Search

# The changed coils are merged into the base when they exceed this fraction of it.
_MAX_CHANGED_FRACTION = 0.05
# One long string is searched five times as fast as its parts.
_ROWS_PER_TEXT_BLOCK = 128
_MIN_TEXT_BLOCK_COUNT = 10
_MAX_CANDIDATE_BLOCK_FRACTION = 0.25


class _Base:
    def __init__(self, rows: pl.DataFrame) -> None:
        self.rows = rows.rechunk()
        self._sums: dict[object, tuple[object, pl.DataFrame]] = {}
        self._lock = Lock()

    @cached_property
    def _text_blocks(self) -> pl.Series:
        block = pl.int_range(pl.len()) // _ROWS_PER_TEXT_BLOCK
        blocks = self.rows.group_by(block.set_sorted(), maintain_order=True)
        return blocks.agg(pl.col("search_text").str.join(TEXT_SEPARATOR))["search_text"]

    def find_candidates(self, text: str) -> pl.Series | None:
        """The indexes of the rows that may contain `text`, or None if there are many."""
        if self.rows.height < _MIN_TEXT_BLOCK_COUNT * _ROWS_PER_TEXT_BLOCK:
            return None
        with self._lock:
            text_blocks = self._text_blocks
        starts = text_blocks.str.contains(text, literal=True).arg_true() * _ROWS_PER_TEXT_BLOCK
        if len(starts) > len(text_blocks) * _MAX_CANDIDATE_BLOCK_FRACTION:
            return None
        ends = (pl.lit(starts) + _ROWS_PER_TEXT_BLOCK).clip(upper_bound=self.rows.height)
        indexes = pl.int_ranges(starts, ends, dtype=pl.UInt32).explode().drop_nulls()
        return pl.select(indexes).to_series()

    def get_sums(self, function: Callable[..., pl.DataFrame], argument: object) -> pl.DataFrame:
        """The result for the latest `argument` of each `function` is cached."""
        with self._lock:
            cached = self._sums.get(function)
            if cached is None or cached[0] != argument:
                sums = function(self.rows.lazy().with_columns(sign=1), argument)
                self._sums[function] = cached = (argument, sums)
        return cached[1]


@dataclass(frozen=True)
class CoilIndex:
    """Immutable and thread-safe. Its rows are results of `build_index`."""

    _base: _Base
    # For each row of the base, False if `_changed` replaces it.
    _is_current: pl.Series
    # In key order.
    _changed: pl.DataFrame
    _results: Results = field(default_factory=Results)

    @classmethod
    def create(cls, rows: pl.DataFrame) -> CoilIndex:
        """`rows` must be in key order."""
        return cls(_Base(rows), pl.repeat(True, rows.height, eager=True), rows.clear())

    def upsert_rows(self, rows: pl.DataFrame) -> CoilIndex:
        """A new index, in which `rows` replace those with their keys. Coils are never deleted."""
        base_rows, keys = self._base.rows, rows["match_key"]
        kept = self._changed.filter(~pl.col("match_key").is_in(keys.implode()))
        changed = kept.merge_sorted(rows, "match_key").rechunk()
        positions = base_rows["match_key"].search_sorted(keys)
        is_found = base_rows["match_key"].gather(positions, null_on_oob=True).eq_missing(keys)
        is_current = self._is_current.clone().scatter(positions.filter(is_found), False)
        if changed.height > base_rows.height * _MAX_CHANGED_FRACTION:
            return self.create(base_rows.filter(is_current).merge_sorted(changed, "match_key"))
        return CoilIndex(self._base, is_current, changed)

    def iter_matches(
        self, search: Search, missing_keys: pl.Series
    ) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
        """Frames in key order, each with a mask of the rows that match, whether complete or not."""
        rows, is_current = self._base.rows, self._is_current
        text = search.normalized_text
        if text and (candidates := self._base.find_candidates(text)) is not None:
            rows, is_current = rows[candidates], is_current.gather(candidates)
        yield rows, search.match_index(rows, missing_keys) & is_current
        if not self._changed.is_empty():
            yield self._changed, search.match_index(self._changed, missing_keys)

    def sum_rows[Argument: Hashable](
        self, function: Callable[[pl.LazyFrame, Argument], pl.DataFrame], argument: Argument
    ) -> pl.DataFrame:
        """Partial sums, which add up to `function` of all rows.

        `function` must multiply each row by its column `sign`, which is 1 or -1.
        """
        sums = self._base.get_sums(function, argument)
        if self._changed.is_empty():
            return sums

        def add_changes() -> pl.DataFrame:
            replaced = self._base.rows[(~self._is_current).arg_true()].lazy().with_columns(sign=-1)
            changes = pl.concat([replaced, self._changed.lazy().with_columns(sign=1)])
            return pl.concat([sums, function(changes, argument)])

        return self._results.get_result((function, argument), add_changes)
