"""Writes a home's Dagster settings. Secrets reach Dagster only through its environment."""

import os
import subprocess
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlencode, urlsplit

import yaml

from coil_assets.config.home import Home
from coil_assets.config.text_files import read_text
from coil_assets.errors import CoilSyncError, ConfigError, register_secret
from coil_assets.launcher.event_log_upgrade import split_consolidated_log
from coil_assets.services.dagster_client import get_dagster_directory
from coil_assets.store.base import DAGSTER_SCHEMA, Store
from coil_assets.store.opening import get_store_url, open_store, require_search_path_option
from coil_assets.store.repositories.dagster_schema import create_dagster_schema, has_dagster_schema

BROKER_VARIABLE = "COIL_SYNC_BROKER"

_STORAGE_VARIABLE = "COIL_SYNC_DAGSTER_STORAGE"
_EXPANDED_BROKER_VARIABLE = "COIL_SYNC_DAGSTER_BROKER"
_DEFAULTS = Path(__file__).with_name("dagster.yaml")
_GRPC_THREADS = "96"
# Dagster refuses these settings together with `storage`, which a home's dagster.yaml may have.
_STORAGE_CLASSES = {
    "run_storage": "PooledRunStorage",
    "event_log_storage": "PooledEventLogStorage",
    "schedule_storage": "PooledScheduleStorage",
}
# Dagster's defaults.
_SQLITE_DIRECTORIES = {
    "run_storage": "history",
    "event_log_storage": "history/runs",
    "schedule_storage": "schedules",
}


def prepare_instance(home: Home) -> dict[str, str]:
    """Returns the environment for Dagster's processes."""
    directory, url, broker = get_dagster_directory(home), get_store_url(home), get_broker_url(home)
    settings = yaml.safe_load(_DEFAULTS.read_text(encoding="utf-8"))
    overrides = _load_overrides(home)
    environment = os.environ | {
        "COIL_SYNC_HOME": str(home.path),
        "DAGSTER_HOME": str(directory),
        # A sensor holds one of each for as long as it polls.
        "DAGSTER_GRPC_MAX_WORKERS": _GRPC_THREADS,
        "DAGSTER_CODE_SERVER_MAX_WORKERS": _GRPC_THREADS,
    }
    if url:
        require_search_path_option(url, DAGSTER_SCHEMA)
        settings |= _build_postgresql_storage_config(overrides)
        environment[_STORAGE_VARIABLE] = _build_storage_url(url)
    else:
        split_consolidated_log(directory)
        settings |= _build_sqlite_storage_config(directory, overrides)
    if broker:
        settings["run_launcher"] = _build_celery_launcher_config()
        environment[_EXPANDED_BROKER_VARIABLE] = broker
        # Dagster declares its Celery task anew for each run, which is harmless.
        environment.setdefault("PYTHONWARNINGS", "ignore:Task name 'execute_job'")
    with open_store(home) as store:
        directory.mkdir(exist_ok=True)
        header = f"# Written for Dagster {version('dagster')} and {store.location}. Do not edit.\n"
        text = header + yaml.safe_dump(_merge_settings(settings, overrides))
        # A worker may start in a home where runs are reading it.
        if not _has_content(directory / "dagster.yaml", text):
            (directory / "dagster.yaml").write_text(text, encoding="utf-8")
        _migrate_if_needed(store, directory, environment, text, on_postgresql=bool(url))
    return environment


def get_broker_url(home: Home) -> str | None:
    """The Redis through which runs reach workers, or None when they run on this machine."""
    raw_url = (home.get_variable(BROKER_VARIABLE) or "").strip()
    if not raw_url:
        return None
    url = home.expand_variables(raw_url, lambda value: quote(value, safe=""))
    try:
        parts = urlsplit(url)
        is_redis = parts.scheme in ("redis", "rediss") and parts.hostname and parts.port != 0
    except ValueError:
        is_redis = False
    if not is_redis:
        raise ConfigError(
            f"{BROKER_VARIABLE} cannot be read. Write redis://:password@host:6379/0, with symbols "
            "in the password percent-encoded or the password in a ${VARIABLE}."
        )
    register_secret(unquote(parts.password or ""))
    if not get_store_url(home):
        raise ConfigError(
            f"{BROKER_VARIABLE} needs a PostgreSQL store, which workers can share. Move to one "
            "with 'coil-sync store copy URL'."
        )
    if not find_spec("dagster_celery"):
        raise ConfigError(f"{BROKER_VARIABLE} needs Celery: pip install 'coil-sync[celery]'")
    return url


