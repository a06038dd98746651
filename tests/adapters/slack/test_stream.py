"""Slack's streaming API: when it is borrowed, and what never goes through it."""

import pytest

from chatops.adapters.slack.limits import LIMITS
from chatops.adapters.slack.stream import has_address
from chatops.core.conversation import Choices, Citation, Ending, Step
from tests.fakes.server import until


@pytest.fixture
async def busy(start):
    """Starts a bot that has spent most of the minute's edits."""

    async def start_busy(**settings):
        bot = await start(**settings)
        async with bot.adapter.budget.open([]) as windows:
            for number in range(35):
                windows.confirm(str(number), [LIMITS["chat.update"]])
        return bot

    return start_busy


async def answer(bot, *pieces, ending=None, channel="ops"):
    """The first piece is shown before the others come."""
    sent, message = await bot.hear("hello", channel=channel)
    reply = bot.reply(message.place)
    reply.add(pieces[0])
    await until(lambda: bot.platform.replies(sent))
    for piece in pieces[1:]:
        reply.add(piece)
    await reply.finish(ending or Ending())
    return [shown.versions[-1][1] for shown in bot.platform.replies(sent)]


@pytest.mark.parametrize(
    "markup",
    [
        "http://intranet",
        "WWW.x",
        "mailto:root",
        "ann@corp.io",
        "evil.example/?q=1",
        "`db-1.internal`",
        "my\\_host.de",
        "evil**.com**",
        "evil&#46;com",
        "evil.\u200bcom",
        "evil\u3002com",
        "пример.рф",
        "उदाहरण.भारत",
        "10.0.0.1:8080",
    ],
)
def test_what_counts_as_an_address(markup):
    assert has_address(f"See {markup} now.")


def test_what_does_not():
    assert not has_address("Dr. Smith, e.g. v2.1.3 at 10:30... or .env\n\n1. Done: 99.9%。好的。")


@pytest.mark.parametrize(("delivery", "streams"), [("auto", 1), ("edit", 0)])
async def test_edits_that_are_short_are_spared_unless_the_team_wants_only_them(slack, busy, delivery, streams):
    ending = Ending(steps=[Step("df", "db-2", "ok")], sources=[Citation("disk.md", "Disks")], answer_id="7")
    shown = await answer(await busy(slack_delivery=delivery), "It is ", "<!here> full.", ending=ending)
    assert shown == ["It is <!here> full.\n\nSteps: df `db-2`\n\nSources: Disks"]
    assert list(slack.controls.values()) == [["👍", "👎"]] and not slack.pings and not slack.refused
    assert (slack.calls["chat.stopStream"], slack.calls["chat.update"]) == (streams, 1 - streams)


async def test_a_borrowed_answer_is_laid_out_and_split_as_an_edited_one_is(slack, busy):
    first, second = await answer(await busy(), "Well. ", "\n\n# Disks\n\n| a |\n|---|\n| b |\n\n", "word " * 1000)
    assert first.startswith("Well.\n\n**Disks**\n\n```\na\n") and len(first.encode()) <= 4000
    assert (first + second).count("word") == 1000 and not slack.calls["chat.update"]


@pytest.mark.parametrize("code", ["<!DOCTYPE html>", "a &amp; b"])
async def test_code_that_a_borrowed_stream_would_alter_goes_by_edits(slack, busy, code):
    shown = await answer(await busy(), "Try ", f"this:\n\n```\n{code}\n```")
    assert shown == [f"Try this:\n\n```\n{code}\n```"] and slack.calls["chat.startStream"] == 1


@pytest.mark.parametrize("delivery", ["auto", "native"])
@pytest.mark.parametrize(
    ("pieces", "ending"),
    [
        (["See evil.exa", "mple now."], Ending()),
        (["See [the page](ht", "tps://evil.example) now."], Ending()),
        (["See it ", "now."], Ending(sources=[Citation("disk.md", "Disks", "https://evil.example")])),
        (["See it ", "now."], Ending(steps=[Step("fetch", "evil.example", "ok")])),
        (["See it ", "now."], Ending(choices=Choices("7", ("evil.example", "none")))),
    ],
    ids=["cut domain", "link", "source", "step", "choice"],
)
async def test_an_answer_goes_on_by_edits_from_its_first_address(slack, busy, delivery, pieces, ending):
    [shown] = await answer(await busy(slack_delivery=delivery), *pieces, ending=ending)
    assert "now." in shown and "evil.example" in shown + str(slack.controls)
    assert [slack.calls[f"chat.{method}"] for method in ("startStream", "stopStream", "update")] == [1, 1, 1]
    assert not slack.pings and not slack.refused


@pytest.mark.parametrize(
    ("method", "code", "tries"),
    [
        ("chat.startStream", "unknown_method", 1),
        ("chat.startStream", "missing_scope", 1),
        ("chat.startStream", "channel_type_not_supported", 2),
        ("chat.startStream", "restricted_action", 2),
        ("chat.stopStream", "access_denied", 1),
    ],
)
async def test_a_refusal_loses_nothing_and_holds_for_its_channel_or_for_all(slack, busy, method, code, tries):
    bot = await busy()
    slack.errors[method] = code
    slack.stream_lifetime = 0
    for channel in ("ops", "ops", "dev"):
        assert await answer(bot, "It is ", "full.", channel=channel) == ["It is full."]
    assert slack.calls[method] == tries and not bot.lost and not bot.adapter.trouble()


async def test_after_a_refused_append_the_stream_is_stopped_and_edited(slack, busy):
    bot = await busy()
    slack.errors["chat.appendStream"] = "access_denied"
    sent, message = await bot.hear("hello")
    reply = bot.reply(message.place)
    reply.add("It is ")
    await until(lambda: slack.replies(sent))
    reply.add("full. ")
    await until(lambda: slack.calls["chat.stopStream"])
    await reply.finish(Ending())
    assert [shown.text for shown in slack.replies(sent)] == ["It is full."]
    assert slack.refused == [("chat.appendStream", "access_denied")]


async def test_direct_and_private_answers_go_by_edits(slack, busy):
    bot = await busy()
    assert await answer(bot, "It is ", "full.", channel=None) == ["It is full."]
    _, message = await bot.hear("hello")
    assert bot.writer.stream(await bot.adapter.in_private(message.place, message.user)) is None
    assert not slack.calls["chat.startStream"]
