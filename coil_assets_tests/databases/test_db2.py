"""What reaches Db2's drivers. No Db2 server takes part."""

import socket
from datetime import datetime
from decimal import Decimal
from threading import Thread
from types import SimpleNamespace

import polars as pl
import pytest

from coil_assets.databases.sql.statement import Lowest, Statement
from coil_assets.databases.tables.catalog import find_table
from coil_assets.databases.write_connection import RefusedRowsError, WriteConnection
from coil_assets.errors import ConfigError, DatabaseError, TransientDatabaseError
from coil_assets_tests.databases.reading import create_reader_from_string
from coil_assets_tests.servers.db2 import IBM_I_CATALOGUE
from coil_assets_tests.servers.process import MissingProgramError, find_free_port

KEYS = "Server=127.0.0.1:{};Database=ERP;UID=reader;PWD=scratch-secret;Connect Timeout=1"


@pytest.fixture
def ibm_db():
    try:
        import ibm_db
    except ImportError:
        raise MissingProgramError("ibm-db is missing: pip install 'coil-sync[db2]'") from None
    return ibm_db


def test_every_parameter_but_a_row_count_is_cast(plant):
    database = create_reader_from_string(plant, "Db2", KEYS.format(1)).database
    statement = Statement.parse_select(
        "SELECT c.@COIL, #MAT FROM LIB/COILS c WHERE (@PlantCode IS NULL OR $PLANT = @PlantCode) "
        "AND ts > @LastSyncValue FETCH FIRST @FetchSize ROWS ONLY WITH UR",
        database.syntax,
    )
    values = {"PlantCode": "01", "LastSyncValue": Lowest.TIMESTAMP, "FetchSize": 5}
    assert database.bind(statement, values) == (
        "SELECT c.@COIL, #MAT FROM LIB/COILS c WHERE (CAST(? AS VARCHAR(32000)) IS NULL OR "
        "$PLANT = CAST(? AS VARCHAR(32000))) AND ts > CAST(? AS TIMESTAMP) "
        "FETCH FIRST 5 ROWS ONLY WITH UR",
        ["01", "01", datetime.min],
    )


def test_an_ibm_i_string_is_translated_for_its_odbc_driver(plant):
    pasted = (
        "DataSource=as400;UserID=reader;Password=scratch-secret;DefaultCollection=ERP;"
        "LibraryList=A,B;Naming=System;SSL=true;Pooling=true"
    )
    assert create_reader_from_string(plant, "Db2", pasted).database.options == {
        "DRIVER": "",
        "SYSTEM": "as400",
        "UID": "reader",
        "PWD": "scratch-secret",
        "DBQ": "ERP,A,B",
        "NAM": "1",
        "SSL": "1",
    }


def test_a_semicolon_that_would_split_the_password_is_refused(plant):
    with pytest.raises(ConfigError, match="cannot take a semicolon in PWD"):
        create_reader_from_string(plant, "Db2", "Server=127.0.0.1;Database=ERP;PWD='first;second'")


@pytest.mark.usefixtures("ibm_db")
def test_a_refused_connection_is_one_message(plant):
    source = create_reader_from_string(plant, "Db2", KEYS.format(find_free_port()))
    with (
        pytest.raises(TransientDatabaseError, match=r"connect to erp \(Db2.*SQL30081N") as failure,
        source.translate_errors("connect to"),
    ):
        source.database.connect()
    assert "scratch-secret" not in str(failure.value)


@pytest.mark.usefixtures("ibm_db")
@pytest.mark.parametrize(("keys", "is_tls"), [("", False), (";Security=SSL", True)])
def test_security_ssl_starts_with_a_tls_handshake(plant, keys, is_tls):
    openings = []

    def record_first_bytes():
        with listener, listener.accept()[0] as client:
            openings.append(client.recv(2))

    listener = socket.create_server(("127.0.0.1", 0))
    database = create_reader_from_string(
        plant, "Db2", KEYS.format(listener.getsockname()[1]) + keys
    ).database
    Thread(target=record_first_bytes, daemon=True).start()
    with pytest.raises(Exception, match="SQL30081N"):
        database.connect()
    assert (openings[0] == b"\x16\x03") == is_tls


