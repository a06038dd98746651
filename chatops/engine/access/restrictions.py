"""Tells which roles one needs to see a stored turn's answer."""

from collections.abc import Sequence

from ...core.conversation import Incoming
from ...store.record import TurnRecord
from ...store.turn_store import TurnStore

Roles = tuple[str, ...]


def restrictions(record: TurnRecord) -> list[Roles]:
    """One must hold a role of each. An answer may restate the restricted results that its history held."""
    return [*own_restrictions(record), *record.turn.restricted] if record.turn else []


def own_restrictions(record: TurnRecord) -> list[Roles]:
    calls = record.turn.calls if record.turn else []
    return [
        call.roles for call in calls if call.roles is not None and call.state == "done" and call.outcome != "refused"
    ]


async def without_restricted_answers(store: TurnStore, channel: str, messages: Sequence[Incoming]) -> list[Incoming]:
    """Of the bot's own messages in a thread that has a restricted result, only an alert that began it is left."""
    threads = {message.id: message.place.thread for message in messages if message.is_own}
    recorded = await store.threads_of_posts(channel, threads)
    threads |= recorded
    restricted = {turn.thread for turn in await store.with_roles(channel, set(threads.values())) if restrictions(turn)}
    return [
        message
        for message in messages
        if threads.get(message.id) not in restricted or recorded.get(message.id) == message.id
    ]
