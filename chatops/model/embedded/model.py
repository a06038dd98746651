"""The embedded model as Say sees it: a server of our own, with the remedies that a small model needs."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from dataclasses import replace
from urllib.parse import urlsplit

from ...settings import Endpoint
from ..choice import EMBEDDED, Hosted, Local
from ..contract import Completion, Model, ModelError, Prompt
from . import remedies
from .process import Serving, server_for

PATIENCE = 900
"""Seconds allowed for each request in the server's queue. A CPU may take that long over a full context."""
ENTRY = Endpoint(
    vision=False,
    reasoning_tokens=0,
    extra_body={"temperature": 0, "chat_template_kwargs": {"enable_thinking": False}},
)


class EmbeddedModel(Model):
    template = remedies.TEMPLATE
    context_characters = remedies.CONTEXT_CHARACTERS
    needs_watching = True

    def __init__(self, local: Local, environment: Mapping[str, str], connect: Callable[[Hosted], Model]) -> None:
        self._server, self._connect = server_for(local.source, environment), connect
        self.description = f"the embedded model {local.source or ''}".strip()

    async def start(self) -> None:
        await self._endpoint(await self._server.serving()).start()
        await asyncio.to_thread(remedies.has_embedder)  # now, while there is a network

    def _endpoint(self, serving: Serving) -> Model:
        self.description = f"the embedded model {serving.name}"
        headers, patience = {"Authorization": f"Bearer {serving.key}"}, PATIENCE * max(1, self._server.requests)
        return self._connect(Hosted(EMBEDDED, EMBEDDED, urlsplit(serving.url), ENTRY, patience, headers))

    async def stream(self, prompt: Prompt, completion: Completion) -> AsyncGenerator[str, None]:
        prompt = remedies.without_markers(prompt)
        self._server.requests += 1
        try:
            for last_try in (False, True):
                serving, chunk = await self._server.serving(), None
                try:
                    async with aclosing(self._respond(serving, prompt, completion)) as chunks:
                        async for chunk in chunks:
                            yield chunk
                    return
                except ModelError:
                    if last_try or chunk is not None or serving.process.poll() is None:
                        raise
        finally:
            self._server.requests -= 1

    async def _respond(self, serving: Serving, prompt: Prompt, completion: Completion) -> AsyncGenerator[str, None]:
        model, choice = self._endpoint(serving), Completion()
        if serving.chooses_apart and prompt.messages[-1]["role"] == "tool":
            prompt = replace(prompt, tools=())  # one round of calls for each question
        if prompt.tools:
            prompt = replace(prompt, tools=await asyncio.to_thread(remedies.relevant_tools, prompt))
        if serving.chooses_apart:
            if prompt.tools:
                await _choose(model, remedies.choosing(prompt), choice)
            if calls := remedies.grounded(choice.calls, prompt):
                vars(completion).update(vars(choice), calls=calls)
                return
            prompt = remedies.answering(prompt)
        async with aclosing(model.stream(prompt, completion)) as chunks:
            async for chunk in chunks:
                yield chunk
        completion.calls = remedies.grounded(completion.calls, prompt)
        if choice.usage and completion.usage:
            completion.usage.input_tokens += choice.usage.input_tokens
            completion.usage.output_tokens += choice.usage.output_tokens


async def _choose(model: Model, prompt: Prompt, choice: Completion) -> None:
    prose = 0
    async with aclosing(model.stream(prompt, choice)) as chunks:
        async for chunk in chunks:
            if (prose := prose + len(chunk)) > remedies.PROSE_BEFORE_A_CALL:
                return
