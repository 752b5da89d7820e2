"""Missing coils, the grace before a purge, its cap and its guard."""

from datetime import timedelta

import pytest

from coil_assets_tests.erp import QUERY, make_ids


@pytest.fixture
def erp(erp):
    erp.configure_sync(PurgeExpiredCoils=True, FetchSize=1000)
    return erp


def run_full_sync(erp, name=None, **options):
    return erp.plant.run_sync(name, full=True, skip_purge_grace=True, **options)


def load_coils(erp, ids):
    erp.add_coils(*ids)
    erp.plant.run_sync()
    return ids


def list_expired_ids(erp):
    return {key for key, coil in erp.plant.get_coils().items() if coil["marked_complete"]}


def test_a_coil_is_purged_by_the_second_full_sync_that_misses_it(erp):
    load_coils(erp, ["A", "B"])
    erp.delete_coils("B")
    assert erp.plant.run_sync().missing == 0
    first = run_full_sync(erp)
    assert (first.missing, first.expired) == (1, 0)
    assert erp.plant.get_coils()["B"]["missing_since"]
    result = erp.plant.run_command("sync", "--full")
    assert "Marking coil B as complete" in result.stderr
    assert list_expired_ids(erp) == {"B"}
    assert erp.plant.get_coils()["B"]["date_out"]
    assert erp.plant.list_json("history", "B")[-1]["reason"] == "Purged: missing from the source"


def test_without_purging_a_missing_coil_is_only_reported(erp):
    erp.configure_sync()
    load_coils(erp, ["A", "B"])
    erp.delete_coils("B")
    assert [run_full_sync(erp).missing for _ in range(3)] == [1, 1, 1]
    assert list_expired_ids(erp) == set()


def test_being_seen_by_a_poll_clears_the_count(erp):
    load_coils(erp, ["A", "B"])
    erp.delete_coils("B")
    run_full_sync(erp)
    erp.add_coils("B")
    assert erp.plant.run_sync().changed == 0
    assert erp.plant.get_coils()["B"]["missing_since"] is None
    erp.delete_coils("B")
    assert run_full_sync(erp).expired == 0


@pytest.mark.parametrize(("is_complete", "is_active"), [(None, True), (0, True), (1, False)])
def test_a_purged_coil_that_comes_back_is_active_unless_complete(erp, is_complete, is_active):
    load_coils(erp, ["A", "B"])
    erp.delete_coils("B")
    run_full_sync(erp), run_full_sync(erp)
    erp.add_coils("B", iscomplete=is_complete)
    assert erp.plant.run_sync().reactivated == is_active
    coil = erp.plant.get_coils()["B"]
    assert (coil["marked_complete"], coil["date_out"] is None) == (not is_active, is_active)
    assert coil["missing_since"] is None


def test_a_purge_is_capped_and_takes_the_longest_missing_first(erp):
    ids = load_coils(erp, make_ids(4000))
    earlier, later = ids[1000:1900], ids[:300]
    erp.delete_coils(*earlier)
    erp.plant.run_sync(full=True)
    erp.delete_coils(*later)
    erp.plant.run_sync(full=True)
    report = run_full_sync(erp)
    assert report.expired == 1000
    assert any("backlog of 200" in warning for warning in report.warning_messages)
    assert list_expired_ids(erp) > set(earlier)
    assert run_full_sync(erp).expired == 200


def test_an_emptied_table_holds_the_purge_until_the_rows_return(erp):
    ids = load_coils(erp, make_ids(100))
    erp.delete_coils(*ids)
    assert all(run_full_sync(erp).purge_held for _ in range(3))
    assert erp.plant.run_sync().purge_held
    assert erp.plant.run_command("status").exit_code == 3
    assert not any(coil["missing_since"] for coil in erp.plant.get_coils().values())
    erp.add_coils(*ids)
    assert not run_full_sync(erp).purge_held
    assert list_expired_ids(erp) == set()


def test_a_reload_that_stalls_for_half_an_hour_expires_nothing(erp):
    erp.configure_sync(PurgeExpiredCoils=True, ChangeDetectionMethod="None")
    ids = load_coils(erp, make_ids(100))
    erp.delete_coils(*ids[60:])
    for minutes in range(0, 35, 5):
        erp.plant.clock_offset = timedelta(minutes=minutes)
        assert erp.plant.run_sync().missing == 40
    assert list_expired_ids(erp) == set()
    erp.plant.clock_offset = timedelta(minutes=61)
    assert erp.plant.run_sync().expired == 40


@pytest.mark.parametrize(
    ("coil_count", "missing_count", "is_held"),
    [(40, 20, False), (39, 20, True), (20, 19, False), (1, 1, True)],
)
def test_the_guard_needs_over_half_and_twenty_or_no_rows_at_all(
    erp, coil_count, missing_count, is_held
):
    erp.delete_coils(*load_coils(erp, make_ids(coil_count))[:missing_count])
    assert run_full_sync(erp).purge_held is is_held


def test_new_coils_do_not_lift_a_hold(erp):
    erp.delete_coils(*load_coils(erp, make_ids(30)))
    erp.add_coils(*make_ids(100, "N"))
    assert [run_full_sync(erp).purge_held for _ in range(3)] == [True] * 3


def test_confirming_a_purge_counts_as_one_miss(erp):
    erp.delete_coils(*load_coils(erp, make_ids(30))[:25])
    assert erp.plant.run_command("sync", "--full").exit_code == 3
    assert erp.plant.run_command("sync", "--full", "--confirm-purge").exit_code == 0
    assert list_expired_ids(erp) == set()
    assert run_full_sync(erp).expired == 25


