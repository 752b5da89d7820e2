"""What snapshot and event pipelines share: their components, `check` and `reset`."""

from contextlib import closing
from dataclasses import dataclass

import polars as pl

from coil_assets.databases.years import to_preview_rows
from coil_assets.pipeline.batches import METADATA
from coil_assets.pipeline.context import RunContext
from coil_assets.pipeline.executor import execute_tasks
from coil_assets.pipeline.protocols import Destination, ReadRequest, Source, Validator
from coil_assets.pipeline.report import CheckResult
from coil_assets.pipeline.validation import select_columns, split_rejects, validate_rows

CHECKED_ROWS = 1000
SAMPLE_ROWS = 5


@dataclass
class BasePipeline:
    context: RunContext
    source: Source
    validator: Validator
    destination: Destination

    def check(self) -> CheckResult:
        """Plans the first rows as a run would. `context` is a dry run."""
        run, destination = self.context, self.destination
        request = ReadRequest(is_full=True, may_consume=False, max_rows=CHECKED_ROWS)
        with self.source.open_reader(run.checkpoint, request) as reader:
            with closing(reader.read_batches()) as batches:
                batch = select_columns(self.validator, next(batches).head(CHECKED_ROWS))
            result = reader.describe()
        destination.set_source_schema(reader.get_schema())
        execute_tasks(run, destination.plan_setup([batch], is_new_source=reader.is_new_source))
        rows, rejects = split_rejects(self._validate_sample(batch))
        self._plan_sample(rows.head(1))

        warnings = [
            *run.report.warnings,
            *self.validator.get_warnings(),
            *destination.get_warnings(),
            *(
                f"{count:,} of the first {batch.height:,} row(s) would be rejected: {reasons}"
                for reasons, count in rejects["reasons"].value_counts(sort=True).head().iter_rows()
            ),
        ]
        sample = to_preview_rows(
            self.validator.format_sample(rows.drop(METADATA).head(SAMPLE_ROWS))
        )
        result += self.validator.describe() + destination.describe()
        return result + CheckResult(warnings=list(map(str, warnings)), sample=sample)

    def reset(self, position: str | None) -> None:
        self.source.reset_checkpoint(self.context.checkpoint, position)

    def _validate_sample(self, batch: pl.DataFrame) -> pl.DataFrame:
        return validate_rows(self.validator, batch)

    def _plan_sample(self, rows: pl.DataFrame) -> None:
        """Shows that the destination can be read."""
        if not rows.is_empty():
            self.destination.plan_changes(rows)
