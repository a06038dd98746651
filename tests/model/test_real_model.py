"""The real embedded model, through Say. The first run downloads 3.4 GB, so outside CI it must be cached already."""

import os

import pytest

import chatops
from chatops.model.embedded import files, process
from tests.conftest import lacking


@pytest.fixture
def smol():
    default = files.cached(None)
    source = None if default and default.name == files.FALLBACK else files.FALLBACK
    if not (os.environ.get("CI") or files.cached(source)):
        lacking(f"{files.FALLBACK} in the cache")
    yield source
    process.server_for(source, {}).stop()


@pytest.mark.timeout(3600)
async def test_weather_and_news_and_a_remembered_fact(smol):
    weather = chatops.Tool("get_weather", "location", description="Current weather at a place.")
    news = chatops.Tool("get_news", "topic", description="Latest news headlines on a topic.")
    say = chatops.Say(model=smol, tools=[weather, news], max_tokens=80)
    memory = {"query": "What's the weather in London, and the latest technology news?"}
    await say(memory)
    calls = {call["name"]: call for call in memory["toolCalls"]}
    assert "London" in calls["get_weather"]["arguments"]["location"]
    assert "tech" in calls["get_news"]["arguments"]["topic"].lower()
    memory["toolResults"] = [
        {"id": calls["get_weather"]["id"], "result": {"temp": 15, "condition": "sunny"}},
        {"id": calls["get_news"]["id"], "result": {"headline": "New AI model released"}},
    ]
    answer = await say(memory)
    assert "15" in answer.text and "AI model" in answer.text

    memory = {"query": "Remember that my cat is called Biscuit."}
    assert not (await say(memory)).requests
    memory["query"] = "What is my cat called?"
    assert "Biscuit" in (await say(memory)).text
