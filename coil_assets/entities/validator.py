"""Validates source rows as rows of an entity."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import polars as pl

from coil_assets.config.entity_input import InputSettings
from coil_assets.config.units import UnitSystem
from coil_assets.databases.result_columns import match_columns
from coil_assets.entities.attributes import encode_attributes, parse_attributes
from coil_assets.entities.column_types import TYPE_ERRORS, get_unreadable_flag
from coil_assets.entities.context import InventoryContext
from coil_assets.entities.entity import ATTRIBUTES, Entity
from coil_assets.entities.normalization import format_source_keys, normalize_batch
from coil_assets.entities.source_columns import (
    SourceColumns,
    list_unknown_targets,
    resolve_source_columns,
)
from coil_assets.entities.units import convert_frame, get_display_name
from coil_assets.errors import ConfigError, suggest_name
from coil_assets.pipeline import model_checks
from coil_assets.pipeline.batches import ValidationResult
from coil_assets.pipeline.model_loading import UserModel
from coil_assets.pipeline.protocols import Validator, Warnings
from coil_assets.pipeline.report import CheckResult
from coil_assets.pipeline.row_json import to_match_key

if TYPE_CHECKING:
    from pandera.polars import DataFrameModel


class EntityValidator(Validator):
    """Applies `InputSettings`, and then the entity's pandera model or the user's subclass."""

    def __init__(
        self,
        entity: Entity,
        settings: InputSettings,
        *,
        inventory: str,
        plant_code: str | None,
        zone: ZoneInfo,
        home: Path,
    ) -> None:
        self._entity, self._settings = entity, settings
        reference = settings.schema_reference
        self._user_model = UserModel(reference, home) if reference else None
        fields = (
            sorted(settings.column_mappings.items()),
            settings.units and settings.units.model_dump_json(),
            sorted(settings.attributes),
            self._user_model and self._user_model.digest,
        )
        # Rows must be read and validated again when these change. Empty if nothing is set.
        self.signature_fields: tuple[object, ...] = fields if any(fields) else ()
        self.context = InventoryContext(
            inventory, plant_code, zone, settings.date_format, self.signature_fields
        )
        self._result_columns: list[str] = []
        self._columns = SourceColumns({}, {}, {})
        self._anomaly_counts: Counter[str] = Counter()
        self._anomaly_examples: dict[str, str] = {}

    def select_columns(self, batch: pl.DataFrame) -> pl.DataFrame:
        if batch.columns != self._result_columns:
            self._result_columns = batch.columns
            self._columns = resolve_source_columns(self._entity, self._settings, batch.columns)
            if self._entity.key_columns[0] not in self._columns.sources:
                self._require_columns()
        names = self._columns.result_names
        return pl.DataFrame({name: batch[result_name] for name, result_name in names.items()})

    def normalize_keys(self, batch: pl.DataFrame) -> pl.DataFrame:
        return self.format_keys(batch).to_frame().select(match_key=to_match_key(pl.first()))

    def format_keys(self, batch: pl.DataFrame) -> pl.Series:
        return format_source_keys(self._entity, self._columns.sources, batch)

    def validate_batch(self, batch: pl.DataFrame) -> ValidationResult:
        self._require_columns()
        rows = normalize_batch(self._columns.sources.values(), batch, self.context)
        attributes = parse_attributes(batch, self._settings.attributes)
        if self._settings.attributes:
            rows = rows.with_columns(encode_attributes(attributes))
        labels = self._get_labels()
        checks = model_checks.list_checks(self._model, self._entity.load_model())
        model_rows = self._build_model_rows(rows, attributes)
        rejections, anomalies = {}, {}
        for check, mask in model_checks.find_failures(self._model, checks, model_rows).items():
            if check.is_warning:
                anomalies[f"a value that fails the check {check.name}"] = pl.lit(mask)
            else:
                rejections[check.format_reason(labels)] = mask
        for name, source in self._columns.sources.items():
            mask = rows.get_column(get_unreadable_flag(name), default=pl.Series([False]))
            if mask.any():
                rejections[f"{source.name} {TYPE_ERRORS[source.column.dtype]}"] = mask
        reasons = model_checks.join_reasons(rejections)
        for anomaly in self._entity.anomalies:
            if anomaly.applies_to(rows.columns):
                anomalies[anomaly.message.format_map(labels)] = anomaly.condition
        self._count_anomalies(rows, anomalies, reasons)
        names = [name for name in self._entity.logged_schema if name in rows.schema]
        return ValidationResult(rows[names], reasons)

    def get_compared_columns(self, rows: pl.DataFrame) -> Sequence[str]:
        return [name for name in rows.columns if name not in self._entity.key_columns]

    def format_sample(self, rows: pl.DataFrame) -> pl.DataFrame:
        """In the source's system of units, so that the user can compare the two."""
        units = self._settings.units
        return convert_frame(rows, units.system) if units else rows

    def get_warnings(self) -> Warnings:
        return [
            *(self._explain_missing_unit(name) for name in self._list_unitless(is_mapped=True)),
            *(
                f"{count:,} {self._entity.noun}(s) have {message} "
                f"(such as {self._anomaly_examples[message]})."
                for message, count in self._anomaly_counts.items()
            ),
        ]

    def clear_warnings(self) -> None:
        self._anomaly_counts.clear()
        self._anomaly_examples.clear()

    def describe(self) -> CheckResult:
        entity, settings, names = self._entity, self._settings, self._columns.result_names
        result = CheckResult([f"Columns used: {', '.join(names)}."])
        if unused := [name for name in self._result_columns if name not in names.values()]:
            result.details.append(f"Columns not used: {', '.join(unused)}.")
        # A coil query that sets no unit and returns feet is complete as it is.
        is_complete = not settings.units and "remaining_ft" in self._columns.sources
        notes = result.details if is_complete else result.warnings
        notes += map(self._explain_missing_unit, self._list_unitless(is_mapped=False))
        notes += [
            f"ColumnMappings: {name} is not read. {suggest_name(name, entity.columns_by_source)}"
            for name in list_unknown_targets(entity, settings)
        ]
        if self._user_model:
            result.details.append(f"Rows must pass {self._user_model.reference}.")
            result.warnings += model_checks.list_ignored_features(self._model, entity.key_columns)
        return result

    @cached_property
    def _model(self) -> type[DataFrameModel]:
        """Loaded on first use, so that a poll that finds nothing new never imports pandera."""
        base = self._entity.load_model()
        return self._user_model.load_class(base) if self._user_model else base

    def _get_labels(self) -> dict[str, str]:
        """The source's name for each column, in either unit system."""
        labels = {column.name: column.source for column in self._entity.columns if column.source}
        labels |= {name: source.name for name, source in self._columns.sources.items()}
        metric = {
            get_display_name(name, UnitSystem.METRIC): label for name, label in labels.items()
        }
        return labels | metric | {ATTRIBUTES.name: "Attributes"}

    def _require_columns(self) -> None:
        labels, columns = self._get_labels(), self._columns
        required = model_checks.list_required_columns(self._entity.load_model(), self._model)
        selected = {name.lower() for name in columns.result_names}
        missing = [name for name in required if labels.get(name, name).lower() not in selected]
        for name in missing:
            if name not in labels:
                raise ConfigError(
                    f"Schema: {name} is not a column of a {self._entity.noun}. To validate a "
                    "further source column, list it in Attributes."
                )
            if labels[name] in columns.missing_units:
                raise ConfigError(self._explain_missing_unit(labels[name]))
        if missing:
            names = [labels[name] for name in missing]
            match_columns(self._result_columns, names)
            raise ConfigError(f"{', '.join(names)} is required. Name it in ColumnMappings.")

    def _build_model_rows(self, rows: pl.DataFrame, attributes: pl.DataFrame) -> pl.DataFrame:
        """A user's model may also name attributes, metric columns and columns that are absent."""
        if not self._user_model:
            return rows
        fields = self._model.to_schema().columns
        absent = (item for item in self._entity.logged_schema.items() if item[0] not in rows.schema)
        # Those that the model does not allow to be NULL stay absent, so that they are skipped.
        rows = rows.with_columns(
            pl.lit(None, dtype).alias(name)
            for name, dtype in absent
            if name in fields and fields[name].nullable
        )
        field_names = {name.lower(): name for name in fields}
        attributes = attributes.rename(lambda name: field_names.get(name.lower(), name))
        extra_columns = (*convert_frame(rows, UnitSystem.METRIC), *attributes)
        return rows.with_columns(
            {column.name: column for column in extra_columns if column.name not in rows}.values()
        )

    def _list_unitless(self, *, is_mapped: bool) -> list[str]:
        targets = {name.lower() for name in self._settings.column_mappings.values()}
        attributes = {name.lower() for name in self._settings.attributes}
        names = (name for name in self._columns.missing_units if name.lower() not in attributes)
        return [name for name in names if (name.lower() in targets) == is_mapped]

    def _explain_missing_unit(self, name: str) -> str:
        settings = " and ".join(self._columns.missing_units[name])
        return f"{name} is not read, because it has no unit. Set {settings}."

    def _count_anomalies(
        self, rows: pl.DataFrame, conditions: dict[str, pl.Expr], reasons: pl.Series | None
    ) -> None:
        key = pl.col(self._entity.key_columns[0])
        is_valid = pl.lit(True if reasons is None else reasons.is_null())
        keys_by_message = {
            message: key.filter(condition & is_valid).implode()
            for message, condition in conditions.items()
        }
        for column in rows.select(**keys_by_message):
            if len(keys := column.item()):
                self._anomaly_counts[column.name] += len(keys)
                self._anomaly_examples.setdefault(column.name, keys[0])
