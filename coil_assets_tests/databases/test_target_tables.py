"""Targets whose definition needs more than a plain INSERT, and tables that follow their source."""

import json
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal

import polars as pl
import psycopg
import pytest

from coil_assets.databases.tables.catalog import find_table
from coil_assets.databases.write_connection import RefusedRowsError
from coil_assets.errors import DatabaseError
from coil_assets_tests.databases.reading import create_reader, read_once
from coil_assets_tests.databases.test_transactions import open_target
from coil_assets_tests.servers.database import create_sqlite_database
from coil_assets_tests.servers.mariadb import MariaDbServer
from coil_assets_tests.servers.postgresql import PASSWORD
from coil_assets_tests.tables.mirror import COLUMNS, Mirror, get_counts

on_real_servers = pytest.mark.parametrize(
    "database", ["sqlite", "postgres", "mariadb"], indirect=True
)


def insert_update_and_repeat(mirror):
    """With enough rows for the staged update."""
    mirror.add_rows(*map(str, range(25)))
    assert get_counts(mirror.run_sync()) == {"inserted": 25}
    mirror.source.execute("UPDATE materials SET name = 'Painted'")
    assert get_counts(mirror.run_sync()) == {"updated": 25}
    report = mirror.run_sync()
    assert (get_counts(report), report.warnings) == ({}, [])


def test_row_level_security_applies_to_the_writes(plant, sqlite, postgres):
    role = f"writer_{postgres.url.rpartition('/')[2]}"
    as_writer = postgres.connection_string.replace("Username=postgres", f"Username={role}")
    sqlite.execute(f"CREATE TABLE materials ({COLUMNS})")
    postgres.execute(
        f"CREATE TABLE materials ({COLUMNS}); CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'; "
        f"GRANT ALL ON materials TO {role}; ALTER TABLE materials ENABLE ROW LEVEL SECURITY; "
        "CREATE POLICY one_plant ON materials USING (plant = '01')"
    )
    mirror = Mirror(plant, sqlite, replace(postgres, connection_string=as_writer))
    insert_update_and_repeat(mirror)
    mirror.add_rows("X", plant="02")
    with pytest.raises(DatabaseError, match=r"02\|X.*row-level security"):
        mirror.run_sync()


@pytest.mark.parametrize(
    ("constraint", "row_count"),
    [("", 4), ("", 60), ("REFERENCES materials", 4)],
    ids=["by statement", "staged", "ordered"],
)
def test_a_row_that_a_policy_only_shows_is_rejected(plant, sqlite, postgres, constraint, row_count):
    """Rows 1 and 2 are read-only. The source updates the odd rows, and deletes the even ones."""
    mirror = Mirror(plant, sqlite, postgres).create_tables(
        "code int PRIMARY KEY, parent int", f"code int PRIMARY KEY, parent int {constraint}"
    )
    actions = ["insert", "update", "delete"]
    mirror.configure_sync(IdentifiedBy=["code"], Actions=actions, ContinueOnFirstErrors=2)
    odd_codes = range(1, row_count, 2)
    sqlite.execute(f"INSERT INTO materials VALUES {', '.join(f'({n}, {n})' for n in odd_codes)}")
    name = postgres.url.rpartition("/")[2]
    postgres.execute(
        f"INSERT INTO materials SELECT generate_series(1, {row_count}); CREATE ROLE {name}_writer; "
        f"GRANT ALL ON materials TO {name}_writer; ALTER TABLE materials ENABLE ROW LEVEL SECURITY;"
        "CREATE POLICY reads ON materials FOR SELECT USING (true); "
        "CREATE POLICY writes ON materials USING (code > 2); "
        f"ALTER DATABASE {name} SET role = {name}_writer"
    )
    report = mirror.run_sync()
    assert (report.changed, report.rejected) == (row_count - 2, 2)
    assert mirror.read_column("parent") == {n: n for n in odd_codes} | {1: None, 2: None}
    assert {key for _, key in mirror.list_log()} == set(map(str, range(3, row_count + 1)))
    assert all("row-level security" in row["reasons"] for row in plant.list_json("rejects"))


@pytest.mark.parametrize("database", ["postgres", "mariadb"], indirect=True)
def test_an_updatable_view_is_written(plant, sqlite, database):
    sqlite.execute(f"CREATE TABLE materials ({COLUMNS})")
    database.execute(f"CREATE TABLE base ({COLUMNS})")
    database.execute("CREATE VIEW materials AS SELECT * FROM base")
    insert_update_and_repeat(Mirror(plant, sqlite, database))


