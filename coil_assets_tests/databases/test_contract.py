"""What every database does alike, seen through `ReadConnection`."""

from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import pytest

from coil_assets.databases.sql.statement import Lowest
from coil_assets.errors import DatabaseError
from coil_assets_tests.databases.reading import (
    create_reader,
    insert_rows,
    read,
    read_once,
    read_pages,
)

STAMP = datetime(2026, 3, 1, 6, 30, 15, 123456)
PAGING = {"Offset": 0, "FetchSize": 2_000_000_000}
DETAILS = """Description, DateIn, DateOut, RemainingFt, StartingFt,
  VendorName, VendorCode, HeatNumber, PurchaseOrder,
  StoreLocation, User1, User2"""
EVERY_SYNC_FULL = f"""SELECT
  InvCoil, Material,
  {DETAILS}
FROM CoilInventory
WHERE (@PlantCode IS NULL OR Plant = @PlantCode)
ORDER BY InvCoil
"""
BY_DATE_TIME = f"""SELECT
  InvCoil, Material,
  LastModified,  -- Include for change detection
  {DETAILS}
FROM CoilInventory
WHERE (@PlantCode IS NULL OR Plant = @PlantCode)
  AND (@LastSyncValue IS NULL OR LastModified > @LastSyncValue)
ORDER BY LastModified, InvCoil
"""
WITHOUT_NULL_GUARD = """SELECT * FROM CoilInventory
WHERE (@PlantCode IS NULL OR Plant = @PlantCode)
  AND LastModified > @LastSyncValue
ORDER BY InvCoil
"""
WITH_IS_COMPLETE = """SELECT
  InvCoil, Material,
  CASE WHEN DateOut IS NOT NULL THEN 1 ELSE 0 END AS IsComplete,
  DateOut
FROM CoilInventory
WHERE (@PlantCode IS NULL OR Plant = @PlantCode)
ORDER BY InvCoil
"""


@pytest.fixture
def run_query(create_table, source):
    """Runs a query, with the database's paging clause, over four coils in two plants."""
    texts = "Plant Description VendorName VendorCode HeatNumber PurchaseOrder StoreLocation User1"
    create_table(
        "CoilInventory",
        **dict.fromkeys(["InvCoil", "Material", *texts.split(), "User2"], "text"),
        **dict.fromkeys(["DateIn", "DateOut", "LastModified"], "moment"),
        **dict.fromkeys(["RemainingFt", "StartingFt"], "exact"),
    )
    rows = [
        ("A", "01", STAMP, None),
        ("B", "01", STAMP + timedelta(microseconds=1), STAMP),
        ("C", "02", datetime(1753, 1, 1), None),
        ("D", "02", None, None),
    ]
    names = ("InvCoil", "Plant", "LastModified", "DateOut")
    insert_rows(source, "CoilInventory", *(dict(zip(names, row, strict=True)) for row in rows))

    def run(sql, **values):
        merged = {"PlantCode": None, "LastSyncValue": Lowest.TIMESTAMP, **PAGING} | values
        return read(source, sql + source.database.paging_clause, **merged)

    return run


def join_ids(result):
    return "".join(sorted(result["invcoil"]))


def test_the_plant_code_filters_and_null_means_every_plant(run_query):
    assert join_ids(run_query(EVERY_SYNC_FULL)) == "ABCD"
    assert join_ids(run_query(EVERY_SYNC_FULL, PlantCode="02")) == "CD"
    assert join_ids(run_query(EVERY_SYNC_FULL, PlantCode="02' OR '1'='1")) == ""
    assert join_ids(run_query(EVERY_SYNC_FULL, Offset=1, FetchSize=2)) == "BC"


def test_a_full_read_returns_every_row_that_its_query_can(run_query):
    assert join_ids(run_query(BY_DATE_TIME)) == "ABCD"
    assert join_ids(run_query(WITHOUT_NULL_GUARD)) == "ABC"


def test_a_watermark_is_bound_to_the_microsecond(run_query):
    assert join_ids(run_query(BY_DATE_TIME, LastSyncValue=STAMP)) == "B"
    assert join_ids(run_query(WITHOUT_NULL_GUARD, LastSyncValue=STAMP, PlantCode="01")) == "B"


def test_is_complete_can_be_derived_from_date_out(run_query):
    assert run_query(WITH_IS_COMPLETE)["iscomplete"].to_list() == [0, 1, 0, 0]


