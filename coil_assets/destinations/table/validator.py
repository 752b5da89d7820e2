"""Validates source rows against the types of a target table."""

from collections.abc import Sequence

import polars as pl

from coil_assets.databases.result_columns import match_columns
from coil_assets.destinations.table.destination import TableDestination
from coil_assets.destinations.table.key_padding import SOURCE_SPELLING
from coil_assets.destinations.table.log_entries import format_row_keys
from coil_assets.destinations.table.planning import get_key_expressions, mark_unexpired
from coil_assets.pipeline.batches import ValidationResult
from coil_assets.pipeline.protocols import Validator
from coil_assets.pipeline.validation import prefix_lines


class TableValidator(Validator):
    conflict_reason = (
        "The source returns this key more than once, with different values or in spellings that "
        "the target cannot distinguish. Check the query's joins, and the key's collation."
    )

    def __init__(self, destination: TableDestination) -> None:
        self._destination = destination

    def select_columns(self, batch: pl.DataFrame) -> pl.DataFrame:
        match_columns(batch.columns, self._destination.settings.identified_by)
        return batch

    def normalize_keys(self, batch: pl.DataFrame) -> pl.DataFrame:
        mapping = self._destination.mapping
        keys, _ = mapping.table.cast_rows(mapping.select_columns(batch, mapping.table.keys))
        return keys.select(**get_key_expressions(mapping.table))

    def format_keys(self, batch: pl.DataFrame) -> pl.Series:
        """As the target spells the key or, if it cannot hold the key, as the source does."""
        mapping = self._destination.mapping
        source_keys = mapping.select_columns(batch, mapping.table.keys)
        keys, reasons = mapping.table.cast_rows(source_keys)
        row_keys = format_row_keys(keys, keys.columns)
        if reasons is None:
            return row_keys
        return row_keys.zip_with(reasons.is_null(), format_row_keys(source_keys, keys.columns))

    def get_compared_columns(self, rows: pl.DataFrame) -> Sequence[str]:
        return list(dict.fromkeys([*rows.columns, *self.get_exact_key_columns()]))

    def get_exact_key_columns(self) -> Sequence[str]:
        table = self._destination.mapping.table
        return [*table.keys, SOURCE_SPELLING] if table.trimming_keys else table.keys

    def validate_batch(self, batch: pl.DataFrame) -> ValidationResult:
        return self._cast_batch(batch, ())

    def validate_for_fingerprints(self, batch: pl.DataFrame) -> ValidationResult:
        return self._cast_batch(batch, self._destination.mapping.uncast_columns)

    def _cast_batch(self, batch: pl.DataFrame, uncast_names: Sequence[str]) -> ValidationResult:
        mapping = self._destination.mapping
        source_rows = mapping.select_columns(batch, list(mapping.source_names))
        rows, reasons = mapping.table.cast_rows(source_rows, mapping.tolerances, uncast_names)
        if reasons is not None:
            row_keys = self.format_keys(batch.filter(reasons.is_not_null()))
            self._destination.error_budget.record_errors(
                mapping.table.name, row_keys, prefix_lines(reasons, batch).drop_nulls()
            )
        spelling = self._destination.key_padding.observe_rows(source_rows, rows, mapping)
        return ValidationResult(mark_unexpired(rows, mapping).hstack(spelling), reasons)
