"""Names sets of stored turns, for finding or erasing them."""

from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, false

from .record import TurnRecord
from .schema import feedback, turns

_c = turns.c


@dataclass(frozen=True)
class Selection:
    condition: ColumnElement[bool]
    other_thumbs: ColumnElement[bool] = field(default_factory=false)
    """Erasing also takes these thumbs off turns that stay."""
    quoted_by: ColumnElement[bool] = field(default_factory=false)
    """Erasing also takes the quote out of these turns."""

    def __or__(self, other: "Selection") -> "Selection":
        return Selection(
            self.condition | other.condition, self.other_thumbs | other.other_thumbs, self.quoted_by | other.quoted_by
        )


def with_message(channel: str, message: str) -> Selection:
    return Selection((_c.channel == channel) & (_c.message == message))


def with_its_quotes(channel: str, message: str) -> Selection:
    quoted_by = (_c.channel == channel) & _quotes("messages", message)
    return Selection(with_message(channel, message).condition, quoted_by=quoted_by)


def by_user(user: str) -> Selection:
    return Selection(_c.user == user, feedback.c.user == user, _quotes("users", user))


def in_channel(channel: str) -> Selection:
    return Selection(_c.channel == channel)


def in_thread(channel: str, thread: str) -> Selection:
    return Selection((_c.channel == channel) & (_c.thread == thread))


def conversation_of(forget: TurnRecord) -> Selection:
    """What `forget` means: its author's messages in its thread, or outside any thread, in the whole channel."""
    there = _c.channel == forget.channel
    if forget.thread and not forget.starts_thread:
        there &= _c.thread == forget.thread
    theirs = there & (_c.user == forget.user) & (_c.id != forget.id)
    # What was said after it, and has yet to be answered, is the start of the next conversation.
    is_earlier = (_c.id < forget.id) | (_c.at < forget.at)
    return Selection(
        theirs & is_earlier, there & (feedback.c.user == forget.user), there & _quotes("users", forget.user)
    )


def _quotes(key: str, wanted: str) -> ColumnElement[bool]:
    """Whether that list of a turn's quote has the id. The two databases share no operator for JSON lists."""
    as_json: ColumnElement[str] = _c.quote[key].as_string()
    return as_json.contains(f'"{wanted}"', autoescape=True)
