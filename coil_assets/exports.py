"""Writes pages of rows as JSON, CSV or XLSX. No format turns a user's text into a formula."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from itertools import chain
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, BinaryIO

import polars as pl

from coil_assets.errors import ConfigError
from coil_assets.pipeline.row_json import to_json_value

if TYPE_CHECKING:
    from xlsxwriter import Workbook

# The allocator reuses a buffer of a few megabytes, but maps a larger one anew each time.
_CHUNK_BYTES = 4 * 2**20
_MAX_SHEET_ROWS = 1_048_575
_MAX_CELL_LENGTH = 32_767
_TIMESTAMP_FORMAT = "yyyy-mm-dd hh:mm:ss"


def iter_json_chunks(
    pages: Iterable[pl.DataFrame], json_columns: Collection[str] = ()
) -> Iterator[bytes]:
    """One array, an object a line. `json_columns` come last, and already hold JSON."""
    prefix = b"[\n"
    for page in pages:
        fields = (
            to_json_value(pl.col(name), dtype).alias(name)
            for name, dtype in page.schema.items()
            if name not in json_columns
        )
        parts = [pl.struct(fields).struct.json_encode().str.head(-1)]
        for name in json_columns:
            parts += [pl.lit(f',"{name}":'), pl.col(name).fill_null("null")]
        text = pl.format("{}" * len(parts) + "}}", *parts).str.join(",\n").cast(pl.Binary)
        for rows in _split_page(page):
            yield prefix
            yield rows.select(text).item()
            prefix = b",\n"
    yield b"\n]\n" if prefix == b",\n" else b"[]\n"


def iter_csv_chunks(
    schema: pl.Schema, pages: Iterable[pl.DataFrame], *, for_excel: bool
) -> Iterator[bytes]:
    """`for_excel` adds the byte order mark without which Excel does not read UTF-8."""
    yield pl.DataFrame(schema=schema).write_csv(include_bom=for_excel).encode()
    cells = [
        # A spreadsheet evaluates a cell that starts like a formula, even a quoted one.
        pl.col(name).str.replace(r"^([=+\-@\t\r])", "'${1}")
        if dtype == pl.String
        else to_json_value(pl.col(name), dtype).alias(name)
        for name, dtype in schema.items()
    ]
    for rows in (rows for page in pages for rows in _split_page(page.select(cells))):
        chunk = BytesIO()
        rows.write_csv(chunk, include_header=False)
        yield chunk.getvalue()


def _split_page(page: pl.DataFrame) -> Iterator[pl.DataFrame]:
    chunk_count = int(page.estimated_size()) // _CHUNK_BYTES + 1
    return page.iter_slices(page.height // chunk_count + 1)


def write_xlsx(schema: pl.Schema, pages: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    """Rows beyond a sheet's limit continue on the next sheet. A failed write raises `OSError`."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    # After a failure XlsxWriter leaves its archive open, and the finalizer writes to it again.
    archive = BytesIO()
    with TemporaryDirectory(ignore_cleanup_errors=True) as temp_directory:
        options = {
            "constant_memory": True,
            "tmpdir": temp_directory,
            "use_zip64": True,
            "strings_to_formulas": False,
            "strings_to_urls": False,
            "remove_timezone": True,
            "nan_inf_to_errors": True,
            "default_date_format": _TIMESTAMP_FORMAT,
        }
        workbook = Workbook(archive, options)
        try:
            _write_sheets(workbook, schema, pages)
            workbook.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            _close_temp_files(workbook)
    file.write(archive.getvalue())


def _write_sheets(workbook: Workbook, schema: pl.Schema, pages: Iterable[pl.DataFrame]) -> None:
    header_format = workbook.add_format({"bold": True})
    # A cell cannot store a time zone, so its number format shows it.
    zone_formats = {
        index: workbook.add_format({"num_format": f'{_TIMESTAMP_FORMAT} "{dtype.time_zone}"'})
        for index, dtype in enumerate(schema.values())
        if isinstance(dtype, pl.Datetime) and dtype.time_zone
    }
    rows = (row for page in pages for row in _validate_cell_lengths(page).iter_rows())
    # An empty list still gets a sheet with its header.
    for row_index, row in enumerate(chain([next(rows, ())], rows)):
        sheet_row = row_index % _MAX_SHEET_ROWS + 1
        if sheet_row == 1:
            sheet = workbook.add_worksheet()
            # The generic `write` treats {=...} as an array formula, whatever the options say.
            sheet.add_write_handler(str, type(sheet).write_string)
            sheet.set_column(0, len(schema) - 1, 23)
            sheet.freeze_panes(1, 0)
            sheet.write_row(0, 0, list(schema), header_format)
        sheet.write_row(sheet_row, 0, row)
        for index, zone_format in zone_formats.items():
            if row and row[index]:
                sheet.write_datetime(sheet_row, index, row[index], zone_format)


def _close_temp_files(workbook: Workbook) -> None:
    """Otherwise their finalizers flush to the same full disk, and print a traceback."""
    for sheet in workbook.worksheets():
        for temp_file in filter(None, (sheet.row_data_fh, sheet.fh)):
            with suppress(OSError):
                temp_file.close()


def _validate_cell_lengths(page: pl.DataFrame) -> pl.DataFrame:
    for column in page.select(pl.col(pl.String)):
        if (column.str.len_chars() > _MAX_CELL_LENGTH).any():
            raise ConfigError(
                f"A value of '{column.name}' is longer than the {_MAX_CELL_LENGTH:,} characters "
                "that a spreadsheet cell holds. Use the json or csv format."
            )
    return page
