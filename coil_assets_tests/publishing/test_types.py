"""Declared types travel with each package, and a created table follows its source."""

import pytest

from coil_assets.store.opening import open_store
from coil_assets_tests.databases.test_round_trip import (  # noqa: F401
    chicago_mariadb_server,
    create_database,
    german_postgres_server,
)
from coil_assets_tests.databases.type_samples import (
    create_sample_table,
    list_declarations,
    read_sample_rows,
)
from coil_assets_tests.publishing.publisher import Publisher, configure_publication

BY_TS = {"ChangeDetectionColumn": "ts", "Overlap": "0s"}


@pytest.mark.parametrize("engine", ["postgres", "mariadb", "sqlite"])
def test_every_value_arrives_with_its_type_and_is_repaired_exactly(plant, create_database, engine):  # noqa: F811
    source, server = create_database(engine), create_database(engine)
    create_sample_table(source)
    plant.write_config(source.build_connection_entry())
    table = {"ExternalConnectionId": "erp", "Table": "samples", "IdentifiedBy": "id"}
    configure_publication(plant, [table], dw=server)
    expected_rows = read_sample_rows(source)

    plant.run_sync("job")
    assert read_sample_rows(server) == expected_rows
    if engine != "sqlite":
        assert list_declarations(server) == list_declarations(source)
    report = plant.run_sync("job", full=True)
    assert (report.changed, report.warnings) == (0, [])

    server.execute("DELETE FROM samples")
    plant.run_sync("job", full=True)
    assert read_sample_rows(server) == expected_rows


def test_json_keeps_a_column_s_type_beside_special_values(plant, postgres, receiver):
    postgres.execute(
        """CREATE TABLE prices (id int, price numeric(4, 2), due timestamp, sizes int[]);
           INSERT INTO prices
           VALUES (1, 9.5, '2026-01-02', '{1,2}'), (2, 'NaN', 'infinity', NULL)"""
    )
    plant.write_config(postgres.build_connection_entry())
    table = {"ExternalConnectionId": "erp", "Table": "prices", "IdentifiedBy": "id"}
    configure_publication(plant, [table], mes=receiver.url)
    plant.run_sync("job")
    assert receiver.requests[0].json["rows"] == [
        {"id": 1, "price": 9.5, "due": "2026-01-02T00:00:00", "sizes": [1, 2]},
        {"id": 2, "price": "NaN", "due": "infinity", "sizes": None},
    ]


def test_a_created_table_gains_new_and_widened_columns(plant, create_postgres, server):
    publisher = Publisher(plant, source := create_postgres())
    publisher.configure_publishing(BY_TS, dw=server)
    publisher.set_quantities(A=1)
    publisher.set_quantities("2020-01-02 12:00:00", B=2)
    publisher.run_job()
    publisher.run_job()
    source.execute("ALTER TABLE items ADD grade text DEFAULT 'G90', ALTER qty TYPE bigint")
    source.execute("UPDATE items SET qty = 5000000000, ts = '2020-01-03' WHERE code = 'B'")
    assert plant.run_command("sync", "job").exit_code == 0
    assert server.execute("SELECT code, qty, grade FROM items ORDER BY code") == [
        ("A", 1, "G90"),
        ("B", 5_000_000_000, "G90"),
    ]


def test_a_table_that_the_user_created_is_never_altered(publisher, postgres):
    postgres.execute("CREATE TABLE items (code text PRIMARY KEY, qty int)")
    publisher.configure_publishing(dw=postgres)
    publisher.set_quantities(A=1)
    assert "lacks the column(s) ts" in publisher.plant.run_command("sync", "job").output
    assert postgres.execute("SELECT * FROM items") == [("A", 1)]


def test_a_value_that_the_first_release_spelled_differently_is_not_sent_again(
    plant, postgres, receiver
):
    publisher = Publisher(plant, postgres)
    publisher.configure_publishing(mes=receiver.url)
    publisher.set_quantities(A=1, B=1)
    publisher.run_job()
    with open_store(plant.home) as store:
        store.execute(
            "UPDATE published_rows SET row_values = replace(row_values, '00\"', '00.000\"')"
        )
        store.execute(
            "UPDATE bookmarks SET position = json_remove(position, '$.column_types', '$.row_types')"
        )
    publisher.set_quantities(B=2)
    assert [publisher.run_job().updated for _ in range(2)] == [1, 0]
