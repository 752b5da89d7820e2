"""A configured connection in use: every wait is bounded, and every failure is one message."""

import re
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from itertools import chain
from typing import Self

import polars as pl

from coil_assets.config.configuration import Connection
from coil_assets.config.home import Home
from coil_assets.databases.adapters.base import DatabaseAdapter
from coil_assets.databases.connection_string import parse_connection_string
from coil_assets.databases.pages import Page, coalesce_pages, parse_unscaled_numbers
from coil_assets.databases.registry import get_adapter_class
from coil_assets.databases.session import Session
from coil_assets.databases.sql.statement import Statement, Value
from coil_assets.databases.years import clip_unbounded_dates
from coil_assets.errors import (
    CoilSyncError,
    ConfigError,
    DatabaseError,
    ResultColumnsError,
    TransientDatabaseError,
    redact,
)
from coil_assets.read_ahead import CallTimeoutError, call_with_timeout, read_ahead
from coil_assets.retry import call_with_retry

# Per-page costs dominate below about this many rows.
PAGE_ROWS = 50_000
_CLOSE_SECONDS = 2


def create_adapter(connection: Connection, home: Home) -> DatabaseAdapter:
    settings = connection.settings
    adapter_class = get_adapter_class(settings.database_type)
    try:
        pairs = parse_connection_string(settings.connection_string, home)
        return adapter_class(pairs, settings.command_timeout, home.path)
    except ConfigError as error:
        raise connection.build_error(f"ConnectionString: {error}") from None


class ReadConnection:
    """Connects on first use. The session ends with the outermost `with` block."""

    def __init__(self, connection: Connection, home: Home, wait_seconds: float | None = None):
        """`wait_seconds` shortens the connection's CommandTimeout."""
        self.connection = connection
        self._home = home
        self.database = create_adapter(connection, home)
        self._seconds = min(self.database.timeout.total_seconds(), wait_seconds or float("inf"))
        self._session: Session | None = None
        self._inexact_change_columns: Mapping[str, str] = {}
        self._depth = 0

    def __enter__(self) -> Self:
        self._depth += 1
        return self

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._end_session()

    def call_adapter[Result](self, operation: Callable[[DatabaseAdapter], Result]) -> Result:
        """Run a short call on the open session. It is repeated after a transient failure."""
        return self._call_with_retry(lambda session: session.call(operation))

    def _call_with_retry[Result](self, work: Callable[[Session], Result]) -> Result:
        def run_attempt() -> Result:
            session = self._session or self._open_session()
            with self.translate_errors("read"):
                return call_with_timeout(self._seconds, lambda: work(session))

        return call_with_retry(run_attempt)

    def read_typed_pages(
        self,
        statement: Statement,
        values: Mapping[str, Value],
        fetch_size: int = PAGE_ROWS,
        *,
        keeps_scale: bool = False,
    ) -> Generator[Page]:
        """The result of one execution, as at least one page, with its declared types.

        Once a page has arrived there is no retry: a second execution would see other data.
        `keeps_scale` is for rows that are copied as they are. See `ColumnType.keeps_scale`.
        """

        def start_read(session: Session) -> tuple[Page, Iterator[Page]]:
            pages = session.read_pages(statement, values, min(fetch_size, PAGE_ROWS))
            converted = pages if keeps_scale else map(parse_unscaled_numbers, pages)
            return next(converted), converted

        first_page, later_pages = self._call_with_retry(start_read)
        self._inexact_change_columns = self.database.inexact_change_columns
        frames = (page.rows for page in chain([first_page], later_pages))
        with self.translate_errors("read"):
            for rows in coalesce_pages(read_ahead(frames, self._seconds), PAGE_ROWS // 2):
                yield Page(rows, first_page.schema)

    def read_pages(
        self, statement: Statement, values: Mapping[str, Value], fetch_size: int = PAGE_ROWS
    ) -> Generator[pl.DataFrame]:
        """For rows that are not copied as they are. See `clip_unbounded_dates`."""
        with closing(self.read_typed_pages(statement, values, fetch_size)) as pages:
            for page in pages:
                yield clip_unbounded_dates(*page)

    def require_exact_change_column(self, name: str) -> None:
        """Refuse a column of the latest read from which the driver drops something."""
        if reason := self._inexact_change_columns.get(name):
            raise ResultColumnsError(f"ChangeDetectionColumn {name} cannot be used: {reason}")

    @contextmanager
    def translate_errors(self, action: str) -> Iterator[None]:
        """Turn whatever the driver raises into a message, and drop the session it came from."""
        try:
            yield
        except BaseException as error:
            self._end_session()
            if isinstance(error, CoilSyncError) or not isinstance(error, Exception):
                raise
            raise self._translate_error(action, error) from None

    def _translate_error(self, action: str, error: Exception) -> CoilSyncError:
        database = self.database
        if isinstance(error, ImportError):
            return self.connection.build_error(
                f"the {database.title} driver cannot be loaded ({error}). "
                f"Install it: {database.install_step}"
            )
        prefix = f"Cannot {action} {self.connection.name} ({database.title}, {database.location})"
        if isinstance(error, CallTimeoutError) and action == "connect to":
            return DatabaseError(f"{prefix}: no answer in time. Check the server and the network.")
        if isinstance(error, CallTimeoutError):
            return DatabaseError(
                f"{prefix}: no answer in time. Check the network and look for locks; if the query "
                f"needs more than {self._seconds:g} s, raise CommandTimeout."
            )
        # Redacted before its white space is folded, which could change a password's spelling.
        message = " ".join(redact(str(error)).split()).rstrip(".")
        remedies = (
            text for pattern, text in database.remedies.items() if re.search(pattern, message)
        )
        fallback = (
            "Check that the server is up, and the ConnectionString in " + self.connection.file
        )
        remedy = next(remedies, f"{fallback}." if action == "connect to" else "")
        is_transient = re.search(database.transient_errors, message)
        return (TransientDatabaseError if is_transient else DatabaseError)(
            f"{prefix}: {message}. {remedy}".rstrip()
        )

    def _open_session(self) -> Session:
        session = self._session = Session(self.database)
        # The driver's own limit comes first, because its message says more.
        seconds = min(self._seconds, 2 * self.database.connect_seconds)
        with self.translate_errors("connect to"):
            call_with_timeout(seconds, session.open)
        return session

    def _end_session(self) -> None:
        session, self._session = self._session, None
        if session:
            # A thread may still be inside the old session, so it is never used again.
            self.database = create_adapter(self.connection, self._home)
            with suppress(CallTimeoutError):
                call_with_timeout(_CLOSE_SECONDS, session.close)
