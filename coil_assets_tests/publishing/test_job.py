from datetime import timedelta
from itertools import product

import pytest

from coil_assets.errors import CoilSyncError
from coil_assets.pipeline.run import ProbeLimits, WorkFoundError
from coil_assets_tests.publishing.publisher import (
    ITEMS,
    add_job,
    configure_publication,
    list_statuses,
    read_items,
)

STEPS = ("PROCESSCHANGES", "SENDCOMMANDS", "SKIPCLEANUP")


@pytest.mark.parametrize("selection", [c for c in product([True, False], repeat=3) if any(c)])
def test_each_word_of_the_synchronization_type_does_its_own_part(publisher, receiver, selection):
    processes, sends, skips_cleanup = selection
    plant = publisher.plant
    publisher.configure_publishing(mes=receiver.url)
    add_job(plant, "process", SynchronizationType="PROCESSCHANGES")
    words = " ".join(
        word for word, is_selected in zip(STEPS, selection, strict=True) if is_selected
    )
    add_job(plant, "tested", SynchronizationType=words)
    for code, job in (("old", "job"), ("pending", "process")):
        publisher.set_quantities(**{code: 1})
        publisher.run_job(job)
    publisher.set_quantities(fresh=1)
    plant.clock_offset = timedelta(days=31)
    publisher.run_job("tested")
    later = ["Completed" if sends else "Pending"] * (1 + processes)
    assert list_statuses(plant) == ["Completed"] * skips_cleanup + later


def test_a_deletion_record_lasts_until_every_server_is_past_its_retention(publisher, receiver):
    plant = publisher.plant
    publisher.configure_publishing(short=(receiver.url, {"Retention": "1d"}), long=receiver.url)
    publisher.set_quantities(A=1, B=1)
    publisher.run_job()
    publisher.delete_items("B")
    publisher.run_job()
    for days, servers, keys in ((2, {"long"}, [{"code": "B"}]), (31, set(), [])):
        plant.clock_offset = timedelta(days=days)
        publisher.run_job()
        assert {package["server"] for package in plant.list_json("packages")} == servers
        assert [record["key"] for record in plant.list_json("packages", "deletions")] == keys
    assert not plant.query_store("SELECT id FROM package_contents")


def test_a_later_server_first_gets_the_full_table(publisher, receiver, copy):
    publisher.configure_publishing(mes=receiver.url)
    publisher.set_quantities(A=1, B=1)
    publisher.run_job()
    publisher.configure_publishing(mes=receiver.url, dw=copy)
    publisher.set_quantities(C=1)
    publisher.run_job()
    assert publisher.is_copied_to(copy)
    assert [len(request.json["rows"]) for request in receiver.requests] == [2, 1]


def test_a_server_that_comes_back_catches_up_with_deletions_too(publisher, receiver, copy):
    publisher.configure_publishing(mes=receiver.url, dw=copy)
    publisher.set_quantities(A=1, B=1, C=1)
    publisher.run_job()
    publisher.configure_publishing(mes=receiver.url)
    publisher.delete_items("B", "C")
    publisher.run_job()
    publisher.set_quantities(A=2, C=2)
    publisher.configure_publishing(mes=receiver.url, dw=copy)
    publisher.run_job()
    assert publisher.is_copied_to(copy)
    packages = publisher.plant.list_json("packages", "--server", "dw")
    assert [(package["action"], package["rows"]) for package in packages[1:]] == [
        ("DELETE", 1),
        ("INSERT", 2),
    ]


def test_a_renamed_server_misses_no_deletion(publisher, copy):
    publisher.configure_publishing(dw=copy)
    publisher.set_quantities(A=1, B=1)
    publisher.run_job()
    publisher.delete_items("B")
    publisher.configure_publishing(dw=(copy, {"Name": "warehouse"}))
    publisher.run_job()
    assert publisher.is_copied_to(copy)


def test_packages_of_a_disabled_or_removed_server_wait(publisher, receiver, copy):
    publisher.configure_publishing(mes=(receiver.url, {"Enabled": False}))
    publisher.set_quantities(A=1)
    publisher.run_job()
    publisher.configure_publishing(dw=copy)
    publisher.plant.clock_offset = timedelta(days=400)
    assert "no longer listed" in publisher.run_job().warning_messages[0]
    assert (list_statuses(publisher.plant, "--server", "mes"), receiver.requests) == (
        ["Pending"],
        [],
    )
    publisher.plant.run_command("packages", "skip", "--server", "mes")
    assert publisher.run_job().warning_messages == []


