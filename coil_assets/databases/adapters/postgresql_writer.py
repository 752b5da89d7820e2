"""Writes a PostgreSQL table by COPY: directly, or into a temporary table that is joined to it."""

from collections.abc import Callable, Mapping, Sequence
from io import BytesIO
from typing import Any
from zlib import crc32

import polars as pl
import sqlalchemy as sa

from coil_assets.binary_copy import write_binary
from coil_assets.databases.adapters.postgresql_values import to_binary_values
from coil_assets.databases.adapters.table_writer import (
    NEW_KEY_PREFIX,
    Operation,
    StatementBuilder,
    TableWriter,
    WritePart,
)
from coil_assets.databases.columns import Column
from coil_assets.databases.write_connection import RefusedRowsError

# Below this, a temporary table costs more than it saves.
_MIN_STAGED_ROWS = 20
# Below this, converting the values and importing the encoder cost more than they save.
_MIN_BINARY_ROWS = 1000
# COPY refuses a view, and a table whose row-level security applies to this login.
_SUPPORTS_COPY = """
    SELECT relkind <> 'v' AND NOT row_security_active(oid) FROM pg_class WHERE oid = %s::regclass
"""
_HAS_ROW_SECURITY = "SELECT row_security_active(%s::regclass)"
_TRIGGERS = "SELECT 1 FROM pg_trigger WHERE tgrelid = %s::regclass AND NOT tgisinternal"
_SEQUENCES = """
    SELECT a.attname, s.seqrelid::regclass::text
    FROM pg_attribute a JOIN pg_sequence s
      ON s.seqrelid = pg_get_serial_sequence(a.attrelid::regclass::text, a.attname)::regclass
    WHERE a.attrelid = %s::regclass AND a.attnum > 0 AND NOT a.attisdropped AND s.seqincrement > 0
      AND has_sequence_privilege(s.seqrelid, 'UPDATE')
      AND has_sequence_privilege(s.seqrelid, 'SELECT, USAGE')
"""
_ADVANCE_SEQUENCE = """
    SELECT setval(seqrelid, least(%(value)s, seqmax)) FROM pg_sequence
    WHERE seqrelid = %(name)s::regclass
      AND %(value)s > coalesce(pg_sequence_last_value(seqrelid), seqstart - 1)
"""


