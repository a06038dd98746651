"""What Teams shows around an answer, and what it does with a post."""

import random
import sys
from io import BytesIO

import pytest
from PIL import Image

from chatops import MissingExtra
from chatops.core.answer import File
from chatops.core.conversation import Card, Choices, Citation, Ending, Feedback, Step
from chatops.platform.delivery import typing_indicator
from tests.fakes.server import until
from tests.fakes.teams_api import EYES, message_entity
from tests.fakes.teams_schema import card_faults


def test_the_schema_finds_a_fault_in_a_card(data):
    assert card_faults({"type": "AdaptiveCard", "version": "1.5", "body": [{"type": "TextRun", "text": "a"}]})


async def test_an_answer_has_the_label_citations_and_thumbs(teams, bot):
    sent, heard = await bot.hear("hello")
    sources = [Citation("disk.md", "Disk <b> " + "long " * 30, "https://wiki.test/a b", "a secret passage")]
    sources += [Citation(f"{number}.md", "") for number in range(21)]
    ending = Ending(sources=sources, steps=[Step("df", "host=db", "ok")], answer_id="7")
    await bot.answer(heard.place, "Free some [1] space.", ending=ending)
    [shown] = teams.replies(sent)
    activity = teams.activities[shown.id]
    entity = message_entity(activity)
    assert entity["additionalType"] == ["AIGeneratedContent"] and len(entity["citation"]) == 20
    assert entity["citation"][0]["appearance"]["url"] == "https://wiki.test/a b" and "secret" not in str(activity)
    assert activity["text"].startswith(r"Free some \[1\] space.") and shown.text.endswith("19.md, 20.md")
    assert shown.steps == "df `host=db`" and len(shown.versions) == 1 and not teams.refused

    bot.inbox.refusal = "You may not."
    await teams.rate(shown, "dislike", "eve")
    assert bot.inbox.ratings == [Feedback(heard.place.channel, teams.user_id("eve"), "down", message=shown.id)]
    assert (await until(lambda: teams.direct_messages("eve")))[0].text == "You may not."
    assert "entities" not in teams.activities[teams.direct_messages("eve")[0].id]


@pytest.mark.parametrize("has_preview", [False, True])
async def test_an_answer_whose_label_is_refused_comes_without_it(teams, bot, has_preview):
    teams.takes_labels = False
    sent, heard = await bot.hear("hello")
    previews = [await bot.writer.post(heard.place, "Free")] if has_preview else []
    await bot.answer(heard.place, "Free it.", previews, Ending(sources=[Citation("a.md", "Disk")], answer_id="7"))
    assert [shown.text for shown in teams.replies(sent)] == ["Free it.\n\nSources: Disk"]


@pytest.mark.parametrize(("labels", "several"), [(("a", "b", "c"), False), (tuple("abcdefg"), False), ("abc", True)])
async def test_choices_are_buttons_or_a_menu_and_then_say_what_was_chosen(teams, bot, labels, several):
    sent, heard = await bot.hear("hello")
    for _ in range(2):  # as after a crash
        await bot.answer(heard.place, "Which?", bot.posted, Ending(choices=Choices("q1", tuple(labels), several)))
    _, card = teams.replies(sent)
    has_buttons = card.buttons == ["a", "b", "c"]
    assert has_buttons == (len(labels) == 3 and not several)
    press = {"label": "b"} if has_buttons else {"label": "Send", "picked": "1,2" if several else "1"}
    bot.inbox.refusal = "Not yours."
    assert await teams.press(card, user="eve", **press) == "Not yours." and card.buttons
    bot.inbox.refusal = None
    assert await teams.press(card, **press) is None
    choices_id, picked, reply = bot.inbox.choices[-1]
    assert (choices_id, picked, reply.user) == ("q1", [1, 2] if several else [1], heard.user)
    await until(lambda: not card.buttons)
    assert card.text == ("ann chose: b, c" if several else "ann chose: b")


