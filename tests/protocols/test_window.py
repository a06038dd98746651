"""`context_tokens` makes a request fit before it is sent."""

import pytest

from chatops import ChatopsError, Say, Tool
from tests.fakes.model import Says
from tests.protocols.providers import PROTOCOLS, on, reads

pytestmark = [on(*PROTOCOLS), pytest.mark.parametrize("entry", [{"context_tokens": 4000}])]


def tokens(seen):
    return len(seen.text) // 3 + seen.limit


async def test_the_oldest_history_gives_way_to_a_summary_and_room_to_think_is_what_is_left(model):
    model.respond = lambda body: Says("MINUTES" if "keep the minutes" in str(body) else "Noted.")
    say, memory = Say(max_tokens=500), {}
    for word in ("APPLE", "PEAR", "PLUM", "FIG", "LIME"):
        memory["query"] = f"{word} " + "and so on " * 220
        await say(memory)
    words = ("APPLE", "PEAR", "PLUM", "FIG", "LIME", "MINUTES")
    assert [[word for word in words if word in model.seen(index).text] for index in (-3, -2, -1)] == [
        ["APPLE", "PEAR"],
        ["PLUM", "FIG", "MINUTES"],
        ["PLUM", "FIG", "LIME", "MINUTES"],
    ]
    assert all(model.seen(index).limit >= 500 for index in (-2, -1))
    assert all(tokens(model.read(body)) <= 4000 for body in model.requests)


async def test_a_window_smaller_than_max_tokens_still_has_room_for_history(model):
    say, memory = Say(), {"query": "APPLE"}
    await say(memory)
    await say(memory | {"query": "And?"})
    assert ("APPLE" in model.seen().text, tokens(model.seen()) <= 4000) == (True, True)


async def test_a_question_that_cannot_fit_is_not_sent(model):
    with pytest.raises(ChatopsError, match="its window is 4000 \\(context_tokens"):
        await Say()({"query": "and so on " * 2000})
    assert model.requests == []


async def test_a_result_that_shrinks_in_mid_turn_takes_the_reasoning_with_it(model):
    say = Say(tools=[Tool("pod_logs", ["pod"], lambda pod: f"{pod.upper()} " + "a line " * 700, read_only=True)])
    model.script(reads("web-1", reasoning="FIRST"), reads("web-2", reasoning="THOUGHT"), "Fine.")
    assert (await say({"query": "Logs?"})).text == "Fine."
    assert [[pod in model.seen(index).text for pod in ("WEB-1", "WEB-2")] for index in (1, 2)] == [
        [True, False],
        [False, True],
    ]
    assert ("THOUGHT" in str(model.requests[2]), model.refused) == (False, [])


async def test_a_model_that_fills_the_window_thinking_is_not_asked_again_in_vain(model):
    model.respond = lambda body: Says("Late.", thinks=50_000)
    assert (await Say()({"query": "Hi"})).finish_reason == "length"
    limits = [model.read(body).limit for body in model.requests]
    assert (limits, max(limits) <= 4000) == (sorted(set(limits)), True)


async def test_in_chat_an_attached_log_gets_a_view_that_fits(team):
    await team.start()
    thread = await team.ask("what is this?", files={"app.log": log_with_one_fatal(400).encode()})
    assert ("Hello there." in team.said(thread), "FATAL the pool" in team.model.seen().text) == (True, True)
    assert all(tokens(team.model.read(body)) <= 4000 for body in team.model.requests)


def log_with_one_fatal(lines):
    log = [f"14:{number // 60:02}:{number % 60:02} INFO served /{number:x}" for number in range(lines)]
    log[lines * 4 // 7] = "14:02:51 FATAL the pool has no connections"
    return "\n".join(log)


@pytest.mark.parametrize("calls", [1, 8])
async def test_a_log_that_is_cut_for_lack_of_room_keeps_its_error(model, calls):
    say = Say(tools=[Tool("pod_logs", ["pod"], lambda pod: log_with_one_fatal(400), read_only=True)])
    model.script(Says(calls=[("pod_logs", {"pod": f"web-{number}"}) for number in range(calls)]), "Fine.")
    await say({"query": "Logs?"})
    assert [("FATAL the pool" in result, "Cut for" in result) for result in model.seen().results] == [
        (True, True)
    ] * calls


async def test_a_first_view_leaves_room_for_the_results_before_it(model):
    pods = [{"name": f"web-{number}", "ready": number != 230} for number in range(400)]
    results = {"logs": log_with_one_fatal(900), "pods": pods}
    say = Say(tools=[Tool("pod_logs", ["pod"], lambda pod: results[pod], read_only=True)])
    model.script(reads("logs"), reads("pods"), "Fine.")
    await say({"query": "Why?"})
    assert ("FATAL the pool" in model.seen().text, "web-230" in model.seen().text) == (True, True)


async def test_a_summary_is_told_the_error_of_a_log_and_not_its_first_lines(model):
    say, memory = Say(tools=[Tool("pod_logs", ["pod"], lambda pod: log_with_one_fatal(99), read_only=True)]), {}
    model.script(reads("web-1"))
    for number in range(4):
        memory["query"] = f"{number} " + "and so on " * 220
        await say(memory)
    first = next(seen for seen in map(model.read, model.requests) if "keep the minutes" in seen.system)
    assert "FATAL the pool" in first.text


async def test_talk_gives_way_to_a_long_investigation(model):
    say, memory = Say(tools=[Tool("pod_logs", ["pod"], lambda pod: "a line " * 100, read_only=True)]), {}
    for number in range(3):
        memory["query"] = f"{number} " + "and so on " * 150
        await say(memory)
    calls = [reads(f"web-{number} " + "or so " * 20) for number in range(22)]
    model.respond = lambda body: calls.pop() if calls and "keep the minutes" not in str(body) else "Fine."
    assert (await say(memory | {"query": "Look."})).text == "Fine."
    assert len(model.seen().calls) == 22
    assert min(seen.limit for seen in map(model.read, model.requests) if seen.calls) >= 1000
