"""A topic as a source: each row is an event, ordered by a cursor column."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256

import polars as pl

from coil_assets.config.listener import ListenerSettings
from coil_assets.cursors.base import CursorState
from coil_assets.pipeline.checkpoint import Checkpoint
from coil_assets.pipeline.context import RunContext
from coil_assets.pipeline.protocols import Reader, ReadRequest, Source
from coil_assets.sources.topic.checkpoint import TopicCheckpoint
from coil_assets.sources.topic.event_store import EventStore
from coil_assets.sources.topic.reader import SampleReader, TopicReader
from coil_assets.sources.topic.session import TopicSession
from coil_assets.sources.topic.start import validate_position
from coil_assets.sources.topic.target import EventTarget
from coil_assets.sources.topic.windows import WindowReader


@dataclass(frozen=True)
class TopicSource(Source):
    run: RunContext
    settings: ListenerSettings
    target: EventTarget

    @contextmanager
    def open_reader(self, checkpoint: Checkpoint, request: ReadRequest) -> Iterator[Reader]:
        with self._open_session(checkpoint) as session:
            if request.max_rows:
                yield SampleReader(session, request.max_rows)
            else:
                signature = self._compute_signature(session)
                yield TopicReader(session, request, signature, self.scan_events)

    def scan_events(self) -> Iterator[pl.DataFrame]:
        """The columns of every event, in no order and on a connection of its own."""
        with self.run.create_read_connection(self.settings.external_connection_id) as connection:
            yield from WindowReader(self.run, self.settings, connection, self.target).scan_rows()

    def reset_checkpoint(self, checkpoint: Checkpoint, position: str | None) -> None:
        """The next run converts `position`, once the topic has a row that shows its type."""
        state = TopicCheckpoint()
        if position is not None:
            with self._open_session(checkpoint) as session:
                validate_position(session, position)
                signature = self._compute_signature(session)
            state = TopicCheckpoint(signature=signature, watermark=CursorState(mark=position))
        checkpoint.update_section(state)

    @contextmanager
    def _open_session(self, checkpoint: Checkpoint) -> Iterator[TopicSession]:
        run, settings, state = self.run, self.settings, checkpoint.load_section(TopicCheckpoint)
        with run.create_read_connection(settings.external_connection_id) as connection:
            windows = WindowReader(run, settings, connection, self.target)
            event_store = EventStore(run, has_released_events=state.is_released)
            yield TopicSession(run, settings, self.target, connection, windows, event_store, state)

    def _compute_signature(self, session: TopicSession) -> str:
        """What a position belongs to. Columns and filters may change without discarding it."""
        cursor = self.settings.topic.cursor_configuration
        words = f"{cursor.from_clause} {cursor.cursor_column}".lower().split()
        return sha256(repr((session.connection.database.location, words)).encode()).hexdigest()
