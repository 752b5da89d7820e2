"""Fetches the result of a pyodbc cursor in blocks of rows, and decodes it a column at a time.

pyodbc makes one driver call and one Python object for each value, which takes most of a read's
time. It still connects, binds and executes; only the fetch uses its statement handle directly.
See "Block Cursors" and "Column-Wise Binding" in the ODBC Programmer's Reference.
"""

import ctypes
import sys
from codecs import utf_16_le_decode
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from ctypes import byref, c_int, c_short, c_size_t, c_ssize_t, c_ushort, c_void_p
from dataclasses import dataclass
from functools import cache, partial
from itertools import count, cycle
from mmap import mmap
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyodbc

from coil_assets.databases.adapters.odbc import DATETIMEOFFSET
from coil_assets.databases.pages import Page
from coil_assets.databases.text_values import parse_decimals, set_null_where
from coil_assets.databases.types import ResultSchema

_BLOCK_BYTES = 32 * 2**20
_MAX_BLOCK_ROWS = 10_000
# With fewer rows, the fixed cost of decoding a block outweighs the gain.
_MIN_BLOCK_ROWS = 200
_MAX_BOUND_LENGTH = 8000
# A sign, a decimal mark, a terminator and more digits than any of these databases has.
_DECIMAL_BYTES = 80

# From sql.h and sqlext.h.
_SUCCESS, _SUCCESS_WITH_INFO, _NO_DATA = 0, 1, 100
_ROW_STATUS_POINTER, _ROWS_FETCHED_POINTER, _ROW_ARRAY_SIZE = 25, 26, 27
_UNBIND, _ROW_ERROR, _NULL_DATA = 2, 5, -1
_HANDLE_STATEMENT = 3
_C_CHAR, _C_WCHAR, _C_BINARY, _C_BIT, _C_BIGINT, _C_DOUBLE = 1, -8, -2, -7, -25, 8
_C_DATE, _C_TIMESTAMP = 91, 93

_MINUTE = 60_000_000
_DAY = 1440 * _MINUTE

# Takes the buffer, the bytes per row in it, and each row's length, which is 0 for a NULL.
type Decoder = Callable[[mmap, int, pl.Series], pl.Series]


@dataclass(frozen=True)
class _Binding:
    c_type: int
    width: int
    decode: Decoder
    # The longest value that fits. None for a type of fixed width.
    max_bytes: int | None = None


