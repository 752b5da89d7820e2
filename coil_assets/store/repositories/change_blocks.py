"""`coil_change_blocks`: log entries of bulk writes to users' tables, compressed in blocks.

One row a block costs the store far less than an indexed row an entry. Entries of entities stay in
`changes`, where SQL views can read them. A block is Parquet, and keeps row images as structs:
that takes less than half the time of making and compressing their JSON.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterator
from io import BytesIO
from uuid import uuid4

import polars as pl

from coil_assets.store.base import Store

# Fewer entries are stored as rows.
MIN_BLOCK_ENTRIES = 1000

# The lowest and the highest match key. None is above every key.
type KeyRange = tuple[str, str | None]


def encode_images(entries: pl.DataFrame) -> pl.DataFrame:
    """Replaces each row image that is still a struct with its JSON."""
    return entries.with_columns(
        pl.when(pl.col(name).is_not_null()).then(pl.col(name).struct.json_encode())
        for name, dtype in entries.schema.items()
        if dtype == pl.Struct
    ).cast({pl.Null: pl.String})


def insert_block(store: Store, commit_id: int, entries: pl.DataFrame) -> None:
    """`entries` has the columns of `changes`."""
    match_keys = entries["match_key"]
    store.insert_row(
        "coil_change_blocks",
        id=uuid4().hex,
        commit_id=commit_id,
        min_key=match_keys.min(),
        max_key=match_keys.max(),
        match_keys=_encode_block(match_keys.to_frame()),
        entries=_encode_block(entries),
    )


def iter_blocks(
    store: Store,
    commit_ids: list[int],
    selection: pl.Expr | None = None,
    key_range: KeyRange = ("", None),
) -> Iterator[pl.DataFrame]:
    """The entries whose `match_key` satisfies `selection`, all of which lie in `key_range`."""
    for block_id, match_keys in iter_block_keys(store, commit_ids, key_range):
        if selection is None or match_keys.select(selection.any()).item():
            query = "SELECT entries FROM coil_change_blocks WHERE id = :id"
            entries = _decode_block(store.fetch_value(query, id=block_id))
            yield encode_images(entries if selection is None else entries.filter(selection))


def iter_block_keys(
    store: Store, commit_ids: list[int], key_range: KeyRange = ("", None)
) -> Iterator[tuple[str, pl.DataFrame]]:
    """The id and the `match_key` column of each block that overlaps `key_range`."""
    low, high = key_range
    upper_bound = "" if high is None else "AND min_key <= :high"
    blocks = store.fetch_rows(
        f"""SELECT id, match_keys FROM coil_change_blocks
            WHERE commit_id IN :ids AND max_key >= :low {upper_bound}""",
        ids=commit_ids,
        low=low,
        high=high,
    )
    return ((block["id"], _decode_block(block["match_keys"])) for block in blocks)


def delete_blocks(store: Store, commit_id: int) -> None:
    store.execute("DELETE FROM coil_change_blocks WHERE commit_id = :id", id=commit_id)


def _encode_block(rows: pl.DataFrame) -> str:
    buffer = BytesIO()
    rows.write_parquet(buffer, compression="zstd", compression_level=1, statistics=False)
    return b64encode(buffer.getbuffer()).decode()


def _decode_block(text: str) -> pl.DataFrame:
    return pl.read_parquet(b64decode(text))
