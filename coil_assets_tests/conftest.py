"""Fixtures that tests in every directory use: servers, databases and homes."""

import os

import pytest
from hypothesis import HealthCheck, settings

from coil_assets_tests.erp import Erp
from coil_assets_tests.plant import Plant
from coil_assets_tests.servers.database import create_sqlite_database
from coil_assets_tests.servers.mariadb import MariaDbServer
from coil_assets_tests.servers.postgresql import PostgresServer
from coil_assets_tests.servers.process import MissingProgramError

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "real_server: uses a server named in COIL_SYNC_TEST_*")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """A missing server program is a skip on a developer's machine, and a failure in CI."""
    report = yield
    if call.excinfo and call.excinfo.errisinstance(MissingProgramError) and not os.getenv("CI"):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), item.location[1], str(call.excinfo.value))
    return report


@pytest.fixture(autouse=True)
def _clear_home_variables(monkeypatch):
    for name in ("COIL_SYNC_HOME", "COIL_SYNC_STORE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def postgres_server():
    with PostgresServer() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb_server():
    with MariaDbServer() as server:
        yield server


@pytest.fixture
def create_postgres(postgres_server):
    """Creates empty databases, which are dropped after the test."""
    databases = []

    def create_database():
        databases.append(postgres_server.create_database())
        return databases[-1]

    yield create_database
    for database in databases:
        postgres_server.drop_database(database)


@pytest.fixture
def postgres(create_postgres):
    return create_postgres()


@pytest.fixture
def mariadb(mariadb_server):
    return mariadb_server.create_database()


@pytest.fixture
def sqlite(tmp_path):
    return create_sqlite_database(tmp_path / "erp.db")


@pytest.fixture
def plant(tmp_path):
    """An empty home with a SQLite store."""
    return Plant(tmp_path / "home")


@pytest.fixture(params=["sqlite store", "postgresql store"])
def plant_on_each_store(request, tmp_path):
    """An empty home, once with each store."""
    on_postgres = request.param == "postgresql store"
    store = request.getfixturevalue("create_postgres")().url if on_postgres else None
    return Plant(tmp_path / "home", store)


@pytest.fixture
def erp(sqlite, plant_on_each_store):
    """A SQLite ERP with an empty `coils` table and a sync for it, once with each store."""
    return Erp(sqlite, plant_on_each_store)
