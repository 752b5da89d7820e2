"""`coils` in each format."""

import csv
import errno
import re
import resource
from datetime import datetime, timedelta
from pathlib import Path
from subprocess import PIPE
from threading import Event
from zoneinfo import ZoneInfo

import openpyxl
import polars as pl
import pytest

from coil_assets.cli.formats import Listing
from coil_assets.errors import CoilSyncError
from coil_assets_tests.erp import Erp, make_ids

FORMULAS = ["=1+1", "{=1+1}", "@SUM(A1)", "+1", "-1+2", "https://example.com"]


def test_json_has_the_columns_of_the_coils_view(erp):
    erp.add_coils("A", datein="2024-01-02 03:04:05", remainingft=0.0123)
    erp.plant.run_sync()
    [coil] = erp.plant.list_json("coils")
    assert list(coil) == list(erp.plant.get_coils()["A"])
    assert (coil["date_in"], coil["remaining_ft"]) == ("2024-01-02T03:04:05", 0.0123)


def test_filters_match_whole_values_in_any_case(erp):
    erp.add_coils("A", material="GALV", storelocation="Süd", heatnumber="H1")
    erp.add_coils("B", material="GALV-2", storelocation="SÜD", heatnumber="H1", iscomplete=1)
    erp.plant.run_sync()

    def list_ids(*options):
        return [coil["coil_id"] for coil in erp.plant.list_json("coils", *options)]

    assert list_ids("--all", "--material", "galv") == list_ids("--heat", "h1") == ["A"]
    assert list_ids("--all", "--location", "süd") == ["A", "B"]
    assert list_ids("--material", "'; --") == list_ids("--heat", "") == []


@pytest.fixture
def erp_with_formulas(erp):
    for number, text in enumerate(FORMULAS):
        erp.add_coils(f"00{number}", description=text, remainingft=-1, datein="2024-01-02")
    erp.plant.run_sync()
    return erp


def test_text_stays_text_in_a_spreadsheet(erp_with_formulas, tmp_path):
    assert (
        erp_with_formulas.plant.run_command("coils", "--output", tmp_path / "a.xlsx").exit_code == 0
    )
    columns = {
        cells[0].value: cells[1:]
        for cells in openpyxl.load_workbook(tmp_path / "a.xlsx").active.columns
    }
    assert [(c.value, c.data_type, c.hyperlink) for c in columns["description"]] == [
        (text, "s", None) for text in FORMULAS
    ]
    first = [columns[name][0].value for name in ("coil_id", "remaining_ft", "date_in")]
    assert first == ["000", -1, datetime(2024, 1, 2)]


def test_no_csv_cell_starts_a_formula(erp_with_formulas, tmp_path):
    erp_with_formulas.plant.run_command("coils", "--output", tmp_path / "a.csv")
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines()))
    assert [row["description"].removeprefix("'") for row in rows] == FORMULAS
    assert not any(row["description"].startswith(tuple("=+-@")) for row in rows)
    assert rows[0]["remaining_ft"] == "-1.0"


def test_a_table_passes_no_control_characters_to_the_terminal(erp):
    erp.add_coils("A", storelocation="B1\x1b[2J")
    erp.plant.run_sync()
    assert "B1 [2J" in erp.plant.run_command("coils").stdout


@pytest.mark.parametrize("command", ["coils", "history", "rejects"])
@pytest.mark.parametrize("extension", ["json", "csv", "xlsx", "txt"])
def test_every_list_can_be_saved_in_every_format(erp, tmp_path, command, extension):
    erp.add_coils("A", material="Müller")
    erp.add_coils("B", material="Müller", iscomplete=7)
    erp.plant.run_sync()
    path = tmp_path / f"list.{extension}"
    assert erp.plant.run_command(command, "--output", path).exit_code == 0
    if extension == "xlsx":
        assert "Müller" in str(list(openpyxl.load_workbook(path).active.values))
    else:
        assert "Müller" in path.read_text("utf-8")


def test_an_output_that_cannot_be_written_is_one_message(erp, tmp_path):
    result = erp.plant.run_command("coils", "--output", tmp_path / "no directory" / "a.csv")
    assert result.exit_code == 1
    assert "Cannot write" in result.stderr


def test_a_failed_background_fsync_keeps_the_existing_output(tmp_path, monkeypatch):
    path, has_failed = tmp_path / "list.json", Event()
    path.write_text("existing")

    def fail_first_fsync(_):
        if not has_failed.is_set():
            has_failed.set()
            raise OSError(errno.EIO, "Input/output error")

    def iter_pages():
        assert has_failed.wait(30)
        yield pl.DataFrame({"a": [1]})

    monkeypatch.setattr("os.fsync", fail_first_fsync)
    with pytest.raises(CoilSyncError, match="Input/output error"):
        Listing(pl.Schema({"a": pl.Int64}), iter_pages(), ["a"]).write_output(None, path)
    assert path.read_text() == "existing"


def test_a_list_that_is_piped_into_head_ends_quietly(erp):
    erp.add_coils(*make_ids(6000))
    erp.plant.run_sync()
    with erp.plant.start_command("coils", stdout=PIPE, stderr=PIPE) as listing:
        assert listing.stdout.readline().startswith("coil_id")
        listing.stdout.close()
        assert listing.stderr.read() == ""


