"""Threads, catching up and quotes, through Graph and without it."""

import json
import time

import pytest

from chatops.adapters.teams import graph, history
from chatops.core.answer import File
from chatops.core.conversation import Card, Ending, Step
from chatops.core.errors import ChatopsError
from tests.fakes.server import until
from tests.fakes.teams_api import CARD
from tests.fakes.teams_graph import identity

ALERT = {"contentType": CARD, "content": {"body": [{"type": "TextBlock", "text": "Disk full"}]}}
LONG = "The replica fell behind at noon, and then its disk filled up with logs"


@pytest.fixture
def unpaced(teams, monkeypatch):
    """Graph gives a channel one request a second, which is too slow for tests of paging."""
    teams.limits = False
    monkeypatch.setattr(graph, "_CHANNEL_REQUESTS_PER_SECOND", 100)


def graph_calls(teams):
    return [call for call in teams.calls if call.path.startswith("/graph")]


def texts(messages):
    return [message.text for message in messages]


async def test_another_process_reads_a_thread_in_one_request_and_keeps_to_the_limit(teams, bot, start):
    alert = await teams.say("", "grafana", mention=False, bot=True, cards=[ALERT])
    await teams.say("looking", "bob", thread=alert, mention=False)
    _, heard = await bot.hear("what is this?", thread=alert)
    await bot.answer(heard.place, "Mine.")
    worker = await start(listen=False)
    read = await worker.adapter.read_thread(heard.place, 0)
    assert [(each.id == alert.id, each.user, each.name, each.text) for each in read] == [
        (True, "teams:28:grafana", "grafana", "Disk full"),
        (False, teams.user_id("bob"), "bob", "looking"),
    ]
    assert len(graph_calls(teams)) == 1
    assert texts(await worker.adapter.read_thread(heard.place, read[0].at)) == ["looking"]
    assert len(graph_calls(teams)) == 2  # a 429 would have cost a third


async def test_long_threads_and_channels_are_read_page_by_page(teams, bot, unpaced):
    teams.graph.page_size, teams.graph.expanded_replies = 2, 1
    old = await teams.say("old", mention=False)
    roots = [await teams.say(f"root {number}", mention=False) for number in range(6)]
    for number in range(5):
        await teams.say(f"reply {number}", thread=old, mention=False)
    _, heard = await bot.hear("sum up", thread=roots[0])
    since = int(roots[3].id) / 1000 + 0.0005
    replies = [f"reply {number}" for number in range(5)]
    assert texts(await bot.adapter.read_channel(heard.place, since)) == ["root 4", "root 5", *replies, "sum up"]
    _, heard = await bot.hear("and this?", thread=old)
    assert texts(await bot.adapter.read_thread(heard.place, 0)) == ["old", *replies]
    for number in range(2):
        await teams.say(f"newer {number}", mention=False)
    assert texts(await bot.adapter.read_thread(heard.place, 0)) == ["old", *replies]


async def test_a_channel_has_the_bots_own_posts_and_a_schedule_can_read_it(teams, bot, start):
    await teams.delete(await teams.say("oops", mention=False))
    teams.graph.add("19:ops@thread.tacv2", teams.new_id(), None, "<systemEventMessage/>")
    await teams.say("deploying", mention=False)
    worker = await start(listen=False)
    worker.inbox.values = bot.inbox.values
    place = await worker.adapter.open_thread(teams.channel_id("ops"), "Daily")
    read = await worker.adapter.read_channel(place, 0)
    assert [(each.text, each.is_own) for each in read] == [("deploying", False), ("Daily", True)]
    assert (await worker.adapter.room(place.channel)).name == "ops"


