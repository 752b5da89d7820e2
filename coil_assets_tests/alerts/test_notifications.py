import os
import ssl
from datetime import UTC, datetime, timedelta
from io import BytesIO
from threading import Event

import pytest
import trustme
from openpyxl import load_workbook

from coil_assets.alerts.monitor import Monitor
from coil_assets.errors import DeliveryError, StoreError
from coil_assets_tests.alerts.test_alerts import break_source, create_monitor
from coil_assets_tests.servers.process import wait_until
from coil_assets_tests.servers.smtp import PASSWORD, SmtpServer

pytestmark = pytest.mark.filterwarnings("ignore:Requiring AUTH while not requiring TLS")

TOKEN = "Tk9rZW4tMDEyMzQ1Njc4OQ"


@pytest.fixture(autouse=True)
def _set_password(monkeypatch):
    monkeypatch.setenv("SMTP_PASSWORD", PASSWORD)


def build_json_url(receiver):
    return f"{receiver.url.replace('http', 'json')}/hooks/{TOKEN}"


def run_tasks(monitor, now):
    """Run each task twice, so that a duplicate shows. Returns the delivery errors by task."""
    errors = {}
    for name, task in [*monitor.get_tasks().items()] * 2:
        try:
            task(now)
        except DeliveryError as error:
            errors[name] = str(error)
    return errors


def pop_subjects(smtp):
    messages, smtp.messages = smtp.messages, []
    return [message["Subject"].removeprefix("Coil Sync: ") for message in messages]


def test_each_url_gets_each_alert_once_although_another_is_down(erp, site, smtp, receiver):
    plant, urls = erp.plant, [smtp.build_url(), build_json_url(receiver)]
    monitor = create_monitor(site, Notifications=urls)
    break_source(erp)
    smtp.reply = "451 Try again later"
    errors = run_tasks(monitor, plant.get_time())
    assert (list(errors), "451" in errors["Notification 1"]) == (["Notification 1"], True)
    assert [r.json["title"] for r in receiver.accepted] == ["Coil Sync: plant is failing"]

    smtp.reply = "250 OK"
    create_monitor(site, Notifications=urls[::-1])
    restarted_monitor = Monitor(site.console.get_configuration, site.console.borrow_store)
    assert run_tasks(restarted_monitor, plant.get_time()) == {}
    assert "no such table" in smtp.messages[0].get_body(["plain"]).get_content()
    assert (pop_subjects(smtp), len(receiver.accepted)) == (["plant is failing"], 1)
    assert TOKEN not in str(plant.query_store("SELECT * FROM coil_open_alerts"))

    erp.database.execute("ALTER TABLE away RENAME TO coils")
    plant.run_sync()
    run_tasks(monitor, plant.get_time())
    assert (pop_subjects(smtp), len(receiver.accepted)) == (["plant has recovered"], 2)


def test_a_running_console_sends_mail_while_another_url_hangs(
    small_erp, small_site, smtp, receiver
):
    is_released = Event()
    receiver.answer = lambda _: is_released.wait(60) and 200
    break_source(small_erp)
    with small_site.create_anonymous_client():
        create_monitor(small_site, Notifications=[build_json_url(receiver), smtp.build_url()])
        assert wait_until(lambda: smtp.messages and receiver.requests)
        is_released.set()


def test_an_alert_is_not_repeated_while_the_store_is_read_only(small_erp, small_site, smtp):
    monitor = create_monitor(small_site, Notifications=smtp.build_url())
    break_source(small_erp)
    with small_site.console.borrow_store() as store:
        store.execute(
            """CREATE TRIGGER disk_full BEFORE INSERT ON coil_open_alerts
               BEGIN SELECT RAISE(ABORT, 'disk is full'); END"""
        )
    for _ in range(2):
        with pytest.raises(StoreError):
            run_tasks(monitor, small_erp.plant.get_time())
    assert pop_subjects(smtp) == ["plant is failing"]


def test_shortages_share_a_message_and_alerts_can_be_chosen(small_erp, small_site, smtp, receiver):
    plant = small_erp.plant
    monitor = create_monitor(
        small_site,
        Notifications={"Url": smtp.build_url(), "Alerts": "shortage"},
        Webhook=receiver.url,
        Minimums={"GALV-26": 500, "PAINT-29": 100},
    )
    run_tasks(monitor, plant.get_time())
    assert smtp.messages == []
    small_erp.add_coils("A", remainingft=100)
    small_erp.add_coils("B", material="")
    plant.run_sync()
    run_tasks(monitor, plant.get_time())
    assert "GALV-26 has 100 ft" in smtp.messages[0].get_body(["plain"]).get_content()
    assert pop_subjects(smtp) == ["PAINT-29 is short, and 1 more"]
    assert [request.json["trouble"] for request in receiver.accepted] == ["rows_rejected"]

    (plant.home.config / "plant.json").write_text("{")
    run_tasks(monitor, plant.get_time())
    assert smtp.messages == []
    small_erp.configure_sync()
    small_erp.add_coils("C", remainingft=900)
    plant.run_sync()
    run_tasks(monitor, plant.get_time())
    assert pop_subjects(smtp) == ["GALV-26 is no longer short"]


