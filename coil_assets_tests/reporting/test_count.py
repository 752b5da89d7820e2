import json

import openpyxl
import pytest

from coil_assets_tests.reporting.stockyard import Stockyard, select_values


@pytest.fixture
def yard(sqlite, plant):
    yard = Stockyard(sqlite, plant, {"Weight": "t"})
    yard.add_coils("007", "A", "B", storelocation="Bay-1", remainingweight=2.5)
    yard.add_coils("C", storelocation="Bay-2", remainingweight=1)
    yard.add_coils("done", storelocation="Bay-1", iscomplete=1)
    yard.sync_coils()
    return yard


def run_count(yard, content, *options):
    path = yard.plant.home.path / "count.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return yard.plant.run_command("count", path, "--format", "json", *options)


def get_outcomes(result):
    return {row["coil_id"]: row["outcome"] for row in json.loads(result.stdout)}


def test_each_coil_gets_its_outcome_and_none_changes(sqlite, plant_on_each_store):
    yard = Stockyard(sqlite, plant_on_each_store)
    yard.add_coils("same", "lost", "light", storelocation="Bay-1", remaininglength=100)
    yard.add_coils("strayed", "elsewhere", storelocation="Bay-2", remaininglength=100)
    yard.add_coils("done", storelocation="Bay-1", iscomplete=1)
    yard.sync_coils()
    history = yard.plant.list_json("history")
    content = "InvCoil,RemainingFt\nSAME,1\nlight,90.5\nstrayed,\ndone,\nnew,5\nsame,100\n"
    result = run_count(yard, content, "--location", "bay-1")
    assert get_outcomes(result) == {
        "same": "matched", "lost": "not_found", "light": "quantity_differs", "strayed": "moved",
        "done": "unexpected", "new": "unexpected",
    }  # fmt: skip
    assert result.exit_code == 3
    assert [row["difference_ft"] for row in json.loads(result.stdout)][-2:] == [-9.5, 0]
    tolerant = run_count(yard, content, "--location", "bay-1", "--tolerance", "10")
    assert get_outcomes(tolerant)["light"] == "matched"
    assert yard.plant.list_json("history") == history


@pytest.mark.parametrize(
    "content",
    [
        "007\r\na\r\n\r\n B \r\nC",
        "coil id\n007\nA\nB\nC\n",
        "InvCoil,StoreLocation,RemainingWeight\n007,bay-1,2.5\nA,,2.5\nB,Bay-1,\nC,Bay-2,1\n",
        "Count of 8 January\n\nCoil;Quantity\n007;2,5\nA;2,5\nB;2,5\nC;1\n",
        "coil_id\tremaining_kg\n007\t2500\nA\t2500\nB\t2500\nC\t1000\n".encode("utf-16"),
    ],
    ids=["scanner", "header", "tonnes", "title and decimal commas", "utf-16"],
)
def test_a_count_matches_in_each_form_in_which_it_is_saved(yard, content):
    result = run_count(yard, content)
    assert get_outcomes(result) == dict.fromkeys(["007", "A", "B", "C"], "matched")
    assert result.exit_code == 0


def test_an_export_of_the_coils_is_a_count_that_matches(yard, tmp_path):
    for name, units in (("coils.csv", "imperial"), ("coils.xlsx", "metric")):
        yard.plant.run_command("coils", "--units", units, "--output", tmp_path / name)
        result = yard.plant.run_command("count", tmp_path / name)
        assert (result.exit_code, result.stderr) == (0, "4 matched\n")


def test_a_workbook_may_have_the_headers_of_the_syncs_own_file(yard, tmp_path):
    yard.configure_sync(ColumnMappings={"Bund Nr": "InvCoil", "Gewicht": "RemainingWeight"})
    workbook = openpyxl.Workbook()
    for row in (("Bund Nr", "Gewicht"), ("C", 0.75)):
        workbook.active.append(row)
    workbook.save(tmp_path / "count.xlsx")
    options = ("--location", "Bay-2", "--units", "metric", "--format", "json")
    [row] = json.loads(yard.plant.run_command("count", tmp_path / "count.xlsx", *options).stdout)
    assert select_values(row, "remaining_kg", "counted_kg", "difference_kg") == (1000, 750, -250)
    assert not [name for name in row if name.endswith("_m")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("InvCoil\n", "no coil id"),
        ("Tag,Bay\nA,1\n", "no column of coil ids"),
        ("InvCoil,RemainingWeight\nA,2.5\nB,heavy\n,1\n", "Line 3: RemainingWeight is not a"),
        ("InvCoil,RemainingWeight\nA,-1\n", "Line 2: RemainingWeight is not a"),
    ],
)
def test_an_invalid_file_is_refused_with_its_cause(yard, content, cause):
    result = run_count(yard, content)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_a_weight_whose_unit_no_sync_gives_is_refused(yard):
    yard.configure_sync(Units=None)
    result = run_count(yard, "InvCoil,RemainingWeight\nA,2.5\n")
    assert (result.exit_code, "remaining_kg" in result.stderr) == (2, True)


def test_a_difference_that_rounds_to_zero_has_no_sign(yard):
    content = "InvCoil,RemainingWeight\nA,2.49999999\nB,2.49999999\n"
    rows = json.loads(run_count(yard, content).stdout)
    assert [str(row["difference_lb"]) for row in rows[-2:]] == ["0.0", "0.0"]