class PostgresTableWriter(TableWriter):
    def __init__(
        self,
        table: sa.TableClause,
        columns: Mapping[str, Column],
        keys: Sequence[str],
        adapt_values: Callable[[pl.Series, Column], list[Any]],
        encode_values: Callable[[pl.Series, Column], pl.Series],
    ) -> None:
        super().__init__(table, columns, keys, adapt_values)
        self._encode_values = encode_values
        self._supports_copy: bool | None = None
        self._sequences: dict[str, str] | None = None

    def insert_rows(self, connection: sa.Connection, rows: pl.DataFrame) -> int:
        target = _format_target(connection, self._table, rows.columns)
        if self._supports_copy is None:
            self._supports_copy = self._query_catalog(connection, _SUPPORTS_COPY).scalar()
        if self._supports_copy:
            self._copy_rows(connection, self._table, rows)
        else:
            markers = ", ".join(["%s"] * rows.width)
            connection.exec_driver_sql(
                f"INSERT INTO {target} OVERRIDING SYSTEM VALUE VALUES ({markers})",
                [tuple(row.values()) for row in self._build_arguments(rows, rows.columns)],
            )
        self._advance_sequences(connection, rows)
        return rows.height

    def update_rows(self, connection: sa.Connection, rows: pl.DataFrame) -> int:
        row_count = super().update_rows(connection, rows)
        self._require_none_skipped(connection, Operation.UPDATE, rows, row_count)
        return row_count

    def delete_rows(self, connection: sa.Connection, rows: pl.DataFrame) -> int:
        row_count = super().delete_rows(connection, rows)
        self._require_none_skipped(connection, Operation.DELETE, rows, row_count)
        return row_count

    def write_in_order(
        self, connection: sa.Connection, operation: Operation, rows: pl.DataFrame
    ) -> int:
        """A join with staged rows has no order, so each slice is too small to be staged."""
        if operation is Operation.INSERT:
            return self.insert_rows(connection, rows)
        write = super().write_in_order
        slices = rows.iter_slices(_MIN_STAGED_ROWS - 1)
        return sum(write(connection, operation, part) for part in slices)

    def write_simultaneously(self, connection: sa.Connection, parts: Sequence[WritePart]) -> None:
        """As one statement, because foreign keys are checked, and cascade, at a statement's end."""
        statements: list[str] = []
        arguments: list[list[str | None]] = []
        for writer, operation, rows in parts:
            assert isinstance(writer, PostgresTableWriter)
            sql = writer._build_array_statement(connection, operation, rows, arguments)
            statements.append(f"part_{len(statements)} AS ({sql} RETURNING 1)")
            if operation is Operation.INSERT:
                writer._advance_sequences(connection, rows)
        counts = ", ".join(f"(SELECT count(*) FROM part_{index})" for index in range(len(parts)))
        sql = f"WITH {', '.join(statements)} SELECT {counts}"
        row_counts = connection.exec_driver_sql(sql, [tuple(arguments)]).one()
        for (writer, operation, rows), row_count in zip(parts, row_counts, strict=True):
            assert isinstance(writer, PostgresTableWriter)
            writer._require_none_skipped(connection, operation, rows, row_count)

    def may_have_triggers(self, connection: sa.Connection) -> bool:
        return bool(self._query_catalog(connection, _TRIGGERS).all())

    def _require_none_skipped(
        self, connection: sa.Connection, operation: Operation, rows: pl.DataFrame, row_count: int
    ) -> None:
        """An UPDATE or DELETE skips, without an error, a row that a policy only lets it read."""
        if row_count >= rows.height or operation is Operation.INSERT:
            return
        if not self._query_catalog(connection, _HAS_ROW_SECURITY).scalar():
            return
        arguments: list[list[str | None]] = []
        sql = self._build_array_statement(connection, None, rows[list(self._keys)], arguments)
        match_count = connection.exec_driver_sql(sql, [tuple(arguments)]).scalar_one()
        if match_count > (row_count if operation is Operation.UPDATE else 0):
            action = operation.name.lower()
            reason = f"row-level security does not let this login {action} the row"
            raise RefusedRowsError(self._table.fullname, reason)

    def _query_catalog(self, connection: sa.Connection, sql: str) -> sa.CursorResult[Any]:
        name = connection.dialect.identifier_preparer.format_table(self._table)
        return connection.exec_driver_sql(sql, (name.replace("%%", "%"),))

    def _build_array_statement(
        self,
        connection: sa.Connection,
        operation: Operation | None,
        rows: pl.DataFrame,
        arguments: list[list[str | None]],
    ) -> str:
        """It takes each column as an array of text, which is appended to `arguments`.

        With no `operation`, it counts the rows that have these keys.
        """
        preparer = connection.dialect.identifier_preparer
        aliases = [f"value_{index}" for index in range(rows.width)]
        casts, assignments, conditions = [], [], []
        for values, alias in zip(rows, aliases, strict=True):
            column = self._columns[values.name.removeprefix(NEW_KEY_PREFIX)]
            arguments.append(self._encode_values(values, column).cast(pl.String).to_list())
            casts.append(f"CAST(s.{alias} AS {column.type.declaration.replace('%', '%%')})")
            name = preparer.quote(column.name)
            if values.name not in self._keys:
                assignments.append(f"{name} = {casts[-1]}")
            else:
                operator = "IS NOT DISTINCT FROM" if values.has_nulls() else "="
                conditions.append(f"t.{name} {operator} {casts[-1]}")
        source = f"unnest({', '.join(['%s::text[]'] * rows.width)}) s ({', '.join(aliases)})"
        if operation is Operation.INSERT:
            target = _format_target(connection, self._table, rows.columns)
            select = f"SELECT {', '.join(casts)} FROM {source}"
            return f"INSERT INTO {target} OVERRIDING SYSTEM VALUE {select}"
        table, where = preparer.format_table(self._table), " AND ".join(conditions)
        if operation is None:
            return f"SELECT count(*) FROM {table} t, {source} WHERE {where}"
        if operation is Operation.DELETE:
            return f"DELETE FROM {table} t USING {source} WHERE {where}"
        return f"UPDATE {table} t SET {', '.join(assignments)} FROM {source} WHERE {where}"

    def _advance_sequences(self, connection: sa.Connection, rows: pl.DataFrame) -> None:
        """Otherwise the next insert that leaves a serial column to its default would collide."""
        if self._sequences is None:
            self._sequences = dict(map(tuple, self._query_catalog(connection, _SEQUENCES)))
        for name in self._sequences.keys() & set(rows.columns):
            if (max_value := rows[name].cast(pl.Int64, strict=False).max()) is not None:
                arguments = {"name": self._sequences[name], "value": max_value}
                connection.exec_driver_sql(_ADVANCE_SEQUENCE, arguments)

    def _execute_by_key(
        self, connection: sa.Connection, rows: pl.DataFrame, build_statement: StatementBuilder
    ) -> int:
        if rows.height < _MIN_STAGED_ROWS:
            return super()._execute_by_key(connection, rows, build_statement)
        select = sa.select(*(self._table.c[name] for name in rows.columns)).compile(connection)
        name = f"coil_sync_{crc32(str(select).encode()):08x}"
        staged = sa.table(name, *map(sa.column, rows.columns))
        new = {column.name: column for column in staged.c}
        row_count = 0
        for group, where in self._group_by_null_keys(rows, new):
            connection.exec_driver_sql(
                f"CREATE TEMPORARY TABLE {name} ON COMMIT DROP AS {select} WITH NO DATA"
            )
            self._copy_rows(connection, staged, group)
            # Without statistics, the planner expects thousands of rows and may scan the target.
            first_key = connection.dialect.identifier_preparer.quote(self._keys[0])
            connection.exec_driver_sql(f"ANALYZE {name} ({first_key})")
            row_count += connection.execute(build_statement(new, where)).rowcount
            connection.exec_driver_sql(f"DROP TABLE {name}")
        return row_count

    def _copy_rows(
        self, connection: sa.Connection, table: sa.TableClause, rows: pl.DataFrame
    ) -> None:
        target = _format_target(connection, table, rows.columns).replace("%%", "%")
        cursor: Any = connection.connection.cursor()
        is_utf8 = cursor.connection.info.encoding == "utf-8"
        native = self._to_binary_rows(rows) if is_utf8 else None
        copy_format = "csv" if native is None else "binary"
        with cursor, cursor.copy(f"COPY {target} FROM STDIN (FORMAT {copy_format})") as copy:
            if native is not None:
                write_binary(copy, native)
                return
            csv = self._format_csv(rows)
            # The driver encodes text, and sends bytes as they are.
            copy.write(csv if is_utf8 else csv.decode())

    def _to_binary_rows(self, rows: pl.DataFrame) -> pl.DataFrame | None:
        if rows.height < _MIN_BINARY_ROWS:
            return None
        columns = []
        for values in rows:
            if (native := to_binary_values(values, self._columns[values.name].type)) is None:
                return None
            columns.append(native)
        return pl.DataFrame(columns)

    def _format_csv(self, rows: pl.DataFrame) -> bytes:
        encoded = pl.DataFrame(
            [self._encode_values(values, self._columns[values.name]) for values in rows]
        )
        csv = BytesIO()
        # Alone on a line and unquoted, `\.` would end the data.
        encoded.write_csv(
            csv, include_header=False, quote_style="non_numeric" if rows.width == 1 else None
        )
        return csv.getvalue()


def _format_target(connection: sa.Connection, table: sa.TableClause, names: Sequence[str]) -> str:
    """`table (a, b)`, with each `%` doubled."""
    preparer = connection.dialect.identifier_preparer
    return f"{preparer.format_table(table)} ({', '.join(map(preparer.quote, names))})"
