"""Triggers and post-sync scripts."""

import dataclasses

import pytest

from coil_assets.config.connection import DatabaseType
from coil_assets.databases.registry import get_adapter_class
from coil_assets.errors import DatabaseError
from coil_assets_tests.erp import make_ids
from coil_assets_tests.tables.mirror import get_counts


def create_audit_table(mirror):
    mirror.target.execute("CREATE TABLE audit (step integer, code varchar(20), note text)")
    return lambda: mirror.target.execute("SELECT step, code, note FROM audit ORDER BY step, code")


def test_sql_triggers_see_old_new_and_diff_and_can_replace_the_write(mirror):
    read_audit = create_audit_table(mirror)
    triggers = {
        "AfterInsert": "INSERT INTO audit SELECT 1, code, @who FROM materials "
        "WHERE code = :new.code",
        "BeforeUpdate": "INSERT INTO audit VALUES (2, :OLD.Code, :diff)",
        "InsteadOfUpdate": "UPDATE materials SET name = :new.name, city = ':x' "
        "WHERE code = :old.code",
        "InsteadOfDelete": "INSERT INTO audit VALUES (3, :old.code, :new.name)",
    }
    mirror.configure_sync(
        Triggers=triggers, Variables={"who": "me"}, Actions="insert, update, delete"
    )
    mirror.add_rows("A", "B")
    mirror.run_sync()
    mirror.source.execute("DELETE FROM materials WHERE code = 'B'")
    mirror.source.execute("UPDATE materials SET name = ?", "'; --")
    assert get_counts(mirror.run_sync()) == {"updated": 1, "deleted": 1}
    diff = mirror.plant.list_json("history", "A")[-1]["diff"]
    assert read_audit() == [(1, "A", "me"), (1, "B", "me"), (2, "A", diff), (3, "B", None)]
    assert diff.startswith("name: Galvanised -> '; --; city: Gary")
    assert (mirror.read_column(), mirror.read_column("city")["A"]) == (
        {"A": "'; --", "B": "Galvanised"},
        ":x",
    )


def test_a_python_trigger_that_raises_rolls_back_only_its_row(local_mirror):
    read_audit = create_audit_table(local_mirror)
    (local_mirror.plant.home.path / "refusing_hooks.py").write_text(
        "def note(old, new, diff, execute):\n"
        "    execute('INSERT INTO audit VALUES (1, @code, @was)', code=new['code'], was=old)\n"
        "    if new['code'] == 'B':\n"
        "        raise ValueError('not B')\n"
    )
    triggers = {"AfterInsert": {"Python": "refusing_hooks:note"}}
    local_mirror.configure_sync(Triggers=triggers, ContinueOnFirstErrors=1)
    local_mirror.add_rows("A", "B", "C")
    assert get_counts(local_mirror.run_sync(dry_run=True)) == {"inserted": 3}
    assert get_counts(local_mirror.run_sync()) == {"inserted": 2, "rejected": 1}
    assert read_audit() == [(1, "A", None), (1, "C", None)]
    assert set(local_mirror.read_column()) == {"A", "C"}
    assert "raised ValueError: not B" in local_mirror.plant.list_json("rejects")[0]["reasons"]


def test_a_trigger_on_a_missing_table_stops_the_run_despite_the_error_budget(mirror):
    mirror.configure_sync(Triggers={"AfterInsert": "DELETE FROM absent"}, ContinueOnFirstErrors=9)
    mirror.add_rows("A")
    with pytest.raises(DatabaseError, match="absent"):
        mirror.run_sync()
    assert (mirror.read_column(), mirror.plant.list_json("rejects")) == ({}, [])


def test_scripts_get_every_changed_key_and_run_only_after_a_change(mirror, monkeypatch):
    adapter = get_adapter_class(DatabaseType(mirror.target.database_type))
    monkeypatch.setattr(
        adapter, "capabilities", dataclasses.replace(adapter.capabilities, max_binds=60)
    )
    read_audit = create_audit_table(mirror)
    listing = "INSERT INTO audit SELECT {}, code, name FROM materials WHERE (plant, code) IN ({})"
    scripts = [
        "INSERT INTO audit VALUES (0, NULL, NULL)",
        listing.format(1, "@InsertedKeys"),
        {"Sql": listing.format(2, "@UpdatedKeys"), "Timeout": "5s"},
    ]
    mirror.configure_sync(PostSyncScripts=scripts)
    mirror.add_rows(*make_ids(12))
    mirror.run_sync()
    mirror.run_sync()
    mirror.source.execute("UPDATE materials SET name = 'Painted' WHERE code = 'C000003'")
    mirror.run_sync()
    inserted = [(1, code, "Galvanised") for code in make_ids(12)]
    assert read_audit() == [(0, None, None)] * 2 + inserted + [(2, "C000003", "Painted")]


def test_a_failed_script_is_retried_with_the_same_keys(local_mirror):
    script = "INSERT INTO audit SELECT 1, code, NULL FROM materials WHERE code IN (@InsertedKeys)"
    local_mirror.configure_sync(
        IdentifiedBy="code", PostSyncScripts={"Name": "note", "Sql": script}
    )
    local_mirror.add_rows("A")
    with pytest.raises(DatabaseError, match="Post-sync script note failed"):
        local_mirror.run_sync()
    read_audit = create_audit_table(local_mirror)
    assert get_counts(local_mirror.run_sync()) == {}
    assert read_audit() == [(1, "A", None)]


def test_a_python_trigger_may_name_types_that_it_does_not_import(local_mirror):
    hook = "def accept(old: Row, new: Row, diff: str): ...\n"
    (local_mirror.plant.home.path / "typed_hooks.py").write_text(hook)
    local_mirror.configure_sync(Triggers={"BeforeInsert": {"Python": "typed_hooks:accept"}})
    local_mirror.add_rows("A")
    assert get_counts(local_mirror.run_sync()) == {"inserted": 1}


def test_a_python_trigger_that_exits_fails_its_row(local_mirror):
    hook = "import sys\ndef leave(old, new, diff):\n    sys.exit(0)\n"
    (local_mirror.plant.home.path / "leaving_hooks.py").write_text(hook)
    local_mirror.configure_sync(Triggers={"BeforeInsert": {"Python": "leaving_hooks:leave"}})
    local_mirror.add_rows("A")
    result = local_mirror.plant.run_command("sync")
    assert result.exit_code == 1
    assert "raised SystemExit" in result.stderr
