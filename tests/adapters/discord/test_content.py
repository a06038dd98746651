"""What the bot reads with the Message Content intent, and what it says without."""

import pytest

from tests.fakes.discord_api import BOT_ROLE, timestamp
from tests.fakes.discord_schema import violation
from tests.fakes.server import until


@pytest.fixture
async def reader(discord, start):
    discord.message_content = True
    return await start()


async def mention_role(discord, role=BOT_ROLE, **options):
    return await discord.say(f"<@&{role}> is it up?", mention=False, mention_roles=[role], **options)


async def test_a_blank_reply_or_role_mention_gets_one_hint(discord, bot, ask):
    sent, place = await ask()
    await bot.answer(place, "Because.")
    await discord.redeliver(await discord.say("sure?", thread=sent))
    await mention_role(discord, discord.group_id("sre", []).removeprefix("discord:"), channel="other")
    await mention_role(discord, user="grafana", bot=True, channel="other")
    role = await mention_role(discord, channel="dev")
    await until(lambda: discord.replies(role))
    await bot.adapter.stop_listening()
    assert "Follow up" in discord.replies(sent)[1].text and "my role" in discord.replies(role)[0].text
    assert (len(discord.shown), len(bot.inbox.received), discord.pings) == (3, 1, [])


async def test_with_the_intent_its_role_is_the_bot(discord, reader):
    heard = await reader.heard(await mention_role(discord))
    assert (heard.to, heard.text) == ("bot", "is it up?")
    assert (await reader.heard(await mention_role(discord, discord.new_id()))).to == "others"


async def test_what_is_replied_to_in_a_thread_is_quoted_with_its_forwarded_file(discord, reader):
    thread = await discord.start_thread(await discord.say("incident", mention=False))
    forwarded = {"type": 0, "content": "see", "embeds": [], "attachments": [discord.attach("app.log", b"boom")]}
    forwarded |= {"timestamp": timestamp(), "edited_timestamp": None}
    log = await discord.say("", "bob", thread=thread, mention=False, message_snapshots=[{"message": forwarded}])
    reference = {"type": 0, "message_id": log.id, "channel_id": thread.id}
    reply = {"type": 19, "message_reference": reference, "referenced_message": discord.messages[log.id]}
    _, heard = await reader.hear("why?", thread=thread, **reply)
    assert (heard.quotes[0].name, heard.quotes[0].text, heard.quotes[0].attachments[0].name) == (
        "bob",
        "see",
        "app.log",
    )


async def test_without_the_intent_the_model_learns_that_it_cannot_read_the_alert(discord, bot):
    alert = await discord.say("DiskFull", user="grafana", bot=True, mention=False)
    _, heard = await bot.hear("why?", thread=alert)
    assert "Ask about this" in heard.quotes[0].text


async def test_the_bot_goes_on_when_the_intent_is_switched_off(discord, start):
    discord.message_content = True
    bot = await start(listen=False)
    discord.message_content = False
    await bot.adapter.listen()
    await discord.connected()
    assert (await bot.hear("hello"))[1].text == "hello"


async def test_a_dm_waits_out_a_rate_limited_look_up(discord, bot):
    discord.fail("look-up", retry_after=2.1)
    assert (await bot.hear("hello", channel=None))[1].text == "hello"


@pytest.mark.parametrize("takes_global_commands", [True, False])
async def test_doctor_names_what_is_missing_and_other_global_commands_stay(discord, start, takes_global_commands):
    discord.takes_global_commands = takes_global_commands
    discord.global_commands = {"roll": {"name": "roll", "description": "Rolls a die", "type": 1}}
    adapter = (await start()).adapter
    await until(lambda: discord.refused or "ask" in discord.global_commands)
    notes = " ".join(await adapter.improvements())
    assert "Message Content Intent" in notes and ("in DMs" in notes) != takes_global_commands
    assert "roll" in discord.global_commands and await adapter.diagnose() == []


def test_the_simulator_knows_discords_description(data):
    path = "/channels/900000000000000001/messages"
    button = {"type": 2, "style": 2, "custom_id": "stop:7", "label": "x" * 80}
    assert not violation("POST", path, (), {"components": [{"type": 1, "components": [button]}]})
    assert violation("POST", path, (), {"components": [{"type": 1, "components": [button] * 6}]})
    assert violation("POST", path, (), {"attachments": [{"id": 0}]})
    assert violation("GET", path, ["newest"], {}) and violation("PUT", path, (), {})
