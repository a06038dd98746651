"""What reaches the inbox, over both transports."""

import json
import time

import pytest

from chatops.core.conversation import Card, Feedback
from tests.fakes.server import until
from tests.fakes.slack_api import BOT

pytestmark = pytest.mark.parametrize("slack", ["http", "socket"], indirect=True)


async def test_a_mention_comes_as_two_events_and_is_taken_once(slack, bot):
    sent = await slack.say("is a < b && c?")
    [first] = bot.inbox.received
    assert (first.id, first.place.channel, first.place.thread) == (sent.id, "slack:COPS", sent.id)
    assert (first.user, first.name, first.text, first.to) == ("slack:UANN", "ann", "is a < b && c?", "bot")
    assert set(slack.calls) <= {"auth.test", "apps.connections.open", "users.list", "conversations.list"}
    assert slack.calls["auth.test"] == 1


async def test_who_a_message_is_for(slack, bot):
    root, _ = await bot.hear("hello")
    for typed, to, text in [("ok", "thread", "ok"), ("<@UANN> see <#COPS>", "others", "@ann see #ops")]:
        _, message = await bot.hear(typed, user="bob", thread=root, mention=False)
        assert (message.to, message.text, message.place.thread) == (to, text, root.id)
    _, message = await bot.hear("again", user="echo", bot=True)
    assert message.from_bot


async def test_a_direct_message_is_answered_at_the_top_level_and_a_group_one_in_a_thread(slack, bot):
    sent, message = await bot.hear("hello", channel=None)
    assert (message.place.thread, message.place.direct, message.to) == ("", True, "bot")
    await bot.answer(message.place, "Hi.")
    assert [shown.text for shown in slack.replies(sent)] == ["Hi."]
    slack.channel("trio", is_mpim=True)
    sent, message = await bot.hear("hello", channel="trio", mention=False)
    assert (message.place.thread, message.place.direct, message.to) == (sent.id, False, "thread")


async def test_an_event_that_was_not_stored_is_not_acknowledged_and_its_retry_counts(slack, bot):
    slack.ack_timeout = 0.3
    slack.retry_delays = (0.05,) * 100
    bot.inbox.failure = OSError("disk full")
    sent = await slack.say("hello", channel=None)
    assert sent.id not in slack.acknowledged
    bot.inbox.failure = None
    await until(lambda: sent.id in slack.acknowledged)
    assert bot.inbox.received[0].text == "hello"


async def test_a_command_or_a_press_that_was_not_stored_is_not_acknowledged(slack, bot):
    async def fail(*_):
        raise OSError("disk full")

    bot.inbox.receive = bot.inbox.pressed = fail
    slack.ack_timeout = 0.3
    command = {"command": "/ask", "user_id": "UANN", "channel_id": "COPS", "text": "hello"}
    press = {
        "type": "block_actions",
        "user": {"id": "UANN"},
        "channel": {"id": "COPS"},
        "actions": [{"type": "button", "block_id": "b", "action_id": "approve", "value": "c1"}],
    }
    assert not await slack.deliver(command)
    assert not await slack.deliver(press)
    del bot.inbox.receive, bot.inbox.pressed
    slack.ack_timeout = 30
    assert await slack.deliver(command)
    assert await slack.deliver(press)
    assert len(bot.inbox.received) == len(bot.inbox.presses) == 1


async def test_what_no_listener_wants_is_acknowledged(slack, bot):
    assert await slack.deliver({"type": "event_callback", "event": {"type": "pin_added", "user": "UANN"}})
    assert await slack.deliver({"command": "/other", "user_id": "UANN", "channel_id": "COPS"})
    assert not bot.inbox.received


async def test_edits_count_only_when_the_text_changes(slack, bot):
    sent = await slack.say("helo", mention=False)
    before = slack.messages[sent.channel][sent.id]
    unfurled = before | {"attachments": [{"title": "A page"}]}
    change = {"subtype": "message_changed", "message": unfurled, "previous_message": before}
    assert await slack.deliver(slack.event(sent.channel, change))
    await slack.edit(sent, "hello")
    assert [(edit.id, edit.text, edit.to) for edit in bot.inbox.edits] == [(sent.id, "hello", "bot")]


