"""Reads the change log one page at a time, from a cursor that the client keeps."""

import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace

import polars as pl

from coil_assets.entities.history import LogFilter, read_log
from coil_assets.errors import CoilSyncError, ConfigError
from coil_assets.store.base import Store
from coil_assets.store.repositories.change_log_versions import (
    find_next_version,
    get_commit_id,
    get_last_version_before,
    get_latest_version,
)
from coil_assets.store.repositories.epochs import get_store_epoch

MAX_PAGE_SIZE = 1000
_MIN_LOG_PAGE_ROWS = 200
# In a cursor, an empty key means the start of a commit. This one sorts just after the empty key.
_AFTER_EMPTY_KEY = "\x01"
_CURSOR_FORMAT = re.compile(r"([0-9]{1,18})(?:\.([0-9]{1,19}))?:([^\x00]*)")


class ExpiredCursorError(CoilSyncError):
    """The log no longer contains the changes that the cursor was issued after."""


@dataclass(frozen=True)
class Cursor:
    # The last commit that was read completely.
    version: int = 0
    # The last match key read from the next commit, if any.
    key: str = ""
    # The id of the commit at `last_read_version`. Cursors issued by 0.1.0 have none.
    commit_id: int | None = None

    @property
    def last_read_version(self) -> int:
        return self.version + bool(self.key)

    @classmethod
    def decode(cls, token: str) -> Cursor:
        with suppress(ValueError):
            if match := _CURSOR_FORMAT.fullmatch(urlsafe_b64decode(f"{token}===").decode()):
                return cls(int(match[1]), match[3], int(match[2]) if match[2] else None)
        raise ConfigError("after: this is not a cursor. Pass the `next` of an earlier response.")

    def encode(self) -> str:
        position = f"{self.version}.{self.commit_id}" if self.commit_id else self.version
        return urlsafe_b64encode(f"{position}:{self.key}".encode()).decode().rstrip("=")


@dataclass(frozen=True)
class FeedPage:
    entries: pl.DataFrame | None
    next_cursor: Cursor
    has_more: bool
    # True if the page ends at a commit of one of `withheld_syncs`.
    is_blocked: bool = False


def read_feed_page(
    store: Store,
    log_filter: LogFilter,
    cursor: Cursor,
    page_size: int,
    withheld_syncs: Collection[str] = (),
) -> FeedPage:
    """Read the entries after `cursor`. One key's entries in one commit are never split.

    The next cursor passes no entry that a later request could return: it stops at
    `log_filter.until`, and before any commit of `withheld_syncs`.
    """
    # Outside the transaction, where this also detects a restore under an open connection.
    was_restored = cursor.commit_id is None and bool(get_store_epoch(store))
    with store.begin_transaction(read_only=True):
        _validate_cursor(store, cursor, was_restored=was_restored)
        until = log_filter.until
        end_version = get_last_version_before(store, until) if until else get_latest_version(store)
        withheld_version = find_next_version(store, withheld_syncs, cursor.version)
        is_blocked = False
        if withheld_version and withheld_version <= end_version:
            end_version, is_blocked = withheld_version - 1, True
        remaining = replace(
            log_filter,
            until=None,
            after_version=cursor.version,
            after_key=cursor.key,
            max_version=end_version,
        )
        entries = _read_entries(store, remaining, page_size)
        has_more = entries is not None and entries.height > page_size
        if entries is not None and has_more:
            key_index = pl.struct("version", "match_key").rle_id()
            entries = entries.filter(key_index <= key_index.get(page_size - 1))
            last_entry = entries.row(-1, named=True)
            cursor = Cursor(last_entry["version"] - 1, last_entry["match_key"] or _AFTER_EMPTY_KEY)
        elif end_version > cursor.version:
            cursor = Cursor(end_version)
        cursor = replace(cursor, commit_id=get_commit_id(store, cursor.last_read_version))
    return FeedPage(entries, cursor, has_more, is_blocked and not has_more)


def _validate_cursor(store: Store, cursor: Cursor, *, was_restored: bool) -> None:
    if not cursor.last_read_version:
        return
    commit_id = get_commit_id(store, cursor.last_read_version)
    if commit_id is None or was_restored or cursor.commit_id not in (None, commit_id):
        raise ExpiredCursorError(
            "after: the store was restored or replaced since this cursor was issued, so changes "
            "that you have read may be undone. Discard your copy and start again without `after`."
        )


def _read_entries(store: Store, log_filter: LogFilter, page_size: int) -> pl.DataFrame | None:
    """More than `page_size` entries, or all that remain."""
    # `read_log` ignores `after_key` when it filters by key.
    is_unread = (pl.col("version") > log_filter.after_version + 1) | (
        pl.col("match_key") > log_filter.after_key if log_filter.after_key else True
    )
    pages: list[pl.DataFrame] = []
    # With twice the rows that are needed, one page of the log is usually enough.
    for page in read_log(store, log_filter, max(2 * page_size, _MIN_LOG_PAGE_ROWS)):
        pages.append(page.filter(is_unread))
        if sum(map(len, pages)) > page_size:
            break
    return pl.concat(pages) if pages else None
