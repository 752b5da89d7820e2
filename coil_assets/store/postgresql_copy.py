"""Reads frames from the PostgreSQL store through COPY."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl
from psycopg import Column, Copy
from psycopg.errors import error_from_result
from psycopg.generators import fetch_many
from psycopg.pq import ExecStatus

_PAGE_BYTES = 8 * 2**20
_TYPES: dict[str, pl.DataType] = {
    "bool": pl.Boolean(),
    "bytea": pl.Binary(),
    "float8": pl.Float64(),
    "int4": pl.Int32(),
    "int8": pl.Int64(),
    "text": pl.String(),
    "timestamp": pl.Datetime("us"),
    "timestamptz": pl.Datetime("us", "UTC"),
}


def build_schema(columns: Sequence[Column]) -> pl.Schema:
    return pl.Schema({column.name: _TYPES[column.type_display] for column in columns})


def read_csv(copy: Copy, schema: Mapping[str, pl.DataType]) -> Iterator[pl.DataFrame]:
    pgconn: Any = copy.connection.pgconn
    get_copy_data = pgconn.get_copy_data
    lines = bytearray()
    # psycopg does the waiting. Rows that have already arrived are taken straight from libpq,
    # which is three times as fast.
    while line := copy.read():
        lines += line
        size, line = get_copy_data(1)
        while size > 0:
            lines += line
            size, line = get_copy_data(1)
        if size < 0:
            # Not libpq's `get_result`, which holds the GIL and ignores signals while it waits.
            for result in copy.connection.wait(fetch_many(pgconn)):
                if result.status != ExecStatus.COMMAND_OK:
                    raise error_from_result(result)
            break
        if len(lines) > _PAGE_BYTES:
            yield _parse_csv(lines, schema)
            lines.clear()
    if lines:
        yield _parse_csv(lines, schema)


def _parse_csv(lines: bytearray, schema: Mapping[str, pl.DataType]) -> pl.DataFrame:
    def cast_column(name: str, dtype: pl.DataType) -> pl.Expr:
        if dtype == pl.Datetime:
            text = pl.col(name).str.strip_suffix("+00")
            return text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us").cast(dtype)
        return pl.col(name) == "t" if dtype == pl.Boolean else pl.col(name)

    text_dtypes = (pl.Datetime, pl.Boolean)
    csv_schema = {
        name: pl.String() if dtype in text_dtypes else dtype for name, dtype in schema.items()
    }
    page = pl.read_csv(bytes(lines), has_header=False, schema=csv_schema)
    return page.select(cast_column(name, dtype) for name, dtype in schema.items())
