"""The store in a PostgreSQL database."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from hashlib import sha256
from typing import TYPE_CHECKING, Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.sql import SQL

from coil_assets.errors import ConfigError, StoreError, contains_credentials, register_secret
from coil_assets.store.base import Store
from coil_assets.store.postgresql_pooling import is_pooled, shares_server_session

if TYPE_CHECKING:
    import polars as pl
    from sqlalchemy import Engine

_DEFAULTS = {
    "connect_timeout": "15",
    "application_name": "coil-sync store",
    "client_encoding": "UTF8",
    "keepalives_idle": "30",
}
# The keepalives end the leases of a machine that loses power within half a minute.
_SESSION_SETTINGS = """
    SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SET extra_float_digits = 1; SET jit = off;
    SET random_page_cost = 1.1; SET maintenance_work_mem = '128MB';
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3
"""


class PostgresStore(Store):
    dialect = "postgresql"
    is_shared = True
    driver_error = psycopg.Error
    _begin_write = "BEGIN ISOLATION LEVEL READ COMMITTED"
    _begin_read = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

    def __init__(self, url: str) -> None:
        self.options = parse_store_url(url)
        address = {"host": "localhost", "port": "5432", "dbname": ""} | self.options
        self.location = f"postgresql://{address['host']}:{address['port']}/{address['dbname']}"
        with self.translate_errors():
            self.connection = self._connect(autocommit=True)
            try:
                self._require_dedicated_session()
                self.connection.execute(_SESSION_SETTINGS)
            except BaseException:
                self.connection.close()
                raise

    def _require_dedicated_session(self) -> None:
        """Leases and `_SESSION_SETTINGS` belong to the server session."""
        connect = partial(self._connect, autocommit=True)
        if is_pooled(self.connection) and shares_server_session(self.connection, connect):
            raise ConfigError(
                f"The store at {self.location} is behind a connection pooler in transaction or "
                "statement mode, where two runs could hold one lock. Put PostgreSQL's own host "
                "and port in the store's URL."
            )

    def require_search_path_option(self, schema: str) -> None:
        """Raises ConfigError if a pooler refuses a connection that sets `search_path`."""
        with self.translate_errors():
            if not is_pooled(self.connection):
                return
        try:
            self._connect(options=f"-csearch_path={schema}").close()
        except psycopg.OperationalError:
            raise ConfigError(
                f"The store at {self.location} is behind a connection pooler that refuses the "
                "search_path option, which Dagster's storage needs. Put PostgreSQL's own host and "
                "port in the store's URL."
            ) from None

    def _connect(self, *, autocommit: bool = False, **overrides: str) -> psycopg.Connection[Any]:
        # A prepared plan for a list of keys goes stale as the table grows.
        conninfo = make_conninfo("", **(_DEFAULTS | self.options | overrides))
        return psycopg.connect(conninfo, autocommit=autocommit, prepare_threshold=None)

    def _is_corruption(self, error: Exception) -> bool:
        return isinstance(error, psycopg.errors.DataCorrupted)

    def _execute_sql(self, sql: str, parameters: Mapping[str, object]) -> Any:
        return self.connection.execute(_translate_sql(sql), _adapt_parameters(parameters))

    def iter_frames(
        self, sql: str, schema: Mapping[str, pl.DataType], /, **parameters: object
    ) -> Iterator[pl.DataFrame]:
        from coil_assets.store.postgresql_copy import read_csv

        statement = f"COPY ({_translate_sql(sql)}) TO STDOUT (FORMAT csv)"
        values = _adapt_parameters(parameters)
        with self.translate_errors(), self.connection.cursor().copy(statement, values) as copy:
            yield from read_csv(copy, schema)

    def append(self, table: str, frame: pl.DataFrame) -> None:
        from coil_assets.binary_copy import write_binary

        if frame.is_empty():
            return
        types = self.read_schema(table)
        statement = f"COPY {table} ({', '.join(frame.columns)}) FROM STDIN (FORMAT binary)"
        with self.translate_errors(), self.connection.cursor().copy(statement) as copy:
            write_binary(copy, frame.cast({name: types[name] for name in frame.columns}))

    def read_schema(self, table: str) -> pl.Schema:
        from coil_assets.store.postgresql_copy import build_schema

        with self.translate_errors():
            return build_schema(self._execute_sql(f"SELECT * FROM {table} LIMIT 0", {}).description)

    def start_inventory(self, inventory: str, *, is_sorted: bool = True) -> str:
        table = _get_partition_name(inventory)
        # The constraint spares `attach_inventory` a scan of the table.
        create = f"CREATE TABLE {table} (LIKE coil_rows, CONSTRAINT bound CHECK (inventory = {{}}))"
        with self.translate_errors():
            self.connection.execute(SQL(create).format(inventory))
        return table

    def attach_inventory(self, inventory: str) -> None:
        """Indexing once, after the load, takes half the time. Attaching blocks no reader."""
        table = _get_partition_name(inventory)
        attach = SQL(f"ALTER TABLE coil_rows ATTACH PARTITION {table} FOR VALUES IN ({{}})")
        self.execute(f"ALTER TABLE {table} ADD PRIMARY KEY (match_key)")
        with self.translate_errors():
            self.connection.execute(attach.format(inventory))
        self.execute(f"ALTER TABLE {table} DROP CONSTRAINT bound")
        # Until autovacuum has been by, the planner would scan the table for each list of keys.
        # A tenth of the usual sample is enough to prevent that.
        self.execute("SET LOCAL default_statistics_target = 10")
        self.execute(f"ANALYZE {table} (inventory, match_key)")

    def has_table(self, name: str) -> bool:
        # Not to_regclass, whose cache can be stale after waiting for a lock.
        query = "SELECT 1 FROM pg_class WHERE relname = :name AND pg_table_is_visible(oid)"
        return bool(self.fetch_value(query, name=name))

    def read_physical_identity(self) -> str | None:
        """`pg_restore` changes the table's OID or the cluster; a recovery changes the timeline."""
        query = """
            SELECT concat_ws('/', system_identifier, 'store_info'::regclass::oid,
                             left(pg_walfile_name(pg_current_wal_lsn()), 8))
            FROM pg_control_system()
        """
        # A standby, and some hosted services, refuse these functions.
        with suppress(StoreError):
            return str(self.fetch_value(query))
        return None

    def acquire_lock(self, name: str) -> None:
        self.execute("SELECT pg_advisory_xact_lock(:key)", key=_compute_lock_key(f"lock {name}"))

    @contextmanager
    def acquire_lease(self, name: str) -> Iterator[bool]:
        """Held by the session that writes, so a run that loses its lease cannot commit."""
        key = _compute_lock_key(f"lease {name}")
        is_acquired = self.fetch_value("SELECT pg_try_advisory_lock(:key)", key=key)
        try:
            yield is_acquired
        finally:
            if is_acquired:
                with suppress(StoreError):
                    self.execute("SELECT pg_advisory_unlock(:key)", key=key)

    def is_leased(self, name: str) -> bool:
        query = """
            SELECT count(*) FROM pg_locks l JOIN pg_database d ON d.oid = l.database
            WHERE locktype = 'advisory' AND d.datname = current_database()
              AND (classid::bigint << 32 | objid::bigint) = :key
        """
        return bool(self.fetch_value(query, key=_compute_lock_key(f"lease {name}")))

    def create_engine(self) -> Engine:
        from sqlalchemy import NullPool, create_engine

        return create_engine("postgresql+psycopg://", creator=self._connect, poolclass=NullPool)


