"""Ollama cuts a long prompt without an error."""

import pytest

from chatops import ChatopsError, Say
from tests.fakes.model_dialects import FakeOllama, FakeOpenAI

pytestmark = pytest.mark.parametrize("simulator", [FakeOllama])


@pytest.mark.parametrize("entry", [{}, {"context_tokens": 100_000}])
async def test_what_does_not_fit_is_summarised_and_not_cut(model, endpoint):
    await endpoint(FakeOpenAI, "spare")
    model.respond = lambda body: "MINUTES" if "keep the minutes" in str(body) else "Noted."
    say, memory = Say(fallback_model="spare"), {}
    for word in ("APPLE", "PEAR", "PLUM", "FIG", "LIME", "DATE"):
        memory["query"] = f"{word} " + "and so on " * 300
        assert (await say(memory)).text == "Noted."
    assert model.answered[1:] == [body["messages"] for body in model.requests[1:]]
    assert "MINUTES" in model.seen().text and say.model.context_tokens == 4096


async def test_nothing_is_shown_of_an_answer_to_a_first_prompt_that_was_cut(model):
    pieces = []
    with pytest.raises(ChatopsError, match=r"its window is 4096 .*OLLAMA_CONTEXT_LENGTH"):
        async for piece in Say(streaming="words").stream({"query": "and so on " * 2000}):
            pieces.append(piece)
    assert not pieces


async def test_a_window_that_was_raised_is_used(model):
    say = Say()
    await say({"query": "Hi"})
    model.window = 32768
    await say({"query": "Hi"})
    assert (await say({"query": "and so on " * 2000})).text == "Hello there."
