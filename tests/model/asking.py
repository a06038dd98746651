"""Asks a model the way Say does."""

import os
from dataclasses import dataclass, field

from chatops.model import open_model
from chatops.model.contract import Completion, ModelError, Prompt
from chatops.settings import load_settings

WEATHER = {
    "name": "get_weather",
    "description": "Current weather at a place.",
    "parameters": {
        "type": "object",
        "properties": {"location": {"type": "string"}, "unit": {"type": "string", "enum": ["celsius", "fahrenheit"]}},
        "required": ["location", "unit"],
    },
}


@dataclass
class Heard(Completion):
    chunks: list = field(default_factory=list)
    error: ModelError | None = None

    @property
    def text(self):
        return "".join(self.chunks)

    @property
    def made(self):
        return [(call.name, call.arguments) for call in self.calls]


def configured(**environment):
    os.environ.update({name: str(value) for name, value in environment.items()})
    settings = load_settings()
    return open_model(settings, settings)


async def ask(model=None, messages=None, max_tokens=4096, tools=()):
    heard = Heard()
    try:
        prompt = Prompt(messages or [user("Hi")], "Hi", max_tokens, tools)
        async for chunk in (model or configured()).stream(prompt, heard):
            heard.chunks.append(chunk)
    except ModelError as error:
        heard.error = error
    return heard


def user(content):
    return {"role": "user", "content": content}


def called(name, arguments, result, **extra):
    call = {"id": "c1", "type": "function", "function": {"name": name, "arguments": arguments}, **extra}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": result},
    ]


def cuts(text):
    """Whole, a character at a time, and in two at every point."""
    return [[text], list(text), *([text[:at], text[at:]] for at in range(1, len(text)))]
