"""A team upgrades, and goes on with what the release left in its database."""

import asyncio
import base64
import json

import aiohttp
import pytest
from filelock import FileLock

from chatops.core.errors import ChatopsError
from chatops.store import migrate
from chatops.store.connect import open_database
from tests.fakes.desk import TOKEN, Desk, alert
from tests.fakes.platform import Sent
from tests.fakes.server import until
from tests.fakes.team import chatops, effects, sql
from tests.released.restore import HERE, read_fixture, restore_folder, restore_slack, restore_sqlite

API_TOKEN = "workflow-token-0123456789"
ANSWER = "Hello there."


@pytest.fixture
def outside(request, database, team):
    """Restores everything, and gives what was held outside the database."""
    kind = "sqlite" if database.startswith("sqlite") else "postgres"
    dump, outside = read_fixture(kind, team.platform.url)
    if kind == "sqlite":
        restore_sqlite(dump)
    else:
        request.getfixturevalue("postgres").query(database, dump)
    restore_folder()
    restore_slack(team.platform, outside["slack"])
    return outside


@pytest.fixture
async def threads(team, outside):
    """Starts the bot, lets it complete the two killed turns, and gives the conversations by name."""
    threads = {name: Sent(**sent) for name, sent in outside["threads"].items()}
    await team.start(hook_token=TOKEN, api_token=API_TOKEN)
    await team.sees(threads["killed"], ANSWER)
    await team.sees(threads["background"], ANSWER)
    return threads


def prompt_with(team, text):
    """The latest request that holds the text."""
    prompts = [team.prompt(index) for index in range(len(team.model.requests))]
    return [prompt for prompt in prompts if text in prompt][-1]


def assert_in_order(text, *parts):
    for part in parts:
        assert part in text
        text = text.partition(part)[2]


async def follow_up(team, thread, text, **who):
    before = team.said(thread).count(ANSWER)
    await team.platform.say(text, thread=thread, **who)
    await until(lambda: team.said(thread).count(ANSWER) > before)


async def approve(team, thread, user):
    card = await team.card(thread)
    assert await team.platform.press(card, "Approve", user) is None
    await team.sees(thread, ANSWER)
    await until(lambda: not card.buttons)
    assert f"Approved by {user}" in card.text
    assert "no longer open" in await team.platform.press(card, "Approve", user)


async def test_nothing_is_migrated_while_the_release_still_serves(database, outside, monkeypatch, caplog):
    async def open_and_close():
        async with open_database(database):
            pass

    is_sqlite = database.startswith("sqlite")
    with FileLock("chatops.db.slack.lock"):
        if not is_sqlite:
            await sql("UPDATE procrastinate_workers SET last_heartbeat = now()")
        with monkeypatch.context() as impatient, pytest.raises(ChatopsError, match="older version"):
            impatient.setattr(migrate, "PREDECESSOR_SECONDS", 0)
            await open_and_close()
        opening = asyncio.create_task(open_and_close())
        await until(lambda: caplog.text.count("Waiting up to") == 2)
        assert await sql("SELECT * FROM alembic_version") == [("0001",)]
        if not is_sqlite:
            await sql("DELETE FROM procrastinate_workers")
    await opening
    assert await sql("SELECT * FROM alembic_version") == [(migrate.REVISION,)]


async def test_killed_turns_end_and_repeat_no_tool(team, threads):
    assert "queue now has 5 copies." in prompt_with(team, "Scale the queue to five")
    assert len(team.platform.replies(threads["killed"])) == 1
    assert team.said(threads["killed"]).split() == f"Scaling it now. {ANSWER}".split()
    assert "Outcome unknown" in prompt_with(team, "Back up orders")
    assert effects() == []


async def test_open_cards_run_their_calls_once(team, threads):
    await approve(team, threads["confirm"], "ann")
    assert effects() == [["open_ticket", "Disk full on db-2", 1]]
    assert_in_order(team.prompt(), "Open a ticket for the disk", "Opened OPS-41.")
    # Gemini refuses to go on with a turn whose call has lost its signature.
    assert base64.b64encode(b"signature-of-a-paused-turn").decode() in team.prompt()

    assert "role sre" in await team.platform.press(await team.card(threads["approvers"]), "Approve", "bob")
    await approve(team, threads["approvers"], "sam")
    assert sorted(effects()[1:]) == [["restart", "api", "prod"], ["status", "api"]]
    assert team.said(threads["approvers"]).count("I will restart it.") == 1

    await approve(team, threads["second-card"], "sam")  # the asker confirmed before the upgrade
    assert effects()[3:] == [["wipe", "sessions"]]