@on_real_servers
def test_a_generated_column_is_left_to_the_target(plant, create_postgres, database):
    generated = "twice decimal(12, 3) GENERATED ALWAYS AS (weight * 2) STORED"
    mirror = Mirror(plant, create_postgres(), database).create_tables(f"{COLUMNS}, {generated}")
    insert_update_and_repeat(mirror)
    assert mirror.read_column("twice")["7"] == 3


@pytest.mark.parametrize("declaration", ["int GENERATED ALWAYS AS IDENTITY", "serial"])
def test_a_sequence_takes_the_sources_numbers_and_continues_after_them(
    plant, create_postgres, postgres, declaration
):
    mirror = Mirror(plant, create_postgres(), postgres).create_tables(
        f"{COLUMNS}, id {declaration}"
    )
    insert_update_and_repeat(mirror)
    assert postgres.execute("INSERT INTO materials (code) VALUES ('local') RETURNING id") == [(26,)]


@on_real_servers
def test_a_created_table_tells_every_key_apart(plant, create_postgres, database):
    mirror = Mirror(plant, create_postgres(), database)
    mirror.source.execute(f"CREATE TABLE materials ({COLUMNS})")
    mirror.add_rows("a", "A", "x", "x ")
    assert get_counts(mirror.run_sync()) == {"inserted": 4}
    mirror.source.execute("UPDATE materials SET name = 'Padded' WHERE code = 'x '")
    assert [get_counts(mirror.run_sync()) for _ in range(2)] == [{"updated": 1}, {}]
    assert mirror.read_column() == dict.fromkeys(["a", "A", "x"], "Galvanised") | {"x ": "Padded"}


def test_keys_that_a_table_cannot_tell_apart_are_refused_by_name(plant, mariadb):
    mariadb.execute("CREATE TABLE t (code varchar(9) PRIMARY KEY)")
    with open_target(plant, mariadb) as target, pytest.raises(RefusedRowsError, match=r'"a".*"A"'):
        find_table(target, "t", ["code"]).upsert_rows(pl.DataFrame({"code": ["a", "b", "A"]}))


def test_a_mariadb_timestamp_is_the_same_instant_in_postgresql(plant, postgres):
    instant = datetime(2026, 7, 1, 18, tzinfo=UTC)
    with MariaDbServer(settings=["default-time-zone=-06:00"]) as server:
        mariadb = server.create_database()
        mariadb.execute("CREATE TABLE materials (plant text, code text, seen timestamp NULL)")
        mariadb.execute(
            "INSERT INTO materials VALUES ('01', 'A', FROM_UNIXTIME(?))", instant.timestamp()
        )
        Mirror(plant, mariadb, postgres).run_sync()
        assert postgres.execute("SELECT seen FROM materials") == [(instant,)]
        postgres.execute("UPDATE materials SET seen = seen + interval '1 minute'")
        mirror = Mirror(plant, postgres, mariadb)
        assert [get_counts(mirror.run_sync()) for _ in range(2)] == [{"updated": 1}, {}]
        assert mirror.read_column("UNIX_TIMESTAMP(seen)") == {"A": instant.timestamp() + 60}


@pytest.mark.parametrize("database", ["postgres", "mariadb"], indirect=True)
def test_a_created_column_holds_what_the_first_rows_did_not_need(plant, sqlite, database):
    sqlite.execute("CREATE TABLE materials (plant text, code text, price numeric(8, 2), n int)")
    sqlite.execute("INSERT INTO materials VALUES ('01', 'A', 5.00, NULL)")
    mirror = Mirror(plant, sqlite, database)
    mirror.run_sync()
    sqlite.execute("UPDATE materials SET price = 5.25, n = 7")
    mirror.run_sync()
    assert database.execute("SELECT price, n FROM materials") == [(Decimal("5.25"), 7)]


def test_an_undeclared_column_is_typed_by_the_whole_read(plant, sqlite, postgres, monkeypatch):
    monkeypatch.setattr("coil_assets.databases.read_connection.PAGE_ROWS", 1)
    sqlite.execute("CREATE TABLE materials (plant, code, amount)")
    sqlite.execute("INSERT INTO materials VALUES (1, 1, NULL), (1, 2, 5), (1, 'x', 5.25)")
    mirror = Mirror(plant, sqlite, postgres)
    mirror.run_sync()
    assert mirror.read_column("amount") == {"1": None, "2": 5, "x": Decimal("5.25")}


