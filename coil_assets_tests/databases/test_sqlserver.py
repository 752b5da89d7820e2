"""FreeTDS and Microsoft's driver against the stand-in."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import pytest
from pysqlbridge.tds.result import Column, Integer, NVarChar, QueryError, QueryResult

from coil_assets.databases.adapters.sqlserver_options import (
    adapt_to_installed_driver,
    read_sqlclient_options,
)
from coil_assets.errors import (
    ConfigError,
    DatabaseError,
    ResultColumnsError,
    TransientDatabaseError,
)
from coil_assets_tests.databases.reading import create_reader, create_reader_from_string, read_once
from coil_assets_tests.servers.oracle import ODD_PASSWORD
from coil_assets_tests.servers.sqlserver import SqlServerStandIn, find_odbc_driver

BY_ROW_VERSION = """SELECT
  InvCoil, Material,
  RowVersion,  -- Include for change detection
  RemainingFt
FROM CoilInventory
WHERE (@PlantCode IS NULL OR Plant = @PlantCode)
  AND (@LastSyncValue IS NULL OR RowVersion > @LastSyncValue)
ORDER BY RowVersion, InvCoil
OFFSET @Offset ROWS
FETCH NEXT @FetchSize ROWS ONLY"""


@pytest.fixture(params=["FreeTDS", "Microsoft"])
def driver(request):
    return request.param


@pytest.fixture
def database(sql_server, driver):
    return sql_server.get_database(driver)


@pytest.fixture
def upsert_row(sql_server, database, create_table, plant):
    """Writes a coil in an ERP that is synced by RowVersion."""
    create_table(
        "CoilInventory",
        InvCoil="text",
        Material="text",
        Plant="text",
        RemainingFt="exact",
        RowVersion="rowversion",
    )
    settings = {
        "ExternalConnectionId": "ExternalConnections/erp",
        "SelectStatement": BY_ROW_VERSION,
        "ChangeDetectionMethod": "RowVersion",
        "ChangeDetectionColumn": "RowVersion",
    }
    plant.write_config({"id": "plant", "type": "DbCoilSyncer", "settings": settings})
    return lambda coil, feet=1, **more: sql_server.upsert_row(
        "CoilInventory", InvCoil=coil, Material="GALV", RemainingFt=feet, **more
    )


@pytest.mark.parametrize("start", [125, 253, 2**63 - 3])
def test_every_step_of_a_rowversion_is_seen(sql_server, plant, upsert_row, start):
    sql_server.last_row_version = start
    upsert_row("A")
    upsert_row("B")
    plant.run_sync()
    for feet in range(2, 6):
        upsert_row("A", feet)
        report = plant.run_sync()
        assert (report.mode, report.read, report.updated) == ("incremental", 1, 1)
    assert plant.run_sync().read == 0


def test_a_rowversion_that_commits_late_arrives(sql_server, plant, upsert_row):
    upsert_row("A")
    plant.run_sync()
    sql_server.last_row_version += 1
    late = sql_server.uncommitted_row_version = sql_server.last_row_version
    upsert_row("B")
    plant.run_sync()

    upsert_row("A", 7, RowVersion=late.to_bytes(8))
    sql_server.uncommitted_row_version = None

    assert plant.run_sync().updated == 1
    assert plant.get_coils()["A"]["remaining_ft"] == 7


def test_a_restored_database_is_followed_back_at_once(sql_server, plant, upsert_row):
    for feet in (900, 800, 700):
        upsert_row("A", feet)
    plant.run_sync()
    sql_server.last_row_version = 0
    upsert_row("A", 900)

    report = plant.run_sync()

    assert report.mode == "full"
    assert any("restore" in warning for warning in report.warning_messages)
    assert plant.get_coils()["A"]["remaining_ft"] == 900


def test_a_rowversion_is_never_compared_with_text(sql_server, plant, upsert_row):
    upsert_row("A")
    plant.run_sync()
    [(_, declared, values)] = [call for call in sql_server.received if "OFFSET" in call[0]]
    assert values == (None, None, None, bytes(8), 0, 2_000_000_000)
    assert "binary" in declared.lower().split("@p4")[1].split("@")[0]


@pytest.mark.parametrize(
    ("origin", "name"), [((None, "archive"), "archive"), (("linked", "erp"), "linked.erp")]
)
def test_a_rowversion_of_another_database_is_refused(sql_server, plant, upsert_row, origin, name):
    upsert_row("A")
    sql_server.last_row_version = 2000
    sql_server.column_sources = [("InvCoil", None, "ERP"), ("RowVersion", *origin)]
    with pytest.raises(ResultColumnsError, match=f"RowVersion .* from the database {name},"):
        plant.run_sync()
    assert plant.run_command("check").exit_code != 0

    sql_server.column_sources = [("InvCoil", *origin), ("RowVersion", None, "ERP")]
    assert plant.run_sync().inserted == 1


def test_parameters_are_bound_so_that_an_index_can_be_used(sql_server, source, create_table):
    create_table("t", plant="varchar(4)")
    read_once(source, "SELECT * FROM t WHERE @a IS NULL OR plant IN (@a, @b)", a="01", b="Ł")
    [(sql, declared, _)] = [call for call in sql_server.received if "FROM t" in call[0]]
    assert sql.endswith("OPTION (RECOMPILE)")
    assert "@p2 varchar(8000),@p3 nvarchar(4000)" in declared.lower()


def test_a_querys_own_option_clause_is_kept(sql_server, source):
    read_once(source, "SELECT 1 AS n WHERE @a IS NULL OPTION (MAXDOP 1)", a=None)
    assert not any("RECOMPILE" in sql for sql, _, _ in sql_server.received)


def test_a_null_does_not_shorten_the_result_of_isnull(sql_server, source):
    read_once(source, "SELECT ISNULL(@PlantCode, '0123') AS plant", PlantCode=None)
    [declared] = [declared for sql, declared, _ in sql_server.received if "ISNULL" in sql]
    assert declared.lower() == "@p1 nvarchar(4000)"


def test_its_own_types_are_decoded(sql_server, source, create_table):
    create_table("t", a="datetimeoffset", b="datetime", c="bit", d="exact")
    zoned = datetime(2026, 3, 1, 6, 0, 0, 123456, timezone(-timedelta(hours=3, minutes=30)))
    sql_server.upsert_row("t", a=zoned, b=datetime(1753, 1, 1), c=False, d=Decimal("0.0123"))
    sql_server.upsert_row("t")

    assert read_once(source, "SELECT * FROM t") == [
        (zoned.astimezone(UTC), datetime(1753, 1, 1), False, Decimal("0.0123")),
        (None, None, None, None),
    ]


def test_half_an_emoji_does_not_stop_the_read(sql_server, source):
    columns = [Column("short", NVarChar(20)), Column("long", NVarChar(None))]
    rows = [["cut \ud83e", "whole 🧲"], ["", "ü" * 9000]]
    sql_server.scripted["notes"] = lambda: QueryResult(columns, rows)
    assert read_once(source, "SELECT * FROM notes") == [
        ("cut \N{REPLACEMENT CHARACTER}", "whole 🧲"),
        ("", "ü" * 9000),
    ]


def test_an_error_after_the_rows_fails_the_read(sql_server, source):
    failure = QueryResult([], [], error=QueryError("Divide by zero error.", number=8134))
    sql_server.scripted["broken"] = lambda: QueryResult(
        [Column("n", Integer(4))], [[1], [2]], following=(failure,)
    )
    with pytest.raises(DatabaseError, match="Divide by zero"):
        read_once(source, "SELECT n FROM broken")


def test_a_deadlock_victim_runs_again(sql_server, source):
    def deadlock_once():
        sql_server.scripted["busy"] = lambda: QueryResult([Column("n", Integer(4))], [[1]])
        raise QueryError("Chosen as the deadlock victim.", number=1205, severity=13)

    sql_server.scripted["busy"] = deadlock_once
    assert read_once(source, "SELECT n FROM busy") == [(1,)]


def test_every_read_is_rolled_back(sql_server, source):
    source.call_adapter(lambda adapter: adapter.query("SELECT 1"))
    sent = [sql for sql, _, _ in sql_server.received]
    assert any("SET IMPLICIT_TRANSACTIONS ON" in sql for sql in sent)
    assert sent[-3:] == [
        "SELECT 1",
        "SET IMPLICIT_TRANSACTIONS OFF; SET DEADLOCK_PRIORITY NORMAL; SET LOCK_TIMEOUT -1",
        "IF @@TRANCOUNT > 0 ROLLBACK",
    ]


def test_open_transactions_are_those_of_other_writers(sql_server, source):
    [(ours, here)] = source.call_adapter(lambda adapter: adapter.query("SELECT @@SPID, DB_ID()"))
    for number, kind, session, database_id in [
        (1, 1, ours + 1000, None), (2, 1, None, here), (3, 2, None, here), (4, 1, ours, here),
        (5, 1, None, here + 1),
    ]:  # fmt: skip
        sql_server.upsert_row(
            "dm_tran_active_transactions", transaction_id=number, transaction_type=kind
        )
        sql_server.upsert_row(
            "dm_tran_session_transactions", transaction_id=number, session_id=session
        )
        sql_server.upsert_row(
            "dm_tran_database_transactions", transaction_id=number, database_id=database_id
        )
    assert source.call_adapter(lambda adapter: adapter.get_server_state()).open_transactions == {
        "1",
        "2",
    }


def test_without_the_grant_it_is_named(sql_server, source):
    sql_server.may_view_server_state = False
    description = source.call_adapter(lambda adapter: adapter.describe_protection())
    assert description.endswith("USE master; GRANT VIEW SERVER STATE TO [reader]")

    sql_server.scripted["EngineEdition"] = lambda: QueryResult([Column("", Integer(4))], [[5]])
    description = source.call_adapter(lambda adapter: adapter.describe_protection())
    assert description.endswith("##MS_ServerStateReader## ADD MEMBER [reader]")


def test_check_warns_that_a_read_can_block_writers(plant, upsert_row):
    upsert_row("A")
    result = plant.run_command("check")
    assert "READ_COMMITTED_SNAPSHOT" in result.stdout + result.stderr


def test_a_password_may_hold_any_character(plant, certificates, driver, monkeypatch):
    monkeypatch.setenv("SECRET", ODD_PASSWORD)
    with SqlServerStandIn(certificates, ODD_PASSWORD) as stand_in:
        database = stand_in.get_database(driver)
        text = database.connection_string.replace("scratch-secret", "${SECRET}")
        assert read_once(create_reader(plant, database, ConnectionString=text), "SELECT 1") == [
            (1,)
        ]


def test_an_unverified_certificate_is_refused_by_default(plant, sql_server, driver, monkeypatch):
    monkeypatch.setattr(
        "coil_assets.databases.adapters.sqlserver_options.find_newest_driver",
        lambda _: find_odbc_driver(driver),
    )
    keys = f"Server=127.0.0.1,{sql_server.port};User Id=reader;Password=scratch-secret"
    with pytest.raises((ConfigError, DatabaseError), match="TrustServerCertificate=True"):
        read_once(create_reader_from_string(plant, "SqlServer", keys), "SELECT 1")
    assert read_once(
        create_reader_from_string(plant, "SqlServer", f"{keys};Encrypt=False"), "SELECT 1"
    ) == [(1,)]


def test_microsofts_driver_verifies_the_certificate_and_its_name(
    plant, sql_server, certificates, monkeypatch
):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates.authority))
    keys = sql_server.get_database("Microsoft").connection_string + ";TrustServerCertificate=False"

    named = create_reader_from_string(plant, "SqlServer", f"{keys};HostNameInCertificate=localhost")
    assert read_once(named, "SELECT 1") == [(1,)]
    with pytest.raises(DatabaseError, match="use the name in its certificate") as raised:
        read_once(
            create_reader_from_string(plant, "SqlServer", f"{keys};HostNameInCertificate=other"),
            "SELECT 1",
        )
    assert not isinstance(raised.value, TransientDatabaseError)


def test_the_newest_installed_driver_gets_odbcs_own_keys(monkeypatch):
    installed = ["FreeTDS", "ODBC Driver 18 for SQL Server", "ODBC Driver 17 for SQL Server"]
    monkeypatch.setattr("pyodbc.drivers", lambda: installed)
    pasted = {
        "data source": r".\ERP",
        "Initial Catalog": "plant",
        "Integrated Security": "SSPI",
        "MultipleActiveResultSets": "True",
        "Trust Server Certificate": "True",
        "Max Pool Size": "200",
    }
    assert adapt_to_installed_driver(read_sqlclient_options(pasted)) == {
        "Driver": "ODBC Driver 18 for SQL Server",
        "APP": "coil-sync",
        "Server": r"localhost\ERP",
        "Database": "plant",
        "Trusted_Connection": "yes",
        "Encrypt": "yes",
        "TrustServerCertificate": "yes",
    }


def test_a_managed_identity_gets_odbcs_name_for_it():
    pasted = {"Server": "erp.example", "Authentication": "Active Directory Managed Identity"}
    assert read_sqlclient_options(pasted)["Authentication"] == "ActiveDirectoryMsi"


def test_pooling_is_off_before_the_drivers_are_listed():
    script = (
        "import pyodbc; from coil_assets.databases.adapters.odbc import find_newest_driver;"
        "pyodbc.drivers = lambda: [f'pooling {pyodbc.pooling}']; print(find_newest_driver(['.*']))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "pooling False\n"
