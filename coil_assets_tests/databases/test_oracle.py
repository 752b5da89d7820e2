"""python-oracledb against the stand-in."""

import time
from datetime import UTC, datetime
from decimal import Decimal

import polars as pl
import pytest

from coil_assets.databases.tables.catalog import find_table
from coil_assets.databases.write_connection import RefusedRowsError, WriteConnection
from coil_assets.errors import ConfigError, DatabaseError, ResultColumnsError
from coil_assets_tests.databases.reading import (
    create_reader_from_string,
    insert_rows,
    read_once,
    write,
)
from coil_assets_tests.servers.oracle import ODD_PASSWORD, PASSWORD, OracleStandIn

ONE = "SELECT 1 FROM dual"


@pytest.fixture
def database(oracle):
    return oracle


def test_a_change_column_with_a_zone_is_refused_with_the_remedy(plant, source, create_table):
    create_table("zoned", invcoil="text", material="text", ts="timestamp with time zone")
    insert_rows(
        source, "zoned", {"invcoil": "A", "material": "GALV", "ts": datetime(2020, 1, 1, 6)}
    )
    settings = {
        "ExternalConnectionId": "erp",
        "SelectStatement": "SELECT * FROM zoned WHERE ts > @LastSyncValue "
        + source.database.paging_clause,
        "ChangeDetectionMethod": "DateTime",
        "ChangeDetectionColumn": "ts",
    }
    plant.write_config({"id": "plant", "type": "DbCoilSyncer", "settings": settings})

    with pytest.raises(ResultColumnsError, match=r"SYS_EXTRACT_UTC\(TS\)"):
        plant.run_sync()
    checked = plant.run_command("check")
    assert checked.exit_code != 0
    assert "SYS_EXTRACT_UTC" in checked.stdout + checked.stderr


def test_numbers_are_exact_and_large_objects_are_plain_values(source, create_table):
    create_table("kinds", a="number", b="clob", c="blob", d="date")
    write(source, "INSERT INTO kinds VALUES (12345678901234567.0123, 'long', @c, @d)",
          {"c": b"\x00\xff", "d": datetime(2026, 3, 1, 6)})  # fmt: skip
    assert read_once(source, "SELECT * FROM kinds") == [
        (Decimal("12345678901234567.0123"), "long", b"\x00\xff", datetime(2026, 3, 1, 6))
    ]


def test_a_short_plant_code_matches_a_padded_column(source, create_table):
    create_table("padded", plant="char(4)")
    insert_rows(source, "padded", {"plant": "01"})
    assert read_once(source, "SELECT * FROM padded WHERE plant = @p", p="01") == [("01  ",)]


def test_the_grant_is_named_until_transactions_can_be_seen(source, create_table):
    description = source.call_adapter(lambda adapter: adapter.describe_protection())
    assert description.endswith("GRANT SELECT ON sys.gv_$transaction TO reader")

    create_table("gv$transaction", xidusn="whole", xidslot="whole", xidsqn="whole")
    insert_rows(source, "gv$transaction", {"xidusn": 7, "xidslot": 12, "xidsqn": 3456})
    assert source.call_adapter(lambda adapter: adapter.get_server_state()).open_transactions == {
        "7.12.3456"
    }


def test_a_descriptor_and_an_alias_both_connect(plant, oracle):
    descriptor = (
        f"(DESCRIPTION=(ADDRESS=(PROTOCOL=TCP)(HOST=127.0.0.1)(PORT={oracle.port}))"
        "(CONNECT_DATA=(SERVICE_NAME=erp)))"
    )
    (plant.home.path / "tnsnames.ora").write_text(f"plant = {descriptor}\n")
    for where in (f"Data Source={descriptor}", "DATA SOURCE=plant;Tns_Admin=."):
        source = create_reader_from_string(
            plant, "Oracle", f"{where};User Id=reader;Password={PASSWORD};Pooling=true"
        )
        assert read_once(source, ONE) == [(1,)]


def test_a_password_may_hold_any_character(plant, oracle, monkeypatch):
    monkeypatch.setenv("SECRET", ODD_PASSWORD)
    keys = f"Data Source=127.0.0.1:{oracle.port}/erp;User Id=odd;Password=${{SECRET}}"
    assert read_once(create_reader_from_string(plant, "Oracle", keys), ONE) == [(1,)]


