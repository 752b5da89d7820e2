"""Settings of a `TableSync`."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from coil_assets.config.entity_input import ModelReference
from coil_assets.config.file_source import FileSettings, FileSourceSettings, select_source_model
from coil_assets.config.model import Model
from coil_assets.config.sync import QuerySyncSettings
from coil_assets.config.table_writing import Action, ColumnMappings, Names, WriteSettings
from coil_assets.config.values import ConnectionId, Name, OneOrMore

_SINGLE_TABLE_SETTINGS = (
    "identified_by", "column_mappings", "tolerance", "update_when",
    "label_column", "variables", "triggers", "post_sync_scripts", "schema_reference",
)  # fmt: skip


class TableSource(Model):
    external_connection_id: ConnectionId
    table: Name | None = None
    select_statement: str | None = None
    # Applied before the sync's own, so that merged sources can name their keys alike.
    column_mappings: ColumnMappings = Field(default={})

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        self.require_table_or_statement()
        return self

    def require_table_or_statement(self) -> None:
        if bool(self.table) == bool(self.select_statement):
            raise ValueError("give either Table or SelectStatement.")


class TableSyncSource(TableSource):
    @model_validator(mode="after")
    def _check_source(self) -> Self:
        """With `Tables` it is only a connection, which `TableSyncSettings` checks."""
        if not self.is_connection_only:
            self.require_table_or_statement()
        return self

    @property
    def is_connection_only(self) -> bool:
        return self.model_fields_set == {"external_connection_id"}


class TableTarget(Model):
    external_connection_id: ConnectionId
    table: Name | None = None


class TableSyncSettings(QuerySyncSettings, WriteSettings):
    builder = "coil_assets.syncs.table_sync:build_pipeline"

    source: OneOrMore[
        Annotated[TableSyncSource | FileSourceSettings, select_source_model(TableSyncSource)]
    ] = Field(min_length=1)
    target: TableTarget
    # Names and patterns, in place of the `Table` of both `source` and `target`.
    tables: Names = Field(default=[])
    target_schema: Name | None = None
    expiration_column: Name | None = None
    # Whether a delete may cascade to target tables that the sync does not write.
    cascade_deletes: bool = False
    schema_reference: ModelReference | None = Field(default=None, alias="Schema")

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.tables:
            self._check_table_set()
        else:
            self._check_single_table()
        if {Action.DELETE, Action.EXPIRE} <= set(self.actions):
            raise ValueError("Actions: choose delete or expire, not both.")
        if (Action.EXPIRE in self.actions) != bool(self.expiration_column):
            raise ValueError("ExpirationColumn and the action expire need each other.")
        if self.detects_changes and len(self.source) > 1:
            raise ValueError(
                "ChangeDetectionMethod needs a single Source, because a merged row takes values "
                "from sources in which it did not change. Remove it."
            )
        return self

    def _check_single_table(self) -> None:
        if any(source.is_connection_only for source in self.queries):
            raise ValueError("Source: give either Table or SelectStatement, or list Tables.")
        if not self.target.table:
            raise ValueError("Target.Table is required, unless Tables lists several.")
        if not self.identified_by:
            raise ValueError("IdentifiedBy is required. List the columns that tell rows apart.")
        if self.target_schema:
            raise ValueError("TargetSchema needs Tables. Write Target.Table as schema.table.")

    def _check_table_set(self) -> None:
        is_connection_only = len(self.source) == 1 and any(
            source.is_connection_only for source in self.queries
        )
        if self.target.table or not is_connection_only:
            raise ValueError("with Tables, Source and Target each have only ExternalConnectionId.")
        for name in _SINGLE_TABLE_SETTINGS:
            if name in self.model_fields_set:
                alias = type(self).model_fields[name].alias
                raise ValueError(
                    f"{alias} applies to one table, so it cannot be used with Tables. "
                    "Give that table a TableSync of its own."
                )

    @property
    def queries(self) -> list[TableSyncSource]:
        return [source for source in self.source if isinstance(source, TableSyncSource)]

    @property
    def files(self) -> list[FileSettings]:
        return [source for source in self.source if isinstance(source, FileSettings)]

    @property
    def has_polls(self) -> bool:
        return len(self.source) == 1 and super().has_polls

    @property
    def references(self) -> list[tuple[str, str]]:
        names = [source.external_connection_id for source in self.queries]
        names.append(self.target.external_connection_id)
        return [("DatabaseConnection", name) for name in dict.fromkeys(names)]
