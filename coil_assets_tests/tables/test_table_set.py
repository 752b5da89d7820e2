"""`Tables`: one sync for many tables."""

import pytest

from coil_assets.errors import CoilSyncError, ConfigError
from coil_assets.pipeline.run import ProbeLimits, WorkFoundError
from coil_assets.syncs.table_list import list_target_tables
from coil_assets_tests.tables.mirror import configure_table_set, get_counts

ORDERS = "CREATE TABLE orders (id int PRIMARY KEY, modified timestamp)"
ITEMS = (
    "CREATE TABLE items (id int PRIMARY KEY, order_id int, quantity int, "
    "FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE CASCADE)"
)


@pytest.fixture
def shop(plant, source, sqlite):
    """Two related tables and an unrelated one, which the target does not have yet."""
    for sql in (
        ORDERS,
        ITEMS,
        "CREATE TABLE notes (code text UNIQUE, body text)",
        "CREATE VIEW order_ids AS SELECT id FROM orders",
        "INSERT INTO orders VALUES (1, '2026-01-01 00:00:00'), (2, '2026-01-02 00:00:00')",
        "INSERT INTO items VALUES (1, 1, 5), (2, 2, 5)",
        "INSERT INTO notes VALUES ('a', 'first')",
    ):
        source.execute(sql)
    return lambda target=sqlite, **settings: configure_table_set(plant, source, target, **settings)


def list_table_names(plant):
    settings, state = plant.configuration.get_sync("tables").settings, plant.get_state("tables")
    return [pair.target_table for pair in list_target_tables(settings, state.checkpoint)]


def test_tables_are_created_in_dependency_order(plant, shop, database):
    shop(database, Tables=["NOTES", "*"])
    assert list_table_names(plant) == ["NOTES"]
    check = plant.run_command("check", "tables")
    assert (check.exit_code, "Writes notes" in check.stdout) == (0, True)
    preview = plant.run_sync(dry_run=True).preview
    assert [entry["key"] for entry in preview][:2] == ["notes a", "orders 1"]
    assert get_counts(plant.run_sync()) == {"inserted": 5}
    assert list_table_names(plant) == ["notes", "orders", "items"]
    assert database.execute("SELECT * FROM items ORDER BY id") == [(1, 1, 5), (2, 2, 5)]
    assert plant.run_sync().unchanged == 5
    assert [entry["table"] for entry in plant.list_json("history", "1")] == ["orders", "items"]
    lines = plant.run_command("history", "--table", "Notes").stdout.splitlines()
    assert ("notes" in lines[-1].split(), "orders" in str(lines)) == (True, False)


def test_a_failing_table_stops_its_own_group_only(plant, shop, source, postgres):
    postgres.execute(f"{ORDERS}; {ITEMS}")
    shop(postgres)
    plant.run_sync()
    source.execute("UPDATE items SET order_id = 2, quantity = 1.5")
    source.execute("DELETE FROM orders WHERE id = 1")
    source.execute("UPDATE notes SET body = 'second'")
    with pytest.raises(CoilSyncError, match=r"Table items: .*quantity.* stopped 1 related"):
        plant.run_sync()
    assert postgres.execute("SELECT body FROM notes") == [("second",)]
    assert postgres.execute("SELECT count(*) FROM items") == [(2,)]
    assert "Table items" in plant.run_command("status").stdout


def test_rejects_name_their_table_and_leave_with_it(plant, shop, sqlite):
    sqlite.execute("CREATE TABLE notes (code text, body text CHECK (body = ''))")
    shop(ContinueOnFirstErrors=1)
    assert get_counts(plant.run_sync()) == {"inserted": 4, "rejected": 1}
    assert [reject["key"] for reject in plant.list_json("rejects")] == ["notes a"]
    shop(Tables=["!n*", "*"])
    assert not plant.run_sync().requires_attention
    assert (plant.list_json("rejects"), list_table_names(plant)) == ([], ["orders", "items"])


def test_a_held_purge_is_not_completed_by_a_cascade(plant, shop, source, postgres):
    postgres.execute(f"{ORDERS}; {ITEMS}")
    shop(postgres, ContinueOnFirstErrors=1)
    plant.run_sync()
    source.execute("DELETE FROM items")
    source.execute("DELETE FROM orders WHERE id = 1")
    report = plant.run_sync()
    assert (report.purge_held_count, get_counts(report)) == (2, {"rejected": 1})
    assert get_counts(plant.run_sync(confirm_purge=True)) == {"deleted": 3}


def test_a_column_setting_applies_to_the_tables_that_have_it(plant, shop, source):
    settings = {"ChangeDetectionMethod": "DateTime", "ChangeDetectionColumn": "modified"}
    shop(UpdateAllExcept=["body"], Overlap="0s", **settings)
    for _ in range(4):
        plant.run_sync()
    assert plant.run_sync(probe=ProbeLimits()).changed == 0
    source.execute("UPDATE items SET quantity = 6")
    source.execute("UPDATE notes SET body = 'second'")
    with pytest.raises(WorkFoundError):
        plant.run_sync(probe=ProbeLimits())
    report = plant.run_sync()
    assert (report.mode, report.read, get_counts(report)) == ("incremental", 3, {"updated": 2})
    assert plant.run_command("reset", "tables", "--to", "2026-01-01 12:00").exit_code == 0
    assert plant.run_sync().read == 4
    assert plant.run_command("reset", "tables").exit_code == 0
    assert plant.run_sync().read == 5
    shop(UpdateAllExcept=["bdy"])
    with pytest.raises(ConfigError, match="none of the Tables has bdy"):
        plant.run_sync()


