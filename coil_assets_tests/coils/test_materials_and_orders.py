"""`MaterialSync` and `ScheduleSync`."""

from datetime import datetime

import pytest

from coil_assets_tests.erp import Erp

ORDER_COLUMNS = """order_ varchar(20), material varchar(20), pcode varchar(20), onhold integer,
    machinenum integer, sequence varchar(8), duedate date, requiredweight numeric(10, 3)"""


def configure_sync(plant, name, sync_type, table, **settings):
    source = {"ExternalConnectionId": "erp", "SelectStatement": f"SELECT * FROM {table}"}
    plant.write_config({"id": name, "type": sync_type, "settings": {"Source": source} | settings})


def add_orders(database, *order_ids, table="orders", **values):
    rows = [{"order_": order_id, "material": "M"} | values for order_id in order_ids]
    database.insert_rows(table, rows)


def list_open_orders(plant):
    rows = plant.query_store("SELECT inventory, order_id FROM coil_orders WHERE NOT closed")
    return sorted((row["inventory"], row["order_id"]) for row in rows)


@pytest.fixture
def schedule(erp):
    erp.database.execute(f"CREATE TABLE orders ({ORDER_COLUMNS})")
    configure_sync(erp.plant, "schedule", "ScheduleSync", "orders", Units={"Weight": "ton"})
    return erp


@pytest.mark.parametrize("database_name", ["sqlite", "postgres", "mariadb"])
def test_materials_and_orders_are_read_from_each_database(request, plant, database_name):
    database = request.getfixturevalue(database_name)
    Erp(database, plant)
    database.execute(
        """CREATE TABLE items (code varchar(20), gauge integer, thickness numeric(6, 3),
           weightperlength numeric(8, 4), unitcost numeric(8, 2), supplier varchar(20))"""
    )
    database.execute("INSERT INTO items VALUES ('Galv', 26, 0.018, 0.0015, 1300, 'V1')")
    database.execute(f"CREATE TABLE orders ({ORDER_COLUMNS})")
    database.execute("INSERT INTO orders VALUES ('7', 'Galv', 'P', 1, 3, '10', '2030-01-02', 1.5)")
    units = {"Length": "ft", "Weight": "ton", "Dimension": "in"}
    configure_sync(
        plant, "materials", "MaterialSync", "items", Units=units,
        ColumnMappings={"code": "Material"}, Attributes="supplier",
    )  # fmt: skip
    configure_sync(plant, "schedule", "ScheduleSync", "orders", Units=units)
    for name in ("materials", "schedule"):
        assert plant.run_command("check", name).exit_code == 0
        assert plant.run_command("sync", name).exit_code == 0

    [material] = plant.query_store("SELECT * FROM coil_materials")
    assert {name: value for name, value in material.items() if value} == {
        "inventory": "*", "material": "Galv", "gauge": "26", "thickness_in": 0.018,
        "lb_per_ft": 3, "cost_per_lb": 0.65, "attributes": '{"supplier":"V1"}',
    }  # fmt: skip
    [order] = plant.query_store("SELECT * FROM coil_orders")
    assert {name: value for name, value in order.items() if value} == {
        "inventory": "plant", "order_id": "7", "material": "Galv", "pcode": "P", "on_hold": True,
        "machine_num": "3", "sequence": 10, "due_date": datetime(2030, 1, 2), "required_lb": 3000,
    }  # fmt: skip


def test_an_order_that_leaves_the_result_is_closed_and_reopens_when_it_returns(schedule):
    database, plant = schedule.database, schedule.plant
    add_orders(database, "1", "2", requiredweight=1)
    add_orders(database, "1", pcode="OTHER")
    assert plant.run_sync("schedule").inserted == 3
    database.execute("DELETE FROM orders WHERE order_ = '2'")
    assert plant.run_sync("schedule").expired == 1
    assert list_open_orders(plant) == [("plant", "1")] * 2
    add_orders(database, "2", requiredweight=2)
    assert plant.run_sync("schedule").reactivated == 1
    entries = plant.list_json("history", "2")
    assert [(entry["reason"], entry["new"]["required_lb"]) for entry in entries] == [
        (None, 2000),
        ("Closed: missing from the source", 2000),
        ("Reactivated: back in the source", 4000),
    ]
    assert plant.list_json("coils") == []


