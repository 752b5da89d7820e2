"""A listener's full sync, and what else recovers a listener without `reset`."""

from contextlib import closing
from datetime import UTC, datetime, timedelta
from threading import Event

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from coil_assets.pipeline.run import RunStoppedError
from coil_assets_tests.listeners.movements import Movements
from coil_assets_tests.tables.mirror import get_counts

by_number = pytest.mark.parametrize("cursor", ["id"])
by_time = pytest.mark.parametrize("cursor", ["ts"])

NO_WAITING = {"Overlap": "0s", "GapRetention": "0s"}
COIL_COLUMNS = {"Columns": ["coil AS InvCoil", "'GALV' AS Material", "bay AS StoreLocation"]}


def get_locations(plant):
    return {coil["coil_id"]: coil["store_location"] for coil in plant.list_json("coils")}


@by_time
def test_an_invisible_transaction_that_outlasts_overlap_is_repaired(
    plant_on_each_store, mariadb, sqlite, cursor
):
    moves = Movements(plant_on_each_store, mariadb, sqlite, cursor)
    user = "listener_" + mariadb.url.rpartition("/")[2]
    mariadb.execute(f"CREATE USER {user} IDENTIFIED BY 'secret'")
    mariadb.execute(f"GRANT SELECT ON moves TO {user}")
    keys = f"{mariadb.connection_string.split(';User')[0]};User ID={user};Password=secret"
    moves.plant.write_config(mariadb.build_connection_entry(ConnectionString=keys))
    moves.configure_listener(Overlap="0s")
    with closing(mariadb.connect()) as slow:
        moves.add_event(1, "A", "late", slow.cursor())
        moves.add_event(2, "B", "superseded", slow.cursor())
        moves.add_event(5, "B", "1")
        moves.advance_watermark()
        slow.commit()
    assert get_counts(moves.run_listener()) == {}

    output = moves.plant.run_command("sync", "moves", "--full").output
    assert "repaired 1 row(s)" in output
    assert moves.read_bays() == {"A": "late", "B": "1"}
    again = moves.run_listener(full=True)
    assert (again.read, again.warnings) == (0, [])


@by_number
def test_a_full_sync_is_due_after_a_day_and_a_dry_run_shows_it(moves):
    moves.configure_listener(**NO_WAITING)
    moves.add_event(5, "A", "1")
    moves.advance_watermark()
    moves.target.execute("UPDATE places SET bay = 'edited'")
    moves.add_event(3, "B", "1")
    assert get_counts(moves.run_listener(full=True, dry_run=True)) == {"inserted": 1}
    assert get_counts(moves.run_listener()) == {}
    moves.plant.clock_offset = timedelta(hours=25)
    report = moves.run_listener()
    assert (report.mode, moves.read_bays()) == ("full", {"A": "edited", "B": "1"})


@by_number
def test_polls_follow_the_sequence_below_a_stray_high_number(served_moves):
    moves = served_moves
    moves.configure_listener(**NO_WAITING, cursor={"BatchSize": 3})
    for number in (1, 2, 999_999):
        moves.add_event(number, f"C{number}", "1")
    moves.advance_watermark()
    moves.add_event(3, "C3", "1")
    assert [get_counts(moves.run_listener()), get_counts(moves.run_listener(full=True))] == [
        {},
        {"inserted": 1},
    ]
    for number in (4, 6):
        moves.advance_watermark()
        moves.add_event(number, "C3", str(number))
        assert get_counts(moves.run_listener()) == {"updated": 1}


@by_number
@pytest.mark.parametrize("options", [NO_WAITING, {}, {"AutoOffsetReset": "Latest"}])
@pytest.mark.parametrize("is_seen_empty", [False, True])
def test_a_renumbered_source_is_repaired_and_followed(moves, options, is_seen_empty):
    moves.configure_listener(**options, cursor={"BatchSize": 2})
    for number in range(1, 8):
        moves.add_event(number, "A", "old")
    moves.advance_watermark()
    moves.source.execute("DELETE FROM moves")
    if is_seen_empty:
        moves.run_listener(full=True)
    moves.add_event(1, "A", "new")
    moves.add_event(2, "B", "new")
    moves.run_listener()
    moves.run_listener(full=True)
    assert moves.read_bays() == {"A": "new", "B": "new"}
    moves.add_event(3, "A", "newer")
    assert get_counts(moves.run_listener()) == {"updated": 1}


def test_a_full_sync_and_a_refill_respect_latest(moves):
    moves.configure_listener(**NO_WAITING, AutoOffsetReset="Latest", cursor={"BatchSize": 2})
    for number in (1, 2, 3, 5, 6):
        moves.add_event(number, f"old-{number}", "1")
    moves.advance_watermark()
    assert get_counts(moves.run_listener(full=True)) == {}
    moves.add_event(4, "late", "1")
    moves.run_listener(full=True)
    assert moves.read_bays() == {"late": "1"}
    moves.target.execute("DROP TABLE places")
    moves.run_listener()
    assert moves.read_bays() == {"late": "1"}


