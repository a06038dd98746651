"""Decides which of the waiting writes go now, so that all answers live within one rate budget."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from secrets import token_hex

from .rate_window import RateWindow, RateWindows
from .writer import Limit

PREVIEW_INTERVAL = 0.29
"""Seconds between previews while the budget is ample. Answers that share a limit take turns at this interval."""
_BRISK_SECONDS = 3.0
"""Where there is a second budget to borrow, previews are brisk for a message's first seconds, when its reader waits."""
_BRISK_INTERVAL = 0.16
"""Seconds between the brisk previews of a lone answer."""
_BRISK_SHARED_INTERVAL = 0.75
"""The same for answers that share a limit, however many they are."""
_BRISK_LEAVE = 0.2
"""Previews are brisk only while more than this share of a limit is spare."""
_BORROW_BELOW = 0.4
"""A new answer borrows the second budget if the open answers will leave it less than this share of the first."""
_SHARE_PER_ANSWER = 0.15
"""The share of a limit that an open answer is expected to spend."""
PATIENCE = 3.0
"""Seconds that finished text waits before another way is tried."""
_AMPLE_SHARE = 0.36
"""Previews slow down once less than this share of a limit is spare, or twice that where answers take turns."""
_STEPS_LEAVE = 0.6
"""Steps wait while less than this share of a limit is spare."""
_AFTER_WAIT_LEAVE = 0.2
"""The share of a limit that answers after a wait leave to people who are asking."""
_FIRST_PREVIEW_WITHIN = 1.5
"""The most seconds for which a message is left at its first word or two in order to save writes."""
_OVERDUE = 5.0
"""Seconds after which a preview is as urgent as first words, and an open message counts as a long answer."""
_STEPS_INTERVAL = 1.0
"""The least seconds between two writes that only show a turn's steps."""
_POLL_INTERVAL = 0.25
"""The most seconds between two looks at a waiting write, since other processes change the windows too."""


class Rank(IntEnum):
    FINISHED = 0
    FIRST_WORDS = 1
    PREVIEW = 2
    AFTER_WAIT = 3
    """Finished text of a turn that has waited. Many may be due at once, such as reminders for nine o'clock."""
    STEPS = 4


@dataclass(frozen=True, eq=False)
class Claim:
    """A request to make one write."""

    rank: Rank
    limits: Sequence[Limit]
    since: float
    """When the wait began. For a preview or steps, when the message was last written."""
    reserve: Sequence[Limit] = ()
    """The limits of the write that will finish the message which this one opens."""
    patience: float = math.inf
    """The claim is turned down as soon as it is clear that it would wait for more seconds than this."""
    first_preview: bool = False
    stopped_by: Sequence[Limit] = ()
    """For an append: the limits of its stream's stop. Their reservations count the streams of all processes."""
    brisk_since: float = -math.inf
    """For a preview: when its message was opened, if the platform has a second budget."""
    instead_of: Sequence[Limit] = ()
    """The claim borrows a second budget, so it is turned down unless one of these limits is worth sparing."""
    ticket: str = field(default_factory=lambda: token_hex(8))
    """Its name in the windows, which other processes share."""


def decide(
    claims: Collection[Claim],
    windows: RateWindows,
    now: float,
    reservations: Collection[Claim] = (),
    resting: Collection[Claim] = (),
) -> tuple[dict[Claim, bool], float]:
    """Grants the writes that may go, and counts them in the windows.

    Returns the claims that are granted (True) or turned down (False), and the seconds until the others are worth
    another look. `reservations` are the claims granted earlier whose messages are still open, and `resting` those of
    them that need no previews from what they reserved. `now` is on the clock of the claims, which need not be that of
    the windows.
    """
    demand = _Demand(claims, reservations, resting, windows, now)
    verdicts = {}
    next_look = _POLL_INTERVAL
    for claim in sorted(claims, key=demand.urgency):
        wait = demand.wait(claim)
        if wait <= 0:
            verdicts[claim] = True
            demand.grant(claim)
        elif now + wait > claim.since + claim.patience:
            verdicts[claim] = False
        else:
            next_look = min(next_look, wait)
    return verdicts, next_look


