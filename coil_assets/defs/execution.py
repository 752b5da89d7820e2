"""Runs one sync inside a Dagster step."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from logging.handlers import BufferingHandler
from pathlib import Path
from time import monotonic
from typing import NoReturn

import dagster as dg
from pydantic import Field

from coil_assets.config.configuration import Configuration, Sync
from coil_assets.defs.asset_keys import RAW_PAGES
from coil_assets.defs.checks import REQUIRED_COLUMNS
from coil_assets.defs.failures import report_failures
from coil_assets.defs.outcomes import Outcome, has_changes, is_materialized
from coil_assets.defs.resource import CoilSyncResource
from coil_assets.defs.runs import get_launch_time, get_worker_lease_name, has_previous_run_failed
from coil_assets.errors import ConfigError, ResultColumnsError, SyncBusyError
from coil_assets.pipeline.report import Report
from coil_assets.pipeline.run import ProbeLimits, RunOptions, RunStoppedError, get_utc_now
from coil_assets.retry import RetryPolicy, call_with_retry
from coil_assets.services.dagster_names import (
    ATTEMPT_CHECKED_TAG,
    POLL_JOB,
    SYNC_TAG,
    DagsterNames,
)
from coil_assets.services.holds import is_held_after, is_on_hold
from coil_assets.services.runner import run_sync
from coil_assets.services.shutdown import STOP_FILE_VARIABLE, GracefulShutdown, ShutdownTimeoutError
from coil_assets.store.base import Store
from coil_assets.store.opening import open_store

type StepEvents = Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]

_PROGRESS_SECONDS = 15
_LOG_LINES_PER_EVENT = 1000
# A poll outside a run may hold the lease briefly.
_LEASE_RETRY_POLICY = RetryPolicy(
    max_attempts=int(ProbeLimits().seconds * 2),
    initial_delay_seconds=1,
    max_delay_seconds=1,
    is_retryable=lambda error: isinstance(error, SyncBusyError),
)


class SyncRunConfig(dg.Config):
    full: bool | None = Field(
        default=None,
        description="Read everything, even if that is not due. Unless set, any launch does but "
        f"those of {POLL_JOB} and sync_<name>.",
    )
    confirm_purge: bool = Field(
        default=False, description="With full: the rows that a held purge misses are really gone."
    )
    confirmed_count: int | None = Field(
        default=None, description="With confirm_purge: confirm only a hold of this many rows."
    )
    cancel_if_on_hold: bool = Field(
        default=False,
        description="Cancel the run if the sync is on hold when it starts. Otherwise, only a hold "
        "that was set after the launch cancels it.",
    )
    scheduled: bool = Field(default=False, description="Set by sensors and schedules.")


class _SyncOnHoldError(Exception):
    """The sync was put on hold while its run was queued."""


def execute_step(
    context: dg.AssetExecutionContext,
    config: SyncRunConfig,
    coil_sync: CoilSyncResource,
    names: DagsterNames,
    sources: list[dg.AssetKey],
) -> StepEvents:
    # Dagster warns of this whenever two plants finish together: it compares across partitions.
    context.log.addFilter(lambda record: not str(record.msg).startswith("Data version mismatch"))
    with report_failures():
        context.instance.add_run_tags(context.run.run_id, {SYNC_TAG: names.sync})
        configuration = coil_sync.get_configuration()
        with (
            coil_sync.open_store() as store,
            store.acquire_lease(get_worker_lease_name(names.sync)),
        ):
            sync = configuration.get_sync(names.sync)
            yield from _Step(context, config, configuration, sync, names, store).execute(sources)


@dataclass(frozen=True)
class _Step:
    context: dg.AssetExecutionContext
    config: SyncRunConfig
    configuration: Configuration
    sync: Sync
    names: DagsterNames
    store: Store

    def execute(self, sources: list[dg.AssetKey]) -> StepEvents:
        started_at = get_utc_now()
        try:
            report = self._run_sync()
        except ResultColumnsError as error:
            if self.names.partition:
                yield dg.AssetCheckResult(
                    asset_key=RAW_PAGES,
                    check_name=REQUIRED_COLUMNS,
                    passed=False,
                    metadata={"problem": str(error)},
                )
            raise
        is_routine = self._is_routine_poll()
        outcome = Outcome(
            self.configuration,
            self.store,
            self.sync,
            self.names,
            sources,
            report,
            self.context.run.run_id,
            changed_since=started_at if is_routine else None,
        )
        # A materialization would set off the automation conditions downstream.
        if has_changes(report) or not is_routine:
            for key, metadata in outcome.build_own_metadata().items():
                yield dg.MaterializeResult(asset_key=key, metadata=metadata)
            for materialization in outcome.build_downstream_materializations():
                self.context.op_execution_context.log_event(materialization)
        yield from self._evaluate_declared_checks(outcome)

    def _is_routine_poll(self) -> bool:
        """False if the assets are missing or failed, which only a materialization ends."""
        instance = self.context.instance
        return (
            (self.config.scheduled or self.context.job_name == POLL_JOB)
            and is_materialized(instance, self.names)
            and not has_previous_run_failed(instance, self.names, self.context.run.run_id)
        )

    def _evaluate_declared_checks(self, outcome: Outcome) -> Iterator[dg.AssetCheckResult]:
        """The coil assets declare the checks of every plant's model, and each needs a result."""
        results = {
            (check.asset_key, check.check_name): check for check in outcome.evaluate_checks()
        }
        for spec in self.context.assets_def.check_specs:
            yield results.get((spec.asset_key, spec.name)) or dg.AssetCheckResult(
                asset_key=spec.asset_key,
                check_name=spec.name,
                passed=True,
                description=f"The model of {self.sync.name} does not have this check.",
            )

    def _run_sync(self) -> Report:
        config, full = self.config, self.config.full
        if full is None:
            # Not a job's default config, which the asset graph and `dagster job execute` omit.
            full = self.context.job_name != self.names.get_job_name(full=False)
            full &= self.sync.settings.reads_snapshots
        if config.confirm_purge and not full:
            raise ConfigError("confirm_purge needs full, because only a full sync can purge.")
        stop_file = os.environ.get(STOP_FILE_VARIABLE)
        shutdown = GracefulShutdown(self.context.log.info, Path(stop_file) if stop_file else None)
        options = RunOptions(
            full=full,
            confirm_purge=config.confirm_purge,
            confirmed_count=config.confirmed_count,
            is_routine=config.scheduled,
            run_id=self.context.run.run_id,
            stop_requested=shutdown.stop_requested,
            progress=_ProgressLogger(self.context.log, self.sync.name),
        )

        def attempt_run() -> Report:
            # Its own connection: the step closes `self.store` if the shutdown times out.
            with open_store(self.configuration.home) as store:
                if self._is_canceled_by_hold(store):
                    raise _SyncOnHoldError
                return run_sync(self.configuration, self.sync, store, options)

        try:
            with _forward_logs(self.context.log):
                report = shutdown.run_function(
                    lambda: call_with_retry(attempt_run, _LEASE_RETRY_POLICY)
                )
        except _SyncOnHoldError:
            self.context.instance.add_run_tags(
                self.context.run.run_id, {ATTEMPT_CHECKED_TAG: "true"}
            )
            self._cancel_run(f"{self.sync.name} was put on hold, so it did not run.")
        except RunStoppedError as error:
            self._cancel_run(str(error))
        except ShutdownTimeoutError:
            self._cancel_run(f"{self.sync.name} did not stop in time, and was aborted.")
        self.context.log.info(f"{report.name}: {report.mode} sync: {report.format_summary()}")
        for warning in report.warnings:
            self.context.log.warning(f"{report.name}: {warning}")
        return report

    def _is_canceled_by_hold(self, store: Store) -> bool:
        if not is_on_hold(store, self.sync):
            return False
        launched_at = get_launch_time(self.context.instance, self.context.run.run_id)
        return self.config.cancel_if_on_hold or is_held_after(store, self.sync, launched_at)

    def _cancel_run(self, message: str) -> NoReturn:
        # No public API lets a step cancel its own run.
        self.context.instance.report_run_canceling(self.context.run, message)
        raise dg.DagsterExecutionInterruptedError(message) from None


class _ProgressLogger:
    def __init__(self, log: logging.Logger, name: str) -> None:
        self._log, self._name = log, name
        self._last_log_time = monotonic()

    def __call__(self, stage: str, rows: int) -> None:
        if monotonic() - self._last_log_time > _PROGRESS_SECONDS:
            self._log.info(f"{self._name}: {stage}, {rows:,} rows")
            self._last_log_time = monotonic()


class _BatchingLogHandler(BufferingHandler):
    """Each Dagster event is a commit, and a purge logs up to a thousand lines."""

    def __init__(self, log: logging.Logger) -> None:
        super().__init__(_LOG_LINES_PER_EVENT)
        self._log = log

    def flush(self) -> None:
        if self.buffer:
            level = max(record.levelno for record in self.buffer)
            self._log.log(level, "\n".join(record.getMessage() for record in self.buffer))
        super().flush()


@contextmanager
def _forward_logs(log: logging.Logger) -> Iterator[None]:
    package_logger, handler = logging.getLogger("coil_assets"), _BatchingLogHandler(log)
    package_logger.setLevel(logging.INFO)
    package_logger.addHandler(handler)
    try:
        yield
    finally:
        package_logger.removeHandler(handler)
        handler.close()
