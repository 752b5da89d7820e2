"""Runs a user's SQL or Python before, instead of, or after the write of one row."""

import inspect
import sys
from annotationlib import Format
from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import polars as pl
from pydantic.alias_generators import to_pascal

from coil_assets.config.table_writing import TriggerSettings, WriteSettings
from coil_assets.databases.sql.statement import Parameter, Value
from coil_assets.databases.write_connection import RefusedRowsError
from coil_assets.destinations.table.column_mapping import ColumnMapping
from coil_assets.destinations.table.row_statements import (
    ROW_PLACEHOLDERS,
    get_variable,
    parse_row_parameter,
)
from coil_assets.errors import CoilSyncError, ConfigError
from coil_assets.pipeline.batches import CHANGE_TYPE, ChangeType
from coil_assets.pipeline.compare import IS_STORED, STORED_PREFIX
from coil_assets.pipeline.context import RunContext
from coil_assets.pipeline.diff import format_diff
from coil_assets.pipeline.row_json import parse_row_json
from coil_assets.store.repositories.change_blocks import encode_images

type Row = dict[str, Any]

_EVENTS = dict.fromkeys(ChangeType, "update") | {
    ChangeType.INSERTED: "insert",
    ChangeType.DELETED: "delete",
}
_TIMINGS = ("before", "instead_of", "after")


@dataclass(frozen=True)
class RowChange:
    old: Row | None
    new: Row | None
    diff: str


type Trigger = Callable[[RowChange], object]


class Triggers:
    """Created before any write, so that an invalid trigger is reported first."""

    def __init__(self, run: RunContext, settings: WriteSettings, mapping: ColumnMapping) -> None:
        self._run, self._mapping, self._target = run, mapping, mapping.table.target
        self._variables = settings.bound_variables
        self._by_name: dict[str, Trigger] = {}
        for name, definition in settings.triggers:
            if definition:
                with run.attribute_errors(f"Triggers.{to_pascal(name)}"):
                    self._by_name[name] = self._prepare_trigger(definition)

    def has_trigger(self, change: ChangeType) -> bool:
        return any(f"{timing}_{_EVENTS[change]}" in self._by_name for timing in _TIMINGS)

    def run_trigger(self, timing: str, row: pl.DataFrame, entry: pl.DataFrame) -> bool:
        """False if there is none. `row` is one planned change, and `entry` its log entry."""
        change = ChangeType(row[CHANGE_TYPE].item())
        if not (trigger := self._by_name.get(f"{timing}_{_EVENTS[change]}")):
            return False
        images = encode_images(entry).select("old_values", "new_values").row(0)
        row_change = RowChange(
            old=self._get_row_values(row, STORED_PREFIX) if row[IS_STORED].item() else None,
            new=None if change is ChangeType.DELETED else self._get_row_values(row, ""),
            diff=format_diff(*map(parse_row_json, images)),
        )
        trigger(row_change)
        return True

    def _get_row_values(self, row: pl.DataFrame, prefix: str) -> Row:
        columns = (self._mapping.table.columns[name] for name in self._mapping.columns)
        return {
            column.name: column.to_python_values(row[prefix + column.name])[0] for column in columns
        }

    def _prepare_trigger(self, definition: TriggerSettings) -> Trigger:
        return (
            self._prepare_python(definition.python)
            if definition.python
            else self._prepare_sql(definition.sql or "")
        )

    def _prepare_sql(self, sql: str) -> Trigger:
        statement = self._target.prepare_statement(sql, ROW_PLACEHOLDERS)
        getters = {
            parameter.name: self._build_getter(parameter) for parameter in statement.parameters
        }
        return lambda change: self._target.execute(
            statement, {name: get_value(change) for name, get_value in getters.items()}
        )

    def _build_getter(self, parameter: Parameter) -> Callable[[RowChange], Value]:
        if parameter.text.lower() == ":diff":
            return lambda change: change.diff
        if side_and_column := parse_row_parameter(parameter, self._mapping):
            side, name = side_and_column
            return lambda change: (getattr(change, side) or {}).get(name)
        value = get_variable(parameter, self._variables)
        return lambda _: value

    def _prepare_python(self, reference: str) -> Trigger:
        home = self._run.configuration.home.path
        if str(home) not in sys.path:
            sys.path.append(str(home))
        try:
            function = resolve_name(reference)
            signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
            extra = {"execute": self._execute} if "execute" in signature.parameters else {}
            signature.bind(None, None, "", **extra)
        except (Exception, SystemExit) as error:
            raise ConfigError(
                f"{reference} cannot be used ({type(error).__name__}: {error}). Put its module in "
                f"{home}, with a function that takes old, new and diff."
            ) from None

        def call_function(change: RowChange) -> None:
            try:
                function(change.old, change.new, change.diff, **extra)
            except CoilSyncError:
                raise
            # Left alone, sys.exit() would end the whole command as if it had succeeded.
            except (Exception, SystemExit) as error:
                reason = f"{reference} raised {type(error).__name__}: {error}"
                raise RefusedRowsError(self._mapping.table.name, reason) from None

        return call_function

    def _execute(self, sql: str, /, **values: Value) -> int:
        statement = self._target.prepare_statement(sql)
        statement.check_parameters([], values)
        return self._target.execute(statement, values)
