"""Queues a platform's writes for the pacer, sends them, and tells the budget how they went."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from ...core.tasks import Tasks
from ..pacing.budget import Budget
from ..pacing.pacer import Claim, Rank, decide
from ..pacing.rate_window import LEASE, RateWindows
from ..pacing.retries import retry, with_retries
from ..pacing.writer import Limit, RateLimited, Unconfirmed, WriteFailed
from .clock import Wakeup, now
from .outage import MESSAGE_PATIENCE, FailureStreak, FirstAttempts

log = logging.getLogger(__name__)
T = TypeVar("T")

_WRITE_TIMEOUT = 60.0
"""Seconds after which an attempt is given up, should the platform's own client wait longer."""
_LONG_QUEUE = 20
"""With more claims waiting than this, the scheduler saves CPU time at some cost in latency."""


class _Update(NamedTuple):
    """A change that the budget has yet to get."""

    limits: Sequence[Limit]
    apply: Callable[[RateWindows], None]


class WriteScheduler:
    def __init__(self, budget: Budget) -> None:
        self.rate_limited = 0
        """How many writes have been refused with a 429."""
        self.posts_get_ids = True
        """Whether the platform gave the id of the last post."""
        self.first_attempts = FirstAttempts()
        self._budget = budget
        self._waiting: dict[Claim, asyncio.Future[bool]] = {}
        self._reservations: set[Claim] = set()
        """The granted claims that still hold a write back for later."""
        self._resting: set[Claim] = set()
        self._updates: list[_Update] = []
        """They go with the next pass, so that a pass is one transaction."""
        self._wakeup = Wakeup()
        self._tasks = Tasks()
        self._pacing: asyncio.Task[None] | None = None

    @property
    def batch_seconds(self) -> float:
        """For how long a queued answer may collect its model's output. The longer the queue, the less a lag shows."""
        if len(self._waiting) <= _LONG_QUEUE:
            return 0
        return min(len(self._waiting) / 150, 0.3)

    def ask(self, claim: Claim) -> asyncio.Future[bool]:
        """Whether the pacer grants the claim. One that is granted, or still waits, must go to `send` or `withdraw`."""
        verdict: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._waiting[claim] = verdict
        self._wake()
        return verdict

    def withdraw(self, claim: Claim) -> None:
        self._waiting.pop(claim, None)
        self._update(claim.limits, lambda windows: windows.refund(claim.ticket, claim.limits))
        self.release(claim)

    def reserve(self, claim: Claim) -> None:
        """Holds a write back without asking the pacer."""
        self._reservations.add(claim)
        self._wake()

    def release(self, claim: Claim) -> None:
        """Gives back what the claim reserved."""
        self._reservations.discard(claim)
        self._resting.discard(claim)
        self._update(claim.reserve, lambda windows: windows.release(claim.ticket, claim.reserve))

    def set_resting(self, reservation: Claim, is_resting: bool) -> None:
        """While its message shows steps or is a native stream, others need not leave it a share of the edits."""
        if is_resting:
            self._resting.add(reservation)
        else:
            self._resting.discard(reservation)

    async def send(self, claim: Claim, write: Callable[[], Awaitable[T]], *, learn: bool = True) -> T:
        """Makes one attempt at a granted write. `learn` is false where a 429 says nothing about the claim's limits."""
        blocked_for = None
        try:
            async with asyncio.timeout(_WRITE_TIMEOUT):
                return await write()
        except TimeoutError:
            raise Unconfirmed("The platform did not answer in time.") from None
        except RateLimited as error:
            self.rate_limited += 1
            if learn:
                blocked_for = error.retry_after or 1.0
            raise
        finally:
            if blocked_for is None:
                self._update(claim.limits, lambda windows: windows.confirm(claim.ticket, claim.limits))
            else:
                self._update(claim.limits, lambda windows: windows.refuse(claim.ticket, claim.limits, blocked_for))

    async def send_if_room(
        self, limits: Sequence[Limit], write: Callable[[], Awaitable[object]], *, learn: bool = True
    ) -> bool:
        """Makes one attempt at a write that is not worth waiting for. False if the budget has no room for it."""
        claim = Claim(Rank.FIRST_WORDS, limits, now(), patience=0)
        if is_granted := await self.ask(claim):
            await self.send(claim, write, learn=learn)
        return is_granted

    async def deliver(
        self,
        limits: Sequence[Limit],
        write: Callable[[], Awaitable[T]],
        patience: float = MESSAGE_PATIENCE,
        *,
        learn: bool = True,
    ) -> T:
        """Makes a write that must not be lost, and waits out any outage for it.

        `patience` is for how many seconds it may keep failing while the platform takes other writes.
        """
        since = now()
        sent_at = since
        failures = FailureStreak(self.first_attempts, patience)

        async def attempt() -> T:
            nonlocal sent_at
            claim = await self._wait_for_turn(limits, since)
            sent_at = now()
            return await self.send(claim, write, learn=learn)

        def pause_after(error: WriteFailed) -> float | None:
            retry_at = failures.failed(error, sent_at, now())
            return None if failures.is_hopeless(now()) else retry_at - now()

        result = await retry(attempt, pause_after)
        failures.succeeded()
        return result

    async def with_retries(
        self,
        limits: Sequence[Limit],
        request: Callable[[], Awaitable[T]],
        seconds: float = MESSAGE_PATIENCE,
        *,
        learn: bool = True,
    ) -> T:
        """Makes a request that is of no use much later, such as a look-up. It is retried for so many seconds."""
        since = now()

        async def attempt() -> T:
            claim = await self._wait_for_turn(limits, since)
            return await self.send(claim, request, learn=learn)

        return await with_retries(attempt, seconds)

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Runs the work until it ends or the scheduler closes. A failed write matters only to those who await it."""
        task = self._tasks.start(work)
        task.add_done_callback(_log_failure)
        return task

    async def close(self) -> None:
        await self._tasks.cancel()
        for verdict in self._waiting.values():
            verdict.cancel()
        self._waiting.clear()
        if self._updates:
            with suppress(Exception):  # The leases run out anyway.
                await asyncio.wait_for(self._run_pass(), 1)

    async def _wait_for_turn(self, limits: Sequence[Limit], since: float) -> Claim:
        """Returns a granted claim, at the rank of finished answers."""
        claim = Claim(Rank.FINISHED, limits, since)
        try:
            await self.ask(claim)
        except asyncio.CancelledError:
            self.withdraw(claim)
            raise
        return claim

    def _update(self, limits: Sequence[Limit], apply: Callable[[RateWindows], None]) -> None:
        if limits:
            self._updates.append(_Update(limits, apply))
            self._wake()

    def _wake(self) -> None:
        self._wakeup.notify()
        if self._pacing is None or self._pacing.done():
            self._pacing = self.spawn(self._pace())

    async def _pace(self) -> None:
        while self._waiting or self._updates or self._reservations:
            self._wakeup.clear()
            try:
                next_pass_in = await self._run_pass()
            except Exception as error:
                log.warning("The rate budget cannot be reached: %r", error)
                await asyncio.sleep(1)
                continue
            deadline = now() + max(next_pass_in, 0.002)
            if len(self._waiting) > _LONG_QUEUE:  # A pass looks at every claim, so a long queue gets fewer passes.
                await asyncio.sleep(min(len(self._waiting) / 1000, 0.1))
            await self._wakeup.wait(deadline)

    async def _run_pass(self) -> float:
        """Updates the budget and asks the pacer, in one transaction. Returns the seconds until the next pass."""
        claims = list(self._waiting)
        reservations = list(self._reservations)
        updates = list(self._updates)
        limits = chain(
            (limit for claim in claims + reservations for limit in (*claim.limits, *claim.reserve)),
            (limit for update in updates for limit in update.limits),
        )
        async with self._budget.open(limits) as windows:
            for claim in reservations:
                windows.reserve(claim.ticket, claim.reserve)  # renews the lease
            for update in updates:
                update.apply(windows)
            verdicts, next_pass_in = decide(claims, windows, now(), reservations, self._resting)
        del self._updates[: len(updates)]
        for claim, granted in verdicts.items():
            self._answer(claim, granted)
        return next_pass_in if self._waiting else LEASE / 4

    def _answer(self, claim: Claim, granted: bool) -> None:
        verdict = self._waiting.pop(claim, None)
        if verdict is None or verdict.done():  # It was withdrawn or cancelled during the pass.
            return
        verdict.set_result(granted)
        if granted and claim.reserve:
            self._reservations.add(claim)


def _log_failure(task: asyncio.Task[Any]) -> None:
    error = None if task.cancelled() else task.exception()
    if error and not isinstance(error, WriteFailed):
        log.error("Delivery failed: %r", error)
