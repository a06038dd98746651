"""A turn as it is stored, with where it came from and what its reader has yet to get."""

from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired, TypedDict

from ..core.conversation import Card, Choices, Citation, Correction, Place, Step
from ..turn.pauses import Pause
from ..turn.turn import Turn

MessageKind = Literal[
    "ask",
    "heard",
    "stop",
    "forget",
    "help",
    "tools",
    "notes",
    "forget note",
    "empty",
    "too long",
    "too fast",
    "too busy",
    "ignored",
    "graph",
]
State = Literal["queued", "running", "paused", "done", "closed"]
"""Only "done" turns are history. A "closed" one keeps no content, and stays so that a redelivery is recognised."""
Withheld = Literal["images", "files", "all"]
"""What a model's provider refused of a message, and is not sent again. Each includes those before it."""


class Attached(TypedDict):
    texts: list[tuple[str, str]]
    """Each file's name, and its text or a first view of that."""
    handles: NotRequired[list[tuple[str, int | None]]]
    """For each text, its handle and, if it is a first view, the length of the whole."""
    images: list[str]
    images_are_apart: NotRequired[bool]
    """They are in the table `results`, and only `TurnStore.attached` gives them. Version 0.1 kept them in the row."""
    unread: NotRequired[list[str]]
    """A sentence on each file that was not read, or only in part."""


class Quote(TypedDict):
    """The messages that a turn asks about."""

    messages: list[str]
    users: list[str]
    own_files: int
    """How many of the turn's attachments come before those of these messages."""


class DocumentRef(TypedDict):
    path: str
    paragraphs: str
    """The digests of those that the model got, with spaces between them."""


class PromptRefs(TypedDict):
    """What a turn's last request was made from. It names messages and documents, so that erasing them erases."""

    inputs: dict[str, Any]
    documents: list[DocumentRef]
    timezone: str
    channel_name: str
    aliases: list[str]
    in_process: bool
    brings_slots: bool
    held: list[list[str]]
    """The roles behind those restricted answers of the history that the asker could see."""
    model: dict[str, Any]
    """Those of its attributes that shape a prompt."""
    brief: list[str]
    """The headings of the sections that the system prompt had."""
    tools: list[str]
    rounds: int
    """How many of the turn's own it held."""
    had_tool_images: bool
    may_call: bool
    budget: int
    """The tokens that the transcript was fitted into."""
    digests: dict[str, str]


@dataclass(frozen=True)
class FinalText:
    """All that one reply is to show."""

    text: str = ""
    notices: tuple[str, ...] = ()
    asks: bool = field(default=False, kw_only=True)
    choices: Choices | None = field(default=None, kw_only=True)
    sources: tuple[Citation, ...] = ()
    answer_id: str = field(default="", kw_only=True)
    steps: tuple[Step, ...] = ()
    answer_start: int = 0
    """Where the text after the last step begins."""


@dataclass(frozen=True)
class DecidedCard:
    """A card whose buttons are to go."""

    id: str
    message: str | None
    """None while the platform has not confirmed its post."""
    asker: str
    tool: str
    arguments: dict[str, Any]
    footer: str
    defaults: dict[str, Any] = field(default_factory=dict)
    effect: str = ""


@dataclass(frozen=True)
class Outbox:
    """What the reader has yet to get. It is stored before it is sent, so a crash or an outage only delays it."""

    final_text: FinalText | None = None
    new_card: Card | None = None
    decided_cards: tuple[DecidedCard, ...] = ()
    corrections: tuple[Correction, ...] = ()
    awaits_queue: bool = False
    """It was filled by a process that runs no turns, so it has yet to be queued."""


@dataclass(frozen=True)
class FinishedReply:
    messages: tuple[str, ...]
    final_text: FinalText


@dataclass(frozen=True, kw_only=True, slots=True)
class Note:
    """What somebody had the bot remember."""

    id: int = 0
    turn: int
    text: str
    user: str
    name: str
    at: float
    date: str
    """In its author's time zone: "2027-01-02"."""
    channel: str
    workspace: str
    """The one that it may serve, or "" if it serves only its channel."""


@dataclass(frozen=True)
class Summary:
    """It replaces the oldest messages of a thread in prompts."""

    id: int
    writer: int
    """The turn that had it written."""
    text: str
    sources: frozenset[int]
    """The turns that it stands for."""
    begins: float
    """When the first of them was sent."""


