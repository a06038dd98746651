"""With SQLite, a process that drains goes on storing events, and the next one answers them."""

import asyncio
import os
from pathlib import Path

import aiohttp
import pytest

from tests.fakes.discord import FakeDiscord
from tests.fakes.model import Says
from tests.fakes.server import until
from tests.fakes.slack import FakeSlack
from tests.fakes.team import Team, effects, sql
from tests.fakes.teams import FakeTeams

TOKEN = "a-long-enough-token"
TOOLS = """
@tool(confirm=True)
def restart() -> str:
    effect(os.getpid())
    return "Restarted."
"""
SIMULATORS = {"http": FakeSlack, "socket": lambda: FakeSlack(socket=True), "gateway": FakeDiscord, "teams": FakeTeams}


@pytest.fixture
async def team(transport, model):
    async with SIMULATORS[transport]() as platform:
        team = Team(platform, model)
        yield team
        await team.stop()


async def post(team, path, body):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    async with aiohttp.request("POST", team.url + path, json=body, headers=headers) as response:
        return response.status


def logged(text):
    return text in Path("bot.log").read_text()


async def waiting(count):
    while len(await sql("SELECT 1 FROM turns WHERE state = 'queued' AND kind = 'ask'")) < count:
        await asyncio.sleep(0.02)


@pytest.mark.parametrize("transport", ["socket", "gateway", "teams"])
async def test_what_comes_during_the_drain_is_answered_once_by_the_next_process(team):
    platform, model = team.platform, team.model
    platform.retry_delays = ()  # so an event that is not taken is lost
    model.script(Says(calls=[("restart", {})]), Says("Endless talk", hold=asyncio.Event()))
    model.respond = lambda body, scripted=model.respond: scripted(body) if len(model.requests) <= 2 else "Done."
    os.environ.update(CHATOPS_HOOK_TOKEN=TOKEN, CHATOPS_API_TOKEN=TOKEN)
    await team.spawn(TOOLS, f'[hooks.alerts]\nchannel = "{platform.channel_id("alerts")}"')
    request = await platform.say("restart it", channel="dev")
    card = await team.card(request)
    endless = await platform.say("go on for ever")
    await team.sees(endless, "Endless")

    old = team.process
    old.terminate()
    await until(lambda: logged("Finishing"))
    asked = [await platform.say("hi", user=f"u{number}", channel=f"c{number}") for number in range(5)]
    await platform.press(card, "Approve")
    assert await post(team, "/hooks/alerts", {"title": "Disk full"}) == 200
    assert await post(team, "/v1/turns", {"memory": {"query": "hi"}}) == 503
    await waiting(len(asked) + 2)
    assert [(await team.get(path))[0] for path in ("/readyz", "/healthz")] == [200, 503]

    team.process = None
    await team.spawn()  # the old one answers its probes
    await until(lambda: logged("Waiting up to"))
    assert len(model.requests) == 2 and not effects()
    await platform.say("stop", thread=endless)
    assert await old.wait() == 0 and "Stopped." in team.said(endless)

    await team.rest()
    assert [team.said(sent) for sent in asked] == ["Done."] * len(asked)
    assert effects() == [[team.process.pid]] and len(model.requests) == 2 + len(asked) + 2
    assert not logged("Traceback")


@pytest.mark.parametrize("transport", ["http"])
async def test_a_steady_stream_is_answered_once_across_a_restart(team):
    async def keep_asking(until_done):
        while not until_done():
            asked.append(await team.platform.say("hi", user=f"u{len(asked)}", channel=f"c{len(asked)}"))
            await asyncio.sleep(0.2)

    def has_served(count):
        return Path("bot.log").read_text().count("Serving") == count

    team.platform.retry_delays = [1] * 60
    team.model.respond = lambda body: Says("Done.", hold=release)
    release = asyncio.Event()
    asked = []
    await team.spawn()
    await keep_asking(lambda: team.model.requests)
    team.process.terminate()
    await keep_asking(lambda: logged("Finishing") and len(asked) >= len(team.model.requests) + 3)
    assert {sent.id for sent in asked} <= team.platform.acknowledged
    release.set()
    await keep_asking(lambda: team.process.returncode == 0)
    await asyncio.gather(team.spawn(), keep_asking(lambda: has_served(2)))
    await until(lambda: all(map(team.said, asked)))
    await team.rest()
    assert [team.said(sent) for sent in asked] == ["Done."] * len(asked) == ["Done."] * len(team.model.requests)
