"""A file as a source: read whole when it has changed, and otherwise as an empty poll."""

from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from hashlib import sha256

import polars as pl

from coil_assets.config.file_source import FileSettings
from coil_assets.databases.types import ResultSchema, decode_schema, encode_schema
from coil_assets.entities.values import parse_trimmed_text
from coil_assets.errors import ConfigError
from coil_assets.pipeline.batches import LINE, METADATA, SOURCE_ERROR
from coil_assets.pipeline.checkpoint import Checkpoint, CheckpointSection
from coil_assets.pipeline.context import RunContext
from coil_assets.pipeline.protocols import Reader, ReadRequest, Source, Warnings
from coil_assets.pipeline.report import CheckResult
from coil_assets.pipeline.warnings import SyncWarning, WarningType
from coil_assets.sources.column_mapping import rename_columns, rename_schema
from coil_assets.sources.file import versions
from coil_assets.sources.file.expectations import ColumnExpectations, unmap_columns
from coil_assets.sources.file.header import fold_name
from coil_assets.sources.file.limits import FileBusyError, FileError
from coil_assets.sources.file.table import FileTable, attribute_file_errors

_PLANT_COLUMN = fold_name("PlantCode")


class FileCheckpoint(CheckpointSection):
    # A hash of the settings with which the file was read.
    signature: str | None = None
    # Of the file that was read last. `file_token` is cheap to compare, and `file_digest` is exact.
    file_token: str | None = None
    file_digest: str | None = None
    file_time: datetime | None = None
    file_schema: str = "{}"
    # Its row count, if its last row had a line ending.
    file_complete_rows: int = 0


@dataclass(frozen=True, kw_only=True)
class FileSource(Source):
    run: RunContext
    settings: FileSettings
    expectations: ColumnExpectations
    # Applied in order.
    column_mappings: Sequence[Mapping[str, str]] = ()
    # Anything else whose change requires reading the file again, such as the destination.
    signature_fields: object = None

    @contextmanager
    def open_reader(self, checkpoint: Checkpoint, request: ReadRequest) -> Iterator[Reader]:
        yield _FileReader(self, checkpoint, request)

    def reset_checkpoint(self, checkpoint: Checkpoint, position: str | None) -> None:
        if position is not None:
            raise ConfigError("A file is always read whole, so this sync has no watermark to set.")
        saved = checkpoint.load_section(FileCheckpoint)
        checkpoint.update_section(saved.model_copy(update={"file_token": None}))

    def compute_signature(self) -> str:
        settings = self.settings.model_dump_json(include=set(FileSettings.model_fields))
        fields = (settings, self.column_mappings, self.signature_fields)
        return sha256(repr(fields).encode()).hexdigest()


