"""The service's main process: `up`, with its output in a rotating log."""

import logging
import signal
import sys
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import TYPE_CHECKING

from coil_assets.atomic_files import replace_file
from coil_assets.config.home import Home
from coil_assets.errors import CoilSyncError, describe_failure
from coil_assets.services.shutdown import STOP_SIGNALS
from coil_assets.store.data_directory import create_data_directory
from coil_assets.system_service.manager import ServiceDefinition

if TYPE_CHECKING:
    from coil_assets.launcher.up import Platform

MAX_LOG_BYTES = 10 * 2**20
ROTATED_LOG_COUNT = 5

logger = logging.getLogger(__name__)


def get_log_path(home: Home) -> Path:
    return home.data / "logs" / "coil-sync.log"


def create_log_handler(home: Home) -> logging.Handler:
    """The directory is private, because the first start logs the console's sign-in link."""
    create_data_directory(home)
    get_log_path(home).parent.mkdir(mode=0o700, exist_ok=True)
    handler = RotatingFileHandler(
        get_log_path(home),
        maxBytes=MAX_LOG_BYTES,
        backupCount=ROTATED_LOG_COUNT,
        encoding="utf-8",
        errors="backslashreplace",
    )
    handler.rotator = lambda source, target: replace_file(Path(source), Path(target))
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S%z"))
    return handler


class ServiceHost:
    def __init__(self, definition: ServiceDefinition) -> None:
        self._definition = definition
        self._is_stop_requested = False
        self._platform: Platform | None = None

    def run_service(self) -> int:
        """Returns the exit status, once a signal or the service manager has stopped it."""
        logging.getLogger("coil_assets").addHandler(create_log_handler(self._definition.home))
        if sys.platform == "win32":
            from coil_assets.system_service.windows import run_under_scm

            if run_under_scm(self._definition.name, self._run_platform, self._request_stop):
                return 0
        for signal_number in STOP_SIGNALS:
            signal.signal(signal_number, lambda *_: self._request_stop())
        return self._run_platform()

    def _request_stop(self) -> None:
        self._is_stop_requested = True
        if self._platform:
            self._platform.request_stop()

    def _run_platform(self) -> int:
        definition = self._definition
        try:
            # Imported late, because Windows allows a service 30 s to report that it has started.
            from coil_assets.launcher.up import Platform

            self._platform = Platform(
                definition.home,
                definition.port,
                definition.console_port,
                logger.info,
                logger.info,
                f"'coil-sync service stop --name {definition.name}' stops everything.",
            )
            if not self._is_stop_requested:
                self._platform.run_until_stopped()
        except Exception as error:
            logger.error("Error: %s", describe_failure(error))
            return error.exit_status if isinstance(error, CoilSyncError) else 1
        logger.info("Stopped.")
        return 0
