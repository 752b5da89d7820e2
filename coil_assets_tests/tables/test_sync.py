"""What a table sync writes, and what it does not."""

from datetime import datetime

import pytest

from coil_assets.databases.tables import table
from coil_assets.errors import CoilSyncError, ConfigError, DatabaseError
from coil_assets.pipeline.run import ProbeLimits, WorkFoundError
from coil_assets_tests.erp import make_ids, make_timestamp
from coil_assets_tests.servers.database import create_sqlite_database
from coil_assets_tests.tables.mirror import COLUMNS, Mirror, get_counts

ALL_ACTIONS = ["insert", "update", "delete"]


def test_the_table_follows_its_source_and_every_change_is_logged(mirror):
    mirror.configure_sync(Actions=ALL_ACTIONS)
    mirror.add_rows("A", "B", "C")
    mirror.add_rows("A", plant=None)
    assert get_counts(mirror.run_sync()) == {"inserted": 4}
    mirror.source.execute("UPDATE materials SET name = 'Painted', city = NULL WHERE plant IS NULL")
    mirror.source.execute("DELETE FROM materials WHERE code = 'C'")
    assert get_counts(mirror.run_sync()) == {"updated": 1, "deleted": 1}
    assert (get_counts(second_run := mirror.run_sync()), second_run.unchanged) == ({}, 3)
    *_, deleted, updated = mirror.plant.list_json("history")
    assert (deleted["action"], deleted["key"], deleted["label"]) == ("D", "01|C", "Galvanised")
    assert updated["diff"].startswith(
        "city: Gary -> [null]; name: Galvanised -> Painted; code: A; plant: [null]; weight: 1.5"
    )
    assert mirror.target.execute("SELECT plant FROM materials WHERE name = 'Painted'") == [(None,)]


def test_history_finds_a_composite_key_whole_or_by_one_value(plant_on_each_store, sqlite, tmp_path):
    local_mirror = Mirror(
        plant_on_each_store, sqlite, create_sqlite_database(tmp_path / "copy.db")
    ).create_tables()
    local_mirror.add_rows("A", "AB", "5%")
    local_mirror.add_rows("A", plant="02")
    local_mirror.run_sync()
    assert local_mirror.list_log("01|a") == [("I", "01|A")]
    assert local_mirror.list_log("a") == [("I", "01|A"), ("I", "02|A")]
    assert local_mirror.list_log("%") == []


def test_only_the_chosen_actions_are_taken(local_mirror):
    local_mirror.add_rows("A", "B")
    local_mirror.run_sync()
    local_mirror.source.execute("DELETE FROM materials")
    local_mirror.add_rows("B", "C", name="Painted")
    local_mirror.configure_sync(Actions=["update"])
    assert get_counts(local_mirror.run_sync()) == {"updated": 1}
    assert local_mirror.read_column() == {"A": "Galvanised", "B": "Painted"}


def test_an_excepted_column_is_set_once_but_still_shown(mirror):
    mirror.configure_sync(UpdateAllExcept=["CITY"])
    mirror.add_rows("A")
    mirror.run_sync()
    mirror.source.execute("UPDATE materials SET city = 'Erie'")
    assert get_counts(mirror.run_sync()) == {}
    mirror.source.execute("UPDATE materials SET name = 'Painted'")
    assert get_counts(mirror.run_sync()) == {"updated": 1}
    assert mirror.read_column("city") == {"A": "Gary"}
    assert "city: Gary -> Erie" in mirror.plant.list_json("history")[-1]["diff"]


def test_a_difference_below_the_tolerance_is_no_change(mirror):
    mirror.configure_sync(Tolerance={"weight": 0.01})
    mirror.add_rows("A", "B", "C")
    mirror.run_sync()
    for code, weight in [("A", 1.50949), ("B", 1.51), ("C", None)]:
        mirror.source.execute("UPDATE materials SET weight = ? WHERE code = ?", weight, code)
    assert get_counts(mirror.run_sync()) == {"updated": 2}
    assert float(mirror.read_column("weight")["A"]) == 1.5


def test_updates_can_be_conditional(mirror):
    condition = ":new.weight > :old.weight + @step AND new.city = @city"
    mirror.configure_sync(UpdateWhen=condition, Variables={"step": 1, "city": "Gary"})
    mirror.add_rows("A", "B")
    mirror.run_sync()
    mirror.source.execute("UPDATE materials SET weight = CASE code WHEN 'A' THEN 2 ELSE 10 END")
    assert get_counts(mirror.run_sync()) == {"updated": 1}
    assert float(mirror.read_column("weight")["B"]) == 10


