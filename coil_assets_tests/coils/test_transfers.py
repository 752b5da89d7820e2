"""Coils that the ERP moves from one plant to another."""

import os
from dataclasses import replace

import pytest

from coil_assets.services.status import get_sync_statuses
from coil_assets.store.opening import open_store
from coil_assets_tests.erp import Erp, make_ids, make_timestamp
from coil_assets_tests.servers.database import create_sqlite_database
from coil_assets_tests.servers.postgresql import PostgresServer
from coil_assets_tests.servers.proxy import Proxy


def configure_plant(erp, code, **settings):
    connection = erp.database.build_connection_entry(TimeZone="UTC", PlantCode=code)
    erp.plant.write_config(connection | {"id": f"erp-{code}"})
    erp.configure_sync(
        f"plant-{code}", ExternalConnectionId=f"erp-{code}", FetchSize=1000, **settings
    )


@pytest.fixture
def erp(erp):
    (erp.plant.home.config / "plant.json").unlink()
    for code, ids in (("01", ["MOVED", "A", "B"]), ("02", ["C"])):
        configure_plant(erp, code)
        erp.add_coils(*ids, plant=code, iscomplete=0)
        erp.plant.run_sync(f"plant-{code}")
    return erp


def list_active_ids(erp, inventory):
    return {coil["coil_id"] for coil in erp.plant.list_json("coils", "--inventory", inventory)}


def get_last_reason(erp):
    return erp.plant.list_json("history", "MOVED", "--sync", "plant-01")[-1]["reason"]


@pytest.mark.parametrize("purges", [False, True])
@pytest.mark.parametrize("is_complete", [0, 1])
def test_an_arrival_makes_the_senders_full_sync_due_which_transfers_the_coil(
    erp, purges, is_complete
):
    configure_plant(erp, "01", PurgeExpiredCoils=purges)
    erp.update_coil("MOVED", plant="02", iscomplete=is_complete)
    erp.plant.run_sync("plant-02")
    with open_store(erp.plant.home) as store:
        sender, _ = get_sync_statuses(erp.plant.configuration, store, erp.plant.get_time())
    assert sender.next_mode == "full"
    assert sender.next_due <= erp.plant.get_time()

    report = erp.plant.run_sync("plant-01")
    assert (report.mode, report.expired, report.missing, report.warnings) == ("full", 1, 0, [])
    assert list_active_ids(erp, "plant-01") == {"A", "B"}
    assert get_last_reason(erp) == "Transferred: to plant-02"
    assert erp.plant.run_sync("plant-01").mode == "incremental"


def test_a_coil_that_was_missing_before_it_arrived_is_transferred(erp):
    erp.update_coil("MOVED", plant="02")
    assert erp.plant.run_sync("plant-01", full=True).missing == 1
    erp.plant.run_sync("plant-02")
    assert erp.plant.run_sync("plant-01").expired == 1


def test_a_coil_can_move_back(erp):
    for receiver, sender in (("02", "01"), ("01", "02")):
        erp.update_coil("MOVED", plant=receiver)
        erp.plant.run_sync(f"plant-{receiver}")
        erp.plant.run_sync(f"plant-{sender}")
    assert list_active_ids(erp, "plant-01") == {"MOVED", "A", "B"}
    assert list_active_ids(erp, "plant-02") == {"C"}


def test_an_equal_id_with_another_material_is_no_transfer(erp):
    erp.update_coil("MOVED", plant="02", material="ALUM-032")
    erp.plant.run_sync("plant-02")
    assert erp.plant.run_sync("plant-01", full=True).expired == 0


def test_an_equal_id_in_another_database_is_no_transfer(erp, tmp_path):
    other = Erp(create_sqlite_database(tmp_path / "other.db"), erp.plant)
    configure_plant(other, "03")
    other.add_coils("X", plant="03")
    erp.plant.run_sync("plant-03")
    other.add_coils("MOVED", plant="03")
    erp.plant.run_sync("plant-03")
    erp.delete_coils("MOVED")
    assert erp.plant.run_sync("plant-01").mode == "incremental"
    assert erp.plant.run_sync("plant-01", full=True).expired == 0


