"""The change log in the form that `history` and the API return."""

from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pkgutil import resolve_name

import polars as pl

from coil_assets.config.entries import SETTINGS_BY_TYPE
from coil_assets.config.units import UnitSystem
from coil_assets.entities.coils.entity import COIL
from coil_assets.entities.settings import EntitySyncSettings
from coil_assets.entities.units import convert_row_json
from coil_assets.pipeline.bulk_diff import format_diffs

_SOURCE_COLUMNS = {
    "time": "committed_at", "action": "action", "sync": "sync", "table": "table_name",
    "inventory": "inventory", "key": "row_key", "label": "label", "reason": "reason",
    "diff": "diff", "run": "run_id", "user": "user_name", "host": "host",
    "old": "old_values", "new": "new_values",
}  # fmt: skip
LOG_LISTING_SCHEMA = pl.Schema(
    dict.fromkeys(_SOURCE_COLUMNS, pl.String()) | {"time": pl.Datetime("us", "UTC")}
)
# The columns that hold a row as JSON.
JSON_COLUMNS = ("old", "new")


def iter_log_listing(pages: Iterable[pl.DataFrame], system: UnitSystem) -> Generator[pl.DataFrame]:
    """Format each page on another thread, while this one reads the next and writes the last."""
    with ThreadPoolExecutor(1) as executor:
        yield from executor.map(partial(format_log_entries, system=system), pages, buffersize=1)


def format_log_entries(
    entries: pl.DataFrame, system: UnitSystem = UnitSystem.IMPERIAL
) -> pl.DataFrame:
    if system is not UnitSystem.IMPERIAL:
        entries = _convert_entries(entries, system)
    diffs = format_diffs(entries["old_values"], entries["new_values"])
    return entries.with_columns(diffs).select(**_SOURCE_COLUMNS)


def _convert_entries(entries: pl.DataFrame, system: UnitSystem) -> pl.DataFrame:
    """A user's table is left alone, although a name of its columns may end like a unit."""
    settings_types = map(resolve_name, SETTINGS_BY_TYPE.values())
    entities = [cls.entity for cls in settings_types if issubclass(cls, EntitySyncSettings)]
    names = {name for entity in (COIL, *entities) for name in entity.logged_schema}
    tables = [entity.name for entity in entities]
    is_entity = entries["inventory"].is_not_null() | entries["table_name"].is_in(tables)
    entity_rows = entries.select(pl.when(is_entity).then(pl.col("old_values", "new_values")))
    return entries.with_columns(
        pl.coalesce(convert_row_json(rows, names, system), rows.name)
        for rows in entity_rows
        if rows.count()
    )
