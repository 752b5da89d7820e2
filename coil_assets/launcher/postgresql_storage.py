"""Dagster's PostgreSQL storage, with one connection pool for each process.

Dagster's own classes log in for each statement, and query the catalog before most statements to
see whether a migration has been applied. The catalog grows with the store's partitions, one for
each plant. The tables are the same.
"""

import os
from collections.abc import Callable, Mapping
from functools import cache, wraps
from typing import Any, Self

import sqlalchemy as sa
from dagster_postgres import PostgresEventLogStorage, PostgresRunStorage, PostgresScheduleStorage
from dagster_postgres.utils import pg_url_from_config

_IDLE_CONNECTIONS = 4


@cache
def _get_engine(url: str, _process_id: int) -> sa.Engine:
    """By process id, because a fork must not use its parent's connections."""
    return sa.create_engine(
        url,
        isolation_level="AUTOCOMMIT",
        pool_size=_IDLE_CONNECTIONS,
        max_overflow=-1,
        pool_pre_ping=True,
    )


def _cache_if_true(check: Callable[..., bool]) -> Any:
    """For a method that tests for a table, column or index. Migrations only add those."""

    @wraps(check)
    def run_check(storage: _PooledStorage, *arguments: object) -> bool:
        key = (check, *(argument for argument in arguments if isinstance(argument, str)))
        if key not in storage.passed_checks and check(storage, *arguments):
            storage.passed_checks.add(key)
        return key in storage.passed_checks

    return run_check


class _PooledStorage:
    def __init__(self, postgres_url: str, **options: Any) -> None:
        self.passed_checks: set[tuple[object, ...]] = set()
        super().__init__(postgres_url, **options)  # type: ignore[call-arg]
        self._engine = _get_engine(postgres_url, os.getpid())

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Mapping[str, Any]) -> Self:
        return cls(pg_url_from_config(config_value), inst_data=inst_data)


class PooledRunStorage(_PooledStorage, PostgresRunStorage):
    has_run_stats_index_cols = _cache_if_true(PostgresRunStorage.has_run_stats_index_cols)
    has_backfill_id_column = _cache_if_true(PostgresRunStorage.has_backfill_id_column)


class PooledScheduleStorage(_PooledStorage, PostgresScheduleStorage):
    has_instigators_table = _cache_if_true(PostgresScheduleStorage.has_instigators_table)
    _has_instigators_table = _cache_if_true(PostgresScheduleStorage._has_instigators_table)
    has_built_index = _cache_if_true(PostgresScheduleStorage.has_built_index)


class PooledEventLogStorage(_PooledStorage, PostgresEventLogStorage):
    has_table = _cache_if_true(PostgresEventLogStorage.has_table)
    has_asset_key_col = _cache_if_true(PostgresEventLogStorage.has_asset_key_col)
    _has_asset_key_col_on_connection = _cache_if_true(
        PostgresEventLogStorage._has_asset_key_col_on_connection
    )
