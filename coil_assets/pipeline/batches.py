"""The values that pass between a source, a validator and a destination."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

import polars as pl

# Starts the name of every column that the engine adds, so that none collides with a source's.
METADATA_PREFIX = "\x1f"
METADATA = pl.selectors.starts_with(METADATA_PREFIX)

# Set by a source. Of rows that share a key, the one with the highest position is the latest.
POSITION = f"{METADATA_PREFIX}position"
# Set by a source of events. Events that share it are applied in the source's order.
ORDER_KEY = f"{METADATA_PREFIX}order key"
# Set by a source of events, as text. It is the key of a reject for which the validator has none.
SOURCE_KEY = f"{METADATA_PREFIX}source key"
# Set by a source whose rows are delivered in groups. It is the same if a group is read again.
DOCUMENT_ID = f"{METADATA_PREFIX}document id"
# Set by a file source. Rejects are named by it.
LINE = f"{METADATA_PREFIX}line"
# Set by a source, for a row that it could not parse: why the row is rejected.
SOURCE_ERROR = f"{METADATA_PREFIX}source error"

KEY_HASH = f"{METADATA_PREFIX}key hash"
FINGERPRINT = f"{METADATA_PREFIX}fingerprint"
# Of a stored row: it is removed if the source lacks it; an earlier read already lacked it.
IS_LIVE = f"{METADATA_PREFIX}is live"
IS_MISSING = f"{METADATA_PREFIX}is missing"
STORED_FINGERPRINTS = pl.Schema(
    {KEY_HASH: pl.Int64, FINGERPRINT: pl.Int64, IS_LIVE: pl.Boolean, IS_MISSING: pl.Boolean}
)

# A `ChangeType`, or NULL for a row whose write changes only the destination's bookkeeping.
CHANGE_TYPE = f"{METADATA_PREFIX}change type"

REJECTS = pl.Schema({"row_key": pl.String, "reasons": pl.String, "row_values": pl.String})


class ChangeType(StrEnum):
    """Each value is a field of `Report`."""

    DELETED = "deleted"
    EXPIRED = "expired"
    UPDATED = "updated"
    REACTIVATED = "reactivated"
    INSERTED = "inserted"


@dataclass(frozen=True)
class Task:
    """A planned side effect other than writing rows. Only a driver executes it."""

    execute: Callable[[], object]
    # Why a probe must hand over to a real run. None for bookkeeping, which a probe executes.
    reason: str | None = None
    # What a dry run reports in its place.
    dry_run_warning: str | None = None
    dry_run_counts: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class ValidationResult:
    # Every input row, in the destination's names and types.
    rows: pl.DataFrame
    # For each row, why it is invalid. None if all are valid.
    reasons: pl.Series | None = None


@dataclass(frozen=True)
class ChangeSet:
    """A plan. Making one writes nothing."""

    # Has `CHANGE_TYPE`, the input's metadata columns, and what `write_changes` needs.
    rows: pl.DataFrame
    # Rows that cannot be written: `REJECTS`, and the input's metadata columns.
    rejects: pl.DataFrame = field(default_factory=REJECTS.to_frame)
    # Executed before the rows are written.
    tasks: Sequence[Task] = ()
    # Further counts for the report.
    counts: Mapping[str, int] = field(default_factory=dict)

    @cached_property
    def changed_rows(self) -> pl.DataFrame:
        return (
            self.rows.drop_nulls(CHANGE_TYPE) if self.rows[CHANGE_TYPE].has_nulls() else self.rows
        )


@dataclass(frozen=True)
class WriteResult:
    # The `CHANGE_TYPE` of each row that was written.
    change_types: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.String))
    # Rows that were refused: `REJECTS`, and the input's metadata columns.
    rejects: pl.DataFrame = field(default_factory=REJECTS.to_frame)
    # Further counts for the report.
    counts: Mapping[str, int] = field(default_factory=dict)
    # The `POSITION` of each event that was neither written nor refused, as in an outage.
    deferred_positions: pl.Series | None = None
