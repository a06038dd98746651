"""What the bot does on every platform: the real libraries against each simulator, on each database."""

import asyncio
import re

import pytest

from tests.fakes.model import Fails, Says
from tests.fakes.server import until
from tests.fakes.team import effects

pytestmark = pytest.mark.parametrize("platform_name", ["slack", "discord", "teams"])

TOOLS = """
@tool(read_only=True)
async def wait(until: str, context: Context) -> str:
    context.progress("halfway")
    while not Path(until).exists():
        await asyncio.sleep(0.02)
    return "Waited."

deploy = Tool("deploy", "until", wait.function, background=True, confirm=False)

@tool(confirm=False)
def silence(alert: str, length: timedelta) -> None:
    effect(alert, length)

@tool(confirm=True)
def open_ticket(title: str) -> None:
    effect(title)

@tool(approvers=["sre"])
def restart(service: str) -> None:
    effect(service)

@tool(private=True, read_only=True)
def my_pay() -> str:
    return "PAYSLIP"

@tool(read_only=True)
def chart() -> File:
    return File("chart.png", b"\\x89PNG\\r\\n\\x1a\\nchart")
"""


@pytest.fixture
async def bot(team, database):
    await team.start(TOOLS, f'[roles]\nsre = ["{team.platform.user_id("sam")}"]')
    yield team
    assert team.platform.refused == []
    assert team.platform.pings == []


async def restart(bot):
    bot.platform.limits = False  # the new process does not know how much of a rate limit the old one has spent
    await bot.start()


async def test_words_stream_by_edits(bot):
    bot.model.script(Says("One two three ", hold=(release := asyncio.Event())))
    sent = await bot.platform.say("count")
    await bot.sees(sent, "One")
    release.set()
    await bot.rest()
    [shown] = bot.platform.replies(sent)
    assert shown.text == "One two three"
    assert all(shown.text.startswith(text.removesuffix("…").strip()) for _, text in shown.versions)


async def test_memory_follows_the_thread_and_survives_a_restart(bot):
    first, second = await bot.ask("one"), await bot.ask("two", user="bob")
    await bot.ask("the word is APPLE", thread=first)
    await bot.ask("the word is PEAR", thread=second, user="bob")
    await bot.ask("PLUM", channel=None)
    await restart(bot)
    await bot.ask("which word?", thread=first)
    assert [word for word in ("APPLE", "PEAR", "PLUM") if word in bot.prompt()] == ["APPLE"]


@pytest.mark.parametrize(
    "line", ["step {:02}: drain the node, then wait until its pods have moved", "第{:02}步：" + "排空节点" * 9]
)
async def test_a_long_answer_arrives_whole(bot, line):
    lines = [line.format(number) for number in range(90)]
    bot.model.script("\n".join(lines))
    assert re.findall(r"\S.*\S", bot.said(await bot.ask("how?"))) == lines


async def test_each_part_of_a_long_fence_is_closed(bot):
    lines = [f"key_{number:03}: {'value ' * 6}end" for number in range(120)]
    bot.model.script("\n".join(["Here.", "", "```yaml", *lines, "```", "", "Done."]))
    sent = await bot.ask("yaml?")
    assert all(shown.text.count("```") % 2 == 0 for shown in bot.platform.replies(sent))
    assert re.findall(r"key_.*end", bot.said(sent)) == lines
    assert bot.said(sent).endswith("Done.")


async def test_mentions_reasoning_and_tables_are_tamed(bot):
    chunks = ["<thi", "nk>maybe DNS</th", "ink>Hi @every", "one <@", "&42> <!chan", "nel> <at>all</at>\n\n"]
    bot.model.script(Says([*chunks, "| a | b |\n|---|---|\n| **x** | y |\n"], pace=0.02))
    sent = await bot.ask("hi")
    everything = " ".join(text for shown in bot.platform.replies(sent) for _, text in shown.versions)
    assert not any(leak in everything for leak in ("DNS", "think", "|---|"))
    assert all(word in bot.said(sent) for word in ("everyone", "42", "channel"))


@pytest.mark.parametrize("nothing", ["", "\n\n", "<think>hm</think>"])
async def test_an_empty_answer_gets_a_notice(bot, nothing):
    bot.model.script(Says([nothing]))
    sent = await bot.ask("hi")
    assert "no answer" in bot.said(sent)
    await bot.ask("again", thread=sent)
    assert "Hello there." in bot.said(sent)


