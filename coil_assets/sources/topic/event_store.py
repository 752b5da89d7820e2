"""A record of each event that a listener has read and that its source still has.

Polls consult it to apply an event once, and a full sync to find the events that polls missed.
Records are packed into chunks, so a batch costs a few rows in the store.
"""

from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from itertools import chain, repeat, starmap
from struct import pack, unpack

import polars as pl

from coil_assets.pipeline.batches import POSITION, Task
from coil_assets.pipeline.context import RunContext
from coil_assets.sources.topic.identity import (
    EVENT_FINGERPRINT,
    EVENT_KEY,
    IDENTITY,
    NO_KEY_HASH,
    UNKNOWN_FINGERPRINT,
    compute_key_hashes,
    get_scheme,
)
from coil_assets.store.repositories import event_chunks
from coil_assets.store.repositories.event_chunks import EventChunk

MIN_POSITION, MAX_POSITION = -(2**63), 2**63 - 1
_MAX_CHUNK_EVENTS = 10_000
_ATTRIBUTES = pl.Schema(
    {"status": pl.Int32(), "is_ordered": pl.Boolean(), "read_at": pl.Datetime("us", "UTC")}
)
RECORDS = pl.Schema({**dict.fromkeys(IDENTITY, pl.Int64()), **_ATTRIBUTES})


class EventStatus(IntEnum):
    """Stored. If an event has several records, the highest status holds."""

    # Not applied to this target. A full sync applies it if it is the latest of its key.
    UNAPPLIED = 1
    # A full sync tries it again if it is the latest of its key.
    REJECTED = 2
    # Not applied, because another sync had written its row since.
    OVERWRITTEN = 3
    # In the source before a listener with `AutoOffsetReset: Latest` started.
    SKIPPED = 4
    APPLIED = 5


class EventStore:
    def __init__(self, run: RunContext, *, has_released_events: bool) -> None:
        self._run, self._store, self._sync = run, run.store, run.sync.name
        self._has_released_events = has_released_events
        self._are_released_events_ordered = True
        # The effects of planned tasks that were not executed, which reads must reflect.
        self._pending_updates: list[Callable[[pl.DataFrame], pl.DataFrame]] = []

    def read_records(self, low: int, high: int) -> pl.DataFrame:
        records = _decode_chunks(event_chunks.list_chunks(self._store, self._sync, low, high))
        records = records.filter(pl.col(POSITION).is_between(low, high))
        if self._has_released_events:
            records = pl.concat([records, self._read_released_records(low, high)])
        for update in self._pending_updates:
            records = update(records)
        return records

    def read_first_read_times(self) -> pl.DataFrame:
        """For ascending `max_position`, when a position at least that high was first read."""
        times = event_chunks.fetch_read_times(self._store, self._sync).sort("max_position")
        return times.with_columns(pl.col("read_at").cum_min(reverse=True))

    def has_unskipped_events(self) -> bool:
        return self._has_released_events or event_chunks.has_other_status(
            self._store, self._sync, EventStatus.SKIPPED
        )

    def build_records(self, events: pl.DataFrame, status: EventStatus | pl.Expr) -> pl.DataFrame:
        return events.select(
            *IDENTITY,
            status=status if isinstance(status, pl.Expr) else int(status),
            is_ordered=True,
            read_at=self._run.get_time(),
        ).cast(RECORDS)

    def append_events(self, events: pl.DataFrame, status: EventStatus | pl.Expr) -> None:
        chunks = _encode_chunks(self.build_records(events, status))
        event_chunks.insert_chunks(self._store, self._sync, chunks)

    def delete_records(self, records: pl.DataFrame) -> None:
        low, high = get_position_range(records)
        stored = _decode_chunks(event_chunks.list_chunks(self._store, self._sync, low, high))
        chunks = _encode_chunks(stored.join(records, on=IDENTITY, how="anti"))
        event_chunks.replace_chunks(self._store, self._sync, low, high, chunks)

    def replace_records(self, low: int, high: int, records: pl.DataFrame) -> None:
        """Make `records` the only ones from `low` to `high`, in as few chunks as possible."""
        old_chunks = event_chunks.list_chunks(self._store, self._sync, low, high)
        stored, position = _decode_chunks(old_chunks), pl.col(POSITION)
        parts = (stored.filter(position < low), records, stored.filter(position > high))
        chunks = list(chain.from_iterable(map(_encode_chunks, parts)))
        if set(chunks) != set(old_chunks):
            event_chunks.replace_chunks(self._store, self._sync, low, high, chunks)

    def plan_clearing(self) -> list[Task]:
        task = self._plan_update(
            lambda: event_chunks.delete_chunks(self._store, self._sync),
            pl.DataFrame.clear,
            "the listener is starting",
        )
        return [task, self.plan_released_deletion()]

    def plan_refill(self) -> list[Task]:
        """Mark every event as unapplied, except those that the listener skipped at its start."""
        unapplied, skipped = int(EventStatus.UNAPPLIED), int(EventStatus.SKIPPED)
        status = pl.when(pl.col("status") == skipped).then("status").otherwise(unapplied)
        task = self._plan_update(
            lambda: event_chunks.update_statuses(self._store, self._sync, unapplied, skipped),
            lambda records: records.with_columns(status),
            "the target must be filled",
        )
        return [task, self.plan_released_deletion()]

    def plan_order_reset(self) -> Task:
        """The source's cursor has gone back, so the events read until now outrank no other."""
        self._are_released_events_ordered = False
        return self._plan_update(
            lambda: event_chunks.mark_unordered(self._store, self._sync),
            lambda records: records.with_columns(is_ordered=False),
            "the cursor has gone back",
        )

    def plan_released_deletion(self) -> Task:
        self._has_released_events = False
        return Task(lambda: event_chunks.delete_released_events(self._store, self._sync))

    def _plan_update(
        self,
        update_store: Callable[[], None],
        update_records: Callable[[pl.DataFrame], pl.DataFrame],
        reason: str,
    ) -> Task:
        self._pending_updates.append(update_records)

        def execute_update() -> None:
            update_store()
            self._pending_updates.remove(update_records)

        return Task(execute_update, reason)

    def _read_released_records(self, low: int, high: int) -> pl.DataFrame:
        """Their fingerprints came from Polars' hash, which cannot be relied on to repeat."""
        events = event_chunks.fetch_released_events(self._store, self._sync, low, high)
        identities = events.select(
            pl.col("position").alias(POSITION),
            compute_key_hashes(events["row_key"]),
            pl.lit(UNKNOWN_FINGERPRINT).alias(EVENT_FINGERPRINT),
        )
        records = self.build_records(identities, EventStatus.APPLIED)
        return records.with_columns(is_ordered=self._are_released_events_ordered)


