"""Read-only queries for `status`, the automation pages and the sensors."""

from datetime import datetime

from coil_assets.store.base import Row, Store


def list_recent_runs(store: Store, sync_name: str, limit: int) -> list[Row]:
    """Newest first."""
    return store.fetch_rows(
        "SELECT * FROM sync_runs WHERE sync = :sync ORDER BY started_at DESC LIMIT :max_rows",
        sync=sync_name,
        max_rows=limit,
    )


def is_run_recorded(store: Store, run_id: str) -> bool:
    return bool(store.fetch_value("SELECT count(*) FROM sync_runs WHERE id = :id", id=run_id))


def count_rejects_by_sync(store: Store) -> dict[str, int]:
    rows = store.fetch_rows("SELECT sync, count(*) AS total FROM rejects GROUP BY sync")
    return {row["sync"]: row["total"] for row in rows}


def fetch_reject_page(store: Store, sync_name: str, *, skip: int, take: int) -> list[Row]:
    return store.fetch_rows(
        """SELECT since, row_key, reasons, row_values FROM rejects WHERE sync = :sync
           ORDER BY match_key, row_values LIMIT :take OFFSET :skip""",
        sync=sync_name,
        take=take,
        skip=skip,
    )


def list_logged_inventories(store: Store) -> set[str]:
    """One index look-up for each. DISTINCT would read every commit."""
    rows = store.fetch_rows(
        """WITH RECURSIVE names (inventory) AS (
               SELECT min(inventory) FROM commits
               UNION ALL
               SELECT (SELECT min(c.inventory) FROM commits c WHERE c.inventory > names.inventory)
               FROM names WHERE names.inventory IS NOT NULL
           )
           SELECT inventory FROM names WHERE inventory IS NOT NULL"""
    )
    return {row["inventory"] for row in rows}


def count_rejects_by_reasons(store: Store, sync_name: str) -> dict[str, int]:
    rows = store.fetch_rows(
        "SELECT reasons, count(*) AS total FROM rejects WHERE sync = :sync GROUP BY reasons",
        sync=sync_name,
    )
    return {row["reasons"]: row["total"] for row in rows}


def list_changed_tables(store: Store, sync_name: str, since: datetime) -> set[str]:
    """The tables for which the sync has logged changes that it read at `since` or later."""
    rows = store.fetch_rows(
        "SELECT DISTINCT table_name FROM commits WHERE sync = :sync AND read_at >= :since",
        sync=sync_name,
        since=since,
    )
    return {row["table_name"] for row in rows}
