"""`TableSync` with `Tables`: a snapshot pipeline for each table, run in groups of related ones."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

from coil_assets.config.sync import ChangeDetectionMethod
from coil_assets.config.table_sync import TableSyncSettings
from coil_assets.databases.read_connection import ReadConnection
from coil_assets.databases.sql.statement import Statement
from coil_assets.databases.write_connection import WriteConnection
from coil_assets.destinations.table.journal import Journal
from coil_assets.destinations.table.write_group import WriteGroup
from coil_assets.errors import CoilSyncError, ConfigError, DatabaseError, ResultColumnsError
from coil_assets.pipeline.batches import Task
from coil_assets.pipeline.checkpoint import Checkpoint
from coil_assets.pipeline.context import PartContext, RunContext
from coil_assets.pipeline.executor import execute_tasks
from coil_assets.pipeline.protocols import Pipeline, Reader
from coil_assets.pipeline.report import CheckResult
from coil_assets.pipeline.snapshot import (
    SnapshotPipeline,
    open_reader,
    spool_batches,
    stage_snapshot,
)
from coil_assets.pipeline.spool import Spool, open_spool
from coil_assets.store.repositories import missing_keys, rejects
from coil_assets.syncs.table_list import SavedTable, TableSetCheckpoint
from coil_assets.syncs.table_selection import SelectedTable, group_tables, select_tables

type PipelineBuilder = Callable[
    [RunContext, TableSyncSettings, WriteConnection, WriteGroup | None], SnapshotPipeline
]

# Any other error concerns the whole run.
_TABLE_ERRORS = (ConfigError, DatabaseError, ResultColumnsError)


class _TableError(Exception):
    """Carries one table's failure through the pipelines of the others in its group."""


