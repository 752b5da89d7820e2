from datetime import datetime

from coil_assets.entities.coils.entity import COIL
from coil_assets.sources import change_log
from coil_assets_tests.erp import Erp, make_ids
from coil_assets_tests.publishing.publisher import configure_publication

COLUMNS = ", ".join(["inventory", *COIL.dense_schema])


def assert_copied(plant, server, where=""):
    def normalize_row(row):
        return [float(v) if hasattr(v, "as_integer_ratio") else v for v in row]

    query = f"SELECT {COLUMNS} FROM coils"
    expected_rows = sorted(
        normalize_row(row.values()) for row in plant.query_store(f"{query} {where}")
    )
    assert sorted(map(normalize_row, server.execute(query))) == expected_rows


def test_a_server_follows_inserts_updates_expiry_and_respelled_ids(erp, server):
    plant = erp.plant
    configure_publication(plant, ["coils"], dw=server)
    assert plant.run_sync("job").changed == 0
    erp.add_coils("A1", "B1", "C1", remainingft=10.0123, description="Müller 😀 '; --")
    plant.run_sync("plant")
    assert plant.run_sync("job").inserted == 3
    assert_copied(plant, server)

    erp.update_coil("A1", invcoil="a1")
    erp.update_coil("B1", iscomplete=1, datein=datetime(2021, 3, 4, 5, 6, 7, 890))
    erp.add_coils("D1")
    plant.run_sync("plant")
    erp.update_coil("D1", remainingft=1)
    plant.run_sync("plant")
    report = plant.run_sync("job")
    assert (report.inserted, report.updated, report.deleted) == (2, 1, 1)
    assert_copied(plant, server)
    assert plant.run_sync("job").read == 0


def test_a_backlog_of_many_pages_and_a_second_plant_arrive_whole(erp, postgres, monkeypatch):
    monkeypatch.setattr(change_log, "_PAGE_ROWS", 150)
    plant = erp.plant
    configure_publication(plant, ["coils"], dw=postgres)
    erp.add_coils(*make_ids(450))
    plant.run_sync("plant")
    plant.run_sync("job")
    assert [package["rows"] for package in plant.list_json("packages")] == [200, 200, 50]
    erp.configure_sync("other")
    plant.run_sync("other")
    erp.database.execute("UPDATE coils SET remainingft = 5")
    plant.run_sync("other", full=True)
    plant.run_sync("job")
    assert_copied(plant, postgres)


def test_inventories_choose_the_coils_and_a_wider_choice_sends_the_rest(plant, sqlite, postgres):
    erp = Erp(sqlite, plant)
    erp.configure_sync("other")
    erp.add_coils("A1")
    configure_publication(plant, [{"Table": "coils", "Inventories": "PLANT"}], dw=postgres)
    for name in ("plant", "job", "other", "job"):
        plant.run_sync(name)
    assert_copied(plant, postgres, "WHERE inventory = 'plant'")
    configure_publication(plant, ["coils"], dw=postgres)
    plant.run_sync("job")
    assert_copied(plant, postgres)
