"""Any state that is valid in the source reaches a server that has the same constraints."""

from random import Random

import pytest

from coil_assets_tests.publishing.publisher import (
    add_job,
    configure_publication,
    list_statuses,
    read_items,
)
from coil_assets_tests.tables import random_edits

NODES = "CREATE TABLE nodes (id int PRIMARY KEY, parent_id int, slot int UNIQUE CHECK (slot < 900)"


def publish_tables(plant, source, server, keys_by_table):
    plant.write_config(source.build_connection_entry())
    tables = [
        {"ExternalConnectionId": "erp", "Table": name, "IdentifiedBy": keys}
        for name, keys in keys_by_table.items()
    ]
    configure_publication(plant, tables, dw=server)


def read_nodes(database):
    return database.execute("SELECT * FROM nodes ORDER BY id")


@pytest.fixture
def tree(plant, sqlite, server):
    """Roots 1 and 2, then 3 under 1, and 4 under 3."""
    sqlite.execute("CREATE TABLE nodes (id int, parent_id int, slot int)")
    sqlite.execute("INSERT INTO nodes VALUES (4, 3, 4), (3, 1, 3), (2, NULL, 2), (1, NULL, 1)")
    server.execute(f"{NODES}, FOREIGN KEY (parent_id) REFERENCES nodes (id) ON DELETE CASCADE)")
    publish_tables(plant, sqlite, server, {"nodes": "id"})
    assert plant.run_command("sync", "job").exit_code == 0
    return sqlite


def test_a_moved_row_keeps_its_child_when_its_old_parent_is_deleted(plant, tree, server):
    tree.execute("UPDATE nodes SET parent_id = 2 WHERE id = 3")
    tree.execute("DELETE FROM nodes WHERE id = 1")
    tree.execute("UPDATE nodes SET slot = 6 - slot WHERE id IN (2, 4)")
    assert plant.run_command("sync", "job").exit_code == 0
    assert read_nodes(server) == [(2, None, 4), (3, 2, 3), (4, 3, 2)]


def test_a_refused_row_fails_its_package_until_the_source_corrects_it(plant, tree, server):
    expected_nodes = read_nodes(server)
    tree.execute("DELETE FROM nodes WHERE id = 1")
    tree.execute("UPDATE nodes SET parent_id = 2, slot = 999 WHERE id = 3")
    tree.execute("INSERT INTO nodes VALUES (5, 4, 5)")
    assert plant.run_command("sync", "job").exit_code == 1
    assert list_statuses(plant) == ["Completed", "Pending", "Failed", "Blocked"]
    assert read_nodes(server) == expected_nodes
    tree.execute("UPDATE nodes SET slot = 1 WHERE id = 3")
    assert plant.run_command("sync", "job").exit_code == 0
    assert read_nodes(server) == read_nodes(tree)


def test_no_cascade_deletes_a_row_that_the_source_still_has(plant, tree, server):
    tree.execute("DELETE FROM nodes WHERE id = 3")
    result = plant.run_command("sync", "job")
    assert (result.exit_code, "would cascade to the row 4" in result.stderr) == (1, True)
    assert len(read_nodes(server)) == 4


@pytest.mark.parametrize("action", ["CASCADE", "RESTRICT"])
def test_random_valid_edits_converge(plant, sqlite, server, action):
    random_edits.create_schema(sqlite)
    random_edits.create_schema(server, action)
    publish_tables(plant, sqlite, server, random_edits.KEYS)
    add_job(plant, "process", SynchronizationType="PROCESSCHANGES")
    random, state = Random(f"publishing {action}"), None
    for _ in range(6):
        # Packages of several runs may be waiting.
        for job in ["process"] * random.randrange(2) + ["job"]:
            state = random_edits.generate_state(random, state)
            random_edits.write_state(sqlite, state)
            plant.run_sync(job, confirm_purge=True)
        assert random_edits.read_state(server) == state
    assert plant.run_sync("job", full=True).changed == 0


def test_a_created_table_tells_similar_keys_apart(publisher, mariadb):
    publisher.configure_publishing(dw=mariadb)
    publisher.source.insert_rows("items", [{"code": code} for code in ("a", "A", "x", "x ")])
    assert publisher.plant.run_command("sync", "job", "--full").exit_code == 0
    assert publisher.is_copied_to(mariadb)


@pytest.mark.parametrize("constraint", ["", "UNIQUE"], ids=["unordered", "ordered"])
def test_keys_that_a_table_cannot_tell_apart_are_rejected_by_name(publisher, mariadb, constraint):
    plant = publisher.plant
    mariadb.execute(f"CREATE TABLE items (code varchar(9) PRIMARY KEY, qty int {constraint})")
    publisher.configure_publishing(dw=mariadb)
    publisher.set_quantities(a=1)
    publisher.run_job()
    publisher.set_quantities(**{"A": 2, "x": 3, "x ": 4, "other": 5})
    assert plant.run_command("sync", "job").exit_code == 3
    assert read_items(mariadb) == [("a", 1), ("other", 5)]
    assert {row["key"] for row in plant.list_json("rejects")} == {
        f'items on dw {{"code":"{code}"}}' for code in ("a", "A", "x", "x ")
    }
    publisher.delete_items("a", "x ")
    assert plant.run_command("sync", "job").exit_code == 0
    assert [quantity for _, quantity in read_items(mariadb)] == [2, 5, 3]
