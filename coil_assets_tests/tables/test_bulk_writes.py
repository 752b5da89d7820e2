"""A large write takes binary COPY and a block of the log, and must equal a small one."""

import pytest

from coil_assets.databases.adapters import postgresql_writer
from coil_assets.pipeline import change_log
from coil_assets_tests.tables.mirror import Mirror, get_counts

ROW_COUNT = 1500
# Each type's random value, and its extremes.
TYPES = {
    "smallint": ("random() * 60000 - 30000", ["-32768", "32767"]),
    "integer": ("random() * 4e9 - 2e9", ["-2147483648", "2147483647"]),
    "bigint": ("random() * 1e19 - 5e18", ["-9223372036854775808", "9223372036854775807"]),
    "real": ("random() * 10 ^ (n % 60 - 30)", ["NaN", "-Infinity", "-0", "1e-45"]),
    "double precision": ("random() * 10 ^ (n % 600 - 300)", ["NaN", "Infinity", "-0", "5e-324"]),
    "boolean": ("random() < 0.5", []),
    "numeric(1,0)": ("random() * 18 - 9", ["0"]),
    "numeric(12,2)": ("(random() - 0.5) * 10 ^ (n % 13 - 3)", ["9999999999.99", "10000", "-0.01"]),
    "numeric(9,9)": ("(random() - 0.5) / 10 ^ (n % 9)", ["0.000000001", "-0.999999999"]),
    "numeric(29,19)": ("(random() - 0.5) * 10 ^ (n % 29 - 19)", [f"-{'9' * 10}.{'9' * 19}"]),
    "numeric(29,0)": ("(random() - 0.5) * 10 ^ (n % 29)", ["9" * 29, "1" + "0" * 28]),
    "date": ("date '0001-01-01' + (random() * 3652000)::int", ["0001-01-01", "9999-12-31"]),
    "timestamp": (
        "timestamp '0001-01-01' + random() * interval '3652000 days'",
        ["0001-01-01", "9999-12-31 23:59:59.999999", "1999-12-31 23:59:59.5"],
    ),
    "timestamp(0)": ("timestamp '1900-01-01' + random() * interval '70000 days'", []),
    "timestamptz(3)": ("timestamptz '1900-01-01' + random() * interval '70000 days'", []),
    "text": ("repeat(chr(1 + n), n % 20)", ["", " ", "\\.", '"a",\n\\N', "\U0001f600"]),
    "varchar(8)": ("left(md5(n::text), n % 9)", ["x "]),
    "char(4)": ("left(md5(n::text), n % 5)", []),
}
SPECIAL_VALUES = [
    ("timestamp", "infinity"),
    ("timestamptz(3)", "0001-01-01 BC"),
    ("timestamp", "12345-01-01"),
    ("date", "-infinity"),
    ("date", "0044-03-15 BC"),
    ("numeric(12,2)", "NaN"),
]


def read_text(database):
    return database.execute("SELECT materials::text FROM materials ORDER BY code")


def set_value(database, code, declaration, text):
    column = f"c{list(TYPES).index(declaration)}"
    database.execute(f"UPDATE materials SET {column} = $${text}$$ WHERE code = {code}")


@pytest.fixture
def mirror(plant, create_postgres):
    mirror = Mirror(plant, create_postgres(), create_postgres())
    mirror.create_tables("code int, " + ", ".join(f"c{n} {name}" for n, name in enumerate(TYPES)))
    mirror.configure_sync(IdentifiedBy=["code"])
    values = ", ".join(f"CASE WHEN random() > 0.1 THEN {value} END" for value, _ in TYPES.values())
    mirror.source.execute(
        f"""SELECT setseed(0.27);
            INSERT INTO materials SELECT n, {values} FROM generate_series(0, {ROW_COUNT - 1}) n"""
    )
    for declaration, (_, extremes) in TYPES.items():
        for code, text in enumerate(extremes):
            set_value(mirror.source, code, declaration, text)
    return mirror


def test_inserts_and_updates_in_binary_arrive_exactly(mirror, monkeypatch):
    monkeypatch.delattr(postgresql_writer.PostgresTableWriter, "_format_csv")
    assert get_counts(mirror.run_sync()) == {"inserted": ROW_COUNT}
    assert read_text(mirror.target) == read_text(mirror.source)
    mirror.source.execute(f"UPDATE materials SET code = mod(code + 1, {ROW_COUNT})")
    assert [get_counts(mirror.run_sync()) for _ in range(2)] == [{"updated": ROW_COUNT}, {}]
    assert read_text(mirror.target) == read_text(mirror.source)


@pytest.mark.parametrize(("declaration", "text"), SPECIAL_VALUES)
def test_a_special_value_in_a_large_write_arrives_exactly(mirror, declaration, text):
    set_value(mirror.source, 700, declaration, text)
    assert [mirror.run_sync().changed for _ in range(2)] == [ROW_COUNT, 0]
    assert read_text(mirror.target) == read_text(mirror.source)
    set_value(mirror.source, 701, declaration, text)
    assert get_counts(mirror.run_sync()) == {"updated": 1}


def test_history_is_the_same_from_a_block_as_from_rows(mirror, monkeypatch):
    def log_changes():
        mirror.target.execute("DELETE FROM materials")
        mirror.target.execute("INSERT INTO materials (code) SELECT generate_series(0, 99)")
        mirror.run_sync()
        entries = mirror.plant.list_json("history")[-ROW_COUNT:]
        return [[entry[name] for name in ("key", "action", "old", "new")] for entry in entries]

    from_block = log_changes()
    monkeypatch.setattr(change_log, "MIN_BLOCK_ENTRIES", ROW_COUNT + 1)
    assert log_changes() == from_block
    assert len(mirror.plant.query_store("SELECT id FROM coil_change_blocks")) == 1
