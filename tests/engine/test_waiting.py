"""`wait`: a turn that goes on at a time."""

import asyncio
import os
from datetime import datetime
from zoneinfo import ZoneInfo

import aiohttp
import pytest

from chatops.cli.turns import open_review
from chatops.core.settings import load_settings
from chatops.engine.tool_calls.moments import future_moment
from tests.fakes.model import Says
from tests.fakes.server import until
from tests.fakes.team import effects, sql

TOOLS = """
@tool(read_only=True)
def error_rate() -> str:
    effect("error_rate")
    return "4%"

@tool(confirm=False)
def restart(service: str) -> str:
    effect("restart", service)
    return "Restarted."

@tool(roles=["sre"], read_only=True)
def salaries() -> str:
    return "SALARIES"
"""
LOOK = Says(calls=[("error_rate", {})])


def waits(until="1h", text=""):
    return Says(text, calls=[("wait", {"until": until})])


async def start(team, sre="ann", **settings):
    await team.start(TOOLS, f'[roles]\nsre = ["{team.platform.user_id(sre)}"]', **settings)


async def let_time_pass(team):
    """To the end of every wait, which is rewritten in the store while the bot is down."""
    await team.stop()
    for turn_id, expires in await sql("SELECT id, expires FROM turns WHERE state = 'paused'"):
        text = f"replace(CAST(progress AS text), '{expires!r}', '1')"
        if os.environ.get("DATABASE_URL", "").startswith("postgres"):
            text += "::json"
        await sql(f"UPDATE turns SET expires = 1, progress = {text} WHERE id = {turn_id}")


@pytest.mark.parametrize("platform_name", ["slack", "discord", "teams"])
async def test_it_looks_again_in_silence_and_the_answer_notifies_only_the_asker(team):
    await start(team)
    team.model.script(
        waits("1s", "I will watch it."), LOOK, waits("1s", "Still HIGH."), LOOK, "Under 1%, <!channel> @everyone."
    )
    sent = await team.ask("tell me when it is under 1%")
    await team.sees(sent, "Under 1%")
    await team.rest()
    first, last = team.platform.replies(sent)
    assert ("I will watch it." in first.text, "waiting until" in first.text, "HIGH" in team.said(sent)) == (1, 1, 0)
    [notified] = [ping for ping in team.platform.pings if ping != "<at>"]  # Teams has a tag and an entity
    assert team.platform.user_id("ann").endswith(notified)
    assert last.text.startswith("<")
    assert effects() == [["error_rate"]] * 2


async def test_it_outlasts_a_kill(team, database):
    await start(team)
    team.model.script(waits("2s"), "It is five.")
    sent = await team.ask("remind me")
    await start(team)
    await team.sees(sent, "It is five.")
    await team.rest()
    assert (team.said(sent).count("It is five."), "The wait is over" in team.results()[0]) == (1, True)


async def test_the_thread_is_free_and_help_lists_it_and_stop_ends_it(team):
    await start(team)
    team.model.script(waits())
    sent = await team.ask("remind me of the DEPLOY")
    await team.ask("anything open?", thread=sent, user="bob")
    assert "It waits until" in team.prompt()
    assert "DEPLOY" in team.said(await team.ask("help"))
    assert "DEPLOY" not in team.said(await team.ask("help", user="bob", channel="other"))
    assert "1 elsewhere" in team.said(await team.ask("help", channel="other"))
    await team.ask("stop", thread=sent)
    assert "stopped waiting" in team.said(sent)
    assert await sql("SELECT id FROM turns WHERE ended IS NULL") == []


async def test_it_wakes_to_what_was_said_since_but_for_the_erased_and_the_restricted(team, database):
    await start(team, sre="bob")
    team.model.script(waits(), Says(calls=[("salaries", {})]), "They are SALARIES.", "Then it is over.")
    sent = await team.ask("tell me when it is under 1%")
    await team.ask("what do we pay?", thread=sent, user="bob")
    await team.platform.say("never mind, we ROLLED back", thread=sent, mention=False)
    await team.platform.delete(await team.platform.say("the word is PLUM", thread=sent, mention=False))
    await until(lambda: sql("SELECT 1 FROM turns WHERE erased"))
    await let_time_pass(team)
    await start(team, sre="bob")
    await team.sees(sent, "Then it is over.")
    await team.rest()
    assert [word in team.prompt() for word in ("ROLLED", "do we pay", "SALARIES", "PLUM")] == [1, 1, 0, 0]
    async with open_review(load_settings()) as review:
        assert (await review.whole("1"))["prompt"] == team.model.requests[-1]["messages"]