@pytest.mark.parametrize("target", ["inventory", "table"])
def test_a_repair_undoes_no_later_write_of_another_sync(
    plant_on_each_store, sqlite, cursor, target
):
    plant, moves = plant_on_each_store, Movements(plant_on_each_store, sqlite, sqlite, cursor)
    sqlite.execute("CREATE TABLE stock (coil text, bay text)")
    sqlite.insert_rows("stock", [{"coil": coil, "bay": "first"} for coil in "AB"])
    if target == "inventory":
        moves.configure_listener(**NO_WAITING, cursor=COIL_COLUMNS, Target={"Inventory": "stock"})
        query = f"SELECT {', '.join(COIL_COLUMNS['Columns'])} FROM stock"
        other = {"ExternalConnectionId": "erp"}
        other["SelectStatement"] = f"{query} LIMIT @FetchSize OFFSET @Offset"
        plant.write_config({"id": "stock", "type": "DbCoilSyncer", "settings": other})
    else:
        moves.configure_listener(**NO_WAITING)
        other = {
            "Source": {"ExternalConnectionId": "erp", "Table": "stock"},
            "Target": {"ExternalConnectionId": "reporting", "Table": "places"},
            "IdentifiedBy": "coil",
        }
        plant.write_config({"id": "stock", "type": "TableSync", "settings": other})
    plant.run_sync("stock")
    moves.add_event(5, "C", "1")
    moves.advance_watermark()
    moves.add_event(1, "A", "missed")
    moves.add_event(2, "B", "missed")
    sqlite.execute("UPDATE stock SET bay = 'later' WHERE coil = 'B'")
    plant.run_sync("stock")
    for _ in range(2):
        moves.run_listener(full=True)
        locations = get_locations(plant) if target == "inventory" else moves.read_bays()
        assert locations == {"A": "missed", "B": "later", "C": "1"}


@by_number
def test_keys_that_the_target_treats_as_one_have_one_latest_event(plant, sqlite, mariadb, cursor):
    moves = Movements(plant, sqlite, mariadb, cursor)
    mariadb.execute(
        "CREATE TABLE places (coil varchar(9) COLLATE utf8mb4_general_ci PRIMARY KEY, bay text)"
    )
    moves.configure_listener(**NO_WAITING)
    moves.add_event(5, "A", "new")
    moves.advance_watermark()
    moves.add_event(2, "a", "old")
    assert get_counts(moves.run_listener(full=True)) == {}


def test_reset_refuses_a_value_that_would_skip_future_events(served_moves):
    moves = served_moves
    moves.add_event(1, "A", "1")
    value, message = (
        (9000, "above the highest") if moves.cursor == "id" else ("2062-01-01", "future")
    )
    for _ in ("before the first run", "after it"):
        result = moves.plant.run_command("reset", "moves", "--to", value)
        assert (result.exit_code, message in result.output) == (2, True)
        moves.run_listener()
    assert moves.read_history("A") == ["1"]


def test_a_changed_inventory_is_filled(served_moves):
    moves = served_moves
    moves.configure_listener(**NO_WAITING, cursor=COIL_COLUMNS, Target={"Inventory": "first"})
    for number, (coil, bay) in enumerate(["A1", "B1", "A2"]):
        moves.add_event(number, coil, bay)
    moves.advance_watermark()
    moves.configure_listener(**NO_WAITING, cursor=COIL_COLUMNS, Target={"Inventory": "second"})
    assert (
        get_counts(moves.run_listener(dry_run=True))
        == get_counts(moves.run_listener())
        == {"inserted": 2}
    )
    rows = moves.plant.query_store("SELECT * FROM coils WHERE inventory = 'second'")
    assert {row["coil_id"]: row["store_location"] for row in rows} == {"A": "2", "B": "1"}
    assert moves.run_listener().warnings == []


@pytest.mark.parametrize("is_routine", [False, True])
def test_a_dropped_table_is_filled_again(moves, is_routine):
    moves.configure_listener(**NO_WAITING)
    moves.add_event(1, "A", "1")
    moves.add_event(2, "B", "1")
    moves.advance_watermark()
    moves.target.execute("DROP TABLE places")
    if is_routine:
        moves.add_event(3, "B", "2")
    assert "was dropped" in moves.run_listener(is_routine=is_routine).warning_messages[0]
    assert moves.read_bays() == {"A": "1", "B": "2" if is_routine else "1"}


