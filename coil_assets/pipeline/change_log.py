"""Writes one transaction's entries to the change log."""

import getpass
import platform
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

import polars as pl

from coil_assets.pipeline.context import RunContext
from coil_assets.pipeline.row_json import to_match_key
from coil_assets.store.base import Store
from coil_assets.store.repositories import change_log
from coil_assets.store.repositories.change_blocks import (
    MIN_BLOCK_ENTRIES,
    encode_images,
    insert_block,
)


@dataclass(frozen=True)
class LoggedTable:
    name: str
    key_columns: Sequence[str]
    inventory: str | None = None
    # A table of the user's, whose bulk writes are logged in blocks.
    is_external: bool = False


@dataclass
class LogCommit:
    """Entries refer to it by a random `id`. They join the log when it receives its version.

    The version is allocated at the end of the transaction, so versions appear in commit order
    and a reader can bookmark one without missing any.
    """

    store: Store
    table: LoggedTable
    id: int = field(default_factory=lambda: secrets.randbits(62) + 1)
    entry_count: int = 0
    # Rows refer to `id`, so the commit is recorded even if it has no entries.
    is_referenced: bool = False
    # A first load, whose rows stand for their own insert entries.
    implies_inserts: bool = False

    def add_entries(self, entries: pl.DataFrame, step: int = 0) -> None:
        """`entries` has `row_key`, `action`, `old_values` and `new_values`, and may have `label`
        and `reason`. A key that changes twice in one commit needs a higher `step` the second time.
        """
        self.entry_count += entries.height
        commit_id = pl.lit(self.id, pl.Int64)
        entries = entries.with_columns(commit_id=commit_id, step=step)
        if self.table.is_external and entries.height >= MIN_BLOCK_ENTRIES:
            insert_block(self.store, self.id, _add_match_keys(entries))
        else:
            append_entries(self.store, entries)

    def allocate_version(self, sync: str, run_id: str, read_at: datetime, now: datetime) -> None:
        if self.entry_count or self.is_referenced:
            change_log.insert_commit(
                self.store,
                self.table.key_columns,
                id=self.id,
                sync=sync,
                table_name=self.table.name,
                inventory=self.table.inventory,
                entries=self.entry_count,
                implies_inserts=self.implies_inserts,
                read_at=read_at,
                committed_at=now,
                run_id=run_id,
                user_name=_get_user_name(),
                host=platform.node(),
            )


@contextmanager
def begin_commit(run: RunContext, commit: LogCommit, read_at: datetime) -> Iterator[None]:
    """A store transaction at whose end `commit` joins the log."""
    with run.store.begin_transaction():
        yield
        run.verify_lease()
        commit.allocate_version(run.sync.name, run.id, read_at, run.get_time())


def append_entries(store: Store, entries: pl.DataFrame) -> None:
    """For entries that already have their `commit_id` and `step`."""
    change_log.append_entries(store, _add_match_keys(encode_images(entries)))


def _add_match_keys(entries: pl.DataFrame) -> pl.DataFrame:
    return entries.with_columns(match_key=to_match_key(pl.col("row_key")))


def _get_user_name() -> str:
    try:
        return getpass.getuser()
    except KeyError, OSError:  # A container's user may have no name.
        return "unknown"
