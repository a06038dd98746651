"""What the reader ends up with, whatever happens to the writes."""

import asyncio
import math
import random
from dataclasses import replace

import pytest

from chatops.core.answer import Answer, File
from chatops.core.conversation import Card, CardField, Citation, Ending, Place, Step
from chatops.core.errors import ChatopsError
from chatops.platform.delivery.cards import field_markup, split_card
from chatops.platform.pacing.writer import CannotEdit, Gone, RateLimited, TooLong, Unconfirmed, WriteFailed
from tests.fakes.pacing import (
    NATIVE,
    PLATFORMS,
    SLACK,
    WORD,
    Paced,
    Platform,
    Rules,
    Turn,
    in_virtual_time,
    now,
    numbered,
    speak,
)

PLACE = Place("slack:C1", "t")
DOWN = WriteFailed("The platform is down.")


def begin(rules=SLACK, **faults):
    platform = Platform(rules)
    turn = Turn()
    for kind, queued in faults.items():
        platform.faults[kind].extend(queued)
    platform.adapter = Paced(platform)
    return platform, turn, platform.adapter.reply(PLACE, turn.posted())


async def answer(reply, words=100):
    await speak(reply, numbered(words))
    await reply.finish(Ending())


async def show(reply, text):
    reply.add(text)
    await asyncio.sleep(1)


def words_of(platform):
    return " ".join(platform.texts()).split()


@in_virtual_time
async def test_a_long_answer_continues_in_further_messages_that_are_recorded():
    platform, turn, reply = begin(Rules(length=500))
    await answer(reply, 400)
    assert words_of(platform) == numbered(400)
    assert turn.ids == list(platform.messages["t"]) and len(turn.ids) >= 4
    assert not platform.typing


@in_virtual_time
async def test_a_slow_store_delays_no_preview_but_the_end_waits_for_it():
    platform = Platform()
    turn = Turn()

    async def record(ids):
        await asyncio.sleep(5)
        turn.ids = ids

    await answer(Paced(platform).reply(PLACE, replace(turn.posted(), record=record)))
    assert len(platform.times("edit")) >= 6 and turn.ids == ["m1"]


@pytest.mark.parametrize("fault", [RateLimited(2), RateLimited(None), DOWN, Unconfirmed("Cut off."), 2])
@in_virtual_time
async def test_a_final_edit_outlasts_a_short_fault(fault):
    platform, _, reply = begin(edit=[fault])
    await show(reply, "It is ")
    reply.add("done.")
    await reply.finish(Ending())
    assert platform.texts() == ["It is done."]
    assert platform.adapter.rate_limited == isinstance(fault, RateLimited)


@in_virtual_time
async def test_the_final_edit_waits_for_a_preview_that_hangs():
    platform, _, reply = begin(edit=[2])
    await answer(reply, 30)
    await asyncio.sleep(10)
    assert words_of(platform) == numbered(30) and len(platform.texts()) == 1


@pytest.mark.parametrize("faults", [[RateLimited(30)], [DOWN] * 99, [CannotEdit("Too old.")], [20], [600]])
@in_virtual_time
async def test_the_rest_goes_in_a_new_message_when_edits_stay_blocked(faults):
    platform, turn, reply = begin(edit=[None, None, *faults])
    await answer(reply)
    assert now() < 2 + 3.2 and words_of(platform) == numbered(100) and len(turn.ids) == 2
    await asyncio.sleep(200)
    assert words_of(platform) == numbered(100)


@in_virtual_time
async def test_an_edit_that_timed_out_and_lands_later_cannot_overwrite_the_end():
    async def time_out():
        asyncio.get_running_loop().call_later(30, platform.land, "edit", "t", "w0 w1", "m1")
        await asyncio.sleep(10)
        raise Unconfirmed("No answer.")

    platform, _, reply = begin(edit=[time_out])
    await answer(reply, 700)
    await asyncio.sleep(60)
    assert set(words_of(platform)) == set(numbered(700))


