"""Keeps a read's pages on disk, so the source's statement ends early and memory stays flat."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Condition

import polars as pl

from coil_assets.config.home import Home
from coil_assets.pipeline.context import RunContext
from coil_assets.pipeline.run import RunStoppedError

_RECENT_PAGE_COUNT = 2


def get_pages_directory(home: Home, sync_name: str, mode: str) -> Path:
    """The Arrow files of the latest `full` or `incremental` read."""
    return home.get_data_path("pages", sync_name) / mode


class Spool:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._heights: list[int] = []
        # By index. Most reads have one page, and a growing spool's reader is seldom far behind.
        self._recent_pages: dict[int, pl.DataFrame] = {}
        # Whether iteration waits for further pages. See `share_pages`.
        self.is_growing = False
        self._is_aborted = False
        self._state_change = Condition()

    @property
    def page_count(self) -> int:
        return len(self._heights)

    @contextmanager
    def share_pages(self) -> Iterator[None]:
        """Another thread may iterate meanwhile. It waits for pages until `mark_complete`.

        If the block fails, so does the iteration: part of a read must not pass for the whole.
        """
        self.is_growing = True
        try:
            yield
        except BaseException:
            self._is_aborted = True
            raise
        finally:
            self.mark_complete()

    def mark_complete(self) -> None:
        with self._state_change:
            self.is_growing = False
            self._state_change.notify_all()

    def append(self, page: pl.DataFrame) -> None:
        index = self.page_count
        page.write_ipc(self._get_path(index), compression="uncompressed")
        self._recent_pages.pop(index - _RECENT_PAGE_COUNT, None)
        self._recent_pages[index] = page
        with self._state_change:
            self._heights.append(page.height)
            self._state_change.notify_all()

    def clear(self) -> None:
        for index in range(len(self._heights)):
            self._get_path(index).unlink()
        self._heights, self._recent_pages = [], {}

    def read_page(self, index: int) -> pl.DataFrame:
        if (recent_page := self._recent_pages.get(index)) is not None:
            return recent_page.clone()
        from pyarrow import ipc

        # Polars' reader validates every string again, which takes seven times as long.
        table = ipc.open_file(self._get_path(index).read_bytes()).read_all()
        page = pl.DataFrame(table)
        # The conversion replaces an empty name.
        page.columns = table.column_names
        return page

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return map(self.read_page, takewhile(self._wait_for_page, count()))

    def filter_rows(
        self, mask: pl.Series, extra_columns: pl.DataFrame | None = None
    ) -> Iterator[pl.DataFrame]:
        """`mask` and `extra_columns` have one row for each spooled row."""
        offset = 0
        for index, height in enumerate(self._heights):
            if (page_mask := mask.slice(offset, height)).any():
                page = self.read_page(index)
                if extra_columns is not None:
                    page = page.hstack(extra_columns.slice(offset, height))
                yield page if page_mask.all() else _copy_rows(page.filter(page_mask))
            offset += height

    def _wait_for_page(self, index: int) -> bool:
        """Whether the page exists."""
        with self._state_change:
            self._state_change.wait_for(lambda: index < self.page_count or not self.is_growing)
        if self._is_aborted:
            raise RunStoppedError("The read of the source has failed.")
        return index < self.page_count

    def _get_path(self, index: int) -> Path:
        return self._directory / f"page-{index + 1:06}.arrow"


def _copy_rows(rows: pl.DataFrame) -> pl.DataFrame:
    """Filtered strings still refer to the whole page, which would then stay in memory."""
    return pl.read_ipc_stream(
        rows.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()
    )


@contextmanager
def open_spool(run: RunContext) -> Iterator[Spool]:
    """The pages become the sync's latest only if a real run of the whole sync succeeds."""
    if run.options.dry_run or run.options.probe or run.part:
        with TemporaryDirectory(ignore_cleanup_errors=True) as temp_directory:
            yield Spool(Path(temp_directory))
        return

    home = run.configuration.home
    directory = get_pages_directory(home, run.sync.name, "reading")
    # A killed run may have left its pages.
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True, exist_ok=True)
    try:
        yield Spool(directory)
        latest = get_pages_directory(home, run.sync.name, run.report.mode)
        shutil.rmtree(latest, ignore_errors=True)
        # On Windows, an open page keeps the old directory from being removed.
        if not latest.exists():
            directory.rename(latest)
    finally:
        shutil.rmtree(directory, ignore_errors=True)