def test_invalid_orders_are_rejected_and_the_rest_load(schedule):
    database, plant = schedule.database, schedule.plant
    add_orders(database, "good", "was good")
    plant.run_sync("schedule")
    database.execute("UPDATE orders SET requiredweight = -1 WHERE order_ = 'was good'")
    add_orders(database, "fraction", sequence="1.5")
    add_orders(database, "no material", material=None)
    add_orders(database, None)
    assert plant.run_command("sync", "schedule").exit_code == 3
    assert {reject["reasons"] for reject in plant.list_json("rejects")} == {
        "RequiredWeight is negative.",
        "Sequence is not a whole number.",
        "Material is empty.",
        "order_ is empty.",
    }
    assert list_open_orders(plant) == [("plant", "good"), ("plant", "was good")]


def test_an_empty_result_closes_nothing_until_it_is_confirmed(schedule):
    add_orders(schedule.database, "1")
    schedule.plant.run_sync("schedule")
    schedule.database.execute("DELETE FROM orders")
    assert schedule.plant.run_sync("schedule").purge_held
    assert list_open_orders(schedule.plant) == [("plant", "1")]
    schedule.plant.run_command("sync", "schedule", "--full", "--confirm-purge")
    assert list_open_orders(schedule.plant) == []


def test_two_schedules_of_one_inventory_close_only_their_own_orders(schedule):
    database, plant = schedule.database, schedule.plant
    database.execute(f"CREATE TABLE trim_orders ({ORDER_COLUMNS})")
    configure_sync(plant, "trim", "ScheduleSync", "trim_orders", Inventory="PLANT")
    add_orders(database, "1", "2")
    add_orders(database, "T", table="trim_orders")
    for name in ("schedule", "trim", "schedule", "trim"):
        assert plant.run_sync(name).expired == 0
    database.execute("DELETE FROM orders WHERE order_ = '2'")
    plant.run_sync("schedule")
    assert list_open_orders(plant) == [("plant", "1"), ("plant", "T")]


def test_a_slow_read_does_not_overwrite_a_later_one(schedule):
    database, plant = schedule.database, schedule.plant
    configure_sync(plant, "other", "ScheduleSync", "orders", Units={"Weight": "ton"})
    add_orders(database, "1", requiredweight=1)
    stages = []

    def run_other_sync(stage, _):
        if stage == "reading" and not stages:
            stages.append(stage)
            database.execute("UPDATE orders SET requiredweight = 2")
            plant.run_sync("other")

    database.execute("PRAGMA journal_mode = WAL")
    plant.run_sync("schedule", progress=run_other_sync)
    assert plant.query_store("SELECT required_lb FROM coil_orders") == [{"required_lb": 4000}]


def test_orders_follow_an_edited_inventory(schedule):
    plant = schedule.plant
    add_orders(schedule.database, "1")
    plant.run_sync("schedule")
    schedule.configure_sync("annex")
    result = plant.run_command("sync", "schedule")
    assert "Inventory is required" in result.stderr
    configure_sync(plant, "schedule", "ScheduleSync", "orders", Inventory="anex")
    assert "annex" in plant.run_command("sync", "schedule").stderr
    configure_sync(plant, "schedule", "ScheduleSync", "orders", Inventory="annex")
    report = plant.run_sync("schedule")
    assert (report.inserted, report.expired) == (1, 1)
    assert list_open_orders(plant) == [("annex", "1")]


def test_check_names_a_missing_column_and_one_without_a_unit(sqlite, plant):
    Erp(sqlite, plant)
    sqlite.execute("CREATE TABLE items (material text, weightperlength real)")
    configure_sync(plant, "materials", "MaterialSync", "items", Units={"Weight": "kg"})
    configure_sync(plant, "schedule", "ScheduleSync", "items")
    result = plant.run_command("check")
    output = result.stdout + result.stderr
    assert "WeightPerLength is not read, because it has no unit. Set Units.Length." in output
    assert "missing required column(s): Order. Available: material" in output