async def test_what_a_message_holds_is_read_as_text(teams, bot, unpaced):
    teams.graph.hosted["aWQ9eA=="] = b"\x89PNG"
    markup = (
        '<p>Hi <at id="0">Bob</at>, <a href="https://wiki.test/a?b=1&amp;c=2">see</a> <emoji alt="🔥"></emoji></p>'
        "<codeblock><code>a &lt; b<br>c</code></codeblock>"
        '<img src="https://graph.microsoft.com/v1.0/teams/other/channels/x/messages/1/hostedContents/aWQ9eA==/$value">'
    )
    cy = identity("user", "cy", "Cy")
    forwarded = {"originalMessageContent": "<p>It is down</p>", "originalMessageSender": cy}
    attachments = [
        {"id": "1", "contentType": "forwardedMessageReference", "content": json.dumps(forwarded)},
        {"id": "2", "contentType": "reference", "name": "dump.txt"},
    ]
    teams.graph.add("19:ops@thread.tacv2", teams.new_id(), cy, markup, attachments, subject="Outage")
    teams.graph.add("19:ops@thread.tacv2", teams.new_id(), {"user": None}, "from nobody")
    _, heard = await bot.hear("sum up")
    message, _ = await bot.adapter.read_channel(heard.place, 0)
    assert message.text == "Outage\nHi @Bob, see (https://wiki.test/a?b=1&c=2) 🔥\na < b\nc\n> Cy: It is down"
    picture, file = message.attachments
    assert await bot.adapter.download(picture, 10) == b"\x89PNG" and file.name == "dump.txt" and message.forwards


@pytest.mark.parametrize("how", ["refused", "unset"])
async def test_without_graph_a_thread_is_what_was_heard_and_doctor_says_why(teams, start, how):
    bot = await start(**({"teams_graph_url": None} if how == "unset" else {}))
    root = await teams.say("it is down", mention=False)
    teams.graph.granted = False
    _, heard = await bot.hear("why?", thread=root)
    assert texts(await bot.adapter.read_thread(heard.place, 0)) == ["it is down"]
    assert await bot.adapter.read_channel(heard.place, 0) is None
    [advice] = await bot.adapter.improvements()
    assert ("TEAMS_GRAPH_URL" if how == "unset" else "has not granted ChannelMessage.Read.Group") in advice
    assert len(graph_calls(teams)) == (how == "refused") and not bot.adapter.trouble()


async def test_an_outage_of_graph_is_an_error_of_the_reading_alone(teams, bot, unpaced, monkeypatch):
    monkeypatch.setattr(graph, "_RETRY_SECONDS", 0)
    alert = await teams.say("Disk full", "grafana", mention=False, bot=True)
    _, heard = await bot.hear("why?", thread=alert)
    assert texts(await bot.adapter.read_thread(heard.place, 0)) == ["Disk full"]
    teams.graph.status = 503
    with pytest.raises(ChatopsError, match="Microsoft Graph"):
        await bot.adapter.read_thread(heard.place, 0)
    assert await bot.adapter.read_thread(heard.place, time.time()) == [] and not bot.adapter.trouble()


async def test_a_graph_that_has_never_worked_is_left_alone_for_a_while(teams, bot, monkeypatch):
    monkeypatch.setattr(graph, "_RETRY_SECONDS", 0)
    teams.graph.status = 502
    _, heard = await bot.hear("why?", thread=await teams.say("Disk full", "grafana", mention=False, bot=True))
    assert [await bot.adapter.read_thread(heard.place, 0) for _ in range(2)] == [[], []]
    assert len(graph_calls(teams)) == 1


async def test_a_chat_has_no_history(teams, bot):
    _, heard = await bot.hear("hello", channel="group")
    assert await bot.adapter.read_channel(heard.place, 0) is None and not graph_calls(teams)


async def test_a_quote_is_whole_in_a_channel_and_its_preview_elsewhere(teams, bot):
    for channel, expected in (("ops", LONG), (None, LONG[:40])):
        first = await teams.say(LONG, "grafana" if channel else "ann", channel, mention=False, bot=bool(channel))
        _, heard = await bot.hear("what now?", thread=first, quote=first)
        assert (heard.text, heard.quotes[0].name, heard.quotes[0].text) == ("what now?", first.user, expected)


async def test_a_slow_graph_leaves_the_preview(teams, bot, monkeypatch):
    monkeypatch.setattr(history, "_COMPLETION_SECONDS", 0)
    alert = await teams.say(LONG, "grafana", mention=False, bot=True)
    _, heard = await bot.hear("what now?", thread=alert, quote=alert)
    assert heard.quotes[0].text == LONG[:40]