async def test_a_broken_stream_keeps_what_came(bot):
    bot.model.script(Says("The first half", drop=True), Fails(401, "Bad key."))
    assert re.search(r"(?s)The first half.+turn \d+", bot.said(await bot.ask("hi")))
    assert "401" in bot.said(await bot.ask("hi"))
    assert (await bot.get("/healthz"))[0] == 503
    await bot.ask("hi")
    assert (await bot.get("/healthz"))[0] == 200


async def test_a_running_tool_shows_until_the_answer_replaces_it(bot, folder):
    bot.model.script(Says(calls=[("wait", {"until": "go"})]), "All done.")
    sent = await bot.platform.say("wait")
    await bot.sees(sent, "Running wait… halfway")
    (folder / "go").touch()
    await bot.rest()
    assert (bot.said(sent), bot.results()) == ("All done.", ["Waited."])


async def test_a_background_tool_frees_its_thread(bot, folder):
    bot.model.script(Says(calls=[("deploy", {"until": "go"})]), "Meanwhile.", "Deployed.")
    sent = await bot.platform.say("deploy")
    await bot.sees(sent, "halfway")
    await bot.platform.say("still there?", thread=sent)
    await bot.sees(sent, "Meanwhile.")
    (folder / "go").touch()
    await bot.sees(sent, "Deployed.")


async def test_a_missing_value_is_asked_of_the_asker(bot):
    bot.model.script(Says(calls=[("silence", {"alert": "DiskFull"})]))
    sent = await bot.ask("silence it")
    assert "length" in bot.said(sent)
    await restart(bot)
    await bot.ask("5 minutes", thread=sent, user="bob")
    await bot.ask("a bit", thread=sent)
    assert not effects()
    await bot.ask("an hour and a half", thread=sent)
    assert effects() == [["DiskFull", "1:30:00"]]
    assert len(bot.model.requests) == 3


async def test_a_confirmed_call_runs_once(bot):
    bot.model.script(Says(calls=[("open_ticket", {"title": "Disk <!here> @everyone"})]), "Opened.")
    sent = await bot.ask("open one")
    card = await bot.card(sent)
    assert (card.buttons, effects()) == (["Approve", "Deny"], [])
    await asyncio.gather(*(bot.platform.press(card, "Approve") for _ in range(2)))
    await bot.sees(sent, "Opened.")
    await until(lambda: not card.buttons)
    assert effects() == [["Disk <!here> @everyone"]]


async def test_an_approval_survives_a_restart(bot):
    bot.model.script(Says(calls=[("restart", {"service": "api"})]), "Restarted.")
    sent = await bot.ask("restart it")
    card = await bot.card(sent)
    assert card.notified == [bot.platform.user_id("sam")]
    await restart(bot)
    assert "sre" in await bot.platform.press(card, "Approve", "bob")
    await bot.platform.press(card, "Approve", "sam")
    await bot.sees(sent, "Restarted.")
    await until(lambda: "Approved by sam" in card.text)
    assert effects() == [["api"]]


async def test_editing_the_question_cancels_its_card(bot):
    bot.model.script(Says(calls=[("restart", {"service": "api"})]))
    sent = await bot.ask("restart api")
    card = await bot.card(sent)
    await bot.platform.edit(sent, "restart web")
    await until(lambda: not card.buttons)
    assert "no longer open" in await bot.platform.press(card, "Approve", "sam")


async def test_a_private_result_goes_by_dm(bot):
    bot.model.script(Says(calls=[("my_pay", {})]), "It is PAYSLIP.")
    sent = await bot.ask("my pay?")
    assert [shown.text for shown in bot.platform.direct_messages("ann")] == ["It is PAYSLIP."]
    assert "PAYSLIP" not in bot.said(sent)


async def test_a_file_goes_out_beside_the_answer(bot):
    bot.model.script(Says(calls=[("chart", {})]), "Here it is.")
    sent = await bot.ask("chart?")
    files = [item for shown in bot.platform.replies(sent) for item in shown.files.items()]
    assert files == [("chart.png", b"\x89PNG\r\n\x1a\nchart")]


