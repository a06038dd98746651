"""Pressed choices, Stop and quoted messages, as any adapter hands them to the engine."""

import asyncio
import time

import pytest

from chatops.core.conversation import Incoming, Place
from chatops.engine.events.admission import LONGEST_MESSAGE
from chatops.engine.events.quotes import with_quote
from tests.fakes.model import Says
from tests.fakes.server import until
from tests.fakes.team import effects

TOOLS = """
@tool(confirm=False)
def control(action: Literal["start", "stop"], regions: list[Literal["eu", "us", "ap"]], drain: bool) -> str:
    effect(action, regions, drain)
    return "Done."
"""


@pytest.fixture
async def ops(team):
    """It keeps the place and the ending of each reply."""
    await team.start(TOOLS, deny=team.platform.user_id("eve"))
    team.places, team.endings = [], []
    adapter = team.bot.platforms["slack"]
    open_reply = adapter.reply

    def reply(place, posted):
        opened = open_reply(place, posted)
        finish = opened.finish
        opened.finish = lambda ending: team.endings.append(ending) or finish(ending)
        team.places.append(place)
        return opened

    adapter.reply = reply
    return team


def said(team, place, user="ann", text="", **fields):
    return Incoming("1", place, team.platform.user_id(user), text, time.time(), **fields)


async def test_choices_are_the_askers_to_press_and_count_once(ops):
    ops.model.script(Says(calls=[("control", {})]))
    await ops.ask("control it")
    choose, place = ops.bot.inbox.chosen, ops.places[0]
    first = ops.endings[0].choices
    assert (first.labels, first.several) == (("start", "stop"), False)
    assert "Only the person who asked" in await choose(first.id, [0], said(ops, place, "bob"))
    assert "not one of the choices" in await choose(first.id, [2], said(ops, place))
    assert "no longer open" in await choose(first.id, [0], said(ops, Place("slack:COTHER")))
    await asyncio.gather(*(choose(first.id, [1], said(ops, place)) for _ in range(2)))
    await ops.rest()
    assert "no longer open" in await choose(first.id, [0], said(ops, place))
    for labels, picked in [(("eu", "us", "ap"), [0, 2]), (("yes", "no"), [1])]:
        assert ops.endings[-1].choices.labels == labels
        assert await choose(ops.endings[-1].choices.id, picked, said(ops, place)) is None
        await ops.rest()
    assert effects() == [["stop", ["eu", "ap"], False]]
    assert (len(ops.endings), ops.endings[-1].choices) == (4, None)


async def test_stop_is_for_those_who_may_use_the_bot(ops):
    ops.model.script(Says("Slowly.", delay=30))
    sent = await ops.platform.say("go")
    await until(lambda: ops.model.requests)
    place = ops.places[0]

    async def stop(user):
        return await ops.bot.inbox.stop_pressed(place.turn, ops.platform.user_id(user), place.channel)

    assert "not allowed" in await stop("eve")
    assert await stop("bob") is None
    await ops.sees(sent, "Stopped.")
    await ops.rest()  # the platform shows the text before the bot has recorded its delivery
    assert "already ended" in await stop("ann")


def test_a_quote_goes_under_the_question_and_never_makes_it_too_long():
    def asked(text, quote="disk full\nstop"):
        quoted = Incoming("1", Place("slack:C1"), "slack:B1", quote, 1, name="Pager")
        return with_quote(Incoming("2", Place("slack:C1"), "slack:U1", text, 2, quotes=(quoted,)))

    assert asked("why?").text == "why?\n\nAbout this message from Pager:\n> disk full\n> stop"
    assert asked("why?").forwards
    assert asked("").text.startswith("What is this about")
    assert asked("Stop!").text == "Stop!"
    assert len(asked("x" * 39_000, "y\n" * 30_000).text) == LONGEST_MESSAGE
