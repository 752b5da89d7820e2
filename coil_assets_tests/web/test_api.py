import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from coil_assets_tests.erp import make_ids
from coil_assets_tests.plant import Plant
from coil_assets_tests.servers.postgresql import PostgresServer
from coil_assets_tests.web.site import Site


def list_ids(client, **parameters):
    return [
        coil["coil_id"] for coil in client.get("/api/v1/coils", params=parameters).json()["coils"]
    ]


def test_coils_have_the_command_lines_values_and_say_how_fresh_they_are(erp, site):
    erp.add_coils("A", remainingft=12.3456, datein="2026-03-01 08:30:00", description="Müller – 5€")  # noqa: RUF001
    erp.plant.run_sync()
    response = site.create_client("admin").get("/api/v1/coils").json()
    assert response["coils"] == [coil | {"rejected": None} for coil in erp.plant.list_json("coils")]
    [freshness] = response["inventories"]
    assert (freshness["inventory"], freshness["stale"], bool(freshness["synced_at"])) == (
        "plant",
        None,
        True,
    )


def test_filters_match_in_any_case_and_follow_each_sync(erp, site):
    client = site.create_client("admin")
    assert list_ids(client) == []
    erp.add_coils("A", storelocation="Bay-1", heatnumber="H77")
    erp.add_coils("B", material="RED-29")
    erp.add_coils("C", iscomplete=1)
    erp.plant.run_sync()
    assert list_ids(client) == ["A", "B"]
    assert list_ids(client, materialCode=" galv-26", includeComplete="true") == ["A", "C"]
    assert list_ids(client, location="BAY-1") == list_ids(client, search="h7") == ["A"]
    assert list_ids(client, materialCode="GALV") == list_ids(client, search="%") == []
    erp.update_coil("B", storelocation="BAY-1")
    erp.plant.run_sync()
    assert list_ids(client, location="bay-1") == ["A", "B"]


def test_pages_run_on_across_inventories(small_erp, small_site):
    small_erp.add_coils("A", "B", "C")
    small_erp.configure_sync("second")
    for name in ("plant", "second"):
        small_erp.plant.run_sync(name)
    client = small_site.create_client("admin")
    for skip in range(8):
        assert list_ids(client, skip=skip, take=2) == list("ABCABC")[skip : skip + 2]
    assert client.get("/api/v1/coils?take=1").json()["total"] == 6


def test_a_scan_finds_any_id_and_warns_of_questionable_coils(erp, site):
    erp.add_coils("A/1 #?", "gone", "invalid")
    erp.add_coils("done", iscomplete=1)
    erp.plant.run_sync()
    erp.delete_coils("gone")
    erp.update_coil("invalid", iscomplete=7)
    erp.add_coils("never", iscomplete=7)
    erp.plant.run_sync(full=True)
    client = site.create_client("admin")

    def scan_coil(path):
        response = client.get(f"/api/v1/coils/{path}").json()
        return response["valid"], " ".join(response["warnings"])

    assert scan_coil("a%2F1%20%23%3F%0D") == (True, "")
    for suffix in ("%0A", "%0D%0A", "%0A%0A", "%09", "%00"):
        assert scan_coil(f"a%2F1%20%23%3F{suffix}") == (True, "")
    assert scan_coil("done") == (False, "It is marked complete.")
    assert "did not find it" in scan_coil("gone")[1]
    assert "IsComplete" in scan_coil("invalid")[1]
    unknown, rejected = client.get("/api/v1/coils/nope"), client.get("/api/v1/coils/never")
    assert (unknown.status_code, rejected.status_code) == (404, 404)
    assert "no coil 'nope' in plant (synced " in unknown.json()["detail"]
    assert "which was rejected" in rejected.json()["detail"]


def test_a_coil_active_in_two_inventories_needs_one_picked(small_erp, small_site):
    small_erp.add_coils("A")
    small_erp.configure_sync("second")
    for name in ("plant", "second"):
        small_erp.plant.run_sync(name)
    client = small_site.create_client("admin")
    assert client.get("/api/v1/coils/A").status_code == 409
    assert client.get("/api/v1/coils/A?inventory=SECOND").json()["coil"]["inventory"] == "second"
    small_erp.update_coil("A", iscomplete=1)
    small_erp.plant.run_sync("plant")
    assert client.get("/api/v1/coils/A").json()["coil"]["inventory"] == "second"


def follow_changes(client, after="", **parameters):
    changes = []
    while True:
        response = client.get("/api/v1/changes", params={"after": after, **parameters}).json()
        changes += [(each["action"], each["key"], each["diff"]) for each in response["changes"]]
        after = response["next"]
        if not response["more"]:
            return changes, after


def test_following_cursors_gives_every_change_once_at_any_page_size(erp, site):
    erp.add_coils(*make_ids(7), remainingft=10)
    erp.plant.run_sync()
    for feet in (9, 8):
        for coil_id in make_ids(3):
            erp.update_coil(coil_id, remainingft=feet)
        erp.plant.run_sync()
    client = site.create_client("admin")
    expected = [
        (each["action"], each["key"], each["diff"]) for each in erp.plant.list_json("history")
    ]
    for take in (1, 2, 7, 13, 1000):
        changes, cursor = follow_changes(client, take=take)
        assert changes == expected
    assert follow_changes(client, key="c000001", take=1)[0] == [
        e for e in expected if e[1] == "C000001"
    ]
    assert follow_changes(client, cursor) == ([], cursor)
    erp.add_coils("later")
    erp.plant.run_sync()
    assert [key for _, key, _ in follow_changes(client, cursor)[0]] == ["later"]


