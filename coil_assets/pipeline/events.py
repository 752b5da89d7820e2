"""The driver for sources that return events: it applies each one once, in order."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass

import polars as pl

from coil_assets.errors import CoilSyncError
from coil_assets.pipeline import executor
from coil_assets.pipeline.base import BasePipeline
from coil_assets.pipeline.batches import (
    METADATA,
    METADATA_PREFIX,
    ORDER_KEY,
    POSITION,
    Task,
    WriteResult,
)
from coil_assets.pipeline.compare import hash_keys
from coil_assets.pipeline.event_ordering import assign_steps
from coil_assets.pipeline.protocols import EventOrder, Reader
from coil_assets.pipeline.reject_list import RejectList
from coil_assets.pipeline.validation import (
    format_reject_keys,
    select_columns,
    split_rejects,
    validate_rows,
)

_STEP = f"{METADATA_PREFIX}step"


@dataclass
class EventPipeline(BasePipeline):
    def run(self) -> None:
        sync_events(self)


def sync_events(pipeline: EventPipeline) -> None:
    """Validate, write and acknowledge each batch before reading the next."""
    run, destination = pipeline.context, pipeline.destination
    executor.execute_tasks(run, destination.plan_recovery())
    reject_list = RejectList(run)
    with pipeline.source.open_reader(run.checkpoint, executor.build_read_request(run)) as reader:
        run.report.mode = "full" if reader.is_full else "incremental"
        executor.execute_tasks(run, reader.plan_setup())
        with closing(reader.read_batches()) as batches:
            for index, source_batch in enumerate(batches):
                batch = select_columns(pipeline.validator, source_batch)
                if not index:
                    _set_up_destination(pipeline, reader, batch)
                if not batch.is_empty():
                    _apply_batch(pipeline, reader, reject_list, batch)
        executor.execute_tasks(run, reader.plan_cleanup())
        if reader.rereads_rejects:
            executor.execute_tasks(run, reject_list.plan_pruning())
        errors = [*destination.get_errors(), *reader.get_errors()]
        run.report.add_warnings(pipeline.validator.get_warnings())
        run.report.add_warnings(destination.get_warnings())
        completion_tasks = list(destination.plan_completion())
        executor.save_progress(run, reader, is_final=not (completion_tasks or errors))
    executor.execute_tasks(run, completion_tasks)
    if errors:
        raise CoilSyncError(" ".join(map(str, errors)))


def _set_up_destination(pipeline: EventPipeline, reader: Reader, batch: pl.DataFrame) -> None:
    run, destination = pipeline.context, pipeline.destination

    def plan_setup() -> Iterable[Task]:
        destination.set_source_schema(reader.get_schema())
        return destination.plan_setup([batch], is_new_source=reader.is_new_source)

    schema, tasks = reader.get_schema(), plan_setup()
    if destination.requires_full_read:
        executor.execute_tasks(run, reader.plan_full_read())
        # The events that are now read too may need wider types.
        if reader.get_schema() != schema:
            tasks = plan_setup()
    executor.execute_tasks(run, tasks)


def _apply_batch(
    pipeline: EventPipeline, reader: Reader, reject_list: RejectList, batch: pl.DataFrame
) -> None:
    run, destination = pipeline.context, pipeline.destination
    executor.require_real_run(run, "there are new events")
    run.report.read += batch.height
    validated = validate_rows(pipeline.validator, batch)
    with executor.begin_write(run, destination):
        for indexes in _split_steps(pipeline, batch):
            events = batch if indexes is None else batch[indexes]
            rows, invalid = split_rejects(validated if indexes is None else validated[indexes])
            changes = destination.plan_changes(rows)
            written = executor.apply_changes(run, destination, changes)
            flushed = executor.flush_changes(run, destination)
            rejects = pl.concat([invalid, written.rejects, flushed.rejects], how="diagonal")
            if (deferred := written.deferred_positions) is not None:
                events = events.filter(~pl.col(POSITION).is_in(deferred.implode()))
                run.report.read -= len(deferred)
            run.report.rejected += rejects.height
            run.report.unchanged += rows.height - changes.changed_rows.height
            run.report.unchanged -= changes.rejects.height

            # Listed before they are acknowledged, so that a crash in between loses no reject.
            if rejects.height or reject_list.has_stored_rejects:
                keys = reject_list.to_match_keys(format_reject_keys(pipeline.validator, events))
                executor.execute_tasks(run, reject_list.plan_update(rejects, keys))
            result = WriteResult(pl.concat([written.change_types, flushed.change_types]), rejects)
            executor.acknowledge_batch(run, reader, events.select(METADATA), result)
    run.report_progress("reading", run.report.read)


def _split_steps(pipeline: EventPipeline, batch: pl.DataFrame) -> Iterator[pl.Series | None]:
    """The row indexes of each step. None stands for the whole batch."""
    order = pipeline.destination.event_order
    if order is EventOrder.NONE:
        yield None
        return
    keys = pipeline.validator.normalize_keys(batch)
    key_hashes = hash_keys(keys)
    if keys.null_count().sum_horizontal().item():
        # Events without a key are all rejected, so they need no steps of their own.
        has_key = pipeline.validator.format_keys(batch).is_not_null()
        key_hashes = key_hashes.zip_with(has_key, pl.int_range(batch.height, eager=True))
    if pipeline.context.options.dry_run:
        # Nothing is written between steps, so the preview shows each key's final values.
        yield key_hashes.is_last_distinct().arg_true()
        return
    steps = assign_steps(key_hashes, order, batch.get_column(ORDER_KEY, default=None))
    if not steps.max():
        yield None
        return
    by_step = steps.to_frame(_STEP).with_row_index().group_by(_STEP).agg("index").sort(_STEP)
    yield from by_step["index"]
