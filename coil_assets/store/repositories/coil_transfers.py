"""Queries on coils whose id is in more than one inventory."""

import polars as pl

from coil_assets.store.base import Row, Store

_ARRIVAL = pl.Schema(
    dict.fromkeys(["inventory", "match_key", "material"], pl.String())
    | {"version": pl.Int64(), "implies_inserts": pl.Boolean(), "read_at": pl.Datetime("us", "UTC")}
)
_ARRIVAL_COLUMNS = "r.inventory, r.match_key, r.material, c.version, c.implies_inserts, c.read_at"
_SELECTED = "r.inventory IN :inventories AND r.match_key IN :keys AND NOT r.purged AND r.misses = 0"


def count_shared_coils(
    store: Store, inventory: str, others: list[str], match_keys: list[str] | None
) -> list[Row]:
    """For each of `others` that has coils which are active in `inventory`: `inventory`, the
    `same_material_count`, and the `active_count` and an `example` of those active in both.
    """
    condition = "" if match_keys is None else "AND ours.match_key IN :keys"
    # A subquery, because PostgreSQL would plan the list again for each inventory's partition.
    return store.fetch_rows(
        f"""SELECT theirs.inventory,
                   count(*) FILTER (WHERE ours.material = theirs.material) AS same_material_count,
                   count(*) FILTER (WHERE NOT ours.marked_complete) AS active_count,
                   min(ours.coil_id) FILTER (WHERE NOT ours.marked_complete) AS example
            FROM coil_rows ours JOIN coil_rows theirs ON theirs.match_key = ours.match_key
            WHERE ours.inventory = :inventory {condition}
              AND theirs.inventory IN (SELECT inventory FROM syncs WHERE inventory IN :others)
              AND NOT ours.purged AND NOT theirs.marked_complete
            GROUP BY theirs.inventory ORDER BY theirs.inventory""",
        inventory=inventory,
        others=others,
        keys=match_keys,
    )


def fetch_arrivals(
    store: Store, inventory: str, others: list[str], match_keys: list[str], reasons: list[str]
) -> pl.DataFrame:
    """The commits in which these coils were inserted, or updated with one of `reasons`.

    In `others`, only coils that their source still has are included.
    """
    selected = f"(({_SELECTED}) OR (r.inventory = :inventory AND r.match_key IN :keys))"
    return store.fetch_frame(
        f"""SELECT {_ARRIVAL_COLUMNS} FROM coil_rows r JOIN commits c ON c.id = r.inserted_in
            WHERE {selected}
            UNION ALL
            SELECT {_ARRIVAL_COLUMNS} FROM coil_rows r
            JOIN coil_log_entries e
              ON e.match_key = r.match_key AND (e.action = 'I' OR e.reason IN :reasons)
            JOIN commits c ON c.id = e.commit_id AND c.inventory = r.inventory
            WHERE {selected}""",
        _ARRIVAL,
        inventory=inventory,
        inventories=others,
        keys=match_keys,
        reasons=reasons,
    )


def fetch_unclaimed_arrivals(
    store: Store, inventory: str, match_keys: list[str], reasons: list[str], transfer_reason: str
) -> pl.DataFrame:
    """Each coil's last log entry in `inventory` that inserts it or has one of `reasons`.

    It is omitted if it is part of the first load, or if a later entry has `transfer_reason`.
    """
    return store.fetch_frame(
        """SELECT commit_id, inventory, action = 'I', new_values FROM (
               SELECT e.*, c.inventory, c.implies_inserts, row_number()
                   OVER (PARTITION BY e.match_key ORDER BY c.version DESC, e.step DESC) AS ordinal
               FROM changes e CROSS JOIN commits c
               WHERE c.id = e.commit_id AND e.match_key IN :keys AND (e.reason = :transfer_reason
                   OR (c.inventory = :inventory AND (e.action = 'I' OR e.reason IN :reasons)))
           ) AS entries
           WHERE ordinal = 1 AND inventory = :inventory AND NOT (implies_inserts AND step = 0)""",
        {
            "commit_id": pl.Int64(),
            "inventory": pl.String(),
            "is_insert": pl.Boolean(),
            "new_values": pl.String(),
        },
        inventory=inventory,
        keys=match_keys,
        reasons=reasons,
        transfer_reason=transfer_reason,
    )