@pytest.mark.parametrize("column_type", ["timestamp NULL", "boolean"])
def test_an_absent_row_expires_once_and_returns(mirror, column_type):
    mirror.target.execute(f"ALTER TABLE materials ADD gone {column_type}")
    mirror.configure_sync(Actions=["insert", "update", "expire"], ExpirationColumn="gone")
    mirror.add_rows("A", "B")
    mirror.run_sync()
    mirror.source.execute("DELETE FROM materials WHERE code = 'B'")
    assert [get_counts(mirror.run_sync()) for _ in range(2)] == [{"expired": 1}, {}]
    assert [code for code, gone in mirror.read_column("gone").items() if gone] == ["B"]
    mirror.add_rows("B", name="Painted")
    assert [get_counts(mirror.run_sync()) for _ in range(2)] == [{"reactivated": 1}, {}]
    assert (mirror.read_column()["B"], bool(mirror.read_column("gone")["B"])) == ("Painted", False)


def test_an_emptied_source_deletes_nothing_until_that_is_confirmed(local_mirror):
    local_mirror.configure_sync(Actions=ALL_ACTIONS)
    local_mirror.add_rows(*make_ids(30))
    local_mirror.run_sync()
    local_mirror.source.execute("DELETE FROM materials WHERE code > 'C000004'")
    assert all(local_mirror.run_sync().purge_held for _ in range(2))
    assert len(local_mirror.read_column()) == 30
    assert get_counts(local_mirror.run_sync(full=True, confirm_purge=True)) == {"deleted": 25}


def test_differing_duplicates_are_rejected_by_name_and_their_row_is_kept(local_mirror):
    local_mirror.configure_sync(Actions=ALL_ACTIONS)
    local_mirror.add_rows("A", "B", "B")
    assert get_counts(local_mirror.run_sync()) == {"inserted": 2}
    local_mirror.add_rows("A", name="Painted")
    assert get_counts(local_mirror.run_sync()) == {"rejected": 2}
    assert {reject["key"] for reject in local_mirror.plant.list_json("rejects")} == {"01|A"}
    assert local_mirror.read_column()["A"] == "Galvanised"


def test_a_key_that_the_target_repeats_is_not_written(mirror):
    mirror.add_rows("A")
    mirror.target.insert_rows("materials", [{"plant": "01", "code": "A", "name": n} for n in "xy"])
    assert get_counts(mirror.run_sync()) == {"rejected": 1}


def test_keys_are_equal_if_the_target_cannot_distinguish_them(plant, sqlite, mariadb):
    mirror = Mirror(plant, sqlite, mariadb).create_tables()
    mirror.add_rows("a1")
    mirror.run_sync()
    mirror.source.execute("UPDATE materials SET code = 'A1  ', name = 'Painted'")
    assert get_counts(mirror.run_sync()) == {"updated": 1}
    assert mirror.read_column() == {"a1": "Painted"}


def test_the_error_budget_isolates_bad_rows_and_they_load_once_corrected(plant, source, database):
    mirror = Mirror(plant, source, database)
    mirror.create_tables(target_columns=f"{COLUMNS}, CHECK (weight > 0)")
    mirror.add_rows(*make_ids(20))
    mirror.source.execute("UPDATE materials SET weight = -1 WHERE code IN ('C000007', 'C000013')")
    mirror.configure_sync(ContinueOnFirstErrors=1)
    with pytest.raises(DatabaseError, match=r"More than 1 rows failed.*01\|C000013"):
        mirror.run_sync()
    assert len(mirror.list_log()) == len(mirror.read_column()) == 12
    mirror.configure_sync(ContinueOnFirstErrors=2)
    assert get_counts(mirror.run_sync()) == {"inserted": 6, "rejected": 2}
    assert [reject["key"] for reject in plant.list_json("rejects")] == ["01|C000007", "01|C000013"]
    mirror.source.execute("UPDATE materials SET weight = 1.5")
    assert get_counts(mirror.run_sync()) == {"inserted": 2}
    assert (len(mirror.list_log()), plant.list_json("rejects")) == (20, [])


