"""The store behind PgBouncer."""

import psycopg
import pytest

from coil_assets.errors import ConfigError
from coil_assets.launcher.instance import prepare_instance
from coil_assets_tests.erp import Erp
from coil_assets_tests.plant import Plant
from coil_assets_tests.servers.pgbouncer import PgBouncerServer


def test_the_store_works_in_session_mode_but_dagster_is_refused(
    sqlite, postgres_server, postgres, tmp_path
):
    with PgBouncerServer(postgres_server, pool_mode="session", pool_size=5) as pooler:
        plant = Plant(tmp_path / "home", pooler.wrap_database(postgres).url)
        Erp(sqlite, plant).add_coils("A")
        assert plant.run_sync().inserted == 1
        assert plant.run_sync().inserted == 0
        with pytest.raises(ConfigError, match="search_path option"):
            prepare_instance(plant.home)


@pytest.mark.parametrize(
    ("pool_mode", "pool_size", "round_robin"),
    [
        ("transaction", 1, 0),
        ("transaction", 3, 0),
        ("transaction", 2, 1),
        ("transaction", 3, 1),
        ("statement", 3, 0),
    ],
)
def test_a_shared_server_session_is_refused_and_left_unchanged(
    sqlite, postgres_server, postgres, tmp_path, pool_mode, pool_size, round_robin
):
    settings = [f"server_round_robin = {round_robin}", f"min_pool_size = {pool_size}"]
    with PgBouncerServer(
        postgres_server, pool_mode=pool_mode, pool_size=pool_size, settings=settings
    ) as pooler:
        url = pooler.wrap_database(postgres).url
        plant = Plant(tmp_path / "home", url)
        Erp(sqlite, plant).add_coils("A")
        for command in (["sync"], ["check"], ["status"]):
            result = plant.run_command(*command)
            assert result.exit_code == 2
            assert "PostgreSQL's own host and port" in result.stderr
        with pytest.raises(ConfigError, match="transaction or statement mode"):
            prepare_instance(plant.home)
        with psycopg.connect(url, autocommit=True, prepare_threshold=None) as other_client:
            for _ in range(pool_size):
                assert other_client.execute("SHOW jit").fetchone() == ("on",)
    assert postgres.execute("SELECT to_regclass('syncs')") == [(None,)]