class _Demand:
    """What is asked of each limit at one moment, and what follows from that for one claim."""

    def __init__(
        self,
        claims: Collection[Claim],
        reservations: Collection[Claim],
        resting: Collection[Claim],
        windows: RateWindows,
        now: float,
    ) -> None:
        self._windows = windows
        self._now = now
        self._previews = Counter(limit for claim in claims if claim.rank is Rank.PREVIEW for limit in claim.limits)
        self._urgent = Counter(limit for claim in claims if claim.rank < Rank.PREVIEW for limit in claim.limits)
        self._borrowers = Counter(limit for claim in claims for limit in claim.instead_of)
        self._resting = Counter(limit for claim in resting for limit in claim.reserve)
        writing = (claim for claim in reservations if claim not in resting)
        self._long_answers = Counter(
            limit for claim in writing if now - claim.since >= _OVERDUE for limit in claim.reserve
        )

    def urgency(self, claim: Claim) -> tuple[Rank, float]:
        if claim.rank is Rank.PREVIEW and self._now - claim.since >= _OVERDUE:
            return Rank.FIRST_WORDS, claim.since
        return claim.rank, claim.since

    def wait(self, claim: Claim) -> float:
        """The seconds that the claim must wait at least. Zero or less means that it may go."""
        if claim.instead_of and not any(map(self._is_worth_sparing, claim.instead_of)):
            return math.inf
        wait = 0.0
        for limit in (*claim.reserve, *claim.limits):
            wait = max(wait, self._wait_for(claim, limit))
            if wait >= _POLL_INTERVAL and claim.patience == math.inf:  # A longer wait would change nothing.
                return wait
        if claim.rank is Rank.PREVIEW:
            interval = _BRISK_INTERVAL if self._is_brisk(claim) else PREVIEW_INTERVAL
            return max(wait, claim.since + interval - self._now)
        if claim.rank is Rank.STEPS:
            return max(wait, claim.since + _STEPS_INTERVAL - self._now)
        return wait

    def grant(self, claim: Claim) -> None:
        self._windows.spend(claim.ticket, claim.limits)
        self._windows.reserve(claim.ticket, claim.reserve)
        if claim.rank < Rank.PREVIEW:
            self._urgent.subtract(claim.limits)

    def _is_worth_sparing(self, limit: Limit) -> bool:
        """It is blocked, or it is running out but still has the one write that a borrower may need to finish."""
        window = self._windows[limit]
        others = len(window.reserved) + self._borrowers[limit] - 1
        is_blocked = window.blocked_until > self._windows.now
        return is_blocked or 0 < window.spare < (_BORROW_BELOW + others * _SHARE_PER_ANSWER) * window.capacity

    def _writers(self, limit: Limit) -> int:
        """How many open messages want previews, of those that this limit is to finish."""
        return len(self._windows[limit].reserved) - self._resting[limit]

    def _is_brisk(self, claim: Claim) -> bool:
        return self._now - claim.brisk_since < _BRISK_SECONDS

    def _wait_for(self, claim: Claim, limit: Limit) -> float:
        window = self._windows[limit]
        window_now = self._windows.now
        if window.blocked_until > window_now:
            return window.blocked_until - window_now
        if claim.rank is Rank.FINISHED:
            return _wait_for_finished_text(window, window_now)
        if claim.rank is Rank.STEPS:
            return self._wait_for_steps(claim, limit, window)
        if _usable(window) <= self._kept_for_others(claim, limit, window):
            if not window.spent:
                return _POLL_INTERVAL
            return min(window.spent[0] - window_now, _POLL_INTERVAL)
        if claim.rank in (Rank.FIRST_WORDS, Rank.AFTER_WAIT):
            return 0
        return self._wait_for_preview(claim, limit, window)

    def _kept_for_others(self, claim: Claim, limit: Limit, window: RateWindow) -> int:
        """How many spare writes this claim must leave. The last tenth is for first words, cards and long answers."""
        last_tenth = window.count // 10
        if claim.rank is Rank.AFTER_WAIT:
            return int(_AFTER_WAIT_LEAVE * window.capacity)
        if claim.rank is Rank.PREVIEW:
            is_overdue = self._now - claim.since >= _OVERDUE
            return 0 if is_overdue else self._urgent[limit] + last_tenth
        kept = 0
        if limit in claim.reserve and not _is_short(window):
            if limit in claim.limits:  # Posts and edits share it: opening takes two writes, and the others need one.
                kept += self._urgent[limit]
            if limit in self._long_answers:
                kept += last_tenth
        return kept

    def _wait_for_steps(self, claim: Claim, limit: Limit, window: RateWindow) -> float:
        """Steps go only while words would not notice. As they near that point they slow down, so as not to stall."""
        floor = _STEPS_LEAVE * window.capacity
        if self._urgent[limit] or window.spare < floor:
            return _POLL_INTERVAL
        if window.spare > (floor + window.capacity) / 2:
            return 0
        return claim.since + window.seconds / (window.capacity - floor) - self._now

    def _wait_for_preview(self, claim: Claim, limit: Limit, window: RateWindow) -> float:
        waited = self._now - claim.since
        if waited >= _OVERDUE and self._long_answers[limit]:
            sharers = self._long_answers[limit]
        else:
            sharers = max(self._previews[limit], *map(self._writers, (limit, *claim.stopped_by)))
        if _is_short(window):
            interval = sharers * _even_interval(window)
        elif self._is_brisk(claim) and _allows_brisk(window):
            interval = _BRISK_INTERVAL if sharers == 1 else _BRISK_SHARED_INTERVAL
        else:
            interval = sharers * _thrifty_interval(window, sharers, self._windows.now)
        if claim.first_preview:
            interval = min(interval, _FIRST_PREVIEW_WITHIN)
        return interval - waited


