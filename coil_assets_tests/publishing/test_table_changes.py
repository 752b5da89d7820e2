from datetime import UTC, date, datetime
from decimal import Decimal
from tempfile import mkdtemp

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from coil_assets.databases.text_values import decode_json_rows, encode_text_rows
from coil_assets_tests.plant import Plant
from coil_assets_tests.publishing.publisher import Publisher, configure_publication, read_items
from coil_assets_tests.servers.database import create_sqlite_database

BY_TS = {"ChangeDetectionColumn": "TS", "Overlap": "0s"}


def test_every_type_arrives_exactly_and_any_key_can_be_deleted(plant, create_postgres):
    source, target = create_postgres(), create_postgres()
    source.execute(
        """CREATE TABLE t ("Day" date, b bytea, n numeric, z timestamptz, f float8, s text)"""
    )
    timestamp = datetime(2021, 1, 2, 3, 4, 5, 678, UTC)
    rows = [
        (
            date(2021, 1, 2),
            b"\x00\xff",
            Decimal("9007199254740993.25"),
            timestamp,
            float("inf"),
            "",
        ),
        (None, b"", Decimal("1.5"), None, 0.1, 'a"\\\n'),
        (date(2021, 1, 3), None, None, timestamp, None, None),
    ]
    for row in rows:
        source.execute("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?)", *row)
    plant.write_config(source.build_connection_entry())
    table = {"ExternalConnectionId": "erp", "Table": "t", "IdentifiedBy": ["day", "b", "n", "z"]}
    configure_publication(plant, [table], dw=target)
    for change in ("", "DELETE FROM t WHERE f > 1", "DELETE FROM t WHERE f < 1"):
        source.execute(change or "SELECT 1")
        report = plant.run_sync("job")
        assert (report.updated, report.deleted) == (0, bool(change))
        assert target.execute("TABLE t ORDER BY f") == source.execute("TABLE t ORDER BY f")


def test_a_created_table_suits_values_that_the_first_package_lacks(publisher, postgres):
    publisher.configure_publishing(dw=postgres)
    publisher.set_quantities(**{f"C{n:03}": None if n < 200 else n for n in range(201)})
    publisher.run_job()
    assert publisher.is_copied_to(postgres)


def test_a_change_column_narrows_the_read_and_deletions_still_arrive(plant, server, copy):
    publisher = Publisher(plant, server)
    publisher.configure_publishing(BY_TS, dw=copy)
    publisher.set_quantities(A=1, B=1, C=1)
    publisher.run_job()
    publisher.set_quantities("2020-01-02 12:00:00", A=2)
    assert publisher.run_job().read == 1
    publisher.delete_items("B")
    assert publisher.run_job().deleted == 1
    publisher.set_quantities(B=7)
    publisher.run_job()
    publisher.run_job()
    assert publisher.is_copied_to(copy)


def test_a_respelled_key_is_not_lost_on_a_server_that_ignores_case(publisher, mariadb):
    mariadb.execute("CREATE TABLE items (code varchar(20) PRIMARY KEY, qty int, ts datetime)")
    query = {"Table": None, "Name": "items"} | BY_TS
    query["SelectStatement"] = "SELECT * FROM items WHERE ts > @LastSyncValue"
    publisher.configure_publishing(query, dw=mariadb)
    publisher.set_quantities(a=1, b=1)
    publisher.run_job()
    publisher.delete_items("a")
    publisher.set_quantities("2020-01-02 12:00:00", A=2)
    publisher.run_job()
    assert publisher.run_job(full=True).deleted == 1
    assert [quantity for _, quantity in read_items(mariadb)] == [2, 1]


def test_an_emptied_source_deletes_nothing_until_that_is_confirmed(publisher, copy, receiver):
    publisher.configure_publishing(dw=copy)
    publisher.set_quantities(A=1, B=1)
    publisher.run_job()
    publisher.delete_items("A", "B")
    publisher.configure_publishing(dw=copy, late=receiver.url)
    assert publisher.plant.run_command("sync", "job").exit_code == 3
    assert len(read_items(copy)) == 2
    publisher.set_quantities(A=1, B=1)
    assert not publisher.run_job().purge_held
    assert len(receiver.requests[0].json["rows"]) == 2
    publisher.delete_items("A", "B")
    assert publisher.plant.run_command("sync", "job", "--full", "--confirm-purge").exit_code == 0
    assert read_items(copy) == []


def test_rows_that_share_a_key_are_rejected_and_not_deleted(plant_on_each_store, sqlite, copy):
    publisher = Publisher(plant_on_each_store, sqlite)
    publisher.configure_publishing(dw=copy)
    publisher.set_quantities(A=1, B=1)
    publisher.run_job()
    sqlite.execute("INSERT INTO items SELECT code, qty + (code = 'A'), ts FROM items")
    publisher.set_quantities(**{"x" * 3000: 1})
    assert publisher.run_job().rejected == 3
    assert read_items(copy) == [("A", 1), ("B", 1)]
    assert 'items {"code":"A"}' in {row["key"] for row in publisher.plant.list_json("rejects")}
    publisher.delete_items("x" * 3000)
    publisher.set_quantities(A=5)
    publisher.run_job()
    assert (read_items(copy), publisher.plant.list_json("rejects")) == ([("A", 5), ("B", 1)], [])


def test_a_number_is_the_same_text_on_pages_of_different_types():
    pages = [pl.Series([2]), pl.Series([2.0]), pl.Series([Decimal("2.00")]), pl.Series(["2"])]
    texts = pl.concat(encode_text_rows(values.to_frame("n"), ["n"]) for values in pages)
    assert decode_json_rows(texts.unique(), {"n": pl.Int64()}).rows() == [(2,)]


TABLES = st.dictionaries(st.sampled_from("abcde"), st.none() | st.integers(0, 2), min_size=1)


@settings(max_examples=8)
@given(st.lists(st.tuples(TABLES, st.sampled_from(["listed", "off", "absent"])), max_size=5))
def test_a_server_ends_equal_to_its_source_whatever_it_missed(tmp_path, history):
    directory = tmp_path / mkdtemp(dir=tmp_path)
    permanent, intermittent = (
        create_sqlite_database(directory / "1.db"),
        create_sqlite_database(directory / "2.db"),
    )
    for server in (permanent, intermittent):
        server.execute("CREATE TABLE items (code text PRIMARY KEY, qty integer, ts text)")
    publisher = Publisher(Plant(directory), create_sqlite_database(directory / "erp.db"))
    for table, listing in [*history, ({"a": 1, "z": 1}, "listed")]:
        second = (
            {} if listing == "absent" else {"two": (intermittent, {"Enabled": listing != "off"})}
        )
        publisher.configure_publishing(one=permanent, **second)
        publisher.source.execute("DELETE FROM items")
        publisher.set_quantities(**table)
        publisher.run_job()
    assert publisher.is_copied_to(permanent)
    assert publisher.is_copied_to(intermittent)


def test_a_row_deleted_while_the_key_is_changed_is_still_deleted(
    plant_on_each_store, sqlite, create_postgres
):
    publisher, server = Publisher(plant_on_each_store, sqlite), create_postgres()
    publisher.configure_publishing(copy=server)
    publisher.set_quantities(a=1, b=2, c=None)
    publisher.run_job()
    publisher.configure_publishing({"IdentifiedBy": ["qty", "code"]}, copy=server)
    publisher.delete_items("b")
    assert publisher.run_job(dry_run=True).purge_held is False
    publisher.run_job()
    assert publisher.is_copied_to(server)
    assert publisher.run_job().changed == 0
