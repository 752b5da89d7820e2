"""A real browser on a real `up`."""

import re
import subprocess

import pytest
from playwright.sync_api import expect

from coil_assets_tests.servers.process import find_free_port, wait_until

PHONE = {"width": 360, "height": 740}


@pytest.fixture
def wait_for_output(small_erp, tmp_path):
    """Starts `up` on a synced plant. Gives a function that waits for a pattern in its output."""
    small_erp.configure_sync(PollInterval="1d", FullSyncInterval="7d")
    small_erp.add_coils("C-100", "C-200", heatnumber="H7", startingft=2000, remainingft=1500)
    small_erp.add_coils("W" * 200, material="M" * 64, description="D" * 500, remainingft=1e9)
    small_erp.plant.run_sync()
    log, ports = (
        tmp_path / "up.log",
        ("--port", find_free_port(), "--console-port", find_free_port()),
    )
    with (
        log.open("w") as file,
        small_erp.plant.start_command("up", *ports, stdout=file, stderr=subprocess.STDOUT) as up,
    ):
        try:
            yield lambda pattern: wait_until(lambda: re.search(pattern, log.read_text()), 240)[1]
        finally:
            up.terminate()


def test_a_person_signs_in_finds_a_coil_then_holds_and_runs_its_sync(
    small_erp, page, wait_for_output
):
    console, key = wait_for_output(r"(http://\S+/sign-in\?key=\w+)\s").split("/sign-in?key=")
    dagster = wait_for_output(r"Dagster is at (\S+)\s")
    requested, script_errors = set(), []
    page.on("request", lambda request: requested.add(request.url))
    page.on("pageerror", lambda error: script_errors.append(error))

    page.goto(console, timeout=120_000)
    page.get_by_label("Key").fill(key)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("searchbox").fill("h7")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="C-200").click()
    expect(page.get_by_text("1,500 ft left")).to_be_visible()
    coil_page = page.url

    page.get_by_role("link", name="Automation").click()
    expect(page.get_by_role("button", name="Set On Hold")).to_be_disabled()
    page.get_by_label("Select all").check()
    page.get_by_role("button", name="Set On Hold").click()
    expect(page.get_by_role("cell", name="On Hold", exact=True)).to_be_visible()
    assert page.get_by_role("link", name="Dagster").get_attribute("href").startswith(dagster)

    small_erp.update_coil("C-200", remainingft=900)
    page.get_by_label("Select plant").check()
    page.get_by_role("button", name="Run Now").click(timeout=120_000)
    expect(page.get_by_role("status")).to_contain_text("handed to Dagster")
    wait_until(lambda: small_erp.plant.get_coils()["C-200"]["remaining_ft"] == 900, 240, "the run")
    page.goto(coil_page)
    expect(page.get_by_text("1,500 → 900")).to_be_visible()

    page.set_viewport_size(PHONE)
    for path in ("/", "/coils", f"/coil?id={'W' * 200}", "/totals", "/automation", "/api"):
        page.goto(console + path)
        # A card hides what does not fit in it, so each is measured too.
        too_wide = "all => all.filter(each => each.scrollWidth > each.clientWidth + 1).length"
        assert page.locator("html, .card, .scroll").evaluate_all(too_wide) == 0, path
    assert [url for url in requested if not url.startswith(console)] == []
    assert script_errors == []
