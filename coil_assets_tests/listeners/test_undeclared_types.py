"""A SQLite column without a declared type gets one that holds its values in every window."""

import pytest

from coil_assets.sources.topic import windows
from coil_assets_tests.listeners.movements import Movements


@pytest.fixture(params=["postgres", "mariadb"])
def moves(request, plant, sqlite, monkeypatch):
    monkeypatch.setattr(windows, "MIN_WINDOW_ROWS", 2)
    moves = Movements(plant, sqlite, request.getfixturevalue(request.param))
    sqlite.execute("ALTER TABLE moves DROP bay")
    sqlite.execute("ALTER TABLE moves ADD bay")
    moves.configure_listener(cursor={"BatchSize": 2})
    return moves


def add_events(moves, bays, start=1):
    for number, bay in enumerate(bays, start):
        moves.add_event(number, f"c{number}", bay)


def read_bays(moves):
    return [bay for _, bay in sorted(moves.read_bays().items())]


@pytest.mark.parametrize(
    ("bays", "expected"),
    [([1, 2, "A3"], ["1", "2", "A3"]), ([1, 2, 2.5], [1, 2, 2.5]), ([None, None, 3],) * 2],
)
def test_a_created_column_holds_the_values_of_later_windows(moves, bays, expected):
    add_events(moves, bays)
    moves.run_listener()
    assert read_bays(moves) == expected


def test_a_column_is_widened_for_a_later_window(moves):
    add_events(moves, [1])
    moves.advance_watermark()
    add_events(moves, [2, 3, 4, 4.5], 2)
    moves.run_listener()
    assert read_bays(moves) == [1, 2, 3, 4, 4.5]


@pytest.mark.parametrize("is_routine", [False, True])
def test_a_dropped_table_is_created_for_all_events(moves, is_routine):
    add_events(moves, [1, 2, "A3", 4])
    moves.configure_listener(cursor={"BatchSize": 2}, Overlap="0s")
    moves.advance_watermark()
    moves.target.execute("DROP TABLE places")
    add_events(moves, [5], 5)
    moves.run_listener(is_routine=is_routine)
    assert read_bays(moves) == ["1", "2", "A3", "4", "5"]
