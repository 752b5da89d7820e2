"""Faults that come from drivers and servers, followed through a whole coil sync."""

import time
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from urllib.parse import quote, quote_plus
from zoneinfo import ZoneInfo

import pytest

from coil_assets.errors import DatabaseError
from coil_assets_tests.erp import QUERY, Erp, make_ids, make_timestamp
from coil_assets_tests.servers.oracle import ODD_PASSWORD
from coil_assets_tests.servers.process import wait_until

DERIVED = QUERY.replace(
    "*", "coils.*, CASE WHEN dateout IS NOT NULL THEN 1 ELSE 0 END AS iscomplete"
)


@pytest.fixture(params=["postgres", "mariadb"])
def database(request):
    return request.getfixturevalue(request.param)


def is_postgres(database):
    return database.database_type == "PostgreSql"


def as_reader(database, password="reader-secret", *, sees_transactions=True):
    """The keys of a new login that may only SELECT, plus PROCESS where that is needed."""
    name = "reader_" + database.url.rpartition("/")[2]
    literal = "'" + password.replace("'", "''") + "'"
    secret = "PASSWORD" if is_postgres(database) else "IDENTIFIED BY"
    database.execute(f"CREATE USER {name} {secret} {literal}")
    database.execute(f"GRANT SELECT ON coils TO {name}")
    if sees_transactions and not is_postgres(database):
        database.execute(f"GRANT PROCESS ON *.* TO {name}")
    server = database.connection_string.split(";User")[0]
    quoted = password.replace('"', '""')
    return f'{server};User ID={name};Password="{quoted}"'


def list_busy_sessions(database):
    """Other sessions that are running a statement or are inside a transaction."""
    if is_postgres(database):
        return database.execute(
            "SELECT pid FROM pg_stat_activity WHERE application_name = 'coil-sync' "
            "AND datname = current_database() AND xact_start IS NOT NULL"
        )
    return database.execute(
        "SELECT id FROM information_schema.processlist "
        "WHERE db = DATABASE() AND info LIKE '%invcoil%' AND id <> CONNECTION_ID()"
    )


@pytest.mark.parametrize("outlasts_overlap", [False, True])
def test_a_change_that_commits_late_arrives(database, plant, outlasts_overlap):
    erp = Erp(database, plant, invcoil="varchar(30) PRIMARY KEY")
    erp.add_coils("A", "B")
    erp.connect(ConnectionString=as_reader(database))
    # Real time passes here: moving only our clock would look like the server's falling back.
    erp.configure_sync(Overlap="0s" if outlasts_overlap else "10m")
    plant.run_sync()

    with closing(database.connect()) as slow:
        update = "UPDATE coils SET remainingft = 5, ts = %s WHERE invcoil = 'A'"
        slow.cursor().execute(update, [make_timestamp(100)])
        erp.update_coil(
            "B", remainingft=6, ts=make_timestamp(200 if not outlasts_overlap else 90_000)
        )
        reports = [plant.run_sync() for _ in range(3)]
        slow.commit()
    late = plant.run_sync()

    assert (late.mode, late.updated, plant.get_coils()["A"]["remaining_ft"]) == (
        "incremental",
        1,
        5,
    )
    if outlasts_overlap:
        assert any("open for longer than Overlap" in each for each in reports[-1].warning_messages)
        assert wait_until(lambda: plant.run_sync().read == 0, description="a quiet poll")


def test_a_zoned_column_that_a_trigger_stamps_is_followed(postgres, plant):
    postgres.execute(
        f"ALTER DATABASE {postgres.url.rpartition('/')[2]} SET timezone = 'Asia/Tokyo'"
    )
    erp = Erp(postgres, plant, ts="timestamptz")
    erp.connect(PlantCode="01")
    erp.configure_sync(SelectStatement=QUERY.replace("@LastSyncValue IS NULL OR", ""), Overlap="0s")
    erp.add_coils("A", "B", plant="01")
    postgres.execute(
        "CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql "
        "AS 'BEGIN NEW.ts = clock_timestamp(); RETURN NEW; END'; "
        "CREATE TRIGGER stamp BEFORE UPDATE ON coils FOR EACH ROW EXECUTE FUNCTION stamp()"
    )
    assert plant.run_sync().inserted == 2

    postgres.execute("UPDATE coils SET remainingft = 5 WHERE invcoil = 'B'")
    report = plant.run_sync()

    assert (report.mode, report.read, report.updated) == ("incremental", 1, 1)


def test_check_names_the_grant_that_a_login_lacks(mariadb, plant):
    erp = Erp(mariadb, plant)
    erp.add_coils("A")
    erp.connect(ConnectionString=as_reader(mariadb, sees_transactions=False))
    assert "GRANT PROCESS ON *.* TO 'reader_" in plant.run_command("check").stdout
    assert plant.run_sync().inserted == 1


