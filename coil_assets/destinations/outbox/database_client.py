"""Applies packages to a database server's tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import batched, groupby

import polars as pl

from coil_assets.config.publishing import PublishedTable
from coil_assets.databases.tables.table import Table
from coil_assets.databases.write_connection import RefusedRowsError
from coil_assets.destinations.outbox.bookmark import get_comparison_part
from coil_assets.destinations.outbox.key_collisions import split_colliding_rows
from coil_assets.destinations.outbox.messages import (
    OutboxMessage,
    RefusedPackageError,
    ServerClient,
)
from coil_assets.destinations.outbox.net_rows import PACKAGE_ID, build_net_changes
from coil_assets.destinations.outbox.server_tables import ServerTables
from coil_assets.destinations.table.net_changes import (
    RefusedChangesError,
    TableChanges,
    list_ordered_tables,
    write_net_changes,
)
from coil_assets.destinations.table.rewritten_rows import RewrittenRows
from coil_assets.pipeline.batches import METADATA
from coil_assets.store.repositories.bookmarks import TableScope
from coil_assets.store.repositories.published_rows import PublishedRowRepository

_MAX_BATCH_PACKAGES = 125
_MAX_QUOTED_KEYS = 5
_NO_TABLE_RESPONSE = "There is no table yet, so nothing to delete."


class DatabaseClient(ServerClient):
    """An ordered table is one whose constraints may allow its changes only in a certain order."""

    def __init__(
        self, tables: ServerTables, published_tables: Sequence[PublishedTable], due_parts: set[str]
    ) -> None:
        """Adds to `due_parts` each comparison that is needed to list rejects."""
        self._run, self._tables, self._due_parts = tables.run, tables, due_parts
        self._published = {table.published_name.lower(): table for table in published_tables}
        self._ordered_tables: dict[str, Table] = {}
        self._warnings: list[str] = []

    def inspect_server(self) -> None:
        tables = {
            name: table
            for name, published in self._published.items()
            if (table := self._tables.find_published_table(published))
        }
        ordered = list_ordered_tables(
            list(tables.values()), cascades_deletes=self._tables.server.cascade_deletes
        )
        self._ordered_tables = {name: table for name, table in tables.items() if table in ordered}

    def split_batches(self, messages: Iterator[OutboxMessage]) -> Iterator[list[OutboxMessage]]:
        """The ordered tables' packages come last and together: only their sum is a valid state."""
        ordered_batch: list[OutboxMessage] = []
        keys_by_table: dict[str, tuple[str, ...]] = {}
        for (table, keys, *_), group in groupby(messages, _get_shape):
            if table not in self._ordered_tables:
                yield from map(list, batched(group, _MAX_BATCH_PACKAGES, strict=False))
                continue
            if keys_by_table.setdefault(table, keys) != keys:
                yield ordered_batch
                ordered_batch, keys_by_table = [], {table: keys}
            ordered_batch += group
        if ordered_batch:
            yield ordered_batch

    def send_batch(self, messages: Sequence[OutboxMessage]) -> str:
        self._warnings = []
        if messages[0].table.lower() in self._ordered_tables:
            self._write_ordered_tables(messages)
        elif table := self._tables.prepare_table(messages[0]):
            self._write_table(table, messages)
        else:
            return _NO_TABLE_RESPONSE
        self._run.report.add_warnings(self._warnings)
        return " ".join(["Applied.", *self._warnings])

    def _write_table(self, table: Table, messages: Sequence[OutboxMessage]) -> None:
        first = messages[0]
        rows = table.cast_exact(pl.concat((message.rows for message in messages), rechunk=True))
        if not first.is_deletion:
            rows = self._screen_upserts(table, rows, first)
        with table.target.begin_transaction():
            (table.delete_rows if first.is_deletion else table.upsert_rows)(rows)
            # A sender that has lost the store has lost its lease, and may have been overtaken.
            self._run.store.require_connection()
        if not first.is_deletion:
            self._record_rewrites(table, rows)

    def _write_ordered_tables(self, messages: Sequence[OutboxMessage]) -> None:
        # A table without changes is included, so that no cascade deletes its rows.
        changes = [
            self._plan_net_changes(table, [m for m in messages if m.table.lower() == name])
            for name, table in self._ordered_tables.items()
        ]
        self._run.store.require_connection()
        try:
            write_net_changes(changes, cascades_deletes=self._tables.server.cascade_deletes)
        except RefusedChangesError as error:
            package_ids = error.rows.get_column(PACKAGE_ID, default=pl.Series([None])).drop_nulls()
            raise RefusedPackageError(next(iter(package_ids), messages[0].id), error) from None
        except RefusedRowsError as error:
            # Bisecting would apply states that the source never had.
            raise RefusedPackageError(messages[0].id, error) from None
        for written in changes:
            if not written.upserts.is_empty():
                self._record_rewrites(written.table, written.upserts)

    def _record_rewrites(self, table: Table, rows: pl.DataFrame) -> None:
        """So that the next comparison does not send a row again for what a trigger did to it."""
        rewritten = RewrittenRows(self._run.store, table, rows.drop(METADATA).columns)
        rows = rows.filter(pl.struct(table.build_key_expressions()).is_last_distinct())
        self._warnings += rewritten.restore_rows(rows)

    def _plan_net_changes(self, table: Table, messages: Sequence[OutboxMessage]) -> TableChanges:
        if not messages:
            return build_net_changes(table, [])
        upserts = [message for message in messages if not message.is_deletion]
        latest = (upserts or messages)[-1]
        table = self._tables.prepare_table(latest) or table
        changes = build_net_changes(table, messages)
        if changes.upserts.is_empty():
            return changes
        return replace(changes, upserts=self._screen_upserts(table, changes.upserts, latest))

    def _screen_upserts(
        self, table: Table, rows: pl.DataFrame, message: OutboxMessage
    ) -> pl.DataFrame:
        """The rows that may be written. Warns of the columns and rows that are left out."""
        self._warnings += get_missing_column_warnings(table, message.rows.columns)
        scope = TableScope(self._tables.scope.publication, message.table.lower())
        published = self._published.get(scope.table)
        if published and published.is_coils:
            # Two spellings of a coil's id are the same coil.
            return rows.filter(pl.struct(table.build_key_expressions()).is_last_distinct())
        repository = PublishedRowRepository(self._run.store, scope)
        rows, colliding_keys = split_colliding_rows(table, rows, message.keys, repository)
        if colliding_keys:
            self._warnings.append(
                f"{table.name} on {table.target.connection.name} cannot tell "
                f"{len(colliding_keys):,} key(s) from others, so their rows are left out: "
                f"{', '.join(colliding_keys[:_MAX_QUOTED_KEYS])}."
            )
            self._due_parts.add(get_comparison_part(message.table, self._tables.server))
        return rows


def get_missing_column_warnings(table: Table, source_columns: Sequence[str]) -> list[str]:
    if missing := [name for name in source_columns if not table.has_column(name)]:
        return [
            f"{table.name} on {table.target.connection.name} lacks the column(s) "
            f"{', '.join(missing)}, which are left out. To fill them, add them and reset the job."
        ]
    return []


def _get_shape(message: OutboxMessage) -> tuple[str, tuple[str, ...], object]:
    """Packages of one shape can be concatenated."""
    layout = (message.is_deletion, message.rows.schema, message.schema)
    return message.table.lower(), message.keys, layout
