"""The bot as a process that is killed, or told to end."""

import asyncio
from pathlib import Path

import pytest

from tests.fakes.kills import kill_repeatedly
from tests.fakes.model import Says
from tests.fakes.server import until
from tests.fakes.team import effects

RESTART = """
@tool
def restart_bot(why: str) -> None:
    effect(why)
    os._exit(1)
"""


@pytest.mark.timeout(400)
async def test_kills_at_random_moments_lose_nothing(team):
    team.platform.latency = 0.08
    counts = await kill_repeatedly(team, kills=20, seed=1)
    assert counts["lost"] == counts["repeated effects"] == counts["half-written or repeated"] == 0, counts


async def test_the_tool_that_restarts_the_bot_is_not_run_again(team):
    team.model.script(*[Says(calls=[("restart_bot", {"why": "asked"})])] * 2)
    await team.spawn(RESTART)
    sent = await team.platform.say("restart yourself")
    await team.process.wait()
    await team.start()
    await team.sees(sent, "Outcome unknown")
    assert effects() == [["asked"]]
    assert [entry.outcome for entry in await team.audit()] == ["unknown", "refused"]


async def test_only_the_turn_that_keeps_crashing_is_given_up(team):
    crash, crashes = asyncio.Event(), 0

    async def respond(body):
        if "poison" in body["messages"][-1]["content"]:
            crash.set()
            await asyncio.Event().wait()
        return Says("Fine.", delay=60 if crashes < 2 else 0)

    team.model.respond = respond
    await team.start(memory="thread")
    poison, innocent = await team.platform.say("poison"), await team.platform.say("hello", user="bob")
    while crashes < 5:
        await crash.wait()
        crash.clear()
        crashes += 1
        await team.start()
    await team.sees(poison, "given up")
    await team.sees(innocent, "Fine.")


async def test_sigterm_lets_answers_finish(team):
    team.model.script(Says("Nearly done", hold=(release := asyncio.Event())))
    await team.spawn()
    sent = await team.platform.say("hi")
    await team.sees(sent, "Nearly")
    team.process.terminate()
    await until(lambda: "Finishing" in Path("bot.log").read_text())
    release.set()
    assert await team.process.wait() == 0
    assert team.said(sent) == "Nearly done"
    assert "Traceback" not in Path("bot.log").read_text()
