"""Remembers what a target's trigger made of a row, so that the row is not written on every run.

A record says that writing certain values left certain others. It applies only while the source
and the target both still have exactly those, and the triggers are the same, so it hides no change.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property

import polars as pl

from coil_assets.databases.catalog import list_trigger_versions
from coil_assets.databases.tables.table import Table
from coil_assets.databases.write_connection import RefusedRowsError
from coil_assets.destinations.table.planning import get_key_expressions
from coil_assets.pipeline.compare import (
    IS_STORED,
    STORED_PREFIX,
    compute_fingerprints,
    has_differences,
    hash_keys,
    join_stored_rows,
)
from coil_assets.store.base import Store
from coil_assets.store.repositories import rewritten_rows as repository

# If a trigger alters none of these, the other written rows are not read back.
_SAMPLED_ROWS = 1000


class RewrittenRows:
    """Frames have the table's names and types."""

    def __init__(self, store: Store, table: Table, names: Sequence[str]) -> None:
        """`names` are the columns that an update writes."""
        self._store, self._table = store, table
        self._names = sorted(
            n for n in names if not (n in table.keys or table.columns[n].is_insert_only)
        )
        self._scope = f"{table.target.connection.name}/{table.name}".lower()

    def restore_rows(self, rows: pl.DataFrame, condition: pl.Expr | None = None) -> list[str]:
        """Write the altered `rows` once more, and record those that are altered again.

        A trigger may fire only on an insert, on a change of one column, or for another row.
        `condition` is that of `UpdateWhen`. Returns a warning with the table's first record.
        """
        if self._find_altered_rows(rows.head(_SAMPLED_ROWS)).is_empty():
            return []
        altered = self._find_altered_rows(rows, condition)
        is_restorable = self._find_restorable_rows(altered, condition)
        restored = altered.filter(is_restorable)[[*self._table.keys, *self._names]]
        with suppress(RefusedRowsError), self._table.target.begin_transaction():
            self._table.update_rows(restored)
            # A run that has lost the store has lost its lease, and may have been overtaken.
            self._store.require_connection()
        return [
            *self._record_rows(self._find_altered_rows(restored), is_settled=True),
            *self._record_rows(altered.filter(~is_restorable), is_settled=False),
        ]

    def find_settled_rows(self, rows: pl.DataFrame) -> pl.Series:
        """Which `rows` the table holds as it did after they were last written.

        They are looked up unless they have been joined with `join_stored_rows`.
        """
        if rows.is_empty() or not self.has_records:
            return pl.repeat(False, rows.height, eager=True)
        digests = self._compute_digests(
            rows if IS_STORED in rows.columns else self._join_stored(rows)
        )
        recorded = repository.fetch_digests(self._store, self._scope, digests["key_hash"])
        return digests["digest"].is_in(recorded.implode())

    @cached_property
    def has_records(self) -> bool:
        """As of the first call. Records no longer apply once the table has no trigger."""
        return repository.has_digests(self._store, self._scope) and self._may_be_rewritten

    @cached_property
    def _may_be_rewritten(self) -> bool:
        return bool(self._names) and self._table.exists and self._table.may_have_triggers()

    @cached_property
    def _trigger_versions(self) -> list[str]:
        return list_trigger_versions(self._table.target.source, self._table.quoted_name)

    def _find_restorable_rows(self, altered: pl.DataFrame, condition: pl.Expr | None) -> pl.Series:
        """A second write only completes the first, unless a value that `condition` reads differs.

        That may be another user's edit, so then `condition` must hold again. A column that the
        sync does not write may always have changed.
        """
        inputs = [] if condition is None else condition.meta.root_names()
        guarded = [name for name in self._table.columns if STORED_PREFIX + name in inputs]
        guarded = [name for name in guarded if name not in self._table.keys]
        if condition is None or not guarded:
            return pl.repeat(True, altered.height, eager=True)
        has_changed = has_differences(guarded) if set(guarded) <= set(self._names) else pl.lit(True)
        return altered.select(~has_changed | condition.fill_null(False)).to_series()

    def _record_rows(self, altered: pl.DataFrame, *, is_settled: bool) -> list[str]:
        """The record of a row that was not written again only keeps the warning from recurring."""
        if altered.is_empty():
            return []
        is_first = not repository.has_digests(self._store, self._scope)
        digests = self._compute_digests(altered)
        if not is_settled:
            digests = digests.with_columns(digest=pl.lit(0, pl.Int64))
        repository.replace_digests(self._store, self._scope, digests)
        names = [
            name for name in self._names if altered.select(has_differences([name]).any()).item()
        ]
        warning = (
            f"A trigger on {self._table.name} overwrites {', '.join(names)}. Its values are kept "
            "until the row changes again."
        )
        return [warning] if is_first else []

    def _find_altered_rows(
        self, rows: pl.DataFrame, condition: pl.Expr | None = None
    ) -> pl.DataFrame:
        """Joined with their stored rows, also in the columns that `condition` reads."""
        if rows.is_empty() or not self._may_be_rewritten:
            return rows.clear()
        inputs = [] if condition is None else condition.meta.root_names()
        names = {name.removeprefix(STORED_PREFIX) for name in inputs} & self._table.columns.keys()
        return self._join_stored(rows, names).filter(IS_STORED, has_differences(self._names))

    def _join_stored(self, rows: pl.DataFrame, extra_names: Iterable[str] = ()) -> pl.DataFrame:
        names = list(dict.fromkeys([*self._table.keys, *self._names, *extra_names]))
        keys = get_key_expressions(self._table)
        stored = self._table.find_rows(rows, names).with_columns(**keys).unique(list(keys))
        return join_stored_rows(rows[names].with_columns(**keys), stored, list(keys))

    def _compute_digests(self, joined: pl.DataFrame) -> pl.DataFrame:
        keys = joined.select(**get_key_expressions(self._table))
        values = joined[[prefix + name for name in self._names for prefix in ("", STORED_PREFIX)]]
        digests = compute_fingerprints(keys.hstack(values), self._trigger_versions)
        return pl.DataFrame({"key_hash": hash_keys(keys), "digest": digests})
