"""People, channels, groups, history and attachments."""

import asyncio

import pytest

from chatops.core.conversation import Attachment, Person, Place, Room
from chatops.core.errors import ChatopsError
from tests.fakes.server import until
from tests.fakes.slack import FakeSlack

HOME = "slack:T0HOME"


async def test_people_and_channels_are_known_from_the_start(slack, start):
    slack.page_size = 1
    slack.user("guest", is_restricted=True)
    slack.user("partner", team_id="TOTHER")
    slack.user("bo", tz="Asia/Tokyo")
    slack.channel("shared", is_ext_shared=True)
    adapter = (await start()).adapter
    await until(lambda: adapter.directory.name_of("UBO") and adapter.directory.name_of("CSHARED"))
    assert await adapter.person("slack:UBO") == Person("bo", "Asia/Tokyo")
    assert (await adapter.person("slack:UGUEST")).outsider and (await adapter.person("slack:UPARTNER")).outsider
    assert await adapter.room("slack:COPS") == Room(("slack:#ops",), name="#ops", workspace=HOME)
    assert (await adapter.room("slack:CSHARED")).external
    assert await adapter.person("slack:B1") is None and await adapter.room("slack:DANN") == Room(workspace=HOME)
    assert not slack.calls["users.info"] and not slack.calls["conversations.info"]


async def test_without_the_lists_a_crowd_costs_one_look_up(slack, start):
    slack.errors = {"users.list": "unknown_method", "conversations.list": "missing_scope"}
    adapter = (await start()).adapter
    assert set(await asyncio.gather(*(adapter.person("slack:UANN") for _ in range(20)))) == {Person("ann")}
    assert slack.calls["users.info"] == 1 and not adapter.trouble()


async def test_an_expired_entry_is_fetched_again_and_serves_while_slack_refuses(slack, bot):
    bot.adapter.directory.people.seconds = 0
    slack.user("ann", is_restricted=True)
    assert (await bot.adapter.person("slack:UANN")).outsider
    slack.errors["users.info"] = "missing_scope"
    assert (await bot.adapter.person("slack:UANN")).outsider
    with pytest.raises(ChatopsError, match="scope"):
        await bot.adapter.person(slack.user_id("new"))


async def test_events_keep_the_directory_current(slack, bot):
    await until(lambda: bot.adapter.directory.name_of("UANN") and bot.adapter.directory.name_of("COPS"))
    slack.channels["COPS"]["name"] = "on-call"
    for event in [
        {"type": "user_change", "user": slack.users["UANN"] | {"is_restricted": True}},
        {"type": "channel_rename", "channel": {"id": "COPS", "name": "on-call"}},
    ]:
        assert await slack.deliver({"type": "event_callback", "event": event})
    assert (await bot.adapter.person("slack:UANN")).outsider
    assert await bot.adapter.room("slack:COPS") == Room(("slack:#on-call",), name="#on-call", workspace=HOME)
    slack.channel("ops", is_ext_shared=True)
    assert await slack.deliver({"type": "event_callback", "event": {"type": "channel_shared", "channel": "COPS"}})
    assert (await bot.adapter.room("slack:COPS")).external


async def test_what_an_event_says_of_outsiders_outranks_the_cache(slack, bot):
    await until(lambda: bot.adapter.directory.name_of("UANN") and bot.adapter.directory.name_of("COPS"))
    slack.channel("ops", is_ext_shared=True)
    await slack.say("hello", user_team="TOTHER")
    assert (await bot.adapter.person("slack:UANN")).outsider and (await bot.adapter.room("slack:COPS")).external


async def test_group_membership_follows_changes_and_never_rests_on_an_old_answer(slack, bot):
    sre = slack.group_id("sre", ["ann"])
    is_member = bot.adapter.is_member
    assert await is_member("slack:UANN", sre) and not await is_member("slack:UBOB", sre)
    assert await is_member("slack:UANN", "slack:UANN") and not await is_member("slack:UANN", "slack:UBOB")
    assert slack.calls["usergroups.users.list"] == 1
    slack.group_id("sre", ["bob"])
    await slack.deliver({"type": "event_callback", "event": {"type": "subteam_members_changed", "subteam_id": "SSRE"}})
    assert not await is_member("slack:UANN", sre)
    bot.adapter.directory.groups.seconds = 0
    slack.errors["usergroups.users.list"] = "plan_upgrade_required"
    with pytest.raises(ChatopsError, match="plan_upgrade_required"):
        await is_member("slack:UBOB", sre)


