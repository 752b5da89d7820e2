"""One table of an outside database, read and written by key as Polars frames.

    table = find_table(target, "materials", ["plant", "code"], page.schema)
    rows = table.cast_exact(page.rows)    # The target's names and types, or an error.
    with target.begin_transaction():
        table.upsert_rows(rows)

The methods that write or find rows take frames from `cast_exact` or `cast_rows`. A NULL key
matches NULL. Reads use another session, so they do not see an open transaction's writes.
"""

from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl
import sqlalchemy as sa

from coil_assets.databases.columns import Column
from coil_assets.databases.pages import get_result_name
from coil_assets.databases.result_columns import match_columns
from coil_assets.databases.sql.statement import Statement
from coil_assets.databases.tables.reads import build_key_lookups, record_padded_widths
from coil_assets.databases.tables.row_casting import cast_rows, cast_to_nearest
from coil_assets.databases.tables.value_casting import normalize_json
from coil_assets.databases.tables.widening import can_hold, merge_exact_types
from coil_assets.databases.text_values import (
    decode_json_rows,
    encode_text_rows,
    map_to_text,
    normalize_non_finite,
    normalize_text,
    strip_trailing_zeros,
)
from coil_assets.databases.types import ResultSchema, TypeCategory
from coil_assets.databases.write_connection import RefusedRowsError, WriteConnection
from coil_assets.errors import ConfigError, DatabaseError, suggest_name

_MAX_RANGE_KEYS = 1000
_STORED = "\x1f"