def test_a_stale_file_is_an_alert(small_erp, small_site, smtp):
    plant, path = small_erp.plant, small_erp.plant.home.path / "coils.csv"
    monitor = create_monitor(small_site, Notifications=smtp.build_url())
    plant.write_config({"id": "plant", "type": "FileCoilSyncer", "settings": {"Path": path.name}})
    path.write_text("InvCoil,Material\nA,GALV-26\n")
    for age, subject in ((3, "reads a stale file"), (1, "reads a current file again")):
        os.utime(path, ((plant.get_time() - timedelta(days=age)).timestamp(),) * 2)
        plant.run_sync()
        run_tasks(monitor, plant.get_time())
        assert pop_subjects(smtp) == [f"plant {subject}"]


def test_the_report_is_sent_once_a_day_from_six_in_the_plants_zone(small_erp, small_site, smtp):
    small_erp.connect(TimeZone="America/Chicago")
    small_erp.add_coils("A", "B", remainingft=600)
    small_erp.plant.run_sync()
    entry = {"Url": smtp.build_url(), "Alerts": False, "Report": True}
    monitor = create_monitor(small_site, Notifications=entry)
    day = datetime(datetime.now(UTC).year + 1, 1, 5, tzinfo=UTC)
    message_counts = []
    for hours in (11, 12, 20, 30, 36):
        run_tasks(monitor, day + timedelta(hours=hours))
        message_counts.append(len(smtp.messages))
    assert message_counts == [0, 1, 1, 1, 2]
    assert "plant: 2 coils, 1,200 feet" in smtp.messages[0].get_body(["plain"]).get_content()
    [attachment] = smtp.messages[0].iter_attachments()
    assert attachment.get_filename() == f"inventory-report-{day.date()}.xlsx"
    rows = load_workbook(BytesIO(attachment.get_content())).active.values
    assert ("material", "GALV-26", 2, 1200) in [row[:4] for row in rows]


def test_scheduled_backups_are_pruned_and_alert_when_failed_or_missed(small_erp, small_site, smtp):
    directory = small_erp.plant.home.path / "nightly"
    monitor = create_monitor(
        small_site,
        Notifications={"Url": smtp.build_url(), "Alerts": ["backup_failed", "backup_missed"]},
        BackupSchedule="0 2 * * *",
        BackupDirectory="nightly",
        BackupCount=2,
    )

    def run_at(day, hour, minute=0):
        """Returns the day and hour of each scheduled backup, and the subjects of new messages."""
        run_tasks(monitor, datetime(2030, 1, day, hour, minute, tzinfo=UTC))
        paths = sorted(directory.glob("coil-sync-*.zip"))
        return [path.name[-14:-9] for path in paths], pop_subjects(smtp)

    directory.write_text("not a directory")
    assert run_at(1, 15) == ([], ["backup has failed"])
    directory.unlink()
    assert run_at(1, 15, 10) == ([], [])
    assert run_at(1, 15, 20) == (["01T15"], ["backup is no longer failing"])
    (directory / "manual.zip").write_text("")
    assert run_at(2, 1) == (["01T15"], [])
    assert run_at(2, 2) == (["01T15", "02T02"], [])
    assert run_at(3, 9) == (["02T02", "03T09"], ["backup was missed"])
    assert run_at(4, 2) == (["03T09", "04T02"], ["backup is no longer late"])
    assert (directory / "manual.zip").exists()
    latest_path = max(directory.glob("coil-sync-*.zip"))
    assert small_erp.plant.run_command("restore", latest_path, "--yes").exit_code == 0


def test_notify_says_which_url_took_the_test_and_shows_no_secret(plant, smtp, receiver):
    receiver.answer = lambda request: (404, request.path.encode(), {})
    urls = [
        smtp.build_url(),
        smtp.build_url(password="wrong-password-1"),
        build_json_url(receiver),
        f"unknown://{TOKEN}",
        "${UNSET_URL}",
    ]
    plant.write_config({"id": "console", "type": "Console", "settings": {"Notifications": urls}})
    result = plant.run_command("notify", "--test")
    assert result.exit_code == 1
    assert [line.split(": ")[1] for line in result.stdout.splitlines()] == ["sent", *["failed"] * 4]
    assert pop_subjects(smtp) == ["test message"]
    for cause in ("535", "404", "does not accept the URL", "${UNSET_URL} is not set"):
        assert cause in result.stderr
    for secret in ("s3cret", "wrong-password", TOKEN):
        assert secret not in result.output


def test_starttls_requires_a_trusted_certificate(plant, monkeypatch, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with SmtpServer(context) as smtp:
        settings = {"Notifications": smtp.build_url(scheme="mailtos")}
        plant.write_config({"id": "console", "type": "Console", "settings": settings})
        assert "CERTIFICATE_VERIFY_FAILED" in plant.run_command("notify", "--test").stderr
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert plant.run_command("notify", "--test").exit_code == 0
    assert pop_subjects(smtp) == ["test message"]
