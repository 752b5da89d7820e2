import shutil
import sys
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

import dagster as dg
import pytest
import yaml

from coil_assets.defs import CoilSyncResource, build_definitions
from coil_assets.launcher.instance import prepare_instance
from coil_assets.pipeline.run import get_utc_now
from coil_assets.services.dagster_names import PARTITION_TAG
from coil_assets.store.opening import open_store
from coil_assets.store.repositories.sync_states import update_state
from coil_assets_tests.erp import Erp
from coil_assets_tests.plant import Plant


class Tick(NamedTuple):
    run_requests: list
    skip_message: str | None
    asset_events: list


class Deployment:
    """A home's definitions, run in this process."""

    def __init__(self, plant, instance):
        self.plant, self.instance = plant, instance
        self.resource = CoilSyncResource(home=str(plant.home.path))
        self._cursors = {}

    @property
    def definitions(self):
        return build_definitions(self.plant.home)

    def execute_job(self, job="coil_poll", partition="plant", **options):
        return self.definitions.resolve_job_def(job).execute_in_process(
            instance=self.instance, partition_key=partition, raise_on_error=False, **options
        )

    def evaluate_sensor(self, sensor="plant_sensor", cursor=None):
        repository = self.definitions.get_repository_def()
        context = dg.build_sensor_context(self.instance, cursor, repository_def=repository)
        return repository.get_sensor_def(sensor).evaluate_tick(context)

    def apply_tick(self, sensor="plant_sensor"):
        """Keep the cursor, as the daemon does. `asset_events` are those that the tick stored."""
        count = len(self._list_runless_events())
        tick = self.evaluate_sensor(sensor, self._cursors.get(sensor))
        self._cursors[sensor] = tick.cursor
        return Tick(tick.run_requests, tick.skip_message, self._list_runless_events()[count:])

    def _list_runless_events(self):
        events = (entry.dagster_event for entry in self.instance.all_logs(""))
        return [
            event.materialization if event.is_step_materialization else event.event_specific_data
            for event in events
        ]

    def write_defs_file(self, name, text):
        directory = self.plant.home.path / "defs"
        directory.mkdir(exist_ok=True)
        (directory / name).write_text(dedent(text))

    def materialize_assets(self, *keys, partition=None):
        """As a launch from the asset graph does."""
        job = self.definitions.resolve_implicit_global_asset_job_def()
        selection = [dg.AssetKey.from_user_string(key) for key in keys]
        return job.execute_in_process(
            instance=self.instance, asset_selection=selection, partition_key=partition
        )

    def load_asset(self, key, partition=None):
        return self.definitions.load_asset_value(
            dg.AssetKey.from_user_string(key), partition_key=partition, instance=self.instance
        )

    def execute_request(self, request):
        return self.execute_job(
            request.job_name,
            request.partition_key,
            run_config=request.run_config,
            tags=request.tags,
        )

    def add_run(self, status, partition="plant"):
        run = dg.DagsterRun("coil_poll", status=status, tags={PARTITION_TAG: partition})
        return self.instance.add_run(run)


def list_materializations(tick):
    """By asset key."""
    events = (event for event in tick.asset_events if isinstance(event, dg.AssetMaterialization))
    return {event.asset_key.to_user_string(): event for event in events}


def backdate_state(plant, name="plant", **ages):
    with open_store(plant.home) as store:
        update_state(store, name, **{column: get_utc_now() - age for column, age in ages.items()})


@pytest.fixture(autouse=True)
def restore_imports(tmp_path, monkeypatch):
    """Each test's home has `defs/` modules of its own."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def erp(sqlite, plant):
    return Erp(sqlite, plant)


@pytest.fixture(scope="session")
def empty_instance(tmp_path_factory):
    """Copying Dagster's databases is far quicker than creating them."""
    home = Plant(tmp_path_factory.mktemp("empty")).home
    return Path(prepare_instance(home)["DAGSTER_HOME"])


@pytest.fixture
def instance(empty_instance, tmp_path):
    directory = shutil.copytree(empty_instance, tmp_path / "dagster")
    settings = yaml.safe_load((directory / "dagster.yaml").read_text())
    for key in ("run_storage", "event_log_storage", "schedule_storage"):
        config = settings[key]["config"]
        config["base_dir"] = str(directory / Path(config["base_dir"]).relative_to(empty_instance))
    (directory / "dagster.yaml").write_text(yaml.safe_dump(settings))
    with dg.DagsterInstance.from_config(str(directory)) as dagster_instance:
        yield dagster_instance


@pytest.fixture
def deployment(plant, instance):
    return Deployment(plant, instance)
