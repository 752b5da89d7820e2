"""Results that requests share, for as long as the store and the configuration stay the same."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any

from coil_assets.config.configuration import Configuration

_MAX_SCOPES = 16
_MAX_RESULTS = 250


class Results:
    """Thread-safe. Threads that need the same result wait for the first to compute it."""

    def __init__(self, values: dict[Hashable, Any] | None = None) -> None:
        self.values = values or {}
        self._locks: dict[Hashable, Lock] = {}

    def get_result[Result](self, key: Hashable, compute: Callable[[], Result]) -> Result:
        with self._locks.setdefault(key, Lock()):
            if key not in self.values:
                self.values[key] = compute()
        result: Result = self.values[key]
        return result


class ResultCache:
    """Thread-safe. It keeps the results of the latest commit only."""

    def __init__(self) -> None:
        self._state: tuple[Configuration, int | None] | None = None
        self._results_by_scope: dict[Hashable, Results] = {}
        self._lock = Lock()

    def get_results(
        self, configuration: Configuration, commit_id: int | None, scope_key: Hashable
    ) -> Results:
        """`commit_id` is the latest in the caller's snapshot. A restore cannot reissue it."""
        with self._lock:
            state = self._state
            is_current = state and state[0] is configuration and state[1] == commit_id
            if not is_current or len(self._results_by_scope) > _MAX_SCOPES:
                self._state, self._results_by_scope = (configuration, commit_id), {}
            results = self._results_by_scope.get(scope_key)
            if results is None or len(results.values) > _MAX_RESULTS:
                self._results_by_scope[scope_key] = results = Results()
            return results
