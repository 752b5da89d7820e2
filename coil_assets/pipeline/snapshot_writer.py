"""Writes the rows of a spooled read that the destination does not already have."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import polars as pl

from coil_assets.databases.pages import coalesce_pages
from coil_assets.databases.read_connection import PAGE_ROWS
from coil_assets.pipeline import executor
from coil_assets.pipeline.base import BasePipeline
from coil_assets.pipeline.batches import FINGERPRINT, KEY_HASH, METADATA, REJECTS
from coil_assets.pipeline.compare import hash_keys
from coil_assets.pipeline.protocols import Reader
from coil_assets.pipeline.purge_guard import PurgeGuard
from coil_assets.pipeline.spool import Spool
from coil_assets.pipeline.validation import (
    deduplicate_rows,
    format_rejects,
    split_rejects,
    validate_rows,
)
from coil_assets.read_ahead import read_ahead

_WRITE_ROWS = PAGE_ROWS // 2


class SpeculationError(Exception):
    """`write_growing_spool` has met stored rows or a duplicate key, and must be rolled back."""


class SnapshotWriter:
    """Call one of the `write_` methods, and then `flush_rows`."""

    def __init__(
        self, pipeline: BasePipeline, purge_guard: PurgeGuard | None, reader: Reader, spool: Spool
    ) -> None:
        self._run, self._validator = pipeline.context, pipeline.validator
        self._destination, self._purge_guard = pipeline.destination, purge_guard
        self._reader, self._spool = reader, spool
        # Validating twice is worthwhile only if there are stored rows to skip or to remove.
        self._needs_fingerprints = not self._destination.fingerprints_validated_rows or (
            self._run.is_full and not self._destination.requires_full_read
        )
        # `KEY_HASH` and `FINGERPRINT` of each page: sixteen bytes a row are all that stays.
        self._digests: list[pl.DataFrame] = []
        self._rejects = [REJECTS.to_frame()]
        self._invalid_keys: list[pl.Series] = []

    def write_differences(self) -> None:
        """Skip known rows, remove absent ones, then validate and write the rest."""
        run, spool = self._run, self._spool
        with ThreadPoolExecutor(1) as thread:
            pending = thread.submit(lambda: list(map(self._compute_digests, spool)))
            stored = self._destination.read_fingerprints(
                None if run.is_full else map(self._validator.normalize_keys, spool)
            )
            self._digests = pending.result()
        self._remove_absent_rows(stored)
        digests = pl.concat(self._digests)
        is_duplicate = _find_duplicates(digests[KEY_HASH])
        is_known = digests[FINGERPRINT].is_in(stored[FINGERPRINT].implode()).fill_null(False)
        del stored
        run.report.unchanged += int((is_known & ~is_duplicate).sum())
        new_batches = spool.filter_rows(~is_known & ~is_duplicate, digests)
        with closing(read_ahead(self._validate_batches(new_batches))) as pages:
            self._write_pages(pages)
        # Rows that share a key come last, so page size cannot matter.
        if batches := list(coalesce_pages(spool.filter_rows(is_duplicate, digests), _WRITE_ROWS)):
            rows = deduplicate_rows(self._validator, batches)
            self._write_pages(rows.iter_slices(PAGE_ROWS))

    def write_growing_spool(self) -> None:
        """Write each page as it arrives, supposing an empty destination and distinct keys."""
        stored = self._destination.read_fingerprints(None)
        if not stored.is_empty():
            raise SpeculationError
        self._write_pages(self._validate_batches(self._iter_distinct_batches()))
        # The guard uses the store, which the last write may still occupy.
        self._flush_changes()
        self._remove_absent_rows(stored)

    def flush_rows(self) -> pl.DataFrame:
        """Returns the rejects."""
        self._flush_changes()
        if self._invalid_keys:
            is_invalid = self._get_key_hashes().is_in(pl.concat(self._invalid_keys).implode())
            batches = self._spool.filter_rows(is_invalid)
            keys = pl.concat(map(self._validator.normalize_keys, batches))
            executor.execute_tasks(self._run, self._destination.plan_rejections(keys))
        return pl.concat(map(format_rejects, self._rejects))

    def _iter_distinct_batches(self) -> Iterator[pl.DataFrame]:
        for batch in self._spool:
            self._digests.append(self._compute_digests(batch))
            # After 1, 2, 4, 8... pages: most sources with duplicates fail early, at linear cost.
            if len(self._digests).bit_count() == 1:
                self._require_distinct_keys()
            yield batch.hstack(self._digests[-1])
        self._require_distinct_keys()

    def _require_distinct_keys(self) -> None:
        if _find_duplicates(self._get_key_hashes()).any():
            raise SpeculationError

    def _get_key_hashes(self) -> pl.Series:
        return pl.concat(digests[KEY_HASH] for digests in self._digests)

    def _compute_digests(self, batch: pl.DataFrame) -> pl.DataFrame:
        key_hashes = hash_keys(self._validator.normalize_keys(batch))
        fingerprints = self._compute_fingerprints(batch) if self._needs_fingerprints else None
        return key_hashes.to_frame(KEY_HASH).with_columns(
            pl.lit(fingerprints, pl.Int64).alias(FINGERPRINT)
        )

    def _compute_fingerprints(self, batch: pl.DataFrame) -> pl.Series:
        destination = self._destination
        if not destination.fingerprints_validated_rows:
            return destination.fingerprint_rows(batch.drop(METADATA))
        result = self._validator.validate_for_fingerprints(batch)
        fingerprints = destination.fingerprint_rows(result.rows)
        if result.reasons is None:
            return fingerprints
        # An invalid row's nearest valid values may equal the stored ones.
        return fingerprints.set(result.reasons.is_not_null(), None)

    def _remove_absent_rows(self, stored: pl.DataFrame) -> None:
        run, destination = self._run, self._destination
        if not (run.is_full and self._purge_guard):
            return
        absent, record = self._purge_guard.select_absent_rows(run, stored, self._get_key_hashes())
        for changes in destination.plan_removals(absent):
            self._rejects.append(executor.apply_changes(run, destination, changes).rejects)
        executor.execute_tasks(run, [record])

    def _validate_batches(self, batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        for batch in coalesce_pages(batches, _WRITE_ROWS):
            yield validate_rows(self._validator, batch)

    def _write_pages(self, validated_pages: Iterator[pl.DataFrame]) -> None:
        run, destination = self._run, self._destination
        for rows, invalid in map(split_rejects, validated_pages):
            run.raise_if_stopped()
            changes = destination.plan_changes(rows)
            changed_rows = changes.changed_rows
            run.report.unchanged += rows.height - changed_rows.height - changes.rejects.height
            result = executor.apply_changes(run, destination, changes)
            executor.acknowledge_batch(run, self._reader, changed_rows, result)
            self._rejects += [invalid, result.rejects]
            self._invalid_keys += [invalid[KEY_HASH]] if invalid.height else []

    def _flush_changes(self) -> None:
        self._rejects.append(executor.flush_changes(self._run, self._destination).rejects)


def _find_duplicates(key_hashes: pl.Series) -> pl.Series:
    # Counting is several times faster than marking, and most reads have no duplicates.
    if key_hashes.n_unique() == len(key_hashes):
        return pl.repeat(False, len(key_hashes), eager=True)
    return key_hashes.is_duplicated()
