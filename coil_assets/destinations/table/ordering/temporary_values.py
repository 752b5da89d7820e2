"""Finds values that a row can hold for a moment, while its unique value passes to another row."""

import string
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from datetime import timedelta
from itertools import chain
from random import Random
from typing import Any
from uuid import UUID

import polars as pl

from coil_assets.databases.catalog import ForeignKey
from coil_assets.databases.columns import Column
from coil_assets.databases.tables.catalog import find_table
from coil_assets.databases.tables.computed_keys import ComputedKey
from coil_assets.databases.types import NUMERIC_CATEGORIES, TypeCategory
from coil_assets.destinations.table.ordering.changes import Change
from coil_assets.destinations.table.ordering.constraints import (
    ConstrainedTable,
    Row,
    UniqueKey,
    UniqueValue,
)

_ROUNDS = 16
_CANDIDATES_PER_ROUND = 32
_ALPHABETS = (string.digits, string.ascii_uppercase, string.ascii_lowercase)


def choose_temporary_column(change: Change, key: UniqueKey) -> str:
    """The column of `key` in which a temporary value for `change.old` disturbs least."""
    table = change.table

    def rank_influence(name: str) -> tuple[bool, ...]:
        """Not every column of a computed key changes its value."""
        if not isinstance(key, ComputedKey):
            return ()
        is_null = (change.old or {})[name] is None
        return is_null, name not in key.value_columns, not change.alters_columns([name])

    def rank_column(name: str) -> tuple[bool, ...]:
        column = table.table.columns[name]
        return (
            column.is_insert_only,
            *rank_influence(name),
            name in table.table.keys,
            table.is_referenced(name),
            not column.nullable,
            table.find_foreign_key(name) is not None,
            column.category in (TypeCategory.BOOLEAN, TypeCategory.OTHER),
        )

    return min(key, key=rank_column)


