"""A claim's age is measured by the clock that stamped it, in any zone."""

import sys
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from coil_assets_tests.queues.staging import Staging


@pytest.fixture(params=["America/Chicago", "Asia/Kolkata"])
def zone(request):
    return request.param


@pytest.fixture
def host_zone(zone):
    if sys.platform == "win32":
        pytest.skip("Windows cannot set a process's time zone")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        yield zone
    time.tzset()


def add_claims(staging, stamp_zone, *ages_in_minutes):
    now = datetime.now(ZoneInfo(stamp_zone)).replace(tzinfo=None, microsecond=0)
    stamps = [str(now - timedelta(minutes=age)) for age in ages_in_minutes]
    rows = [
        {"tedi_row_id": row_id, "tedi_status": "tedi-other", "tedi_publish_dt": stamp}
        for row_id, stamp in enumerate(stamps)
    ]
    staging.database.insert_rows("staged", rows)


def assert_cutoff_is_exact(staging, stamp_zone):
    add_claims(staging, stamp_zone, 50, 70)
    assert staging.plant.run_command("sync").exit_code == 3
    assert staging.get_statuses() == ["claimed", "unknown"]


@pytest.mark.parametrize(
    ("stamp", "stamp_zone"),
    [
        ("datetime('now', 'localtime'), note = 'outcome'", None),
        ("CURRENT_TIMESTAMP /* not localtime */", "UTC"),
        ("datetime('now', '-7 hours')", "America/Phoenix"),
    ],
)
def test_sqlite_uses_the_stamps_clock(staging, host_zone, stamp, stamp_zone):
    staging.configure_reader(stamp=stamp)
    assert_cutoff_is_exact(staging, stamp_zone or host_zone)


@pytest.mark.parametrize(
    ("stamp", "stamp_zone"),
    [
        ("now(), note = 'outcome'", None),
        ("LOCALTIMESTAMP", None),
        ("timezone('Zulu', now())", "UTC"),
        ("to_char(now() AT TIME ZONE 'Asia/Tokyo', 'YYYY-MM-DD HH24:MI')::timestamp", "Asia/Tokyo"),
    ],
)
def test_postgresql_uses_the_stamps_clock(plant, postgres, zone, stamp, stamp_zone):
    [(name,)] = postgres.execute("SELECT current_database()")
    postgres.execute(f"ALTER DATABASE {name} SET timezone = '{zone}'")
    staging = Staging(plant, postgres)
    staging.configure_reader(stamp=stamp)
    assert_cutoff_is_exact(staging, stamp_zone or zone)


def test_mariadb_uses_the_stamps_clock(plant, mariadb):
    staging = Staging(plant, mariadb)
    mariadb.execute("ALTER TABLE staged MODIFY tedi_publish_dt datetime")
    staging.configure_reader(stamp="CONVERT_TZ(UTC_TIMESTAMP(), '+00:00', '-07:00')")
    assert_cutoff_is_exact(staging, "America/Phoenix")


@pytest.mark.parametrize("is_utc", [False, True])
def test_an_unknown_clock_never_abandons_a_live_claim(staging, host_zone, is_utc):
    # As if a trigger wrote the stamp.
    pre_read = "UPDATE staged SET tedi_status = :p1 WHERE tedi_status = 'new'"
    staging.configure_reader(pre_read_update_sql=pre_read)
    add_claims(staging, "UTC" if is_utc else host_zone, 50, 8 * 60)
    assert "earliest of UTC" in staging.plant.run_command("check").stdout
    staging.plant.run_command("sync")
    assert staging.get_statuses() == ["claimed", "unknown"]


def test_a_change_to_daylight_saving_time_abandons_no_live_claim(staging):
    staging.configure_reader(stamp="datetime('now', '-7 hours')")
    staging.run_reader()
    add_claims(staging, "America/Phoenix", 5, 70)
    staging.configure_reader(stamp="datetime('now', '-6 hours')")
    staging.run_reader(full=True)
    assert staging.get_statuses() == ["claimed", "unknown"]
