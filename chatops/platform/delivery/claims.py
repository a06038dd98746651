"""What each of a draft's writes asks of the pacer."""

import math
from dataclasses import dataclass

from ..pacing.pacer import PATIENCE, Claim, Rank
from .clock import now
from .destination import Destination
from .draft import Draft, Write
from .reservations import Reservations


@dataclass
class WriteTimes:
    written_at: float
    """When the last write was sent."""
    opened_at: float
    """When the open message's first write was sent."""
    due_at: float | None = None
    """Since when text that completes a message has been waiting."""


class Claims:
    def __init__(self, draft: Draft, destination: Destination, reservations: Reservations, times: WriteTimes) -> None:
        self._draft = draft
        self._destination = destination
        self._limits = destination.limits
        self._reservations = reservations
        self._times = times

    def for_write(self, write: Write) -> Claim:
        if write.kind == "start":
            return self._for_stream_start()
        if write.last:
            return self._for_finished_text(write)
        if self._draft.changes_only_status(write):
            return self._for_steps(write)
        if reservation := self._reservations.current:
            return self._for_preview(write, reservation)
        return Claim(Rank.FIRST_WORDS, self._limits(write.kind), self._times.written_at, reserve=self._limits("edit"))

    def _for_stream_start(self) -> Claim:
        stream = self._destination.stream
        assert stream
        begins_to_borrow = not (stream.preferred or self._draft.ids)
        return Claim(
            Rank.FIRST_WORDS,
            self._limits("start"),
            self._times.written_at,
            reserve=self._limits("stop"),
            patience=0,
            instead_of=self._limits("edit") if begins_to_borrow else (),
        )

    def _for_finished_text(self, write: Write) -> Claim:
        limits = self._limits(write.kind)
        self._times.due_at = self._times.due_at or now()
        # Falling back to a new message is no help if a post has to wait for the same limits.
        post_is_no_quicker = set(limits) <= set(self._limits("post"))
        patience = math.inf if post_is_no_quicker else PATIENCE
        rank = Rank.AFTER_WAIT if self._destination.after_wait and write.kind == "post" else Rank.FINISHED
        return Claim(rank, limits, self._times.due_at, patience=patience)

    def _for_steps(self, write: Write) -> Claim:
        since = self._times.written_at if self._draft.open else -math.inf
        reserve = () if self._reservations.current else self._limits("edit")
        return Claim(Rank.STEPS, self._limits(write.kind), since, reserve=reserve)

    def _for_preview(self, write: Write, reservation: Claim) -> Claim:
        times = self._times
        has_no_words = self._draft.open is not None and not self._draft.open.words
        return Claim(
            Rank.PREVIEW,
            self._limits(write.kind),
            times.written_at,
            first_preview=has_no_words or times.written_at == times.opened_at,
            stopped_by=reservation.reserve if write.kind == "append" else (),
            brisk_since=times.opened_at if self._destination.stream else -math.inf,
        )
