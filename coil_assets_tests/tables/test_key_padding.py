"""Source keys that differ only in trailing spaces, which the target's key column discards."""

import pytest

from coil_assets.destinations.table import key_padding
from coil_assets_tests.listeners.movements import Movements
from coil_assets_tests.publishing.publisher import configure_publication
from coil_assets_tests.tables.mirror import Mirror, get_counts

on_trimming_columns = pytest.mark.parametrize(
    ("database", "key_type"),
    [("postgres", "char(4)"), ("mariadb", "char(4)"), ("postgres", "varchar(1)")],
    indirect=["database"],
)
in_both_orders = pytest.mark.parametrize(("first", "second"), [("x", "x "), ("x ", "x")])


def create_mirror(plant, source, target, key_type, source_type="varchar(9)"):
    columns = "code {} PRIMARY KEY, name varchar(9), modified timestamp"
    mirror = Mirror(plant, source, target)
    mirror.create_tables(columns.format(source_type), columns.format(key_type))
    mirror.configure_sync(
        IdentifiedBy=["code"],
        ChangeDetectionMethod="DateTime",
        ChangeDetectionColumn="modified",
        Overlap="0s",
    )
    return mirror


def write_row(source, code, name, day):
    source.execute("DELETE FROM materials WHERE code = ?", code)
    source.execute("INSERT INTO materials VALUES (?, ?, ?)", code, name, f"2026-01-0{day} 00:00:00")


def advance_watermark(mirror):
    for _ in range(3):
        mirror.run_sync()


def read_names(mirror):
    return mirror.target.execute("SELECT name FROM materials ORDER BY code")


@on_trimming_columns
@in_both_orders
def test_a_poll_does_not_overwrite_another_key(plant, sqlite, database, key_type, first, second):
    mirror = create_mirror(plant, sqlite, database, key_type)
    write_row(sqlite, first, "first", 1)
    write_row(sqlite, "z", "last", 2)
    advance_watermark(mirror)
    write_row(sqlite, second, "second", 3)
    for is_full in (False, False, True):
        assert mirror.run_sync(full=is_full).changed == 0
        assert read_names(mirror) == [("first",), ("last",)]
        assert "cannot distinguish" in plant.list_json("rejects")[0]["reasons"]

    sqlite.execute("DELETE FROM materials WHERE code = ?", first)
    write_row(sqlite, second, "renamed", 4)
    assert get_counts(mirror.run_sync()) == {"updated": 1}
    assert read_names(mirror) == [("renamed",), ("last",)]


@pytest.mark.parametrize("max_keys", [0, 1000])
def test_a_key_that_a_poll_inserted_is_not_overwritten(
    plant, sqlite, postgres, monkeypatch, max_keys
):
    monkeypatch.setattr(key_padding, "_MAX_IRREGULAR_KEYS", max_keys)
    mirror = create_mirror(plant, sqlite, postgres, "char(4)")
    write_row(sqlite, "a", "other", 1)
    advance_watermark(mirror)
    write_row(sqlite, "x ", "first", 2)
    write_row(sqlite, "z", "last", 3)
    advance_watermark(mirror)
    write_row(sqlite, "x", "second", 4)
    assert get_counts(mirror.run_sync()) == {"rejected": 1}


@pytest.mark.parametrize(
    ("source_type", "width"), [("char(4)", 4), ("varchar(4)", 4), ("varchar(4)", 0)]
)
def test_regular_padding_needs_no_scan(plant, postgres, mariadb, monkeypatch, source_type, width):
    monkeypatch.delattr(key_padding.KeyPadding, "_scan_spellings")
    mirror = create_mirror(plant, postgres, mariadb, "char(4)", source_type)
    for code in ("x", "yy", "zzzz"):
        write_row(postgres, code.ljust(width), "first", 1)
    advance_watermark(mirror)
    write_row(postgres, "x".ljust(width), "edited", 2)
    report = mirror.run_sync()
    assert (report.mode, get_counts(report)) == ("incremental", {"updated": 1})


@on_trimming_columns
@in_both_orders
@pytest.mark.parametrize("is_one_batch", [False, True])
def test_a_listener_does_not_overwrite_another_key(
    plant, sqlite, database, key_type, first, second, is_one_batch
):
    database.execute(f"CREATE TABLE places (coil {key_type} PRIMARY KEY, bay varchar(9))")
    moves = Movements(plant, sqlite, database)
    for number, (coil, bay) in enumerate([("z", "old"), ("z", "new"), (first, "first")], 1):
        moves.add_event(number, coil, bay)
    if not is_one_batch:
        moves.run_listener()
    moves.add_event(4, second, "second")
    for is_full in (False, True):
        moves.run_listener(full=is_full)
        assert sorted(moves.read_bays().values()) == ["first", "new"]
        assert [row["key"] for row in plant.list_json("rejects")] == ["x"]


@on_trimming_columns
@in_both_orders
def test_a_publication_does_not_overwrite_another_key(
    plant, sqlite, database, key_type, first, second
):
    mirror = create_mirror(plant, sqlite, database, key_type)
    table = {"ExternalConnectionId": "erp", "Table": "materials", "IdentifiedBy": "code"}
    configure_publication(plant, [table], reporting=database)
    for name in ("inserted", "first"):
        write_row(sqlite, first, name, 1)
        assert plant.run_sync("job").warning_messages == []
    write_row(sqlite, second, "second", 2)
    assert "cannot tell" in " ".join(plant.run_sync("job").warning_messages)
    assert read_names(mirror) == [("first",)]
