"""`coil_rewritten_rows`: a digest of each row that a target's trigger altered as it was written."""

import polars as pl

from coil_assets.store.base import Store

_IN_SCOPE = "FROM coil_rewritten_rows WHERE target = :target"


def has_digests(store: Store, target: str) -> bool:
    return bool(store.fetch_rows(f"SELECT 1 {_IN_SCOPE} LIMIT 1", target=target))


def fetch_digests(store: Store, target: str, key_hashes: pl.Series) -> pl.Series:
    query = f"SELECT digest {_IN_SCOPE} AND key_hash IN :keys"
    schema = {"digest": pl.Int64()}
    return store.fetch_frame(query, schema, target=target, keys=key_hashes.to_list()).to_series()


def replace_digests(store: Store, target: str, digests: pl.DataFrame) -> None:
    """`digests` has `key_hash` and `digest`."""
    with store.begin_transaction():
        keys = digests["key_hash"].to_list()
        store.execute(f"DELETE {_IN_SCOPE} AND key_hash IN :keys", target=target, keys=keys)
        store.append("coil_rewritten_rows", digests.with_columns(target=pl.lit(target)))