async def test_a_thread_is_read_with_its_alert_and_without_the_bots_own_words(slack, bot):
    slack.page_size = 1
    body = {"title": "Disk", "text": "db-2 at 97%", "fields": [{"title": "Zone", "value": "eu"}], "fallback": "alert"}
    alert = await slack.say("", user="grafana", bot=True, mention=False, attachments=[body])
    _, first = await bot.hear("what is this?", thread=alert)
    await bot.answer(first.place, "A full disk.")
    await slack.say("looking", user="bob", thread=alert, mention=False)
    read = await bot.adapter.read_thread(first.place, 0)
    assert [message.text for message in read] == ["Disk\ndb-2 at 97%\nZone: eu", "what is this?", "looking"]
    assert (read[0].from_bot, read[0].name) == (True, "grafana")
    assert [message.text for message in await bot.adapter.read_thread(first.place, first.at)] == ["looking"]


async def test_a_long_thread_is_read_to_its_latest_message(slack, bot):
    root, first = await bot.hear("The shop is down.")
    for number in range(2500):
        slack.keep(root.channel, {"user": root.user, "text": f"Remark {number}", "thread_ts": root.id})
    assert (await bot.adapter.read_thread(first.place, 0))[-1].text == "Remark 2499"


async def test_a_channel_is_read_with_new_replies_to_old_threads(slack, bot):
    old, message = await bot.hear("old", mention=False)
    new = await slack.say("new", mention=False)
    await slack.say("under old", thread=old, mention=False)
    await slack.say("elsewhere", channel="random", mention=False)
    await slack.say("under new", thread=new, mention=False)
    read = await bot.adapter.read_channel(message.place, message.at)
    assert [(m.text, m.place.thread) for m in read] == [("new", new.id), ("under old", old.id), ("under new", new.id)]
    slack.errors["conversations.history"] = "missing_scope"
    assert await bot.adapter.read_channel(Place("slack:COPS"), 0) is None


async def test_of_a_busy_channel_the_latest_messages_are_read(slack, bot):
    first, message = await bot.hear("first", mention=False)
    for number in range(2500):
        slack.keep(first.channel, {"user": first.user, "text": f"Remark {number}"})
    assert (await bot.adapter.read_channel(message.place, message.at))[-1].text == "Remark 2499"


async def test_attachments_come_only_from_slack(slack, bot):
    _, message = await bot.hear("see this", files={"app.log": b"boom"})
    assert await bot.adapter.download(message.attachments[0], 4) == b"boom"
    async with FakeSlack() as stranger:
        with pytest.raises(ChatopsError, match="own hosts"):
            await bot.adapter.download(Attachment("a.log", f"{stranger.url}/api/auth.test"), 100)
        assert not stranger.calls


@pytest.mark.parametrize("sign", [{}, {"is_private": True}, {"is_private": None}, {"is_ext_shared": True}])
async def test_whether_a_channel_is_public_is_asked_afresh(slack, bot, sign):
    await until(lambda: bot.adapter.directory.name_of("COPS"))
    slack.channel("ops", **sign)
    assert await bot.adapter.is_public("slack:COPS") == (not sign)
    assert not await bot.adapter.is_public("slack:DANN")


async def test_the_sign_in_page_is_not_taken_for_the_file(slack, bot):
    page = b"<!DOCTYPE html><title>502 from Slack's webhook</title>"
    _, message = await bot.hear("see this", files={"app.log": b"boom", "error.html": page, "body.txt": page})
    assert [await bot.adapter.download(file, 1000) for file in message.attachments] == [b"boom", page, page]
    slack.scopes.remove("files:read")
    for file in message.attachments:
        with pytest.raises(ChatopsError, match="files:read"):
            await bot.adapter.download(file, 1000)


async def test_a_role_and_a_threads_first_reading_wait_out_a_rate_limit(slack, bot):
    sre = slack.group_id("sre", ["ann"])
    _, message = await bot.hear("hello")
    await until(lambda: bot.adapter.directory.name_of("UANN") and bot.adapter.directory.name_of("COPS"))
    slack.fail(None, retry_after=0.01, times=4)
    assert await bot.adapter.is_member("slack:UANN", sre)
    slack.fail(None, retry_after=0.01, times=4)
    assert await bot.adapter.read_thread(message.place, 0) == [message]