class BlockReader:
    """For an executed cursor from which no row has been fetched."""

    def __init__(self, cursor: Any, schema: ResultSchema) -> None:
        self._handle, self._schema = cursor.hstmt, schema
        bindings = [self._choose_binding(number) for number in range(1, len(schema) + 1)]
        self._bindings = list(filter(None, bindings))
        row_bytes = sum(binding.width for binding in self._bindings) or 1
        self._block_rows = min(_BLOCK_BYTES // row_bytes, _MAX_BLOCK_ROWS)
        # A value of unlimited length can only be fetched by itself, so its result goes row by row.
        self.is_supported = all(bindings) and self._block_rows >= _MIN_BLOCK_ROWS

    def read_pages(self) -> Iterator[Page]:
        """At least one page. A thread decodes each block while the driver fetches the next."""
        page: Future[Page] | None = None
        with ThreadPoolExecutor(1) as thread, closing(self._fetch_blocks()) as blocks:
            for block in blocks:
                if page:
                    yield page.result()
                page = thread.submit(self._decode_block, *block)
            assert page
            yield page.result()

    def _fetch_blocks(self) -> Generator[tuple[list[mmap], list[pl.Series]]]:
        """Each column's buffer and lengths. The block after the next overwrites the buffers."""
        block_rows, fetched_count = self._block_rows, c_size_t()
        statuses = (c_ushort * block_rows)()
        # Anonymous memory costs nothing until the driver writes to it.
        buffer_sets = [
            [mmap(-1, block_rows * binding.width) for binding in self._bindings] for _ in range(2)
        ]
        lengths = [(c_ssize_t * block_rows)() for _ in self._bindings]
        try:
            self._set_attributes(block_rows, byref(fetched_count), statuses)
            for block_index, buffers in enumerate(cycle(buffer_sets)):
                self._bind_columns(buffers, lengths)
                has_rows = self._call("SQLFetch") != _NO_DATA
                row_count = fetched_count.value if has_rows else 0
                if _ROW_ERROR in statuses[:row_count]:
                    raise pyodbc.Error("HY000", "The driver could not fetch one of the rows.")
                if has_rows or not block_index:
                    yield buffers, [_copy_lengths(values, row_count) for values in lengths]
                if not has_rows:
                    return
        finally:
            # The driver must not keep the addresses of memory that is about to be freed.
            _load_driver_manager().SQLFreeStmt(self._handle, _UNBIND)
            self._set_attributes(1, None, None)

    def _bind_columns(self, buffers: list[mmap], lengths: list[ctypes.Array[c_ssize_t]]) -> None:
        for number, binding, buffer, values in zip(count(1), self._bindings, buffers, lengths):
            address, width = byref(ctypes.c_char.from_buffer(buffer)), c_ssize_t(binding.width)
            self._call("SQLBindCol", number, binding.c_type, address, width, values)

    def _choose_binding(self, number: int) -> _Binding | None:
        name, sql_type, size, unused = (c_ushort * 256)(), c_short(), c_size_t(), byref(c_short())
        # Not every driver takes a null pointer for an output that is not needed.
        outputs = (name, len(name), unused, byref(sql_type), byref(size), unused, unused)
        self._call("SQLDescribeColW", number, *outputs)
        is_bounded = 0 < size.value <= _MAX_BOUND_LENGTH
        if sql_type.value in _TEXT_TYPES and is_bounded:
            # A character takes up to two UTF-16 code units.
            return _Binding(_C_WCHAR, 4 * size.value + 2, _decode_text, 4 * size.value)
        if sql_type.value in (pyodbc.SQL_BINARY, pyodbc.SQL_VARBINARY) and is_bounded:
            return _Binding(_C_BINARY, size.value, _decode_bytes, size.value)
        return _BINDINGS.get(sql_type.value)

    def _set_attributes(self, block_rows: int, fetched_count: object, statuses: object) -> None:
        self._call("SQLSetStmtAttrW", _ROWS_FETCHED_POINTER, fetched_count, 0)
        self._call("SQLSetStmtAttrW", _ROW_STATUS_POINTER, statuses, 0)
        self._call("SQLSetStmtAttrW", _ROW_ARRAY_SIZE, c_void_p(block_rows), 0)

    def _decode_block(self, buffers: list[mmap], lengths: list[pl.Series]) -> Page:
        columns = map(
            self._decode_column, self._schema, self._bindings, buffers, lengths, strict=True
        )
        return Page(pl.DataFrame(dict(zip(self._schema, columns, strict=True))), self._schema)

    def _decode_column(
        self, name: str, binding: _Binding, buffer: mmap, lengths: pl.Series
    ) -> pl.Series:
        is_null = lengths == _NULL_DATA
        null_count = int(is_null.sum())
        if null_count == len(lengths):
            return pl.Series(dtype=self._schema[name].dtype).extend_constant(None, null_count)
        # A length below _NULL_DATA also means that the value was truncated.
        if binding.max_bytes and not lengths.is_between(_NULL_DATA, binding.max_bytes).all():
            raise pyodbc.DataError(
                "01004",
                f"A value of {name} is longer than the size that the driver reports for that "
                "column. CAST it to a longer type.",
            )
        if not null_count:
            return binding.decode(buffer, binding.width, lengths)
        return set_null_where(is_null, binding.decode(buffer, binding.width, lengths.clip(0)))

    def _call(self, function_name: str, *arguments: object) -> int:
        function = getattr(_load_driver_manager(), function_name)
        status = c_short(function(self._handle, *arguments)).value
        if status not in (_SUCCESS, _NO_DATA):
            records = list(self._read_diagnostics())
            # A failure in the middle of a block is reported as success with information.
            errors = [record for record in records if not record[0].startswith(("00", "01"))]
            if errors or status != _SUCCESS_WITH_INFO:
                errors = errors or records or [("HY000", "The driver gave no reason.")]
                message = "; ".join(f"[{state}] {text}" for state, text in errors)
                raise pyodbc.Error(errors[0][0], f"{message} ({function_name})")
        return status

    def _read_diagnostics(self) -> Iterator[tuple[str, str]]:
        """Each record's SQLSTATE, and its message with the server's error number."""
        state, text, error_number = (c_ushort * 6)(), (c_ushort * 2048)(), c_int()
        read_record = partial(_load_driver_manager().SQLGetDiagRecW, _HANDLE_STATEMENT)
        for number in count(1):
            status = read_record(
                self._handle, number, state, byref(error_number), text, len(text), byref(c_short())
            )
            if c_short(status).value not in (_SUCCESS, _SUCCESS_WITH_INFO):
                return
            message = _decode_utf16(bytes(text)).partition("\0")[0]
            yield _decode_utf16(bytes(state))[:5], f"{message} ({error_number.value})"


@cache
def _load_driver_manager() -> ctypes.CDLL:
    if sys.platform == "win32":
        return ctypes.WinDLL("odbc32")
    # A lookup in pyodbc's own library reaches the driver manager that it is linked with.
    return ctypes.CDLL(pyodbc.__file__)


def _decode_utf16(raw: bytes) -> str:
    """Half an emoji in one value must not stop the whole read."""
    return utf_16_le_decode(raw, "replace", True)[0]


def _copy_lengths(lengths: ctypes.Array[c_ssize_t], row_count: int) -> pl.Series:
    buffers = [None, pa.py_buffer(bytes(lengths))]
    return pl.Series(pa.Array.from_buffers(pa.int64(), row_count, buffers))


def _slice_values(buffer: mmap, width: int, lengths: pl.Series) -> pa.Array:
    """Copies the values out of `buffer`, in which they alternate with their padding."""
    starts = pl.int_range(0, width * len(lengths), width)
    bounds = pl.select(pl.concat_arr(starts, starts + lengths)).to_series().to_arrow().values
    buffers = [None, bounds.buffers()[1], pa.py_buffer(buffer)]
    parts = pa.Array.from_buffers(pa.large_binary(), len(bounds) - 1, buffers)
    return parts.take(pa.arange(0, len(parts), 2))


def _join_values(values: pa.Array, separator: bytes) -> bytes:
    as_list = pa.LargeListArray.from_arrays([0, len(values)], values)
    return bytes(pc.binary_join(as_list, pa.scalar(separator, values.type))[0].as_buffer())


def _split_text(text: str) -> pl.Series:
    return pl.Series(pc.split_pattern(pa.array([text]), "\0").values)


def _decode_text(buffer: mmap, width: int, lengths: pl.Series) -> pl.Series:
    raw_values = _slice_values(buffer, width, lengths)
    values = _split_text(_decode_utf16(_join_values(raw_values, b"\0\0")))
    # The counts differ if a value holds the separator.
    if len(values) == len(lengths):
        return values
    return pl.Series(map(_decode_utf16, raw_values.to_pylist()))


def _decode_bytes(buffer: mmap, width: int, lengths: pl.Series) -> pl.Series:
    return pl.Series(_slice_values(buffer, width, lengths))


def _decode_decimals(buffer: mmap, width: int, lengths: pl.Series) -> pl.Series:
    # IBM's drivers write the decimal mark of their locale.
    text = _join_values(_slice_values(buffer, width, lengths), b"\0").decode().replace(",", ".")
    return parse_decimals(_split_text(text).replace("", None))


def _read_numbers(
    buffer: mmap, width: int, row_count: int, dtype: pl.DataType, item_width: int
) -> pl.Series:
    """For each row, an array of the numbers that its bytes make up."""
    row_items = width // item_width
    raw = pl.Series([buffer[: width * row_count]], dtype=pl.Binary)
    numbers: pl.Series = raw.bin.reinterpret(dtype=pl.Array(dtype, row_items * row_count))[0]
    return numbers.reshape((row_count, row_items))


def _decode_numbers(dtype: pl.DataType, buffer: mmap, width: int, lengths: pl.Series) -> pl.Series:
    return _read_numbers(buffer, width, len(lengths), dtype, width).arr.first()


def _decode_booleans(buffer: mmap, width: int, lengths: pl.Series) -> pl.Series:
    return _decode_numbers(pl.UInt8(), buffer, width, lengths) != 0


def _decode_timestamps(buffer: mmap, width: int, lengths: pl.Series) -> pl.Series:
    """A date's structure is the start of a timestamp's, and that of a `datetimeoffset`'s."""
    fields = _read_numbers(buffer, width, len(lengths), pl.Int16(), 2).to_frame("fields")
    year, month, day, hour, minute, second, low, high, offset_hours, offset_minutes = (
        pl.col("fields").arr.get(index).cast(pl.Int64) for index in range(10)
    )
    # The fields of a NULL are zeros or an earlier row's. Db2's hour 24 carries into the next day.
    days = pl.date(year.clip(1, 9999), month.clip(1, 12), 1).cast(pl.Int64) + day - 1
    if width == _BINDINGS[pyodbc.SQL_TYPE_DATE].width:
        return fields.select(days.cast(pl.Date)).to_series()
    minutes, zone = hour * 60 + minute, None
    if width == _BINDINGS[DATETIMEOFFSET].width:
        minutes, zone = minutes - offset_hours * 60 - offset_minutes, "UTC"
    nanoseconds = high * 2**16 + low % 2**16
    microseconds = days * _DAY + minutes * _MINUTE + second * 1_000_000 + nanoseconds // 1000
    return fields.select(microseconds.cast(pl.Datetime("us", zone))).to_series()


_TEXT_TYPES = (
    pyodbc.SQL_CHAR, pyodbc.SQL_VARCHAR, pyodbc.SQL_WCHAR, pyodbc.SQL_WVARCHAR, pyodbc.SQL_GUID,
)  # fmt: skip
_BINDINGS = {
    **dict.fromkeys(
        [pyodbc.SQL_TINYINT, pyodbc.SQL_SMALLINT, pyodbc.SQL_INTEGER, pyodbc.SQL_BIGINT],
        _Binding(_C_BIGINT, 8, partial(_decode_numbers, pl.Int64())),
    ),
    **dict.fromkeys(
        [pyodbc.SQL_REAL, pyodbc.SQL_FLOAT, pyodbc.SQL_DOUBLE],
        _Binding(_C_DOUBLE, 8, partial(_decode_numbers, pl.Float64())),
    ),
    **dict.fromkeys(
        [pyodbc.SQL_DECIMAL, pyodbc.SQL_NUMERIC],
        _Binding(_C_CHAR, _DECIMAL_BYTES, _decode_decimals, _DECIMAL_BYTES - 1),
    ),
    pyodbc.SQL_BIT: _Binding(_C_BIT, 1, _decode_booleans),
    pyodbc.SQL_TYPE_DATE: _Binding(_C_DATE, 6, _decode_timestamps),
    pyodbc.SQL_TYPE_TIMESTAMP: _Binding(_C_TIMESTAMP, 16, _decode_timestamps),
    DATETIMEOFFSET: _Binding(_C_BINARY, 20, _decode_timestamps),
}
