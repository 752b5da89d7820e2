"""`discover` through each database's driver and catalogue."""

from datetime import datetime

import pytest

from coil_assets_tests.databases.reading import write

# Discovery quotes the names that it finds, so these views keep PostgreSQL's letter case.
_DB2_CATALOGUE = """
    CREATE VIEW sysibm.sqltables AS
        SELECT table_schema::text AS table_schem, table_name::text, 'TABLE' AS table_type
        FROM information_schema.tables WHERE table_schema = 'public';
    DROP VIEW sysibm.sqlcolumns;
    CREATE VIEW sysibm.sqlcolumns AS
        SELECT table_schema::text AS table_schem, table_name::text, column_name::text,
               replace(udt_name::text, 'int8', 'bigint') AS type_name, ordinal_position::int
        FROM information_schema.columns
"""
_NO_ROWS = "SELECT 1 AS n WHERE 1 = 0"


@pytest.fixture
def _complete_stand_in(request, database, source, monkeypatch):
    """Supplies what a stand-in's catalogue lacks. A real server gets the queries unchanged."""
    name, adapter = request.node.callspec.params["database"], type(source.database)
    if name == "db2":
        database.execute(_DB2_CATALOGUE)
    if name == "db2" or name.startswith("sql_server"):
        monkeypatch.setattr(adapter, "constraints_query", _NO_ROWS)
    if name == "oracle":
        query = adapter.readable_columns_query.replace("u.oracle_maintained", "'N'")
        monkeypatch.setattr(adapter, "readable_columns_query", query)


@pytest.mark.usefixtures("_complete_stand_in")
def test_a_discovered_table_syncs(plant, source, create_table):
    def quote_name(name):
        """The SQL Server stand-in cannot create a quoted name, and keeps its case anyway."""
        adapter = source.database
        return name if adapter.fold_case(name) == name else adapter.quote_identifier(name)

    columns = {"LotNo": "text", "ItemCd": "text", "FeetLeft": "whole", "UpdDt": "moment"}
    create_table(
        quote_name("CS_Lots"), **{quote_name(name): value for name, value in columns.items()}
    )
    names = ", ".join(map(quote_name, columns))
    sql = f"INSERT INTO {quote_name('CS_Lots')} ({names}) VALUES (@id, @item, @feet, @time)"
    write(source, sql, {"id": "A", "item": "M", "feet": 7, "time": datetime(2024, 3, 1, 8)})

    listing = plant.run_command("discover", "erp")
    result = plant.run_command("discover", "erp", "cs_lots", "--write", "plant")

    assert "cs_lots" in listing.stdout.lower(), listing.stderr
    assert result.exit_code == 0, result.stderr
    assert plant.configuration.get_sync("plant").settings.change_column == "UpdDt"
    plant.run_sync()
    assert plant.get_coils()["A"]["remaining_ft"] == 7


def test_a_connection_is_checked_without_a_sync(plant, source):
    result = plant.run_command("check", "erp")

    assert result.exit_code == 0, result.stderr
    assert source.database.location in result.stdout
