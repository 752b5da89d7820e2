"""How a table's rows appear in the change log and in `rejects`."""

from collections.abc import Sequence

import polars as pl

from coil_assets.databases.tables.table import Table
from coil_assets.databases.text_values import to_text
from coil_assets.destinations.table.column_mapping import ColumnMapping
from coil_assets.pipeline.batches import CHANGE_TYPE, METADATA, ChangeType
from coil_assets.pipeline.compare import IS_STORED, STORED_PREFIX
from coil_assets.pipeline.row_json import KEY_SEPARATOR, remove_nul, to_json_value

_MAX_LABEL_CHARACTERS = 200
_ACTIONS = dict.fromkeys(ChangeType, "U") | {ChangeType.INSERTED: "I", ChangeType.DELETED: "D"}
_REASONS = {
    ChangeType.EXPIRED: "Expired: missing from the source",
    ChangeType.REACTIVATED: "Reactivated: back in the source",
}


def format_row_keys(rows: pl.DataFrame, keys: Sequence[str]) -> pl.Series:
    """The key's values as one text, such as `01|GALV-26`."""
    parts = (
        to_text(rows[key], hex_prefix="0x").str.strip_chars_end(" ").fill_null("[null]")
        for key in keys
    )
    row_key = pl.concat_str(map(pl.lit, parts), separator=KEY_SEPARATOR)
    return pl.select(row_key=remove_nul(row_key)).to_series()


def encode_table_rows(table: Table, names: Sequence[str], prefix: str = "") -> pl.Expr:
    """The JSON of the columns `prefix + name`, under their plain names."""
    return _build_image(table, names, prefix).struct.json_encode()


def _build_image(table: Table, names: Sequence[str], prefix: str = "") -> pl.Expr:
    columns = (table.columns[name] for name in names)
    fields = (
        to_json_value(column.to_json_value(pl.col(prefix + column.name)), column.dtype).alias(
            column.name
        )
        for column in columns
    )
    return pl.struct(fields)


def build_log_entries(changes: pl.DataFrame, mapping: ColumnMapping) -> pl.DataFrame:
    """One for each planned change, in the same order. See `encode_images`."""
    label, old_values = pl.lit(None, pl.String), pl.lit(None)
    if mapping.label_column:
        text = to_text(changes[mapping.label_column], hex_prefix="0x")
        label = remove_nul(pl.lit(text.str.head(_MAX_LABEL_CHARACTERS)))
    if changes[IS_STORED].any():
        old_values = pl.when(IS_STORED).then(
            _build_image(mapping.table, mapping.columns, STORED_PREFIX)
        )
    change_type = pl.col(CHANGE_TYPE)
    return changes.select(
        row_key=format_row_keys(changes, mapping.table.keys),
        action=change_type.replace_strict(_ACTIONS, return_dtype=pl.String),
        label=label,
        reason=change_type.replace_strict(_REASONS, default=None, return_dtype=pl.String),
        old_values=old_values,
        new_values=pl.when(change_type != ChangeType.DELETED).then(
            _build_image(mapping.table, mapping.columns)
        ),
    )


def build_rejects(rows: pl.DataFrame, mapping: ColumnMapping, reason: str) -> pl.DataFrame:
    """`REJECTS` with metadata, for planned rows."""
    return rows.select(
        METADATA,
        row_key=format_row_keys(rows, mapping.table.keys),
        reasons=pl.lit(reason),
        row_values=encode_table_rows(mapping.table, list(mapping.source_names)),
    )


def decode_keys(rows_json: pl.Series, table: Table) -> pl.DataFrame:
    """The keys of logged rows, in the table's types."""
    return table.decode_rows(rows_json, table.keys)
