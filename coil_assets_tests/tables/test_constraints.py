"""Changes reach a target whose foreign keys and unique keys restrict their order."""

import pytest

from coil_assets.errors import CoilSyncError, DatabaseError
from coil_assets_tests.listeners.movements import Movements
from coil_assets_tests.tables.mirror import Mirror, configure_table_set, get_counts

on_servers = pytest.mark.parametrize("database", ["postgres", "mariadb"], indirect=True)
ACTIONS = ["insert", "update", "delete"]
TREE_COLUMNS = "id int PRIMARY KEY, parent_id int, weight int"


def create_mirror(plant, source, target, columns, constraints, **settings):
    mirror = Mirror(plant, source, target).create_tables(columns, f"{columns}, {constraints}")
    mirror.configure_sync(IdentifiedBy=["id"], Actions=ACTIONS, **settings)
    return mirror


def create_tree(plant, source, target, **settings):
    constraints = (
        "CHECK (weight > 0), FOREIGN KEY (parent_id) REFERENCES materials (id) ON DELETE CASCADE"
    )
    mirror = create_mirror(plant, source, target, TREE_COLUMNS, constraints, **settings)
    source.execute("INSERT INTO materials VALUES (1, 2, 1), (2, 3, 1), (3, NULL, 1), (4, NULL, 1)")
    assert get_counts(mirror.run_sync()) == {"inserted": 4}
    return mirror


def read_rows(database, table="materials"):
    return database.execute(f"SELECT * FROM {table} ORDER BY 1")


@on_servers
def test_a_moved_subtree_outlives_its_old_parent(plant, sqlite, database):
    mirror = create_tree(plant, sqlite, database)
    sqlite.execute("UPDATE materials SET parent_id = 4 WHERE id = 2")
    sqlite.execute("DELETE FROM materials WHERE id = 3")
    assert get_counts(mirror.run_sync()) == {"updated": 1, "deleted": 1}
    assert read_rows(database) == [(1, 2, 1), (2, 4, 1), (4, None, 1)]


@on_servers
@pytest.mark.parametrize(
    ("weight", "reason"), [(0, "a row that was rejected"), (1.5, "cascade to the row 2")]
)
def test_a_delete_waits_for_a_child_that_was_rejected(plant, sqlite, database, weight, reason):
    mirror = create_tree(plant, sqlite, database, ContinueOnFirstErrors=2)
    sqlite.execute("UPDATE materials SET parent_id = 4, weight = ? WHERE id = 2", weight)
    sqlite.execute("DELETE FROM materials WHERE id = 3")
    assert get_counts(mirror.run_sync()) == {"rejected": 2}
    assert len(read_rows(database)) == len(mirror.list_log()) == 4
    assert reason in str(plant.list_json("rejects"))
    sqlite.execute("UPDATE materials SET weight = 1")
    assert get_counts(mirror.run_sync()) == {"updated": 1, "deleted": 1}


@on_servers
def test_a_cycle_with_a_missing_parent_is_refused(plant, sqlite, database):
    columns = "id int PRIMARY KEY, next_id int NOT NULL, owner_id int"
    foreign_keys = (f"FOREIGN KEY ({c}) REFERENCES materials (id)" for c in ("next_id", "owner_id"))
    mirror = create_mirror(
        plant, sqlite, database, columns, ", ".join(foreign_keys), ContinueOnFirstErrors=2
    )
    sqlite.execute("INSERT INTO materials VALUES (1, 2, 1), (2, 1, 1), (3, 4, 3), (4, 3, 99)")
    assert get_counts(mirror.run_sync()) == {"inserted": 2, "rejected": 2}
    assert read_rows(database) == [(1, 2, 1), (2, 1, 1)]


def test_unique_values_of_any_type_are_rotated(plant, source, database):
    columns = (
        "id int PRIMARY KEY, slot smallint NOT NULL, code char(2) NOT NULL, day date NOT NULL, "
        "price decimal(4, 2) NOT NULL, shift time NOT NULL"
    )
    unique_keys = ", ".join(f"UNIQUE ({c})" for c in ("slot", "code", "day", "price", "shift"))
    mirror = create_mirror(plant, source, database, columns, unique_keys)
    values = [
        (32767, "A1", "2026-01-01", 99.99, "06:00:00"),
        (2, "", "2026-01-02", 1.5, "14:00:00"),
        (3, "--", "9999-12-31", 0, "22:00:00"),
    ]
    for expected in ({"inserted": 3}, {"updated": 3}):
        for id, row in enumerate(values):
            source.execute("REPLACE INTO materials VALUES (?, ?, ?, ?, ?, ?)", id, *row)
        assert get_counts(mirror.run_sync()) == expected
        values = [*values[1:], values[0]]
    assert mirror.run_sync().unchanged == 3


