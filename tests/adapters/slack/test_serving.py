"""/ask, native streams and Socket Mode, through the engine."""

import asyncio

import pytest

from tests.fakes.model import Says
from tests.fakes.server import until
from tests.fakes.team import effects

TOOLS = """
@tool(confirm=True)
def open_ticket(title: str) -> None:
    effect(title)
"""


@pytest.fixture(params=["edit by http", "native by socket"])
async def bot(team, request):
    team.delivery, _, transport = request.param.split()
    team.platform.socket = transport == "socket"
    await team.start(TOOLS, slack_delivery=team.delivery)
    yield team
    assert team.platform.pings == []


async def test_ask_streams_under_its_quote_and_takes_follow_ups(bot):
    release = asyncio.Event()
    bot.model.script(Says("It is APPLE ", hold=release))
    sent = await bot.platform.command("which fruit?")
    await bot.sees(sent, "It is")
    release.set()
    await bot.rest()
    await bot.ask("sure?", thread=sent, mention=False)
    assert bot.said(sent) == "It is APPLE\nHello there." and "APPLE" in bot.prompt()
    assert bot.platform.calls["chat.stopStream"] == (2 if bot.delivery == "native" else 0)
    assert bot.platform.refused == []


async def test_stop_ends_the_answer_in_its_message(bot):
    bot.model.script(Says("It is APPLE ", hold=asyncio.Event()))
    sent = await bot.platform.say("which fruit?")
    await bot.sees(sent, "It is")
    await bot.platform.say("stop", thread=sent)
    await bot.sees(sent, "Stopped")
    await bot.rest()
    assert len(bot.platform.replies(sent)) == 1 and not bot.platform.streams and bot.platform.refused == []


async def stop_during_delivery(team, sent, confirm):
    """`confirm` holds back the first post of the answer until the stop has been handled."""
    await team.sees(sent, "word")
    await team.stored("ended")
    await team.platform.say("stop", thread=sent)
    await team.only_one_is_unfinished()
    confirm.set()
    await team.rest()


async def test_stop_leaves_out_the_rest_of_an_answer_that_is_only_being_delivered(team):
    await team.start()
    team.platform.confirm_posts = confirm = asyncio.Event()
    team.model.script(Says(["word " * 3000 + "END"]))
    sent = await team.platform.say("a long one")
    await stop_during_delivery(team, sent, confirm)
    assert [shown.text[:10] for shown in team.platform.replies(sent)] == ["word word ", "_Stopped._"]


async def test_stop_leaves_out_the_rest_of_an_answer_that_follows_an_approval(team):
    await team.start("@tool(confirm=True)\ndef clean() -> str:\n    return 'Clean.'")
    team.model.script(Says(calls=[("clean", {})]), Says(["word " * 3000 + "END"]))
    sent = await team.ask("clean up")
    card = await team.card(sent)
    team.platform.confirm_posts = confirm = asyncio.Event()
    await team.platform.press(card, "Approve", "ann")
    await stop_during_delivery(team, sent, confirm)
    assert team.said(sent).endswith("_Stopped._") and "END" not in team.said(sent)


async def test_asks_card_works_after_a_restart(bot):
    bot.model.script(Says(calls=[("open_ticket", {"title": "Disk"})]), "Opened.")
    sent = await bot.platform.command("open one")
    card = await bot.card(sent)
    await bot.rest()
    await bot.start()
    await until(lambda: len(bot.platform.sockets) <= 1)
    await bot.platform.press(card, "Approve")
    await bot.sees(sent, "Opened.")
    assert effects() == [["Disk"]] and len(bot.platform.top_level("ops")) == 1 and bot.platform.refused == []


async def test_asks_half_written_answer_is_completed_in_place(bot):
    bot.model.script(Says("Half of ", hold=asyncio.Event()), "The whole answer.")
    sent = await bot.platform.command("hi")
    await bot.sees(sent, "Half")
    await bot.stored("posted")
    await bot.start()
    await bot.rest()
    assert bot.said(sent) == "The whole answer." and len(bot.platform.top_level("ops")) == 1


async def test_more_answers_than_streams_all_arrive(bot):
    words = [f"w{number}" for number in range(30)]
    bot.model.respond = lambda body: Says(" ".join(words), pace=0.02)
    asked = await asyncio.gather(*(bot.platform.say("hi", user=f"u{n}", channel=f"c{n % 10}") for n in range(30)))
    await until(lambda: all(bot.said(sent).split() == words for sent in asked))
    assert bot.platform.refused == []


async def test_ask_is_remembered_though_our_clock_is_ahead(bot):
    bot.platform.behind = 120
    sent = await bot.platform.command("the word is APPLE")
    await bot.sees(sent, "Hello there.")
    await bot.rest()
    await bot.ask("and in a new thread?", user="bob")
    assert "APPLE" in bot.prompt()
    await bot.ask("sure?", thread=sent)
    assert "APPLE" in bot.prompt()
