"""Reads a topic's events in cursor order, one bounded window at a time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from coil_assets.config.listener import ListenerSettings
from coil_assets.cursors.base import Cursor, PositionRange
from coil_assets.databases.pages import parse_unscaled_numbers
from coil_assets.databases.read_connection import ReadConnection
from coil_assets.databases.result_columns import match_columns
from coil_assets.databases.sql.statement import Statement, Value
from coil_assets.databases.sql.table_names import unquote_name
from coil_assets.databases.types import ResultSchema
from coil_assets.databases.years import clip_to_python_range, clip_unbounded_dates
from coil_assets.errors import ResultColumnsError
from coil_assets.pipeline.batches import ORDER_KEY, POSITION
from coil_assets.pipeline.compare import compute_fingerprints
from coil_assets.pipeline.context import RunContext
from coil_assets.sources.column_mapping import rename_columns, rename_schema
from coil_assets.sources.merging import concat_pages
from coil_assets.sources.topic.identity import compute_event_fingerprints, compute_key_hashes
from coil_assets.sources.topic.queries import (
    AFTER,
    CURSOR,
    UP_TO,
    Bounds,
    TopicQueries,
    is_helper_column,
)
from coil_assets.sources.topic.target import EventTarget

# A query costs about as much as this many rows, so a smaller BatchSize is raised to it.
MIN_WINDOW_ROWS = 50_000


@dataclass(frozen=True)
class Window:
    # A batch in cursor order, whose metadata is `IDENTITY` and, if the topic has one, `ORDER_KEY`.
    events: pl.DataFrame
    # The cursor values that bound it. None is no bound.
    after: Value
    up_to: Value


class WindowReader:
    def __init__(
        self,
        run: RunContext,
        settings: ListenerSettings,
        connection: ReadConnection,
        target: EventTarget,
    ) -> None:
        self._run, self._settings = run, settings
        self._connection, self._target = connection, target
        variables = settings.bound_variables
        self._parameters = {"PlantCode": connection.connection.settings.plant_code, **variables}
        self.window_rows = max(settings.topic.cursor_configuration.batch_size, MIN_WINDOW_ROWS)
        self._declared_schema: ResultSchema = {}
        # Whether events have been read that other windows may follow.
        self.has_several_windows = False
        with run.attribute_errors("Topic"):
            self._queries = TopicQueries(settings.topic, connection.database, variables)

    def get_schema(self) -> ResultSchema:
        """Of the events that have been read."""
        declared = self._declared_schema
        schema = {name: declared[name] for name in declared if not is_helper_column(name)}
        return rename_schema(schema, self._settings.column_mappings)

    def read_max_value(self, offset: int = 0) -> pl.Series:
        """The cursor value `offset` rows below the highest. Empty if there is no such row."""
        statement = self._queries.build_cursor_query(Bounds(), descending=True)
        return self._read_cursor_value(statement, Offset=offset, FetchSize=1)

    def read_max_position(self, cursor: Cursor, offset: int = 0) -> int | None:
        return next(iter(self.to_positions(cursor, self.read_max_value(offset))), None)

    def read_windows(
        self, cursor: Cursor, after: int | None, ranges: Sequence[PositionRange] = ()
    ) -> Iterator[Window]:
        """Everything above `after`, or only what is in `ranges`. The last window may be empty.

        Rows that are appended meanwhile are left for the next poll. They could overtake an event
        that commits in a window that was already read.
        """
        start = None if after is None else cursor.to_parameter(after)
        max_value = None
        while True:
            statement = self._queries.build_cursor_query(Bounds(start is not None, ranges=ranges))
            parameters = {AFTER: start, "Offset": self.window_rows - 1, "FetchSize": 1}
            end = next(iter(self._read_cursor_value(statement, **parameters)), None)
            # A driver that rounds can return the very value that the rows were to be above.
            end = None if end == start else end
            if max_value is None and end is not None:
                max_value = self.read_max_value()
            page = self._read_page(start, end, ranges)
            self.has_several_windows |= end is not None or bool(ranges and page.height)
            included = page if max_value is None else _filter_up_to(page, max_value)
            yield Window(self._build_events(included, cursor), start, end)
            if end is None or included.height < page.height:
                return
            start = end

    def read_events(self, cursor: Cursor, after: Value, up_to: Value) -> pl.DataFrame:
        return self._build_events(self._read_page(after, up_to), cursor)

    def read_newest_rows(self, row_count: int) -> pl.DataFrame:
        page = self._read_page(next(iter(self.read_max_value(row_count)), None), None)
        rows = self._select_topic_columns(page)
        return rows.hstack(self._compute_order_keys(page, rows))

    def scan_rows(self) -> Iterator[pl.DataFrame]:
        statement = self._queries.build_events_query(Bounds())
        pages = self._connection.read_typed_pages(statement, self._parameters)
        return (self._select_topic_columns(page.rows) for page in pages)

    def to_positions(self, cursor: Cursor, column: pl.Series) -> pl.Series:
        self._connection.require_exact_change_column(column.name)
        column = column.alias(self._settings.change_column)
        try:
            positions = cursor.track_values(column)
        except ResultColumnsError:
            raise _build_cursor_error(column) from None
        if positions.has_nulls():
            raise _build_cursor_error(column.filter(positions.is_null()))
        return positions.alias(POSITION)

    def _read_page(
        self, after: Value, up_to: Value, ranges: Sequence[PositionRange] = ()
    ) -> pl.DataFrame:
        bounds = Bounds(after is not None, up_to is not None, ranges)
        statement = self._queries.build_events_query(bounds)
        parameters = self._parameters | {AFTER: after, UP_TO: up_to}
        keeps_scale = not self._settings.target.inventory
        pages = [
            parse_unscaled_numbers(page, filter(is_helper_column, page.schema))
            for page in self._connection.read_typed_pages(
                statement, parameters, keeps_scale=keeps_scale
            )
        ]
        self._declared_schema = schema = pages[0].schema
        cursor_type = {name: schema[name] for name in schema if is_helper_column(name)}
        return concat_pages([clip_unbounded_dates(page.rows, cursor_type) for page in pages])

    def _read_cursor_value(self, statement: Statement, **parameters: Value) -> pl.Series:
        pages = self._connection.read_pages(statement, self._parameters | parameters)
        return clip_to_python_range(concat_pages(list(pages)).to_series())

    def _build_events(self, page: pl.DataFrame, cursor: Cursor) -> pl.DataFrame:
        positions = self.to_positions(cursor, _get_cursor_column(page))
        rows = self._select_topic_columns(page)
        key_hashes = compute_key_hashes(self._target.format_keys(rows))
        order_keys = self._compute_order_keys(page, rows)
        events = rows.hstack([positions, key_hashes, compute_event_fingerprints(rows), *order_keys])
        # The sort is stable, so that OrderByClause decides among ties.
        return events if positions.is_sorted() else events.sort(POSITION, maintain_order=True)

    def _select_topic_columns(self, page: pl.DataFrame) -> pl.DataFrame:
        rows = page.drop(name for name in page.columns if is_helper_column(name))
        with self._run.attribute_errors("ColumnMappings"):
            return rename_columns(rows, self._settings.column_mappings)

    def _compute_order_keys(self, page: pl.DataFrame, rows: pl.DataFrame) -> list[pl.Series]:
        if not (expression := self._settings.topic.message_key_expression):
            return []
        names = [unquote_name(part.strip()) for part in re.findall(r"[^,+\s][^,+]*", expression)]
        # It may use the source's names or the mapped ones.
        columns = {column.name.lower(): column for column in (*rows, *page)}
        if not names or not all(name.lower() in columns for name in names):
            raise self._run.sync.build_error(
                f"MessageKeyExpression: '{expression}' must be one of the topic's columns, or "
                f"several with commas. Available: {', '.join(rows.columns)}."
            )
        keys = pl.DataFrame({name: columns[name.lower()] for name in names})
        return [compute_fingerprints(keys).alias(ORDER_KEY)]


def _get_cursor_column(page: pl.DataFrame) -> pl.Series:
    return clip_to_python_range(page[match_columns(page.columns, [CURSOR])[CURSOR]])


def _filter_up_to(page: pl.DataFrame, max_value: pl.Series) -> pl.DataFrame:
    """Not done in SQL, where a value that the driver has rounded would exclude its own row."""
    column = _get_cursor_column(page)
    if max_value.is_empty() or column.dtype != max_value.dtype:
        return page
    return page.filter(~(column > max_value).fill_null(False))


def _build_cursor_error(column: pl.Series) -> ResultColumnsError:
    return ResultColumnsError(
        f"CursorColumn {column.name} holds {next(iter(column), column.dtype)!s:.40}. It must be a "
        "whole number, a date with a time of day, or a SQL Server rowversion. Leave other rows "
        "out with FilterCondition."
    )
