"""The rows of one inventory in an entity's table, such as `coil_rows`."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from coil_assets.store.base import Store

_MATCH_KEY = {"match_key": pl.String()}
_MIN_RANGE_KEYS = 5000


@dataclass(frozen=True)
class EntityRepository:
    store: Store
    table: str
    inventory: str

    def is_empty(self) -> bool:
        query = f"SELECT 1 FROM {self.table} WHERE inventory = :inventory LIMIT 1"
        return not self.store.fetch_value(query, inventory=self.inventory)

    def fetch_rows(
        self, schema: Mapping[str, pl.DataType], match_keys: pl.Series | None = None
    ) -> pl.DataFrame:
        if match_keys is None:
            return self._fetch_frame(schema, "TRUE")
        if match_keys.is_empty():
            return pl.DataFrame(schema=schema)
        condition, parameters = self._build_key_condition(match_keys)
        return self._fetch_frame(schema, condition, **parameters)

    def fetch_keys_written_by(self, syncs: list[str], commit_ids: list[int]) -> pl.Series:
        """Of rows that no full read has missed since."""
        return self._fetch_frame(
            _MATCH_KEY,
            """misses = 0
               AND written_in IN (SELECT id FROM commits WHERE sync IN :syncs OR id IN :ids)""",
            syncs=syncs,
            ids=commit_ids,
        ).to_series()

    def list_other_inventories(self, sync: str) -> list[str]:
        """Those with open rows that `sync` wrote last. For a table with a `closed` column."""
        rows = self.store.fetch_rows(
            f"""SELECT DISTINCT inventory FROM {self.table} WHERE inventory <> :inventory
                AND NOT closed AND written_in IN (SELECT id FROM commits WHERE sync = :sync)""",
            inventory=self.inventory,
            sync=sync,
        )
        return [row["inventory"] for row in rows]

    def append_rows(self, rows: pl.DataFrame) -> None:
        self.store.append(self.table, rows)

    def delete_rows(self, match_keys: pl.Series) -> None:
        self._execute(f"DELETE FROM {self.table}", "TRUE", match_keys)

    def increment_misses(self, match_keys: pl.Series, now: datetime) -> None:
        """Clears the fingerprint, so that the row is compared in full when it returns."""
        self._execute(
            f"""UPDATE {self.table} SET misses = misses + 1, fingerprint = NULL,
                missing_since = coalesce(missing_since, :now)""",
            "TRUE",
            match_keys,
            now=now,
        )

    def clamp_missing_since(self, match_keys: pl.Series, now: datetime) -> None:
        update = f"UPDATE {self.table} SET missing_since = :now"
        self._execute(update, "missing_since > :now", match_keys, now=now)

    def clear_misses(self, closed_column: str, match_keys: pl.Series | None = None) -> None:
        """For open rows with these keys, or for all open rows."""
        update = f"UPDATE {self.table} SET misses = 0, missing_since = NULL"
        self._execute(update, f"misses > 0 AND NOT {closed_column}", match_keys)

    def _build_key_condition(self, match_keys: pl.Series) -> tuple[str, dict[str, object]]:
        """If the keys are most of a range, one scan of it is faster than a lookup of each."""
        keys = {"keys": match_keys.to_list()}
        if len(match_keys) >= _MIN_RANGE_KEYS:
            bounds: dict[str, object] = {"low": match_keys.min(), "high": match_keys.max()}
            in_range = "match_key BETWEEN :low AND :high"
            is_sparse = self.store.fetch_value(
                f"""SELECT 1 FROM {self.table} WHERE inventory = :inventory AND {in_range}
                    ORDER BY match_key LIMIT 1 OFFSET {2 * len(match_keys)}""",
                inventory=self.inventory,
                **bounds,
            )
            if not is_sparse:
                # `|| ''` keeps the store from looking each key up in the index.
                return f"{in_range} AND match_key || '' IN :keys", bounds | keys
        return "match_key IN :keys", {**keys}

    def _fetch_frame(
        self, schema: Mapping[str, pl.DataType], condition: str, **parameters: object
    ) -> pl.DataFrame:
        query = f"SELECT {', '.join(schema)} FROM {self.table} WHERE inventory = :inventory"
        return self.store.fetch_frame(
            f"{query} AND {condition}", schema, inventory=self.inventory, **parameters
        )

    def _execute(
        self, statement: str, condition: str, match_keys: pl.Series | None, **parameters: object
    ) -> None:
        if match_keys is not None:
            if match_keys.is_empty():
                return
            key_condition, key_parameters = self._build_key_condition(match_keys)
            condition, parameters = f"{condition} AND {key_condition}", parameters | key_parameters
        self.store.execute(
            f"{statement} WHERE inventory = :inventory AND {condition}",
            inventory=self.inventory,
            **parameters,
        )
