"""Clears the tick times that Dagster saved under a clock that has since been set back.

Dagster has no public API that changes a tick or a sensor's saved times.
"""

import dagster as dg
from dagster._core.scheduler.instigation import InstigatorState

from coil_assets.services.dagster_names import LOCATION


def clear_future_ticks(instance: dg.DagsterInstance, now: float) -> None:
    """The daemon evaluates no sensor or schedule until the clock has passed its last tick."""
    for state in instance.all_instigator_state():
        if state.origin.location_name == LOCATION:
            _clear_future_state(instance, state, now)
            identity = (state.instigator_origin_id, state.selector_id)
            if ticks := instance.get_ticks(*identity, after=now, limit=1):
                # Dagster can only delete all the ticks before a time.
                instance.purge_ticks(*identity, ticks[0].timestamp + 1)


def _clear_future_state(instance: dg.DagsterInstance, state: InstigatorState, now: float) -> None:
    if (data := state.instigator_data) is None:
        return
    future_fields = [
        name
        for name, value in data._asdict().items()
        if name.endswith("_timestamp") and value and value > now
    ]
    if future_fields:
        corrected_data = data._replace(**dict.fromkeys(future_fields, now))  # type: ignore[arg-type]
        instance.update_instigator_state(state.with_data(corrected_data))
