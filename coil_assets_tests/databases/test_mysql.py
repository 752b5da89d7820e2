from contextlib import closing
from datetime import date, datetime, time
from decimal import Decimal

import pymysql
import pytest

from coil_assets.databases.adapters.mysql_rows import split_row_packets
from coil_assets.databases.sql.statement import Statement
from coil_assets.errors import ConfigError, DatabaseError
from coil_assets_tests.databases.reading import create_reader, read_once
from coil_assets_tests.servers.mariadb import MariaDbServer


@pytest.fixture(scope="module")
def secured(certificates):
    with MariaDbServer(certificates=certificates, settings=["max-allowed-packet=64M"]) as server:
        yield server.create_database()


def is_encrypted(plant, database, keys):
    text = f"{database.connection_string};{keys}"
    with create_reader(plant, database, ConnectionString=text) as source:
        [(_, cipher)] = source.call_adapter(
            lambda adapter: adapter.query("SHOW STATUS LIKE 'Ssl_cipher'")
        )
    return bool(cipher)


@pytest.mark.parametrize(
    ("kind", "written", "value"),
    [
        ("bit(1)", "0", False),
        ("bit(1)", "1", True),
        ("tinyint(1)", "2", 2),
        ("int(6) zerofill", "12", 12),
        ("bigint unsigned", "18446744073709551615", 18446744073709551615),
        ("decimal(30, 15)", "-1.123456789012345", Decimal("-1.123456789012345")),
        ("double", "1e100", 1e100),
        ("date", "'2026-03-01'", date(2026, 3, 1)),
        ("date", "'0000-00-00'", "0000-00-00"),
        ("date", "'2026-00-00'", "2026-00-00"),
        ("datetime(3)", "'2026-03-01 06:00:00.12'", datetime(2026, 3, 1, 6, 0, 0, 120000)),
        ("time", "'06:30'", time(6, 30)),
        ("time", "'-100:00'", "-100:00:00"),
        ("year", "2026", 2026),
        ("enum('a', 'b')", "'b'", "b"),
        ("json", "'[1]'", "[1]"),
        ("varchar(9) CHARACTER SET latin1", "'Müller 5€'", "Müller 5€"),
        ("varchar(9) COLLATE utf8mb4_bin", "'a'", "a"),
        ("varbinary(4)", "0xFFFE00FB", b"\xff\xfe\x00\xfb"),
    ],
)
def test_each_type_is_decoded_with_and_without_null(plant, mariadb, kind, written, value):
    mariadb.execute(f"CREATE TABLE t (v {kind}, n int)")
    with closing(mariadb.connect()) as connection:
        connection.cursor().execute("SET sql_mode = ''")
        connection.cursor().execute(f"INSERT INTO t VALUES ({written}, 1), (NULL, 2)")
        connection.commit()
    rows = read_once(create_reader(plant, mariadb), "SELECT * FROM t ORDER BY n")
    assert rows == [(value, 1), (None, 2)]
    assert isinstance(rows[0][0], bool) == isinstance(value, bool)


def test_values_of_every_length_are_split_correctly(plant, secured):
    # Each side of every change in how a length, or a packet, is written.
    lengths = [0, 250, 251, 252, 2**16 - 1, 2**16, 2**24 - 7, 2**24]
    sql = " UNION ALL ".join(f"SELECT REPEAT('x', {length}), 'z'" for length in lengths)
    rows = read_once(create_reader(plant, secured), sql)
    assert [(len(text), after) for text, after in rows] == [(length, "z") for length in lengths]


def test_rows_that_stop_at_any_byte_are_an_error():
    row, end = b"\x02\x00\x00\x05\x01a", b"\x05\x00\x00\x07\xfe\x00\x00\x02\x00"
    whole = row * 2 + end

    def split_stream(stream):
        chunks = (bytes([byte]) for byte in stream)
        return list(split_row_packets(lambda _: next(chunks, b"")))

    assert split_stream(whole) == [[b"\x01a", b"\x01a"]]
    for size in range(len(whole)):
        with pytest.raises(pymysql.OperationalError, match="before the last row"):
            split_stream(whole[:size])


def test_an_error_after_some_rows_fails_the_read(plant, mariadb):
    mariadb.execute("CREATE TABLE t (n int PRIMARY KEY)")
    mariadb.insert_rows("t", [{"n": n} for n in range(5)])
    sql = "SELECT (SELECT b.n FROM t b WHERE b.n <= a.n - 2) FROM t a ORDER BY a.n"
    with pytest.raises(DatabaseError, match="more than 1 row"):
        read_once(create_reader(plant, mariadb), sql)


def test_the_session_cannot_write(plant, mariadb):
    mariadb.execute("CREATE TABLE t (n int)")
    with create_reader(plant, mariadb) as source:
        past_the_guard = Statement.parse_unguarded(
            "INSERT INTO t VALUES (1)", source.database.syntax
        )
        with pytest.raises(DatabaseError, match="READ ONLY"):
            list(source.read_pages(past_the_guard, {}))


def test_a_transaction_is_seen_at_once_and_keeps_its_name_when_it_writes(plant, mariadb):
    mariadb.execute("CREATE TABLE t (n int)")
    with create_reader(plant, mariadb) as source, closing(mariadb.connect()) as writer:

        def open_now():
            return source.call_adapter(lambda adapter: adapter.get_server_state()).open_transactions

        before = open_now()
        writer.cursor().execute("SELECT * FROM t")
        [name] = open_now() - before
        writer.cursor().execute("INSERT INTO t VALUES (1)")
        assert name in open_now()
        writer.commit()
        assert name not in open_now()


def test_required_tls_refuses_a_server_without_it(plant, mariadb):
    assert not is_encrypted(plant, mariadb, "SslMode=Preferred")
    with pytest.raises(DatabaseError, match="Check SslMode"):
        is_encrypted(plant, mariadb, "SslMode=Required")


def test_the_certificate_and_its_name_are_verified_when_asked(plant, secured, certificates):
    trusted = f"SslCa={certificates.authority}"
    assert not is_encrypted(plant, secured, "SslMode=None")
    for keys in ("", "SslMode=Required", trusted, f"SslMode=VerifyFull;{trusted};Server=localhost"):
        assert is_encrypted(plant, secured, keys)
    for keys in (
        f"SslMode=VerifyFull;{trusted}",
        f"SslCa={certificates.untrusted_authority}",
        "SslMode=VerifyCA",
    ):
        with pytest.raises(DatabaseError, match="CERTIFICATE_VERIFY_FAILED"):
            is_encrypted(plant, secured, keys)
    with pytest.raises(ConfigError, match=r"no file .*absent\.pem"):
        is_encrypted(plant, secured, "SslCa=absent.pem")
