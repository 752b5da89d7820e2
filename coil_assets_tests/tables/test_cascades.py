"""A delete does not cascade to a table outside the sync, unless `CascadeDeletes` is set."""

import pytest

from coil_assets_tests.publishing.publisher import configure_publication
from coil_assets_tests.tables.mirror import configure_table_set, get_counts

on_each_server = pytest.mark.parametrize("database", ["postgres", "mariadb"], indirect=True)


def create_tables(source, target, action="CASCADE"):
    """Customer 1 has order 1, which has two notes. Customer 2 has order 2, which has none."""
    for database in (source, target):
        database.execute("CREATE TABLE customers (id int PRIMARY KEY)")
        database.execute("CREATE TABLE orders (id int PRIMARY KEY, customer_id int)")
        database.execute("CREATE TABLE notes (id int PRIMARY KEY, order_id int)")
        database.execute("INSERT INTO customers VALUES (1), (2), (3)")
        database.execute("INSERT INTO orders VALUES (1, 1), (2, 2), (3, 3)")
        database.execute("INSERT INTO notes VALUES (1, 1), (2, 1)")
    target.execute(
        "ALTER TABLE orders ADD FOREIGN KEY (customer_id) REFERENCES customers (id) "
        "ON DELETE CASCADE"
    )
    target.execute(
        f"ALTER TABLE notes ADD FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE {action}"
    )


def read_rows(database, table):
    return database.execute(f"SELECT * FROM {table} ORDER BY id")


@pytest.mark.parametrize("action", ["CASCADE", "SET NULL"])
@on_each_server
def test_a_delete_waits_until_another_sync_has_moved_its_children(plant, sqlite, database, action):
    create_tables(sqlite, database, action)
    sqlite.execute("DELETE FROM customers WHERE id < 3")
    sqlite.execute("DELETE FROM orders WHERE id < 3")
    sqlite.execute("INSERT INTO orders VALUES (4, 3)")
    sqlite.execute("DELETE FROM notes WHERE id = 1")
    sqlite.execute("UPDATE notes SET order_id = 4")
    configure_table_set(plant, sqlite, database, Tables=["customers", "orders"])

    assert plant.run_command("sync", "tables").exit_code == 3
    assert read_rows(database, "notes") == [(1, 1), (2, 1)]
    assert read_rows(database, "orders") == [(1, 1), (3, 3), (4, 3)]
    reasons = {reject["key"]: reject["reasons"] for reject in plant.list_json("rejects")}
    assert reasons.keys() == {"customers 1", "orders 1"}
    assert "cascade to rows of notes" in reasons["orders 1"]

    for tables in (["notes"], ["customers", "orders"]):
        configure_table_set(plant, sqlite, database, Tables=tables)
        assert plant.run_command("sync", "tables").exit_code == 0
    for table in ("customers", "orders", "notes"):
        assert read_rows(database, table) == read_rows(sqlite, table)


@on_each_server
def test_the_setting_lets_a_delete_cascade(plant, sqlite, database):
    create_tables(sqlite, database)
    sqlite.execute("DELETE FROM orders WHERE id = 1")
    for is_allowed, expected in ((False, {"rejected": 1}), (True, {"deleted": 1})):
        configure_table_set(plant, sqlite, database, Tables=["orders"], CascadeDeletes=is_allowed)
        assert get_counts(plant.run_sync()) == expected
    assert read_rows(database, "notes") == plant.list_json("rejects") == []


@on_each_server
def test_a_published_deletion_does_not_cascade_to_another_table(plant, sqlite, database):
    create_tables(sqlite, database)
    plant.write_config(sqlite.build_connection_entry())
    tables = [{"ExternalConnectionId": "erp", "Table": "orders", "IdentifiedBy": "id"}]
    configure_publication(plant, tables, dw=database)
    plant.run_sync("job")
    sqlite.execute("DELETE FROM orders WHERE id = 1")
    result = plant.run_command("sync", "job")
    assert (result.exit_code, "cascade to rows of notes" in result.stderr) == (1, True)
    assert len(read_rows(database, "notes")) == 2

    configure_publication(plant, tables, dw=(database, {"CascadeDeletes": True}))
    assert plant.run_command("sync", "job").exit_code == 0
    assert read_rows(database, "notes") == []


def test_a_delete_waits_until_the_login_can_read_the_child_table(plant, sqlite, postgres):
    create_tables(sqlite, postgres)
    [(name,)] = postgres.execute("SELECT current_database()")
    role = f"{name}_writer"
    postgres.execute(
        f"""CREATE ROLE {role}; GRANT ALL ON orders TO {role};
            ALTER DATABASE {name} SET role = {role}"""
    )
    sqlite.execute("UPDATE orders SET id = 4 WHERE id = 2")
    configure_table_set(plant, sqlite, postgres, Tables=["orders"])
    assert get_counts(plant.run_sync()) == {"inserted": 1, "rejected": 1}
    assert "Grant it SELECT" in plant.list_json("rejects")[0]["reasons"]

    postgres.execute(f"SET ROLE NONE; GRANT SELECT ON notes TO {role}")
    assert get_counts(plant.run_sync()) == {"deleted": 1}


@pytest.mark.parametrize("tables", [["orders"], ["orders", "notes"]], ids=["outside", "inside"])
@pytest.mark.parametrize("sync_name", ["tables", "job"])
def test_a_delete_waits_while_a_policy_may_hide_its_children(
    plant, sqlite, postgres, tables, sync_name
):
    create_tables(sqlite, postgres)
    sqlite.execute("DELETE FROM notes")
    [(name,)] = postgres.execute("SELECT current_database()")
    role = f"{name}_writer"
    postgres.execute(
        f"""CREATE ROLE {role}; GRANT ALL ON orders, notes TO {role};
            ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
            CREATE POLICY visible ON notes USING (id > 2);
            ALTER DATABASE {name} SET role = {role}"""
    )
    configure_table_set(plant, sqlite, postgres, Tables=tables)
    sources = [{"ExternalConnectionId": "erp", "Table": t, "IdentifiedBy": "id"} for t in tables]
    configure_publication(plant, sources, reporting=postgres)
    plant.run_sync(sync_name)
    sqlite.execute("DELETE FROM orders WHERE id = 1")
    result = plant.run_command("sync", sync_name)
    assert result.exit_code != 0
    assert "row-level security" in result.output + str(plant.list_json("rejects"))
    postgres.execute("SET ROLE NONE; ALTER TABLE notes DISABLE ROW LEVEL SECURITY")
    assert read_rows(postgres, "notes") == [(1, 1), (2, 1)]
