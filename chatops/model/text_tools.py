"""Gives tools to a model that has no tool calling, through the text protocol."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from .contract import Completion, Model, Prompt
from .text_protocol import CallReader, rewrite


class TextTools(Model):
    def __init__(self, model: Model) -> None:
        self._model = model
        self.description, self.sees_images = model.description, model.sees_images

    async def start(self) -> None:
        await self._model.start()

    async def stream(self, prompt: Prompt, completion: Completion) -> AsyncGenerator[str, None]:
        reader = CallReader()
        plain = replace(prompt, messages=rewrite(prompt.messages, prompt.tools), tools=())
        async with aclosing(self._model.stream(plain, completion)) as chunks:
            async for chunk in chunks:
                if text := reader.feed(chunk):
                    yield text
        whole = completion.finish_reason not in ("length", "content_filter")
        if text := reader.finish(whole):
            yield text
        if whole and prompt.tools and (calls := reader.calls(prompt.messages)):
            completion.calls, completion.finish_reason = calls, "tool_calls"
