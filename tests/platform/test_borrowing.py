"""Answers borrow a platform's streaming API while edits are short, and go back to edits where they must."""

import asyncio
import random
from dataclasses import replace

import pytest

from chatops.core.conversation import Ending, Place, Step
from chatops.platform.pacing.writer import CannotEdit, Gone, RateLimited, Unconfirmed
from tests.fakes.pacing import (
    EDITS_ONLY,
    LOADS,
    NATIVE,
    SLACK,
    WORD,
    Paced,
    Platform,
    Turn,
    in_virtual_time,
    numbered,
    run,
    speak,
)

PLACE = Place("slack:C1", "t")


async def begin(edits_spent, rules=SLACK):
    platform = Platform(rules)
    adapter = Paced(platform)
    async with adapter.budget.open([]) as windows:
        for number in range(edits_spent):
            windows.confirm(str(number), platform.limits(PLACE, "edit"))
    return platform, adapter


async def answer(adapter, words=100, address_at=None):
    reply = adapter.reply(PLACE, Turn().posted())
    await speak(reply, numbered(words), address_at)
    await reply.finish(Ending())


def kinds(platform):
    return list(dict.fromkeys(kind for _, kind, *_ in platform.log))


def words_of(platform):
    return WORD.findall(" ".join(platform.texts()))


@pytest.mark.parametrize(("spent", "borrows"), [(0, False), (25, False), (35, True), (49, True)])
@in_virtual_time
async def test_an_answer_borrows_only_when_edits_are_short(spent, borrows):
    platform, adapter = await begin(spent)
    await answer(adapter)
    assert kinds(platform) == (["start", "append", "stop"] if borrows else ["post", "edit"])
    assert words_of(platform) == numbered(100) and not platform.live


@in_virtual_time
async def test_a_few_answers_at_once_go_by_edits():
    platform, adapter = await begin(0)
    await asyncio.gather(answer(adapter), answer(adapter), answer(adapter))
    assert kinds(platform) == ["post", "edit"]


@in_virtual_time
async def test_a_429_on_edits_makes_the_next_answer_borrow():
    platform, adapter = await begin(0)
    platform.faults["edit"].append(RateLimited(30))
    await answer(adapter)
    platform.log.clear()
    await answer(adapter)
    assert kinds(platform) == ["start", "append", "stop"]


@in_virtual_time
async def test_an_answer_that_is_whole_at_once_is_one_post():
    platform, adapter = await begin(35)
    reply = adapter.reply(PLACE, Turn().posted())
    reply.add("Done.")
    await reply.finish(Ending())
    assert kinds(platform) == ["post"]


@in_virtual_time
async def test_an_answer_borrows_after_steps_that_could_not_be_shown():
    platform, adapter = await begin(35)
    reply = adapter.reply(PLACE, Turn().posted())
    reply.steps([Step("logs")])
    await asyncio.sleep(5)
    await speak(reply, numbered(100))
    await reply.finish(Ending())
    assert kinds(platform) == ["start", "append", "stop"]


@pytest.mark.parametrize("rules", [SLACK, NATIVE])
@pytest.mark.parametrize("address_at", [1, 40, 150, 200])
@in_virtual_time
async def test_from_what_a_stream_does_not_take_the_same_messages_are_edited(rules, address_at):
    platform, adapter = await begin(35, replace(rules, length=500))
    await answer(adapter, 200, address_at)
    assert not [kind for _, kind, _, text in platform.log if "://" in text and kind not in ("post", "edit")]
    assert words_of(platform) == numbered(200) and "delete" not in kinds(platform) and not platform.live
    await asyncio.sleep(1)
    assert not any(window.reserved for window in adapter.budget.by_name.values())


@in_virtual_time
async def test_with_no_edit_left_to_finish_a_stream_the_answer_is_posted_whole():
    platform, adapter = await begin(50)
    await answer(adapter, 100, address_at=50)
    assert words_of(platform) == numbered(100) and kinds(platform) == ["post"]


@pytest.mark.parametrize(("load", "address_at"), [("team", 60), ("mixed", 140)])
def test_a_crowd_with_addresses_has_no_answer_deleted_and_posted_again(load, address_at):
    figures = run(LOADS[load], address_at=address_at)
    assert (figures.whole, figures.refused, figures.deleted) == (figures.answers, 0, 0)


@in_virtual_time
async def test_a_bot_that_shuts_down_leaves_no_message_streaming():
    platform, adapter = await begin(35)
    reply = adapter.reply(PLACE, Turn().posted())
    await speak(reply, numbered(50))
    await reply.abandon()
    assert kinds(platform) == ["start", "append", "stop"] and not platform.live


@pytest.mark.parametrize("error", [CannotEdit("No."), Unconfirmed("Cut off."), Gone("No.")])
@pytest.mark.parametrize("kind", ["start", "append", "stop"])
@in_virtual_time
async def test_a_stream_that_fails_loses_no_word(kind, error):
    platform, adapter = await begin(35)
    platform.faults[kind].append(error)
    await answer(adapter)
    if isinstance(error, Gone) and kind != "start":  # Its reader has deleted or stopped it.
        assert "edit" not in kinds(platform)
    else:
        assert words_of(platform) == numbered(100) and len(platform.texts()) == 1 and not platform.live


@pytest.mark.parametrize("load", ["team", "incident"])
def test_a_crowd_whose_answers_all_have_addresses_gets_no_429(load):
    figures = run(LOADS[load], address_at=60)
    assert (figures.whole, figures.refused) == (figures.answers, 0) and figures.last_word < 0.3


@pytest.mark.parametrize("seed", range(4))
def test_borrowing_shortens_the_lag_of_other_loads_too(seed):
    pick = random.Random(seed)
    span = pick.choice([5, 40])
    load = [(pick.uniform(0, span), f"C{number % 8}", pick.randint(5, 300)) for number in range(pick.randint(12, 30))]
    figures = run(load, processes=2)
    assert (figures.whole, figures.refused) == (len(load), 0)
    assert figures.mean_lag < 0.8 * run(load, EDITS_ONLY, processes=2).mean_lag