class TemporaryValues:
    def __init__(self, taken_values: Collection[UniqueValue]) -> None:
        """`taken_values` are those that the changes give to rows."""
        self._taken_values = taken_values
        self._reserved: set[UniqueValue] = set()
        # Remembered, so that many swaps need one lookup.
        self._unstored: set[UniqueValue] = set()
        self._earlier_values: dict[tuple[ConstrainedTable, str], list[Any]] = defaultdict(list)
        self._parent_inserts: list[Change] = []
        self._random = Random(0)

    def release_values(self) -> list[Change]:
        """Returns the inserts of the temporary parent rows that the reserved values refer to."""
        inserts, self._parent_inserts = self._parent_inserts, []
        self._reserved.clear()
        return inserts

    def reserve_values(self, table: ConstrainedTable, row: Row) -> None:
        """Also for a row that follows its parent's temporary value, which no lookup can find."""
        keys = {*table.unique_keys, tuple(table.table.keys)}
        self._reserved.update(filter(None, (table.get_unique_value(row, key) for key in keys)))

    def reserve_row(self, table: ConstrainedTable, row: Row, name: str) -> Row | None:
        """`row` with a value in the column `name` that violates no unique key, if there is one."""
        column = table.table.columns[name]
        if column.nullable and not (table.is_referenced(name) or name in table.table.keys):
            rows: list[Row] = [{**row, name: None}]
            for key in table.unique_keys:
                if isinstance(key, ComputedKey) and name in key.columns:
                    rows = self._exclude_used_rows(table, key, row, rows)
            if rows:
                self.reserve_values(table, rows[0])
                return rows[0]
        if row[name] is None:
            return None
        if foreign_key := table.find_foreign_key(name):
            parent_values = _read_parent_values(table, foreign_key, name)
            temporary_row = self._reserve_candidate(table, row, name, parent_values)
            if temporary_row := temporary_row or self._reserve_parent_copy(table, row, name):
                return temporary_row
        candidates = (self._vary_values(column, row[name], index) for index in range(_ROUNDS))
        return self._reserve_candidate(table, row, name, candidates)

    def _reserve_candidate(
        self, table: ConstrainedTable, row: Row, name: str, candidates: Iterable[pl.Series]
    ) -> Row | None:
        earlier_values = self._earlier_values[table, name]
        recent_values = earlier_values[-_CANDIDATES_PER_ROUND:]
        keys = [key for key in {*table.unique_keys, tuple(table.table.keys)} if name in key]
        for values in chain([recent_values], (_cast_values(table, name, v) for v in candidates)):
            rows: list[Row] = [{**row, name: value} for value in values]
            for key in keys:
                rows = self._exclude_used_rows(table, key, row, rows)
            if rows:
                self.reserve_values(table, rows[0])
                if values is not recent_values:
                    earlier_values += (candidate[name] for candidate in rows)
                return rows[0]
        return None

    def _reserve_parent_copy(self, table: ConstrainedTable, row: Row, name: str) -> Row | None:
        """Every parent row is in use, so copy `row`'s own. Only a table of the set is written."""
        reference = next((key for key in table.outgoing if key.columns == (name,)), None)
        if reference is None or self._parent_inserts or reference.parent is table:
            return None
        parent, [parent_name] = reference.parent, reference.parent_columns
        if parent.find_foreign_key(parent_name):
            return None
        key = pl.DataFrame({parent_name: [row[name]]}).cast(parent.table.get_schema([parent_name]))
        stored = parent.table.with_keys([parent_name]).find_rows(key, parent.inserted_columns)
        copy: Row | None = next(stored.iter_rows(named=True), None)
        if copy is None:
            return None
        unique_keys = {*parent.unique_keys, tuple(parent.table.keys)}
        removal = Change(parent, copy, None)
        for column in {choose_temporary_column(removal, columns) for columns in unique_keys}:
            if copy is None or parent.find_foreign_key(column):
                return None
            copy = self.reserve_row(parent, copy, column)
        if copy is None:
            return None
        self._parent_inserts.append(Change(parent, None, copy, pl.DataFrame([copy], stored.schema)))
        value = pl.Series([copy[parent_name]]).cast(table.table.columns[name].dtype)
        return {**row, name: value.item()}

    def _exclude_used_rows(
        self, table: ConstrainedTable, key: UniqueKey, current: Row, rows: list[Row]
    ) -> list[Row]:
        """`rows` are variations of `current`."""
        if isinstance(key, ComputedKey):
            key.evaluate_rows(rows)
        pairs = [
            (row, value)
            for row in rows
            if (value := table.get_unique_value(row, key)) not in self._reserved
            and value not in self._taken_values
        ]
        if isinstance(key, ComputedKey):
            own_value = table.get_unique_value(current, key)
            return [
                row
                for row, value in pairs
                if value is None or value == own_value or value[2] not in key.stored_values
            ]
        if unknown := {value: row for row, value in pairs if value and value not in self._unstored}:
            lookup = pl.DataFrame(list(unknown.values()), table.table.get_schema(key))
            stored = table.table.with_keys(key).find_rows(lookup, key).to_dicts()
            self._unstored |= unknown.keys() - {table.get_unique_value(row, key) for row in stored}
        return [row for row, value in pairs if value is None or value in self._unstored]

    def _vary_values(self, column: Column, current: Any, round_index: int) -> pl.Series:
        """Values like `current`, which a CHECK constraint is likeliest to accept.

        They stray further in each round. Numbers and times first increase, then decrease.
        """
        native = column.to_python_values(pl.Series([current], dtype=column.dtype))[0]
        sign, level = (1, round_index) if round_index < _ROUNDS // 2 else (-1, round_index % 8)
        values = (
            self._vary_value(column, native, sign, level) for _ in range(_CANDIDATES_PER_ROUND)
        )
        return pl.Series(list(values), strict=False)

    def _vary_value(self, column: Column, value: Any, sign: int, level: int) -> Any:
        random = self._random
        offset = sign * random.randint(1, 16 ** (level + 1))
        if column.category is TypeCategory.UUID:
            return str(UUID(int=random.getrandbits(128), version=4))
        if isinstance(value, bool):
            return not value
        if isinstance(value, bytes):
            return random.randbytes(max(len(value), 1))
        if isinstance(value, str):
            # Letters and digits are replaced by their like, until that has failed several times.
            if sign < 0:
                return "".join(random.choices(string.ascii_uppercase + string.digits, k=level + 1))
            alphabets = (next((a for a in _ALPHABETS if char in a), char) for char in value)
            return "".join(map(random.choice, alphabets))
        if column.category in NUMERIC_CATEGORIES:
            return value + offset
        if column.category is TypeCategory.TIME:
            return f"{random.randrange(24):02}:{random.randrange(60):02}:00"
        try:
            return value + timedelta(days=offset)
        except OverflowError:
            return None


def _cast_values(table: ConstrainedTable, name: str, values: pl.Series) -> list[Any]:
    """Those that the column can hold."""
    rows, reasons = table.table.cast_rows(values.to_frame(name))
    rows = rows if reasons is None else rows.filter(reasons.is_null())
    return rows.to_series().drop_nulls().to_list()


def _read_parent_values(
    table: ConstrainedTable, foreign_key: ForeignKey, column: str
) -> Iterator[pl.Series]:
    """The values that the foreign key allows in `column`."""
    target = table.table.target
    index = [name.lower() for name in foreign_key.columns].index(column.lower())
    name = ".".join(map(target.database.quote_identifier, foreign_key.referenced_table))
    if parent := find_table(target, name, [foreign_key.referenced_columns[index]]):
        with closing(parent.read_pages(parent.keys)) as pages:
            # Read whole, because the caller's lookups use the same session.
            values = [page.to_series() for page in pages]
        yield from values
