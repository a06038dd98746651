"""Which tools, and which brief, a model gets."""

import json

import pytest

from chatops import ChatopsError, Say, Tool
from chatops.engine.tool_calls.built_ins import CHAT_BUILT_INS
from chatops.model.embedded import shortlist
from chatops.say import brief
from chatops.testing import ScriptedModel, call
from chatops.tooling.toolset import ToolSet

REFUND = Tool("refund", [], lambda: "Refunded.", description="Refund an invoice.", read_only=True)


def widgets(count, words=0, **options):
    description = "Polish a widget." + " Gently." * words
    return [Tool.from_schema(f"widget_{n}", {}, dict, description, target={}, **options) for n in range(count)]


class Api(ToolSet):
    def __init__(self, tools):
        super().__init__("An API", None)
        self._tools = tools

    async def _load(self):
        return self._tools


def names(prompt):
    return [tool["name"] for tool in prompt.tools]


async def prompts_of(tools, *queries, steps=(), window=None, **options):
    model = ScriptedModel(*steps)
    model.context_tokens = window
    say, memory = Say(model, tools, **options), {}
    for query in queries:
        memory["query"] = query
        await say(memory)
    return model.prompts


@pytest.mark.parametrize(("count", "words"), [(17, 0), (64, 150), (120, 0)])
async def test_all_are_offered_while_they_fit(count, words):
    tools = widgets(count, words)
    [prompt] = await prompts_of(tools, "checkout is throwing 500s, why?")
    assert names(prompt)[-count:] == [tool.name for tool in tools]
    assert "search_tools" not in names(prompt)


@pytest.mark.parametrize("always", [False, True])
async def test_never_more_than_128_and_a_search_reaches_the_rest(always):
    steps = [call("search_tools", query="invoice"), call("refund")]
    first, second, third = await prompts_of([*widgets(200, always=always), REFUND], "Money back!", steps=steps)
    assert len(first.tools) == len(second.tools) == 128
    assert ("refund" in names(first), "refund" in names(second)) == (False, True)
    assert second.tools[:126] == first.tools[:126]
    assert (third.tools, third.messages[-1]["content"]) == (second.tools, "Refunded.")


async def test_past_the_budget_come_always_then_the_best_matches_then_small_sets():
    pager = Tool("page", [], str, always=True)
    own = Tool("deploys", [], str)
    [prompt] = await prompts_of([Api([*widgets(300), REFUND]), own, pager], "Refund the widget")
    chosen = [name for name in names(prompt) if name != "read_result"]
    assert chosen[:2] == ["page", "refund"]
    assert (chosen.index("deploys"), chosen[-1]) == (33, "search_tools")


@pytest.mark.parametrize(("options", "tokens"), [({"window": 9000}, 3000), ({"tool_tokens": 5000}, 5000), ({}, 30_000)])
async def test_the_budget_follows_the_setting_and_a_small_window(options, tokens):
    steps = [call("search_tools", query="widget 77")]
    for prompt in await prompts_of(widgets(100, words=150), "Hello", steps=steps, **options):
        assert 0.8 * tokens < len(json.dumps(prompt.tools)) / 3 <= tokens
    assert "widget_77" in names(prompt)


async def test_a_tool_larger_than_the_budget_can_still_be_found():
    huge = Tool("refund", [], str, description="Refund an invoice. " * 500)
    steps = [call("search_tools", query="invoice")]
    first, second = await prompts_of([*widgets(3), huge], "Hello", steps=steps, tool_tokens=1000)
    assert ("refund" in names(first), "refund" in names(second)) == (False, True)


async def test_only_a_search_changes_the_offer_and_what_it_found_stays():
    steps = ["Hello.", "Sure.", call("widget_99"), call("search_tools", query="invoice")]
    queries = ["Polish a widget", "Refund an invoice", *(f"And widget {n}?" for n in range(190, 198))]
    prompts = await prompts_of([*widgets(200), REFUND], *queries, steps=steps)
    before, after = prompts[:4], prompts[4:]
    assert all(prompt.tools == before[0].tools for prompt in before)
    assert all(prompt.tools == after[0].tools for prompt in after)
    assert {"refund", "widget_99"} <= set(names(after[0])) - set(names(before[0]))


async def test_a_search_for_what_is_listed_changes_nothing():
    steps = [call("search_tools", query="invoice")]
    first, second = await prompts_of([*widgets(200), REFUND], "Refund it", steps=steps)
    assert first.tools == second.tools


