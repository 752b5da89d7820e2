"""`--format` and `--output`: the format and destination of a list."""

import os
import sys
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from coil_assets.atomic_files import open_atomic_file
from coil_assets.cli.terminal import iter_table_lines, translate_closed_pipe
from coil_assets.errors import CoilSyncError, ConfigError

if TYPE_CHECKING:
    import polars as pl

_FSYNC_INTERVAL_SECONDS = 0.25


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    XLSX = "xlsx"


FormatOption = Annotated[
    Format | None,
    typer.Option("--format", case_sensitive=False, help="Default: --output's extension, or table."),
]
OutputOption = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write to this file.")
]


def resolve_format(output_format: Format | None, output: Path | None) -> Format:
    extension = output.suffix[1:].lower() if output else ""
    return output_format or (Format(extension) if extension in Format else Format.TABLE)


@dataclass(frozen=True)
class Listing:
    schema: pl.Schema
    pages: Iterable[pl.DataFrame]
    # The subset that fits a terminal.
    table_columns: Sequence[str]
    json_columns: Collection[str] = ()

    def write_output(self, output_format: Format | None, output: Path | None) -> None:
        output_format = resolve_format(output_format, output)
        if output_format is Format.XLSX and not output:
            raise ConfigError("A spreadsheet needs a file. Add --output NAME.xlsx.")
        try:
            with _open_file(output) if output else _open_stdout() as file:
                self._write_pages(output_format, file, for_excel=bool(output))
        finally:
            # A list that is interrupted, as by `head`, must end its query before the store closes.
            if isinstance(self.pages, Generator):
                self.pages.close()

    def _write_pages(self, output_format: Format, file: BinaryIO, *, for_excel: bool) -> None:
        from coil_assets.exports import iter_csv_chunks, iter_json_chunks, write_xlsx

        match output_format:
            case Format.XLSX:
                write_xlsx(self.schema, self.pages, file)
            case Format.JSON:
                file.writelines(iter_json_chunks(self.pages, self.json_columns))
            case Format.CSV:
                file.writelines(iter_csv_chunks(self.schema, self.pages, for_excel=for_excel))
            case Format.TABLE:
                columns = self.table_columns
                pages = (page.select(columns) for page in self.pages if page.height)
                for lines in iter_table_lines(columns, pages):
                    file.write(f"{lines.str.join('\n').item()}\n".encode())


@contextmanager
def _open_file(output: Path) -> Iterator[BinaryIO]:
    """An existing file is replaced only when the new one is complete."""
    try:
        if output.exists() and not output.is_file():
            with output.open("wb") as device:
                yield device
        else:
            with open_atomic_file(output) as file, _fsync_periodically(file):
                yield file
    except OSError as error:
        raise CoilSyncError(
            f"Cannot write {output}: {error.strerror}. Check that its directory exists, that it "
            "and the temporary directory have space, and that no other program has the file open."
        ) from None


@contextmanager
def _fsync_periodically(file: BinaryIO) -> Iterator[None]:
    """The disk then works while the list is formatted, and the final fsync has little to do."""
    from concurrent.futures import ThreadPoolExecutor

    is_finished = Event()

    def repeat_fsync() -> None:
        while not is_finished.wait(_FSYNC_INTERVAL_SECONDS):
            os.fsync(file.fileno())

    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(repeat_fsync)
        try:
            yield
        finally:
            is_finished.set()
        # The operating system reports a failed write to one fsync only.
        future.result()


@contextmanager
def _open_stdout() -> Iterator[BinaryIO]:
    try:
        with translate_closed_pipe():
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        # Otherwise the interpreter flushes the buffer again at exit, and prints that failure too.
        with suppress(OSError), Path(os.devnull).open("wb") as null_device:
            os.dup2(null_device.fileno(), sys.stdout.fileno())
        raise CoilSyncError(
            f"Cannot write to standard output: {error.strerror}. The list is incomplete."
        ) from None
