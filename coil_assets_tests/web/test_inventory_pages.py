import csv
import io
import re
from html import escape, unescape
from pathlib import Path

import openpyxl
import pytest

from coil_assets.web import downloads
from coil_assets_tests.erp import make_ids
from coil_assets_tests.web.site import Site, get_page_text


def test_the_overview_shows_totals_charts_shortages_and_freshness(erp, site):
    erp.add_coils("A", "B", remainingft=1500, storelocation="BAY-1")
    erp.plant.run_sync()
    erp.update_coil("A", remainingft=1100)
    erp.plant.run_sync()
    minimums = {"Minimums": {"GALV-26": 3000}}
    erp.plant.write_config({"id": "console", "type": "Console", "settings": minimums})
    page = site.create_browser("admin").get("/")
    page_text = get_page_text(page)
    assert re.search(r"plant synced \d+ s ago", page_text)
    assert page_text.startswith("1 material running low")
    assert re.search(r"GALV-26 In 6 days .* Under minimum 2,600 ft 400 3,000", page_text)
    assert ("On hand 2,600 ft" in page_text, ": 400 ft run off" in page_text) == (True, True)
    assert "BAY-1 2 2,600 ft" in get_page_text(site.create_browser("admin").get("/totals"))


def test_totals_follow_each_commit(erp, site):
    erp.add_coils("A", "B", storelocation="BAY-1", remainingft=1500)
    browser = site.create_browser("admin")
    for remaining_ft, expected in ((1100, "2 2,600 ft"), (500, "2 2,000 ft")):
        erp.update_coil("A", remainingft=remaining_ft)
        erp.plant.run_sync()
        for _ in range(2):
            assert f"BAY-1 {expected}" in get_page_text(browser.get("/totals"))
            ages = get_page_text(browser.get("/totals?by=age"))
            assert (expected in ages, "BAY-1" in ages) == (True, False)


def test_pages_work_in_a_home_with_nothing_in_it(plant):
    browser = Site(plant).create_browser("admin")
    for path in (
        "/",
        "/coils",
        "/coil",
        "/totals",
        "/totals?by=age",
        "/materials",
        "/movements",
        "/count",
        "/export/report",
        "/export/materials",
        "/export/movements",
        "/metrics",
        "/automation",
        "/automation/job",
        "/export/coils",
    ):
        assert browser.get(path).status_code == 200, path
    assert "No sync feeds a coil inventory yet" in get_page_text(browser.get("/"))


def test_a_search_for_a_whole_id_opens_that_coil_even_if_it_is_complete(small_erp, small_site):
    small_erp.add_coils("A1", "A10", "B2")
    small_erp.add_coils("done", iscomplete=1)
    small_erp.plant.run_sync()
    browser = small_site.create_browser("admin")
    assert browser.get("/coils?q=+b2").headers["location"] == "/coil?id=b2"
    assert browser.get("/coils?q=done").status_code == 303
    page_text = get_page_text(browser.get("/coils?q=a1", follow_redirects=True))
    assert "Usable A1 " in page_text
    assert "1 other coil with this text" in page_text
    assert get_page_text(browser.get("/coils?q=a1&complete=on")).startswith("2 coils")
    assert get_page_text(browser.get("/coils?q=a")).startswith("2 coils")


def test_long_lists_are_paged_with_their_filters(small_erp, small_site):
    small_erp.add_coils(*make_ids(60))
    small_erp.plant.run_sync()
    browser = small_site.create_browser("admin")
    assert 'href="/coils?q=c0&amp;skip=50"' in browser.get("/coils?q=c0").text
    next_url = "/coils?material=X&amp;material=GALV-26&amp;skip=50"
    assert next_url in browser.get("/coils?material=X&material=GALV-26").text
    last = get_page_text(browser.get("/coils?q=c0&skip=50"))
    assert ("51 to 60 of 60" in last, "C000049" in last, "C000059" in last) == (True, False, True)


def test_a_coils_page_has_its_history_newest_first_and_its_marks(erp, site):
    erp.add_coils("A", "B", remainingft=900, storelocation="BAY-1")
    erp.plant.run_sync()
    erp.update_coil("A", remainingft=650.5, storelocation="LINE-2")
    erp.plant.run_sync()
    erp.update_coil("A", iscomplete=7)
    erp.delete_coils("B")
    erp.plant.run_sync(full=True)
    browser = site.create_browser("admin")
    page_text = get_page_text(browser.get("/coil?id=a"))
    assert re.search("Feet left 900 → 650.5 Location BAY-1 → LINE-2 First seen", page_text)
    assert "Its latest row was rejected" in page_text
    assert "Missing from the ERP since" in get_page_text(browser.get("/coil?id=B"))
    assert re.search("A Row rejected .* B Missing", get_page_text(browser.get("/coils")))
    assert get_page_text(browser.get("/coils?missing=on")).startswith("1 coil ")


def test_an_export_holds_just_what_the_search_found(erp, site):
    erp.add_coils("A", "gone", "invalid", heatnumber="H1")
    erp.add_coils("B", heatnumber="H2")
    erp.add_coils("done", heatnumber="H1", iscomplete=1)
    erp.plant.run_sync()
    erp.delete_coils("gone")
    erp.update_coil("invalid", iscomplete=7)
    erp.plant.run_sync(full=True)
    browser = site.create_browser("admin")

    def export_coils(query):
        return {c["coil_id"]: c for c in browser.get(f"/export/coils?format=json&{query}").json()}

    assert list(export_coils("q=h1&complete=on")) == ["A", "done", "gone", "invalid"]
    assert list(export_coils("missing=on")) == ["gone"]
    assert [name for name, coil in export_coils("").items() if coil["rejected"]] == ["invalid"]
    assert export_coils("q=h2")["B"]["synced_at"]


