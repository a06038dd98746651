"""What a chat platform supplies so that answers can be paced to it: its limits as data, and its writes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol, runtime_checkable

from ...core.answer import File
from ...core.conversation import Card, Ending, Place
from ...core.errors import ChatopsError
from ..markdown.dialect import Dialect

Kind = Literal["post", "edit", "delete"]


class Limit(NamedTuple):
    """At most `count` writes in any `seconds`, shared by all writes that name the same key."""

    key: str
    count: int  # type: ignore[assignment]  # It hides `tuple.count`. A tuple hashes faster than a dataclass.
    seconds: float


@dataclass(frozen=True)
class Frame:
    """What a message of a reply may show around its text, such as buttons. Each write replaces the one before."""

    live: bool = False
    """More writes to the message will follow."""
    ending: Ending | None = None
    """Only on the last write of the reply's last message. It has no steps or sources that the text shows."""


PLAIN = Frame()


class WriteFailed(ChatopsError):
    """The platform did not confirm a write. Raised as this very class, it means: nothing was written, try again."""


class Unconfirmed(WriteFailed):
    """The connection broke or timed out after the request left, so the write may have happened."""


class RateLimited(WriteFailed):
    def __init__(self, retry_after: float | None) -> None:
        super().__init__("The platform's rate limit was reached.")
        self.retry_after = retry_after


class Declined(WriteFailed):
    """The platform gave a reason of its own. A write that must not be lost is tried again, but nothing else is."""


class TooLong(WriteFailed):
    """The text is over a size limit."""


class CannotEdit(WriteFailed):
    """The message is there but takes no more of this kind of write. The rest can go another way."""


class Gone(WriteFailed):
    """The message was deleted or the place is closed to the bot. No retry will help."""


class Stream(Protocol):
    """A platform's append-only streaming API. Once stopped or lapsed, its message takes ordinary edits."""

    dialect: Dialect
    lifetime: float
    """Seconds after which a stream must be stopped."""
    preferred: bool
    """Answers use it whenever they can. If not, they borrow it while edits are short."""

    def limits(self, place: Place, write: Literal["start", "append", "stop"]) -> Sequence[Limit]: ...

    def takes(self, place: Place, text: str, frame: Frame) -> bool:
        """Whether a stream may show this, which is all of its message. If not, the answer goes on by edits."""

    async def start(self, place: Place, text: str) -> str: ...

    async def append(self, place: Place, message_id: str, text: str) -> None: ...

    async def stop(self, place: Place, message_id: str, text: str, frame: Frame = PLAIN) -> None: ...


class Writer(Protocol):
    """Each write is one attempt, with text already in the dialect. It pings nobody else and unfurls nothing."""

    dialect: Dialect
    card_room: int
    """How many characters of fields one card can show, once they are written in the dialect."""

    def limits(self, place: Place, write: Kind) -> Sequence[Limit]: ...

    async def post(self, place: Place, text: str) -> str:
        """Returns the new message's id, or "" if the platform gives none. It mentions `place.notify`, if set."""

    async def edit(self, place: Place, message_id: str, text: str) -> None:
        """If an earlier process left the message streaming, this ends the stream, so that a retry works."""

    async def delete(self, place: Place, message_id: str) -> None: ...

    async def card(self, place: Place, card: Card, message_id: str | None) -> str:
        """Posts the card or rewrites that message. Only posting it notifies, and only `card.notify`."""

    async def upload(self, place: Place, file: File) -> None: ...

    async def working(self, place: Place, busy: bool) -> None:
        """Shows or clears the typing indicator, or a reaction in its place. Failures are ignored."""

    def stream(self, place: Place) -> Stream | None:
        """The streaming API, if this place has one now."""


@runtime_checkable
class FramingWriter(Writer, Protocol):
    """A writer whose platform can show more than text in a message."""

    frames_details: bool
    """It shows an ending's steps and sources in the frame, so they are left out of the text."""

    def shows(self, place: Place, frame: Frame) -> bool:
        """Whether that frame adds anything. If not, no write is spent on it."""

    async def post(self, place: Place, text: str, frame: Frame = PLAIN) -> str: ...

    async def edit(self, place: Place, message_id: str, text: str, frame: Frame = PLAIN) -> None: ...
