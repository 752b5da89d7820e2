import csv
import io
from datetime import timedelta

import pytest

from coil_assets.reporting.report import build_inventory_report
from coil_assets.reporting.scope import ReportScope
from coil_assets.services.inventories import list_attached_inventories
from coil_assets.store.opening import open_store
from coil_assets_tests.erp import Erp


def build_report(plant, inventories=None):
    configuration = plant.configuration
    with open_store(plant.home) as store:
        inventories = inventories or list_attached_inventories(configuration, store)
        return build_inventory_report(
            ReportScope(configuration, store, inventories, plant.get_time())
        )


def list_totals(totals):
    return totals.select("name", "coils", "length").rows()


def list_daily_use(report):
    return report.daily_use.select("day", "is_at_close", "length").rows()


def set_minimums(plant, minimums):
    plant.write_config({"id": "console", "type": "Console", "settings": {"Minimums": minimums}})


@pytest.fixture
def small_erp(sqlite, plant):
    return Erp(sqlite, plant)


def test_totals_count_active_coils_and_join_names_that_differ_in_case(erp):
    erp.add_coils("A", remainingft=0.1, storelocation="BAY-1")
    erp.add_coils("B", remainingft=0.2, material="galv-26")
    erp.add_coils("C", remainingft=500, material="RED-29", storelocation="bay-1")
    erp.add_coils("D", remainingft=900, iscomplete=1)
    erp.add_coils("E", material="RED-29")
    erp.plant.run_sync()
    report = build_report(erp.plant)
    assert (report.coils, report.feet) == (4, 500.3)
    assert list_totals(report.totals.materials) == [("RED-29", 2, 500), ("GALV-26", 2, 0.3)]
    assert list_totals(report.totals.locations) == [("BAY-1", 2, 500.1), (None, 2, 0.2)]
    assert report.totals.materials["length_left_out"].to_list() == [1, 0]
    assert report.pounds is None


def test_age_bands_end_on_their_last_day(small_erp):
    now = small_erp.plant.get_time().replace(tzinfo=None)
    for days in (-3, 30, 31, 365, 366):
        small_erp.add_coils(f"C{days}", datein=now - timedelta(days=days), remainingft=1)
    small_erp.add_coils("undated", remainingft=1)
    small_erp.plant.run_sync()
    assert dict(build_report(small_erp.plant).totals.ages.select("name", "coils").rows()) == {
        "0-30 days": 2, "31-90 days": 1, "91-180 days": 0, "181-365 days": 1,
        "Over a year": 1, "No date": 1,
    }  # fmt: skip


def test_use_is_every_fall_in_footage_with_purges_apart(erp):
    erp.configure_sync(PurgeExpiredCoils=True)
    erp.add_coils("A", "B", "gone", remainingft=1000)
    erp.plant.run_sync()
    erp.update_coil("A", remainingft=700)
    erp.update_coil("B", remainingft=1050)
    erp.add_coils("new", remainingft=5000)
    erp.plant.run_sync()
    erp.plant.clock_offset = timedelta(days=1)
    erp.delete_coils("gone")
    erp.plant.run_sync(full=True)
    assert build_report(erp.plant).missing_count == 1
    erp.plant.run_sync(full=True, skip_purge_grace=True)
    report = build_report(erp.plant)
    today = report.scope.today
    assert list_daily_use(report) == [(today - timedelta(days=1), False, 300), (today, True, 1000)]
    assert report.missing_count == 0


def test_a_day_of_use_is_the_plants_day(small_erp):
    plant = small_erp.plant
    small_erp.connect(TimeZone="America/Chicago")
    small_erp.add_coils("A", remainingft=100)
    plant.run_sync()
    night = (plant.get_time() + timedelta(days=1)).replace(hour=2)
    plant.clock_offset = night - plant.get_time()
    small_erp.update_coil("A", remainingft=60)
    plant.run_sync()
    assert list_daily_use(build_report(plant)) == [(night.date() - timedelta(days=1), False, 40)]


def test_shortages_include_a_material_with_no_coil_left(small_erp):
    small_erp.add_coils("A", remainingft=400)
    small_erp.add_coils("B", remainingft=1000, material="RED-29")
    small_erp.plant.run_sync()
    set_minimums(small_erp.plant, {"galv-26": "1,000", "RED-29": 1000, "BLUE-29": 5})
    shortages = [
        (s.material, s.on_hand, s.minimum) for s in build_report(small_erp.plant).minimums.shortages
    ]
    assert shortages == [("BLUE-29", 0, 5), ("galv-26", 400, 1000)]


def test_a_minimum_for_one_inventory_ignores_the_others(small_erp):
    plant = small_erp.plant
    small_erp.configure_sync("second")
    small_erp.add_coils("A", remainingft=400)
    for name in ("plant", "second"):
        plant.run_sync(name)
    company_minimum = {"Material": "GALV-26", "Feet": 500}
    set_minimums(plant, [company_minimum, company_minimum | {"Inventory": "second"}])
    assert [shortage.inventory for shortage in build_report(plant).minimums.shortages] == ["second"]
    minimums = build_report(plant, ["plant"]).minimums
    assert (minimums.shortages, minimums.out_of_scope_count) == ([], 1)
    output = plant.run_command("report", "--inventory", "plant").stdout
    assert ("under minimum" in output, "Company-wide minimums" in output) == (False, True)
    set_minimums(plant, [company_minimum | {"Feet": 900}])
    assert [shortage.on_hand for shortage in build_report(plant).minimums.shortages] == [800]


