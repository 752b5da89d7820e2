"""A store creates itself, and a home never switches to another silently."""

import stat
import subprocess
import sys

import pytest

from coil_assets.errors import SyncBusyError
from coil_assets.store.opening import open_store
from coil_assets.store.repositories.sync_states import load_state, save_checkpoint
from coil_assets_tests.erp import Erp
from coil_assets_tests.servers.process import find_free_port


def test_processes_that_start_together_share_one_new_store(erp):
    erp.add_coils("A")
    names = ["plant", "two", "three", "four"]
    for name in names:
        erp.configure_sync(name)
    started = [erp.plant.start_command("sync", name, stderr=subprocess.PIPE) for name in names]
    errors = [process.communicate()[1] for process in started]
    assert [process.returncode for process in started] == [0] * 4, errors
    assert len(erp.plant.list_json("coils")) == 4


@pytest.mark.parametrize("command", [["check"], ["sync", "--dry-run"], ["status"], ["coils"]])
def test_commands_that_only_read_create_no_store(erp, command):
    erp.add_coils("A")
    assert erp.plant.run_command(*command).exit_code == 0
    assert not erp.plant.home.data.exists()


def test_a_home_refuses_to_continue_with_another_store(sqlite, plant, postgres, monkeypatch):
    Erp(sqlite, plant).add_coils("A")
    plant.run_sync()
    monkeypatch.setenv("COIL_SYNC_STORE", postgres.url)
    result = plant.run_command("sync")
    assert result.exit_code == 2
    assert "This home uses the store at" in result.stderr
    assert postgres.execute("SELECT to_regclass('coils')") == [(None,)]


def test_a_deleted_store_is_not_silently_recreated(sqlite, plant):
    Erp(sqlite, plant)
    plant.run_sync()
    (plant.home.data / "store.sqlite").unlink()
    assert "is gone" in plant.run_command("sync").stderr


@pytest.mark.parametrize("command", [["sync"], ["keys", "new", "desk", "--group", "admin"]])
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_a_new_data_directory_is_private(erp, command):
    process = erp.plant.start_command(*command, umask=0o022)
    assert process.wait() == 0
    assert stat.S_IMODE(erp.plant.home.data.stat().st_mode) == 0o700


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no ENOTDIR")
def test_a_data_directory_that_cannot_be_entered_is_not_an_empty_store(erp):
    # A file in its place, since root may enter any directory.
    erp.plant.home.data.touch()
    result = erp.plant.run_command("coils")
    assert result.exit_code == 1
    assert f"Cannot use {erp.plant.home.data}" in result.stderr


def test_a_store_from_a_newer_release_is_refused(erp):
    with open_store(erp.plant.home) as store:
        store.execute("UPDATE store_revision SET version_num = '9999'")
    result = erp.plant.run_command("sync")
    assert result.exit_code == 1
    assert "newer release" in result.stderr


def test_an_unreachable_store_is_one_message_without_its_password(sqlite, plant, monkeypatch):
    Erp(sqlite, plant)
    monkeypatch.setenv(
        "COIL_SYNC_STORE", f"postgresql://me:hunter2@127.0.0.1:{find_free_port()}/store"
    )
    result = plant.run_command("sync")
    assert result.exit_code == 1
    assert len(result.stderr.splitlines()) == 1
    assert "hunter2" not in result.stderr


def test_a_stale_run_cannot_overwrite_a_newer_checkpoint(plant_on_each_store):
    with open_store(plant_on_each_store.home) as store:
        stale = load_state(store, "plant")
        save_checkpoint(store, stale, {"by": "first"})
        with pytest.raises(SyncBusyError):
            save_checkpoint(store, stale, {"by": "second"})
        assert load_state(store, "plant").checkpoint == {"by": "first"}
