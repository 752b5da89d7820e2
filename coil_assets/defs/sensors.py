"""Each sync's sensor and schedule. Dagster holds no sync state: they ask the store."""

from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from threading import Lock

import dagster as dg

from coil_assets.config.configuration import Configuration, Sync
from coil_assets.defs.cadence import get_tick_interval, is_run_by_poller, writes_only_to_store
from coil_assets.defs.external_runs import ExternalRunReporter, ReportCursor, parse_report
from coil_assets.defs.failures import to_redacted_failure
from coil_assets.defs.resource import CoilSyncResource
from coil_assets.defs.runs import get_worker_lease_name
from coil_assets.defs.scheduling import (
    RUNNING_ELSEWHERE,
    SCHEDULED_OP_CONFIG,
    explain_wait,
    find_next_run,
    wait_if_due,
)
from coil_assets.errors import CoilSyncError, SyncBusyError
from coil_assets.pipeline.run import ProbeLimits, RunOptions, WorkFoundError, get_utc_now
from coil_assets.services.dagster_names import REASON_TAG, SYNC_TAG, DagsterNames
from coil_assets.services.runner import run_sync
from coil_assets.store.base import Store
from coil_assets.store.opening import open_store
from coil_assets.store.repositories.sync_states import load_state

type _Decision = dg.RunRequest | dg.SkipReason

_instances: dict[str, dg.DagsterInstance] = {}
# Ticks come in bursts. Reporting in turn keeps them from timing out on a SQLite event log.
_report_lock = Lock()


def build_trigger_definitions(
    coil_sync: CoilSyncResource,
    names: Mapping[str, DagsterNames],
    sources: Mapping[str, list[dg.AssetKey]],
    assets: dg.Definitions,
) -> dg.Definitions:
    configuration = coil_sync.get_configuration()
    jobs = {job.name: job for job in assets.jobs or ()}
    sensors, schedules = [], []
    for sync in configuration.syncs:
        trigger = SyncTrigger(coil_sync, names[sync.name], sources[sync.name])
        job_names = {trigger.names.get_job_name(full=full) for full in (False, True)}
        sensors.append(
            dg.SensorDefinition(
                name=trigger.names.sensor_name,
                evaluation_fn=trigger.evaluate_sensor,
                jobs=[jobs[name] for name in sorted(job_names)],
                minimum_interval_seconds=get_tick_interval(configuration, sync).seconds,
                default_status=dg.DefaultSensorStatus.RUNNING,
                description="The sync polls while this runs. Each tick reports what it did.",
            )
        )
        # Dagster reads fewer forms of cron than the sync does, which then runs without a schedule.
        with suppress(dg.DagsterInvalidDefinitionError):
            if cron := sync.settings.run_schedule.full_cron:
                schedules.append(
                    dg.ScheduleDefinition(
                        name=f"{trigger.names.stem}_full_sync",
                        job_name=trigger.names.get_job_name(full=True),
                        cron_schedule=cron,
                        execution_timezone=configuration.get_plant_zone(sync).key,
                        execution_fn=trigger.evaluate_schedule,
                        default_status=dg.DefaultScheduleStatus.RUNNING,
                    )
                )
    return dg.Definitions(sensors=sensors, schedules=schedules)


