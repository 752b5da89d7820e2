"""A table with inserts, updates and deletes, copied by table sync or by publishing."""

from itertools import count

from coil_assets_tests.erp import make_ids
from coil_assets_tests.soak.fault_injection import OVERLAP_SECONDS, WRITERS


class _ChangingTable:
    def __init__(self, database, plant, row_count):
        self._database, self._plant = database, plant
        is_postgres = database.database_type == "PostgreSql"
        self._now = "now()" if is_postgres else "now(6)"
        time_type = "timestamp" if is_postgres else "datetime(6)"
        database.execute(
            f"CREATE TABLE items (code varchar(32) PRIMARY KEY, revision bigint, ts {time_type})"
        )
        database.execute("CREATE INDEX items_by_ts ON items (ts)")
        codes = make_ids(row_count)
        database.insert_rows(
            "items", [{"code": code, "revision": 0, "ts": "2020-01-01 12:00:00"} for code in codes]
        )
        self._codes_by_writer = [codes[writer::WRITERS] for writer in range(WRITERS)]
        self._revisions = count(1)
        plant.write_config(database.build_connection_entry(TimeZone="UTC"))

    def apply_change(self, cursor, random, writer):
        """Only every tenth row is ever deleted, so the purge guard has no cause to hold."""
        revision, codes, choice = (
            next(self._revisions),
            self._codes_by_writer[writer],
            random.random(),
        )
        if choice < 0.1:
            cursor.execute(
                f"INSERT INTO items VALUES (%s, %s, {self._now})", (f"N{revision}", revision)
            )
        elif choice < 0.12:
            cursor.execute("DELETE FROM items WHERE code = %s", (random.choice(codes[::10]),))
        else:
            update = f"UPDATE items SET revision = %s, ts = {self._now} WHERE code = %s"
            cursor.execute(update, (revision, random.choice(codes)))

    def _read_table(self, name):
        return dict(self._database.execute(f"SELECT code, revision FROM {name}"))


class TableSync(_ChangingTable):
    """One sync only polls, and the other is always full and deletes."""

    def __init__(self, database, plant, row_count):
        super().__init__(database, plant, row_count)
        polled = {
            "PollInterval": "20ms",
            "Overlap": f"{OVERLAP_SECONDS}s",
            "ChangeDetectionMethod": "DateTime",
            "ChangeDetectionColumn": "ts",
        }
        mirrored = {"PollInterval": "500ms", "Actions": "insert, update, delete"}
        for name, settings in (("polled", polled), ("mirrored", mirrored)):
            settings |= {
                "Source": {"ExternalConnectionId": "erp", "Table": "items"},
                "Target": {"ExternalConnectionId": "erp", "Table": name},
                "IdentifiedBy": "code",
                "BatchSize": 50,
            }
            plant.write_config({"id": name, "type": "TableSync", "settings": settings})

    def verify_outcome(self):
        source = self._read_table("items")
        assert self._read_table("mirrored") == source
        assert self._read_table("polled").items() >= source.items()
        entry_count = sum(map(self._verify_log, ("polled", "mirrored")))
        return (
            f"{len(source):,} rows equal in both copies; {entry_count:,} log entries, none twice."
        )

    def _verify_log(self, name):
        latest = {}
        entries = self._plant.list_json("history", "--sync", name)
        for entry in entries:
            assert entry["old"] == latest.get(entry["key"]), f"a gap in the log: {entry}"
            assert entry["old"] != entry["new"], f"logged twice: {entry}"
            latest[entry["key"]] = entry["new"]
        logged_rows = {key: row["revision"] for key, row in latest.items() if row}
        assert logged_rows == self._read_table(name)
        return len(entries)


class Publishing(_ChangingTable):
    def __init__(self, database, plant, row_count):
        super().__init__(database, plant, row_count)
        table = {
            "Name": "published",
            "ExternalConnectionId": "erp",
            "Table": "items",
            "IdentifiedBy": "code",
            "ChangeDetectionColumn": "ts",
            "Overlap": f"{OVERLAP_SECONDS}s",
        }
        publication = {"Tables": [table], "Servers": [{"ExternalConnectionId": "erp"}]}
        job = {"Publication": "out", "MinutesBetweenRuns": 0.001}
        plant.write_config(
            {"id": "out", "type": "Publication", "settings": publication},
            {"id": "job", "type": "PublishJob", "settings": job},
        )

    def verify_outcome(self):
        source = self._read_table("items")
        assert self._read_table("published") == source
        statuses = [package["status"] for package in self._plant.list_json("packages")]
        assert set(statuses) == {"Completed"}
        return f"{len(source):,} rows equal on the server; {len(statuses):,} packages, all sent."