@pytest.mark.parametrize("feet", ["1,5", "-1", "nan", "lots"])
def test_a_minimum_that_is_not_a_plain_footage_is_an_error(plant, feet):
    set_minimums(plant, {"GALV-26": feet})
    [problem] = plant.configuration.problems
    assert problem.message.startswith("config/console.json: console: Minimums")


def test_a_second_console_entry_is_an_error(plant):
    plant.write_config(*({"id": name, "type": "Console", "settings": {}} for name in "ab"))
    [problem] = plant.configuration.problems
    assert "config/a.json already declares the Console" in problem.message


def test_freshness_says_why_an_inventory_may_be_out_of_date(small_erp):
    plant = small_erp.plant

    def get_stale_reason():
        return build_report(plant).freshness[0].stale

    assert get_stale_reason() == "its first sync has not finished"
    plant.run_sync()
    assert get_stale_reason() is None
    plant.clock_offset = timedelta(hours=1)
    assert get_stale_reason() == "its sync is overdue"
    plant.run_command("hold", "plant")
    assert get_stale_reason() == "its sync is on hold"
    small_erp.configure_sync(FetchSize="many")
    assert get_stale_reason() == "its configuration has an error"
    assert build_report(plant).freshness[0].synced_at


def test_the_command_prints_every_section_and_keeps_text_as_text(small_erp):
    small_erp.add_coils("A", remainingft=100, material="=1+1")
    small_erp.plant.run_sync()
    small_erp.update_coil("A", remainingft=75)
    small_erp.plant.run_sync()
    set_minimums(small_erp.plant, {"=1+1": 80})
    output = small_erp.plant.run_command("report", "--format", "csv").stdout
    rows = {row["section"]: row for row in csv.DictReader(io.StringIO(output))}
    assert list(rows) == ["inventory", "under minimum", "material", "location", "age", "consumed"]
    assert (rows["material"]["name"], rows["consumed"]["feet"]) == ("'=1+1", "25.0")
    assert rows["inventory"]["note"].startswith("Synced ")


def test_the_command_works_before_any_sync_and_names_a_wrong_inventory(small_erp):
    assert "Not synced" in small_erp.plant.run_command("report").stdout
    result = small_erp.plant.run_command("report", "--inventory", "plnt")
    assert (result.exit_code, "Did you mean plant?" in result.stderr) == (2, True)


def test_use_is_dated_by_each_plants_own_day(small_erp):
    plant = small_erp.plant
    # These zones are 25 hours apart, so their dates always differ.
    small_erp.connect(TimeZone="Pacific/Kiritimati")
    connection = small_erp.database.build_connection_entry(TimeZone="Pacific/Pago_Pago")
    plant.write_config(connection | {"id": "west-erp"})
    small_erp.configure_sync("west", ExternalConnectionId="west-erp")
    plant.clock_offset = plant.get_time().replace(hour=3) - plant.get_time()
    small_erp.add_coils("A", remainingft=100)
    for feet in (100, 60):
        small_erp.update_coil("A", remainingft=feet)
        for name in ("plant", "west"):
            plant.run_sync(name)
    report = build_report(plant)
    today = plant.get_time().date()
    assert list_daily_use(report) == [(today - timedelta(days=1), False, 40), (today, False, 40)]


@pytest.mark.parametrize(
    ("minimums", "cause"),
    [
        ({"GALV-26": "50k"}, "Minimums"),
        ([{"Material": "GALV-26", "Feet": 5, "Inventory": "plnt"}], "Did you mean plant?"),
    ],
)
def test_minimums_that_cannot_be_checked_are_reported(small_erp, minimums, cause):
    plant = small_erp.plant
    set_minimums(plant, minimums)
    assert "are not checked" in plant.run_command("report").stdout
    result = plant.run_command("check")
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_a_transfer_is_neither_use_nor_a_purge(small_erp):
    plant = small_erp.plant
    small_erp.connect(PlantCode="01")
    small_erp.configure_sync(PurgeExpiredCoils=True)
    connection = small_erp.database.build_connection_entry(TimeZone="UTC", PlantCode="02")
    plant.write_config(connection | {"id": "second-erp"})
    small_erp.configure_sync("second", ExternalConnectionId="second-erp")
    small_erp.add_coils("moved", "stays", plant="01", remainingft=500)
    plant.run_sync("plant")
    small_erp.update_coil("moved", plant="02")
    plant.run_sync("second")
    plant.run_sync("plant", full=True)
    reasons = [entry["reason"] for entry in plant.list_json("history", "--sync", "plant")]
    assert reasons[-1] == "Transferred: to second"
    report = build_report(plant)
    assert list_totals(report.totals.inventories) == [("plant", 1, 500), ("second", 1, 500)]
    assert list_daily_use(report) == []
