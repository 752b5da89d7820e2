"""Weight, dimensions, cost and attributes, from a query to every way of reading a coil."""

import csv
import io

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic_core import to_json

from coil_assets.config.units import Units, UnitSystem
from coil_assets.entities.coils.entity import COIL
from coil_assets.entities.units import (
    Measure,
    convert_frame,
    convert_row,
    convert_row_json,
    scale_quantity,
)
from coil_assets_tests.erp import Erp
from coil_assets_tests.servers.database import create_sqlite_database

METRIC_SETTINGS = {
    "ColumnMappings": {"tonnes": "RemainingWeight", "price": "UnitCost"},
    "Units": {"Weight": "t", "Dimension": "mm"},
    "Attributes": ["Finish", "yield_mpa"],
}
COLUMN_TYPES = {
    "tonnes": "numeric(12, 6)", "price": "numeric(10, 2)", "width": "real", "thickness": "real",
    "grade": "text", "finish": "text", "yield_mpa": "integer",
}  # fmt: skip
NEW_COLUMNS = [
    "starting_lb", "remaining_lb", "cost_per_lb", "width_in", "thickness_in", "gauge", "color",
    "grade", "attributes",
]  # fmt: skip


@pytest.fixture
def metric_erp(sqlite, plant_on_each_store):
    erp = Erp(sqlite, plant_on_each_store, startingft=None, remainingft=None, **COLUMN_TYPES)
    erp.configure_sync(**METRIC_SETTINGS)
    erp.add_coils(
        "A", tonnes=12.345, price=812.37, width=1219.2, thickness=0.45, grade="DX51D",
        finish='2" matt', yield_mpa=350,
    )  # fmt: skip
    erp.add_coils("B", tonnes=1)
    erp.plant.run_sync()
    return erp


@given(
    st.decimals(min_value=0, max_value=10**7, places=6),
    st.sampled_from(
        [
            ("remaining_ft", Measure.LENGTH, {"Length": "m"}, 1),
            ("remaining_lb", Measure.WEIGHT, {"Weight": "kg"}, 1),
            ("remaining_lb", Measure.WEIGHT, {"Weight": "t"}, 1000),
            ("thickness_in", Measure.DIMENSION, {"Dimension": "mm"}, 1),
            ("cost_per_lb", Measure.PER_WEIGHT, {"Weight": "kg"}, 1),
            ("lb_per_ft", Measure.WEIGHT_PER_LENGTH, {"Weight": "kg", "Length": "m"}, 1),
        ]
    ),
)
def test_a_metric_value_is_shown_as_it_was_entered(entered, case):
    name, measure, units, scale = case
    factor = measure.get_store_factor(Units.parse(units))
    stored = pl.select(scale_quantity(pl.lit(float(entered)), factor).alias(name))
    expected = float(entered * scale)
    assert convert_frame(stored, UnitSystem.METRIC).item() == expected
    assert [*convert_row(stored.row(0, named=True), UnitSystem.METRIC).values()] == [expected]


_QUANTITIES = st.none() | st.floats(-1e18, 1e18)
_TEXTS = st.sampled_from(["", "a,", ',"remaining_ft":1,', ',"attributes":{', "}", "é\\"])
_ROW_IMAGES = st.fixed_dictionaries(
    {"material": _TEXTS},
    optional={"remaining_ft": _QUANTITIES, "user1": _TEXTS, "cost_per_lb": _QUANTITIES},
)
_ATTRIBUTES = st.none() | st.dictionaries(
    st.sampled_from(["a", "remaining_ft", "cost_per_lb", "attributes"]), st.none() | _TEXTS
)


@given(st.lists(st.none() | st.tuples(_ROW_IMAGES, st.booleans(), _ATTRIBUTES), max_size=6))
def test_row_json_is_converted_as_each_parsed_row_is(cases):
    rows = [
        case and {"coil_id": "A"} | case[0] | ({"attributes": case[2]} if case[1] else {})
        for case in cases
    ]
    texts = pl.Series([row and to_json(row).decode() for row in rows], dtype=pl.String)
    converted = convert_row_json(texts, COIL.logged_schema, UnitSystem.METRIC)
    expected = [row and to_json(convert_row(row, UnitSystem.METRIC)).decode() for row in rows]
    assert converted.to_list() == expected


def test_coils_are_listed_in_either_system(metric_erp):
    coil = metric_erp.plant.list_json("coils", "--units", "metric")[0]
    assert (coil["remaining_kg"], coil["cost_per_kg"]) == (12345, 0.81237)
    assert (coil["width_mm"], coil["thickness_mm"], coil["remaining_m"]) == (1219.2, 0.45, None)
    assert coil["attributes"] == {"Finish": '2" matt', "yield_mpa": "350"}
    coil = metric_erp.plant.list_json("coils")[0]
    assert list(coil)[-len(NEW_COLUMNS) :] == NEW_COLUMNS
    assert (coil["width_in"], coil["grade"]) == (48, "DX51D")
    assert coil["remaining_lb"] * coil["cost_per_lb"] == pytest.approx(12.345 * 812.37)
    header = metric_erp.plant.run_command("coils", "--units", "metric").stdout.splitlines()[0]
    assert "remaining_kg" in header.lower()
    assert "remaining_m " not in header.lower()


