"""Loads a home's `config/`. An error disables only the entries that depend on it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from coil_assets.config.configuration import CONNECTION, STORE_CONNECTION, Configuration, Problem
from coil_assets.config.entries import (
    ConfigEntry,
    get_entry_name,
    get_envelope_value,
    parse_entry,
)
from coil_assets.config.formats import CONFIG_SUFFIXES, ParsedFile, parse_file
from coil_assets.config.home import Home
from coil_assets.config.limits import MAX_REPORTED_ERRORS, join_errors
from coil_assets.config.model import Model
from coil_assets.config.sync import SyncSettings
from coil_assets.errors import ConfigError, sanitize_message
from coil_assets.truncation import truncate_text

MAX_PROBLEMS_PER_FILE = 100
# Of editors' lock and backup files.
IGNORED_PREFIXES = (".", "~")

_Conflicts = Iterator[tuple[ConfigEntry[Model], str]]


def list_config_files(home: Home) -> list[Path]:
    paths = home.config.iterdir()
    return sorted(path for path in paths if not path.name.startswith(IGNORED_PREFIXES))


def load_configuration(home: Home) -> Configuration:
    if not home.config.is_dir():
        raise ConfigError(
            f"{home.path} has no config directory that this user can open. Run 'coil-sync init' "
            "there, or name your home with --home or COIL_SYNC_HOME."
        )
    configuration = Configuration(home)
    parsed_files = {path: _read_file(path, configuration) for path in list_config_files(home)}
    included_names = {
        path.name.lower() for parsed in parsed_files.values() for path in parsed.included_files
    }
    for path, parsed in parsed_files.items():
        if parsed.is_fragment and path.name.lower() not in included_names:
            detail = "service.type is required. Add service.type=sqlin, or .include this file."
            configuration.problems.append(Problem(_format_path(path), None, detail))
        _add_entries(path, parsed, configuration)
    for find_conflicts in (
        _find_duplicate_ids,
        _find_extra_consoles,
        _find_unresolved_references,
        _find_inventory_conflicts,
    ):
        # Removing one entry can invalidate another that refers to it.
        while conflicts := list(find_conflicts(configuration)):
            configuration = _remove_entries(conflicts, configuration)
    configuration.problems[:] = _limit_problems(configuration.problems)
    return configuration


def _format_path(path: Path) -> str:
    return sanitize_message(f"config/{path.name}")


def _read_file(path: Path, configuration: Configuration) -> ParsedFile:
    try:
        if path.suffix.lower() in CONFIG_SUFFIXES:
            return parse_file(path)
        if path.suffix.lower() == ".txt" and Path(path.stem).suffix.lower() in CONFIG_SUFFIXES:
            raise ConfigError(f"rename the file to {path.stem}.")
    except ConfigError as error:
        configuration.problems.append(Problem(_format_path(path), None, str(error)))
    return ParsedFile([])


def _add_entries(path: Path, parsed: ParsedFile, configuration: Configuration) -> None:
    file = _format_path(path)
    if parsed.unused_keys:
        configuration.unused_keys[file] = parsed.unused_keys
    error_count = 0
    for raw_entry in parsed.entries:
        if error_count > MAX_PROBLEMS_PER_FILE:
            return
        try:
            configuration.entries.append(parse_entry(raw_entry, path.stem, file))
        except ConfigError as error:
            error_count += 1
            name = get_entry_name(raw_entry, path.stem)
            type_name = get_envelope_value(raw_entry, "type")
            configuration.problems.append(Problem(file, name, str(error), type_name))


def _remove_entries(
    conflicts: list[tuple[ConfigEntry[Model], str]], configuration: Configuration
) -> Configuration:
    removed_ids = set()
    for entry, detail in conflicts:
        if id(entry) not in removed_ids:
            removed_ids.add(id(entry))
            configuration.problems.append(Problem(entry.file, entry.name, detail, entry.type))
    entries = [entry for entry in configuration.entries if id(entry) not in removed_ids]
    return replace(configuration, entries=entries)


def _limit_problems(problems: list[Problem]) -> Iterator[Problem]:
    """Yield the problems by file, with at most `MAX_PROBLEMS_PER_FILE` for each."""
    by_file = sorted(problems, key=lambda problem: problem.file)
    for file, group in groupby(by_file, lambda problem: problem.file):
        file_problems = list(group)
        yield from file_problems[:MAX_PROBLEMS_PER_FILE]
        if len(file_problems) > MAX_PROBLEMS_PER_FILE:
            detail = f"over {MAX_PROBLEMS_PER_FILE} entries are invalid. Fix these to see the rest."
            yield Problem(file, None, detail)


def _find_duplicate_ids(configuration: Configuration) -> _Conflicts:
    first_by_id: dict[tuple[str, str], ConfigEntry[Model]] = {}
    for entry in configuration.entries:
        namespace = "sync" if isinstance(entry.settings, SyncSettings) else entry.type
        key = (namespace, entry.name.lower())
        if key == (CONNECTION, STORE_CONNECTION):
            yield entry, "id: this is the built-in connection to the store. Choose another id."
        elif (first := first_by_id.setdefault(key, entry)) is not entry:
            for one, other in ((first, entry), (entry, first)):
                yield one, f"id: also used in {other.file}. Give each entry an id of its own."


def _find_extra_consoles(configuration: Configuration) -> _Conflicts:
    consoles = [entry for entry in configuration.entries if entry.type == "Console"]
    for entry in consoles[1:]:
        yield entry, f"type: {consoles[0].file} already declares the Console. Keep one."


def _find_unresolved_references(configuration: Configuration) -> _Conflicts:
    declared = {(entry.type, entry.name.lower()) for entry in configuration.entries}
    declared.add((CONNECTION, STORE_CONNECTION))
    error_count = 0
    for entry in configuration.entries:
        messages = []
        for type_name, name in getattr(entry.settings, "references", ()):
            if (type_name, name.lower()) in declared:
                continue
            error_count += 1
            key = "ExternalConnectionId" if type_name == CONNECTION else type_name
            # A suggestion compares the name with every declared one, so only the first get one.
            if error_count <= MAX_REPORTED_ERRORS:
                messages.append(f"{key}: {configuration.explain_missing_entry(type_name, name)}")
            else:
                messages.append(f"{key}: there is no valid {type_name} with this id.")
        if messages:
            yield entry, sanitize_message(join_errors(messages))


def _find_inventory_conflicts(configuration: Configuration) -> _Conflicts:
    syncs_by_inventory = configuration.get_syncs_by_inventory()
    first_spellings: dict[str, str] = {}
    for inventory, syncs in syncs_by_inventory.items():
        purging_syncs = [sync for sync in syncs if sync.settings.purges]
        if len(purging_syncs) > 1:
            names = truncate_text(" and ".join(sync.name for sync in purging_syncs))
            detail = f"PurgeExpiredCoils: {names} feed '{inventory}'. Only one of them may purge."
            yield from ((sync, detail) for sync in purging_syncs)
        if (other := first_spellings.setdefault(inventory.lower(), inventory)) != inventory:
            detail = f"Inventory: '{inventory}' and '{other}' differ only in case. Use one."
            yield from ((sync, detail) for sync in (*syncs_by_inventory[other], *syncs))
