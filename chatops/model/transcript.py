"""What a model has seen and said, in no provider's format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

UNTAGGED = ""
"""Stands for the model in reasoning that version 0.1 stored, which spoke only Chat Completions."""


@dataclass(frozen=True)
class Reasoning:
    """What a model needs back to go on from one of its rounds."""

    model: str
    """The model that made it. No other gets it."""
    prefix: str
    """A digest of all that came before the round. Providers refuse reasoning that follows anything else."""
    data: Any
    """JSON that only that model's protocol understands."""


@dataclass(frozen=True)
class AnsweredCall:
    id: str
    name: str
    arguments: dict[str, Any]
    result: str
    failed: bool = False
    handle: str = ""
    """Such as "r3". `read_result` finds the whole result by it. Empty if it cannot be read again."""
    images: tuple[str, ...] = ()
    """Data URLs of the images that the tool returned."""


@dataclass(frozen=True)
class ModelRound:
    """One response of the model, with the results of its calls."""

    text: str = ""
    calls: tuple[AnsweredCall, ...] = ()
    reasoning: Reasoning | None = None
    phase: str | None = None
    """What the model called its text, if it did: "commentary" or "final_answer"."""


@dataclass(frozen=True)
class Exchange:
    """A person's message, and what the model made of it. A remark that was only overheard has no rounds."""

    text: str
    rounds: tuple[ModelRound, ...] = ()
    images: tuple[str, ...] = ()
    """Data URLs."""
    key: int = 0
    """An id, by which a stored summary names the exchanges that it stands for."""
    stays: bool = False
    """Its text is kept when the oldest exchanges are dropped, as a thread's first message is."""
    shared: Literal["all", "question", "nothing"] = "all"
    """What of it may go into a summary, which everybody in the thread gets."""

    @property
    def messages_shown(self) -> int:
        """How many messages a reader of the chat would count."""
        return 2 if self.rounds else 1


@dataclass(frozen=True)
class Transcript:
    exchanges: tuple[Exchange, ...]
    """The history, and last the turn that is being answered."""
    system: str = ""
    reminder: str = ""
    """Said to the model after the last results."""

    def rounds(self) -> Iterator[ModelRound]:
        return (round_ for exchange in self.exchanges for round_ in exchange.rounds)

    def calls(self) -> Iterator[AnsweredCall]:
        return (call for round_ in self.rounds() for call in round_.calls)

    def inputs(self) -> Iterator[str]:
        """All the text that came from people, documents and tools."""
        yield from (exchange.text for exchange in self.exchanges)
        yield from (call.result for call in self.calls())

    def alternating(self) -> list[Exchange]:
        """The exchanges and the reminder, with one speaker's neighbouring messages joined, as many servers demand."""
        joined: list[Exchange] = []
        unanswered: list[Exchange] = []
        exchanges = (*self.exchanges, *([Exchange(self.reminder)] if self.reminder else []))
        for number, exchange in enumerate(exchanges, 1):
            unanswered.append(exchange)
            if exchange.rounds or number == len(exchanges):
                text = "\n\n".join(each.text for each in unanswered)
                images = tuple(image for each in unanswered for image in each.images)
                joined.append(Exchange(text, _join_rounds(exchange.rounds), images))
                unanswered = []
        return joined


def latest(history: Sequence[Exchange], messages: int) -> list[Exchange]:
    """The last exchanges, as many as fit whole into that many messages."""
    kept: list[Exchange] = []
    for exchange in reversed(history):
        messages -= exchange.messages_shown
        if messages < 0:
            break
        kept.append(exchange)
    return kept[::-1]


def count_messages(history: Sequence[Exchange]) -> int:
    return sum(exchange.messages_shown for exchange in history)


def _join_rounds(rounds: Sequence[ModelRound]) -> tuple[ModelRound, ...]:
    joined: list[ModelRound] = []
    for round_ in rounds:
        if joined and not joined[-1].calls:
            round_ = replace(round_, text=f"{joined.pop().text}\n\n{round_.text}".strip())
        joined.append(round_)
    return tuple(joined)
