"""A run that dies part-way, and is run again, ends with the right table and a complete log."""

import itertools
import subprocess
import time
from contextlib import closing, contextmanager

import pytest

from coil_assets.databases.tables.table import Table
from coil_assets.databases.write_connection import WriteConnection
from coil_assets.destinations.table import writer
from coil_assets.errors import DatabaseError
from coil_assets_tests.erp import make_ids
from coil_assets_tests.servers.proxy import Proxy
from coil_assets_tests.tables.mirror import COLUMNS, Mirror


class SimulatedKillError(BaseException):
    pass


@pytest.mark.parametrize("commit_count", [1, 2, 4])
def test_a_kill_after_any_commit_of_the_target_loses_no_entry(
    plant_on_each_store, sqlite, postgres, commit_count, monkeypatch
):
    mirror = Mirror(plant_on_each_store, sqlite, postgres).create_tables()
    mirror.configure_sync(Actions=["insert", "update", "delete"], BatchSize=1)
    mirror.add_rows("A", "B", "C", plant=None)
    mirror.run_sync()
    mirror.source.execute("DELETE FROM materials WHERE code = 'A'")
    mirror.source.execute("UPDATE materials SET weight = 2")
    mirror.add_rows("D")
    transaction, commit_counter = WriteConnection.begin_transaction, itertools.count()

    @contextmanager
    def kill_after_commit(target):
        with transaction(target):
            yield
        # The first only looks at the catalogue.
        if next(commit_counter) == commit_count:
            raise SimulatedKillError

    monkeypatch.setattr(WriteConnection, "begin_transaction", kill_after_commit)
    monkeypatch.setattr(writer, "_JOURNAL_ROWS", 2)
    with pytest.raises(SimulatedKillError):
        mirror.run_sync()
    assert len(mirror.list_log()) < 3 + commit_count
    mirror.run_sync()
    assert sorted(mirror.list_log()[3:]) == [
        ("D", "[null]|A"),
        ("I", "01|D"),
        ("U", "[null]|B"),
        ("U", "[null]|C"),
    ]
    assert mirror.read_column("weight") == {"B": 2, "C": 2, "D": 1.5}
    assert mirror.plant.query_store("SELECT count(*) AS n FROM changes") == [{"n": 7}]


def test_a_commit_whose_response_is_lost_is_logged_and_not_rejected(
    plant, sqlite, mariadb, monkeypatch
):
    with Proxy(mariadb.port) as proxy:
        mirror = Mirror(plant, sqlite, proxy.wrap_database(mariadb)).create_tables()
        mirror.configure_sync(ContinueOnFirstErrors=9)
        mirror.add_rows("A")
        insert = Table.insert_rows

        def insert_and_disconnect(table, rows):
            insert(table, rows)
            table.target.database.session.commit()
            proxy.close_connections()

        monkeypatch.setattr(Table, "insert_rows", insert_and_disconnect)
        with pytest.raises(DatabaseError):
            mirror.run_sync()
        assert (mirror.run_sync().unchanged, mirror.list_log()) == (1, [("I", "01|A")])


def test_a_killed_process_loses_no_entry_even_if_the_source_changes_again(plant, sqlite, postgres):
    mirror = Mirror(plant, sqlite, postgres).create_tables(
        target_columns=f"{COLUMNS}, UNIQUE (code)"
    )
    mirror.configure_sync(BatchSize=10)
    mirror.add_rows(*make_ids(40))
    with closing(postgres.connect()) as blocker:
        blocker.execute("INSERT INTO materials (code) VALUES ('C000025')")
        with plant.start_command("sync", stderr=subprocess.PIPE) as process:
            while len(mirror.read_column()) < 20:
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.05)
            process.kill()
    mirror.source.execute("UPDATE materials SET name = 'Painted'")
    mirror.run_sync()
    assert mirror.read_column() == dict.fromkeys(make_ids(40), "Painted")
    expected = [("I", code) for code in make_ids(40)] + [("U", code) for code in make_ids(20)]
    assert sorted(mirror.list_log()) == [(action, f"01|{code}") for action, code in expected]
