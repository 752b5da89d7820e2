"""Tells apart the two instants of a local time that occurs twice, when daylight saving ends.

MySQL sends a TIMESTAMP only as local time, so the query also selects its Unix time. Reading in UTC
instead would change what the user's own `NOW()` and comparisons mean.
"""

from collections.abc import Iterator, Sequence

import polars as pl

from coil_assets.databases.sql.tokens import Syntax, Token, tokenize
from coil_assets.databases.text_values import to_text, try_parse_text
from coil_assets.databases.types import UtcOffsets
from coil_assets.databases.utc_offsets import convert_utc_to_local, format_local_times


def add_unix_times(sql: str, columns: Sequence[str], syntax: Syntax) -> str:
    """`sql` with the Unix time of each qualified column at the end of its select list."""
    for token in _iter_outer_tokens(sql, syntax):
        if token.code == "FROM":
            return sql[: token.start] + _format_unix_times(columns) + sql[token.start :]
    return sql


def wrap_with_unix_times(sql: str, names: Sequence[str], syntax: Syntax) -> str:
    """The same for computed columns, given by their quoted names in the result."""
    keywords = {token.code for token in _iter_outer_tokens(sql, syntax)}
    # Without a limit, the server ignores the order of a derived table.
    needs_limit = "ORDER" in keywords and not keywords & {"LIMIT", "FETCH", "OFFSET"}
    limit = f"LIMIT {2**64 - 1}" if needs_limit else ""
    return f"SELECT result.*{_format_unix_times(names)} FROM ({sql}\n{limit}) result"


def _format_unix_times(columns: Sequence[str]) -> str:
    return "".join(f", CAST(FLOOR(UNIX_TIMESTAMP({column})) AS SIGNED) " for column in columns)


def _iter_outer_tokens(sql: str, syntax: Syntax) -> Iterator[Token]:
    depth = 0
    for token in tokenize(sql, syntax):
        depth += (token.code == "(") - (token.code == ")")
        if not depth:
            yield token


def mark_later_instants(local: pl.Series, unix_times: pl.Series, offsets: UtcOffsets) -> pl.Series:
    """`local` as it is, or as text if it has such a later instant. See `format_local_times`."""
    timestamps = try_parse_text(local, pl.Datetime("us")) if local.dtype == pl.String else local
    microseconds = timestamps.to_physical()
    instants = unix_times * 1_000_000 + microseconds % 1_000_000
    marked = format_local_times(instants, offsets)
    if marked.dtype != pl.String:
        return local
    is_same_value = (convert_utc_to_local(instants, offsets) == microseconds).fill_null(False)
    return marked.zip_with(is_same_value, to_text(local)).alias(local.name)