def get_position_range(events: pl.DataFrame) -> tuple[int, int]:
    low, high = events[POSITION].min(), events[POSITION].max()
    assert isinstance(low, int)
    assert isinstance(high, int)
    return low, high


def match_records(events: pl.DataFrame, records: pl.DataFrame) -> pl.DataFrame:
    """The record of each event, with NULL attributes for an event that has none.

    If the fingerprints are not comparable, as after `Columns` has changed, position and key decide.
    """
    identities = events.select(IDENTITY)
    records = records.sort("status", descending=True)
    matched = _join_attributes(identities, records, IDENTITY)
    if events.is_empty() or not matched["status"].has_nulls():
        return matched
    fingerprint = pl.col(EVENT_FINGERPRINT)
    others = records.filter(get_scheme(fingerprint) != get_scheme(events[EVENT_FINGERPRINT][0]))
    # Release 0.1.0 also stored no key for an event that outranked no other.
    keyless = others.filter(fingerprint == UNKNOWN_FINGERPRINT, pl.col(EVENT_KEY) == NO_KEY_HASH)
    keyless = keyless.with_columns(is_ordered=False)
    for candidates, columns in ((others, (POSITION, EVENT_KEY)), (keyless, (POSITION,))):
        if not candidates.is_empty():
            fallback = _join_attributes(identities, candidates, columns)
            matched = matched.with_columns(
                pl.col(name).fill_null(fallback[name]) for name in _ATTRIBUTES
            )
    return matched


def _join_attributes(
    identities: pl.DataFrame, records: pl.DataFrame, columns: Sequence[str]
) -> pl.DataFrame:
    attributes = records.select(*columns, *_ATTRIBUTES).unique(columns, keep="first")
    return identities.join(attributes, on=columns, how="left", maintain_order="left")


def _encode_chunks(records: pl.DataFrame) -> Iterator[EventChunk]:
    for group in records.partition_by("status", "is_ordered"):
        for part in group.sort(POSITION, maintain_order=True).iter_slices(_MAX_CHUNK_EVENTS):
            numbers = part.select(pl.concat_arr(IDENTITY).explode()).to_series().to_list()
            packed = pack(f"<{len(numbers)}q", *numbers)
            status, is_ordered, read_at = part.select(pl.col(_ATTRIBUTES.names()).min()).row(0)
            low, high = get_position_range(part)
            yield EventChunk(low, high, status, is_ordered, read_at, b64encode(packed).decode())


def _decode_chunks(chunks: Sequence[EventChunk]) -> pl.DataFrame:
    payloads = [b64decode(chunk.events) for chunk in chunks]
    packed, width = b"".join(payloads), len(IDENTITY)
    numbers = unpack(f"<{len(packed) // 8}q", packed)
    identities = {name: numbers[index::width] for index, name in enumerate(IDENTITY)}
    attributes = pl.DataFrame(
        [(chunk.status, bool(chunk.is_ordered), chunk.read_at) for chunk in chunks],
        _ATTRIBUTES,
        orient="row",
    )
    event_counts = (len(payload) // (8 * width) for payload in payloads)
    chunk_indexes = list(chain.from_iterable(starmap(repeat, enumerate(event_counts))))
    frame = pl.DataFrame(identities, dict.fromkeys(IDENTITY, pl.Int64))
    return frame.hstack(attributes[pl.Series(chunk_indexes, dtype=pl.UInt32)])