def test_a_coil_whose_row_turns_invalid_stays_active(erp):
    load_coils(erp, ["A", "B"])
    erp.delete_coils("B")
    run_full_sync(erp)
    erp.add_coils("B", material=None)
    assert [run_full_sync(erp).rejected for _ in range(3)] == [1, 1, 1]
    assert list_expired_ids(erp) == set()
    assert erp.plant.get_coils()["B"]["missing_since"] is None
    assert [reject["key"] for reject in erp.plant.list_json("rejects")] == ["B"]


def test_editing_the_statement_clears_the_counts(erp):
    load_coils(erp, ["A", "B"])
    erp.delete_coils("B")
    run_full_sync(erp)
    erp.configure_sync(
        PurgeExpiredCoils=True, SelectStatement=QUERY.replace("WHERE", "WHERE 1=1 AND")
    )
    assert [run_full_sync(erp).expired for _ in range(2)] == [0, 1]


def configure_shared_inventory(erp):
    for name, purges in (("east", True), ("west", False)):
        query = QUERY.replace("WHERE", f"WHERE plant = '{name}' AND")
        erp.configure_sync(name, Inventory="yard", PurgeExpiredCoils=purges, SelectStatement=query)
        erp.add_coils(f"{name} 1", f"{name} 2", plant=name)
        erp.plant.run_sync(name)


def test_a_sync_does_not_purge_what_another_feeds_to_the_same_inventory(erp):
    configure_shared_inventory(erp)
    assert [run_full_sync(erp, "east").missing for _ in range(3)] == [0, 0, 0]
    erp.delete_coils("west 1")
    run_full_sync(erp, "west"), run_full_sync(erp, "east")
    assert list_expired_ids(erp) == {"west 1"}


@pytest.mark.parametrize(
    ("old", "new"), [("FetchSize", "FetchSise"), ("}}", "}"), ('"id": "west"', '"id": "west 2"')]
)
def test_a_sync_that_is_broken_or_just_renamed_keeps_its_coils(erp, old, new):
    configure_shared_inventory(erp)
    file = erp.plant.home.config / "west.json"
    file.write_text(file.read_text().replace(old, new))
    assert [run_full_sync(erp, "east").missing for _ in range(2)] == [0, 0]
    file.unlink()
    assert [run_full_sync(erp, "east").expired for _ in range(2)] == [0, 2]


@pytest.mark.parametrize("hours_between_syncs", [0, 2, 30])
def test_a_source_that_halves_at_each_full_sync_is_held(erp, hours_between_syncs):
    ids = load_coils(erp, make_ids(1000))
    held = []
    for remaining_count in (500, 250, 125, 62):
        erp.plant.clock_offset += timedelta(hours=hours_between_syncs)
        erp.delete_coils(*ids[remaining_count:])
        held.append(run_full_sync(erp).purge_held)
    assert held == [False, True, True, True]
    assert list_expired_ids(erp) == set()


def test_losses_older_than_a_day_and_three_full_syncs_are_not_counted(erp):
    ids = load_coils(erp, make_ids(100))
    erp.delete_coils(*ids[55:])
    for _ in range(4):
        run_full_sync(erp)
        erp.plant.clock_offset += timedelta(hours=7)
    erp.delete_coils(*ids[30:])
    assert not run_full_sync(erp).purge_held


def test_coils_that_returned_are_not_counted_as_lost(erp):
    ids = load_coils(erp, make_ids(100))
    for missing_ids in (ids[:40], ids[60:]):
        erp.delete_coils(*missing_ids)
        assert not run_full_sync(erp).purge_held
        erp.add_coils(*missing_ids)
        erp.plant.run_sync()


def test_a_confirmation_covers_only_the_coils_of_the_hold(erp):
    ids = load_coils(erp, make_ids(50))
    erp.delete_coils(*ids[:30])
    assert run_full_sync(erp).purge_held_count == 30
    erp.delete_coils(*ids)
    result = erp.plant.run_command("sync", "--full", "--confirm-purge")
    assert result.exit_code == 3
    assert "Purge confirmed for 30 active coils" in result.stderr
    assert "lacks 20 of 20" in result.stderr
    coils = erp.plant.get_coils()
    assert [key for key in ids if coils[key]["missing_since"]] == ids[:30]


def test_a_confirmation_of_another_count_covers_nothing(erp):
    ids = load_coils(erp, make_ids(50))
    erp.delete_coils(*ids[:30])
    assert run_full_sync(erp, confirm_purge=True, confirmed_count=30).purge_held_count == 30
    erp.delete_coils(*ids[:40])
    run_full_sync(erp)
    report = run_full_sync(erp, confirm_purge=True, confirmed_count=30)
    assert (report.purge_held_count, report.missing) == (40, 0)
    assert run_full_sync(erp, confirm_purge=True, confirmed_count=40).missing == 40


def test_a_miss_recorded_by_a_clock_that_ran_ahead_does_not_delay_the_purge(erp):
    load_coils(erp, ["A", "B"])
    erp.delete_coils("B")
    expired_counts = []
    for offset in (timedelta(days=30), timedelta(0), timedelta(hours=2)):
        erp.plant.clock_offset = offset
        expired_counts.append(erp.plant.run_sync(full=True).expired)
    assert expired_counts == [0, 0, 1]
