"""The built-in tool that keeps a note, and the rules on who may."""

import time
from dataclasses import dataclass, replace
from datetime import datetime

from ...core.errors import ChatopsError
from ...store.record import Note, TurnRecord
from ...store.rows import storable
from ...tooling.built_in import built_in
from ...tooling.context import Context
from ...tooling.tool import tool
from ...turn.calls import Call
from ...turn.life import NotRun
from ...turn.turn import Turn
from ..access.asker import Asker
from ..access.restrictions import restrictions
from ..notes.notebook import Notebook
from ..records.recorder import TurnRecorder
from .channel_context import channel_context

LONGEST_NOTE = 500
_IN_WORKSPACE = "It will serve all of this workspace's internal channels."


async def _describe(context: Context, fact: str) -> str:
    return await channel_context(context).describe_note(fact)


@built_in(audit_arguments=False)  # a note's text must be erasable
@tool(confirm=True, describe=_describe)
async def remember(context: Context, fact: str) -> str:
    """Keep a note for later conversations, only when the person asks you to remember something.

    Args:
        fact: A sentence or two that make sense on their own.
    """
    return await channel_context(context).keep_note(fact)


def can_remember(record: TurnRecord, asker: Asker) -> bool:
    """Only a person who can press the card's button."""
    return asker.adapter.interactive and not (asker.rights.trigger or record.from_bot)


async def check_remember(record: TurnRecord, turn: Turn, call: Call) -> NotRun | None:
    """A note would carry what this turn has seen to people who may not see it."""
    if restrictions(replace(record, turn=turn)):
        return NotRun.refused("this conversation holds a result that is only for some roles. Ask in a new one.")
    if (record.private or turn.has_private_result) and not record.direct:
        return NotRun.refused(
            "a note would serve the whole channel, and this request is private. Ask openly, or in a direct message."
        )
    return None


@dataclass(frozen=True)
class NoteTaker:
    """Serves one turn's calls of `remember`."""

    notebook: Notebook
    recorder: TurnRecorder
    asker: Asker
    retention_days: float | None

    async def describe(self, fact: str) -> str:
        """For the card. Raises ChatopsError for a note that could not be kept."""
        record = self.recorder.record
        if len(fact) > LONGEST_NOTE:
            raise ChatopsError(f"A note can have at most {LONGEST_NOTE} characters, and this one has {len(fact):,}.")
        if reason := await self.notebook.why_no_room(record.user):
            raise ChatopsError(reason)
        how_long = f" for {self.retention_days:g} days" if self.retention_days else ""
        return f"Keeps a note{how_long}, with your name and the date. {self._where(await self._is_shared())}"

    async def keep(self, fact: str) -> str:
        record, asker = self.recorder.record, self.asker
        is_shared = self._card_said_workspace(fact) and await self._is_shared()
        now = time.time()
        note = Note(
            turn=record.id,
            text=storable(fact).strip(),
            user=record.user,
            name=storable(asker.name),
            at=now,
            date=datetime.fromtimestamp(now, asker.timezone).date().isoformat(),
            channel=record.channel,
            workspace=asker.workspace if is_shared else "",
        )
        note = await self.notebook.add(note)
        return f"Kept as note {note.id}. {self._where(is_shared)} Saying `forget note {note.id}` removes it."

    async def _is_shared(self) -> bool:
        record = self.recorder.record
        return not record.direct and await self.notebook.shares_notes(record.channel, self.asker)

    def _card_said_workspace(self, fact: str) -> bool:
        """The channel may have been opened up since. A note never serves more widely than its author agreed to."""
        calls = self.recorder.turn.calls if self.recorder.turn else []
        cards = [call.effect for call in calls if call.name == remember.name and call.arguments.get("fact") == fact]
        return bool(cards) and cards[-1].endswith(_IN_WORKSPACE)

    def _where(self, is_shared: bool) -> str:
        if is_shared:
            return _IN_WORKSPACE
        return f"It will serve only this {'direct conversation' if self.recorder.record.direct else 'channel'}."
