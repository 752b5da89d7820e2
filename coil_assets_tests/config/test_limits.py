"""Any file loads, or is refused with one bounded message that affects no other file."""

import json
from contextlib import contextmanager
from cProfile import Profile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from coil_assets_tests.config.entry_samples import (
    SETTINGS,
    build_entry,
    list_key_paths,
    replace_value,
)
from coil_assets_tests.config.files import VALID_PROPERTIES, VALID_YAML, load_errors, load_file

# Quadratic work on these inputs takes hundreds of millions of calls.
MAX_CALLS = 5_000_000
fuzz = settings(
    max_examples=200,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


@contextmanager
def limit_calls(max_count):
    """Counts calls of Python and built-in functions, which no other process can add to."""
    with Profile(subcalls=False) as profile:
        yield
    assert sum(entry.callcount for entry in profile.getstats()) < max_count


def build_syncs(count, **changes):
    entry = build_entry("DbCoilSyncer")
    return [
        entry | {"id": f"s{index}", "settings": entry["settings"] | changes}
        for index in range(count)
    ]


INVALID_FILES = {
    "tag.yaml": (lambda: "PollInterval: !!int 1m", "line 1 has a YAML tag"),
    "timestamp.yaml": (lambda: "a: !!timestamp soon", "YAML tag"),
    "key.yaml": (lambda: "{[a]: b}", "not valid YAML"),
    "surrogate.yaml": (lambda: 'id: "\\ud800"', "not valid YAML"),
    "control.yaml": (lambda: "a: üüüüüüüü\nb: \x01\n\n\n", "line 2 contains a control"),
    "surrogate.json": (lambda: '{"id": "a\\ud800"}', "\\ud800"),
    "nul.json": (lambda: '{"settings": {"a": "\\u0000"}}', "\\u0000"),
    "aliases.yaml": (lambda: f"- &a {'x' * 900_000}\n- [{'*a,' * 1000}]", "5,000,000 characters"),
    "merges.yaml": (
        lambda: (
            "- &a0 {a: b}\n" + "".join(f"- &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(100))
        ),
        "100,000 values",
    ),
    "documents.yaml": (lambda: "---\na\n" * 150_000, "100,000 values"),
    "deep.yaml": (lambda: "[" * 900_000, "nest"),
    "deep_block.yaml": (lambda: "- " * 400_000, "nested too deeply"),
    "deep.json": (lambda: "[" * 500 + "]" * 500, "nested too deeply"),
    "values.json": (lambda: json.dumps([1] * 300_000), "100,000 values"),
    "entries.json": (lambda: json.dumps([1] * 90_000), "over 1,000 entries"),
    "invalid_entries.json": (lambda: json.dumps([1] * 1000), "over 100 entries are invalid"),
    "keys.json": (
        lambda: json.dumps(build_syncs(1, **{f"k{n}": 1 for n in range(20_000)})),
        "19,980 more error(s)",
    ),
    "zones.json": (
        lambda: json.dumps(build_syncs(1000, ChangeDetectionTimeZone="Central")),
        "not a time zone",
    ),
    "references.json": (
        lambda: json.dumps(build_syncs(1000, ExternalConnectionId="x" * 500)),
        "There is no DatabaseConnection",
    ),
    "purges.json": (
        lambda: json.dumps(build_syncs(1000, Inventory="yard", PurgeExpiredCoils=True)),
        "Only one of them",
    ),
    "spaces.properties": (
        lambda: f"{VALID_PROPERTIES}schedule = 1{' ' * 200_000}x",
        "not a duration",
    ),
    "lines.properties": (lambda: "a\n" * 490_000, "100,000 values"),
    "errors.properties": (lambda: "a\n" * 40_000, "39,980 more error(s)"),
}


@pytest.mark.parametrize("name", INVALID_FILES)
def test_an_invalid_file_is_refused_alone(plant, name):
    build_text, expected = INVALID_FILES[name]
    load_file(plant, VALID_YAML)
    text = build_text()
    with limit_calls(MAX_CALLS):
        configuration = load_file(plant, text, name)
    messages = " ".join(problem.message for problem in configuration.problems)
    assert expected in messages
    assert len(messages.encode()) < 50_000
    assert {problem.file for problem in configuration.problems} == {f"config/{name}"}
    assert [sync.name for sync in configuration.syncs] == ["NO"]


@pytest.mark.parametrize("type_name", SETTINGS)
def test_a_long_value_under_any_key_takes_bounded_work(plant, type_name):
    load_file(plant, json.dumps(build_entry(type_name)), "a.json")
    for path in list_key_paths(type_name):
        for unit in (" ", "1", "a.", ";a"):
            entry = replace_value(type_name, path, f"1{unit * 50_000}!")
            # Fewer calls than the value has characters.
            with limit_calls(50_000):
                message = load_errors(plant, json.dumps(entry), "a.json")
            assert len(message) < 10_000, (path, unit)


json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.text(max_size=8)
    | st.sampled_from(["0", "-1", "1e999", "nan", "9" * 5000, "1d", "..", "%", "%Y%Y", "* * * * *"])
    | st.sampled_from(["America", "0001-01-01", "9999-12-31T23:59-23:00", "0 0 31 2 *", "[[]]"]),
    lambda children: (
        st.lists(children, max_size=3)
        | st.dictionaries(st.sampled_from(["Sql", "Read", "Url", "a", ""]), children, max_size=2)
    ),
    max_leaves=4,
)


@pytest.mark.parametrize("type_name", SETTINGS)
@settings(fuzz, max_examples=50)
@given(st.data(), json_values)
def test_any_value_under_any_key_loads_or_is_refused(plant, type_name, data, value):
    path = data.draw(st.sampled_from(list_key_paths(type_name)))
    configuration = load_file(plant, json.dumps(replace_value(type_name, path, value)), "a.json")
    assert len(configuration.entries) + len(configuration.problems) == 1


@fuzz
@given(
    st.sampled_from(
        [
            (VALID_YAML, "a.yaml"),
            (VALID_PROPERTIES, "a.properties"),
            (json.dumps(build_syncs(1), indent=1), "a.json"),
        ]
    ),
    st.lists(
        st.tuples(
            st.integers(0, 400),
            st.sampled_from(
                [*"\n\t\\\"'#:=-[]{}&*!|>%?,~\x00\x85\xa0\ufeff", "!!int ", "<<: ", "\n~: ", "&a "]
            ),
        ),
        max_size=4,
    ),
)
def test_a_corrupted_file_loads_or_is_refused(plant, file, insertions):
    text, name = file
    for position, fragment in insertions:
        position %= len(text)
        text = text[:position] + fragment + text[position:]
    configuration = load_file(plant, text, name)
    (plant.home.config / name).unlink()
    assert configuration.entries or configuration.problems
    assert all(problem.message.startswith(f"config/{name}") for problem in configuration.problems)


@pytest.mark.parametrize("name", ["tag.yaml", "surrogate.json"])
def test_the_other_syncs_run_beside_an_invalid_file(erp, name):
    erp.configure_sync()
    load_file(erp.plant, INVALID_FILES[name][0](), name)
    result = erp.plant.run_command("sync")
    assert (result.exit_code, result.stderr.count(name)) == (2, 1)
    assert result.stdout.startswith("plant")


def test_no_message_or_table_prints_a_huge_cell_whole(erp):
    cell = "x" * 2_000_000
    erp.add_coils("A", storelocation=cell)
    erp.add_coils("B", remainingft=cell)
    erp.add_coils(cell)
    erp.add_coils("C", storelocation=cell[:4000])
    for command in ("check", "sync --dry-run", "sync", "status", "rejects", "coils", "history"):
        result = erp.plant.run_command(*command.split())
        assert result.stdout, command
        assert cell[:1000] not in result.stdout + result.stderr, command
