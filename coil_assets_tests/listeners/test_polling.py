"""Which events a listener applies, and in what order."""

import json
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from coil_assets.errors import CoilSyncError
from coil_assets.pipeline.run import ProbeLimits, WorkFoundError
from coil_assets.sources.topic import poll
from coil_assets.sources.topic.windows import WindowReader
from coil_assets_tests.erp import make_timestamp
from coil_assets_tests.listeners.movements import Movements
from coil_assets_tests.tables.mirror import get_counts

by_number = pytest.mark.parametrize("cursor", ["id"])
by_time = pytest.mark.parametrize("cursor", ["ts"])


def test_events_apply_in_order_across_windows_and_only_once(served_moves):
    moves = served_moves
    moves.configure_listener(cursor={"BatchSize": 2})
    for number, coil, bay in [
        (3, "A", "3"),
        (1, "A", "1"),
        (2, "A", "2"),
        (2, "B", "1"),
        (2, "C", "1"),
    ]:
        moves.add_event(number, coil, bay)
    assert get_counts(moves.run_listener()) == {"inserted": 3, "updated": 2}
    assert (get_counts(again := moves.run_listener()), again.read) == ({}, 0)
    moves.add_event(3, "D", "1")
    assert get_counts(moves.run_listener()) == {"inserted": 1}
    assert moves.read_history("A") == ["1", "2", "3"]
    position = 3 if moves.cursor == "id" else make_timestamp(3)
    assert f'"watermark": "{position}"' in moves.plant.run_command("status", "--json").stdout
    assert moves.read_bays() == {"A": "3", "B": "1", "C": "1", "D": "1"}


def test_a_transaction_that_outlasts_overlap_still_arrives(served_moves):
    moves = served_moves
    moves.configure_listener(Overlap="0s", GapRetention="0s")
    with closing(moves.source.connect()) as slow:
        moves.add_event(1, "A", "1", slow.cursor())
        moves.add_event(5, "B", "1")
        moves.advance_watermark()
        slow.commit()
    assert get_counts(moves.run_listener()) == {"inserted": 1}


@by_number
def test_a_skipped_number_is_looked_for_until_its_retention_ends(moves):
    moves.configure_listener(Overlap="0s", FullSyncInterval="7d")
    for number in (2, 5, 9):
        moves.add_event(number, f"C{number}", "1")
    moves.advance_watermark()
    moves.add_event(1, "A", "1")
    moves.add_event(4, "B", "1")
    moves.plant.clock_offset = timedelta(hours=23)
    assert get_counts(moves.run_listener()) == {"inserted": 2}
    moves.add_event(3, "C", "1")
    moves.plant.clock_offset = timedelta(hours=25)
    assert get_counts(moves.run_listener()) == {}


def test_a_late_event_below_its_keys_last_is_ignored(moves):
    moves.add_event(5, "A", "new")
    moves.run_listener()
    moves.add_event(4, "A", "old")
    moves.add_event(4, "B", "old")
    late = moves.run_listener()
    assert (late.read, late.unchanged, moves.read_bays()) == (2, 1, {"A": "new", "B": "old"})


def test_a_row_that_changes_and_changes_back_within_one_cursor_value_is_followed(moves):
    moves.add_event(1, "A", "0")
    for bay in "121":
        moves.source.execute("UPDATE moves SET bay = ?", bay)
        moves.run_listener()
    assert moves.read_history("A") == ["1", "2", "1"]


def test_reading_again_does_not_undo_an_edit_or_delete_an_absent_row(moves):
    moves.add_event(1, "A", "1")
    moves.add_event(2, "B", "1")
    moves.run_listener()
    moves.target.execute("UPDATE places SET bay = 'edited'")
    moves.source.execute("DELETE FROM moves WHERE coil = 'B'")
    moves.run_listener()
    assert moves.read_bays() == {"A": "edited", "B": "edited"}


