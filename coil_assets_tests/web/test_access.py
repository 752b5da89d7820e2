"""Requests every route with no key, a revoked key and each role."""

import pytest
from fastapi.routing import APIRoute

from coil_assets.web import app, monitoring, sign_in
from coil_assets_tests.web.jobs import NEW_JOB, create_failed_job
from coil_assets_tests.web.site import get_form_token, get_page_text

ROLES = {"Read": "readers", "Write": "writers", "Execute": "runners", "Admin": "owners"}
ANY_KEY = {*ROLES.values(), "outsiders", "admin"}
ANY_PERMISSION = ANY_KEY - {"outsiders"}
READ, WRITE, EXECUTE, ADMIN = ({group, "owners", "admin"} for group in ROLES.values())
PLANT, JOB = {"name": "plant"}, {"name": "job"}
PACKAGE = JOB | {"package": 1}

# Each request, its form, and the groups that are allowed.
REQUESTS = [
    ("GET", "/", {}, ANY_PERMISSION),
    ("GET", "/totals", {}, READ),
    ("GET", "/materials", {}, READ),
    ("GET", "/material?code=GALV-26", {}, READ),
    ("GET", "/movements", {}, READ),
    ("GET", "/count", {}, READ),
    ("GET", "/count/result?id=unknown", {}, READ),
    ("GET", "/export/count?id=unknown", {}, READ),
    ("GET", "/export/materials", {}, READ),
    ("GET", "/export/movements", {}, READ),
    ("GET", "/api/v1/materials", {}, READ),
    ("GET", "/api/v1/movements", {}, READ),
    ("GET", "/api/v1/report", {}, READ),
    ("POST", "/count", {"ids": "OURS"}, READ),
    ("POST", "/api/v1/count", {}, READ),
    ("GET", "/coils", {}, READ),
    ("GET", "/coil", {}, READ),
    ("GET", "/coil?id=OURS", {}, READ),
    ("GET", "/export/coils", {}, READ),
    ("GET", "/export/report", {}, READ),
    ("GET", "/automation", {}, ANY_KEY),
    ("GET", "/automation/log", {}, ANY_KEY),
    ("GET", "/automation/sync?name=plant", {}, ANY_PERMISSION),
    ("GET", "/automation/rejects?name=plant", {}, READ),
    ("GET", "/automation/packages?name=job", {}, READ),
    ("GET", "/automation/job", {}, {"admin"}),
    ("GET", "/automation/job?name=job", {}, ADMIN),
    ("GET", "/api", {}, ANY_KEY),
    ("GET", "/api/v1/openapi.json", {}, ANY_KEY),
    ("GET", "/api/v1/coils", {}, READ),
    ("GET", "/api/v1/coils/OURS", {}, READ),
    ("GET", "/api/v1/changes", {}, READ),
    ("GET", "/api/v1/lookups/echo/1", {}, READ),
    ("GET", "/api/v1/syncs", {}, ANY_KEY),
    ("GET", "/metrics", {}, ANY_KEY),
    ("POST", "/automation/syncs/hold", PLANT, WRITE),
    ("POST", "/automation/syncs/ready", PLANT, WRITE),
    ("POST", "/automation/syncs/reset", PLANT, WRITE),
    ("POST", "/automation/syncs/run", PLANT, EXECUTE),
    ("POST", "/automation/syncs/confirm-purge", PLANT, EXECUTE),
    ("POST", "/automation/syncs/delete", JOB, ADMIN),
    ("POST", "/automation/packages/retry", PACKAGE, EXECUTE),
    ("POST", "/automation/packages/skip", PACKAGE, ADMIN),
    ("POST", "/automation/jobs/new", NEW_JOB, {"admin"}),
    ("POST", "/automation/jobs/edit", NEW_JOB | JOB, ADMIN),
    ("POST", "/sign-out", {}, ANY_KEY),
]
FILES = {"/api/v1/count": {"file": ("count.csv", b"OURS")}}
# What an allowed key gets, because Dagster is not running, no purge is held and no count is kept.
ERROR_CODES = {
    "/automation/syncs/run": 503,
    "/automation/syncs/confirm-purge": 400,
    "/count/result?id=unknown": 404,
    "/export/count?id=unknown": 404,
}
PUBLIC_PATHS = {"/health", "/sign-in"}


@pytest.fixture
def plants(small_erp, small_site):
    """`plant` and `job` name the four roles. `secret` is open to admin alone."""
    erp = small_erp
    erp.configure_sync(Permissions=ROLES)
    erp.add_coils("OURS", remainingft=111)
    erp.add_coils("ours-bad", iscomplete=7)
    erp.plant.run_sync()
    create_failed_job(erp.plant, Permissions=ROLES)
    lookup = {"ExternalConnectionId": "erp", "SelectStatement": "SELECT @Key AS value"}
    erp.plant.write_config(
        {"id": "echo", "type": "Lookup", "settings": lookup | {"Permissions": ROLES}}
    )
    erp.configure_sync("secret")
    erp.delete_coils("OURS", "ours-bad")
    erp.add_coils("SECRET-COIL", material="SECRET-STEEL", remainingft=98765)
    erp.add_coils("secret-bad", iscomplete=7)
    erp.plant.run_sync("secret")
    (erp.plant.home.config / "secret-typo.yaml").write_text("type: Nothing")
    small_site.create_client("admin").post("/automation/syncs/hold", data={"name": "secret"})
    return small_site


