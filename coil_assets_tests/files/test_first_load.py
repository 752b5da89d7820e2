"""A PostgreSQL store takes a first load while it is read, with the result of taking it after."""

from threading import Event

import pytest

from coil_assets.errors import CoilSyncError
from coil_assets.pipeline import snapshot_writer
from coil_assets.sources.file import delimited
from coil_assets.sources.file.limits import FileError
from coil_assets_tests.files.conftest import Export
from coil_assets_tests.files.writers import format_csv, write_bytes
from coil_assets_tests.plant import Plant

HEADER = ["InvCoil", "Material", "RemainingFt"]
# One has an anomaly, and one is rejected.
ROWS = [["NEGATIVE", "GALV", -1], ["NO-MATERIAL", "", 5]] + [
    [f"C{number:03}", "GALV", number] for number in range(300)
]
COUNTS = ("read", "inserted", "unchanged", "rejected", "warning_messages")


@pytest.fixture
def shared_export(tmp_path, postgres, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 200)
    monkeypatch.setattr(delimited, "HEADER_SEARCH_ROWS", 1)
    monkeypatch.setattr(snapshot_writer, "_WRITE_ROWS", 10)
    return Export(Plant(tmp_path / "shared", postgres.url), "csv")


def sync_overlapped(export, before_last_pages=lambda: None):
    """The read goes past its 200th row only after a write."""
    has_written = Event()

    def report_progress(stage, row_count):
        if stage == "writing":
            has_written.set()
        elif row_count > 200:
            assert has_written.wait(60)
            before_last_pages()

    return export.plant.run_sync(progress=report_progress)


def describe_result(export, report):
    plant = export.plant
    return (
        [getattr(report, name) for name in COUNTS],
        export.read_coils("coil_id material remaining_ft"),
        export.list_reasons(),
        len(plant.list_json("history")),
        plant.query_store("SELECT material, coil_count FROM coil_balances"),
    )


@pytest.mark.parametrize(
    "last_rows",
    [[], [["c001", "GALV", 99]], [["C001", "GALV", 1]]],
    ids=["distinct keys", "a conflict", "a repeated row"],
)
def test_both_stores_get_the_same_load(shared_export, csv_export, last_rows):
    rows = [HEADER, *ROWS, *last_rows]
    expected = describe_result(csv_export, csv_export.sync_rows(rows))
    shared_export.write_rows(rows)
    assert describe_result(shared_export, sync_overlapped(shared_export)) == expected
    assert shared_export.plant.run_sync(full=True).changed == 0


def test_a_file_that_ends_badly_changes_nothing(shared_export):
    write_bytes(shared_export.path, (format_csv([HEADER, *ROWS]) + "Z,GA").encode())
    with pytest.raises(FileError, match="truncated"):
        sync_overlapped(shared_export)
    assert shared_export.plant.get_coils() == {}
    assert shared_export.sync_rows([HEADER, *ROWS]).inserted == 301


def test_a_failed_write_is_the_runs_error(shared_export):
    def end_store_session():
        shared_export.plant.query_store(
            """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
               WHERE datname = current_database() AND pid <> pg_backend_pid()
                 AND backend_type = 'client backend'"""
        )

    shared_export.write_rows([HEADER, *ROWS])
    with pytest.raises(CoilSyncError, match="store"):
        sync_overlapped(shared_export, end_store_session)
    assert shared_export.plant.get_coils() == {}
