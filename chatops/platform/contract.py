"""The contract between the engine and a place where people talk."""

from abc import ABC, abstractmethod
from asyncio import Future
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from ..core.conversation import Attachment, Card, Correction, Ending, Feedback, Incoming, Person, Place, Room, Step
from ..core.errors import ChatopsError
from ..core.settings import Settings
from ..turn.calls import Call
from .pacing.budget import Budget

if TYPE_CHECKING:
    from aiohttp.web import AbstractRouteDef


class Inbox(Protocol):
    """The engine, as an adapter sees it. Each method returns once the event is stored: acknowledge it after that."""

    async def receive(self, message: Incoming) -> None:
        """Takes any message that the bot can see. A repeated id is ignored."""

    async def edited(self, message: Incoming) -> None:
        """Takes a message whose text its author has changed."""

    async def deleted(self, channel: str, message_id: str) -> None: ...

    async def stop(self, channel: str, message_id: str) -> None:
        """Stops the answer to that very message, or withdraws what it waits for. The adapter checks who may."""

    async def call(self, message: Incoming, slots: dict[str, Any], results: object) -> Future[None]:
        """Takes a workflow's question, with its memory for the template and the results of the calls that it was
        handed. Raises ValueError if those do not match. The future is done once the turn has ended or paused."""

    async def idle(self) -> None:
        """Waits until no turn is running or queued, for an adapter that serves one person."""

    async def save_value(self, name: str, value: str) -> None:
        """Keeps something that is no secret, for later processes too."""

    async def load_value(self, name: str) -> str | None: ...

    async def pressed(self, card_id: str, approve: bool, user: str, channel: str) -> str | None:
        """Returns a sentence to show to the presser alone, if the press is refused. The engine updates the card."""

    async def chosen(self, choices_id: str, picked: Sequence[int], press: Incoming) -> str | None:
        """Takes the picked labels as the presser's reply, which is answered at the address of `press`. The engine
        sets its id, text, thread and privacy. Returns a sentence for the presser alone, if the press is refused."""

    async def stop_pressed(self, turn: str, user: str, channel: str) -> str | None:
        """Stops the answer of that `Place.turn`. Returns a sentence for the presser alone, if the press is refused."""

    async def stop_reacted(self, message_id: str, user: str, channel: str) -> str | None:
        """Like `stop_pressed`, for a reaction on one of the answer's messages. On any other message it does nothing."""

    async def rated(self, feedback: Feedback) -> str | None:
        """Takes a person's thumb on any message, or its removal. Returns a sentence for them alone, if it does not
        count. The engine checks that the message is an answer, and who may."""


class OutgoingReply(Protocol):
    """One answer on its way to the reader."""

    def add(self, piece: str) -> None:
        """Appends Markdown. It never waits."""

    def rewrite(self, text: str) -> None:
        """Puts this in the place of all the pieces so far, where they can be taken back. It never waits."""
        return

    def steps(self, steps: Sequence[Step], progress: str = "") -> None:
        """Takes all the turn's steps whenever one starts or ends, or a running tool reports `progress`. They are to
        show after the answer so far, until the next piece or the end. It never waits."""
        return

    def calls(self, made: Iterable[Call]) -> None:
        """Takes all the turn's calls whenever one starts or ends, and before `finish`, for a reply that shows them."""
        return

    def batch_seconds(self) -> float:
        """For how many seconds further pieces would only wait. A busy bot then reads the model in batches."""
        return 0

    def expect_finish(self) -> None:
        """Says that the text is whole, and that `finish` follows once the turn is stored."""
        return

    async def finish(self, ending: Ending) -> None:
        """Returns once the reader has everything, files included. With nothing to show, it leaves no message."""

    def cut_short(self) -> None:
        """During `finish`: leaves out the messages that have not begun, and says so. It never waits."""
        return

    def take_corrections(self) -> Sequence[Correction]:
        """After `finish`: the corrections that it has not got through. The caller gives them to `Adapter.correct`."""
        return ()

    async def abandon(self) -> None:
        """Stops writing and leaves the messages as they are, for the next process to complete."""

    def wrote_lately(self) -> bool:
        """After `abandon`: whether a write ended so late that it may have landed on top of another process's."""
        return False


async def _nothing(*_: object) -> None:
    pass


@dataclass(frozen=True)
class PostedMessages:
    """Ties a reply to its stored turn."""

    messages: Sequence[str]
    """The ids that an interrupted run of this reply left. The new text goes into those messages."""
    record: Callable[[Sequence[str]], Awaitable[None]]
    """Stores the ids of all the reply's messages. Call it after each post."""
    lost: Callable[[], None]
    """Says that nobody can read the reply, because its message was deleted or its channel is closed to the bot."""
    before_post: Callable[[], Awaitable[None]] = _nothing
    """Await it before each post. After a crash, the thread is searched only if a post may have been in flight."""
    resumed: bool = False
    """The turn has had a reply before, perhaps from another process."""
    age: float = 0
    """At most how many seconds ago the first of the `messages`, or the placeholder, was posted. 0 if the answer began
    in them in time, so that it is completed there."""
    record_answer_due: Callable[[bool], Awaitable[None]] = _nothing
    """Stores that the messages show steps, or that the answer has begun in their place. It decides the next `age`."""
    after_wait: bool = False
    """The turn has waited for a time, so nobody is watching for this reply."""
    has_placeholder: bool = False
    """Set by an adapter whose platform shows a message for the reply already, which the first post only edits."""
    reserved: int = 0
    """Set by an adapter that puts text of its own into the reply's messages: how much room that takes."""


