"""`coils`, `history` and `rejects`: lists from the store."""

from contextlib import closing
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from coil_assets.cli.formats import Format, FormatOption, Listing, OutputOption, resolve_format
from coil_assets.cli.options import HomeOption, UnitsOption, open_home
from coil_assets.cli.terminal import print_diagnostic

if TYPE_CHECKING:
    from coil_assets.config.configuration import Configuration
    from coil_assets.store.base import Store

app = typer.Typer()

_TIME_HELP = "A date, a time (the plant's, unless it ends in Z) or an age such as 6h."
Since = Annotated[str | None, typer.Option(metavar="TIME", help=_TIME_HELP)]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="A date includes that whole day.")]
AsOf = Annotated[
    str | None, typer.Option(metavar="TIME", help="As it stood then; a date means its end.")
]
SyncNames = Annotated[
    list[str] | None, typer.Option("--sync", metavar="NAME", help="Only this sync. Repeatable.")
]
InventoryNames = Annotated[
    list[str] | None,
    typer.Option("--inventory", metavar="NAME", help="Only this inventory. Repeatable."),
]


@app.command("coils")
def list_coils(
    include_complete: Annotated[bool, typer.Option("--all", help="Expired coils too.")] = False,
    material: Annotated[list[str] | None, typer.Option(help="Only this material code.")] = None,
    location: Annotated[list[str] | None, typer.Option(help="Only this store location.")] = None,
    heat: Annotated[list[str] | None, typer.Option(help="Only this heat number.")] = None,
    text: Annotated[
        str,
        typer.Option("--search", help="Part of an id, heat, order, vendor, grade or attribute."),
    ] = "",
    inventory_names: InventoryNames = None,
    as_of: AsOf = None,
    units: UnitsOption = "imperial",
    output_format: FormatOption = None,
    output: OutputOption = None,
    home: HomeOption = None,
) -> None:
    """List active coils. Repeat a filter to match any of its values."""
    import polars as pl

    from coil_assets.config.units import UnitSystem
    from coil_assets.entities.coils.entity import COIL
    from coil_assets.entities.column_types import TEXT
    from coil_assets.entities.units import get_display_name
    from coil_assets.pipeline.run import get_utc_now
    from coil_assets.reporting.as_of import resolve_as_of
    from coil_assets.reporting.coil_export import CoilExport, list_quantity_columns
    from coil_assets.reporting.coil_listing import CoilListing
    from coil_assets.reporting.search import Search
    from coil_assets.reporting.time_zones import build_time_zone_column

    values = {"material": material, "store_location": location, "heat_number": heat}
    search = Search(
        text, {name: texts for name, texts in values.items() if texts}, include_complete
    )
    with open_home(home, create=False) as (configuration, store):
        inventories, now = resolve_inventories(configuration, store, inventory_names), get_utc_now()
        timestamps = {}
        if as_of is not None:
            timestamps = resolve_as_of(configuration, store, inventories, as_of, now)
        listing = CoilListing(store, inventories, search, timestamps)
        columns = ["inventory"] if len(inventories) > 1 else []
        system, output_format = UnitSystem(units), resolve_format(output_format, output)
        quantities = [
            get_display_name(name, system) for name in list_quantity_columns(store, inventories)
        ]
        columns += ["coil_id", "material", *quantities, "store_location", "heat_number"]
        columns += ["marked_complete", "date_out"] if include_complete else ["date_in"]
        export = CoilExport.create(store, inventories, system, is_json=output_format is Format.JSON)
        with closing(listing.iter_pages()) as coil_pages:
            schema, pages = COIL.public_schema, coil_pages
            if output_format is Format.XLSX:
                time_zone = build_time_zone_column(configuration, inventories)
                schema = pl.Schema({**COIL.public_schema, "time_zone": TEXT})
                pages = (page.with_columns(time_zone) for page in coil_pages)
            pages = (export.convert_page(page) for page in pages)
            if output_format is Format.TABLE:
                pages = (page.with_columns(pl.col(quantities).round(4)) for page in pages)
            schema, columns = export.convert_schema(schema), [*columns, "missing_since"]
            Listing(schema, pages, columns, export.json_columns).write_output(output_format, output)
        print_stalled_inventories(configuration, store, inventories)
    if any(timestamp > now for timestamp in timestamps.values()):
        print_diagnostic(f"{as_of} is not over yet, so this list can still change.")
    if listing.hidden_count:
        print_diagnostic(f"Complete coils that also match: {listing.hidden_count:,}. Add --all.")


