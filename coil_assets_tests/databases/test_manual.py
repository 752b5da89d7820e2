"""The example on each database's page, run as it is printed."""

import re
from datetime import datetime
from pathlib import Path

import yaml

from coil_assets.databases.read_connection import ReadConnection
from coil_assets_tests.databases.reading import insert_rows

PAGES = Path(__file__).parents[2] / "docs" / "databases"


def test_the_example_syncs(plant, database, source, create_table, monkeypatch):
    monkeypatch.setenv("ERP_PASSWORD", "example-secret")
    page = (PAGES / f"{database.database_type.lower()}.md").read_text(encoding="utf-8")
    connection, sync = yaml.safe_load(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    plant.write_config(connection, sync)
    assert ReadConnection(plant.configuration.get_connection("erp"), plant.home).database.location

    columns = dict.fromkeys(["InvCoil", "Material", "Plant"], "text")
    create_table("CoilInventory", **columns, RemainingFt="exact", LastModified="moment")
    row = {
        "InvCoil": "A",
        "Material": "GALV",
        "Plant": "01",
        "LastModified": datetime(2020, 1, 1, 6),
    }
    insert_rows(source, "CoilInventory", row, row | {"InvCoil": "B", "Plant": "02"})
    connection["settings"]["ConnectionString"] = database.connection_string
    plant.write_config(connection)

    assert [plant.run_sync().inserted, plant.run_sync().mode] == [1, "incremental"]
