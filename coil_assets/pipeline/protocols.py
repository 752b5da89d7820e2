"""The interfaces that `sync_snapshot` and `sync_events` drive.

An implementation subclasses its protocol to inherit the defaults. It never looks at whether the
run is a dry run or a probe: methods named `plan_*` and `read_*` change nothing, and the drivers
decide whether to call the rest.

A batch is a Polars frame: the source's columns, then metadata columns (see `batches`).
"""

from abc import abstractmethod
from collections.abc import Generator, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

import polars as pl

from coil_assets.databases.types import ResultSchema
from coil_assets.errors import CoilSyncError, ConfigError
from coil_assets.pipeline.batches import (
    STORED_FINGERPRINTS,
    ChangeSet,
    Task,
    ValidationResult,
    WriteResult,
)
from coil_assets.pipeline.checkpoint import Checkpoint
from coil_assets.pipeline.compare import compute_fingerprints
from coil_assets.pipeline.report import CheckResult
from coil_assets.pipeline.warnings import SyncWarning

type Warnings = Sequence[SyncWarning | str]


@dataclass(frozen=True)
class ReadRequest:
    is_full: bool
    # False if the rows will not be written, so that reading must not claim or consume them.
    may_consume: bool = True
    # Set by `check`, which needs only a sample.
    max_rows: int | None = None


class Source(Protocol):
    @abstractmethod
    def open_reader(
        self, checkpoint: Checkpoint, request: ReadRequest
    ) -> AbstractContextManager[Reader]: ...

    def reset_checkpoint(self, checkpoint: Checkpoint, position: str | None) -> None:
        """Discard the position, or set it to a value that the user typed."""
        if position is not None:
            raise ConfigError("This sync's source has no watermark to set.")


class Reader(Protocol):
    """One read. After its context exits, only `read_batches` and `describe` are unavailable."""

    # Whether it reads the whole source. It may do so although the request was for a poll.
    is_full: bool = True
    # Whether the checkpoint was saved for another query, file or connection.
    is_new_source: bool = False
    # Whether it has the same snapshot as the last read, and so is no further evidence of a loss.
    is_repeat: bool = False
    # Read by `sync_events` after the last batch. If True, the batches had every rejected event
    # that is still in the source, so the other rejects are cleared.
    rereads_rejects: bool = False

    def plan_setup(self) -> Iterable[Task]:
        return ()

    def plan_full_read(self) -> Iterable[Task]:
        """Executed by `sync_events` before it sets up a destination that `requires_full_read`."""
        return ()

    @abstractmethod
    def read_batches(self) -> Generator[pl.DataFrame]:
        """A snapshot has at least one batch, which may be empty.

        `sync_events` requests the next batch only after it has committed this one.
        """

    def get_schema(self) -> ResultSchema:
        """The declared types of the batches' columns, once the first batch has been read.

        A column that it lacks is typed by its values.
        """
        return {}

    def acknowledge_batch(self, rows: pl.DataFrame, result: WriteResult) -> None:
        """Called with the metadata of rows that were written or are in `result.rejects`.

        If the destination is the store, this runs in the transaction that wrote them.
        """
        return

    def plan_cleanup(self) -> Iterable[Task]:
        """Executed by `sync_events` after the last batch, outside any store transaction."""
        return ()

    def plan_completion(self) -> Iterable[Task]:
        """Executed after the last batch, in the transaction that saves the checkpoint."""
        return ()

    def update_checkpoint(self) -> None:
        """Put the position after a complete read into the checkpoint."""
        return

    def get_warnings(self) -> Warnings:
        return ()

    def get_errors(self) -> Sequence[CoilSyncError]:
        """Failures that `sync_events` raises only after it has saved the checkpoint."""
        return ()

    @abstractmethod
    def describe(self) -> CheckResult: ...


