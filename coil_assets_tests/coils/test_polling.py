"""Incremental polls lose nothing, repeat nothing, and read nothing once idle."""

from datetime import timedelta

import pytest

from coil_assets.databases.adapters.base import ServerState
from coil_assets.databases.adapters.sqlite import Sqlite
from coil_assets.pipeline.run import ProbeLimits, WorkFoundError
from coil_assets_tests.erp import QUERY, Erp, make_ids, make_timestamp


@pytest.fixture
def erp(erp, monkeypatch):
    """The SQLite source's clock moves with the plant's."""
    from coil_assets.databases.adapters.base import ServerState
    from coil_assets.databases.adapters.sqlite import Sqlite

    monkeypatch.setattr(
        Sqlite, "get_server_state", lambda _: ServerState(erp.plant.get_time(), None)
    )
    return erp


def advance_past_overlap(plant):
    plant.clock_offset += timedelta(minutes=11)
    plant.run_sync()


def test_the_first_sync_is_full_and_the_next_is_incremental(erp):
    erp.add_coils("A", "B", "C")
    first, second = erp.plant.run_sync(), erp.plant.run_sync()
    assert (first.mode, first.inserted) == ("full", 3)
    assert (second.mode, second.changed) == ("incremental", 0)


def test_a_row_that_ties_with_the_last_timestamp_arrives(erp):
    erp.add_coils("A", ts=make_timestamp(5))
    erp.plant.run_sync()
    erp.add_coils("B", ts=make_timestamp(5))
    assert erp.plant.run_sync().inserted == 1
    assert [entry["key"] for entry in erp.plant.list_json("history")] == ["A", "B"]


def test_a_late_commit_within_overlap_arrives(erp):
    erp.add_coils("A", "B", ts=make_timestamp(0))
    erp.update_coil("B", ts=make_timestamp(500), remainingft=2)
    erp.plant.run_sync()
    erp.plant.clock_offset += timedelta(minutes=9)
    erp.plant.run_sync()
    erp.update_coil("A", ts=make_timestamp(10), remainingft=1)
    assert erp.plant.run_sync().updated == 1


def test_polls_read_nothing_after_a_bulk_timestamp(erp):
    erp.configure_sync(FetchSize=1000)
    erp.plant.run_sync()
    erp.add_coils(*make_ids(100_000), ts=make_timestamp(5))
    assert erp.plant.run_sync().inserted == 100_000
    advance_past_overlap(erp.plant)
    assert erp.plant.run_sync().read == 0


def test_rows_without_a_timestamp_are_loaded_by_a_full_sync_and_counted(erp):
    erp.add_coils("A")
    erp.add_coils("B", ts=None)
    report = erp.plant.run_sync()
    assert set(erp.plant.get_coils()) == {"A", "B"}
    assert any("1 row(s) have no ts" in warning for warning in report.warning_messages)


def test_a_query_without_a_null_guard_returns_everything_on_a_full_sync(erp):
    erp.configure_sync(SelectStatement=QUERY.replace("@LastSyncValue IS NULL OR", ""))
    erp.add_coils("A", ts=make_timestamp(0).replace(year=1753))
    assert erp.plant.run_sync().inserted == 1


def test_a_future_timestamp_hides_no_later_change(erp):
    erp.add_coils("A", ts=make_timestamp(0).replace(year=2099))
    erp.add_coils("B")
    erp.plant.run_sync()
    advance_past_overlap(erp.plant)
    erp.update_coil("B", remainingft=7)
    report = erp.plant.run_sync()
    assert report.updated == 1
    assert any("in the future (up to 2099" in warning for warning in report.warning_messages)


def test_a_change_timestamped_after_the_clocks_go_back_arrives(erp):
    erp.connect(TimeZone="America/Chicago")
    erp.configure_sync(ChangeDetectionTimeZone="America/Chicago", FullSyncInterval="3000d")
    night = make_timestamp(0).replace(year=2025, month=11, day=2, hour=1)

    def run_poll_at(utc_hour, minute):
        timestamp = night.replace(hour=utc_hour, minute=minute, tzinfo=erp.plant.get_time().tzinfo)
        erp.plant.clock_offset += timestamp - erp.plant.get_time()
        return erp.plant.run_sync()

    erp.add_coils("A", ts=night.replace(minute=40))
    for minute in (41, 52, 58):
        quiet = run_poll_at(6, minute)
    assert quiet.read == 0
    erp.add_coils("B", ts=night.replace(minute=10))
    assert run_poll_at(7, 11).inserted == 1


