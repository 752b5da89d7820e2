"""`PollingListener`: a topic's events into a table or a coil inventory."""

from functools import partial
from hashlib import sha256

import polars as pl

from coil_assets.config.listener import ListenerSettings
from coil_assets.config.table_sync import TableSyncSettings
from coil_assets.databases.result_columns import match_columns
from coil_assets.databases.sql.table_names import split_table_name, unquote_name
from coil_assets.databases.tables.catalog import find_table
from coil_assets.destinations.entity.inventory import InventoryDestination
from coil_assets.destinations.table.destination import TableDestination
from coil_assets.destinations.table.log_entries import format_row_keys
from coil_assets.destinations.table.validator import TableValidator
from coil_assets.entities.coils.entity import COIL
from coil_assets.entities.validator import EntityValidator
from coil_assets.pipeline.context import RunContext
from coil_assets.pipeline.events import EventPipeline
from coil_assets.pipeline.protocols import Pipeline
from coil_assets.pipeline.reject_list import RejectList
from coil_assets.sources.topic.source import TopicSource
from coil_assets.sources.topic.target import EventTarget
from coil_assets.store.repositories.row_writes import fetch_coil_writes, fetch_logged_writes


def build_pipeline(run: RunContext, settings: ListenerSettings) -> Pipeline:
    if inventory := settings.target.inventory:
        return _build_inventory_pipeline(run, settings, inventory)
    return _build_table_pipeline(run, settings)


def _build_inventory_pipeline(
    run: RunContext, settings: ListenerSettings, inventory: str
) -> Pipeline:
    plant = run.configuration.get_connection(settings.external_connection_id).settings
    # The source has renamed the columns already.
    mappings = {name: name for name in settings.column_mappings.values()}
    create_validator = partial(
        EntityValidator,
        COIL,
        settings.model_copy(update={"column_mappings": mappings}),
        inventory=inventory,
        plant_code=plant.plant_code,
        zone=plant.plant_zone,
        home=run.configuration.home.path,
    )

    def format_keys(rows: pl.DataFrame) -> pl.Series:
        validator = create_validator()
        return validator.normalize_keys(validator.select_columns(rows)).to_series()

    validator = create_validator()
    # When it changes, each coil's latest event is applied again.
    signature = (
        repr((inventory, *validator.signature_fields)) if validator.signature_fields else inventory
    )
    target = EventTarget(
        signature=signature,
        format_keys=format_keys,
        fetch_other_writes=lambda keys: fetch_coil_writes(
            run.store, inventory, run.sync.name, keys, run.get_time()
        ),
    )
    destination = InventoryDestination(run, validator.context)
    return EventPipeline(run, TopicSource(run, settings, target), validator, destination)


def _build_table_pipeline(run: RunContext, settings: ListenerSettings) -> Pipeline:
    connection = run.open_write_connection(str(settings.target.external_connection_id))
    table, keys = str(settings.target.table), settings.identified_by
    destination = TableDestination(
        run,
        settings,
        connection,
        table,
        scan_source=lambda: source.scan_events(),
        keeps_source_order=True,
    )
    validator = TableValidator(destination)

    def exempt_rejects() -> None:
        destination.error_budget.exempt_keys = set(RejectList(run).get_match_keys())

    with run.attribute_errors("Target"):
        logged_name = ".".join(map(unquote_name, filter(None, split_table_name(table))))

    def is_table_missing() -> bool:
        with run.attribute_errors("Target"):
            return find_table(connection, table, keys) is None

    target = EventTarget(
        signature=sha256(repr((connection.database.location, table)).encode()).hexdigest(),
        format_keys=lambda rows: format_row_keys(
            rows, [*match_columns(rows.columns, keys).values()]
        ),
        normalize_keys=validator.normalize_keys,
        is_missing=is_table_missing,
        prepare_retries=exempt_rejects,
        fetch_other_writes=lambda match_keys: fetch_logged_writes(
            run.store,
            _list_other_writers(run, settings),
            logged_name,
            match_keys,
            run.get_time(),
        ),
    )
    source: TopicSource = TopicSource(run, settings, target)
    return EventPipeline(run, source, validator, destination)


def _list_other_writers(run: RunContext, settings: ListenerSettings) -> list[str]:
    """The other syncs that write to a table on the same connection."""
    return [
        sync.name
        for sync in run.configuration.syncs
        if sync.name != run.sync.name
        and isinstance(other := sync.settings, ListenerSettings | TableSyncSettings)
        and other.target.external_connection_id == settings.target.external_connection_id
    ]
