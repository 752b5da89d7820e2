"""PostgreSQL's binary COPY format, which a server loads about a third faster than CSV."""

from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    from psycopg import Copy

# Small enough that the server loads one part while the next is encoded.
_PART_ROWS = 1000


def write_binary(copy: Copy, frame: pl.DataFrame) -> None:
    """Each column must have the table's own type: the server converts nothing."""
    from pgpq import ArrowToPostgresBinaryEncoder

    table = frame.to_arrow(compat_level=pl.CompatLevel.newest())
    encoder = ArrowToPostgresBinaryEncoder(table.schema)
    copy.write(encoder.write_header())
    for batch in table.to_batches(_PART_ROWS):
        copy.write(encoder.write_batch(batch))
    copy.write(encoder.finish())
