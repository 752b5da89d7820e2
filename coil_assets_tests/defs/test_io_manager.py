import shutil

import dagster as dg
import polars as pl
import pytest

from coil_assets.defs import build_definitions
from coil_assets.defs.asset_keys import COIL_ASSETS
from coil_assets_tests.defs.conftest import Deployment
from coil_assets_tests.defs.test_coil_assets import get_asset_metadata
from coil_assets_tests.defs.test_definitions import COPY
from coil_assets_tests.erp import Erp
from coil_assets_tests.plant import Plant
from coil_assets_tests.servers.database import create_sqlite_database
from coil_assets_tests.tables.mirror import configure_table_set

EXPECTED_COIL_IDS = {
    "raw_coil_pages": ["ACTIVE", "DONE", "INVALID"],
    "validated_coils": ["ACTIVE", "DONE"],
    "coil_inventory": ["ACTIVE"],
    "expired_coils": ["DONE"],
}


def load_as_input(home, key, partition=None):
    """Materialize a user's asset that takes `key`, and return what it received."""
    definitions, frames = build_definitions(home), []
    partitions = definitions.resolve_assets_def(key).partitions_def if partition else None

    @dg.asset(ins={"coils": dg.AssetIn(key)}, partitions_def=partitions)
    def consumer(coils: pl.DataFrame) -> None:
        frames.append(coils)

    assets = [*definitions.assets, consumer]
    dg.materialize(
        assets, resources=definitions.resources, selection=[consumer], partition_key=partition
    )
    return frames[0]


def list_coil_ids(frame):
    return sorted(frame["InvCoil" if "InvCoil" in frame.columns else "coil_id"])


def test_coil_assets_load_on_a_worker_that_did_not_make_them(
    sqlite, create_postgres, tmp_path, instance
):
    store_url = create_postgres().url
    plant, worker = Plant(tmp_path / "first", store_url), Plant(tmp_path / "second", store_url)
    erp = Erp(sqlite, plant)
    erp.configure_sync("north")
    erp.add_coils("ACTIVE", "DONE", iscomplete=0, remainingft=500)
    erp.add_coils("INVALID", material="")
    deployment = Deployment(plant, instance)
    deployment.execute_job()
    erp.update_coil("DONE", iscomplete=1)
    pages = get_asset_metadata(deployment.execute_job())
    plant.run_sync("north")
    shutil.copytree(plant.home.config, worker.home.config, dirs_exist_ok=True)
    erp.database.execute("DROP TABLE coils")

    for key in COIL_ASSETS:
        expected = EXPECTED_COIL_IDS[key.to_user_string()]
        assert list_coil_ids(load_as_input(worker.home, key, "plant")) == expected
        assert pages[key.to_user_string()]["dagster/row_count"].value == len(expected)
        all_plants = load_as_input(worker.home, key)
        assert list_coil_ids(all_plants) == sorted(expected * 2)
        assert set(all_plants["inventory"]) == {"plant", "north"}


def test_an_inventory_that_two_syncs_feed_is_loaded_once(erp, deployment):
    erp.configure_sync("second", Inventory="plant")
    erp.add_coils("A")
    deployment.execute_job()

    assert list_coil_ids(load_as_input(erp.plant.home, "coil_inventory")) == ["A"]


def test_a_users_asset_loads_the_coils_of_its_own_run(erp, deployment):
    deployment.write_defs_file(
        "lazy.py",
        """
        import dagster as dg
        import polars as pl

        @dg.asset
        def coil_count(coil_inventory: pl.LazyFrame) -> int:
            return coil_inventory.select(pl.len()).collect().item()
        """,
    )
    erp.add_coils("A", "B")
    keys = [key.to_user_string() for key in COIL_ASSETS]

    result = deployment.materialize_assets(*keys, "coil_count", partition="plant")

    assert result.asset_value("coil_count") == 2


def test_a_table_sync_loads_and_describes_its_target(erp, deployment):
    settings = COPY["settings"] | {"ColumnMappings": {"material": "code"}}
    erp.plant.write_config(COPY | {"settings": settings})
    erp.add_coils("A", "B")
    deployment.execute_job()

    pages = get_asset_metadata(deployment.execute_job("sync_coil_copy", None))

    for key in ("syncs/coil_copy", "targets/coil_copy/erp_copied"):
        frame = load_as_input(erp.plant.home, dg.AssetKey.from_user_string(key))
        metadata = pages[key.rpartition("/")[2]]
        assert (list_coil_ids(frame), metadata["dagster/row_count"].value) == (["A", "B"], 2)
        assert [c.name for c in metadata["dagster/column_schema"].schema.columns] == frame.columns
        assert len(metadata["preview"].records) == 2
    [source] = pages["coil_copy"]["dagster/column_lineage"].column_lineage.deps_by_column["code"]
    assert (source.asset_key, source.column_name) == (dg.AssetKey("coil_inventory"), "material")


@pytest.mark.parametrize(
    ("sync_type", "key_column"), [("MaterialSync", "material"), ("ScheduleSync", "order_id")]
)
def test_materials_and_orders_load_their_open_rows(erp, deployment, sync_type, key_column):
    erp.database.execute("CREATE TABLE items (order_ text, material text)")
    erp.database.execute("INSERT INTO items VALUES ('A', 'A'), ('B', 'B')")
    source = {"ExternalConnectionId": "erp", "Table": "items"}
    erp.plant.write_config({"id": "items", "type": sync_type, "settings": {"Source": source}})
    deployment.execute_job("sync_items", None)
    erp.database.execute("DELETE FROM items WHERE material = 'B'")

    [page] = get_asset_metadata(deployment.execute_job("sync_items", None)).values()

    assert deployment.load_asset("syncs/items")[key_column].to_list() == ["A"]
    assert page["dagster/row_count"].value == 1
    assert page["preview"].records[0].data[key_column] == "A"


def test_each_table_of_a_set_has_an_asset_that_follows_its_own_changes(
    sqlite, plant, deployment, tmp_path
):
    for table in ("bins", "vendors"):
        sqlite.execute(f"CREATE TABLE {table} (id integer PRIMARY KEY)")
        sqlite.execute(f"INSERT INTO {table} VALUES (1)")
    target = create_sqlite_database(tmp_path / "reporting.db")
    target.execute("CREATE TABLE other (id integer)")
    configure_table_set(plant, sqlite, target)
    assert len(get_asset_metadata(deployment.execute_job("sync_tables", None))) == 3
    sqlite.execute("INSERT INTO vendors VALUES (2)")

    scheduled = {"ops": {"run_tables": {"config": {"scheduled": True}}}}
    result = deployment.execute_job("sync_tables", None, run_config=scheduled)

    assert get_asset_metadata(result).keys() == {"tables", "reporting_vendors"}
    assert deployment.load_asset("targets/tables/reporting_vendors")["id"].to_list() == [1, 2]
    with pytest.raises(dg.Failure, match="Load a table under targets/tables"):
        deployment.load_asset("syncs/tables")
