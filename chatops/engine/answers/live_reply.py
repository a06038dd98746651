"""A platform's reply, tied to its stored turn: what it posts and learns is saved as it goes."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from ...core.answer import Answer
from ...core.conversation import Ending, Place, Step
from ...platform.contract import Adapter, OutgoingReply, PostedMessages
from ...store.database import StoreError
from ...store.record import FinalText, TurnRecord
from ...store.turn_store import Extras, TurnStore
from ..events.quotes import own_words

_ANSWER_DUE = "answer_due"


class _HeldReply(OutgoingReply):
    """Shows nothing. `LiveReply.show_held` sends the text later, if at all."""

    def add(self, piece: str) -> None:
        pass

    async def finish(self, ending: Ending) -> None:
        pass

    async def abandon(self) -> None:
        pass


class LiveReply:
    def __init__(self, store: TurnStore, adapter: Adapter, record: TurnRecord, on_lost: Callable[[], None]) -> None:
        """`on_lost` is called if nobody can read the reply."""
        self._store = store
        self._adapter = adapter
        self._turn_id = record.id
        self._on_lost = on_lost
        self.unrecorded_posts: set[str] = set()
        """Those that a failing database has not taken yet."""
        self.open(record)

    def open(self, record: TurnRecord) -> None:
        """Begins at the record's place. After a wait nothing is shown until `show_held`, as it may only wait again."""
        self.place = stored_place(self._store, record)
        self.is_held = record.has_woken
        self.outgoing = _HeldReply() if self.is_held else self._open_outgoing(record, self.place)
        self._pieces: list[str] = []
        self._answer_start = 0
        self._text_elsewhere = 0
        """How much of the answer went to an earlier place."""

    def show_held(self, record: TurnRecord, final_text: FinalText, notifies: bool) -> Ending:
        """Gives the platform all that was held back at once."""
        place = replace(self.place, notify=record.user) if notifies and not self.place.direct else self.place
        self.outgoing = self._open_outgoing(record, place)
        return replay(final_text, self.outgoing)

    def _open_outgoing(self, record: TurnRecord, place: Place) -> OutgoingReply:
        """It goes on in the messages that the record has there."""
        self._is_marked_posting = record.posting
        self._known_messages = set(record.posted or ())
        self._unconfirmed_posts = 0
        is_half_written = record.posted and not self.place.address.get(_ANSWER_DUE)
        posted = PostedMessages(
            record.posted or (),
            self._save_posts,
            self._on_lost,
            self._before_post,
            resumed=record.turn is not None,
            age=0 if is_half_written else time.time() - record.received,
            record_answer_due=self._save_answer_due,
            after_wait=self.is_held,
        )
        return self._adapter.reply(place, posted)

    def add(self, piece: str) -> None:
        self._pieces.append(piece)
        self.outgoing.add(piece)

    def rewrite(self, answer_so_far: str) -> None:
        self._pieces = [answer_so_far[self._text_elsewhere :]]
        self.outgoing.rewrite(self._pieces[0])

    def steps(self, steps: Sequence[Step], progress: str = "") -> None:
        self._answer_start = sum(map(len, self._pieces))
        self.outgoing.steps(steps, progress)

    def move(self, record: TurnRecord) -> None:
        """Goes on at the record's new place. The reply at the old one must be finished."""
        written = sum(map(len, self._pieces))
        self.open(record)
        self._text_elsewhere = written

    def final_text(self, ending: Ending) -> FinalText:
        return FinalText(
            "".join(self._pieces),
            tuple(ending.answer.notices),
            tuple(ending.sources),
            steps=tuple(ending.steps),
            answer_start=self._answer_start,
            asks=ending.asks,
            choices=ending.choices,
            answer_id=ending.answer_id,
        )

    async def _before_post(self) -> None:
        self._unconfirmed_posts += 1
        if not self._is_marked_posting:
            self._is_marked_posting = True
            await self._save(lambda record: replace(record, posting=True))

    async def _save_answer_due(self, is_due: bool) -> None:
        if is_due != bool(self.place.address.get(_ANSWER_DUE)):
            await self.place.remember(**{_ANSWER_DUE: "yes" if is_due else ""})

    async def _save_posts(self, messages: Sequence[str]) -> None:
        posted = list(messages)
        newly_confirmed = set(posted) - self._known_messages
        self._unconfirmed_posts = max(0, self._unconfirmed_posts - len(newly_confirmed))
        self._known_messages.update(posted)
        posting = self._unconfirmed_posts > 0
        self._is_marked_posting = posting
        self.unrecorded_posts.update(posted)
        if await self._save(lambda record: replace(record, posted=posted, posting=posting), posted):
            self.unrecorded_posts.difference_update(posted)

    async def _save(self, change: Callable[[TurnRecord], TurnRecord], posts: Sequence[str] = ()) -> bool:
        """False if the database fails. The answer goes on, since it matters more than its recovery."""

        def if_due(record: TurnRecord) -> TurnRecord:
            return change(record) if record.is_due else record

        try:
            await self._store.change(self._turn_id, if_due, Extras(posts=posts))
        except StoreError:
            return False
        return True


def stored_place(store: TurnStore, record: TurnRecord) -> Place:
    """The record's place. What an adapter remembers in it is saved with the turn."""

    async def save_address(values: dict[str, str]) -> None:
        def save(stored: TurnRecord) -> TurnRecord | None:
            is_same_place = stored.moved == record.moved
            if stored.is_settled or not is_same_place:
                return None
            return replace(stored, address=(stored.address or {}) | values)

        with suppress(StoreError):  # the answer matters more than its recovery
            await store.change(record.id, save)

    question = record.text if record.kind == "ask" else ""
    if record.forwards:  # a copy of the quoted message would outlast its deletion
        question = own_words(question)
    return replace(record.place, save_address=save_address, turn=str(record.id), question=question)


def replay(final_text: FinalText, reply: OutgoingReply) -> Ending:
    """Gives the reply a stored text as it first came, so that a late answer is told from what preceded it."""
    reply.add(final_text.text[: final_text.answer_start])
    if final_text.steps:
        reply.steps(final_text.steps)
    reply.add(final_text.text[final_text.answer_start :])
    answer = Answer(text=final_text.text, notices=list(final_text.notices))
    return Ending(
        answer,
        list(final_text.sources),
        steps=list(final_text.steps),
        asks=final_text.asks,
        choices=final_text.choices,
        answer_id=final_text.answer_id,
    )
