"""The automation actions in Chromium, to their results, under one shared `up`."""

import re

import pytest
from playwright.sync_api import expect

from coil_assets_tests.delivery.receiver import Receiver
from coil_assets_tests.erp import Erp, make_ids
from coil_assets_tests.plant import Plant
from coil_assets_tests.servers.database import create_sqlite_database
from coil_assets_tests.up import Up

TIMEOUT_MILLISECONDS = 120_000


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    """No sync is due for a day, so only an action can start a run."""
    directory = tmp_path_factory.mktemp("automation")
    erp = Erp(create_sqlite_database(directory / "erp.db"), Plant(directory / "home"))
    erp.configure_sync(PollInterval="1d", FullSyncInterval="7d")
    erp.add_coils(*make_ids(50))
    erp.plant.run_sync()
    with Receiver() as receiver:
        publication = {"Tables": "coils", "Servers": {"Name": "line", "Url": receiver.url}}
        job = {"Publication": "mes", "MinutesBetweenRuns": 1440}
        erp.plant.write_config(
            {"id": "mes", "type": "Publication", "settings": publication},
            {"id": "job", "type": "PublishJob", "settings": job},
        )
        receiver.answer_first(400)
        with Up(erp.plant) as up:
            up.wait_until(
                lambda: [run["status"] for run in up.list_runs()] == ["FAILURE"], "the job to fail"
            )
            yield erp, up, receiver


@pytest.fixture
def automation_page(deployment, page):
    _, up, _ = deployment
    link = up.wait_until(
        lambda: re.search(r"(http://\S+/sign-in\?key=\w+)\s", up.log.read_text()), "the link"
    )
    page.set_default_timeout(TIMEOUT_MILLISECONDS)
    page.goto(link[1])
    page.get_by_role("link", name="Automation").click()
    return page


def wait_for_runs(up, expected_count):
    def are_runs_finished():
        statuses = [run["status"] for run in up.list_runs()]
        return len(statuses) >= expected_count and set(statuses) <= {"SUCCESS", "FAILURE"}

    up.wait_until(are_runs_finished, "the run to finish")


def test_retry_sends_a_failed_package_before_the_interval_has_elapsed(deployment, automation_page):
    (erp, up, receiver), page = deployment, automation_page
    run_count = len(up.list_runs())
    assert not receiver.accepted
    page.get_by_role("link", name="See packages").click()
    page.get_by_role("button", name="Retry").click()
    expect(page.get_by_role("status")).to_contain_text("Sending is due now")

    wait_for_runs(up, run_count + 1)

    assert [package["status"] for package in erp.plant.list_json("packages")] == ["Completed"]
    assert len(receiver.accepted) == 1
    page.reload()
    expect(page.get_by_text("Nothing is waiting to be sent")).to_be_visible()


def test_run_full_sync_holds_a_purge_and_confirm_purge_accepts_it(deployment, automation_page):
    (erp, up, _), page = deployment, automation_page
    run_count = len(up.list_runs())
    erp.delete_coils(*make_ids(30))
    page.get_by_label("Select plant").check()
    page.get_by_role("button", name="Run Full Sync").click()
    wait_for_runs(up, run_count + 1)
    page.reload()
    page.get_by_role("button", name="Confirm Purge").click()
    expect(page.get_by_text("the 30 held row(s)")).to_be_visible()
    page.get_by_role("button", name="Confirm Purge").click()

    wait_for_runs(up, run_count + 2)

    missing_ids = [
        coil["coil_id"] for coil in erp.plant.list_json("coils") if coil["missing_since"]
    ]
    assert sorted(missing_ids) == make_ids(30)
    page.reload()
    expect(page.get_by_text("holds a purge")).to_have_count(0)