def _build_storage_url(url: str) -> str:
    from coil_assets.store.postgresql import parse_store_url

    options = {"connect_timeout": "15"} | parse_store_url(url)
    options["options"] = f"{options.get('options', '')} -csearch_path={DAGSTER_SCHEMA}".strip()
    # In this position, SQLAlchemy hides the password whenever it shows the URL.
    user, password = (quote(options.pop(key, ""), safe="") for key in ("user", "password"))
    # Dagster's storage does not work with SQLAlchemy's default driver, psycopg 3.
    return f"postgresql+psycopg2://{user}:{password}@/?{urlencode(options)}"


def _build_postgresql_storage_config(overrides: dict[str, Any]) -> dict[str, Any]:
    config = {"postgres_url": {"env": _STORAGE_VARIABLE}}
    if "storage" in overrides:
        return {"storage": {"postgres": config}}
    return {
        key: {"module": "coil_assets.launcher.postgresql_storage", "class": name, "config": config}
        for key, name in _STORAGE_CLASSES.items()
    }


def _build_sqlite_storage_config(directory: Path, overrides: dict[str, Any]) -> dict[str, Any]:
    if "storage" in overrides:
        return {}
    return {
        key: {
            "module": "coil_assets.launcher.sqlite_storage",
            "class": name,
            "config": {"base_dir": str(directory / _SQLITE_DIRECTORIES[key])},
        }
        for key, name in _STORAGE_CLASSES.items()
    }


def _build_celery_launcher_config() -> dict[str, Any]:
    return {
        "module": "dagster_celery.launcher",
        "class": "CeleryRunLauncher",
        "config": {role: {"env": _EXPANDED_BROKER_VARIABLE} for role in ("broker", "backend")},
    }


def _load_overrides(home: Home) -> dict[str, Any]:
    path = home.path / "dagster.yaml"
    try:
        overrides = (yaml.safe_load(read_text(path)) if path.exists() else None) or {}
    except ConfigError, yaml.YAMLError:
        overrides = None
    if not isinstance(overrides, dict):
        raise ConfigError(f"{path} must be YAML that holds Dagster's settings. Fix or remove it.")
    return overrides


def _merge_settings(base: Any, overrides: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(overrides, dict)):
        return base if overrides is None else overrides
    if overrides.get("class", base.get("class")) != base.get("class"):
        return overrides
    return base | {key: _merge_settings(base.get(key), value) for key, value in overrides.items()}


def _has_content(path: Path, text: str) -> bool:
    return path.exists() and path.read_text(encoding="utf-8") == text


def _migrate_if_needed(
    store: Store,
    directory: Path,
    environment: dict[str, str],
    settings: str,
    *,
    on_postgresql: bool,
) -> None:
    """Once, before the processes that would otherwise race to create Dagster's tables."""
    migrated = directory / "migrated.yaml"
    is_migrated = _has_content(migrated, settings)
    with store.acquire_lease("\0dagster migration") as has_lease:
        if on_postgresql and not has_dagster_schema(store):
            is_migrated = False
            if has_lease:
                create_dagster_schema(store)
        if is_migrated or not has_lease:
            return
        process = subprocess.run(
            [sys.executable, "-m", "coil_assets.launcher.migrate"],
            cwd=directory,
            env=environment | {"PYTHONIOENCODING": "utf-8"},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    if process.returncode:
        error_message = " ".join(process.stdout.split() or process.stderr.split()[-40:])
        raise (ConfigError if process.returncode == ConfigError.exit_status else CoilSyncError)(
            error_message
        )
    migrated.write_text(settings, encoding="utf-8")
