"""Streams `COPY (query) TO STDOUT` as CSV, and parses it in Polars.

Every type arrives as its own text, and no value passes through Python.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from selectors import EVENT_READ, EVENT_WRITE, DefaultSelector
from typing import Any

import polars as pl

from coil_assets.databases.types import ResultSchema, TypeCategory

_MIN_PAGE_BYTES = 5 * 2**20
# Each column of a page has a fixed cost, so a wide result has larger pages.
_PAGE_BYTES_PER_COLUMN = 50_000
# TLS can hold decrypted bytes that the socket does not report, so no wait is unbounded.
_POLL_SECONDS = 0.1
_PARSED_BY_READER = (TypeCategory.INTEGER, TypeCategory.FLOAT)


def stream_frames(
    connection: Any, sql: str, schema: ResultSchema, decode: Callable[[pl.Series], pl.Series]
) -> Iterator[pl.DataFrame]:
    """At least one frame. `decode` takes each column that the CSV reader leaves as text."""
    encoding = connection.info.encoding
    csv_schema = {
        name: column_type.dtype if column_type.category in _PARSED_BY_READER else pl.String()
        for name, column_type in schema.items()
    }
    # Without a header, Polars could take the first value for a BOM or a compression signature.
    header = ",".join(f"c{index}" for index in range(len(schema))).encode() + b"\n"

    def parse_chunk(chunk: bytearray) -> pl.DataFrame:
        csv = bytes(chunk) if encoding == "utf-8" else chunk.decode(encoding).encode()
        dtypes = {f"c{index}": dtype for index, dtype in enumerate(csv_schema.values())}
        frame = pl.read_csv(csv, schema=dtypes)
        frame.columns = list(schema)
        return frame.with_columns(decode(values) for values in frame if values.dtype == pl.String)

    page_bytes = max(_MIN_PAGE_BYTES, len(schema) * _PAGE_BYTES_PER_COLUMN)
    copy_sql = f"COPY ({sql}\n) TO STDOUT (FORMAT csv)"
    chunks = _receive_chunks(connection, copy_sql, header, page_bytes)
    # Receiving is the slowest stage of a large read, so its thread does nothing else.
    with ThreadPoolExecutor(1) as parser:
        pending: list[Future[pl.DataFrame]] = []
        for chunk in chunks:
            if not pending and len(chunk) < page_bytes:
                yield parse_chunk(chunk)  # It is the whole result, so no thread is started.
                continue
            pending.append(parser.submit(parse_chunk, chunk))
            if len(pending) > 1:
                yield pending.pop(0).result()
        yield from (frame.result() for frame in pending)


def _receive_chunks(
    connection: Any, sql: str, header: bytes, page_bytes: int
) -> Iterator[bytearray]:
    """Whole rows. Raises unless the server says that the result is complete.

    It calls libpq directly, because psycopg's `Copy` costs several times as much for each row.
    """
    libpq = connection.pgconn
    with DefaultSelector() as selector:
        socket = libpq.socket

        def wait_for_input() -> None:
            selector.select(_POLL_SECONDS)
            libpq.consume_input()

        selector.register(socket, EVENT_READ | EVENT_WRITE)
        libpq.send_query(sql.encode(connection.info.encoding))
        while libpq.flush():
            wait_for_input()
        selector.modify(socket, EVENT_READ)
        _read_result(connection, wait_for_input)

        chunk, get_row = bytearray(header), libpq.get_copy_data
        while True:
            size, row = get_row(1)
            if size > 0:
                chunk += row
            elif size < 0:
                break
            elif len(chunk) >= page_bytes:
                yield chunk
                chunk = bytearray(header)
            else:
                wait_for_input()
        while _read_result(connection, wait_for_input) is not None:
            pass
        yield chunk


def _read_result(connection: Any, wait_for_input: Callable[[], None]) -> Any:
    from psycopg import errors
    from psycopg.pq import ExecStatus

    # If it had to wait, `get_result` would hold the GIL.
    while connection.pgconn.is_busy():
        wait_for_input()
    result = connection.pgconn.get_result()
    if result is not None and result.status == ExecStatus.FATAL_ERROR:
        raise errors.error_from_result(result, connection.info.encoding)
    return result