@on_real_servers
def test_a_created_table_gains_and_widens_columns(plant, create_postgres, database):
    source = create_postgres()
    source.execute(
        "CREATE TABLE materials (plant text, code varchar(2), n smallint, price numeric(4, 1), "
        "old int);"
        "INSERT INTO materials VALUES ('01', 'A', 1, 999.5, 1)"
    )
    mirror = Mirror(plant, source, database)
    mirror.run_sync()
    source.execute(
        "ALTER TABLE materials ADD \"5% off\" date DEFAULT '2026-01-02', DROP old, "
        "ALTER n TYPE bigint, ALTER code TYPE varchar(9), ALTER price TYPE numeric(4, 3) USING 1;"
        "INSERT INTO materials VALUES ('01', 'Longer', 5000000000, 1.125)"
    )
    assert "5% off" in str(mirror.run_sync(dry_run=True).warnings)
    assert get_counts(mirror.run_sync()) == {"inserted": 1, "updated": 1}
    report = mirror.run_sync()
    assert (get_counts(report), report.warnings) == ({}, [])
    rows = sorted(tuple(map(str, row[1:])) for row in database.execute("SELECT * FROM materials"))
    assert rows[0][3:] == ("1", "2026-01-02")
    assert rows[1] == ("Longer", "5000000000", "1.125", "None", "2026-01-02")
    # Nothing was narrowed.
    database.execute("UPDATE materials SET price = 999.5")


@on_real_servers
def test_a_users_table_is_never_altered(plant, tmp_path, database):
    mirror = Mirror(plant, create_sqlite_database(tmp_path / "source.db"), database)
    mirror.create_tables(f"{COLUMNS}, extra int", f"{COLUMNS}, UNIQUE (plant, code)").add_rows("A")
    assert "no column for extra" in str(mirror.run_sync().warnings)
    assert len(database.execute("SELECT * FROM materials")[0]) == 5


def test_text_that_the_first_release_wrote_is_not_written_again(plant, postgres, sqlite):
    postgres.execute(
        "CREATE TABLE materials (plant text, code text, price numeric, seen timestamp)"
    )
    sqlite.execute("CREATE TABLE materials (plant text, code text, price text, seen text)")
    for database in (postgres, sqlite):
        database.execute(
            "INSERT INTO materials VALUES ('01', 'A', '9.50', '2026-01-02 03:04:05.000000'), "
            "('01', 'B', 'nan', '2026-01-02 03:04:05.120000')"
        )
    assert get_counts(Mirror(plant, postgres, sqlite).run_sync()) == {}


def test_the_log_spells_times_and_decimals_as_json_does(plant, create_postgres, postgres):
    mirror = Mirror(plant, create_postgres(), postgres).create_tables(
        f"{COLUMNS}, seen timestamptz"
    )
    mirror.add_rows("A", seen="2026-01-02 03:04:05.6+00")
    mirror.add_rows("B", seen="infinity", weight="NaN")
    mirror.run_sync()
    logged = json.dumps(plant.list_json("history"))
    for value in ("2026-01-02T03:04:05.600+00:00", "1.500", "infinity", "NaN"):
        assert f'"{value}"' in logged


def test_a_sql_ascii_database_is_read_and_written_in_its_named_encoding(
    plant, postgres_server, postgres
):
    name = f"ascii_{postgres.url.rpartition('/')[2]}"
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute(
            f"CREATE DATABASE {name} ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0"
        )
    with psycopg.connect(postgres_server.build_url(name)) as connection:
        connection.execute(r"CREATE TABLE materials AS SELECT '01' plant, E'M\xfcller' code")
    text = f"{postgres.connection_string};Database={name}"
    with pytest.raises(DatabaseError, match="Client Encoding=LATIN1"):
        read_once(
            create_reader(plant, postgres, ConnectionString=text), "SELECT code FROM materials"
        )

    legacy = replace(postgres, connection_string=f"{text};Client Encoding=LATIN1")
    mirror = Mirror(plant, legacy, legacy)
    mirror.configure_sync(Target={"ExternalConnectionId": "reporting", "Table": "copied"})
    assert [get_counts(mirror.run_sync()) for _ in range(2)] == [{"inserted": 1}, {}]
    assert read_once(create_reader(plant, legacy), "SELECT code FROM copied") == [("Müller",)]
    # A database that knows its encoding still sends every character.
    text = f"{postgres.connection_string};Client Encoding=LATIN1"
    assert read_once(create_reader(plant, postgres, ConnectionString=text), "SELECT '€'") == [
        ("€",)
    ]
