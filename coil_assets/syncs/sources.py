"""Builds the source that a `Source` setting describes."""

from collections.abc import Mapping, Sequence

from coil_assets.config.connection import ConnectionSettings
from coil_assets.config.file_source import FileSettings, FileSourceSettings
from coil_assets.config.sync import ChangeDetectionSettings
from coil_assets.config.table_sync import TableSource
from coil_assets.databases.sql.statement import Value
from coil_assets.pipeline.context import RunContext
from coil_assets.pipeline.protocols import Source
from coil_assets.sources.file.expectations import ColumnExpectations
from coil_assets.sources.file.source import FileSource
from coil_assets.sources.query import QuerySource


def build_source(
    run: RunContext,
    settings: ChangeDetectionSettings,
    source: TableSource | FileSourceSettings,
    signature_fields: object,
    *,
    expectations: ColumnExpectations,
    column_mappings: Sequence[Mapping[str, str]] = (),
    variables: Mapping[str, Value] | None = None,
    keeps_scale: bool = False,
) -> Source:
    """`column_mappings` are applied after the source's own. Only a file uses `expectations`."""
    if isinstance(source, FileSettings):
        return FileSource(
            run=run,
            settings=source,
            expectations=expectations,
            column_mappings=[source.column_mappings, *column_mappings],
            signature_fields=signature_fields,
        )
    return QuerySource(
        run=run,
        connection_name=source.external_connection_id,
        settings=settings,
        select_statement=source.select_statement,
        table=source.table,
        setting_name="Source",
        variables=variables or {},
        keeps_scale=keeps_scale,
        column_mappings=[source.column_mappings, *column_mappings],
        signature_fields=signature_fields,
    )


def get_plant_settings(
    run: RunContext, source: TableSource | FileSettings
) -> ConnectionSettings | FileSettings:
    """The settings that have the source's `plant_code` and `plant_zone`."""
    if isinstance(source, FileSettings):
        return source
    return run.configuration.get_connection(source.external_connection_id).settings
