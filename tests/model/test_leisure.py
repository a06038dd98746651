"""A reader with time to spare gets the model's text in batches."""

import pytest

from chatops.model import open_model
from chatops.model.contract import Completion, ModelError, Prompt
from chatops.settings import load_settings
from tests.fakes.model import Raw, Says, delta, event

PROMPT = Prompt([{"role": "user", "content": "hi"}], "hi", 100, leisure=lambda: 0.2)


def stream(completion):
    settings = load_settings()
    return open_model(settings, settings).stream(PROMPT, completion)


async def test_the_text_and_the_calls_are_whole(model):
    text = " ".join(f"w{number}" for number in range(40))
    model.script(Says(text, calls=[("status", {})], pace=0.005))
    completion = Completion()
    chunks = [chunk async for chunk in stream(completion)]
    assert ("".join(chunks), [call.name for call in completion.calls]) == (text, ["status"])
    assert len(chunks) < 20


async def test_text_before_an_error_in_the_same_batch_is_kept(model):
    model.script(Raw([delta(content="One"), delta(content=" two") + event(error={"message": "Overloaded"})], pace=0.05))
    chunks = []
    with pytest.raises(ModelError, match="Overloaded"):
        async for chunk in stream(Completion()):
            chunks.append(chunk)
    assert "".join(chunks) == "One two"
