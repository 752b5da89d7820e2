"""`TableSync`: one or more queries or files into a table, or many tables at once."""

from functools import partial

from coil_assets.config.table_sync import TableSyncSettings
from coil_assets.config.table_writing import Action
from coil_assets.databases.tables.catalog import find_table
from coil_assets.databases.types import ResultSchema
from coil_assets.databases.write_connection import WriteConnection
from coil_assets.destinations.table.destination import TableDestination
from coil_assets.destinations.table.validator import TableValidator
from coil_assets.destinations.table.write_group import WriteGroup
from coil_assets.pipeline.context import RunContext
from coil_assets.pipeline.model_loading import UserModel
from coil_assets.pipeline.model_validator import ModelValidator
from coil_assets.pipeline.protocols import Pipeline, Validator
from coil_assets.pipeline.purge_guard import PurgeGuard
from coil_assets.pipeline.snapshot import SnapshotPipeline, scan_source
from coil_assets.sources.file.expectations import build_table_expectations
from coil_assets.sources.merged import MergedSource
from coil_assets.syncs.sources import build_source
from coil_assets.syncs.table_set import TableSetPipeline

# Rows that earlier polls skipped may matter once any of these has changed.
_SIGNATURE_SETTINGS = {
    "target", "identified_by", "actions", "column_mappings", "update_all_except", "tolerance",
    "update_when", "variables", "source",
}  # fmt: skip


def build_pipeline(run: RunContext, settings: TableSyncSettings) -> Pipeline:
    target = run.open_write_connection(settings.target.external_connection_id)
    if settings.tables:
        return TableSetPipeline(run, settings, target, _build_table_pipeline)
    return _build_table_pipeline(run, settings, target, None)


def _build_table_pipeline(
    run: RunContext, settings: TableSyncSettings, target: WriteConnection, group: WriteGroup | None
) -> SnapshotPipeline:
    reference = settings.schema_reference
    user_model = UserModel(reference, run.configuration.home.path) if reference else None
    signature_fields = (
        settings.model_dump_json(include=_SIGNATURE_SETTINGS),
        target.database.location,
        *([user_model.digest] if user_model else []),
    )

    def read_target_types() -> ResultSchema:
        with run.attribute_errors("Target"):
            table = find_table(target, str(settings.target.table), settings.identified_by)
        return {name: column.type for name, column in table.columns.items()} if table else {}

    build = partial(
        build_source,
        run,
        settings,
        signature_fields=signature_fields,
        expectations=build_table_expectations(settings.identified_by, read_target_types),
        variables=settings.bound_variables,
        keeps_scale=True,
    )
    if len(settings.source) == 1:
        source = build(settings.source[0], column_mappings=[settings.column_mappings])
    else:
        sources = list(map(build, settings.source))
        source = MergedSource(run, sources, settings.identified_by, settings.column_mappings)
    group = group or WriteGroup(cascades_deletes=settings.cascade_deletes)
    destination = TableDestination(
        run,
        settings,
        target,
        str(settings.target.table),
        settings.expiration_column,
        scan_source=partial(scan_source, source),
        group=group,
    )
    validator: Validator = TableValidator(destination)
    if user_model:
        validator = ModelValidator(
            validator, user_model, settings.identified_by, lambda: destination.source_schema
        )
    removes_rows = bool({Action.DELETE, Action.EXPIRE} & set(settings.actions))
    return SnapshotPipeline(
        run,
        source,
        validator,
        destination,
        PurgeGuard() if removes_rows else None,
    )
