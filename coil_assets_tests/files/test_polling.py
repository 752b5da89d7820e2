"""When a file is read, when it is refused, and what its age means."""

import json
import sys
from datetime import timedelta
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from coil_assets.alerts.rules import AlertType, find_alert_changes
from coil_assets.pipeline.run import ProbeLimits
from coil_assets.reporting.freshness import get_freshness
from coil_assets.services.status import get_sync_statuses
from coil_assets.sources.file import source, table, versions, workbook
from coil_assets.sources.file.limits import FileBusyError, FileError
from coil_assets.store.opening import open_store
from coil_assets_tests.files.writers import set_file_age, write_bytes, write_csv


def make_rows(*coil_ids):
    return [["InvCoil", "Material", "RemainingFt"], *([key, "GALV", 100] for key in coil_ids)]


def list_active_ids(export):
    return sorted(coil["coil_id"] for coil in export.plant.list_json("coils"))


def test_an_unchanged_file_is_not_opened(export, monkeypatch):
    assert export.sync_rows([*make_rows("A"), ["B", None, 1]]).rejected == 1
    monkeypatch.delattr(source, "FileTable")
    set_file_age(export.path, 30)
    assert export.plant.run_sync(probe=ProbeLimits()).read == 0
    monkeypatch.delattr(versions, "compute_digest")
    assert export.plant.run_sync().read == 0


def test_only_a_different_file_is_a_second_miss(csv_export):
    plant = csv_export.plant
    csv_export.configure_sync(PurgeExpiredCoils=True, PurgeAfter="0s")
    csv_export.sync_rows(make_rows("A", "B"))
    assert csv_export.sync_rows(make_rows("A")).missing == 1
    csv_export.sync_rows(make_rows("A"))
    assert plant.run_command("sync", "--full").exit_code == 0
    plant.clock_offset = timedelta(days=1, minutes=1)
    assert plant.run_sync().read == 1
    assert list_active_ids(csv_export) == ["A", "B"]
    assert csv_export.sync_rows(make_rows("A", "C")).expired == 1
    assert list_active_ids(csv_export) == ["A", "C"]


def test_a_file_that_lost_most_rows_holds_the_purge(csv_export):
    plant, coil_ids = csv_export.plant, [f"C{number}" for number in range(50)]
    csv_export.configure_sync(PurgeExpiredCoils=True, PurgeAfter="0s")
    csv_export.sync_rows(make_rows(*coil_ids))
    assert csv_export.sync_rows(make_rows()).purge_held
    assert csv_export.sync_rows(make_rows("C0")).purge_held
    assert plant.run_sync().purge_held
    assert not plant.run_sync(full=True, confirm_purge=True).purge_held
    assert csv_export.sync_rows(make_rows("C0", "NEW")).expired == 49


def test_changed_settings_read_the_same_file_again(csv_export):
    csv_export.sync_rows([["Tag", "InvCoil", "Material", "Tonnes"], ["T", "A", "GALV", 1.5]])
    csv_export.configure_sync(ColumnMappings={"tonnes": "RemainingWeight"}, Units={"Weight": "t"})
    assert csv_export.plant.run_sync().updated == 1
    assert csv_export.plant.list_json("coils", "--units", "metric")[0]["remaining_kg"] == 1500


def test_a_wildcard_selects_the_newest_real_file(csv_export):
    directory = csv_export.plant.home.path / "in [2]"
    directory.mkdir()
    csv_export.configure_sync(Path="in [2]/*stock*")
    with pytest.raises(FileError, match="no file matches"):
        csv_export.plant.run_sync()
    ages = {"stock 2.csv": 90, "STOCK 1.csv": 60, "~$stock.csv": 30, "stock.csv.part": 30}
    for name, age in ages.items():
        set_file_age(write_csv(directory / name, make_rows(name)), age)
    csv_export.plant.run_sync()
    assert list_active_ids(csv_export) == ["STOCK 1.csv"]


def test_a_growing_file_is_not_read(csv_export, monkeypatch):
    csv_export.sync_rows(make_rows("A"))
    csv_export.write_rows(make_rows("A", "B"))

    def append_row(seconds):
        with csv_export.path.open("a") as file:
            file.write("C,GALV,1\n")

    with monkeypatch.context() as patch:
        patch.setattr(versions, "sleep", append_row)
        with pytest.raises(FileBusyError, match="still being written"):
            csv_export.plant.run_sync()
        report = csv_export.plant.run_sync(is_routine=True)
        assert "next poll" in report.warning_messages[0]
    assert list_active_ids(csv_export) == ["A"]
    set_file_age(csv_export.path)
    assert csv_export.plant.run_sync().inserted == 2


