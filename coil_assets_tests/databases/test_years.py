"""A mistyped year, which only PostgreSQL can hold, never turns into another date."""

import json

import pytest

from coil_assets.errors import CoilSyncError
from coil_assets_tests.erp import Erp
from coil_assets_tests.listeners.movements import Movements
from coil_assets_tests.publishing.publisher import Publisher
from coil_assets_tests.queues.staging import Staging
from coil_assets_tests.tables.mirror import Mirror, get_counts

ODD_DAYS = ["20226-01-05", "0044-03-15 BC", "294276-12-31"]


@pytest.mark.parametrize("kind", ["date", "timestamp", "timestamptz"])
def test_a_table_that_cannot_hold_it_rejects_the_row(plant, postgres, mariadb, kind):
    mirror = Mirror(plant, postgres, mariadb)
    mirror.configure_sync(ContinueOnFirstErrors=10)
    postgres.execute(f"CREATE TABLE materials (plant text, code text, due {kind})")
    for day in (*ODD_DAYS, "2026-01-05", "infinity"):
        postgres.execute(f"INSERT INTO materials VALUES ('01', '{day}', '{day}')")

    assert "1 of the first 5 row(s) would be rejected" in plant.run_command("check").stdout
    assert get_counts(mirror.run_sync()) == {"inserted": 1, "rejected": 4}
    assert list(mirror.read_column("due")) == ["2026-01-05"]
    assert "due: '+20226-01-05" in json.dumps(plant.list_json("rejects"))


@pytest.mark.parametrize("day", [*ODD_DAYS, "infinity"])
@pytest.mark.parametrize("kind", ["timestamp", "timestamptz"])
def test_it_is_a_placeholder_to_a_coil_and_moves_no_watermark(plant, postgres, kind, day):
    erp = Erp(postgres, plant, datein=kind, ts=kind)
    erp.add_coils("A", "B")
    postgres.execute(f"UPDATE coils SET datein = '{day}', ts = '{day}' WHERE invcoil = 'A'")
    assert plant.run_command("check").exit_code == 0
    plant.run_sync()
    erp.update_coil("B", remainingft=7)
    plant.run_sync()
    assert plant.get_coils()["A"]["date_in"] is None
    assert plant.get_coils()["B"]["remaining_ft"] == 7


@pytest.mark.parametrize("cursor", ["id", "ts"])
def test_a_listener_goes_on_past_it(plant, postgres, sqlite, cursor):
    moves = Movements(plant, postgres, sqlite, cursor)
    moves.add_event(1, "A", "1", ts="20226-01-05")
    assert plant.run_command("check").exit_code == 0
    moves.run_listener()
    moves.add_event(2, "B", "2")
    moves.run_listener()
    assert moves.read_bays() == {"A": "1", "B": "2"}


def test_a_queue_reader_passes_it_on_as_it_is(plant, postgres):
    staging = Staging(plant, postgres)
    staging.configure_reader(read_sql="SELECT tedi_row_id, due FROM staged WHERE tedi_status = :p1")
    staging.add_rows("a")
    postgres.execute("ALTER TABLE staged ADD due date DEFAULT '20226-01-05'")
    assert "20226-01-05" in plant.run_command("check").stdout
    staging.run_reader()
    assert json.loads(staging.read_files()[0])[0]["due"] == "+20226-01-05"


def test_it_fails_a_package_for_a_database(plant, postgres, mariadb):
    publisher = Publisher(plant, postgres)
    publisher.configure_publishing(dw=mariadb)
    publisher.set_quantities(ts="20226-01-05", A=1)
    assert "20226-01-05" in plant.run_command("check").stdout
    with pytest.raises(CoilSyncError, match=r"20226-01-05.* does not fit"):
        publisher.run_job()
