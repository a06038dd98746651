"""Text that is taken back, such as reasoning that was shown as an answer, leaves the messages at once."""

import asyncio
import math
import random

import pytest

from chatops.core.conversation import Ending, Place, Step
from chatops.platform.pacing.writer import RateLimited, Unconfirmed, WriteFailed
from tests.fakes.pacing import Paced, Platform, Rules, Turn, in_virtual_time, numbered, speak

both_modes = pytest.mark.parametrize("native", [False, True], ids=["edits", "native"])


def begin(native, **rules):
    platform = Platform(Rules(streams="preferred" if native else "", **rules))
    turn = Turn()
    return platform, turn, Paced(platform).reply(Place("slack:C1", "t"), turn.posted())


async def show(reply, text):
    reply.add(text)
    await asyncio.sleep(1)


@both_modes
@in_virtual_time
async def test_the_new_text_takes_the_old_one_s_place_and_goes_on_growing(native):
    platform, turn, reply = begin(native)
    await show(reply, "Let me think. ")
    reply.rewrite("It is ")
    await asyncio.sleep(0.5)
    assert platform.texts() == ["It is"]
    reply.add("sunny.")
    await reply.finish(Ending())
    assert platform.messages["t"] == {"m1": "It is sunny."} and turn.ids == ["m1"] and not platform.live


@both_modes
@pytest.mark.parametrize("answer", ["", "Sunny."])
@in_virtual_time
async def test_the_old_text_does_not_wait_for_new_text(native, answer):
    platform, turn, reply = begin(native)
    await show(reply, "Let me think. ")
    reply.rewrite("")
    reply.add("\n\n")
    await asyncio.sleep(0.5)
    assert platform.texts() == ["…"]
    reply.add(answer)
    await reply.finish(Ending())
    assert (platform.texts(), turn.ids) == (([answer], ["m1"]) if answer else ([], []))


@both_modes
@in_virtual_time
async def test_text_that_was_never_shown_leaves_no_placeholder(native):
    platform, _, reply = begin(native)
    reply.add("Let me think. ")
    reply.rewrite("")
    await asyncio.sleep(1)
    assert not platform.log


@both_modes
@pytest.mark.parametrize("kept", [0, 5, 120])
@in_virtual_time
async def test_surplus_messages_go_at_once(native, kept):
    platform, turn, reply = begin(native, length=300, generosity=math.inf)
    await speak(reply, numbered(kept) + ["thought"] * 150)
    await asyncio.sleep(5)
    assert len(platform.texts()) >= 4
    reply.rewrite(" ".join(numbered(kept)) + " ")
    await asyncio.sleep(1)
    assert " ".join(platform.texts()).split() == (numbered(kept) or ["…"])
    await speak(reply, numbered(200)[kept:])
    await reply.finish(Ending())
    assert " ".join(platform.texts()).split() == numbered(200)
    assert turn.ids == list(platform.messages["t"]) and turn.ids[0] == "m1"


@both_modes
@pytest.mark.parametrize("in_flight", ["first write", "second write"])
@pytest.mark.parametrize("status", ["", "Running weather…"])
@in_virtual_time
async def test_a_write_in_flight_is_taken_back_once_it_lands(native, in_flight, status):
    platform, _, reply = begin(native)
    first, second = ("start", "append") if native else ("post", "edit")
    platform.faults[first if in_flight == "first write" else second].append(2)
    await show(reply, "Let me think. ")
    if in_flight == "second write":
        await show(reply, "And think. ")
    reply.rewrite("")
    if status:
        reply.steps([Step("weather")])
    await asyncio.sleep(3)
    assert platform.texts() == [status or "…"]
    reply.add("Sunny.")
    await reply.finish(Ending())
    assert platform.messages["t"] == {"m1": "Sunny."}


@both_modes
@in_virtual_time
async def test_the_end_may_follow_at_once(native):
    platform, _, reply = begin(native)
    await show(reply, "Let me think. ")
    reply.rewrite("Sunny.")
    await reply.finish(Ending())
    assert platform.messages["t"] == {"m1": "Sunny."}


@in_virtual_time
async def test_an_edit_that_was_given_up_cannot_bring_the_old_text_back():
    platform, _, reply = begin(False, length=100)
    platform.faults["edit"].append(12)
    await show(reply, "thought ")
    await speak(reply, ["thought"] * 30)
    await asyncio.sleep(6)
    reply.rewrite("Sunny.")
    await reply.finish(Ending())
    await asyncio.sleep(60)
    assert platform.texts() == ["Sunny."]


@pytest.mark.parametrize("seed", range(60))
@in_virtual_time
async def test_any_run_of_faults_ends_with_the_new_text_alone(seed):
    pick = random.Random(seed)
    platform, turn, reply = begin(pick.random() < 0.5, length=pick.choice([300, 2000]), generosity=math.inf)
    harmless = [None] * pick.choice([3, 15]) + [WriteFailed("Down."), RateLimited(1), RateLimited(9), 0.5, 4]
    for kind in ("edit", "append", "stop", "delete"):
        platform.faults[kind].extend(pick.choices([*harmless, Unconfirmed("Cut off.")], k=20))
    for kind in ("post", "start"):
        platform.faults[kind].extend(pick.choices(harmless, k=20))
    for _ in range(pick.choice([1, 2])):
        await speak(reply, ["thought"] * pick.choice([3, 60, 200]))
        await asyncio.sleep(pick.choice([0, 5]))
        reply.rewrite("")
    words = numbered(pick.choice([5, 200]))
    await speak(reply, words)
    await reply.finish(Ending())
    await asyncio.sleep(300)
    shown = " ".join(platform.texts()).removeprefix("Continued below.")  # after long reasoning, the answer is late
    assert shown.split() == words and set(turn.ids) >= set(platform.messages["t"])
