"""A pyodbc connection on which a statement has succeeded, and has its row count, on return.

pyodbc returns at the first result of a reply. An error that follows it, such as a trigger's
rollback, is raised only by `nextset`, and is lost if the cursor executes again. Its `executemany`
never calls `nextset`, and reports no row count.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

# Executes one statement on a pyodbc cursor.
type Executor = Callable[[Any, str, Sequence[object]], object]


def execute_plainly(cursor: Any, sql: str, arguments: Sequence[object]) -> None:
    cursor.execute(sql, arguments)


class OdbcWriteSession:
    """`dbms_name` is the attribute from which Db2's SQLAlchemy dialect chooses a catalogue."""

    def __init__(
        self, connection: Any, execute: Executor = execute_plainly, dbms_name: str | None = None
    ) -> None:
        self.connection, self.execute, self.dbms_name = connection, execute, dbms_name
        self.is_cancelled = False
        self.latest_cursor: Any = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.connection, name)

    def cursor(self) -> DrainingCursor:
        self.latest_cursor = self.connection.cursor()
        return DrainingCursor(self, self.latest_cursor)


class DrainingCursor:
    """Reads each reply to its end, and keeps the rows of its first result set."""

    def __init__(self, session: OdbcWriteSession, cursor: Any) -> None:
        self._session, self._cursor = session, cursor
        self._rows: list[Any] = []
        self.description: Any = None
        self.rowcount = -1
        # Of the latest reply. A trigger's counts come before that of the statement that fired it.
        self.row_counts: list[int] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cursor, name)

    def execute(self, sql: str, arguments: Sequence[object] = ()) -> None:
        if self._session.is_cancelled:
            raise TimeoutError("The statement was cancelled.")
        cursor, has_result = self._cursor, True
        self._rows, self.description, self.row_counts = [], None, []
        self._session.execute(cursor, sql, arguments)
        while has_result:
            if cursor.description:
                # Microsoft's driver drops an error among rows that `nextset` skips.
                rows = cursor.fetchall()
                if not self.description:
                    self.description, self._rows = cursor.description, rows
            elif cursor.rowcount >= 0:
                self.row_counts.append(cursor.rowcount)
            has_result = cursor.nextset()
        self.rowcount = self.row_counts[-1] if self.row_counts else -1

    def executemany(self, sql: str, argument_rows: Iterable[Sequence[object]]) -> None:
        row_counts = []
        for arguments in argument_rows:
            self.execute(sql, arguments)
            row_counts.append(self.rowcount)
        self.rowcount = -1 if -1 in row_counts else sum(row_counts)

    def fetchmany(self, size: int = 1) -> list[Any]:
        rows, self._rows = self._rows[:size], self._rows[size:]
        return rows

    def fetchone(self) -> Any:
        return next(iter(self.fetchmany()), None)

    def fetchall(self) -> list[Any]:
        return self.fetchmany(len(self._rows))

    def nextset(self) -> bool:
        return False