def test_sources_merge_by_key(local_mirror):
    local_mirror.add_rows("A", "B", city=None)
    local_mirror.source.execute("CREATE TABLE sites (site text, item text, town text)")
    local_mirror.source.insert_rows(
        "sites", [{"site": "01", "item": c, "town": "Erie"} for c in "BC"]
    )
    sites = {"ExternalConnectionId": "erp", "Table": "sites", "ColumnMappings": {"site": "plant"}}
    local_mirror.configure_sync(
        Source=[{"ExternalConnectionId": "erp", "Table": "materials"}, sites],
        ColumnMappings={"item": "code", "Town": "city"},
    )
    assert get_counts(local_mirror.run_sync()) == {"inserted": 3}
    assert local_mirror.read_column("city") == {"A": None, "B": "Erie", "C": "Erie"}
    assert local_mirror.read_column() == {"A": "Galvanised", "B": "Galvanised", "C": None}

    local_mirror.source.execute("DELETE FROM sites")
    assert "now has none" in local_mirror.plant.run_command("sync").stderr
    assert local_mirror.read_column("city")["B"] == "Erie"
    assert local_mirror.plant.run_command("sync", "--full", "--confirm-purge").exit_code == 0
    assert local_mirror.read_column("city")["B"] is None


def test_polls_read_only_changes_and_a_dropped_table_is_filled_again(plant, postgres, mariadb):
    mirror = Mirror(plant, postgres, mariadb)
    postgres.execute(f"CREATE TABLE materials ({COLUMNS}, ts timestamp)")
    mirror.configure_sync(
        ChangeDetectionMethod="DateTime",
        ChangeDetectionColumn="ts",
        Overlap="0s",
        Actions=ALL_ACTIONS,
    )
    mirror.add_rows("A", "B", ts=make_timestamp(1))
    mirror.run_sync()
    postgres.execute(
        "UPDATE materials SET name = 'Painted', ts = ? WHERE code = 'A'", make_timestamp(2)
    )
    with pytest.raises(WorkFoundError):
        mirror.run_sync(probe=ProbeLimits())
    poll = mirror.run_sync()
    assert (poll.mode, poll.read, get_counts(poll)) == ("incremental", 1, {"updated": 1})
    assert mirror.run_sync(probe=ProbeLimits()).read == 0
    mariadb.execute("DROP TABLE materials")
    assert get_counts(mirror.run_sync()) == {"inserted": 2}
    assert mirror.read_column("ts") == {"A": datetime(2020, 1, 1, 12, 0, 2), "B": make_timestamp(1)}


def test_check_and_a_dry_run_show_the_rows_and_create_nothing(local_mirror, tmp_path):
    new = {"DatabaseType": "Sqlite", "ConnectionString": "Data Source=new.db"}
    local_mirror.plant.write_config(
        {"id": "reporting", "type": "DatabaseConnection", "settings": new}
    )
    local_mirror.add_rows("A")
    assert "Galvanised" in local_mirror.plant.run_command("check").stdout
    assert (
        "I 01|A  city: [null] -> Gary" in local_mirror.plant.run_command("sync", "--dry-run").stdout
    )
    assert [path.name for path in local_mirror.plant.home.path.iterdir()] == ["config"]


def test_the_store_is_a_source_and_a_target_but_its_own_tables_are_read_only(erp):
    erp.add_coils("A1")
    erp.plant.run_sync()
    mirror = Mirror(erp.plant, erp.database, erp.database)

    def sync_into(table_name, **settings):
        mirror.configure_sync(
            Source={"ExternalConnectionId": "store", "Table": "coils"},
            Target={"ExternalConnectionId": "store", "Table": table_name},
            IdentifiedBy="coil_id",
            **settings,
        )
        return mirror.run_sync()

    assert [get_counts(sync_into("snapshot")) for _ in range(2)] == [{"inserted": 1}, {}]
    assert erp.plant.query_store("SELECT coil_id FROM snapshot") == [{"coil_id": "A1"}]
    with pytest.raises(ConfigError, match="read-only"):
        sync_into("Coil_Rows")
    with pytest.raises(ConfigError, match="read-only"):
        sync_into("snapshot", PostSyncScripts="DELETE FROM changes")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"IdentifiedBy": ["cod"]}, "missing required column.*cod"),
        ({"IdentifiedBy": []}, "IdentifiedBy is required"),
        ({"Actions": ["expire"]}, "ExpirationColumn"),
        ({"Actions": ["upsert"]}, "the value is not allowed"),
        ({"UpdateAllExcept": ["cty"]}, "UpdateAllExcept: .* Did you mean city"),
        ({"Tolerance": {"name": 1}}, "Tolerance: name must be a number"),
        ({"UpdateWhen": ":new.weight >"}, "UpdateWhen: it cannot be evaluated"),
        ({"UpdateWhen": "weight > 1"}, "UpdateWhen: it cannot be evaluated"),
        ({"ColumnMappings": {"name": "title"}}, "ColumnMappings: materials has no column title"),
        ({"Triggers": {"AfterDelete": "DELETE FROM x WHERE a = :old.nme"}}, "Did you mean name"),
        ({"Triggers": {"AfterDelete": {"Python": "absent:f"}}}, "absent:f cannot be used"),
        ({"PostSyncScripts": ["DELETE FROM x WHERE a = @b"]}, "@b is not a known parameter"),
        ({"Source": {"ExternalConnectionId": "erp", "SelectStatement": "DELETE FROM x"}}, "SELECT"),
    ],
)
def test_an_invalid_setting_is_named_before_any_write(local_mirror, settings, message):
    local_mirror.add_rows("A")
    local_mirror.configure_sync(**settings)
    with pytest.raises(CoilSyncError, match=message):
        local_mirror.run_sync()
    assert local_mirror.read_column() == {}


