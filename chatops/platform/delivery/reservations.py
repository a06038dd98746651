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
        self._edit_for_next_stream: Claim | None = None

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
        if self._edit_for_next_stream:
            self._stop = claim
            self._edits[message.id] = self._edit_for_next_stream
            self._edit_for_next_stream = None
        else:
            self._edits[message.id] = claim

    def reserve_edit(self, limits: Sequence[Limit]) -> None:
        """Call it before a stream starts, since that may have to give way to edits at any word."""
        claim = Claim(Rank.FIRST_WORDS, (), now(), reserve=limits)
        self._scheduler.reserve(claim)
        self._scheduler.set_resting(claim, True)
        self._edit_for_next_stream = claim

    def catch_up(self) -> None:
        """Gives back what the draft no longer needs."""
        draft = self._draft
        if not (draft.open and draft.open.streaming):
            self._release_stream()
        if draft.is_streamed:  # Until its end, it may give up streaming and rewrite all its messages.
            return
        for message_id in list(self._edits):
            if not draft.will_write_to(message_id):
                self._scheduler.release(self._edits.pop(message_id))
        if claim := self.current:
            self._scheduler.set_resting(claim, draft.text.has_status)

    def release_all(self) -> None:
        self._release_stream()
        for claim in self._edits.values():
            self._scheduler.release(claim)
        self._edits.clear()

    def _release_stream(self) -> None:
        """For one that has stopped, or that failed to start."""
        for claim in (self._stop, self._edit_for_next_stream):
            if claim:
                self._scheduler.release(claim)
        self._stop = None
        self._edit_for_next_stream = None