@pytest.fixture
def process_zone(monkeypatch):
    def move_to(zone):
        monkeypatch.setenv("TZ", zone)
        time.tzset()

    yield move_to
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize("ours", ["UTC", "Asia/Tokyo", "America/Chicago"])
@pytest.mark.parametrize("servers", ["UTC", "Asia/Tokyo", "America/Chicago"])
def test_a_zoneless_stamp_works_in_every_pair_of_zones(
    request, database, plant, process_zone, ours, servers
):
    now = datetime.now(UTC).astimezone(ZoneInfo(servers))
    if is_postgres(database):
        name = database.url.rpartition("/")[2]
        database.execute(f"ALTER DATABASE {name} SET timezone = '{servers}'")
    else:
        request.addfinalizer(lambda: database.execute("SET GLOBAL time_zone = SYSTEM"))
        database.execute("SET GLOBAL time_zone = ?", now.isoformat()[-6:])
    process_zone(ours)
    wall_clock = now.replace(tzinfo=None)
    erp = Erp(database, plant)
    erp.configure_sync(Overlap="0s")
    erp.add_coils("A", ts=wall_clock - timedelta(days=1), datein=datetime(2026, 3, 8, 2, 30))
    erp.add_coils("B", ts=wall_clock - timedelta(minutes=1))
    plant.run_sync()
    plant.run_sync()

    erp.add_coils("C", ts=wall_clock)
    report = plant.run_sync()

    assert (report.mode, report.inserted, report.updated) == ("incremental", 1, 0)
    assert report.read <= 2
    assert plant.list_json("coils")[0]["date_in"] == "2026-03-08T02:30:00"


@pytest.mark.parametrize("derives_is_complete", [False, True])
def test_a_placeholder_date_out_expires_nothing(database, plant, derives_is_complete):
    erp = Erp(database, plant, iscomplete=None)
    erp.add_coils("A", "B", remainingft=100)
    if derives_is_complete:
        erp.configure_sync(SelectStatement=DERIVED)
    plant.run_sync()
    erp.update_coil("A", dateout="1753-01-01")
    odd = "infinity" if is_postgres(database) else "0000-00-00"
    ignore = "" if is_postgres(database) else "IGNORE"
    database.execute(f"UPDATE {ignore} coils SET dateout = '{odd}' WHERE invcoil = 'B'")

    report = plant.run_sync(full=True)

    stored = [
        (coil["date_out"], bool(coil["marked_complete"])) for coil in plant.get_coils().values()
    ]
    assert stored == [(None, False)] * 2
    if derives_is_complete:
        assert report.rejected == 2
    else:
        assert any("placeholder" in warning.lower() for warning in report.warning_messages)


def test_numbers_stay_exact(database, plant):
    erp = Erp(database, plant, invcoil="bigint")
    erp.add_coils(2**53, 2**53 + 1, remainingft=Decimal("0.0123"))
    plant.run_sync()
    assert {coil["coil_id"]: coil["remaining_ft"] for coil in plant.list_json("coils")} == {
        "9007199254740992": 0.0123,
        "9007199254740993": 0.0123,
    }


def test_nan_rejects_its_row_and_a_trailing_zero_is_no_change(postgres, plant):
    erp = Erp(postgres, plant, remainingft="numeric")
    erp.add_coils("A", remainingft=Decimal("1.5"))
    plant.run_sync()
    erp.update_coil("A", remainingft=Decimal("1.50"))
    erp.add_coils("B", remainingft=Decimal("NaN"))

    report = plant.run_sync()

    assert (report.updated, report.unchanged, report.rejected) == (0, 1, 1)


@pytest.mark.parametrize(
    ("kind", "no", "yes"),
    [("bit(1)", "B'0'", "B'1'"), ("char(1)", "'0'", "'1'"), ("char(3)", "'N'", "'Y'")],
)
def test_a_false_is_complete_is_active_however_it_is_held(database, plant, kind, no, yes):
    Erp(database, plant, iscomplete=kind).add_coils("A", "B")
    database.execute(f"UPDATE coils SET iscomplete = {no} WHERE invcoil = 'A'")
    database.execute(f"UPDATE coils SET iscomplete = {yes} WHERE invcoil = 'B'")
    plant.run_sync()
    complete = {name: bool(coil["marked_complete"]) for name, coil in plant.get_coils().items()}
    assert complete == {"A": False, "B": True}