def test_a_spreadsheet_over_the_limit_is_refused_with_a_remedy(small_erp, small_site, monkeypatch):
    monkeypatch.setattr(downloads, "MAX_XLSX_COILS", 1)
    small_erp.add_coils("A", "B")
    small_erp.plant.run_sync()
    response = small_site.create_browser("admin").get("/export/coils?format=xlsx")
    assert (response.status_code, "export CSV" in get_page_text(response)) == (400, True)


@pytest.mark.parametrize("text", ["=1+1", "<b>x</b>", "'; --", '"><i>y'])
def test_a_plants_text_stays_text_in_pages_searches_and_spreadsheets(erp, site, text):
    columns = dict.fromkeys(["description", "material", "storelocation", "heatnumber"], text)
    erp.add_coils(text, "other", **columns)
    erp.add_coils("bad", iscomplete=7, **columns)
    erp.plant.run_sync()
    browser = site.create_browser("admin")
    escaped_text = escape(text).replace("&#x27;", "&#39;").replace("&quot;", "&#34;")
    for path, parameters in [
        ("/materials", {}),
        ("/material", {"code": text}),
        ("/movements", {}),
        ("/totals", {"by": "location"}),
        ("/coils", {"q": text, "material": text}),
        ("/coil", {"id": text}),
        ("/coil", {"id": f"no {text}"}),
        ("/automation/rejects", {"name": "plant"}),
    ]:
        page = browser.get(path, params=parameters).text
        assert escaped_text in page, path
        assert text == escaped_text or text not in page, path
    for path, column in (("/export/coils", "description"), ("/export/report", "name")):
        sheet = openpyxl.load_workbook(
            io.BytesIO(browser.get(f"{path}?format=xlsx").content)
        ).active
        cells = [cell for row in sheet.iter_rows() for cell in row if cell.value == text]
        assert {cell.data_type for cell in cells} == {"s"}
        rows = csv.DictReader(io.StringIO(browser.get(path).content.decode("utf-8-sig")))
        assert (f"'{text}" if text.startswith("=") else text) in [row[column] for row in rows]


def test_a_heat_link_traces_exactly_that_heat_including_complete_coils(erp, site):
    erp.add_coils("A", heatnumber="7123")
    erp.add_coils("done", heatnumber="7123", iscomplete=1)
    erp.add_coils("longer", heatnumber="71234")
    erp.add_coils("other", heatnumber="9")
    erp.plant.run_sync()
    browser = site.create_browser("admin")
    url = unescape(re.search(r'href="([^"]+)">7123<', browser.get("/coil?id=A").text)[1])
    assert get_page_text(browser.get(url)).startswith("2 coils")
    exported_coils = browser.get(f"/export{url}&format=json").json()
    assert [coil["coil_id"] for coil in exported_coils] == ["A", "done"]
    page_text = get_page_text(browser.get("/coils?heat=7123&heat=9&heat="))
    assert re.match("2 coils .* 1 complete coil hidden", page_text)
    page = browser.get("/api/v1/coils?heat=7123&heat=9").json()
    assert [coil["coil_id"] for coil in page["coils"]] == ["A", "other"]
    assert page["hidden_complete"] == 1
    assert browser.get("/coils?inventory=plant&inventory=second").status_code == 422


def test_a_coil_rejected_on_arrival_is_not_reported_as_merely_complete(small_erp, small_site):
    small_erp.add_coils("A", iscomplete=1)
    small_erp.plant.run_sync()
    small_erp.configure_sync("second")
    small_erp.update_coil("A", iscomplete=7)
    small_erp.plant.run_sync("second")
    assert re.search(
        "Rejected A .*IsComplete",
        get_page_text(small_site.create_browser("admin").get("/coil?id=a")),
    )


def test_pages_and_spreadsheets_name_the_zone_of_each_time(small_erp, small_site):
    small_erp.connect(TimeZone="America/Chicago")
    small_erp.add_coils("A", datein="2026-01-02 03:04:05")
    small_erp.plant.run_sync()
    browser = small_site.create_browser("admin")
    assert "Jan 2, 2026 03:04 CST" in get_page_text(browser.get("/coil?id=A"))
    assert "today (America/Chicago)" in get_page_text(browser.get("/"))
    workbook = openpyxl.load_workbook(io.BytesIO(browser.get("/export/coils?format=xlsx").content))
    cells = {header.value: cell for header, cell in workbook.active.columns}
    assert cells["time_zone"].value == "America/Chicago"
    assert cells["synced_at"].number_format.endswith('"UTC"')
    assert "UTC" not in cells["date_in"].number_format


def test_pages_truncate_long_values(small_erp, small_site):
    small_erp.add_coils("A", material="M" * 4000, storelocation="L" * 4000, heatnumber="H" * 4000)
    small_erp.add_coils("B", iscomplete="9" * 10 + "x" * 100_000)
    small_erp.plant.run_sync()
    browser = small_site.create_browser("admin")
    for path in (
        "/materials",
        "/movements",
        "/coils",
        "/coil?id=A",
        "/coil?id=B",
        "/automation/rejects?name=plant",
    ):
        assert max(map(len, get_page_text(browser.get(path)).split())) <= 1000, path


def test_an_export_to_a_full_disk_is_one_error(small_erp, small_site, monkeypatch):
    monkeypatch.setattr(downloads, "TemporaryFile", lambda: Path("/dev/full").open("wb"))  # noqa: SIM115
    browser = small_site.create_browser("admin")
    for file_format in ("csv", "json", "xlsx"):
        response = browser.get(f"/export/coils?format={file_format}")
        assert (response.status_code, "No space left" in get_page_text(response)) == (503, True)
