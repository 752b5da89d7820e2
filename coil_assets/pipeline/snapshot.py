"""The driver for sources that return current rows: it makes the destination equal to them."""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass

import polars as pl

from coil_assets.pipeline import executor
from coil_assets.pipeline.base import BasePipeline
from coil_assets.pipeline.batches import REJECTS, Task
from coil_assets.pipeline.checkpoint import Checkpoint
from coil_assets.pipeline.protocols import Reader, ReadRequest, Source
from coil_assets.pipeline.purge_guard import PurgeGuard
from coil_assets.pipeline.reject_list import NO_KEY, RejectList
from coil_assets.pipeline.snapshot_writer import SnapshotWriter, SpeculationError
from coil_assets.pipeline.spool import Spool, open_spool
from coil_assets.pipeline.validation import (
    deduplicate_rows,
    format_rejects,
    select_columns,
    split_rejects,
    validate_rows,
)
from coil_assets.store.repositories.sync_states import request_full_sync


@dataclass
class SnapshotPipeline(BasePipeline):
    # None if rows that leave the source are left alone.
    purge_guard: PurgeGuard | None = None

    def run(self) -> None:
        sync_snapshot(self)

    def _validate_sample(self, batch: pl.DataFrame) -> pl.DataFrame:
        return deduplicate_rows(self.validator, [batch])


def sync_snapshot(pipeline: SnapshotPipeline) -> None:
    run, destination = pipeline.context, pipeline.destination
    executor.execute_tasks(run, destination.plan_recovery())
    is_real = not (run.options.dry_run or run.options.probe)
    with open_spool(run) as spool:
        if is_real and run.is_full and destination.can_load_while_reading():
            _load_while_reading(pipeline, spool)
        else:
            _write_snapshot(pipeline, _spool_source(pipeline, spool), spool)


@contextmanager
def stage_snapshot(pipeline: SnapshotPipeline, reader: Reader, spool: Spool) -> Iterator[None]:
    """Applies a spooled read, suspended before the flush so that several can be flushed at once."""
    run, destination = pipeline.context, pipeline.destination
    reject_list = RejectList(run)
    reader, setup_tasks = _plan_setup(pipeline, reader, spool)
    writer = SnapshotWriter(pipeline, pipeline.purge_guard, reader, spool)
    with executor.begin_write(run, destination):
        executor.execute_tasks(run, setup_tasks)
        if spool.is_growing:
            writer.write_growing_spool()
        else:
            writer.write_differences()
        yield
        rejects = writer.flush_rows()
        run.report.rejected += rejects.height
        keys_read = _get_match_keys_read(pipeline, reject_list, spool)
        executor.execute_tasks(run, reject_list.plan_update(rejects, keys_read))
        if pipeline.purge_guard:
            pipeline.purge_guard.report_hold(run)
        run.report.add_warnings(pipeline.validator.get_warnings())
        run.report.add_warnings(destination.get_warnings())
        completion_tasks = list(destination.plan_completion())
        executor.save_progress(run, reader, is_final=not completion_tasks)
    executor.execute_tasks(run, completion_tasks)
    if keys_read is not None and not (run.options.may_defer_work or run.is_repeated_read):
        _recheck_rejects(pipeline, reject_list, keys_read)


def open_reader(pipeline: SnapshotPipeline) -> AbstractContextManager[Reader]:
    run = pipeline.context
    return pipeline.source.open_reader(run.checkpoint, executor.build_read_request(run))


def scan_source(source: Source, checkpoint: Checkpoint | None = None) -> Generator[pl.DataFrame]:
    """Every row, in a read that moves no position."""
    request = ReadRequest(is_full=True, may_consume=False)
    with source.open_reader(checkpoint or Checkpoint(), request) as reader:
        yield from reader.read_batches()


