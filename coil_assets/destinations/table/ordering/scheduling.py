"""Divides changes into units, after each of which all constraints hold, and orders the units.

A change follows the one that provides the value that it refers to, the ones that stop referring to
a value that it releases, and the one that releases a unique value that it takes. Changes that
depend on each other form one unit. There, unique values are released by way of temporary ones,
and what remains cyclic is written simultaneously.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from coil_assets.destinations.table.ordering.changes import Change, ChangeIndex
from coil_assets.destinations.table.ordering.constraints import Row
from coil_assets.destinations.table.ordering.external_rows import find_external_cascades
from coil_assets.destinations.table.ordering.graph import find_strong_components
from coil_assets.destinations.table.ordering.referencing_rows import (
    add_referencing_rows,
    find_blocked_deletes,
)
from coil_assets.destinations.table.ordering.temporary_values import (
    TemporaryValues,
    choose_temporary_column,
)


@dataclass(slots=True)
class Step:
    changes: list[Change]
    # Whether foreign keys hold only once all of `changes` are written.
    is_simultaneous: bool = False


@dataclass(eq=False, slots=True)
class Unit:
    """It must be written in one transaction, and not at all if a prerequisite was refused."""

    # Those that were planned. `steps` may have others, which they undo.
    changes: list[Change]
    steps: list[Step] = field(default_factory=list)
    prerequisites: Sequence[Unit] = ()
    # Why it cannot be written.
    error: str | None = None
    # Whether it, or a prerequisite, must wait for rows of a table outside the set to go.
    is_held: bool = False
    # The length of its longest chain of prerequisites.
    depth: int = 0


class _NoTemporaryValueError(Exception):
    pass


def schedule_net_changes(changes: Sequence[Change]) -> list[Unit]:
    """For changes that lead to a complete state: a row that has no change must stay as it is."""
    index = add_referencing_rows(changes)
    units, held = _build_units(index), find_external_cascades(changes)
    blocked = find_blocked_deletes(index) | held
    for unit in units if blocked else ():
        unit.error = next(filter(None, map(blocked.get, unit.changes)), unit.error)
        is_waiting = any(prerequisite.is_held for prerequisite in unit.prerequisites)
        unit.is_held = is_waiting or not held.keys().isdisjoint(unit.changes)
    table_indexes = {table: i for i, table in enumerate(dict.fromkeys(c.table for c in changes))}

    def rank_unit(unit: Unit) -> tuple[int, ...]:
        # Like changes become adjacent. Deletes lead, for unique indexes that are not known here.
        first = unit.changes[0]
        return unit.depth, first.new is not None, first.old is None, table_indexes[first.table]

    return sorted(units, key=rank_unit)


def schedule_events(changes: Sequence[Change]) -> list[Unit]:
    """Keeps the order of `changes` wherever it is valid, and leaves cascades to the target."""
    return _build_units(ChangeIndex(changes))


def _build_units(index: ChangeIndex) -> list[Unit]:
    dependencies = _build_dependencies(index)
    temporary_values = TemporaryValues(index.taking)
    units: list[Unit] = []
    unit_by_change: dict[int, Unit] = {}
    for component in find_strong_components(dependencies):
        changes = [index.changes[member] for member in component]
        unit = Unit([change for change in changes if change.is_planned])
        prerequisites = (
            unit_by_change.get(i) for member in component for i in dependencies[member]
        )
        if prerequisite_units := set(filter(None, prerequisites)):
            unit.prerequisites = list(prerequisite_units)
            unit.depth = 1 + max(prerequisite.depth for prerequisite in prerequisite_units)
        if not unit.changes:
            continue
        try:
            unit.steps += _build_steps(index, component, dependencies, temporary_values)
        except _NoTemporaryValueError as error:
            unit.error = str(error)
        if inserts := temporary_values.release_values():
            deletes = [Change(insert.table, insert.new, None) for insert in inserts]
            unit.steps = [Step(inserts), *unit.steps, Step(deletes)]
        units.append(unit)
        unit_by_change |= dict.fromkeys(component, unit)
    return units


def _build_dependencies(index: ChangeIndex) -> list[list[int]]:
    """For each change, those that must not follow it."""
    changes = index.changes
    dependencies: list[list[int]] = [[] for _ in changes]
    for child, change in enumerate(changes):
        for reference in change.table.outgoing:
            if not change.alters_columns(reference.columns):
                continue
            if value := reference.get_referenced_value(change.new):
                dependencies[child] += (i for i in index.taking.get(value, ()) if i != child)
            if value := reference.get_referenced_value(change.old):
                # A dependency on itself counts: InnoDB cannot delete a row that is its own parent.
                for parent in index.releasing.get(value, ()):
                    dependencies[parent].append(child)
    _add_transfer_dependencies(index, dependencies)
    return dependencies


def _add_transfer_dependencies(index: ChangeIndex, dependencies: list[list[int]]) -> None:
    for releaser, taker, columns in index.list_transfers():
        if taker != releaser:
            dependencies[taker].append(releaser)
        column = choose_temporary_column(index.changes[releaser], columns)
        for child, _ in index.find_dependent_cells(releaser, column):
            if child != releaser:
                # Rows that would follow a temporary value must be in the same unit.
                dependencies[releaser] += (child, taker)
                dependencies[child].append(releaser)


def _build_steps(
    index: ChangeIndex,
    component: list[int],
    dependencies: list[list[int]],
    temporary_values: TemporaryValues,
) -> Iterator[Step]:
    changes = [index.changes[member] for member in component]
    if len(changes) == 1:
        yield Step(changes, is_simultaneous=component[0] in dependencies[component[0]])
        return
    index = ChangeIndex(changes)
    if not index.list_transfers():
        yield Step(changes, is_simultaneous=True)
        return

    temporary_rows, is_simultaneous = _assign_temporary_rows(index, temporary_values)
    moves = [Change(changes[i].table, changes[i].old, row) for i, row in temporary_rows.items()]
    yield Step(moves, is_simultaneous)
    index = ChangeIndex(
        [
            replace(change, old=temporary_rows.get(member, change.old))
            for member, change in enumerate(changes)
        ]
    )
    dependencies = _build_dependencies(index)
    for subcomponent in find_strong_components(dependencies):
        yield from _build_steps(index, subcomponent, dependencies, temporary_values)


def _assign_temporary_rows(
    index: ChangeIndex, temporary_values: TemporaryValues
) -> tuple[dict[int, Row], bool]:
    """The rows' values once transferred values are released, and whether a foreign key changes."""
    changes = index.changes
    cells = dict.fromkeys(
        (releaser, choose_temporary_column(changes[releaser], columns))
        for releaser, _, columns in index.list_transfers()
    )
    rows: dict[int, Row] = {}
    assigned_cells: set[tuple[int, str]] = set()
    alters_foreign_key = False

    def get_row(member: int) -> Row:
        return rows.get(member) or changes[member].old or {}

    # A referencing cell comes last, since it may receive its parent's temporary value.
    for releaser, name in sorted(
        cells, key=lambda cell: _is_referencing(changes[cell[0]], cell[1])
    ):
        table = changes[releaser].table
        # It takes its value from a parent, of which few may be unused. One can break a cycle.
        is_scarce = _is_referencing(changes[releaser], name)
        if (releaser, name) in assigned_cells or (is_scarce and rows):
            continue
        if (row := temporary_values.reserve_row(table, get_row(releaser), name)) is None:
            continue
        value = pl.Series([row[name]], dtype=table.table.columns[name].dtype)
        for member, column in index.find_dependent_cells(releaser, name):
            dtype = changes[member].table.table.columns[column].dtype
            rows[member] = {**get_row(member), column: value.cast(dtype, strict=False).item()}
            assigned_cells.add((member, column))
            temporary_values.reserve_values(changes[member].table, rows[member])
            alters_foreign_key |= row[name] is not None and _is_referencing(changes[member], column)
    if not rows:
        raise _NoTemporaryValueError(
            f"rows exchange their values of {', '.join(sorted({name for _, name in cells}))}, and "
            "the column has no unused value that one of them could hold meanwhile"
        )
    return rows, alters_foreign_key


def _is_referencing(change: Change, column: str) -> bool:
    return change.table.find_foreign_key(column) is not None