@pytest.mark.parametrize("full", [True, False])
def test_a_key_that_the_target_holds_padded_is_updated_not_duplicated(
    plant, source, database, full
):
    mirror = Mirror(plant, source, database).create_tables(f"{COLUMNS}, ts timestamp")
    mirror.configure_sync(ChangeDetectionMethod="DateTime", ChangeDetectionColumn="ts")
    mirror.add_rows("A       ", ts=str(make_timestamp(1)))
    mirror.run_sync()
    source.execute(
        "UPDATE materials SET code = 'A', name = 'Painted', ts = ?", str(make_timestamp(2))
    )
    assert get_counts(mirror.run_sync(full=full)) == {"updated": 1}
    assert mirror.read_column() == {"A       ": "Painted"}


def test_polls_list_a_row_whose_key_does_not_fit_once(plant, source, sqlite):
    mirror = Mirror(plant, source, sqlite)
    mirror.create_tables(f"{COLUMNS}, ts timestamp", "plant text, code integer, name text")
    mirror.configure_sync(
        ChangeDetectionMethod="DateTime", ChangeDetectionColumn="ts", ContinueOnFirstErrors=1
    )
    mirror.add_rows("1", "seven", ts=str(make_timestamp(1)))
    for _ in range(3):
        assert mirror.run_sync().rejected == 1
    assert [reject["key"] for reject in plant.list_json("rejects")] == ["01|seven"]


def test_a_key_that_the_target_holds_twice_can_expire(local_mirror):
    local_mirror.target.execute("ALTER TABLE materials ADD gone timestamp")
    local_mirror.target.insert_rows("materials", [{"plant": "01", "code": "B"}] * 2)
    local_mirror.configure_sync(Actions="insert, expire", ExpirationColumn="gone")
    local_mirror.add_rows("A")
    assert get_counts(local_mirror.run_sync()) == {"inserted": 1, "expired": 2}
    assert get_counts(local_mirror.run_sync()) == {}


def test_a_stored_key_that_no_lookup_finds_is_rejected_not_duplicated(plant, source, sqlite):
    mirror = Mirror(plant, source, sqlite)
    mirror.create_tables("plant text, code timestamp, name text")
    row = {"plant": "01", "code": "2020-01-01T06:00:00"}
    mirror.source.insert_rows("materials", [row | {"name": "Painted"}])
    mirror.target.insert_rows("materials", [row | {"name": "Bare"}])
    assert get_counts(mirror.run_sync()) == {"rejected": 1}
    assert mirror.read_column() == {row["code"]: "Bare"}


@pytest.mark.parametrize("max_range_keys", [0, 1000])
def test_a_poll_finds_one_padded_key_among_many(
    plant, source, database, max_range_keys, monkeypatch
):
    monkeypatch.setattr(table, "_MAX_RANGE_KEYS", max_range_keys)
    mirror = Mirror(plant, source, database).create_tables(f"{COLUMNS}, ts timestamp")
    mirror.configure_sync(ChangeDetectionMethod="DateTime", ChangeDetectionColumn="ts")
    mirror.run_sync()
    codes = [*make_ids(1000), "Z  ", "Z 1"]
    database.insert_rows("materials", [{"plant": "01", "code": code} for code in codes])
    mirror.add_rows("Z", *make_ids(300), ts=str(make_timestamp(1)))
    report = mirror.run_sync()
    assert (report.mode, get_counts(report)) == ("incremental", {"updated": 301})
