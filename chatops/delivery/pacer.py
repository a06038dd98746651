"""Decides which of the waiting writes go now, so that all answers live within one rate budget."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from secrets import token_hex

from .ledger import Books, Ledger
from .writer import Limit

BEAT = 0.29
"""Seconds between previews while the budget is ample. Answers that share a limit take turns on this beat."""
AMPLE = 0.36
"""Previews slow down once less than this share of a limit is spare."""
OVERDUE = 5.0
"""Seconds after which a preview is as urgent as first words."""
PATIENCE = 3.0
"""Seconds that finished text waits before another way is tried."""
GLANCE = 0.25
"""The longest time between two looks at a waiting write, since other processes change the ledgers too."""


class Rank(IntEnum):
    FINISHED = 0
    FIRST_WORDS = 1
    PREVIEW = 2


@dataclass(frozen=True, eq=False)
class Claim:
    """A wish to make one write."""

    rank: Rank
    limits: Sequence[Limit]
    since: float
    """When the wait began. For a preview, when the message was last written."""
    reserve: Sequence[Limit] = ()
    """The limits of the write that will finish the message which this one opens."""
    ticket: str = field(default_factory=lambda: token_hex(8))


def decide(claims: Collection[Claim], books: Books, now: float) -> tuple[list[Claim], float]:
    """Books the writes that may go. Returns them, and the seconds until it is worth asking again."""
    previews = Counter(limit for claim in claims if claim.rank is Rank.PREVIEW for limit in claim.limits)
    owed = Counter(limit for claim in claims if claim.rank is not Rank.PREVIEW for limit in claim.limits)
    granted, again = [], GLANCE

    def urgency(claim: Claim) -> tuple[Rank, float]:
        return min(claim.rank, Rank.FIRST_WORDS) if now - claim.since >= OVERDUE else claim.rank, claim.since

    def delay(claim: Claim, limit: Limit) -> float:
        ledger, waited = books[limit], now - claim.since
        if ledger.blocked_until > books.now:
            return ledger.blocked_until - books.now
        if claim.rank is Rank.FINISHED:
            return _until_room(ledger, books.now)
        if claim.rank is Rank.FIRST_WORDS:
            # Where posts and edits share a limit, opening takes two writes, and others still need their one.
            needed = owed[limit] + 1 if limit in claim.reserve and limit in claim.limits else 1
            return 0 if ledger.spare >= needed else GLANCE
        kept_back = 0 if waited >= OVERDUE else owed[limit] + ledger.count // 10
        return previews[limit] * _beat(ledger, books.now) - waited if ledger.spare > kept_back else GLANCE

    for claim in sorted(claims, key=urgency):
        wait = max((delay(claim, limit) for limit in (*claim.reserve, *claim.limits)), default=0)
        if claim.rank is Rank.PREVIEW:
            wait = max(wait, claim.since + BEAT - now)
        if wait > 0:
            again = min(again, wait)
            continue
        books.spend(claim.ticket, claim.limits)
        books.reserve(claim.ticket, claim.reserve)
        if claim.rank is not Rank.PREVIEW:
            owed.subtract(claim.limits)
        granted.append(claim)
    return granted, again


def _until_room(ledger: Ledger, now: float) -> float:
    """For finished text, which may also take what is reserved: it needs the write now, and the holder only later."""
    if ledger.used < ledger.ceiling:
        return 0
    wait = ledger.spent[0] - now if ledger.spent else GLANCE
    # A learnt ceiling is a guess, and a figure by the minute is a floor. Rather than queue behind either, try
    # one write, and one more at a time for each that the platform has taken.
    doubtful = ledger.used < ledger.count or ledger.seconds >= 60
    if doubtful and len(ledger.flying) <= max(len(ledger.spent) - ledger.ceiling, 0):
        surplus = ledger.used - ledger.ceiling
        if surplus < len(ledger.spent) and ledger.spent[surplus] - now > (
            PATIENCE if ledger.used >= ledger.count else 1
        ):
            return 0
    return wait


def _beat(ledger: Ledger, now: float) -> float:
    """As the spare writes run out, the beat nears the pace at which they last until the window gives some back."""
    scarcity = 1 - ledger.spare / (AMPLE * min(ledger.count, ledger.ceiling))
    if scarcity <= 0 or not ledger.spent:
        return BEAT
    lasting = (ledger.spent[0] - now) / (ledger.spare + 1)
    return BEAT + scarcity * max(lasting - BEAT, 0)
