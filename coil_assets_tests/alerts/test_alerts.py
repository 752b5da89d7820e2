import json
from contextlib import closing
from datetime import timedelta

import pytest

from coil_assets.alerts.monitor import Monitor
from coil_assets.alerts.rules import find_alert_changes
from coil_assets.config.endpoint import Endpoint
from coil_assets.config.home import Home
from coil_assets.delivery.http import HttpSender
from coil_assets.errors import DeliveryError
from coil_assets.pipeline.run import get_utc_now
from coil_assets.pipeline.warnings import SyncWarning, WarningType
from coil_assets.services.status import Status, SyncStatus
from coil_assets.store.opening import open_unmigrated_store
from coil_assets.web.console import Console
from coil_assets_tests.delivery.receiver import Receiver
from coil_assets_tests.erp import make_ids
from coil_assets_tests.servers.process import wait_until
from coil_assets_tests.web.jobs import create_failed_job


def create_monitor(site, **settings):
    site.plant.write_config({"id": "console", "type": "Console", "settings": settings})
    return Monitor(site.console.get_configuration, site.console.borrow_store)


def collect_alerts(monitor, plant, receiver):
    """Send twice, so that a duplicate alert shows."""
    receiver.accepted.clear()
    for _ in range(2):
        monitor.send_alerts(plant.get_time())
    return [
        tuple(map(request.json.get, ("sync", "trouble", "state"))) for request in receiver.accepted
    ]


def break_source(erp):
    erp.database.execute("ALTER TABLE coils RENAME TO away")
    assert erp.plant.run_command("sync").exit_code == 1


def test_a_failure_and_its_recovery_are_each_sent_once_across_restarts(erp, site, receiver):
    monitor = create_monitor(site, Webhook=receiver.url)
    erp.plant.run_sync()
    assert collect_alerts(monitor, erp.plant, receiver) == []
    break_source(erp)
    assert collect_alerts(monitor, erp.plant, receiver) == [("plant", "failing", "started")]
    assert "plant is failing. " in receiver.accepted[0].json["text"]
    assert "no such table" in receiver.accepted[0].json["detail"]
    assert (
        collect_alerts(
            Monitor(site.console.get_configuration, site.console.borrow_store), erp.plant, receiver
        )
        == []
    )
    erp.plant.run_command("hold", "plant")
    assert collect_alerts(monitor, erp.plant, receiver) == []
    erp.database.execute("ALTER TABLE away RENAME TO coils")
    erp.plant.run_sync()
    assert collect_alerts(monitor, erp.plant, receiver) == [("plant", "failing", "ended")]


def test_an_overdue_sync_and_a_held_purge_are_sent(small_erp, small_site, receiver):
    plant, monitor = small_erp.plant, create_monitor(small_site, Webhook=receiver.url)
    small_erp.add_coils(*make_ids(30))
    plant.run_sync()
    plant.clock_offset = timedelta(minutes=11)
    assert collect_alerts(monitor, plant, receiver) == [("plant", "overdue", "started")]
    plant.run_command("hold", "plant")
    assert collect_alerts(monitor, plant, receiver) == []
    plant.run_command("ready", "plant")
    small_erp.delete_coils(*make_ids(30))
    plant.run_sync(full=True)
    alerts = collect_alerts(monitor, plant, receiver)
    assert alerts == [("plant", "purge_held", "started"), ("plant", "overdue", "ended")]
    assert "--confirm-purge" in receiver.accepted[0].json["text"]
    plant.run_sync(full=True, confirm_purge=True)
    assert collect_alerts(monitor, plant, receiver) == [("plant", "purge_held", "ended")]


def test_an_alert_that_the_webhook_refused_is_sent_later(small_erp, small_site, receiver):
    monitor = create_monitor(
        small_site, Webhook={"Url": receiver.url, "Headers": {"X-Plant": "01"}}
    )
    break_source(small_erp)
    receiver.answer_first(400)
    with pytest.raises(DeliveryError):
        monitor.send_alerts(small_erp.plant.get_time())
    assert collect_alerts(monitor, small_erp.plant, receiver) == [("plant", "failing", "started")]
    assert receiver.accepted[0].headers["X-Plant"] == "01"


def test_a_broken_file_is_sent_even_if_it_is_the_consoles_own(small_erp, small_site, receiver):
    plant, monitor = small_erp.plant, create_monitor(small_site, Webhook=receiver.url)
    break_source(small_erp)
    collect_alerts(monitor, plant, receiver)
    for name in ("console", "plant"):
        (plant.home.config / f"{name}.json").write_text("{")
    files = ["config/console.json", "config/plant.json"]
    assert collect_alerts(monitor, plant, receiver) == [
        (file, "failing", "started") for file in files
    ]
    create_monitor(small_site, Webhook=receiver.url)
    small_erp.configure_sync()
    assert collect_alerts(monitor, plant, receiver) == [
        (file, "failing", "ended") for file in files
    ]


def test_the_heartbeat_keeps_its_interval_and_stops_when_syncs_do(small_erp, small_site, receiver):
    monitor = create_monitor(small_site, Heartbeat=f"{receiver.url}/ping", HeartbeatInterval="2m")
    small_erp.plant.run_sync()
    request_counts = []
    for minutes in (0, 1, 3, 20):
        monitor.send_heartbeat(small_erp.plant.get_time() + timedelta(minutes=minutes))
        request_counts.append(len(receiver.requests))
    assert request_counts == [1, 1, 2, 2]
    assert (receiver.requests[0].method, receiver.requests[0].path) == ("GET", "/ping")