@pytest.mark.parametrize(
    ("first", "second", "messages"),
    [
        ("```yaml\na: 1\n", "b: 2\n```\nDone.", ["```yaml\na: 1\n```", "```yaml\nb: 2\n```\n\nDone."]),
        ("```\na: 1\n", "```\nDone.", ["```\na: 1\n```", "Done."]),
        ("Say **very loud ", "things** now.", ["Say **very loud**", "**things** now."]),
        ("Stop. ", "(Then go.)", ["Stop.", "(Then go.)"]),
        ("证书已经", "过期了。", ["证书已经", "过期了。"]),
        ("Now depl", "oy it.", ["Now depl", "deploy it."]),
    ],
)
@in_virtual_time
async def test_the_rest_reads_well_by_itself(first, second, messages):
    platform, _, reply = begin(edit=[CannotEdit("Too old.")])
    await show(reply, first)
    reply.add(second)
    await reply.finish(Ending())
    assert platform.texts() == messages


@in_virtual_time
async def test_a_paragraph_that_moves_to_the_next_message_is_not_repeated_when_it_cannot_be_taken_back():
    platform, _, reply = begin(Rules(length=60), edit=[CannotEdit("Too old.")])
    await show(reply, "The first paragraph takes up most of it.\n\nThe second ")
    reply.add("one runs past the limit.")
    await reply.finish(Ending())
    assert platform.texts() == ["The first paragraph takes up most of it.\n\nThe second", "one runs past the limit."]


@in_virtual_time
async def test_messages_shrink_to_what_the_platform_takes():
    platform, _, reply = begin()
    platform.longest_accepted = 700
    await show(reply, "```sh\n")
    await answer(reply, 1200)
    assert WORD.findall(" ".join(platform.texts())) == numbered(1200)
    assert all(text.startswith("```sh\n") and text.endswith("\n```") for text in platform.texts())


@in_virtual_time
async def test_a_deleted_message_ends_the_reply_quietly():
    platform, turn, reply = begin()
    await show(reply, "Hello ")
    platform.messages.clear()
    await speak(reply, numbered(50))
    assert turn.lost
    await reply.finish(Ending(Answer(files=[File("a.png", b"")])))
    assert len(platform.log) == 1


@pytest.mark.parametrize("rules", [Rules(length=500), replace(NATIVE, length=500)])
@pytest.mark.parametrize("words", [0, 20, 500])
@in_virtual_time
async def test_the_next_process_rewrites_what_an_interrupted_one_left(rules, words):
    platform, turn, reply = begin(rules)
    await speak(reply, ["old"] * 300)
    await reply.abandon()
    left = turn.ids
    writes = len(platform.log)
    await asyncio.sleep(60)
    assert left == list(platform.messages["t"]) and len(left) >= 3 and len(platform.log) == writes

    await answer(Paced(platform).reply(PLACE, turn.posted()), words)
    assert words_of(platform) == numbered(words)
    assert turn.ids == list(platform.messages["t"]) and turn.ids[: len(left)] == left[: len(turn.ids)]


@in_virtual_time
async def test_a_leftover_that_takes_no_edit_stays_in_the_trail_until_it_is_deleted():
    platform, turn, reply = begin()
    await show(reply, "old ")
    await reply.abandon()
    platform.faults["edit"].append(RateLimited(55))
    platform.faults["delete"].append(2)
    answering = asyncio.create_task(answer(Paced(platform).reply(PLACE, turn.posted()), 20))
    await asyncio.sleep(1.5)
    assert turn.ids == list(platform.messages["t"]) == ["m1", "m2"]
    await answering
    assert words_of(platform) == numbered(20) and turn.ids == ["m2"]


@in_virtual_time
async def test_a_leftover_that_is_gone_does_not_cost_the_answer():
    platform = Platform()
    turn = Turn(["deleted"])
    await answer(Paced(platform).reply(PLACE, turn.posted()))
    assert words_of(platform) == numbered(100) and turn.ids == ["m1"] and not turn.lost


