"""One small sync of each type, behind the interface that the contract test drives.

Each reads `(invcoil, material)` rows from a SQLite table. A row without a material is invalid.
"""

from itertools import count

from coil_assets_tests.erp import make_timestamp
from coil_assets_tests.files.writers import write_csv
from coil_assets_tests.servers.database import create_sqlite_database

SYNC = "subject"
_INVALID_IF_NULL = "CASE WHEN material IS NULL THEN 'invalid' END"


class Scenario:
    sync_type: str
    # Whether the source keeps every change as a row of its own.
    has_events = False
    # Whether a row that was delivered can be read again.
    can_replay = True
    has_change_log = True

    def __init__(self, plant, directory):
        self.plant = plant
        self.source = create_sqlite_database(directory / "erp.db")
        self.target = create_sqlite_database(directory / "target.db")
        plant.write_config(
            self.source.build_connection_entry(TimeZone="UTC"),
            self.target.build_connection_entry("mes"),
        )
        self._create_source("stock")
        self.use_target("first")

    def use_source(self, name):
        """Its rows' numbers and timestamps start again."""
        self._create_source(name)
        self._write_config()

    def use_target(self, name):
        self.target_name = name
        self.target.execute(f"CREATE TABLE {name} (invcoil text UNIQUE, material text NOT NULL)")
        self._write_config()

    def put_rows(self, **materials):
        for key, material in materials.items():
            if not self.has_events:
                self.source.execute(f"DELETE FROM {self.source_name} WHERE invcoil = ?", key)
            self._insert_row(key, material)

    def put_invalid_row(self, key):
        self.put_rows(**{key: None})

    def recover_from_kill(self):
        """What the manual tells the user to do after a crash, if anything."""

    def read_target(self):
        return dict(self.target.execute(f"SELECT invcoil, material FROM {self.target_name}"))

    def _create_source(self, name):
        self.source_name, self._sequence = name, count(1)
        self.source.execute(
            f"""CREATE TABLE {name} (tedi_row_id integer PRIMARY KEY, ts timestamp, invcoil text,
                material text, tedi_status text DEFAULT 'new')"""
        )

    def _insert_row(self, key, material):
        number = next(self._sequence)
        row = {"tedi_row_id": number, "ts": str(make_timestamp(number))}
        self.source.insert_rows(self.source_name, [row | {"invcoil": key, "material": material}])

    def _write_config(self):
        self.plant.write_config(
            {"id": SYNC, "type": self.sync_type, "settings": self.get_settings()}
        )

    def _get_query_settings(self):
        return {"ChangeDetectionMethod": "DateTime", "ChangeDetectionColumn": "ts"}

    def _get_query(self, columns="invcoil, material, ts"):
        return f"""SELECT {columns} FROM {self.source_name}
                   WHERE @LastSyncValue IS NULL OR ts > @LastSyncValue
                   LIMIT @FetchSize OFFSET @Offset"""


class InventoryTarget:
    def read_target(self):
        query = "SELECT coil_id, material FROM coils WHERE inventory = :name"
        rows = self.plant.query_store(query, name=self.target_name)
        return {row["coil_id"]: row["material"] for row in rows}


class CoilSync(InventoryTarget, Scenario):
    sync_type = "DbCoilSyncer"

    def get_settings(self):
        return self._get_query_settings() | {
            "ExternalConnectionId": "erp",
            "SelectStatement": self._get_query(),
            "Inventory": self.target_name,
        }


class MaterialSync(Scenario):
    sync_type = "MaterialSync"
    _columns = f"invcoil AS material, material AS description, {_INVALID_IF_NULL} AS minimumlength"
    _target_query = "SELECT material AS id, description AS value FROM coil_materials"

    def get_settings(self):
        coil_settings = {"ExternalConnectionId": "erp", "TableOrViewName": self.source_name}
        self.plant.write_config(
            {"id": self.target_name, "type": "DbCoilSyncer", "settings": coil_settings}
        )
        query = self._get_query(f"{self._columns}, ts")
        return self._get_query_settings() | {
            "Source": {"ExternalConnectionId": "erp", "SelectStatement": query},
            "Inventory": self.target_name,
            "Units": {"Length": "m"},
        }

    def read_target(self):
        query = f"{self._target_query} WHERE inventory = :name AND NOT closed"
        rows = self.plant.query_store(query, name=self.target_name)
        return {row["id"]: row["value"] for row in rows}


