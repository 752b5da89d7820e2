from datetime import datetime
from decimal import Decimal

import pytest

from coil_assets.reporting.movements import MOVEMENT_COLUMNS
from coil_assets_tests.erp import make_ids
from coil_assets_tests.reporting.stockyard import Stockyard, select_values


@pytest.fixture
def yard(sqlite, plant):
    return Stockyard(sqlite, plant)


def list_movements(yard, *options):
    rows = yard.list_by_material("movements", *options)
    return {material: select_values(row, *MOVEMENT_COLUMNS) for material, row in rows.items()}


def test_each_change_of_a_coil_is_its_own_movement(sqlite, plant_on_each_store):
    yard = Stockyard(sqlite, plant_on_each_store)
    yard.add_coils("used", "risen", "done", "gone", "relabelled", remaininglength=1000)
    yard.add_coils("reopened", remaininglength=7, iscomplete=1)
    yard.sync_coils()
    start = yard.advance_clock(days=1)
    yard.update_coil("used", remaininglength=700)
    yard.update_coil("risen", remaininglength=1050)
    yard.update_coil("done", remaininglength=20, iscomplete=1)
    yard.update_coil("relabelled", remaininglength=999, material="RED")
    yard.update_coil("reopened", iscomplete=0)
    yard.add_coils("new", remaininglength=5000)
    yard.delete_coils("gone")
    for _ in range(2):
        yard.sync_coils()
    expected = {"GALV-26": (5000, 5000, 0, 0, 2301, -942, 6757), "RED": (0, 0, 0, 0, 0, 999, 999)}
    assert list_movements(yard) == list_movements(yard, "--since", start) == expected
    assert list_movements(yard, "--until", start) == {"GALV-26": (5000, 0, 0, 0, 0, 0, 5000)}
    assert list_movements(yard, "--until", "100d") == {}
    assert yard.list_by_material("movements")["GALV-26"]["consumed_at_close"] == 1020

    view_rows = yard.plant.query_store(
        "SELECT movement, sum(feet) AS feet, sum(pounds) AS pounds FROM coil_movements GROUP BY 1"
    )
    assert {row["movement"]: (row["feet"], row["pounds"]) for row in view_rows} == {
        "opening": (5000, None), "received": (5000, None), "consumed": (-2301, None),
        "adjusted": (57, None),
    }  # fmt: skip


def test_the_history_view_has_every_change_and_the_first_load(sqlite, plant_on_each_store):
    yard = Stockyard(sqlite, plant_on_each_store)
    yard.add_coils("A", "B", remainingweight=90, datein=datetime(2026, 1, 2, 3, 4, 5))
    yard.sync_coils()
    yard.update_coil("A", remainingweight=60)
    yard.sync_coils()
    yard.set_materials({"material": "GALV-26"})
    rows = yard.plant.query_store(
        """SELECT coil_id, action, is_first_load, previous_remaining_lb, remaining_lb,
                  substr(CAST(date_in AS text), 1, 19)
           FROM coil_history ORDER BY version, coil_id"""
    )
    assert [tuple(row.values()) for row in rows] == [
        ("A", "I", True, None, 90, "2026-01-02 03:04:05"),
        ("B", "I", True, None, 90, "2026-01-02 03:04:05"),
        ("A", "U", False, 90, 60, "2026-01-02 03:04:05"),
    ]


def test_a_transfer_is_not_a_receipt_although_it_arrives_first(sqlite, plant_on_each_store):
    yard = Stockyard(sqlite, plant_on_each_store)
    yard.add_second_plant()
    yard.add_coils("moved", "stays", plant="01", remaininglength=500)
    yard.add_coils("there", plant="02", remaininglength=1)
    for name in ("plant", "second"):
        yard.sync_coils(name)
    yard.update_coil("moved", plant="02")
    yard.sync_coils("second")
    in_transit = yard.advance_clock(days=1)
    yard.sync_coils("plant")
    arrival = list_movements(yard, "--inventory", "second", "--until", in_transit)
    assert arrival == {"GALV-26": (1, 0, 500, 0, 0, 0, 501)}
    assert list_movements(yard, "--inventory", "plant") == {"GALV-26": (1000, 0, 0, 500, 0, 0, 500)}
    yard.update_coil("moved", plant="01", remaininglength=450)
    for name in ("plant", "second"):
        yard.sync_coils(name)
    assert list_movements(yard) == {"GALV-26": (1001, 0, 950, 1000, 0, 0, 951)}