def _is_short(window: RateWindow) -> bool:
    """Even when it is full, it has room again before finished text loses patience."""
    return window.seconds < PATIENCE


def _allows_brisk(window: RateWindow) -> bool:
    """It is not nearly spent, and no other answer needs it for its last write."""
    return window.spare > _BRISK_LEAVE * window.capacity and len(window.reserved) <= 1


def _usable(window: RateWindow) -> int:
    """The writes open to first words and previews. In a short window, only a part of the reservations is held back."""
    if not _is_short(window):
        return window.spare
    held_back = min(len(window.reserved) // 2, window.count // 4)
    return window.spare + len(window.reserved) - held_back


def _wait_for_finished_text(window: RateWindow, now: float) -> float:
    """Finished text may also take what is reserved: it needs the write now, and the holder only later."""
    excess = window.used - window.ceiling
    if excess < 0:
        return 0
    wait = window.spent[excess] - now if excess < len(window.spent) else window.seconds
    # A learnt ceiling is a guess, and platforms document their limits by the minute as minimums.
    may_take_more = window.used < window.count or window.seconds >= 60
    if wait > PATIENCE and may_take_more:
        # Rather than queue for long, try one write, then one more at a time for each that the platform has taken.
        taken_beyond = max(len(window.spent) - window.ceiling, 0)
        return 0 if len(window.flying) <= taken_beyond else _POLL_INTERVAL
    return wait


def _even_interval(window: RateWindow) -> float:
    """Spreads the writes over the window, where a burst would show as a stall a moment later."""
    return 1.05 * window.seconds / window.capacity


def _thrifty_interval(window: RateWindow, sharers: int, now: float) -> float:
    """As the spare writes run out, this nears the interval at which they last until the window gives some back."""
    ample = _AMPLE_SHARE * min(sharers, 2) * window.capacity
    scarcity = 1 - window.spare / ample
    if scarcity <= 0 or not window.spent:
        return PREVIEW_INTERVAL
    lasting_interval = (window.spent[0] - now) / (window.spare + 1)
    return PREVIEW_INTERVAL + scarcity * max(lasting_interval - PREVIEW_INTERVAL, 0)