def test_a_running_console_sends_both_with_no_dagster(small_erp, small_site, receiver):
    (small_erp.plant.home.path / ".env").write_text(f"HOOK={receiver.url}/hook\n")
    create_monitor(small_site, Webhook="${HOOK}", Heartbeat=f"{receiver.url}/ping")
    break_source(small_erp)
    with small_site.create_anonymous_client():
        assert wait_until(
            lambda: {request.path for request in receiver.requests} == {"/hook", "/ping"}
        )


def test_an_alert_that_the_webhook_refuses_delays_no_other(small_erp, small_site, receiver):
    plant, monitor = small_erp.plant, create_monitor(small_site, Webhook=receiver.url)
    small_erp.configure_sync("second")
    break_source(small_erp)
    receiver.answer_first(400)
    with pytest.raises(DeliveryError):
        monitor.send_alerts(plant.get_time())
    assert [request.json["sync"] for request in receiver.accepted] == ["second"]
    assert collect_alerts(monitor, plant, receiver) == [("plant", "failing", "started")]


def test_rejected_rows_alert_without_their_values(small_erp, small_site, receiver):
    plant, monitor = small_erp.plant, create_monitor(small_site, Webhook=receiver.url)
    small_erp.add_coils("PRIVATE-1", material="")
    plant.run_sync()
    assert collect_alerts(monitor, plant, receiver) == [("plant", "rows_rejected", "started")]
    assert "1 row(s)" in receiver.accepted[0].json["text"]
    assert "PRIVATE-1" not in str(receiver.accepted[0].json)
    small_erp.update_coil("PRIVATE-1", material="GALV-26")
    plant.run_sync()
    assert collect_alerts(monitor, plant, receiver) == [("plant", "rows_rejected", "ended")]


def test_an_abandoned_claim_alerts_while_a_reject_alert_is_open(small_erp):
    warning = SyncWarning("3 row(s) were abandoned.", WarningType.CLAIM_ABANDONED)
    status = SyncStatus("in", "QueueReader", Status.READY, rejects=2, warnings=[warning])
    [alert] = find_alert_changes(small_erp.plant.configuration, [status], {("in", "rows_rejected")})
    assert (alert.type, alert.has_ended, alert.detail) == ("claim_abandoned", False, str(warning))


def test_a_deleted_failing_job_is_reported_as_removed(small_erp, small_site, receiver):
    plant, monitor = small_erp.plant, create_monitor(small_site, Webhook=receiver.url)
    small_erp.add_coils("A")
    plant.run_sync()
    create_failed_job(plant)
    collect_alerts(monitor, plant, receiver)
    plant.run_command("jobs", "delete", "job", "--yes")
    assert collect_alerts(monitor, plant, receiver) == [("job", "failing", "ended")]
    message = receiver.accepted[0].json
    assert (message["text"].startswith("Coil Sync: job was removed."), message["removed"]) == (
        True,
        True,
    )


def test_an_alert_opened_by_the_first_release_is_ended_not_repeated(load_home, receiver):
    home, _ = load_home()
    console_entry = {"type": "Console", "settings": {"Webhook": receiver.url}}
    for path in (home.path / "config").iterdir():
        path.unlink()
    (home.path / "config" / "console.json").write_text(json.dumps(console_entry))
    with open_unmigrated_store(Home(home.path)) as store:
        store.execute("INSERT INTO open_alerts (sync, trouble) VALUES ('plant', 'failing')")
    with closing(Console(Home(home.path))) as console:
        Monitor(console.get_configuration, console.borrow_store).send_alerts(get_utc_now())
    assert [(r.json["sync"], r.json["state"]) for r in receiver.accepted] == [("plant", "ended")]


def test_only_a_teams_workflow_gets_an_adaptive_card(small_erp, small_site, receiver):
    plant, path = small_erp.plant, "/workflows/0a1b/triggers/manual/paths/invoke?sig=secret"
    break_source(small_erp)
    collect_alerts(create_monitor(small_site, Webhook=receiver.url + path), plant, receiver)
    message = receiver.accepted[0].json
    [attachment] = message["attachments"]
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    assert attachment["content"]["body"][0]["inlines"][0]["text"] == message["text"]
    small_erp.configure_sync("second")
    plant.run_command("sync")
    collect_alerts(create_monitor(small_site, Webhook=receiver.url), plant, receiver)
    assert "attachments" not in receiver.accepted[0].json


@pytest.mark.parametrize("is_bypassed", [True, False])
def test_the_systems_proxy_bypass_list_applies(plant, receiver, monkeypatch, is_bypassed):
    with Receiver() as proxy:
        # As on Windows, where the registry's bypass list is not among the proxies.
        monkeypatch.setattr("httpx._utils.getproxies", lambda: {"http": proxy.url})
        monkeypatch.setattr("coil_assets.delivery.http.proxy_bypass", lambda _: is_bypassed)
        with HttpSender(Endpoint.parse({"Url": receiver.url}), plant.home) as sender:
            sender.get()
    assert (len(receiver.requests), len(proxy.requests)) == (is_bypassed, not is_bypassed)
