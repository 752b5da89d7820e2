"""`discover`: finds the coil table of an unfamiliar database, and saves a sync for it."""

import sys
from collections.abc import Iterator, Sequence
from shutil import get_terminal_size
from typing import TYPE_CHECKING, Annotated

import typer

from coil_assets.cli.check import print_check_result
from coil_assets.cli.options import HomeOption, load_home_configuration
from coil_assets.cli.terminal import format_cell, format_table, print_diagnostic, print_message
from coil_assets.errors import ConfigError
from coil_assets.truncation import truncate_text

if TYPE_CHECKING:
    from coil_assets.databases.read_connection import ReadConnection
    from coil_assets.discovery.proposal import Proposal
    from coil_assets.discovery.ranking import RankedTable

app = typer.Typer()

TABLE_HEADER = ("table", "type", "columns", "matches")
_PRINTED_ROWS = 3
_MAX_VALUE_LENGTH = 24
_MAX_LISTED_MATCHES = 5


@app.command()
def discover(
    connection_name: Annotated[str, typer.Argument(metavar="CONNECTION")],
    table: Annotated[str | None, typer.Argument(metavar="[TABLE]")] = None,
    write: Annotated[
        str | None, typer.Option(metavar="NAME", help="Save a coil sync with this name.")
    ] = None,
    mappings: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="SOURCE=RESULT", help="Correct one column. Repeatable."),
    ] = None,
    units: Annotated[
        list[str] | None,
        typer.Option("--unit", metavar="UNIT", help="ft, m, lb, kg, t, ton, in or mm. Repeatable."),
    ] = None,
    complete_at_zero: Annotated[
        bool, typer.Option("--complete-at-zero", help="Expire a coil when nothing is left of it.")
    ] = False,
    home: HomeOption = None,
) -> None:
    """List a database's tables, the most coil-like first, or propose a sync for one."""
    from coil_assets.config.editing import add_entry
    from coil_assets.databases.read_connection import ReadConnection
    from coil_assets.discovery.drafts import check_draft_sync
    from coil_assets.discovery.proposal import propose_sync

    if table is None and (write is not None or mappings or units or complete_at_zero):
        raise ConfigError("These options need a TABLE. Run 'discover CONNECTION' to list them.")
    configuration = load_home_configuration(home)
    with ReadConnection(
        configuration.get_connection(connection_name), configuration.home
    ) as connection:
        if table is None:
            _print_all_tables(connection)
            return
        proposal = propose_sync(connection, table)
    for mapping in mappings or ():
        proposal.assign_role(mapping)
    for unit in units or ():
        proposal.set_unit(unit)
    proposal.completes_at_zero = complete_at_zero
    print_proposal(proposal)
    for advice in _list_option_advice(proposal):
        print_message(advice)
    if write is None:
        print_message("To save this sync, add --write NAME. To correct it, --map SOURCE=RESULT.")
        return
    raw_entry = proposal.build_entry(write, connection)
    result = check_draft_sync(configuration, raw_entry)
    path = add_entry(configuration.home, raw_entry)
    print_message("")
    print_check_result(write, result)
    print_message(f"Wrote {path}. 'coil-sync sync' loads the coils.")


def _print_all_tables(connection: ReadConnection) -> None:
    from coil_assets.discovery.ranking import rank_tables

    tables = rank_tables(connection)
    for line in format_table(TABLE_HEADER, map(format_ranked_table, tables)):
        print_message(line)
    print_diagnostic(
        f"{len(tables):,} tables and views, the most coil-like first. For one of them: "
        f"coil-sync discover {connection.connection.name} TABLE"
    )


def format_ranked_table(entry: RankedTable) -> Sequence[object]:
    table = entry.table
    matches = [match.column for match in entry.matches.values()]
    if (omitted_count := len(matches) - _MAX_LISTED_MATCHES) > 0:
        matches[_MAX_LISTED_MATCHES:] = [f"and {omitted_count} more"]
    table_type = "view" if table.is_view else "table"
    return [table.display_name, table_type, len(table.columns), ", ".join(matches)]


def print_proposal(proposal: Proposal) -> None:
    """One line for each column, so that the rows of a wide table fit a terminal."""
    table, rows = proposal.sample.table, proposal.sample.rows.head(_PRINTED_ROWS)
    roles = proposal.get_role_labels()

    def format_values(column: str) -> list[str]:
        values = rows[column] if column in rows else [None] * rows.height
        return [truncate_text(format_cell(value), _MAX_VALUE_LENGTH) for value in values]

    print_message(f"{table.display_name}{'' if rows.height else ' (no rows)'}")
    header = ["column", "type", "read as", *(f"row {n + 1}" for n in range(rows.height))]
    cells = [
        [name, column_type.declaration, roles.get(name), *format_values(name)]
        for name, column_type in table.columns.items()
    ]
    for line in _fit_terminal(header, cells, min_column_count=4):
        print_message(f"  {line}")
    print_message("")
    for note in proposal.list_notes():
        print_message(note)


def _fit_terminal(
    header: Sequence[str], rows: Sequence[Sequence[object]], min_column_count: int
) -> list[str]:
    """The table's lines, without the last columns if they would wrap after an indent of 2."""
    lines = list(format_table(header, (row[: len(header)] for row in rows)))
    is_too_wide = sys.stdout.isatty() and max(map(len, lines)) + 2 >= get_terminal_size().columns
    if is_too_wide and len(header) > min_column_count:
        return _fit_terminal(header[:-1], rows, min_column_count)
    return lines


def _list_option_advice(proposal: Proposal) -> Iterator[str]:
    for measure, columns in proposal.list_unitless_columns().items():
        units = "|".join(proposal.list_possible_units(measure))
        yield f"Not read until you give the unit (--unit {units}): {', '.join(columns)}."
    if proposal.can_complete_at_zero and not proposal.completes_at_zero:
        yield (
            "No column says that a coil is used up, so none expires. With --complete-at-zero, one "
            f"does when {proposal.remaining_column} is 0 or less."
        )
