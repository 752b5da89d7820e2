"""Keeps this process's idle sessions on a PostgreSQL store.

A new session costs a login, and the server then loads each partition of `coil_rows` into its
caches again. That takes longer than an idle poll, and grows with the number of plants.
"""

import atexit
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from psycopg.pq import TransactionStatus

from coil_assets.errors import StoreError
from coil_assets.store.postgresql import PostgresStore

_MAX_IDLE_SESSIONS = 4

# Each with its URL. The last was used most recently.
_idle_sessions: deque[tuple[str, PostgresStore]] = deque()


@contextmanager
def borrow_session(url: str) -> Iterator[PostgresStore]:
    """For the exclusive use of the block. Thread-safe."""
    store = _take_idle_session(url) or PostgresStore(url)
    try:
        yield store
    finally:
        if len(_idle_sessions) < _MAX_IDLE_SESSIONS and _reset_session(store):
            _idle_sessions.append((url, store))
        else:
            store.connection.close()


@atexit.register
def close_idle_sessions() -> None:
    with suppress(IndexError):
        while True:
            _idle_sessions.pop()[1].connection.close()


def _take_idle_session(url: str) -> PostgresStore | None:
    """Closes those that have another URL, or that the server has ended."""
    with suppress(IndexError):
        while True:
            session_url, store = _idle_sessions.pop()
            if session_url == url and _reset_session(store):
                return store
            store.connection.close()
    return None


def _reset_session(store: PostgresStore) -> bool:
    """Release every lease, as closing the connection would. Returns whether it can be reused."""
    if store.connection.info.transaction_status != TransactionStatus.IDLE:
        return False
    store.restore_detector = None
    with suppress(StoreError):
        store.execute("SELECT pg_advisory_unlock_all()")
        return True
    return False
