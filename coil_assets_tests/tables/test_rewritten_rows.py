"""A target's trigger that overwrites a column causes no write on the next run."""

import pytest

from coil_assets_tests.publishing.publisher import configure_publication, list_statuses
from coil_assets_tests.tables.mirror import Mirror

for_each_sync = pytest.mark.parametrize("sync_name", ["materials", "job"])


def create_function(database, amount):
    database.execute(
        "CREATE OR REPLACE FUNCTION revise() RETURNS trigger LANGUAGE plpgsql AS "
        f"'BEGIN new.revision = new.revision + {amount}; RETURN new; END'"
    )


def drop_trigger(database):
    table = " ON materials" if database.database_type == "PostgreSql" else ""
    database.execute(f"DROP TRIGGER revise{table}")


def create_trigger(database, event, amount=100):
    """It adds `amount` to `revision`."""
    if database.database_type == "PostgreSql":
        create_function(database, amount)
    timing, body = {
        "PostgreSql": ("BEFORE", "EXECUTE FUNCTION revise()"),
        "MySql": ("BEFORE", f"SET new.revision = new.revision + {amount}"),
        "Sqlite": (
            "AFTER",
            f"BEGIN UPDATE materials SET revision = revision + {amount} WHERE code = new.code; END",
        ),
    }[database.database_type]
    database.execute(f"CREATE TRIGGER revise {timing} {event} ON materials FOR EACH ROW {body}")


def create_mirror(plant, source, target, event, constraint=""):
    columns = f"code int PRIMARY KEY, name varchar(9) {constraint}, revision int"
    mirror = Mirror(plant, source, target).create_tables(columns)
    mirror.configure_sync(IdentifiedBy=["code"])
    table = {"ExternalConnectionId": "erp", "Table": "materials", "IdentifiedBy": "code"}
    configure_publication(plant, [table], reporting=target)
    create_trigger(target, event)
    source.execute("INSERT INTO materials VALUES (1, 'first', 1), (2, 'other', 1)")
    return mirror


def assert_nothing_is_written(plant, sync_name):
    statuses = list_statuses(plant)
    report = plant.run_sync(sync_name, full=True)
    assert (report.changed, report.warning_messages, list_statuses(plant)) == (0, [], statuses)


@pytest.mark.parametrize("constraint", ["", "UNIQUE"], ids=["unordered", "ordered"])
@for_each_sync
def test_a_row_is_written_again_only_after_a_change(plant, source, database, sync_name, constraint):
    mirror = create_mirror(plant, source, database, "UPDATE", constraint)
    plant.run_sync(sync_name)
    source.execute("UPDATE materials SET name = 'second' WHERE code = 1")
    [warning] = plant.run_sync(sync_name).warning_messages
    assert "overwrites revision." in warning
    assert_nothing_is_written(plant, sync_name)

    source.execute("UPDATE materials SET revision = 2 WHERE code = 1")
    assert plant.run_sync(sync_name).warning_messages == []
    assert mirror.read_column("revision") == {1: 102, 2: 1}
    database.execute("UPDATE materials SET revision = 7 WHERE code = 1")
    plant.run_sync(sync_name, full=True)
    assert mirror.read_column("revision") == {1: 102, 2: 1}
    assert_nothing_is_written(plant, sync_name)

    drop_trigger(database)
    plant.run_sync(sync_name, full=True)
    assert mirror.read_column("revision") == {1: 2, 2: 1}


@for_each_sync
def test_a_value_that_is_overwritten_on_insert_arrives(plant, source, database, sync_name):
    mirror = create_mirror(plant, source, database, "INSERT")
    assert plant.run_sync(sync_name).warning_messages == []
    assert mirror.read_column("revision") == {1: 1, 2: 1}
    assert_nothing_is_written(plant, sync_name)


