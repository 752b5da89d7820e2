"""A SQL query or table as a source: read from the watermark, or whole."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import reduce
from hashlib import sha256
from itertools import chain

import polars as pl

from coil_assets.config.configuration import STORE_CONNECTION
from coil_assets.config.sync import ChangeDetectionMethod, ChangeDetectionSettings
from coil_assets.cursors.base import Cursor, CursorOptions, CursorState
from coil_assets.cursors.rowversion import RowVersionCursor
from coil_assets.cursors.timestamp import TimestampCursor
from coil_assets.databases.catalog import resolve_table
from coil_assets.databases.pages import Page, parse_unscaled_numbers
from coil_assets.databases.read_connection import ReadConnection
from coil_assets.databases.result_columns import match_columns
from coil_assets.databases.sql.statement import Lowest, Statement, Value
from coil_assets.databases.types import ResultSchema
from coil_assets.databases.years import clip_unbounded_dates
from coil_assets.errors import ConfigError
from coil_assets.pipeline.batches import POSITION, WriteResult
from coil_assets.pipeline.checkpoint import Checkpoint, CheckpointSection
from coil_assets.pipeline.context import RunContext
from coil_assets.pipeline.protocols import Reader, ReadRequest, Source, Warnings
from coil_assets.pipeline.report import CheckResult
from coil_assets.sources.column_mapping import rename_columns, rename_schema
from coil_assets.sources.store_columns import list_hidden_columns

PARAMETERS = ("Offset", "FetchSize", "PlantCode", "LastSyncValue")
_ALL_ROWS = 2_000_000_000
_CURSOR_TYPES: dict[ChangeDetectionMethod, type[Cursor]] = {
    ChangeDetectionMethod.DATE_TIME: TimestampCursor,
    ChangeDetectionMethod.ROW_VERSION: RowVersionCursor,
}


class QueryCheckpoint(CheckpointSection):
    # A hash of everything that `watermark` depends on.
    signature: str | None = None
    watermark: CursorState | None = None


@dataclass(frozen=True, kw_only=True)
class QuerySource(Source):
    run: RunContext
    connection_name: str
    settings: ChangeDetectionSettings
    # Exactly one of these two.
    select_statement: str | None = None
    table: str | None = None
    # Of `table`, in any letter case. Default: all.
    table_columns: Sequence[str] = ()
    # The setting that errors in the statement name.
    setting_name: str = "SelectStatement"
    # Besides @LastSyncValue, which change detection requires.
    required_parameters: Sequence[str] = ()
    variables: Mapping[str, Value] = field(default_factory=dict)
    # For a destination to which `infinity` is a placeholder. See `clip_unbounded_dates`.
    clips_dates: bool = False
    # For a destination that copies rows as they are. See `ColumnType.keeps_scale`.
    keeps_scale: bool = False
    # The exceptions to `keeps_scale`.
    scaleless_columns: Sequence[str] = ()
    # Applied in order.
    column_mappings: Sequence[Mapping[str, str]] = ()
    # Anything else whose change requires a full read, such as the destination.
    signature_fields: object = None

    @contextmanager
    def open_reader(self, checkpoint: Checkpoint, request: ReadRequest) -> Iterator[QueryReader]:
        with self.run.create_read_connection(self.connection_name) as connection:
            with self.run.attribute_errors(self.setting_name):
                statement = self._build_statement(connection)
            yield QueryReader(self, connection, statement, checkpoint, request)

    def reset_checkpoint(self, checkpoint: Checkpoint, position: str | None) -> None:
        saved, state = checkpoint.load_section(QueryCheckpoint), None
        if position is not None:
            if not self.cursor_type:
                raise ConfigError(
                    "This sync has no ChangeDetectionMethod, so it has no watermark to set."
                )
            options = self.get_cursor_options()
            state = self.cursor_type.parse_state(
                position, options, saved.watermark or CursorState()
            )
        checkpoint.update_section(QueryCheckpoint(signature=saved.signature, watermark=state))

    @property
    def cursor_type(self) -> type[Cursor] | None:
        return _CURSOR_TYPES.get(self.settings.change_detection_method)

    def get_cursor_options(self) -> CursorOptions:
        settings = self.settings
        return CursorOptions(
            str(settings.change_column),
            settings.overlap,
            settings.change_detection_time_zone,
            self.run.configuration.get_connection(self.connection_name).settings.plant_zone,
            self.run.get_time,
        )

    def _build_statement(self, connection: ReadConnection) -> Statement:
        adapter = connection.database
        sql = self.select_statement or self._build_table_query(connection)
        statement = Statement.parse_select(sql, adapter.syntax)
        allowed = [*PARAMETERS, *self.variables]
        paging = [name for name in self.required_parameters if name in ("Offset", "FetchSize")]
        required = [name for name in self.required_parameters if name not in paging]
        required += ["LastSyncValue"] if self.settings.change_column else []
        statement.check_parameters(required, allowed)
        try:
            statement.check_parameters(paging, allowed)
        except ConfigError as error:
            raise ConfigError(f"{error} End it with: {adapter.paging_clause}") from None
        return statement

    def _build_table_query(self, connection: ReadConnection) -> str:
        adapter = connection.database
        table = resolve_table(connection, str(self.table))
        sql, change_column = f"SELECT * FROM {table}", self.settings.change_column
        plant_column = "PlantCode" if "PlantCode" in self.required_parameters else None
        if not (names := [*self.table_columns, *filter(None, [change_column, plant_column])]):
            return sql
        no_rows = Statement.parse_select(f"{sql} WHERE 1 = 0", adapter.syntax)
        [page] = connection.read_pages(no_rows, {})
        result_names = match_columns(page.columns, names)
        columns = {name: adapter.quote_identifier(result_names[name]) for name in names}
        if self.table_columns:
            sql = f"SELECT {', '.join(columns.values())} FROM {table}"
        conditions = [f"{columns[plant_column]} = @PlantCode"] if plant_column else []
        if change_column:
            conditions.append(
                f"(@LastSyncValue IS NULL OR {columns[change_column]} > @LastSyncValue)"
            )
        return f"{sql} WHERE {' AND '.join(conditions)}" if conditions else sql


class QueryReader(Reader):
    def __init__(
        self,
        source: QuerySource,
        connection: ReadConnection,
        statement: Statement,
        checkpoint: Checkpoint,
        request: ReadRequest,
    ) -> None:
        self._source, self._connection, self._statement = source, connection, statement
        self._settings, self._checkpoint, self._request = source.settings, checkpoint, request
        self._signature = self._compute_signature()
        saved = checkpoint.load_section(QueryCheckpoint)
        self.is_new_source = saved.signature != self._signature
        self._cursor = self._create_cursor(None if self.is_new_source else saved.watermark)
        self._reset_reason = self._cursor.reset_reason if self._cursor else None
        self.is_full = request.is_full or self.is_new_source or bool(self._reset_reason)
        self._row_count = self._repaired_count = 0
        self._schema: ResultSchema = {}

    def read_batches(self) -> Generator[pl.DataFrame]:
        source, cursor, change_column = self._source, self._cursor, self._settings.change_column
        since: Value = Lowest.TIMESTAMP
        if cursor:
            since = cursor.to_parameter(None if self.is_full else cursor.watermark)
        plant_code = self._connection.connection.settings.plant_code
        values = (0, self._request.max_rows or _ALL_ROWS, plant_code, since)
        parameters = {**dict(zip(PARAMETERS, values, strict=True)), **source.variables}
        pages = self._connection.read_typed_pages(
            self._statement, parameters, self._settings.fetch_size, keeps_scale=source.keeps_scale
        )
        with closing(pages):
            for result in self._hide_unused_columns(pages):
                exact_page, schema = parse_unscaled_numbers(result, source.scaleless_columns)
                page = (
                    clip_unbounded_dates(exact_page, schema) if source.clips_dates else exact_page
                )
                self._row_count += page.height
                metadata = []
                if cursor and change_column:
                    name = match_columns(page.columns, [change_column])[change_column]
                    change_values = clip_unbounded_dates(page[[name]], schema).to_series()
                    metadata.append(cursor.track_values(change_values).alias(POSITION))
                with source.run.attribute_errors("ColumnMappings"):
                    rows = reduce(rename_columns, source.column_mappings, page)
                    self._schema = reduce(rename_schema, source.column_mappings, schema)
                yield rows.hstack(metadata)

    def get_schema(self) -> ResultSchema:
        return self._schema

    def acknowledge_batch(self, rows: pl.DataFrame, result: WriteResult) -> None:
        """Count the changes of a full read that no poll would have read."""
        if self._cursor and self.is_full and not self.is_new_source:
            positions, watermark = rows[POSITION], self._cursor.watermark
            self._repaired_count += positions.null_count()
            self._repaired_count += 0 if watermark is None else int((positions <= watermark).sum())

    def update_checkpoint(self) -> None:
        state = self._cursor.get_next_state() if self._cursor else None
        self._checkpoint.update_section(QueryCheckpoint(signature=self._signature, watermark=state))

    def get_warnings(self) -> Warnings:
        warnings = (
            [f"{self._reset_reason} Everything was read again."] if self._reset_reason else []
        )
        warnings += self._cursor.get_warnings() if self._cursor else []
        if self._repaired_count:
            warnings.append(
                f"This full sync repaired {self._repaired_count:,} row(s) that polls could not "
                "see. Either the source was restored, or not every change sets "
                f"{self._settings.change_column}."
            )
        return warnings

    def describe(self) -> CheckResult:
        adapter, entry = self._connection.database, self._connection.connection
        result = CheckResult([f"Reads {adapter.title} at {adapter.location}."])
        result.warnings += map(str, self.get_warnings())
        result.warnings += self._connection.call_adapter(lambda adapter: adapter.get_warnings())
        result.warnings += self._settings.get_warnings()
        result.details.append(
            self._cursor.describe_protection()
            if self._cursor
            else "Every sync is full, because there is no ChangeDetectionMethod."
        )
        if not entry.settings.time_zone:
            result.warnings.append(
                f"{entry.name} has no TimeZone, so UTC is taken for the plant's. Add one, "
                f"such as America/Chicago, in {entry.file}."
            )
        if not self._row_count:
            result.warnings.append(
                "The query returned no rows. Check its WHERE clause and the PlantCode."
            )
        return result

    def _hide_unused_columns(self, pages: Iterable[Page]) -> Iterator[Page]:
        source, hidden = self._source, None
        if source.connection_name.lower() != STORE_CONNECTION:
            yield from pages
            return
        for rows, schema in pages:
            if hidden is None:
                texts = [source.select_statement or "", *chain(*source.column_mappings)]
                hidden = list_hidden_columns(source.run.store, rows.columns, texts)
            rows = rows.drop(hidden)
            yield Page(rows, {name: schema[name] for name in rows.columns})

    def _compute_signature(self) -> str:
        statement, settings = self._statement, self._settings
        names = dict.fromkeys(parameter.name for parameter in statement.parameters)
        fields = (
            self._connection.database.location,
            statement.render(names, lambda parameter, _: parameter.name),
            self._connection.connection.settings.plant_code,
            str(settings.change_detection_method),
            (settings.change_column or "").lower(),
            str(settings.change_detection_time_zone),
            self._source.signature_fields,
        )
        return sha256(repr(fields).encode()).hexdigest()

    def _create_cursor(self, state: CursorState | None) -> Cursor | None:
        source, adapter = self._source, self._connection.database
        if source.cursor_type is None:
            return None
        if source.cursor_type is RowVersionCursor and Lowest.ROW_VERSION not in adapter.lowest:
            raise source.run.sync.build_error(
                f"ChangeDetectionMethod: {adapter.title} has no RowVersion. Use DateTime."
            )
        options = source.get_cursor_options()
        return source.cursor_type(options, self._connection, state or CursorState())
