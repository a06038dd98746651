"""The built-in tool that pauses a turn until a time, and the bounds on that."""

from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from ...core.errors import ChatopsError
from ...core.stamps import stamp
from ...core.threads import in_own_thread
from ...store import selection
from ...store.record import TurnRecord
from ...store.turn_store import TurnStore
from ...tooling.built_in import built_in
from ...tooling.tool import tool
from ...turn.calls import Call
from ...turn.life import NotRun, Woken
from ...turn.pauses import Time
from ...turn.turn import Turn
from ..access.asker import Asker
from .moments import future_moment

_LONGEST_WAIT = timedelta(days=7)
_MOST_CHECKS = 24
"""How often one request may wait."""
_MOST_WAITS = 10
"""Of one person, at once."""


@built_in()
@tool(read_only=True)
async def wait(until: str) -> str:
    """Pause until later, to remind the asker or to look at something again. If it is not yet as they want it, wait
    again: that is silent, up to 24 times. Your final answer notifies them.

    Args:
        until: A duration such as "10m", or a time such as "17:00" or "tomorrow at 9am". At most 7 days ahead.
    """
    raise ChatopsError("Only a conversation in chat can wait.")  # there, the policy makes a pause of the call


@dataclass(frozen=True)
class WaitRules:
    """Decides on one turn's calls of `wait`."""

    store: TurnStore
    record: TurnRecord
    timezone: tzinfo

    async def decide(self, turn: Turn, call: Call) -> Time | NotRun:
        if len(turn.wakings) >= _MOST_CHECKS:
            return NotRun.refused(f"a request can wait at most {_MOST_CHECKS} times.")
        if not turn.wakings and await self._other_waits() >= _MOST_WAITS:
            return NotRun.refused(f"one person can have at most {_MOST_WAITS} waits at once. `stop` ends one.")
        now = datetime.now(self.timezone)
        try:
            moment = await in_own_thread(future_moment, call.arguments["until"], now)
        except ValueError as error:
            return NotRun.error(str(error))
        seconds = moment.timestamp() - now.timestamp()
        if seconds <= 0:
            return NotRun.error(f"that is not in the future. It is now {local_time(now.timestamp(), self.timezone)}.")
        if seconds > _LONGEST_WAIT.total_seconds():
            return NotRun.refused(f"a wait can last at most {_LONGEST_WAIT.days} days.")
        return Time(call=call.key, expires_at=now.timestamp() + max(seconds, 1))

    async def _other_waits(self) -> int:
        """Earlier questions that are still being answered count too, so that asking many at once gets past no limit."""
        others = await self.store.unsettled(selection.by_user(self.record.user))
        earlier = [each for each in others if each.kind == "ask" and each.is_active and each.id < self.record.id]
        waiting = [each for each in others if has_wait(each) and each.id != self.record.id]
        return len({each.id for each in earlier + waiting})


def can_wait(record: TurnRecord, asker: Asker) -> bool:
    """Only a person can be told later, and only at a place that outlasts this process."""
    return not (asker.rights.trigger or record.from_bot or asker.adapter.in_process)


def has_wait(record: TurnRecord) -> bool:
    """It waits now, or has woken and is not over."""
    return not record.ended and (isinstance(record.pause, Time) or record.has_woken)


def woken(now: float) -> Woken:
    return Woken(f"The wait is over. It is now {stamp(now)}.")


def local_time(at: float, timezone: tzinfo) -> str:
    moment = datetime.fromtimestamp(at, timezone)
    return f"{moment:%a} {moment:%b} {moment.day}, {moment:%H:%M %Z}"
