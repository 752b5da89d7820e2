"""A database server is made equal again after a restore of the store, or after others' edits."""

from datetime import timedelta

import pytest

from coil_assets_tests.publishing.publisher import (
    Publisher,
    add_job,
    configure_publication,
    list_statuses,
    read_items,
)
from coil_assets_tests.store.backups import back_up_store, restore_store

FULL = ("sync", "job", "--full")
CONFIRM = (*FULL, "--confirm-purge")


def test_coils_that_were_published_after_the_backup_are_undone(erp, postgres, receiver):
    plant = erp.plant

    def sync_and_publish():
        assert plant.run_command("sync", "plant", "--full").exit_code == 0
        return plant.run_command(*FULL)

    def read_server_coils():
        return postgres.execute(
            "SELECT coil_id, remaining_ft, marked_complete FROM coils ORDER BY 1"
        )

    configure_publication(plant, ["coils"], dw=postgres, mes=receiver.url)
    erp.add_coils("A", "B", remainingft=5)
    sync_and_publish()
    backup_path, expected_coils = back_up_store(plant), read_server_coils()
    erp.update_coil("A", iscomplete=1)
    erp.update_coil("B", remainingft=1)
    erp.add_coils("C", remainingft=7)
    sync_and_publish()

    restore_store(plant, backup_path)
    erp.update_coil("A", iscomplete=0)
    erp.update_coil("B", remainingft=5)
    erp.delete_coils("C")
    result = sync_and_publish()
    assert result.exit_code == 3
    assert "the server has 1 row(s) that the source lacks" in result.output
    assert read_server_coils() == [*expected_coils, ("C", 7, False)]
    assert sorted(row["coil_id"] for row in receiver.requests[-1].json["rows"]) == ["A", "B"]
    assert plant.run_command("sync", "job").exit_code == 3
    assert plant.run_command("status").exit_code == 3
    assert plant.run_command(*CONFIRM).exit_code == 0
    assert read_server_coils() == expected_coils
    assert plant.run_sync("job", full=True).changed == 0


def test_an_ordinary_run_notices_a_restore(plant_on_each_store, sqlite, mariadb):
    plant = plant_on_each_store
    publisher = Publisher(plant, sqlite)
    publisher.configure_publishing({"ChangeDetectionColumn": "ts"}, dw=mariadb)
    publisher.set_quantities(A=1, B=1)
    publisher.run_job()
    backup_path = back_up_store(plant)
    publisher.delete_items("A")
    publisher.set_quantities(B=2, C=2)
    publisher.run_job(full=True)
    restore_store(plant, backup_path)
    publisher.delete_items("C")
    publisher.set_quantities(A=1, B=1)

    result = plant.run_command("sync", "job")
    assert (result.exit_code, "store was restored" in result.output) == (3, True)
    assert read_items(mariadb) == [("A", 1), ("B", 1), ("C", 2)]
    assert plant.run_command(*CONFIRM).exit_code == 0
    assert publisher.is_copied_to(mariadb)


def test_the_daily_comparison_repairs_only_the_server_that_differs(publisher, server, receiver):
    plant = publisher.plant
    publisher.configure_publishing(dw=server, mes=receiver.url)
    publisher.set_quantities(A=1, B=1, C=1)
    publisher.run_job()
    server.execute("UPDATE items SET qty = 9 WHERE code = 'A'")
    server.execute("DELETE FROM items WHERE code = 'B'")
    assert publisher.run_job().changed == 0
    plant.clock_offset = timedelta(hours=25)
    assert publisher.run_job(dry_run=True).details["packages_to_send"] == 2
    report = publisher.run_job()
    assert (report.inserted, report.updated, report.read) == (1, 1, 3)
    assert "2 row(s) differed" in report.warning_messages[0]
    assert publisher.is_copied_to(server)
    assert len(receiver.requests) == 1
    assert publisher.run_job(full=True).warnings == []


def test_a_confirmation_covers_only_the_rows_that_were_held(publisher, copy):
    publisher.configure_publishing(dw=copy)
    publisher.set_quantities(A=1)
    publisher.run_job()
    copy.execute("INSERT INTO items (code) VALUES ('held')")
    assert publisher.plant.run_command(*FULL).exit_code == 3
    copy.execute("INSERT INTO items (code) VALUES ('later')")
    assert publisher.plant.run_command(*CONFIRM).exit_code == 3
    assert read_items(copy) == [("A", 1), ("later", None)]


