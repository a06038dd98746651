"""Begins a turn, which may be a person's reply to the bot's question for a missing value."""

import time
from datetime import datetime
from functools import partial

from ...say.value_reply import Cancel, Meaning, NewSubject
from ...store.record import TurnRecord
from ...store.turn_store import TurnStore
from ...turn.life import GivenValue
from ...turn.pauses import Value
from ...turn.turn import Turn
from ..access.asker import Asker
from ..events.quotes import own_words
from ..records import lifecycle


async def begin_turn(store: TurnStore, reply: TurnRecord, asker: Asker) -> Turn | Cancel:
    """If the message is the value, the waiting call moves to its turn, and so keeps its place in the thread's order."""
    new_turn = Turn(reply.text)
    could_be_reply = reply.command or not reply.starts_thread
    asking = await store.open_question(reply) if could_be_reply else None
    if not (asking and asking.turn and isinstance(asking.pause, Value)):
        return new_turn
    if reply.received < asking.pause.asked:
        return new_turn
    if reply.attachments:
        meaning: Meaning = NewSubject()
    else:
        meaning = await asker.say.read_reply(asking.turn, own_words(reply.text), datetime.now(asker.timezone))
    if not isinstance(meaning, GivenValue):
        reason = "The person cancelled, or changed the subject."
        await store.change(asking.id, partial(lifecycle.withdraw, reason=reason, now=time.time()), retry=True)
        return meaning if isinstance(meaning, Cancel) else Turn(reply.text, follows_question=True)
    give = partial(lifecycle.hand_over_call, now=time.time())
    taken = await store.hand_over(asking.id, give, reply.id, partial(lifecycle.take_over_call, value=meaning))
    return taken.turn if taken and taken.turn else new_turn


def query_of(record: TurnRecord, first: TurnRecord | None = None) -> str:
    """A turn that gives a missing value goes on with the question that began it all, which is `first`."""
    query = first.text if first and first.text else record.text
    return query if query.strip() else "Look at the attached file."