class ScheduleSync(MaterialSync):
    sync_type = "ScheduleSync"
    _columns = f"""invcoil AS order_, 'M' AS material, material AS machinenum,
                   {_INVALID_IF_NULL} AS requiredlength"""
    _target_query = "SELECT order_id AS id, machine_num AS value FROM coil_orders"


class FileCoilSync(InventoryTarget, Scenario):
    """Its file is an export of the table."""

    sync_type = "FileCoilSyncer"

    def get_settings(self):
        return {"Path": f"{self.source_name}.csv", "Inventory": self.target_name}

    def put_rows(self, **materials):
        super().put_rows(**materials)
        rows = self.source.execute(f"SELECT invcoil, material FROM {self.source_name}")
        write_csv(
            self.plant.home.path / f"{self.source_name}.csv", [("invcoil", "material"), *rows]
        )


class TableSync(Scenario):
    sync_type = "TableSync"

    def get_settings(self):
        return self._get_query_settings() | {
            "Source": {"ExternalConnectionId": "erp", "SelectStatement": self._get_query()},
            "Target": {"ExternalConnectionId": "mes", "Table": self.target_name},
            "IdentifiedBy": "invcoil",
            "ContinueOnFirstErrors": 10,
        }


class TableListener(Scenario):
    sync_type = "PollingListener"
    has_events = True

    def get_settings(self):
        return self._get_listener_settings("tedi_row_id") | {
            "Target": {"ExternalConnectionId": "mes", "Table": self.target_name},
            "IdentifiedBy": "invcoil",
            "ContinueOnFirstErrors": 10,
        }

    def _get_listener_settings(self, cursor_column):
        cursor = {
            "FromClause": self.source_name,
            "CursorColumn": cursor_column,
            "Columns": ["invcoil", "material"],
        }
        return {"ExternalConnectionId": "erp", "Topic": {"CursorConfiguration": cursor}}


class InventoryListener(InventoryTarget, TableListener):
    def get_settings(self):
        return self._get_listener_settings("ts") | {"Target": {"Inventory": self.target_name}}


class QueueReader(InventoryTarget, Scenario):
    sync_type = "QueueReader"
    has_events = True
    can_replay = False

    def get_settings(self):
        update = f"UPDATE {self.source_name} SET tedi_status = :p1 WHERE tedi_status ="
        return {
            "datasource.name": "erp",
            "pre.read.update.sql": f"{update} 'new'",
            "read.sql": f"""SELECT tedi_row_id, invcoil, material FROM {self.source_name}
                            WHERE tedi_status = :p1 ORDER BY tedi_row_id""",
            "post.read.update.sql": f"{update} :p2 AND tedi_row_id = :p3",
            "output.inventory": self.target_name,
        }

    def recover_from_kill(self):
        self.source.execute(
            f"UPDATE {self.source_name} SET tedi_status = 'new' WHERE tedi_status LIKE 'tedi-%'"
        )


class PublishJob(Scenario):
    sync_type = "PublishJob"
    has_change_log = False

    def get_settings(self):
        table = {
            "Name": self.target_name,
            "ExternalConnectionId": "erp",
            "SelectStatement": self._get_query(),
            "IdentifiedBy": "invcoil",
            "ChangeDetectionColumn": "ts",
        }
        settings = {"Tables": [table], "Servers": [{"ExternalConnectionId": "mes"}]}
        self.plant.write_config({"id": "out", "type": "Publication", "settings": settings})
        return {"Publication": "out"}

    def put_invalid_row(self, key):
        """Publishing rejects only a key that has two different rows."""
        self.put_rows(**{key: "ONE"})
        self.source.execute(
            f"""INSERT INTO {self.source_name} (tedi_row_id, ts, invcoil, material)
                SELECT -tedi_row_id, ts, invcoil, 'OTHER' FROM {self.source_name}
                WHERE invcoil = ?""",
            key,
        )


SCENARIOS = [
    CoilSync,
    FileCoilSync,
    MaterialSync,
    ScheduleSync,
    TableSync,
    TableListener,
    InventoryListener,
    QueueReader,
    PublishJob,
]
