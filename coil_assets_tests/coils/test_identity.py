"""Which rows are the same coil, and what happens to rows that cannot be loaded."""

import json

import pytest

from coil_assets_tests.erp import QUERY, Erp, make_timestamp


def test_padding_and_case_do_not_make_a_second_coil(erp):
    erp.add_coils("A1      ")
    erp.plant.run_sync()
    erp.update_coil("A1      ", invcoil="A1")
    assert erp.plant.run_sync().changed == 0
    erp.update_coil("A1", invcoil="a1")
    assert erp.plant.run_sync(full=True).missing == 0
    assert list(erp.plant.get_coils()) == ["a1"]
    assert len(erp.plant.list_json("history", " A1 ")) == 2


def test_identical_duplicates_collapse_and_the_latest_of_differing_ones_wins(erp):
    erp.add_coils("A", "a ", "A")
    erp.add_coils("B", storelocation="new", ts=make_timestamp(9))
    erp.add_coils("B", storelocation="old", ts=make_timestamp(8))
    report = erp.plant.run_sync()
    assert (report.inserted, report.rejected) == (2, 0)
    assert erp.plant.get_coils()["B"]["store_location"] == "new"
    assert erp.plant.run_sync(full=True).changed == 0


@pytest.mark.parametrize("page_rows", [1, 2, 1000])
def test_conflicting_duplicates_are_rejected_alike_at_any_page_size(erp, page_rows, monkeypatch):
    monkeypatch.setattr("coil_assets.databases.read_connection.PAGE_ROWS", page_rows)
    erp.add_coils("A", storelocation="B1", ts=make_timestamp(5))
    erp.add_coils("B", None)
    erp.plant.run_sync()
    erp.add_coils("A", storelocation="B2", ts=make_timestamp(5))
    reject_lists = []
    for full in (False, True, False, True):
        assert erp.plant.run_sync(full=full).changed == 0
        reject_lists.append(erp.plant.list_json("rejects"))
    assert [(reject["key"], reject["values"]["StoreLocation"]) for reject in reject_lists[0]] == [
        (None, None), ("A", "B1"), ("A", "B2"),
    ]  # fmt: skip
    assert reject_lists == [reject_lists[0]] * 4


def test_a_reject_stays_until_its_row_is_valid_or_gone(erp):
    erp.add_coils("A", "B", material=None, ts=make_timestamp(0))
    erp.add_coils("C", ts=make_timestamp(100_000))
    assert erp.plant.run_command("sync").exit_code == 3
    assert erp.plant.run_sync().read == 1
    assert len(erp.plant.list_json("rejects")) == 2
    erp.update_coil("A", material="M", ts=make_timestamp(100_001))
    erp.plant.run_sync()
    assert [reject["key"] for reject in erp.plant.list_json("rejects")] == ["B"]
    erp.delete_coils("B")
    erp.plant.run_sync(full=True)
    assert erp.plant.list_json("rejects") == []


def test_no_content_stops_a_load_or_the_recording_of_a_reject(erp):
    awkward = "a\x00b \\N \\. \"q\", 'r'\r\n\\.\n%s :name 🙂"
    erp.add_coils("A", description=awkward)
    erp.add_coils("B\x00" + "🙂" * 3000, description=awkward)
    erp.add_coils("\\.", material="\\N")
    assert erp.plant.run_sync().rejected == 1
    coils = erp.plant.get_coils()
    assert coils["A"]["description"] == awkward.replace("\x00", "")
    assert coils["\\."]["material"] == "\\N"
    assert erp.plant.list_json("rejects")[0]["values"]["Description"] == awkward
    erp.configure_sync(SelectStatement=QUERY.replace("*", "*, 1 AS unused"), DateFormat="%Y%m")
    assert erp.plant.run_sync().unchanged == 2


def test_a_used_column_that_appears_twice_is_an_error(erp):
    erp.configure_sync(SelectStatement=QUERY.replace("*", "*, plant"))
    assert erp.plant.run_command("sync").exit_code == 0
    erp.configure_sync(SelectStatement=QUERY.replace("*", "*, 'x' AS MATERIAL"))
    assert "more than one column named Material" in erp.plant.run_command("sync").stderr


def test_a_coil_active_in_two_inventories_is_flagged(erp):
    erp.add_coils("A")
    erp.configure_sync("other")
    erp.plant.run_sync("plant")
    assert "also active in the inventory 'plant'" in erp.plant.run_sync("other").warning_messages[0]


def test_an_inventory_that_no_sync_feeds_is_kept_but_left_out(erp):
    erp.add_coils("A")
    erp.plant.run_sync()
    erp.configure_sync(Inventory="renamed")
    erp.plant.run_sync()
    assert [coil["inventory"] for coil in erp.plant.list_json("coils")] == ["renamed"]
    assert len(erp.plant.list_json("coils", "--inventory", "plant")) == 1
    assert "set 'Inventory: plant'" in erp.plant.run_command("status").stdout


def test_a_broken_file_does_not_hide_its_inventory(erp):
    erp.add_coils("A")
    erp.plant.run_sync()
    (erp.plant.home.config / "plant.json").write_text("{")
    assert len(erp.plant.list_json("coils")) == 1
    assert json.loads(erp.plant.run_command("status", "--json").stdout)["status"] == "Error"


def test_a_number_is_the_same_coil_whatever_else_its_column_holds(sqlite, plant):
    erp = Erp(sqlite, plant, invcoil="blob", iscomplete="blob")
    erp.add_coils(123.0, iscomplete=0.0)
    plant.run_sync()
    erp.add_coils("A", iscomplete="N")
    report = plant.run_sync(full=True)
    assert (report.inserted, report.rejected, report.missing) == (1, 0, 0)
    assert set(plant.get_coils()) == {"123", "A"}
