"""Discord sends a new session nothing of what was said before it."""

import json
import time

import pytest

from chatops.core.errors import ChatopsError
from tests.fakes.server import until
from tests.fakes.team import sql

pytestmark = pytest.mark.parametrize("platform_name", ["discord"])
HOUR_IN_IDS = 3_600_000 << 22


async def test_what_is_said_while_the_bot_is_down_is_answered_once(team):
    discord = team.platform
    discord.message_content = True
    team.model.respond = lambda body: "Done."
    before_its_time = await discord.say("anybody there?", channel="old")
    await team.start()
    first = await team.ask("one")
    await team.ask("psst", channel=None)
    thread = await discord.start_thread(await team.ask("two", channel="dev"))
    await team.stop()

    await discord.say("and then?", thread=first)
    await discord.say("psst again", channel=None)
    await discord.say("go on", thread=thread, mention=False)
    new = await discord.say("three", user="bob", channel="new")
    await discord.say("not for the bot", mention=False)
    await discord.delete(await discord.say("never mind"))
    await team.start()
    await until(lambda: len(team.model.requests) == 7)
    await team.rest()
    assert team.said(first) == team.said(thread) == "Done.\nDone." and team.said(new) == "Done."
    assert len(discord.direct_messages("ann")) == 2 and not team.said(before_its_time)
    assert len(await sql("SELECT 1 FROM turns")) == 7


async def test_neither_an_old_request_nor_one_that_a_lost_store_answered_is_taken(team):
    discord = team.platform
    await team.start()
    answered = await team.ask("restart it")
    await team.stop()
    await sql("DELETE FROM turns")
    await sql(f"UPDATE adapter_values SET value = '{json.dumps([1, []])}'")
    old = discord.messages[answered.id] | {"id": str(int(answered.id) - HOUR_IN_IDS - 1), "timestamp": None}
    discord.messages = {old["id"]: old} | discord.messages
    missed = await discord.say("and now?")
    await team.start()
    await until(lambda: team.said(missed))
    assert await sql("SELECT message FROM turns") == [(missed.id,)]


async def test_a_remark_from_before_the_bot_was_asked_is_no_follow_up_when_it_is_read_again(team):
    discord = team.platform
    discord.message_content = True
    await team.start()
    thread = await discord.start_thread(await discord.say("the disk is full", mention=False))
    await discord.say("wipe it, I guess?", thread=thread, mention=False)
    await team.ask("what is on it?", thread=thread)
    await team.stop()
    await sql(f"UPDATE adapter_values SET value = '{json.dumps([1, []])}'")  # as another replica may leave it
    await sql("DELETE FROM turns WHERE kind = 'heard'")
    await discord.say("and now?", thread=thread)
    await team.start()
    await until(lambda: sql("SELECT 1 FROM turns WHERE text = 'and now?'"))
    assert await sql("SELECT text FROM turns WHERE kind = 'ask' ORDER BY id") == [("what is on it?",), ("and now?",)]


async def test_after_a_servers_outage_only_what_was_missed_is_taken(team):
    discord = team.platform
    await team.start()
    await team.ask("one")
    await team.start()
    await team.ask("two")
    await sql("DELETE FROM turns")  # so that one which is taken again shows
    discord.messages = {id_: each for id_, each in discord.messages.items() if "Hello" not in each["content"]}
    async with discord.guild_outage():
        missed = await discord.say("three")
    await until(lambda: team.said(missed))
    await team.rest()
    assert await sql("SELECT text FROM turns WHERE kind = 'ask'") == [("three",)]


async def test_a_server_that_arrives_as_the_library_stops_waiting_is_caught_up_on(team):
    discord = team.platform
    await team.start()
    await team.ask("one")
    await team.start()
    async with discord.guild_outage():
        missed = await discord.say("two")
    time.sleep(0.2)  # holds the loop, so that the server and the end of the wait come together
    await until(lambda: team.said(missed))
    await team.rest()
    assert await sql("SELECT text FROM turns WHERE kind = 'ask' ORDER BY id") == [("one",), ("two",)]


async def test_a_message_waits_for_a_failing_database(start, platform_name, caplog):
    bot = await start()
    bot.inbox.failure = ChatopsError("The database failed: disk is full.")
    sent = await bot.platform.say("hello")
    await until(lambda: "disk is full" in caplog.text)
    bot.inbox.failure = None
    assert (await bot.heard(sent)).text == "hello"
