"""Converts a file's text to numbers and dates, in the notation that the whole file implies."""

from collections.abc import Callable, Collection, Iterable, Mapping

import polars as pl

from coil_assets.config.file_source import FileSettings
from coil_assets.databases.types import (
    NUMERIC_CATEGORIES,
    ColumnType,
    TypeCategory,
    describe_dtype,
)
from coil_assets.entities.context import InventoryContext
from coil_assets.entities.dates import parse_dates
from coil_assets.pipeline.batches import METADATA, SOURCE_ERROR
from coil_assets.sources.file import dates, numbers
from coil_assets.sources.file.expectations import NUMBER, TEXT, TIMESTAMP, ExpectedColumn
from coil_assets.sources.file.notation import NotationEvidence, choose_notation
from coil_assets.sources.file.sheet import NUMBER_MARKER, Sheet

_DATE_CATEGORIES = (TypeCategory.DATE, TypeCategory.TIMESTAMP)
_SPREADSHEET_ERRORS = [
    "#N/A",
    "#REF!",
    "#VALUE!",
    "#DIV/0!",
    "#NAME?",
    "#NUM!",
    "#NULL!",
    "#SPILL!",
]
# What Excel makes of a long number when it saves a CSV file.
_ROUNDED_ID = r"^\d[.,]\d{1,5}E\+\d\d$"
# Leading zeros, or more digits than a quantity has.
_IDENTIFIER = r"^0\d|^\d{16,}$|^\d+[eE]\d+$"


