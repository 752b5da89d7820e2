from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import count
from threading import Event

import pytest

from coil_assets.errors import CoilSyncError
from coil_assets.pipeline.run import RunStoppedError
from coil_assets_tests.plant import Plant
from coil_assets_tests.publishing.killing import was_killed
from coil_assets_tests.publishing.publisher import Publisher, add_job, list_statuses, read_items
from coil_assets_tests.servers.proxy import Proxy

pytestmark = pytest.mark.usefixtures("no_pauses")


def test_a_row_deleted_and_inserted_again_survives_a_failure_and_a_kill(publisher, server):
    plant = publisher.plant
    with Proxy(server.port) as proxy:
        publisher.configure_publishing(dw=(proxy.wrap_database(server), {"Retention": "0s"}))
        add_job(plant, "process", SynchronizationType="PROCESSCHANGES")
        publisher.set_quantities(A=1, B=1)
        publisher.run_job()
        publisher.delete_items("A")
        publisher.run_job("process")
        publisher.set_quantities(A=2)
        publisher.run_job("process")

        proxy.refuse_connections(100)
        with pytest.raises(CoilSyncError, match="package 2 failed"):
            publisher.run_job()
        assert list_statuses(plant) == ["Failed", "Blocked"]
        proxy.clear_faults()
        assert was_killed(plant, "job", before="finished_at = :now")
        assert read_items(server) == [("B", 1)]
        assert list_statuses(plant) == ["Pending", "Pending"]
        publisher.run_job()
    assert read_items(server) == [("A", 2), ("B", 1)]
    assert list_statuses(plant) == []


def test_the_table_is_right_after_a_kill_at_every_step(tmp_path, sqlite, server, create_postgres):
    store = create_postgres().url if server.database_type == "PostgreSql" else None
    publisher = Publisher(Plant(tmp_path / "home", store), sqlite)
    publisher.configure_publishing(dw=(server, {"Retention": "0s"}))
    publisher.set_quantities(kept=0, n0=0)
    publisher.run_job()
    for step in count(1):
        publisher.delete_items(f"n{step - 1}")
        publisher.set_quantities(kept=step, **{f"n{step}": step})
        killed = was_killed(publisher.plant, "job", step=step)
        publisher.run_job()
        assert publisher.is_copied_to(server), step
        if not killed:
            break
    assert step > 15


def test_a_server_that_is_down_holds_back_only_its_own_packages(publisher, server, copy):
    with Proxy(server.port) as proxy:
        publisher.configure_publishing(
            dw=(proxy.wrap_database(server), {"Retention": "0s"}), local=copy
        )
        publisher.set_quantities(A=0, B=0)
        publisher.run_job()
        proxy.refuse_connections(1000)
        for day in range(1, 4):
            publisher.plant.clock_offset += timedelta(days=40)
            publisher.set_quantities(A=day, **{f"N{day}": day})
            publisher.delete_items("B", f"N{day - 1}")
            result = publisher.plant.run_command("sync", "job")
            assert result.exit_code == 1
            assert publisher.is_copied_to(copy)
        [failed] = publisher.plant.list_json("packages", "--status", "failed")
        assert (failed["server"], failed["retries"]) == ("dw", 2)
        assert "Cannot connect" in failed["last_answer"]
        assert "job: Error" in publisher.plant.run_command("status").stdout
        proxy.clear_faults()
        assert publisher.plant.run_command("packages", "retry").exit_code == 0
    assert publisher.is_copied_to(server)


def test_a_refused_row_fails_its_own_package_until_that_is_skipped(publisher, server):
    server.execute("CREATE TABLE items (code varchar(20) PRIMARY KEY, qty int CHECK (qty >= 0))")
    publisher.configure_publishing(dw=server)
    publisher.set_quantities(**{f"C{n:04}": -1 if n == 450 else n for n in range(1000)})
    assert publisher.plant.run_command("sync", "job").exit_code == 1
    assert list_statuses(publisher.plant) == ["Completed"] * 2 + ["Failed"] + ["Blocked"] * 2
    assert "C0450" in publisher.plant.run_command("packages", "show", 3).stdout
    assert publisher.plant.run_command("packages", "skip", 3).exit_code == 0
    assert "lacks the column(s) ts" in publisher.run_job().warning_messages[0]
    assert len(read_items(server)) == 800
    for refused in (["retry", 1], ["retry", 3], ["skip", 1], ["show", 99], ["show", 2**70]):
        assert publisher.plant.run_command("packages", *refused).exit_code == 2

    publisher.set_quantities(C0450=450)
    publisher.plant.run_command("reset", "job")
    publisher.run_job()
    assert publisher.is_copied_to(server)


