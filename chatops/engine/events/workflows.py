"""Takes a workflow's request: the results for its paused turn, or a new question."""

import time
from functools import partial
from typing import Any

from ...core.conversation import Incoming
from ...core.redaction import Redactor
from ...say.workflow import read_results
from ...store import selection
from ...store.turn_store import Extras, TurnStore
from ...turn.pauses import Workflow
from ..access.profiles import Profiles
from ..records import lifecycle
from .intake import Intake

_PATH = "toolResults"


class Workflows:
    def __init__(self, store: TurnStore, intake: Intake, profiles: Profiles, redactor: Redactor) -> None:
        self._store = store
        self._intake = intake
        self._profiles = profiles
        self._redactor = redactor

    async def take(self, message: Incoming, slots: dict[str, Any], results: object) -> None:
        """Raises ValueError if the results do not match the calls."""
        place = message.place
        slots = await self._redactor.redact_json_async(slots)
        limit = self._profiles.of(place.channel).say.profile.result_characters
        unsettled = await self._store.unsettled(selection.in_thread(place.channel, place.thread))
        paused = next((record for record in unsettled if isinstance(record.pause, Workflow)), None)
        if paused and paused.turn and paused.slots and paused.slots["query"] == slots["query"]:
            given = await read_results(paused.turn.handed_calls, results, _PATH, self._redactor, limit)
            resume = partial(lifecycle.take_results, results=given, slots=slots, address=place.address)
            if not await self._store.change(paused.id, resume, Extras(results=given.wholes)):
                raise ValueError(f"{_PATH} were supplied already, by another request.")
            return
        if paused:
            reason = "The query changed before the workflow gave a result."
            await self._store.change(paused.id, partial(lifecycle.withdraw, reason=reason, now=time.time()))
        else:
            await read_results([], results, _PATH, self._redactor, limit)  # no call waits, so any result is an error
        await self._intake.take(message, slots)
