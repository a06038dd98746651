"""The knowledge folder as the bot sees it: searchable, and kept up to date in the background."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Self, TypeVar

from ..core.errors import ChatopsError
from ..core.settings import Settings
from . import embedder, index
from .index_reader import IndexReader
from .passages import Passage as Passage
from .worker_process import Job, WorkerCrashed, run_worker

log = logging.getLogger(__name__)
T = TypeVar("T")

_MIN_WATCH_SECONDS = 1
_MAX_WATCH_SECONDS = 5
_PAUSE_PER_SECOND_OF_SCAN = 50
"""So a large folder, which takes longer to scan, is scanned less often."""
_FIRST_SCAN_SECONDS = 30
"""For how long after the start searches wait for the first scan, which reads what changed while the bot was down."""
_EMBED_AFTER_SECONDS = 3
"""A short command has ended by then, and has not paid for loading the model."""
_INDEX_RETRY_SECONDS = 30
_EMBED_RETRY_SECONDS = 30 * 60
_RETRIED_ERRORS = (ChatopsError, OSError, sqlite3.DatabaseError)
"""Background work logs these, and tries again later."""


class Knowledge:
    def __init__(self, settings: Settings, progress: bool = False) -> None:
        self._settings = settings
        self._shows_progress = progress
        self._folder = settings.knowledge_dir.absolute()
        self._index_path = index.path_for(settings.cache_dir.absolute(), self._folder)
        self._reader = IndexReader(self._index_path, self._folder, settings.knowledge_url)
        # Its own thread, started on first use: a burst of questions leaves the shared pool free.
        self._search_thread = ThreadPoolExecutor(1, "knowledge")
        self._index_lock = asyncio.Lock()
        self._first_scan_done = asyncio.Event()
        self._first_scan_deadline = time.monotonic() + _FIRST_SCAN_SECONDS
        self._index_changed = asyncio.Event()
        self._tasks: list[asyncio.Task[None]] = []
        self._has_passages = False
        self.problems: list[str] = []
        """A sentence for each file that could not be read, in whole or in part. Each is also logged once."""

    async def __aenter__(self) -> Self:
        if self._folder.is_dir():
            self._make_cache_folder()
        elif "knowledge_dir" in self._settings.model_fields_set:
            raise ChatopsError(f"The knowledge folder {self._settings.knowledge_dir} is not there, or is not a folder.")
        self._tasks = [asyncio.create_task(self._keep_indexed()), asyncio.create_task(self._keep_embedded())]
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._in_search_thread(self._reader.close)
        self._search_thread.shutdown(wait=False)

    async def ready(self) -> None:
        """Returns once keyword search reflects the folder as it is now."""
        async with self._index_lock:
            if not self._folder.is_dir():
                self.problems = []
            elif not await asyncio.to_thread(self._reader.is_current):
                await self._write_index("update")
            elif not self._first_scan_done.is_set():
                await self._after_indexing()  # an earlier run indexed it, and its problems still stand
            self._has_passages = self._folder.is_dir() and await asyncio.to_thread(self._reader.has_passages)
            self._first_scan_done.set()

    async def embedded(self) -> None:
        """Returns once search by meaning covers every passage. Raises ChatopsError if the model cannot be had."""
        await self.ready()
        await self._embed(bar_title="Embedding passages" if self._shows_progress else "")

    async def has_documents(self) -> bool:
        await self._wait_for_first_scan()
        return self._has_passages

    async def search(
        self, query: str, earlier: Sequence[str] = (), hidden: Collection[str] = (), limit: int = 20
    ) -> list[Passage]:
        """The best passages, or none if nothing is relevant.

        `earlier` is the conversation's previous questions, oldest first; `hidden` the subfolders not to search.
        """
        if not self._folder.is_dir():
            return []
        await self._wait_for_first_scan()
        search = partial(self._reader.search, query, earlier, hidden)
        try:
            passages = await self._in_search_thread(search)
        except sqlite3.DatabaseError:
            passages = await self._search_after_repair(search)
        return passages[:limit]

    async def passages_of(self, paths: Collection[str]) -> list[Passage]:
        """All that those documents hold now."""
        await self.ready()
        return await asyncio.to_thread(self._reader.passages_of, paths) if self._has_passages else []

    async def _wait_for_first_scan(self) -> None:
        if not self._first_scan_done.is_set() and self._folder.is_dir():
            with suppress(TimeoutError):
                # Not wait_for, which in Python 3.11 loses a cancellation that comes just as the scan ends.
                async with asyncio.timeout(self._first_scan_deadline - time.monotonic()):
                    await self._first_scan_done.wait()

    async def _search_after_repair(self, search: Callable[[], list[Passage]]) -> list[Passage]:
        async with self._index_lock:
            with suppress(sqlite3.DatabaseError):  # the index may have been built while this waited for the lock
                return await self._in_search_thread(search)
            await self._write_index("repair")
            try:
                return await self._in_search_thread(search)
            except sqlite3.DatabaseError as error:
                raise ChatopsError(f"The knowledge index {self._index_path} cannot be read: {error}.") from None

    async def _keep_indexed(self) -> None:
        while True:
            started = time.monotonic()
            try:
                await self.ready()
            except _RETRIED_ERRORS as error:
                log.warning("The knowledge index is not up to date: %s", error)
                await asyncio.sleep(_INDEX_RETRY_SECONDS)
            pause = _PAUSE_PER_SECOND_OF_SCAN * (time.monotonic() - started)
            await asyncio.sleep(min(max(pause, _MIN_WATCH_SECONDS), _MAX_WATCH_SECONDS))

    async def _write_index(self, job: Job) -> None:
        """One crash of the worker may be bad luck. After two on the same file, that file is left out."""
        self._make_cache_folder()
        await self._in_search_thread(self._reader.close)  # Windows cannot replace a file that is open
        shows_bar = self._shows_progress and not self._first_scan_done.is_set()
        bar_title = "Reading documents" if shows_bar else ""
        crashed_once: set[str] = set()
        left_out: set[str] = set()
        while True:
            try:
                await run_worker(job, self._index_path, self._folder, *left_out, bar_title=bar_title)
                break
            except WorkerCrashed as crash:
                if not crash.path or crash.path in left_out:
                    raise
                if crash.path in crashed_once:
                    left_out.add(crash.path)
                crashed_once.add(crash.path)
        await self._after_indexing()

    async def _after_indexing(self) -> None:
        """Logs the problems that are new, and wakes the task that embeds."""
        problems = await asyncio.to_thread(self._reader.problems)
        logged = set(self.problems)
        for problem in problems:
            if problem not in logged:
                log.warning("%s", problem)
        self.problems = problems
        self._index_changed.set()

    async def _keep_embedded(self) -> None:
        await self._index_changed.wait()
        await asyncio.sleep(_EMBED_AFTER_SECONDS)
        while embedder.installed():
            self._index_changed.clear()
            try:
                await self._embed()
                await self._index_changed.wait()
            except _RETRIED_ERRORS as error:
                log.warning("Documents are searched by keyword alone for now: %s", error)
                await asyncio.sleep(_EMBED_RETRY_SECONDS)

    async def _embed(self, bar_title: str = "") -> None:
        if not await asyncio.to_thread(self._reader.is_embedded):
            log.info("Embedding passages; keyword search serves meanwhile.")
            await run_worker("embed", self._index_path, bar_title=bar_title)
            log.info("The passages are embedded.")
        await self._in_search_thread(self._reader.preload_vectors)

    async def _in_search_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._search_thread, work)

    def _make_cache_folder(self) -> None:
        try:
            self._index_path.parent.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise ChatopsError(
                f"The knowledge index cannot be kept in {self._settings.cache_dir}: {error.strerror}."
                " Set CHATOPS_CACHE_DIR to a folder that can be written to."
            ) from None
