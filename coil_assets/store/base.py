"""One connection to the store.

Queries are plain SQL that both databases accept, with `:name` parameters; `IN :name` takes a
list. SQLAlchemy defines the tables (see `migrations`) but is not loaded to run a query, because
importing it takes longer than a poll does.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Any, Protocol, Self

from coil_assets.errors import DamagedStoreError, StoreError, redact

if TYPE_CHECKING:
    import polars as pl
    from sqlalchemy import Engine

type Row = dict[str, Any]

# Dagster's storage, in the database of a PostgreSQL store.
DAGSTER_SCHEMA = "coil_sync_dagster"


class RestoreDetector(Protocol):
    def detect_restore(self) -> None:
        """Start a new epoch if the store has been restored. Call it outside a transaction."""

    def track_commit(self) -> AbstractContextManager[None]:
        """Wraps the COMMIT of each write transaction."""


class Store(ABC):
    """Not thread-safe. Outside a transaction, each statement commits at once."""

    # A path, or a URL without credentials.
    location: str
    dialect: str
    # Whether several homes can use it.
    is_shared: bool
    connection: Any
    driver_error: type[Exception]
    in_transaction = False
    # Set by `open_store`.
    restore_detector: RestoreDetector | None = None
    _begin_write: str
    _begin_read: str

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    def execute(self, sql: str, /, **parameters: object) -> int:
        """Returns the number of rows changed."""
        with self.translate_errors():
            return int(self._execute_sql(sql, parameters).rowcount)

    def fetch_rows(self, sql: str, /, **parameters: object) -> list[Row]:
        """On SQLite, a time or boolean comes back typed only if it is a plain column."""
        with self.translate_errors():
            cursor = self._execute_sql(sql, parameters)
            names = [column[0] for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def fetch_value(self, sql: str, /, **parameters: object) -> Any:
        """The first value of the first row, or None."""
        rows = self.fetch_rows(sql, **parameters)
        return next(iter(rows[0].values())) if rows else None

    def require_connection(self) -> None:
        """Raise if the connection has been lost, and with it any lease."""
        self.fetch_value("SELECT 1")

    def insert_row(self, table: str, /, **values: object) -> None:
        placeholders = ", ".join(f":{name}" for name in values)
        self.execute(f"INSERT INTO {table} ({', '.join(values)}) VALUES ({placeholders})", **values)

    def fetch_frame(
        self, sql: str, schema: Mapping[str, pl.DataType], /, **parameters: object
    ) -> pl.DataFrame:
        """`schema` names the selected columns, in order."""
        import polars as pl

        pages = self.iter_frames(sql, schema, **parameters)
        return pl.concat([pl.DataFrame(schema=schema), *pages], rechunk=False)

    @contextmanager
    def begin_transaction(self, *, read_only: bool = False) -> Iterator[None]:
        """A `read_only` transaction reads one snapshot. A nested call joins the open one."""
        if self.in_transaction:
            yield
            return
        self.execute(self._begin_read if read_only else self._begin_write)
        self.in_transaction = True
        try:
            yield
            detector = None if read_only else self.restore_detector
            with detector.track_commit() if detector else nullcontext():
                self.execute("COMMIT")
        except BaseException:
            with suppress(StoreError):
                self.execute("ROLLBACK")
            raise
        finally:
            self.in_transaction = False

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        try:
            yield
        except self.driver_error as error:
            message = " ".join(redact(str(error)).split()).rstrip(".")
            if self._is_corruption(error):
                raise DamagedStoreError(
                    f"The store at {self.location} is damaged: {message}. Stop Coil Sync, and "
                    "restore the store from a backup, as docs/operations.md describes."
                ) from None
            raise StoreError(
                f"The store at {self.location} failed: {message}. Nothing was partly written. "
                "Check that it is reachable and has disk space; the next run continues."
            ) from None

    @abstractmethod
    def _is_corruption(self, error: Exception) -> bool: ...

    @abstractmethod
    def _execute_sql(self, sql: str, parameters: Mapping[str, object]) -> Any: ...

    @abstractmethod
    def iter_frames(
        self, sql: str, schema: Mapping[str, pl.DataType], /, **parameters: object
    ) -> Iterator[pl.DataFrame]:
        """Stream a large result. Run nothing else on this connection until it ends."""

    @abstractmethod
    def append(self, table: str, frame: pl.DataFrame) -> None:
        """Bulk insert, matching columns by name."""

    @abstractmethod
    def start_inventory(self, inventory: str, *, is_sorted: bool = True) -> str:
        """The table to which a new inventory's coils are appended.

        They are part of `coil_rows` once `attach_inventory` is called, in the same transaction.
        `is_sorted` is whether they are likely to come in `match_key` order. It affects only speed.
        """

    @abstractmethod
    def attach_inventory(self, inventory: str) -> None:
        """See `start_inventory`."""

    @abstractmethod
    def has_table(self, name: str) -> bool: ...

    @abstractmethod
    def read_physical_identity(self) -> str | None:
        """A value that differs in a restored copy of the store, or None if it is unavailable."""

    @abstractmethod
    def acquire_lock(self, name: str) -> None:
        """Wait for an exclusive lock on `name`, held until the current transaction ends."""

    @abstractmethod
    def acquire_lease(self, name: str) -> AbstractContextManager[bool]:
        """Try to lease `name` exclusively. The lease is released if the process dies."""

    @abstractmethod
    def is_leased(self, name: str) -> bool: ...

    @abstractmethod
    def create_engine(self) -> Engine:
        """A SQLAlchemy engine on connections of its own, with real transactions around DDL."""
