"""`published_rows`: what was last published of a table that has no change log."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from coil_assets.store.base import Store
from coil_assets.store.repositories.bookmarks import TableScope

# Both are JSON objects of `encode_text_rows`.
PUBLISHED_ROWS = pl.Schema({"key_values": pl.String(), "row_values": pl.String()})
# The `row_values` of a row that is sent again when it is next read.
STALE = ""

_IN_SCOPE = "WHERE publication = :publication AND table_name = :table"
_SELECT = f"SELECT key_values, row_values FROM published_rows {_IN_SCOPE}"


@dataclass(frozen=True)
class PublishedRowRepository:
    store: Store
    scope: TableScope

    def iter_rows(self) -> Iterator[pl.DataFrame]:
        return self.store.iter_frames(_SELECT, PUBLISHED_ROWS, **self.scope._asdict())

    def fetch_keys(self) -> pl.Series:
        query = f"SELECT key_values FROM published_rows {_IN_SCOPE}"
        schema = {"key_values": pl.String()}
        return self.store.fetch_frame(query, schema, **self.scope._asdict()).to_series()

    def fetch_rows(self, keys: pl.Series) -> pl.DataFrame:
        if keys.is_empty():
            return PUBLISHED_ROWS.to_frame()
        query = f"{_SELECT} AND key_values IN :keys"
        return self.store.fetch_frame(
            query, PUBLISHED_ROWS, keys=keys.to_list(), **self.scope._asdict()
        )

    def fetch_similar_keys(self, keys: pl.Series) -> pl.Series:
        """Those that differ from one of `keys` in spaces at most. No index serves this."""
        query = (
            f"SELECT key_values FROM published_rows {_IN_SCOPE} "
            "AND replace(key_values, ' ', '') IN :keys"
        )
        values = {"keys": keys.str.replace_all(" ", "").to_list(), **self.scope._asdict()}
        return self.store.fetch_frame(query, {"key_values": pl.String()}, **values).to_series()

    def count_rows(self) -> int:
        query = f"SELECT count(*) FROM published_rows {_IN_SCOPE}"
        return int(self.store.fetch_value(query, **self.scope._asdict()))

    def append_rows(self, keys: pl.Series, values: pl.Series | str) -> None:
        rows = keys.to_frame("key_values").with_columns(
            publication=pl.lit(self.scope.publication),
            table_name=pl.lit(self.scope.table),
            row_values=pl.lit(values),
        )
        if not keys.is_empty():
            self.store.append("published_rows", rows)

    def delete_rows(self, keys: pl.Series) -> None:
        self._execute_for_keys("DELETE FROM published_rows", keys)

    def delete_all_rows(self) -> None:
        self.store.execute(f"DELETE FROM published_rows {_IN_SCOPE}", **self.scope._asdict())

    def mark_stale(self, keys: pl.Series) -> None:
        self._execute_for_keys(f"UPDATE published_rows SET row_values = '{STALE}'", keys)

    def _execute_for_keys(self, statement: str, keys: pl.Series) -> None:
        if not keys.is_empty():
            sql = f"{statement} {_IN_SCOPE} AND key_values IN :keys"
            self.store.execute(sql, keys=keys.to_list(), **self.scope._asdict())
