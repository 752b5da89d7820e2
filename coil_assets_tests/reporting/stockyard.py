"""An ERP with weights, costs, materials and orders, and plants that sync it on a moving clock."""

import json
from datetime import timedelta
from decimal import Decimal

from coil_assets_tests.erp import Erp

MATERIAL_COLUMNS = """material text, description text, weightperlength float, unitcost float,
    minimumlength float, minimumweight float"""
ORDER_COLUMNS = """order_ text, material text, pcode text, onhold integer, duedate text,
    requiredlength float, requiredweight float"""
IMPERIAL, METRIC = {"Length": "ft", "Weight": "lb"}, {"Length": "m", "Weight": "kg"}


class Stockyard(Erp):
    """Its clock starts `days_ago`, so that commands, which use the real one, see a history."""

    def __init__(self, database, plant, units=IMPERIAL, days_ago=40):
        self.units = units
        plant.clock_offset = timedelta(days=-days_ago)
        quantities = dict.fromkeys(["remaininglength", "remainingweight", "unitcost"], "float")
        super().__init__(database, plant, remainingft=None, startingft=None, **quantities)
        database.execute(f"CREATE TABLE materials ({MATERIAL_COLUMNS})")
        database.execute(f"CREATE TABLE orders ({ORDER_COLUMNS})")

    def configure_sync(self, name="plant", **settings):
        defaults = {"Units": self.units, "PurgeExpiredCoils": True, "FetchSize": 100}
        super().configure_sync(name, **defaults | settings)

    def add_second_plant(self):
        """A coil's `plant` is then 01 for `plant`, or 02 for `second`."""
        self.connect(PlantCode="01")
        connection = self.database.build_connection_entry(TimeZone="UTC", PlantCode="02")
        self.plant.write_config(connection | {"id": "second-erp"})
        self.configure_sync("second", ExternalConnectionId="second-erp")

    def sync_coils(self, name="plant"):
        return self.plant.run_sync(name, full=True, skip_purge_grace=True, confirm_purge=True)

    def set_materials(self, *rows, **settings):
        self._sync_table("materials", "MaterialSync", rows, settings)

    def set_orders(self, *rows, **settings):
        self._sync_table("orders", "ScheduleSync", rows, {"Inventory": "plant"} | settings)

    def advance_clock(self, **duration):
        """Returns a time between the runs before and after, as an option's value."""
        self.plant.clock_offset += timedelta(**duration) / 2
        timestamp = self.plant.get_time()
        self.plant.clock_offset += timedelta(**duration) / 2
        return timestamp.isoformat()

    def list_by_material(self, *arguments):
        """A command's rows, with exact numbers."""
        result = self.plant.run_command(*arguments, "--format", "json")
        assert result.exit_code == 0, result.stderr
        rows = json.loads(result.stdout, parse_float=Decimal)
        return {row["material"].upper(): row for row in rows}

    def _sync_table(self, table, sync_type, rows, settings):
        self.database.execute(f"DELETE FROM {table}")
        for row in rows:
            self.database.insert_rows(table, [row])
        source = {"ExternalConnectionId": "erp", "SelectStatement": f"SELECT * FROM {table}"}
        settings = {"Source": source, "Units": self.units} | settings
        self.plant.write_config({"id": table, "type": sync_type, "settings": settings})
        self.plant.run_sync(table, full=True, confirm_purge=True)


def select_values(row, *names):
    return tuple(row[name] for name in names)