def test_the_request_table_covers_every_route():
    routers = [module.router for module in (*app.AUTHENTICATED_MODULES, sign_in)] + [
        monitoring.open_router
    ]
    routes = [route for router in routers for route in router.routes]
    assert all(isinstance(route, APIRoute) for route in routes)
    for route in routes:
        paths = (path.partition("?")[0] for method, path, *_ in REQUESTS if method in route.methods)
        assert route.path in PUBLIC_PATHS or any(map(route.path_regex.match, paths)), route.path


def test_without_a_valid_key_only_a_bare_health_is_served(plants):
    revoked, signed_out = (
        plants.create_client("admin", name="a"),
        plants.create_browser("admin", name="b"),
    )
    token = {"token": get_form_token(signed_out)}
    for name in "ab":
        plants.plant.run_command("keys", "revoke", name)
    for client in (plants.create_anonymous_client(), revoked, signed_out):
        for method, path, form, _ in REQUESTS:
            response = client.request(method, path, data=form | token)
            assert (response.status_code, "ours" in get_page_text(response).lower()) == (
                401,
                False,
            ), path
        assert client.get("/health").json() == {"status": "ok"}
        assert {client.get(path).status_code for path in ("/docs", "/openapi.json")} == {404}
        assert "nothing at this address" in get_page_text(client.get("/docs"))
    assert len(plants.plant.query_store("SELECT * FROM console_actions")) == 1


def test_each_role_opens_just_its_routes_and_learns_nothing_of_other_syncs(plants):
    for group in sorted(ANY_KEY):
        client = plants.create_client(group.upper())
        for method, path, form, allowed in REQUESTS:
            response = client.request(method, path, data=form, files=FILES.get(path))
            success_codes = {ERROR_CODES[path]} if path in ERROR_CODES else {200, 303}
            assert response.status_code in (success_codes if group in allowed else {403, 404}), (
                group,
                path,
            )
            text = response.text.lower()
            if group != "admin":
                assert not [leak for leak in ("secret", "98,8", "9887", "98765") if leak in text], (
                    path
                )
            if group not in READ:
                assert "galv" not in text, (group, path)


def test_naming_another_inventory_or_sync_is_like_naming_none(plants):
    reader, admin = plants.create_client("readers"), plants.create_client("admin")
    for path in (
        "/?inventory=secret",
        "/coil?id=SECRET-COIL",
        "/export/coils?inventory=secret",
        "/api/v1/coils/SECRET-COIL",
        "/api/v1/coils?inventory=secret",
        "/api/v1/changes?sync=secret",
        "/api/v1/changes?inventory=secret",
        "/automation/rejects?name=secret",
    ):
        assert (reader.get(path).status_code, admin.get(path).status_code) == (404, 200), path


def test_a_shared_inventory_takes_read_on_every_sync_even_a_broken_one(small_erp, small_site):
    small_erp.configure_sync(Permissions={"Read": "readers"})
    small_erp.add_coils("A")
    small_erp.plant.run_sync()
    reader = small_site.create_client("readers")

    def get_status_codes():
        return {reader.get(f"/api/v1/{path}").status_code for path in ("coils", "changes")}

    assert get_status_codes() == {200}
    small_erp.configure_sync("second", Inventory="plant")
    small_erp.plant.run_sync("second")
    assert get_status_codes() == {403}
    small_erp.configure_sync("second", Inventory="plant", FetchSize="many")
    assert get_status_codes() == {403}
    small_erp.configure_sync("second", Inventory="plant", Permissions={"Read": "readers"})
    assert get_status_codes() == {200}


def test_a_selection_with_one_forbidden_sync_changes_nothing(plants):
    response = plants.create_client("writers").post(
        "/automation/syncs/hold", data={"name": ["plant", "secret"]}
    )
    assert response.status_code == 404
    assert plants.plant.query_store("SELECT name FROM syncs WHERE held") == [{"name": "secret"}]


def test_a_form_needs_the_token_of_the_browser_that_sends_it(plants):
    browser, other = plants.create_browser("admin"), plants.create_browser("admin")
    for method, path, form, _ in REQUESTS:
        for token in ({}, {"token": get_form_token(other)}) if method == "POST" else ():
            assert browser.post(path, data=form | token).status_code == 403, path
    valid = PLANT | {"token": get_form_token(browser)}
    assert browser.get("/automation/syncs/hold", params=valid).status_code == 405
    assert browser.post("/automation/syncs/hold", data=valid).status_code == 303


def test_a_transfer_warning_is_shown_only_to_those_who_may_read_both_plants(small_erp, small_site):
    small_erp.add_coils("MOVED")
    small_erp.configure_sync("secret", Permissions={"Read": "both"})
    small_erp.configure_sync(Permissions={"Read": ["readers", "both"]})
    for name in ("secret", "plant"):
        small_erp.plant.run_sync(name)
    for group in ("readers", "both", "admin"):
        client = small_site.create_client(group)
        for path in ("/api/v1/syncs", "/automation/sync?name=plant"):
            text = client.get(path).text
            assert ("secret" in text, "MOVED" in text) == (group != "readers",) * 2, (group, path)


def test_a_renamed_syncs_changes_stay_with_the_readers_of_its_inventory(small_erp, small_site):
    plant = small_erp.plant
    small_erp.add_coils("A")
    for name, inventory in (("plant", "plant"), ("secret", "secret")):
        small_erp.configure_sync(name, Inventory=inventory)
        plant.run_sync(name)
        (plant.home.config / f"{name}.json").unlink()
    small_erp.configure_sync("renamed", Inventory="plant", Permissions={"Read": "readers"})
    changes = small_site.create_client("readers").get("/api/v1/changes").json()["changes"]
    assert [(each["sync"], each["key"]) for each in changes] == [("plant", "A")]