def test_a_time_is_that_of_the_plant_that_is_asked_about(sqlite, plant):
    erp = Erp(sqlite, plant)
    erp.connect(TimeZone="Asia/Tokyo")
    plant.write_config(
        sqlite.build_connection_entry(TimeZone="America/Chicago") | {"id": "another"}
    )
    erp.add_coils("A")
    plant.run_sync()
    earlier = f"{plant.get_time().astimezone(ZoneInfo('Asia/Tokyo')) - timedelta(hours=1):%FT%T}"
    result = plant.run_command("coils", "--as-of", earlier)
    assert (result.exit_code, "(Asia/Tokyo)" in result.stderr) == (2, True)
    assert len(plant.list_json("history", "--sync", "plant", "--since", earlier)) == 1


def test_repeated_filters_match_any_value_and_hidden_coils_are_counted(erp):
    for coil_id, heat in (("A", "7123"), ("B", "Ü9"), ("C", "71234")):
        erp.add_coils(coil_id, heatnumber=heat)
    erp.add_coils("D", heatnumber="7123", iscomplete=1)
    erp.plant.run_sync()
    for heat, expected in (("ü9", ["A", "B"]), ("71234", ["A", "C"])):
        coils = erp.plant.list_json("coils", "--heat", "7123", "--heat", heat)
        assert [coil["coil_id"] for coil in coils] == expected
    assert "also match: 1. Add --all" in erp.plant.run_command("coils", "--heat", "7123").stderr
    assert erp.plant.run_command("coils").stderr == ""


def test_inventory_and_sync_options_repeat(sqlite, plant):
    erp = Erp(sqlite, plant)
    erp.add_coils("A")
    erp.add_coils("B", iscomplete=7)
    for name in "abc":
        erp.configure_sync(name)
        plant.run_sync(name)
    for command, key in (("coils", "inventory"), ("history", "sync"), ("rejects", "sync")):
        rows = plant.list_json(command, f"--{key}", "a", f"--{key}", "c")
        assert [row[key] for row in rows] == ["a", "c"]


def test_as_of_outside_the_log_is_refused_with_the_first_known_time(erp):
    plant = erp.plant
    assert "no coil has been synced" in plant.run_command("coils", "--as-of", "1h").stderr
    erp.add_coils("A")
    plant.clock_offset = timedelta(days=-5)
    plant.run_sync()
    for text, cause in (("2020-01-01", "before the first sync"), ("2999-01-01", "in the future")):
        result = plant.run_command("coils", "--as-of", text)
        assert (result.exit_code, result.stdout, cause in result.stderr) == (2, "", True)
        first_time = re.search(r"known from (\S+ \S+)", result.stderr)[1]
        assert len(plant.list_json("coils", "--as-of", first_time)) == 1
    erp.configure_sync("newer")
    plant.clock_offset = timedelta()
    plant.run_sync("newer")
    assert "newer is known from" in plant.run_command("coils", "--as-of", "2d").stderr
    assert len(plant.list_json("coils", "--as-of", "2d", "--inventory", "plant")) == 1


def test_an_as_of_date_ends_at_each_plants_own_midnight(sqlite, plant):
    erp = Erp(sqlite, plant)
    erp.connect(TimeZone="Asia/Tokyo")
    plant.write_config(
        sqlite.build_connection_entry(TimeZone="America/Chicago") | {"id": "west-erp"}
    )
    erp.configure_sync("west", ExternalConnectionId="west-erp")
    erp.add_coils("A")
    # After midnight in Tokyo, and before it in Chicago.
    evening = (plant.get_time() - timedelta(days=3)).replace(hour=20)
    for timestamp, feet in ((evening - timedelta(days=2), 100), (evening, 60)):
        plant.clock_offset += timestamp - plant.get_time()
        erp.update_coil("A", remainingft=feet)
        for name in ("plant", "west"):
            plant.run_sync(name)
    coils = plant.list_json("coils", "--as-of", evening.date())
    assert {coil["inventory"]: coil["remaining_ft"] for coil in coils} == {"plant": 100, "west": 60}


def test_a_sync_with_a_configuration_error_keeps_its_coils_and_rejects_listed(sqlite, plant):
    erp = Erp(sqlite, plant)
    erp.add_coils("A")
    erp.add_coils("B", iscomplete=7)
    plant.run_sync()
    erp.configure_sync(FetchSize="many")
    assert [row["key"] for row in plant.list_json("rejects")] == ["B"]
    assert "Rejected rows" in plant.run_command("report").stdout
    assert "plant may be out of date" in plant.run_command("coils").stderr


@pytest.mark.parametrize("destination", ["xlsx file", "temporary file", "stdout"])
def test_a_full_disk_is_one_message(sqlite, plant, tmp_path, destination):
    Erp(sqlite, plant).add_coils(*make_ids(2000))
    plant.run_sync()
    output = tmp_path / "coils.xlsx"
    output.write_text("previous export")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    with Path("/dev/full").open("wb") as full_device:
        arguments, options = {
            "xlsx file": (["--format", "xlsx", "--output", full_device.name], {}),
            "temporary file": (["--output", output], {"preexec_fn": limit_file_size}),
            "stdout": (["--format", "csv"], {"stdout": full_device}),
        }[destination]
        with plant.start_command("coils", *arguments, stderr=PIPE, **options) as process:
            [message] = process.stderr.readlines()
    assert (process.returncode, "Cannot write" in message) == (1, True)
    assert output.read_text() == "previous export"