def test_a_login_inside_the_data_source_is_refused_unseen(plant):
    with pytest.raises(ConfigError, match="Give that as User Id") as failure:
        create_reader_from_string(plant, "Oracle", "Data Source=scott/tiger@127.0.0.1/erp")
    assert "tiger" not in str(failure.value)


def test_tcps_verifies_the_server_against_the_wallet(plant, oracle_server, certificates):
    wallet = plant.home.path / "ewallet.pem"
    with OracleStandIn(oracle_server.backend, certificates) as secured:
        keys = (
            f"Data Source=tcps://localhost:{secured.port}/erp;User Id=reader;Password={PASSWORD};"
            "Wallet_Location=."
        )
        wallet.write_bytes(certificates.authority.read_bytes())
        assert read_once(create_reader_from_string(plant, "Oracle", keys), ONE) == [(1,)]
        wallet.write_bytes(certificates.untrusted_authority.read_bytes())
        with pytest.raises(DatabaseError, match="Check Wallet_Location"):
            read_once(create_reader_from_string(plant, "Oracle", keys), ONE)


@pytest.fixture
def target(plant, source):
    with WriteConnection(plant.configuration.get_connection("erp"), plant.home) as connection:
        yield connection


@pytest.fixture
def client_in_chicago(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "America/Chicago")
        time.tzset()
        yield
    time.tzset()


def upsert_page(target, name, page):
    table = find_table(target, name, [page.columns[0]], page.schema)
    rows = table.cast_exact(page)
    with target.begin_transaction():
        table.upsert_rows(rows)
    return table.find_rows(rows, rows.columns).rows()


@pytest.mark.usefixtures("client_in_chicago")
@pytest.mark.parametrize("zone", ["time zone", "local time zone"])
def test_an_instant_does_not_shift_by_the_clients_offset(create_table, source, target, zone):
    create_table("instants", id="whole", seen=f"timestamp with {zone}")
    for hour in (18, 19):
        instant = datetime(2026, 7, 1, hour, 0, 0, 123456, UTC)
        page = pl.DataFrame({"id": [1], "seen": [instant]})
        assert upsert_page(target, "instants", page) == [(1, instant)]
        stored = read_once(source, "SELECT SYS_EXTRACT_UTC(seen) FROM instants")
        assert stored == [(instant.replace(tzinfo=None),)]


def test_a_text_too_long_in_bytes_is_rejected_by_itself(create_table, target):
    create_table("lengths", a="varchar2(3 byte)", b="varchar2(3 char)")
    rows = pl.DataFrame({"a": ["üü", "ü"], "b": ["üüü"] * 2})
    _, reasons = find_table(target, "lengths", ["a"]).cast_rows(rows)
    assert ("does not fit" in reasons[0], reasons[1]) == (True, None)
    with pytest.raises(RefusedRowsError, match="ORA-12899"), target.begin_transaction():
        target.execute(target.prepare_statement("INSERT INTO lengths (b) VALUES ('long')"), {})


def test_a_timestamp_that_the_column_would_round_is_refused(create_table, target):
    create_table("rounded", seen="timestamp(3)")
    with pytest.raises(RefusedRowsError, match="would be rounded"):
        upsert_page(
            target, "rounded", pl.DataFrame({"seen": [datetime(2026, 1, 1, microsecond=5)]})
        )


def test_a_synonym_is_written_as_its_table(create_table, source, target):
    create_table("base", n="whole")
    write(source, "CREATE SYNONYM other_name FOR base")
    upsert_page(target, "other_name", pl.DataFrame({"n": [7]}))
    write(source, "DROP SYNONYM other_name")
    assert read_once(source, "SELECT n FROM base") == [(7,)]


def test_a_post_read_may_be_a_block(plant, create_table, source):
    create_table("queued", tedi_row_id="whole", status="text")
    insert_rows(source, "queued", *({"tedi_row_id": n, "status": "new"} for n in (1, 2)))
    settings = {
        "datasource.name": "erp",
        "pre.read.update.sql": "UPDATE queued SET status = :p1 WHERE status = 'new'",
        "read.sql": "SELECT tedi_row_id FROM queued WHERE status = :p1",
        "post.read.update.sql": "BEGIN UPDATE queued SET status = :p1 "
        "WHERE status = :p2 AND tedi_row_id = :p3; END;",
        "post.read.update.success.status": "done",
        "output.folder": str(plant.home.path / "out"),
    }
    plant.write_config({"id": "in", "type": "QueueReader", "settings": settings})
    plant.run_sync("in")
    assert read_once(source, "SELECT DISTINCT status FROM queued") == [("done",)]
