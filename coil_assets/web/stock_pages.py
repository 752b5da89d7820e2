"""The buyer's pages: the overview, materials, movements, and totals by location and age."""

from datetime import date, timedelta
from typing import Literal

import polars as pl
from fastapi import APIRouter, Depends, Response
from fastapi.responses import RedirectResponse

from coil_assets.pipeline.row_json import normalize_key
from coil_assets.reporting.coil_totals import compute_coil_totals
from coil_assets.reporting.materials import USE_DAYS, build_materials
from coil_assets.reporting.minimums import check_minimums
from coil_assets.reporting.movements import MOVEMENT_COLUMNS, build_movements
from coil_assets.reporting.orders import allocate_orders
from coil_assets.reporting.periods import read_daily_stock, read_daily_use
from coil_assets.reporting.quantities import StockMeasure, sum_known
from coil_assets.reporting.report import DAILY_USE_DAYS
from coil_assets.reporting.scope import ReportScope, cache_in_scope
from coil_assets.web.access import NotFoundError
from coil_assets.web.charts import render_stock_chart, render_use_chart
from coil_assets.web.parameters import PAGE_SIZE, Measure, Skip, Text, validate_page_parameters
from coil_assets.web.rendering import build_url, render_page
from coil_assets.web.request_context import Context, RequestContext

FORECAST_DAYS = 30
_MIN_OVERVIEW_ROWS, _MAX_OVERVIEW_ROWS = 5, 12
_STOCK_CHART_DAYS = 90
_MAX_ORDER_ROWS = 50
_MATERIAL_PAGE_COILS = 20
_URGENCY = ("runs_out_on", "days_of_cover", "material")

router = APIRouter(include_in_schema=False, dependencies=[Depends(validate_page_parameters)])


@router.get("/")
def show_overview(context: Context, inventory: Text = "", measure: Measure = None) -> Response:
    if context.get_syncs() and not (context.readable_inventories or context.withheld_inventories):
        return RedirectResponse("/automation", 303)
    scope = context.create_scope(inventory)
    freshness = context.get_freshness(scope.inventories)
    with scope.read_snapshot():
        materials = build_materials(scope, measure).sort(_URGENCY, nulls_last=True)
        measure = measure or scope.measures[0]
        days = _sum_use_by_day(scope, measure)
        stock, minimums = scope.sum_stock(["inventory"]), check_minimums(scope)
    at_risk = materials.filter(_is_at_risk(scope))
    upcoming = materials.filter(~_is_at_risk(scope)).drop_nulls("runs_out_on")
    upcoming = upcoming.head(max(_MIN_OVERVIEW_ROWS - at_risk.height, 0))
    cache = context.console.stock_cache
    return _render_scope_page(
        context,
        "overview.html",
        scope,
        inventory,
        measure,
        freshness=freshness,
        rows=pl.concat([at_risk.head(_MAX_OVERVIEW_ROWS), upcoming]).to_dicts(),
        at_risk_count=at_risk.height,
        material_count=materials.height,
        has_use=(materials["use_per_day"] > 0).any(),
        minimums=minimums,
        totals=_sum_columns(
            stock, "coils", measure, "value", f"{measure}_left_out", "value_left_out"
        ),
        week=_sum_columns(days.tail(7), "consumed", "at_close"),
        used_today=days["consumed"][-1],
        use_chart=render_use_chart(tuple(days.rows()), measure.get_unit(scope.system))
        if days["consumed"].abs().sum()
        else None,
        missing_count=sum(len(cache.get_missing_keys(context.store, n)) for n in scope.inventories),
        reject_count=context.lookup.count_rejects(scope.inventories),
    )


@router.get("/materials")
def show_materials(
    context: Context, inventory: Text = "", measure: Measure = None, q: Text = "", skip: Skip = 0
) -> Response:
    scope = context.create_scope(inventory)
    materials = build_materials(scope, measure)
    text = pl.concat_str("material", "description", separator="\n", ignore_nulls=True)
    matches = materials.filter(
        text.str.to_lowercase().str.contains(q.strip().lower(), literal=True)
    )
    matches = matches.sort(~_is_at_risk(scope), *_URGENCY, nulls_last=True)
    return _render_scope_page(
        context,
        "materials.html",
        scope,
        inventory,
        measure or scope.measures[0],
        query=q,
        rows=matches.slice(skip, PAGE_SIZE).to_dicts(),
        row_count=matches.height,
        columns=[column.name for column in materials if column.count()],
        skip=skip,
        take=PAGE_SIZE,
    )


