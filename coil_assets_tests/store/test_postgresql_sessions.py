import pytest

from coil_assets.errors import ConfigError
from coil_assets.store.opening import open_store
from coil_assets.store.postgresql_sessions import borrow_session, close_idle_sessions
from coil_assets_tests.plant import Plant


@pytest.fixture(autouse=True)
def _close_sessions():
    yield
    close_idle_sessions()


def fetch_backend_pid(url):
    with borrow_session(url) as store:
        return store.fetch_value("SELECT pg_backend_pid()")


def test_a_session_is_reused_but_never_shared(postgres):
    backend_pid = fetch_backend_pid(postgres.url)
    with borrow_session(postgres.url) as store:
        assert store.fetch_value("SELECT pg_backend_pid()") == backend_pid
        assert fetch_backend_pid(postgres.url) != backend_pid


def test_a_session_that_the_server_ended_is_replaced(postgres):
    backend_pid = fetch_backend_pid(postgres.url)
    postgres.execute(f"SELECT pg_terminate_backend({backend_pid}, 10000)")
    assert fetch_backend_pid(postgres.url) != backend_pid


def test_an_idle_session_holds_no_lease(postgres):
    with borrow_session(postgres.url) as store:
        lease = store.acquire_lease("plant")
        assert lease.__enter__()
    assert postgres.execute(
        "SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database "
        "WHERE locktype = 'advisory' AND d.datname = current_database()"
    ) == [(0,)]


def test_an_open_transaction_is_not_passed_on(postgres):
    with borrow_session(postgres.url) as store:
        store.execute("BEGIN")
        store.execute("CREATE TABLE uncommitted (id int)")
    with borrow_session(postgres.url) as store:
        assert not store.has_table("uncommitted")


def test_a_change_of_the_stores_url_is_noticed(create_postgres, tmp_path):
    home = Plant(tmp_path / "home", create_postgres().url).home
    with open_store(home, reuse_session=True):
        home.dotenv.write_text(f"COIL_SYNC_STORE={create_postgres().url}\n")
    with (
        pytest.raises(ConfigError, match="is now set to use"),
        open_store(home, reuse_session=True),
    ):
        pass
