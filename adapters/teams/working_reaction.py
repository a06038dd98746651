"""The eyes on a question, for as long as there is nothing else to see of its answer."""

from contextlib import suppress
from functools import partial

from chatops.core.conversation import Place
from chatops.platform.delivery.clock import now
from chatops.platform.delivery.write_scheduler import WriteScheduler
from chatops.platform.pacing.pacer import Claim, Rank
from chatops.platform.pacing.writer import Gone, Limit, WriteFailed

from .connector import GLOBAL_LIMIT, Connector
from .places import activities_path

_EYES = "1f440_eyes"
_LIMITS = (Limit("teams:reactions", 2, 1), GLOBAL_LIMIT)
_MAX_WAIT_SECONDS = 1
"""After a longer wait for the rate limit, the answer might be there before the reaction."""


class WorkingReaction:
    def __init__(self, connector: Connector, scheduler: WriteScheduler) -> None:
        self._connector = connector
        self._scheduler = scheduler

    async def add(self, place: Place) -> None:
        if "message" not in place.address:
            return
        claim = Claim(Rank.FINISHED, _LIMITS, now(), patience=_MAX_WAIT_SECONDS)
        if not await self._scheduler.ask(claim):
            return
        await place.remember(reacted="yes")  # first, so that another process can take it off after a crash
        try:
            await self._scheduler.send(claim, partial(self._request, "PUT", place), learn=False)
        except Gone:
            await place.remember(reacted="")
        except WriteFailed:
            pass  # it may have landed

    async def remove(self, place: Place) -> None:
        if not place.address.get("reacted"):
            return
        with suppress(WriteFailed):
            await self._scheduler.deliver(_LIMITS, partial(self._request, "DELETE", place), learn=False)
        await place.remember(reacted="")

    async def _request(self, method: str, place: Place) -> None:
        path = (*activities_path(place), place.address["message"], "reactions", _EYES)
        await self._connector.request(method, place, *path)
