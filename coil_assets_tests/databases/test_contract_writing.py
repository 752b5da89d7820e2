"""What every database does alike as a target, and as a queue."""

import json
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from time import monotonic

import polars as pl
import pytest

from coil_assets.databases.catalog import describe_table
from coil_assets.databases.tables.catalog import design_table, find_table
from coil_assets.databases.write_connection import RefusedRowsError, WriteConnection
from coil_assets.errors import DatabaseError
from coil_assets_tests.databases.reading import insert_rows, read, write
from coil_assets_tests.publishing.publisher import ITEMS, Publisher, configure_publication
from coil_assets_tests.servers.database import create_sqlite_database
from coil_assets_tests.tables.mirror import Mirror, get_counts

ROWS = pl.DataFrame(
    {
        "code": ["A", "Müller 🧲", None],
        "note": ["'; -- 100% ?", "ü" * 400, None],
        "quantity": [2**53 + 1, -1, None],
        "feet": [Decimal("12345678901234567890.25"), Decimal("-0.01"), None],
        "ratio": [0.1, -1e100, None],
        "is_open": [True, False, None],
        "made": [date(2026, 3, 1), date(9999, 12, 31), None],
        "seen": [datetime(2026, 3, 8, 2, 30, 0, 123456), datetime(1753, 1, 1), None],
        "sent": [datetime(2026, 7, 1, 18, tzinfo=UTC), datetime(2026, 1, 1, tzinfo=UTC), None],
        "shift": [time(6, 30, 15, 123456), time(0), None],
    }
)


@pytest.fixture
def target(plant, database, source):
    """`cs_written` is dropped afterwards."""
    with WriteConnection(plant.configuration.get_connection("erp"), plant.home) as connection:
        yield connection
    with suppress(Exception):
        write(source, "DROP TABLE cs_written")


@pytest.fixture
def origin(tmp_path):
    return create_sqlite_database(tmp_path / "origin.db")


def read_rows(target, sql="SELECT code, qty FROM cs_written"):
    return sorted(read(target.source, sql).rows())


def test_a_created_table_gives_back_every_type(target):
    table = design_table(target, "cs_written", ["code"], [ROWS]).create_table()
    rows = table.cast_exact(ROWS)
    swapped = rows.reverse().with_columns(rows["code"])
    assert table.is_managed

    for expected in (rows, swapped):
        with target.begin_transaction():
            table.upsert_rows(expected)
        assert table.find_rows(rows, rows.columns).sort("code").equals(expected.sort("code"))
    with target.begin_transaction():
        table.delete_rows(rows.tail(2))
    assert pl.concat(table.read_pages(["code"])).rows() == [("A",)]


def test_a_table_sync_creates_inserts_updates_and_deletes(plant, origin, database, target):
    origin.execute("CREATE TABLE materials (plant text, code text, qty integer)")
    origin.execute("INSERT INTO materials VALUES (NULL, 'A', 1), ('01', 'B', 2), ('01', 'C', 3)")
    mirror = Mirror(plant, origin, database)
    mirror.configure_sync(
        Target={"ExternalConnectionId": "reporting", "Table": "cs_written"},
        Actions=["insert", "update", "delete"],
    )
    assert [get_counts(mirror.run_sync()) for _ in range(2)] == [{"inserted": 3}, {}]
    origin.execute("UPDATE materials SET qty = qty + 10")
    origin.execute("DELETE FROM materials WHERE code = 'B'")
    assert [get_counts(mirror.run_sync()) for _ in range(2)] == [{"updated": 2, "deleted": 1}, {}]
    assert read_rows(target) == [("A", 11), ("C", 13)]


def test_publishing_creates_inserts_updates_and_deletes(plant, origin, database, target):
    publisher = Publisher(plant, origin)
    origin.execute("CREATE VIEW cs_written AS SELECT * FROM items")
    configure_publication(plant, [ITEMS | {"Table": "cs_written"}], server=database)
    publisher.set_quantities(A=1, B=2, C=3)
    publisher.run_job()
    assert read_rows(target) == [("A", 1), ("B", 2), ("C", 3)]
    publisher.set_quantities(A=7, D=4)
    publisher.delete_items("B")
    publisher.run_job()
    assert read_rows(target) == [("A", 7), ("C", 3), ("D", 4)]


