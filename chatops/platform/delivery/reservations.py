"""The writes that the pacer holds back, so that a draft's messages can be finished."""

from collections.abc import Sequence

from ..pacing.pacer import Claim, Rank
from ..pacing.writer import Limit
from .clock import now
from .draft import Draft
from .write_scheduler import WriteScheduler


class Reservations:
    def __init__(self, scheduler: WriteScheduler, draft: Draft) -> None:
        self._scheduler = scheduler
        self._draft = draft
        self._edits: dict[str, Claim] = {}
        """By message id."""
        self._stop: Claim | None = None
        """For the open message's stream."""

    @property
    def current(self) -> Claim | None:
        """The claim that holds back the open message's last write."""
        if self._draft.open is None:
            return None
        return self._stop or self._edits.get(self._draft.open.id)

    def keep(self, claim: Claim) -> None:
        """For the claim of the write that has just opened a message."""
        message = self._draft.open
        assert message
        if message.streaming:
            self._stop = claim
        else:
            self._edits[message.id] = claim

    async def reserve_edit(self, message_id: str, limits: Sequence[Limit]) -> None:
        """If one is spare. It is for a stream, which may have to give way to edits at any word."""
        claim = Claim(Rank.FIRST_WORDS, (), now(), reserve=limits, patience=0)
        if await self._scheduler.ask(claim):
            self._edits[message_id] = claim
            self._scheduler.set_resting(claim, True)

    def catch_up(self) -> None:
        """Gives back what the draft no longer needs."""
        draft = self._draft
        if not (draft.open and draft.open.streaming):
            self._release_stop()
        if draft.native:  # Until its end, it may give up streaming and rewrite all its messages.
            return
        for message_id in list(self._edits):
            if not draft.will_write_to(message_id):
                self._scheduler.release(self._edits.pop(message_id))
        if claim := self.current:
            self._scheduler.set_resting(claim, draft.has_status)

    def release_all(self) -> None:
        self._release_stop()
        for claim in self._edits.values():
            self._scheduler.release(claim)
        self._edits.clear()

    def _release_stop(self) -> None:
        if self._stop:
            self._scheduler.release(self._stop)
            self._stop = None
