"""Open orders, in the sequence in which they draw on their inventory's stock."""

import polars as pl

from coil_assets.entities.orders import ORDER
from coil_assets.reporting.catalog import CATALOG_KEYS, MATERIAL_KEY
from coil_assets.reporting.quantities import DECIMALS, StockMeasure
from coil_assets.reporting.scope import ReportScope, cache_in_scope
from coil_assets.store.repositories.materials import fetch_open_orders

_SCHEMA = {name: dtype for name, dtype in ORDER.public_schema.items() if name != "attributes"}


@cache_in_scope
def allocate_orders(scope: ReportScope, measure: StockMeasure) -> pl.DataFrame:
    """The earliest due first, each with `required`, and `shortfall`: the part that stock lacks.

    `demand` is `required`, or null for an order on hold. An unknown quantity is null.
    """
    inventories = scope.inventories if scope.includes_orders else []
    stock = scope.sum_stock(CATALOG_KEYS).lazy().select(*CATALOG_KEYS, "coils", on_hand=measure)
    on_hand = pl.when(pl.col("coils").is_null()).then(0.0).otherwise(pl.col("on_hand").clip(0))
    required = measure.derive_quantity(pl.col("required_ft"), pl.col("required_lb"), scope.system)
    uncovered = pl.col("demand").cum_sum().over(CATALOG_KEYS) - on_hand
    return (
        fetch_open_orders(scope.store, _SCHEMA, inventories)
        .lazy()
        .with_columns(MATERIAL_KEY, pl.col("on_hold").fill_null(False))
        .join(scope.catalog.lazy().select(*CATALOG_KEYS, "lb_per_ft"), on=CATALOG_KEYS, how="left")
        .join(stock, on=CATALOG_KEYS, how="left")
        .sort("due_date", "sequence", "order_id", "pcode", nulls_last=True)
        .with_columns(required=required.round(DECIMALS))
        .with_columns(demand=pl.when(~pl.col("on_hold")).then(pl.col("required").clip(0)))
        .with_columns(shortfall=uncovered.clip(0, pl.col("demand")).round(DECIMALS))
        .collect()
    )