def spool_batches(
    pipeline: SnapshotPipeline,
    reader: Reader,
    spool: Spool,
    report_page: Callable[[], None] = lambda: None,
) -> None:
    """The source's statement never waits for a write."""
    run = pipeline.context
    if reader.is_full and not run.is_full:
        executor.require_real_run(run, "everything must be read again")
        run.report.mode = "full"
    run.is_repeated_read = reader.is_repeat
    executor.execute_tasks(run, reader.plan_setup())
    with closing(reader.read_batches()) as batches:
        for batch in batches:
            run.raise_if_stopped()
            spool.append(select_columns(pipeline.validator, batch))
            run.report.read += batch.height
            run.report_progress("reading", run.report.read)
            report_page()


def _write_snapshot(pipeline: SnapshotPipeline, reader: Reader, spool: Spool) -> None:
    with stage_snapshot(pipeline, reader, spool):
        pass


def _load_while_reading(pipeline: SnapshotPipeline, spool: Spool) -> None:
    """A thread writes the pages of a first load as they arrive, and commits after the last."""
    write: Future[None] | None = None

    def supervise_write() -> None:
        nonlocal write
        if write is None and spool.page_count > 1:
            write = thread.submit(_write_snapshot, pipeline, reader, spool)
        elif write and write.done() and not isinstance(write.exception(), SpeculationError):
            write.result()

    with ThreadPoolExecutor(1) as thread, spool.share_pages():
        with open_reader(pipeline) as reader:
            spool_batches(pipeline, reader, spool, supervise_write)
        spool.mark_complete()
        try:
            if write:
                write.result()
                return
        except SpeculationError:
            pipeline.context.report.clear_changes()
            pipeline.validator.clear_warnings()
    _write_snapshot(pipeline, reader, spool)


def _spool_source(pipeline: SnapshotPipeline, spool: Spool) -> Reader:
    with open_reader(pipeline) as reader:
        spool_batches(pipeline, reader, spool)
    return reader


def _plan_setup(
    pipeline: SnapshotPipeline, reader: Reader, spool: Spool
) -> tuple[Reader, Iterable[Task]]:
    """Reads the whole source again if the destination needs more than a poll has read."""
    run, destination = pipeline.context, pipeline.destination
    destination.set_source_schema(reader.get_schema())
    setup_tasks = destination.plan_setup(spool, is_new_source=reader.is_new_source)
    if run.is_full or not destination.requires_full_read:
        return reader, setup_tasks
    # Recorded first, so that the next run is also full if this one dies.
    record = Task(
        lambda: request_full_sync(run.store, [run.sync.name], run.started_at),
        "the destination must be filled again",
    )
    executor.execute_tasks(run, [record])
    run.report.mode, run.report.read = "full", 0
    spool.clear()
    return _plan_setup(pipeline, _spool_source(pipeline, spool), spool)


def _get_match_keys_read(
    pipeline: SnapshotPipeline, reject_list: RejectList, spool: Spool
) -> pl.Series | None:
    """The keys whose stored rejects this read supersedes. None stands for all."""
    if pipeline.context.is_full or not reject_list.has_stored_rejects:
        return None
    return reject_list.to_match_keys(pl.concat(map(pipeline.validator.format_keys, spool)))


def _recheck_rejects(
    pipeline: SnapshotPipeline, reject_list: RejectList, keys_read: pl.Series
) -> None:
    """A poll cannot see that a rejected row was deleted or given a key, so scan the source.

    Only a run that the user started pays for this.
    """
    run, validator = pipeline.context, pipeline.validator
    unverified = reject_list.get_match_keys()
    unverified = unverified.filter(~unverified.is_in(keys_read.drop_nulls().implode()))
    if unverified.is_empty():
        return
    keyless_rejects = [REJECTS.to_frame()]
    with closing(scan_source(pipeline.source, Checkpoint(run.checkpoint.to_json()))) as batches:
        for batch in batches:
            batch = select_columns(validator, batch)
            keys = reject_list.to_match_keys(validator.format_keys(batch))
            unverified = unverified.filter(~unverified.is_in(keys.drop_nulls().implode()))
            if keys.has_nulls():
                _, rejects = split_rejects(validate_rows(validator, batch.filter(keys.is_null())))
                keyless_rejects.append(format_rejects(rejects))
    resolved = unverified.append(pl.Series([NO_KEY]))
    executor.execute_tasks(run, reject_list.plan_update(pl.concat(keyless_rejects), resolved))