async def test_a_teams_own_search_tools_works_beside_the_search():
    own = Tool("search_tools", "query", lambda query: "A hammer.", always=True)
    steps = [call("search_tools", query="invoice"), call("chatops_search_tools", query="invoice")]
    _, second, third = await prompts_of([*widgets(200), REFUND, own], "Hello", steps=steps)
    assert second.messages[-1]["content"] == "A hammer."
    assert ("refund" in names(second), "refund" in names(third)) == (False, True)


async def test_without_tools_the_library_sends_only_the_template():
    [prompt] = await prompts_of([], "Hello")
    assert ([message["role"] for message in prompt.messages], prompt.tools) == (["user"], [])


async def test_a_servers_instructions_follow_the_brief_within_bounds(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "quite-a-long-key")
    [tool] = widgets(1)
    tool.instructions = "Use quite-a-long-key. Always list first. " + "And so on. " * 1000
    [prompt] = await prompts_of([tool], "Hello", window=4500)
    system = prompt.messages[0]["content"]
    assert system.startswith(brief.WITH_TOOLS)
    assert "Always list first." in system
    assert "quite-a-long-key" not in system
    assert len(system) < len(brief.WITH_TOOLS) + 2000


@pytest.mark.parametrize(
    ("options", "asked"),
    [({}, 3072), ({"output_tokens": 400}, 400), ({"max_tokens": 1000}, 750), ({"window": 4000}, 1500)],
)
async def test_the_asked_length_leaves_room_for_a_postmortem_that_is_not_cut(options, asked):
    [prompt] = await prompts_of([], "Write the postmortem", **options)
    assert prompt.messages[-1]["content"].endswith(f". Answer in maximum {asked} tokens.")


async def test_a_small_model_gets_a_short_brief_and_the_tools_for_each_question(monkeypatch):
    monkeypatch.setattr(shortlist, "has_embedder", lambda: False)
    shown = []

    class SmallModel(ScriptedModel):
        fixed_budget = 2800

        def stream(self, request):
            shown.append({tool["name"] for tool in shortlist.shortlist(request, request.query)})
            return super().stream(request)

    model, memory = SmallModel(), {}
    say = Say(model, [*CHAT_BUILT_INS, *widgets(200), REFUND, Tool("page", [], str, always=True)])
    for query in ("Polish a widget", "Thanks", "Refund an invoice"):
        memory["query"] = query
        await say(memory)
    prompt = model.prompts[-1]
    assert prompt.messages[0]["content"] == brief.FOR_SMALL_MODEL
    assert [name for name in names(prompt) if not name.startswith("widget")] == ["read_channel", "refund", "page"]
    assert ("page" in shown[0], "refund" in shown[0], "refund" in shown[-1]) == (True, False, True)


async def test_a_small_model_gets_read_result_once_a_result_was_shortened():
    class SmallModel(ScriptedModel):
        fixed_budget = 2800

    log = "\n".join(f"INFO served /{number}" for number in range(2000))
    model = SmallModel(call("logs"), call("read_result", result="r1", find="/1234"), "Found.")
    answer = await Say(model, [Tool("logs", [], lambda: log, read_only=True)])({"query": "Logs?"})
    assert ["read_result" in names(prompt) for prompt in model.prompts] == [False, True, True]
    assert "served /1234" in str(answer.responses[-1])


async def test_a_model_whose_small_window_nobody_stated_gets_fewer_tools_and_keeps_its_history(model):
    say, memory = Say(tools=[*widgets(60, words=100), REFUND]), {"query": "My word is APPLE"}
    await say(memory)
    model.respond = lambda body: model.too_long if len(json.dumps(body)) > 20_000 else "Fine."
    answer = await say(memory | {"query": "Hello"})
    assert (answer.text, answer.offered[-1]["function"]["name"]) == ("Fine.", "search_tools")
    assert "APPLE" in str(answer.prompt)
    model.respond = lambda body: model.too_long
    with pytest.raises(ChatopsError, match="no room"):
        await say({"query": "Hello"})


async def test_a_context_that_stays_full_turns_to_the_fallback_with_the_history_and_the_tools(model):
    say, memory = Say(fallback_model="large", tools=widgets(20, words=100)), {"query": "My word is APPLE"}
    offered = (await say(memory)).offered
    model.respond = lambda body: "Fine." if body["model"] == "large" else model.too_long
    answer = await say(memory | {"query": "Hello"})
    assert answer.text == "Fine." and "APPLE" in str(answer.prompt) and answer.offered == offered
    model.respond = lambda body: model.too_long
    with pytest.raises(ChatopsError, match=r"no room.*large.*no room"):
        await say({"query": "Hello"})