class _FileReader(Reader):
    def __init__(self, source: FileSource, checkpoint: Checkpoint, request: ReadRequest) -> None:
        self._source, self._checkpoint, self._run = source, checkpoint, source.run
        self._state = saved = checkpoint.load_section(FileCheckpoint)
        self._warnings: list[str] = []
        self._details: list[str] = []
        self._row_count = 0
        self._is_sample = request.max_rows is not None
        signature = source.compute_signature()
        self.is_new_source = saved.signature != signature
        self.is_full = request.is_full or self.is_new_source or saved.file_token is None
        home = self._run.configuration.home.path
        self._version = version = versions.find_newest_file(home, source.settings.path)
        if version.token != saved.file_token:
            self._inspect_new_version()
        self.is_repeat = self._state.file_digest == saved.file_digest
        self.is_full |= not self.is_repeat
        self._update_state(signature=signature)

    def read_batches(self) -> Generator[pl.DataFrame]:
        if not self.is_full:
            dtypes = {name: column.dtype for name, column in self.get_schema().items()}
            yield pl.DataFrame(schema={**dtypes, LINE: pl.Int64})
            return
        with closing(self._read_file()) as batches:
            if self._is_sample:
                # `check` judges the whole file, although it takes only the first rows.
                sample = next(batches)
                deque(batches, maxlen=0)
                yield sample
            else:
                yield from batches

    def get_schema(self) -> ResultSchema:
        return decode_schema(self._state.file_schema)

    def update_checkpoint(self) -> None:
        self._checkpoint.update_section(self._state)

    def get_warnings(self) -> Warnings:
        file_time, settings = self._state.file_time, self._source.settings
        if not file_time or self._run.started_at - file_time <= settings.max_file_age:
            return self._warnings
        message = (
            f"{self._version.path.name} is stale: it was saved at {self._format_time(file_time)}, "
            "which is longer ago than MaxFileAge. Check the export that writes it."
        )
        return [*self._warnings, SyncWarning(message, WarningType.FILE_STALE)]

    def describe(self) -> CheckResult:
        version = self._version
        result = CheckResult(
            [f"Reads {version.path}, saved at {self._format_time(version.modified_at)}."],
            list(map(str, self.get_warnings())),
        )
        result.details += self._details
        if not self._row_count:
            result.warnings.append("The file has no rows, or none with this PlantCode.")
        return result

    def _read_file(self) -> Generator[pl.DataFrame]:
        source, path = self._source, self._version.path
        expectations = source.expectations
        columns = reduce(unmap_columns, source.column_mappings[::-1], expectations.list_columns())
        table = FileTable(path, source.settings, columns, infers_types=expectations.infers_types)
        try:
            with closing(table.read_pages(self._report_progress)) as pages:
                for page in map(self._filter_by_plant, pages):
                    self._row_count += page.height
                    with self._run.attribute_errors("ColumnMappings"):
                        rows = reduce(rename_columns, source.column_mappings, page.drop(METADATA))
                    schema = reduce(rename_schema, source.column_mappings, table.schema)
                    self._update_state(file_schema=encode_schema(schema))
                    yield rows.hstack(page.select(METADATA))
        finally:
            # A write during the read explains any other error too.
            with attribute_file_errors(path):
                versions.require_unchanged(self._version)
        self._require_line_ending(table)
        self._details = table.details
        self._update_state(file_complete_rows=0 if table.ends_within_row else table.row_count)

    def _update_state(self, **fields: object) -> None:
        self._state = self._state.model_copy(update=fields)

    def _inspect_new_version(self) -> None:
        version, saved = self._version, self._state
        try:
            with attribute_file_errors(version.path):
                versions.wait_until_complete(version)
                digest = versions.compute_digest(version)
        except FileBusyError as error:
            if self.is_full or not self._run.options.may_defer_work:
                raise
            self._warnings.append(f"{error} The next poll tries again.")
            return
        if saved.file_time and version.modified_at < saved.file_time and not self.is_new_source:
            self._warnings.append(f"{version.path.name} is older than the file that was read last.")
        self._update_state(
            file_token=version.token, file_digest=digest, file_time=version.modified_at
        )

    def _require_line_ending(self, table: FileTable) -> None:
        """A cut within a row's last value shows only by comparison with the previous file."""
        is_shorter = table.row_count < self._state.file_complete_rows and not self.is_new_source
        if table.ends_within_row and is_shorter:
            raise FileError(
                f"{self._version.path.name} was not read. It seems truncated: it is shorter than "
                "the previous file and, unlike that one, its last line has no line ending. "
                "If it is complete, end it with an empty line."
            )

    def _filter_by_plant(self, page: pl.DataFrame) -> pl.DataFrame:
        """A row with no code, or with shifted fields, may be this plant's, so it is kept."""
        plant_code = self._source.settings.plant_code
        name = next((name for name in page.columns if fold_name(name) == _PLANT_COLUMN), None)
        if not (name and plant_code and self._source.expectations.filters_by_plant):
            return page
        # A spreadsheet turns 01 into 1.
        codes = (
            parse_trimmed_text(name, page.schema[name])
            .str.to_lowercase()
            .str.strip_chars_start("0")
        )
        is_kept = (codes == plant_code.lower().lstrip("0")).fill_null(True)
        if SOURCE_ERROR in page.columns:
            is_kept |= pl.col(SOURCE_ERROR).is_not_null()
        return page.filter(is_kept)

    def _report_progress(self, row_count: int) -> None:
        self._run.raise_if_stopped()
        self._run.report_progress("reading", row_count)

    def _format_time(self, timestamp: datetime) -> str:
        zone = self._run.configuration.get_plant_zone(self._run.sync)
        return f"{timestamp.astimezone(zone):%Y-%m-%d %H:%M %Z}"
