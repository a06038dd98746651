"""While one person's large or blocking work is in progress, others are served."""

import asyncio
import base64
import os
from pathlib import Path

import pytest

from tests.fakes.desk import Desk, alert
from tests.fakes.model import Says
from tests.fakes.server import until
from tests.fakes.team import effects, sql

TOOLS = """
def wait_for_release():
    effect("waiting")
    while not Path("released").exists():
        time.sleep(0.05)

@tool(read_only=True, timeout=0.2)
async def block():
    wait_for_release()

@tool(confirm=False, timeout=0.2)
async def restart():
    effect("restart")

@tool(confirm=False)
async def deploy():
    effect("deploy")

@tool(read_only=True)
def ping():
    return "pong"

@tool(read_only=True)
def logs():
    effect("logs")
    return File("app.log", b"eyJ." * 12_000_000)

@tool(read_only=True)
def token():
    return "eyJ." * 100_000
"""


@pytest.fixture(autouse=True)
def release(folder):
    yield
    (folder / "released").touch()


def calling(name):
    return Says(calls=[(name, {})])


async def livez_becomes(team, status):
    while (await team.get("/livez"))[0] != status:
        await asyncio.sleep(0.05)


async def test_others_are_served_while_a_large_file_is_redacted(team):
    desk = Desk(team)
    await desk.start(tools=TOOLS)
    team.model.script(calling("logs"), calling("token"), Says("Pong."))
    large = await team.platform.say("logs")
    await until(effects)
    await team.sees(await team.platform.say("token", user="bob", channel="dev"), "Pong.")
    await desk.send(alert())
    await until(desk.roots)
    assert not any(shown.files for shown in team.platform.replies(large))
    await team.platform.say("stop", thread=large)
    await team.rest()
    assert await sql("SELECT outcome FROM audit WHERE tool = 'logs'") == [("ok",)]


async def test_a_blocked_loop_fails_livez_and_its_waiting_calls_are_not_run(team):
    await team.start(TOOLS)
    team.model.script(calling("block"), Says("Late."), calling("restart"), Says("No."), calling("ping"), Says("Yes."))
    await team.ask("block")
    await team.ask("restart", user="bob")
    assert "Nothing was run" in team.results()[-1]
    await team.ask("ping", user="cat")
    assert team.results()[-1] == "pong"

    team.model.script(calling("deploy"))
    waiting = await team.platform.say("deploy", user="dan")
    await livez_becomes(team, 503)
    assert "The async tool block has blocked" in (await team.get("/healthz"))[1]["parts"]["tools"]
    assert (await team.get("/readyz"))[0] == 200
    await team.platform.say("stop", user="dan", thread=waiting)
    await team.rest()
    assert await sql("SELECT tool FROM audit WHERE outcome = 'unknown'") == []

    Path("released").touch()
    await livez_becomes(team, 200)
    assert effects() == [["waiting"]]


async def test_tools_and_hooks_need_no_thread_of_the_default_pool(team):
    desk = Desk(team)
    await desk.start(tools=TOOLS)
    read_end, write_end = os.pipe()
    hung = asyncio.gather(*(asyncio.to_thread(os.read, read_end, 1) for _ in range(40)))
    try:
        team.model.script(calling("ping"), Says("Pong."))
        await team.sees(await team.platform.say("ping"), "Pong.")
        await desk.send(alert())
    finally:
        os.close(write_end)
        await hung
        os.close(read_end)


async def test_others_are_answered_while_a_long_answer_is_rendered(team):
    await team.start(max_tokens=100_000)
    team.model.script(Says(["[" * 60_000 + " "]), Says("Pong."))
    long = await team.platform.say("brackets")
    await until(lambda: team.model.requests)
    await team.sees(await team.platform.say("ping", user="bob", channel="dev"), "Pong.")
    assert not team.platform.replies(long)


async def test_a_threads_older_images_are_named_but_not_loaded(team):
    await team.start()
    images = {f"{number}.png": b"\x89PNG" + bytes([number]) for number in range(4)}
    root = await team.ask("first", files=images)
    await team.ask("second", thread=root, files=images)
    await team.ask("third", thread=root, files=images)
    assert team.prompt().count("data:image/png") == 4
    assert team.prompt().count("4 of the attached images cannot be shown") == 2


async def test_attached_images_outlast_a_turn_with_calls_and_go_with_forget(database, team):
    await team.start(TOOLS)
    image = b"\x89PNG" + bytes(range(256)) * 2000
    team.model.script(Says(calls=[("ping", {})]), Says("Seen."))
    root = await team.ask("first", files={"graph.png": image})
    await team.ask("second", thread=root)
    assert base64.b64encode(image).decode() in team.prompt()
    await team.ask("forget", thread=root)
    assert await sql("SELECT count(*) FROM results") == [(0,)]
