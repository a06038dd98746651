"""Searches short texts as documents are searched, by keyword, in an index that lives in memory."""

import asyncio
import sqlite3
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

from . import index
from .search import Search

_PATH_PREFIX = "note:"


class NoteIndex:
    def __init__(self) -> None:
        # One thread, started on first use, does all the work in the order in which it was asked for.
        self._thread = ThreadPoolExecutor(1, "notes")

    def update(self, added: Mapping[int, str], removed: Collection[int]) -> None:
        """Returns at once. Every later search sees the change."""
        self._thread.submit(self._update, added, removed)

    async def search(self, query: str, earlier: Sequence[str], hidden: Collection[int]) -> list[int]:
        """The ids of the best notes, or none if nothing is relevant."""
        return await asyncio.wrap_future(self._thread.submit(self._search, query, earlier, hidden))

    @cached_property
    def _db(self) -> sqlite3.Connection:
        db = sqlite3.connect(":memory:", check_same_thread=False)  # another thread may close it
        db.executescript(index.TABLES)
        return db

    def _update(self, added: Mapping[int, str], removed: Collection[int]) -> None:
        for note_id in removed:
            index.remove(self._db, f"{_PATH_PREFIX}{note_id}")
        for note_id, text in added.items():
            index.add_untitled(self._db, note_id, f"{_PATH_PREFIX}{note_id}", text)
        index.mark_complete(self._db)

    def _search(self, query: str, earlier: Sequence[str], hidden: Collection[int]) -> list[int]:
        passages = Search(self._db, lambda: None, hidden).find(query, earlier)
        return [int(passage.path.removeprefix(_PATH_PREFIX)) for passage in passages]