@in_virtual_time
async def test_a_post_in_flight_is_recorded_before_the_reply_is_abandoned():
    _, turn, reply = begin(post=[2])
    await show(reply, "Hello ")
    await reply.abandon()
    assert turn.ids == ["m1"]


@pytest.mark.parametrize("rules", [SLACK, NATIVE])
@pytest.mark.parametrize("text", ["", "It is sunny."])
@in_virtual_time
async def test_a_status_is_replaced_by_the_answer_or_deleted(rules, text):
    platform, turn, reply = begin(rules)
    reply.steps([Step("weather")])
    await asyncio.sleep(1)
    assert "Running weather" in platform.texts()[0]
    reply.add(text)
    await reply.finish(Ending())
    assert (platform.texts(), turn.ids) == (([text], ["m1"]) if text else ([], []))


@in_virtual_time
async def test_a_status_left_behind_by_blocked_edits_goes_once_they_work():
    platform, _, reply = begin(edit=[RateLimited(30)])
    reply.add("Let me see.\n\n")
    reply.steps([Step("weather")])
    await asyncio.sleep(1)
    reply.add("It is sunny.")
    await reply.finish(Ending())
    await asyncio.sleep(40)
    assert platform.texts() == ["Let me see.", "It is sunny."]


@in_virtual_time
async def test_the_typing_indicator_shows_from_two_quiet_seconds_until_the_first_words():
    platform, _, reply = begin()
    await asyncio.sleep(5)
    await answer(reply)
    assert [(round(at), busy) for at, busy in platform.typing] == [(2, True), (5, False)]


@in_virtual_time
async def test_nothing_to_show_writes_nothing_and_clears_the_placeholder():
    platform, _, reply = begin()
    await show(reply, "\n\n")
    await reply.finish(Ending())
    await asyncio.sleep(5)
    assert not platform.log and [busy for _, busy in platform.typing] == [False]


@in_virtual_time
async def test_notices_and_sources_go_under_the_answer_and_outside_its_fence():
    platform, _, reply = begin()
    reply.add("````sh\nls")
    sources = [Citation("a.md", "Disk full", "https://wiki.example/a (1)"), Citation("b.md", "")]
    await reply.finish(Ending(Answer(notices=["It was cut short."]), sources))
    assert platform.texts()[0].endswith(
        "ls\n```\n\n*It was cut short.*\n\nSources: [Disk full](https://wiki.example/a%20%281%29), b.md"
    )


@in_virtual_time
async def test_files_follow_the_text_and_a_failed_one_is_told():
    platform, turn, reply = begin(upload=[DOWN, None, TooLong("It is too big.")])
    reply.add("Here.")
    await reply.finish(Ending(Answer(files=[File("a.png", b""), File("b.png", b"")])))
    assert platform.files == ["a.png"] and turn.ids == ["m1", "m2"] and not platform.typing
    assert platform.texts() == ["Here.", "*The file b.png could not be uploaded. It is too big.*"]


@in_virtual_time
async def test_cards_and_new_threads_spend_the_same_budget():
    platform, _, _ = begin(post=[DOWN])
    adapter = platform.adapter
    card = Card("1", "Restart?", (), "")
    threads = await asyncio.gather(*(adapter.open_thread(PLACE.channel, "Disk **full**") for _ in range(7)))
    assert sorted(place.thread for place in threads) == list(platform.messages[""])
    message_id = await adapter.show(PLACE, card)
    await adapter.show(PLACE, replace(card, title="Approved"), message_id)
    assert platform.texts() == ["Approved"] and not platform.refused
    for error in (TooLong("Too long."), Gone("Closed.")):
        platform.faults["post"].append(error)
        with pytest.raises(ChatopsError, match=str(error)):
            await adapter.show(PLACE, card)


