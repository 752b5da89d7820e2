from datetime import UTC, datetime, timedelta

import pytest

from coil_assets.reporting.scope import ReportScope
from coil_assets.reporting.shortages import list_shortages
from coil_assets.store.opening import open_store
from coil_assets_tests.reporting.stockyard import Stockyard, select_values


@pytest.fixture
def yard(sqlite, plant):
    return Stockyard(sqlite, plant)


def get_date(days_ahead):
    return str(datetime.now(UTC).date() + timedelta(days=days_ahead))


def list_shortage_messages(plant, inventories):
    with open_store(plant.home) as store:
        scope = ReportScope(plant.configuration, store, inventories, plant.get_time())
        return [shortage.message for shortage in list_shortages(scope)]


def test_use_is_that_of_28_days_and_orders_on_hold_are_no_demand(sqlite, plant_on_each_store):
    yard = Stockyard(sqlite, plant_on_each_store)
    yard.set_materials(
        {"material": "galv-26", "weightperlength": 2, "unitcost": 0.5, "minimumweight": 5000},
        {"material": "unused"},
    )
    yard.add_coils("A", remaininglength=9000)
    for feet, days in ((9000, 5), (3000, 20), (1600, 0)):
        yard.update_coil("A", remaininglength=feet)
        yard.sync_coils()
        yard.advance_clock(days=days)
    order = {"material": "GALV-26"}
    yard.set_orders(
        order | {"order_": "late", "requiredweight": 2000, "duedate": get_date(9)},
        order | {"order_": "soon", "requiredlength": 1000, "duedate": get_date(2)},
        order | {"order_": "held", "requiredlength": 7777, "onhold": 1},
        order | {"order_": "blank"},
        {"material": "RED", "order_": "new", "requiredlength": 5},
    )
    names = ("on_hand", "value", "use_per_day", "days_of_cover", "demand", "shortfall", "minimum")
    rows = yard.list_by_material("materials")
    assert {material: select_values(row, *names) for material, row in rows.items()} == {
        "GALV-26": (1600, 1600, 50, 32, 2000, 400, 2500),
        "RED": (0, 0, 0, None, 5, 5, None),
    }
    assert select_values(rows["GALV-26"], "runs_out_on", "orders_left_out") == (get_date(9), 1)
    by_weight = yard.list_by_material("materials", "--measure", "weight")["GALV-26"]
    assert select_values(by_weight, *names) == (3200, 1600, 100, 32, 4000, 800, 5000)
    assert list_shortage_messages(yard.plant, ["plant"]) == [
        "galv-26 has 3,200 lb, under its minimum of 5,000 lb.",
        "GALV-26 in plant is 400 ft short of its open orders, starting with late.",
        "RED in plant is 5 ft short of its open orders, starting with new.",
    ]


@pytest.mark.parametrize(("days_ago", "expected_use"), [(10, 30), (0, 300)])
def test_a_short_history_is_divided_by_the_days_that_it_has(sqlite, plant, days_ago, expected_use):
    yard = Stockyard(sqlite, plant, days_ago=days_ago)
    yard.add_coils("A", remaininglength=900)
    yard.sync_coils()
    yard.update_coil("A", remaininglength=600)
    yard.sync_coils()
    row = yard.list_by_material("materials")["GALV-26"]
    assert select_values(row, "use_per_day", "demand", "value") == (expected_use, None, None)
    assert row["runs_out_on"] == get_date(600 // expected_use)


def test_each_material_is_listed_in_a_measure_that_it_has(yard):
    yard.add_coils("A", "B", remainingweight=10)
    yard.add_coils("C", material="RED", remaininglength=3)
    yard.sync_coils()
    rows = yard.list_by_material("materials").values()
    assert [select_values(row, "on_hand", "unit") for row in rows] == [(20, "lb"), (3, "ft")]
    red = yard.list_by_material("materials", "--measure", "weight")["RED"]
    assert select_values(red, "on_hand", "use_per_day", "left_out") == (None, None, 1)


def test_an_order_is_short_although_another_plant_has_the_steel(yard):
    yard.add_second_plant()
    yard.add_coils("A", plant="01", remaininglength=10)
    yard.add_coils("B", plant="02", remaininglength=900)
    for name in ("plant", "second"):
        yard.sync_coils(name)
    yard.set_materials({"material": "GALV-26", "minimumlength": 500})
    yard.set_orders({"order_": "1", "material": "GALV-26", "requiredlength": 100})
    names = ("on_hand", "shortfall", "minimum", "is_under_minimum")
    company, one_plant = (
        select_values(yard.list_by_material("materials", *options)["GALV-26"], *names)
        for options in ([], ["--inventory", "plant"])
    )
    assert (company, one_plant) == ((910, 90, 500, False), (10, 90, None, False))


def test_a_minimum_in_a_measure_that_the_stock_lacks_is_reported_and_is_no_shortage(yard):
    yard.add_coils("A", remainingweight=10)
    yard.sync_coils()
    yard.set_materials({"material": "GALV-26", "minimumlength": 500})
    assert list_shortage_messages(yard.plant, ["plant"]) == []
    assert "1 minimum(s) are not checked" in yard.plant.run_command("report").stdout


@pytest.mark.parametrize("command", ["materials", "movements", "report"])
def test_a_home_with_no_sync_lists_no_coil(plant, command):
    assert sum(row["coils"] for row in plant.list_json(command)) == 0
    assert plant.run_command(command).exit_code == 0


@pytest.mark.parametrize(
    ("unit", "units", "column"),
    [
        ("Feet", {"Length": "ft"}, "remaininglength"),
        ("Meters", {"Length": "m"}, "remaininglength"),
        ("Pounds", {"Weight": "lb"}, "remainingweight"),
        ("Kilograms", {"Weight": "kg"}, "remainingweight"),
    ],
)
def test_a_minimum_of_the_console_may_be_in_any_unit(sqlite, plant, unit, units, column):
    yard = Stockyard(sqlite, plant, units)
    yard.add_coils("A", **{column: 1234})
    yard.sync_coils()
    system = "imperial" if unit in ("Feet", "Pounds") else "metric"
    for minimum, is_under in ((1234, False), (1235, True)):
        settings = {"Minimums": [{"Material": "GALV-26", unit: minimum}]}
        plant.write_config({"id": "console", "type": "Console", "settings": settings})
        [row] = plant.list_json("materials", "--units", system)
        assert (row["minimum"], row["is_under_minimum"]) == (minimum, is_under)


@pytest.mark.parametrize("quantities", [{}, {"Feet": 1, "Pounds": 1}])
def test_a_minimum_needs_exactly_one_quantity(plant, quantities):
    settings = {"Minimums": [{"Material": "GALV-26", **quantities}]}
    plant.write_config({"id": "console", "type": "Console", "settings": settings})
    [problem] = plant.configuration.problems
    assert "one of Feet, Pounds, Meters and Kilograms" in problem.message