def test_a_table_that_fails_or_is_disabled_stops_no_other(publisher, copy):
    broken, off = ITEMS | {"Table": "nowhere"}, ITEMS | {"Name": "off", "Enabled": False}
    configure_publication(publisher.plant, [broken, off, ITEMS], dw=copy)
    publisher.set_quantities(A=1)
    with pytest.raises(CoilSyncError, match=r"Table nowhere: .*no such table"):
        publisher.run_job()
    assert copy.execute("SELECT name FROM sqlite_master WHERE type = 'table'") == [("items",)]
    assert read_items(copy) == [("A", 1)]


def test_check_and_dry_run_write_and_send_nothing(publisher, receiver, copy):
    plant = publisher.plant
    publisher.configure_publishing(mes=receiver.url, dw=copy)
    publisher.set_quantities(A=1)
    checked, dry_run = plant.run_command("check"), plant.run_command("sync", "job", "--dry-run")
    assert (checked.exit_code, dry_run.exit_code) == (0, 0)
    assert "no table items yet" in checked.stdout
    assert "2 packages to send" in dry_run.stdout
    assert "I items A" in dry_run.stdout
    assert not plant.home.data.exists()
    assert (receiver.requests, copy.execute("SELECT * FROM sqlite_master")) == ([], [])
    publisher.run_job()
    publisher.set_quantities(A=2)
    assert publisher.run_job(dry_run=True).updated == publisher.run_job().updated == 1


def test_a_probe_asks_for_a_run_only_when_there_is_work(publisher, receiver):
    publisher.configure_publishing(mes=receiver.url)
    add_job(publisher.plant, "process", SynchronizationType="PROCESSCHANGES")
    publisher.set_quantities(A=1)
    for job in ("process", "job"):
        with pytest.raises(WorkFoundError):
            publisher.run_job(job, probe=ProbeLimits())
        assert receiver.requests == []
        publisher.run_job(job)
        assert publisher.run_job(job, probe=ProbeLimits()).changed == 0
    assert len(receiver.requests) == 1


@pytest.mark.parametrize(
    ("table", "expected_message"),
    [
        ({"IdentifiedBy": None}, "IdentifiedBy is required"),
        ({"IdentifiedBy": "kode"}, "missing required column(s): kode"),
        ({"Table": "items; DELETE FROM items"}, "not a table's name"),
        ({"Table": None, "Name": "x", "SelectStatement": "DELETE FROM items"}, "only one SELECT"),
        ({"Table": None, "Name": "x", "SelectStatement": "SELECT *, qty FROM items"}, "more than"),
        ({"ExternalConnectionId": "epr"}, "Did you mean erp?"),
    ],
)
def test_an_invalid_table_is_named_by_check_and_by_a_run(publisher, copy, table, expected_message):
    publisher.configure_publishing(table, dw=copy)
    publisher.set_quantities(A=1)
    for command in ("check", "sync"):
        result = publisher.plant.run_command(command, "job")
        assert result.exit_code in (1, 2)
        assert expected_message in result.stderr
    assert read_items(publisher.source) == [("A", 1)]


@pytest.mark.parametrize(
    ("words", "expected_message"),
    [
        ("--publication oot", "no publication named 'oot'"),
        ("deletions --publication oot", "no publication named 'oot'"),
        ("retry --server cpy", "no server named 'cpy'"),
        ("skip --server cpy", "no server named 'cpy'"),
        ("--publication other skip --server copy", "options after 'skip'"),
    ],
)
def test_a_mistyped_or_misplaced_filter_is_refused(publisher, copy, words, expected_message):
    publisher.configure_publishing(copy=copy)
    result = publisher.plant.run_command("packages", *words.split())
    assert (result.exit_code, expected_message in result.stderr) == (2, True)


def test_a_deletion_that_no_server_was_sent_outlasts_a_clean_up(publisher, receiver, copy):
    publisher.configure_publishing(copy=copy)
    publisher.set_quantities(a=1, b=2)
    publisher.run_job()
    publisher.plant.clock_offset = timedelta(days=31)
    publisher.configure_publishing(web=receiver.url)
    publisher.delete_items("a")
    assert publisher.run_job().details["packages_removed"] == 1
    publisher.configure_publishing(copy=copy)
    publisher.run_job()
    assert publisher.is_copied_to(copy)
