import shutil

import pytest

from coil_assets.services.dagster_names import LOCATION, REPOSITORY
from coil_assets_tests.erp import Erp
from coil_assets_tests.plant import Plant
from coil_assets_tests.servers.redis import RedisServer
from coil_assets_tests.up import Command, Up

USER_ASSET = """
from pathlib import Path

import dagster as dg
import polars as pl

@dg.asset
def coil_ids(raw_coil_pages: pl.DataFrame) -> None:
    Path(__file__).with_name("ids.txt").write_text(" ".join(raw_coil_pages["InvCoil"].sort()))
"""
LAUNCH = "mutation ($run: ExecutionParams!) { launchRun(executionParams: $run) { __typename } }"


@pytest.mark.skipif(not shutil.which("redis-server"), reason="Redis is not installed.")
def test_a_celery_worker_runs_full_syncs_and_loads_rows_that_the_poller_read(
    sqlite, create_postgres, tmp_path
):
    pytest.importorskip("dagster_celery")
    store_url = create_postgres().url
    scheduler, worker = (Plant(tmp_path / name, store_url) for name in ("scheduler", "worker"))
    erp = Erp(sqlite, scheduler)
    erp.configure_sync(PollInterval="2s")
    erp.add_coils("A")
    shutil.copytree(scheduler.home.config, worker.home.config, dirs_exist_ok=True)
    with RedisServer() as broker:
        for plant in (scheduler, worker):
            with plant.home.dotenv.open("a") as dotenv:
                dotenv.write(f"COIL_SYNC_BROKER={broker.url}\n")
            (plant.home.path / "defs").mkdir()
            (plant.home.path / "defs/ids.py").write_text(USER_ASSET)
        with Up(scheduler, "--no-console") as up:
            # The first to start creates Dagster's tables.
            up.wait_until(lambda: (scheduler.home.data / "dagster/migrated.yaml").exists(), "setup")
            with Command(worker, "worker", "--runs", 1):
                up.wait_until(lambda: list_statuses(up) == ["SUCCESS"], "the first load")
                erp.add_coils("B")
                reads = "SELECT DISTINCT read_number FROM coil_raw_pages"
                up.wait_until(lambda: len(scheduler.query_store(reads)) == 2, "the poll")
                selector = {
                    "repositoryLocationName": LOCATION,
                    "repositoryName": REPOSITORY,
                    "jobName": "__ASSET_JOB",
                    "assetSelection": [{"path": ["coil_ids"]}],
                }
                up.query_dagster(LAUNCH, run={"selector": selector})
                up.wait_until(lambda: list_statuses(up) == ["SUCCESS"] * 2, "the user's asset")

    assert (worker.home.path / "defs/ids.txt").read_text() == "A B"
    assert list(worker.home.data.glob("pages/*/full"))
    assert not list(scheduler.home.data.glob("pages/*/full"))


def list_statuses(up):
    statuses = [run["status"] for run in up.list_runs()]
    assert "FAILURE" not in statuses, up.log.read_text()
    return statuses