def test_ibm_db_rows_are_exact_and_a_failed_fetch_is_not_the_end(plant, ibm_db, monkeypatch):
    from ibm_db_dbi import DECIMAL, STRING

    def fetch_rows():
        yield from [("A", "0,0123"), ("B", None)]
        raise RuntimeError("Fetch Failure")

    monkeypatch.setattr(ibm_db, "fetch_tuple", next)
    database = create_reader_from_string(plant, "Db2", KEYS.format(1)).database
    database.cursor = SimpleNamespace(
        stmt_handler=fetch_rows(), description=[("ID", STRING), ("FEET", DECIMAL)]
    )
    assert database.fetch_rows(2) == [["A", Decimal("0.0123")], ["B", None]]
    with pytest.raises(RuntimeError, match="Fetch Failure"):
        database.fetch_rows(2)


@pytest.mark.parametrize(
    ("platform", "ending"),
    [
        ("DB2/LINUXX8664", "MON_GET_UNIT_OF_WORK TO USER postgres"),
        ("DB2/400 SQL", "FCNID(QIBM_DB_SYSMON) USER(postgres) USAGE(*ALLOWED)"),
        ("DB2", "Overlap alone covers late commits."),
    ],
)
def test_each_platform_names_its_own_grant(plant, db2, monkeypatch, platform, ending):
    db2.execute(
        "CREATE SCHEMA qsys2; "
        "CREATE FUNCTION qsys2.sql_check_function_usage(text) RETURNS int RETURN 0"
    )
    monkeypatch.setattr("coil_assets.databases.adapters.db2.Db2._get_platform", lambda _: platform)
    with create_reader_from_string(plant, "Db2", db2.connection_string) as source:
        assert source.call_adapter(lambda adapter: adapter.describe_protection()).endswith(ending)


@pytest.fixture
def target(plant, db2):
    plant.write_config(db2.build_connection_entry())
    with WriteConnection(plant.configuration.get_connection("erp"), plant.home) as connection:
        yield connection


@pytest.mark.parametrize(
    ("keys", "read_keys", "write_keys"),
    [
        ("DataSource=as400", "TRANSLATE=1;CONNTYPE=2;", "TRANSLATE=1;"),
        ("DSN=as400", "TRANSLATE=1;CONNTYPE=2;", "TRANSLATE=1;"),
        (
            "DataSource=as400;Translate=0;CMT=0",
            "TRANSLATE=0;CMT=0;CONNTYPE=2;",
            "TRANSLATE=0;CMT=0;",
        ),
        ("DSN=luw", "DSN=luw;", "DSN=luw;"),
    ],
)
def test_ibm_i_text_is_translated_and_reads_are_read_only(
    plant, monkeypatch, keys, read_keys, write_keys
):
    def refuse_connection(text, **_):
        raise ConnectionError(text)

    drivers = {"as400": "IBM i Access ODBC Driver", "luw": "IBM DB2 ODBC DRIVER"}
    monkeypatch.setattr("pyodbc.drivers", lambda: list(drivers.values()))
    monkeypatch.setattr("pyodbc.dataSources", lambda: drivers)
    monkeypatch.setattr("pyodbc.connect", refuse_connection)
    adapter = create_reader_from_string(plant, "Db2", keys).database
    for connect, expected in [(adapter.open, read_keys), (adapter.connect, write_keys)]:
        with pytest.raises(ConnectionError, match=f"{expected}$"):
            connect()


@pytest.mark.parametrize(("platform", "unused"), [("DB2/NT64", "QSYS2"), ("DB2/400 SQL", "SYSCAT")])
def test_the_servers_name_decides_which_catalogue_is_read(
    db2, target, monkeypatch, platform, unused
):
    db2.execute(f'{IBM_I_CATALOGUE}; DROP SCHEMA "{unused}" CASCADE; CREATE TABLE t (n bigint)')
    monkeypatch.setattr(
        "coil_assets.databases.adapters.db2._read_odbc_platform", lambda _: platform
    )
    assert list(find_table(target, "t", ["n"]).columns) == ["n"]


def test_a_timestamp_that_the_column_would_truncate_is_refused(db2, target):
    db2.execute("CREATE TABLE t (seen timestamp(0))")
    with pytest.raises(RefusedRowsError, match="would be rounded"):
        find_table(target, "t", ["seen"]).cast_exact(
            pl.DataFrame({"seen": [datetime(2026, 1, 1, microsecond=5)]})
        )


def test_an_unjournaled_file_fails_the_run_with_the_remedy(target):
    script = "DO 'BEGIN RAISE ''SQL7008 - T in ERP not valid for operation.''; END'"
    with pytest.raises(DatabaseError, match="add CMT=0") as failure:
        target.execute(target.prepare_statement(script), {})
    assert not isinstance(failure.value, RefusedRowsError)
