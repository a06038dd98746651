"""What a turn costs through each interface: small, large, and a thousand at once."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from statistics import median

from tests.fakes.discord import FakeDiscord
from tests.fakes.server import until
from tests.fakes.teams import FakeTeams

from .library import HARD_SHAPES, LENGTHS, by_length
from .report import table
from .rig import serving
from .scoring import is_whole
from .simulators import Http, Model, Slack, answer, ask, questions

_LONG_ANSWERS = {"CHATOPS_MAX_TOKENS": "100000"}


async def _cost(bot, platform, load, words, patience=120):
    """Milliseconds of CPU per answer, how many were whole, and the seconds that each took."""
    used = bot.cpu_ms()
    answers = await ask(platform, load, words, patience)
    cpu = (bot.cpu_ms() - used) / len(answers)
    whole = sum(is_whole(messages, words) for _, messages in answers)
    took = [max(versions[-1][0] for versions in messages) - asked for asked, messages in answers if messages]
    return cpu, whole, took or [float("inf")]


async def platforms():
    rows = []
    for platform in (Slack(latency=0), FakeDiscord(), FakeTeams(), Http()):
        async with Model(answer(150, "sentences", 0, 0)) as model, platform:
            warming = questions(platform, 2, 0.1, 2)
            loads = {150: questions(platform, 30, 0.1, 30, first=10), 3000: questions(platform, 6, 0.5, 6, first=50)}
            async with serving(model, platform) as bot:
                await ask(platform, warming, 150)
                for words, load in loads.items():
                    model.says = answer(words, "sentences", 0, 0)
                    cpu, whole, took = await _cost(bot, platform, load, words)
                    row = {"interface": platform.name, "words": words, "whole": f"{whole} of {len(load)}"}
                    rows.append(row | {"CPU, ms": cpu, "median time, ms": 1000 * median(took)})
    return table("A turn, when neither the model nor the network takes time", rows)


async def long_answers():
    async def row(shape):
        async with Model(answer(150, shape, 0, 0)) as model, Slack(limits=False) as slack:
            warming, *loads = (questions(slack, 1, 0, 1, first) for first in range(1 + len(LENGTHS)))
            async with serving(model, slack, **_LONG_ANSWERS) as bot:
                await ask(slack, warming, 150)
                costs, wholes = [], 0
                for words, load in zip(LENGTHS, loads, strict=True):
                    model.says = answer(words, shape, 0, 1 / 2000)
                    cpu, whole, _ = await _cost(bot, slack, load, words)
                    costs.append(1000 * cpu / words)
                    wholes += whole
        return {"text": shape, "whole": f"{wholes} of {len(LENGTHS)}"} | by_length(costs)

    # Side by side, since a channel takes one message a second.
    return table("CPU per word through Slack, µs", await asyncio.gather(*map(row, HARD_SHAPES)))


async def crowd():
    async def release(model):
        with suppress(AssertionError):  # the table says how many there were
            await until(lambda: model.streaming == 1000, 60)
        model.says.hold.set()

    rows = []
    for platform in (Slack(limits=False), Http()):
        async with Model(replace(answer(), hold=asyncio.Event())) as model, platform:
            load = questions(platform, 1000, 0.01, 1000)
            async with serving(model, platform, CHATOPS_SILENCE_TIMEOUT="120") as bot:
                (cpu, whole, took), _ = await asyncio.gather(_cost(bot, platform, load, 150), release(model))
                row = {"interface": platform.name, "most at once": model.most_at_once, "whole": whole}
                row |= {"slowest, s": max(took), "CPU per answer, ms": cpu, "resident, MB": bot.resident_mb()}
                rows.append(row)
    return table("1,000 answers in flight", rows)
