"""The table writer, on real servers."""

from contextlib import closing
from datetime import UTC, date, datetime, time
from decimal import Decimal

import polars as pl
import pytest

from coil_assets.databases.adapters import postgresql_writer
from coil_assets.databases.tables.catalog import design_table, find_table
from coil_assets.databases.write_connection import RefusedRowsError
from coil_assets.errors import DatabaseError

EVERY_TYPE = pl.DataFrame(
    {
        "Plant": ["01", None, None, "01"],
        "code": [1, 2, None, 9007199254740993],
        "name": ["Müller – 5€ 🧲 ", "", None, '\'; -- 100% \\ "x"\n\\.'],  # noqa: RUF001
        "weight": [Decimal("1.5"), Decimal("-0.0001"), None, Decimal("12345678901234567890.25")],
        "ratio": [0.1, 1e-300, None, 0.1 + 0.2],
        "in stock": [True, False, None, True],
        "order": [date(2026, 1, 31), date(1753, 1, 1), None, date(9999, 12, 31)],
        "seen": [datetime(2026, 3, 8, 2, 30, 0, 123456), datetime(1900, 1, 1), None, None],
        "zoned": [datetime(2026, 11, 1, 6, 30, tzinfo=UTC), None, None, None],
        "shift": [time(6, 30, 0, 5), time(0), None, None],
        "50%": [b"\x00\xff", b"", None, None],
    }
)


def read_all_rows(table):
    return pl.concat(table.read_pages(list(table.columns))).sort(table.keys)


def test_a_created_table_returns_exactly_what_was_written(target):
    table = design_table(target, "Materials", ["plant", "code"], [EVERY_TYPE]).create_table()
    rows = table.cast_exact(EVERY_TYPE)
    with target.begin_transaction():
        table.insert_rows(rows)
    assert read_all_rows(table).equals(rows.sort(table.keys))
    assert (
        table.find_rows(rows.head(3), rows.columns)
        .sort(table.keys)
        .equals(rows.head(3).sort(table.keys))
    )
    assert Decimal(read_all_rows(table)["weight"][-1]) == Decimal("12345678901234567890.25")


@pytest.mark.parametrize("min_staged_rows", [1, 20])
def test_upsert_and_delete_match_null_keys_and_can_be_repeated(
    target, min_staged_rows, monkeypatch
):
    monkeypatch.setattr(postgresql_writer, "_MIN_STAGED_ROWS", min_staged_rows)
    table = design_table(target, "materials", ["plant", "code"], [EVERY_TYPE]).create_table()
    rows = table.cast_exact(EVERY_TYPE)
    changed = rows.with_columns(pl.col(rows.columns[2:]).reverse())
    for version in (rows.head(3), changed, changed):
        with target.begin_transaction():
            table.upsert_rows(version)
    assert read_all_rows(table).equals(changed.sort(table.keys))
    with target.begin_transaction():
        table.delete_rows(changed.slice(1, 2))
    assert read_all_rows(table)["code"].to_list() == [1, 9007199254740993]


def test_a_value_that_would_be_changed_is_refused_by_name(target, database):
    database.execute("CREATE TABLE t (id integer PRIMARY KEY, n integer)")
    with pytest.raises(RefusedRowsError, match=r"n: '1\.5' would be rounded in the target's INT"):
        find_table(target, "T", ["ID"]).cast_exact(pl.DataFrame({"id": [1], "N": [1.5]}))


def test_a_refused_row_rolls_back_its_transaction_and_the_session_stays_usable(target, database):
    database.execute("CREATE TABLE t (id integer PRIMARY KEY, n integer CHECK (n > 0))")
    table = find_table(target, "t", ["id"])
    with pytest.raises(RefusedRowsError), target.begin_transaction():
        table.insert_rows(pl.DataFrame({"id": [1, 2], "n": [1, -1]}))
    with target.begin_transaction():
        table.insert_rows(pl.DataFrame({"id": [3], "n": [1]}))
    assert database.execute("SELECT id FROM t") == [(3,)]


@pytest.mark.parametrize("database", ["postgres", "sqlite"], indirect=True)
def test_rows_that_are_refused_at_the_commit_are_rolled_back(target, database):
    database.execute(
        "CREATE TABLE t (id integer PRIMARY KEY, "
        "n integer REFERENCES t DEFERRABLE INITIALLY DEFERRED)"
    )
    table = find_table(target, "t", ["id"])
    if database.database_type == "Sqlite":
        target.execute(target.prepare_statement("PRAGMA foreign_keys = ON"), {})
    with pytest.raises(RefusedRowsError), target.begin_transaction():
        table.insert_rows(pl.DataFrame({"id": [1], "n": [7]}))
    with target.begin_transaction():
        table.insert_rows(pl.DataFrame({"id": [7], "n": [7]}))
    assert database.execute("SELECT id FROM t") == [(7,)]


def test_a_table_of_300_columns_is_created_and_written(target):
    page = pl.DataFrame({f"c{number}": [number, None] for number in range(300)})
    table = design_table(target, "wide", ["c0"], [page]).create_table()
    with target.begin_transaction():
        table.upsert_rows(table.cast_exact(page))
    assert read_all_rows(table).equals(page.sort("c0"))


def test_a_missing_table_is_none(target):
    assert find_table(target, "absent", ["id"]) is None


def test_a_statement_binds_its_values_and_counts_its_rows(target, database):
    database.execute("CREATE TABLE q (id integer, state varchar(20))")
    database.insert_rows("q", [{"id": 1, "state": "new"}, {"id": 2, "state": "100%"}])
    claim = target.prepare_statement("UPDATE q SET state = :p1 WHERE state LIKE 'n%'", r":p\d")
    with target.begin_transaction():
        assert target.execute(claim, {"p1": "'; --"}) == 1
    assert database.execute("SELECT state FROM q ORDER BY id") == [("'; --",), ("100%",)]


@pytest.mark.parametrize("database", ["postgres", "mariadb"], indirect=True)
def test_a_statement_that_exceeds_its_timeout_is_cancelled(target, database):
    database.execute("CREATE TABLE q (id integer PRIMARY KEY, n integer)")
    database.execute("INSERT INTO q VALUES (1, 0)")
    increment = target.prepare_statement("UPDATE q SET n = n + 1")
    with closing(database.connect()) as other:
        other.cursor().execute("UPDATE q SET n = 10")
        with (
            pytest.raises(DatabaseError, match=r"no answer within 0\.3 s"),
            target.begin_transaction(),
        ):
            target.execute(increment, {}, seconds=0.3)
        other.commit()
    with target.begin_transaction():
        target.execute(increment, {})
    assert database.execute("SELECT n FROM q") == [(11,)]
