"""The store as one SQLite file."""

import json
import re
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from hashlib import sha256
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coil_assets.store.base import Store

if TYPE_CHECKING:
    import polars as pl
    from sqlalchemy import Engine

# Longer than another sync's first load.
_BUSY_TIMEOUT_SECONDS = 600
# Longer than another process's `is_leased`.
_LEASE_TIMEOUT_SECONDS = 0.2
_PAGE_ROWS = 50_000
# A third faster than a statement for each row.
_ROWS_PER_INSERT = 100
_STAGING_TABLE = "coil_rows_staging"
# Fixed width, so that times sort as text.
_TIME_FORMAT = "%Y-%m-%d %H:%M:%S%.6f"

for _declared_type in ("TIMESTAMP", "TIMESTAMPTZ"):
    sqlite3.register_converter(_declared_type, lambda raw: datetime.fromisoformat(raw.decode()))
sqlite3.register_converter("BOOLEAN", lambda raw: raw != b"0")


class SqliteStore(Store):
    dialect = "sqlite"
    is_shared = False
    driver_error = sqlite3.Error
    _begin_write = "BEGIN IMMEDIATE"
    _begin_read = "BEGIN"

    def __init__(self, path: Path) -> None:
        self.path = path
        self.location = str(path)
        with self.translate_errors(), ExitStack() as on_failure:
            self.connection = self._connect(detect_types=sqlite3.PARSE_DECLTYPES)
            # Windows could not move or delete a damaged file that stayed open.
            on_failure.callback(self.connection.close)
            if self.fetch_value("PRAGMA journal_mode") != "wal":
                # The switch ignores the busy timeout, so concurrent processes take a lock.
                with closing(self._open_lock_file("journal mode", _BUSY_TIMEOUT_SECONDS)) as lock:
                    lock.execute("BEGIN EXCLUSIVE")
                    self.connection.execute("PRAGMA page_size = 16384")
                    self.connection.execute("PRAGMA journal_mode = WAL")
            self.connection.execute("PRAGMA cache_size = -65536")
            self.connection.execute(f"PRAGMA journal_size_limit = {64 * 2**20}")
            on_failure.pop_all()

    def _connect(self, **options: Any) -> sqlite3.Connection:
        connection: sqlite3.Connection = sqlite3.connect(
            self.path,
            timeout=_BUSY_TIMEOUT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            **options,
        )
        return connection

    def _is_corruption(self, error: Exception) -> bool:
        primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        return primary_code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

    def _execute_sql(self, sql: str, parameters: Mapping[str, object]) -> Any:
        sql = re.sub(r"\bIN (:\w+)", r"IN (SELECT value FROM json_each(\1))", sql)
        return self.connection.execute(sql, {k: _adapt_value(v) for k, v in parameters.items()})

    def iter_frames(
        self, sql: str, schema: Mapping[str, pl.DataType], /, **parameters: object
    ) -> Iterator[pl.DataFrame]:
        import polars as pl

        # A unary plus hides each column's declared type, and so skips the slow converters.
        columns = ", ".join(f"+c{index}" for index in range(len(schema)))
        query = f"WITH result ({columns.replace('+', '')}) AS ({sql}) SELECT {columns} FROM result"
        stored = {
            name: pl.String if dtype == pl.Datetime else pl.Int8 if dtype == pl.Boolean else dtype
            for name, dtype in schema.items()
        }
        casts = [
            pl.col(name).str.head(26).str.to_datetime(_TIME_FORMAT, time_unit="us").cast(dtype)
            if dtype == pl.Datetime
            else pl.col(name).cast(dtype)
            for name, dtype in schema.items()
        ]
        with self.translate_errors(), closing(self._execute_sql(query, parameters)) as cursor:
            while rows := cursor.fetchmany(_PAGE_ROWS):
                yield pl.DataFrame(rows, schema=stored, orient="row").select(casts)

    def append(self, table: str, frame: pl.DataFrame) -> None:
        import polars as pl

        # Binding NULL or a bool takes Python's slow path, so empty columns are left out.
        frame = frame.select(column.name for column in frame if column.count())
        if frame.is_empty():
            return
        stored = frame.with_columns(
            pl.col(pl.Datetime("us", "UTC")).dt.to_string(f"{_TIME_FORMAT}+00:00"),
            pl.col(pl.Datetime("us")).dt.to_string(_TIME_FORMAT),
            pl.col(pl.Boolean).cast(pl.Int8),
        )
        insert = f"INSERT INTO {table} ({', '.join(frame.columns)}) VALUES "
        row = f"({', '.join('?' * frame.width)})"
        with self.translate_errors():
            for part in stored.iter_slices(_ROWS_PER_INSERT * 50):
                rows = zip(*(column.to_list() for column in part), strict=True)
                while values := tuple(chain.from_iterable(islice(rows, _ROWS_PER_INSERT))):
                    placeholders = ", ".join([row] * (len(values) // frame.width))
                    self.connection.execute(insert + placeholders, values)

    def start_inventory(self, inventory: str, *, is_sorted: bool = True) -> str:
        """Once `coil_rows` outgrows the cache, each unsorted insert reads and writes a page."""
        if is_sorted:
            return "coil_rows"
        self.execute(f"CREATE TEMP TABLE {_STAGING_TABLE} AS SELECT * FROM coil_rows LIMIT 0")
        return _STAGING_TABLE

    def attach_inventory(self, inventory: str) -> None:
        if self.fetch_value("SELECT 1 FROM temp.sqlite_master WHERE name = :t", t=_STAGING_TABLE):
            self.execute(f"INSERT INTO coil_rows SELECT * FROM {_STAGING_TABLE} ORDER BY match_key")
            self.execute(f"DROP TABLE {_STAGING_TABLE}")

    def has_table(self, name: str) -> bool:
        return bool(self.fetch_value("SELECT 1 FROM sqlite_master WHERE name = :name", name=name))

    def read_physical_identity(self) -> str | None:
        """The file's inode, and the change time of an empty file that is never modified.

        A restore that replaces the file changes the first. One that overwrites the directory's
        files in place, or happens to reuse the inode, changes the second.
        """
        sentinel_path = self.path.with_name(f"{self.path.name}-identity")
        with suppress(OSError):
            with suppress(FileExistsError):
                sentinel_path.touch(exist_ok=False)
            status = sentinel_path.stat()
            # Windows has a creation time in place of a change time.
            timestamp = getattr(status, "st_birthtime_ns", None) or status.st_ctime_ns
            return f"{self.path.stat().st_ino}/{timestamp}"
        return None

    def acquire_lock(self, name: str) -> None:
        """A write transaction already locks the whole file."""

    def _open_lock_file(self, name: str, timeout: float) -> sqlite3.Connection:
        """An empty database, for SQLite's locks, which work across threads and on Windows."""
        directory = self.path.with_name("locks")
        directory.mkdir(exist_ok=True)
        path = directory / sha256(name.encode()).hexdigest()[:24]
        return sqlite3.connect(path, timeout=timeout, isolation_level=None, check_same_thread=False)

    @contextmanager
    def acquire_lease(self, name: str) -> Iterator[bool]:
        with self.translate_errors():
            file = self._open_lock_file(name, _LEASE_TIMEOUT_SECONDS)
        with closing(file):
            yield self._try_locking(file, "BEGIN EXCLUSIVE")

    def is_leased(self, name: str) -> bool:
        with self.translate_errors(), closing(self._open_lock_file(name, 0)) as file:
            return not self._try_locking(file, "PRAGMA schema_version")

    def _try_locking(self, file: sqlite3.Connection, sql: str) -> bool:
        with self.translate_errors():
            try:
                file.execute(sql)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                return False
        return True

    def create_engine(self) -> Engine:
        from sqlalchemy import NullPool, create_engine, event

        engine = create_engine("sqlite://", creator=self._connect, poolclass=NullPool)
        event.listen(
            engine, "begin", lambda connection: connection.exec_driver_sql(self._begin_write)
        )
        return engine


def _adapt_value(value: object) -> object:
    if isinstance(value, datetime):
        return (value.astimezone(UTC) if value.tzinfo else value).isoformat(" ", "microseconds")
    return json.dumps(value) if isinstance(value, list) else value
