"""Tells a renamed key from a second key that the target takes for the same, such as `A` and `a`.

A poll that reads only `A` cannot tell, so it then scans the source's keys.
"""

from collections.abc import Callable, Iterable

import polars as pl

from coil_assets.databases.tables.table import Table
from coil_assets.databases.text_values import encode_text_rows
from coil_assets.destinations.table.column_mapping import ColumnMapping
from coil_assets.pipeline.batches import CHANGE_TYPE
from coil_assets.pipeline.checkpoint import CheckpointSection
from coil_assets.pipeline.compare import IS_STORED
from coil_assets.pipeline.context import RunContext
from coil_assets.pipeline.executor import require_real_run

# Returns every row of the source, in batches.
type SourceScan = Callable[[], Iterable[pl.DataFrame]]

# Once one is evicted, no stored spelling can be trusted, so every poll that updates a row scans.
_MAX_RENAMES = 1000


class _RenamedKeys(CheckpointSection):
    # The source's spelling by the stored one, where they differ.
    renamed_keys: dict[str, str] | None = None
    has_evicted_renames: bool = False


class KeySpellings:
    def __init__(self, run: RunContext, scan_source: SourceScan) -> None:
        self._run, self._scan_source = run, scan_source
        saved = run.checkpoint.load_section(_RenamedKeys)
        self._renames, self._has_evicted = dict(saved.renamed_keys or {}), saved.has_evicted_renames
        self._is_snapshot = False
        # The hash of each spelling in the source, and of those that share their key with another.
        self._scanned = self._colliding = pl.Series(dtype=pl.UInt64)

    def begin_snapshot(self) -> None:
        """The rows that follow are a whole read, from which colliding keys have been removed."""
        self._is_snapshot = True
        self._save_renames({}, has_evicted=False)

    def find_collisions(
        self, rows: pl.DataFrame, planned: pl.DataFrame, mapping: ColumnMapping
    ) -> pl.Series:
        """Which of `rows` would overwrite another key's row. `planned` has the stored spellings."""
        table = mapping.table
        is_colliding = pl.repeat(False, rows.height, eager=True)
        has_renames = self._renames or self._has_evicted
        if not table.has_inexact_key or (
            not has_renames and rows[table.keys].equals(planned[table.keys])
        ):
            return is_colliding
        spellings, stored = _encode_spellings(rows, table), _encode_spellings(planned, table)
        is_respelled = spellings != stored.replace(self._renames)
        is_unverified = planned[CHANGE_TYPE].is_not_null() & self._has_evicted
        is_suspect = (is_respelled | is_unverified) & planned[IS_STORED]
        if is_suspect.any() and not self._is_snapshot:
            hashes = spellings.hash()
            if not hashes.filter(is_suspect).is_in(self._scanned.implode()).all():
                self._scan_spellings(mapping)
            is_colliding = is_suspect & hashes.is_in(self._colliding.implode())
        renames = pl.DataFrame({"stored": stored, "source": spellings})
        renames = renames.filter(is_respelled & ~is_colliding)
        self._save_renames(
            self._renames | dict(renames.tail(_MAX_RENAMES).iter_rows()),
            has_evicted=self._has_evicted or renames.height > _MAX_RENAMES,
        )
        return is_colliding

    def _scan_spellings(self, mapping: ColumnMapping) -> None:
        require_real_run(self._run, "a key has a new spelling")
        table = mapping.table
        pages = [pl.DataFrame(schema={"key": pl.UInt64, "spelling": pl.UInt64})]
        for batch in self._scan_source():
            keys, _ = table.cast_rows(mapping.select_columns(batch, table.keys))
            key, spelling = pl.struct(table.build_key_expressions()), _encode_spellings(keys, table)
            pages.append(keys.select(key=key.hash(), spelling=spelling.hash()).unique())
        spellings = pl.concat(pages).unique()
        self._scanned = spellings["spelling"]
        self._colliding = self._scanned.filter(spellings["key"].is_duplicated())

    def _save_renames(self, renames: dict[str, str], *, has_evicted: bool) -> None:
        pairs = [(stored, source) for stored, source in renames.items() if stored != source]
        renames, has_evicted = dict(pairs[-_MAX_RENAMES:]), has_evicted or len(pairs) > _MAX_RENAMES
        if (renames, has_evicted) != (self._renames, self._has_evicted):
            self._renames, self._has_evicted = renames, has_evicted
            self._run.checkpoint.update_section(
                _RenamedKeys(renamed_keys=renames or None, has_evicted_renames=has_evicted)
            )


def _encode_spellings(rows: pl.DataFrame, table: Table) -> pl.Series:
    """Without padding that the source's own type adds, or a scale."""

    def select_spelling(name: str, matched: pl.Expr) -> pl.Expr:
        column = table.columns[name]
        if not column.is_inexact_key:
            return matched
        is_padded = column.source_type and column.source_type.is_padded
        return pl.col(name).str.strip_chars_end(" ") if is_padded else pl.col(name)

    keys = rows.select(map(select_spelling, table.keys, table.build_key_expressions(), strict=True))
    return encode_text_rows(keys, table.keys)
