"""Time limits, retries and messages, on every driver that uses the network."""

import sys
from dataclasses import replace

import pytest

from coil_assets.errors import ConfigError, DatabaseError, redact, register_secret
from coil_assets_tests.databases.conftest import NETWORKED
from coil_assets_tests.databases.reading import (
    create_reader,
    create_reader_from_string,
    insert_rows,
    read,
    read_once,
    read_pages,
)
from coil_assets_tests.servers.process import find_free_port

WIDE = f"SELECT a.n AS n, '{'x' * 200}' AS filler FROM cs_many a CROSS JOIN cs_many b"


@pytest.fixture(params=NETWORKED)
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(autouse=True)
def _shorten_close_timeout(monkeypatch):
    monkeypatch.setattr("coil_assets.databases.read_connection._CLOSE_SECONDS", 0.2)


@pytest.fixture
def many_rows(create_table, source):
    create_table("cs_many", n="whole")
    insert_rows(source, "cs_many", *({"n": n} for n in range(50)))


@pytest.fixture
def proxy(proxy_to, database):
    return proxy_to(database)


@pytest.mark.usefixtures("many_rows")
def test_a_result_that_is_cut_short_never_looks_complete(plant, database, proxy):
    with create_reader(plant, proxy.wrap_database(database)) as source:
        proxy.close_after_bytes(200_000)
        with pytest.raises(DatabaseError, match="Cannot read erp"):
            read(source, WIDE)
        proxy.clear_faults()
        assert read(source, WIDE).height == 2500


@pytest.mark.usefixtures("many_rows")
def test_a_stalled_read_fails_and_the_next_one_works(plant, database, proxy):
    with create_reader(plant, proxy.wrap_database(database), CommandTimeout="1s") as source:
        proxy.stall_after_bytes(200_000)
        with pytest.raises(DatabaseError, match="Cannot read erp"):
            read(source, WIDE)
        proxy.clear_faults()
    assert len(read_once(create_reader(plant, proxy.wrap_database(database)), WIDE)) == 2500


def test_a_server_that_never_answers_does_not_hold_up_the_run(plant, database, proxy):
    proxy.stall_connections()
    with create_reader(plant, proxy.wrap_database(database), CommandTimeout="300ms") as source:
        with pytest.raises(DatabaseError, match=r"Cannot connect to erp .* no answer in time"):
            source.call_adapter(lambda adapter: adapter.get_server_state())
        proxy.clear_faults()


def test_a_dropped_connection_is_tried_again(plant, database, proxy):
    with create_reader(plant, proxy.wrap_database(database)) as source:
        first = source.call_adapter(lambda adapter: adapter.get_server_state())
        proxy.close_connections()
        assert (
            source.call_adapter(lambda adapter: adapter.get_server_state()).server_time
            >= first.server_time
        )
    assert proxy.accepted >= 2


def test_a_wrong_password_is_tried_once_and_not_shown(plant, database, proxy):
    through = proxy.wrap_database(database)
    wrong = through.connection_string.replace("scratch-secret", "Wrong-Secret-1")
    source = create_reader(plant, replace(through, connection_string=wrong))

    with pytest.raises(DatabaseError, match="Cannot connect to erp") as failure:
        source.call_adapter(lambda adapter: adapter.get_server_state())

    assert "Wrong-Secret-1" not in str(failure.value)
    assert proxy.accepted == 1


def test_pages_after_the_source_has_closed_are_an_error_not_an_end(plant, sqlite):
    counting = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT n FROM c"
    with create_reader(plant, sqlite) as source:
        pages = read_pages(source, counting)
        next(pages)
    with pytest.raises(DatabaseError):
        list(pages)


@pytest.mark.parametrize(
    ("kind", "keys", "module", "step"),
    [
        ("SqlServer", "Server=127.0.0.1,{}", "pyodbc", "apt-get install unixodbc"),
        ("MySql", "Server=127.0.0.1;Port={}", "pymysql", "pip install"),
        ("Oracle", "Data Source=127.0.0.1:{}/erp", "oracledb", "pip install oracledb"),
        ("Db2", "Server=127.0.0.1:{};Database=erp", "ibm_db", r"pip install 'coil-sync\[db2\]'"),
        ("Db2", "DataSource=127.0.0.1", "nothing", "IBM i Access ODBC Driver"),
        ("SqlServer", "Server=127.0.0.1,{};Driver=Absent", "nothing", "ODBC Driver 18"),
    ],
)
def test_a_missing_driver_names_its_install_step(plant, monkeypatch, kind, keys, module, step):
    monkeypatch.setitem(sys.modules, module, None)
    source = create_reader_from_string(plant, kind, keys.format(find_free_port()))
    with pytest.raises(ConfigError, match=f"driver cannot be loaded .* Install it: .*{step}"):
        source.call_adapter(lambda adapter: adapter.get_server_state())


@pytest.mark.parametrize(
    ("secret", "message", "shown"),
    [
        ("1", "127.0.0.1:1521 PWD=1; u:1@host", "127.0.0.1:1521 PWD=***; u:***@host"),
        ("a", "a table, password='a'", "a table, password='***'"),
        ("onne", "connect with onne", "connect with ***"),
        ("long}secret ü", "x{long}}secret ü}y long%7Dsecret%20%C3%BC", "x{***}y ***"),
    ],
)
def test_a_password_is_hidden_without_spoiling_the_message(monkeypatch, secret, message, shown):
    monkeypatch.setattr("coil_assets.errors._secrets", set())
    register_secret(secret)
    assert redact(message) == shown