def test_a_file_that_changes_during_the_read_is_not_used(csv_export):
    csv_export.write_rows(make_rows("A"))
    with pytest.raises(FileBusyError):
        csv_export.plant.run_sync(progress=lambda *_: set_file_age(csv_export.path, 5))
    assert list_active_ids(csv_export) == []


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not list a file's writers")
def test_a_file_with_a_paused_writer_is_not_read(csv_export):
    csv_export.write_rows(make_rows("A"))
    with csv_export.path.open("a"), pytest.raises(FileBusyError):
        csv_export.plant.run_sync()
    with csv_export.path.open():
        assert csv_export.plant.run_sync().inserted == 1


@pytest.mark.parametrize("kept_bytes", [0, -9])
def test_a_truncated_file_changes_nothing(export, kept_bytes):
    export.sync_rows(make_rows("A"))
    export.write_rows(make_rows("B", "C"))
    write_bytes(export.path, export.path.read_bytes()[:kept_bytes])
    result = export.plant.run_command("sync")
    assert result.exit_code == 1
    assert "truncated" in result.stderr or "empty" in result.stderr
    assert export.read_coils("coil_id missing_since") == [("A", None)]


def test_a_cut_within_the_last_value_is_refused(csv_export):
    csv_export.sync_rows(make_rows("A", "B"))
    with pytest.raises(FileError, match="last line has no line ending"):
        csv_export.sync_text("InvCoil,Material,RemainingFt\nA,GALV,10")
    assert csv_export.sync_text("InvCoil,Material,RemainingFt\nA,GALV,10\n").updated == 1


@pytest.mark.parametrize("rows", ['A,"GALV\nB,ALUM\nC,"x"y\n', 'A,GALV\nB,"AL', 'A,"GALV\n'])
def test_an_unclosed_quote_is_refused(csv_export, rows):
    with pytest.raises(FileError, match=r"Line \d opens a quote"):
        csv_export.sync_text(f"InvCoil,Material\n{rows}")


def test_too_many_columns_are_refused(export):
    names = ["InvCoil", "Material", *(f"c{index}" for index in range(1000))]
    with pytest.raises(FileError, match="1,000 columns"):
        export.sync_rows([names])


def test_sizes_past_the_limits_are_refused(csv_export, xlsx_export, monkeypatch):
    csv_export.configure_sync()
    with pytest.raises(FileError, match="1,000,000 characters in a line"):
        csv_export.sync_text("x" * 1_000_001)
    with csv_export.path.open("wb") as file:
        file.truncate(table.MAX_FILE_BYTES + 1)
    set_file_age(csv_export.path)
    with pytest.raises(FileError, match="2,000,000,000 bytes"):
        csv_export.plant.run_sync()

    xlsx_export.configure_sync()
    xlsx_export.write_rows(make_rows("A"))
    with ZipFile(xlsx_export.path, "a", ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 2_000_000)
    set_file_age(xlsx_export.path)
    monkeypatch.setattr(workbook, "MAX_WORKBOOK_BYTES", 1_000_000)
    with pytest.raises(FileError, match="decompressed bytes"):
        xlsx_export.plant.run_sync()


def test_freshness_is_the_files_own_time(csv_export):
    plant = csv_export.plant

    def inspect_home(open_alerts):
        with open_store(plant.home) as store:
            configuration, now = plant.configuration, plant.get_time()
            [freshness] = get_freshness(configuration, store, ["plant"], now)
            statuses = get_sync_statuses(configuration, store, now)
        alerts = find_alert_changes(configuration, statuses, open_alerts)
        return freshness, [(alert.type, alert.has_ended) for alert in alerts]

    csv_export.write_rows(make_rows("A"))
    set_file_age(csv_export.path, timedelta(days=3).total_seconds())
    assert plant.run_sync().inserted == 1
    plant.run_sync()
    result = plant.run_command("status", "--json")
    assert result.exit_code == 3
    assert "MaxFileAge" in json.loads(result.stdout)["warnings"][0]
    freshness, alerts = inspect_home(set())
    assert (plant.get_time() - freshness.synced_at).days == 3
    assert (freshness.stale, alerts) == (
        "its file is older than MaxFileAge",
        [("file_stale", False)],
    )

    set_file_age(csv_export.path)
    plant.run_sync()
    freshness, alerts = inspect_home({("plant", AlertType.FILE_STALE)})
    assert (freshness.stale, alerts) == (None, [("file_stale", True)])
    assert plant.run_command("status").exit_code == 0
