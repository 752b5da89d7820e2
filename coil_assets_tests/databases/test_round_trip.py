"""Every built-in type arrives exactly, under settings that change how values are printed."""

import json
import re
import subprocess
from decimal import Decimal
from itertools import product

import polars as pl
import pytest

from coil_assets.databases.sql.statement import Statement
from coil_assets.databases.tables.catalog import find_table
from coil_assets.databases.types import TypeCategory, resolve_schema
from coil_assets.databases.write_connection import WriteConnection
from coil_assets.delivery.records import encode_json_records, encode_xml_records
from coil_assets_tests.databases.reading import create_reader
from coil_assets_tests.databases.type_samples import (
    ODD_NAMES,
    POSTGRESQL,
    POSTGRESQL_INTERNAL,
    create_sample_table,
    list_declarations,
    read_sample_rows,
)
from coil_assets_tests.publishing.publisher import configure_publication
from coil_assets_tests.queues.staging import Staging
from coil_assets_tests.servers.database import create_sqlite_database
from coil_assets_tests.servers.mariadb import MariaDbServer
from coil_assets_tests.servers.postgresql import PostgresServer
from coil_assets_tests.servers.process import find_program
from coil_assets_tests.tables.mirror import Mirror, get_counts

# Those of a test's first PostgreSQL database, and of its second.
POSTGRESQL_SETTINGS = [
    {
        "lc_monetary": "de_DE", "TimeZone": "America/Chicago", "DateStyle": "German, DMY",
        "IntervalStyle": "sql_standard", "extra_float_digits": "-3", "bytea_output": "escape",
        "client_encoding": "LATIN1", "standard_conforming_strings": "off",
    },
    {
        "lc_monetary": "de_DE", "TimeZone": "Asia/Kolkata", "DateStyle": "SQL, DMY",
        "IntervalStyle": "iso_8601", "xmloption": "document", "array_nulls": "off",
    },
]  # fmt: skip
# The values that the other database has no type for.
REJECTED_LABELS = {
    ("postgres", "mariadb"): {
        "numeric 2", "numeric 3", "numeric 4", "numeric 5", "numeric(10,2) 2", "real 4", "real 5",
        "double precision 3", "double precision 4", "date 2", "date 4", "date 5",
        "timestamp 2", "timestamp 3", "timestamp 4", "timestamp 5", "timestamptz 3",
        "timestamptz 4", "timestamptz 5",
    },
    ("postgres", "sqlite"): {"numeric(10,2) 2", "real 4", "double precision 3"},
    ("mariadb", "postgres"): {
        "text 0", "date 2", "date 3", "datetime 1", "datetime(6) 2", "timestamp(3) NULL 3",
    },
    ("mariadb", "sqlite"): set(),
    ("sqlite", "postgres"): {"CLOB 0"},
    ("sqlite", "mariadb"): {"REAL 2"},
}  # fmt: skip


