"""Writes through FreeTDS and Microsoft's driver, with the replies that Microsoft documents."""

import re
import time
from datetime import datetime

import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pysqlbridge.tds.result import Column, Integer, QueryError, QueryResult

from coil_assets.databases.tables.catalog import design_table, find_table
from coil_assets.databases.write_connection import RefusedRowsError, WriteConnection
from coil_assets.errors import CoilSyncError, ConfigError, DatabaseError
from coil_assets_tests.queues.staging import MARK_BY_CLAIM
from coil_assets_tests.servers.tds import FailingRows, Message, Replies, RowCounts
from coil_assets_tests.tables.mirror import COLUMNS, Mirror, get_counts

ROLLED_BACK = QueryError(
    "The transaction ended in the trigger. The batch has been aborted.", number=3609
)
ROWS = QueryResult([Column("n", Integer(4))], [[1], [2]])


@pytest.fixture(params=["FreeTDS", "Microsoft"])
def database(sql_server, request):
    return sql_server.get_database(request.param)


@pytest.fixture
def target(plant, database):
    plant.write_config(database.build_connection_entry())
    with WriteConnection(plant.configuration.get_connection("erp"), plant.home) as connection:
        yield connection


@pytest.fixture
def mirror(plant, sqlite, database):
    created = Mirror(plant, sqlite, database).create_tables(COLUMNS)
    created.add_rows("A", "B", "C")
    return created


@pytest.fixture
def queue(plant, sql_server, database):
    """Configures a reader of two new rows."""
    sql_server.create_table("staged", "tedi_row_id int, tedi_status varchar(20)")
    for row_id in (1, 2):
        sql_server.upsert_row("staged", tedi_row_id=row_id, tedi_status="new")

    def configure_reader(post_read):
        settings = {
            "datasource.name": "erp",
            "pre.read.update.sql": "UPDATE TOP (9) staged SET tedi_status = :p1 "
            "WHERE tedi_status = 'new'",
            "read.sql": "SELECT tedi_row_id FROM staged WHERE tedi_status = :p1",
            "post.read.update.sql": post_read,
            "output.folder": str(plant.home.path / "out"),
        }
        entry = {"id": "in", "type": "QueueReader", "settings": settings}
        plant.write_config(database.build_connection_entry(), entry)

    return configure_reader


def add_audit_count(reply, _):
    """As a trigger without SET NOCOUNT ON that writes five rows elsewhere."""
    return RowCounts([5, *reply.counts])


def roll_back_on(value):
    def fire_trigger(reply, parameters):
        return RowCounts([1], ROLLED_BACK) if value in parameters.values() else reply

    return fire_trigger


def execute_script(target, sql, **values):
    with target.begin_transaction():
        return target.execute(target.prepare_statement(sql), values)


def insert_page(target, name, page):
    table = find_table(target, name, [page.columns[0]])
    with target.begin_transaction():
        table.insert_rows(table.cast_exact(page))


@pytest.mark.parametrize("statement", ["INSERT", "UPDATE"])
def test_a_write_that_a_trigger_rolled_back_is_not_logged(sql_server, mirror, statement):
    if statement == "UPDATE":
        mirror.run_sync()
        mirror.source.execute("UPDATE materials SET name = 'Painted'")
    sql_server.triggers[f"^{statement}"] = roll_back_on("B")

    with pytest.raises(DatabaseError, match=r"01\|B.*ended in the trigger"):
        mirror.run_sync()

    assert (statement[0], "01|B") not in mirror.list_log()
    sql_server.triggers.clear()
    mirror.run_sync()
    assert mirror.read_column() == dict(mirror.source.execute("SELECT code, name FROM materials"))
    assert mirror.list_log().count((statement[0], "01|B")) == 1


def test_a_triggers_row_count_is_not_taken_for_the_statements(sql_server, mirror):
    sql_server.triggers["^(INSERT|UPDATE)"] = add_audit_count
    mirror.run_sync()
    mirror.source.execute("UPDATE materials SET name = 'Painted' WHERE code = 'A'")
    assert get_counts(mirror.run_sync()) == {"updated": 1}


def test_a_post_read_that_a_trigger_rolled_back_fails_the_run(plant, sql_server, queue):
    queue(f"{MARK_BY_CLAIM} AND tedi_row_id = :p3")
    sql_server.triggers["id IN"] = roll_back_on(2)
    with pytest.raises(CoilSyncError, match=r"post\.read\.update\.sql.*ended in the trigger"):
        plant.run_sync("in")


