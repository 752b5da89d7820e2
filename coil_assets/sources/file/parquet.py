"""Reads Parquet. A row's number is its line."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from coil_assets.config.file_source import FileSettings
from coil_assets.databases.pages import PAGE_CELLS
from coil_assets.databases.read_connection import PAGE_ROWS
from coil_assets.pipeline.batches import LINE
from coil_assets.sources.file.header import Header, find_header
from coil_assets.sources.file.limits import (
    MAX_DECOMPRESSED_BYTES,
    MAX_ROWS,
    FileError,
    require_column_count,
    require_within_limit,
)
from coil_assets.sources.file.sheet import Sheet, normalize_cells


@contextmanager
def open_parquet(
    path: Path, settings: FileSettings, expected_names: Collection[str]
) -> Iterator[Sheet]:
    try:
        with path.open("rb") as file:
            parquet = ParquetFile(file)
            metadata, names = parquet.metadata, parquet.schema_arrow.names
            groups = map(metadata.row_group, range(metadata.num_row_groups))
            size = sum(group.total_byte_size for group in groups)
            require_within_limit(size, MAX_DECOMPRESSED_BYTES, "decompressed bytes")
            require_within_limit(metadata.num_rows, MAX_ROWS, "rows")
            require_column_count(max(len(names), len(settings.columns)))
            header = find_header([names], expected_names, settings.columns[: len(names)])
            yield Sheet("Parquet", Header(0, header.names), _read_pages(parquet, header))
    except pa.ArrowException as error:
        raise FileError(f"It is truncated, or is not Parquet: {error}") from None


def _read_pages(parquet: ParquetFile, header: Header) -> Iterator[pl.DataFrame]:
    row_count = byte_count = 0
    batches = parquet.iter_batches(min(PAGE_ROWS, PAGE_CELLS // header.width), use_threads=False)
    for batch in batches if parquet.metadata.num_rows else [parquet.schema_arrow.empty_table()]:
        # The metadata counts a dictionary's values once.
        byte_count += batch.nbytes
        require_within_limit(byte_count, MAX_DECOMPRESSED_BYTES, "decompressed bytes")
        page = pl.DataFrame(
            [
                _simplify_type(pl.Series(name, batch.column(index)))
                for index, name in header.names.items()
            ]
        )
        lines = pl.int_range(1, page.height + 1).add(row_count).alias(LINE)
        yield normalize_cells(page).with_columns(lines)
        row_count += page.height


def _simplify_type(values: pl.Series) -> pl.Series:
    """To the types that a database's page has."""
    dtype = values.dtype
    if dtype.is_nested():
        return (
            values.to_frame()
            .to_struct(values.name)
            .struct.json_encode()
            .str.replace(r'^\{"(?:[^"\\]|\\.)*":(?:null|(.*))\}$', "${1}")
        )
    if dtype in (pl.Categorical, pl.Enum, pl.Null):
        return values.cast(pl.String)
    if isinstance(dtype, pl.Datetime):
        return values.cast(pl.Datetime("us", "UTC" if dtype.time_zone else None))
    if dtype.is_float():
        # Pandas writes a missing number as NaN.
        return values.fill_nan(None)
    return values.cast(pl.Int64) if dtype.is_integer() and dtype != pl.UInt64 else values
