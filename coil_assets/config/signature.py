"""Detects edits to `config/` without parsing it."""

import os
from contextlib import suppress

from coil_assets.config.home import Home
from coil_assets.config.loading import IGNORED_PREFIXES


def compute_config_signature(home: Home) -> object:
    """Differs after any file is saved, added, renamed or removed.

    It is computed several times a second, and `os.scandir` is five times as fast as `pathlib`.
    """
    signature = set()
    try:
        with os.scandir(home.config) as entries:
            for entry in entries:
                if not entry.name.startswith(IGNORED_PREFIXES):
                    with suppress(FileNotFoundError):
                        stat = entry.stat()
                        signature.add(
                            (entry.name, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size)
                        )
    except OSError:
        return None
    return frozenset(signature)