@router.get("/material")
def show_material(
    context: Context, code: Text, inventory: Text = "", measure: Measure = None, skip: Skip = 0
) -> Response:
    scope, key = context.create_scope(inventory), normalize_key(code)
    is_material = pl.col("material").str.to_lowercase() == key
    with scope.read_snapshot():
        rows = build_materials(scope, measure, material_key=key).to_dicts()
        if not rows:
            raise NotFoundError(f"This key opens no stock of a material named '{code}'.")
        [material] = rows
        measure = next(m for m in StockMeasure if m.get_unit(scope.system) == material["unit"])
        days = read_daily_stock(scope, key, measure, _STOCK_CHART_DAYS)
        orders = allocate_orders(scope, measure).filter(is_material)
    coils = context.lookup.list_oldest_coils(
        context.console.stock_cache, scope.inventories, key, skip=skip, take=_MATERIAL_PAGE_COILS
    )
    use_days = days.select("day", "consumed", "at_close").tail(USE_DAYS)
    by_inventory = scope.sum_stock(["inventory"], scope.balances.filter(is_material))
    return _render_scope_page(
        context,
        "material.html",
        scope,
        inventory,
        measure,
        material=material,
        details=next(iter(scope.catalog.filter(is_material).sort("inventory").to_dicts()), {}),
        by_inventory=by_inventory.sort("inventory").select("inventory", measure).rows(),
        stock_chart=render_stock_chart(
            tuple(days.select("day", "on_hand").rows()),
            material["unit"],
            material["use_per_day"],
            material["minimum"],
        )
        if days["on_hand"].count()
        else None,
        use_chart=render_use_chart(tuple(use_days.rows()), material["unit"], width=560)
        if use_days["consumed"].abs().sum()
        else None,
        orders=orders.head(_MAX_ORDER_ROWS).to_dicts(),
        order_count=orders.height,
        coils=coils,
        quantity_columns=[
            m.coil_column
            for m in StockMeasure
            if any(coil[m.coil_column] is not None for coil in coils)
        ],
        skip=skip,
        take=_MATERIAL_PAGE_COILS,
    )


@router.get("/movements")
def show_movements(
    context: Context,
    inventory: Text = "",
    measure: Measure = None,
    since: Text = "",
    until: Text = "",
    skip: Skip = 0,
) -> Response:
    """The current month by default."""
    scope = context.create_scope(inventory)
    if not (since or until):
        since, until = _get_month_range(scope.today)
    movements = build_movements(scope, since, until, measure)
    quantity_columns = [*MOVEMENT_COLUMNS, "consumed_at_close"]
    last_month = scope.today.replace(day=1) - timedelta(days=1)
    return _render_scope_page(
        context,
        "movements.html",
        scope,
        inventory,
        measure or scope.measures[0],
        since=since,
        until=until,
        months={f"{day:%B}": _get_month_range(day) for day in (last_month, scope.today)},
        rows=movements.slice(skip, PAGE_SIZE).to_dicts(),
        row_count=movements.height,
        totals=_sum_columns(movements, *quantity_columns, "value", "left_out", "value_left_out"),
        decimals=_count_decimals(movements.select(quantity_columns)),
        skip=skip,
        take=PAGE_SIZE,
    )


@router.get("/totals")
def show_totals(
    context: Context,
    by: Literal["material", "location", "age"] = "location",
    inventory: Text = "",
    skip: Skip = 0,
) -> Response:
    if by == "material":
        return RedirectResponse(build_url("/materials", inventory=inventory), 303)
    scope = context.create_scope(inventory)
    with scope.read_snapshot():
        catalog, measure, shared_results = scope.catalog, scope.measures[0], scope.results

    def compute_totals() -> pl.DataFrame:
        totals = compute_coil_totals(scope, context.console.stock_cache, {}, catalog)
        return totals.locations if by == "location" else totals.ages

    # The index is read after the snapshot, so it includes the commit that the results are for.
    # Ages change at each inventory's own midnight, which `scope.today` does not follow.
    dates = [scope.now.astimezone(zone).date() for zone in scope.zones.values()]
    totals = shared_results.get_result((show_totals, by, *dates), compute_totals)
    return _render_scope_page(
        context,
        "totals.html",
        scope,
        inventory,
        measure,
        by=by,
        totals=totals,
        skip=skip,
        take=PAGE_SIZE,
    )


def _render_scope_page(
    context: RequestContext,
    template: str,
    scope: ReportScope,
    inventory: str,
    measure: StockMeasure,
    **values: object,
) -> Response:
    if "freshness" not in values:
        values["freshness"] = context.get_freshness(scope.inventories)
    return render_page(
        context,
        template,
        scope=scope,
        inventory=inventory,
        measure=measure,
        unit=measure.get_unit(scope.system),
        warnings=context.get_omissions(inventory),
        forecast_days=FORECAST_DAYS,
        **values,
    )


def _is_at_risk(scope: ReportScope) -> pl.Expr:
    runs_out = pl.col("runs_out_on") <= scope.today + timedelta(days=FORECAST_DAYS)
    return (runs_out | (pl.col("shortfall") > 0) | pl.col("is_under_minimum")).fill_null(False)


@cache_in_scope
def _sum_use_by_day(scope: ReportScope, measure: StockMeasure) -> pl.DataFrame:
    """`day`, `consumed` and its part `at_close`, with no day left out."""
    totals = (
        read_daily_use(scope, DAILY_USE_DAYS)
        .group_by("day")
        .agg(consumed=pl.sum(measure), at_close=pl.col(measure).filter("is_at_close").sum())
    )
    first_day = scope.today - timedelta(days=DAILY_USE_DAYS - 1)
    days = pl.select(day=pl.date_range(first_day, scope.today))
    return days.join(totals, on="day", how="left", maintain_order="left").fill_null(0)


def _sum_columns(frame: pl.DataFrame, *names: str) -> dict[str, float | None]:
    return frame.select(map(sum_known, names)).row(0, named=True)


def _get_month_range(day: date) -> tuple[str, str]:
    next_month = (day.replace(day=28) + timedelta(days=4)).replace(day=1)
    return str(day.replace(day=1)), str(next_month - timedelta(days=1))


def _count_decimals(quantities: pl.DataFrame) -> int:
    """The fewest, up to two, that show every quantity exactly."""
    for decimals in range(2):
        if quantities.equals(quantities.select(pl.all().round(decimals))):
            return decimals
    return 2
