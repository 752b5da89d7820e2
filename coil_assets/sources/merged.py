"""Several sources merged by key. Each is always read whole."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from itertools import islice

import polars as pl

from coil_assets.databases.pages import Page, parse_unscaled_numbers
from coil_assets.databases.read_connection import PAGE_ROWS
from coil_assets.databases.types import ResultSchema
from coil_assets.errors import CoilSyncError, DatabaseError
from coil_assets.pipeline.batches import METADATA, SOURCE_ERROR
from coil_assets.pipeline.checkpoint import Checkpoint, CheckpointSection
from coil_assets.pipeline.context import RunContext
from coil_assets.pipeline.protocols import Reader, ReadRequest, Source, Warnings
from coil_assets.pipeline.report import CheckResult
from coil_assets.pipeline.validation import prefix_lines
from coil_assets.sources.merging import (
    concat_pages,
    merge_by_key,
    merge_schemas,
    rename_shared_columns,
)


class _MergedCheckpoint(CheckpointSection):
    # The row count of each source.
    source_rows: tuple[int, ...] = ()


@dataclass(frozen=True)
class MergedSource(Source):
    run: RunContext
    # In order of precedence. The first owns the checkpoint.
    sources: Sequence[Source]
    keys: Sequence[str]
    column_mappings: Mapping[str, str]

    @contextmanager
    def open_reader(self, checkpoint: Checkpoint, request: ReadRequest) -> Iterator[Reader]:
        request = replace(request, is_full=True)
        with ExitStack() as stack:
            readers = [
                stack.enter_context(
                    source.open_reader(Checkpoint() if index else checkpoint, request)
                )
                for index, source in enumerate(self.sources)
            ]
            yield _MergedReader(self, readers, checkpoint, request)

    def reset_checkpoint(self, checkpoint: Checkpoint, position: str | None) -> None:
        self.sources[0].reset_checkpoint(checkpoint, position)


class _MergedReader(Reader):
    def __init__(
        self,
        source: MergedSource,
        readers: Sequence[Reader],
        checkpoint: Checkpoint,
        request: ReadRequest,
    ) -> None:
        self._source, self._readers = source, readers
        self._checkpoint, self._request = checkpoint, request
        self.is_new_source = readers[0].is_new_source
        self._row_counts: tuple[int, ...] = ()

    def read_batches(self) -> Generator[pl.DataFrame]:
        frames = list(map(self._read_frame, self._readers))
        self._row_counts = tuple(frame.height for frame in frames)
        self._require_no_emptied_source()
        with self._source.run.attribute_errors("ColumnMappings"):
            frames = rename_shared_columns(frames, self._source.column_mappings)
        merged = merge_by_key(frames, self._source.keys)
        for offset in range(0, merged.height or 1, PAGE_ROWS):
            yield merged.slice(offset, PAGE_ROWS)

    def get_schema(self) -> ResultSchema:
        schemas = [reader.get_schema() for reader in self._readers]
        return merge_schemas(schemas, self._source.column_mappings)

    def update_checkpoint(self) -> None:
        self._readers[0].update_checkpoint()
        self._checkpoint.update_section(_MergedCheckpoint(source_rows=self._row_counts))

    def get_warnings(self) -> Warnings:
        return [warning for reader in self._readers for warning in reader.get_warnings()]

    def describe(self) -> CheckResult:
        return self._readers[0].describe()

    def _read_frame(self, reader: Reader) -> pl.DataFrame:
        with closing(reader.read_batches()) as batches:
            pages = islice(batches, 1 if self._request.max_rows else None)
            rows = concat_pages(list(map(_drop_metadata, pages)))
        # Keys are joined by their text, in which 1.50 would not match 1.5.
        keys, mappings = set(map(str.lower, self._source.keys)), self._source.column_mappings
        keys |= {name for name, new_name in mappings.items() if new_name.lower() in keys}
        return parse_unscaled_numbers(Page(rows, reader.get_schema()), keys).rows

    def _require_no_emptied_source(self) -> None:
        """The other sources keep the rows present, so the purge guard would not notice."""
        run = self._source.run
        if self.is_new_source or run.options.confirm_purge:
            return
        previous_counts = self._checkpoint.load_section(_MergedCheckpoint).source_rows
        counts = zip(previous_counts, self._row_counts, strict=False)
        for number, (previous_count, row_count) in enumerate(counts, 1):
            if previous_count and not row_count:
                raise DatabaseError(
                    f"Source {number} had {previous_count:,} row(s) and now has none, which would "
                    "clear its columns, so nothing was written. If it is really empty, run "
                    f"'coil-sync sync {run.sync.name} --full --confirm-purge'."
                )


def _drop_metadata(page: pl.DataFrame) -> pl.DataFrame:
    """Raises for a malformed row, because rejecting it would clear its source's columns."""
    if SOURCE_ERROR in page.columns and page[SOURCE_ERROR].count():
        reason = prefix_lines(page[SOURCE_ERROR], page).drop_nulls()[0]
        raise CoilSyncError(f"A file in Source cannot be merged, so nothing was written. {reason}")
    return page.drop(METADATA)
