"""Everything that a home's `config/` declares, and its errors."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import cast
from zoneinfo import ZoneInfo

from coil_assets.config.connection import ConnectionSettings
from coil_assets.config.entries import ConfigEntry
from coil_assets.config.home import Home
from coil_assets.config.model import Model
from coil_assets.config.sync import SyncSettings
from coil_assets.errors import ConfigError, suggest_name
from coil_assets.truncation import truncate_text

CONNECTION = "DatabaseConnection"
STORE_CONNECTION = "store"
STORE_VARIABLE = "COIL_SYNC_STORE"
STORE_FILE = "store.sqlite"
_MAX_QUOTED_PROBLEMS = 3

type Sync = ConfigEntry[SyncSettings]
type Connection = ConfigEntry[ConnectionSettings]


@dataclass(frozen=True)
class Problem:
    file: str
    # None if the file could not be parsed, or the entry's id is invalid.
    name: str | None
    detail: str
    # The entry's `type` as written, or None if that is unknown.
    type: str | None = None

    @property
    def message(self) -> str:
        return ": ".join(part for part in (self.file, self.name, self.detail) if part)


@dataclass(frozen=True)
class Configuration:
    """`entries` contains only valid entries. The others are in `problems`.

    Lookups are indexed on first use, after which `entries` must not change.
    """

    home: Home
    entries: list[ConfigEntry[Model]] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    # Accepted keys that have no effect, by file.
    unused_keys: dict[str, list[str]] = field(default_factory=dict)

    @cached_property
    def syncs(self) -> list[Sync]:
        syncs = [entry for entry in self.entries if isinstance(entry.settings, SyncSettings)]
        return cast(list[Sync], syncs)

    def get_sync(self, name: str) -> Sync:
        return cast(Sync, self._get_by_name("sync", name))

    def get_entry(self, type_name: str, name: str) -> ConfigEntry[Model]:
        return self._get_by_name(type_name, name)

    def get_connection(self, name: str) -> Connection:
        """`store` is built in: the product's own store, read and written like any database."""
        if name.lower() != STORE_CONNECTION:
            return cast(Connection, self.get_entry(CONNECTION, name))
        url = (self.home.get_variable(STORE_VARIABLE) or "").strip()
        settings = {
            "DatabaseType": "PostgreSql" if url else "Sqlite",
            "ConnectionString": url or f"Data Source=data/{STORE_FILE}",
            "TimeZone": self.get_plant_zone().key,
        }
        return ConfigEntry(
            STORE_CONNECTION, CONNECTION, STORE_VARIABLE, True, ConnectionSettings.parse(settings)
        )

    def require_syncs(self) -> None:
        if not (self.syncs or self.problems):
            raise ConfigError(
                f"No sync is declared in {self.home.config}. 'coil-sync init' writes an example."
            )

    def get_plant_zone(self, sync: Sync | None = None) -> ZoneInfo:
        """The zone of the sync's main connection, else of the first connection that has one.

        A file's `TimeZone` counts as a connection's.
        """
        for file in sync.settings.files if sync else ():
            if file.time_zone:
                return file.time_zone
        for type_name, name in sync.settings.references if sync else ():
            if type_name == CONNECTION and name.lower() != STORE_CONNECTION:
                return self.get_connection(name).settings.plant_zone
        zones = (
            entry.settings.time_zone
            for entry in self.entries
            if isinstance(entry.settings, ConnectionSettings)
        )
        file_zones = (file.time_zone for other in self.syncs for file in other.settings.files)
        return next(filter(None, chain(zones, file_zones)), ZoneInfo("UTC"))

    def get_syncs_by_inventory(self) -> dict[str, list[Sync]]:
        """The syncs that write to each coil inventory."""
        return self._syncs_by_inventory

    @cached_property
    def _syncs_by_inventory(self) -> dict[str, list[Sync]]:
        by_inventory: dict[str, list[Sync]] = {}
        for sync in self.syncs:
            if inventory := sync.settings.get_inventory(sync.name):
                by_inventory.setdefault(inventory, []).append(sync)
        return by_inventory

    def explain_missing_entry(self, type_name: str, name: str) -> str:
        """Return why no valid entry has `name`: its own error, an invalid file, or a typo."""
        if problem := self._find_problem(name):
            return problem.message
        if file_errors := [problem.message for problem in self.problems if problem.name is None]:
            hint = f"It may be in a broken file. {' '.join(file_errors[:_MAX_QUOTED_PROBLEMS])}"
        else:
            hint = suggest_name(name, (entry.name for entry in self._list_entries(type_name)))
        return f"There is no {type_name} named '{truncate_text(name)}'. {hint}"

    def _list_entries(self, type_name: str) -> Sequence[ConfigEntry[Model]]:
        """The type name `sync` selects every sync type."""
        if type_name == "sync":
            return self.syncs
        return [entry for entry in self.entries if entry.type == type_name]

    @cached_property
    def _entries_by_name(self) -> dict[tuple[str, str], ConfigEntry[Model]]:
        """By type name and lower-case id."""
        by_type = {(entry.type, entry.name.lower()): entry for entry in self.entries}
        return by_type | {("sync", sync.name.lower()): sync for sync in self.syncs}

    def _get_by_name(self, type_name: str, name: str) -> ConfigEntry[Model]:
        if entry := self._entries_by_name.get((type_name, name.lower())):
            return entry
        error = ConfigError(self.explain_missing_entry(type_name, name))
        error.is_attributed = self._find_problem(name) is not None
        raise error

    def _find_problem(self, name: str) -> Problem | None:
        for problem in self.problems:
            if problem.name and problem.name.lower() == name.lower():
                return problem
        return None