@by_time
def test_a_future_timestamp_hides_no_later_event(moves):
    moves.configure_listener(Overlap="0s")
    moves.add_event(1, "A", "1", ts=datetime(2099, 1, 1, 1))
    assert "in the future" in moves.run_listener().warning_messages[0]
    moves.add_event(2, "A", "2")
    moves.advance_watermark()
    assert moves.read_history("A") == ["1", "2"]


@by_time
def test_when_the_clock_goes_back_lower_timestamps_apply_and_history_is_not_replayed(moves):
    moves.configure_listener(Overlap="0s")
    for number, bay in [(-400_000, "1"), (-1, "2"), (3000, "3")]:
        moves.add_event(number, "A", bay)
    moves.advance_watermark()
    moves.plant.clock_offset = timedelta(hours=1)
    moves.add_event(600, "A", "4")
    assert "clock has gone back" in moves.run_listener().warning_messages[0]
    moves.advance_watermark()
    assert moves.read_history("A") == ["1", "2", "3", "4"]


def test_latest_skips_the_backlog_but_not_a_late_commit(moves):
    moves.configure_listener(AutoOffsetReset="latest", cursor={"BatchSize": 2})
    for number in (1, 2, 3, 5, 6):
        moves.add_event(number, "old", "1")
    assert moves.run_listener().read == 0
    moves.add_event(4, "late", "1")
    moves.add_event(7, "new", "1")
    moves.configure_listener(AutoOffsetReset="Earliest")
    moves.run_listener()
    assert moves.read_bays() == {"late": "1", "new": "1"}


def test_latest_on_an_empty_topic_skips_nothing(moves):
    moves.configure_listener(AutoOffsetReset="Latest")
    moves.run_listener()
    moves.add_event(1, "A", "1")
    assert get_counts(moves.run_listener()) == {"inserted": 1}


def test_none_reads_nothing_until_a_position_is_given(moves):
    moves.configure_listener(AutoOffsetReset="None")
    moves.add_event(1, "A", "1")
    moves.add_event(2, "B", "1")
    assert "AutoOffsetReset is None" in moves.run_listener().warning_messages[0]
    moves.plant.run_command(
        "reset", "moves", "--to", 1 if moves.cursor == "id" else make_timestamp(1)
    )
    moves.advance_watermark()
    assert moves.read_bays() == {"B": "1"}
    assert moves.plant.run_command("reset", "moves", "--to", "soon").exit_code == 2
    moves.configure_listener()
    moves.plant.run_command("reset", "moves")
    assert get_counts(moves.run_listener()) == {"inserted": 1}


def test_routine_polls_defer_a_costly_reread_without_losing_anything(moves, monkeypatch):
    monkeypatch.setattr(poll, "MAX_REREAD_ROWS", 0)
    monkeypatch.setattr(poll, "REREAD_INTERVAL_SECONDS_PER_ROW", 30)
    moves.add_event(5, "A", "1")
    moves.advance_watermark()
    moves.add_event(4, "late", "1")
    moves.add_event(6, "new", "1")
    moves.run_listener(is_routine=True)
    assert set(moves.read_bays()) == {"A", "new"}
    moves.plant.clock_offset = timedelta(seconds=31)
    assert get_counts(moves.run_listener(is_routine=True)) == {"inserted": 1}


def test_deferring_a_reread_lets_no_event_overtake_a_slow_one(served_moves, monkeypatch):
    monkeypatch.setattr(poll, "MAX_REREAD_ROWS", 0)
    monkeypatch.setattr(poll, "REREAD_INTERVAL_SECONDS_PER_ROW", 30)
    moves = served_moves
    moves.add_event(1, "A", "1")
    moves.advance_watermark()
    with closing(moves.source.connect()) as slow:
        moves.add_event(2, "A", "2", slow.cursor())
        moves.add_event(5, "B", "1")
        for _ in range(3):
            moves.run_listener(is_routine=True)
        slow.commit()
    moves.add_event(6, "A", "3")
    moves.run_listener(is_routine=True)
    moves.advance_watermark()
    assert moves.read_history("A") == ["1", "2", "3"]