@on_servers
def test_rows_exchange_parents_although_every_parent_is_in_use(plant, sqlite, database):
    for server in (sqlite, database):
        server.execute("CREATE TABLE people (id int PRIMARY KEY, name char(3) UNIQUE)")
        server.execute(
            "CREATE TABLE sites (id int PRIMARY KEY, manager_id int NOT NULL, "
            "FOREIGN KEY (manager_id) REFERENCES people (id))"
        )
    database.execute("CREATE UNIQUE INDEX one_site_each ON sites (manager_id)")
    sqlite.execute("INSERT INTO people VALUES (1, 'one'), (2, 'two')")
    sqlite.execute("INSERT INTO sites VALUES (1, 1), (2, 2)")
    configure_table_set(plant, sqlite, database)
    plant.run_sync()
    sqlite.execute("UPDATE sites SET manager_id = 3 - manager_id")
    assert get_counts(plant.run_sync()) == {"updated": 2}
    assert read_rows(database, "sites") == [(1, 2), (2, 1)]
    assert read_rows(database, "people") == read_rows(sqlite, "people")


def test_a_column_without_an_unused_value_is_named(plant, sqlite, postgres):
    columns = "id int PRIMARY KEY, is_main boolean NOT NULL"
    mirror = create_mirror(plant, sqlite, postgres, columns, "UNIQUE (is_main)")
    sqlite.execute("INSERT INTO materials VALUES (1, true), (2, false)")
    mirror.run_sync()
    sqlite.execute("UPDATE materials SET is_main = NOT is_main")
    with pytest.raises(DatabaseError, match="values of is_main, and the column has no unused"):
        mirror.run_sync()
    assert read_rows(postgres) == [(1, True), (2, False)]


def test_triggers_fire_once_for_each_swapped_row(plant, sqlite, postgres):
    postgres.execute("CREATE TABLE audit (old_slot int, new_slot int)")
    triggers = {"AfterUpdate": "INSERT INTO audit VALUES (:old.slot, :new.slot)"}
    columns = "id int PRIMARY KEY, slot int NOT NULL"
    mirror = create_mirror(plant, sqlite, postgres, columns, "UNIQUE (slot)", Triggers=triggers)
    sqlite.execute("INSERT INTO materials VALUES (1, 1), (2, 2)")
    mirror.run_sync()
    sqlite.execute("UPDATE materials SET slot = 3 - slot")
    mirror.run_sync()
    assert read_rows(postgres) == read_rows(postgres, "audit") == [(1, 2), (2, 1)]


def test_a_poll_that_needs_a_delete_makes_the_next_run_full(plant, sqlite, postgres):
    mirror = create_mirror(
        plant,
        sqlite,
        postgres,
        "id int PRIMARY KEY, slot int, modified timestamp",
        "UNIQUE (slot)",
        ChangeDetectionMethod="DateTime",
        ChangeDetectionColumn="modified",
    )
    sqlite.execute("INSERT INTO materials VALUES (1, 7, '2026-01-01 00:00:00')")
    mirror.run_sync()
    sqlite.execute("UPDATE materials SET id = 2, modified = '2026-01-02 00:00:00'")
    with pytest.raises(CoilSyncError, match="slot"):
        mirror.run_sync()
    assert get_counts(mirror.run_sync()) == {"inserted": 1, "deleted": 1}


def test_events_keep_their_order_for_a_database_trigger(plant, source, sqlite):
    sqlite.execute("CREATE TABLE places (coil text PRIMARY KEY, bay text)")
    sqlite.execute("CREATE TABLE audit (event text)")
    for action in ("INSERT", "UPDATE"):
        sqlite.execute(
            f"CREATE TRIGGER audit_{action} AFTER {action} ON places "
            "BEGIN INSERT INTO audit VALUES (new.coil || new.bay); END"
        )
    moves, events = Movements(plant, source, sqlite), ["1A", "1B", "2A", "3C", "2D", "4A"]
    for number, (coil, bay) in enumerate(events, 1):
        moves.add_event(number, coil, bay)
    moves.run_listener()
    assert [event for (event,) in sqlite.execute("SELECT * FROM audit ORDER BY rowid")] == events