def test_schemas_and_names_that_need_quotes(plant, create_postgres, postgres):
    source = create_postgres()
    source.execute("CREATE SCHEMA erp")
    for name in ("order", "OrderLine", "raw materials"):
        source.execute(f'CREATE TABLE erp."{name}" (id int PRIMARY KEY)')
        source.execute(f'INSERT INTO erp."{name}" VALUES (1)')
    postgres.execute("CREATE SCHEMA replica")
    configure_table_set(plant, source, postgres, Tables=["erp.*"], TargetSchema="replica")
    assert (plant.run_sync().inserted, plant.run_sync().unchanged) == (3, 3)
    names = postgres.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'replica'")
    assert sorted(names) == [("order",), ("orderline",), ("raw materials",)]


def test_a_table_without_a_key_is_named_and_the_others_are_written(plant, shop, source, sqlite):
    source.execute("CREATE TABLE scratch (value int)")
    shop()
    with pytest.raises(CoilSyncError, match=r"scratch has no primary or unique key.*'!scratch'"):
        plant.run_sync()
    assert sqlite.execute("SELECT count(*) FROM items") == [(2,)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"Tables": ["ordres"]}, "no table that matches ordres. Did you mean"),
        ({"Tables": ["*", "!*"]}, "every table is excluded"),
        ({"Tables": ["a.b.c"]}, "is not a table's name"),
        ({"Tables": []}, "or list Tables"),
        ({"IdentifiedBy": ["id"]}, "IdentifiedBy applies to one table"),
        ({"Source": {"ExternalConnectionId": "erp", "Table": "x"}}, "only ExternalConnectionId"),
    ],
)
def test_invalid_settings_are_explained(plant, shop, settings, message):
    shop(**settings)
    result = plant.run_command("check")
    assert result.exit_code
    assert message in " ".join(result.output.split())


def test_rows_that_a_targets_trigger_has_written_are_not_written_again(plant, source, sqlite):
    for database in (source, sqlite):
        database.execute("CREATE TABLE films (id int PRIMARY KEY)")
        database.execute("CREATE TABLE films_text (id int PRIMARY KEY)")
        database.execute(
            "CREATE TRIGGER copy_film AFTER INSERT ON films "
            "BEGIN INSERT INTO films_text VALUES (new.id); END"
        )
    source.execute("INSERT INTO films VALUES (1)")
    configure_table_set(plant, source, sqlite)
    report = plant.run_sync()
    assert (report.inserted, report.unchanged) == (1, 1)


@pytest.mark.parametrize(
    "edits",
    [
        ["INSERT INTO orders (id) VALUES (3)", "INSERT INTO items VALUES (3, 3, 5)"],
        ["UPDATE items SET order_id = 1", "DELETE FROM orders WHERE id = 2"],
    ],
)
def test_related_tables_that_change_between_their_reads_arrive(plant, database, source, edits):
    erp, target = database, source
    if erp.database_type == "Sqlite":
        erp.execute("PRAGMA journal_mode = WAL")
    for sql in (ORDERS, ITEMS):
        erp.execute(sql)
        target.execute(sql)
    erp.execute("INSERT INTO orders (id) VALUES (1), (2)")
    erp.execute("INSERT INTO items VALUES (1, 1, 5), (2, 2, 5)")
    configure_table_set(plant, erp, target)
    plant.run_sync()
    pending_edits = list(edits)

    def edit_source(stage, row_count):
        while pending_edits:
            erp.execute(pending_edits.pop(0))

    plant.run_sync(progress=edit_source)
    assert not pending_edits
    assert not target.execute("PRAGMA foreign_key_check")
    plant.run_sync()
    for sql in ("SELECT id FROM orders ORDER BY id", "SELECT * FROM items ORDER BY id"):
        assert target.execute(sql) == erp.execute(sql)


def test_a_pattern_copies_the_rows_of_a_partition_once(plant, create_postgres):
    source, target = create_postgres(), create_postgres()
    for database in (source, target):
        database.execute(
            """CREATE TABLE bays (id int PRIMARY KEY);
               CREATE TABLE heated_bays (degrees int, PRIMARY KEY (id)) INHERITS (bays)"""
        )
    source.execute(
        """CREATE TABLE moves (id int PRIMARY KEY) PARTITION BY RANGE (id);
           CREATE TABLE moves_1 PARTITION OF moves DEFAULT;
           CREATE TABLE payments (id int PRIMARY KEY);
           CREATE TABLE payments_1 () INHERITS (payments);
           CREATE TABLE payments_1a (PRIMARY KEY (id)) INHERITS (payments_1);
           INSERT INTO moves VALUES (1); INSERT INTO payments_1a VALUES (2);
           INSERT INTO bays VALUES (3); INSERT INTO heated_bays VALUES (4, 20)"""
    )
    configure_table_set(plant, source, target)
    assert [get_counts(plant.run_sync()) for _ in range(2)] == [{"inserted": 4}, {}]
    names = target.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1")
    assert {name: target.execute(f"SELECT * FROM ONLY {name}") for (name,) in names} == {
        "bays": [(3,)],
        "heated_bays": [(4, 20)],
        "moves": [(1,)],
        "payments": [(2,)],
    }
    configure_table_set(plant, source, target, Tables=["payments_*a"])
    assert get_counts(plant.run_sync()) == {"inserted": 1}
