"""Unusual table and column names, keys that a target cannot distinguish, and typed variables."""

import pytest

from coil_assets.destinations.table import key_spellings
from coil_assets.destinations.table.key_spellings import KeySpellings
from coil_assets_tests.listeners.movements import Movements
from coil_assets_tests.tables.mirror import Mirror, get_counts


@pytest.mark.parametrize("name", ["OrderLine", "order"])
def test_names_are_found_without_quotes(plant, database, source, name):
    quote = "`" if database.database_type == "MySql" else '"'
    table = f"{quote}{name}{quote}"
    database.execute(f"CREATE TABLE {table} (id int, {quote}Last Modified{quote} timestamp)")
    database.execute(f"INSERT INTO {table} VALUES (1, '2026-01-01 00:00:00')")
    mirror = Mirror(plant, database, source)
    mirror.configure_sync(
        Source={"ExternalConnectionId": "erp", "Table": name},
        IdentifiedBy=["id"],
        ChangeDetectionMethod="DateTime",
        ChangeDetectionColumn="Last Modified",
    )
    assert mirror.run_sync().inserted == 1
    database.execute(f"INSERT INTO {table} VALUES (2, '2026-01-02 00:00:00')")
    report = mirror.run_sync()
    assert (report.mode, report.inserted) == ("incremental", 1)


@pytest.mark.parametrize("polls", [False, True])
def test_keys_that_the_target_cannot_distinguish_are_rejected(plant, sqlite, mariadb, polls):
    mirror = Mirror(plant, sqlite, mariadb).create_tables("code varchar(9), modified datetime")
    detection = {"ChangeDetectionMethod": "DateTime", "ChangeDetectionColumn": "modified"}
    mirror.configure_sync(IdentifiedBy=["code"], **(detection if polls else {}))
    for day, code in enumerate(["a", "A", "x", "x ", "z"], 1):
        sqlite.execute("INSERT INTO materials VALUES (?, ?)", code, f"2026-01-0{day} 00:00:00")
    assert get_counts(mirror.run_sync()) == {"inserted": 1, "rejected": 4}
    rejects = plant.list_json("rejects")
    assert sorted(reject["key"] for reject in rejects) == ["A", "a", "x", "x"]
    assert all("cannot distinguish" in reject["reasons"] for reject in rejects)


def create_polled_mirror(plant, source, target):
    """The row `a` has been copied, and is behind the watermark."""
    mirror = Mirror(plant, source, target).create_tables(
        "code varchar(9), name varchar(9), modified timestamp"
    )
    mirror.configure_sync(
        IdentifiedBy=["code"],
        ChangeDetectionMethod="DateTime",
        ChangeDetectionColumn="modified",
        Overlap="0s",
    )
    source.execute("INSERT INTO materials VALUES ('a', 'first', '2026-01-01 00:00:00')")
    source.execute("INSERT INTO materials VALUES ('z', 'last', '2026-01-02 00:00:00')")
    advance_watermark(mirror)
    return mirror


def advance_watermark(mirror):
    for _ in range(3):
        mirror.run_sync()


on_inexact_keys = pytest.mark.parametrize(
    ("database", "code"),
    [("mariadb", "A"), ("mariadb", "a "), ("postgres", "a ")],
    indirect=["database"],
)


@on_inexact_keys
def test_a_poll_rejects_a_second_spelling_of_a_stored_key(plant, sqlite, database, code):
    mirror = create_polled_mirror(plant, sqlite, database)
    sqlite.execute("INSERT INTO materials VALUES (?, 'second', '2026-01-03 00:00:00')", code)
    report = mirror.run_sync()
    assert (report.mode, report.read, get_counts(report)) == ("incremental", 1, {"rejected": 1})
    assert mirror.read_column() == {"a": "first", "z": "last"}
    [reject] = plant.list_json("rejects")
    assert (reject["key"], "cannot distinguish" in reject["reasons"]) == (code.strip(), True)


