"""The columns that a destination expects of a file, which itself declares no types."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from coil_assets.config.entity_input import InputSettings
from coil_assets.config.units import Units
from coil_assets.databases.types import ColumnType, TypeCategory, describe_dtype
from coil_assets.entities.entity import Entity
from coil_assets.pipeline.model_checks import list_required_columns
from coil_assets.sources.file.header import fold_name

TEXT = ColumnType(TypeCategory.TEXT)
NUMBER = ColumnType(TypeCategory.NUMBER)
TIMESTAMP = ColumnType(TypeCategory.TIMESTAMP, scale=6)


@dataclass(frozen=True)
class ExpectedColumn:
    """A column that the destination uses, if the file has it."""

    name: str
    # None if the values decide.
    type: ColumnType | None = TEXT
    is_key: bool = False
    is_required: bool = False


@dataclass(frozen=True)
class ColumnExpectations:
    """What the destination needs of a file."""

    # Called only if the file is read. The names are those after the source's `column_mappings`.
    list_columns: Callable[[], Collection[ExpectedColumn]]
    # Whether the other columns are used too, with the types that their values have.
    infers_types: bool = False
    # Whether the `PlantCode` setting selects rows, if the file has a column of that name.
    filters_by_plant: bool = False


def build_entity_expectations(entity: Entity, settings: InputSettings) -> ColumnExpectations:
    """The names are those before `settings.column_mappings`, which the validator applies."""

    def list_columns() -> list[ExpectedColumn]:
        units, model = settings.units or Units(), entity.load_model()
        required_names = list_required_columns(model, model)
        columns = {name.lower(): ExpectedColumn(name) for name in settings.attributes}
        for name, column in entity.columns_by_source.items():
            measure = column.measure if name == column.source else None
            is_read = not (measure and measure.list_missing_units(units))
            columns[name.lower()] = ExpectedColumn(
                name,
                describe_dtype(column.dtype) if is_read else TEXT,
                is_key=column.name in entity.key_columns,
                # The validator reports a column that has two names.
                is_required=column.name in required_names and not column.fallback_source,
            )
        return unmap_columns(columns.values(), settings.column_mappings)

    return ColumnExpectations(list_columns, filters_by_plant=entity.is_partitioned)


def build_table_expectations(
    keys: Sequence[str], read_target_types: Callable[[], Mapping[str, ColumnType]]
) -> ColumnExpectations:
    """A column has the target's type or, until the target has it, that of its values.

    A key is text until then, so that it keeps its leading zeros.
    """

    def list_columns() -> list[ExpectedColumn]:
        columns = {key.lower(): ExpectedColumn(key, is_key=True, is_required=True) for key in keys}
        for name, column_type in read_target_types().items():
            if column_type.category is not TypeCategory.UNDECLARED:
                is_key = name.lower() in columns
                # A file does not spell a number as the target's database does.
                file_type = replace(column_type, engine="", keeps_scale=False)
                columns[name.lower()] = ExpectedColumn(name, file_type, is_key, is_key)
        return list(columns.values())

    return ColumnExpectations(list_columns, infers_types=True)


def unmap_columns(
    columns: Collection[ExpectedColumn], mappings: Mapping[str, str]
) -> list[ExpectedColumn]:
    """The columns to expect before `mappings` rename them."""
    by_name = {column.name.lower(): column for column in columns}
    mapped = []
    for source, target in mappings.items():
        column = by_name.get(target.lower(), ExpectedColumn(target, None))
        mapped.append(ExpectedColumn(source, column.type, column.is_key, is_required=True))
    replaced = {fold_name(name) for pair in mappings.items() for name in pair}
    return [*(column for column in columns if fold_name(column.name) not in replaced), *mapped]
