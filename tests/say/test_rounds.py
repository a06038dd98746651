"""How long the model may go on calling, and who mends its arguments."""

from itertools import count
from typing import Literal

import pytest

from chatops import Say, Tool, tool
from chatops.say.loops import is_looping
from chatops.testing import ScriptedModel, call
from chatops.turn.calls import Call
from chatops.turn.turn import Round

STATUS = Tool("status", "of", lambda of: "pending", read_only=True)


async def answer_to(tools, *responses):
    return await Say(ScriptedModel(*responses), tools)({"query": "Have a look"})


async def test_paging_may_take_thirty_rounds():
    answer = await answer_to([STATUS], *(call("status", of=f"page {number}") for number in range(30)), "So far.")
    assert (len(answer.responses), answer.text) == (30, "So far.")
    assert answer.notices == ["I stopped after 30 rounds of tool calls."]


async def test_polling_goes_on_while_the_result_changes_now_and_then():
    polls = count()
    rollout = Tool("rollout", [], lambda: f"{next(polls) // 5} of 4 ready", read_only=True)
    answer = await answer_to([rollout], *[call("rollout")] * 21, "All ready.")
    assert (answer.responses[-1]["result"], answer.notices) == ("4 of 4 ready", [])


@pytest.mark.parametrize(
    ("circle", "rounds"),
    [
        ([call("status", of="a")], 6),
        ([call("status", of="a"), call("status", of="b"), call("status", of="c")], 8),
        ([[call("status", of="a"), call("status", of="b")]], 6),
        ([call("no_such_tool")], 6),
    ],
)
async def test_a_model_that_goes_in_circles_is_told_to_sum_up(circle, rounds):
    answer = await answer_to([STATUS], *(circle * 10)[:rounds], "Still pending.")
    assert answer.text == "Still pending."
    assert f"after {rounds} rounds of tool calls, since the same calls" in answer.notices[-1]
    assert "Sum up" in answer.prompt[-1]["content"]


@pytest.mark.parametrize(("outcome", "is_circle"), [("ok", False), ("error", True)])
def test_watching_with_a_tool_that_waits_is_no_circle_but_timing_out_is(outcome, is_circle):
    slow = Call(id="1", name="watch", arguments={}, seconds=30).ended(outcome, "nothing yet")
    assert is_looping((Round("", (slow,)),) * 20) == is_circle


@tool(read_only=True)
def errors(env: Literal["staging", "prod"], minutes: int = 5) -> str:
    return f"none in {env}"


async def test_a_read_only_tools_bad_value_goes_back_to_the_model():
    answer = await answer_to([errors], call("errors", env="live"), call("errors", env="prod"), "None.")
    first, second = (response["result"] for response in answer.responses)
    assert "env" in first
    assert "staging" in first
    assert (second, answer.text, answer.notices) == ("none in prod", "None.", [])


@pytest.mark.parametrize(
    ("read_only", "values"),
    [(True, [None]), (False, ["live"]), (True, ["live", "live"]), (True, ["live", "real", "main"])],
    ids=["missing", "not read-only", "repeated", "third try"],
)
async def test_the_person_is_asked_when_the_model_cannot_help(read_only, values):
    model = ScriptedModel(*(call("errors", env=value) for value in values), "None.")
    say, memory = Say(model, [errors.with_options(read_only=read_only)]), {"query": "Any errors?"}
    assert "I need the env" in (await say(memory)).text
    memory["query"] = "moon"
    assert "moon" in (await say(memory)).text  # their own slip is theirs to mend
    memory["query"] = "prod"
    answer = await say(memory)
    assert (answer.responses[-1]["result"], answer.text) == ("none in prod", "None.")


async def test_tries_are_counted_anew_after_a_call_that_ran():
    tries = [call("errors", env=env) for env in ("live", "real", "prod", "test", "staging")]
    assert (await answer_to([errors], *tries, "None.")).text == "None."
