"""Markdown of every kind, through each real adapter to its simulator."""

import json
import re
from html import unescape
from importlib import import_module

import pytest
from markdown_it import MarkdownIt

from chatops.platform.markdown.pages import Pages
from chatops.platform.pacing.writer import PLAIN
from tests.fakes.inbox import bots


@pytest.fixture(params=["slack", "slack native", "discord", "teams"])
async def bot(request):
    name, _, native = request.param.partition(" ")
    adapter = getattr(import_module(f"chatops.adapters.{name}.adapter"), name.title())
    simulator = getattr(import_module(f"tests.fakes.{name}"), f"Fake{name.title()}")
    async with simulator(limits=False) as platform, bots(adapter, platform) as start:
        bot = await start(slack_delivery=native or "edit")
        platform.echoes, platform.echo = False, lambda *_: None
        bot.sent, heard = await bot.hear("hello")
        bot.place, bot.stream = heard.place, bot.writer.stream(heard.place)
        bot.dialect = (bot.stream or bot.writer).dialect
        yield bot
        assert platform.refused == [] and platform.pings == []


async def shown(bot, text):
    """Writes a preview of the first half and then the whole, unpaced. Gives what the reader ends up with."""
    writer, stream, place = bot.writer, bot.stream, bot.place
    if stream:
        whole = Pages(stream.dialect, append_only=True)
        whole.add(text)
        if not all(stream.takes(place, part, PLAIN) for part in whole.final()):
            stream = None
    pages = Pages((stream or writer).dialect, append_only=bool(stream))
    pages.add(text[: len(text) // 2])
    early = pages.preview()
    pages.add(text[len(text) // 2 :])
    messages = []
    for number, part in enumerate(pages.final()):
        first = early[number] if number < len(early) else part
        messages.append(message := await (stream.start if stream else writer.post)(place, first))
        if stream:
            assert part.startswith(first)
            await stream.stop(place, message, part.removeprefix(first))
        elif part != first:
            await writer.edit(place, message, part)
    return "\n".join(bot.platform.shown[message].text for message in messages)


def words(text):
    return re.findall(r"[^\W_]+", text)


async def test_every_commonmark_example_and_runbook_is_taken_and_loses_no_word(bot, data):
    lines = [line for path in (data / "commonmark").glob("*.jsonl") for line in path.read_text("utf-8").splitlines()]
    runbooks = [path.read_text("utf-8") for path in (data / "runbooks").rglob("*.md")]
    texts = [json.loads(line)["markdown"] for line in lines] + runbooks
    parser, faults = MarkdownIt("commonmark", {"html": False}).enable("table"), []
    assert len(texts) > 500
    for markdown in texts:
        text, expected = await shown(bot, markdown), words(unescape(re.sub("<[^>]*>", " ", parser.render(markdown))))
        letters = iter(text)
        faults += [("lost", word, markdown[:60]) for word in expected if not all(c in letters for c in word)][:1]
        if not re.search(r"<\S+[:@]", markdown):  # an address in brackets is a link's label, and its target too
            written = set(re.findall("[a-z]{4,}", markdown))
            faults += [("repeated", word, markdown[:60]) for word in written if text.count(word) > markdown.count(word)]
    assert not faults, "\n".join(map(str, faults))


async def test_a_bare_address_stays_as_it_is_and_an_odd_target_is_no_link(bot):
    pages, url = Pages(bot.writer.dialect), "https://a.example/_x/~y?q=up[5m]"
    pages.add(f"See {url} or [all](!channel)\nor [this](HTTPS://b.example)")
    [text] = pages.final()
    assert text.startswith(f"See {url} or all (!channel){bot.dialect.line_break}or ") and "this (" not in text
