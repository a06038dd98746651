import threading

import pytest
from yarl import URL

from chatops.adapters.discord.adapter import Discord
from chatops.adapters.discord.manifest import manifest
from chatops.core.errors import ChatopsError
from chatops.core.settings import Settings
from tests.fakes.discord import FakeDiscord
from tests.fakes.discord_api import BOT, GUILD
from tests.fakes.inbox import bots, settings_for
from tests.fakes.server import until


def heartbeat_threads():
    return sum(thread.name.startswith("keep-alive") for thread in threading.enumerate())


async def test_a_dropped_gateway_is_resumed_without_loss(discord, bot):
    await bot.hear("before")
    await discord.disconnect()
    await bot.hear("meanwhile")
    await until(lambda: bot.adapter.trouble() is None)
    assert (discord.identified, discord.resumed, len(bot.inbox.received)) == (1, 1, 2)


async def test_a_silent_socket_is_noticed_and_replaced(discord, start):
    discord.heartbeat = 0.05
    bot = await start()
    await until(lambda: bot.adapter.trouble() is None)
    discord.go_silent()
    assert "gateway" in await until(bot.adapter.trouble)
    await until(lambda: discord.resumed)
    await bot.hear("hello")
    assert discord.identified == 1


async def test_events_that_discord_py_cannot_parse_lose_no_others(discord, start, caplog):
    discord.heartbeat = 0.2
    bot = await start()
    await bot.hear("before")
    discord.queue_event("INTERACTION_CREATE", {"type": 2})
    discord.queue_event("THREAD_CREATE", {"guild_id": GUILD})
    discord.queue_event("MESSAGE_CREATE", {})
    discord.queue_event("MESSAGE_CREATE", None)
    await bot.hear("right behind them")
    await bot.hear("in private", channel=None)
    await bot.heard(await discord.command("tools"))
    await until(lambda: bot.adapter.trouble() is None)
    assert (discord.identified, len(bot.inbox.received)) == (1, 4)
    assert "THREAD_CREATE" in caplog.text and "ERROR" not in caplog.text
    await until(lambda: heartbeat_threads() == 1)


@pytest.mark.parametrize("channel", ["ops", None])
async def test_a_message_that_discord_py_cannot_parse_is_heard_and_so_is_its_edit(discord, start, channel):
    discord.heartbeat = 0.2
    bot = await start()
    sent, heard = await bot.hear("is it down?", channel=channel, sticker_items=[{"id": "1"}])
    await discord.edit(sent, "is it up?")
    [edit] = await until(lambda: bot.inbox.edits)
    assert (heard.text, edit.text, discord.identified) == ("is it down?", "is it up?", 1)
    await until(lambda: discord.resumed >= 2 and heartbeat_threads() == 1)


async def test_a_session_that_cannot_be_resumed_starts_anew_at_the_configured_gateway(discord, bot):
    await bot.hear("before")
    discord.session_id = "another"
    await discord.disconnect()
    meanwhile = await discord.say("meanwhile")
    await until(lambda: discord.identified == 2)
    await bot.heard(meanwhile)
    await bot.hear("after")


async def test_two_bots_in_one_process_each_keep_their_own_addresses(discord, bot, caplog):
    async with FakeDiscord() as other, bots(Discord, other) as start_other:
        other_bot = await start_other()
        await other_bot.heard(await other.command("tools"))
        await bot.heard(await discord.command("tools"))
    assert len(discord.placeholders()) == len(other.placeholders()) == 1
    assert "WARNING" not in caplog.text


async def test_a_gateway_that_is_down_at_first_is_tried_again(discord, start, caplog):
    bot = await start(listen=False)
    discord.down = True
    await bot.adapter.listen()
    await until(lambda: "gateway is down" in caplog.text)
    discord.down = False
    await until(lambda: discord.identified)
    await bot.hear("hello")


async def test_a_crash_loop_does_not_use_up_the_sessions(discord, start, caplog):
    discord.sessions_left = 3
    await (await start(listen=False)).adapter.listen()
    await until(lambda: "waiting 1200 s" in caplog.text)
    assert discord.identified == 0


async def test_a_revoked_token_is_named(discord, bot, start):
    discord.revoke()
    await until(lambda: "DISCORD_BOT_TOKEN" in (bot.adapter.trouble() or ""))
    with pytest.raises(ChatopsError, match="DISCORD_BOT_TOKEN"):
        await start()


async def test_server_ids_are_required(start):
    with pytest.raises(ChatopsError, match="DISCORD_GUILD_IDS"):
        await start(discord_guild_ids="")


async def test_the_doctor_says_how_to_mend(discord, start):
    assert await (await start(listen=False)).adapter.diagnose() == []
    discord.invited = False
    discord.application["interactions_endpoint_url"] = "https://example.com"
    bot = await start()
    endpoint, invitation = await bot.adapter.diagnose()
    assert "Endpoint URL" in endpoint and f"client_id={BOT}" in invitation
    await until(lambda: "not registered" in (bot.adapter.trouble() or ""))


async def test_the_invite_link_asks_for_little(discord):
    import discord as library

    link = next(line for line in manifest(settings_for(discord), "bot", None).splitlines() if line.startswith("http"))
    query = URL(link).query
    assert (query["client_id"], query["guild_id"], query["scope"]) == (BOT, GUILD, "bot applications.commands")
    assert {name for name, held in library.Permissions(int(query["permissions"])) if held} == {
        *("read_messages", "send_messages", "attach_files", "read_message_history", "send_messages_in_threads")
    }
    assert "Replace APPLICATION_ID" in manifest(Settings(), "bot", None)