def test_text_survives_whatever_the_columns_character_set(mariadb, plant):
    texts = {"description": "Müller – 5€", "storelocation": "🧲"}  # noqa: RUF001
    erp = Erp(mariadb, plant, description="text CHARACTER SET latin1")
    erp.connect(ConnectionString=f"{mariadb.connection_string};CharSet=latin1")
    erp.add_coils("A", **texts)
    plant.run_sync()
    coil = plant.get_coils()["A"]
    assert [coil["description"], coil["store_location"]] == list(texts.values())


@pytest.fixture
def large_erp(database, plant, proxy_to):
    """More than the network can hold in flight, read through a proxy."""
    erp = Erp(database, plant)
    erp.add_coils(*make_ids(100))
    erp.proxy = proxy_to(database)
    erp.keys = erp.proxy.wrap_database(database).connection_string
    erp.connect(ConnectionString=erp.keys)
    padded = QUERY.replace("*", "coils.*, REPEAT('x', 300000) AS padding")
    erp.configure_sync(SelectStatement=padded, PurgeExpiredCoils=True, PurgeAfter="0s")
    plant.run_sync()
    return erp


def test_full_syncs_that_are_cut_short_count_no_coil_missing(large_erp, plant):
    large_erp.proxy.close_after_bytes(20_000_000)
    for _ in range(2):
        with pytest.raises(DatabaseError, match="Cannot read erp"):
            plant.run_sync(full=True)
    assert not any(c["missing_since"] or c["marked_complete"] for c in plant.get_coils().values())

    large_erp.proxy.clear_faults()
    assert plant.run_sync(full=True).unchanged == 100


def test_a_stalled_network_leaves_nothing_open_on_the_server(large_erp, database, plant):
    large_erp.connect(ConnectionString=large_erp.keys, CommandTimeout="1s")
    large_erp.proxy.stall_after_bytes(1_000_000)
    with pytest.raises(DatabaseError, match="Cannot read erp"):
        plant.run_sync(full=True)
    wait_until(lambda: not list_busy_sessions(database), description="the server to give up")

    large_erp.proxy.clear_faults()
    large_erp.connect(ConnectionString=large_erp.keys)
    assert plant.run_sync(full=True).unchanged == 100


def test_a_locked_table_fails_the_run_and_the_next_one_recovers(database, plant):
    erp = Erp(database, plant)
    erp.add_coils("A")
    erp.connect(CommandTimeout="1s")
    with closing(database.connect()) as holder:
        holder.cursor().execute("LOCK TABLE coils" + ("" if is_postgres(database) else " WRITE"))
        with pytest.raises(DatabaseError, match=r"locks|holding the table"):
            plant.run_sync()
        wait_until(lambda: not list_busy_sessions(database), description="the read to stop waiting")
    erp.connect()
    assert plant.run_sync().inserted == 1


def test_a_slow_statement_is_stopped_on_the_server(database, plant):
    erp = Erp(database, plant)
    erp.add_coils("A")
    erp.connect(CommandTimeout="1s")
    sleep = "pg_sleep(600)::text" if is_postgres(database) else "SLEEP(600)"
    erp.configure_sync(SelectStatement=QUERY.replace("*", f"coils.*, {sleep}"))
    with pytest.raises(DatabaseError, match="raise CommandTimeout"):
        plant.run_sync()
    assert wait_until(lambda: not list_busy_sessions(database), description="the statement to end")


@pytest.mark.parametrize("form", ["quoted", "variable", "url"])
def test_any_password_works_and_is_never_shown_or_stored(database, plant, monkeypatch, form):
    erp = Erp(database, plant)
    erp.add_coils("A")
    keys = as_reader(database, ODD_PASSWORD)
    monkeypatch.setenv("SECRET", ODD_PASSWORD)
    user = keys.split("User ID=")[1].split(";")[0]
    scheme, _, address = database.url.replace("://", "@").split("@")
    text = {
        "quoted": keys,
        "variable": keys.split("Password=")[0] + "Password=${SECRET}",
        "url": f"{scheme}://{user}:${{SECRET}}@{address}",
    }[form]
    erp = replace(database, connection_string=text)
    plant.write_config(erp.build_connection_entry(TimeZone="UTC"))
    results = [plant.run_command("sync")]
    database.execute("DROP TABLE coils")
    results.append(plant.run_command("sync"))
    database.execute(f"DROP USER {user}")
    results += [plant.run_command(command) for command in ("sync", "check", "status")]

    assert [result.exit_code for result in results[:3]] == [0, 1, 1]
    written = [path.read_bytes() for path in plant.home.data.rglob("*") if path.is_file()]
    everything = b"".join([*written, *((r.stdout + r.stderr).encode() for r in results)])
    for spelling in (ODD_PASSWORD[:6], quote(ODD_PASSWORD, safe=""), quote_plus(ODD_PASSWORD)):
        assert spelling.encode() not in everything
