"""Two coil syncs of one ERP: one only polls, and the other is always full and purges at once."""

from itertools import count

from coil_assets_tests.erp import Erp, make_ids
from coil_assets_tests.soak.fault_injection import OVERLAP_SECONDS, WRITERS


class CoilSync:
    def __init__(self, database, plant, row_count):
        self._database, self._plant = database, plant
        # On PostgreSQL this is when the transaction began: the timestamp that is easiest to lose.
        self._now = "now()" if database.database_type == "PostgreSql" else "now(6)"
        erp = Erp(database, plant, invcoil="varchar(32) PRIMARY KEY", user1="text", user2="text")
        ids = make_ids(row_count)
        erp.add_coils(*ids, iscomplete=0, user1="0", user2="0")
        database.execute("CREATE INDEX coils_by_ts ON coils (ts)")
        self._ids_by_writer = [ids[writer::WRITERS] for writer in range(WRITERS)]
        self._serials = count(1)
        shared = {"PurgeExpiredCoils": True, "PurgeAfter": "0s", "FetchSize": 1000}
        erp.configure_sync("polled", PollInterval="20ms", Overlap=f"{OVERLAP_SECONDS}s", **shared)
        erp.configure_sync("full", PollInterval="500ms", ChangeDetectionMethod="None", **shared)
        plant.run_sync("polled")
        self._first_full = self._get_last_full_time()

    def _get_last_full_time(self):
        return self._plant.query_store("SELECT last_full_at FROM syncs WHERE name = 'polled'")

    def apply_change(self, cursor, random, writer):
        """`user1` numbers the changes; `user2` repeats IsComplete, so the log can be audited."""
        serial, complete = next(self._serials), int(random.random() < 0.1)
        values = (random.randrange(10**6) / 100, complete, str(serial), str(complete))
        if random.random() < 0.1:
            cursor.execute(
                f"""INSERT INTO coils (remainingft, iscomplete, user1, user2, invcoil, material, ts)
                    VALUES (%s, %s, %s, %s, %s, 'NEW', {self._now})""",
                (*values, f"N{serial}"),
            )
        else:
            cursor.execute(
                f"""UPDATE coils SET remainingft = %s, iscomplete = %s, user1 = %s, user2 = %s,
                    ts = {self._now} WHERE invcoil = %s""",
                (*values, random.choice(self._ids_by_writer[writer])),
            )

    def verify_outcome(self):
        assert self._get_last_full_time() == self._first_full, (
            "a full sync has repaired the polled copy"
        )
        rows = self._database.execute("SELECT invcoil, remainingft, iscomplete, user1 FROM coils")
        source = {key: (float(feet or 0), bool(done), serial) for key, feet, done, serial in rows}
        logged = 0
        for name in ("polled", "full"):
            stored = {
                coil["coil_id"]: (coil["remaining_ft"] or 0, coil["marked_complete"], coil["user1"])
                for coil in self._plant.list_json("coils", "--all", "--inventory", name)
                if coil["missing_since"] is None
            }
            unequal = {key for key in {*source, *stored} if source.get(key) != stored.get(key)}
            assert not unequal, f"{len(unequal)} coils differ in {name}, such as {min(unequal)}"
            logged += self._verify_log(name, source)
        return f"{len(source):,} coils equal in both copies; {logged:,} log entries, none twice."

    def _verify_log(self, name, source):
        latest = {}
        entries = self._plant.list_json("history", "--sync", name)
        for entry in entries:
            old, new = entry["old"], entry["new"]
            assert old == latest.get(entry["key"]), f"a gap in the log: {entry}"
            assert not old or int(new["user1"]) > int(old["user1"]), f"logged twice: {entry}"
            assert new["marked_complete"] == (new["user2"] == "1"), f"wrongly expired: {entry}"
            latest[entry["key"]] = new
        assert {key: new["user1"] for key, new in latest.items()} == {
            key: serial for key, (_, _, serial) in source.items()
        }
        return len(entries)
