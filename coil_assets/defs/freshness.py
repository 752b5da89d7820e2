"""An asset for each sync that a successful poll materializes, with a freshness policy.

The policy cannot be on the coil assets. Dagster judges a whole asset by its latest
materialization, so one busy plant would hide a stalled one, and a quiet plant would look stale.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta
from math import ceil

import dagster as dg

from coil_assets.config.configuration import Configuration
from coil_assets.config.sync import RunSchedule
from coil_assets.defs.asset_keys import get_freshness_asset_key
from coil_assets.defs.cadence import get_tick_interval
from coil_assets.pipeline.report import parse_stored_warnings
from coil_assets.pipeline.warnings import WarningType
from coil_assets.services.dagster_names import DagsterNames
from coil_assets.store.repositories.sync_states import SyncState

# Limits the events of a sync that polls more often.
_MIN_HEARTBEAT_INTERVAL = timedelta(seconds=80)
_MARGIN = timedelta(seconds=30)


def build_freshness_specs(
    configuration: Configuration, names: Mapping[str, DagsterNames]
) -> list[dg.AssetSpec]:
    specs = []
    for sync in configuration.syncs:
        schedule = sync.settings.run_schedule
        if is_continuous(schedule):
            window = get_fail_window(schedule, get_tick_interval(configuration, sync))
            specs.append(
                dg.AssetSpec(
                    get_freshness_asset_key(names[sync.name]),
                    description="Materialized when the sync succeeds, with or without changes.",
                    group_name="freshness",
                    metadata={"id": sync.name},
                    freshness_policy=dg.FreshnessPolicy.time_window(window),
                )
            )
    return specs


def get_fail_window(schedule: RunSchedule, tick_interval: timedelta) -> timedelta:
    """One poll may fail, and a heartbeat may wait for its interval and then for a tick."""
    window = 2 * schedule.every + _MIN_HEARTBEAT_INTERVAL + tick_interval + _MARGIN
    # Dagster's GraphQL schema has it as an integer, and every page reports an error for a fraction.
    return timedelta(seconds=ceil(window.total_seconds()))


def is_continuous(schedule: RunSchedule) -> bool:
    """A job that rests on some days, or runs once, has no window in which it must succeed."""
    return schedule.recurring and len(schedule.weekdays) == 7


def is_heartbeat_due(
    schedule: RunSchedule, state: SyncState, last_heartbeat_at: datetime | None, now: datetime
) -> bool:
    """An old success does not count, since Dagster dates an event when it receives it."""
    succeeded_at = state.last_success_at
    if succeeded_at is None or state.last_error or not is_continuous(schedule):
        return False
    if any(w.type is WarningType.FILE_STALE for w in parse_stored_warnings(state.last_report)):
        return False
    duration = timedelta(seconds=state.last_report.get("seconds", 0))
    if not timedelta(0) <= now - succeeded_at <= schedule.every + duration + _MARGIN:
        return False
    if last_heartbeat_at is None or last_heartbeat_at > now:
        return True
    is_new = succeeded_at + duration > last_heartbeat_at
    return is_new and now - last_heartbeat_at >= _MIN_HEARTBEAT_INTERVAL
