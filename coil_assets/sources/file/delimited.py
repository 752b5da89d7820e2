"""Reads CSV and TSV.

Arrow parses a block in which each line is one complete record. Python's `csv`, which is slower but
reports each record's line and length, parses the others.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from json import detect_encoding
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import polars as pl
import pyarrow as pa
from pyarrow import compute as pc
from pyarrow import csv as arrow_csv

from coil_assets.config.file_source import FileSettings
from coil_assets.pipeline.batches import LINE, SOURCE_ERROR
from coil_assets.sources.file.header import HEADER_SEARCH_ROWS, Header, find_header
from coil_assets.sources.file.limits import (
    MAX_LINE_CHARACTERS,
    FileError,
    require_column_count,
    require_within_limit,
)
from coil_assets.sources.file.sheet import Sheet, build_text_page, normalize_cells

if TYPE_CHECKING:
    from _csv import Reader

BLOCK_CHARACTERS = 5_000_000
_SEPARATORS = ",;\t|"
# Excel's own way to declare the separator.
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


@contextmanager
def open_delimited(
    path: Path, settings: FileSettings, expected_names: Collection[str]
) -> Iterator[Sheet]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    with path.open("rb") as file:
        detected = detect_encoding(file.read(4))
    encoding = (settings.encoding or detected) if detected == "utf-8" else detected
    try:
        with path.open(encoding=encoding) as stream:
            yield _Parser(stream, settings, expected_names).sheet
    except UnicodeError:
        raise FileError(
            f"It is not {encoding} text. Set Encoding to the one that it was saved in, such as "
            "windows-1252, or save it as CSV UTF-8."
        ) from None
    except csv.Error as error:
        raise FileError(f"A quote is not closed: {error}.") from None


class _Parser:
    def __init__(
        self, stream: TextIO, settings: FileSettings, expected_names: Collection[str]
    ) -> None:
        self._stream = stream
        lines = list(islice(iter(self._read_line, ""), HEADER_SEARCH_ROWS))
        declared = _SEPARATOR_LINE.fullmatch(lines[0]) if lines else None
        self._line_count = 1 if declared else 0
        lines = lines[self._line_count :]
        separators = settings.separator or (declared[1] if declared else _SEPARATORS)
        headers = {
            separator: find_header(
                list(_create_reader(lines, separator)), expected_names, settings.columns
            )
            for separator in separators
        }
        self._separator = max(headers, key=lambda separator: headers[separator].score)
        self._header = header = headers[self._separator]
        if settings.columns and header.width > 1:
            _require_single_separator(header, headers.values())

        reader = _create_reader(lines, self._separator)
        header_rows = list(islice(reader, header.row_count))
        first_block = "".join(lines[reader.line_num :])
        self._line_count += reader.line_num
        self._field_count = max(
            len(header_rows[-1]) if header_rows else header.width,
            _count_padded_fields(reader, header),
        )
        require_column_count(self._field_count)
        self.sheet = Sheet(
            f"text separated by {self._separator!r}",
            header,
            self._read_pages(first_block),
            # Where the decimal separator is a comma, the field separator is not.
            default_decimal_separator="." if self._separator == "," and header.width > 1 else None,
        )

    def _read_line(self) -> str:
        line = self._stream.readline(MAX_LINE_CHARACTERS + 1)
        require_within_limit(len(line), MAX_LINE_CHARACTERS, "characters in a line")
        return line

    def _read_block(self) -> str:
        return self._stream.read(BLOCK_CHARACTERS) + self._read_line()

    def _read_pages(self, first_block: str) -> Iterator[pl.DataFrame]:
        for block in chain([first_block + self._read_block()], iter(self._read_block, "")):
            self.sheet.ends_within_line = bool(block) and not block.endswith("\n")
            page = self._parse_regular_block(block)
            yield self._parse_irregular_block(block) if page is None else page

    def _parse_regular_block(self, block: str) -> pl.DataFrame | None:
        if not block.endswith("\n") or (
            '"' in block and _has_indented_quote(block, self._separator)
        ):
            return None
        names, line_count = list(map(str, range(self._field_count))), block.count("\n")
        # An unclosed quote absorbs this extra record, which makes the row count differ.
        terminator = self._separator * (self._field_count - 1) + "\n"
        try:
            table = arrow_csv.read_csv(
                pa.py_buffer(content := (block + terminator).encode()),
                # One block gives one chunk, which every later step is quicker on.
                arrow_csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=len(content)
                ),
                arrow_csv.ParseOptions(
                    delimiter=self._separator, newlines_in_values=True, ignore_empty_lines=False
                ),
                arrow_csv.ConvertOptions(
                    # The text has just been encoded.
                    check_utf8=False,
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None
        if table.num_rows != line_count + 1:
            return None
        first_line, self._line_count = self._line_count + 1, self._line_count + line_count
        columns = {name: table[index][:line_count] for index, name in self._header.names.items()}
        page = pl.DataFrame(pa.table(columns))
        if names := [name for name in columns if not _is_normalized(columns[name], block)]:
            page = page.with_columns(normalize_cells(page[names]))
        return page.with_columns(pl.int_range(first_line, first_line + line_count).alias(LINE))

    def _parse_irregular_block(self, block: str) -> pl.DataFrame:
        lines = io.StringIO(block).readlines()
        block_line_count = len(lines)

        def read_continuation() -> Iterator[str]:
            """A quoted value may continue past the block."""
            for line in chain(iter(self._read_line, ""), ["\n"]):
                lines.append(line)
                yield line

        reader = _create_reader(chain(lines.copy(), read_continuation()), self._separator)
        rows, line_numbers = [], []
        while (start := reader.line_num) < block_line_count:
            rows.append(next(reader))
            line_numbers.append(self._line_count + start + 1)
            if reader.line_num > start + 1:
                self._require_closed_quotes(lines[start : reader.line_num], line_numbers[-1])
        self._line_count += reader.line_num
        errors = pl.Series(SOURCE_ERROR, map(self._explain_length, map(len, rows)), pl.String)
        return build_text_page(self._header, rows, line_numbers).with_columns(errors)

    def _require_closed_quotes(self, lines: list[str], line_number: int) -> None:
        """Otherwise one stray quote would merge the following rows into a value."""
        try:
            list(_create_reader(lines, self._separator, strict=True))
        except csv.Error:
            raise FileError(
                f"Line {line_number} opens a quote that is not closed, so the file is truncated "
                "or damaged."
            ) from None

    def _explain_length(self, field_count: int) -> str | None:
        if self._header.width <= field_count <= self._field_count:
            return None
        message = f"It has {field_count} field(s) instead of {self._field_count}."
        if field_count < self._field_count:
            return message
        return f"{message} Put a value that contains {self._separator!r} in quotes."


def _create_reader(lines: Iterable[str], separator: str, strict: bool = False) -> Reader:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _is_normalized(column: pa.ChunkedArray, block: str) -> bool:
    """Whether `normalize_cells`, which takes four times as long, would change nothing."""
    is_ascii = block.isascii() or pc.all(pc.string_is_ascii(column), min_count=0).as_py()
    return bool(is_ascii and pc.ascii_trim_whitespace(column).equals(column))


def _has_indented_quote(block: str, separator: str) -> bool:
    """Arrow takes a quote after spaces literally."""
    return block.startswith(" ") or (
        ' "' in block and any(f'{start} "' in block for start in (separator, "\n", " "))
    )


def _count_padded_fields(rows: Iterator[list[str]], header: Header) -> int:
    """The usual length of a row, if rows end with separators that the header lacks."""
    lengths = Counter(
        0 if "".join(row[header.width :]).strip() else len(row) for row in rows if row
    )
    return max(lengths, key=lambda length: (lengths[length], -length), default=0)


def _require_single_separator(best: Header, candidates: Collection[Header]) -> None:
    if best.score[0] and sum(header.score == best.score for header in candidates) > 1:
        raise FileError("More than one separator gives the number of Columns. Set Separator.")
