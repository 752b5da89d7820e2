"""Random histories of an ERP, synced for real and compared with a plain model of the rules."""

import tempfile
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from coil_assets.databases.adapters.base import ServerState
from coil_assets.databases.adapters.sqlite import Sqlite
from coil_assets_tests.erp import Erp
from coil_assets_tests.plant import Plant
from coil_assets_tests.servers.database import create_sqlite_database

GRACE = timedelta(minutes=30)
ids = st.sampled_from("ABCD")
rows = st.fixed_dictionaries(
    {
        "material": st.sampled_from(["GALV", "GALV", "GALV", None]),
        "remainingft": st.sampled_from([0, 1.5, 900, None]),
        "iscomplete": st.sampled_from([None, None, 0, 1]),
    }
)


@dataclass
class ModelCoil:
    feet: float | None
    complete: bool = False
    purged: bool = False
    misses: int = 0
    missing_since: object = None
    log_entries: int = 0


class CrashError(BaseException):
    pass


def raise_crash(*_, **__):
    raise CrashError


class CoilSyncMachine(RuleBasedStateMachine):
    def __init__(self, store_url):
        super().__init__()
        self.directory = tempfile.TemporaryDirectory()
        path = Path(self.directory.name)
        self.plant = Plant(path / "home", store_url)
        self.erp = Erp(create_sqlite_database(path / "erp.db"), self.plant)
        self.erp.configure_sync(PurgeExpiredCoils=True, PurgeAfter="30m", FullSyncInterval="999d")
        self.now = self.plant.get_time()
        self.plant.get_time = lambda: self.now
        self.clock = patch.object(Sqlite, "get_server_state", lambda _: ServerState(self.now, None))
        self.clock.start()
        self.source, self.coils, self.rejected, self.held = {}, {}, set(), set()

    def teardown(self):
        self.clock.stop()
        self.directory.cleanup()

    @initialize(first=st.dictionaries(ids, rows, min_size=2))
    def load_first_rows(self, first):
        for coil_id, row in first.items():
            self.write_row(coil_id, row, minutes_open=0)
        self.run_full_sync(is_manual=False, confirm=False)

    @rule(coil_id=ids, row=rows, minutes_open=st.sampled_from([0, 0, 9]))
    def write_row(self, coil_id, row, minutes_open):
        """An insert, update or completion, whose transaction may have been open for a while."""
        self.now += timedelta(seconds=2)
        timestamp = self.now.replace(tzinfo=None) - timedelta(minutes=minutes_open)
        self.erp.delete_coils(coil_id)
        self.erp.add_coils(coil_id, ts=timestamp, **row)
        self.source[coil_id] = row

    @rule(coil_id=ids)
    def delete_row(self, coil_id):
        self.erp.delete_coils(coil_id)
        self.source.pop(coil_id, None)

    @rule(minutes=st.sampled_from([0, 4, 11, 31, 90]))
    def run_poll(self, minutes):
        self.now += timedelta(minutes=minutes, seconds=2)
        assert self.plant.run_sync().mode == "incremental"
        self.apply_source()
        self.assert_matches_model()

    @rule(is_manual=st.booleans(), confirm=st.booleans())
    def run_full_sync(self, is_manual, confirm):
        self.now += timedelta(seconds=2)
        report = self.plant.run_sync(full=True, skip_purge_grace=is_manual, confirm_purge=confirm)
        present = {key for key, coil in self.coils.items() if not (coil.complete or coil.misses)}
        missing = present - set(self.source)
        confirmed = missing & (self.held or missing) if confirm else set()
        self.held = set() if self.source else missing - confirmed
        assert report.purge_held == bool(self.held)
        self.apply_source()
        for coil_id, coil in self.coils.items():
            if (
                coil_id not in self.source
                and not coil.complete
                and (not self.held or coil_id in confirmed)
            ):
                coil.misses += 1
                coil.missing_since = coil.missing_since or self.now
                if coil.misses >= 2 and (is_manual or self.now - coil.missing_since >= GRACE):
                    coil.complete = coil.purged = True
                    coil.log_entries += 1
        self.assert_matches_model()

    @rule(
        full=st.booleans(),
        step=st.sampled_from(
            [
                "coil_assets.pipeline.snapshot_writer.SnapshotWriter.flush_rows",
                "coil_assets.pipeline.reject_list.RejectList.plan_update",
                "coil_assets.pipeline.context.save_checkpoint",
                "coil_assets.pipeline.change_log.LogCommit.allocate_version",
            ]
        ),
    )
    def crash_run(self, full, step):
        with patch(step, raise_crash), pytest.raises(CrashError):
            self.plant.run_sync(full=full, skip_purge_grace=True)
        self.assert_matches_model()

    def apply_source(self):
        """The model has no watermark: a poll must do just what reading every row would."""
        self.rejected &= set(self.source)
        for coil_id, row in self.source.items():
            coil = self.coils.get(coil_id)
            if row["material"] is None:
                self.rejected.add(coil_id)
                if coil and not coil.complete:
                    coil.misses, coil.missing_since = 0, None
                continue
            self.rejected.discard(coil_id)
            stays_complete = bool(coil) and coil.complete and not coil.purged
            complete = stays_complete if row["iscomplete"] is None else bool(row["iscomplete"])
            is_same = coil and (coil.feet, coil.complete) == (row["remainingft"], complete)
            entries = (coil.log_entries if coil else 0) + (not is_same)
            self.coils[coil_id] = ModelCoil(row["remainingft"], complete, log_entries=entries)

    def assert_matches_model(self):
        logged = [entry["key"] for entry in self.plant.list_json("history")]
        assert {
            key: (c["remaining_ft"], c["marked_complete"], c["missing_since"], logged.count(key))
            for key, c in self.plant.get_coils().items()
        } == {
            key: (c.feet, c.complete, c.missing_since, c.log_entries)
            for key, c in self.coils.items()
        }
        assert {
            row["row_key"] for row in self.plant.query_store("SELECT * FROM rejects")
        } == self.rejected


@pytest.mark.parametrize("store", ["sqlite", "postgresql"])
def test_the_store_follows_the_model(store, request):
    def create_machine():
        on_postgres = store == "postgresql"
        return CoilSyncMachine(
            request.getfixturevalue("create_postgres")().url if on_postgres else None
        )

    examples = 20 if store == "sqlite" else 6
    run_state_machine_as_test(
        create_machine,
        settings=settings(phases=[Phase.generate], max_examples=examples, stateful_step_count=30),
    )
