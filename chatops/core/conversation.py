"""The values that pass between adapters and the engine. None of them belongs to one platform."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal

from .answer import Answer


@dataclass(frozen=True)
class Place:
    """Where something was said, and so where the reply goes."""

    channel: str
    """The platform and its id for the channel: "slack:C0123"."""
    thread: str = ""
    """The conversation within the channel. Empty where the channel is one conversation, as at a DM's top level."""
    direct: bool = False
    """Only the asker and the bot are here."""
    address: dict[str, str] = field(default_factory=dict)
    """Whatever else the adapter needs to reply, even after a restart. The store keeps the key "token" only until
    the epoch second under "token_expires"."""
    notify: str = ""
    """A person whom a post here is to mention, so that they hear of it."""
    save_address: Callable[[dict[str, str]], Awaitable[None]] | None = field(default=None, compare=False, repr=False)
    """Set by the engine, for the place of a stored turn."""
    turn: str = field(default="", compare=False)
    """Set likewise. It is opaque and under 40 characters: all that a button needs to name the turn."""
    question: str = field(default="", compare=False, repr=False)
    """Set likewise: what was asked, redacted, for a platform that does not show what was typed into a command."""

    async def remember(self, **values: str) -> None:
        """Adds to the address. Every later write of the turn gets that, after a pause or in another process too."""
        self.address.update(values)
        if self.save_address:
            await self.save_address(values)


@dataclass(frozen=True)
class Attachment:
    name: str
    url: str
    media_type: str = ""
    size: int = 0


@dataclass(frozen=True)
class Incoming:
    """A message, or a command."""

    id: str
    """The same for each delivery, and unique in the channel. A message that starts a thread has the thread's id."""
    place: Place
    user: str
    """The platform and its id for the person: "slack:U01"."""
    text: str
    """Plain text or Markdown, without the mention of the bot."""
    at: float
    """When it was sent, in epoch seconds by the platform's clock."""
    to: Literal["bot", "thread", "others"] = "bot"
    """"bot" for a mention, DM, command or reply to the bot; "others" if it mentions somebody else; else "thread"."""
    name: str = ""
    """The speaker's name, where the event has it."""
    attachments: tuple[Attachment, ...] = ()
    from_bot: bool = False
    is_own: bool = False
    """This bot wrote it. Only the reading of a channel gives those."""
    forwards: bool = False
    """Its text holds more than its author typed: a forwarded or quoted message, a card, a link's preview."""
    command: bool = False
    """A slash command, which is typed in no thread: it may answer the asker's open question anywhere in the channel."""
    private: bool = False
    """The reply reaches the asker alone, so the turn stays out of shared memory."""
    reply_to: str = ""
    """The id of the bot's message that this replies to. The engine then continues that message's thread."""
    only_replies: bool = False
    """It is to the bot only in that it replies to one of the bot's messages. Its author typed no mention."""
    bot: str = ""
    """The app that posted it, where that has an id beside `user`: "slack:B07"."""
    colour: str = ""
    """That of the bar beside its card, as six hex digits. Alerts give their state by it."""
    quotes: "tuple[Incoming, ...]" = ()
    """Existing messages that this asks about. Their names, texts and attachments are kept until one is erased."""


Thumb = Literal["up", "down"]


@dataclass(frozen=True)
class Feedback:
    """A person's thumb on an answer. It takes the place of the one that they gave before."""

    channel: str
    user: str
    thumb: Thumb
    message: str = ""
    """The id of the bot's message that it is on: any part of the answer."""
    answer_id: str = ""
    """In place of `message`: the `Ending.answer_id` that a button carried."""
    removed: bool = False
    """They took that thumb back. If they have given the other one since, it stays."""
    comment: str = ""


@dataclass(frozen=True)
class Person:
    name: str
    timezone: str = "UTC"
    outsider: bool = False
    """A guest, or a member of another organisation."""


@dataclass(frozen=True)
class Room:
    """What a platform knows about a channel."""

    aliases: tuple[str, ...] = ()
    """Its other names in `[channels]`, `allow` and `deny`: "slack:#ops", or the id of a private thread's parent."""
    external: bool = False
    """It is shared with another organisation."""
    name: str = ""
    """As people know it, such as "#ops"."""
    hides_name: bool = False
    """It has a name that the platform keeps from the bot, so no rule by name can be ruled out."""
    workspace: str = ""
    """The Slack workspace, Discord server or team in Teams that it is known to be in: "slack:T01"."""
    may_be_group_dm: bool = False
    """It is a DM among several people, or the platform does not say what it is."""


@dataclass(frozen=True)
class CardField:
    label: str
    value: str
    """It may have several lines."""
    is_default: bool = False


@dataclass(frozen=True)
class Card:
    """A request to approve a call. Every field is plain text, to be shown literally."""

    id: str
    """Opaque, and under 40 characters: all that the Approve and Deny buttons carry."""
    title: str
    fields: tuple[CardField, ...]
    """Every value that the call will use. They are shown in full."""
    footer: str
    notify: tuple[str, ...] = ()
    """People and groups, such as "slack:S0GROUP", to notify when the card is posted."""
    open: bool = True
    """False once it is decided: the buttons go, and the footer says how it ended."""

    @property
    def arguments(self) -> str:
        """The fields as plain text. A value's further lines are indented, so that none can pass for a field."""
        return "\n".join(
            f"{field.label}: {field.value}{' (default)' if field.is_default else ''}".replace("\n", "\n    ")
            for field in self.fields
        )


@dataclass(frozen=True)
class Choices:
    """The values that answer the question with which a reply ends. The question names them too, for typing."""

    id: str
    """Opaque, and under 40 characters. A press gives it to `Inbox.chosen`, with the indexes of the labels."""
    labels: tuple[str, ...]
    """Plain text, and at most 25."""
    several: bool = False
    """More than one may be picked."""


@dataclass(frozen=True)
class Citation:
    path: str
    title: str
    url: str = ""
    passage: str = field(default="", compare=False)
    """What the model got of the document."""

    def as_reference(self) -> dict[str, str]:
        return {"path": self.path, "title": self.title, "url": self.url}


StepState = Literal["running", "ok", "failed", "denied", "refused", "expired", "unknown"]


@dataclass(frozen=True)
class Step:
    """A call as anybody who reads the reply may see it."""

    name: str
    arguments: str = ""
    """Redacted and shortened, on one line and without backticks. Empty for a tool with `roles` or `private`."""
    state: StepState = "running"

    def as_reference(self) -> dict[str, str]:
        return {"name": self.name, "arguments": self.arguments, "state": self.state}


@dataclass
class Ending:
    """How a reply ends. The answer's text has come as pieces; its notices, steps and sources go under it."""

    answer: Answer = field(default_factory=Answer)
    asks: bool = field(default=False, kw_only=True)
    """It ends with a question for a missing value."""
    choices: Choices | None = field(default=None, kw_only=True)
    sources: list[Citation] = field(default_factory=list)
    """The documents that the answer used."""
    failed: Literal["error", "limit", "forbidden"] | None = None
    """If so, the last notice says what went wrong."""
    answer_id: str = field(default="", kw_only=True)
    """Set only for a model's finished answer, which is to offer thumbs. Opaque, and under 40 characters."""
    steps: list[Step] = field(default_factory=list)
    retrieved: list[Citation] = field(default_factory=list)
    """The documents that the model was given, used or not. They are not shown."""


@dataclass(frozen=True)
class Correction:
    """A write that a finished reply still needs, because one of its messages shows stale or repeated text."""

    message: str
    text: str
    """What the message is to show, in the platform's dialect. If that is nothing, it is to be deleted."""