async def test_calls_beside_it_run_first_and_those_after_it_need_a_card(team):
    await start(team)
    restart = ("restart", {"service": "api"})
    team.model.script(Says(calls=[("wait", {"until": "1s"}), restart]), Says(calls=[restart]), "Done again.")
    sent = await team.ask("restart api, and again later")
    card = await team.card(sent)
    assert (effects(), card.notified) == ([["restart", "api"]], [team.platform.user_id("ann")])
    await team.platform.press(card, "Approve", "ann")
    await team.sees(sent, "Done again.")
    assert len(effects()) == 2


@pytest.mark.parametrize(
    ("settings", "reply"),
    [
        ({"sre": "bob"}, "no longer have a role"),
        ({"deny": "slack:UANN"}, "not allowed"),
        ({"daily_tokens": 1}, "cap is reached"),
    ],
)
async def test_rights_are_checked_on_waking(team, settings, reply):
    await start(team)
    team.model.script(Says(calls=[("salaries", {})]), waits())
    sent = await team.ask("watch the pay")
    await let_time_pass(team)
    await start(team, **settings)
    await team.sees(sent, reply)
    assert len(team.model.requests) == 2


async def test_an_edit_keeps_the_wait_and_a_deletion_ends_it(team):
    await start(team)
    team.model.script(waits(), waits(), "Reminded.")
    edited, deleted = await team.ask("remind me of APPLE"), await team.ask("remind me of PLUM")
    await team.platform.edit(edited, "remind me of PEAR")
    await team.platform.delete(deleted)
    await let_time_pass(team)
    await start(team)
    await team.sees(edited, "Reminded.")
    assert ("PEAR" in team.prompt(), len(team.model.requests)) == (True, 3)


@pytest.mark.parametrize(
    ("until", "told"), [("8 days", "at most 7 days"), ("2020-01-01 10:00", "not in the future"), ("soon", "duration")]
)
async def test_a_bad_time_goes_back_to_the_model(team, until, told):
    await start(team)
    team.model.script(waits(until))
    await team.ask("remind me")
    assert told in team.results()[0]


async def test_checks_and_waits_are_bounded(team):
    await start(team, turns_per_minute=100)
    team.model.respond = lambda body: "No more." if "at most" in str(body["messages"][-1]) else waits()
    await asyncio.gather(*(team.ask("remind me", channel=f"c{number}") for number in range(12)))
    assert await sql("SELECT count(*) FROM turns WHERE state = 'paused'") == [(10,)]
    await let_time_pass(team)
    await sql(f"UPDATE turns SET progress = json_set(progress, '$.wakings', json('{[1] * 23}'))")
    await start(team, turns_per_minute=100)

    async def all_have_ended():
        return not await sql("SELECT id FROM turns WHERE ended IS NULL")

    await until(all_have_ended)
    assert "at most 24 times" in team.results()[-1]


async def test_a_hook_cannot_wait(team):
    team.model.script(waits())
    os.environ["CHATOPS_HOOK_TOKEN"] = "a-long-enough-token"
    await team.start(toml=f'[hooks.alerts]\nchannel = "{team.platform.channel_id("ops")}"')
    headers = {"Authorization": "Bearer a-long-enough-token"}
    async with aiohttp.request("POST", f"{team.url}/hooks/alerts", json={"title": "Disk full"}, headers=headers):
        pass
    await until(lambda: len(team.model.requests) > 1)
    assert ("wait" in team.offered(0), "Not run" in team.results(1)[0]) == (False, True)


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("in 10 minutes", "2027-03-27 18:13"),
        ("19:00", "2027-03-27 19:00"),
        ("19:15:30", "2027-03-27 19:15"),
        ("5pm", "2027-03-28 17:00"),
        ("18:03", "2027-03-27 18:03"),
        ("24h", "2027-03-28 19:03"),
        ("Monday", "2027-03-29 09:00"),
    ],
)
def test_times_are_the_next_ones_in_the_askers_zone(text, moment):
    now = datetime(2027, 3, 27, 18, 3, 4, tzinfo=ZoneInfo("Europe/Berlin"))
    assert f"{future_moment(text, now).astimezone(now.tzinfo):%Y-%m-%d %H:%M}" == moment
