"""Shows on the assets what a sync did outside a Dagster run: in the poller, or from a command."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any

import dagster as dg

# The public `AssetCheckEvaluation` takes this type, which Dagster does not export.
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData,
)
from pydantic import BaseModel

from coil_assets.config.configuration import Configuration, Sync
from coil_assets.defs.asset_keys import COIL_ASSETS, get_freshness_asset_key
from coil_assets.defs.event_log import delete_runless_check_results
from coil_assets.defs.freshness import is_heartbeat_due
from coil_assets.defs.outcomes import Outcome, fetch_latest_materialization, is_materialized
from coil_assets.defs.runs import get_worker_lease_name, list_runs
from coil_assets.pipeline.report import Report, get_stored_counts, parse_stored_warnings
from coil_assets.services.dagster_names import DagsterNames
from coil_assets.services.due import MAX_CLOCK_SKEW, is_in_future
from coil_assets.store.base import Row, Store
from coil_assets.store.repositories.run_records import fetch_latest_success, list_successes
from coil_assets.store.repositories.status_queries import count_rejects_by_reasons
from coil_assets.store.repositories.sync_states import SyncState

type _AssetEvent = dg.AssetMaterialization | dg.AssetCheckEvaluation

_EPOCH = datetime.fromtimestamp(0, UTC)
_SUMMED_COUNTS = ("inserted", "updated", "expired", "reactivated", "deleted")


class ReportCursor(BaseModel):
    """What Dagster has been told. It is the sensor's cursor, so it is lost with the events."""

    # The start of the latest run that is accounted for.
    run_started_at: datetime | None = None
    heartbeat_at: datetime | None = None
    # The number of rejects, and whether a purge is held.
    check_state: tuple[int, bool] | None = None


def parse_report(name: str, stored_report: dict[str, Any]) -> Report:
    names = {field.name for field in fields(Report)}
    counts = {k: v for k, v in get_stored_counts(stored_report).items() if k in names}
    return Report(
        name,
        **counts,
        purge_held=stored_report.get("purge_held", False),
        warnings=parse_stored_warnings(stored_report),
    )


@dataclass
class ExternalRunReporter:
    instance: dg.DagsterInstance
    configuration: Configuration
    store: Store
    sync: Sync
    names: DagsterNames
    sources: list[dg.AssetKey]
    # Updated by `report_events`.
    cursor: ReportCursor

    def report_events(self, state: SyncState, now: datetime) -> None:
        """Each is stored at once, since a check result must name the materialization it is for."""
        for event in self._iter_events(state, now):
            self.instance.report_runless_asset_event(event)

    def _iter_events(self, state: SyncState, now: datetime) -> Iterator[_AssetEvent]:
        # A Dagster run that has committed has yet to report that.
        if not state.last_success_at or self.store.is_leased(get_worker_lease_name(state.name)):
            return
        yield from self._iter_run_events(state, now)
        if is_heartbeat_due(self.sync.settings.run_schedule, state, self.cursor.heartbeat_at, now):
            self.cursor.heartbeat_at = now
            yield dg.AssetMaterialization(
                get_freshness_asset_key(self.names),
                metadata={"polled_at": dg.MetadataValue.timestamp(state.last_success_at)},
            )

    def _iter_run_events(self, state: SyncState, now: datetime) -> Iterator[_AssetEvent]:
        previous = self.cursor.run_started_at
        is_first = previous is None and not is_materialized(self.instance, self.names)
        records = self._list_new_records(now)
        external = records if is_first else self._drop_dagster_runs(records)
        report = self._merge_reports(state, external)
        outcome = Outcome(
            self.configuration,
            self.store,
            self.sync,
            self.names,
            self.sources,
            report,
            run_id=external[-1]["id"] if external else "",
            changed_since=None if is_first or not external else external[0]["started_at"],
        )
        if is_first or external:
            for key, metadata in outcome.build_own_metadata().items():
                yield dg.AssetMaterialization(key, None, metadata, self.names.partition)
            yield from outcome.build_downstream_materializations()
        reject_count = sum(count_rejects_by_reasons(self.store, self.sync.name).values())
        check_state = (reject_count, report.purge_held)
        if is_first or external or check_state != self.cursor.check_state:
            if self.names.partition:
                delete_runless_check_results(self.instance, list(COIL_ASSETS), self.names.partition)
            yield from map(self._to_evaluation, outcome.evaluate_checks())
        self.cursor.check_state = check_state

    def _list_new_records(self, now: datetime) -> list[Row]:
        """Advances the cursor. Records that a wrong clock dated in the future are passed over."""
        after, until = self.cursor.run_started_at, now + MAX_CLOCK_SKEW
        if after is None or is_in_future(after, now):
            latest = fetch_latest_success(self.store, self.sync.name, until)
            records, after = [latest] if latest else [], _EPOCH
        else:
            records = list_successes(self.store, self.sync.name, after, until)
        self.cursor.run_started_at = records[-1]["started_at"] if records else after
        return records

    def _drop_dagster_runs(self, records: list[Row]) -> list[Row]:
        """A run that failed after its commit has reported nothing, so it is kept."""
        if not records:
            return []
        run_ids = [record["id"] for record in records]
        runs = list_runs(self.instance, dg.RunsFilter(run_ids=run_ids))
        reported = {run.run_id for run in runs if not run.is_failure_or_canceled}
        return [record for record in records if record["id"] not in reported]

    def _merge_reports(self, state: SyncState, records: list[Row]) -> Report:
        """The changes of all `records`, with the warnings and the purge hold as they are now."""
        current = parse_report(self.sync.name, state.last_report)
        if not records:
            return current
        *earlier, report = (parse_report(current.name, json.loads(r["report"])) for r in records)
        for other in earlier:
            counts = {name: getattr(other, name) for name in _SUMMED_COUNTS}
            report.add_counts(counts | other.details)
        report.purge_held = current.purge_held
        report.add_warnings(current.warnings)
        return report

    def _to_evaluation(self, result: dg.AssetCheckResult) -> dg.AssetCheckEvaluation:
        assert result.asset_key is not None
        return dg.AssetCheckEvaluation(
            result.asset_key,
            str(result.check_name),
            result.passed,
            result.metadata,
            self._find_check_target(result.asset_key),
            severity=result.severity,
            partition=self.names.partition,
        )

    def _find_check_target(
        self, key: dg.AssetKey
    ) -> AssetCheckEvaluationTargetMaterializationData | None:
        if record := fetch_latest_materialization(self.instance, key, self.names.partition):
            return AssetCheckEvaluationTargetMaterializationData(
                storage_id=record.storage_id, run_id=record.run_id, timestamp=record.timestamp
            )
        return None
