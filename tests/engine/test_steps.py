"""What lets people check an answer: its steps, its sources and its charts' captions."""

import asyncio
import json
from pathlib import Path

import aiohttp
import pytest

from tests.fakes.model import Says
from tests.fakes.server import until
from tests.fakes.team import chatops, sql

TOOLS = """
@tool(read_only=True)
def logs(pod: str, password: str = "") -> str:
    if pod == "gone":
        raise LookupError("No such pod.")
    return "Fine."

@tool(read_only=True)
async def wait() -> None:
    while not Path("go").exists():
        await asyncio.sleep(0.02)

@tool(read_only=True, private=True)
def payslip(month: str) -> str:
    return "Enough."

@tool(confirm=True)
def restart(service: str) -> None: ...

@tool(read_only=True)
def chart() -> File:
    return File("chart.png", b"\\x89PNG", "Errors of api, for <!here> @everyone https://x.example password=hunter2xyz")
"""
RESTRICTED = """
@tool(read_only=True, roles=["sre"])
def salary(person: str, year: int = 2026) -> str:
    return "Enough."
"""
everywhere = pytest.mark.parametrize("platform_name", ["slack", "discord", "teams"])


async def restart_a_minute_later(team):
    await team.stop()
    await sql("UPDATE turns SET received = received - 60")
    await team.start()
    await team.rest()


def every_version(messages):
    return "\n".join(text for shown in messages for _, text in shown.versions)


@everywhere
async def test_the_list_and_the_caption_are_inert_and_keep_secrets(team):
    hostile = "<!channel> @everyone <@42> <at>all</at> ` ![x](https://x.example) " + "long " * 100
    calls = [
        ("logs", {"pod": "api"}),
        ("logs", {"pod": "api", "password": "hunter2xyz"}),
        ("logs", {"pod": "gone"}),
        ("logs", {"pod": hostile}),
        ("salary", {"person": "CAROL"}),
        ("salary", {"person": "CAROL", "year": "never"}),
        ("kept_elsewhere", {}),
        ("chart", {}),
    ]
    team.model.script(Says(calls=calls), "All is well.")
    await team.start(TOOLS + RESTRICTED, f'[roles]\nsre = ["{team.platform.user_id("ann")}"]')
    sent = await team.ask("look")
    [steps] = team.steps(sent)
    for part in ("pod=api", "logs (not run)", "`pod=gone` (failed)", "salary · salary (failed)", "chart"):
        assert part in steps
    assert len(steps) < 300
    messages = team.platform.replies(sent)
    assert not any(secret in every_version(messages) for secret in ("hunter2xyz", "CAROL", "kept_elsewhere"))
    assert messages[-1].files and messages[-1].text.startswith("Errors of api")
    assert team.platform.pings == team.platform.refused == []


@pytest.mark.parametrize("background", [False, True])
async def test_a_restricted_tool_shows_no_progress(team, background):
    tools = f"""
    @tool(read_only=True, roles=["sre"], background={background})
    async def salary(person: str, context: Context) -> None:
        while not Path("go").exists():
            context.progress(f"looking up {{person}}")
            Path("reported").touch()
            await asyncio.sleep(0.02)
    """
    team.model.script(Says(calls=[("salary", {"person": "CAROL"})]), "Done.")
    await team.start(tools, f'[roles]\nsre = ["{team.platform.user_id("ann")}"]')
    sent = await team.platform.say("look")
    await until(lambda: Path("reported").exists() and "salary" in every_version(team.platform.replies(sent)))
    Path("go").touch()
    await team.sees(sent, "Done.")
    assert "CAROL" not in every_version(team.platform.replies(sent))


async def test_a_private_call_is_only_named_and_only_in_private(team):
    team.model.script(Says(calls=[("payslip", {"month": "MARCH"})]), "Here.")
    await team.start(TOOLS)
    sent = await team.ask("my pay?")
    assert [shown.steps for shown in team.platform.direct_messages("ann")] == ["payslip"]
    assert "payslip" not in every_version(team.platform.replies(sent))


async def test_the_list_outlasts_a_pause_and_a_restart(team):
    team.model.script(Says(calls=[("logs", {"pod": "api"})]), Says(calls=[("restart", {"service": "api"})]), "Left.")
    await team.start(TOOLS)
    sent = await team.ask("mend it")
    card = await team.card(sent)
    await team.start()
    await team.platform.press(card, "Deny")
    await team.sees(sent, "Left.")
    await team.rest()
    assert team.steps(sent) == ["logs `pod=api`", "logs `pod=api` · restart `service=api` (denied)"]


