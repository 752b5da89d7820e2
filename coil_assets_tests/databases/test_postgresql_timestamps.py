"""Arrow parses the timestamps of a large page, and Polars those of a small one."""

import polars as pl
import pytest

from coil_assets.databases.adapters import postgresql_values, postgresql_writer
from coil_assets.databases.sql.statement import Statement
from coil_assets.databases.text_values import to_text
from coil_assets_tests.databases.reading import create_reader, read
from coil_assets_tests.tables.mirror import Mirror

# A page's text for each literal, which is in UTC if the type has a zone.
PAGE_TEXTS = {
    "2026-03-01 06:00:00": "2026-03-01 06:00:00",
    "2026-07-01 06:00:00.1": "2026-07-01 06:00:00.100",
    "2026-07-01 06:00:00.12345": "2026-07-01 06:00:00.123450",
    "2024-02-29 23:59:59.999999": "2024-02-29 23:59:59.999999",
    "1969-12-31 23:59:59.000001": "1969-12-31 23:59:59.000001",
    # Local mean time, whose UTC offset has seconds. Monrovia used it until 1972.
    "1800-01-01 00:00:00.5": "1800-01-01 00:00:00.500",
    # Outside the range of 64-bit nanoseconds.
    "1677-09-20 00:00:00": "1677-09-20 00:00:00",
    "2262-04-12 00:00:00": "2262-04-12 00:00:00",
    "0001-01-01 00:00:00": "0001-01-01 00:00:00",
    "9999-12-31 23:59:59.999999": "9999-12-31 23:59:59.999999",
    "10000-01-01 00:00:00": "+10000-01-01 00:00:00",
    "294276-12-30 23:59:59.999999": "+294276-12-30 23:59:59.999999",
    "0001-12-31 23:59:59.25 BC": "0000-12-31 23:59:59.250",
    "0044-03-15 12:00:00 BC": "-0043-03-15 12:00:00",
    "4713-01-02 00:00:00 BC": "-4712-01-02 00:00:00",
    "infinity": "infinity",
    "-infinity": "-infinity",
}
ZONES = ["UTC", "America/Chicago", "Asia/Kathmandu", "Africa/Monrovia", "<-0030>0:30", "<+14>-14"]

with_each_parser = pytest.mark.parametrize("min_arrow_rows", [1, 10**9], ids=["arrow", "polars"])


def format_literal(text, type_name):
    literal = f"timestamp '{text}'"
    return literal if type_name == "timestamp" else f"{literal} AT TIME ZONE 'UTC'"


def set_session_zone(database, zone):
    [(name,)] = database.execute("SELECT current_database()")
    database.execute(f"ALTER DATABASE {name} SET TimeZone = '{zone}'")


@with_each_parser
@pytest.mark.parametrize(
    ("type_name", "zone"), [("timestamp", "UTC"), *(("timestamptz", zone) for zone in ZONES)]
)
def test_each_parser_reads_the_stored_value(
    plant, postgres, monkeypatch, min_arrow_rows, type_name, zone
):
    monkeypatch.setattr(postgresql_values, "_MIN_ARROW_ROWS", min_arrow_rows)
    set_session_zone(postgres, zone)
    suffix = "+00:00" if type_name == "timestamptz" else ""
    # A column for each value, because one that Arrow refuses sends its whole column to Polars.
    literals = [format_literal(text, type_name) for text in PAGE_TEXTS]
    nulls = ", ".join([f"NULL::{type_name}"] * len(literals))
    sql = f"SELECT * FROM (VALUES ({', '.join(literals)}), ({nulls})) t"
    with create_reader(plant, postgres) as source:
        assert read(source, "SELECT current_setting('TimeZone')").item() == zone
        statement = Statement.parse_select(sql, source.database.syntax)
        [(rows, _)] = source.read_typed_pages(statement, {})
    assert [to_text(column).to_list() for column in rows] == [
        [text if "infinity" in text else text + suffix, None] for text in PAGE_TEXTS.values()
    ]
    assert isinstance(rows.dtypes[0], pl.Datetime)


@with_each_parser
@pytest.mark.parametrize("type_name", ["timestamp", "timestamptz"])
def test_each_parser_writes_the_stored_value(
    plant, create_postgres, monkeypatch, min_arrow_rows, type_name
):
    monkeypatch.setattr(postgresql_values, "_MIN_ARROW_ROWS", min_arrow_rows)
    monkeypatch.setattr(postgresql_writer, "_MIN_BINARY_ROWS", 1)
    source, target = create_postgres(), create_postgres()
    set_session_zone(source, "Africa/Monrovia")
    set_session_zone(target, "Asia/Kathmandu")
    mirror = Mirror(plant, source, target).create_tables(f"code int PRIMARY KEY, due {type_name}")
    mirror.configure_sync(IdentifiedBy=["code"])
    query = "SELECT extract(epoch FROM due)::text FROM materials ORDER BY code"
    for index, text in enumerate(PAGE_TEXTS):
        literal = format_literal(text, type_name)
        source.execute(f"INSERT INTO materials VALUES ({index}, {literal}), ({-1 - index}, NULL)")
        assert mirror.run_sync(full=True).changed == 2
    assert target.execute(query) == source.execute(query)