class Validator(Protocol):
    # Why rows that share a key and differ are rejected.
    conflict_reason: str = (
        "The source returns this key more than once, with different values. Check its joins, or "
        "have it return one row for each key."
    )

    def select_columns(self, batch: pl.DataFrame) -> pl.DataFrame:
        """Drop unused columns, and raise if a required one is missing. `batch` has no metadata.

        The other methods receive its result, with the metadata appended.
        """
        return batch

    @abstractmethod
    def normalize_keys(self, batch: pl.DataFrame) -> pl.DataFrame:
        """Key columns that are equal exactly if the destination treats them as one key."""

    @abstractmethod
    def format_keys(self, batch: pl.DataFrame) -> pl.Series:
        """Each row's key as `rejects` lists it. NULL for a row that has none."""

    @abstractmethod
    def validate_batch(self, batch: pl.DataFrame) -> ValidationResult:
        """The result has no metadata columns."""

    def validate_for_fingerprints(self, batch: pl.DataFrame) -> ValidationResult:
        """For a destination that `fingerprints_validated_rows`. It may skip a conversion that the
        destination also skips for its stored rows.
        """
        return self.validate_batch(batch)

    def get_compared_columns(self, rows: pl.DataFrame) -> Sequence[str]:
        """Validated rows that share a key are duplicates if these columns are equal."""
        return rows.columns

    def get_exact_key_columns(self) -> Sequence[str]:
        """Validated rows that differ in these are distinct in the source: neither is the latest."""
        return ()

    def format_sample(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Validated rows as `check` shows them."""
        return rows

    def get_warnings(self) -> Warnings:
        return ()

    def clear_warnings(self) -> None:
        """Called before the same rows are validated again."""
        return

    def describe(self) -> CheckResult:
        return CheckResult()


class EventOrder(Enum):
    """Which events a destination must receive in separate, consecutive writes."""

    # A batch is written whole.
    NONE = auto()
    # Events that share a key. Other events may overtake them.
    BY_KEY = auto()
    # As `BY_KEY`, and no event overtakes an earlier one.
    TOTAL = auto()


class Destination(Protocol):
    # False if stored fingerprints are of source rows, so that known rows skip validation.
    fingerprints_validated_rows: bool = False

    @property
    def event_order(self) -> EventOrder:
        """Read after `plan_setup`."""
        return EventOrder.BY_KEY

    @property
    def requires_full_read(self) -> bool:
        """Read after `plan_setup`. True if the changes since the checkpoint cannot fill it."""
        return False

    def can_load_while_reading(self) -> bool:
        """Whether it is empty, and `begin_write` is a transaction that may wait for a slow source.

        Until `flush_changes`, it must accept a key twice.
        """
        return False

    def plan_recovery(self) -> Iterable[Task]:
        """Executed before the source is read."""
        return ()

    def set_source_schema(self, schema: ResultSchema) -> None:
        """Called with `Reader.get_schema` before `plan_setup`."""
        return

    def plan_setup(self, batches: Iterable[pl.DataFrame], *, is_new_source: bool) -> Sequence[Task]:
        """Called before any row is validated. `batches` can be iterated repeatedly."""
        return ()

    def begin_write(self) -> AbstractContextManager[object]:
        """Encloses planning and writing. It may be the store transaction for both."""
        return nullcontext()

    def fingerprint_rows(self, rows: pl.DataFrame) -> pl.Series:
        """`rows` has no metadata columns."""
        return compute_fingerprints(rows)

    def read_fingerprints(self, keys: Iterable[pl.DataFrame] | None) -> pl.DataFrame:
        """`STORED_FINGERPRINTS` and what `plan_removals` needs, for normalized keys or for all.

        A row with a stored fingerprint is skipped. For given `keys`, rows may be omitted.
        """
        return STORED_FINGERPRINTS.to_frame()

    @abstractmethod
    def plan_changes(self, rows: pl.DataFrame) -> ChangeSet:
        """`rows` are valid, and have distinct keys unless `event_order` is `NONE`."""

    def plan_removals(self, absent: pl.DataFrame) -> Iterable[ChangeSet]:
        """`absent` are the rows of `read_fingerprints` that a full read lacks."""
        return ()

    def plan_rejections(self, keys: pl.DataFrame) -> Iterable[Task]:
        """`keys` are normalized. Their rows are in the source, but were rejected."""
        return ()

    @abstractmethod
    def write_changes(self, changes: ChangeSet) -> WriteResult: ...

    def flush_changes(self) -> WriteResult:
        """Complete writes that were deferred. No key is written twice between two flushes."""
        return WriteResult()

    @abstractmethod
    def build_log_entries(self, changed_rows: pl.DataFrame) -> pl.DataFrame:
        """`row_key`, `action`, `old_values` and `new_values`, for a dry run's preview."""

    def plan_completion(self) -> Iterable[Task]:
        """Executed after the checkpoint is saved."""
        return ()

    def get_warnings(self) -> Warnings:
        return ()

    def get_errors(self) -> Sequence[CoilSyncError]:
        """Failures that `sync_events` raises only after it has saved the checkpoint."""
        return ()

    @abstractmethod
    def describe(self) -> CheckResult: ...


class Pipeline(Protocol):
    """What a sync type's builder returns."""

    def run(self) -> None: ...

    def check(self) -> CheckResult:
        """Raise what a run would raise, changing nothing."""

    def reset(self, position: str | None) -> None: ...
