"""The adapters that this process has attached, and whether each has started."""

import asyncio
import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress

from ...core.errors import ChatopsError
from ...core.redaction import Redactor
from ...platform.contract import Adapter
from ...platform.pacing.writer import Gone, WriteFailed
from ...store.record import TurnRecord

log = logging.getLogger(__name__)
_START_AGAIN_SECONDS = 5


class Platforms(Mapping[str, Adapter]):
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._adapters: dict[str, Adapter] = {}
        self._late: dict[str, asyncio.Task[None]] = {}
        """For each platform that was down at the start, the task that is done once it is back."""

    def __getitem__(self, name: str) -> Adapter:
        return self._adapters[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._adapters)

    def __len__(self) -> int:
        return len(self._adapters)

    def add(self, adapter: Adapter) -> None:
        self._adapters[adapter.name] = adapter

    @property
    def resumable(self) -> list[str]:
        """Those whose turns another process could go on with."""
        return [name for name, adapter in self.items() if not adapter.in_process]

    async def start(self) -> None:
        """Of several platforms, one that is down holds up no other."""
        for adapter in self.values():
            try:
                await adapter.start()
            except WriteFailed as outage:
                if isinstance(outage, Gone) or len(self.resumable) == 1:
                    raise
                self._late[adapter.name] = asyncio.create_task(_keep_starting(adapter))

    async def listen(self, adapter: Adapter) -> None:
        if adapter.name in self._late:
            self._late[adapter.name] = asyncio.create_task(_listen_after(self._late[adapter.name], adapter))
        else:
            await adapter.listen()

    def has_started(self, name: str) -> bool:
        return name not in self._late or self._late[name].done()

    async def wait_until_started(self, name: str) -> None:
        if not self.has_started(name):
            await asyncio.shield(self._late[name])

    def stop_starting(self) -> None:
        """Also ends the waiting of the turns that need a late platform."""
        for late in self._late.values():
            late.cancel()

    def troubles(self) -> dict[str, str | None]:
        return {
            name: adapter.trouble() or (None if self.has_started(name) else "It has not started.")
            for name, adapter in self.items()
        }

    def tell_of_end(self, record: TurnRecord) -> None:
        if record.turn and record.platform in self:
            self[record.platform].turn_ended(record.turn.calls)

    async def name_of(self, platform: str, user: str) -> str:
        with suppress(Exception):  # the id serves as well
            if person := await self[platform].person(user):
                return self._redactor.redact(person.name)
        return user

    async def close(self) -> None:
        for adapter in self.values():
            await adapter.close()


async def _keep_starting(adapter: Adapter) -> None:
    while True:
        await asyncio.sleep(_START_AGAIN_SECONDS)
        try:
            return await adapter.start()
        except ChatopsError as error:
            log.warning("%s has not started. %s", adapter.name, error)


async def _listen_after(starting: asyncio.Task[None], adapter: Adapter) -> None:
    await starting
    await adapter.listen()