def test_a_full_sync_follows_a_restored_backup_with_a_warning(erp):
    erp.add_coils("A", remainingft=50, ts=make_timestamp(9000))
    erp.plant.run_sync()
    advance_past_overlap(erp.plant)
    erp.update_coil("A", remainingft=90, ts=make_timestamp(1))
    assert erp.plant.run_sync().changed == 0
    report = erp.plant.run_sync(full=True)
    assert erp.plant.get_coils()["A"]["remaining_ft"] == 90
    assert any("repaired 1 row" in warning for warning in report.warning_messages)


def test_a_new_plant_code_reads_everything_again(erp):
    erp.add_coils("A", plant="1", ts=make_timestamp(100_000))
    erp.add_coils("B", plant="2", ts=make_timestamp(50))
    erp.connect(PlantCode="1")
    erp.plant.run_sync()
    erp.connect(PlantCode="2")
    assert erp.plant.run_sync().mode == "full"
    assert erp.plant.get_coils()["B"]["plant_code"] == "2"


def test_a_full_sync_replaces_a_poll_once_it_is_due(erp):
    erp.configure_sync(FullSyncInterval="1h")
    erp.plant.run_sync()
    erp.plant.clock_offset = timedelta(minutes=59)
    assert erp.plant.run_sync().mode == "incremental"
    erp.plant.clock_offset = timedelta(minutes=61)
    assert erp.plant.run_sync().mode == "full"


def test_reset_clears_or_sets_the_watermark_and_keeps_the_coils(erp):
    erp.add_coils("A", ts=make_timestamp(10))
    erp.add_coils("B", ts=make_timestamp(20))
    erp.plant.run_sync()
    assert (
        erp.plant.run_command("reset", "plant", "--to", make_timestamp(15).isoformat()).exit_code
        == 0
    )
    assert erp.plant.run_sync().read == 1
    assert erp.plant.run_command("reset", "plant").exit_code == 0
    report = erp.plant.run_sync()
    assert (report.mode, report.unchanged) == ("full", 2)


def test_reset_refuses_a_watermark_in_the_future(erp):
    erp.add_coils("A")
    erp.plant.run_sync()
    result = erp.plant.run_command("reset", "plant", "--to", "2206-03-01T06:00")
    assert (result.exit_code, "in the future" in result.stderr) == (2, True)
    erp.add_coils("B")
    assert erp.plant.run_sync().inserted == 1


def test_a_probe_commits_only_the_checkpoint(erp):
    erp.add_coils("A")
    with pytest.raises(WorkFoundError):
        erp.plant.run_sync(probe=ProbeLimits())
    erp.plant.run_sync()
    erp.plant.clock_offset += timedelta(minutes=11)
    assert [erp.plant.run_sync(probe=ProbeLimits()).read for _ in range(2)] == [1, 0]
    erp.update_coil("A", remainingft=1)
    with pytest.raises(WorkFoundError):
        erp.plant.run_sync(probe=ProbeLimits())
    assert erp.plant.get_coils()["A"]["remaining_ft"] is None
    assert erp.plant.run_sync().updated == 1


def test_a_date_only_change_column_is_refused(postgres, plant):
    Erp(postgres, plant, ts="date").add_coils("A")
    result = plant.run_command("check")
    assert result.exit_code == 1
    assert "date-only column would lose changes" in result.stderr


def test_invalid_text_in_the_change_column_does_not_fail_idle_polls(erp):
    erp.add_coils("A")
    erp.add_coils("B", ts="NULL")
    erp.plant.run_sync()
    advance_past_overlap(erp.plant)
    report = erp.plant.run_sync()
    assert report.read == 1
    assert any("1 row(s) have no ts" in warning for warning in report.warning_messages)


def test_text_timestamps_without_seconds_are_followed(erp):
    erp.add_coils("A", ts="2020-01-01 10:00")
    erp.plant.run_sync()
    erp.add_coils("B", ts="2020-01-01 10:00")
    assert erp.plant.run_sync().inserted == 1
    advance_past_overlap(erp.plant)
    assert erp.plant.run_sync().read == 0


def test_a_watermark_saved_by_a_shared_clock_that_ran_ahead_is_discarded(erp, monkeypatch):
    def get_server_state(_):
        return ServerState(erp.plant.get_time(), None)

    def get_recent_time():
        return erp.plant.get_time().replace(tzinfo=None) - timedelta(seconds=5)

    monkeypatch.setattr(Sqlite, "get_server_state", get_server_state)
    erp.configure_sync(Overlap="0s")
    erp.plant.clock_offset = timedelta(days=30)
    erp.add_coils("A", ts=get_recent_time())
    erp.plant.run_sync()
    erp.plant.clock_offset = timedelta(0)
    for coil_id, mode in (("B", "full"), ("C", "incremental")):
        erp.plant.clock_offset += timedelta(minutes=1)
        erp.add_coils(coil_id, ts=get_recent_time())
        report = erp.plant.run_sync()
        assert (report.mode, report.inserted) == (mode, 1)
