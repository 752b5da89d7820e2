import stat
import sys
from threading import Event, Thread
from zipfile import ZipFile

import pytest

from coil_assets.services.dagster_client import get_up_lock
from coil_assets.store.opening import open_store
from coil_assets.store.repositories.epochs import get_store_epoch
from coil_assets_tests.erp import Erp, make_ids
from coil_assets_tests.plant import Plant
from coil_assets_tests.servers.database import create_sqlite_database
from coil_assets_tests.store.backups import run_postgres_tool
from coil_assets_tests.upgrade.test_release_1 import assert_same_rows, load_home

__all__ = ["load_home"]

USER_OBJECTS = """
    CREATE SCHEMA "Sales %"; CREATE EXTENSION citext;
    CREATE TYPE grade AS ENUM ('a', 'it''s'); CREATE TYPE pair AS (low int, high grade);
    CREATE DOMAIN positive AS numeric(9, 2) DEFAULT 1 CHECK (VALUE > 0);
    CREATE TABLE "Sales %".customers (
        id int GENERATED ALWAYS AS IDENTITY (START 5) PRIMARY KEY, "name :x" citext UNIQUE);
    CREATE TABLE orders (
        id serial PRIMARY KEY, customer int REFERENCES "Sales %".customers ON DELETE CASCADE,
        price positive, doubled numeric GENERATED ALWAYS AS (price * 2) STORED, grades grade[],
        range pair, document jsonb, image bytea, note text COLLATE "C" CHECK (note <> ''));
    CREATE INDEX orders_by_note ON orders (lower(note)) WHERE price > 1;
    CREATE TABLE events (day date NOT NULL, UNIQUE (day)) PARTITION BY RANGE (day);
    CREATE TABLE events_2026 PARTITION OF events FOR VALUES FROM ('2026-01-01') TO ('2027-01-01');
    CREATE FUNCTION mark_note() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN NEW.note := NEW.note || '!'; RETURN NEW; END $$;
    CREATE TRIGGER mark_note BEFORE INSERT ON orders FOR EACH ROW EXECUTE FUNCTION mark_note();
    CREATE VIEW low_coils WITH (security_barrier) AS SELECT coil_id FROM coils;
    CREATE FUNCTION list_low_coils() RETURNS SETOF low_coils LANGUAGE sql AS 'TABLE low_coils';
    CREATE MATERIALIZED VIEW totals AS SELECT id, note FROM orders GROUP BY id WITH DATA;
    ALTER TABLE orders ENABLE ROW LEVEL SECURITY; CREATE POLICY cheap ON orders USING (price < 5);
    GRANT SELECT ON coils TO pg_monitor; GRANT SELECT (id) ON orders TO PUBLIC;
    INSERT INTO "Sales %".customers ("name :x") VALUES ('Äcme');
    INSERT INTO orders (customer, grades, range, document, image, note)
        VALUES (5, '{a}', '(1,a)', '{"a": 1.10}', '\\x00ff', E'tab\\t line\\n\\\\.\\n');
    INSERT INTO events VALUES ('2026-05-01');
"""


@pytest.fixture
def backup_path(tmp_path):
    return tmp_path / "backup.zip"


def run_successfully(plant, *arguments):
    result = plant.run_command(*arguments)
    assert result.exit_code == 0, result.stderr
    return result


def read_epoch(plant):
    with open_store(plant.home) as store:
        return get_store_epoch(store)


def write_files(plant, files):
    for name, text in files.items():
        (plant.home.path / name).parent.mkdir(parents=True, exist_ok=True)
        (plant.home.path / name).write_text(text)


def test_a_restore_asks_first_starts_an_epoch_and_can_be_undone(erp, backup_path):
    plant = erp.plant
    erp.add_coils("A", "B")
    plant.run_sync()
    with open_store(plant.home) as store:
        store.execute("CREATE TABLE notes (note text)")
        store.execute("INSERT INTO notes VALUES ('same'), ('same'), (NULL)")
    history = plant.list_json("history")
    run_successfully(plant, "backup", backup_path)
    erp.add_coils("C")
    plant.run_sync()
    plant.query_store("DELETE FROM notes RETURNING note")
    erp.configure_sync("later")

    assert plant.run_command("restore", backup_path, input="n\n").exit_code == 1
    assert "--yes" in plant.run_command("restore", backup_path).stderr
    assert (list(plant.get_coils()), read_epoch(plant)) == (["A", "B", "C"], "")

    with open_store(plant.home) as idle_store:
        assert plant.run_command("restore", backup_path, input="y\n").exit_code == 0
        epoch = get_store_epoch(idle_store)
    assert plant.list_json("history") == history
    assert len(plant.query_store("SELECT * FROM notes")) == 3
    assert plant.run_sync().inserted == 1
    assert read_epoch(plant) == epoch != ""

    [kept_path] = (plant.home.data / "replaced").iterdir()
    run_successfully(plant, "restore", kept_path, "--yes")
    assert plant.query_store("SELECT * FROM notes") == []
    assert [sync.name for sync in plant.configuration.syncs] == ["later", "plant"]


