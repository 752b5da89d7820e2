"""Pauses and resumes syncs. A run in progress finishes, and a queued one is canceled."""

from datetime import datetime

from coil_assets.config.configuration import Sync
from coil_assets.pipeline.run import get_utc_now
from coil_assets.services.due import is_in_future
from coil_assets.store.base import Store
from coil_assets.store.repositories.sync_states import SyncState, load_state, update_state


def hold_sync(store: Store, sync: Sync) -> None:
    update_state(
        store, sync.name, held=True, held_while_enabled=sync.enabled, held_at=get_utc_now()
    )


def resume_sync(store: Store, sync: Sync) -> None:
    update_state(
        store, sync.name, held=False, held_while_enabled=sync.enabled, ready_at=get_utc_now()
    )


def is_on_hold(store: Store, sync: Sync) -> bool:
    return load_state(store, sync.name).is_on_hold(sync.enabled)


def is_held_after(store: Store, sync: Sync, timestamp: datetime) -> bool:
    """Whether `hold_sync` was called after `timestamp`, and still applies."""
    state = load_state(store, sync.name)
    if state.held_at is None or is_in_future(state.held_at, get_utc_now()):
        return False
    return state.is_on_hold(sync.enabled) and state.held_at > timestamp


def prepare_schedule_state(store: Store, sync: Sync, now: datetime) -> SyncState:
    """Load the state for a scheduler, correcting `ready_at`, which no run rewrites."""
    state = load_state(store, sync.name)
    is_new_one_off = not (
        sync.settings.run_schedule.recurring or state.ready_at or state.last_success_at
    )
    if is_in_future(state.ready_at, now):
        update_state(store, sync.name, ready_at=now, last_attempt_at=None, last_full_at=None)
    elif is_new_one_off and not state.is_on_hold(sync.enabled):
        # Its scheduled time is the first allowed weekday from `ready_at`.
        update_state(store, sync.name, ready_at=now)
    else:
        return state
    return load_state(store, sync.name)
