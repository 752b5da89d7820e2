"""Recognizes coils that have moved between two inventories of the same database."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

import polars as pl

from coil_assets.config.configuration import CONNECTION, Sync
from coil_assets.config.connection import DatabaseType
from coil_assets.databases.adapters.base import Row
from coil_assets.databases.read_connection import create_adapter
from coil_assets.entities.coils.life_cycle import (
    REOPEN_REASON,
    RETURN_REASON,
    TRANSFER_REASON_PREFIX,
)
from coil_assets.errors import CoilSyncError, ConfigError
from coil_assets.pipeline.batches import Task
from coil_assets.pipeline.context import RunContext
from coil_assets.pipeline.warnings import SyncWarning
from coil_assets.store.repositories.coil_transfers import count_shared_coils, fetch_arrivals
from coil_assets.store.repositories.sync_states import request_full_sync

_MAX_WARNINGS = 5
# The store's write transaction may be open during the wait.
_IDENTITY_TIMEOUT = timedelta(seconds=10)


class _Origin(NamedTuple):
    connection_name: str
    database_type: DatabaseType
    location: str
    # The plant code and the query. Syncs of one database that share it read the same coils.
    selection: tuple[str | None, str]


class TransferDetector:
    def __init__(self, run: RunContext, inventory: str) -> None:
        self._run, self._inventory = run, inventory
        syncs_by_inventory = run.configuration.get_syncs_by_inventory()
        self._other_syncs = {k: v for k, v in syncs_by_inventory.items() if k != inventory}
        self._identities: dict[str, Row | None] = {}

    def find_transfers(self, absent: pl.DataFrame) -> pl.DataFrame:
        """`match_key` and `reason` of the `absent` coils that have since arrived elsewhere.

        `absent` has `match_key` and `missing_since`.
        """
        if absent.is_empty() or not self._candidate_origins:
            return pl.DataFrame(schema={"match_key": pl.String, "reason": pl.String})
        arrivals = fetch_arrivals(
            self._run.store,
            self._inventory,
            list(self._candidate_origins),
            absent["match_key"].to_list(),
            [RETURN_REASON, REOPEN_REASON],
        )
        is_here = pl.col("inventory") == self._inventory
        here = (
            arrivals.filter(is_here)
            .group_by("match_key", "material")
            .agg(arrived_here=pl.col("version").max())
        )
        # A first load proves no arrival if this inventory's source has had the coil since.
        last_full_at = pl.lit(self._run.state.last_full_at, absent.schema["missing_since"])
        last_read_here = pl.coalesce("missing_since", last_full_at)
        is_new = ~pl.col("implies_inserts") | (pl.col("read_at") > last_read_here)
        later_arrivals = (
            arrivals.filter(~is_here)
            .join(here, on=["match_key", "material"])
            .join(absent.select("match_key", "missing_since"), on="match_key")
            .filter((pl.col("version") > pl.col("arrived_here")) & is_new)
        )
        receivers = list(filter(self._has_same_database, later_arrivals["inventory"].unique()))
        return (
            later_arrivals.filter(pl.col("inventory").is_in(receivers))
            .sort("version")
            .unique("match_key", keep="last", maintain_order=True)
            .select("match_key", reason=TRANSFER_REASON_PREFIX + pl.col("inventory"))
        )

    def plan_full_syncs(self, arrived_keys: list[str] | None, now: datetime) -> Iterator[Task]:
        """Make a full read due in each related inventory where an arrived coil is still active."""
        if arrived_keys == [] or not self._candidate_origins:
            return
        store = self._run.store
        shared = count_shared_coils(
            store, self._inventory, list(self._candidate_origins), arrived_keys
        )
        holders = [row["inventory"] for row in shared if row["same_material_count"]]
        senders = filter(self._has_same_database, holders)
        if names := [sync.name for sender in senders for sync in self._other_syncs[sender]]:
            yield Task(lambda: request_full_sync(store, names, now))

    def get_warnings(self, match_keys: list[str] | None) -> list[SyncWarning]:
        """For the given coils, or for the whole inventory."""
        if match_keys == [] or not self._other_syncs:
            return []
        others = list(self._other_syncs)
        shared = count_shared_coils(self._run.store, self._inventory, others, match_keys)
        return [
            SyncWarning(
                f"{row['active_count']:,} coil(s) are also active in the inventory "
                f"'{row['inventory']}' (such as {row['example']}). After a transfer, the sender "
                "should complete its coil.",
                inventory=row["inventory"],
            )
            for row in shared
            if row["active_count"]
        ][:_MAX_WARNINGS]

    @cached_property
    def _own_origin(self) -> _Origin | None:
        return self._get_origin(self._run.sync)

    @cached_property
    def _candidate_origins(self) -> dict[str, list[_Origin]]:
        """By inventory: those that read the same type of database by another query or plant."""
        if not (self._other_syncs and (own := self._own_origin)):
            return {}
        candidates: dict[str, list[_Origin]] = {}
        for inventory, syncs in self._other_syncs.items():
            for origin in filter(None, map(self._get_origin, syncs)):
                if origin.database_type == own.database_type and origin.selection != own.selection:
                    candidates.setdefault(inventory, []).append(origin)
        return candidates

    def _has_same_database(self, inventory: str) -> bool:
        """If the locations differ, as with an alias, it compares the servers' identities."""
        if not (own := self._own_origin):
            return False
        origins = self._candidate_origins[inventory]
        if any(origin.location == own.location for origin in origins):
            return True
        identity = self._fetch_identity(own)
        return identity is not None and identity in map(self._fetch_identity, origins)

    def _fetch_identity(self, origin: _Origin) -> Row | None:
        """None if the server does not answer. The next full sync then asks again."""
        name = origin.connection_name
        if name not in self._identities:
            self._identities[name] = None
            with (
                suppress(CoilSyncError),
                self._run.create_read_connection(name, _IDENTITY_TIMEOUT) as connection,
            ):
                self._identities[name] = connection.call_adapter(
                    lambda adapter: adapter.fetch_database_identity()
                )
        return self._identities[name]

    def _get_origin(self, sync: Sync) -> _Origin | None:
        configuration, settings = self._run.configuration, sync.settings
        for entry_type, name in settings.references[:1]:
            # A sync whose connection is invalid reports that itself.
            with suppress(ConfigError):
                if entry_type == CONNECTION:
                    connection = configuration.get_connection(name)
                    adapter = create_adapter(connection, configuration.home)
                    location = str(adapter.file_path or adapter.location)
                    query = getattr(settings, "select_statement", None) or sync.name
                    selection = (connection.settings.plant_code, query)
                    return _Origin(name, connection.settings.database_type, location, selection)
        return None
