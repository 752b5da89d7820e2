import json
import os
from urllib.parse import quote

import dagster as dg
import pytest
import sqlalchemy as sa

from coil_assets.errors import ConfigError
from coil_assets.launcher.instance import DAGSTER_SCHEMA, prepare_instance
from coil_assets_tests.plant import Plant

PASSWORD = "p@ss:/#%;{}'\"=$ wörd"


def test_dagster_joins_a_postgresql_store_without_showing_its_password(
    postgres, postgres_server, tmp_path, monkeypatch
):
    database = postgres.url.rpartition("/")[2]
    postgres.execute(f"CREATE ROLE {database}_owner LOGIN PASSWORD $q${PASSWORD}$q$")
    postgres.execute(f"ALTER DATABASE {database} OWNER TO {database}_owner")
    address = f"127.0.0.1:{postgres_server.port}/{database}"
    plant = Plant(tmp_path / "home", f"postgresql://{database}_owner:${{SECRET}}@{address}")
    monkeypatch.setenv("SECRET", PASSWORD)
    (plant.home.path / "dagster.yaml").write_text(
        "run_coordinator: {config: {max_concurrent_runs: 3}}"
    )

    for name, value in prepare_instance(plant.home).items():
        monkeypatch.setenv(name, value)

    with dg.DagsterInstance.from_config(str(plant.home.data / "dagster")) as instance:
        instance.add_run(dg.DagsterRun("any"))
        output = instance.info_str() + repr(instance.get_ref())
        queue = instance.get_concurrency_config().run_queue_config
    assert postgres.execute(f"SELECT count(*) FROM {DAGSTER_SCHEMA}.runs") == [(1,)]
    assert postgres.execute("SELECT to_regclass('public.runs')") == [(None,)]
    assert (queue.max_concurrent_runs, len(queue.tag_concurrency_limits)) == (3, 2)
    output += "".join(path.read_text() for path in plant.home.data.rglob("*.yaml"))
    assert "wörd" not in output
    assert quote("wörd") not in output


def test_dagster_reuses_its_postgresql_sessions_until_the_server_ends_them(
    postgres, tmp_path, monkeypatch
):
    for name, value in prepare_instance(Plant(tmp_path / "home", postgres.url).home).items():
        monkeypatch.setenv(name, value)
    backend_pids, statements = set(), []

    def record_statement(connection, cursor, statement, *_):
        backend_pids.add(cursor.connection.get_backend_pid())
        statements.append(statement)

    def use_each_storage():
        instance.add_run(dg.DagsterRun("any"))
        instance.report_runless_asset_event(dg.AssetMaterialization("stock"))
        assert instance.get_run_records()
        assert instance.get_asset_records()
        assert not instance.all_instigator_state()

    with dg.DagsterInstance.from_config(os.environ["DAGSTER_HOME"]) as instance:
        use_each_storage()
        sa.event.listen(sa.Engine, "before_cursor_execute", record_statement)
        try:
            for _ in range(3):
                use_each_storage()
        finally:
            sa.event.remove(sa.Engine, "before_cursor_execute", record_statement)
        # Some of Dagster's methods open one connection inside another.
        assert len(backend_pids) <= 2
        assert not [statement for statement in statements if "pg_catalog" in statement]

        for backend_pid in backend_pids:
            postgres.execute(f"SELECT pg_terminate_backend({backend_pid}, 10000)")
        use_each_storage()


@pytest.mark.parametrize(
    ("broker", "remedy"),
    [
        ("amqp://127.0.0.1", "Write redis://"),
        ("redis://:se/cret@127.0.0.1", "percent-encoded"),
        ("redis://127.0.0.1", "needs a PostgreSQL store"),
    ],
)
def test_an_unusable_broker_is_refused(plant, monkeypatch, broker, remedy):
    monkeypatch.setenv("COIL_SYNC_BROKER", broker)
    with pytest.raises(ConfigError, match=remedy):
        prepare_instance(plant.home)


def test_an_error_in_the_homes_dagster_yaml_is_one_short_message(plant):
    invalid_yaml = "run_coordinator: {config: {max_concurrent_runs: many}}\r\n"
    (plant.home.path / "dagster.yaml").write_text(invalid_yaml, encoding="utf-16")
    with pytest.raises(ConfigError, match=r"^The home's dagster.yaml .{,80}max_concurrent_runs"):
        prepare_instance(plant.home)


def test_the_pooled_sqlite_storage_has_the_files_of_dagsters_default(plant):
    directory = prepare_instance(plant.home)["DAGSTER_HOME"]
    with dg.DagsterInstance.from_config(directory) as instance:
        run_id = instance.add_run(dg.DagsterRun("any")).run_id
        instance.report_runless_asset_event(dg.AssetMaterialization("stock"))
    files = set(plant.home.data.rglob("*.db"))
    (plant.home.path / "dagster.yaml").write_text(
        json.dumps({"storage": {"sqlite": {"base_dir": directory}}})
    )

    prepare_instance(plant.home)

    with dg.DagsterInstance.from_config(directory) as instance:
        assert type(instance.run_storage).__name__ == "SqliteRunStorage"
        assert instance.has_run(run_id)
        assert instance.get_latest_materialization_event(dg.AssetKey("stock"))
    assert set(plant.home.data.rglob("*.db")) == files


def test_a_worker_needs_a_broker(plant):
    result = plant.run_command("worker")
    assert result.exit_code == 2
    assert "COIL_SYNC_BROKER" in result.stderr


def test_the_single_event_log_of_the_first_release_is_converted(plant):
    directory = plant.home.data / "dagster"
    directory.mkdir(parents=True)
    storage = {
        "module": "dagster._core.storage.event_log",
        "class": "ConsolidatedSqliteEventLogStorage",
        "config": {"base_dir": str(directory / "history")},
    }
    (directory / "dagster.yaml").write_text(json.dumps({"event_log_storage": storage}))

    @dg.asset
    def stock(): ...

    with dg.DagsterInstance.from_config(str(directory)) as instance:
        run_id = dg.materialize([stock], instance=instance).run_id
        events = instance.all_logs(run_id)

    prepare_instance(plant.home)

    with dg.DagsterInstance.from_config(str(directory)) as instance:
        assert type(instance.event_log_storage).__name__ == "PooledEventLogStorage"
        assert instance.all_logs(run_id) == events
        assert instance.get_latest_materialization_event(stock.key).run_id == run_id
        assert dg.materialize([stock], instance=instance).success
