"""A GraphQL client for a home's running Dagster. It does not import Dagster."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from filelock import FileLock, Timeout

from coil_assets.config.configuration import Configuration, Sync
from coil_assets.config.home import Home
from coil_assets.config.loading import load_configuration
from coil_assets.errors import CoilSyncError
from coil_assets.services.dagster_names import (
    LOCATION,
    REPOSITORY,
    REQUESTER_TAG,
    SYNC_TAG,
    DagsterNames,
    get_dagster_names,
)

URL_VARIABLE = "COIL_SYNC_DAGSTER_URL"
# For a home that is part of another project, and so of its code location.
LOCATION_VARIABLE = "COIL_SYNC_DAGSTER_LOCATION"

_LAUNCH = """
    mutation ($run: ExecutionParams!) {
        launchRun(executionParams: $run) {
            __typename
            ... on LaunchRunSuccess { run { id } }
            ... on Error { message }
        }
    }
"""
_RELOAD = """
    mutation ($name: String!) {
        reloadRepositoryLocation(repositoryLocationName: $name) { __typename }
    }
"""


class DagsterNotRunningError(CoilSyncError):
    """The home has no `up`, or its webserver is still starting."""


def get_dagster_directory(home: Home) -> Path:
    """DAGSTER_HOME."""
    return home.data / "dagster"


def get_address_path(home: Home) -> Path:
    return get_dagster_directory(home) / "address.txt"


def get_up_lock(home: Home) -> FileLock:
    """Held by `up`. The address that a killed `up` leaves behind may now be another home's."""
    return FileLock(get_dagster_directory(home) / "up.lock")


def get_dagster_url(home: Home) -> str | None:
    """None when Dagster is not running for this home."""
    if configured_url := home.get_variable(URL_VARIABLE):
        return configured_url.strip().rstrip("/")
    try:
        address = get_address_path(home).read_text(encoding="utf-8")
        with get_up_lock(home).acquire(blocking=False):
            return None
    except Timeout:
        return address
    except OSError:
        return None


def get_run_list_urls(configuration: Configuration) -> dict[str, str]:
    """The page that lists each sync's runs, by id. Empty when Dagster is not running."""
    url = get_dagster_url(configuration.home)
    tags = {
        name: "=".join(names.run_tag) for name, names in get_dagster_names(configuration).items()
    }
    return {n: f"{url}/runs?{urlencode({'q[0]': f'tag:{tag}'})}" for n, tag in tags.items() if url}


def launch_run(
    home: Home,
    sync: Sync | str,
    *,
    full: bool = False,
    confirm_purge: bool = False,
    confirmed_count: int | None = None,
    cancel_if_on_hold: bool = False,
    requested_by: str | None = None,
) -> str:
    """Queue a run, due or not. Return the URL of its page."""
    names, full = _resolve_names(home, sync), full or confirm_purge
    op_config = {
        "full": full,
        "confirm_purge": confirm_purge,
        "confirmed_count": confirmed_count,
        "cancel_if_on_hold": cancel_if_on_hold,
    }
    tags = {REQUESTER_TAG: requested_by} if requested_by else {}
    return submit_run(home, names, names.get_job_name(full=full), op_config, tags)


def submit_run(
    home: Home,
    names: DagsterNames,
    job_name: str,
    op_config: Mapping[str, object],
    tags: Mapping[str, str],
) -> str:
    """Return the URL of the run's page."""
    url = get_dagster_url(home)
    if url is None:
        raise DagsterNotRunningError(
            "Dagster is not running, so no run was started. Start it with 'coil-sync up', or run "
            f"'coil-sync sync {names.sync}'."
        )
    all_tags = dict([names.run_tag, (SYNC_TAG, names.sync), *tags.items()])
    run = {
        "selector": {
            "repositoryLocationName": home.get_variable(LOCATION_VARIABLE) or LOCATION,
            "repositoryName": REPOSITORY,
            "jobName": job_name,
        },
        "runConfigData": {"ops": {names.op_name: {"config": op_config}}},
        "executionMetadata": {"tags": [{"key": k, "value": v} for k, v in all_tags.items()]},
    }
    result = query_dagster(url, _LAUNCH, run=run)["launchRun"]
    if "run" not in result:
        raise CoilSyncError(
            f"Dagster did not start {names.sync}: {result.get('message', result['__typename'])} "
            "If the sync is new, try again in a few seconds."
        )
    return f"{url}/runs/{result['run']['id']}"


def reload_definitions(url: str) -> None:
    query_dagster(url, _RELOAD, timeout_seconds=240, name=LOCATION)


def query_dagster(url: str, query: str, *, timeout_seconds: float = 30, **variables: object) -> Any:
    # 15 MB, which `up` needs only to reload.
    import httpx

    try:
        # A proxy named in the environment cannot reach the loopback interface.
        response = httpx.post(
            f"{url}/graphql",
            json={"query": query, "variables": variables},
            timeout=timeout_seconds,
            trust_env=False,
        )
        return response.raise_for_status().json()["data"]
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, KeyError) as error:
        raise CoilSyncError(
            f"Dagster at {url} did not respond ({type(error).__name__}). Check that "
            "'coil-sync up' is running, and try again."
        ) from None


def _resolve_names(home: Home, sync: Sync | str) -> DagsterNames:
    configuration = load_configuration(home)
    entry = configuration.get_sync(sync if isinstance(sync, str) else sync.name)
    return get_dagster_names(configuration)[entry.name]
