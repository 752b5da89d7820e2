"""Reads a file as a table: its header, and its rows with numbers and dates in one notation."""

import re
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import chain, pairwise
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

import polars as pl

from coil_assets.config.file_source import FileSettings
from coil_assets.databases.pages import get_result_name
from coil_assets.databases.types import ResultSchema
from coil_assets.pipeline.batches import LINE, METADATA, SOURCE_ERROR
from coil_assets.pipeline.spool import Spool
from coil_assets.read_ahead import read_ahead
from coil_assets.sources.file.conversion import Converter
from coil_assets.sources.file.expectations import ExpectedColumn
from coil_assets.sources.file.header import fold_name
from coil_assets.sources.file.limits import (
    MAX_FILE_BYTES,
    MAX_ROWS,
    FileError,
    require_within_limit,
)
from coil_assets.sources.file.sheet import Sheet

# Named rather than imported, so that only the library for the file's format is loaded.
_WORKBOOK = "coil_assets.sources.file.workbook:open_workbook"
_PARQUET = "coil_assets.sources.file.parquet:open_parquet"
_DELIMITED = "coil_assets.sources.file.delimited:open_delimited"
_OPENERS_BY_SUFFIX = {".xlsx": _WORKBOOK, ".xlsm": _WORKBOOK, ".parquet": _PARQUET, ".pq": _PARQUET}
_UNSUPPORTED_SUFFIXES = (".xls", ".xlsb", ".ods", ".zip", ".gz", ".pdf", ".json", ".xml")
_TOTAL_LABEL = re.compile(r"(grand |sub)?totals?|sum|summe|gesamt|gesamtergebnis", re.IGNORECASE)


class FileTable:
    """Its attributes are final when `read_pages` ends."""

    def __init__(
        self,
        path: Path,
        settings: FileSettings,
        expected_columns: Collection[ExpectedColumn],
        *,
        infers_types: bool = False,
    ) -> None:
        self._path, self._settings = path, settings
        self._expected_columns, self._infers_types = expected_columns, infers_types
        # For `check`: the format, and what was skipped.
        self.details: list[str] = []
        self.schema: ResultSchema = {}
        self.row_count = 0
        # Whether the last row has no line ending, so that its last value may be cut short.
        self.ends_within_row = False

    def read_pages(
        self, report_progress: Callable[[int], None] = lambda row_count: None
    ) -> Generator[pl.DataFrame]:
        """At least one. Each has `LINE`, and `SOURCE_ERROR` if a row may be malformed.

        A bad file can raise after any page, so act on none before the last. Pages are held back
        for as long as a later one could change how they are read.
        """
        path, columns = self._path, self._expected_columns
        with (
            TemporaryDirectory(ignore_cleanup_errors=True) as temp_directory,
            attribute_file_errors(path),
            _open_sheet(path, self._settings, columns) as sheet,
        ):
            _require_columns(sheet, columns)
            header_line = f", with its header in row {sheet.header.row_count}"
            self.details = [
                f"It is {sheet.description}{header_line if sheet.header.row_count else ''}."
            ]
            converter = Converter(sheet, self._settings, columns, infers_types=self._infers_types)
            held_pages = Spool(Path(temp_directory))
            for page, next_page in pairwise(chain(read_ahead(_clean_pages(sheet)), [None])):
                assert page is not None
                rows = self._check_last_row(sheet, page) if next_page is None else page
                self.row_count += rows.height
                report_progress(self.row_count)
                converter.inspect_page(rows)
                if next_page is not None and not converter.is_decided():
                    held_pages.append(rows)
                    continue
                converter.resolve_notations(rows.schema)
                self.schema = converter.schema
                yield from map(converter.convert_page, chain(held_pages, [rows]))
                held_pages.clear()

    def _check_last_row(self, sheet: Sheet, page: pl.DataFrame) -> pl.DataFrame:
        """The last page, without a row of totals."""
        last_row = page.tail(1)
        if _is_total_row(last_row):
            self.details.append(f"Line {last_row[LINE].item()} is a total, and is skipped.")
            return page.head(-1)
        _require_complete_row(sheet, last_row)
        self.ends_within_row = sheet.ends_within_line
        return page


