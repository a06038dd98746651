"""The bot as a process that is killed, or told to end."""

import asyncio
import json
import os
from pathlib import Path

import pytest

from chatops import ChatopsError
from chatops.core.settings import load_settings
from chatops.server import serve
from tests.fakes.kills import kill_repeatedly
from tests.fakes.model import Says
from tests.fakes.server import until
from tests.fakes.team import chatops, effects

RESTART = """
@tool(confirm=False)
def restart_bot(why: str) -> None:
    effect(why)
    os._exit(1)
"""
CHART = """
@tool(read_only=True)
def chart(number: int) -> File | str:
    return File("chart.txt", b"a chart") if number == 2 else "Nothing."
"""
WAIT = """
@tool(read_only=True)
async def wait() -> None:
    while not Path("go").exists():
        await asyncio.sleep(0.02)
"""
SCAN = """
@tool(read_only=True)
async def scan() -> None:
    effect("scan")
    await asyncio.sleep(600)
"""


@pytest.mark.timeout(400)
async def test_kills_at_random_moments_lose_nothing(team):
    team.platform.latency = 0.08
    counts = await kill_repeatedly(team, kills=20, seed=1)
    assert counts["lost"] == counts["repeated effects"] == counts["half-written or repeated"] == 0, counts


async def test_a_half_written_message_is_deleted_although_its_turn_ends_and_the_bot_crashes_first(team):
    team.model.script(Says("Never finished", hold=asyncio.Event()), "The whole answer.", "You are welcome.")
    await team.start()
    sent = await team.platform.say("hi")
    await team.sees(sent, "Never")
    await team.stop()
    team.platform.errors = {"chat.update": "edit_window_closed", "chat.delete": "ratelimited"}
    await team.start()
    await team.sees(sent, "The whole answer.")
    await team.platform.say("thanks", thread=sent)
    await team.sees(sent, "You are welcome.")  # the thread does not wait for the deletion
    await team.stop()
    assert "Never" in team.said(sent)
    team.platform.errors = {}
    await team.start()
    await team.rest()
    assert team.said(sent) == "The whole answer.\nYou are welcome."


async def test_a_stale_status_is_taken_back_although_its_turn_ends_and_the_bot_crashes_first(team):
    team.model.script(Says("Looking.", calls=[("wait", {})]), "Found it.", "You are welcome.")
    await team.start(WAIT)
    sent = await team.platform.say("look")
    await team.sees(sent, "Running wait")
    team.platform.fail("edit", retry_after=60)
    Path("go").touch()
    await team.sees(sent, "Found it.")
    await team.platform.say("thanks", thread=sent)
    await team.sees(sent, "You are welcome.")
    await team.stop()
    assert "Running wait" in team.said(sent)
    await team.start()
    await team.rest()
    assert team.said(sent) == "Looking.\nFound it.\nYou are welcome."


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


async def test_many_kills_give_up_no_innocent_message_and_recovery_runs_side_by_side(team):
    release = asyncio.Event()
    team.model.respond = lambda body: Says("Fine.", hold=release)
    await team.start(memory="thread")
    asked = [await team.platform.say("hello", user=f"u{number}", channel=f"c{number}") for number in range(12)]
    for kill in range(10):
        if kill < 5:  # the other kills come before any turn has begun
            await until(lambda running=12 if kill < 3 else 1: team.model.streaming >= running)
        await team.stop()
        await until(lambda: not team.model.streaming)
        await team.start()
    await until(lambda: team.model.streaming)
    first, release = release, asyncio.Event()
    first.set()
    await until(lambda: team.model.streaming > 1)
    release.set()
    await team.rest()
    assert [team.said(sent) for sent in asked] == ["Fine."] * 12


async def test_tokens_and_files_survive_a_kill(team):
    rounds = [Says(calls=[("chart", {"number": number})]) for number in range(5)]
    team.model.script(*rounds, Says("Never finished", hold=asyncio.Event()), "Here it is.")
    await team.spawn(CHART)
    sent = await team.platform.say("draw")
    await team.sees(sent, "Never")
    await team.start()
    await team.rest()
    assert [shown.files for shown in team.platform.replies(sent) if shown.files] == [{"chart.txt": b"a chart"}]
    [usage] = json.loads((await chatops("usage", "--by", "model", "--json")).out)
    assert usage["requests"] == 6  # all but the one that was killed before it had told its tokens


async def test_a_second_server_is_refused_through_a_symbolic_link(team, monkeypatch):
    await team.spawn()
    Path("link.db").symlink_to("chatops.db")
    os.environ.update(DATABASE_URL="sqlite:///link.db", PORT="0")
    monkeypatch.setattr(serve, "PREDECESSOR_SECONDS", 0.1)
    with pytest.raises(ChatopsError, match="Another process serves slack"):
        async with serve.serving(load_settings()):
            pass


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


async def test_a_turn_that_keeps_crashing_after_a_call_is_given_up(team):
    def respond(body):
        if body["messages"][-1]["role"] != "tool":
            return Says(calls=[("chart", {"number": 1})])
        crash.set()
        return Says("Never finished", hold=asyncio.Event())

    crash = asyncio.Event()
    team.model.respond = respond
    await team.start(CHART)
    sent = await team.platform.say("draw")
    for _ in range(5):
        await crash.wait()
        crash.clear()
        await team.start()
    await team.sees(sent, "given up")


async def test_a_read_only_tool_that_keeps_crashing_the_bot_is_given_up(team):
    team.model.respond = lambda body: Says(calls=[("scan", {})])
    await team.start(SCAN)
    sent = await team.platform.say("scan")
    for crashes in range(1, 6):
        await until(lambda begun=crashes: len(effects()) == begun)
        await team.start()
    await team.sees(sent, "given up")
    assert "Outcome unknown: scan" in team.said(sent)