def test_a_queue_reader_claims_marks_and_deletes(plant, create_table, source):
    create_table("cs_queue", tedi_row_id="whole", status="text")
    statuses = ["new", "new", "old"]
    insert_rows(
        source, "cs_queue", *({"tedi_row_id": n, "status": s} for n, s in enumerate(statuses))
    )
    output_directory = plant.home.path / "out"
    settings = {
        "datasource.name": "erp",
        "pre.read.update.sql": "UPDATE cs_queue SET status = :p1 WHERE status = 'new'",
        "read.sql": "SELECT tedi_row_id FROM cs_queue WHERE status = :p1",
        "post.read.update.sql": "UPDATE cs_queue SET status = :p1 "
        "WHERE status = :p2 AND tedi_row_id = :p3",
        "post.read.update.success.status": "done",
        "0.delete.sql": "DELETE FROM cs_queue WHERE status = 'old'",
        "output.folder": str(output_directory),
    }
    plant.write_config({"id": "in", "type": "QueueReader", "settings": settings})

    plant.run_sync("in")

    documents = [json.loads(path.read_text()) for path in output_directory.iterdir()]
    assert sorted(value for rows in documents for row in rows for value in row.values()) == [0, 1]
    assert read(source, "SELECT status FROM cs_queue").rows() == [("done",), ("done",)]


def test_a_refused_row_leaves_nothing_of_its_transaction(target):
    page = pl.DataFrame({"code": ["A", "B"], "qty": [1, 2]})
    table = design_table(target, "cs_written", ["code"], [page]).create_table()
    rows = table.cast_exact(page)

    def insert_twice():
        with target.begin_transaction():
            table.insert_rows(rows)
            table.insert_rows(rows.tail(1))

    with pytest.raises(RefusedRowsError):
        insert_twice()
    with target.begin_transaction():
        table.insert_rows(rows.head(1))
    assert read_rows(target) == [("A", 1)]


def test_a_key_that_matches_two_rows_is_refused(create_table, source, target):
    create_table("cs_written", code="text", qty="whole")
    insert_rows(source, "cs_written", *({"code": code, "qty": 1} for code in "AAB"))
    table = find_table(target, "CS_Written", ["code"])
    rows = table.cast_exact(pl.DataFrame({"code": ["A", "B"], "qty": [5, 6]}))
    with pytest.raises(RefusedRowsError, match="more than one row"), target.begin_transaction():
        table.update_rows(rows)
    assert read_rows(target) == [("A", 1), ("A", 1), ("B", 1)]


def test_a_statement_reports_its_row_count_and_may_have_its_own_timeout(
    create_table, source, target
):
    create_table("cs_written", code="text", qty="whole")
    insert_rows(source, "cs_written", *({"code": code, "qty": 1} for code in "AAB"))
    statement = target.prepare_statement("UPDATE cs_written SET qty = qty + 1 WHERE code = @code")
    with target.begin_transaction():
        counts = [target.execute(statement, {"code": code}, seconds=900) for code in "ABC"]
    assert counts == [2, 1, 0]


def test_a_missing_table_is_not_a_refusal_of_values(target):
    with pytest.raises(DatabaseError, match=r"(?i)cs_absent"), target.begin_transaction():
        target.execute(target.prepare_statement("DELETE FROM cs_absent"), {})
    assert find_table(target, "cs_absent", ["code"]) is None


def test_the_catalogue_shows_a_primary_key(create_table, source, request):
    if request.node.callspec.params["database"] == "db2":
        pytest.skip("The stand-in has no views of constraints")
    create_table("cs_keyed", id="integer NOT NULL PRIMARY KEY", note="text")
    table = describe_table(source, "CS_Keyed")
    assert [name.lower() for name in table.primary_key] == ["id"]
    assert table.unique_keys == ()


@pytest.mark.parametrize("database", ["mariadb", "oracle"], indirect=True)
def test_a_statements_own_timeout_may_exceed_the_connections(plant, database):
    # The Oracle stand-in runs it on PostgreSQL.
    function = "sleep" if database.database_type == "MySql" else "pg_sleep"
    plant.write_config(database.build_connection_entry(CommandTimeout="00:00:02"))
    with WriteConnection(plant.configuration.get_connection("erp"), plant.home) as target:
        statement = target.prepare_statement(f"SELECT 1 AS n FROM (SELECT {function}(3.5)) t")
        with target.begin_transaction():
            started = monotonic()
            target.execute(statement, {}, seconds=60)
    assert monotonic() - started >= 3.5
