"""POST /v1/turns, as a workflow engine uses it."""

import asyncio
import json
import sys
from base64 import b64decode
from pathlib import Path

import aiohttp
import pytest

from tests.fakes.model import Fails, Says
from tests.fakes.team import effects

TOKEN = "workflow-token-0123456789"
TOOLS = """
news = Tool("get_news", "topic")
guarded = Tool("refund", "invoice", confirm=True)

@tool(confirm=True)
def restart() -> None:
    effect("restart")
"""


@pytest.fixture
async def post(team):
    await team.start(TOOLS, api_token=TOKEN)
    async with aiohttp.ClientSession(team.url, headers={"Authorization": f"Bearer {TOKEN}"}) as session:

        async def post(memory, channel="flow", **headers):
            async with session.post("/v1/turns", json={"channel": channel, "memory": memory}, headers=headers) as reply:
                return reply.status, await (reply.text() if "Accept" in headers else reply.json())

        yield post


async def test_the_workflow_answers_a_call_even_after_a_restart(team, post):
    team.model.script(Says(calls=[("get_news", {"topic": "tech"}, "DEF456")]), "A new model.")
    _, first = await post({"query": "News?", "context": "CONTEXT", "own": [1]})
    memory = first["memory"]
    assert memory["toolCalls"] == [{"id": "DEF456", "name": "get_news", "arguments": {"topic": "tech"}}]
    status, wrong = await post(memory | {"toolResults": [{"id": "NOPE", "result": 1}]})
    assert (status, "NOPE" in wrong["error"]) == (400, True)
    await team.start(api_token=TOKEN)
    memory["toolCalls"][0]["arguments"]["topic"] = "FORGED"
    answered = memory | {"toolResults": [{"id": "DEF456", "result": {"headline": "New"}}]}
    _, second = await post(answered)
    assert second["text"] == "A new model."
    assert second["memory"] == {"query": "News?", "context": "CONTEXT", "own": [1], "_say": memory["_say"]}
    assert team.results() == ['{"headline": "New"}']
    assert ("CONTEXT" in team.prompt(), "FORGED" in team.prompt()) == (True, False)
    assert (await post(answered))[0] == 400
    await post(second["memory"] | {"query": "More?"})
    assert "A new model." in team.prompt()


async def test_a_tools_file_is_returned(team, post):
    tools = "@tool(read_only=True)\ndef report() -> File:\n    return File('report.bin', bytes([0, 255]), 'Today')"
    await team.start(tools, api_token=TOKEN)
    team.model.script(Says(calls=[("report", {})]), "Here.")
    _, response = await post({"query": "The report?"})
    assert response["files"] == [{"name": "report.bin", "description": "Today", "content": "AP8="}]


@pytest.mark.parametrize("headers", [{}, {"Accept": "text/event-stream"}])
async def test_large_files_come_whole(team, post, headers):
    tools = "@tool(read_only=True)\ndef dump(name: str) -> File:\n    return File(name, name.encode() * 200_000)"
    await team.start(tools, api_token=TOKEN)
    names = ["é.bin", "b.bin"]
    team.model.script(Says(calls=[("dump", {"name": name}) for name in names]), "Here.")
    _, response = await post({"query": "The dumps?"}, **headers)
    if headers:
        response = json.loads(response.partition("event: done\ndata: ")[2])
    files = {file["name"]: b64decode(file["content"], validate=True) for file in response["files"]}
    assert files == {name: name.encode() * 200_000 for name in names}


async def test_a_changed_query_drops_the_calls(team, post):
    team.model.script(Says(calls=[("get_news", {"topic": "tech"}, "DEF456")]))
    _, first = await post({"query": "News?"})
    _, second = await post(first["memory"] | {"query": "Never mind"})
    assert "toolCalls" not in second["memory"]
    assert "DEF456" not in team.prompt()