def parse_store_url(url: str) -> dict[str, str]:
    """The URL as libpq's options."""
    try:
        options = conninfo_to_dict(re.sub(r"^\w+(\+\w+)?:", "postgresql:", url))
    except psycopg.Error:
        options = {}
    # A symbol in the password makes libpq read the rest of it as the host, port or database.
    host, port, database = (str(options.get(key, "")) for key in ("host", "port", "dbname"))
    is_misparsed = (
        "@" in host + database
        or not re.fullmatch(r"[\d,]*", port)
        or contains_credentials(f"{host} {database}")
    )
    if not options or is_misparsed:
        raise ConfigError(
            "The store's URL cannot be read. Write postgresql://user:password@host:5432/database, "
            "with symbols in the password percent-encoded or the password in a ${VARIABLE}."
        )
    register_secret(str(options.get("password", "")))
    return {key: str(value) for key, value in options.items()}


def _translate_sql(sql: str) -> str:
    sql = re.sub(r"\bNOT IN (:\w+)", r"<> ALL(\1)", sql.replace("%", "%%"))
    sql = re.sub(r"\bIN (:\w+)", r"= ANY(\1)", sql)
    return re.sub(r"(?<![:\w]):([a-z]\w*)", r"%(\1)s", sql)


def _adapt_parameters(parameters: Mapping[str, object]) -> dict[str, object]:
    return {name: _format_long_array(value) or value for name, value in parameters.items()}


def _format_long_array(value: object) -> str | None:
    """psycopg takes twenty times as long, because it adapts each element by itself."""
    if not (isinstance(value, list) and len(value) > 100 and set(map(type, value)) == {str}):
        return None
    escaped = "\0".join(value).replace("\\", "\\\\").replace('"', '\\"')
    if escaped.count("\0") >= len(value):
        return None  # psycopg refuses an element with a NUL.
    return '{"' + escaped.replace("\0", '","') + '"}'


def _get_partition_name(inventory: str) -> str:
    return f"coil_rows_{sha256(inventory.encode()).hexdigest()[:16]}"


def _compute_lock_key(name: str) -> int:
    return int.from_bytes(sha256(name.encode()).digest()[:8]) >> 1