@contextmanager
def attribute_file_errors(path: Path) -> Iterator[None]:
    """Prefix a `FileError` with the file's name, and turn an `OSError` into one."""
    try:
        yield
    except FileError as error:
        raise type(error)(f"{path.name} was not read. {error}") from None
    except OSError as error:
        raise FileError(f"{path.name} was not read. {error}") from None


def _open_sheet(
    path: Path, settings: FileSettings, expected_columns: Collection[ExpectedColumn]
) -> AbstractContextManager[Sheet]:
    suffix = path.suffix.lower()
    if suffix in _UNSUPPORTED_SUFFIXES:
        raise FileError(f"{suffix} is not supported. Save it as XLSX, CSV or Parquet.")
    require_within_limit(path.stat().st_size, MAX_FILE_BYTES, "bytes")
    open_sheet = resolve_name(_OPENERS_BY_SUFFIX.get(suffix, _DELIMITED))
    names = [column.name for column in expected_columns]
    sheet: AbstractContextManager[Sheet] = open_sheet(path, settings, names)
    return sheet


def _require_columns(sheet: Sheet, expected_columns: Collection[ExpectedColumn]) -> None:
    names = sheet.header.names.values()
    required_names = (column.name for column in expected_columns if column.is_required)
    if missing := [name for name in required_names if name not in names]:
        raise FileError(
            f"It is missing required column(s): {', '.join(missing)}. Available, in "
            f"{sheet.description}: {', '.join(names)}. Name yours in ColumnMappings. If those are "
            "not its columns, set Columns (for no header), Sheet or Separator."
        )
    if repeated := [name for name in names if get_result_name(name) != name]:
        used_names = {column.name for column in expected_columns}
        if ambiguous := used_names.intersection(map(get_result_name, repeated)):
            raise FileError(f"It has more than one column named {min(ambiguous)}. Rename one.")


def _clean_pages(sheet: Sheet) -> Iterator[pl.DataFrame]:
    """The pages that have rows, or one empty page."""
    raw_count, has_rows = 0, False
    for raw_page in sheet.pages:
        raw_count += raw_page.height
        require_within_limit(raw_count, MAX_ROWS, "rows")
        page = _remove_filler_rows(raw_page)
        if page.height:
            has_rows = True
            yield page
    if not has_rows:
        yield page


def _remove_filler_rows(page: pl.DataFrame) -> pl.DataFrame:
    """Empty rows, and the header where a report repeats it."""
    values = page.drop(METADATA)
    is_filler = pl.repeat(False, page.height, eager=True)
    if all(column.has_nulls() for column in values):
        is_filler = values.select(pl.all_horizontal(pl.all().is_null())).to_series()
    if values.width > 1 and set(values.dtypes) == {pl.String()}:
        is_header = pl.repeat(True, page.height, eager=True)
        for column in values:
            if not is_header.any():
                break
            is_header &= _fold_names(column) == fold_name(column.name)
        is_filler |= is_header.fill_null(False)
    return page.filter(~is_filler) if is_filler.any() else page


def _fold_names(column: pl.Series) -> pl.Series:
    return column.str.replace_many([" ", "_", ".", "-"], [""]).str.to_lowercase()


def _is_total_row(row: pl.DataFrame) -> bool:
    """One label such as `Total`, and otherwise only numbers."""
    if row.is_empty():
        return False
    cells = (cell for cell in row.drop(METADATA).row(0) if isinstance(cell, str))
    labels = [cell.rstrip(": ") for cell in cells if re.search(r"[^\W\d]", cell)]
    is_filled = all(cell is not None for cell in row.drop(METADATA).row(0))
    is_labelled = len(labels) == 1 and bool(_TOTAL_LABEL.fullmatch(labels[0]))
    # In a row with no empty cell, the word may be a value, unless it is the first.
    return is_labelled and (not is_filled or str(row.item(0, 0)).startswith(labels[0]))


def _require_complete_row(sheet: Sheet, last_row: pl.DataFrame) -> None:
    if sheet.ends_within_line and last_row.get_column(SOURCE_ERROR, default=pl.Series()).count():
        raise FileError(
            f"It ends within line {last_row[LINE].item()}, so it is truncated or still being "
            f"written. {last_row[SOURCE_ERROR].item()}"
        )