def test_a_first_load_larger_than_a_page_is_followed_whole(small_erp, small_site):
    small_erp.add_coils(*make_ids(2500))
    small_erp.plant.run_sync()
    changes, _ = follow_changes(small_site.create_client("admin"), take=1000)
    assert [key for _, key, _ in changes] == make_ids(2500)


def test_bad_parameters_get_a_4xx_that_names_them(small_site):
    client = small_site.create_client("admin")
    for path, status, cause in [
        ("coils?take=0", 422, "take"),
        ("coils?take=1001", 422, "1000"),
        ("coils?skip=-1", 422, "skip"),
        ("coils?includeComplete=perhaps", 422, "includeComplete"),
        ("coils?material=X", 422, "Did you mean materialCode?"),
        ("coils?inventory=plnt", 404, "Did you mean plant?"),
        (f"coils?search={'x' * 4001}", 422, "search"),
        ("changes?since=yesterday", 400, "since"),
        ("changes?after=%21", 400, "after"),
        ("changes?after=OTk5OTk6", 410, "start again"),
        ("coils?search=a&search=b", 422, "search takes one value"),
        (f"coils?heat={'x' * 4001}", 422, "heat"),
        (f"coils?{'heat=x&' * 501}", 422, "heat"),
        ("changes?sync=plnt", 404, "Did you mean plant?"),
    ]:
        response = client.get(f"/api/v1/{path}")
        assert (response.status_code, cause in response.json()["detail"]) == (status, True), path


def test_no_text_in_a_parameter_fails_the_server(erp, site):
    erp.add_coils("A")
    erp.plant.run_sync()
    client = site.create_client("admin")
    parameters_by_path = {
        "/api/v1/coils": ["search", "materialCode", "heat", "inventory", "skip"],
        "/api/v1/changes": ["key", "after", "since", "until", "sync"],
        "/coils": ["q", "location"],
        "/export/coils": ["q", "heat"],
        "/coil": ["id"],
        "/automation/sync": ["name"],
        "/sign-in": ["key"],
    }
    edge_cases = st.sampled_from(["\x00", "'; --", "9" * 30, "0001-01-01", "9999999d", " "])

    @settings(max_examples=16)
    @given(edge_cases | st.text(max_size=12))
    def check_text(text):
        for path, names in parameters_by_path.items():
            for name in names:
                assert client.get(path, params={name: text}).status_code < 500, (path, name)

    check_text()


def test_metrics_give_each_syncs_state_and_each_inventorys_stock(small_erp, small_site):
    small_erp.add_coils("A", "B", remainingft=10)
    small_erp.add_coils("bad", iscomplete=7)
    small_erp.plant.run_sync()
    families = text_string_to_metric_families(
        small_site.create_client("admin").get("/metrics").text
    )
    samples = {s.name.removeprefix("coil_sync_"): s for family in families for s in family.samples}
    assert "remaining_pounds" not in samples
    expected = {"remaining_feet": 20, "active_coils": 2, "rejected_rows": 1, "failing": 0}
    expected["omitted_inventories"] = 0
    assert {name: samples[name].value for name in expected} == expected
    assert samples["failing"].labels == {"sync": "plant"}


def test_openapi_describes_the_routes_and_the_key(small_site):
    openapi = small_site.create_client("admin").get("/api/v1/openapi.json").json()
    assert {"/api/v1/coils", "/api/v1/coils/{id}", "/api/v1/changes"} < set(openapi["paths"])
    assert openapi["paths"]["/api/v1/coils"]["get"]["security"] == [{"ApiKey": []}]
    assert "remaining_ft" in openapi["components"]["schemas"]["Coil"]["properties"]


@pytest.fixture
def dedicated_postgres():
    with PostgresServer() as server:
        yield server


def test_health_fails_while_the_store_is_down_and_says_no_more(dedicated_postgres, tmp_path):
    site = Site(Plant(tmp_path, dedicated_postgres.create_database().url))
    client = site.create_client("admin")
    assert site.create_anonymous_client().get("/health").json() == {"status": "ok"}
    dedicated_postgres.stop()
    for response in (site.create_anonymous_client().get("/health"), client.get("/")):
        assert (response.status_code, str(dedicated_postgres.port) in response.text) == (503, False)
    dedicated_postgres.start()
    assert client.get("/").status_code == 200
    site.console.close()


def test_a_lookup_succeeds_after_the_store_ended_its_idle_connections(erp, site):
    erp.add_coils("A")
    erp.plant.run_sync()
    client = site.create_client("admin")
    with site.console.borrow_store() as first, site.console.borrow_store() as second:
        first.connection.close()
        second.connection.close()
    assert client.get("/api/v1/coils/A").json()["valid"]


def test_coils_and_changes_are_given_in_either_unit_system(erp, site):
    mappings = {"startingft": "RemainingWeight"}
    erp.configure_sync(ColumnMappings=mappings, Units={"Weight": "t"}, Attributes="plant")
    erp.add_coils("A", startingft=12.345, plant="North")
    erp.plant.run_sync()
    client, metric = site.create_client("admin"), {"units": "metric"}
    [coil] = client.get("/api/v1/coils", params=metric | {"search": "nort"}).json()["coils"]
    assert (coil["remaining_kg"], coil["attributes"]) == (12345, {"plant": "North"})
    assert "remaining_lb" not in coil
    assert client.get("/api/v1/coils/A", params=metric).json()["coil"] == coil
    assert "remaining_kg" not in client.get("/api/v1/coils/A").json()["coil"]
    [change] = client.get("/api/v1/changes", params=metric).json()["changes"]
    assert change["new"]["remaining_kg"] == 12345
