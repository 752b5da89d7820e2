"""The shared type model. Each adapter maps its own declarations to it and back.

A page column has its type's `dtype`. If that cannot represent one of the page's values (NaN in a
decimal, a zero date, a time of 24:00), the page holds the column as text, spelled as `to_text`
spells it. The declared type is the same on every page. See also `ColumnType.keeps_scale`.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from functools import cache

import polars as pl
from pydantic import TypeAdapter

# The precision of a Polars decimal.
MAX_DIGITS = 38
# MySQL indexes 3,072 bytes at four a character, and SQL Server 1,700 at two.
_MAX_KEY_CHARACTERS = 720
_DEFAULT_KEY_LENGTH = 255
_DEFAULT_SCALE = 10


class TypeCategory(StrEnum):
    TEXT = auto()
    INTEGER = auto()
    # An exact number with a fixed scale and at most MAX_DIGITS digits.
    DECIMAL = auto()
    # Any other exact number.
    NUMBER = auto()
    FLOAT = auto()
    BOOLEAN = auto()
    DATE = auto()
    TIMESTAMP = auto()
    TIME = auto()
    BYTES = auto()
    UUID = auto()
    # JSON that the database parses and prints again.
    JSON = auto()
    # A type that is particular to one database, and is transferred as its text.
    OTHER = auto()
    # An SQLite expression, or a column that has no type. See `resolve_schema`.
    UNDECLARED = auto()


NUMERIC_CATEGORIES = frozenset(
    {TypeCategory.INTEGER, TypeCategory.DECIMAL, TypeCategory.NUMBER, TypeCategory.FLOAT}
)
TEMPORAL_CATEGORIES = frozenset({TypeCategory.DATE, TypeCategory.TIMESTAMP, TypeCategory.TIME})

# A zone as (Unix time, UTC offset in seconds from then on) pairs, in ascending order.
type UtcOffsets = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class ColumnType:
    category: TypeCategory
    # Characters of text, bytes, digits of an exact number, or bits of an integer or float.
    size: int | None = None
    # Digits after the point, of a number or of a second.
    scale: int | None = None
    # Each number has a scale of its own, so 1.50 is not 1.5. No Polars type has that, so a page
    # holds such an exact number as its text.
    keeps_scale: bool = False
    is_unsigned: bool = False
    # Values are padded to `size`.
    is_padded: bool = False
    # A timestamp that is an instant, and is read in UTC.
    is_zoned: bool = False
    # For an instant that is read as the session's local time: that session's zone.
    utc_offsets: UtcOffsets = ()
    # A time that may be negative or exceed a day.
    is_duration: bool = False
    # For an array in PostgreSQL's text form: the category of its elements.
    element: TypeCategory | None = None
    # The adapter's title and the type as that database declares it, if they are known.
    engine: str = ""
    declaration: str = ""

    @property
    def is_instant(self) -> bool:
        return self.is_zoned or bool(self.utc_offsets)

    @property
    def is_unscaled_number(self) -> bool:
        return self.keeps_scale and self.category is TypeCategory.NUMBER

    def may_exceed(self, length: int) -> bool:
        """Whether a database's declaration allows a value that is longer than `length`."""
        return self.size > length if self.size else bool(self.engine)

    @property
    def dtype(self) -> pl.DataType:
        match self.category:
            case TypeCategory.DECIMAL | TypeCategory.NUMBER:
                return pl.Decimal(MAX_DIGITS, min(max(self.scale or 0, 0), MAX_DIGITS))
            case TypeCategory.FLOAT:
                return pl.Float32() if self.size == 32 else pl.Float64()
            case TypeCategory.TIMESTAMP:
                return pl.Datetime("us", "UTC" if self.is_zoned else None)
        return _DTYPES.get(self.category, pl.String())


# The declared type of each column of a read, by its name in the page.
type ResultSchema = Mapping[str, ColumnType]

_DTYPES: dict[TypeCategory, pl.DataType] = {
    TypeCategory.INTEGER: pl.Int64(),
    TypeCategory.BOOLEAN: pl.Boolean(),
    TypeCategory.DATE: pl.Date(),
    TypeCategory.TIME: pl.Time(),
    TypeCategory.BYTES: pl.Binary(),
}
_ARGUMENTS = re.compile(r"\s*\((.*)\)", re.DOTALL)


def encode_schema(schema: ResultSchema) -> str:
    """JSON that `decode_schema` reads back."""
    return _get_schema_codec().dump_json(dict(schema), exclude_defaults=True).decode()


