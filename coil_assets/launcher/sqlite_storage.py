"""Dagster's SQLite storage, with one SQLAlchemy engine for each file.

Dagster's own classes create an engine for each query, and so compile it anew and checkpoint the
file's write-ahead log after it. That is most of the cost of a sensor tick. The files are the same.
"""

from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any, Self

import sqlalchemy as sa

# `dagster.yaml` accepts a storage class, but Dagster exports none to derive it from.
from dagster._core.storage.event_log import SqliteEventLogStorage
from dagster._core.storage.runs import SqliteRunStorage
from dagster._core.storage.schedules import SqliteScheduleStorage

type _Transaction = AbstractContextManager[sa.Connection]

_BUSY_TIMEOUT_SECONDS = 30
_INDEX_SHARD = "index"
_RUNLESS_SHARD = ""


def _create_engine(url: str) -> sa.Engine:
    return sa.create_engine(
        url, pool_size=2, max_overflow=-1, connect_args={"timeout": _BUSY_TIMEOUT_SECONDS}
    )


class _PooledStorage:
    _conn_string: str

    @cached_property
    def _engine(self) -> sa.Engine:
        return _create_engine(self._conn_string)

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        return cls.from_local(inst_data=inst_data, **config_value)  # type: ignore[attr-defined,no-any-return]

    def connect(self) -> Any:
        return self._engine.begin()

    def dispose(self) -> None:
        self._engine.dispose()


class PooledRunStorage(_PooledStorage, SqliteRunStorage):
    pass


class PooledScheduleStorage(_PooledStorage, SqliteScheduleStorage):
    pass


class PooledEventLogStorage(SqliteEventLogStorage):
    """A run's own file is not pooled: Dagster's UI watches it, and housekeeping deletes it."""

    @cached_property
    def _engines(self) -> dict[str, sa.Engine]:
        return {}

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        return cls(inst_data=inst_data, **config_value)

    def index_connection(self) -> _Transaction:
        return self._get_engine(_INDEX_SHARD).begin()

    def run_connection(self, run_id: str | None = None) -> Any:
        if run_id == _RUNLESS_SHARD:
            return self._get_engine(run_id).begin()
        return super().run_connection(run_id)

    def dispose(self) -> None:
        super().dispose()
        for engine in self._engines.values():
            engine.dispose()

    def _get_engine(self, shard: str) -> sa.Engine:
        if shard not in self._engines:
            # Dagster creates a shard's tables on its first connection.
            with super().run_connection(shard):
                self._engines.setdefault(shard, _create_engine(self.conn_string_for_shard(shard)))
        return self._engines[shard]
