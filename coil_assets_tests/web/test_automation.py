import pytest

from coil_assets.store.opening import open_store
from coil_assets_tests.erp import make_ids
from coil_assets_tests.web.jobs import NEW_JOB, create_failed_job
from coil_assets_tests.web.site import get_page_text


def post_action(client, verb, *names, **form):
    return client.post(f"/automation/syncs/{verb}", data={"name": names, **form})


@pytest.fixture
def admin(small_erp, small_site):
    small_erp.add_coils("A")
    small_erp.plant.run_sync()
    create_failed_job(small_erp.plant)
    return small_site.create_client("admin")


def test_the_table_shows_each_status_in_its_colour(small_erp, admin):
    for name in ("held", "running"):
        small_erp.configure_sync(name)
    small_erp.plant.run_command("hold", "held")
    with open_store(small_erp.plant.home) as store, store.acquire_lease("running"):
        page = admin.get("/automation")
        assert post_action(admin, "run", "running").status_code == 409
    colours = {"Ready": "green", "On Hold": "gray", "In Progress": "amber", "Error": "red"}
    for status, colour in colours.items():
        assert f'class="pill {colour}">{status}<' in page.text
    assert "job PROCESSCHANGES SENDCOMMANDS Error Yes 10 " in get_page_text(page)


def test_hold_and_ready_act_on_a_selection_and_are_logged_with_who_did_them(erp, site):
    erp.configure_sync("a&b?")
    client = site.create_client("admin", name="night shift")
    assert post_action(client, "hold", "plant", "a&b?").headers["location"] == "/automation"
    assert "plant: On Hold. a&amp;b?: On Hold." in get_page_text(client.get("/automation"))
    post_action(client, "ready", "plant")
    assert erp.plant.query_store("SELECT name FROM syncs WHERE held") == [{"name": "a&b?"}]
    log = get_page_text(client.get("/automation/log"))
    assert log.index("Set Ready plant night shift") < log.index("Set On Hold a&amp;b? night shift")


def test_run_now_without_dagster_says_what_to_do_and_logs_the_failure(erp, site):
    client = site.create_client("admin")
    response = post_action(client, "run", "plant")
    assert (response.status_code, "coil-sync up" in response.text) == (503, True)
    assert "Run Now Failed Dagster is not running" in get_page_text(client.get("/automation/log"))


def test_an_action_with_nothing_selected_or_an_unknown_one_is_refused(small_site):
    client = small_site.create_client("admin")
    assert "Select at least one sync" in get_page_text(post_action(client, "hold"))
    assert "Did you mean hold?" in get_page_text(post_action(client, "holt", "plant"))


def test_reset_needs_confirmation(small_erp, admin):
    assert "No data is deleted" in get_page_text(post_action(admin, "reset", "plant"))
    assert small_erp.plant.run_sync("plant").mode == "incremental"
    post_action(admin, "reset", "plant", confirmed=True)
    assert small_erp.plant.run_sync("plant").mode == "full"


def test_a_purge_can_be_confirmed_only_while_it_is_held(small_erp, small_site):
    client = small_site.create_client("admin")
    small_erp.add_coils(*make_ids(30))
    small_erp.plant.run_sync()
    assert "holds no purge" in get_page_text(
        post_action(client, "confirm-purge", "plant", confirmed=True)
    )
    small_erp.delete_coils(*make_ids(30))
    small_erp.plant.run_sync(full=True)
    page_text = get_page_text(client.get("/automation"))
    assert ("plant holds a purge" in page_text, "Confirm Purge" in page_text) == (True, True)
    assert "the 30 held row(s)" in get_page_text(post_action(client, "confirm-purge", "plant"))
    stale = post_action(client, "confirm-purge", "plant", confirmed=True, held_count=25)
    assert (stale.status_code, "nothing was confirmed" in get_page_text(stale)) == (409, True)
    response = post_action(client, "confirm-purge", "plant", confirmed=True, held_count=30)
    assert "Dagster is not running" in get_page_text(response)