def test_plants_that_have_always_shared_an_id_make_no_transfer(erp):
    configure_plant(erp, "03")
    erp.add_coils("MOVED", plant="03")
    erp.plant.run_sync("plant-03"), erp.plant.run_sync("plant-01")
    erp.database.execute("DELETE FROM coils WHERE invcoil = 'MOVED' AND plant = '01'")
    assert [erp.plant.run_sync("plant-01", full=True).expired for _ in range(2)] == [0, 0]


def test_a_read_that_the_guard_holds_transfers_nothing(erp):
    erp.add_coils(*make_ids(30), plant="01")
    erp.plant.run_sync("plant-01")
    erp.update_coil("MOVED", plant="02")
    erp.delete_coils(*make_ids(30))
    erp.plant.run_sync("plant-02")
    report = erp.plant.run_sync("plant-01")
    assert (report.purge_held, report.expired) == (True, 0)


def test_two_spellings_of_a_path_are_one_database(erp):
    directory, _, name = erp.database.connection_string.rpartition(os.sep)
    connection = erp.database.build_connection_entry(
        "erp-02", ConnectionString=f"{directory}/./{name}", TimeZone="UTC", PlantCode="02"
    )
    erp.plant.write_config(connection)
    erp.update_coil("MOVED", plant="02")
    erp.plant.run_sync("plant-02")
    erp.plant.run_sync("plant-01")
    assert list_active_ids(erp, "plant-01") == {"A", "B"}


def load_plants(plant, databases):
    """Plant 01 has MOVED and A, and plant 02 has C. Both may be on the same database."""
    erps = {}
    for code, database, ids in zip(("01", "02"), databases, (["MOVED", "A"], ["C"]), strict=True):
        database.execute("DROP TABLE IF EXISTS coils")
        erps[code] = Erp(database, plant), ids
    (plant.home.config / "plant.json").unlink()
    for code, (erp, ids) in erps.items():
        configure_plant(erp, code)
        erp.add_coils(*ids, plant=code)
        plant.run_sync(f"plant-{code}")
    return [erp for erp, _ in erps.values()]


def replace_address(database, old, new):
    assert old in database.connection_string
    return replace(database, connection_string=database.connection_string.replace(old, new))


@pytest.mark.parametrize("server", ["postgres", "mariadb"])
def test_two_names_of_a_server_are_one_database(plant, request, server):
    database = request.getfixturevalue(server)
    erp, _ = load_plants(plant, [database, replace_address(database, "127.0.0.1", "localhost")])
    erp.update_coil("MOVED", plant="02", ts=make_timestamp(9))
    plant.run_sync("plant-02")

    report = plant.run_sync("plant-01")

    assert (report.mode, report.expired, report.missing) == ("full", 1, 0)
    assert get_last_reason(erp) == "Transferred: to plant-02"


def test_a_transfer_waits_until_the_receivers_address_answers(plant, postgres):
    def forward_port(proxy):
        return replace_address(postgres, f"Port={postgres.port}", f"Port={proxy.port}")

    with Proxy(postgres.port) as proxy:
        sender, receiver = load_plants(plant, [postgres, forward_port(proxy)])
        sender.update_coil("MOVED", plant="02", ts=make_timestamp(9))
        plant.run_sync("plant-02")
    report = plant.run_sync("plant-01")
    assert (report.expired, report.missing) == (0, 1)

    with Proxy(postgres.port) as proxy:
        receiver.database = forward_port(proxy)
        configure_plant(receiver, "02")
        assert plant.run_sync("plant-01", full=True).expired == 1


@pytest.fixture(params=["postgres database", "mariadb database", "postgres server"])
def unrelated_databases(request):
    """Two databases of one server, or two servers' databases of the same name."""
    if request.param == "postgres server":
        with PostgresServer() as first, PostgresServer() as second:
            yield [first.create_database(), second.create_database()]
    else:
        server = request.getfixturevalue(f"{request.param.split()[0]}_server")
        yield [server.create_database(), server.create_database()]


def test_an_equal_id_in_another_networked_database_is_no_transfer(plant, unrelated_databases):
    first, second = load_plants(plant, unrelated_databases)
    first.delete_coils("MOVED")
    second.add_coils("MOVED", plant="02")
    assert plant.run_sync("plant-02").inserted == 1
    assert plant.run_sync("plant-01").mode == "incremental"
    assert plant.run_sync("plant-01", full=True).expired == 0
