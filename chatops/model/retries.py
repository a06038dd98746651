"""Decides whether a failed request is made again, and when."""

import random
from dataclasses import dataclass

from .faults import Fault, FaultKind

_FIRST_BACKOFF = 0.25
_LONGEST_BACKOFF = 4
_FEW_ATTEMPTS = 3


@dataclass(frozen=True)
class RetryPolicy:
    seconds: float
    """How long an overload is waited out."""
    longest_retry_after: float
    is_last_resort: bool
    """No other model would take over."""

    def delay(self, fault: Fault, failures: int, elapsed: float) -> float | None:
        """The seconds until the next attempt, or None to give up. `elapsed` counts from the first attempt's start."""
        # The jitter keeps answers that failed together from coming back together.
        backoff: float = min(_FIRST_BACKOFF * 2 ** (failures - 1), _LONGEST_BACKOFF) * random.uniform(0.75, 1)
        if not fault.kind.is_transient or fault.retry_after > self.longest_retry_after:
            return None
        if failures == 1:
            return max(fault.retry_after, backoff)
        if fault.kind is FaultKind.SILENT:
            return None
        time_left = self.seconds - elapsed
        if fault.retry_after > 0:
            may_wait = fault.retry_after < time_left or (self.is_last_resort and failures < _FEW_ATTEMPTS)
            return max(fault.retry_after, backoff) if may_wait else None
        if time_left < _FIRST_BACKOFF or (fault.kind is FaultKind.BROKEN and failures >= _FEW_ATTEMPTS):
            return None
        return min(backoff, time_left)


NO_FALLBACK = RetryPolicy(seconds=12, longest_retry_after=20, is_last_resort=True)
# A model and its fallback share that time.
BEFORE_FALLBACK = RetryPolicy(seconds=6, longest_retry_after=10, is_last_resort=False)
AS_FALLBACK = RetryPolicy(seconds=6, longest_retry_after=20, is_last_resort=True)
JUST_FAILED = RetryPolicy(seconds=0, longest_retry_after=1, is_last_resort=False)