def test_no_event_overtakes_one_that_commits_between_two_windows(served_moves, monkeypatch):
    moves = served_moves
    moves.configure_listener(cursor={"BatchSize": 2})
    for number in (2, 3, 4):
        moves.add_event(number, f"C{number}", "1")
    windows = WindowReader.read_windows
    with closing(moves.source.connect()) as slow:
        moves.add_event(1, "A", "1", slow.cursor())

        def read_with_commit(*arguments):
            rest = windows(*arguments)
            yield next(rest)
            slow.commit()
            moves.add_event(5, "A", "2")
            yield from rest

        with monkeypatch.context() as patch:
            patch.setattr(WindowReader, "read_windows", read_with_commit)
            moves.run_listener()
    moves.advance_watermark()
    assert moves.read_history("A") == ["1", "2"]


def test_a_probe_writes_nothing_and_passes_when_idle(moves):
    moves.add_event(1, "A", "1")
    moves.run_listener()
    assert moves.run_listener(probe=ProbeLimits()).read == 0
    moves.add_event(2, "A", "2")
    with pytest.raises(WorkFoundError):
        moves.run_listener(probe=ProbeLimits())
    assert moves.read_bays() == {"A": "1"}


@by_number
def test_events_with_one_message_key_are_never_in_one_batch(moves):
    moves.configure_listener(topic={"MessageKeyExpression": "Bay"})
    for number, (coil, bay) in enumerate(["A1", "B1", "C2"]):
        moves.add_event(number, coil, bay)
    moves.run_listener()
    assert [
        row["entries"]
        for row in moves.plant.query_store("SELECT entries FROM commits ORDER BY version")
    ] == [2, 1]


def test_a_pasted_topic_joins_and_filters(served_moves):
    moves = served_moves
    moves.source.execute("CREATE TABLE bays (code varchar(20), title varchar(20))")
    moves.source.insert_rows(
        "bays", [{"code": "1", "title": "North"}, {"code": "2", "title": "Scrap"}]
    )
    topic = {
        "CursorConfiguration": {
            "FromClause": "moves", "CursorColumn": moves.cursor, "BatchSize": 1, "Columns": ["*"],
            "FilterCondition": "coil <> @skipped OR coil LIKE 'x%' -- trials", "Distinct": "true",
            "CursorColumnDataType": "BIGINT",
        },
        "ReturnDataConfiguration": {
            "CursorAlias": "t", "JoinClause": "bays b ON b.code = t.bay", "OrderByClause": "coil",
            "FilterCondition": "b.title <> 'Scrap'", "Columns": ["t.coil", "b.title"],
        },
        "Delay": 10,
        "messageKeyExpression": "coil",
    }  # fmt: skip
    moves.configure_listener(
        Topic=json.dumps(topic), Variables={"skipped": "T"}, ColumnMappings={"title": "bay"}
    )
    for number, (coil, bay) in enumerate(["A1", "B2", "T1", "C1"]):
        moves.add_event(number, coil, bay)
    assert "North" in moves.plant.run_command("check").stdout
    assert (
        get_counts(moves.run_listener(dry_run=True))
        == get_counts(moves.run_listener())
        == {"inserted": 2}
    )
    assert moves.read_bays() == {"A": "North", "C": "North"}


@by_number
def test_a_refused_event_stops_the_listener_or_is_rejected_until_its_key_is_valid(moves):
    moves.target.execute("CREATE TABLE places (coil text, bay text CHECK (bay <> 'bad'))")
    moves.add_event(1, "A", "bad")
    moves.add_event(2, "B", "1")
    with pytest.raises(CoilSyncError, match="Cannot write the row A"):
        moves.run_listener()
    moves.configure_listener(ContinueOnFirstErrors=1)
    assert get_counts(moves.run_listener()) == {"inserted": 1, "rejected": 1}
    moves.run_listener()
    assert [reject["key"] for reject in moves.plant.list_json("rejects")] == ["A"]
    moves.add_event(3, "A", "2")
    moves.run_listener()
    assert (moves.plant.list_json("rejects"), moves.read_bays()) == ([], {"A": "2", "B": "1"})


