"""A column of a target table: its declared type, and how its values are held in a frame."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import polars as pl

from coil_assets.databases.text_values import set_null_where, try_parse_text
from coil_assets.databases.types import MAX_DIGITS, TEMPORAL_CATEGORIES, ColumnType, TypeCategory
from coil_assets.databases.years import is_odd_year

SECOND = 1_000_000
# The step of a clock that counts in three-hundredths of a second.
THREE_HUNDREDTH = 3333
NON_FINITE_NUMBERS = "NaN|-?Infinity"
_ARITHMETIC_DTYPE = pl.Decimal(MAX_DIGITS, 12)


@dataclass(frozen=True)
class Column:
    name: str
    type: ColumnType
    nullable: bool = True
    # The type of the values that will be written, if it is known.
    source_type: ColumnType | None = None
    # Matches the text of each value that the column holds beyond finite numbers, times of day and
    # the years 1 to 9999.
    special_values: str | None = None
    # Microseconds between two consecutive times, unless `type.scale` gives them.
    clock_step: int | None = None
    # A number with a fraction is stored as a float, which is exact to this many digits.
    float_digits: int | None = None
    ignores_case: bool = False
    # As a key, `x` and `x ` are two values.
    compares_padding: bool = False
    # Both it and its source keep each number's scale, so 1.5 and 1.50 are two values.
    compares_scale: bool = False
    empty_is_null: bool = False
    # The database computes it, so it is never written.
    is_generated: bool = False
    # An identity that can be inserted but not updated.
    is_insert_only: bool = False
    # A bound key equals the stored one only after a cast to this type.
    key_cast: str | None = None
    # The SQL that selects the column, with `{}` for its name.
    select_template: str = "{}"
    # Gives each value of an OTHER or TEXT type one spelling, or NULL if it cannot be held.
    normalize: Callable[[pl.Series], pl.Series] | None = None
    # The SQLAlchemy type through which values are bound, for a driver that needs one.
    bind_type: Any = None

    @property
    def category(self) -> TypeCategory:
        return self.type.category

    @property
    def type_name(self) -> str:
        name = re.sub(r" (COLLATE|CHARACTER SET) .*", "", self.type.declaration)
        return name if "'" in name or '"' in name else name.upper()

    @property
    def step(self) -> int:
        """Microseconds between two consecutive times. 1 for any other type."""
        if self.category not in TEMPORAL_CATEGORIES or self.type.scale is None:
            return self.clock_step or 1
        return self.clock_step or int(10 ** max(6 - self.type.scale, 0))

    @property
    def is_held_as_text(self) -> bool:
        """Whether no Polars type has all its values, so that frames hold `to_text` of them."""
        if self.category is TypeCategory.NUMBER:
            return True
        return self.special_values is not None and self.category is not TypeCategory.FLOAT

    @property
    def ignores_padding(self) -> bool:
        return self.category is TypeCategory.TEXT and not self.compares_padding

    @property
    def is_inexact_key(self) -> bool:
        """Whether, as a key, it takes some distinct texts for one."""
        return self.ignores_case or self.ignores_padding

    @property
    def may_trim_padding(self) -> bool:
        """Whether it may discard trailing spaces that distinguish two of the source's values."""
        source, size = self.source_type, self.type.size
        if not (source and source.category is self.category is TypeCategory.TEXT):
            return False
        is_shorter = size and (not source.size or source.size > size)
        return not source.is_padded and bool(self.type.is_padded or is_shorter)

    @property
    def has_source_type(self) -> bool:
        """Whether values that are read from it can be compared with the source's before a cast.

        True only where that saves time, which is where a cast makes text of numbers or times.
        """
        is_costly = self.is_held_as_text and self.special_values is not None
        return is_costly and self.source_type == self.type and self.select_template == "{}"

    @property
    def dtype(self) -> pl.DataType:
        """In a frame. Two values are the same exactly if they are equal in this type."""
        return pl.String() if self.is_held_as_text else self.type.dtype

    def to_native(self, values: pl.Expr) -> pl.Expr:
        """Frame values as numbers or times, for arithmetic. A special value becomes NULL."""
        if not self.is_held_as_text:
            return values
        dtype = _ARITHMETIC_DTYPE if self.category is TypeCategory.NUMBER else self.type.dtype
        return values.map_batches(lambda text: try_parse_text(text, dtype), dtype)

    def to_json_value(self, values: pl.Expr) -> pl.Expr:
        """Frame values that are held as text, spelled as JSON spells the native ones."""
        if self.is_held_as_text and self.category is TypeCategory.TIMESTAMP:
            return values.str.replace(" ", "T", literal=True)
        if self.is_held_as_text and self.category is TypeCategory.DECIMAL:
            return values.cast(self.type.dtype, strict=False).cast(pl.String).fill_null(values)
        return values

    def to_python_values(self, values: pl.Series) -> list[Any]:
        """Frame values as Python's own. A date or time that Python cannot hold stays text."""
        if not self.is_held_as_text:
            return values.to_list()
        if self.category is TypeCategory.NUMBER:
            return [None if text is None else Decimal(text) for text in values]
        native = try_parse_text(values, self.type.dtype)
        if native.dtype in (pl.Date, pl.Datetime):
            native = set_null_where(is_odd_year(native), native)
        if native.null_count() == values.null_count():
            return native.to_list()
        convert = Decimal if self.category is TypeCategory.DECIMAL else str
        pairs = zip(native, values, strict=True)
        return [text and convert(text) if value is None else value for value, text in pairs]


def build_fraction_pattern(column_type: ColumnType) -> str:
    """Matches the fractions of a second that the type holds, or none."""
    digits = 6 if column_type.scale is None else column_type.scale
    return rf"(\.\d{{1,{digits}}}0*)?" if digits else ""
