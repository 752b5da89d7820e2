"""For monitors: `/health` and Prometheus's `/metrics`."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily

from coil_assets.config.permissions import Permission
from coil_assets.reporting.scope import ReportScope
from coil_assets.services.status import Status, SyncStatus
from coil_assets.store.repositories.change_log_versions import get_latest_version
from coil_assets.web.request_context import Context, RequestContext, get_client_address

_SYNC_GAUGES: dict[str, tuple[str, Callable[[SyncStatus], float]]] = {
    "last_success_timestamp_seconds": (
        "When the last successful run started; 0 if there was none.",
        lambda status: status.last_success.timestamp() if status.last_success else 0,
    ),
    "last_run_seconds": ("How long it took.", lambda status: status.counts.get("seconds", 0)),
    "last_run_rows": ("How many rows it read.", lambda status: status.counts.get("read", 0)),
    "failing": ("1 if the last run failed.", lambda status: bool(status.last_error)),
    "overdue": ("1 if a run is overdue.", lambda status: status.overdue),
    "on_hold": ("1 if it is on hold.", lambda status: status.status is Status.ON_HOLD),
    "in_progress": ("1 if it is running.", lambda status: status.status is Status.IN_PROGRESS),
    "purge_held": ("1 if the purge guard is holding.", lambda status: status.purge_held),
    "rejected_rows": ("Rows that are currently rejected.", lambda status: status.rejects),
}
_STOCK_GAUGES = (
    ("active_coils", "coils", "Coils on hand."),
    ("remaining_feet", "length", "Feet on hand."),
    ("remaining_pounds", "weight", "Pounds on hand."),
)

open_router = APIRouter()
router = APIRouter()


@open_router.head("/health", include_in_schema=False)
@open_router.get("/health", name="health")
def check_health(request: Request) -> dict[str, str]:
    """Needs no key. 200 if the console can reach its store, else 503."""
    console = request.app.state.console
    console.rate_limits.limit_health_check(get_client_address(request))
    with console.borrow_store() as store:
        get_latest_version(store)
    return {"status": "ok"}


@router.get("/api/v1/syncs")
def list_syncs(context: Context) -> list[SyncStatus]:
    """The status of each sync that the key may read, as in `coil-sync status --json`."""
    return context.get_sync_statuses(Permission.READ)


@router.get("/metrics", name="metrics", response_class=PlainTextResponse)
def get_metrics(context: Context) -> Response:
    """Prometheus gauges for the syncs and inventories that the key may read."""
    return Response(generate_latest(_GaugeCollector(context)), media_type=CONTENT_TYPE_LATEST)


@dataclass(frozen=True)
class _GaugeCollector:
    context: RequestContext

    def collect(self) -> Iterator[GaugeMetricFamily]:
        statuses = self.context.get_sync_statuses(Permission.READ)
        for name, (description, measure_sync) in _SYNC_GAUGES.items():
            values = {status.name: measure_sync(status) for status in statuses}
            yield _build_gauge(name, description, "sync", values)
        yield from self._collect_stock_gauges()
        yield GaugeMetricFamily(
            "coil_sync_omitted_inventories",
            "Inventories that a configuration error withholds from this key.",
            len(self.context.withheld_inventories),
        )

    def _collect_stock_gauges(self) -> Iterator[GaugeMetricFamily]:
        """An inventory with coils, none of which has a measure, has no sample of it."""
        context, inventories = self.context, self.context.readable_inventories
        scope = ReportScope(
            context.configuration,
            context.store,
            inventories,
            context.now,
            shared_cache=context.console.result_cache,
        )
        with scope.read_snapshot():
            totals = scope.sum_stock(["inventory"])
        for name, column, description in _STOCK_GAUGES:
            values = dict.fromkeys(inventories, 0) | dict(
                totals.select("inventory", column).iter_rows()
            )
            known = {inventory: value for inventory, value in values.items() if value is not None}
            yield _build_gauge(name, description, "inventory", known)
        cache = context.console.stock_cache
        missing = {name: len(cache.get_missing_keys(context.store, name)) for name in inventories}
        yield _build_gauge(
            "missing_coils", "Active coils that the source lacks.", "inventory", missing
        )


def _build_gauge(
    name: str, description: str, label: str, values: Mapping[str, float]
) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"coil_sync_{name}", description, labels=[label])
    for label_value, value in values.items():
        gauge.add_metric([label_value], float(value))
    return gauge