@pytest.mark.parametrize("ends", ["answered", "crashed"])
async def test_the_eyes_go_when_the_answer_comes(teams, bot, start, monkeypatch, ends):
    monkeypatch.setattr(typing_indicator, "_DELAY", 0)
    sent, heard = await bot.hear("hello")
    reply = bot.reply(heard.place)
    await until(lambda: teams.reactions == {(sent.id, EYES)})
    if ends == "crashed":
        await bot.adapter.close()
        reply = (await start(listen=False)).reply(heard.place, resumed=True)
    reply.add("Hi.")
    await reply.finish(Ending())
    await until(lambda: not teams.reactions)


async def test_a_refused_reaction_changes_nothing(teams, bot):
    teams.takes_reactions = False
    sent, heard = await bot.hear("hello")
    await bot.writer.working(heard.place, True)
    await bot.answer(heard.place, "Hi.")
    assert teams.replies(sent)[0].text == "Hi." and len(teams.refused) == 1 and not bot.adapter.trouble()


async def test_a_post_without_an_id_is_not_repeated(teams, bot):
    teams.gives_ids = teams.graph.granted = False
    for expected in (["One two", "three four."], ["One two three four."]):
        sent, heard = await bot.hear("hello", channel=f"c{len(expected)}")
        reply = bot.reply(heard.place)
        reply.add("One two ")
        if len(expected) == 2:
            await until(lambda: teams.shown)
        reply.add("three ")
        reply.add("four.")
        await reply.finish(Ending())
        assert [shown.text for shown in teams.replies(sent)] == expected and bot.posted == []
    assert not teams.refused


async def test_a_card_without_an_id_is_posted_once_and_closed_where_it_was_pressed(teams, bot):
    teams.gives_ids = False
    sent, heard = await bot.hear("hello")
    message = await bot.adapter.show(heard.place, Card("c1", "Run?", (), "Asked"))
    await teams.press(teams.replies(sent)[0], "Approve")
    await bot.adapter.show(heard.place, Card("c1", "Run?", (), "Approved", open=False), message)
    assert [(shown.text, shown.buttons) for shown in teams.replies(sent)] == [("Run?\nApproved", [])]


@pytest.mark.parametrize(
    ("name", "size", "noisy", "shown_size"),
    [
        ("a.png", (1920, 1080), False, (1024, 576)),
        ("b.jpg", (500, 2048), False, (250, 1024)),
        ("c.webp", (20, 10), False, (20, 10)),
        ("d.png", (700, 700), True, (700, 700)),
    ],
)
async def test_a_picture_is_fitted_to_what_teams_shows(teams, bot, name, size, noisy, shown_size):
    noise = random.Random(0).randbytes(size[0] * size[1] * 3) if noisy else None
    picture = Image.frombytes("RGB", size, noise) if noisy else Image.new("RGB", size, "red")
    file = BytesIO()
    picture.save(file, Image.registered_extensions()[name[1:]])
    sent, heard = await bot.hear("hello")
    await bot.writer.upload(heard.place, File(name, file.getvalue()))
    assert Image.open(BytesIO(teams.replies(sent)[0].files[name])).size == shown_size


async def test_without_pillow_a_picture_goes_as_it_is_or_the_extra_is_named(teams, bot, monkeypatch):
    file = BytesIO()
    Image.new("RGB", (20, 10), "red").save(file, "PNG")
    sent, heard = await bot.hear("hello")
    with monkeypatch.context() as plain_install:
        plain_install.setitem(sys.modules, "PIL", None)
        await bot.writer.upload(heard.place, File("a.png", file.getvalue()))
        with pytest.raises(MissingExtra, match="`tools` extra"):
            await bot.writer.upload(heard.place, File("b.png", file.getvalue() + bytes(1 << 20)))
        assert "`tools` extra" in (await bot.adapter.improvements())[-1]
    assert teams.replies(sent)[0].files == {"a.png": file.getvalue()}
