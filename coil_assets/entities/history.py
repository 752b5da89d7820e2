"""Reads the change log of every sync, including the entries that first loads' coils imply."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from coil_assets.entities.coils.entity import COIL
from coil_assets.entities.coils.reading import iter_coil_pages
from coil_assets.entities.column_types import LOCAL_TIME, TEXT
from coil_assets.entities.entity import ATTRIBUTES
from coil_assets.entities.log_entries import build_insert_entries
from coil_assets.pipeline.row_json import KEY_SEPARATOR, normalize_key, to_match_key
from coil_assets.store.base import Store
from coil_assets.store.repositories.change_log_queries import (
    COMMIT_SCHEMA,
    KeyCondition,
    fetch_commits,
    fetch_entries,
    fetch_first_load_rows,
    iter_key_ranges,
)

_FIRST_LOAD_SCHEMA = pl.Schema({**COIL.logged_schema, "inserted_in": pl.Int64()})


@dataclass(frozen=True)
class LogFilter:
    # Also matches one value of a composite key.
    key: str | None = None
    syncs: Sequence[str] | None = None
    inventories: Sequence[str] | None = None
    since: datetime | None = None
    until: datetime | None = None
    # The `version` of the last commit that was read completely.
    after_version: int = 0
    # To resume inside the next commit: the last `match_key` read from it. Ignored with `key`.
    after_key: str = ""
    max_version: int | None = None
    # As the log names them, in any letter case.
    tables: Sequence[str] | None = None


def read_log(
    store: Store, log_filter: LogFilter, page_rows: int = 50_000
) -> Iterator[pl.DataFrame]:
    """Pages of entries with their commit's columns, ordered by `version`, `match_key` and `step`.

    No page ends inside one key of one commit. Call it inside a read-only transaction.
    """
    key = None if log_filter.key is None else normalize_key(log_filter.key)
    after_version = log_filter.after_version
    while True:
        commits = fetch_commits(
            store,
            after_version=after_version,
            max_version=log_filter.max_version,
            syncs=log_filter.syncs,
            inventories=log_filter.inventories,
            tables=log_filter.tables,
            since=log_filter.since,
            until=log_filter.until,
            key=key,
            # Each has an entry, so these fill a page. A reader of one page reads no others.
            limit=page_rows,
        )
        yield from _iter_pages(store, commits, log_filter, key, page_rows)
        if commits.height < page_rows:
            return
        after_version = commits["version"][-1]


def _iter_pages(
    store: Store, commits: pl.DataFrame, log_filter: LogFilter, key: str | None, page_rows: int
) -> Iterator[pl.DataFrame]:
    resumed_version = log_filter.after_version + 1
    # One key has few entries in any commit. Without a key, small commits share a page.
    is_large = (pl.col("entries") > page_rows) & (key is None)
    page_number = pl.col("entries").cum_sum() // page_rows if key is None else pl.lit(0)
    is_resumed = (pl.col("version") == resumed_version) & bool(log_filter.after_key)
    split_version = pl.when(is_large | is_resumed).then("version")
    by_part = pl.col("key_columns").str.contains('", "', literal=True) & (key is not None)
    grouped_commits = commits.with_columns(
        group=pl.struct(page_number, split_version, by_part).rle_id(),
        is_split=split_version.is_not_null(),
        by_part=by_part,
    )
    for group in grouped_commits.partition_by("group"):
        commit = group.row(0, named=True)
        conditions: Iterable[KeyCondition] = [KeyCondition()]
        if key is not None and commit["by_part"]:
            conditions = [KeyCondition.match_key_part(key, KEY_SEPARATOR)]
        elif key is not None:
            conditions = [KeyCondition.match_key(key)]
        elif commit["is_split"]:
            after_key = log_filter.after_key if commit["version"] == resumed_version else ""
            conditions = iter_key_ranges(store, commit, after_key, page_rows)
        for condition in conditions:
            yield (
                _read_entries(store, group, condition)
                .join(group.select(*COMMIT_SCHEMA), left_on="commit_id", right_on="id")
                .drop("commit_id", "entries", "implies_inserts", "key_columns")
                .sort("version", "match_key", "step", "row_key")
            )


def decode_coil_json(row_json: pl.Expr, columns: Iterable[str] = COIL.logged_schema) -> pl.Expr:
    """Decode an entry's `old_values` or `new_values` to a struct of typed columns."""
    schema = {name: COIL.logged_schema[name] for name in columns}
    fields = {name: TEXT if dtype == LOCAL_TIME else dtype for name, dtype in schema.items()}
    decoded = [
        pl.field(name).str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="us")
        for name, dtype in schema.items()
        if dtype == LOCAL_TIME
    ]
    if fields.pop(ATTRIBUTES.name, None):
        # It is the last member, and stays JSON text.
        decoded.append(row_json.str.extract(r',"attributes":(\{.*\})\}$').alias(ATTRIBUTES.name))
    coil = row_json.str.json_decode(pl.Struct(fields))
    return coil.struct.with_fields(decoded) if decoded else coil


def _read_entries(store: Store, commits: pl.DataFrame, keys: KeyCondition) -> pl.DataFrame:
    logged_entries = fetch_entries(store, commits["id"].to_list(), keys)
    first_loads = commits.filter("implies_inserts").select("inventory", "id")
    implied_entries = (
        entries.with_columns(match_key=to_match_key(pl.col("row_key")))
        for inventory, commit_id in first_loads.iter_rows()
        for entries in _iter_implied_entries(store, inventory, commit_id, keys)
    )
    return pl.concat([logged_entries, *implied_entries], how="diagonal")


def _iter_implied_entries(
    store: Store, inventory: str, commit_id: int, keys: KeyCondition
) -> Iterator[pl.DataFrame]:
    pages = iter_coil_pages(
        store,
        inventory,
        _FIRST_LOAD_SCHEMA,
        lambda schema: [fetch_first_load_rows(store, schema, inventory, commit_id, keys)],
    )
    return (build_insert_entries(COIL, page) for page in pages)