def test_attributes_are_exported_and_searched_under_their_own_names(metric_erp):
    plant = metric_erp.plant
    rows = list(csv.DictReader(io.StringIO(plant.run_command("coils", "--format", "csv").stdout)))
    assert list(rows[0].items())[-2:] == [("Finish", '2" matt'), ("yield_mpa", "350")]
    for text, expected_ids in {'2" MATT': ["A"], "dx51": ["A"], "finish": [], "null": []}.items():
        coils = plant.list_json("coils", "--search", text)
        assert [coil["coil_id"] for coil in coils] == expected_ids


def test_history_and_as_of_follow_the_new_columns(metric_erp):
    plant = metric_erp.plant
    first_list, first_time = plant.list_json("coils"), plant.get_time()
    metric_erp.update_coil("A", tonnes=10.5, finish="bright", width=None)
    assert plant.run_sync().updated == 1
    insert, update = plant.list_json("history", "A", "--units", "metric")
    assert insert["new"]["remaining_kg"] == 12345
    assert "remaining_kg: 12345 -> 10500" in update["diff"]
    assert 'attributes.Finish: 2" matt -> bright' in update["diff"]
    assert (update["old"]["width_mm"], update["new"]["width_mm"]) == (1219.2, None)
    assert plant.list_json("coils", "--as-of", first_time.isoformat()) == first_list


def test_a_corrected_unit_is_applied_to_rows_that_did_not_change(metric_erp):
    metric_erp.configure_sync(**METRIC_SETTINGS | {"Units": {"Weight": "ton", "Dimension": "mm"}})
    assert metric_erp.plant.run_sync().updated == 2
    assert metric_erp.plant.get_coils()["A"]["remaining_lb"] == 24690
    assert metric_erp.plant.run_sync(full=True).changed == 0


def test_an_attribute_that_a_source_lacks_keeps_its_value(metric_erp):
    metric_erp.configure_sync(**METRIC_SETTINGS | {"Attributes": ["yield_mpa"]})
    assert metric_erp.plant.run_sync().changed == 0
    metric_erp.update_coil("A", yield_mpa=360)
    metric_erp.plant.run_sync()
    expected = {"Finish": '2" matt', "yield_mpa": "360"}
    assert metric_erp.plant.list_json("coils")[0]["attributes"] == expected


def test_a_query_without_the_settings_reads_and_logs_nothing_new(sqlite, plant):
    erp = Erp(sqlite, plant, remainingweight="real", **COLUMN_TYPES)
    erp.add_coils("A", remainingft=5, remainingweight=9, width=3, grade="X")
    assert plant.run_sync().warnings == []
    erp.update_coil("A", remainingft=4)
    plant.run_sync()
    for entry in plant.list_json("history"):
        assert not entry["new"].keys() & NEW_COLUMNS
    assert not any(plant.get_coils()["A"][name] for name in NEW_COLUMNS)
    output = plant.run_command("check").stdout
    assert "RemainingWeight is not read, because it has no unit. Set Units.Weight." in output


def test_a_mapped_column_without_a_unit_is_a_warning_of_every_run(sqlite, plant):
    erp = Erp(sqlite, plant, **COLUMN_TYPES)
    erp.configure_sync(
        ColumnMappings={"tonnes": "RemainingWeight", "finish": "Color", "price": "Cots"}
    )
    erp.add_coils("A", tonnes=2, finish="Red", grade="X")
    assert "Set Units.Weight" in str(plant.run_sync().warnings)
    coil = plant.get_coils()["A"]
    assert (coil["remaining_lb"], coil["color"], coil["grade"]) == (None, "Red", None)
    result = plant.run_command("check")
    assert "ColumnMappings: Cots is not read" in result.stdout + result.stderr


def test_a_length_in_meters_outranks_feet_and_a_bad_one_is_rejected(sqlite, plant):
    erp = Erp(sqlite, plant, remaininglength="text")
    erp.configure_sync(Units={"Length": "M"})
    erp.add_coils("A", remaininglength="304.8", remainingft=1, startingft=2000)
    erp.add_coils("B", remaininglength="long")
    plant.run_sync()
    coil = plant.get_coils()["A"]
    assert (coil["remaining_ft"], coil["starting_ft"]) == (1000, 2000)
    assert plant.list_json("rejects")[0]["reasons"] == "RemainingLength is not a number."


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"Units": {"Weight": "tonnes"}}, "Write one of: lb, kg, t, ton"),
        ({"Attributes": ["absent"]}, "missing required column(s): absent"),
        ({"Attributes": "plant, PLANT"}, "listed twice"),
        ({"ColumnMappings": {"absent": "Color"}}, "missing required column(s): absent"),
        ({"ColumnMappings": {"plant": "Color", "ts": "color"}}, "mapped to the same one"),
    ],
)
def test_check_names_an_invalid_setting(sqlite, plant, settings, message):
    Erp(sqlite, plant).configure_sync(**settings)
    result = plant.run_command("check")
    assert result.exit_code in (1, 2)
    assert message in result.stdout + result.stderr