class Table:
    def __init__(
        self,
        target: WriteConnection,
        table: sa.TableClause,
        columns: Sequence[Column],
        keys: Sequence[str],
        dialect: sa.Dialect,
        *,
        is_managed: bool,
        create: Callable[[], Table] | None = None,
        pending_names: Collection[str] = (),
    ) -> None:
        """Made by `find_table` and `design_table`. A designed table has `create`."""
        self.target, self.name = target, table.fullname
        # Whether Coil Sync created it, and so may alter it.
        self.is_managed = is_managed
        # Those that can be written.
        self.columns = {column.name: column for column in columns if not column.is_generated}
        self.generated_names = [column.name for column in columns if column.is_generated]
        self.keys = [self.get_column_name(key) for key in keys]
        self.columns |= {key: _as_key_column(self.columns[key]) for key in self.keys}
        self._table, self._dialect, self._create = table, dialect, create
        # Columns that are only planned, and so are read as NULL.
        self._pending_names = pending_names
        # For values that have already been converted from the source's.
        self._stored_columns = {
            name: _as_stored_column(column, name in self.keys)
            for name, column in self.columns.items()
        }
        self._padded_widths: dict[str, set[int]] | None = None
        # Not `target.database`, which a reconnection replaces: this one has read the catalogue.
        self._adapter = target.database
        self.writer = self._adapter.create_table_writer(table, self.columns, self.keys)

    @property
    def exists(self) -> bool:
        return self._create is None

    @property
    def quoted_name(self) -> str:
        return ".".join(map(self._quote_name, filter(None, [self._table.schema, self._table.name])))

    @property
    def has_inexact_key(self) -> bool:
        return any(self.columns[key].is_inexact_key for key in self.keys)

    @property
    def trimming_keys(self) -> list[str]:
        """The key columns in which two of the source's keys, such as `x` and `x `, become one."""
        return [key for key in self.keys if self.columns[key].may_trim_padding]

    def find_trimmable_rows(self, rows: pl.DataFrame) -> pl.Series:
        """Which cast `rows` may have lost trailing spaces of their key."""
        is_trimmable = pl.repeat(False, rows.height, eager=True)
        for key in self.trimming_keys:
            column_type = self.columns[key].type
            min_length = 0 if column_type.is_padded else column_type.size
            is_trimmable |= (rows[key].str.len_chars() >= min_length).fill_null(False)
        return is_trimmable

    def with_keys(self, keys: Sequence[str]) -> Table:
        """The same table, for `find_rows` by other columns. They need not be unique."""
        table = copy(self)
        table.keys, table._padded_widths = list(keys), {}
        return table

    def may_have_triggers(self) -> bool:
        with self.target.begin_transaction():
            return self.target.call(self.writer.may_have_triggers)

    def create_table(self) -> Table:
        """The table as the database has it. One that was only designed is created now."""
        return self._create() if self._create else self

    def get_column_name(self, name: str) -> str:
        """The table's own spelling of a name that is given in any case."""
        for own in sorted(self.columns, key=lambda own: own != name):
            if own.lower() == name.lower():
                return own
        raise ConfigError(f"{self.name} has no column {name}. {suggest_name(name, self.columns)}")

    def has_column(self, name: str) -> bool:
        """In any case. A generated column counts."""
        return name.lower() in map(str.lower, [*self.columns, *self.generated_names])

    def get_schema(self, names: Sequence[str]) -> pl.Schema:
        return pl.Schema({name: self.columns[name].dtype for name in names})

    def cast_rows(
        self,
        rows: pl.DataFrame,
        tolerances: Mapping[str, float] | None = None,
        uncast_names: Collection[str] = (),
    ) -> tuple[pl.DataFrame, pl.Series | None]:
        """For a source's rows with the table's names. Also returns why any cannot be held."""
        return cast_rows(rows, self.columns, tolerances, uncast_names)

    def cast_exact(self, page: pl.DataFrame) -> pl.DataFrame:
        """The columns that pair by name in any case. Raises if a value cannot arrive exactly."""
        names = match_columns(page.columns, self.keys, self.columns)
        rows, reasons = self.cast_rows(
            pl.DataFrame({own: page[name] for own, name in names.items()})
        )
        if reasons is not None:
            raise RefusedRowsError(self.name, reasons.drop_nulls()[0].rstrip("."))
        return rows

    def decode_rows(self, rows_json: pl.Series, names: Sequence[str]) -> pl.DataFrame:
        """The columns `names` of this table's rows in the change log."""
        rows = decode_json_rows(rows_json, self.get_schema(names))
        return cast_to_nearest(rows, self._stored_columns)[0]

    def build_key_expressions(self, prefix: str = "") -> list[pl.Expr]:
        """The key as it is matched: without scale, nor padding or letter case unless they count."""

        def normalize_key(column: Column) -> pl.Expr:
            key = pl.col(prefix + column.name)
            if column.compares_scale:
                return strip_trailing_zeros(key)
            if column.category is TypeCategory.JSON and column.type.keeps_scale:
                normalize = partial(map_to_text, convert=normalize_json)
                return key.map_batches(normalize, pl.String, is_elementwise=True)
            key = key.str.strip_chars_end(" ") if column.ignores_padding else key
            return key.str.to_lowercase() if column.ignores_case else key

        return [normalize_key(self.columns[key]) for key in self.keys]

    def read_pages(
        self, names: Sequence[str], uncast_names: Collection[str] = ()
    ) -> Generator[pl.DataFrame]:
        """Every row, in pages. `uncast_names` keep the types in which they were read."""
        if self.exists:
            self._padded_widths = {}
            for page in self._read_pages(
                Statement((self._build_select(names),)), {}, names, uncast_names
            ):
                record_padded_widths(self._padded_widths, page, self._list_padded_keys())
                yield page

    def find_rows(
        self, keys: pl.DataFrame, names: Sequence[str], condition: str = ""
    ) -> pl.DataFrame:
        """The rows that have these keys. `names` must include the key's columns.

        `condition` is SQL that the rows must also satisfy. In it, this table's alias is `t`.
        """
        pages = [pl.DataFrame(schema=self.get_schema(names))]
        key_expressions = self.build_key_expressions()
        keys = keys.select(self.keys).filter(pl.struct(key_expressions).is_first_distinct())
        if not self.exists or keys.is_empty():
            return pages[0]
        select, widths = self._build_select(names), self._get_padded_widths(keys.height)
        for batch, statement, values in build_key_lookups(
            self._adapter, select, keys, self.columns, widths, self._quote_name
        ):
            expected = batch.select(key_expressions)
            query = Statement((*statement.parts, f" AND {condition}")) if condition else statement
            pages += (
                page.join(
                    expected,
                    left_on=key_expressions,
                    right_on=self.keys,
                    how="semi",
                    nulls_equal=True,
                )
                for page in self._read_pages(query, values, names)
            )
        return pl.concat(pages)

    def insert_rows(self, rows: pl.DataFrame) -> None:
        self.write_rows(self.writer.insert_rows, rows)

    def update_rows(self, rows: pl.DataFrame) -> None:
        """Sets the frame's other columns where the key matches, except those that cannot change."""
        names = [name for name in rows.columns if not self.columns[name].is_insert_only]
        if updated_names := [name for name in names if name not in self.keys]:
            self.write_rows(self.writer.update_rows, rows[[*self.keys, *updated_names]])

    def delete_rows(self, rows: pl.DataFrame) -> None:
        self.write_rows(self.writer.delete_rows, rows)

    def upsert_rows(self, rows: pl.DataFrame) -> None:
        """Idempotent. Of rows that share a key, the last wins.

        It looks at what is committed, so one transaction must not write the same key twice.
        """
        key_expressions = self.build_key_expressions()
        rows = rows.filter(pl.struct(self.keys).is_last_distinct())
        self.require_distinct_keys(rows)
        stored = self.find_rows(rows, self.keys)
        existing = rows.join(
            stored.select(pl.all().name.prefix(_STORED)),
            left_on=key_expressions,
            right_on=self.build_key_expressions(_STORED),
            nulls_equal=True,
            coalesce=False,
        )
        # The table keeps its own spelling of a key.
        existing = existing.with_columns(pl.col(_STORED + key).alias(key) for key in self.keys)
        self.update_rows(existing.select(rows.columns))
        self.insert_rows(rows.join(stored, on=key_expressions, how="anti", nulls_equal=True))

    def require_distinct_keys(self, rows: pl.DataFrame) -> None:
        """Refuse keys that differ in `rows` but that the table takes for one, such as a and A."""
        keys = rows.select(self.keys).unique(maintain_order=True)
        colliding = keys.filter(pl.struct(self.build_key_expressions()).is_duplicated())
        if not colliding.is_empty():
            examples = ", ".join(encode_text_rows(colliding.head(4), self.keys))
            raise RefusedRowsError(
                self.name,
                f"it cannot tell the keys {examples} apart. Give the key columns a binary "
                "collation, or let Coil Sync create the table",
            )

    def to_python_values(self, values: pl.Series, column: Column) -> list[Any]:
        """What the driver is given for them."""
        return self._adapter.adapt_values(values, column)

    def plan_new_columns(self, schema: ResultSchema) -> list[Column]:
        """For a source's columns that a managed table lacks."""
        return [
            self.target.design_column(name, source, key_count=0)
            for name, source in schema.items()
            # A name that the result repeats, or lacks, cannot be a column's.
            if self.is_managed and not self.has_column(name) and get_result_name(name) == name != ""
        ]

    def plan_wider_columns(self, schema: ResultSchema) -> list[Column]:
        """For a managed table's columns that no longer hold all values of the source's types."""
        wider_columns = []
        for name, source in schema.items():
            if not (
                self.is_managed and source.engine and name.lower() in map(str.lower, self.columns)
            ):
                continue
            existing = self.columns[self.get_column_name(name)]
            if can_hold(existing.type, source) or existing.type.declaration == source.declaration:
                continue
            # An expression that is NULL in every row is also typed as text.
            is_text = source.category is TypeCategory.TEXT
            if is_text and not source.declaration and existing.category is not TypeCategory.TEXT:
                continue
            key_count = len(self.keys) if existing.name in self.keys else 0
            merged = merge_exact_types(existing.type, source)
            designed = replace(
                self.target.design_column(name, merged, key_count), name=existing.name
            )
            # A designed column has no session whose zone it could have.
            new_type = designed.type
            if designed.type_name.split("(")[0] == existing.type_name.split("(")[0]:
                new_type = replace(new_type, utc_offsets=existing.type.utc_offsets)
            is_wider = can_hold(new_type, existing.type) and not can_hold(existing.type, new_type)
            if is_wider and self._build_alter(self._adapter.build_alter_column, designed):
                wider_columns.append(designed)
        return wider_columns

    def preview_columns(self, columns: Sequence[Column]) -> Table:
        """The table as it will be with these new or wider columns. It is only for planning."""
        generated = [
            replace(columns[0], name=name, is_generated=True) for name in self.generated_names
        ]
        merged = self.columns | {column.name: column for column in [*columns, *generated]}
        return Table(
            self.target,
            self._table,
            list(merged.values()),
            self.keys,
            self._dialect,
            is_managed=self.is_managed,
            pending_names=merged.keys() - self.columns.keys(),
        )

    def add_columns(self, columns: Sequence[Column]) -> None:
        """From `plan_new_columns`. Afterwards, find the table again."""
        self._alter_columns(self._adapter.build_add_column, columns)

    def widen_columns(self, columns: Sequence[Column]) -> None:
        """From `plan_wider_columns`. Afterwards, find the table again."""
        self._alter_columns(self._adapter.build_alter_column, columns)

    def _alter_columns(
        self, build_sql: Callable[[str, str, str], str | None], columns: Sequence[Column]
    ) -> None:
        for sql in filter(None, (self._build_alter(build_sql, column) for column in columns)):
            with self.target.begin_transaction():
                self.target.execute(Statement((sql,)), {})

    def _build_alter(
        self, build_sql: Callable[[str, str, str], str | None], column: Column
    ) -> str | None:
        return build_sql(self.quoted_name, self._quote_name(column.name), column.type.declaration)

    def _list_padded_keys(self) -> list[str]:
        return [key for key in self.keys if self.columns[key].ignores_padding]

    def _get_padded_widths(self, key_count: int) -> Mapping[str, set[int] | None]:
        """The widths to which stored keys are padded, since a lookup must spell a key as stored.

        None for a column that is searched by range instead, which costs less for few keys.
        """
        keys = [key for key in self._list_padded_keys() if not self.columns[key].type.is_padded]
        if self.target.capabilities.ignores_padding or not keys:
            return {}
        if self._padded_widths is None:
            if key_count <= _MAX_RANGE_KEYS:
                return dict.fromkeys(keys)
            self._padded_widths = {}
            is_padded = " OR ".join(f"{self._quote_name(key)} LIKE '% '" for key in keys)
            statement = Statement((f"{self._build_select(keys)} WHERE {is_padded}",))
            for page in self._read_pages(statement, {}, keys):
                record_padded_widths(self._padded_widths, page, keys)
        return self._padded_widths

    def write_rows(self, write: Callable[..., int], rows: pl.DataFrame) -> None:
        if not rows.is_empty() and self.target.call(partial(write, rows=rows)) > rows.height:
            raise RefusedRowsError(
                self.name, f"more than one row matches the key ({', '.join(self.keys)})"
            )

    def _quote_name(self, name: str) -> str:
        """SQLAlchemy doubles a name's `%` for the driver, as `DatabaseAdapter.bind` does again."""
        quoted_name = self._dialect.identifier_preparer.quote(name)
        return (
            quoted_name.replace("%%", "%") if "format" in self._dialect.paramstyle else quoted_name
        )

    def _build_select(self, names: Sequence[str]) -> str:
        selected = (
            self.columns[name].select_template.format(f"t.{self._quote_name(name)}")
            for name in names
            if name not in self._pending_names
        )
        return f"SELECT {', '.join(selected)} FROM {self.quoted_name} t"

    def _read_pages(
        self,
        statement: Statement,
        values: Mapping[str, Any],
        names: Sequence[str],
        uncast_names: Collection[str] = (),
    ) -> Generator[pl.DataFrame]:
        for page, _ in self.target.source.read_typed_pages(statement, values, keeps_scale=True):
            page.columns = [name for name in names if name not in self._pending_names]
            nulls = (pl.lit(None).alias(name) for name in names if name in self._pending_names)
            page = page.with_columns(nulls)[list(names)]
            stored, _ = cast_to_nearest(page, self._stored_columns, uncast_names)
            for key in self.keys:
                if key in names and stored[key].null_count() > page[key].null_count():
                    raise DatabaseError(
                        f"{self.name} holds a {key} that is no {self.columns[key].type_name}, "
                        "so its row cannot be told from others. Correct or delete that row."
                    )
            yield stored


def _as_key_column(column: Column) -> Column:
    """A number is one key whatever its scale, also in a text column."""
    source = column.source_type
    if column.category is TypeCategory.TEXT and source and source.is_unscaled_number:
        return replace(column, normalize=partial(normalize_text, dtype=source.dtype))
    return column


def _as_stored_column(column: Column, is_key: bool) -> Column:
    """A text column may hold a source's `9.5` as `9.50`, which is no reason to write it again."""
    source = column.source_type
    if source and source.is_unscaled_number and column.category is TypeCategory.TEXT:
        column = replace(column, normalize=None if is_key else normalize_non_finite)
    elif (
        column.category is TypeCategory.TEXT and source and source.dtype != pl.String and not is_key
    ):
        column = replace(column, normalize=partial(normalize_text, dtype=source.dtype))
    return replace(column, source_type=column.type)
