"""Search criteria for coils, and the index columns against which they are evaluated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from coil_assets.entities.attributes import join_attribute_values
from coil_assets.entities.coils.entity import COIL
from coil_assets.entities.coils.ledger import POSTED_COLUMNS

_TEXT_COLUMNS = (
    "match_key",
    "heat_number",
    "purchase_order",
    "vendor_name",
    "vendor_code",
    "gauge",
    "color",
    "grade",
)
_EXACT_COLUMNS = ("material", "store_location", "heat_number", "purchase_order", "vendor_name")
_TOTAL_COLUMNS = (*POSTED_COLUMNS, "store_location", "date_in", "marked_complete")
INDEX_SOURCE_SCHEMA = pl.Schema(
    {
        name: COIL.stored_schema[name]
        for name in (*_TEXT_COLUMNS, *_EXACT_COLUMNS, *_TOTAL_COLUMNS, "attributes")
    }
)
# Stored text never contains it, so no search matches across two values.
TEXT_SEPARATOR = "\x00"
_SEARCH_TEXT = pl.concat_str(
    *_TEXT_COLUMNS,
    join_attribute_values(pl.col("attributes"), TEXT_SEPARATOR),
    separator=TEXT_SEPARATOR,
    ignore_nulls=True,
).str.to_lowercase()
_EXACT_KEYS = {f"{name}_key": pl.col(name).str.to_lowercase() for name in _EXACT_COLUMNS}


def build_index(coils: pl.DataFrame) -> pl.DataFrame:
    """Index a frame of `INDEX_SOURCE_SCHEMA`."""
    labels = {"material": pl.col("material"), "location": pl.col("store_location")}
    return coils.select(
        "match_key",
        "remaining_ft",
        "remaining_lb",
        "cost_per_lb",
        "marked_complete",
        received=pl.col("date_in").dt.date(),
        search_text=_SEARCH_TEXT,
        **{name: text.cast(pl.Categorical) for name, text in (labels | _EXACT_KEYS).items()},
    )


@dataclass(frozen=True)
class Search:
    """A coil must meet every criterion. Letter case and surrounding whitespace are ignored."""

    # A substring of the coil's id, heat, order, vendor, gauge, color, grade or an attribute.
    text: str = ""
    # By column, the whole values of which the coil must have one.
    values: Mapping[str, Sequence[str]] = field(default_factory=dict)
    include_complete: bool = False
    only_missing: bool = False

    @property
    def normalized_text(self) -> str:
        return _normalize_text(self.text)

    @property
    def normalized_values(self) -> dict[str, list[str]]:
        return {
            name: list(map(_normalize_text, texts)) for name, texts in self.values.items() if texts
        }

    def match_index(self, index: pl.DataFrame, missing_keys: pl.Series) -> pl.Series:
        """A mask of the rows of `index` that match, whether complete or not."""
        is_missing = pl.col("match_key").is_in(missing_keys.implode())
        # On a categorical, `is_in` would add a new value to the process-wide categories for good.
        values = {
            name: [text for text in texts if text in pl.Categories()]
            for name, texts in self.normalized_values.items()
        }
        return index.select(self._build_predicate(values, is_missing)).to_series()

    def filter_coils(self, coils: pl.DataFrame) -> pl.DataFrame:
        """The matching rows, complete or not, of a frame of whole coils with `match_key`."""
        is_missing = pl.col("missing_since").is_not_null() & ~pl.col("marked_complete")
        indexed_coils = coils.lazy().with_columns(search_text=_SEARCH_TEXT, **_EXACT_KEYS)
        matches = indexed_coils.filter(self._build_predicate(self.normalized_values, is_missing))
        return matches.select(coils.columns).collect()

    def _build_predicate(self, values: Mapping[str, list[str]], is_missing: pl.Expr) -> pl.Expr:
        # The first condition is always true, and gives the mask its length.
        conditions = [pl.col("match_key").is_not_null()]
        if text := self.normalized_text:
            conditions.append(pl.col("search_text").str.contains(text, literal=True))
        conditions += (pl.col(f"{column}_key").is_in(texts) for column, texts in values.items())
        if self.only_missing:
            conditions.append(is_missing)
        return pl.all_horizontal(conditions).fill_null(False)


def _normalize_text(text: str) -> str:
    return text.replace(TEXT_SEPARATOR, "").strip().lower()
