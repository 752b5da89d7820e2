import pytest

from coil_assets.errors import CoilSyncError
from coil_assets.services.raw_pages import scan_raw_rows
from coil_assets.store.opening import open_store
from coil_assets_tests.erp import Erp


def load_materials(plant):
    with open_store(plant.home) as store:
        rows = scan_raw_rows(plant.home, store, "plant").collect()
    return sorted(rows.select("InvCoil", "Material").rows())


def test_each_poll_replaces_the_rows_of_its_coils_until_a_full_read(sqlite, plant_on_each_store):
    plant = plant_on_each_store
    erp = Erp(sqlite, plant)
    erp.configure_sync(Overlap="0s")
    erp.add_coils("A", "B", "C", material="OLD")
    plant.run_sync()
    erp.update_coil("A", invcoil="a ", material="NEW")
    plant.run_sync()
    erp.update_coil("B", material="")
    plant.run_sync()
    plant.run_sync()
    assert load_materials(plant) == [("B", ""), ("C", "OLD"), ("a ", "NEW")]

    erp.delete_coils("C")
    plant.run_sync(full=True)

    assert load_materials(plant) == [("B", ""), ("a ", "NEW")]
    assert len(plant.query_store("SELECT DISTINCT read_number FROM coil_raw_pages")) == 1


def test_a_large_read_stays_local_and_is_refused_once_it_is_outdated(sqlite, plant, monkeypatch):
    monkeypatch.setattr("coil_assets.services.raw_pages.MAX_ROWS_OUTSIDE_DAGSTER", 1)
    erp = Erp(sqlite, plant)
    erp.add_coils("A", "B", material="OLD")
    plant.run_sync()
    assert not plant.query_store("SELECT 1 FROM coil_raw_pages")
    assert load_materials(plant) == [("A", "OLD"), ("B", "OLD")]

    erp.update_coil("A", material="NEW")
    plant.run_sync()

    with pytest.raises(CoilSyncError, match="Launch coil_full_sync"):
        load_materials(plant)