def test_a_listener_and_a_queue_reader_take_the_same_settings(sqlite, plant):
    sqlite.execute(
        """CREATE TABLE moves (tedi_row_id integer PRIMARY KEY, tag text, material text, kg real,
           finish text, tedi_status text DEFAULT 'new')"""
    )
    sqlite.insert_rows("moves", [{"tag": "A", "material": "M", "kg": 7.5, "finish": "matt"}])
    columns = "tag, material, kg, finish"
    cursor = {"FromClause": "moves", "CursorColumn": "tedi_row_id", "Columns": columns.split(", ")}
    listener = {
        "ExternalConnectionId": "erp",
        "Topic": {"CursorConfiguration": cursor},
        "Target": {"Inventory": "listened"},
        "ColumnMappings": {"tag": "InvCoil", "kg": "RemainingWeight"},
        "Units": {"Weight": "kg"},
        "Attributes": "finish",
    }
    update = "UPDATE moves SET tedi_status = :p1 WHERE tedi_status ="
    reader = {
        "datasource.name": "erp",
        "pre.read.update.sql": f"{update} 'new'",
        "read.sql": f"SELECT tedi_row_id, {columns} FROM moves WHERE tedi_status = :p1",
        "post.read.update.sql": f"{update} :p2 AND tedi_row_id = :p3",
        "output.inventory": "queued",
        "output.column.mappings.tag": "InvCoil",
        "output.column.mappings.kg": "RemainingWeight",
        "output.units.weight": "kg",
        "output.attributes": "finish",
    }
    plant.write_config(
        sqlite.build_connection_entry(TimeZone="UTC"),
        {"id": "listener", "type": "PollingListener", "settings": listener},
        {"id": "reader", "type": "QueueReader", "settings": reader},
    )
    plant.run_sync("listener")
    plant.run_sync("reader")
    coils = plant.list_json("coils", "--units", "metric")
    expected = ("A", 7.5, {"finish": "matt"})
    assert [(c["coil_id"], c["remaining_kg"], c["attributes"]) for c in coils] == [expected] * 2

    listener["Units"] = {"Weight": "t"}
    plant.write_config({"id": "listener", "type": "PollingListener", "settings": listener})
    plant.run_sync("listener")
    assert plant.list_json("coils", "--units", "metric")[0]["remaining_kg"] == 7500


def test_a_column_is_published_once_a_coil_has_a_value_in_it(sqlite, plant, tmp_path):
    erp, server = Erp(sqlite, plant, **COLUMN_TYPES), create_sqlite_database(tmp_path / "server.db")
    publication = {"Tables": [{"Table": "coils"}], "Servers": [{"ExternalConnectionId": "mes"}]}
    plant.write_config(
        server.build_connection_entry("mes"),
        {"id": "out", "type": "Publication", "settings": publication},
        {"id": "job", "type": "PublishJob", "settings": {"Publication": "out"}},
    )

    def publish_coils():
        plant.run_sync("plant")
        assert plant.run_sync("job", full=True).warnings == []
        names = [name for (name,) in server.execute("SELECT name FROM pragma_table_info('coils')")]
        return [name for name in names if name in NEW_COLUMNS]

    erp.add_coils("A", tonnes=1, finish="matt")
    assert publish_coils() == []
    erp.configure_sync(**METRIC_SETTINGS | {"Units": {"Weight": "ton"}})
    assert publish_coils() == ["remaining_lb", "attributes"]
    query = "SELECT remaining_lb, attributes ->> 'Finish' FROM coils"
    assert server.execute(query) == [(2000, "matt")]
    erp.update_coil("A", tonnes=None)
    publish_coils()
    assert server.execute(query) == [(None, "matt")]


def test_a_copy_of_the_coils_view_gains_only_the_columns_in_use(sqlite, plant):
    erp = Erp(sqlite, plant, **COLUMN_TYPES)
    settings = {
        "Source": {"ExternalConnectionId": "store", "Table": "coils"},
        "Target": {"ExternalConnectionId": "erp", "Table": "copy"},
        "IdentifiedBy": "coil_id",
    }
    plant.write_config({"id": "copy", "type": "TableSync", "settings": settings})
    erp.add_coils("A", tonnes=1)
    plant.run_sync("plant")
    plant.run_sync("copy")
    assert sqlite.execute("SELECT name FROM pragma_table_info('copy')")[-1] == ("missing_since",)
    erp.configure_sync(ColumnMappings={"tonnes": "RemainingWeight"}, Units={"Weight": "ton"})
    plant.run_sync("plant")
    sqlite.execute("ALTER TABLE copy ADD remaining_lb real")
    assert plant.run_sync("copy").warnings == []
    assert sqlite.execute("SELECT remaining_lb FROM copy") == [(2000,)]


def test_check_shows_its_sample_in_the_units_of_the_source(metric_erp):
    cells = metric_erp.plant.run_command("check").stdout.split()
    assert {"remaining_kg", "12345", "cost_per_kg", "0.81237", "width_mm", "1219.2"} <= set(cells)
