"""PostgreSQL's `numeric` and `jsonb` give each number a scale of its own: 1.50 is not 1.5."""

import json

import pytest

from coil_assets.databases.tables.table import Table
from coil_assets.destinations.table.journal import JournalCommit
from coil_assets_tests.publishing.publisher import configure_publication, list_statuses
from coil_assets_tests.queues.staging import Staging
from coil_assets_tests.tables.mirror import Mirror, get_counts

COLUMNS = "code numeric, amount numeric, document jsonb"


def set_amount(database, text):
    database.execute(f"UPDATE materials SET amount = {text}, document = '[{text}]'")


def read_text(database):
    return database.execute("SELECT code::text, amount::text, document::text FROM materials")


@pytest.mark.parametrize("sync_name", ["materials", "job"])
def test_a_change_of_only_the_scale_is_copied_once(plant, create_postgres, sync_name):
    source, target = create_postgres(), create_postgres()
    Mirror(plant, source, target).create_tables(COLUMNS).configure_sync(IdentifiedBy=["code"])
    table = {"ExternalConnectionId": "erp", "Table": "materials", "IdentifiedBy": "code"}
    configure_publication(plant, [table], reporting=target)
    source.execute("INSERT INTO materials (code) VALUES (10)")
    for text in ("1.50", "1.5", "1.5000", "0.0", "100"):
        set_amount(source, text)
        assert plant.run_sync(sync_name).changed == 1
        assert read_text(target) == [("10", text, f"[{text}]")]
        statuses = list_statuses(plant)
        assert plant.run_sync(sync_name, full=True).changed == 0
        assert list_statuses(plant) == statuses


def test_a_key_arrives_with_its_scale_and_matches_without_it(plant, create_postgres):
    source, target = create_postgres(), create_postgres()
    mirror = Mirror(plant, source, target).create_tables(COLUMNS)
    mirror.configure_sync(IdentifiedBy=["code", "document"], Actions=["insert", "update", "delete"])
    source.execute("INSERT INTO materials VALUES (1.50, 1, '[2.0]')")
    mirror.run_sync()
    source.execute("UPDATE materials SET code = 1.5, amount = 2, document = '[2]'")
    assert [get_counts(mirror.run_sync()) for _ in range(2)] == [{"updated": 1}, {}]
    assert read_text(target) == [("1.50", "2", "[2.0]")]


@pytest.mark.parametrize(
    ("database", "declaration", "expected", "update_count"),
    [
        ("mariadb", "decimal(8, 3)", "1.500", 0),
        ("mariadb", "decimal(8, 1)", "1.5", 0),
        ("mariadb", "decimal(65, 2)", "1.50", 0),
        ("mariadb", "double", "1.5", 0),
        ("mariadb", "json", "1.500", 1),
        ("sqlite", "numeric", "1.5", 0),
        ("sqlite", "text", "1.500", 1),
    ],
    indirect=["database"],
)
def test_another_type_is_written_only_if_it_holds_the_scale(
    plant, postgres, database, declaration, expected, update_count
):
    mirror = Mirror(plant, postgres, database)
    mirror.create_tables(COLUMNS, f"code varchar(9), amount {declaration}, document json")
    mirror.configure_sync(IdentifiedBy=["code"])
    postgres.execute("INSERT INTO materials VALUES (1.0, 1.50, '[1.50]')")
    assert [mirror.run_sync().changed for _ in range(2)] == [1, 0]
    postgres.execute("UPDATE materials SET code = 1.00, amount = 1.500")
    assert [mirror.run_sync().changed for _ in range(2)] == [update_count, 0]
    assert mirror.read_column("CAST(amount AS char)") == {"1": expected}
    assert mirror.read_column("document") == {"1": "[1.50]"}


def test_a_declared_scale_arrives_in_a_column_without_one(plant, mariadb, postgres):
    mirror = Mirror(plant, mariadb, postgres)
    mirror.create_tables("code int, amount decimal(8, 2), document json", COLUMNS)
    mirror.configure_sync(IdentifiedBy=["code"])
    mariadb.execute("INSERT INTO materials VALUES (1, 9.5, '[1.50, 1.50e1, 1e2, -0.0]')")
    assert [mirror.run_sync().changed for _ in range(2)] == [1, 0]
    assert read_text(postgres) == [("1", "9.50", "[1.50, 15.0, 100, 0.0]")]


@pytest.mark.parametrize(
    ("owner", "method"), [(Table, "update_rows"), (JournalCommit, "log_written_entries")]
)
def test_an_interrupted_change_of_scale_is_logged_once(
    plant, create_postgres, owner, method, monkeypatch
):
    mirror = Mirror(plant, create_postgres(), create_postgres()).create_tables(COLUMNS)
    mirror.configure_sync(IdentifiedBy=["code"])
    mirror.source.execute("INSERT INTO materials VALUES (1, 1.50)")
    mirror.run_sync()
    mirror.source.execute("UPDATE materials SET amount = 1.500")
    with monkeypatch.context() as patch:
        patch.delattr(owner, method)
        with pytest.raises(AttributeError):
            mirror.run_sync()
    mirror.run_sync()
    assert [entry["new"]["amount"] for entry in plant.list_json("history")] == ["1.50", "1.500"]


def test_merged_keys_match_whatever_their_scale(plant, postgres, sqlite):
    postgres.execute("CREATE TABLE materials AS SELECT 1.50 AS code, 2.50 AS amount")
    mirror = Mirror(plant, postgres, sqlite)
    queries = ["SELECT * FROM materials", "SELECT 1.5 AS code, 'Gary' AS city"]
    sources = [{"ExternalConnectionId": "erp", "SelectStatement": query} for query in queries]
    mirror.configure_sync(IdentifiedBy=["code"], Source=sources)
    assert [mirror.run_sync().changed for _ in range(2)] == [1, 0]
    assert sqlite.execute("SELECT * FROM materials") == [("1.5", "2.50", "Gary")]


def test_a_queue_sorts_by_a_numeric_key_and_keeps_other_scales(plant, postgres):
    staging = Staging(plant, postgres)
    postgres.execute(
        "ALTER TABLE staged ALTER tedi_row_id TYPE numeric, ALTER lot TYPE numeric USING 0"
    )
    postgres.execute("INSERT INTO staged (tedi_row_id, lot) VALUES (10, 1.50), (9, 1.5)")
    staging.run_reader()
    records = json.loads(staging.read_files()[0], parse_float=str)
    assert [(row["tedi_row_id"], row["lot"]) for row in records] == [(9, "1.5"), (10, "1.50")]
    assert staging.get_statuses() == ["success", "success"]


def test_a_users_model_sees_numbers(plant, postgres, sqlite):
    postgres.execute("CREATE TABLE materials (code int, amount numeric)")
    postgres.execute("INSERT INTO materials VALUES (1, 9.50), (2, 100.0)")
    (plant.home.path / "scale_rules.py").write_text(
        "import pandera.polars as pa\n\n"
        "class Rules(pa.DataFrameModel):\n    amount: float = pa.Field(lt=10)\n"
    )
    mirror = Mirror(plant, postgres, sqlite)
    mirror.configure_sync(IdentifiedBy=["code"], Schema="scale_rules:Rules")
    assert get_counts(mirror.run_sync()) == {"inserted": 1, "rejected": 1}
    assert mirror.read_column("amount") == {1: "9.50"}