def test_a_new_home_gets_the_modules_and_secrets_but_keeps_its_store(
    erp, backup_path, tmp_path, request
):
    plant = erp.plant
    erp.add_coils("A")
    plant.run_sync()
    modules = {
        "hooks.py": "from rules import x",
        "rules/x.py": "",
        "defs/a.py": "",
        "defs/q.sql": "",
    }
    write_files(plant, modules | {"venv/site.py": "", "export.csv": ""})
    with plant.home.dotenv.open("a") as dotenv:
        dotenv.write("ERP_PASSWORD='hunter22'")
    backup_path.touch(0o644)
    run_successfully(plant, "backup", backup_path)
    assert sys.platform == "win32" or stat.S_IMODE(backup_path.stat().st_mode) == 0o600
    with ZipFile(backup_path) as archive:
        names = {name[5:] for name in archive.namelist() if name.startswith("home/")}
    assert names == {*modules, "config/erp.json", "config/plant.json"}

    run_successfully(plant, "backup", backup_path, "--include-secrets")
    store_url = plant.store_url and request.getfixturevalue("create_postgres")().url
    new_plant = Plant(tmp_path / "new", store_url)
    new_plant.home.config.rmdir()
    run_successfully(new_plant, "restore", backup_path)
    assert new_plant.get_coils() == plant.get_coils()
    assert new_plant.home.get_variable("ERP_PASSWORD") == "hunter22"
    assert new_plant.home.get_variable("COIL_SYNC_STORE") == store_url
    assert (new_plant.home.path / "hooks.py").read_text() == modules["hooks.py"]
    assert new_plant.run_sync(full=True).unchanged == 1


def test_a_backup_is_one_snapshot_while_another_connection_writes(erp, backup_path):
    plant, stop_requested, has_committed = erp.plant, Event(), Event()

    def write_both_tables():
        with open_store(plant.home) as store:
            while not stop_requested.wait(0.001):
                with store.begin_transaction():
                    for table in ("a_first", "z_last"):
                        store.execute(f"INSERT INTO {table} VALUES (1)")
                has_committed.set()

    with open_store(plant.home) as store:
        for table in ("a_first", "z_last"):
            store.execute(f"CREATE TABLE {table} (value int)")
    writer = Thread(target=write_both_tables)
    writer.start()
    try:
        assert has_committed.wait(60)
        run_successfully(plant, "backup", backup_path)
    finally:
        stop_requested.set()
        writer.join()
    run_successfully(plant, "restore", backup_path, "--yes")
    assert (
        plant.query_store("SELECT * FROM a_first")
        == plant.query_store("SELECT * FROM z_last")
        != []
    )


def test_a_restore_is_refused_while_a_sync_or_up_runs(erp, backup_path):
    plant = erp.plant
    plant.run_sync()
    run_successfully(plant, "backup", backup_path)
    with open_store(plant.home) as store, store.acquire_lease("plant"):
        assert "plant is running" in plant.run_command("restore", backup_path, "--yes").stderr
    with get_up_lock(plant.home):
        assert "up' is running" in plant.run_command("restore", backup_path, "--yes").stderr
    assert read_epoch(plant) == ""


def test_a_backup_of_the_first_release_is_migrated(load_home):
    home, expected = load_home()
    backup_path = home.path / "backup.zip"
    for command in (f"backup {backup_path}", "status", f"restore {backup_path} --yes"):
        result = home.run_command(command)
        assert result.exit_code in (0, 3), result.stderr
    with ZipFile(backup_path) as archive:
        assert b'"revision": "0001"' in archive.read("manifest.json")
    assert_same_rows(home.read_list("history"), expected["lists"]["history"])


