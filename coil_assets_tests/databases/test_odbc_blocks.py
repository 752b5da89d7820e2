"""Fetching in blocks gives what pyodbc gives row by row, through three real drivers."""

from datetime import timedelta, timezone

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from pysqlbridge.tds.result import Column, Integer, QueryError, QueryResult

from coil_assets.databases.adapters import odbc_blocks
from coil_assets.errors import DatabaseError
from coil_assets_tests.databases.reading import create_reader, read
from coil_assets_tests.servers.tds import FailingRows

_OFFSETS = st.integers(-14 * 60, 14 * 60).map(lambda minutes: timezone(timedelta(minutes=minutes)))
_TEXT = st.text(st.sampled_from("a \0é🧲\ud83e\ufeff"), max_size=4)
COLUMNS = {
    "nvarchar(8)": _TEXT,
    "bigint": st.integers(-(2**63), 2**63 - 1),
    "int": st.integers(-(2**31), 2**31 - 1),
    "float": st.floats(allow_nan=False, allow_infinity=False),
    "bit": st.booleans(),
    "decimal(38, 4)": st.decimals(-(10**22), 10**22, places=4),
    "date": st.dates(),
    "datetime2": st.datetimes(),
    "datetimeoffset": st.datetimes(timezones=_OFFSETS).filter(lambda value: 1 < value.year < 9999),
    "varbinary(4)": st.binary(max_size=4),
    "uniqueidentifier": st.uuids(),
}
on_sql_server = pytest.mark.parametrize(
    "database", ["sql_server_freetds", "sql_server_microsoft"], indirect=True
)


@pytest.fixture
def compare_reads(source, monkeypatch):
    """Returns the rows of a query, after comparing both ways to fetch them."""
    decode_block, block_count = odbc_blocks.BlockReader._decode_block, 0

    def count_block(*arguments):
        nonlocal block_count
        block_count += 1
        return decode_block(*arguments)

    monkeypatch.setattr(odbc_blocks.BlockReader, "_decode_block", count_block)
    monkeypatch.setattr(odbc_blocks, "_MAX_BLOCK_ROWS", 3)

    def compare_fetches(sql):
        initial_count = block_count
        monkeypatch.setattr(odbc_blocks, "_MIN_BLOCK_ROWS", 4)
        expected = read(source, sql)
        assert block_count == initial_count
        monkeypatch.setattr(odbc_blocks, "_MIN_BLOCK_ROWS", 1)
        assert_frame_equal(read(source, sql), expected, check_exact=True)
        assert block_count > initial_count
        return expected

    return compare_fetches


@on_sql_server
def test_any_values_of_sql_servers_types_are_the_same(sql_server, compare_reads):
    sql_server.create_table("t", ", ".join(f"c{n} {name}" for n, name in enumerate(COLUMNS)))
    columns = sql_server.tables["t"].to_source().columns

    @settings(max_examples=25)
    @given(st.lists(st.tuples(*(values | st.none() for values in COLUMNS.values())), max_size=7))
    @example([])
    def check_rows(rows):
        sql_server.scripted["FROM t"] = lambda: QueryResult(columns, rows)
        assert compare_reads("SELECT * FROM t").height == len(rows)

    check_rows()


@pytest.mark.parametrize("database", ["db2"], indirect=True)
def test_psqlodbc_gives_the_same_values(database, compare_reads):
    database.execute(
        "CREATE TABLE t (a varchar(2), b char(3), c numeric(9, 3), d real, e smallint, f date, "
        "g timestamp); INSERT INTO t VALUES "
        "('🧲🧲', 'x', -0.5, 0.1, -7, '0001-01-01', '9999-12-31 23:59:59.999999'), "
        "('', NULL, 0, NULL, 0, NULL, '1969-12-31 23:59:59.5'), "
        "(NULL, '', NULL, 1e30, NULL, '2024-02-29', NULL), ('é', 'é', 123456.789, 0, 1, NULL, NULL)"
    )
    assert compare_reads("SELECT * FROM t").height == 4


def test_a_value_longer_than_its_declared_size_is_never_truncated(plant, db2):
    # This driver gives a `varchar` without a length the size 255.
    with create_reader(plant, db2) as source, pytest.raises(DatabaseError, match="note is longer"):
        read(source, "SELECT CAST(repeat('x', 600) AS varchar) AS note")


@on_sql_server
@pytest.mark.parametrize("row_count", [0, 2, 3, 4])
def test_an_error_among_the_rows_fails_the_read(sql_server, source, monkeypatch, row_count):
    monkeypatch.setattr(odbc_blocks, "_MAX_BLOCK_ROWS", 3)
    monkeypatch.setattr(odbc_blocks, "_MIN_BLOCK_ROWS", 1)
    rows = QueryResult([Column("n", Integer(4))], [[1]] * row_count)
    error = QueryError("Divide by zero error encountered.", number=8134)
    sql_server.scripted["broken"] = lambda: FailingRows(rows, error)
    with pytest.raises(DatabaseError, match=r"Divide by zero.*\(8134\)"):
        read(source, "SELECT n FROM broken")
