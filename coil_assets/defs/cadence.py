"""Which process polls a sync, and how often its sensor ticks."""

import os
from datetime import timedelta

from coil_assets.config.configuration import Configuration, Sync
from coil_assets.entities.settings import EntitySyncSettings
from coil_assets.services.dagster_names import POLLER_VARIABLE, is_coil_sync

# Dagster's daemon evaluates sensors at most this often.
DAEMON_LOOP = timedelta(seconds=5)
_MAX_TICK_INTERVAL = timedelta(seconds=30)
# A tick costs as much as an idle poll, so the poller's syncs share a fixed rate of ticks.
_TICK_SPACING = timedelta(seconds=0.5)


def writes_only_to_store(sync: Sync) -> bool:
    """Such a run is one transaction, which can be abandoned at any point."""
    return is_coil_sync(sync) or isinstance(sync.settings, EntitySyncSettings)


def is_run_by_poller(sync: Sync) -> bool:
    return POLLER_VARIABLE in os.environ and writes_only_to_store(sync)


def get_tick_interval(configuration: Configuration, sync: Sync) -> timedelta:
    interval = min(sync.settings.run_schedule.every / 10, _MAX_TICK_INTERVAL)
    if is_run_by_poller(sync):
        interval = max(interval, len(configuration.syncs) * _TICK_SPACING)
    return max(interval, DAEMON_LOOP)
