"""Loading configuration files as users write and save them."""

import json
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coil_assets.config.values import parse_duration
from coil_assets.errors import ConfigError
from coil_assets_tests.config.files import VALID_YAML, load_errors, load_file


def test_scalars_stay_text(plant):
    configuration = load_file(plant, VALID_YAML)
    assert configuration.get_connection("ERP").settings.plant_code == "01"
    [sync] = configuration.syncs
    assert (sync.name, sync.settings.full_sync_interval) == ("NO", timedelta(hours=12))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_every_encoding_and_line_ending_loads_the_same(plant, encoding, newline):
    expected = load_file(plant, VALID_YAML).entries
    assert load_file(plant, VALID_YAML.replace("\n", newline).encode(encoding)).entries == expected


def test_no_break_spaces_from_a_web_page_count_as_layout(plant):
    expected = load_file(plant, VALID_YAML).entries
    pasted = VALID_YAML.replace("  ", "\xa0\xa0").replace(": ", ":\xa0").replace("- ", "-\xa0")
    assert load_file(plant, pasted).entries == expected


def test_keys_and_fixed_values_match_in_any_case(plant):
    expected = load_file(plant, VALID_YAML).entries
    uppercase_text = VALID_YAML
    for word in ("settings", "type", "DatabaseType", "Sqlite", "DbCoilSyncer", "SelectStatement"):
        uppercase_text = uppercase_text.replace(word, word.upper())
    assert load_file(plant, uppercase_text).entries == expected


def test_a_json_entry_is_named_for_its_file(plant):
    load_file(plant, VALID_YAML)
    settings = {"ExternalConnectionId": "erp", "SelectStatement": "SELECT 1", "FetchSize": 50}
    entry = {"type": "DbCoilSyncer", "enabled": False, "settings": settings}
    sync = load_file(plant, json.dumps(entry), "line 2.json").get_sync("Line 2")
    assert (sync.enabled, sync.settings.fetch_size) == (False, 50)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("FullSyncInterval", "FulSyncIntervall", "Did you mean FullSyncInterval?"),
        ("12:00:00", "12", "FullSyncInterval: '12' is not a duration"),
        ("Sqlite", "Sqllite", "DatabaseType: 'Sqllite' is not allowed. Write one of: SqlServer"),
        ("DbCoilSyncer", "CoilSyncer", "Did you mean DbCoilSyncer?"),
        ("Connections/erp", "Connections/epr", "ExternalConnectionId: There is no"),
        ("PlantCode: 01", "TimeZone: Central", "TimeZone: the value is not a time zone"),
        ("    PlantCode", "\tPlantCode", "line 6 is not valid YAML"),
        ("PlantCode: 01", "DatabaseType: Oracle", "DatabaseType is given twice"),
        ("FullSyncInterval: 12:00:00", "FullSyncSchedule: nightly", "not a cron schedule"),
        ("FullSyncInterval: 12:00:00", "FetchSize: 1,000", "FetchSize must be a whole number"),
        ("FullSyncInterval: 12:00:00", "PollInterval: 0s", "longer than zero"),
        ("FullSyncInterval: 12:00:00", "ChangeDetectionMethod: datetime", "Column is required"),
        ("FullSyncInterval: 12:00:00", "DateFormat: MM/dd/yyyy", "cannot read a date"),
        ("FullSyncInterval: 12:00:00", "DateFormat: '%M/%d/%Y'", "cannot read a date"),
        ("FullSyncInterval: 12:00:00", "DateFormat: '%m/%d/%Y %H:%m'", "cannot read a date"),
        ("FullSyncInterval: 12:00:00", "DateFormat: '%M/%d/%Y %H:%m'", "The minute is %M"),
    ],
)
def test_an_error_names_its_file_and_key(plant, old, new, expected):
    message = load_errors(plant, VALID_YAML.replace(old, new))
    assert message.startswith("config/plant.yaml: ")
    assert expected in message


