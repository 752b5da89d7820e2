"""Reads `coil_rows` for lists, searches and totals, and the rejects that refer to coils."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import polars as pl

from coil_assets.store.base import Row, Store


def iter_coils(
    store: Store, schema: pl.Schema, inventory: str, keys: list[str] | None = None
) -> Iterator[pl.DataFrame]:
    """Pages of the coils with these match keys, or of all coils, unordered."""
    return store.iter_frames(
        f"""SELECT {", ".join(schema)} FROM coil_rows
            WHERE inventory = :inventory{_build_key_condition(keys)}""",
        schema,
        inventory=inventory,
        keys=keys,
    )


def iter_candidate_coils(
    store: Store,
    schema: pl.Schema,
    inventory: str,
    lowercase_values: Mapping[str, Sequence[str]],
    *,
    include_complete: bool,
) -> Iterator[pl.DataFrame]:
    """Pages in key order of at least the coils that have one of each column's listed values."""
    # SQLite and PostgreSQL agree on `lower` for ASCII only.
    pushed_down = {
        column: list(values)
        for column, values in lowercase_values.items()
        if all(map(str.isascii, values))
    }
    conditions = ["inventory = :inventory", *(f"lower({name}) IN :{name}" for name in pushed_down)]
    if not include_complete:
        conditions.append("NOT marked_complete")
    return store.iter_frames(
        f"""SELECT {", ".join(schema)} FROM coil_rows
            WHERE {" AND ".join(conditions)} ORDER BY match_key""",
        schema,
        inventory=inventory,
        **pushed_down,
    )


def fetch_coils(
    store: Store, columns: Iterable[str], inventory: str, keys: list[str], syncs: list[str]
) -> list[Row]:
    """In key order, each with `rejected`: why one of `syncs` rejected its latest row, or None."""
    return store.fetch_rows(
        f"""SELECT {", ".join(columns)},
                   (SELECT max(reasons) FROM rejects r
                    WHERE r.sync IN :syncs AND r.match_key = c.match_key) AS rejected
            FROM coil_rows c
            WHERE inventory = :inventory AND match_key IN :keys ORDER BY match_key""",
        syncs=syncs,
        inventory=inventory,
        keys=keys,
    )


def fetch_missing_keys(store: Store, inventory: str, keys: list[str] | None = None) -> pl.Series:
    """The match keys of the active coils, among `keys` if given, that the source lacks."""
    return store.fetch_frame(
        f"""SELECT match_key FROM coil_rows WHERE inventory = :inventory{_build_key_condition(keys)}
            AND missing_since IS NOT NULL AND NOT marked_complete""",
        {"match_key": pl.String()},
        inventory=inventory,
        keys=keys,
    ).to_series()


def fetch_reject_reasons(
    store: Store, syncs: list[str], keys: list[str] | None = None
) -> dict[str, str]:
    """The reasons by match key."""
    query = "SELECT match_key, reasons FROM rejects WHERE sync IN :syncs"
    rows = store.fetch_rows(query + _build_key_condition(keys), syncs=syncs, keys=keys)
    return {row["match_key"]: row["reasons"] for row in rows}


def count_rejects(store: Store, syncs: list[str]) -> int:
    return int(store.fetch_value("SELECT count(*) FROM rejects WHERE sync IN :syncs", syncs=syncs))


def fetch_sync_versions(store: Store, inventory: str) -> list[Row]:
    """`state_version` and `last_full_at` of each sync that writes to `inventory`."""
    return store.fetch_rows(
        "SELECT state_version, last_full_at FROM syncs WHERE inventory = :inventory ORDER BY name",
        inventory=inventory,
    )


def fetch_inventory_versions(store: Store) -> dict[str, int]:
    """For each inventory, a number that changes when one of its syncs saves a checkpoint."""
    rows = store.fetch_rows(
        """SELECT inventory, sum(state_version) AS version FROM syncs
           WHERE inventory IS NOT NULL GROUP BY inventory"""
    )
    return {row["inventory"]: int(row["version"]) for row in rows}


def _build_key_condition(keys: list[str] | None) -> str:
    return "" if keys is None else " AND match_key IN :keys"
