"""Runs a MySQL query as a prepared statement, and streams the packets of its rows.

Only a prepared statement's rows are binary. As text, a FLOAT has just six of its digits. PyMySQL
connects, but has no prepared statements. A result is complete only once the server's own end
marker has arrived.
"""

from collections.abc import Callable, Iterator
from struct import Struct
from typing import Any

from pymysql.constants import COMMAND
from pymysql.err import OperationalError, ProgrammingError, raise_mysql_exception
from pymysql.protocol import FieldDescriptorPacket

_PAGE_BYTES = 6 * 2**20
_HEADER = Struct("<I")
# Statement id, column count and parameter count.
_PREPARE_RESPONSE = "<xIHH"
# Statement id, no cursor and one iteration.
_EXECUTE_REQUEST = Struct("<IBI")
# A packet of this length continues in the next one.
_MAX_PACKET_LENGTH = 0xFFFFFF
_END, _ERROR = 0xFE, 0xFF
_PARSE_ERROR, _SERVER_LOST = 1064, 2013


class PreparedQuery:
    def __init__(self, connection: Any, sql: str) -> None:
        self._connection = connection
        connection._execute_command(COMMAND.COM_STMT_PREPARE, sql)
        response = connection._read_packet().read_struct(_PREPARE_RESPONSE)
        self._id, column_count, parameter_count = response
        if parameter_count:
            raise ProgrammingError(_PARSE_ERROR, "The query has a ?. Write a parameter as @Name")
        # The definition of each result column. `execute` may correct their types.
        self.fields = self._read_fields(column_count)

    def execute(self) -> None:
        request = _EXECUTE_REQUEST.pack(self._id, 0, 1)
        self._connection._execute_command(COMMAND.COM_STMT_EXECUTE, request)
        self.fields = self._read_fields(
            self._connection._read_packet().read_length_encoded_integer()
        )

    def read_packets(self) -> Iterator[list[bytes]]:
        """At least one list of rows. The statement is closed after the last."""
        yield from split_row_packets(self._connection._rfile.read1) if self.fields else [[]]
        self.close()

    def close(self) -> None:
        self._connection._execute_command(COMMAND.COM_STMT_CLOSE, _HEADER.pack(self._id))

    def _read_fields(self, count: int) -> list[Any]:
        fields = [self._connection._read_packet(FieldDescriptorPacket) for _ in range(count)]
        if fields:
            self._connection._read_packet()  # The marker after the definitions.
        return fields


def split_row_packets(receive: Callable[[int], bytes]) -> Iterator[list[bytes]]:
    """At least one list of rows. Raises unless the server says that the result is whole."""
    rows: list[bytes] = []
    buffer, partial_packet = bytearray(), b""
    received_bytes = 0
    read_header = _HEADER.unpack_from
    while chunk := receive(2**20):
        buffer += chunk
        start, size = 0, len(buffer)
        while start + 4 <= size:
            length = read_header(buffer, start)[0] & _MAX_PACKET_LENGTH
            end = start + 4 + length
            if end > size:
                break
            packet = partial_packet + buffer[start + 4 : end]
            start, partial_packet = end, b""
            if length == _MAX_PACKET_LENGTH:
                partial_packet = packet
            elif not packet:
                raise OperationalError(_SERVER_LOST, "The server sent an empty packet as a row")
            elif packet[0] == _ERROR:
                raise_mysql_exception(packet)
            elif packet[0] == _END and len(packet) < 9:
                yield rows
                return
            else:
                rows.append(packet)
        del buffer[:start]
        received_bytes += len(chunk)
        if received_bytes >= _PAGE_BYTES and rows:
            yield rows
            rows, received_bytes = [], 0
    raise OperationalError(_SERVER_LOST, "Lost connection to the server before the last row")