@pytest.mark.parametrize("constraint", ["", "UNIQUE"], ids=["unordered", "ordered"])
@pytest.mark.parametrize("code", [2, 1], ids=["same row", "other row"])
@for_each_sync
def test_a_side_effect_of_an_update_is_undone(plant, source, sqlite, sync_name, constraint, code):
    mirror = create_mirror(plant, source, sqlite, "DELETE", constraint)
    sqlite.execute(
        f"""CREATE TRIGGER rename AFTER UPDATE ON materials
            WHEN new.code = 2 AND new.name <> old.name
            BEGIN UPDATE materials SET revision = 0 WHERE code = {code}; END"""
    )
    plant.run_sync(sync_name)
    source.execute("UPDATE materials SET name = name || '2', revision = 2")
    assert plant.run_sync(sync_name).warning_messages == []
    assert mirror.read_column("revision") == {1: 2, 2: 2}
    assert_nothing_is_written(plant, sync_name)


@for_each_sync
def test_a_row_is_written_again_after_its_trigger_changes(plant, source, database, sync_name):
    mirror = create_mirror(plant, source, database, "UPDATE")
    plant.run_sync(sync_name)
    source.execute("UPDATE materials SET name = 'second' WHERE code = 1")
    plant.run_sync(sync_name)
    assert mirror.read_column("revision") == {1: 101, 2: 1}

    if database.database_type == "PostgreSql":
        create_function(database, 0)
    else:
        drop_trigger(database)
        create_trigger(database, "UPDATE", 0)
    plant.run_sync(sync_name, full=True)
    assert mirror.read_column("revision") == {1: 1, 2: 1}


@pytest.mark.parametrize("event", ["INSERT", "UPDATE"])
@pytest.mark.parametrize("condition", [":new.name > :old.name", ":new.revision <> :old.revision"])
def test_a_conditional_update_restores_a_value_that_is_altered_once(
    plant, source, database, event, condition
):
    mirror = create_mirror(plant, source, database, "INSERT")
    mirror.configure_sync(IdentifiedBy=["code"], UpdateWhen=condition)
    if event == "UPDATE":
        plant.run_sync("materials")
        drop_trigger(database)
        create_trigger(database, "UPDATE", "CASE WHEN new.name = old.name THEN 0 ELSE 100 END")
        source.execute("UPDATE materials SET name = 'second', revision = 2")
    assert plant.run_sync("materials").warning_messages == []
    assert mirror.read_column("revision") == dict(
        source.execute("SELECT code, revision FROM materials")
    )
    assert_nothing_is_written(plant, "materials")


def test_a_value_that_the_condition_protects_is_not_restored(plant, source, database):
    mirror = create_mirror(plant, source, database, "INSERT")
    mirror.configure_sync(IdentifiedBy=["code"], UpdateWhen=":new.revision > :old.revision")
    [warning] = plant.run_sync("materials").warning_messages
    assert "overwrites revision." in warning
    assert_nothing_is_written(plant, "materials")
    assert mirror.read_column("revision") == {1: 101, 2: 101}

    mirror.configure_sync(IdentifiedBy=["code"])
    plant.run_sync("materials", full=True)
    assert mirror.read_column("revision") == {1: 1, 2: 1}


def test_a_row_that_was_locked_since_its_write_is_not_restored(plant, sqlite, postgres):
    mirror = Mirror(plant, sqlite, postgres)
    mirror.create_tables("code int PRIMARY KEY, price int, locked int")
    mirror.configure_sync(
        IdentifiedBy=["code"], UpdateAllExcept=["locked"], UpdateWhen=":old.locked = 0"
    )
    postgres.execute(
        """CREATE FUNCTION lock_first_row() RETURNS trigger LANGUAGE plpgsql
           AS 'BEGIN new.price = 99; new.locked = (new.code = 1)::int; RETURN new; END';
           CREATE TRIGGER locks BEFORE INSERT ON materials
           FOR EACH ROW EXECUTE FUNCTION lock_first_row()"""
    )
    sqlite.execute("INSERT INTO materials VALUES (1, 5, 0), (2, 5, 0)")
    mirror.run_sync()
    assert mirror.read_column("price") == {1: 99, 2: 5}