@pytest.mark.parametrize(
    ("content", "name", "expected"),
    [
        (VALID_YAML.encode("cp1252"), "a.yaml", "line 5 is not UTF-8 text"),
        (VALID_YAML, "a.yaml.txt", "rename the file to a.yaml"),
        ('{"type": "DbCoilSyncer",}', "a.json", "line 1, column 24 is not valid JSON"),
        ("[" * 100_000, "a.json", "nested too deeply"),
        ("#" * 2_000_000, "a.yaml", "over 1 MB"),
        ("a: &a [*a, *a]", "a.yaml", "expands to over"),
        ("just words", "a.yaml", "must hold keys and values"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_file_that_cannot_be_read_says_why(plant, content, name, expected):
    assert expected in load_errors(plant, content, name)


@pytest.mark.parametrize(
    "line", ["ConnectionString:Password=hunter2", "ConnectionString: *hunter2", "A: 'hunter2: ["]
)
def test_a_syntax_error_does_not_quote_a_password(plant, line):
    message = load_errors(plant, VALID_YAML.replace("PlantCode: 01", line))
    assert message
    assert "hunter2" not in message


def test_a_broken_file_stops_only_what_depends_on_it(plant):
    load_file(plant, VALID_YAML)
    other = VALID_YAML.replace("erp", "erp2").replace("NO", "second").replace("Sqlite", "dBase")
    configuration = load_file(plant, other, "other.yaml")
    assert [sync.name for sync in configuration.syncs] == ["NO"]
    with pytest.raises(ConfigError, match="erp2: DatabaseType"):
        configuration.get_sync("second")


def test_an_id_that_is_used_twice_stops_both(plant):
    load_file(plant, VALID_YAML)
    assert "also used in config/plant.yaml" in load_errors(plant, VALID_YAML, "plant - Copy.yaml")
    assert plant.configuration.syncs == []


def test_only_one_sync_of_an_inventory_may_purge(erp):
    for name in ("plant", "other"):
        erp.configure_sync(name, Inventory="yard", PurgeExpiredCoils=True)
    assert "Only one of them may purge" in erp.plant.configuration.problems[0].message


@given(st.integers(0, 10**8))
def test_both_forms_of_a_duration_agree(seconds):
    days, rest = divmod(seconds, 86400)
    clock = f"{days}.{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}"
    by_units = parse_duration(f"{days}d") + parse_duration(f"{rest}s")
    assert parse_duration(clock) == by_units == timedelta(seconds=seconds)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_variables_come_from_the_environment_and_then_the_dotenv_file(plant, monkeypatch, encoding):
    (plant.home.path / ".env").write_text("A='x;${B}#ü'\r\nB=file\r\n", encoding=encoding)
    monkeypatch.setenv("B", "environment")
    assert plant.home.expand_variables("${A} ${B}") == "x;${B}#ü environment"
    with pytest.raises(ConfigError, match=r"\$\{UNSET_NAME\} is not set"):
        plant.home.expand_variables("${UNSET_NAME}")


@pytest.mark.parametrize("line", ["A='it's'", "A='ends in \\'", "set A=1", "Z='open\nA='x'"])
def test_a_dotenv_line_that_cannot_be_read_is_not_taken_for_unset(plant, line):
    plant.home.dotenv.write_text(f"B='it\\'s'\n{line}\n")
    assert plant.home.get_variable("B") == "it's"
    with pytest.raises(ConfigError, match="the line for A"):
        plant.home.get_variable("A")


@pytest.mark.parametrize("value", ["Host=erp;Password=hunter2", "postgresql://me:hunter2@erp/db"])
def test_a_connection_string_in_place_of_an_id_is_not_quoted_back(plant, value):
    message = load_errors(plant, VALID_YAML.replace("ExternalConnections/erp", value))
    assert "not its connection string" in message
    assert "hunter2" not in message
