"""Terminal output: results on standard output, diagnostics and progress on standard error."""

import errno
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import chain
from threading import Lock
from time import monotonic
from typing import TYPE_CHECKING

from coil_assets.pipeline.diff import format_value
from coil_assets.truncation import MAX_VALUE_LENGTH

if TYPE_CHECKING:
    import polars as pl

# A source's text must not be able to move the cursor or retitle the window.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_MEASURED_ROWS = 2000
_CLEAR_LINE = "\r\x1b[K"

_output_lock = Lock()


@contextmanager
def translate_closed_pipe() -> Iterator[None]:
    """Windows reports a write to a closed pipe as an invalid argument."""
    try:
        yield
    except OSError as error:
        if sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename:
            raise BrokenPipeError(errno.EPIPE, error.strerror) from None
        raise


def print_message(line: str) -> None:
    with _output_lock, translate_closed_pipe():
        _clear_progress_line()
        print(_CONTROL.sub(" ", line), flush=True)


def print_diagnostic(line: str) -> None:
    with _output_lock:
        _clear_progress_line()
        print(_CONTROL.sub(" ", line), file=sys.stderr, flush=True)


def _clear_progress_line() -> None:
    if sys.stderr.isatty():
        print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)


class Progress:
    """Silent for a short run. It redraws one line on a terminal, and adds a few to a log."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._next_at = monotonic() + 1

    def __call__(self, stage: str, rows: int) -> None:
        if monotonic() < self._next_at:
            return
        line = f"{self._name}: {stage}, {rows:,} rows"
        if sys.stderr.isatty():
            print(_CLEAR_LINE + line, end="", file=sys.stderr, flush=True)
        else:
            print_diagnostic(line)
        self._next_at = monotonic() + (0.2 if sys.stderr.isatty() else 5)


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """`iter_table_lines` for a few rows of any values."""
    import polars as pl

    texts = [list(map(format_cell, row)) for row in rows]
    pages = [pl.DataFrame(texts, orient="row")] if texts else []
    for lines in iter_table_lines(header, pages):
        yield from lines


def iter_table_lines(header: Sequence[str], pages: Iterable[pl.DataFrame]) -> Iterator[pl.Series]:
    """Aligned lines, with long values truncated. The first rows set the widths."""
    import polars as pl

    names = [str(index) for index in range(len(header))]
    text_pages = (
        pl.DataFrame(list(map(_format_column, page, names, strict=True))) for page in pages
    )
    first_pages = [pl.DataFrame([header], names, orient="row")]
    while sum(map(len, first_pages)) <= _MEASURED_ROWS:
        if (page := next(text_pages, None)) is None:
            break
        first_pages.append(page)
    widths = pl.concat(first_pages).head(_MEASURED_ROWS + 1).select(pl.all().str.len_chars().max())
    cells = (pl.nth(index).str.pad_end(width) for index, width in enumerate(widths.row(0)))
    line = pl.concat_str(cells, separator="  ").str.replace_all(_CONTROL.pattern, " ")
    for page in chain(first_pages, text_pages):
        yield page.select(line.str.strip_chars_end()).to_series()


def _format_column(column: pl.Series, name: str) -> pl.Series:
    import polars as pl

    if column.dtype != pl.String:
        values = column.unique()
        texts = pl.Series(list(map(format_cell, values.to_list())), dtype=pl.String)
        column = column.replace_strict(values, texts, return_dtype=pl.String)
    text = pl.col(name).fill_null("")
    truncated = text.str.head(MAX_VALUE_LENGTH - 1) + "…"
    is_long = text.str.len_chars() > MAX_VALUE_LENGTH
    return (
        column.to_frame(name).select(pl.when(is_long).then(truncated).otherwise(text)).to_series()
    )


def format_cell(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds").replace("+00:00", "Z")
    return "" if value is None else format_value(value)
