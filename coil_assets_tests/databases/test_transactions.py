"""No setting outlives a transaction, and a script's statements share one."""

from contextlib import closing

import psycopg
import pytest

from coil_assets.databases.sql.scripts import split_script
from coil_assets.databases.sql.statement import Statement
from coil_assets.databases.write_connection import RefusedRowsError, WriteConnection
from coil_assets_tests.databases.dialects import DATABASES
from coil_assets_tests.databases.reading import read
from coil_assets_tests.servers.pgbouncer import PgBouncerServer
from coil_assets_tests.servers.process import wait_until
from coil_assets_tests.tables.mirror import Mirror, get_counts

SESSION_STATE = """
    SELECT name, setting FROM pg_settings WHERE name <> 'application_name'
    UNION ALL SELECT name, statement FROM pg_prepared_statements
    UNION ALL SELECT relname, 'temporary' FROM pg_class WHERE relpersistence = 't'
    UNION ALL SELECT 'backend', pg_backend_pid()::text
"""


def open_target(plant, database):
    plant.write_config(database.build_connection_entry("target"))
    return WriteConnection(plant.configuration.get_connection("target"), plant.home)


def test_a_pooled_session_is_left_as_it_was_found(plant, postgres_server, postgres):
    postgres.execute(
        "CREATE SCHEMA ams; CREATE TABLE ams.materials AS "
        "SELECT '01' AS plant, n::text AS code, now() AS seen FROM generate_series(1, 50) n"
    )
    with PgBouncerServer(postgres_server) as pooler:
        pooled = pooler.wrap_database(postgres)
        pooled.connection_string += ";Search Path=ams;Timezone=Asia/Tokyo"
        mirror = Mirror(plant, pooled, pooled)
        mirror.configure_sync(
            Target={"ExternalConnectionId": "reporting", "Table": "copied"}, BatchSize=25
        )
        # Unlike a new client, this one does not make the pooler set anything back.
        with closing(psycopg.connect(pooled.url, autocommit=True, prepare_threshold=None)) as other:
            state = other.execute(SESSION_STATE).fetchall()
            assert plant.run_command("check").exit_code == 0
            assert get_counts(mirror.run_sync()) == {"inserted": 50}
            other.execute("UPDATE ams.materials SET seen = now()")
            assert get_counts(mirror.run_sync()) == {"updated": 50}
            assert other.execute(SESSION_STATE).fetchall() == state


def test_mysql_variables_are_restored_after_a_read_a_commit_and_a_rollback(plant, mariadb):
    mariadb.execute("CREATE TABLE t (n int PRIMARY KEY)")
    variables = "SHOW SESSION VARIABLES WHERE variable_name REGEXP 'timeout|mode|_time$|^tx_|zone'"
    expected = mariadb.execute(variables)
    with open_target(plant, mariadb) as target:
        insert = target.prepare_statement("INSERT INTO t VALUES (1)")
        with target.begin_transaction(repeatable_read=True):
            target.execute(insert, {})
            assert target.database.select_rows(variables) != expected
        assert target.database.select_rows(variables) == expected
        with pytest.raises(RefusedRowsError), target.begin_transaction():
            target.execute(insert, {})
        assert target.database.select_rows(variables) == expected
        assert read(target.source, "SELECT @@lock_wait_timeout").item() == 600
        assert target.source.database.select_rows(variables) == expected


@pytest.mark.parametrize("database", ["sqlite", "postgres", "mariadb"], indirect=True)
def test_the_statements_of_a_script_are_kept_or_undone_together(plant, database):
    database.execute("CREATE TABLE t (n int PRIMARY KEY, note varchar(9))")
    with open_target(plant, database) as target:
        script = target.prepare_statement(
            "INSERT INTO t VALUES (@first, 'a;b'); -- A comment; with a semicolon.\n"
            ";INSERT INTO t VALUES (@second, @note);"
        )
        with target.begin_transaction():
            assert target.execute(script, {"first": 1, "second": 2, "note": ";"}) == 2
        with pytest.raises(RefusedRowsError), target.begin_transaction():
            target.execute(script, {"first": 3, "second": 1, "note": ""})
    assert database.execute("SELECT * FROM t ORDER BY n") == [(1, "a;b"), (2, ";")]


@pytest.mark.parametrize("database", ["sqlite", "postgres", "mariadb"], indirect=True)
def test_a_trigger_with_two_statements_runs_both(plant, create_postgres, database):
    mirror = Mirror(plant, create_postgres(), database).create_tables()
    database.execute("CREATE TABLE audit (code varchar(20))")
    trigger = (
        "INSERT INTO audit VALUES (:new.code); "
        "UPDATE materials SET city = 'Logged' WHERE code = :new.code"
    )
    mirror.configure_sync(Triggers={"AfterInsert": trigger})
    mirror.add_rows("A")
    assert get_counts(mirror.run_sync()) == {"inserted": 1}
    assert (database.execute("SELECT * FROM audit"), mirror.read_column("city")) == (
        [("A",)],
        {"A": "Logged"},
    )


@pytest.mark.parametrize(
    ("database_type", "statements"),
    [
        ("PostgreSql", ["DO $$ BEGIN PERFORM 1; END $$", "BEGIN", "SELECT 1", "END"]),
        ("PostgreSql", ["CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2)", "SELECT 3"]),
        ("Sqlite", ["CREATE TRIGGER x DELETE ON t BEGIN SELECT CASE 1 WHEN 1 THEN 2 END; END"] * 2),
        ("MySql", ["BEGIN NOT ATOMIC IF 1 THEN DO 1; END IF; END", "DO 2"]),
        ("MySql", ["BEGIN NOT ATOMIC CASE 1 WHEN 1 THEN DO 1; END CASE; END", "DO 2"]),
        ("MySql", ["DO 1", "IF 1 THEN DO 1; DO 2; END IF"]),
        ("Oracle", ["DELETE FROM t", "BEGIN a; BEGIN b; END; END", "DECLARE n int; BEGIN c; END"]),
    ],
)  # fmt: skip
def test_a_block_is_one_statement(database_type, statements):
    syntax = DATABASES[database_type].syntax
    script = Statement.parse_unguarded(";\n".join(statements), syntax)
    assert [statement.parts for statement in split_script(script, syntax)] == [
        (text,) for text in statements
    ]


@pytest.mark.parametrize("database", ["postgres", "mariadb"], indirect=True)
def test_a_session_that_the_server_closed_while_idle_is_replaced(plant, database):
    database.execute("CREATE TABLE t (n int)")
    set_timeout, sessions = {
        "PostgreSql": (
            "SET idle_session_timeout = 400",
            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database()",
        ),
        "MySql": (
            "SET wait_timeout = 1",
            "SELECT 1 FROM information_schema.processlist WHERE db = DATABASE()",
        ),
    }[database.database_type]
    with open_target(plant, database) as target:
        with target.begin_transaction():
            target.execute(target.prepare_statement(set_timeout), {})
        wait_until(lambda: len(database.execute(sessions)) == 1)
        with target.begin_transaction():
            target.execute(target.prepare_statement("INSERT INTO t VALUES (1)"), {})
    assert database.execute("SELECT n FROM t") == [(1,)]
