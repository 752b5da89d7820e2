"""Files written for TEDI or for another coil sync."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coil_assets.config.connection import DatabaseType
from coil_assets.config.properties import parse_properties
from coil_assets_tests.config.files import VALID_PROPERTIES, VALID_YAML, load_errors, load_file


def test_included_files_supply_the_settings_that_a_file_lacks(plant):
    load_file(plant, ".include = site.properties\nschedule = 3m\ndoc.format=xml", "base.properties")
    load_file(plant, ".include = base.properties\nschedule=4m\nread.timeout=9", "site.properties")
    text = f"doc.format = json\n{VALID_PROPERTIES}.include = ./base.properties"
    configuration = load_file(plant, text, "labels.properties")
    assert not configuration.problems
    [sync] = configuration.syncs
    assert (sync.name, sync.settings.doc_format) == ("labels", "json")
    assert (sync.settings.schedule.seconds, sync.settings.read_timeout.seconds) == (180, 9)


def test_a_reader_that_another_includes_still_runs(plant):
    load_file(plant, VALID_PROPERTIES, "a.properties")
    configuration = load_file(plant, ".include=a.properties\noutput.folder=b", "b.properties")
    assert [sync.settings.output_folder for sync in configuration.syncs] == ["outbox", "b"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (".include = gone.properties", ".include gone.properties: the file cannot be read"),
        (".include = ../.env", "is not a file name"),
        ("data.charset = latin1", "must be utf-8"),
        ("read.trim.spaces = true", "Did you mean read.trim.space?"),
    ],
)
def test_a_property_that_cannot_be_honoured_is_an_error(plant, line, expected):
    assert expected in load_errors(plant, VALID_PROPERTIES + line, "a.properties")


def test_a_fragment_that_nothing_includes_is_an_error(plant):
    assert "service.type is required" in load_errors(plant, "schedule = 1m", "a.properties")


def test_a_synonym_applies_only_without_the_documented_key(plant):
    text = f"{VALID_PROPERTIES}read.batch.column = order_no\nread.max.rows.per.doc = 7\n"
    [sync] = load_file(plant, text, "a.properties").syncs
    assert (sync.settings.grouping_column, sync.settings.batch_max_records) == ("order_no", 7)
    configuration = load_file(plant, f"{text}batch.max.records = 3", "a.properties")
    assert configuration.syncs[0].settings.batch_max_records == 3
    assert configuration.unused_keys == {"config/a.properties": ["read.max.rows.per.doc"]}


def test_check_lists_unused_keys_without_their_values(plant):
    unused = 'admin.api.token = hunter2\nread.retry.handler = "x"\n0.http.a = 1\n0.http.a = 2\n'
    load_file(plant, VALID_PROPERTIES + unused, "a.properties")
    output = plant.run_command("check").output
    assert "config/a.properties: unused keys: admin.api.token, read.retry.handler, 0.http" in output
    assert "hunter2" not in output


@pytest.mark.parametrize(
    ("envelope", "extra_settings", "expected"),
    [
        ({"name": "Main ERP"}, {}, ("Main ERP", None)),
        ({}, {"name": "Main ERP"}, ("Main ERP", None)),
        ({"Id": "ExternalConnections/erp"}, {"Name": "Main ERP"}, ("erp", "Main ERP")),
    ],
)
def test_a_connection_may_have_a_name_and_be_tsql(plant, envelope, extra_settings, expected):
    connection = {"databaseType": "TSQL", "connectionString": "Server=h"} | extra_settings
    entry = {"type": "DatabaseConnection", "settings": connection} | envelope
    [loaded] = load_file(plant, json.dumps(entry), "a.json").entries
    assert (loaded.name, loaded.description) == expected
    assert loaded.settings.database_type is DatabaseType.SQL_SERVER


def test_all_errors_of_a_file_are_reported_at_once(plant):
    text = VALID_YAML.replace("Sqlite", "dBase").replace("PlantCode", "PlantCod")
    text = text.replace("12:00:00", "12\n    Purge: yes").replace("NO", "NO\n  enabled: maybe")
    message = load_errors(plant, text)
    for expected in ("DatabaseType: ", "key PlantCod.", "'12'", "key Purge.", "enabled must be"):
        assert expected in message


def test_all_invalid_lines_of_a_properties_file_are_reported_at_once(plant):
    message = load_errors(plant, 'stray\na.b = "open\nc.d = 1\nc.d = 2', "a.properties")
    for expected in ("line 1 is not", "line 2 must", "on lines 3 and 4"):
        assert expected in message


@settings(derandomize=True)
@given(st.lists(st.text(' \tab"#=!;ü', max_size=6), min_size=1, max_size=4))
def test_quoted_segments_are_joined_exactly(segments):
    quoted = ('"' + segment.replace('"', '\\"') + '"' for segment in segments)
    text = "read.sql = " + " \\\n    ".join(quoted)
    assert parse_properties(text).values == {"read.sql": "".join(segments)}


def test_a_view_in_place_of_a_statement_is_polled_for_its_own_plant(erp):
    erp.database.execute("CREATE VIEW stock AS SELECT *, plant AS PlantCode FROM coils")
    erp.connect(PlantCode="01")
    erp.configure_sync(SelectStatement=None, tableOrViewName="stock")
    erp.add_coils("A", "B", plant="01")
    erp.add_coils("C", plant="02")
    assert erp.plant.run_command("sync").exit_code == 0
    erp.add_coils("D", plant="01")
    report = erp.plant.run_sync()
    assert (report.mode, report.inserted) == ("incremental", 1)
    assert sorted(erp.plant.get_coils()) == ["A", "B", "D"]


def test_a_table_that_cannot_be_filtered_by_plant_is_refused(erp):
    erp.connect(PlantCode="01")
    erp.configure_sync(SelectStatement=None, tableOrViewName="coils")
    erp.add_coils("A", plant="02")
    result = erp.plant.run_command("sync")
    assert "missing required column(s): PlantCode" in result.stderr
    assert not erp.plant.get_coils()
