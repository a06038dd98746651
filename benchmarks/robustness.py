"""The pacer under limits other than those it was told of, in virtual time, beside a timer per answer."""

import asyncio
import logging

from tests.fakes.pacing import LOADS, PLATFORMS, Rules, Timers, fixed_window, run, token_bucket

from .report import cell, table, verdict

_BURSTS = ("team", "incident")
_CONDITIONS = [
    ("Slack as documented", ("lone", *_BURSTS), {}),
    ("token buckets", _BURSTS, {"rules": Rules(limiter=token_bucket)}),
    ("fixed windows", _BURSTS, {"rules": Rules(limiter=fixed_window)}),
    ("double the limits", _BURSTS, {"rules": Rules(generosity=2)}),
    ("half the limits", _BURSTS, {"rules": Rules(generosity=0.5)}),
    ("two replicas", _BURSTS, {"processes": 2}),
    ("two unaware processes", _BURSTS, {"processes": 2, "share_budget": False}),
    ("300 ms of latency", ("lone", *_BURSTS), {"rules": Rules(latency=0.3)}),
    ("an address in every answer", ("lone", *_BURSTS), {"address_at": 60}),
    ("10 to 3,000 words", ("mixed",), {}),
    ("ten minutes", ("steady",), {}),
    *((name, ("lone", *_BURSTS), {"rules": rules}) for name, rules in PLATFORMS.items() if name != "slack"),
]
_COLUMNS = {
    "first_words": "first words, s",
    "mean_lag": "mean word lag, s",
    "last_word": "worst last word, s",
    "longest_gap": "worst word, s",
    "refused": "429s",
    "writes_per_answer": "writes per answer",
}


def _row(condition, load, options):
    ours, timers = run(LOADS[load], **options), run(LOADS[load], bot=Timers, **options)
    row = {"condition": condition, "load": load, "whole": f"{ours.whole} of {ours.answers}"}
    row |= {name: f"{cell(getattr(ours, key))} / {cell(getattr(timers, key))}" for key, name in _COLUMNS.items()}
    return row | {"whole, and no more lag": verdict(ours.whole == ours.answers and ours.mean_lag <= timers.mean_lag)}


async def pacer():
    logging.getLogger("chatops.platform.delivery").setLevel(logging.ERROR)  # the table counts the 429s
    # In a thread, because each run has an event loop of its own.
    rows = [
        await asyncio.to_thread(_row, name, load, options) for name, loads, options in _CONDITIONS for load in loads
    ]
    return table("The pacer / a timer per answer", rows)