async def test_an_attachment_stays_for_follow_ups(bot):
    files = {"app.LOG": b"ERROR disk quota exceeded\n", "core.bin": bytes(range(256))}
    sent = await bot.ask("what is wrong?", channel=None, files=files)
    assert "core.bin" in bot.said(sent)
    await bot.ask("and now?", channel=None)
    assert "disk quota exceeded" in bot.model.requests[-1]["messages"][-1]["content"]


async def test_stop_ends_the_answer_at_once(bot):
    bot.model.script(Says("Once upon a time ", hold=asyncio.Event()))
    sent = await bot.platform.say("a story")
    await bot.sees(sent, "Once")
    await bot.platform.say("stop", thread=sent)
    await bot.sees(sent, "Stopped.")
    await until(lambda: not bot.model.streaming)
    await bot.ask("next", thread=sent)
    assert "Once upon" in bot.prompt()


async def test_a_redelivery_is_answered_once(bot):
    bot.model.script(Says("Once.", hold=(release := asyncio.Event())))
    sent = await bot.platform.say("hi")
    await bot.platform.redeliver(sent)
    release.set()
    await bot.sees(sent, "Once.")
    await bot.platform.redeliver(sent)
    await bot.ask("last", user="bob")
    assert (bot.said(sent), len(bot.model.requests)) == ("Once.", 2)


async def test_another_bot_starts_no_loop(bot):
    sent = await bot.ask("hi")
    await bot.platform.say("and you?", user="robot", bot=True, thread=sent)
    await bot.ask("last", user="bob")
    assert len(bot.model.requests) == 2


@pytest.mark.parametrize(
    "fault", [{"status": 429, "retry_after": 1}, {"status": 503}, {"hang": 2}, {"drop": True}], ids=str
)
async def test_a_failing_edit_loses_no_word(bot, fault):
    words = [f"w{number}" for number in range(30)]
    bot.model.script(Says(" ".join(words), pace=0.03))
    bot.platform.fail("edit", when=lambda text: "hang" in fault or "w29" in text, **fault)
    assert bot.said(await bot.ask("hi")).split() == words


async def test_deleting_the_answer_ends_it(bot):
    bot.model.script(Says("word " * 2000, pace=0.02))
    sent = await bot.platform.say("go on")
    await bot.sees(sent, "word")
    await bot.platform.delete(bot.platform.replies(sent)[0])
    await until(lambda: not bot.model.streaming)
    await bot.rest()
    assert bot.said(sent) == ""
    bot.platform.refused.clear()  # the edit that found it gone


async def test_a_half_written_answer_is_completed_in_place(bot):
    bot.model.script(Says("Half of ", hold=asyncio.Event()), "The whole answer.")
    sent = await bot.platform.say("hi")
    await bot.sees(sent, "Half")
    await bot.stored("posted")
    await restart(bot)
    await bot.rest()
    assert bot.said(sent) == "The whole answer."


async def test_fifty_people_ask_at_once(bot):
    words = [f"w{number}" for number in range(50)]
    bot.model.respond = lambda body: Says(" ".join(words), pace=0.02)
    people = [{"user": f"person{n}", "channel": f"room{n % 10}"} for n in range(50)]
    asked = await asyncio.gather(*(bot.platform.say("status?", **who) for who in people))
    await until(lambda: all(bot.said(sent).split() == words for sent in asked))
    assert len(bot.model.requests) == 50


async def test_fifty_answers_begin_just_after_their_typing_indicators(bot):
    bot.model.respond = lambda body: Says("Fine.", delay=2.4)
    asked = await asyncio.gather(*(bot.platform.say("status?", user=f"person{n}", channel=None) for n in range(50)))
    await until(lambda: all(bot.said(sent) == "Fine." for sent in asked))
    assert bot.platform.refused == []


async def test_catching_up_says_what_it_covered(bot):
    await bot.platform.say("db-2 is DOWN", user="bob", mention=False)
    await bot.platform.say("a SECRET plan", user="bob", channel="other", mention=False)
    bot.model.script(Says(calls=[("read_channel", {"since": "1 hour"})]), "Summary.")
    said = bot.said(await bot.ask("summarise the last hour"))
    assert "SECRET" not in bot.prompt()
    if bot.platform.name != "discord":
        assert ("I read" in said, "db-2 is DOWN" in bot.results()[0]) == (True, True)
    else:
        assert "does not let me read" in said