async def test_quotes_of_every_form_reach_the_inbox(teams, bot):
    markup = (
        '<blockquote itemscope itemtype="http://schema.skype.com/Reply" itemid="17"><strong itemprop="mri">Bob</strong>'
        '<span itemprop="time"></span><p itemprop="preview">It is down</p></blockquote><p>why?</p>'
    )
    sent, heard = await bot.hear("why?", channel=None, markup=markup)
    assert (heard.text, heard.quotes[0].name, heard.quotes[0].text) == ("why?", "Bob", "It is down")
    deleted = {"messageId": "18", "senderName": "Cy", "preview": "a secret", "isReplyDeleted": True}
    text = '<quoted messageId="17"/><quoted messageId="18"/> why?'
    await teams.deliver(sent.event | {"text": text, "entities": [{"type": "quotedReply", "quotedReply": deleted}]})
    heard = bot.inbox.received[-1]
    quotes = [(quote.name, quote.text) for quote in heard.quotes]
    assert heard.text == "why?" and quotes[:2] == [("Bob", "It is down"), ("Cy", "(This message has been deleted.)")]
    assert "secret" not in str(quotes)


async def test_a_link_keeps_its_address_and_a_host_name_stays_as_typed(bot):
    markup = (
        '<p>is <a href="https://g.test/d/1?a=1&amp;b=2">DB load</a> about <a href="http://db.test/">db.test</a>?</p>'
    )
    _, heard = await bot.hear("is DB load about db.test?", markup=markup)
    assert heard.text == "is DB load (https://g.test/d/1?a=1&b=2) about db.test?"


@pytest.mark.parametrize(("channel", "name"), [("ops", "app.log"), ("group", "A file")])
async def test_a_file_outside_a_personal_chat_is_named_as_unreadable(bot, channel, name):
    _, heard = await bot.hear("see", channel=channel, files={"app.log": b"boom"})
    [file] = heard.attachments
    assert file.name == name
    with pytest.raises(ChatopsError, match="personal chat"):
        await bot.adapter.download(file, 10)


async def test_an_alert_is_read_although_graph_has_just_been_asked(teams, bot):
    since = time.time()  # as in a process that has run for longer than `retention_days`
    await until(lambda: time.time() > since + 0.01)
    for name in ("DiskFull", "CpuHigh"):
        alert = await teams.say(name, "grafana", mention=False, bot=True)
        _, heard = await bot.hear("why?", thread=alert)
        assert texts(await bot.adapter.read_thread(heard.place, since)) == [name]


async def test_posts_without_ids_are_found_and_completed(teams, bot, unpaced):
    teams.gives_ids = False
    place = await bot.adapter.open_thread(teams.channel_id("ops"), "**Disk** <full> on [db](https://wiki.test/db)")
    for _ in range(2):
        reply = bot.reply(place)
        before = len(teams.shown)
        reply.steps([Step("df", "", "running")])
        await until(lambda before=before: len(teams.shown) > before)
        reply.add("It is full.")
        await reply.finish(Ending())
    root, *answers = teams.shown.values()
    assert (place.thread, texts(answers), bot.posted) == (root.id, ["It is full."] * 2, [answers[1].id])


async def test_a_post_whose_connection_broke_is_not_repeated(teams, bot):
    sent, heard = await bot.hear("hello")
    teams.fail("post", drop=True)
    await bot.answer(heard.place, "Once.")
    assert texts(teams.replies(sent)) == ["Once."]


async def test_after_a_crash_answers_and_cards_are_found_but_no_files(teams, bot, start, unpaced):
    sent, heard = await bot.hear("hello")
    ending = Ending()
    ending.answer.files.append(File("a.log", b"boom"))
    await bot.answer(heard.place, "Half", ending=ending)
    card = Card("c1", "Run?", (), "Asked")
    card_id = await bot.adapter.show(heard.place, card)
    worker = await start(listen=False)
    assert await worker.adapter.own_messages(heard.place, heard.at - 1) == bot.posted
    assert await worker.adapter.show(heard.place, card) == card_id and len(teams.replies(sent)) == 3