def test_a_table_that_the_server_lost_is_not_refilled_with_changes_alone(publisher, copy):
    publisher.configure_publishing(dw=copy)
    publisher.set_quantities(A=1, B=1)
    publisher.run_job()
    copy.execute("DROP TABLE items")
    publisher.set_quantities(A=2)
    with pytest.raises(CoilSyncError, match="coil-sync reset job"):
        publisher.run_job()
    publisher.plant.run_command("reset", "job")
    publisher.run_job()
    assert publisher.is_copied_to(copy)


def test_http_gets_json_in_order_with_a_key_that_survives_retries(publisher, receiver):
    publisher.configure_publishing(mes=receiver.url)
    publisher.set_quantities(A=1, B=1)
    publisher.run_job()
    publisher.delete_items("B")
    publisher.set_quantities(A=None)
    receiver.answer_first(500, 500, 500)
    with pytest.raises(CoilSyncError, match="answered 500"):
        publisher.run_job()
    publisher.run_job()
    head = {"publication": "out", "table": "items", "key": ["code"]}
    row = {"code": "A", "qty": None, "ts": "2020-01-01 12:00:00"}
    assert [request.json for request in receiver.accepted[1:]] == [
        head | {"package": 2, "action": "DELETE", "rows": [{"code": "B"}]},
        head | {"package": 3, "action": "UPDATE", "rows": [row]},
    ]
    keys = [request.headers["Idempotency-Key"] for request in receiver.requests]
    assert (len(set(keys[1:5])), len(set(keys))) == (1, 3)


def test_two_senders_never_work_on_one_server(plant_on_each_store, sqlite, receiver):
    publisher = Publisher(plant_on_each_store, sqlite)
    publisher.configure_publishing(mes=receiver.url)
    add_job(publisher.plant, "second")
    publisher.set_quantities(A=1)
    arrived, released = Event(), Event()
    receiver.answer = lambda request: arrived.set() or (released.wait(20) and 200)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(publisher.run_job)
        assert arrived.wait(20)
        publisher.set_quantities(A=2)
        assert publisher.run_job("second").warning_messages == ["Another job is sending to mes."]
        assert list_statuses(publisher.plant) == ["In progress", "Pending"]
        assert publisher.plant.run_command("packages", "skip", 1).exit_code == 1
        released.set()
        first.result()
    assert [request.json["rows"][0]["qty"] for request in receiver.requests] == [1, 2]


def test_jobs_that_race_send_each_change_once_and_in_order(plant_on_each_store, sqlite, receiver):
    publisher = Publisher(plant_on_each_store, sqlite)
    publisher.configure_publishing(mes=(receiver.url, {"Retention": "0s"}))
    add_job(publisher.plant, "second")
    publisher.set_quantities(A=0)
    publisher.run_job()
    with ThreadPoolExecutor() as pool:
        for quantity in range(1, 8):
            publisher.set_quantities(A=quantity)
            list(pool.map(publisher.run_job, ["job", "second"]))
    publisher.run_job()
    assert [request.json["rows"][0]["qty"] for request in receiver.requests] == list(range(8))


def test_a_server_is_left_alone_until_its_retry_after(publisher, receiver, copy):
    plant = publisher.plant
    publisher.configure_publishing(mes=receiver.url, dw=copy)
    receiver.answer_first((429, b"", {"Retry-After": "3600"}))
    for quantity, minutes in ((1, 0), (2, 0), (3, 59)):
        publisher.set_quantities(A=quantity)
        plant.clock_offset = timedelta(minutes=minutes)
        with pytest.raises(CoilSyncError, match="as the server asked"):
            publisher.run_job()
        assert len(receiver.requests) == 1
        assert publisher.is_copied_to(copy)
    plant.clock_offset = timedelta(minutes=61)
    publisher.run_job()
    assert [request.json["rows"][0]["qty"] for request in receiver.accepted] == [1, 2, 3]


@pytest.mark.parametrize(
    ("clock_error", "command"),
    [(timedelta(), "packages retry"), (timedelta(days=30), "sync job")],
    ids=["retry", "corrected clock"],
)
def test_retry_after_ends_early(publisher, receiver, clock_error, command):
    publisher.configure_publishing(mes=receiver.url)
    publisher.set_quantities(A=1)
    receiver.answer_first((503, b"", {"Retry-After": "3600"}))
    publisher.plant.clock_offset = clock_error
    with pytest.raises(CoilSyncError, match="as the server asked"):
        publisher.run_job()
    assert publisher.plant.run_command(*command.split()).exit_code == 0
    assert len(receiver.accepted) == 1


def test_a_stop_request_ends_the_run_between_packages(publisher, receiver):
    publisher.configure_publishing(mes=receiver.url)
    publisher.set_quantities(**{f"C{index}": index for index in range(401)})
    stop_requested = Event()
    receiver.answer = lambda request: stop_requested.set() or 200
    with pytest.raises(RunStoppedError):
        publisher.run_job(stop_requested=stop_requested)
    assert list_statuses(publisher.plant) == ["Completed", "Pending", "Pending"]
    assert publisher.plant.get_state("job").last_error is None
    assert publisher.run_job().details["packages_sent"] == 2
