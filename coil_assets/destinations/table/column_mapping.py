"""How a source's columns and a sync's settings apply to the target table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from coil_assets.config.table_writing import WriteSettings
from coil_assets.databases.result_columns import match_columns
from coil_assets.databases.tables.table import Table
from coil_assets.databases.types import TypeCategory
from coil_assets.errors import ConfigError
from coil_assets.pipeline.context import RunContext

_MEASURABLE_CATEGORIES = (
    TypeCategory.INTEGER,
    TypeCategory.DECIMAL,
    TypeCategory.NUMBER,
    TypeCategory.FLOAT,
    TypeCategory.TIMESTAMP,
    TypeCategory.TIME,
)
_EXPIRATION_CATEGORIES = (
    TypeCategory.TIMESTAMP,
    TypeCategory.DATE,
    TypeCategory.TEXT,
    TypeCategory.BOOLEAN,
    TypeCategory.INTEGER,
)
_DEFAULT_LABELS = ("name", "description")


@dataclass(frozen=True)
class ColumnMapping:
    """Names are spelled as in the target."""

    table: Table
    # The source's name for each column that is written.
    source_names: Mapping[str, str]
    unmapped_columns: Sequence[str]
    insert_only_columns: Sequence[str]
    tolerances: Mapping[str, float]
    label_column: str | None
    expiration_column: str | None

    @classmethod
    def from_settings(
        cls,
        run: RunContext,
        settings: WriteSettings,
        table: Table,
        source_columns: Sequence[str],
        expiration_column: str | None,
    ) -> Self:
        source_names = match_columns(source_columns, table.keys, table.columns)

        def get_mapped_name(setting: str, name: str) -> str:
            with run.attribute_errors(setting):
                if (target_name := table.get_column_name(name)) not in source_names:
                    raise ConfigError(f"the source has no column {name}.")
                return target_name

        for name in settings.column_mappings.values():
            get_mapped_name("ColumnMappings", name)
        with run.attribute_errors("UpdateAllExcept"):
            excluded = set(map(table.get_column_name, settings.update_all_except))
        excluded |= {name for name, column in table.columns.items() if column.is_insert_only}
        excluded -= {*table.keys}
        tolerances = {get_mapped_name("Tolerance", k): v for k, v in settings.tolerance.items()}
        for name in tolerances:
            if name in table.keys or table.columns[name].category not in _MEASURABLE_CATEGORIES:
                raise run.sync.build_error(
                    f"Tolerance: {name} must be a number or a time, and no key."
                )
        with run.attribute_errors("ExpirationColumn"):
            expiration = expiration_column and _check_expiration_column(
                table, expiration_column, source_names
            )
        label = next((name for name in source_names if name.lower() in _DEFAULT_LABELS), None)
        return cls(
            table,
            {name: source_names[name] for name in table.columns if name in source_names},
            [name for name in source_columns if not table.has_column(name.strip())],
            [name for name in source_names if name in excluded],
            tolerances,
            get_mapped_name("LabelColumn", settings.label_column)
            if settings.label_column
            else label,
            expiration,
        )

    @property
    def columns(self) -> list[str]:
        """Those that are read from the target and kept in the log."""
        return [*self.source_names, *filter(None, [self.expiration_column])]

    @property
    def updated_columns(self) -> list[str]:
        return [name for name in self.columns if name not in self.insert_only_columns]

    @property
    def uncast_columns(self) -> list[str]:
        """Those that are fingerprinted as they were read, from the source and the target alike."""
        columns = (self.table.columns[name] for name in self.source_names)
        return [c.name for c in columns if c.has_source_type and c.name not in self.table.keys]

    @property
    def schema(self) -> pl.Schema:
        return self.table.get_schema(self.columns)

    def select_columns(self, batch: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
        """The source's values for these target columns, under the target's names."""
        return pl.DataFrame({name: batch[self.source_names[name]] for name in names})

    def get_warnings(self) -> list[str]:
        if not self.unmapped_columns:
            return []
        return [
            f"{self.table.name} has no column for {', '.join(self.unmapped_columns)}. Add one, "
            "name it in ColumnMappings, or leave it out of the query."
        ]


def _check_expiration_column(table: Table, name: str, source_names: Mapping[str, str]) -> str:
    name = table.get_column_name(name)
    if name in source_names:
        raise ConfigError(f"the source has {name} too. Leave it out of the query.")
    if table.columns[name].category not in _EXPIRATION_CATEGORIES:
        raise ConfigError(f"{name} must hold a time, a date or true and false.")
    return name
