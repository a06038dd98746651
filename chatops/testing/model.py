"""A model that does what a test tells it to."""

import json
from collections import deque
from collections.abc import AsyncGenerator, Sequence
from dataclasses import replace
from typing import Any

from ..model.contract import Completion, Model, Prompt, RawCall

Step = str | RawCall | Sequence[str | RawCall]
"""One response: text, a call, or a list of both for calls made side by side."""


def call(name: str, /, **arguments: Any) -> RawCall:
    """A tool call, with the arguments as a model would write them."""
    return RawCall("", name, json.dumps(arguments, default=str))


class ScriptedModel(Model):
    """Gives one step of its script for each request. When the script has run out, it says "Done."."""

    description = "a script"

    def __init__(self, *steps: Step) -> None:
        self.steps = deque(steps)
        self.prompts: list[Prompt] = []
        """Each request so far, with its `messages` and the `tools` on offer."""

    def script(self, *steps: Step) -> None:
        self.steps += steps

    async def stream(self, prompt: Prompt, completion: Completion) -> AsyncGenerator[str, None]:
        self.prompts.append(prompt)
        completion.sent = prompt.messages
        step = self.steps.popleft() if self.steps else "Done."
        for number, part in enumerate([step] if isinstance(step, str | RawCall) else step):
            if isinstance(part, str):
                yield part
            else:
                completion.calls.append(replace(part, id=f"call_{len(self.prompts)}_{number}"))
        completion.finish_reason = "tool_calls" if completion.calls else "stop"
