"""What a turn's prompt is made from, and how that is kept or cut down."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from ...core.conversation import Citation
from ...store.record import Note, Summary, TurnRecord, Withheld

_TURN_LISTS = ("channel", "thread", "open_requests", "said_since", "firings", "with_files", "with_images")


@dataclass(frozen=True)
class PromptInputs:
    now: float
    channel: list[TurnRecord]
    """What the channel held before the thread, oldest first."""
    thread: list[TurnRecord]
    first_stays: bool
    left_out: int
    """How many of the thread's messages `previous_messages` has cut."""
    summary: Summary | None
    open_requests: list[TurnRecord]
    """The thread's other turns that have begun and not ended."""
    said_since: list[TurnRecord]
    """After a wait, what the thread has got since the question."""
    firings: list[TurnRecord]
    """For a triage, the turns of its alert's earlier threads."""
    firing_count: int
    with_files: list[TurnRecord]
    """The turns whose attached texts are in view, newest first."""
    with_images: list[TurnRecord]
    """Those of `with_files` whose images are in view too."""
    notes: list[Note]
    documents: str
    sources: list[Citation]

    def pinned(self) -> dict[str, Any]:
        """What lets a resumed turn have the same prompt."""
        return self.references() | {"documents": self.documents, "sources": [asdict(each) for each in self.sources]}

    def references(self) -> dict[str, Any]:
        """It outlasts the turn, so it holds no text. Messages and notes are named, so that erasing erases."""
        ids = {name: [record.id for record in getattr(self, name)] for name in _TURN_LISTS}
        return {
            **ids,
            "now": self.now,
            "first_stays": self.first_stays,
            "left_out": self.left_out,
            "firing_count": self.firing_count,
            "summary": self.summary and self.summary.id,
            "notes": [note.id for note in self.notes],
        }


def pinned_ids(pinned: Mapping[str, Any]) -> set[int]:
    return {turn_id for name in _TURN_LISTS for turn_id in pinned[name]}


def unpin(
    pinned: Mapping[str, Any], records: Mapping[int, TurnRecord], summary: Summary | None, notes: list[Note]
) -> PromptInputs:
    """`records` lacks those that have been erased since. `summary` may be one that the turn itself had written."""
    lists = {name: [records[turn_id] for turn_id in pinned[name] if turn_id in records] for name in _TURN_LISTS}
    lists["open_requests"] = [record for record in lists["open_requests"] if not record.ended]
    if summary:
        first = lists["thread"][:1] if pinned["first_stays"] else []
        rest = [record for record in lists["thread"][len(first) :] if record.id not in summary.sources]
        lists |= {"channel": [], "thread": first + rest}
    return PromptInputs(
        now=pinned["now"],
        first_stays=pinned["first_stays"],
        left_out=pinned["left_out"],
        firing_count=pinned["firing_count"],
        summary=summary,
        notes=notes,
        documents=pinned["documents"],
        sources=[Citation(**source) for source in pinned["sources"]],
        **lists,
    )


@dataclass(frozen=True)
class Omission:
    """One guess at which inputs made the provider refuse a request."""

    inputs: PromptInputs
    """What is left."""
    notice: str
    suspects: list[TurnRecord]
    withheld: Withheld
    """What later turns leave out of the suspects, if the guess is right."""


def without_images(inputs: PromptInputs) -> Iterator[Omission]:
    """The newest first, since the older ones have been accepted before."""
    notice = "The model refused an attached image, so I answered without it."
    suspects = [record for record in inputs.with_images if record.attached and record.attached["images"]]
    if suspects:
        yield Omission(replace(inputs, with_images=suspects[1:]), notice, suspects[:1], "images")
    if suspects[1:]:
        yield Omission(replace(inputs, with_images=[]), notice, suspects, "images")


def without_text(inputs: PromptInputs) -> Iterator[Omission]:
    """Each leaves out more than the one before, until only the question is left."""
    inputs = replace(inputs, with_images=[])
    if suspects := [record for record in inputs.with_files if record.attached and record.attached["texts"]]:
        inputs = replace(inputs, with_files=[])
        yield Omission(inputs, "The model refused an attached file, so I answered without it.", suspects[:1], "files")
    if suspects := _since_last_answer(inputs.channel + inputs.thread):
        channel = [record for record in inputs.channel if record not in suspects]
        thread = [record for record in inputs.thread if record not in suspects]
        inputs = replace(inputs, channel=channel, thread=thread, open_requests=[])
        notice = "The model refused one of the messages since my last answer, so I answered without those."
        yield Omission(inputs, notice, suspects, "all")
    has_history = inputs.channel or inputs.thread or inputs.summary or inputs.open_requests or inputs.said_since
    if has_history or inputs.firings or inputs.notes or inputs.documents:
        inputs = replace(inputs, channel=[], thread=[], left_out=0, summary=None, open_requests=[])
        inputs = replace(inputs, said_since=[], firings=[], notes=[], documents="", sources=[])
        notice = "The model refused an earlier message or a document, so I answered without either."
        yield Omission(inputs, notice, [], "all")


def _since_last_answer(history: list[TurnRecord]) -> list[TurnRecord]:
    """No model has accepted these yet."""
    unseen = []
    for record in reversed(history):
        if record.turn and any(round_.text or round_.calls for round_ in record.turn.rounds):
            break
        if record.withheld != "all" and not (record.turn and record.turn.rejected):
            unseen.append(record)
    return unseen
