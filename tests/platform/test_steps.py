"""Steps on their way to the reader, and the new message that a late answer gets."""

import asyncio
import math
import random
from dataclasses import replace

import pytest

from chatops.core.answer import Answer
from chatops.core.conversation import Ending, Place, Step
from chatops.platform.pacing.writer import RateLimited, WriteFailed
from chatops.platform.step_list import live_lines, plain_text, summary_line
from tests.fakes.pacing import (
    NATIVE,
    PLATFORMS,
    SLACK,
    Paced,
    Platform,
    Turn,
    in_virtual_time,
    now,
    numbered,
    speak,
)

PLACE = Place("slack:C1", "t")
RUNNING = [Step("logs", "pod=api")]
DONE = [Step("logs", "pod=api", "ok")]
LIST = "\n\nSteps: logs `pod=api`"
both_modes = pytest.mark.parametrize("rules", [SLACK, NATIVE], ids=["edits", "native"])


def begin(rules=SLACK):
    platform = Platform(rules)
    turn = Turn()
    return platform, turn, Paced(platform).reply(PLACE, turn.posted())


async def work(reply, seconds):
    reply.steps(RUNNING)
    await asyncio.sleep(seconds)
    reply.steps(DONE)


async def conclude(reply, text="It is DNS."):
    reply.add(text)
    await reply.finish(Ending(steps=DONE))


def test_the_list_says_what_went_wrong():
    steps = [Step("logs", "pod=a", "ok"), Step("logs", "pod=b", "failed"), Step("restart", "", "denied"), *DONE]
    expected = "Steps: logs \N{MULTIPLICATION SIGN}2 `pod=a` `pod=api` · logs `pod=b` (failed) · restart (denied)"
    assert plain_text(summary_line(steps)) == expected


@pytest.mark.parametrize("tools", [1, 4, 30, 128])
def test_many_calls_stay_compact_and_keep_the_failure(tools):
    steps = [Step(f"look_at_something_{n % tools}", f"query={n}" + "x" * 90, "ok") for n in range(max(tools, 30))]
    steps.append(Step("restart", "service=api", "failed"))
    line = plain_text(summary_line(steps))
    assert len(line) < 640 and "restart" in line and "(failed)" in line
    assert len(live_lines(steps)) == 6


@both_modes
@in_virtual_time
async def test_steps_show_under_the_words_so_far_and_end_as_a_list(rules):
    platform, _, reply = begin(rules)
    reply.add("Looking.\n\n")
    await asyncio.sleep(1)
    reply.steps([Step("pods", "", "failed"), *RUNNING], "page 2")
    await asyncio.sleep(2)
    assert platform.texts() == ["Looking.\n\n✗ pods (failed)\nRunning logs… page 2 `pod=api`"]
    await conclude(reply)
    assert platform.texts() == ["Looking.\n\nIt is DNS." + LIST]


@in_virtual_time
async def test_quick_steps_cost_no_write():
    platform, _, reply = begin()
    await work(reply, 0.3)
    await conclude(reply)
    await asyncio.sleep(5)
    assert [kind for _, kind, *_ in platform.log] == ["post"]


@in_virtual_time
async def test_busy_steps_do_not_slow_the_words_of_others():
    async def writes_of_an_answer(workers):
        platform = Platform()
        adapter = Paced(platform)
        working = [adapter.reply(Place(f"slack:W{n}", f"w{n}"), Turn().posted()) for n in range(workers)]
        for second in range(200):
            for reply in working:
                reply.steps(RUNNING, f"{second} s")
            await asyncio.sleep(1)
        began = now()
        reply = adapter.reply(PLACE, Turn().posted())
        await speak(reply, numbered(100))
        await reply.finish(Ending())
        edits = [at for at in platform.times("edit") if began - 60 < at < began]
        assert len(edits) <= 20 and not platform.refused
        return [at - began for at, _, thread, _ in platform.log if thread == "t"]

    alone = await writes_of_an_answer(0)
    beside = await writes_of_an_answer(5)
    assert beside[0] == pytest.approx(alone[0], abs=0.05) and beside[-1] == pytest.approx(alone[-1], abs=0.1)
    assert len(beside) >= len(alone) - 1


