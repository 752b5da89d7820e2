"""A staging table on any test database, and a queue reader named `in` that reads it."""

import json
from collections import Counter

from coil_assets_tests.plant import Plant

MARK_BY_CLAIM = "UPDATE staged SET tedi_status = :p1 WHERE tedi_status = :p2"
_NEXT_IDS = "SELECT tedi_row_id FROM staged WHERE tedi_status = 'new' ORDER BY tedi_row_id LIMIT {}"


class Staging:
    def __init__(self, plant, database):
        self.plant, self.database = plant, database
        self.output_directory = plant.home.path / "out"
        database.execute(
            """CREATE TABLE staged (
                   tedi_row_id integer PRIMARY KEY, tedi_status varchar(20) DEFAULT 'new',
                   tedi_publish_dt timestamp NULL, lot varchar(20), note varchar(200))"""
        )
        self._row_count = 0
        plant.write_config(database.build_connection_entry(TimeZone="UTC"))
        self.configure_reader()

    def configure_reader(self, plant=None, claim_size=100, stamp="CURRENT_TIMESTAMP", **overrides):
        """Write `_` for `.` in a setting's name. The pre-read is not safe at READ COMMITTED."""
        settings = {
            "datasource_name": "erp",
            "pre_read_update_sql": f"""
                UPDATE staged SET tedi_status = :p1, tedi_publish_dt = {stamp}
                WHERE tedi_row_id IN (SELECT * FROM ({_NEXT_IDS.format(claim_size)}) AS next)""",
            "read_sql": "SELECT tedi_row_id, lot, note FROM staged WHERE tedi_status = :p1",
            "post_read_update_sql": f"{MARK_BY_CLAIM} AND tedi_row_id = :p3",
            "abandon_check_sql": "UPDATE staged SET tedi_status = 'unknown' "
            "WHERE tedi_publish_dt < :p1 AND tedi_status LIKE 'tedi-%'",
        }
        if not overrides.keys() & {"output_url", "output_inventory"}:
            settings["output_folder"] = str(self.output_directory)
        settings = {key.replace("_", "."): value for key, value in (settings | overrides).items()}
        entry = {"id": "in", "type": "QueueReader", "settings": settings}
        (plant or self.plant).write_config(entry)

    def create_second_home(self, directory, **overrides):
        plant = Plant(directory / "other")
        plant.write_config(self.database.build_connection_entry())
        self.configure_reader(plant, **overrides)
        return plant

    def add_rows(self, *notes, lot=None):
        rows = [
            {"tedi_row_id": row_id, "lot": lot, "note": note}
            for row_id, note in enumerate(notes, self._row_count + 1)
        ]
        self.database.insert_rows("staged", rows)
        self._row_count += len(notes)

    def run_reader(self, **options):
        return self.plant.run_sync("in", **options)

    def get_statuses(self):
        rows = self.database.execute("SELECT tedi_status FROM staged ORDER BY tedi_row_id")
        return ["claimed" if status.startswith("tedi-") else status for (status,) in rows]

    def count_statuses(self):
        return Counter(self.get_statuses())

    def read_files(self):
        return [path.read_bytes().decode() for path in sorted(self.output_directory.glob("*"))]

    def read_document_keys(self):
        """Return the row ids in each JSON file."""
        return [[row["tedi_row_id"] for row in json.loads(text)] for text in self.read_files()]