@pytest.mark.parametrize("arguments", ["x" * 2500, "some words " * 300, "a line\n" * 400])
@in_virtual_time
async def test_long_arguments_take_several_cards_and_the_last_has_the_buttons(arguments):
    platform, _, _ = begin()
    dialect = platform.adapter.writer.dialect
    card = Card("1", "Restart?", (CardField("note", arguments),), "Asked by ann", ("slack:U1",))
    *first, last = parts = split_card(card, 1000, dialect)
    fields = [field for part in parts for field in part.fields]
    assert "".join(field.value for field in fields) == arguments
    assert max(len(field_markup(field, dialect)) for field in fields) <= 1000
    assert last.open and last.notify and not any(part.open or part.notify for part in first)
    message_id = await platform.adapter.show(PLACE, card)
    await platform.adapter.show(PLACE, replace(card, open=False), message_id)
    assert platform.texts() == [part.title for part in parts] and len(platform.times("edit")) == 1


@in_virtual_time
async def test_closing_leaves_no_task_and_no_reservation():
    platform, _, reply = begin()
    await speak(reply, numbered(20))
    await platform.adapter.close()
    assert asyncio.all_tasks() == {asyncio.current_task()}
    assert not any(window.reserved or window.flying for window in platform.adapter.budget.by_name.values())


@in_virtual_time
async def test_a_reservation_lasts_as_long_as_its_answer():
    platform, _, reply = begin()
    await show(reply, "Wait ")
    await asyncio.sleep(200)
    assert await platform.adapter.budget.left() == {"slack:edit": 49 / 50}


@in_virtual_time
async def test_a_native_stream_is_started_extended_and_stopped():
    platform, _, reply = begin(NATIVE)
    await answer(reply)
    assert words_of(platform) == numbered(100) and not platform.live
    assert len(platform.times("append")) >= 5 and not platform.times("post", "edit")


@in_virtual_time
async def test_a_native_stream_gives_way_to_edits_before_it_lapses():
    platform, _, reply = begin(NATIVE)
    await show(reply, "Before. ")
    await asyncio.sleep(500)
    await show(reply, "After.")
    await reply.finish(Ending())
    assert platform.texts() == ["Before. After."]
    assert [kind for _, kind, *_ in platform.log] == ["start", "stop", "edit", "edit"]


@in_virtual_time
async def test_a_lapsed_stream_is_repaired_by_an_edit():
    platform, _, reply = begin(NATIVE)
    await show(reply, "Before, ")
    platform.live.clear()
    await show(reply, "and after.")
    await reply.finish(Ending())
    assert platform.messages["t"] == {"m1": "Before, and after."}


@pytest.mark.parametrize("seed", range(150))
@in_virtual_time
async def test_any_run_of_faults_ends_with_each_word_shown_once(seed):
    pick = random.Random(seed)
    harmless = [None] * pick.choice([3, 15, 40]) + [DOWN, RateLimited(1), RateLimited(9), RateLimited(None), 0.5, 4]
    changes = [*harmless, Unconfirmed("Cut off.")]
    faults = {kind: pick.choices(changes, k=20) for kind in ("edit", "append", "stop", "delete")}
    faults |= {kind: pick.choices(harmless, k=20) for kind in ("post", "start")}
    rules = replace(pick.choice(list(PLATFORMS.values())), length=pick.choice([300, 2000]), generosity=math.inf)
    platform, turn, reply = begin(rules, **faults)
    platform.longest_accepted = pick.choice([200, 2000, 2000])
    words = numbered(pick.choice([5, 100, 300]))
    await speak(reply, words[: len(words) // 2])
    reply.steps([Step("weather")])
    await asyncio.sleep(pick.choice([0, 2, 300]))
    await speak(reply, words[len(words) // 2 :])
    await reply.finish(Ending())
    assert set(words) <= set(words_of(platform))
    await asyncio.sleep(300)
    assert words_of(platform) == words and set(turn.ids) >= set(platform.messages["t"])
    assert not any(window.reserved or window.flying for window in platform.adapter.budget.by_name.values())
