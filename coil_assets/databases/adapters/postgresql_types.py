"""Maps PostgreSQL's type declarations to the shared type model and back."""

from dataclasses import replace

from coil_assets.databases.columns import NON_FINITE_NUMBERS, build_fraction_pattern
from coil_assets.databases.types import ColumnType, TypeCategory, parse_declaration

# By the names that `format_type` gives.
_TYPES = {
    "smallint": ColumnType(TypeCategory.INTEGER, 16),
    "integer": ColumnType(TypeCategory.INTEGER, 32),
    "bigint": ColumnType(TypeCategory.INTEGER, 64),
    "oid": ColumnType(TypeCategory.INTEGER, 32, is_unsigned=True),
    "numeric": ColumnType(TypeCategory.NUMBER, keeps_scale=True),
    "money": ColumnType(TypeCategory.DECIMAL, 19, 2),
    "real": ColumnType(TypeCategory.FLOAT, 32),
    "double precision": ColumnType(TypeCategory.FLOAT, 64),
    "boolean": ColumnType(TypeCategory.BOOLEAN),
    **dict.fromkeys(["text", "character varying", "citext"], ColumnType(TypeCategory.TEXT)),
    **dict.fromkeys(["character", "bpchar"], ColumnType(TypeCategory.TEXT, is_padded=True)),
    "name": ColumnType(TypeCategory.TEXT, 63),
    "bytea": ColumnType(TypeCategory.BYTES),
    "date": ColumnType(TypeCategory.DATE),
    "timestamp without time zone": ColumnType(TypeCategory.TIMESTAMP, scale=6),
    "timestamp with time zone": ColumnType(TypeCategory.TIMESTAMP, scale=6, is_zoned=True),
    "time without time zone": ColumnType(TypeCategory.TIME, scale=6),
    "uuid": ColumnType(TypeCategory.UUID),
    "jsonb": ColumnType(TypeCategory.JSON, keeps_scale=True),
}
_DECLARATIONS = {
    TypeCategory.BOOLEAN: "boolean",
    TypeCategory.DATE: "date",
    TypeCategory.BYTES: "bytea",
    TypeCategory.UUID: "uuid",
    TypeCategory.JSON: "jsonb",
}
# Year 0 is 1 BC.
_ODD_DATE = r"([-+]\d+|0000)-(0[1-9]|1[0-2])-(0[1-9]|[123]\d)"


def parse_type(declaration: str) -> ColumnType:
    if declaration.endswith("[]"):
        element = parse_declaration(declaration.removesuffix("[]"), _TYPES)
        return ColumnType(TypeCategory.OTHER, element=element.category)
    column_type = parse_declaration(declaration, _TYPES)
    return replace(column_type, is_duration=declaration.split("(")[0].split()[0] == "interval")


def is_standard(column_type: ColumnType) -> bool:
    """Whether every PostgreSQL database has the type, as far as its name tells."""
    return (
        column_type.category is not TypeCategory.OTHER and "citext" not in column_type.declaration
    )


def declare_type(column_type: ColumnType) -> str:
    """For a type of another database."""
    size = column_type.size
    match column_type.category:
        case TypeCategory.INTEGER:
            return "bigint"
        case TypeCategory.DECIMAL | TypeCategory.NUMBER:
            is_limited = size and 0 <= (column_type.scale or 0) <= size
            return f"numeric({size},{column_type.scale or 0})" if is_limited else "numeric"
        case TypeCategory.FLOAT:
            return "real" if size == 32 else "double precision"
        case TypeCategory.TIMESTAMP:
            return f"timestamp {'with' if column_type.is_instant else 'without'} time zone"
        case TypeCategory.TIME:
            return "interval" if column_type.is_duration else "time without time zone"
    return _DECLARATIONS.get(column_type.category, "text")


def build_special_pattern(column_type: ColumnType) -> str | None:
    """See `Column.special_values`."""
    match column_type.category:
        case TypeCategory.FLOAT | TypeCategory.NUMBER:
            return NON_FINITE_NUMBERS
        case TypeCategory.DECIMAL if column_type.declaration != "money":
            return "NaN"
        case TypeCategory.DATE:
            return f"-?infinity|{_ODD_DATE}"
        case TypeCategory.TIMESTAMP:
            return rf"-?infinity|{_ODD_DATE} [\d:]+{build_fraction_pattern(column_type)}"
        case TypeCategory.TIME:
            return "24:00:00"
    return None
