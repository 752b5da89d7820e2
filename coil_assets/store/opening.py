"""Finds a home's store, creates or upgrades it, and verifies its id against the marker file."""

import json
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from coil_assets.atomic_files import write_atomic_file
from coil_assets.config.configuration import STORE_FILE, STORE_VARIABLE
from coil_assets.config.home import Home
from coil_assets.errors import ConfigError, StoreError
from coil_assets.store.base import Store
from coil_assets.store.data_directory import create_data_directory
from coil_assets.store.migrations import is_current, migrate_store
from coil_assets.store.repositories.store_info import (
    load_new_location,
    load_store_id,
    save_new_location,
)
from coil_assets.store.restore_detection import HomeRestoreDetector
from coil_assets.store.sqlite import SqliteStore


def get_store_url(home: Home) -> str | None:
    """The PostgreSQL URL, or None for the SQLite file under `data/`."""
    url = (home.get_variable(STORE_VARIABLE) or "").strip()
    return expand_store_url(url, home) if url else None


def expand_store_url(url: str, home: Home) -> str:
    """Validate the scheme of `url`, and expand its variables."""
    if not re.match(r"postgres(ql)?(\+\w+)?://", url):
        raise ConfigError(
            "A store's URL must start with postgresql://. To use SQLite under data/, leave "
            f"{STORE_VARIABLE} unset."
        )
    return home.expand_variables(url, lambda value: quote(value, safe=""))


def get_sqlite_path(home: Home) -> Path:
    return home.data / STORE_FILE


def connect_postgresql(url: str) -> Store:
    from coil_assets.store.postgresql import PostgresStore

    return PostgresStore(url)


def _borrow_postgresql(url: str) -> AbstractContextManager[Store]:
    from coil_assets.store.postgresql_sessions import borrow_session

    return borrow_session(url)


def connect_store(
    home: Home, *, create: bool, reuse_session: bool = False
) -> AbstractContextManager[Store | None]:
    """Neither verifies nor migrates. None if there is no SQLite file and `create` is False."""
    if url := get_store_url(home):
        return _borrow_postgresql(url) if reuse_session else connect_postgresql(url)
    if not (create or get_sqlite_path(home).exists()):
        return nullcontext()
    with _translate_file_errors(home):
        create_data_directory(home)
    return SqliteStore(get_sqlite_path(home))


@contextmanager
def open_unmigrated_store(home: Home) -> Iterator[Store | None]:
    """Yields the store at whatever revision it has, or None if the home has none yet."""
    marker = _read_store_marker(home)
    with connect_store(home, create=False) as store:
        yield store if _verify_store_id(home, store, marker) else None


@contextmanager
def open_store(home: Home, *, create: bool = True, reuse_session: bool = False) -> Iterator[Store]:
    """If `create` is False and no store exists, yields an empty temporary store.

    With `reuse_session`, a PostgreSQL connection stays open for the next such call in this process.
    """
    # Read first: it is written last, so a concurrent first run cannot make it appear stale.
    marker = _read_store_marker(home)
    with ExitStack() as stack:
        store = stack.enter_context(
            connect_store(home, create=create and not marker, reuse_session=reuse_session)
        )
        store_id = _verify_store_id(home, store, marker)
        if store is None or not (store_id or create):
            temp_directory = Path(stack.enter_context(TemporaryDirectory()))
            store = stack.enter_context(SqliteStore(temp_directory / STORE_FILE))
        if not is_current(store):
            migrate_store(store)
        if create and not marker:
            save_store_marker(home, store)
        if store_id or create:
            store.restore_detector = HomeRestoreDetector(home, store)
            store.restore_detector.detect_restore()
        yield store


def _verify_store_id(home: Home, store: Store | None, marker: dict[str, str] | None) -> str | None:
    """Returns the id, or None if there is no store yet."""
    store_id = load_store_id(store) if store else None
    if marker and store_id != marker["id"]:
        location = store.location if store else str(get_sqlite_path(home))
        raise _build_wrong_store_error(home, marker["location"], location)
    return store_id


def require_search_path_option(url: str, schema: str) -> None:
    from coil_assets.store.postgresql import PostgresStore

    with PostgresStore(url) as store:
        store.require_search_path_option(schema)


def require_not_moved(store: Store) -> None:
    if location := load_new_location(store):
        raise StoreError(f"The store has moved to {location}. Restart Coil Sync to use it there.")


def save_store_marker(home: Home, store: Store) -> None:
    # Reusing a store after `store copy` requires deleting the marker, so it is deliberate.
    save_new_location(store, None)
    with _translate_file_errors(home):
        create_data_directory(home)
        marker = {"id": load_store_id(store), "location": store.location}
        write_atomic_file(get_marker_path(home), json.dumps(marker).encode(), mode=0o600)


def get_marker_path(home: Home) -> Path:
    return home.data / "store.json"


def _read_store_marker(home: Home) -> dict[str, str] | None:
    # Not exists(), which reports an inaccessible directory as a home with no store.
    with _translate_file_errors(home), suppress(FileNotFoundError):
        marker: dict[str, str] = json.loads(get_marker_path(home).read_bytes())
        return marker
    return None


def _build_wrong_store_error(home: Home, expected: str, actual: str) -> ConfigError:
    if expected == actual:
        cause = f"The store at {actual} is gone, empty or not this home's. Restore it"
    else:
        cause = (
            f"This home uses the store at {expected}, but is now set to use {actual}. "
            f"Put {STORE_VARIABLE} back as it was"
        )
    return ConfigError(f"{cause} or, to leave that data behind, delete {get_marker_path(home)}.")


@contextmanager
def _translate_file_errors(home: Home) -> Iterator[None]:
    try:
        yield
    except (OSError, json.JSONDecodeError) as error:
        raise StoreError(
            f"Cannot use {home.data}: {error}. Check its free space and permissions."
        ) from None
