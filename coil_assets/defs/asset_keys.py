"""The keys of the built-in assets."""

import dagster as dg

from coil_assets.services.dagster_names import DagsterNames

RAW_PAGES = dg.AssetKey("raw_coil_pages")
VALIDATED = dg.AssetKey("validated_coils")
COIL_INVENTORY = dg.AssetKey("coil_inventory")
EXPIRED = dg.AssetKey("expired_coils")
COIL_ASSETS = (RAW_PAGES, VALIDATED, COIL_INVENTORY, EXPIRED)
ALL_COIL_SOURCES = dg.AssetKey(["sources", "all", "coils"])


def get_sync_asset_key(names: DagsterNames) -> dg.AssetKey:
    return dg.AssetKey(["syncs", names.stem])


def get_main_asset_key(names: DagsterNames) -> dg.AssetKey:
    """The asset that stands for everything the sync has written."""
    return COIL_INVENTORY if names.partition else get_sync_asset_key(names)


def get_freshness_asset_key(names: DagsterNames) -> dg.AssetKey:
    return dg.AssetKey(["freshness", names.stem])
