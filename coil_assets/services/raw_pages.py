"""Copies a coil sync's spooled pages to the store, from which any machine can load them."""

from pathlib import Path
from zlib import crc32

import polars as pl

from coil_assets.config.home import Home
from coil_assets.entities.values import to_trimmed_text
from coil_assets.errors import CoilSyncError
from coil_assets.pipeline.batches import METADATA
from coil_assets.pipeline.context import RunContext
from coil_assets.pipeline.row_json import to_match_key
from coil_assets.pipeline.run import get_utc_now
from coil_assets.pipeline.spool import get_pages_directory
from coil_assets.store.base import Store
from coil_assets.store.repositories import raw_pages
from coil_assets.store.repositories.run_records import fetch_latest_success
from coil_assets.store.repositories.sync_states import load_state

# Copying a larger read would slow a command that may never be used with Dagster.
MAX_ROWS_OUTSIDE_DAGSTER = 100_000
_FULL_READ = 0


def save_raw_pages(run: RunContext) -> None:
    """Call after a successful run. A full read replaces the stored pages, and a poll appends."""
    store, name, report = run.store, run.sync.name, run.report
    if report.read > MAX_ROWS_OUTSIDE_DAGSTER and not run.options.run_id:
        raw_pages.delete_pages(store, name)
        return
    paths = _list_local_pages(run.configuration.home, name, report.mode)
    latest, checksum = raw_pages.fetch_latest_read(store, name), _compute_checksum(paths)
    if run.is_full:
        read = raw_pages.StoredRead(_FULL_READ, checksum)
    elif latest and latest.checksum != checksum:
        read = raw_pages.StoredRead(latest.read_number + 1, checksum)
    else:
        return
    if read == latest:
        return
    pages = [pl.read_ipc(path.read_bytes()).write_ipc(None, compression="zstd") for path in paths]
    with store.begin_transaction():
        if run.is_full:
            raw_pages.delete_pages(store, name)
        for page_number, page in enumerate(pages):
            raw_pages.insert_page(store, name, read, page_number, page.getvalue())


def scan_raw_rows(home: Home, store: Store, sync_name: str) -> pl.LazyFrame:
    """The latest full read, in which each later poll has replaced the rows of its coil ids."""
    pages = raw_pages.fetch_pages(store, sync_name) or _read_local_pages(home, store, sync_name)
    if not pages:
        raise CoilSyncError(
            f"The store has no source rows of {sync_name}. Launch coil_full_sync for it."
        )
    frames = (
        pl.scan_ipc(page).drop(METADATA).with_columns(read_number=read_number)
        for read_number, page in pages
    )
    rows = pl.concat(frames, how="diagonal_relaxed")
    if pages[-1][0] != _FULL_READ:
        match_key = pl.col("InvCoil").map_batches(_to_match_keys, pl.String)
        rows = rows.filter(pl.col("read_number") == pl.col("read_number").max().over(match_key))
    return rows.drop("read_number")


def _to_match_keys(coil_ids: pl.Series) -> pl.Series:
    return pl.select(to_match_key(pl.lit(to_trimmed_text(coil_ids)))).to_series()


def _read_local_pages(home: Home, store: Store, sync_name: str) -> list[tuple[int, bytes]]:
    """A full read that was too large to copy, if it ran here and no poll has changed it since."""
    read_at = load_state(store, sync_name).last_full_at
    latest_run = fetch_latest_success(store, sync_name, get_utc_now())
    if read_at is None or (latest_run and latest_run["started_at"] > read_at):
        return []
    paths = _list_local_pages(home, sync_name, "full")
    # Some file systems round a file's time down to two seconds.
    if any(path.stat().st_mtime < read_at.timestamp() - 2 for path in paths):
        return []
    return [(_FULL_READ, path.read_bytes()) for path in paths]


def _list_local_pages(home: Home, sync_name: str, mode: str) -> list[Path]:
    return sorted(get_pages_directory(home, sync_name, mode).glob("*.arrow"))


def _compute_checksum(paths: list[Path]) -> int:
    checksum = 0
    for path in paths:
        checksum = crc32(path.read_bytes(), checksum)
    return checksum