def test_an_empty_result_still_names_its_columns(run_query):
    result = run_query(WITH_IS_COMPLETE, PlantCode="none")
    assert (result.height, result.columns) == (0, ["invcoil", "material", "iscomplete", "dateout"])


def test_text_that_looks_like_a_parameter_is_left_alone(run_query):
    text = "100% of :a, ?, %s and @PlantCode; DELETE"
    sql = f"SELECT '{text}' AS note /* @Nothing ? */ FROM CoilInventory ORDER BY InvCoil "
    assert run_query(sql).row(0) == (text,)


def test_values_come_back_as_they_were_written(create_table, source, database):
    create_table("cs_values", id="whole", words="text", feet="exact", seen="moment")
    rows = [
        (9007199254740992, "Müller – 5€ 🧲 \\ ' %", Decimal("0.0123"), STAMP),  # noqa: RUF001
        (9007199254740993, "'; --", Decimal("-9999999999.9999"), datetime(9999, 12, 31)),
        (9007199254740994, None, None, None),
    ]
    names = ("id", "words", "feet", "seen")
    insert_rows(source, "cs_values", *(dict(zip(names, row, strict=True)) for row in rows))

    if database.database_type == "Sqlite":
        rows = [(*row[:2], *(value and str(value) for value in row[2:])) for row in rows]
    assert sorted(read(source, "SELECT * FROM cs_values").rows()) == rows


def test_a_zoned_time_is_written_as_the_same_moment(create_table, source, database):
    if database.database_type == "Sqlite":
        pytest.skip("SQLite keeps the text, offset and all")
    kind = "timestamptz" if database.database_type == "PostgreSql" else "moment"
    create_table("cs_times", seen=kind)
    insert_rows(source, "cs_times", {"seen": STAMP.replace(tzinfo=timezone(timedelta(hours=-6)))})

    [(seen,)] = read(source, "SELECT seen FROM cs_times").rows()

    assert seen.replace(tzinfo=None) == STAMP + timedelta(hours=6)


def test_a_result_longer_than_a_page_arrives_whole(create_table, source):
    create_table("cs_digits", n="whole")
    insert_rows(source, "cs_digits", *({"n": n} for n in range(40)))

    result = read(source, "SELECT a.n * 40 + b.n AS n FROM cs_digits a CROSS JOIN cs_digits b")

    assert sorted(result["n"]) == list(range(1600))


def test_each_read_sees_what_was_committed_since_the_last(create_table, source):
    create_table("cs_fresh", n="whole")
    assert read(source, "SELECT n FROM cs_fresh").height == 0
    insert_rows(source, "cs_fresh", {"n": 1})
    assert read(source, "SELECT n FROM cs_fresh").height == 1


def test_a_source_works_again_after_a_read_is_given_up(create_table, source):
    create_table("cs_given_up", n="whole")
    insert_rows(source, "cs_given_up", {"n": 1})
    pages = read_pages(source, "SELECT n FROM cs_given_up")
    next(pages)
    pages.close()

    assert read(source, "SELECT n FROM cs_given_up").rows() == [(1,)]


def test_a_failed_query_names_the_connection_and_spoils_nothing(create_table, source):
    create_table("cs_present", n="whole")
    with pytest.raises(DatabaseError, match=r"(?i)Cannot read erp \(.*cs_absent"):
        read(source, "SELECT n FROM cs_absent")
    assert read(source, "SELECT n FROM cs_present").columns == ["n"]


def test_a_url_reaches_the_same_database(create_table, source, database, plant):
    create_table("cs_by_url", n="whole")
    insert_rows(source, "cs_by_url", {"n": 7})
    by_url = create_reader(plant, database, ConnectionString=database.url)
    assert read_once(by_url, "SELECT n FROM cs_by_url") == [(7,)]


def test_the_servers_clock_comes_with_its_offset(source):
    before = datetime.now(UTC)
    server_time = source.call_adapter(lambda database: database.get_server_state()).server_time
    assert abs(server_time - before) < timedelta(minutes=10)


def test_it_says_how_late_commits_are_covered(source):
    sees_them = (
        source.call_adapter(lambda database: database.get_server_state()).open_transactions
        is not None
    )
    description = source.call_adapter(lambda database: database.describe_protection())
    assert ("however long" if sees_them else "Overlap alone") in description


def test_two_sessions_report_the_same_database_identity(plant, database):
    identities = []
    for _ in range(2):
        with create_reader(plant, database) as source:
            identities.append(source.call_adapter(lambda a: a.fetch_database_identity()))
    assert identities[0] == identities[1]
    assert (identities[0] is None) == (database.database_type == "Sqlite")
