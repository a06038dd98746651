"""What a turn sees of the conversation, and who gets an answer."""

import asyncio
import re
import sqlite3
from pathlib import Path

import pytest

from chatops.adapters.slack.manifest import SHORTCUT_ID
from tests.fakes.model import Says
from tests.fakes.server import until
from tests.fakes.team import sql


def stored():
    return b"".join(path.read_bytes() for path in Path().glob("chatops.db*"))


async def test_threads_see_the_channel_before_them_and_only_their_own_later_messages(team):
    await team.start()
    await team.ask("before both")
    first, second = await team.ask("first thread"), await team.ask("second thread", user="bob")
    await team.ask("the word is APPLE", thread=first)
    await team.ask("the word is PEAR", thread=second, user="bob")
    await team.ask("a DM about PLUM", channel=None, user="cy")
    await team.ask("elsewhere FIG", channel="other")
    await team.start()
    await team.ask("which word?", thread=second, user="bob")
    prompt = team.prompt()
    assert all(seen in prompt for seen in ("ann: before both", "first thread", "bob: the word is PEAR"))
    assert not any(unseen in prompt for unseen in ("APPLE", "PLUM", "FIG"))


async def test_thread_memory_sees_only_its_thread(team):
    await team.start(memory="thread")
    await team.ask("APPLE")
    await team.ask("again", thread=await team.ask("PEAR"))
    assert "PEAR" in team.prompt()
    assert "APPLE" not in team.prompt()


async def test_a_dm_is_one_conversation(team):
    await team.start(memory="thread")
    await team.ask("APPLE", channel=None)
    await team.ask("again", channel=None)
    assert "APPLE" in team.prompt()


async def test_a_long_thread_keeps_its_first_message(team):
    await team.start(previous_messages=3)
    thread = await team.ask("the FIRST")
    for number in range(4):
        await team.ask(f"question {number}", thread=thread)
    _, *history, question = (message["content"] for message in team.model.requests[-1]["messages"])
    assert [re.sub(r"\[.*? UTC\] ", "", text) for text in history] == [
        "ann: the FIRST\n\nann: question 2",
        "Hello there.",
    ]
    assert "5 earlier messages" in question


async def test_a_thread_runs_in_order_beside_the_others(team):
    await team.start()
    team.model.script(Says("Slow one.", hold=(release := asyncio.Event())))
    slow = await team.platform.say("one")
    await until(lambda: team.model.requests)
    await team.platform.say("two", thread=slow)
    await team.sees(await team.platform.say("other", user="bob"), "Hello there.")
    assert len(team.model.requests) == 2
    release.set()
    await team.sees(slow, "Hello there.")
    assert "Slow one." in team.prompt()


async def test_follow_ups_need_no_mention_until_others_join(team):
    await team.start()
    thread = await team.ask("hello")
    await team.ask("and then?", thread=thread, mention=False)
    for user, text in [("bob", "looking"), ("cy", "stop"), ("ann", "thanks both")]:
        await team.platform.say(text, user=user, thread=thread, mention=False)
    await team.platform.say("not in a thread", mention=False)
    await team.ask("sum up", thread=thread)
    assert len(team.model.requests) == 3
    assert all(remark in team.prompt() for remark in ("bob: looking", "cy: stop", "ann: thanks both"))
    assert b"not in a thread" not in stored()


async def test_follow_ups_can_be_turned_off(team):
    await team.start(follow_ups=False)
    thread = await team.ask("hello")
    await team.platform.say("and then?", thread=thread, mention=False)
    await team.rest()
    assert len(team.model.requests) == 1


async def test_asked_under_an_alert_it_reads_the_alert(team):
    await team.start()
    attachment = {"title": "DiskFull", "text": "db-2 at 97%", "fields": [{"title": "team", "value": "storage"}]}
    alert = await team.platform.say("", user="alerts", bot=True, mention=False, attachments=[attachment])
    await team.ask("what is this?", thread=alert)
    assert all(part in team.prompt() for part in ("DiskFull", "db-2 at 97%", "storage"))


async def test_a_mention_whose_event_comes_late_is_still_answered(team):
    await team.start()
    thread = await team.ask("hello")
    url, team.platform.bot_url, team.platform.retry_delays = team.platform.bot_url, None, ()
    late = await team.platform.say("the late one", thread=thread)
    team.platform.bot_url = url
    await team.ask("the prompt one", thread=thread)
    await team.platform.redeliver(late)
    await team.rest()
    assert len(team.model.requests) == 3


async def test_the_model_is_told_of_a_file_that_was_not_read(team):
    await team.start()
    sentence = "core.zip was skipped: it is an archive"
    thread = await team.ask("look", files={"core.zip": b"PK", "app.log": b"ERROR quota"})
    assert sentence in team.prompt() and sentence in team.said(thread)
    await team.ask("and now?", thread=thread)
    assert sentence in team.prompt() and "ERROR quota" in team.prompt()


async def test_forget_erases_the_conversation_for_good(team):
    await team.start()
    kept, thread = await team.ask("PEAR", user="bob"), await team.ask("my word is APPLE")
    await team.ask("forget", thread=thread)
    await team.platform.redeliver(thread)
    await team.ask("which word?", thread=thread)
    assert len(team.model.requests) == 3
    assert "APPLE" not in team.prompt()
    await until(lambda: b"APPLE" not in stored())
    await team.ask("forget")
    await team.ask("and mine?", thread=kept, user="bob")
    assert "PEAR" in team.prompt()
    assert [entry.event for entry in await team.audit()] == ["forget"] * 2


