"""Isolates a poison message, one that crashes the bot, without giving up those that only ran beside it."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

SUSPECT = 2
"""From this many crashes on, a turn waits until the process has shown that it lives without it."""
_ISOLATED = 3
"""From this many on, turns begin one at a time."""
GIVE_UP = 8
"""At this many, a turn is not run again, and its reader is told so."""
_LAST_CHANCE = GIVE_UP - 1
"""A turn with this many runs alone, so that the last crash is surely its own."""
_ROOM_PER_CLEARED = 4
"""How many more suspects may run at once for each that got through."""
_PROBATION_SECONDS = 3
"""A process that dies sooner than this, with no suspect running, was killed by something else."""
_CLEARED_SECONDS = 60
"""A suspect that has run for this long holds up no other."""


@dataclass(eq=False)
class _Suspect:
    crashes: int


class Quarantine:
    """Suspects go in order of their crashes. Each that gets through makes room for more, so recovery speeds up."""

    def __init__(self) -> None:
        self._opens_at = time.monotonic() + _PROBATION_SECONDS
        self._waiting: list[_Suspect] = []
        self._running: set[_Suspect] = set()
        self._cleared = 0
        self._changed = asyncio.Event()

    @asynccontextmanager
    async def admit(self, crashes: int) -> AsyncIterator[int]:
        """Waits until a turn with so many crashes may run. Gives the count to store for it."""
        if not SUSPECT <= crashes < GIVE_UP:
            yield crashes
            return
        suspect = _Suspect(crashes)
        await self._wait_for_room(suspect)
        timer = asyncio.get_running_loop().call_later(_CLEARED_SECONDS, self._clear, suspect)
        # If the only suspect is in yet another crash, there is nothing else to rule out.
        is_only_suspect = not self._waiting and len(self._running) == 1
        try:
            yield _LAST_CHANCE if is_only_suspect and crashes > _ISOLATED else crashes
        finally:
            timer.cancel()
            self._clear(suspect)

    async def _wait_for_room(self, suspect: _Suspect) -> None:
        self._waiting.append(suspect)
        try:
            await asyncio.sleep(self._opens_at - time.monotonic())
            while not self._has_room_for(suspect):
                await self._changed.wait()
            self._running.add(suspect)
        finally:
            self._waiting.remove(suspect)
            self._wake_all()

    def _has_room_for(self, suspect: _Suspect) -> bool:
        if suspect.crashes < _ISOLATED:
            return True
        if suspect is not min(self._waiting, key=lambda other: other.crashes):
            return False
        if any(other.crashes == _LAST_CHANCE for other in (suspect, *self._running)):
            return not self._running
        return len(self._running) <= _ROOM_PER_CLEARED * self._cleared

    def _clear(self, suspect: _Suspect) -> None:
        if suspect in self._running:
            self._running.remove(suspect)
            self._cleared += 1
            self._wake_all()

    def _wake_all(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()
