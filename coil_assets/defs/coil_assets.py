"""Coil sync as four assets, partitioned by sync. They are one step because they commit as one."""

from collections.abc import Mapping

import dagster as dg

from coil_assets.config.configuration import Configuration
from coil_assets.defs.asset_keys import (
    ALL_COIL_SOURCES,
    COIL_INVENTORY,
    EXPIRED,
    RAW_PAGES,
    VALIDATED,
)
from coil_assets.defs.checks import PURGE_NOT_HELD, REQUIRED_COLUMNS
from coil_assets.defs.execution import StepEvents, SyncRunConfig, execute_step
from coil_assets.defs.io_manager import IO_MANAGER_KEY
from coil_assets.defs.lineage import Lineage
from coil_assets.defs.outcomes import build_row_checks
from coil_assets.defs.resource import CoilSyncResource
from coil_assets.defs.table_schemas import (
    build_column_lineage,
    build_entity_schema,
    build_source_schema,
    get_source_columns,
    list_validated_columns,
)
from coil_assets.entities.coils.entity import COIL
from coil_assets.pipeline.model_checks import list_checks, list_required_columns
from coil_assets.services.dagster_names import COIL_OP, FULL_SYNC_JOB, POLL_JOB, DagsterNames

# Above this, one asset stands between the sources and the step. Whatever its partition, each run
# queries the event log for every parent, and serializes the lineage of each column to each.
MAX_DIRECT_SOURCES = 20
_JOB_DESCRIPTIONS = {
    POLL_JOB: "Reads what changed, or everything if that is due.",
    FULL_SYNC_JOB: "Reads everything. A backfill does so for every plant.",
}


def build_coil_definitions(
    configuration: Configuration, names: Mapping[str, DagsterNames], lineage: Lineage
) -> dg.Definitions:
    by_partition = {name.partition: name for name in names.values() if name.partition}
    if not by_partition:
        return dg.Definitions()
    partitions = dg.StaticPartitionsDefinition(sorted(by_partition))
    sources = sorted({key for name in by_partition.values() for key in lineage.sources[name.sync]})
    source_groups = [_build_source_group(sources)] if len(sources) > MAX_DIRECT_SOURCES else []
    parents = [group.key for group in source_groups] or sources

    @dg.multi_asset(
        name=COIL_OP,
        specs=_build_asset_specs(parents, lineage.other_feeders),
        check_specs=_build_check_specs(configuration, names, partitions),
        partitions_def=partitions,
        group_name="coils",
    )
    def coils(
        context: dg.AssetExecutionContext, config: SyncRunConfig, coil_sync: CoilSyncResource
    ) -> StepEvents:
        plant = by_partition[context.partition_key]
        yield from execute_step(context, config, coil_sync, plant, lineage.sources[plant.sync])

    jobs = [
        dg.define_asset_job(name, [coils], description=text, executor_def=dg.in_process_executor)
        for name, text in _JOB_DESCRIPTIONS.items()
    ]
    return dg.Definitions(assets=[coils, *source_groups], jobs=jobs)


def _build_source_group(sources: list[dg.AssetKey]) -> dg.AssetSpec:
    return dg.AssetSpec(
        ALL_COIL_SOURCES,
        deps=sources,
        description="The sources of all coil syncs.",
        group_name="sources",
    )


def _build_check_specs(
    configuration: Configuration,
    names: Mapping[str, DagsterNames],
    partitions: dg.PartitionsDefinition,
) -> list[dg.AssetCheckSpec]:
    required = list_required_columns(COIL.load_model())
    labels = ", ".join(str(column.source) for column in COIL.columns if column.name in required)
    descriptions = {
        (RAW_PAGES, REQUIRED_COLUMNS): f"The source has {labels}, and what its settings name.",
        (EXPIRED, PURGE_NOT_HELD): "The source has not lost a suspicious share of its coils.",
    }
    for sync in configuration.syncs:
        if names[sync.name].partition:
            checks = build_row_checks(configuration, sync, names[sync.name])
            descriptions |= {(VALIDATED, k): text for k, text in checks.get_descriptions().items()}
    return [
        dg.AssetCheckSpec(name, asset=asset, description=description, partitions_def=partitions)
        for (asset, name), description in descriptions.items()
    ]


def _build_asset_specs(
    sources: list[dg.AssetKey], other_feeders: list[dg.AssetKey]
) -> list[dg.AssetSpec]:
    checks = list_checks(COIL.load_model(), COIL.load_model())
    validated_columns = list_validated_columns(COIL)
    stored = {
        "dagster/table_name": "coils",
        "dagster/column_schema": build_entity_schema(COIL, checks),
    }
    specs = [
        dg.AssetSpec(
            RAW_PAGES,
            deps=sources,
            description="The source's rows: the latest full read, updated by the polls since.",
            metadata={
                "dagster/column_schema": build_source_schema(COIL),
                "dagster/column_lineage": build_column_lineage(
                    sources, {name: [name] for name in COIL.columns_by_source}
                ),
            },
            kinds={"polars"},
            skippable=True,
        ),
        dg.AssetSpec(
            VALIDATED,
            deps=[RAW_PAGES],
            description="Each coil of the source as it last passed `CoilSchema`, complete or not.",
            metadata={
                "dagster/column_schema": build_entity_schema(COIL, checks, validated_columns),
                "dagster/column_lineage": build_column_lineage(
                    [RAW_PAGES], get_source_columns(COIL)
                ),
            },
            kinds={"pandera"},
            skippable=True,
        ),
        dg.AssetSpec(
            COIL_INVENTORY,
            deps=[VALIDATED, *other_feeders],
            description="Active coils: the store's `coils` view, where not `marked_complete`.",
            metadata=stored | _build_copy_lineage(VALIDATED, validated_columns),
            kinds={"sql"},
            skippable=True,
        ),
        dg.AssetSpec(
            EXPIRED,
            deps=[COIL_INVENTORY],
            description="Coils that the ERP marked complete, or that were purged as missing.",
            metadata=stored | _build_copy_lineage(COIL_INVENTORY, COIL.public_schema.names()),
            kinds={"sql"},
            skippable=True,
        ),
    ]
    return [spec.with_io_manager_key(IO_MANAGER_KEY) for spec in specs]


def _build_copy_lineage(parent: dg.AssetKey, columns: list[str]) -> dict[str, object]:
    lineage = build_column_lineage([parent], {name: [name] for name in columns})
    return {"dagster/column_lineage": lineage}
