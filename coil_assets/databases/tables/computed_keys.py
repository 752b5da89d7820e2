"""Partial and expression unique indexes, which the database evaluates for given rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import batched, groupby
from operator import itemgetter
from typing import Any

import polars as pl

from coil_assets.databases.catalog import TableDefinition
from coil_assets.databases.sql.statement import Statement, Value
from coil_assets.databases.sql.table_names import unquote_name
from coil_assets.databases.sql.tokens import tokenize
from coil_assets.databases.tables.reads import Parts, bind_value
from coil_assets.databases.tables.table import Table
from coil_assets.databases.text_values import normalize_text, to_text
from coil_assets.errors import DatabaseError

type KeyValue = tuple[str, ...]

# SQLite allows 500 terms in a UNION.
_BATCH_ROWS = 200


class ComputedKey:
    """Iterates over the names of the columns that it depends on."""

    def __init__(
        self, table: Table, names: Iterable[str], expressions: Sequence[str], predicate: str | None
    ) -> None:
        """`names` are the columns whose values are known."""
        self._table, self._expressions, self._predicate = table, expressions, predicate or "1 = 1"
        spellings = {name.lower(): name for name in names}

        def find_columns(sql: str) -> list[str]:
            tokens = tokenize(sql, table.target.database.syntax)
            words = (unquote_name(token.text).lower() for token in tokens)
            return [spellings[word] for word in words if word in spellings]

        # In reverse, because a conditional expression has its condition before its value.
        self.value_columns = tuple(dict.fromkeys(find_columns(", ".join(expressions))[::-1]))
        self.columns = tuple(dict.fromkeys([*self.value_columns, *find_columns(self._predicate)]))
        self._values: dict[tuple[Any, ...], KeyValue | None] = {}
        self._is_evaluable = True

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def get_value(self, row: Mapping[str, Any]) -> KeyValue | None:
        """None if the index does not constrain `row`."""
        self.evaluate_rows([row])
        return self._values[self._get_inputs(row)]

    def evaluate_rows(self, rows: Iterable[Mapping[str, Any]]) -> None:
        """Cache the values of `rows`, with fewer queries than `get_value` needs."""
        unknown = {inputs for inputs in map(self._get_inputs, rows) if inputs not in self._values}
        self._values |= dict.fromkeys(unknown)
        for batch in batched(unknown, _BATCH_ROWS, strict=False):
            for index, value in self._read_values("row_index", *self._build_row_source(batch)):
                self._values[batch[index]] = value

    @cached_property
    def stored_values(self) -> set[KeyValue]:
        return {value for _, value in self._read_values("0", [self._table.quoted_name], {})}

    def _get_inputs(self, row: Mapping[str, Any]) -> tuple[Any, ...]:
        return tuple(row[name] for name in self.columns)

    def _build_row_source(self, batch: Sequence[tuple[Any, ...]]) -> tuple[Parts, dict[str, Value]]:
        """A derived table with the columns of the key, and the values to bind."""
        table, adapter = self._table, self._table.target.database
        rows = pl.DataFrame(batch, table.get_schema(self.columns), orient="row")
        columns = [table.columns[name] for name in self.columns]
        adapted_columns = map(table.to_python_values, rows, columns, strict=True)
        parts: Parts = []
        values: dict[str, Value] = {}
        for index, row in enumerate(zip(*adapted_columns, strict=True)):
            parts.append(f"{' UNION ALL ' if index else '('}SELECT {index} AS row_index")
            for column, value in zip(columns, row, strict=True):
                cast = adapter.get_parameter_type(column)
                before, after = ("CAST(", f" AS {cast})") if cast else ("", "")
                alias = adapter.quote_identifier(column.name)
                parts += [f", {before}", bind_value(values, value), f"{after} AS {alias}"]
        return [*parts, ") candidates"], values

    def _read_values(
        self, label: str, source: Parts, values: Mapping[str, Value]
    ) -> list[tuple[int, KeyValue]]:
        """Each indexed row of `source`, as its value of the SQL `label` and of the key."""
        if not self._is_evaluable:
            return []
        selected = ", ".join(f"({sql}) AS part_{i}" for i, sql in enumerate(self._expressions))
        statement = Statement(
            (f"SELECT {label} AS label, {selected} FROM ", *source, f" WHERE {self._predicate}")
        )
        try:
            pages = list(self._table.target.source.read_typed_pages(statement, values))
        except DatabaseError:
            # It needs an unknown column or refuses a value. The write then names any failed row.
            self._is_evaluable = False
            return []
        frames = (
            rows.with_columns(map(_normalize_part, rows.drop("label"))).drop_nulls()
            for rows, _ in pages
        )
        return [(row[0], row[1:]) for frame in frames for row in frame.iter_rows()]


def read_computed_keys(
    table: Table, definition: TableDefinition | None, names: Sequence[str]
) -> list[ComputedKey]:
    """Those that depend on any of the columns `names`."""
    if definition is None or definition.is_view:
        return []
    rows = table.target.source.call_adapter(lambda adapter: adapter.list_key_parts(definition.name))
    keys = []
    for _, group in groupby(rows, itemgetter(0)):
        _, expressions, predicates, computed_flags = zip(*group, strict=True)
        if predicates[0] or any(computed_flags):
            keys.append(ComputedKey(table, names, expressions, predicates[0]))
    return [key for key in keys if key.columns]


def _normalize_part(values: pl.Series) -> pl.Series:
    """The collation is unknown. Taking two values for one costs only a needless dependency."""
    text = to_text(values, hex_prefix="").str.to_lowercase().str.normalize("NFKD")
    return normalize_text(text.str.replace_all(r"\p{M}| +$", ""), pl.Decimal(scale=0))