async def test_deletions_with_and_without_a_tombstone(slack, bot):
    root = await slack.say("root")
    reply = await slack.say("reply", thread=root)
    await slack.delete(root)
    await slack.delete(reply)
    assert bot.inbox.deletions == [("slack:COPS", root.id), ("slack:COPS", reply.id)]


async def test_the_bots_own_writes_and_joins_are_acknowledged_and_dropped(slack, bot):
    _, message = await bot.hear("hello", channel=None)
    posted = await bot.adapter.writer.post(message.place, "one")
    await bot.adapter.writer.edit(message.place, posted, "two")
    await bot.adapter.writer.delete(message.place, posted)
    await slack.say("has joined", mention=False, subtype="channel_join")
    await until(lambda: len(slack.acknowledged - {None}) == 5)
    assert (bot.inbox.received, bot.inbox.edits, bot.inbox.deletions) == ([message], [], [])


async def test_a_press_reaches_the_inbox_and_a_refusal_only_the_presser(slack, bot):
    sent, message = await bot.hear("restart it")
    await bot.adapter.show(message.place, Card("c1", "Run restart?", (), "Asked by ann"))
    [card] = slack.replies(sent)
    assert await slack.press(card, "Deny") is None
    bot.inbox.refusal = "Only <sre> may."
    assert await slack.press(card, "Approve", user="bob") == "Only <sre> may."
    slack.errors["chat.postEphemeral"] = "user_not_in_channel"
    assert await slack.press(card, "Approve", user="bob") == "Only <sre> may."
    assert bot.inbox.presses[:2] == [
        ("c1", False, "slack:UANN", "slack:COPS"),
        ("c1", True, "slack:UBOB", "slack:COPS"),
    ]
    assert len(slack.replies(sent)) == 1


async def test_ask_is_stored_before_anything_is_posted(slack, bot):
    await slack.command("is a < b?")
    [message] = bot.inbox.received
    assert (message.text, message.command, message.place.thread) == ("is a < b?", True, message.id)
    assert float(message.place.address["token_expires"]) > time.time()
    assert not slack.shown


HEARD = {
    "app_mention": ("bot", "test"),
    "app_mention-rich-text": ("bot", "1"),
    "app_mention-shared-channel": ("bot", "Hi there!"),
    "message-channel-mention": ("bot", "name of this channel: #C00FAKECHAN2?"),
    "message-im": ("bot", "hello hello"),
    "message-thread-reply": ("thread", "ping?"),
    "thread_broadcast": ("thread", "Hi there!"),
    "file_share": ("thread", "Hi there!"),
    "bot_message": ("thread", "Thanks for sharing"),
    "bot_message-blocks-in-attachment": ("thread", "[asd](https://app.clickup.com/t/10000001/task00001)"),
    "alert-alertmanager": ("thread", "api-server at 1.2.3.4:8081 couldn't be scraped"),
    "alert-aws-backup": ("thread", "An AWS Backup job was completed successfully\nAccountId\n`123456789012`"),
    "alert-aws-dms": ("thread", "DMS Notification Message\nAWS notification\nEvent Source: `replication-task`"),
    "alert-cloudwatch-alarm": ("thread", "Current State: `ALARM`"),
}


async def test_every_recorded_payload_is_acknowledged_and_understood(slack, bot, data):
    heard = {}
    for path in (data / "chat-payloads" / "slack").glob("*.json"):
        payload = json.loads(path.read_text().replace("U00FAKEBOT01", BOT).replace("<@W111>", f"<@{BOT}>"))
        if path.stem.startswith("alert-"):
            payload = slack.event("COPS", payload | {"subtype": "bot_message", "bot_id": "B1", "text": ""})
        assert await slack.deliver(payload), path.name
        if bot.inbox.received:
            heard[path.stem] = bot.inbox.received.pop()
    assert heard.keys() == HEARD.keys()
    for name, (to, text) in HEARD.items():
        assert heard[name].to == to and text in heard[name].text and BOT not in heard[name].text, name
        assert heard[name].from_bot == name.startswith(("bot_", "alert-"))
    assert heard["bot_message-blocks-in-attachment"].text.count("Task status changed") == 1
    assert [(file.name, file.size) for file in heard["file_share"].attachments] == [("file.png", 92582)]
    assert [(edit.id, edit.text) for edit in bot.inbox.edits] == [("1665102338.901939", "updated message")]
    assert bot.inbox.deletions == [("slack:C111", "1665368619.804829")]
    assert not bot.inbox.presses


