"""Values pass between rows under unique indexes that are partial, or on expressions."""

import os
from random import Random

import pytest

from coil_assets_tests.publishing.publisher import configure_publication
from coil_assets_tests.tables.mirror import Mirror

COLUMNS = (
    "id int PRIMARY KEY, email varchar(9) NOT NULL, bay int NOT NULL, is_active int NOT NULL, "
    "tag varchar(4)"
)
PARTIAL_INDEXES = [
    "CREATE UNIQUE INDEX by_email ON materials (lower(email) DESC)",
    "CREATE UNIQUE INDEX by_bay ON materials (bay) WHERE is_active = 1 -- comment",
]
INDEXES = {
    "PostgreSql": [*PARTIAL_INDEXES, "ALTER TABLE materials ADD UNIQUE NULLS NOT DISTINCT (tag)"],
    "Sqlite": [*PARTIAL_INDEXES, "CREATE UNIQUE INDEX by_tag ON materials (coalesce(tag, '%?'))"],
    "MySql": [
        "ALTER TABLE materials ADD UNIQUE (email(2)), "
        "ADD active_bay int AS (IF(is_active = 1, bay, NULL)) UNIQUE, "
        "ADD tag_key varchar(4) AS (coalesce(tag, '%?')) UNIQUE"
    ],
}
# MariaDB has none.
MYSQL_FUNCTIONAL_INDEXES = [
    "ALTER TABLE materials ADD UNIQUE ((lower(email))), "
    "ADD UNIQUE (bay, (nullif(is_active, 0))), ADD UNIQUE ((coalesce(tag, 'it''s')))"
]


def generate_rows(random):
    ids = sorted(random.sample(range(7), 6))
    emails = [
        random.choice([name, name.upper()]) + random.choice("xy")
        for name in random.sample(["aa", "bb", "cc", "dd", "ee", "ff"], 6)
    ]
    active = [(bay, 1) for bay in range(4)]
    bays = random.sample([*active, (0, 0), (random.randrange(4), 0)], 6)
    tags = random.sample([None, *"pqrst"], 6)
    return [
        (id, email, *bay, tag) for id, email, bay, tag in zip(ids, emails, bays, tags, strict=True)
    ]


@pytest.mark.parametrize("sync_name", ["materials", "job"])
def test_random_valid_states_converge(plant, source, database, sync_name):
    assert_states_converge(plant, source, database, sync_name, INDEXES[database.database_type])


@pytest.mark.skipif(not os.getenv("COIL_SYNC_TEST_MYSQLD"), reason="It needs MySQL 8.")
@pytest.mark.parametrize("sync_name", ["materials", "job"])
def test_states_converge_under_functional_indexes(plant, source, mariadb, sync_name):
    assert_states_converge(plant, source, mariadb, sync_name, MYSQL_FUNCTIONAL_INDEXES)


def assert_states_converge(plant, source, database, sync_name, indexes):
    mirror = Mirror(plant, source, database).create_tables(COLUMNS)
    mirror.configure_sync(IdentifiedBy=["id"], Actions=["insert", "update", "delete"])
    table = {"ExternalConnectionId": "erp", "Table": "materials", "IdentifiedBy": "id"}
    configure_publication(plant, [table], reporting=database)
    for statement in indexes:
        database.execute(statement)
    random, names = Random(sync_name), ["id", "email", "bay", "is_active", "tag"]
    for _ in range(6):
        rows = generate_rows(random)
        source.execute("DELETE FROM materials")
        source.insert_rows("materials", [dict(zip(names, row, strict=True)) for row in rows])
        assert not plant.run_sync(sync_name).requires_attention
        assert database.execute(f"SELECT {', '.join(names)} FROM materials ORDER BY id") == rows
    assert plant.run_sync(sync_name, full=True).changed == 0


def test_a_flag_passes_between_rows_in_both_directions(plant, sqlite, postgres):
    mirror = Mirror(plant, sqlite, postgres).create_tables("code int, is_default boolean NOT NULL")
    mirror.configure_sync(IdentifiedBy=["code"])
    postgres.execute("CREATE UNIQUE INDEX ON materials ((true)) WHERE is_default")
    sqlite.execute("INSERT INTO materials VALUES (1, true), (2, false)")
    for code in (1, 2, 1):
        sqlite.execute("UPDATE materials SET is_default = code = ?", code)
        mirror.run_sync()
        assert mirror.read_column("is_default") == {1: code == 1, 2: code == 2}
