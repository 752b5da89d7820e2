"""What the store remembers of each sync: its checkpoint, its hold and how its runs went."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from coil_assets.errors import SyncBusyError
from coil_assets.store.base import Row, Store


@dataclass(frozen=True)
class SyncState:
    name: str
    # Where it was declared and what it fed, for when that file is broken or gone.
    file: str | None = None
    inventory: str | None = None
    state_version: int = 0
    # Each sync type's checkpoint sections. `status` shows `["watermark"]["mark"]`.
    checkpoint: dict[str, Any] = field(default_factory=dict)
    held: bool | None = None
    held_while_enabled: bool | None = None
    held_at: datetime | None = None
    ready_at: datetime | None = None
    # These three are when the run started.
    last_attempt_at: datetime | None = None
    last_success_at: datetime | None = None
    last_full_at: datetime | None = None
    # A full sync is due if this is after `last_full_at`.
    full_requested_at: datetime | None = None
    last_report: dict[str, Any] = field(default_factory=dict)
    last_error: str | None = None

    def is_on_hold(self, enabled: bool) -> bool:
        """`hold` and `ready` outrank the file's `enabled` until that is edited."""
        if self.held is not None and self.held_while_enabled == enabled:
            return self.held
        return not enabled


def list_sync_names(store: Store) -> list[str]:
    """Works at any revision of the store."""
    return [row["name"] for row in store.fetch_rows("SELECT name FROM syncs")]


def load_states(store: Store) -> dict[str, SyncState]:
    return {row["name"]: _parse_state(row) for row in store.fetch_rows("SELECT * FROM syncs")}


def load_state(store: Store, name: str) -> SyncState:
    rows = store.fetch_rows("SELECT * FROM syncs WHERE name = :name", name=name)
    return _parse_state(rows[0]) if rows else SyncState(name)


def delete_sync_state(store: Store, name: str) -> None:
    """Also deletes the sync's rejects and event records. Its change log is kept."""
    with store.begin_transaction():
        for table in ("rejects", "coil_event_chunks", "listener_events"):
            store.execute(f"DELETE FROM {table} WHERE sync = :name", name=name)
        store.execute("DELETE FROM syncs WHERE name = :name", name=name)


def update_state(store: Store, name: str, **values: object) -> None:
    """Set any column but the checkpoint."""
    store.execute(
        f"""INSERT INTO syncs (name, {", ".join(values)})
            VALUES (:name, {", ".join(f":{column}" for column in values)})
            ON CONFLICT (name)
            DO UPDATE SET {", ".join(f"{column} = :{column}" for column in values)}""",
        name=name,
        **values,
    )


def request_full_sync(store: Store, names: list[str], now: datetime) -> None:
    """Make the next run of each of these syncs full, and due at once."""
    for name in names:
        update_state(store, name, full_requested_at=now)


def save_checkpoint(store: Store, state: SyncState, checkpoint: dict[str, Any]) -> None:
    """Compare and set: the fence behind the lease, should two runs ever both think they hold it."""
    saved = store.execute(
        """INSERT INTO syncs (name, checkpoint, state_version)
           VALUES (:name, :checkpoint, :seen + 1)
           ON CONFLICT (name) DO UPDATE SET checkpoint = :checkpoint, state_version = :seen + 1
           WHERE syncs.state_version = :seen""",
        name=state.name,
        checkpoint=json.dumps(checkpoint),
        seen=state.state_version,
    )
    if not saved:
        raise SyncBusyError(f"Another run of {state.name} finished first; this one wrote nothing.")


def _parse_state(row: Row) -> SyncState:
    decoded = {name: json.loads(row[name] or "{}") for name in ("checkpoint", "last_report")}
    return SyncState(**row | decoded)
