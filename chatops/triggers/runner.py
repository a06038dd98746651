"""Posts what a hook or a schedule has to say. A lease lets only one process post for it at a time."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from secrets import token_hex

from sqlalchemy import Connection

from ..core.conversation import Incoming, Place
from ..core.errors import ChatopsError
from ..core.redaction import Redactor
from ..engine.access.platforms import Platforms
from ..engine.events.inbox import Watcher
from ..engine.events.intake import overheard
from ..store import triggers
from ..store.database import Database, StoreError
from ..store.record import TurnRecord
from ..store.turn_store import TurnStore

log = logging.getLogger(__name__)
_ATTACHMENT_NAME = "payload"
_LEASE_SECONDS = 10
_LONGEST_RETRY = 60
_BLOCKED_SECONDS = 1
"""How soon to look again while the platform has not started, or another process holds the lease."""

Post = Callable[[], Awaitable[None]]


@dataclass(frozen=True)
class TriggerServices:
    database: Database
    store: TurnStore
    platforms: Platforms
    redactor: Redactor
    tools: Collection[str]
    watchers: list[Watcher]
    """The inbox's, to which a hook with `from_bots` adds its own."""


class TriggerRunner(ABC):
    """What is due follows from the store alone, and is marked only once it is posted, so a crash loses nothing."""

    def __init__(self, services: TriggerServices, user: str, channel: str) -> None:
        self.services = services
        self.user = user
        self._channel = channel
        self._adapter = services.platforms[channel.partition(":")[0]]
        self._woken = asyncio.Event()
        self._stopping = False
        # Only one process serves a platform from a SQLite file, so it need not wait out its predecessor's lease.
        self._lease_holder = token_hex(8) if services.database.is_shared else "sole"

    @abstractmethod
    def plan(self, connection: Connection, now: float) -> Post | float:
        """What is due, or else the seconds until it is worth looking again. It writes nothing."""

    async def run(self) -> None:
        retry_seconds = 1
        while not self._stopping:
            self._woken.clear()
            try:
                idle_seconds = await self._post_if_due()
            except Exception as error:
                self._log_failure(error)
                retry_seconds = min(2 * retry_seconds, _LONGEST_RETRY)
                await asyncio.sleep(retry_seconds)
                continue
            retry_seconds = 1
            with suppress(TimeoutError):
                async with asyncio.timeout(idle_seconds):
                    await self._woken.wait()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """Ends `run` after the post in flight."""
        self._stopping = True
        self.wake()

    async def post_in_channel(self, markdown: str) -> tuple[Place, str]:
        """Returns the post's thread and its id."""
        place = await self._adapter.open_thread(self._channel, markdown)
        return place, place.thread or place.address.get("root") or token_hex(8)  # a chat has no threads

    async def as_question(self, place: Place, message: str, text: str, attachment: str = "") -> TurnRecord:
        """A turn that is to be answered there."""
        record = await self.as_record(place, message, text)
        record = replace(record, kind="ask", state="queued", ended=None, address=place.address)
        if not attachment:
            return record
        return replace(
            record,
            attachments=[{"name": _ATTACHMENT_NAME, "url": ""}],
            attached={"texts": [(_ATTACHMENT_NAME, attachment)], "images": []},
        )

    async def as_record(self, place: Place, message: str, text: str) -> TurnRecord:
        incoming = Incoming(message, place, self.user, text, time.time(), name=self.user, from_bot=True)
        return await overheard(incoming, self.services.redactor)

    def _log_failure(self, error: Exception) -> None:
        is_expected = isinstance(error, ChatopsError)
        cause = error if is_expected else "Something went wrong on my side."
        log.error("%s waits to post in %s. %s", self.user, self._channel, cause, exc_info=not is_expected)

    async def _post_if_due(self) -> float:
        """Returns the seconds until the next look."""
        due = await self._read_plan()
        if not callable(due):
            return due
        if not self.services.platforms.has_started(self._adapter.name):
            return _BLOCKED_SECONDS
        if not await self._take_lease():
            return _BLOCKED_SECONDS
        try:
            due = await self._read_plan()  # the last holder may have posted it meanwhile
            if callable(due):
                await self._post_while_leased(due)
        finally:
            with suppress(StoreError):  # the lease expires anyway
                await self.services.database.write(partial(triggers.release, name=self.user, holder=self._lease_holder))
        return 0

    async def _post_while_leased(self, post: Post) -> None:
        """Renews the lease meanwhile, and cancels the post if the lease is lost."""
        posting = asyncio.ensure_future(post())
        try:
            while True:
                await asyncio.wait([posting], timeout=_LEASE_SECONDS / 4)
                if posting.done():
                    return posting.result()
                with suppress(StoreError):
                    if not await self._take_lease():
                        return None
        finally:
            posting.cancel()
            await asyncio.wait([posting])

    async def _read_plan(self) -> Post | float:
        return await self.services.database.read(lambda connection: self.plan(connection, time.time()))

    async def _take_lease(self) -> bool:
        """Also renews it. False while another process has it."""
        return await self.services.database.write(
            lambda connection: triggers.hold(connection, self.user, self._lease_holder, time.time(), _LEASE_SECONDS)
        )
