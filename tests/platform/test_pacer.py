import asyncio
import math
import random
from dataclasses import replace

import pytest

from chatops.core.conversation import Ending, Place
from chatops.platform.pacing.pacer import Claim, Rank, decide
from chatops.platform.pacing.rate_window import RateWindows
from chatops.platform.pacing.writer import Limit
from tests.fakes.pacing import (
    LOADS,
    PLATFORMS,
    SLACK,
    Paced,
    Platform,
    Rules,
    Timers,
    Turn,
    fixed_window,
    in_virtual_time,
    now,
    questions,
    run,
    token_bucket,
)

POSTS = [Limit("post", 5, 5)]
EDITS = [Limit("edit", 3, 30)]


def granted(claims, windows):
    return [claim for claim, verdict in decide(claims, windows, windows.now)[0].items() if verdict]


def test_finished_answers_go_first_then_first_words_then_the_stalest_preview():
    fresh = Claim(Rank.PREVIEW, POSTS, -2)
    stale = Claim(Rank.PREVIEW, POSTS, -4)
    first = Claim(Rank.FIRST_WORDS, POSTS, -1)
    finished = Claim(Rank.FINISHED, POSTS, 0)
    assert granted([fresh, first, stale, finished], RateWindows({}, 0)) == [finished, first, stale, fresh]


def test_no_more_messages_open_than_can_be_finished():
    claims = [Claim(Rank.FIRST_WORDS, POSTS, since, reserve=EDITS) for since in range(5)]
    windows = RateWindows({}, 5)
    assert granted(claims, windows) == claims[:3]
    assert not granted([Claim(Rank.PREVIEW, EDITS, -60)], windows)


def test_where_posts_and_edits_share_a_limit_opening_leaves_a_post_for_everybody():
    claims = [Claim(Rank.FIRST_WORDS, POSTS, 0, reserve=POSTS) for _ in range(4)]
    assert granted(claims, RateWindows({}, 0)) == claims[:1]


@in_virtual_time
async def test_a_burst_of_reminders_holds_up_no_question():
    platform = Platform(SLACK)
    adapter = Paced(platform)

    async def post(channel, after_wait):
        reply = adapter.reply(Place(f"slack:{channel}", "t"), replace(Turn().posted(), after_wait=after_wait))
        reply.add("It is nine.")
        await reply.finish(Ending())

    reminders = asyncio.gather(*(post(f"C{number}", after_wait=True) for number in range(400)))
    await asyncio.sleep(5)
    asked = now()
    await post("ops", after_wait=False)
    assert now() - asked < 1
    await reminders
    assert len(platform.texts()) == 401


def test_a_lone_answer_streams():
    figures = run(LOADS["lone"])
    assert figures.first_words < 0.1 and figures.mean_lag < 0.17 and figures.writes_per_answer < 22
    assert (figures.whole, figures.refused) == (3, 0)


@pytest.mark.parametrize(("load", "lag"), [("team", 0.56), ("incident", 1.0)])
@pytest.mark.parametrize("processes", [1, 3])
def test_a_crowd_is_answered_in_time_without_a_429(load, lag, processes):
    figures = run(LOADS[load], processes=processes)
    assert (figures.whole, figures.refused) == (figures.answers, 0)
    assert figures.last_word < 0.3 and figures.mean_lag < lag


def test_a_rush_costs_few_writes():
    figures = run(LOADS["cpu"], Rules(generosity=math.inf))
    assert figures.whole == 220 and figures.writes_per_answer < 1.7 and figures.last_word < 0.3


def test_finished_answers_do_not_queue_behind_a_floor_that_is_not_enforced():
    figures = run(questions(600, 0.02, 600, words=10), Rules(generosity=math.inf))
    assert figures.whole == 600 and figures.last_word < 1


def test_finding_that_it_is_enforced_takes_few_429s():
    figures = run(questions(400, 0.02, 400, words=10))
    assert figures.whole == 400 and figures.refused <= 2


def test_ten_minutes_of_steady_load():
    figures = run(LOADS["steady"])
    assert (figures.whole, figures.refused) == (300, 0)
    assert figures.last_word < 0.3 and figures.first_words < 1 and figures.mean_lag < 1.4


def test_a_long_answer_keeps_moving_while_short_ones_take_every_edit():
    figures = run([*questions(150, 1, 10), (70, "long", 3000)], Rules(length=40_000))
    assert figures.whole == 151 and figures.longest_gap < 15


VARIANTS = PLATFORMS | {
    "token buckets": Rules(limiter=token_bucket),
    "fixed windows": Rules(limiter=fixed_window),
    "double limits": Rules(generosity=2),
    "half limits": Rules(generosity=0.5),
    "300 ms": Rules(latency=0.3, jitter=0.25),
}


@pytest.mark.parametrize("platform", VARIANTS)
@pytest.mark.parametrize("load", ["lone", "team", "incident", "mixed"])
def test_never_behind_a_timer_per_answer(platform, load):
    rules = VARIANTS[platform]
    ours = run(LOADS[load], rules)
    theirs = run(LOADS[load], rules, Timers)
    assert ours.whole == ours.answers
    assert ours.mean_lag <= theirs.mean_lag
    assert ours.refused == 0 or rules.generosity < 1


@pytest.mark.parametrize("load", ["team", "incident"])
def test_a_second_process_that_spends_the_same_limits_unseen(load):
    figures = run(LOADS[load], processes=2, share_budget=False)
    assert figures.whole == figures.answers and figures.last_word < 7 and figures.mean_lag < 3


@pytest.mark.parametrize("seed", range(25))
def test_any_load_stays_within_the_budget_and_is_delivered(seed):
    pick = random.Random(seed)
    latency = pick.uniform(0.01, 0.5)
    rules = replace(pick.choice(list(PLATFORMS.values())), latency=latency, jitter=latency)
    span = pick.choice([1, 10, 90])
    channels = pick.randint(1, 8)
    load = [
        (pick.uniform(0, span), f"C{pick.randrange(channels)}", pick.choice([1, 10, 10, 60, 150, 900]))
        for _ in range(pick.randint(1, 50))
    ]
    figures = run(load, rules, processes=pick.randint(1, 3))
    assert (figures.whole, figures.refused) == (len(load), 0)
