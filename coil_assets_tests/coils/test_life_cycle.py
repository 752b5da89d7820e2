"""How IsComplete expires and reactivates coils."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from coil_assets_tests.erp import QUERY


def test_a_complete_coil_expires_at_the_time_of_the_first_sync_that_sees_it(erp):
    erp.connect(TimeZone="Asia/Tokyo")
    erp.add_coils("A", iscomplete=0)
    erp.plant.run_sync()
    erp.update_coil("A", iscomplete=1)
    timestamp = erp.plant.get_time()
    report = erp.plant.run_sync(clock=lambda: timestamp)
    assert (report.expired, report.updated) == (1, 0)
    erp.update_coil("A", storelocation="SCRAP")
    erp.plant.run_sync(clock=lambda: timestamp + timedelta(seconds=30))
    in_tokyo = timestamp.astimezone(ZoneInfo("Asia/Tokyo")).replace(tzinfo=None)
    assert erp.plant.get_coils()["A"]["date_out"] == in_tokyo
    assert erp.plant.list_json("coils") == []


def test_the_sources_date_out_wins_whenever_it_gives_one(erp):
    erp.add_coils("A", iscomplete=1)
    report = erp.plant.run_sync()
    assert (report.inserted, report.expired) == (1, 0)
    erp.update_coil("A", dateout="2024-05-06 07:08:09")
    erp.plant.run_sync()
    assert erp.plant.get_coils()["A"]["date_out"] == datetime(2024, 5, 6, 7, 8, 9)


def test_a_coil_that_is_no_longer_complete_is_reactivated(erp):
    erp.add_coils("A", iscomplete=1, dateout="2024-05-06")
    erp.plant.run_sync()
    erp.update_coil("A", iscomplete=0)
    assert erp.plant.run_sync().reactivated == 1
    coil = erp.plant.get_coils()["A"]
    assert (coil["marked_complete"], coil["date_out"]) == (False, None)
    assert erp.plant.list_json("history", "A")[-1]["reason"] == "Reactivated: IsComplete is false"


@pytest.mark.parametrize("stored", [0, 1])
def test_a_null_is_complete_changes_nothing(erp, stored):
    erp.add_coils("A", iscomplete=stored)
    erp.plant.run_sync()
    erp.update_coil("A", iscomplete=None, dateout="2024-05-06")
    erp.plant.run_sync()
    coil = erp.plant.get_coils()["A"]
    assert (coil["marked_complete"], coil["date_out"]) == (bool(stored), datetime(2024, 5, 6))


def test_placeholder_dates_do_not_expire_live_stock(erp):
    derived = "invcoil, material, dateout, remainingft, ts, dateout IS NOT NULL AS IsComplete"
    erp.configure_sync(SelectStatement=QUERY.replace("*", derived))
    erp.add_coils("live", dateout="1753-01-01", remainingft=900)
    erp.add_coils("used", dateout="1753-01-01", remainingft=0)
    erp.plant.run_sync()
    [reject] = erp.plant.list_json("rejects")
    assert reject["key"] == "live"
    assert "DateOut is a placeholder" in reject["reasons"]
    assert erp.plant.get_coils()["used"]["marked_complete"]


def test_a_column_that_is_not_returned_is_kept_and_a_null_clears(erp):
    erp.add_coils("A", storelocation="B1", heatnumber="H1")
    erp.plant.run_sync()
    erp.configure_sync(
        SelectStatement=QUERY.replace("*", "invcoil, material, NULL AS HeatNumber, ts")
    )
    erp.plant.run_sync()
    coil = erp.plant.get_coils()["A"]
    assert (coil["store_location"], coil["heat_number"]) == ("B1", None)


def test_select_star_follows_changes_to_the_table(erp):
    erp.add_coils("A", remainingft=5)
    erp.plant.run_sync()
    erp.database.execute("ALTER TABLE coils ADD colour text")
    assert erp.plant.run_sync().warning_messages == []

    erp.database.execute("ALTER TABLE coils RENAME remainingft TO feet")
    for _ in range(2):
        assert "no longer returns RemainingFt" in erp.plant.run_sync().warning_messages[0]
    assert erp.plant.get_coils()["A"]["remaining_ft"] == 5

    erp.update_coil("A", storelocation="B2")
    erp.database.execute("ALTER TABLE coils DROP material")
    result = erp.plant.run_command("sync")
    assert result.exit_code == 1
    assert "missing required column(s): Material. Available: invcoil, description" in result.stderr
    assert erp.plant.get_coils()["A"]["store_location"] is None
