"""What the reader of each file format returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import polars as pl

from coil_assets.pipeline.batches import LINE, METADATA
from coil_assets.sources.file.header import Cells, Header

# Starts the text of a cell that the file stores as a number, to which no locale applies.
NUMBER_MARKER = "\x1f"


@dataclass
class Sheet:
    # For `check`, such as "CSV separated by ';'".
    description: str
    header: Header
    # At least one. Each has the header's columns as `normalize_cells` returns them, `LINE`, and
    # perhaps `SOURCE_ERROR`.
    pages: Iterable[pl.DataFrame] = ()
    has_number_markers: bool = False
    # Set if the format implies it.
    default_decimal_separator: str | None = None
    # Set while the pages are read, if the last line has no line ending.
    ends_within_line: bool = False


def build_text_page(header: Header, rows: Sequence[Cells], lines: Sequence[int]) -> pl.DataFrame:
    """Short rows are padded with NULL, and cells under no name are dropped."""
    columns = list(zip_longest(*(row[: header.width] for row in rows)))
    columns += [(None,) * len(rows)] * (header.width - len(columns))
    series = [pl.Series(name, columns[index], pl.String) for index, name in header.names.items()]
    return normalize_cells(pl.DataFrame([*series, pl.Series(LINE, lines, pl.Int64)]))


def normalize_cells(page: pl.DataFrame) -> pl.DataFrame:
    """Trimmed, with composed accents and plain spaces. An empty cell is NULL."""
    text_columns = pl.selectors.string() - METADATA
    page = page.with_columns(text_columns.str.strip_chars())
    non_ascii = page.select((text_columns.str.len_bytes() != text_columns.str.len_chars()).any())
    page = page.with_columns(
        page[flag.name].str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
        for flag in non_ascii
        if flag[0]
    )
    return page.with_columns(pl.when(text_columns != "").then(text_columns))