def test_a_post_read_that_marked_nothing_fails_despite_a_trigger(plant, sql_server, queue):
    queue(f"{MARK_BY_CLAIM} AND tedi_row_id = :p3 + 100")
    sql_server.triggers["^UPDATE"] = add_audit_count
    with pytest.raises(CoilSyncError, match=r"post\.read\.update\.sql"):
        plant.run_sync("in")


@pytest.mark.parametrize("separator", [" ", ";", "; -- DELETE ?\n;"])
def test_a_script_counts_the_rows_of_its_statements_and_not_a_triggers(
    sql_server, target, database, separator
):
    sql_server.create_table("t", "n int")
    sql_server.triggers["^(INSERT|UPDATE|DELETE)"] = add_audit_count
    statements = [
        "INSERT INTO t (n) VALUES (@a), (@b)",
        "UPDATE t SET n = @c WHERE n = @a",
        "DELETE FROM t WHERE n = 99",
    ]
    assert execute_script(target, separator.join(statements), a=1, b=2, c=3) == 3
    assert database.execute("SELECT n FROM t") == [(3,), (2,)]


def test_a_post_read_script_that_marked_nothing_fails_despite_a_trigger(plant, sql_server, queue):
    queue(f"{MARK_BY_CLAIM} AND tedi_row_id = :p3 + 100; DELETE FROM staged WHERE 1 = 0")
    sql_server.triggers["^UPDATE"] = add_audit_count
    with pytest.raises(CoilSyncError, match=r"post\.read\.update\.sql marked 0"):
        plant.run_sync("in")


@pytest.mark.parametrize(
    ("sql", "reply_counts", "expected"),
    [
        ("UPDATE a SET n = 1 IF @@ROWCOUNT = 0 INSERT a VALUES (1)", [5, 1], -1),
        ("UPDATE a SET n = 1; INSERT b VALUES (SCOPE_IDENTITY())", [0, 0], 0),
        ("UPDATE a SET n = 1 SET ROWCOUNT 1 DELETE b", [2], 2),
        ("IF 1 = 1 UPDATE a SET n = 1", [5, 2], 2),
        ("WHILE 1 = 1 DELETE TOP (5) a", [5, 2], -1),
        ("EXEC mark_rows", [5, 2], -1),
        ("WITH c AS (SELECT 1 n) UPDATE a SET n = 1 FROM a INNER MERGE JOIN c ON 1 = 1", [5, 2], 2),
    ],
)
def test_dependent_statements_stay_one_batch_whose_count_is_exact_or_unknown(
    sql_server, target, sql, reply_counts, expected
):
    sql_server.scripted[f"^{re.escape(sql)};?$"] = lambda: RowCounts(reply_counts)
    assert execute_script(target, sql) == expected


def test_a_merge_keeps_its_semicolon(sql_server, target):
    merge = "MERGE a USING b ON 1 = 1 WHEN MATCHED THEN DELETE;"
    sql_server.scripted[f"^{merge}$"] = lambda: RowCounts([5, 2])
    assert execute_script(target, merge) == 2
    assert execute_script(target, merge * 2) == 4


@pytest.mark.parametrize(
    "failure",
    [
        RowCounts([], ROLLED_BACK),
        RowCounts([1], ROLLED_BACK),
        FailingRows(ROWS, ROLLED_BACK),
        Message(ROLLED_BACK, 1),
    ],
    ids=["alone", "after a count", "among rows", "before a count"],
)
@pytest.mark.parametrize("argument", ["1", "@n"])
def test_an_error_anywhere_in_a_reply_fails_the_script(sql_server, target, failure, argument):
    results = st.lists(st.sampled_from([RowCounts([0]), RowCounts([5]), ROWS]), max_size=3)

    @settings(max_examples=8)
    @given(results, results)
    @example([ROWS], [])
    def check_reply(earlier, later):
        sql_server.scripted["^IF 1"] = lambda: Replies([*earlier, failure, *later])
        with pytest.raises(RefusedRowsError, match="ended in the trigger"):
            execute_script(target, f"IF 1 = {argument} DELETE a DELETE b", n=1)

    check_reply()


