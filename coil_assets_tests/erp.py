"""A small ERP with a `coils` table, on any test database, and a coil sync that reads it."""

from datetime import datetime, timedelta

QUERY = """
    SELECT * FROM coils WHERE (@PlantCode IS NULL OR plant = @PlantCode)
    AND (@LastSyncValue IS NULL OR ts > @LastSyncValue)
    ORDER BY invcoil LIMIT @FetchSize OFFSET @Offset
"""
COLUMNS = {
    "invcoil": "varchar(300)", "material": "varchar(64)", "description": "text",
    "plant": "varchar(8)", "datein": "timestamp", "dateout": "timestamp",
    "startingft": "numeric(14, 4)", "remainingft": "numeric(14, 4)",
    "storelocation": "varchar(32)", "heatnumber": "varchar(32)", "iscomplete": "integer",
    "ts": "timestamp",
}  # fmt: skip
BASE_TIME = datetime(2020, 1, 1, 12)


def make_timestamp(seconds):
    """A change-detection value far older than any overlap window."""
    return BASE_TIME + timedelta(seconds=seconds)


class Erp:
    def __init__(self, database, plant, **column_types):
        self.database, self.plant = database, plant
        self._is_sqlite = database.database_type == "Sqlite"
        types = COLUMNS | column_types
        if database.database_type == "MySql":
            types = {k: "datetime(6)" if v == "timestamp" else v for k, v in types.items()}
        columns = ", ".join(f"{name} {sql_type}" for name, sql_type in types.items() if sql_type)
        database.execute(f"CREATE TABLE coils ({columns})")
        self._change_count = 0
        self.connect()
        self.configure_sync()

    def connect(self, **settings):
        self.plant.write_config(
            self.database.build_connection_entry(**{"TimeZone": "UTC"} | settings)
        )

    def configure_sync(self, name="plant", **settings):
        """A sync that polls by `ts`, in pages of two rows."""
        defaults = {
            "ExternalConnectionId": "erp",
            "SelectStatement": QUERY,
            "FetchSize": 2,
            "ChangeDetectionMethod": "DateTime",
            "ChangeDetectionColumn": "ts",
        }
        self.plant.write_config(
            {"id": name, "type": "DbCoilSyncer", "settings": defaults | settings}
        )

    def _add_timestamp(self, values):
        self._change_count += 1
        values = {"ts": make_timestamp(self._change_count)} | values
        if self._is_sqlite:
            return {k: str(v) if isinstance(v, datetime) else v for k, v in values.items()}
        return values

    def add_coils(self, *ids, **values):
        """Unless `ts` is given, each change gets a timestamp one second after the last."""
        row = self._add_timestamp({"material": "GALV-26"} | values)
        self.database.insert_rows("coils", [{"invcoil": coil_id} | row for coil_id in ids])

    def update_coil(self, coil_id, **values):
        values = self._add_timestamp(values)
        assignments = ", ".join(f"{name} = ?" for name in values)
        sql = f"UPDATE coils SET {assignments} WHERE invcoil = ?"
        self.database.execute(sql, *values.values(), coil_id)

    def delete_coils(self, *ids):
        self.database.execute(
            f"DELETE FROM coils WHERE invcoil IN ({', '.join('?' * len(ids))})", *ids
        )


def make_ids(count, prefix="C"):
    return [f"{prefix}{number:06}" for number in range(count)]