def test_confirming_the_source_s_purge_deletes_no_row_of_another_program(publisher, copy):
    publisher.configure_publishing(dw=copy)
    publisher.set_quantities(A=1)
    publisher.run_job()
    copy.execute("INSERT INTO items (code) VALUES ('foreign')")
    publisher.delete_items("A")
    assert publisher.plant.run_command("sync", "job").exit_code == 3
    assert publisher.plant.run_command(*CONFIRM).exit_code == 3
    assert read_items(copy) == [("foreign", None)]
    publisher.configure_publishing(dw=(copy, {"CompareRows": False}))
    assert publisher.plant.run_command(*CONFIRM).exit_code == 0
    assert read_items(copy) == [("foreign", None)]


def test_skipped_and_rejected_rows_are_no_difference(publisher, copy):
    plant = publisher.plant
    copy.execute("CREATE TABLE items (code text PRIMARY KEY, qty int CHECK (qty >= 0), ts text)")
    publisher.configure_publishing(dw=copy)
    publisher.set_quantities(A=1, B=1)
    publisher.run_job()
    publisher.set_quantities(A=-1)
    publisher.source.execute("INSERT INTO items (code, qty) VALUES ('B', 2)")
    assert plant.run_command("sync", "job").exit_code == 1
    plant.run_command("packages", "skip", "--server", "dw")
    report = publisher.run_job(full=True)
    assert (report.changed, report.purge_held, report.rejected) == (0, False, 2)
    assert list_statuses(plant) == ["Completed", "Skipped"]


def test_coils_that_are_not_yet_packaged_or_not_selected_are_no_difference(erp, copy):
    plant = erp.plant
    configure_publication(plant, [{"Table": "coils", "Inventories": "plant"}], dw=copy)
    add_job(plant, "send", SynchronizationType="SENDCOMMANDS")
    erp.add_coils("A1", "B1")
    plant.run_sync("plant")
    plant.run_sync("job")
    copy.execute("INSERT INTO coils (inventory, coil_id) VALUES ('elsewhere', 'Z')")
    erp.update_coil("A1", invcoil="a1")
    erp.update_coil("B1", remainingft=1)
    erp.add_coils("C1")
    plant.run_sync("plant")
    report = plant.run_sync("send", full=True)
    assert (report.changed, report.warnings) == (0, [])


def test_a_table_that_the_server_lost_is_sent_whole(publisher, copy):
    publisher.configure_publishing(dw=copy)
    publisher.set_quantities(A=1)
    publisher.run_job()
    copy.execute("DROP TABLE items")
    assert "has lost items" in publisher.plant.run_command(*FULL).output
    publisher.run_job()
    assert publisher.is_copied_to(copy)


def test_a_full_read_and_a_comparison_saved_by_a_fast_clock_are_repeated(publisher, copy):
    publisher.configure_publishing({"ChangeDetectionColumn": "ts", "Overlap": "0s"}, dw=copy)
    add_job(publisher.plant, "other")
    publisher.set_quantities(A=1, B=1)
    publisher.plant.clock_offset = timedelta(hours=12)
    publisher.run_job()
    publisher.plant.clock_offset = timedelta()
    publisher.set_quantities("2019-01-01 12:00:00", A=2)
    copy.execute("DELETE FROM items WHERE code = 'B'")
    assert publisher.plant.run_command("sync", "other").exit_code == 0
    assert publisher.is_copied_to(copy)


@pytest.mark.parametrize("replacement", [{"Name": "other"}, {"Enabled": False}])
def test_the_rejects_of_a_table_leave_with_it(publisher, copy, replacement):
    plant = publisher.plant
    publisher.configure_publishing({"Name": "Items"}, dw=copy)
    publisher.source.insert_rows("items", [{"code": "A", "qty": 1}, {"code": "A", "qty": 2}])
    assert plant.run_command("sync", "job").exit_code == 3
    assert len(plant.list_json("rejects")) == 2
    publisher.configure_publishing({"IdentifiedBy": "qty"} | replacement, dw=copy)
    assert plant.run_command("sync", "job").exit_code == 0
    assert plant.list_json("rejects") == []
    assert plant.run_command("status").exit_code == 0


def test_a_restore_to_before_the_first_publication_is_noticed(publisher, copy):
    plant = publisher.plant
    publisher.configure_publishing(dw=copy)
    plant.run_command("hold", "job")
    backup_path = back_up_store(plant)
    publisher.set_quantities(A=1, B=1)
    publisher.run_job()
    restore_store(plant, backup_path)
    publisher.delete_items("B")
    assert plant.run_command("sync", "job").exit_code == 3
    assert plant.run_command(*CONFIRM).exit_code == 0
    assert publisher.is_copied_to(copy)