class Converter:
    """For each page: `inspect_page`, then `resolve_notations`, then `convert_page`."""

    def __init__(
        self,
        sheet: Sheet,
        settings: FileSettings,
        expected_columns: Collection[ExpectedColumn],
        *,
        infers_types: bool,
    ) -> None:
        """If `infers_types`, columns that are not expected are used too, and typed by value."""
        self._sheet, self._settings = sheet, settings
        expected = {column.name: column for column in expected_columns}
        self._columns = [
            expected.get(name, ExpectedColumn(name, None))
            for name in sheet.header.names.values()
            if infers_types or name in expected
        ]
        # The types that can hold a column's values so far. A column with no value has no entry.
        self._possible_types: dict[str, list[ColumnType]] = {}
        self._number_evidence: dict[str, NotationEvidence] = {}
        self._date_evidence: dict[str, NotationEvidence] = {}
        self._notations: dict[str, str | None] = {}
        self.schema: dict[str, ColumnType] = {}

    def inspect_page(self, page: pl.DataFrame) -> None:
        if SOURCE_ERROR in page.columns:
            page = page.filter(pl.col(SOURCE_ERROR).is_null())
        for column in self._columns:
            name = column.name
            if page.schema[name] != pl.String or not page[name].count():
                continue
            types = [column.type] if column.type else self._infer_types(page[name])
            self._possible_types[name] = types
            if any(map(_is_number, types)) and not self._settings.decimal_separator:
                evidence = _get_evidence(self._number_evidence, name, numbers.REMEDIES)
                numbers.add_number_evidence(evidence, page, name)
            if any(map(_is_date, types)) and not self._settings.date_format:
                evidence = _get_evidence(self._date_evidence, name, dates.REMEDIES)
                dates.add_date_evidence(evidence, page, name)

    def is_decided(self) -> bool:
        """Whether the inspected pages are read alike, whatever the later pages contain."""
        evidence = (*self._number_evidence.values(), *self._date_evidence.values())
        return all(column.type for column in self._columns) and not any(
            item.find_ambiguous_value(item.candidates) for item in evidence
        )

    def resolve_notations(self, dtypes: Mapping[str, pl.DataType]) -> None:
        """Raises if a column is ambiguous. `dtypes` are those of the pages."""
        self.schema = {
            name: describe_dtype(dtypes[name]) for name in self._sheet.header.names.values()
        }
        types = {
            column.name: column.type or self._possible_types.get(column.name, [TEXT])[0]
            for column in self._columns
            if dtypes[column.name] == pl.String
        }
        self.schema |= types
        settings = self._settings
        self._choose_notations(
            [name for name in types if _is_number(types[name])],
            self._number_evidence,
            numbers.REMEDIES,
            configured=settings.decimal_separator or ".",
            default=self._sheet.default_decimal_separator,
        )
        self._choose_notations(
            [name for name in types if _is_date(types[name])],
            self._date_evidence,
            dates.REMEDIES,
            configured=dates.get_field_order(settings.date_format or ""),
        )

    def convert_page(self, page: pl.DataFrame) -> pl.DataFrame:
        """A value that cannot be converted is kept, so that the validator rejects its row."""
        errors = [pl.col(SOURCE_ERROR)] if SOURCE_ERROR in page.columns else []
        converted = []
        for column in self._columns:
            values = page[column.name]
            if values.dtype != pl.String:
                continue
            convert: Callable[[pl.Series, ExpectedColumn], tuple[pl.Series, pl.Series, str]]
            if column.name not in self._notations:
                convert = _convert_text
            else:
                is_number = _is_number(self.schema[column.name])
                convert = self._convert_numbers if is_number else self._convert_dates
            result, is_invalid, reason = convert(values, column)
            converted.append(result)
            if is_invalid.any():
                errors.append(pl.when(is_invalid).then(pl.lit(f"{column.name} {reason}")))
        if errors:
            reasons = pl.concat_str(errors, separator=" ", ignore_nulls=True)
            page = page.with_columns(pl.when(reasons != "").then(reasons).alias(SOURCE_ERROR))
        page = page.with_columns(converted)
        if self._sheet.has_number_markers:
            page = page.with_columns(
                (pl.selectors.string() - METADATA).str.strip_prefix(NUMBER_MARKER)
            )
        return page

    def _infer_types(self, values: pl.Series) -> list[ColumnType]:
        values = values.drop_nulls().unique()
        types = self._possible_types.get(values.name, [TIMESTAMP, NUMBER, TEXT])
        # A sample rules most types out.
        for sample in (values.head(20), values):
            types = [column_type for column_type in types if self._can_hold(column_type, sample)]
        return types

    def _can_hold(self, column_type: ColumnType, values: pl.Series) -> bool:
        readings: Iterable[pl.Series]
        if column_type == TEXT:
            return True
        if column_type == NUMBER:
            if values.str.contains(_IDENTIFIER).any():
                return False
            readings = (numbers.parse_numbers(values, separator) for separator in numbers.REMEDIES)
        else:
            readings = (self._parse_timestamps(values, order) for order in dates.REMEDIES)
        return not all(reading.has_nulls() for reading in readings)

    def _choose_notations(
        self,
        names: Collection[str],
        evidence: Mapping[str, NotationEvidence],
        remedies: Mapping[str, str],
        configured: str | None,
        default: str | None = None,
    ) -> None:
        file_evidence = [evidence[name] for name in names if name in evidence]
        for name in names:
            self._notations[name] = (
                choose_notation(name, evidence[name], file_evidence, remedies, default)
                if name in evidence
                else configured
            )

    def _convert_numbers(
        self, values: pl.Series, column: ExpectedColumn
    ) -> tuple[pl.Series, pl.Series, str]:
        separator = str(self._notations[column.name])
        parsed = numbers.parse_numbers(values, separator)
        if parsed.count() == values.count():
            return parsed.alias(values.name), pl.Series([False]), ""
        # The validator would read 1.5 as a number although the decimal separator is a comma.
        unparsed = values.set(parsed.is_not_null(), None)
        is_invalid = unparsed.cast(pl.Float64, strict=False).is_finite()
        reason = f"is not a number with {numbers.REMEDIES[separator]}."
        return parsed.fill_null(values).alias(values.name), is_invalid, reason

    def _convert_dates(
        self, values: pl.Series, column: ExpectedColumn
    ) -> tuple[pl.Series, pl.Series, str]:
        parsed = self._parse_timestamps(values, self._notations[column.name])
        if parsed.count() < values.count():
            parsed = parsed.dt.to_string("%Y-%m-%d %H:%M:%S%.f").fill_null(values)
        return parsed.alias(values.name), pl.Series([False]), ""

    def _parse_timestamps(self, values: pl.Series, order: str | None) -> pl.Series:
        settings = self._settings
        if self._sheet.has_number_markers:
            values = values.str.strip_prefix(NUMBER_MARKER)
        parsed = dates.parse_timestamps(values, order)
        if not settings.date_format:
            return parsed
        context = InventoryContext("", None, settings.plant_zone, settings.date_format)
        return parse_dates(values, context)[0].fill_null(parsed)


def _convert_text(values: pl.Series, column: ExpectedColumn) -> tuple[pl.Series, pl.Series, str]:
    if column.is_key and (is_rounded := values.str.contains(_ROUNDED_ID)).any():
        reason = "is a rounded number or an error. Format the column as text, and export again."
        return values, is_rounded | values.is_in(_SPREADSHEET_ERRORS), reason
    return values, values.is_in(_SPREADSHEET_ERRORS), "is a spreadsheet error."


def _get_evidence(
    evidence: dict[str, NotationEvidence], name: str, notations: Iterable[str]
) -> NotationEvidence:
    return evidence.setdefault(name, NotationEvidence(set(notations)))


def _is_number(column_type: ColumnType) -> bool:
    return column_type.category in NUMERIC_CATEGORIES


def _is_date(column_type: ColumnType) -> bool:
    return column_type.category in _DATE_CATEGORIES
