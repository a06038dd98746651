"""Limits how much work runs at once, so that nobody can take all the room."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary


class Shares:
    """A semaphore with `total` slots, of which one owner holds at most `each`. Those who wait are served in order."""

    def __init__(self, total: int, each: int) -> None:
        self._total = asyncio.Semaphore(total)
        self._each = each
        self._by_owner: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def slot(self, owner: str) -> AsyncIterator[None]:
        own = self._by_owner.setdefault(owner, asyncio.Semaphore(self._each))
        async with own, self._total:
            yield