@dataclass(frozen=True)
class SyncTrigger:
    # Not a parameter of each tick: to inject a resource, Dagster opens its storage anew.
    coil_sync: CoilSyncResource
    names: DagsterNames
    sources: list[dg.AssetKey]

    def evaluate_sensor(self, context: dg.SensorEvaluationContext) -> dg.SensorResult:
        try:
            with open_store(self.coil_sync.get_home(), reuse_session=True) as store:
                return self._evaluate_tick(context, store)
        except CoilSyncError as error:
            return dg.SensorResult(skip_reason=f"It cannot run. {error}")
        except Exception as error:
            raise to_redacted_failure(error) from None

    def evaluate_schedule(self, context: dg.ScheduleEvaluationContext) -> _Decision:
        """Starts the run on the minute. If Dagster was down then, the next poll makes it up."""
        try:
            with open_store(self.coil_sync.get_home(), reuse_session=True) as store:
                return self._request_if_due(context.instance, store, only_full=True)
        except CoilSyncError as error:
            return dg.SkipReason(f"It cannot run. {error}")
        except Exception as error:
            raise to_redacted_failure(error) from None

    def _evaluate_tick(self, context: dg.SensorEvaluationContext, store: Store) -> dg.SensorResult:
        instance, (configuration, sync) = _get_shared_instance(context), self._get_sync()
        decision = (
            _describe_polling(configuration, sync, store)
            if is_run_by_poller(sync)
            else self._request_if_due(instance, store)
        )
        cursor = ReportCursor.model_validate_json(context.cursor or "{}")
        reporter = ExternalRunReporter(
            instance, configuration, store, sync, self.names, self.sources, cursor
        )
        # A target table may be slow to preview, so its sensor must not hold the lock.
        with _report_lock if writes_only_to_store(sync) else nullcontext():
            reporter.report_events(load_state(store, sync.name), get_utc_now())
        return dg.SensorResult(
            run_requests=[decision] if isinstance(decision, dg.RunRequest) else [],
            skip_reason=decision if isinstance(decision, dg.SkipReason) else None,
            cursor=cursor.model_dump_json(),
        )

    def _get_sync(self) -> tuple[Configuration, Sync]:
        configuration = self.coil_sync.get_configuration()
        return configuration, configuration.get_sync(self.names.sync)

    def _request_if_due(
        self, instance: dg.DagsterInstance, store: Store, *, only_full: bool = False
    ) -> _Decision:
        configuration, sync = self._get_sync()
        due = wait_if_due(instance, configuration, sync, self.names, store, only_full=only_full)
        if isinstance(due, dg.SkipReason):
            return due
        if due.is_full:
            return self._build_run_request("a full sync is due", full=True)
        if due.latest_run and not due.latest_run.is_success:
            return self._build_run_request("the last run did not succeed")
        return self._probe_source(configuration, sync, store)

    def _probe_source(self, configuration: Configuration, sync: Sync, store: Store) -> _Decision:
        """A run costs seconds before it does anything, so an idle poll does without one."""
        options = RunOptions(probe=ProbeLimits(), is_routine=True)
        try:
            report = run_sync(configuration, sync, store, options)
        except SyncBusyError:
            return dg.SkipReason(RUNNING_ELSEWHERE)
        except WorkFoundError as error:
            return self._build_run_request(str(error))
        except Exception:
            # The run meets the same failure without the probe's limits, and records it.
            return self._build_run_request("the sensor's own poll failed")
        return dg.SkipReason(
            " ".join([f"Polled: {report.format_summary()}.", *report.warning_messages])
        )

    def _build_run_request(self, reason: str, *, full: bool = False) -> dg.RunRequest:
        return dg.RunRequest(
            job_name=self.names.get_job_name(full=full),
            partition_key=self.names.partition,
            run_config={"ops": {self.names.op_name: {"config": SCHEDULED_OP_CONFIG}}},
            tags={SYNC_TAG: self.names.sync, REASON_TAG: reason},
        )


def _describe_polling(configuration: Configuration, sync: Sync, store: Store) -> dg.SkipReason:
    if store.is_leased(get_worker_lease_name(sync.name)):
        return dg.SkipReason("A run is under way.")
    state, sentences = load_state(store, sync.name), []
    if state.last_error:
        sentences = [f"The last attempt failed. {state.last_error}"]
    elif state.last_success_at:
        report = parse_report(sync.name, state.last_report)
        polled_at = state.last_success_at.astimezone(configuration.get_plant_zone(sync))
        sentences = [f"Polled at {polled_at:%T}: {report.format_summary()}."]
        sentences += report.warning_messages
    next_run = find_next_run(configuration, sync, state, get_utc_now())
    wait = explain_wait(configuration, sync, state, next_run)
    return dg.SkipReason(" ".join([*sentences, wait]) if next_run else wait)


def _get_shared_instance(context: dg.SensorEvaluationContext) -> dg.DagsterInstance:
    """`context.instance` opens Dagster's storage on every tick, which costs more than the rest."""
    if (reference := context.instance_ref) is None:
        return context.instance
    if (key := repr(reference)) not in _instances:
        _instances[key] = dg.DagsterInstance.from_ref(reference)
    return _instances[key]
