import csv
import io
import re
from contextlib import closing
from datetime import timedelta

import pytest

from coil_assets_tests.reporting.stockyard import Stockyard
from coil_assets_tests.web.site import Site, get_form_token, get_page_text

PERMISSIONS = {"Read": ["buyers", "warehouse"], "Costs": "buyers"}
STOCK_PAGES = (
    "/", "/materials", "/material?code=galv-26", "/movements?since=90d", "/totals",
    "/totals?by=age", "/coils", "/coil?id=old",
)  # fmt: skip


@pytest.fixture
def yard(sqlite, plant):
    """A plant that keeps tonnes only. Every cost, and every value, contains 777."""
    yard = Stockyard(sqlite, plant, {"Weight": "t"})
    yard.configure_sync(Permissions=PERMISSIONS)
    material = {"material": "GALV-26", "description": "Galvalume", "minimumweight": 1}
    rejected_material = {"unitcost": 777}
    yard.set_materials(material | {"unitcost": 777}, rejected_material, Permissions=PERMISSIONS)
    yard.add_coils("new", datein="2026-06-01", remainingweight=0.5, storelocation="BAY-1")
    yard.add_coils("old", datein="2026-01-01", remainingweight=3.3, unitcost=777.7)
    yard.add_coils("bad", iscomplete=7, unitcost=777)
    yard.sync_coils()
    yard.advance_clock(days=30)
    yard.update_coil("old", remainingweight=0.5, unitcost=777)
    yard.sync_coils()
    yard.plant.clock_offset = timedelta()
    order = {"order_": "SO-1", "material": "GALV-26", "requiredweight": 1.25}
    yard.set_orders(order, Permissions={"Read": "buyers"})
    yard.plant.write_config({"id": "console", "type": "Console", "settings": {"Units": "metric"}})
    return yard


@pytest.fixture
def site(yard):
    site = Site(yard.plant)
    with closing(site.console):
        yield site


def test_the_overview_leads_with_what_runs_out_and_links_to_its_material(site):
    browser = site.create_browser("buyers")
    assert re.match(
        r"1 material running low .* GALV-26 Galvalume In 10 days .* "
        "Orders short by 250 kg 1,000 kg 100 1,000",
        get_page_text(browser.get("/")),
    )
    page = browser.get("/material?code=galv-26")
    assert page.text.count('role="img"') == 2
    assert re.search(
        r"Days of cover 10.0 .* Value 777 .* SO-1 .* Short by 250 kg .* "
        "old Jan 1, 2026 500 .* new ",
        get_page_text(page),
    )
    assert browser.get("/material?code=none").status_code == 404


def test_a_plant_that_keeps_weight_in_metric_sees_no_other_unit(site):
    browser = site.create_browser("admin")
    for path in STOCK_PAGES:
        page_text = get_page_text(browser.get(path))
        assert re.search(r"\bkg\b|Kilograms", page_text), path
        assert not re.search(r"\b(ft|m|lb|feet|meters|pounds|length)\b", page_text, re.I), path
    assert "remaining_kg" in browser.get("/export/coils").text
    assert "remaining_lb" in browser.get("/api/v1/coils").text


def test_pages_the_api_and_exports_have_the_command_lines_figures(yard, site):
    client = site.create_client("admin")
    for command, option, parameters in [
        ("materials", [], {}),
        ("movements", ["--since", "20d"], {"since": "20d"}),
        ("report", [], {}),
    ]:
        expected = yard.plant.list_json(command, *option, "--units", "metric")
        response = client.get(f"/api/v1/{command}", params=parameters | {"units": "metric"})
        assert response.json()[command] == expected
        assert (
            client.get(f"/export/{command}", params=parameters | {"format": "json"}).json()
            == expected
        )
    [past, *_] = client.get("/api/v1/report?asOf=20d&units=metric").json()["report"]
    assert past["kilograms"] == 3800
    assert "GALV-26 3,800 0 2,800 0 0 1,000 777.00" in get_page_text(
        client.get("/movements?since=20d")
    )
    assert client.get("/api/v1/movements?measure=feet").status_code == 422
    assert client.get("/api/v1/movements?sinse=1d").status_code == 422


@pytest.mark.parametrize(("group", "sees_costs"), [("buyers", True), ("warehouse", False)])
def test_costs_take_their_own_permission_everywhere(site, group, sees_costs):
    client = site.create_client(group)
    exports = ("coils?", "report?", "report?as_of=1d&", "materials?", "movements?")
    for path in (
        *(path for path in STOCK_PAGES if path != "/coils"),
        *(f"/export/{name}format=csv" for name in exports),
        *(
            f"/api/v1/{name}?units=metric"
            for name in ("coils", "coils/old", "materials", "movements", "report")
        ),
        *(f"/api/v1/changes?units=metric&sync={name}" for name in ("plant", "materials")),
        *(f"/automation/rejects?name={name}" for name in ("plant", "materials")),
    ):
        response = client.get(path)
        assert response.status_code == 200, path
        is_page = "html" in response.headers["content-type"]
        text = get_page_text(response) if is_page else response.text
        # Times, ids and cursors can contain any digits.
        text = re.sub(r'\d\d:\d\d:[\d.]+|"(run|next|host)":"[^"]*"', "", text)
        assert bool(re.search(r"777|\b388\b", text)) == sees_costs, path


def test_orders_take_read_on_their_own_sync(site):
    client = site.create_client("warehouse")
    page_text = get_page_text(client.get("/material?code=GALV-26"))
    assert ("SO-1" in page_text, "Open orders are left out" in page_text) == (False, True)
    body = client.get("/api/v1/materials").json()
    assert (body["materials"][0]["demand"], len(body["omissions"])) == (None, 1)


def test_a_count_is_uploaded_and_its_differences_exported(site):
    browser = site.create_browser("warehouse")
    upload = {"file": ("Bay 1.CSV", b"InvCoil;RemainingWeight\nnew;0,45\n=1+1;\n")}
    form = {"token": get_form_token(browser), "ids": "old\r\n"}
    result_url = browser.post("/count", data=form, files=upload).headers["location"]
    assert re.search(
        r"2 differences .* Matched 1 .* =1\+1 Unexpected .* new Quantity differs .* 500 → 450",
        get_page_text(browser.get(result_url)),
    )
    export = browser.get(result_url.replace("/count/result", "/export/count")).content
    rows = csv.DictReader(io.StringIO(export.decode("utf-8-sig")))
    assert [(row["coil_id"], row["difference_kg"]) for row in rows] == [
        ("'=1+1", ""),
        ("new", "-50.0"),
    ]
    assert site.create_browser("buyers").get(result_url).status_code == 404
    body = site.create_client("warehouse").post("/api/v1/count", files=upload).json()
    assert body["outcomes"] == {
        "not_found": 1, "unexpected": 1, "moved": 0, "quantity_differs": 1, "matched": 0,
    }  # fmt: skip


def test_an_invalid_count_is_refused_with_its_cause(site):
    client = site.create_client("warehouse")
    assert "no coil id" in get_page_text(client.post("/count", data={"ids": " "}))
    for name, content, status_code in [
        ("a.xlsx", b"not a workbook", 400),
        ("a.csv", b"A\n" * 2_500_001, 413),
    ]:
        assert (
            client.post("/api/v1/count", files={"file": (name, content)}).status_code == status_code
        )