@pytest.fixture(scope="module")
def german_postgres_server():
    server = PostgresServer()
    source = server.directory / "monetary"
    source.write_text('LC_MONETARY\ncopy "de_DE"\nEND LC_MONETARY\n')
    localedef = find_program("localedef", "apt-get install locales")
    # It exits with 1, having warned of the categories that the source lacks.
    command = [localedef, "-c", "-f", "UTF-8", "-i", source, server.directory / "de_DE"]
    subprocess.run(command, capture_output=True, check=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOCPATH", str(server.directory))
        with server:
            patch.undo()
            yield server


@pytest.fixture(scope="module")
def chicago_mariadb_server():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CST6CDT,M3.2.0,M11.1.0")
        modes = "ANSI_QUOTES,NO_BACKSLASH_ESCAPES,EMPTY_STRING_IS_NULL,PAD_CHAR_TO_FULL_LENGTH"
        with MariaDbServer(settings=[f"sql-mode={modes}", "character-set-server=latin1"]) as server:
            patch.undo()
            server_database = server.create_database()
            assert server_database.execute("SELECT HOUR(FROM_UNIXTIME(86400))") == [(18,)]
            yield server


@pytest.fixture
def create_database(request, tmp_path):
    settings, numbers = iter(POSTGRESQL_SETTINGS), iter(range(2))

    def create_empty_database(engine):
        if engine == "sqlite":
            return create_sqlite_database(tmp_path / f"{next(numbers)}.db")
        if engine == "mariadb":
            database = request.getfixturevalue("chicago_mariadb_server").create_database()
            database.execute("ALTER DATABASE CHARACTER SET utf8mb4")
            return database
        database = request.getfixturevalue("german_postgres_server").create_database()
        name = database.url.rpartition("/")[2]
        assignments = (f"{key} = '{value}'" for key, value in next(settings).items())
        database.execute("; ".join(f"ALTER DATABASE {name} SET {text}" for text in assignments))
        return database

    return create_empty_database


def copy_samples(plant, source, target, target_table="samples"):
    settings = {
        "Source": {"ExternalConnectionId": "source", "Table": "samples"},
        "Target": {"ExternalConnectionId": "target", "Table": target_table},
        "IdentifiedBy": "id",
        "ContinueOnFirstErrors": 100,
    }
    plant.write_config(
        source.build_connection_entry("source"),
        target.build_connection_entry("target"),
        {"id": "samples", "type": "TableSync", "settings": settings},
    )
    plant.run_sync("samples")
    assert get_counts(plant.run_sync("samples")).keys() <= {"rejected"}


def publish_samples(plant, source, target):
    plant.write_config(source.build_connection_entry("source"))
    table = {"ExternalConnectionId": "source", "Table": "samples", "IdentifiedBy": "id"}
    configure_publication(plant, [table], target=target)
    plant.run_sync("job")
    statuses = [package["status"] for package in plant.list_json("packages")]
    # A full sync also compares the server's rows.
    plant.run_sync("job", full=True)
    assert [package["status"] for package in plant.list_json("packages")] == statuses


def listen_to_samples(plant, source, target):
    with create_reader(plant, source) as connection:
        [page] = connection.read_pages(Statement(("SELECT * FROM samples WHERE 1 = 0",)), {})
        columns = list(map(connection.database.quote_identifier, page.columns))
    cursor = {"FromClause": "samples", "CursorColumn": "id", "Columns": columns}
    settings = {
        "ExternalConnectionId": "erp",
        "Topic": {"CursorConfiguration": cursor},
        "Target": {"ExternalConnectionId": "target", "Table": "samples"},
        "IdentifiedBy": "id",
    }
    entry = {"id": "samples", "type": "PollingListener", "settings": settings}
    plant.write_config(target.build_connection_entry("target"), entry)
    plant.run_sync("samples")
    assert get_counts(plant.run_sync("samples", full=True)) == {}


def test_the_samples_cover_postgresqls_catalogue(postgres):
    missing = postgres.execute(
        "SELECT typname FROM pg_type WHERE typnamespace = 'pg_catalog'::regnamespace "
        "AND typtype IN ('b', 'r', 'm') AND left(typname, 1) <> '_' "
        "AND oid <> ALL (?::text[]::regtype[]::oid[])",
        [*POSTGRESQL, *POSTGRESQL_INTERNAL],
    )
    assert missing == []


# publishing/test_types.py publishes into created tables.
@pytest.mark.parametrize(
    ("transfer", "is_created"),
    [*product([copy_samples, listen_to_samples], [True, False]), (publish_samples, False)],
)
@pytest.mark.parametrize("engine", ["postgres", "mariadb", "sqlite"])
def test_on_the_same_engine_every_value_arrives_with_its_type(
    plant, create_database, engine, is_created, transfer
):
    source, target = create_database(engine), create_database(engine)
    create_sample_table(source)
    if not is_created:
        # Every row starts with only its key, so that it is updated.
        create_sample_table(target, is_filled=False)
        target.insert_rows(
            "samples", [{"id": key} for (key,) in source.execute("SELECT id FROM samples")]
        )
    expected = read_sample_rows(source)

    transfer(plant, source, target)

    assert read_sample_rows(target) == expected
    if engine != "sqlite":
        assert list_declarations(target) == list_declarations(source)


@pytest.mark.parametrize(("engine", "other_engine"), REJECTED_LABELS)
def test_across_engines_a_value_comes_back_exactly_or_is_rejected_by_name(
    plant, create_database, engine, other_engine
):
    source, other = create_database(engine), create_database(other_engine)
    create_sample_table(source)
    create_sample_table(source, "returned", is_filled=False)
    rejected_labels = REJECTED_LABELS[engine, other_engine]

    copy_samples(plant, source, other)
    labels = dict(source.execute("SELECT id, label FROM samples"))
    assert {labels[int(row["key"])] for row in plant.list_json("rejects")} == rejected_labels
    copy_samples(plant, other, source, "returned")

    # No other database has a number with a scale of its own.
    if engine == "postgres":
        [(column,)] = source.execute(
            "SELECT quote_ident(attname) FROM pg_attribute WHERE attrelid = 'samples'::regclass "
            "AND atttypid = 'numeric'::regtype AND atttypmod < 0"
        )
        source.execute(f"UPDATE samples SET {column} = trim_scale({column})")
    expected = read_sample_rows(source)
    assert read_sample_rows(source, "returned") == {
        label: row for label, row in expected.items() if label not in rejected_labels
    }


@pytest.mark.parametrize("engine", ["postgres", "mariadb", "sqlite"])
def test_a_document_has_the_same_values_whichever_rows_share_its_page(
    create_database, plant, engine
):
    database = create_database(engine)
    create_sample_table(database)
    with create_reader(plant, database) as source:

        def encode_rows(condition):
            statement = Statement((f"SELECT * FROM samples WHERE {condition} ORDER BY id",))
            [page] = source.read_typed_pages(statement, {}, keeps_scale=True)
            # XML takes no odd name.
            xml = encode_xml_records(page.rows.drop(ODD_NAMES), page.schema, skip_nulls=True)
            records = encode_json_records(*page, skip_nulls=True)
            return [json.loads(text, parse_float=Decimal) for text in records], xml.to_list()

        records, elements = encode_rows("1 = 1")
        # A type's values have consecutive ids, so no page here has two of them.
        for remainder in range(7):
            part_records, part_elements = encode_rows(f"id % 7 = {remainder}")
            assert part_records == records[remainder::7]
            normalize = str if engine == "postgres" else strip_zeros
            assert list(map(normalize, part_elements)) == list(
                map(normalize, elements[remainder::7])
            )


def strip_zeros(element):
    """A number that has no scale of its own takes that of the longest in its page."""
    return element and re.sub(r"(?<=\d)\.0+<|(\.\d*[1-9])0+<", r"\1<", element)


def parse_document_value(value, column_type):
    """A JSON value, whose fractions are text, in a form that a column of `column_type` takes."""
    if isinstance(value, list):
        return format_array_literal(value)
    if isinstance(value, int) and column_type.category is not TypeCategory.UNDECLARED:
        return str(value)
    is_bytes = value and column_type.category is TypeCategory.BYTES
    return bytes.fromhex(value.removeprefix("0x")) if is_bytes else value


def format_array_literal(item):
    if isinstance(item, list):
        return "{" + ",".join(map(format_array_literal, item)) + "}"
    return "NULL" if item is None else '"' + re.sub(r'(["\\])', r"\\\1", str(item)) + '"'


@pytest.mark.parametrize("engine", ["postgres", "mariadb", "sqlite"])
def test_a_queue_readers_document_restores_every_value(plant, create_database, engine):
    database = create_database(engine)
    create_sample_table(database)
    create_sample_table(database, "returned", is_filled=False)
    # A JSON array has no lower bound.
    database.execute("DELETE FROM samples WHERE label = 'integer[] 3'")
    staging = Staging(plant, database)
    database.execute("INSERT INTO staged (tedi_row_id) SELECT id FROM samples")
    staging.configure_reader(
        claim_size=1000,
        read_sql="SELECT tedi_row_id, samples.* FROM staged JOIN samples ON id = tedi_row_id "
        "WHERE tedi_status = :p1",
    )

    staging.run_reader()

    assert staging.count_statuses().keys() == {"success"}
    [document] = staging.read_files()
    records = json.loads(document, parse_float=str)
    with create_reader(plant, database) as source:
        statement = Statement(("SELECT * FROM samples",))
        [(_, schema)] = source.read_typed_pages(statement, {}, keeps_scale=True)
    rows = pl.DataFrame(
        pl.Series(name, [parse_document_value(record[name], column_type) for record in records])
        for name, column_type in schema.items()
    )
    with WriteConnection(plant.configuration.get_connection("erp"), plant.home) as target:
        table = find_table(target, "returned", ["id"], resolve_schema(schema, [rows]))
        with target.begin_transaction():
            table.insert_rows(table.cast_exact(rows))
    assert read_sample_rows(database, "returned") == read_sample_rows(database)


def test_a_queue_reader_delivers_any_type(plant, postgres):
    staging = Staging(plant, postgres)
    staging.configure_reader(read_sql="SELECT * FROM staged WHERE tedi_status = :p1")
    staging.add_rows("ordinary", "special")
    postgres.execute(
        """ALTER TABLE staged ADD shift time DEFAULT '06:30', ADD price numeric(4, 2) DEFAULT 9.5,
               ADD due timestamp DEFAULT '2026-01-02', ADD host inet DEFAULT '::1',
               ADD grid int[] DEFAULT '{{1,2},{3,NULL}}',
               ADD tags text[] DEFAULT '{"a\\"b",NULL,""}';
           UPDATE staged SET shift = '24:00', price = 'NaN', due = 'infinity'
           WHERE note = 'special'"""
    )
    staging.run_reader()
    ordinary, special = json.loads(staging.read_files()[0], parse_float=Decimal)
    assert [str(ordinary[name]) for name in ("shift", "due", "host")] == [
        "06:30:00",
        "2026-01-02T00:00:00",
        "::1",
    ]
    assert (ordinary["grid"], ordinary["tags"]) == ([[1, 2], [3, None]], ['a"b', None, ""])
    assert repr(ordinary["price"]) == "Decimal('9.50')"
    assert [special[name] for name in ("shift", "price", "due")] == ["24:00:00", "NaN", "infinity"]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM materials",
        "SELECT m.plant, code, m.seen FROM materials m WHERE seen > 0 ORDER BY 3 DESC",
        "SELECT plant, code, renamed AS seen FROM (SELECT *, seen renamed FROM materials) d",
        "WITH c AS (SELECT * FROM materials) SELECT DISTINCT * FROM c",
        "SELECT * FROM materials_view",
        "SELECT * FROM materials WHERE code < 'l' UNION ALL SELECT * FROM materials_view",
        "SELECT * FROM materials UNION SELECT * FROM materials_view ORDER BY code -- comment",
        "SELECT plant, code, COALESCE(seen, seen) AS seen FROM materials ORDER BY 2 LIMIT 5",
        "SELECT plant, code, IF(code > 'a', seen, NULL) AS seen FROM materials",
        "WITH c AS (SELECT * FROM materials) SELECT * FROM c UNION SELECT * FROM c",
    ],
)
def test_both_instants_of_the_hour_that_repeats_arrive(plant, create_database, query):
    mariadb, postgres = create_database("mariadb"), create_database("postgres")
    # 01:30 in Chicago, before and after the clocks go back, and a time in summer.
    instants = {"earlier": 1793514600, "later": 1793518200, "summer": 1782907200}
    mariadb.execute("CREATE TABLE materials (plant text, code text, seen timestamp(3) NULL)")
    mariadb.execute("CREATE VIEW materials_view AS SELECT * FROM materials")
    postgres.execute("CREATE TABLE materials (plant text, code text, seen timestamptz)")
    for code, instant in instants.items():
        postgres.execute("INSERT INTO materials VALUES ('01', ?, to_timestamp(?))", code, instant)

    outward = Mirror(plant, postgres, mariadb)
    assert [get_counts(outward.run_sync()) for _ in range(2)] == [{"inserted": 3}, {}]
    assert outward.read_column("UNIX_TIMESTAMP(seen)") == instants

    postgres.execute("DELETE FROM materials")
    back = Mirror(plant, mariadb, postgres)
    back.configure_sync(Source={"ExternalConnectionId": "erp", "SelectStatement": query})
    assert [get_counts(back.run_sync()) for _ in range(2)] == [{"inserted": 3}, {}]
    assert back.read_column("extract(epoch FROM seen)") == instants