def test_a_job_is_made_on_hold_edited_and_deleted_after_confirmation(small_erp, admin):
    def get_job():
        return small_erp.plant.configuration.get_sync("another")

    assert admin.post("/automation/jobs/new", data=NEW_JOB).status_code == 303
    assert (get_job().enabled, get_job().settings.weekdays) == (False, ("Monday", "Friday"))
    edited = NEW_JOB | {"steps": "SENDCOMMANDS", "start": "2030-01-02T06:30", "recurring": "false"}
    admin.post("/automation/jobs/edit", data=edited)
    assert "another SENDCOMMANDS On Hold No 15 Jan 2, 2030 06:30" in get_page_text(
        admin.get("/automation")
    )
    assert 'value="2030-01-02T06:30"' in admin.get("/automation/job?name=another").text
    assert post_action(admin, "delete", "another").status_code == 200
    assert post_action(admin, "delete", "another", "plant", confirmed=True).status_code == 400
    assert get_job()
    post_action(admin, "delete", "another", "job", confirmed=True)
    assert [sync.name for sync in small_erp.plant.configuration.syncs] == ["plant"]


def test_an_error_in_a_jobs_form_is_named_and_writes_nothing(small_erp, admin):
    for invalid_fields, cause in [
        ({"minutes": "0"}, "MinutesBetweenRuns"),
        ({"weekdays": []}, "one day"),
        ({"name": "PLANT"}, "already a sync"),
        ({"publication": "mess"}, "Did you mean mes?"),
    ]:
        response = admin.post("/automation/jobs/new", data=NEW_JOB | invalid_fields)
        assert (response.status_code, cause in get_page_text(response)) == (400, True)
        assert 'value="Friday" checked' in response.text or "weekdays" in invalid_fields
        assert f'value="{(NEW_JOB | invalid_fields)["minutes"]}"' in response.text
        assert f'value="{(NEW_JOB | invalid_fields)["name"]}"' in response.text
    response = admin.post("/automation/jobs/edit", data=NEW_JOB | {"name": "job", "minutes": "0"})
    assert (response.status_code, 'value="0"' in response.text) == (400, True)
    configuration = small_erp.plant.configuration
    assert (len(configuration.syncs), configuration.problems) == (2, [])


def test_a_failed_package_can_be_retried_and_after_confirmation_skipped(admin):
    def read_packages(query=""):
        return get_page_text(admin.get(f"/automation/packages?name=job{query}"))

    package = {"name": "job", "package": 1}
    assert "Failed line 1" in read_packages()
    admin.post("/automation/packages/retry", data=package)
    admin.post("/automation/packages/skip", data=package)
    assert "Pending line 1" in read_packages()
    admin.post("/automation/packages/skip", data=package | {"confirmed": True})
    assert "Nothing is waiting" in read_packages()
    assert "Nothing is lost" not in get_page_text(admin.get("/automation"))
    assert "Package 1 was skipped" in get_page_text(admin.get("/automation"))
    assert "Skipped line 1" in read_packages("&all=on")


def test_a_permission_on_one_job_does_not_reach_another_publications_packages(
    small_erp, small_site, admin
):
    servers = {"Name": "line", "ExternalConnectionId": "erp"}
    job = {"Publication": "other", "Permissions": {"Admin": "owners"}}
    small_erp.plant.write_config(
        {"id": "other", "type": "Publication", "settings": {"Tables": "coils", "Servers": servers}},
        {"id": "ours", "type": "PublishJob", "settings": job},
    )
    package = {"name": "ours", "package": 1}
    response = small_site.create_client("owners").post("/automation/packages/retry", data=package)
    assert (response.status_code, "ours has no package 1" in get_page_text(response)) == (404, True)


def test_a_broken_file_and_a_detached_inventory_are_shown_with_their_remedies(
    small_erp, small_site
):
    small_erp.add_coils("A")
    small_erp.plant.run_sync()
    small_erp.configure_sync(Inventory="renamed")
    small_erp.configure_sync("typo", PolInterval="5m")
    client = small_site.create_client("admin")
    page_text = get_page_text(client.get("/automation"))
    assert ("Did you mean PollInterval?" in page_text, "Inventory: plant" in page_text) == (
        True,
        True,
    )
    assert "no sync feeds it" in get_page_text(client.get("/?inventory=plant"))
