"""A staging table, accessed only through the user's statements."""

import re
import secrets
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import timedelta
from functools import partial
from itertools import batched

import polars as pl

from coil_assets.config.queue_reader import QueueReaderSettings
from coil_assets.databases.pages import Page, parse_unscaled_numbers
from coil_assets.databases.read_connection import ReadConnection
from coil_assets.databases.sql.statement import Statement, Value
from coil_assets.databases.write_connection import WriteConnection
from coil_assets.errors import ConfigError, DatabaseError
from coil_assets.pipeline.context import RunContext
from coil_assets.retry import RetryPolicy, call_with_retry
from coil_assets.sources.queue.marking import Key, PostReadExecutor
from coil_assets.sources.queue.rewriting import derive_select
from coil_assets.sources.queue.statements import DEFAULT_KEY_COLUMN, QueueStatements

_CONFLICT_PATTERN = r"serialize access|deadlock|record has changed|lost connection|gone away"


def generate_token() -> str:
    """Return a random token of 20 characters, which fits a narrow status column."""
    return f"tedi-{secrets.token_hex(8)[:15]}"


@contextmanager
def open_staging_table(run: RunContext, settings: QueueReaderSettings) -> Iterator[StagingTable]:
    name = settings.datasource_name
    write_connection = run.open_write_connection(name)
    with run.create_read_connection(name, settings.read_timeout) as read_connection:
        try:
            statements = QueueStatements.parse_settings(settings, write_connection)
        except ConfigError as error:
            raise run.sync.build_error(error) from None
        # Connect now, so that an outage is reported once and not by each statement.
        read_connection.call_adapter(lambda _: None)
        yield StagingTable(settings, statements, write_connection, read_connection)


class StagingTable:
    """Each method that writes returns its row count, or less than 0 if the driver reports none."""

    def __init__(
        self,
        settings: QueueReaderSettings,
        statements: QueueStatements,
        write_connection: WriteConnection,
        read_connection: ReadConnection,
    ) -> None:
        self.settings, self.statements = settings, statements
        self.read_connection, self._write_connection = read_connection, write_connection
        self.description = write_connection.description
        self._post_read = PostReadExecutor(write_connection, statements)
        # Every statement selects its rows by status, so it is safe to repeat.
        transient_pattern = write_connection.database.transient_errors
        retryable = re.compile(f"(?i:{_CONFLICT_PATTERN})|{transient_pattern}")
        self._retry_policy = RetryPolicy(
            max_attempts=20,
            initial_delay_seconds=0.02,
            max_delay_seconds=0.1,
            is_retryable=lambda error: bool(retryable.search(str(error))),
        )

    def claim_rows(self, token: str) -> int:
        timeout = _to_seconds(self.settings.pre_read_update_timeout)
        # At READ COMMITTED, `WHERE id IN (SELECT ... LIMIT 10)` waits for another reader's claim
        # and then overwrites its token.
        return self._run_transaction(
            "pre.read.update.sql",
            partial(
                self._write_connection.execute, self.statements.pre_read, {"p1": token}, timeout
            ),
            repeatable_read=True,
        )

    def read_claim(self, token: str) -> Generator[Page]:
        settings = self.settings
        pages = self.read_connection.read_typed_pages(
            self.statements.read, {"p1": token}, keeps_scale=not settings.output_inventory
        )
        # Keys are sorted and bound as numbers.
        keys = [
            *self.statements.key_columns,
            *settings.post_read_update_key_columns,
            DEFAULT_KEY_COLUMN,
        ]
        with _prefix_errors("read.sql"), closing(pages):
            yield from (parse_unscaled_numbers(page, keys) for page in pages)

    def mark_rows(self, token: str, status: str, keys: Sequence[Key] = ((),)) -> int:
        """Set the final status. Omit `keys` if the post-read statement has no key columns."""
        timeout = _to_seconds(self.settings.post_read_update_timeout)

        def mark_batch(batch: Sequence[Key]) -> int:
            return self._write_connection.call(
                lambda _: self._post_read.mark_keys(status, token, batch), timeout
            )

        batch_size = self.settings.post_read_update_batch_size
        return sum(
            self._run_transaction("post.read.update.sql", partial(mark_batch, batch))
            for batch in batched(dict.fromkeys(keys), batch_size, strict=False)
        )

    def execute_statement(
        self,
        setting: str,
        statement: Statement,
        values: Mapping[str, Value],
        timeout: timedelta | None,
    ) -> int:
        execute = self._write_connection.execute
        return self._run_transaction(
            setting, partial(execute, statement, values, _to_seconds(timeout))
        )

    def count_affected_rows(self, statement: Statement, values: Mapping[str, Value]) -> int | None:
        """Return an upper bound on the rows that `statement` would change, or None if unknown."""
        page = self.preview_affected_rows(statement, values, "COUNT(*)")
        return None if page is None else int(page.item())

    def preview_affected_rows(
        self, statement: Statement, values: Mapping[str, Value], select_list: str = "*"
    ) -> pl.DataFrame | None:
        query = derive_select(statement, self.read_connection.database.syntax, select_list)
        return self.try_derived_query(query, values) if query else None

    def try_derived_query(
        self, query: Statement, values: Mapping[str, Value]
    ) -> pl.DataFrame | None:
        """Return the first page, or None on an error: the user did not write `query`."""
        try:
            with closing(self.read_connection.read_pages(query, values)) as pages:
                return next(pages)
        except DatabaseError:
            return None

    def _run_transaction(
        self, setting: str, operation: Callable[[], int], *, repeatable_read: bool = False
    ) -> int:
        def run_attempt() -> int:
            with self._write_connection.begin_transaction(repeatable_read=repeatable_read):
                return operation()

        with _prefix_errors(setting):
            return call_with_retry(run_attempt, self._retry_policy)


def _to_seconds(timeout: timedelta | None) -> float | None:
    return timeout.total_seconds() if timeout else None


@contextmanager
def _prefix_errors(setting: str) -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        raise DatabaseError(f"{setting}: {error}") from None
