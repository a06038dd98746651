"""The built-in tool that reads the current channel, for "summarise the last hour"."""

from collections.abc import Sequence
from datetime import datetime

from ...core.conversation import Incoming
from ...core.errors import ChatopsError
from ...core.text import shorten
from ...store.record import TurnRecord
from ...tooling.built_in import built_in
from ...tooling.context import Context
from ...tooling.tool import tool
from .channel_context import ChannelContext
from .moments import past_moment

_CHARACTERS = 11_000  # about 3,000 tokens
_LONGEST_MESSAGE = 700


@built_in(keep_whole_result=False)  # deleting a message could not reach a copy
@tool(read_only=True)
async def read_channel(context: Context, since: str = "1h") -> str:
    """Read this channel's recent messages, threads and alerts, to summarise them or catch up on what happened.

    Args:
        since: How far back to read: a duration such as "2h", or a time such as "today at 9am".
    """
    if not isinstance(context, ChannelContext):
        raise ChatopsError("There is no channel to read here.")
    start = past_moment(since, datetime.now(context.timezone))
    messages = await context.read(start.timestamp())
    if messages is None:
        refusal = "This platform does not let me read the channel's messages."
        context.notify(refusal)
        return refusal
    lines = _lines_that_fit(messages, context)
    covered = f"I read {len(lines)} of this channel's {len(messages)} messages since {start:%Y-%m-%d %H:%M %Z}"
    covered += "." if len(lines) == len(messages) else ", the latest ones."
    context.notify(covered)
    return "\n".join([covered, *lines])


def can_read_channel(record: TurnRecord) -> bool:
    return not record.direct


def _lines_that_fit(messages: Sequence[Incoming], context: Context) -> list[str]:
    """Oldest first. Alerts are at the top level, so no long thread crowds them out."""
    newest_first = list(enumerate(messages))[::-1]
    lines: dict[int, str] = {}
    room = _CHARACTERS
    # Top-level messages get two thirds of the room, then replies, then top-level messages again.
    passes = ((False, _CHARACTERS // 3), (True, 0), (False, 0))
    for replies, room_to_leave in passes:
        for position, message in newest_first:
            if _is_reply(message) == replies and position not in lines:
                line = _line(message, context)
                if room - len(line) < room_to_leave:
                    break
                room -= len(line) + 1
                lines[position] = line
    return [lines[position] for position in sorted(lines)]


def _is_reply(message: Incoming) -> bool:
    return message.place.thread not in ("", message.id)


def _line(message: Incoming, context: Context) -> str:
    when = datetime.fromtimestamp(message.at, context.timezone)
    day = "" if when.date() == datetime.now(context.timezone).date() else f"{when:%b} {when.day}, "
    reply = f" (in thread {message.place.thread[-6:]})" if _is_reply(message) else ""
    root = f" [{message.id[-6:]}]" if message.place.thread == message.id else ""
    speaker = "You, the assistant" if message.is_own else message.name or message.user
    return f"{day}{when:%H:%M}{root} {speaker}{reply}: {shorten(message.text, _LONGEST_MESSAGE)}"
