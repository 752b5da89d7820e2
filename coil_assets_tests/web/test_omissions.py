"""While a configuration error withholds an inventory from a key, every result says so."""

import pytest

from coil_assets_tests.web.site import get_page_text

PERMISSIONS = {"Read": "buyers"}


@pytest.fixture
def buyer(small_erp, small_site):
    """`plant` has the coil A. `hidden` has the coil B, and an error in its file."""
    for name, coil_id in (("plant", "A"), ("hidden", "B")):
        small_erp.configure_sync(name, Permissions=PERMISSIONS)
        small_erp.add_coils(coil_id)
        small_erp.plant.run_sync(name)
        small_erp.delete_coils(coil_id)
    small_erp.configure_sync("hidden", Permissions=PERMISSIONS, FetchSize="many")
    return small_site.create_client("buyers")


def test_every_figure_says_that_an_inventory_is_left_out(buyer):
    for path in (
        "/", "/totals", "/coils", "/coil?id=A", "/export/report", "/api/v1/coils",
        "/api/v1/coils/A", "/api/v1/changes",
    ):  # fmt: skip
        response = buyer.get(path)
        assert (response.status_code, "1 inventory is left out" in response.text) == (200, True)
        assert "hidden" not in get_page_text(response), path
    assert "coils-incomplete" in buyer.get("/export/coils").headers["Content-Disposition"]
    assert "coil_sync_omitted_inventories 1.0" in buyer.get("/metrics").text
    assert buyer.get("/api/v1/coils?inventory=plant").json()["omissions"] == []
    assert "left out" in buyer.get("/api/v1/coils?inventory=hidden").json()["detail"]


def test_a_withheld_coil_does_not_scan_as_unknown(buyer, small_erp):
    response = buyer.get("/api/v1/coils/B")
    assert (response.status_code, "left out" in response.json()["detail"]) == (503, True)
    assert "Not checked B" in get_page_text(buyer.get("/coils?q=B", follow_redirects=True))
    small_erp.configure_sync("hidden", Permissions=PERMISSIONS)
    assert buyer.get("/api/v1/coils/B").json()["omissions"] == []


def test_the_overview_explains_when_every_inventory_is_withheld(buyer, small_erp):
    small_erp.configure_sync(Permissions=PERMISSIONS, FetchSize="many")
    assert "2 inventories are left out" in get_page_text(buyer.get("/"))


def test_the_overview_says_when_minimums_are_not_checked(small_erp, small_site):
    settings = {"Minimums": {"GALV-26": "50k"}}
    small_erp.configure_sync(Permissions=PERMISSIONS)
    small_erp.plant.write_config({"id": "console", "type": "Console", "settings": settings})
    assert "Minimums are not checked" in get_page_text(small_site.create_client("buyers").get("/"))