@everywhere
async def test_a_late_answer_is_a_new_message_after_a_crash_too(team):
    team.model.script(Says(calls=[("wait", {})]), "Found it.")
    await team.start(TOOLS)
    sent = await team.platform.say("look")
    await team.sees(sent, "Running wait")
    await restart_a_minute_later(team)
    first, answer = team.platform.replies(sent)
    assert (first.text, answer.steps) == ("Continued below.", "wait (outcome unknown)")
    assert answer.versions[0][1].startswith("Found it.")


async def test_an_answer_that_began_in_time_is_completed_in_place_however_late(team):
    team.model.script(Says(calls=[("wait", {})]), Says("Half of ", hold=asyncio.Event()), "All of it.")
    await team.start(TOOLS)
    sent = await team.platform.say("look")
    await team.sees(sent, "Running wait")
    Path("go").touch()
    await team.sees(sent, "Half")
    await restart_a_minute_later(team)
    assert [shown.text for shown in team.platform.replies(sent)] == ["All of it."]


async def test_a_document_that_was_looked_up_is_a_source_after_a_pause(team):
    Path("knowledge").mkdir()
    Path("knowledge/wal.md").write_text(
        "---\nurl: https://wiki.example/wal\n---\n# WAL\nDrop the stale replication slot."
    )
    search, restart = ("search_docs", {"query": "replication slot"}), ("restart", {"service": "db"})
    team.model.script(Says(calls=[search]), Says(calls=[restart]), "Now drop the stale slot.")
    await team.start(TOOLS)
    sent = await team.ask("mend it")
    await team.start()
    await team.platform.press(await team.card(sent), "Approve")
    await team.sees(sent, "Sources: <https://wiki.example/wal|WAL>")


async def test_an_answer_stored_during_an_outage_keeps_its_steps_and_is_new(team):
    team.model.script(Says("Looking.", calls=[("wait", {})]), "Found it.")
    await team.start(TOOLS)
    sent = await team.platform.say("look")
    await team.sees(sent, "Running wait")
    team.platform.down = True
    Path("go").touch()
    await team.stored("outbox")
    await team.stop()
    team.platform.down = False
    await restart_a_minute_later(team)
    shown = [(message.text, message.steps) for message in team.platform.replies(sent)]
    assert shown == [("Looking.", ""), ("Found it.", "wait")]


async def test_the_sources_are_those_that_the_answer_used(team):
    Path("knowledge").mkdir()
    Path("knowledge/disk.md").write_text("# Full disk\nOn a full disk, vacuum the journal and prune unused images.")
    Path("knowledge/wal.md").write_text("# Postgres disk\nA full disk may come from a stale replication slot.")
    team.model.script("Vacuum the journal, then prune images.", "No idea.")
    await team.start(memory="thread")
    assert team.said(await team.ask("What to do about a full disk?")).endswith("\n\nSources: Full disk")
    assert "replication slot" in team.prompt()
    assert team.said(await team.ask("What to do about a full disk?")) == "No idea."


async def test_the_api_gives_steps_as_data(team):
    team.model.script(Says(calls=[("logs", {"pod": "api"})]), "Fine.")
    await team.start(TOOLS, api_token="workflow-token-0123456789")
    headers = {"Authorization": "Bearer workflow-token-0123456789", "Accept": "text/event-stream"}
    body = {"memory": {"query": "look"}, "stream_steps": True}
    async with aiohttp.request("POST", f"{team.url}/v1/turns", json=body, headers=headers) as response:
        lines = (await response.text()).splitlines()
    data = [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: {")]
    assert [each["steps"][0]["state"] for each in data] == ["running", "ok", "ok"]
    assert data[-1]["steps"] == [{"name": "logs", "arguments": "pod=api", "state": "ok"}]


async def test_the_terminal_lists_steps_beside_its_output(team):
    team.model.script(Says(calls=[("logs", {"pod": "api"}), ("chart", {})]), "Fine.")
    team.configure(TOOLS)
    asked = await chatops("ask", "look")
    assert "Steps: logs `pod=api` · chart" in asked.err
    assert "Errors of api" in asked.out and "Steps" not in asked.out
