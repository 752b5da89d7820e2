"""A cursor of `/api/v1/changes` never passes a change that its client should get."""

import shutil
from base64 import urlsafe_b64encode
from datetime import timedelta

import pytest

from coil_assets.store.opening import get_sqlite_path


def poll_changes(client, after="", **parameters):
    """Return the changed keys and the next cursor."""
    response = client.get("/api/v1/changes", params={"after": after, **parameters})
    assert response.status_code == 200, response.text
    return [change["key"] for change in response.json()["changes"]], response.json()["next"]


def sync_coils(erp, *coil_ids, sync="plant"):
    erp.add_coils(*coil_ids)
    erp.plant.run_sync(sync)


def encode_released_cursor(version, key=""):
    return urlsafe_b64encode(f"{version}:{key}".encode()).decode().rstrip("=")


@pytest.mark.parametrize("later_commit_count", [0, 1, 3])
def test_a_cursor_from_before_a_restore_is_gone(
    small_erp, small_site, tmp_path, later_commit_count
):
    client, store_path = small_site.create_client("admin"), get_sqlite_path(small_erp.plant.home)
    sync_coils(small_erp, "A")
    _, surviving_cursor = poll_changes(client)
    small_site.console.close()
    shutil.copy(store_path, tmp_path / "backup")
    sync_coils(small_erp, "lost-1", "lost-2")
    cursors = [poll_changes(client, surviving_cursor, take=take)[1] for take in (1, 2)]
    small_site.console.close()
    shutil.copy(tmp_path / "backup", store_path)
    small_erp.delete_coils("lost-1", "lost-2")
    new_ids = [f"B{number}" for number in range(later_commit_count)]
    for coil_id in new_ids:
        sync_coils(small_erp, coil_id)
    for cursor in (*cursors, encode_released_cursor(2)):
        response = client.get("/api/v1/changes", params={"after": cursor})
        assert response.status_code == 410
        assert "start again without `after`" in response.json()["detail"]
    assert poll_changes(client, surviving_cursor)[0] == new_ids


def test_a_cursor_issued_by_the_first_release_continues(erp, site):
    sync_coils(erp, "A", "B")
    sync_coils(erp, "C")
    client = site.create_client("admin")
    assert poll_changes(client, encode_released_cursor(0, "a"))[0] == ["B", "C"]
    assert poll_changes(client, encode_released_cursor(1))[0] == ["C"]
    assert poll_changes(client, encode_released_cursor(2)) == ([], poll_changes(client)[1])


def test_a_pause_longer_than_since_skips_nothing(erp, site):
    erp.plant.clock_offset = timedelta(hours=-3)
    sync_coils(erp, "old")
    client = site.create_client("admin")
    keys, cursor = poll_changes(client, since="1h")
    assert keys == []
    erp.plant.clock_offset = timedelta(hours=-2)
    sync_coils(erp, "during-pause")
    assert poll_changes(client, cursor, since="1h")[0] == ["during-pause"]
    assert poll_changes(client, cursor, since="2999-01-01")[0] == []


def test_a_cursor_stops_at_until(erp, site):
    for coil_id, hours in (("old", 3), ("recent", 1)):
        erp.plant.clock_offset = timedelta(hours=-hours)
        sync_coils(erp, coil_id)
    client = site.create_client("admin")
    keys, cursor = poll_changes(client, until="2h")
    assert keys == ["old"]
    assert poll_changes(client, cursor, until="4h") == ([], cursor)
    assert poll_changes(client, cursor, until="30m")[0] == ["recent"]


@pytest.mark.parametrize("mistake", ["setting", "syntax"])
def test_a_configuration_error_holds_the_cursor_until_it_is_fixed(erp, site, mistake):
    permissions = {"Read": "readers"}
    for name in ("plant", "second"):
        erp.configure_sync(name, Permissions=permissions)
    client = site.create_client("readers")
    sync_coils(erp, "A", sync="second")
    erp.plant.run_sync("plant")
    sync_coils(erp, "B", sync="second")
    if mistake == "setting":
        erp.configure_sync(FetchSize="many", Permissions=permissions)
    else:
        (erp.plant.home.config / "plant.json").write_text("{")
    page = client.get("/api/v1/changes").json()
    assert ([change["sync"] for change in page["changes"]], page["more"]) == (["second"], False)
    assert "held back" in page["omissions"][-1]
    assert poll_changes(client, page["next"]) == ([], page["next"])
    assert poll_changes(client, sync="second")[0] == ["A", "B"]
    erp.configure_sync(Permissions=permissions)
    assert poll_changes(client, page["next"])[0] == ["A", "B"]