def test_metric_totals_are_exactly_the_sum_of_what_was_entered(sqlite, plant):
    yard = Stockyard(sqlite, plant, {"Weight": "t"})
    yard.configure_sync(FetchSize=5000)
    yard.add_coils(*make_ids(3000), remainingweight=12.3456789, unitcost=800)
    yard.sync_coils()
    row = yard.list_by_material("movements", "--units", "metric")["GALV-26"]
    assert select_values(row, "closing", "unit") == (Decimal("37037036.7"), "kg")
    assert row["value"] == pytest.approx(Decimal("29629629.36"), abs=Decimal("0.15"))


def test_a_missing_figure_is_not_zero_and_not_consumption(yard):
    yard.add_coils("A", "B", remaininglength=100)
    yard.add_coils("C", material="RED", remainingweight=5)
    yard.sync_coils()
    yard.update_coil("A", remaininglength=None)
    yard.sync_coils()
    assert list_movements(yard, "--measure", "length") == {
        "GALV-26": (200, 0, 0, 0, 0, -100, 100),
        "RED": (None,) * 7,
    }
    assert "2 coil(s) lack this measure" in yard.plant.run_command("movements").stderr


def test_a_new_weight_per_length_is_an_adjustment_so_that_periods_join(yard):
    yard.add_coils("A", remaininglength=100)
    yard.sync_coils()
    before_materials = yard.advance_clock(days=1)
    yard.set_materials({"material": "galv-26", "weightperlength": 2})
    boundary = yard.advance_clock(days=1)
    yard.set_materials({"material": "galv-26", "weightperlength": 3})
    by_weight = ("--measure", "weight")
    first = list_movements(yard, *by_weight, "--since", before_materials, "--until", boundary)
    assert first == {"GALV-26": (200, 0, 0, 0, 0, 0, 200)}
    assert list_movements(yard, *by_weight, "--since", boundary) == {
        "GALV-26": (200, 0, 0, 0, 0, 100, 300)
    }


def test_a_past_report_has_the_costs_of_its_time(sqlite, plant_on_each_store):
    yard = Stockyard(sqlite, plant_on_each_store)
    yard.set_materials({"material": "GALV-26", "weightperlength": 2, "unitcost": 0.5})
    yard.add_coils("derived", remaininglength=100)
    yard.add_coils("own", remaininglength=100, remainingweight=300, unitcost=2)
    yard.add_coils("uncosted", material="RED", remainingweight=7)
    yard.sync_coils()
    month_end = yard.advance_clock(days=1)
    yard.set_materials(
        {"material": "GALV-26", "weightperlength": 2, "unitcost": 9},
        {"material": "RED", "unitcost": 1},
    )
    yard.update_coil("own", unitcost=3)
    yard.sync_coils()
    names = ("feet", "pounds", "value", "length_left_out", "value_left_out")
    past, current = (
        yard.plant.list_json("report", *as_of)[0] for as_of in (["--as-of", month_end], [])
    )
    assert select_values(past, *names) == (200, 507, 700, 1, 1)
    assert select_values(current, *names) == (200, 507, 2707, 1, 0)


def test_a_cost_too_large_to_sum_stops_no_sync(yard):
    yard.add_coils("A", remainingweight=9e10, unitcost=9e10)
    yard.add_coils("B", remainingweight=1, unitcost=0.25)
    yard.sync_coils()
    row = yard.list_by_material("movements")["GALV-26"]
    assert select_values(row, "value", "value_left_out") == (0.25, 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--since", "1d", "--until", "2d"], "The period is empty"),
        (["--since", "soon"], "is not a time"),
        (["--inventory", "plnt"], "Did you mean plant?"),
    ],
)
def test_an_invalid_option_is_named(yard, options, cause):
    result = yard.plant.run_command("movements", *options)
    assert (result.exit_code, cause in result.stderr) == (2, True)
