"""Adds a user's pandera model to another validator."""

from collections.abc import Callable, Sequence

import polars as pl

from coil_assets.databases.pages import Page, parse_unscaled_numbers
from coil_assets.databases.result_columns import match_columns
from coil_assets.databases.types import ResultSchema
from coil_assets.pipeline import model_checks
from coil_assets.pipeline.batches import ValidationResult
from coil_assets.pipeline.model_loading import UserModel
from coil_assets.pipeline.protocols import Validator, Warnings
from coil_assets.pipeline.report import CheckResult


class ModelValidator(Validator):
    """The model's fields are the source's columns, in any letter case."""

    def __init__(
        self,
        inner: Validator,
        user_model: UserModel,
        key_columns: Sequence[str],
        get_source_schema: Callable[[], ResultSchema] = dict,
    ) -> None:
        self._get_source_schema = get_source_schema
        self._inner, self._user_model, self._key_columns = inner, user_model, key_columns
        self._warnings: dict[str, str] = {}
        self.conflict_reason = inner.conflict_reason

    def select_columns(self, batch: pl.DataFrame) -> pl.DataFrame:
        return self._inner.select_columns(batch)

    def normalize_keys(self, batch: pl.DataFrame) -> pl.DataFrame:
        return self._inner.normalize_keys(batch)

    def format_keys(self, batch: pl.DataFrame) -> pl.Series:
        return self._inner.format_keys(batch)

    def validate_batch(self, batch: pl.DataFrame) -> ValidationResult:
        return self._apply_model(batch, self._inner.validate_batch(batch))

    def validate_for_fingerprints(self, batch: pl.DataFrame) -> ValidationResult:
        return self._apply_model(batch, self._inner.validate_for_fingerprints(batch))

    def _apply_model(self, batch: pl.DataFrame, result: ValidationResult) -> ValidationResult:
        if batch.is_empty():
            return result
        model = self._user_model.load_class()
        required = model_checks.list_required_columns(model)
        names = match_columns(batch.columns, required, model.to_schema().columns)
        rows, _ = parse_unscaled_numbers(Page(batch, self._get_source_schema()))
        rows = rows.rename({name: field for field, name in names.items()})
        failures = model_checks.find_failures(model, model_checks.list_checks(model), rows)
        rejections = {}
        for check, mask in failures.items():
            reason = check.format_reason({})
            if check.is_warning:
                example = self.format_keys(batch.filter(mask).head(1)).item()
                self._warnings.setdefault(
                    reason, f"{reason.removesuffix('.')} (such as {example})."
                )
            else:
                rejections[reason] = mask
        if (reasons := model_checks.join_reasons(rejections)) is None:
            return result
        return ValidationResult(
            result.rows, reasons if result.reasons is None else result.reasons.fill_null(reasons)
        )

    def get_compared_columns(self, rows: pl.DataFrame) -> Sequence[str]:
        return self._inner.get_compared_columns(rows)

    def get_exact_key_columns(self) -> Sequence[str]:
        return self._inner.get_exact_key_columns()

    def get_warnings(self) -> Warnings:
        return [*self._inner.get_warnings(), *self._warnings.values()]

    def describe(self) -> CheckResult:
        return self._inner.describe() + CheckResult(
            [f"Rows must pass {self._user_model.reference}."],
            model_checks.list_ignored_features(self._user_model.load_class(), self._key_columns),
        )