@on_inexact_keys
def test_a_renamed_key_keeps_its_row(plant, sqlite, database, code, monkeypatch):
    mirror = create_polled_mirror(plant, sqlite, database)
    rename = "UPDATE materials SET code = ?, name = ?, modified = ? WHERE code <> 'z'"
    sqlite.execute(rename, code, "renamed", "2026-01-03 00:00:00")
    assert get_counts(mirror.run_sync()) == {"updated": 1}
    with monkeypatch.context() as patch:
        # The rename is remembered, so the source is not scanned again.
        patch.delattr(KeySpellings, "_scan_spellings")
        sqlite.execute(rename, code, "edited", "2026-01-04 00:00:00")
        assert get_counts(mirror.run_sync()) == {"updated": 1}
        advance_watermark(mirror)
    sqlite.execute("INSERT INTO materials VALUES ('a', 'second', '2026-01-05 00:00:00')")
    assert get_counts(mirror.run_sync()) == {"rejected": 1}
    assert mirror.read_column() == {"a": "edited", "z": "last"}


def test_an_evicted_rename_is_not_overwritten(plant, sqlite, mariadb, monkeypatch):
    monkeypatch.setattr(key_spellings, "_MAX_RENAMES", 1)
    mirror = create_polled_mirror(plant, sqlite, mariadb)
    sqlite.execute("UPDATE materials SET code = upper(code), modified = '2026-01-03 00:00:00'")
    sqlite.execute("INSERT INTO materials VALUES ('m', 'latest', '2026-01-04 00:00:00')")
    advance_watermark(mirror)
    for code in "az":
        sqlite.execute("INSERT INTO materials VALUES (?, 'second', '2026-01-05 00:00:00')", code)
    assert get_counts(mirror.run_sync()) == {"rejected": 2}


@pytest.mark.parametrize("is_renamed", [False, True])
def test_a_listener_rejects_a_second_spelling_unless_it_is_a_rename(
    plant, sqlite, mariadb, is_renamed
):
    mariadb.execute("CREATE TABLE places (coil varchar(9) PRIMARY KEY, bay varchar(9))")
    moves = Movements(plant, sqlite, mariadb)
    moves.add_event(1, "a", "first")
    moves.run_listener()
    if is_renamed:
        sqlite.execute("DELETE FROM moves")
    moves.add_event(2, "A", "second")
    for is_full in (False, True):
        moves.run_listener(full=is_full)
        assert moves.read_bays() == {"a": "second" if is_renamed else "first"}
        assert [row["key"] for row in plant.list_json("rejects")] == ([] if is_renamed else ["A"])


@pytest.mark.parametrize("limit", [10, "10.50"])
def test_a_numeric_variable_is_compared_as_a_number(plant, database, source, limit):
    database.execute("CREATE TABLE coils (plant varchar(4), code varchar(4), weight numeric)")
    database.execute(
        "INSERT INTO coils VALUES ('01', '7', 6), ('01', '7', 6), ('01', '8', 9), ('1', '7', 20)"
    )
    select = (
        "SELECT plant, code, @version AS version FROM coils WHERE plant = @plant AND code <> @code "
        "GROUP BY plant, code HAVING sum(weight) > @limit"
    )
    mirror = Mirror(plant, database, source)
    mirror.configure_sync(
        Source={"ExternalConnectionId": "erp", "SelectStatement": select},
        Variables={"plant": "01", "code": 9, "version": "1.10", "limit": limit},
    )
    mirror.run_sync()
    assert source.execute("SELECT * FROM materials") == [("01", "7", "1.10")]


@pytest.mark.parametrize(
    ("condition", "value"),
    [
        ("sum(weight) = @limit", "12.00"),
        ("@limit <> sum(weight)", "0.250"),
        ("sum(weight) > (@limit)", "10.50"),
        ("sum(weight) > @limit", ".5"),
        ("sum(weight) > @limit", "1e1"),
        ("sum(coalesce(weight, 0)) >= @limit", "010"),
        ("@limit < sum(weight)", "+10"),
        ("sum(weight) NOT BETWEEN 0 AND @limit", "01"),
    ],
)
def test_any_spelling_of_a_number_is_compared_as_one(local_mirror, condition, value):
    local_mirror.add_rows("heavy", weight=12)
    local_mirror.add_rows("light", weight=0.25)
    select = f"SELECT plant, code FROM materials GROUP BY plant, code HAVING {condition}"
    local_mirror.configure_sync(
        Source={"ExternalConnectionId": "erp", "SelectStatement": select},
        Variables={"limit": value},
    )
    local_mirror.run_sync()
    assert list(local_mirror.read_column()) == ["heavy"]
