"""Reads `commits` and `changes`, and the rows of first loads that stand for their own entries."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import polars as pl

from coil_assets.store.base import Row, Store
from coil_assets.store.repositories.change_blocks import KeyRange, iter_block_keys, iter_blocks

_TEXT = pl.String()
_TIMESTAMP = pl.Datetime("us", "UTC")
COMMIT_SCHEMA = pl.Schema(
    {"id": pl.Int64(), "version": pl.Int64(), "entries": pl.Int64()}
    | {"implies_inserts": pl.Boolean(), "committed_at": _TIMESTAMP}
    | dict.fromkeys(["sync", "table_name", "inventory", "run_id", "user_name", "host"], _TEXT)
    | {"key_columns": _TEXT}
)
_ENTRY_SCHEMA = pl.Schema(
    {"commit_id": pl.Int64(), "step": pl.Int32()}
    | dict.fromkeys(["match_key", "row_key", "action", "label", "reason"], _TEXT)
    | dict.fromkeys(["old_values", "new_values"], _TEXT)
)
_MAY_HAVE_KEY = """(implies_inserts OR key_columns LIKE '%", "%'
    OR id IN (SELECT commit_id FROM changes WHERE match_key = :key)
    OR id IN (SELECT commit_id FROM coil_change_blocks WHERE :key BETWEEN min_key AND max_key))"""
# Only commits of coils name an inventory, and indexes find them without reading every commit.
_HAS_COIL = """id IN (
    SELECT commit_id FROM coil_log_entries WHERE match_key = :key
    UNION SELECT inserted_in FROM coil_rows WHERE inventory IN :inventories AND match_key = :key)"""


@dataclass(frozen=True)
class KeyCondition:
    """A condition on `match_key`. The default selects every key."""

    sql: str = "1 = 1"
    parameters: Mapping[str, str] = field(default_factory=dict)
    # The same condition for entries in blocks, and bounds that it implies.
    expression: pl.Expr | None = None
    key_range: KeyRange = ("", None)

    @classmethod
    def match_key(cls, key: str) -> KeyCondition:
        return cls("match_key = :key", {"key": key}, pl.col("match_key") == key, (key, key))

    @classmethod
    def match_key_part(cls, part: str, separator: str) -> KeyCondition:
        """Select the composite keys that have the value `part`. This cannot use an index."""
        padded_key = f"'{separator}' || match_key || '{separator}'"
        sql = f"replace({padded_key}, :part, '') <> {padded_key}"
        part = f"{separator}{part}{separator}"
        padded_keys = separator + pl.col("match_key") + separator
        return cls(sql, {"part": part}, padded_keys.str.contains(part, literal=True))

    @classmethod
    def match_range(cls, start: str, end: str | None) -> KeyCondition:
        """Select the keys above `start`, up to `end`. An empty `start` selects from the first."""
        key = pl.col("match_key")
        sql, expression = ("match_key > :start", key > start) if start else ("1 = 1", key >= "")
        if end is None:
            return cls(sql, {"start": start}, expression, (start, None))
        sql += " AND match_key <= :end"
        return cls(sql, {"start": start, "end": end}, expression & (key <= end), (start, end))


def fetch_commits(
    store: Store,
    *,
    after_version: int,
    max_version: int | None = None,
    syncs: Sequence[str] | None = None,
    inventories: Sequence[str] | None = None,
    tables: Sequence[str] | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    key: str | None = None,
    limit: int | None = None,
) -> pl.DataFrame:
    """The commits that have entries, in version order. `key` selects those that may contain it."""
    filters = {
        "version <= :max_version": max_version,
        "sync IN :syncs": syncs,
        # `|| ''` keeps the store off the index on `inventory`, which spans the whole history.
        "inventory || '' IN :inventories": inventories,
        "lower(table_name) IN :tables": tables,
        "committed_at >= :since": since,
        "committed_at < :until": until,
        _MAY_HAVE_KEY if inventories is None else _HAS_COIL: key,
    }
    conditions = "".join(f" AND {sql}" for sql, value in filters.items() if value is not None)
    return store.fetch_frame(
        f"""SELECT {", ".join(COMMIT_SCHEMA)} FROM commits
            WHERE version > :after AND entries > 0{conditions} ORDER BY version
            {"" if limit is None else f"LIMIT {limit:d}"}""",
        COMMIT_SCHEMA,
        after=after_version,
        max_version=max_version,
        syncs=list(syncs or ()),
        inventories=list(inventories or ()),
        tables=[name.lower() for name in tables or ()],
        since=since,
        until=until,
        key=key,
    )


def iter_key_ranges(
    store: Store, commit: Row, after_key: str, range_size: int
) -> Iterator[KeyCondition]:
    """Split the keys of `commit` above `after_key` into ranges of about `range_size`."""
    start = after_key
    for end in _iter_range_ends(store, commit, after_key, range_size):
        yield KeyCondition.match_range(start, end)
        start = end
    yield KeyCondition.match_range(start, None)


def _iter_range_ends(store: Store, commit: Row, start: str, range_size: int) -> Iterator[str]:
    if block_keys := [keys for _, keys in iter_block_keys(store, [commit["id"]], (start, None))]:
        keys = pl.concat(block_keys).filter(pl.col("match_key") > start).to_series().sort()
        yield from keys.gather_every(range_size, range_size)
        return
    # Coils are never deleted, so an inventory has every key of its first load.
    source = "coil_rows WHERE inventory = :inventory" if commit["implies_inserts"] else (
        "changes WHERE commit_id = :id"
    )  # fmt: skip
    while start := store.fetch_value(
        f"""SELECT match_key FROM {source} AND match_key > :start
            ORDER BY match_key LIMIT 1 OFFSET :size""",
        inventory=commit["inventory"],
        id=commit["id"],
        start=start,
        size=range_size,
    ):
        yield start


def fetch_entries(store: Store, commit_ids: list[int], keys: KeyCondition) -> pl.DataFrame:
    rows = store.fetch_frame(
        f"""SELECT {", ".join(_ENTRY_SCHEMA)} FROM coil_log_entries
            WHERE commit_id IN :ids AND {keys.sql}""",
        _ENTRY_SCHEMA,
        ids=commit_ids,
        **keys.parameters,
    )
    blocks = iter_blocks(store, commit_ids, keys.expression, keys.key_range)
    return pl.concat([rows, *(block.select(*_ENTRY_SCHEMA) for block in blocks)])


def fetch_first_load_rows(
    store: Store, schema: pl.Schema, inventory: str, commit_id: int, keys: KeyCondition
) -> pl.DataFrame:
    """The coils that are unchanged since the first load `commit_id`."""
    return store.fetch_frame(
        f"""SELECT {", ".join(schema)} FROM coil_rows
            WHERE inventory = :inventory AND inserted_in = :id AND {keys.sql}""",
        schema,
        inventory=inventory,
        id=commit_id,
        **keys.parameters,
    )


def fetch_changed_keys(store: Store, commit_ids: list[int]) -> pl.Series:
    query = "SELECT DISTINCT match_key FROM changes WHERE commit_id IN :ids"
    return store.fetch_frame(query, {"match_key": _TEXT}, ids=commit_ids).to_series()


def fetch_previous_values(store: Store, inventory: str, version: int) -> pl.DataFrame:
    """For each key changed after `version`, its `old_values` then: null if it did not exist."""
    return store.fetch_frame(
        """SELECT match_key, old_values FROM (
               SELECT e.match_key, e.old_values, row_number()
                   OVER (PARTITION BY e.match_key ORDER BY c.version, e.step) AS ordinal
               FROM commits c JOIN coil_log_entries e ON e.commit_id = c.id
               WHERE c.inventory = :inventory AND c.version > :version
           ) AS later WHERE ordinal = 1""",
        dict.fromkeys(["match_key", "old_values"], _TEXT),
        inventory=inventory,
        version=version,
    )