def test_an_inventory_gets_coil_values_and_life_cycle(plant_on_each_store, sqlite):
    moves = Movements(plant_on_each_store, sqlite, sqlite)
    columns = ["coil InvCoil", "'GALV' Material", "bay StoreLocation", "bay = 'out' IsComplete"]
    moves.configure_listener(cursor={"Columns": columns}, Target={"Inventory": "yard"})
    for number, (coil, bay) in enumerate([("a1", "1"), (" A1", "2"), ("A1", "out"), (None, "1")]):
        moves.add_event(number, coil, bay)
    assert "Feeds the inventory yard" in moves.plant.run_command("check").stdout
    assert get_counts(moves.run_listener()) == {
        "inserted": 1,
        "updated": 1,
        "expired": 1,
        "rejected": 1,
    }
    assert get_counts(moves.run_listener()) == {}
    assert moves.read_history("A1", "store_location") == ["1", "2", "out"]
    assert [coil["marked_complete"] for coil in moves.plant.list_json("coils", "--all")] == [True]


@by_number
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cursor": {"CursorColumn": "bay"}}, "CursorColumn bay holds north"),
        ({"cursor": {"CursorColumn": "id + 0.5"}}, "must be a whole number"),
        ({"cursor": {"CursorColumn": "'0000-00-00 00:00:00' || ''"}}, "holds 0000-00-00"),
        ({"cursor": {"Columns": ["bay"]}}, "missing required column.*coil"),
        ({"cursor": {"FromClause": "moves; DELETE FROM moves"}}, "Topic: .*a second statement"),
        ({"cursor": {"FilterCondition": "bay = @Bay"}}, "@Bay is not a known parameter"),
        ({"topic": {"MessageKeyExpression": "cool"}}, "MessageKeyExpression: 'cool'"),
        ({"Topic": "{'a': 1}"}, "Topic: line 1, column 2 is not valid JSON"),
        ({"Actions": ["delete"]}, "cannot see that a row is gone"),
        ({"Target": {"Inventory": "yard"}, "UpdateWhen": "1"}, "UpdateWhen is for a table"),
    ],
)
def test_a_mistake_is_named_before_any_write(moves, settings, message):
    moves.add_event(1, "A", "north")
    moves.configure_listener(**settings)
    with pytest.raises(CoilSyncError, match=message):
        moves.run_listener()
    assert moves.target.execute("SELECT name FROM sqlite_master") == []


def test_of_tied_events_the_last_wins_even_if_it_repeats_an_earlier_one(moves):
    for bay in "ABA":
        moves.add_event(1, "C1", bay)
    moves.run_listener()
    assert moves.read_bays() == {"C1": "A"}


def test_a_batch_of_only_failed_rows_passes_an_update_condition(moves):
    moves.target.execute("CREATE TABLE places (coil text, bay integer)")
    moves.configure_listener(UpdateWhen=":new.bay > :old.bay", ContinueOnFirstErrors=1)
    moves.add_event(1, "C1", "north")
    assert moves.run_listener().rejected == 1


def test_the_sources_order_holds_across_keys_if_the_target_has_a_unique_column(served_moves):
    moves = served_moves
    moves.target.execute("CREATE TABLE places (coil varchar(9) PRIMARY KEY, bay varchar(9) UNIQUE)")
    for number, (coil, bay) in enumerate(["1A", "1B", "2A", "1C", "3B", "2D", "4A"]):
        moves.add_event(number, coil, bay)
    assert get_counts(moves.run_listener()) == {"inserted": 4, "updated": 3}
    assert moves.read_bays() == {"1": "C", "2": "D", "3": "B", "4": "A"}