@dataclass(frozen=True, kw_only=True, slots=True)
class TurnRecord:
    """Every message that the bot keeps is one, answered or not."""

    id: int = 0
    version: int = 0
    """Counts its changes. A change is written only over the version that it was made from."""

    # The message.
    channel: str
    thread: str
    message: str
    user: str
    name: str = ""
    text: str
    kind: MessageKind
    at: float
    """By the platform's clock, which orders messages. The other times are by ours."""
    received: float
    direct: bool = False
    private: bool = False
    command: bool = False
    from_bot: bool = False
    forwards: bool = False
    quote: Quote | None = None
    attachments: list[dict[str, Any]] | None = None
    attached: Attached | None = None
    """What was read from the attachments."""
    slots: dict[str, Any] | None = None
    """Memory for the template, from a caller that brings its own."""
    withheld: Withheld | None = None

    # Its progress.
    state: State = "queued"
    turn: Turn | None = None
    ended: float | None = None
    detached: bool = False
    """It runs beside its thread instead of in the thread's order."""
    claimed: bool = False
    """A process is working on it, or was when it died."""
    crashes: int = 0
    """How many processes have died with it, since it last got further."""
    stopped: bool = False
    withdrawal: str | None = None
    """Why it is to end instead of pausing."""
    erased: bool = False
    """It was deleted or forgotten. A turn may also be closed only because it was private."""

    # For `chatops turn`. A record that is read as history comes without the last three.
    edited: float | None = None
    """When its text was last changed."""
    result: str | None = None
    """The `RunResult` of its last run."""
    notices: list[str] | None = None
    """Those under its last reply."""
    usage: list[dict[str, Any]] | None = None
    """The tokens of each of its requests."""
    prompt_refs: PromptRefs | None = None

    # Its reply.
    address: dict[str, str] | None = None
    moved: dict[str, Any] | None = None
    """The channel and thread that the reply went on in, once a private tool ran."""
    posted: list[str] | None = None
    """The messages of the reply that is being written."""
    posting: bool = False
    """A message may have been posted that is not among those yet."""
    outbox: Outbox | None = None
    has_files: bool = False
    """Its tools have returned files that the reader has yet to get."""
    recovered_reply: FinishedReply | None = None
    """Kept if another process began this reply. That one may only be frozen, and its last edit may land late."""

    @property
    def platform(self) -> str:
        return self.channel.partition(":")[0]

    @property
    def place(self) -> Place:
        """Where the reply goes."""
        where = self.moved or {"channel": self.channel, "thread": self.thread, "direct": self.direct}
        return Place(**where, address={**(self.address or {})})

    @property
    def pause(self) -> Pause | None:
        return self.turn.pause if self.turn and self.state == "paused" else None

    @property
    def from_hook(self) -> bool:
        """It is the triage of an alert, or of another payload of a hook."""
        return self.user.startswith("hook:")

    @property
    def has_woken(self) -> bool:
        """It has gone on after a wait, so its asker may be long gone."""
        return bool(self.turn and self.turn.wakings)

    @property
    def brings_slots(self) -> bool:
        """A program asks, with a memory of its own, as it would ask the library."""
        return self.slots is not None

    @property
    def starts_thread(self) -> bool:
        return self.message == self.thread

    @property
    def is_active(self) -> bool:
        """Its answer is being written, or will be without anybody's doing."""
        return self.state in ("queued", "running")

    @property
    def is_being_delivered(self) -> bool:
        """It has ended, and its reader does not have all of its text yet."""
        return self.ended is not None and self.outbox is not None and self.outbox.final_text is not None

    @property
    def is_being_written(self) -> bool:
        """Stopping it would silence an answer, and end no job in the background."""
        return self.is_being_delivered or (self.state == "running" and not self.detached)

    @property
    def is_settled(self) -> bool:
        """It has ended, and its reader has everything."""
        return self.ended is not None and self.outbox is None

    @property
    def is_due(self) -> bool:
        """There is work to do on it. Such a record has exactly one job in the queue."""
        return self.is_active or (self.outbox is not None and not self.outbox.awaits_queue)

    @property
    def urgent(self) -> bool:
        """It does not count towards `turns_in_flight`: `stop` and refusals must get through a bot that is full."""
        return self.detached and self.kind != "ask"

    @property
    def lock(self) -> str:
        """Jobs with the same lock run one at a time, in order."""
        return f"turn {self.id}" if self.detached else f"{self.channel} {self.thread}"
