"""Tells a turn that has waited what its thread has said meanwhile."""

from ...core.text import shorten
from ...store.record import TurnRecord
from ...store.turn_store import TurnStore
from ..access.asker import Asker
from ..access.platforms import Platforms
from .recap import recap

_MOST_MESSAGES = 30


async def find_said_since(store: TurnStore, record: TurnRecord, asker: Asker) -> list[TurnRecord]:
    cap = asker.profile.previous_messages
    return await store.said_since(record, _MOST_MESSAGES if cap is None else min(cap, _MOST_MESSAGES))


async def said_since_in_view(turns: list[TurnRecord], asker: Asker, platforms: Platforms) -> str:
    lines = [line for turn in turns for line in await recap(turn, platforms)]
    if not lines:
        return ""
    said = shorten("\n".join(lines), asker.model.context_characters)
    return f"Said in this thread while you waited, after the request below:\n{said}\nThe request:"
