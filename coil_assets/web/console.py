"""State that requests share: the configuration, the connection pool, caches and rate limits."""

from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from coil_assets.config.configuration import Configuration
from coil_assets.config.home import Home
from coil_assets.config.loading import load_configuration
from coil_assets.config.signature import compute_config_signature
from coil_assets.errors import StoreError
from coil_assets.reporting.result_cache import ResultCache
from coil_assets.reporting.stock import StockCache
from coil_assets.store.base import Store
from coil_assets.store.opening import get_marker_path, open_store
from coil_assets.web.counts import CountResults
from coil_assets.web.rate_limits import RateLimits


class _Connection(NamedTuple):
    store: Store
    exit_stack: ExitStack
    # Changes when the home moves to another store.
    marker_mtime: int | None


class Console:
    """Thread-safe."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.stock_cache = StockCache()
        self.result_cache = ResultCache()
        self.count_results = CountResults()
        self.rate_limits = RateLimits()
        # By key name: the result of the last action, for the next page.
        self.notices: dict[str, str] = {}
        self._idle_connections: deque[_Connection] = deque()
        self._loaded: tuple[object, Configuration] | None = None

    def get_configuration(self) -> Configuration:
        """Reloaded as soon as a file has changed."""
        signature = compute_config_signature(self.home)
        if (loaded := self._loaded) is None or loaded[0] != signature:
            self._loaded = loaded = (signature, load_configuration(self.home))
        return loaded[1]

    @contextmanager
    def borrow_store(self) -> Iterator[Store]:
        """Take a connection from the pool, for the exclusive use of the block."""
        connection = self._take_idle_connection() or self._open_connection()
        try:
            try:
                yield connection.store
            finally:
                self._idle_connections.append(connection)
        except StoreError:
            # A server restart closes every pooled connection.
            self.close()
            raise

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle_connections.pop().exit_stack.close()

    def _take_idle_connection(self) -> _Connection | None:
        """Discard connections to a previous store, where revoked keys would still work."""
        with suppress(IndexError):
            while (
                connection := self._idle_connections.pop()
            ).marker_mtime != self._get_marker_mtime():
                connection.exit_stack.close()
            return connection
        return None

    def _open_connection(self) -> _Connection:
        exit_stack, marker_mtime = ExitStack(), self._get_marker_mtime()
        store = exit_stack.enter_context(open_store(self.home))
        return _Connection(store, exit_stack, marker_mtime)

    def _get_marker_mtime(self) -> int | None:
        with suppress(OSError):
            return get_marker_path(self.home).stat().st_mtime_ns
        return None
