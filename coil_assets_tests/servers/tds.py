"""The parts of SQL Server's wire protocol that ODBC drivers need and pysqlbridge lacks.

It replaces three private names in pysqlbridge, which is why that package's version is pinned.
"""

import struct
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, timezone
from decimal import Context, Decimal
from threading import Event

from pysqlbridge.tds import connection, rpc
from pysqlbridge.tds.result import ColumnType, QueryError
from pysqlbridge.tds.token import DoneStatus, done, error

_DATE, _TIME, _DATETIME2, _DATETIMEOFFSET, _DATETIME = 0x28, 0x29, 0x2A, 0x2B, 0x6F
_DECIMALS = (0x6A, 0x6C)
_DONE_SIZE = 13
_UPDATE_COMMAND = 0xC5
_EXACT = Context(prec=38)
_MICROSECOND = timedelta(microseconds=1)


def _prefix_length(raw):
    return bytes([len(raw)]) + raw


@dataclass(frozen=True)
class DateTime2(ColumnType):
    def type_info(self):
        return bytes([_DATETIME2, 7])

    def encode(self, value):
        return _prefix_length(b"" if value is None else self.pack_value(value))

    def pack_value(self, value):
        days, rest = divmod(value - datetime.min, timedelta(days=1))
        return (rest // _MICROSECOND * 10).to_bytes(5, "little") + days.to_bytes(3, "little")


class DateTimeOffset(DateTime2):
    def type_info(self):
        return bytes([_DATETIMEOFFSET, 7])

    def pack_value(self, value):
        minutes = value.utcoffset() // timedelta(minutes=1)
        return super().pack_value(value.astimezone(UTC).replace(tzinfo=None)) + struct.pack(
            "<h", minutes
        )


class Date(DateTime2):
    def type_info(self):
        return bytes([_DATE])

    def pack_value(self, value):
        return (value.toordinal() - 1).to_bytes(3, "little")


class Time(DateTime2):
    def type_info(self):
        return bytes([_TIME, 7])

    def pack_value(self, value):
        return super().pack_value(datetime.combine(datetime.min, value))[:5]


@dataclass(frozen=True)
class Exact(ColumnType):
    scale: int

    def type_info(self):
        return bytes([_DECIMALS[0], 17, 38, self.scale])

    def encode(self, value):
        if value is None:
            return _prefix_length(b"")
        digits = abs(int(Decimal(str(value)).scaleb(self.scale, _EXACT)))
        return _prefix_length(bytes([value >= 0]) + digits.to_bytes(16, "little"))


@dataclass
class RowCounts:
    """The reply to a write: the count of each statement that ran, in triggers too, in order."""

    counts: list[int]
    # Follows the counts.
    error: QueryError | None = None

    def encode(self, version, server="", token_type=0xFD):
        statuses = [(DoneStatus.COUNT, _UPDATE_COMMAND, count) for count in self.counts]
        statuses += [(DoneStatus.ERROR, 0, 0)] if self.error else []
        *earlier, last = statuses or [(DoneStatus.FINAL, 0, 0)]
        tokens = [
            struct.pack("<BHHQ", token_type, status | DoneStatus.MORE, command, count)
            for status, command, count in earlier
        ]
        if self.error:
            number, severity = self.error.number, self.error.severity
            tokens.append(error(number, str(self.error), severity=severity, tds_version=version))
        return b"".join(tokens) + struct.pack("<BHHQ", token_type, *last)


@dataclass
class FailingRows:
    """A result that ends in an error instead of its count, as when one row's expression fails."""

    result: object
    error: QueryError

    def encode(self, version, server=""):
        rows = self.result.encode(version, server=server)[:-_DONE_SIZE]
        return rows + RowCounts([], self.error).encode(version)


@dataclass
class Replies:
    """The reply to a batch: each of `results` follows the one before it."""

    results: list

    def encode(self, version, server="", token_type=0xFD):
        tokens = []
        for number, result in enumerate(self.results, 1):
            body = result.encode(version, server=server)
            status, rest = struct.unpack("<xH10s", body[-_DONE_SIZE:])
            status |= DoneStatus.MORE if number < len(self.results) else 0
            tokens += [body[:-_DONE_SIZE], struct.pack("<BH10s", token_type, status, rest)]
        return b"".join(tokens)


@dataclass
class Message:
    """An error that does not end its statement, such as RAISERROR's, and then that row count."""

    error: QueryError
    count: int

    def encode(self, version, server=""):
        number, severity = self.error.number, self.error.severity
        token = error(number, str(self.error), severity=severity, tds_version=version)
        return token + RowCounts([self.count]).encode(version)


@dataclass
class ProcedureReply:
    """A result as the answer to a procedure call, with the handle of a prepared statement."""

    result: object
    handle: int | None = None

    def encode(self, version, server=""):
        options = {"token_type": 0xFF} if isinstance(self.result, RowCounts | Replies) else {}
        body = self.result.encode(version, server=server, **options)
        status, rest = struct.unpack("<xH10s", body[-_DONE_SIZE:])
        done_in_procedure = struct.pack("<BH10s", 0xFF, status | 1, rest)
        return_status = struct.pack("<Bi", 0x79, 0)
        handle = struct.pack("<BHBBIHBBBi", 0xAC, 0, 0, 1, 0, 0, 0x26, 4, 4, self.handle or 0)
        done = struct.pack("<B12x", 0xFE)
        tail = return_status + (handle if self.handle else b"") + done
        return body[:-_DONE_SIZE] + done_in_procedure + tail


def _decode_timestamp(raw, scale):
    ticks = int.from_bytes(raw[:-3], "little")
    days = int.from_bytes(raw[-3:], "little")
    return datetime.min + timedelta(days, microseconds=ticks * 10**6 // 10**scale)


def _decode_value(type_id, raw, scale):
    if type_id in _DECIMALS:
        return Decimal(int.from_bytes(raw[1:], "little") * (1 if raw[0] else -1)).scaleb(
            -scale, _EXACT
        )
    if type_id == _DATETIME:
        days, ticks = struct.unpack("<iI", raw)
        return datetime(1900, 1, 1) + timedelta(days, ticks / 300)
    if type_id == _DATETIMEOFFSET:
        zone = timezone(timedelta(minutes=int.from_bytes(raw[-2:], "little", signed=True)))
        return _decode_timestamp(raw[:-2], scale).replace(tzinfo=UTC).astimezone(zone)
    if type_id == _TIME:
        return _decode_timestamp(raw + bytes(3), scale).time()
    return _decode_timestamp(raw, 0).date() if type_id == _DATE else _decode_timestamp(raw, scale)


# How many bytes describe each type before its value. The last of them is the scale.
_DESCRIPTION_SIZES = {_DATE: 0, _TIME: 1, _DATETIME2: 1, _DATETIMEOFFSET: 1, _DATETIME: 1}
_DESCRIPTION_SIZES |= dict.fromkeys(_DECIMALS, 3)
_read_other_value = rpc._read_value


def _read_value(payload, at, type_id):
    if type_id not in _DESCRIPTION_SIZES:
        return _read_other_value(payload, at, type_id)
    at += _DESCRIPTION_SIZES[type_id]
    end = at + 1 + payload[at]
    raw = payload[at + 1 : end]
    return (_decode_value(type_id, raw, scale=payload[at - 1]) if raw else None), end


def _parse_call(payload, version):
    """pysqlbridge would drop the unnamed values of sp_executesql, so it gets another name."""
    call = rpc.parse_rpc(payload, version)
    unnamed = [replace(parameter, name="") for parameter in call.parameters]
    name = "run" if call.is_execute_sql else call.procedure
    return replace(call, procedure=name, proc_id=None, parameters=unnamed)


cancellation = Event()


def _encode_done(**options):
    if options.get("status", 0) & DoneStatus.ATTENTION:
        cancellation.set()
    return done(**options)


connection.done = _encode_done
rpc._read_value = _read_value
connection.parse_rpc = _parse_call