class Adapter(ABC):
    """Turns a platform's events into `Inbox` calls, and shows what the engine says."""

    name: ClassVar[str]
    """The entry point's name, and the prefix of the platform's ids."""
    in_process = False
    """Its reader is connected to this very process, so no replica can run its turns and no restart resumes them."""
    interactive = True
    """People here can press a card's buttons, and can get a message later, as from a tool in the background."""
    caller_is_program = False
    """It gets a card only for a tool that asks for one, since there is no person to catch a guess."""

    def __init__(self, settings: Settings, inbox: Inbox, budget: Budget) -> None:
        """Raises ChatopsError if a setting is missing. It does no I/O."""
        self.settings = settings
        self.inbox = inbox
        self.budget = budget

    async def start(self) -> None:  # noqa: B027
        """Gets ready to write and to look things up. Raises ChatopsError, naming it, if a token is refused."""

    async def listen(self) -> None:  # noqa: B027
        """Starts taking events in the background, reconnecting as needed. A worker process never calls it."""

    async def stop_listening(self) -> None:  # noqa: B027
        """Takes no more events, while the answers in flight finish."""

    async def close(self) -> None: ...  # noqa: B027

    def routes(self) -> "Sequence[AbstractRouteDef]":
        return ()

    def trouble(self) -> str | None:
        """What is wrong with the platform right now, for /healthz."""
        return None

    def unsupported_settings(self) -> list[str]:
        """A sentence for each setting that asks for what this platform cannot do. It needs no network."""
        return []

    async def diagnose(self) -> list[str]:
        """After `start`: a sentence for each further fault, such as a missing scope, that says how to mend it."""
        return []

    async def improvements(self) -> list[str]:
        """After `diagnose`: a sentence for each thing that the bot does without, and that a switch or reinstalling
        would add. They are no faults."""
        return []

    @abstractmethod
    def reply(self, place: Place, posted: PostedMessages) -> OutgoingReply: ...

    async def show(self, place: Place, card: Card, message_id: str | None = None) -> str:
        """Posts the card, or rewrites that message with it. Raises ChatopsError if it cannot be shown in full."""
        raise ChatopsError("There is nobody here to ask.")

    def turn_ended(self, calls: Sequence[Call]) -> None:  # noqa: B027
        """Takes the calls as they are audited. A turn that ends while it is paused has no reply to tell them to."""

    def forgot(self, place: Place) -> None:  # noqa: B027
        """The `forget` that was said there has been carried out, for an adapter that keeps the conversation too."""

    async def correct(self, place: Place, correction: Correction) -> None:  # noqa: B027
        """Makes a correction, perhaps for the second time. Raises ChatopsError if no retry can help."""

    async def person(self, user: str) -> Person | None:
        """Who this is, or None if the event's own name is all there is to know. Raises if the look-up fails."""
        return None

    async def room(self, channel: str) -> Room:
        return Room()

    async def is_public(self, channel: str) -> bool:
        """Whether it is known, as of the last few seconds, that all of its workspace may read it. It may raise."""
        return False

    async def is_member(self, user: str, group: str) -> bool:
        """`group` is any entry of `[roles]` on this platform, so it may also be a person. Raises if unknown."""
        return False

    async def read_thread(self, place: Place, since: float) -> Sequence[Incoming]:
        """What others wrote in the thread after that time, oldest first, its root included."""
        return ()

    async def own_messages(self, place: Place, since: float) -> Sequence[str]:
        """The ids of the plain messages that the bot has posted as replies there after that time, oldest first. After
        a crash this finds a post that landed before its id was stored."""
        return ()

    async def read_channel(self, place: Place, since: float) -> Sequence[Incoming] | None:
        """The channel's messages and their threads after that time, the bot's own too, oldest first. None if the bot
        may not read."""
        return None

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        """Raises ChatopsError if it is not on the platform's own hosts, or has more than `limit` bytes."""
        raise ChatopsError("Files cannot be fetched here.")

    async def in_private(self, place: Place, user: str) -> Place:
        """A place that only this person can read."""
        return place

    def fits_one_message(self, markdown: str) -> bool:
        return True

    async def open_thread(self, channel: str, text: str) -> Place:
        """Posts Markdown that fits one message at a channel's top level, and gives the thread under it.

        Where there are no threads, the address has the post's id as "root".
        """
        raise ChatopsError(f"The bot cannot start a thread in {channel}.")

    async def edit_root(self, place: Place, message_id: str, text: str) -> None:  # noqa: B027
        """Puts other Markdown in a post that `open_thread` made, and that gave this place."""