class TableSetPipeline(Pipeline):
    def __init__(
        self,
        run: RunContext,
        settings: TableSyncSettings,
        target: WriteConnection,
        build_pipeline: PipelineBuilder,
    ) -> None:
        self._run, self._settings, self._target = run, settings, target
        self._build_pipeline = build_pipeline
        self._saved = dict(run.checkpoint.load_section(TableSetCheckpoint).tables or {})
        # For each column that a setting names, the tables that lack it.
        self._tables_without: dict[str | None, list[str]] = defaultdict(list)
        self._errors: list[str] = []

    def run(self) -> None:
        run, groups = self._run, self._select_groups()
        execute_tasks(run, self._plan_table_list([table for group in groups for table in group]))
        for group in groups:
            try:
                self._sync_group(group)
            except _TableError as error:
                self._errors.append(str(error))
        self._raise_errors()
        # An interrupted run may have written to a table that is no longer listed.
        execute_tasks(run, Journal(run, has_scripts=False).plan_recovery())

    def check(self) -> CheckResult:
        result = CheckResult()
        warnings_by_table: dict[str, list[str]] = {}
        tables = [table for group in self._select_groups() for table in group]
        for table in tables:
            name = table.target_name
            try:
                with _attribute_errors(name):
                    table_result = self._build_part(name, table.source_name, table).check()
            except _TableError as error:
                self._errors.append(str(error))
                continue
            result.details += (line for line in table_result.details if line not in result.details)
            warnings_by_table[name] = table_result.warnings
        self._raise_errors()
        for name, warnings in warnings_by_table.items():
            for warning in warnings:
                # One that every table has is about a connection or a setting.
                is_common = all(warning in others for others in warnings_by_table.values())
                result.warnings.append(warning if is_common else f"{name}: {warning}")
        if names := ", ".join(self._tables_without[self._settings.change_column]):
            result.warnings.append(
                f"Each poll reads all rows of {names}, for lack of {self._settings.change_column}."
            )
        return CheckResult(result.details, list(dict.fromkeys(result.warnings)))

    def reset(self, position: str | None) -> None:
        for name, saved in list(self._saved.items()):
            pipeline = self._build_part(name, saved.source_table)
            pipeline.reset(position)
            self._update_checkpoint(name, pipeline.context.checkpoint)

    def _select_groups(self) -> list[list[SelectedTable]]:
        run, settings = self._run, self._settings
        with self._create_source_connection() as source:
            with run.attribute_errors("Tables"):
                tables = select_tables(settings, source, self._target)
            self._find_missing_columns(source, tables)
        self._errors += (
            f"{table.source_name} has no primary or unique key. Exclude it with "
            f"'!{table.source_name}' in Tables, and give it a TableSync with IdentifiedBy."
            for table in tables
            if not table.keys
        )
        return group_tables([table for table in tables if table.keys])

    def _find_missing_columns(
        self, source: ReadConnection, tables: Sequence[SelectedTable]
    ) -> None:
        settings_by_column = dict.fromkeys(self._settings.update_all_except, "UpdateAllExcept")
        if change_column := self._settings.change_column:
            settings_by_column[change_column] = "ChangeDetectionColumn"
        for table in tables if settings_by_column else ():
            names = _read_column_names(source, table)
            for column in settings_by_column:
                if names is not None and column.lower() not in names:
                    self._tables_without[column].append(table.target_name)
        for column, setting in settings_by_column.items():
            if len(self._tables_without[column]) == len(tables):
                raise self._run.sync.build_error(f"{setting}: none of the Tables has {column}.")

    def _plan_table_list(self, tables: Sequence[SelectedTable]) -> Iterator[Task]:
        """Record which tables the sync has, and delete the state of those that it has lost."""
        run, previous = self._run, self._saved
        self._saved = {
            table.target_name: SavedTable(
                source_table=table.source_name,
                checkpoint=saved.checkpoint if (saved := previous.get(table.target_name)) else {},
            )
            for table in tables
        }
        if self._saved == previous:
            return

        def save_table_list() -> None:
            with run.store.begin_transaction():
                # The part without a name is that of a single `Table`, which `Tables` replaced.
                removed = {"", *previous} - self._saved.keys()
                rejects.delete_rejects(run.store, run.sync.name, removed)
                for name in removed:
                    scope = missing_keys.KeyScope(run.sync.name, name)
                    missing_keys.delete_keys(run.store, scope, None)
                run.checkpoint.clear()
                run.checkpoint.update_section(TableSetCheckpoint(tables=self._saved))
                run.save_checkpoint()

        yield Task(save_table_list, "the list of tables has changed")

    def _sync_group(self, tables: Sequence[SelectedTable]) -> None:
        """If one fails, no deferred change is written: it could cascade to the failed table."""
        group = WriteGroup(
            {table.target_name: table.target for table in tables},
            cascades_deletes=self._settings.cascade_deletes,
        )
        with ExitStack() as staged:
            reads = self._read_group(tables, group, staged)
            for pipeline, reader, spool in reads:
                name = pipeline.context.part
                staged.enter_context(_attribute_errors(name, related_count=len(tables) - 1))
                staged.enter_context(stage_snapshot(pipeline, reader, spool))
            # The deferred changes of every table are written here, and an error names its own.
            staged.enter_context(_attribute_errors(None, related_count=len(tables) - 1))
            group.write_deferred_changes()
        for pipeline, _, _ in reads:
            self._run.report.merge_part(pipeline.context.part, pipeline.context.report)

    def _read_group(
        self, tables: Sequence[SelectedTable], group: WriteGroup, spools: ExitStack
    ) -> list[tuple[SnapshotPipeline, Reader, Spool]]:
        """Spool all `tables` before any is written, so that no row is read without its parent."""
        reads = []
        with ExitStack() as readers:
            source = readers.enter_context(self._create_source_connection())
            for table in tables:
                name = table.target_name
                with _attribute_errors(name, related_count=len(tables) - 1):
                    pipeline = self._build_part(name, table.source_name, table, group, source)
                    execute_tasks(pipeline.context, pipeline.destination.plan_recovery())
                    reader = readers.enter_context(open_reader(pipeline))
                reads.append((pipeline, reader, spools.enter_context(open_spool(pipeline.context))))
            # After the readers have sampled the open transactions, which their watermarks need.
            if len(tables) > 1 and source.database.has_snapshots:
                with _attribute_errors(None, related_count=len(tables) - 1):
                    source.call_adapter(lambda adapter: adapter.begin_snapshot())
            # Children first: without a snapshot, a parent that is inserted meanwhile is read too.
            for pipeline, reader, spool in reversed(reads):
                with _attribute_errors(pipeline.context.part, related_count=len(tables) - 1):
                    spool_batches(pipeline, reader, spool)
        return reads

    def _create_source_connection(self) -> ReadConnection:
        return self._run.create_read_connection(self._settings.queries[0].external_connection_id)

    def _build_part(
        self,
        name: str,
        source_name: str,
        table: SelectedTable | None = None,
        group: WriteGroup | None = None,
        source: ReadConnection | None = None,
    ) -> SnapshotPipeline:
        run, settings = self._run, self._settings
        source_table = table.source.quoted_name if table else source_name
        overrides: dict[str, object] = {
            "tables": [],
            "source": [settings.source[0].model_copy(update={"table": source_table})],
            "target": settings.target.model_copy(update={"table": name}),
            "identified_by": list(table.keys) if table else [],
            "update_all_except": [
                column
                for column in settings.update_all_except
                if name not in self._tables_without[column]
            ],
        }
        if name in self._tables_without[settings.change_column]:
            overrides["change_detection_method"] = ChangeDetectionMethod.NONE
        checkpoint = Checkpoint(saved.checkpoint if (saved := self._saved.get(name)) else None)
        save = partial(self._save_checkpoint, name)
        part = PartContext(run, name, checkpoint, save, is_full=run.is_full, source=source)
        return self._build_pipeline(
            part, settings.model_copy(update=overrides), self._target, group
        )

    def _update_checkpoint(self, name: str, checkpoint: Checkpoint) -> None:
        source_table = self._saved[name].source_table
        self._saved[name] = SavedTable(source_table=source_table, checkpoint=checkpoint.to_json())
        self._run.checkpoint.update_section(TableSetCheckpoint(tables=self._saved))

    def _save_checkpoint(self, name: str, checkpoint: Checkpoint) -> None:
        if checkpoint.to_json() != self._saved[name].checkpoint:
            self._update_checkpoint(name, checkpoint)
            self._run.save_checkpoint()

    def _raise_errors(self) -> None:
        if self._errors:
            raise CoilSyncError(" ".join(self._errors))


@contextmanager
def _attribute_errors(name: str | None, related_count: int = 0) -> Iterator[None]:
    try:
        yield
    except _TABLE_ERRORS as error:
        prefix = f"Table {name}: " if name else ""
        suffix = f" This also stopped {related_count} related table(s)." if related_count else ""
        raise _TableError(f"{prefix}{error}{suffix}") from None


def _read_column_names(source: ReadConnection, table: SelectedTable) -> set[str] | None:
    """In lower case. None if the table cannot be read, which its own pipeline then reports."""
    sql = f"SELECT * FROM {table.source.quoted_name} WHERE 1 = 0"
    try:
        [page] = source.read_pages(Statement((sql,)), {})
    except DatabaseError:
        return None
    return set(map(str.lower, page.columns))