async def test_open_questions_take_their_answers(team, threads):
    await follow_up(team, threads["question"], "four", mention=False)
    assert_in_order(team.prompt(), "Scale search", "search now has 4 copies.")
    await team.platform.say("2", thread=threads["second-question"], mention=False)
    await approve(team, threads["second-question"], "ann")  # the service was a reply in free text
    assert_in_order(team.prompt(), "Scale something for the sale", "billing now has 2 copies.")
    assert effects() == [["scale", "search", 4], ["scale", "billing", 2]]


async def test_a_workflow_posts_its_results(team, threads, outside):
    memory = outside["handover"] | {"toolResults": [{"id": "call_news", "result": "Disks got cheaper."}]}
    body, headers = {"channel": "flow", "memory": memory}, {"Authorization": f"Bearer {API_TOKEN}"}
    async with aiohttp.request("POST", f"{team.url}/v1/turns", json=body, headers=headers) as response:
        reply = await response.json()
    assert (response.status, reply.get("text")) == (200, ANSWER)
    assert "toolCalls" not in reply["memory"]
    assert_in_order(team.prompt(), "What is new in storage?", "get_news", "Disks got cheaper.")
    assert "We run Ceph." in team.prompt()


async def test_history_and_files_reach_the_model(team, threads):
    await follow_up(team, threads["history"], "And now?")
    assert_in_order(
        team.prompt(),
        "ann: How is checkout?",
        "status",
        "checkout has 3 healthy pods.",
        "Checkout is healthy ✅, and that's 100% of it.",
        "bob: I rolled back the café release",
        "ann: What do these show?",
        "The log shows a quota error.",
        "And now?",
    )
    assert "ERROR quota exceeded on volume 7" in team.prompt()
    assert base64.b64encode((HERE / "graph.png").read_bytes()).decode() in team.prompt()


async def test_a_restricted_result_stays_with_its_role(team, threads):
    await follow_up(team, threads["restricted"], "How much was it?", user="bob")
    assert "What is our budget?" in team.prompt()
    assert "73,500" not in team.prompt()
    await follow_up(team, threads["restricted"], "Once more, please", user="sam")
    assert "The budget is 73,500 euros." in team.prompt()


async def test_an_open_alert_resolves_in_its_thread(team, threads):
    desk = Desk(team)
    await desk.send(alert(host="db-2"))
    await desk.send(alert(host="db-2", status="resolved"))
    await team.sees(threads["alert"], "Resolved: DiskFull")
    await follow_up(team, threads["alert"], "Is it over?")
    assert_in_order(team.prompt(), "DiskFull", "Clear the old logs first.", "Is it over?")
    assert len(desk.roots()) == 1


async def test_its_turns_are_listed_and_shown_but_for_those_of_a_group_dm(team, outside):
    group_dm = outside["threads"]["second-question"]["channel"]
    team.platform.channels[group_dm]["is_mpim"] = True
    await team.start(hook_token=TOKEN)
    await until(lambda: sql("SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM channels WHERE NOT confirmed)"))
    assert not await sql(f"SELECT 1 FROM channels WHERE channel = 'slack:{group_dm}'")
    ids = {turn["question"]: str(turn["id"]) for turn in json.loads((await chatops("turns", "--json")).out)}
    shown = json.loads((await chatops("turn", ids["What do these show?"], "--json")).out)
    assert shown["text"] == "The log shows a quota error."
    assert_in_order(json.dumps(shown["prompt"]), "How is checkout?", "3 healthy pods", "quota exceeded", "image_url")
    assert "Version 0.1" in shown["prompt_differences"][0]
    restricted = (await chatops("turn", ids["What is our budget?"])).out
    assert "need the role sre" in restricted
    assert "73,500" not in restricted


async def test_the_audit_and_the_usage_are_whole(outside):
    audit = [json.loads(line) for line in (await chatops("audit", "--json")).out.splitlines()]
    for entry, released in zip(audit, outside["audit"], strict=True):
        assert {field: entry[field] for field in released} == released
    [month] = json.loads((await chatops("usage", "--json")).out)
    [released] = outside["usage"]
    for field in ("requests", "input_tokens", "output_tokens", "cost"):
        assert month[field] == released[field]
