"""Table sync and the listener on the stand-ins, which show the drivers and never the engines."""

from datetime import datetime

import polars as pl
import pytest

from coil_assets.databases.tables.catalog import design_table, find_table
from coil_assets.databases.write_connection import WriteConnection
from coil_assets.sources.topic import windows
from coil_assets_tests.databases.reading import create_reader, insert_rows
from coil_assets_tests.tables.mirror import get_counts
from coil_assets_tests.tables.test_writer import EVERY_TYPE


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (
            "SqlServer",
            ["NVARCHAR(255) COLLATE Latin1_General_100_BIN2", "DATETIMEOFFSET(6)", "BIT"],
        ),
        ("Oracle", ["VARCHAR2(255 CHAR)", "BINARY_DOUBLE", "weight NUMBER,"]),
        ("Db2", ["VARCHAR(255)", "DECIMAL(31, 10)", "SMALLINT"]),
    ],
)
def test_every_type_can_be_declared(plant, kind, expected):
    address = "Server=127.0.0.1:1;Database=d" if kind == "Db2" else "Data Source=127.0.0.1"
    settings = {"DatabaseType": kind, "ConnectionString": f"{address};User Id=u;Password=secret"}
    plant.write_config({"id": "unused", "type": "DatabaseConnection", "settings": settings})
    target = WriteConnection(plant.configuration.get_connection("unused"), plant.home)
    table = design_table(target, "materials", ["plant", "code"], [EVERY_TYPE])
    declared = ", ".join(
        f"{name} {column.type.declaration}" for name, column in table.columns.items()
    )
    assert [part for part in expected if part not in declared] == [], declared
    assert table.cast_rows(EVERY_TYPE.rename(table.get_column_name))[1] is None


def test_an_oracle_columns_length_and_scale_are_known(plant, oracle):
    oracle.execute("CREATE TABLE cs_limits (code varchar2(3), price number(5, 2))")
    plant.write_config(oracle.build_connection_entry())
    with WriteConnection(plant.configuration.get_connection("erp"), plant.home) as target:
        table = find_table(target, "cs_limits", ["code"])
    _, reasons = table.cast_rows(pl.DataFrame({"code": ["long", "A"], "price": ["1", "1.005"]}))
    assert ["does not fit" in reasons[0], "would be rounded" in reasons[1]] == [True, True]


def configure_listener(plant, database, sqlite, cursor):
    topic = {
        "CursorConfiguration": {
            "FromClause": "moves", "CursorColumn": cursor, "BatchSize": 2, "Columns": ["id", "bay"],
            "FilterCondition": "bay <> 'scrap'",
        },
        "ReturnDataConfiguration": {
            "JoinClause": "moves m ON m.id = t.id", "Columns": ["m.id", "m.bay"],
            "OrderByClause": "m.id",
        },
    }  # fmt: skip
    settings = {
        "ExternalConnectionId": "erp",
        "Topic": topic,
        "Target": {"ExternalConnectionId": "copy", "Table": "places"},
        "IdentifiedBy": "id",
    }
    plant.write_config(
        database.build_connection_entry(),
        sqlite.build_connection_entry("copy"),
        {"id": "moves", "type": "PollingListener", "settings": settings},
    )


@pytest.mark.parametrize("cursor", ["id", "ts"])
@pytest.mark.parametrize("database", ["sql_server_microsoft", "oracle", "db2"], indirect=True)
def test_a_listeners_queries_run(plant, database, create_table, sqlite, cursor, monkeypatch):
    monkeypatch.setattr(windows, "MIN_WINDOW_ROWS", 1)
    create_table("moves", id="whole", bay="text", ts="moment")
    rows = [
        {"id": n, "bay": "scrap" if n == 3 else "A", "ts": datetime(2020, 1, 1, 1, n // 2)}
        for n in range(1, 7)
    ]
    configure_listener(plant, database, sqlite, cursor)
    insert_rows(create_reader(plant, database), "moves", *rows[1:])
    assert get_counts(plant.run_sync()) == {"inserted": 4}
    insert_rows(create_reader(plant, database), "moves", rows[0])
    assert [get_counts(plant.run_sync()) for _ in range(2)] == [{"inserted": 1}, {}]


def test_a_listener_waits_for_a_lower_rowversion(plant, sql_server, sql_server_microsoft, sqlite):
    sql_server.create_table("moves", "id bigint, bay nvarchar(9), rowversion rowversion")
    configure_listener(plant, sql_server_microsoft, sqlite, "rowversion")
    sql_server.upsert_row("moves", id=1, bay="A")
    late = sql_server.uncommitted_row_version = sql_server.last_row_version + 1
    sql_server.last_row_version = late
    sql_server.upsert_row("moves", id=3, bay="A")
    assert get_counts(plant.run_sync()) == {"inserted": 2}
    sql_server.upsert_row("moves", id=2, bay="A", rowversion=late.to_bytes(8))
    sql_server.uncommitted_row_version = None
    assert [get_counts(plant.run_sync()) for _ in range(2)] == [{"inserted": 1}, {}]