async def test_in_a_shared_thread_forget_erases_only_the_speakers_part(team):
    await team.start()
    team.model.script(Says("An APPLE, then."), Says("A PEAR, then."))
    thread = await team.ask("my word is APPLE")
    await team.ask("mine is PEAR", user="bob", thread=thread)
    await team.platform.say("and PLUM", user="cy", thread=thread, mention=False)
    await team.ask("forget", thread=thread)
    await team.ask("which words?", user="bob", thread=thread)
    assert all(words in team.prompt() for words in ("mine is PEAR", "A PEAR, then.", "and PLUM"))
    assert "APPLE" not in team.prompt()
    await until(lambda: b"APPLE" not in stored())


async def test_memory_follows_edits_and_deletions(team):
    await team.start()
    thread = await team.ask("APPLE")
    gone = await team.ask("PLUM", thread=thread)
    await team.platform.edit(thread, "PEAR")
    await team.platform.delete(gone)
    await team.ask("which?", thread=thread)
    assert len(team.model.requests) == 3
    assert [word for word in ("APPLE", "PLUM", "PEAR") if word in team.prompt()] == ["PEAR"]


@pytest.mark.parametrize(
    ("database", "erasure"), [("sqlite", "deletion"), ("postgres", "forget")], indirect=["database"]
)
async def test_a_message_that_is_erased_leaves_the_question_about_it(database, team, erasure):
    slack = team.platform
    await team.start()
    files = {"long.log": b"FIG 1\n" * 2100, "graph.png": b"\x89PNG"}
    remark = await slack.say("PLUM", user="bob", mention=False, files=files)
    question = await slack.shortcut(remark, SHORTCUT_ID)
    await until(lambda: team.said(question))
    await team.rest()
    assert "PLUM" in team.prompt() and "FIG" in team.prompt()
    if erasure == "deletion":
        await slack.delete(remark)
    else:
        await team.ask("forget", user="bob")
    await team.ask("and now?", thread=question)
    rows = str(await sql("SELECT * FROM turns") + await sql("SELECT * FROM results"))
    assert "What is this about" in team.prompt()
    assert not [word for word in ("PLUM", "FIG", "data:image") if word in team.prompt() + rows]


async def test_a_message_that_is_edited_changes_in_the_question_about_it(team):
    slack = team.platform
    await team.start()
    remark = await slack.say("the door code is PLUM", user="bob", mention=False)
    question = await slack.shortcut(remark, SHORTCUT_ID)
    await until(lambda: team.said(question))
    await team.rest()
    await slack.edit(remark, "the door code is in the vault", mention=False)
    await team.ask("and now?", thread=question)
    assert ":\\n> the door code is in the vault" in team.prompt()
    assert "PLUM" not in team.prompt() + str(await sql("SELECT * FROM turns"))


async def test_a_mention_added_by_an_edit_is_answered_once(team):
    await team.start()
    sent = await team.platform.say("anybody?", mention=False)
    await team.platform.edit(sent, "anybody?")
    await team.sees(sent, "Hello there.")
    await team.rest()
    assert len(team.model.requests) == 1


async def test_bots_guests_and_outsiders_get_no_answer(team):
    slack = team.platform
    slack.user("guest", is_restricted=True)
    slack.user("stranger", team_id="TOTHER")
    slack.channel("shared", is_ext_shared=True)
    await team.start()
    where = [{"user": "robot", "bot": True}, {"user": "guest"}, {"user": "stranger"}, {"channel": "shared"}]
    sent = [await slack.say("APPLE", **each) for each in where]
    await team.ask("hello")
    assert [team.said(each) for each in sent] == [""] * 4
    assert len(team.model.requests) == 1
    assert "APPLE" not in team.prompt()


@pytest.mark.parametrize(("text", "reply"), [("", "help"), ("x" * 40_001, "40,000"), ("help", "forget")], ids=len)
async def test_some_messages_need_no_model(team, text, reply):
    await team.start()
    assert reply in team.said(await team.ask(text))
    assert not team.model.requests


async def test_everybody_is_answered_while_the_database_is_locked(team):
    await team.start()
    other = sqlite3.connect("chatops.db", isolation_level=None)
    other.execute("BEGIN IMMEDIATE")
    asyncio.get_running_loop().call_later(2, other.commit)
    asked = await asyncio.gather(*(team.ask("hi", channel=f"c{n}", user=f"u{n}") for n in range(20)))
    assert {team.said(sent) for sent in asked} == {"Hello there."}
    assert other.execute("SELECT count(*) FROM turns WHERE state = 'done'").fetchone() == (20,)
    other.close()


async def test_old_conversations_are_erased(team):
    await team.start(retention_days=0.3 / 86400)
    await team.ask("APPLE")
    await until(lambda: b"APPLE" not in stored())
    await team.ask("which?")
    assert "APPLE" not in team.prompt()


async def test_an_attachment_outlasts_the_history(team):
    await team.start(previous_messages=1)
    thread = await team.ask("hello")
    await team.ask("look", thread=thread, files={"app.log": b"ERROR quota"})
    for _ in range(2):
        await team.ask("and?", thread=thread)
    assert "ERROR quota" in team.prompt()


async def test_a_thread_that_could_not_be_read_is_read_the_next_time(team):
    await team.start()
    alert = await team.platform.say("db-2 at 97%", user="alerts", bot=True, mention=False)
    team.platform.errors["conversations.replies"] = "missing_scope"
    await team.ask("what is this?", thread=alert)
    assert "could not read" in team.said(alert)
    team.platform.errors.clear()
    await team.ask("and now?", thread=alert)
    assert "db-2 at 97%" in team.prompt()


async def test_a_new_thread_recalls_an_answer_that_has_only_just_appeared(team):
    team.platform.latency = 0.2
    await team.start()
    await team.sees(await team.platform.say("APPLE"), "Hello there.")
    await team.ask("which word?")
    assert "APPLE" in team.prompt()
