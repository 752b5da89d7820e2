"""Values arrive exactly, between real servers in both directions, and then count as unchanged."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coil_assets.databases.adapters.postgresql import PostgreSql
from coil_assets.databases.adapters.sqlserver import SqlServer
from coil_assets.databases.tables.catalog import design_table
from coil_assets.databases.tables.row_casting import cast_rows
from coil_assets.errors import DatabaseError, ResultColumnsError
from coil_assets_tests.tables.mirror import Mirror, get_counts

# A value, and its type on PostgreSQL and on MariaDB.
VALUES = {
    "plant": (None, "varchar(4)", "varchar(4)"),
    "code": ("A1", "char(8)", "char(8)"),
    "padded": ("B 2", "char(6)", "varchar(6)"),
    "words": ("Müller 5€ 🧲\n\t\\", "text", "text"),
    "price": (Decimal("1.50"), "numeric(10, 2)", "decimal(12, 4)"),
    "huge": (Decimal("12345678901234567890123456.123456789"), "numeric", "decimal(65, 30)"),
    "big": (9007199254740993, "bigint", "bigint unsigned"),
    "single": (16777215.0, "real", "float"),
    "wide": (0.1 + 0.2, "double precision", "double"),
    "flag": (False, "boolean", "tinyint(1)"),
    "bit": (True, "boolean", "bit(1)"),
    "day": (date(2026, 2, 28), "date", "date"),
    "seen": (datetime(2026, 3, 8, 2, 30, 0, 123456), "timestamp", "datetime(6)"),
    "zoned": (datetime(2026, 11, 1, 6, 30, tzinfo=UTC), "timestamptz", "datetime"),
    "shift": (time(6, 30), "time", "time"),
    "raw": (b"\x00\xff", "bytea", "varbinary(4)"),
    "uid": ("123e4567-e89b-12d3-a456-426614174000", "uuid", "char(36)"),
    "doc": ('{"b":[1.10,null],"a":"é"}', "jsonb", "json"),
}


def declare_columns(database):
    index = 1 if database.database_type == "PostgreSql" else 2
    return ", ".join(f"{name} {definition[index]}" for name, definition in VALUES.items())


@pytest.mark.parametrize("is_created", [True, False], ids=["created", "declared"])
@pytest.mark.parametrize("direction", ["postgres mariadb", "mariadb postgres", "postgres sqlite"])
def test_a_second_run_writes_nothing(request, plant, direction, is_created):
    source, target = map(request.getfixturevalue, direction.split())
    source.execute(f"CREATE TABLE materials ({declare_columns(source)})")
    if not is_created:
        huge_as_text = declare_columns(target).replace("decimal(65, 30)", "text")
        columns = huge_as_text if target.database_type == "Sqlite" else declare_columns(target)
        target.execute(f"CREATE TABLE materials ({columns})")
    row = {name: value for name, (value, *_) in VALUES.items()}
    source.insert_rows("materials", [row, dict.fromkeys(VALUES)])
    mirror = Mirror(plant, source, target)
    assert [get_counts(mirror.run_sync()) for _ in range(2)] == [{"inserted": 2}, {}]
    source.execute("UPDATE materials SET price = 2")
    assert [get_counts(mirror.run_sync()) for _ in range(2)] == [{"updated": 2}, {}]
    [(words, huge, big, wide, raw, seen)] = target.execute(
        "SELECT words, huge, big, wide, raw, seen FROM materials WHERE code IS NOT NULL"
    )
    assert (words, Decimal(huge), big, wide, raw, str(seen)) == (
        *(row[name] for name in ("words", "huge", "big", "wide", "raw")),
        str(row["seen"]),
    )


def test_postgresqls_own_types_are_written(plant, postgres, create_postgres):
    target = create_postgres()
    for database in (postgres, target):
        database.execute("CREATE TYPE grade AS ENUM ('prime', 'second')")
        database.execute("CREATE DOMAIN feet AS numeric(8, 2)")
    columns = (
        "plant uuid, code grade, lead interval, cost money, length feet, doc json, nan numeric"
    )
    mirror = Mirror(plant, postgres, target).create_tables(columns)
    postgres.execute(
        """INSERT INTO materials VALUES
           (gen_random_uuid(), 'prime', '1 mon 2 days 3.5 sec', 1.25, 10.5, '{"a":  1}', 'NaN')"""
    )
    assert [get_counts(mirror.run_sync()) for _ in range(2)] == [{"inserted": 1}, {}]
    postgres.execute("UPDATE materials SET length = 9")
    assert get_counts(mirror.run_sync()) == {"updated": 1}
    select_text = "SELECT materials::text FROM materials"
    assert target.execute(select_text) == postgres.execute(select_text)


@pytest.mark.parametrize(
    ("column_type", "value", "message"),
    [
        ("varchar(3)", "Galvanised", r"'Galvanised' does not fit the target's VARCHAR\(3\)"),
        ("decimal(6, 2)", "1.005", "'1.005' would be rounded"),
        ("decimal(6, 2)", "10000", "does not fit"),
        ("integer", "ten", "does not fit"),
        ("tinyint", "128", "does not fit"),
        ("mediumint unsigned", "-1", "does not fit"),
        ("datetime", "2026-01-01 10:00:00.5", "would be rounded"),
        ("date", "2026-02-30", "does not fit"),
        ("text NOT NULL", None, "name is NULL"),
    ],
)
def test_a_value_that_cannot_arrive_exactly_stops_the_run_before_any_write(
    plant, sqlite, mariadb, column_type, value, message
):
    mirror = Mirror(plant, sqlite, mariadb).create_tables(
        target_columns=f"plant text, code text, name {column_type}"
    )
    mirror.add_rows("A", name=value)
    with pytest.raises(DatabaseError, match=rf"row 01\|A .*{message}"):
        mirror.run_sync()
    assert mirror.read_column() == {}


def describe_column(adapter_class, name, declaration):
    adapter = adapter_class({"Server": "127.0.0.1"}, timedelta(minutes=1), Path())
    return adapter.describe_column(name, declaration, None)


def test_sql_servers_datetime_holds_its_own_ticks_only():
    column = describe_column(SqlServer, "t", "DATETIME")
    timestamps = [
        datetime(2026, 1, 1, microsecond=n) for n in (0, 3000, 3333, 6667, 7000, 997_000, 5000)
    ]
    rows, reasons = cast_rows(pl.DataFrame({"t": timestamps}), {"t": column})
    assert rows["t"].dt.millisecond().to_list() == [0, 3, 3, 7, 7, 997, 7]
    assert reasons.is_not_null().to_list() == [False] * 6 + [True]


@given(st.decimals(-(10**9), 10**9, places=3), st.sampled_from(["numeric", "numeric(20,4)"]))
def test_a_number_is_the_same_however_it_is_spelled(number, sql_type):
    column = describe_column(PostgreSql, "n", sql_type)
    spellings = [number, float(number), f" {number:.6f}", f"{number:E}"]
    results = [cast_rows(pl.DataFrame({"n": [spelling]}), {"n": column}) for spelling in spellings]
    assert [reasons for _, reasons in results] == [None] * 4
    assert len({rows.item() for rows, _ in results}) == 1
    assert Decimal(results[0][0].item()) == number


def test_any_text_round_trips_as_a_key_and_as_a_value(target):
    table = design_table(target, "t", ["k"], [pl.DataFrame({"k": [""], "v": [""]})]).create_table()
    texts = st.text(st.sampled_from("aA \\\"'%,{}\n\r\t.é🧲?:@N"), max_size=6) | st.none()

    @settings(max_examples=25)
    @given(
        st.lists(
            st.tuples(texts, texts), min_size=1, unique_by=lambda row: row[0] and row[0].rstrip(" ")
        )
    )
    def assert_round_trip(pairs):
        rows = table.cast_exact(pl.DataFrame(pairs, {"k": pl.String, "v": pl.String}, orient="row"))
        with target.begin_transaction():
            table.insert_rows(rows)
        assert table.find_rows(rows, ["k", "v"]).sort("k").equals(rows.sort("k"))
        with target.begin_transaction():
            table.delete_rows(rows)
        assert pl.concat(table.read_pages(["k"])).is_empty()

    assert_round_trip()


@pytest.mark.parametrize("name", ["n" * 64, "é" * 32, "*", "^a$"])
def test_a_column_name_that_would_be_altered_is_refused(plant, sqlite, postgres, name):
    sqlite.execute(f'CREATE TABLE materials (plant text, code text, "{name}" text)')
    sqlite.execute("INSERT INTO materials VALUES ('01', 'A', 'kept')")
    mirror = Mirror(plant, sqlite, postgres)
    with pytest.raises(ResultColumnsError, match="with AS"):
        mirror.run_sync()
    assert postgres.execute("SELECT to_regclass('materials')") == [(None,)]

    query = f'SELECT plant, code, "{name}" AS {"n" * 63} FROM materials'
    mirror.configure_sync(Source={"ExternalConnectionId": "erp", "SelectStatement": query})
    mirror.run_sync()
    assert mirror.read_column("n" * 63) == {"A": "kept"}