async def test_a_long_result_of_the_workflow_is_kept(team, post):
    team.model.script(Says(calls=[("get_news", {"topic": "tech"}, "A")]), "Read.")
    _, first = await post({"query": "News?"})
    stories = [{"id": number, "headline": f"Story {number}"} for number in range(2000)]
    _, second = await post(first["memory"] | {"toolResults": [{"id": "A", "result": stories}]})
    assert "2000 items" in team.results()[0] and "result r1" in team.results()[0]
    team.model.script(Says(calls=[("read_result", {"result": "r1", "path": "[1234].headline"})]))
    await post(second["memory"] | {"query": "More?"})
    assert team.results()[-1] == "Story 1234"


async def test_a_missing_value_is_asked_for_before_the_hand_over(team, post):
    team.model.script(Says(calls=[("get_news", {}, "DEF456")]), "Read.")
    _, first = await post({"query": "News?"})
    assert ("topic" in first["text"], "toolCalls" in first["memory"]) == (True, False)
    _, second = await post(first["memory"] | {"query": "sport"})
    assert second["memory"]["toolCalls"][0]["arguments"] == {"topic": "sport"}
    _, third = await post(second["memory"] | {"toolResults": [{"id": "DEF456", "result": "Goal"}]})
    assert (third["text"], team.results()) == ("Read.", ["Goal"])


async def test_pieces_stream_as_events(post):
    _, stream = await post({"query": "Hi"}, Accept="text/event-stream")
    events = [[line.partition(": ")[2] for line in event.splitlines()] for event in stream.strip().split("\n\n")]
    assert [name for name, _ in events] == ["piece", "piece", "done"]
    assert "".join(json.loads(data) for _, data in events[:-1]) == json.loads(events[-1][1])["text"] == "Hello there."


async def test_a_caller_skips_no_approval_and_reads_no_chat(team, post):
    await team.ask("APPLE")
    assert "get_news" not in team.offered()
    assert (await post({"query": "?"}, channel=team.platform.channel_id("ops")))[0] == 400
    team.model.script(Says(calls=[("restart", {}), ("refund", {"invoice": "1"})]))
    _, reply = await post({"query": "Restart", "user": "slack:UANN", "approved": True})
    assert not effects()
    assert "toolCalls" not in reply["memory"]
    assert "APPLE" not in team.prompt()
    assert {(entry.user, entry.outcome) for entry in await team.audit()} == {("api:caller", "refused")}


@pytest.mark.parametrize(
    ("memory", "field"),
    [
        ({}, "query"),
        ({"query": " "}, "query"),
        ({"query": "q", "_say": {}}, "_say"),
        ({"query": "q", "context": 1}, "context"),
    ],
)
async def test_wrong_input_names_the_field(post, memory, field):
    status, reply = await post(memory)
    assert (status, f"memory.{field}" in reply["error"]) == (400, True)


async def test_failures_have_their_status(team, post):
    assert (await post({"query": "q"}, Authorization="Bearer wrong"))[0] == 401
    team.model.script(Fails(400, "No."))
    assert (await post({"query": "q"}))[0] == 502
    await team.start(daily_tokens=1)
    assert [(await post({"query": "q"}))[0] for _ in range(3)] == [200, 429, 429]


async def test_results_can_be_posted_again_after_a_failure(team, post):
    team.model.script(Says(calls=[("get_news", {"topic": "tech"}, "A")]), Fails(400, "No."), "Read.")
    memory = (await post({"query": "News?"}))[1]["memory"] | {"toolResults": [{"id": "A", "result": "Goal"}]}
    assert (await post(memory))[0] == 502
    assert (await post(memory))[1]["text"] == "Read."


async def test_schemathesis_finds_no_server_error(team):
    await team.start(api_token=TOKEN)
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    options = ["-H", f"Authorization: Bearer {TOKEN}", "--checks", checks, "--max-examples", "40", "--seed", "1"]
    options += ["--suppress-health-check", "too_slow"]  # which says only that the machine is busy
    process = await asyncio.create_subprocess_exec(
        Path(sys.executable).with_name("schemathesis"), "run", f"{team.url}/v1/openapi.json", *options, stdout=-1
    )
    report, _ = await process.communicate()
    assert process.returncode == 0, report.decode()
    assert team.model.requests
