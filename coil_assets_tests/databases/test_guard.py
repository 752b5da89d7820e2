from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coil_assets.databases.sql.statement import Statement
from coil_assets.errors import ConfigError
from coil_assets_tests.databases.dialects import (
    DATABASES,
    database_types,
    draw_inert_expression,
    sql_fragments,
)

WRITES = ["DELETE FROM t", "UPDATE t SET a = 1", "INSERT INTO t VALUES (1)"]
gaps = st.sampled_from([" ", "\n", "\t", "\r\n", "/**/", " /* ' */ ", " -- '\n"])


def parse_select(database_type, sql):
    return Statement.parse_select(sql, DATABASES[database_type].syntax)


@given(database_types, st.data())
def test_nothing_in_a_string_a_name_or_a_comment_is_refused(database_type, data):
    items = data.draw(st.lists(draw_inert_expression(database_type), min_size=1, max_size=4))
    sql = f"SELECT {', '.join(items)} FROM t"
    assert parse_select(database_type, sql).parts == (sql,)


@given(
    database_types,
    st.sampled_from(WRITES),
    gaps,
    st.sampled_from([str.lower, str.title]),
    st.data(),
)
def test_a_write_is_refused_wherever_it_stands(database_type, write, gap, case, data):
    harmless, write = data.draw(draw_inert_expression(database_type)), case(write).replace(" ", gap)
    for sql in (
        write,
        f"SELECT {harmless} FROM t;{gap}{write}",
        f"SELECT {harmless} FROM t{gap}{write}",
        f"WITH gone AS ({write}) SELECT {harmless} FROM gone",
        f"SELECT {harmless}{gap}INTO{gap}copy FROM t",
        f"SELECT {harmless} FROM t FOR{gap}UPDATE",
    ):
        with pytest.raises(ConfigError, match="only one SELECT"):
            parse_select(database_type, sql)


@given(database_types, sql_fragments | st.text(max_size=30))
def test_any_text_is_either_refused_with_a_message_or_kept(database_type, text):
    with suppress(ConfigError):
        parts = parse_select(database_type, f"SELECT {text}").parts
        assert f"SELECT {text}".startswith("".join(getattr(p, "text", p) for p in parts))


@pytest.mark.parametrize(
    ("database_type", "sql"),
    [
        ("SqlServer", "SELECT 1 EXEC('DROP TABLE t')"),
        ("SqlServer", "SELECT 1delete FROM t"),
        ("SqlServer", "SELECT 1.e2drop TABLE t"),
        ("SqlServer", "SELECT 1 SELECT 2"),
        (
            "SqlServer",
            "SELECT 1 MERGE t USING s ON 1=0 WHEN NOT MATCHED THEN INSERT (a) VALUES (1)",
        ),
        ("SqlServer", "SELECT 1 WAITFOR DELAY '01:00'"),
        ("SqlServer", "SELECT 1 TRUNCATE TABLE t"),
        ("SqlServer", "SELECT 1 DISABLE TRIGGER ALL ON t"),
        ("SqlServer", "SELECT * FROM OPENQUERY(other, 'DELETE FROM t')"),
        ("SqlServer", "SELECT * FROM OPENROWSET('a', 'b', 'c')"),
        ("SqlServer", "SELECT * FROM t WITH (ROWLOCK, UPDLOCK)"),
        ("SqlServer", "SELECT * FROM t (TABLOCKX)"),
        ("SqlServer", "SELECT NEXT VALUE FOR s"),
        ("MySql", "SELECT 1 /*!50000 INTO OUTFILE 'x' */"),
        ("MySql", "SELECT 1 --1 INTO OUTFILE 'x'"),
        ("MySql", "SELECT * FROM t LOCK IN SHARE MODE"),
        ("MySql", "SELECT GET_LOCK('a', 9)"),
        ("PostgreSql", "SELECT nextval('s')"),
        ("PostgreSql", "SELECT * FROM t FOR NO KEY UPDATE"),
        ("PostgreSql", "SELECT 1) TO STDOUT --"),
        ("Oracle", "SELECT s.NEXTVAL FROM dual"),
        ("Db2", "SELECT * FROM FINAL TABLE (INSERT INTO t VALUES (1))"),
        ("Db2", "SELECT * FROM t WITH RS USE AND KEEP EXCLUSIVE LOCKS"),
        ("Sqlite", "PRAGMA journal_mode = off"),
        ("Sqlite", "-- nothing"),
    ],
)
def test_each_databases_own_ways_to_write_or_lock_are_refused(database_type, sql):
    with pytest.raises(ConfigError):
        parse_select(database_type, sql)


@pytest.mark.parametrize(
    ("database_type", "sql"),
    [
        ("SqlServer", ";WITH c AS (SELECT TOP 5 * FROM t WITH (NOLOCK)) SELECT * FROM c;"),
        ("SqlServer", "SELECT IIF(a = 1, [Open], 0) FROM t UNION ALL SELECT 1 OPTION (MAXDOP 1)"),
        ("SqlServer", "SELECT CASE WHEN a = 1 THEN 2 END FROM t ORDER BY 1 OFFSET 0 ROWS"),
        ("MySql", "SELECT /*+ NO_ICP(t) */ INSERT(a, 1, 2, 'x'), t.update FROM t"),
        ("PostgreSql", "(SELECT a::text FROM t) UNION (SELECT tags @> '{a}' FROM u)"),
        ("Oracle", 'SELECT * FROM a@link, "b"@link WHERE a.x = b.x(+)'),
        ("Db2", "SELECT * FROM LIB/COILS FOR READ ONLY WITH UR"),
    ],
)
def test_each_databases_own_ways_to_read_are_accepted(database_type, sql):
    assert parse_select(database_type, sql).parts == (sql.strip(";"),)
