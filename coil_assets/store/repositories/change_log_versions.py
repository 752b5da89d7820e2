"""Positions in the change log. Versions are consecutive and in commit order; times need not be."""

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime

from coil_assets.store.base import Row, Store


def get_latest_version(store: Store) -> int:
    return int(store.fetch_value("SELECT latest_version FROM store_info"))


def get_commit_id(store: Store, version: int) -> int | None:
    """The id is random, so a version that is reissued after a restore has a different one."""
    query = "SELECT id FROM commits WHERE version = :version"
    commit_id: int | None = store.fetch_value(query, version=version)
    return commit_id


def get_head_commit(store: Store) -> Row | None:
    """The `id` and `version` of the latest commit."""
    rows = store.fetch_rows("SELECT id, version FROM commits ORDER BY version DESC LIMIT 1")
    return next(iter(rows), None)


def get_last_version_before(
    store: Store, timestamp: datetime, inventory: str | None = None, max_version: int | None = None
) -> int:
    """The highest version committed before `timestamp`, or 0."""
    # `|| ''` keeps the store off the index on `inventory`, which spans the whole history.
    filters = {"inventory || '' = :inventory": inventory, "version <= :max_version": max_version}
    conditions = "".join(f" AND {sql}" for sql, value in filters.items() if value is not None)
    version = store.fetch_value(
        f"""SELECT version FROM commits WHERE committed_at < :timestamp{conditions}
            ORDER BY version DESC LIMIT 1""",
        timestamp=timestamp,
        inventory=inventory,
        max_version=max_version,
    )
    return version or 0


def list_last_versions_before(
    store: Store, timestamps: Mapping[str, Sequence[datetime]]
) -> dict[str, list[int]]:
    """`get_last_version_before` for each inventory and each of its ascending `timestamps`.

    The commits since then are read once, however many inventories there are.
    """
    import polars as pl

    upper_bounds = {
        t: get_last_version_before(store, t) for t in {t[0] for t in timestamps.values()}
    }
    versions = {
        name: [get_last_version_before(store, first, name, upper_bounds[first])] * (1 + len(later))
        for name, (first, *later) in timestamps.items()
    }
    if all(len(items) == 1 for items in timestamps.values()):
        return versions
    commits = store.fetch_frame(
        """SELECT inventory, version, committed_at FROM commits
           WHERE version > :after AND inventory || '' IN :inventories""",
        {"inventory": pl.String(), "version": pl.Int64(), "committed_at": pl.Datetime("us", "UTC")},
        after=min(items[0] for items in versions.values()),
        inventories=list(timestamps),
    )
    for (name,), rows in (
        commits.sort("committed_at").partition_by("inventory", as_dict=True).items()
    ):
        utc_timestamps = pl.Series([timestamp.astimezone(UTC) for timestamp in timestamps[name]])
        counts = rows["committed_at"].search_sorted(utc_timestamps, "left")
        highest = pl.Series([versions[name][0]]).append(rows["version"]).cum_max()
        versions[name] = highest.gather(counts).to_list()
    return versions


def find_next_version(store: Store, syncs: Collection[str], after_version: int) -> int | None:
    """The lowest version above `after_version` in which one of `syncs` logged an entry."""
    if not syncs:
        return None
    version: int | None = store.fetch_value(
        """SELECT version FROM commits WHERE version > :after AND entries > 0 AND sync IN :syncs
           ORDER BY version LIMIT 1""",
        after=after_version,
        syncs=list(syncs),
    )
    return version


def find_first_commit_time(store: Store, inventory: str) -> datetime | None:
    committed_at: datetime | None = store.fetch_value(
        """SELECT committed_at FROM commits WHERE inventory = :inventory
           ORDER BY committed_at LIMIT 1""",
        inventory=inventory,
    )
    return committed_at


def list_changed_inventories(store: Store, after_version: int) -> list[str]:
    rows = store.fetch_rows(
        "SELECT DISTINCT inventory FROM commits WHERE version > :after AND inventory IS NOT NULL",
        after=after_version,
    )
    return [row["inventory"] for row in rows]
