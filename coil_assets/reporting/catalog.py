"""The materials that apply to each inventory, now or at a past time."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import polars as pl

from coil_assets.entities.materials import ALL_INVENTORIES, MATERIAL
from coil_assets.pipeline.row_json import to_match_key
from coil_assets.store.base import Store
from coil_assets.store.repositories.change_log_versions import get_last_version_before
from coil_assets.store.repositories.materials import fetch_material_entries, fetch_materials

# Material codes match in any letter case.
MATERIAL_KEY = to_match_key(pl.col("material")).alias("material_key")
CATALOG_KEYS = ["inventory", "material_key"]

_SCHEMA = {name: dtype for name, dtype in MATERIAL.public_schema.items() if name != "attributes"}


def read_materials(store: Store, as_of: datetime | None = None) -> pl.DataFrame:
    """The stored rows with their `material_key`. `inventory` may be `ALL_INVENTORIES`."""
    materials = fetch_materials(store, _SCHEMA).with_columns(MATERIAL_KEY)
    if as_of is None or materials.is_empty():
        return materials
    version = get_last_version_before(store, as_of + timedelta.resolution)
    first_changes = (
        fetch_material_entries(store, version)
        .select(
            inventory=pl.col("new_values").str.json_path_match("$.inventory"),
            material_key="match_key",
            previous=pl.col("old_values").str.json_decode(pl.Struct(_SCHEMA)),
        )
        .unique(CATALOG_KEYS, keep="first")
    )
    reverted = first_changes.select("previous").drop_nulls().unnest("previous")
    unchanged = materials.join(first_changes, on=CATALOG_KEYS, how="anti")
    return pl.concat([unchanged, reverted.with_columns(MATERIAL_KEY)])


def resolve_catalog(materials: pl.DataFrame, inventories: Sequence[str]) -> pl.DataFrame:
    """One row for each of `CATALOG_KEYS`.

    An open material outranks a closed one, whose coils still have its weight and cost. Next, an
    inventory's own row outranks one for all inventories.
    """
    source = pl.col("source_inventory")
    return (
        pl.DataFrame({"inventory": inventories}, {"inventory": pl.String})
        .lazy()
        .join(materials.lazy().rename({"inventory": "source_inventory"}), how="cross")
        .filter((source == pl.col("inventory")) | (source == ALL_INVENTORIES))
        .sort("closed", source == ALL_INVENTORIES)
        .unique(CATALOG_KEYS, keep="first")
        .drop("source_inventory")
        .collect()
    )
