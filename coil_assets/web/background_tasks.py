"""The console's periodic tasks."""

from datetime import datetime

from coil_assets.alerts.background_tasks import TaskSource
from coil_assets.alerts.monitor import Monitor
from coil_assets.services.inventories import list_attached_inventories
from coil_assets.web.console import Console


def build_background_tasks(console: Console) -> TaskSource:
    def refresh_stock_cache(_: datetime) -> None:
        with console.borrow_store() as store:
            inventories = list_attached_inventories(console.get_configuration(), store)
            console.stock_cache.preload_inventories(store, inventories)

    monitor = Monitor(console.get_configuration, console.borrow_store)
    return lambda: {"Totals": refresh_stock_cache, **monitor.get_tasks()}
