"""The stand-ins, and one fixture that gives every kind of source in turn."""

import os
from contextlib import ExitStack, suppress

import pytest

from coil_assets_tests.databases.reading import create_reader, write
from coil_assets_tests.servers.certificates import Certificates
from coil_assets_tests.servers.database import TemporaryDatabase
from coil_assets_tests.servers.db2 import create_db2_stand_in
from coil_assets_tests.servers.oracle import OracleStandIn, start_oracle_backend
from coil_assets_tests.servers.proxy import Proxy
from coil_assets_tests.servers.sqlserver import SqlServerStandIn

NETWORKED = ["postgres", "mariadb", "sql_server_freetds", "sql_server_microsoft", "oracle", "db2"]
# A connection string in COIL_SYNC_TEST_ORACLE, say, adds that server to the contract.
CONFIGURED = [
    kind
    for kind in ("SqlServer", "MySql", "Oracle", "Db2", "PostgreSql")
    if os.getenv(f"COIL_SYNC_TEST_{kind.upper()}")
]
_TYPES = {
    "text": {"SqlServer": "nvarchar(64)", "Oracle": "varchar2(64)", "": "varchar(64)"},
    "whole": {"Oracle": "number(19)", "": "bigint"},
    "exact": {"Sqlite": "text", "": "decimal(14, 4)"},
    "moment": {"SqlServer": "datetime2", "MySql": "datetime(6)", "": "timestamp"},
}


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture
def sql_server(certificates):
    with SqlServerStandIn(certificates) as stand_in:
        yield stand_in


@pytest.fixture
def sql_server_freetds(sql_server):
    return sql_server.get_database("FreeTDS")


@pytest.fixture
def sql_server_microsoft(sql_server):
    return sql_server.get_database("Microsoft")


@pytest.fixture(scope="session")
def oracle_server():
    with start_oracle_backend() as backend, OracleStandIn(backend) as stand_in:
        yield stand_in


@pytest.fixture
def oracle(oracle_server):
    return oracle_server.get_database()


@pytest.fixture
def db2(postgres):
    return create_db2_stand_in(postgres)


@pytest.fixture(
    params=[
        "sqlite",
        *NETWORKED,
        *(pytest.param(kind, marks=pytest.mark.real_server) for kind in CONFIGURED),
    ]
)
def database(request):
    if request.param in CONFIGURED:
        variable = f"${{COIL_SYNC_TEST_{request.param.upper()}}}"
        return TemporaryDatabase(request.param, variable, variable, connect=None)
    return request.getfixturevalue(request.param)


@pytest.fixture
def source(plant, database):
    with create_reader(plant, database) as opened:
        yield opened


@pytest.fixture
def create_table(plant, database):
    """Each column has a kind from `_TYPES`, or the database's own type. Dropped after the test."""
    owner = create_reader(plant, database)
    created_names = []

    def declare_type(kind):
        spellings = _TYPES.get(kind, {"": kind})
        return spellings.get(database.database_type, spellings[""])

    def create_typed_table(name, **columns):
        declarations = ", ".join(
            f"{column} {declare_type(kind)}" for column, kind in columns.items()
        )
        write(owner, f"CREATE TABLE {name} ({declarations})")
        created_names.append(name)

    yield create_typed_table
    for name in created_names:
        with suppress(Exception):
            write(owner, f"DROP TABLE {name}")


@pytest.fixture
def proxy_to():
    with ExitStack() as proxies:
        yield lambda database: proxies.enter_context(Proxy(database.port))
