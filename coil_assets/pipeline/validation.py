"""Applies a validator to batches, and separates the valid rows from the rejects."""

from collections.abc import Sequence

import polars as pl

from coil_assets.pipeline.batches import (
    LINE,
    METADATA,
    METADATA_PREFIX,
    POSITION,
    REJECTS,
    SOURCE_ERROR,
    SOURCE_KEY,
)
from coil_assets.pipeline.protocols import Validator
from coil_assets.pipeline.row_json import encode_row_json

# Columns of a validated batch. They are filled only for invalid rows, unless stated otherwise.
REASONS = f"{METADATA_PREFIX}reasons"
_ROW_KEY = f"{METADATA_PREFIX}row key"
_SOURCE_JSON = f"{METADATA_PREFIX}source json"
_REJECT_COLUMNS = dict(zip(REJECTS, (_ROW_KEY, REASONS, _SOURCE_JSON), strict=True))

_NORMALIZED_KEY = f"{METADATA_PREFIX}normalized key"


def select_columns(validator: Validator, batch: pl.DataFrame) -> pl.DataFrame:
    metadata = batch.select(METADATA)
    return validator.select_columns(batch.drop(metadata.columns)).hstack(metadata.get_columns())


def format_reject_keys(validator: Validator, batch: pl.DataFrame) -> pl.Series:
    keys = validator.format_keys(batch)
    return keys.fill_null(batch[SOURCE_KEY]) if SOURCE_KEY in batch.columns else keys


def validate_rows(
    validator: Validator, batch: pl.DataFrame, *, describes_all: bool = False
) -> pl.DataFrame:
    """The typed rows with the batch's metadata, in the form that `split_rejects` takes."""
    result = validator.validate_batch(batch)
    rows, reasons = result.rows.hstack(batch.select(METADATA).get_columns()), result.reasons
    if SOURCE_ERROR in batch.columns and (errors := batch[SOURCE_ERROR]).count():
        reasons = errors if reasons is None else errors.fill_null(reasons)
    if reasons is None and not describes_all:
        return rows
    rows = rows.with_columns(pl.lit(reasons, pl.String).alias(REASONS))
    is_described = rows[REASONS].is_not_null() | describes_all
    batch = batch.filter(is_described)
    source_rows = batch.drop(METADATA)
    descriptions = (
        format_reject_keys(validator, batch).alias(_ROW_KEY),
        source_rows.select(encode_row_json(source_rows.schema)).to_series().alias(_SOURCE_JSON),
    )
    indexes = (is_described.cum_sum().cast(pl.Int64) - 1).set(~is_described, None)
    return rows.with_columns(column.gather(indexes) for column in descriptions)


def split_rejects(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The valid rows of `validate_rows`, and `REJECTS` with metadata for the others."""
    if REASONS not in rows.columns:
        return rows, REJECTS.to_frame()
    is_valid = pl.col(REASONS).is_null()
    metadata = METADATA - pl.selectors.by_name(*_REJECT_COLUMNS.values())
    rejects = rows.filter(~is_valid).select(metadata, **_REJECT_COLUMNS)
    return rows.filter(is_valid).drop(_REJECT_COLUMNS.values()), rejects


def prefix_lines(reasons: pl.Series, rows: pl.DataFrame) -> pl.Series:
    """Start each reason with its row's `LINE`, if `rows` has that column."""
    if LINE not in rows.columns:
        return reasons
    return ("Line " + rows[LINE].cast(pl.String) + ": " + reasons).fill_null(reasons)


def format_rejects(rejects: pl.DataFrame) -> pl.DataFrame:
    """`REJECTS` as they are listed, without metadata."""
    return rejects.select(*REJECTS).with_columns(reasons=prefix_lines(rejects["reasons"], rejects))


def deduplicate_rows(validator: Validator, batches: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Validate rows that may share keys, so that at most one is valid for each key.

    The rows with the highest `POSITION` are kept, and equal ones collapse. If several remain,
    all are rejected. The result does not depend on the order or the batching of the rows.
    """
    rows = pl.concat(
        (
            validate_rows(validator, batch, describes_all=True).with_columns(
                validator.normalize_keys(batch).to_struct(_NORMALIZED_KEY)
            )
            for batch in batches
        ),
        how="diagonal_relaxed",
    )
    has_key = pl.col(_ROW_KEY).is_not_null()
    keyed = rows.filter(has_key)
    if POSITION in rows.columns:
        # A row without a position cannot be ranked, so then every row of its key is kept.
        is_latest = (pl.col(POSITION) == pl.col(POSITION).max()) | pl.col(POSITION).has_nulls()
        keyed = keyed.filter(is_latest.over(_NORMALIZED_KEY, *validator.get_exact_key_columns()))
    compared = [_NORMALIZED_KEY, REASONS, *validator.get_compared_columns(rows.drop(METADATA))]
    conflict = pl.when(pl.len().over(_NORMALIZED_KEY) > 1).then(pl.lit(validator.conflict_reason))
    distinct = (
        keyed.sort(_SOURCE_JSON)
        .unique(compared, keep="first", maintain_order=True)
        .with_columns(pl.coalesce(REASONS, conflict))
    )
    return pl.concat([rows.filter(~has_key), distinct]).drop(_NORMALIZED_KEY)