@pytest.mark.parametrize("damage", ["header", "pages", "emptied", "deleted"])
def test_a_damaged_sqlite_store_is_replaced_and_kept(plant, sqlite, backup_path, damage):
    Erp(sqlite, plant).add_coils(*make_ids(5))
    plant.run_sync()
    run_successfully(plant, "backup", backup_path)
    store_path = plant.home.data / "store.sqlite"
    content = store_path.read_bytes()
    store_path.unlink()
    prefix = {"header": b"x" * 100, "pages": content[: len(content) // 2]}.get(damage, b"")
    if damage != "deleted":
        store_path.write_bytes(prefix and prefix.ljust(len(content), b"x"))
    assert plant.run_command("backup", backup_path).exit_code != 0
    run_successfully(plant, "restore", backup_path, "--yes")
    assert len(plant.get_coils()) == 5
    kept_paths = list(plant.home.data.glob("replaced/*-damaged.sqlite"))
    assert len(kept_paths) == (damage != "deleted")


def test_pg_dump_sees_no_difference_in_a_users_objects(postgres, tmp_path, backup_path):
    def dump_database():
        path = tmp_path / "dump.sql"
        counters = ("counters", "coil_store_epoch", "coil_home_commits")
        exclusions = (f"--exclude-table-data={table}" for table in counters)
        run_postgres_tool("pg_dump", *exclusions, f"--file={path}", postgres.url)
        return [line for line in path.read_text("utf-8").splitlines() if "restrict" not in line]

    erp = Erp(create_sqlite_database(tmp_path / "erp.db"), Plant(tmp_path / "home", postgres.url))
    erp.add_coils("A")
    erp.plant.run_sync()
    postgres.execute(USER_OBJECTS)
    expected = dump_database()
    run_successfully(erp.plant, "backup", backup_path)
    postgres.execute("INSERT INTO orders (note) VALUES ('later'); CREATE TABLE later (id int)")
    run_successfully(erp.plant, "restore", backup_path, "--yes")
    assert dump_database() == expected


def test_a_postgresql_restore_changes_nothing_that_it_cannot_keep(
    create_postgres, tmp_path, backup_path
):
    store, other_database = create_postgres(), create_postgres()
    erp = Erp(create_sqlite_database(tmp_path / "erp.db"), Plant(tmp_path / "home", store.url))
    erp.plant.run_sync()
    run_successfully(erp.plant, "backup", backup_path)
    erp.add_coils("A")
    erp.plant.run_sync()
    store.execute("CREATE SCHEMA coil_sync_dagster; CREATE VIEW coil_sync_dagster.v AS TABLE coils")
    assert "Nothing was changed" in erp.plant.run_command("restore", backup_path, "--yes").stderr
    assert list(erp.plant.get_coils()) == ["A"]

    other_database.execute("CREATE TABLE invoices (id int)")
    for url, message in ((other_database.url, "but no store"), (None, "holds a PostgreSQL store")):
        plant = Plant(tmp_path / message, url)
        assert message in plant.run_command("restore", backup_path, "--yes").stderr


@pytest.mark.parametrize("name", ["data/store.sqlite", "config/backup.zip", "data"])
def test_a_backup_overwrites_only_a_backup(plant, sqlite, name):
    Erp(sqlite, plant).add_coils("A")
    plant.run_sync()
    assert plant.run_command("backup", plant.home.path / name).exit_code == 2
    assert list(plant.get_coils()) == ["A"]


def test_a_login_that_is_no_superuser_is_warned_of_another_owners_table(
    postgres, tmp_path, backup_path
):
    role = f"owner_{postgres.url.rpartition('/')[2]}"
    postgres.execute(
        f"""CREATE ROLE {role} LOGIN PASSWORD 'owner-secret'; GRANT ALL ON SCHEMA public TO {role};
            CREATE TABLE invoices (id int); INSERT INTO invoices VALUES (1)"""
    )
    url = f"postgresql://{role}:owner-secret@{postgres.url.rpartition('@')[2]}"
    erp = Erp(create_sqlite_database(tmp_path / "erp.db"), Plant(tmp_path / "home", url))
    erp.add_coils("A")
    erp.plant.run_sync()
    assert "omits invoices" in run_successfully(erp.plant, "backup", backup_path).stderr
    run_successfully(erp.plant, "restore", backup_path, "--yes")
    assert (list(erp.plant.get_coils()), postgres.execute("TABLE invoices")) == (["A"], [(1,)])


def test_a_dotenv_alone_is_not_replaced_unasked(plant, tmp_path, backup_path):
    plant.home.dotenv.write_text("ERP_PASSWORD=old\n")
    run_successfully(plant, "backup", backup_path, "--include-secrets")
    plant.home.dotenv.write_text("ERP_PASSWORD=new\n")
    assert plant.run_command("restore", backup_path).exit_code == 2
    assert plant.home.get_variable("ERP_PASSWORD") == "new"
