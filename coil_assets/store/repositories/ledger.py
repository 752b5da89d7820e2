"""`coil_ledger`, the movements of each commit by material, and `coil_balances`, their sums."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from coil_assets.store.base import Store

# Coils are summed apart by which figures they have, so that the others can be derived later.
_KEY_SCHEMA = {
    "material": pl.String(),
    **dict.fromkeys(["has_length", "has_weight", "has_cost"], pl.Boolean()),
}
BALANCE_KEYS = tuple(_KEY_SCHEMA)
# `cost` is each coil's own cost per pound, times its pounds or, without `has_weight`, its feet.
AMOUNT_COLUMNS = ("coil_count", "feet", "meters", "pounds", "kilograms", "cost")
BALANCE_SCHEMA = pl.Schema(
    {"inventory": pl.String(), **_KEY_SCHEMA, **dict.fromkeys(AMOUNT_COLUMNS, pl.Int64())}
)
PERIOD_SCHEMA = pl.Schema({**BALANCE_SCHEMA, "movement": pl.String(), "period": pl.Int64()})

_KEYS = ", ".join(f"l.{name}" for name in ("inventory", *BALANCE_KEYS))
_SUMS = ", ".join(f"CAST(sum({name}) AS BIGINT)" for name in AMOUNT_COLUMNS)
# CROSS JOIN makes SQLite start from the commits, and `+ 0` makes both stores find them by the index
# on `inventory` and `read_at`, so that other inventories' commits are not read.
_POSTINGS_AFTER_VERSION = """commits c CROSS JOIN coil_ledger l WHERE l.commit_id = c.id
    AND c.inventory = :inventory AND c.read_at >= :first_read_at AND c.version + 0 > :after"""


def append_postings(store: Store, postings: pl.DataFrame) -> None:
    store.append("coil_ledger", postings)


def add_to_balances(store: Store, commit_id: int) -> None:
    """Call it once for each commit, after its last posting."""
    assignments = ", ".join(f"{n} = coil_balances.{n} + excluded.{n}" for n in AMOUNT_COLUMNS)
    store.execute(
        f"""INSERT INTO coil_balances ({", ".join(BALANCE_SCHEMA)})
            SELECT {_KEYS}, {_SUMS} FROM coil_ledger l WHERE commit_id = :id GROUP BY {_KEYS}
            ON CONFLICT (inventory, {", ".join(BALANCE_KEYS)}) DO UPDATE SET {assignments}""",
        id=commit_id,
    )


def fetch_balances(store: Store, inventories: Sequence[str]) -> pl.DataFrame:
    """A balance that has fallen to zero is included."""
    return store.fetch_frame(
        f"SELECT {', '.join(BALANCE_SCHEMA)} FROM coil_balances WHERE inventory IN :inventories",
        BALANCE_SCHEMA,
        inventories=list(inventories),
    )


def iter_period_sums(
    store: Store,
    boundaries: Mapping[str, Sequence[int]],
    *,
    movements: Sequence[str] | None = None,
    materials: Sequence[str] | None = None,
) -> Iterator[pl.DataFrame]:
    """Frames of `PERIOD_SCHEMA`, for the versions after each inventory's first boundary.

    Period `n` has the versions above boundary `n`, up to and including the next boundary.
    """
    filters = {"l.movement IN :movements": movements, "l.material IN :materials": materials}
    conditions = "".join(f" AND {sql}" for sql, values in filters.items() if values is not None)
    for inventory, first_read_at in _fetch_first_read_times(store, boundaries).iter_rows():
        versions = boundaries[inventory]
        # Of equal boundaries, only the last starts a period that can have a version.
        periods = {int(version): index for index, version in enumerate(versions)}
        cases = (f"WHEN c.version > {v} THEN {index}" for v, index in reversed(periods.items()))
        yield store.fetch_frame(
            f"""SELECT {_KEYS}, {_SUMS}, l.movement, CASE {" ".join(cases)} END AS period
                FROM {_POSTINGS_AFTER_VERSION}{conditions} GROUP BY {_KEYS}, l.movement, period""",
            PERIOD_SCHEMA,
            after=versions[0],
            inventory=inventory,
            first_read_at=first_read_at,
            movements=list(movements or ()),
            materials=list(materials or ()),
        )


def _fetch_first_read_times(store: Store, boundaries: Mapping[str, Sequence[int]]) -> pl.DataFrame:
    """Of the commits after the lowest boundary, for each inventory that has one."""
    # `|| ''` keeps the store off the index on `inventory`, which spans the whole history.
    return store.fetch_frame(
        """SELECT inventory || '', min(read_at) FROM commits
           WHERE version > :after AND inventory || '' IN :inventories GROUP BY 1""",
        {"inventory": pl.String(), "read_at": pl.Datetime("us", "UTC")},
        after=min((versions[0] for versions in boundaries.values()), default=0),
        inventories=list(boundaries),
    )