@both_modes
@pytest.mark.parametrize(("before", "left"), [("", "Continued below."), ("Looking.\n\n", "Looking.")])
@in_virtual_time
async def test_a_late_answer_is_a_new_message(rules, before, left):
    platform, turn, reply = begin(rules)
    reply.add(before)
    await work(reply, 11)
    await conclude(reply)
    assert (platform.texts(), turn.ids) == ([left, "It is DNS." + LIST], ["m1", "m2"])


@in_virtual_time
async def test_an_answer_that_begins_in_time_stays_however_long_it_takes():
    platform, _, reply = begin()
    await work(reply, 10)  # the message came half a second in
    reply.add("It ")
    await asyncio.sleep(30)
    await conclude(reply, "is DNS.")
    assert platform.texts() == ["It is DNS." + LIST]


@in_virtual_time
async def test_remarks_between_steps_notify_nobody_and_the_answer_streams():
    platform, _, reply = begin()
    for number in range(4):
        reply.add(f"Check {number}.\n\n")
        await asyncio.sleep(1)
        await work(reply, 8)
    reply.add("It is ")
    await asyncio.sleep(3)
    assert platform.texts() == ["Check 0.\n\nCheck 1.\n\nCheck 2.\n\nCheck 3.", "It is"]
    await conclude(reply, "DNS.")
    assert platform.texts()[1:] == ["It is DNS." + LIST]


@in_virtual_time
async def test_a_late_failure_is_a_new_message():
    platform, _, reply = begin()
    await work(reply, 20)
    await reply.finish(Ending(Answer(notices=["The model is down."]), failed="error"))
    assert platform.texts() == ["Continued below.", "*The model is down.*"]


@in_virtual_time
async def test_a_late_answer_does_not_wait_for_blocked_edits():
    platform, _, reply = begin()
    await work(reply, 20)
    platform.faults["edit"].append(RateLimited(60))
    await conclude(reply)
    assert now() < 24
    await asyncio.sleep(5)
    assert platform.texts() == ["It is DNS." + LIST]


@pytest.mark.parametrize("had_begun", [False, True])
@in_virtual_time
async def test_the_next_process_gives_a_late_answer_one_message_of_its_own(had_begun):
    platform, turn, reply = begin()
    await work(reply, 20)
    if had_begun:
        reply.add("It is ")
        await asyncio.sleep(4)
    await reply.abandon()
    reply = Paced(platform).reply(PLACE, replace(turn.posted(), age=25))
    reply.steps(DONE)
    await conclude(reply)
    assert platform.messages["t"] == {"m1": "Continued below.", "m2": "It is DNS." + LIST}


@pytest.mark.parametrize("seed", range(40))
@in_virtual_time
async def test_any_run_of_faults_leaves_each_word_once_and_no_step_running(seed):
    pick = random.Random(seed)
    rules = replace(pick.choice(list(PLATFORMS.values())), length=pick.choice([300, 2000]), generosity=math.inf)
    platform, turn, reply = begin(rules)
    faults = [None] * pick.choice([3, 15]) + [WriteFailed("Down."), RateLimited(1), RateLimited(9), 0.5, 4]
    for kind in ("post", "edit", "start", "append", "stop", "delete"):
        platform.faults[kind].extend(pick.choices(faults, k=20))
    words = numbered(200)
    start = 0
    for _ in range(4):
        end = start + pick.choice([0, 3, 40])
        await speak(reply, [*words[start:end], "\n\n"])
        await asyncio.sleep(pick.choice([0, 3]))
        await work(reply, pick.choice([0, 2, 15]))
        start = end
    await speak(reply, words[start:])
    await reply.finish(Ending())
    await asyncio.sleep(300)
    assert " ".join(platform.texts()).replace("Continued below.", "").split() == words
    assert set(turn.ids) >= set(platform.messages["t"])