@app.command("history")
def list_history(
    key: Annotated[str | None, typer.Argument(metavar="[KEY]", help="Such as a coil's id.")] = None,
    sync_names: SyncNames = None,
    tables: Annotated[
        list[str] | None,
        typer.Option("--table", metavar="NAME", help="Only this target table. Repeatable."),
    ] = None,
    since: Since = None,
    until: Until = None,
    units: UnitsOption = "imperial",
    output_format: FormatOption = None,
    output: OutputOption = None,
    home: HomeOption = None,
) -> None:
    """List logged changes, oldest first."""
    from coil_assets.config.table_sync import TableSyncSettings
    from coil_assets.config.units import UnitSystem
    from coil_assets.entities.history import LogFilter, read_log
    from coil_assets.reporting.log_listing import (
        JSON_COLUMNS,
        LOG_LISTING_SCHEMA,
        iter_log_listing,
    )

    with (
        open_home(home, create=False) as (configuration, store),
        store.begin_transaction(read_only=True),
    ):
        syncs = _resolve_syncs(configuration, store, sync_names)
        start, end = _parse_time_range(configuration, syncs, since, until)
        log_filter = LogFilter(key, syncs or None, since=start, until=end, tables=tables)
        pages = iter_log_listing(read_log(store, log_filter, page_rows=20_000), UnitSystem(units))
        columns = ["time", "action", "sync", "key", "reason", "diff"]
        settings = (s.settings for s in configuration.syncs if not syncs or s.name in syncs)
        if any(isinstance(entry, TableSyncSettings) and entry.tables for entry in settings):
            columns.insert(columns.index("key"), "table")
        listing = Listing(LOG_LISTING_SCHEMA, pages, columns, JSON_COLUMNS)
        listing.write_output(output_format, output)


@app.command("rejects")
def list_rejected_rows(
    sync_names: SyncNames = None,
    since: Since = None,
    until: Until = None,
    output_format: FormatOption = None,
    output: OutputOption = None,
    home: HomeOption = None,
) -> None:
    """List the rejected rows, with their reasons."""
    from coil_assets.services.inventories import list_unloadable_syncs
    from coil_assets.store.repositories.rejects import get_listing_schema, list_rejects

    with open_home(home, create=False) as (configuration, store):
        syncs = _resolve_syncs(configuration, store, sync_names) or [
            *(sync.name for sync in configuration.syncs),
            *(state.name for state in list_unloadable_syncs(configuration, store)),
        ]
        pages = list_rejects(store, syncs, *_parse_time_range(configuration, syncs, since, until))
        schema = get_listing_schema()
        Listing(schema, pages, list(schema), ["values"]).write_output(output_format, output)


def resolve_inventories(
    configuration: Configuration, store: Store, names: list[str] | None
) -> list[str]:
    """The inventories that `--inventory` names or, by default, all attached ones."""
    from coil_assets.services.inventories import list_attached_inventories, resolve_inventory_name

    if not names:
        return list_attached_inventories(configuration, store)
    return sorted({resolve_inventory_name(configuration, store, name) for name in names})


def print_stalled_inventories(
    configuration: Configuration, store: Store, inventories: list[str]
) -> None:
    from coil_assets.services.inventories import list_stalled_inventories

    for inventory in sorted(list_stalled_inventories(configuration, store) & set(inventories)):
        print_diagnostic(
            f"Warning: {inventory} may be out of date, because its configuration has an error. "
            "Run 'coil-sync check'."
        )


def _resolve_syncs(
    configuration: Configuration, store: Store, names: list[str] | None
) -> list[str]:
    """A sync that is removed, or whose entry has an error, is found by its stored name."""
    from coil_assets.store.repositories.sync_states import load_states

    states = load_states(store)
    return [
        name if name in states else configuration.get_sync(name).name
        for name in filter(None, names or ())
    ]


def _parse_time_range(
    configuration: Configuration, sync_names: list[str], since: str | None, until: str | None
) -> tuple[datetime | None, datetime | None]:
    """Parse in the zone of the named syncs, or of all. If they differ, print the zone used."""
    from coil_assets.config.timestamps import parse_timestamp
    from coil_assets.pipeline.run import get_utc_now
    from coil_assets.reporting.time_zones import get_common_zone

    syncs = [sync for sync in configuration.syncs if not sync_names or sync.name in sync_names]
    zone, now = get_common_zone(configuration, syncs), get_utc_now()
    start, end = (
        None if text is None else parse_timestamp(text, zone, now, day_ends=day_ends)
        for text, day_ends in ((since, False), (until, True))
    )
    other_zones = {configuration.get_plant_zone(sync) for sync in syncs} - {zone}
    if any(
        parse_timestamp(text, other_zone, now) != parse_timestamp(text, zone, now)
        for text in filter(None, (since, until))
        for other_zone in other_zones
    ):
        print_diagnostic(f"Times are read in {zone.key}. --sync selects another plant's zone.")
    return start, end
