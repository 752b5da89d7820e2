"""Finds the deletes that may cascade to rows which the sync does not write."""

from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from coil_assets.databases.catalog import ForeignKey, TableDefinition, has_row_security
from coil_assets.databases.tables.table import Table
from coil_assets.destinations.table.ordering.changes import Change
from coil_assets.destinations.table.ordering.constraints import ConstrainedTable


def find_external_cascades(changes: Sequence[Change]) -> dict[Change, str]:
    """Each such delete, with the reason."""
    deletes: dict[ConstrainedTable, dict[tuple[object, ...], Change]] = defaultdict(dict)
    for change in changes:
        if change.new is None and not change.table.cascades_deletes:
            deletes[change.table][change.get_key()] = change
    reasons: dict[Change, str] = {}
    for constrained, by_key in deletes.items():
        table = constrained.table
        keys = pl.DataFrame([c.old for c in by_key.values()], table.get_schema(table.keys))
        if child := _find_secured_child(constrained):
            reason = (
                f"deleting it may cascade to rows of {child.name.name} that row-level security "
                "hides from this login. Exempt the login from it, or set CascadeDeletes"
            )
            reasons |= dict.fromkeys(by_key.values(), reason)
        for child, foreign_key in constrained.external_keys:
            if not foreign_key.on_delete.is_propagating:
                continue
            if not _can_read_child(table, child, foreign_key):
                reason = (
                    f"deleting it may cascade to rows of {child.name.name}, which this login "
                    "cannot read. Grant it SELECT on that table, or set CascadeDeletes"
                )
                reasons |= dict.fromkeys(by_key.values(), reason)
                continue
            condition = _build_child_condition(table, child, foreign_key)
            for key in table.find_rows(keys, table.keys, condition).iter_rows():
                if delete := by_key.get((constrained, *key)):
                    reasons[delete] = (
                        f"deleting it would cascade to rows of {child.name.name}, which is not "
                        "written with it. Delete or move those rows first, or set CascadeDeletes"
                    )
    return reasons


def _find_secured_child(parent: ConstrainedTable) -> TableDefinition | None:
    """A cascade ignores row-level security, whether or not the sync writes the child table."""
    linked_keys = ((key.child.definition, key.definition) for key in parent.incoming)
    connection = parent.table.target.source
    for child, foreign_key in (*linked_keys, *parent.external_keys):
        if child and foreign_key.on_delete.is_propagating and has_row_security(connection, child):
            return child
    return None


def _can_read_child(parent: Table, child: TableDefinition, foreign_key: ForeignKey) -> bool:
    columns = ", ".join(map(parent.target.database.quote_identifier, foreign_key.columns))
    sql = f"SELECT {columns} FROM {child.quoted_name} WHERE 1 = 0"
    rows = parent.target.source.call_adapter(lambda adapter: adapter.query_if_granted(sql))
    return rows is not None


def _build_child_condition(parent: Table, child: TableDefinition, foreign_key: ForeignKey) -> str:
    quote = parent.target.database.quote_identifier
    pairs = zip(foreign_key.columns, foreign_key.referenced_columns, strict=True)
    matches = " AND ".join(f"c.{quote(own)} = t.{quote(referenced)}" for own, referenced in pairs)
    return f"EXISTS (SELECT 1 FROM {child.quoted_name} c WHERE {matches})"
