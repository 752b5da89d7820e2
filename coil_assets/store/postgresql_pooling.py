"""Detects a connection pooler in front of the PostgreSQL store, without changing any setting."""

from collections.abc import Callable
from typing import Any

import psycopg

type Connection = psycopg.Connection[Any]

# Another client can take the server session between two of the probe's statements.
_PROBE_ROUNDS = 5


def is_pooled(connection: Connection) -> bool:
    """A pooler announces a process id of its own in place of the server's."""
    return connection.info.backend_pid != _fetch_backend_pid(connection)


def shares_server_session(connection: Connection, connect: Callable[[], Connection]) -> bool:
    """True behind a pooler in transaction or statement mode. Both connections must autocommit.

    There, `connection` either changes server sessions or has the same one as a second connection.
    """
    backend_pid = _fetch_backend_pid(connection)
    with connect() as second_connection:
        return any(
            _fetch_backend_pid(second_connection) == backend_pid
            # Twice, because two clients that alternate keep to their sessions in a pool of two.
            or any(_fetch_backend_pid(connection) != backend_pid for _ in range(2))
            for _ in range(_PROBE_ROUNDS)
        )


def _fetch_backend_pid(connection: Connection) -> int:
    [(backend_pid,)] = connection.execute("SELECT pg_backend_pid()").fetchall()
    return int(backend_pid)
