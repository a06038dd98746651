"""The retry loop that every platform shares."""

import asyncio

import pytest

from chatops.platform.pacing.retries import backoff, with_retries
from chatops.platform.pacing.writer import CannotEdit, Declined, Gone, RateLimited, TooLong, Unconfirmed, WriteFailed
from tests.fakes.pacing import in_virtual_time


class Flaky:
    """A call that raises the given errors, and then succeeds."""

    def __init__(self, *errors):
        self.errors = list(errors)
        self.times = []

    async def __call__(self):
        self.times.append(asyncio.get_running_loop().time())
        if self.errors:
            raise self.errors.pop(0)
        return "done"


def test_the_backoff_doubles_up_to_its_limit():
    for failures, most in [(1, 1), (2, 2), (3, 4), (4, 5), (10_000, 5)]:
        assert 0.75 * most <= backoff(failures, first=1, longest=5) <= most


@in_virtual_time
async def test_a_rate_limit_is_waited_out_for_as_long_as_it_asks():
    call = Flaky(RateLimited(7), Unconfirmed("lost"))
    assert await with_retries(call, 10) == "done"
    assert call.times[1] - call.times[0] == pytest.approx(7, abs=0.01)


@in_virtual_time
async def test_retries_end_with_the_time_or_the_attempts():
    for call, options, attempts in [
        (Flaky(RateLimited(11)), {}, 1),
        (Flaky(*[WriteFailed("down")] * 5), {"max_attempts": 3}, 3),
    ]:
        with pytest.raises(WriteFailed):
            await with_retries(call, 10, **options)
        assert len(call.times) == attempts


@in_virtual_time
async def test_a_permanent_error_is_not_retried():
    for kind in (Gone, TooLong, CannotEdit, Declined, ValueError):
        with pytest.raises(kind):
            await with_retries(Flaky(kind("no")), 10)