@pytest.mark.parametrize(
    "sql",
    [
        "BEGIN TRY DELETE audit END TRY BEGIN CATCH INSERT errors VALUES (@n) END CATCH",
        "IF @n = 1 ROLLBACK -- audit\nDELETE b",
        "EXEC audit @n",
        "dbo.audit",
    ],
)
def test_a_rollback_that_a_script_hides_fails_the_transaction(sql_server, target, database, sql):
    sql_server.create_table("t", "n int")
    sql_server.scripted["audit"] = lambda: RowCounts([1])

    def insert_and_audit():
        with target.begin_transaction():
            for text in ("INSERT INTO t (n) VALUES (1)", sql):
                target.execute(target.prepare_statement(text), {"n": 1})

    insert_and_audit()
    sql_server.silent_rollbacks.append("audit")
    with pytest.raises(RefusedRowsError, match="ROLLBACK ended the transaction"):
        insert_and_audit()
    assert database.execute("SELECT n FROM t") == [(1,)]


def test_a_statement_may_outlast_the_connections_timeout(plant, sql_server, database):
    sql_server.scripted["slow"] = lambda: time.sleep(2.5) or RowCounts([3])
    plant.write_config(database.build_connection_entry(CommandTimeout="00:00:02"))
    with WriteConnection(plant.configuration.get_connection("erp"), plant.home) as target:
        target.call(lambda _: None, seconds=60)
        assert target.execute(target.prepare_statement("DELETE FROM slow"), {}, seconds=60) == 3


def test_a_statement_that_times_out_is_cancelled(sql_server, target):
    target.call(lambda _: None)
    sql_server.scripted["slow"] = lambda: time.sleep(2) or RowCounts([3])
    with pytest.raises(DatabaseError, match=r"(?i)no answer|timeout"):
        target.execute(target.prepare_statement("DELETE FROM slow"), {}, seconds=1)
    assert sql_server.cancellation.wait(30)


def test_the_sources_numbers_go_into_an_identity_column(sql_server, target, database):
    sql_server.create_table("t", "id int IDENTITY, code nvarchar(9)")
    insert_page(target, "dbo.t", pl.DataFrame({"id": [7, 8], "code": ["A", None]}))
    assert database.execute("SELECT * FROM t") == [(7, "A"), (8, None)]
    assert "SET IDENTITY_INSERT dbo.t OFF" in [sql for sql, _, _ in sql_server.received]


def test_no_insert_has_more_parameters_than_the_server_takes(sql_server, target):
    sql_server.create_table("t", "a int, b int, c int")
    insert_page(target, "t", pl.DataFrame(dict.fromkeys("abc", range(800))))
    assert len(sql_server.tables["t"].rows) == 800
    # sp_prepexec takes three of the 2,100 for itself.
    assert max(len(values) for _, _, values in sql_server.received) <= 2097


def test_a_null_is_bound_with_a_type_that_its_column_takes(sql_server, target):
    sql_server.create_table("t", "id int, raw varbinary(9), seen datetime2")
    insert_page(target, "t", pl.DataFrame({"id": [1], "raw": [None], "seen": [None]}))
    [declared] = [types for sql, types, _ in sql_server.received if sql.startswith("INSERT")]
    _, _, raw_type, seen_type = declared.lower().split("@")
    assert ("binary" in raw_type, "char" in seen_type) == (True, True)


@pytest.mark.parametrize(
    ("declaration", "value", "reason"),
    [
        ("datetime2(3)", datetime(2020, 1, 1, microsecond=1500), "would be rounded"),
        ("varchar(9)", "Łódź", "does not fit"),
    ],
)
def test_a_value_that_the_server_would_alter_is_refused(
    sql_server, target, declaration, value, reason
):
    sql_server.create_table("t", f"v {declaration}")
    with pytest.raises(RefusedRowsError, match=reason):
        insert_page(target, "t", pl.DataFrame({"v": [value]}))


def test_a_computed_column_is_left_to_the_server(sql_server, target, database):
    sql_server.create_table("t", "code varchar(9), twice int AS (2)")
    insert_page(target, "t", pl.DataFrame({"code": ["Müller"], "twice": [4]}))
    assert database.execute("SELECT code FROM t") == [("Müller",)]


def test_a_reserved_word_can_name_a_column(target, database):
    page = pl.DataFrame({"try_convert": ["A"]})
    design_table(target, "t", page.columns, [page]).create_table()
    insert_page(target, "t", page)
    assert database.execute("SELECT * FROM t") == [("A",)]


def test_a_synonym_is_followed_within_its_database(sql_server, target, database):
    sql_server.create_table("base", "n int")
    sql_server.synonyms |= {"near": "[dbo].[base]", "far": "[other].[dbo].[base]"}
    insert_page(target, "near", pl.DataFrame({"n": [1]}))
    assert database.execute("SELECT n FROM base") == [(1,)]
    with pytest.raises(ConfigError, match=r"synonym for \[other\]"):
        find_table(target, "far", ["n"])
