"""Tells `x ` from `x` where the target's key column discards trailing spaces, as `CHAR` does.

The stored row does not show which of them it came from. So the checkpoint lists the keys whose
padding is irregular, and a poll that would update such a key first scans the source's keys.
"""

from collections.abc import Mapping
from threading import RLock

import polars as pl
from pydantic import BaseModel

from coil_assets.databases.text_values import encode_text_rows, to_text
from coil_assets.destinations.table.column_mapping import ColumnMapping
from coil_assets.destinations.table.key_spellings import SourceScan
from coil_assets.pipeline.batches import CHANGE_TYPE, METADATA_PREFIX
from coil_assets.pipeline.checkpoint import CheckpointSection
from coil_assets.pipeline.compare import IS_STORED
from coil_assets.pipeline.context import RunContext
from coil_assets.pipeline.executor import require_real_run

# A struct of the source's own text in each of `Table.trimming_keys`.
SOURCE_SPELLING = f"{METADATA_PREFIX}source spelling"
# Beyond this, every poll that updates a row scans the source.
_MAX_IRREGULAR_KEYS = 1000


class _Padding(BaseModel, frozen=True, defer_build=True):
    # By column, the length to which the source pads most keys, or 0.
    widths: dict[str, int]
    irregular_keys: list[str]


class _PaddingSection(CheckpointSection):
    # None if it is unknown.
    key_padding: _Padding | None = None


class KeyPadding:
    def __init__(self, run: RunContext, scan_source: SourceScan) -> None:
        self._run, self._scan_source = run, scan_source
        self._saved = run.checkpoint.load_section(_PaddingSection).key_padding
        self._widths = dict(self._saved.widths) if self._saved else {}
        # Those that this run has read.
        self._irregular_keys: set[str] = set()
        self._is_snapshot = False
        # After a scan: the hashes of each source key as it is stored, and as it is spelled.
        self._spellings: list[pl.DataFrame] | None = None
        # Rows are validated ahead, in another thread.
        self._lock = RLock()

    def begin_snapshot(self) -> None:
        """The rows of this run are a whole read, from which colliding keys have been removed."""
        self._is_snapshot = True

    def observe_rows(
        self, source_rows: pl.DataFrame, rows: pl.DataFrame, mapping: ColumnMapping
    ) -> list[pl.Series]:
        """`rows` are the cast `source_rows`. Returns `SOURCE_SPELLING`, if the table needs it."""
        if not (names := mapping.table.trimming_keys):
            return []
        spellings = {name: to_text(source_rows[name]) for name in names}
        keys, spelling = rows[mapping.table.keys], pl.DataFrame(spellings).to_struct()
        with self._lock:
            if not rows.is_empty() and len(self._irregular_keys) <= _MAX_IRREGULAR_KEYS:
                irregular = keys.filter(self._find_irregular_rows(spellings, keys))
                irregular = irregular.unique().head(_MAX_IRREGULAR_KEYS + 1)
                self._irregular_keys = self._irregular_keys | {*_encode_keys(irregular)}
            if self._spellings is not None:
                hashes = {"key": keys.hash_rows(), "spelling": spelling.hash()}
                self._spellings.append(pl.DataFrame(hashes).unique())
        return [spelling.alias(SOURCE_SPELLING)]

    def find_collisions(
        self, rows: pl.DataFrame, planned: pl.DataFrame, mapping: ColumnMapping
    ) -> pl.Series:
        """Which of `rows` would update a row that two of the source's keys share."""
        table = mapping.table
        is_suspect = pl.repeat(False, rows.height, eager=True)
        if self._is_snapshot or not table.trimming_keys:
            return is_suspect
        keys = rows[table.keys]
        is_suspect = planned[IS_STORED] & planned[CHANGE_TYPE].is_not_null()
        is_suspect &= table.find_trimmable_rows(keys)
        if self._saved and len(self._irregular_keys) <= _MAX_IRREGULAR_KEYS:
            irregular_keys = [*self._saved.irregular_keys, *self._irregular_keys]
            is_suspect &= _encode_keys(keys).is_in(irregular_keys) if irregular_keys else False
        if not is_suspect.any():
            return is_suspect
        if self._spellings is None:
            with self._lock:
                self._scan_spellings(mapping)
        spellings = pl.concat(self._spellings or [])
        suspects = spellings.filter(
            pl.col("key").is_in(keys.filter(is_suspect).hash_rows().implode())
        )
        colliding = suspects.unique().filter(pl.col("key").is_duplicated())["key"]
        return is_suspect & keys.hash_rows().is_in(colliding.implode())

    def update_checkpoint(self) -> None:
        keys, padding = self._irregular_keys, None
        is_complete = self._is_snapshot or self._spellings is not None
        if self._saved and not is_complete:
            keys, is_complete = keys | {*self._saved.irregular_keys}, True
        if self._widths and is_complete and len(keys) <= _MAX_IRREGULAR_KEYS:
            padding = _Padding(widths=self._widths, irregular_keys=sorted(keys))
        if padding != self._saved:
            self._saved = padding
            self._run.checkpoint.update_section(_PaddingSection(key_padding=padding))

    def _find_irregular_rows(
        self, spellings: Mapping[str, pl.Series], keys: pl.DataFrame
    ) -> pl.Series:
        is_irregular = pl.repeat(False, keys.height, eager=True)
        for name, spelling in spellings.items():
            if name not in self._widths:
                is_padded = 2 * (spelling != keys[name]).sum() > keys.height
                lengths = spelling.str.len_chars().drop_nulls()
                self._widths[name] = lengths.mode().sort()[0] if is_padded else 0
            width = self._widths[name]
            is_irregular |= spelling != (keys[name].str.pad_end(width) if width else keys[name])
        return is_irregular

    def _scan_spellings(self, mapping: ColumnMapping) -> None:
        require_real_run(self._run, "a key may have two spellings")
        table = mapping.table
        self._spellings = [pl.DataFrame(schema={"key": pl.UInt64, "spelling": pl.UInt64})]
        self._saved, self._widths, self._irregular_keys = None, {}, set()
        self._run.checkpoint.update_section(_PaddingSection())
        for batch in self._scan_source():
            source_keys = mapping.select_columns(batch, table.keys)
            self.observe_rows(source_keys, table.cast_rows(source_keys)[0], mapping)


def _encode_keys(keys: pl.DataFrame) -> pl.Series:
    return encode_text_rows(keys, keys.columns)