@by_number
def test_a_new_column_is_filled_and_no_older_event_is_replayed(moves):
    moves.add_event(1, "A", "1")
    moves.add_event(2, "A", "2")
    moves.run_listener()
    moves.configure_listener(cursor={"Columns": ["coil", "bay", "id"]})
    moves.add_event(3, "B", "1")
    moves.run_listener()
    assert dict(moves.target.execute("SELECT coil, id FROM places")) == {"A": 2, "B": 3}
    assert moves.read_history("A") == ["1", "2", "2"]


def test_a_reject_without_a_key_is_listed_until_its_cause_is_gone(served_moves):
    moves, plant = served_moves, served_moves.plant
    moves.configure_listener(**NO_WAITING, cursor=COIL_COLUMNS, Target={"Inventory": "yard"})
    for number, coil in enumerate([None, None, None, "A"]):
        moves.add_event(number, coil, str(number))
    moves.advance_watermark()
    rejects = plant.list_json("rejects")
    moves.run_listener(full=True)
    assert (len(rejects), plant.list_json("rejects")) == (3, rejects)
    moves.source.execute("UPDATE moves SET coil = 'B' WHERE id = 0")
    moves.source.execute("DELETE FROM moves WHERE id = 1")
    moves.run_listener(full=True)
    assert (plant.list_json("rejects"), get_locations(plant)) == (rejects[2:], {"A": "3", "B": "0"})


@by_number
def test_a_full_sync_retries_rejected_events_outside_the_error_budget(moves):
    moves.target.execute("CREATE TABLE places (coil text, bay text)")
    moves.target.execute(
        """CREATE TRIGGER refuse BEFORE INSERT ON places WHEN new.bay = 'closed'
           BEGIN SELECT RAISE(ABORT, 'closed'); END"""
    )
    moves.configure_listener(ContinueOnFirstErrors=1)
    for number, coil in enumerate("AB"):
        moves.add_event(number, coil, "closed")
        moves.run_listener()
    assert get_counts(moves.run_listener(full=True)) == {"rejected": 2}
    moves.configure_listener(
        ContinueOnFirstErrors=1, Target={"ExternalConnectionId": "reporting", "Table": "PLACES"}
    )
    refill = moves.run_listener()
    assert (refill.mode, get_counts(refill)) == ("full", {"rejected": 2})
    moves.target.execute("DROP TRIGGER refuse")
    assert get_counts(moves.run_listener(full=True)) == {"inserted": 2}
    assert moves.plant.list_json("rejects") == []


@by_time
def test_positions_saved_under_a_clock_that_ran_ahead_are_discarded(moves):
    now = datetime.now(UTC).replace(tzinfo=None)
    moves.configure_listener(Overlap="0s")
    moves.add_event(1, "A", "1")
    moves.add_event(2, "A", "2", ts=now + timedelta(days=29))
    moves.plant.clock_offset = timedelta(days=30)
    moves.advance_watermark()
    moves.plant.clock_offset = timedelta()
    moves.add_event(3, "A", "3", ts=now - timedelta(days=1))
    moves.add_event(4, "B", "1", ts=now - timedelta(days=10))
    assert moves.run_listener().mode == "full"
    moves.add_event(5, "A", "4", ts=now - timedelta(minutes=1))
    moves.run_listener()
    moves.run_listener(full=True)
    assert (moves.read_history("A"), moves.read_bays()["B"]) == (["1", "2", "3", "4"], "1")


@by_number
def test_a_stopped_run_ends_between_batches_and_the_next_one_continues(moves):
    moves.configure_listener(cursor={"BatchSize": 2})
    for number in range(6):
        moves.add_event(number, "A", str(number))
    stop_requested = Event()
    with pytest.raises(RunStoppedError):
        moves.run_listener(stop_requested=stop_requested, progress=lambda *_: stop_requested.set())
    assert moves.read_bays() == {"A": "1"}
    moves.run_listener()
    assert moves.read_history("A") == list("012345")


@by_number
@settings(
    max_examples=8, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(
    events=st.lists(
        st.tuples(st.integers(1, 30), st.sampled_from("ABC"), st.sampled_from([0, 1, 3])),
        min_size=1,
        max_size=7,
        unique_by=lambda event: event[0],
    )
)
def test_a_full_sync_ends_at_each_keys_latest_event_whatever_the_commit_order(moves, events):
    moves.configure_listener(**NO_WAITING, cursor={"BatchSize": 2})
    moves.source.execute("DELETE FROM moves")
    moves.target.execute("DROP TABLE IF EXISTS places")
    moves.plant.run_command("reset", "moves")
    for number, coil, poll_count in events:
        moves.add_event(number, coil, str(number))
        for _ in range(poll_count):
            moves.run_listener()
    moves.run_listener(full=True)
    assert moves.read_bays() == {coil: str(number) for number, coil, _ in sorted(events)}
    assert moves.run_listener(full=True).read == 0