def decode_schema(text: str) -> ResultSchema:
    return _get_schema_codec().validate_json(text)


@cache
def _get_schema_codec() -> TypeAdapter[dict[str, ColumnType]]:
    return TypeAdapter(dict[str, ColumnType])


def build_exact_type(precision: int | None, scale: int | None = 0) -> ColumnType:
    """The type of `NUMERIC(precision, scale)`. Without `precision` it has no limits."""
    if not precision:
        return ColumnType(TypeCategory.NUMBER)
    is_decimal = 0 <= (scale or 0) <= precision <= MAX_DIGITS
    category = TypeCategory.DECIMAL if is_decimal else TypeCategory.NUMBER
    return ColumnType(category, precision, scale or 0)


def get_key_length(size: int | None, key_count: int) -> int:
    """The length of one of `key_count` text or binary columns that an index must hold."""
    return min(size or _DEFAULT_KEY_LENGTH, _MAX_KEY_CHARACTERS // key_count)


def fit_exact_digits(column_type: ColumnType, max_precision: int) -> tuple[int, int]:
    """A precision and scale for an exact number, on a database that has no unlimited one."""
    size, scale = column_type.size, column_type.scale or 0
    if size and 0 <= scale <= size <= max_precision:
        return size, scale
    return max_precision, _DEFAULT_SCALE


def parse_declaration(declaration: str, types: Mapping[str, ColumnType]) -> ColumnType:
    """Look up `name(arguments)` in `types`, whose keys are lower case and without arguments."""
    name = " ".join(_ARGUMENTS.sub("", declaration).lower().split())
    base_type = types.get(name, ColumnType(TypeCategory.OTHER))
    match = _ARGUMENTS.search(declaration)
    arguments = [int(number) for number in re.findall(r"-?\d+", match[1] if match else "")]
    if not arguments:
        return base_type
    match base_type.category:
        case TypeCategory.DECIMAL | TypeCategory.NUMBER:
            return build_exact_type(*arguments[:2])
        case TypeCategory.TEXT | TypeCategory.BYTES:
            return replace(base_type, size=arguments[0])
        case TypeCategory.TIMESTAMP | TypeCategory.TIME:
            return replace(base_type, scale=arguments[0])
    return base_type


def describe_dtype(dtype: pl.DataType) -> ColumnType:
    """The type of a frame column that no database has declared."""
    if dtype.is_decimal() or dtype == pl.UInt64:
        return ColumnType(TypeCategory.NUMBER)
    if dtype.is_integer():
        return ColumnType(TypeCategory.INTEGER, 64)
    if dtype.is_float():
        return ColumnType(TypeCategory.FLOAT, 64)
    if isinstance(dtype, pl.Datetime):
        return ColumnType(TypeCategory.TIMESTAMP, scale=6, is_zoned=bool(dtype.time_zone))
    if dtype == pl.Time:
        return ColumnType(TypeCategory.TIME, scale=6)
    categories = (category for category, native in _DTYPES.items() if native == dtype)
    return ColumnType(next(categories, TypeCategory.TEXT))


def resolve_schema(schema: ResultSchema, pages: Iterable[pl.DataFrame]) -> dict[str, ColumnType]:
    """A type for every column of `pages`, which are a whole read.

    A column that `schema` lacks or leaves undeclared gets the type that holds all its values.
    If there is none, only the first page is consumed.
    """
    resolved: dict[str, ColumnType] = {}
    with_values: set[str] = set()
    for page in pages:
        is_declared = True
        for values in page:
            name, declared = values.name, schema.get(values.name)
            if declared and declared.category is not TypeCategory.UNDECLARED:
                resolved[name] = declared
                continue
            is_declared = False
            observed = replace(
                describe_dtype(values.dtype), engine=declared.engine if declared else ""
            )
            if name not in with_values:
                resolved[name] = observed
            elif values.count():
                resolved[name] = _get_common_type(resolved[name], observed)
            if values.count():
                with_values.add(name)
        if is_declared:
            break
    return resolved


def _get_common_type(first: ColumnType, second: ColumnType) -> ColumnType:
    if first == second:
        return first
    are_numeric = {first.category, second.category} <= NUMERIC_CATEGORIES
    return ColumnType(
        TypeCategory.NUMBER if are_numeric else TypeCategory.TEXT, engine=first.engine
    )