async def test_commands_are_told_apart_by_all_that_they_say(slack, bot):
    command = {"command": "/ask", "user_id": "UANN", "channel_id": "COPS", "trigger_id": "1.2.same"}
    for text in ("one", "one", "two"):
        assert await slack.deliver(command | {"text": text})
    first, repeat, other = (message.id for message in bot.inbox.received)
    assert first == repeat != other


async def test_a_person_who_posts_through_an_app_is_no_bot(slack, bot):
    through_app = {"bot_id": "BVOICE", "app_id": "AVOICE", "bot_profile": {"name": "Voice desk"}}
    sent, message = await bot.hear("hello", user="new", **through_app)
    assert (message.from_bot, message.name, message.user) == (False, "new", "slack:UNEW")
    assert slack.calls["users.info"] == 1
    slack.keep(sent.channel, {"user": slack.user("quiet"), "text": "me too", "thread_ts": sent.id, **through_app})
    await slack.say("and me", user="grafana", bot=True, thread=sent)
    assert [each.from_bot for each in await bot.adapter.read_thread(message.place, 0)] == [False, False, True]


async def test_a_question_of_somebody_who_cannot_be_looked_up_comes_again_and_an_alert_at_once(slack, bot):
    slack.ack_timeout = 0.2
    slack.retry_delays = (0.05,) * 100
    slack.fail(None, retry_after=10, times=2)
    _, alert = await bot.hear("Disk full", user="grafana", bot=True, mention=False)
    _, question = await bot.hear("hello", user="new", channel=None, bot_id="BVOICE")
    assert (alert.from_bot, question.from_bot) == (True, False)


async def test_a_forwarded_message_brings_its_blocks_its_attachments_and_its_files(slack, bot):
    details = [{"type": "section", "text": {"type": "mrkdwn", "text": "db-2 at 97%"}}]
    first = await slack.say("Disk", user="bob", mention=False, files={"df.txt": b"97%"}, blocks=details)
    second = await slack.say("look", mention=False, files={"app.log": b"boom"}, attachments=[slack.forwarded(first)])
    _, message = await bot.hear("why?", attachments=[slack.forwarded(second)])
    assert message.text == "why?\nann\nlook\nbob\nDisk\ndb-2 at 97%"
    assert [await bot.adapter.download(file, 100) for file in message.attachments] == [b"boom", b"97%"]


async def test_only_peoples_thumbs_on_the_bots_messages_are_feedback(slack, bot):
    sent, message = await bot.hear("hello")
    await bot.answer(message.place, "Hi.")
    [answer] = slack.replies(sent)
    slack.user("robot", is_bot=True)
    await slack.react(answer, "+1::skin-tone-3")
    await slack.react(answer, "-1", removed=True)
    await slack.react(answer, "tada")
    await slack.react(answer, "+1", user="robot")
    await slack.react(sent, "+1")
    assert bot.inbox.ratings == [
        Feedback("slack:COPS", "slack:UANN", "up", answer.id),
        Feedback("slack:COPS", "slack:UANN", "down", answer.id, removed=True),
    ]


async def test_the_second_event_of_a_mention_still_tells_that_its_channel_is_no_group_dm(slack, bot):
    slack.errors["conversations.info"] = "channel_not_found"
    channel = slack.channel("new")
    message = {"user": slack.user("ann"), "text": f"<@{BOT}> hello", "ts": slack.new_ts()}
    for kind in ("app_mention", "message"):
        await slack.deliver(slack.event(channel, message | {"type": kind}))
    room = await bot.adapter.room(slack.channel_id("new"))
    assert len(bot.inbox.received) == 1 and not room.may_be_group_dm
