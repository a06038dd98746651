"""Questions for missing values, and pauses that race with people."""

import asyncio
from datetime import UTC, datetime

import pytest

from chatops.engine.tool_calls.moments import past_moment
from tests.fakes.model import Says
from tests.fakes.server import until
from tests.fakes.team import effects

TOOLS = """
@tool
def scale(service: Literal["api", "web"], copies: int, drain: bool) -> str:
    effect(service, copies, drain)
    return "Scaled."

@tool(confirm=True)
def wipe(where: str) -> None:
    effect(where)
"""


@pytest.fixture
async def ops(team):
    team.platform.latency = 0.15
    await team.start(TOOLS)
    return team


async def test_prompt_replies_count_and_keep_the_threads_order(ops):
    ops.model.script(Says(calls=[("scale", {})]), Says("It is scaled.", delay=0.3))
    thread = await ops.platform.say("scale it, in FRENCH")
    await ops.platform.say("looking", user="bob", thread=thread, mention=False)
    for parameter, reply in [("service", "api"), ("copies", "three"), ("drain", "no")]:
        await ops.sees(thread, parameter)
        await ops.platform.say(reply, thread=thread, mention=False)
    await ops.platform.say("did that work?", thread=thread)
    await ops.rest()
    assert effects() == [["api", 3, False]]
    assert "ann: scale it, in FRENCH" in ops.model.requests[1]["messages"][-3]["content"]
    assert "It is scaled." in ops.prompt(2)


async def test_a_question_expires(ops):
    await ops.start(question_seconds=0.1)
    ops.model.script(Says(calls=[("wipe", {})]))
    thread = await ops.ask("wipe it")
    await asyncio.sleep(0.1)
    await ops.ask("prod", thread=thread)
    assert len(ops.model.requests) == 2


@pytest.mark.parametrize("changed", [0, 1])
async def test_editing_the_question_or_the_value_cancels_the_card(ops, changed):
    ops.model.script(Says(calls=[("wipe", {})]))
    messages = [thread := await ops.ask("wipe it"), await ops.ask("prod", thread=thread)]
    card = await ops.card(thread)
    await ops.platform.edit(messages[changed], "staging")
    await until(lambda: "edited" in card.text)
    assert "no longer open" in await ops.platform.press(card, "Approve")


async def test_an_edit_while_the_model_thinks_cancels_the_card_to_come(ops):
    ops.model.script(Says(calls=[("wipe", {"where": "prod"})], hold=(release := asyncio.Event())))
    sent = await ops.platform.say("wipe prod")
    await until(lambda: ops.model.requests)
    await ops.platform.edit(sent, "wipe staging")
    release.set()
    await ops.sees(sent, "edited")
    assert not any(shown.buttons for shown in ops.platform.replies(sent))


@pytest.mark.parametrize("how", ["stop", "delete"])
async def test_a_card_is_withdrawn_while_it_is_being_posted(ops, how):
    ops.platform.latency = 1
    ops.model.script(Says(calls=[("wipe", {"where": "prod"})]))
    sent = await ops.platform.say("wipe prod")
    card = await ops.card(sent)
    await (ops.platform.say("stop", thread=sent) if how == "stop" else ops.platform.delete(sent))
    await until(lambda: not card.buttons)
    assert [entry.outcome for entry in await ops.audit()] == ["denied"]


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("the last hour", (9, 11)),
        ("past 2 days", (7, 12)),
        ("Monday", (7, 0)),
        ("11pm", (8, 23)),
        ("today at 9am", (9, 9)),
        ("2030-01-31", (31, 0)),
    ],
)
def test_since_reads_backwards(text, moment):
    assert past_moment(text, datetime(2030, 1, 9, 12, tzinfo=UTC)) == datetime(2030, 1, *moment, tzinfo=UTC)


async def test_what_was_said_before_the_question_is_no_reply_to_it(ops):
    ops.model.script(Says(calls=[("wipe", {})], hold=(release := asyncio.Event())))
    thread = await ops.platform.say("wipe it")
    await ops.platform.say("urgent", thread=thread)
    release.set()
    await ops.sees(thread, "Hello there.")
    await ops.ask("staging", thread=thread)
    assert "staging" in (await ops.card(thread)).text
