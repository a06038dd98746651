"""The embedded model as Say sees it: a server of our own, with the help that a small model needs."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from dataclasses import replace
from urllib.parse import urlsplit

from ...core.settings import Endpoint
from ..choice import EMBEDDED, Hosted, Local
from ..contract import Attempt, Completion, Model, ModelError, ModelEvent, ModelRequest, Usage
from . import limits, small_model
from .arguments import grounded
from .choosing import Chooser
from .completer import Completer
from .families import FAMILIES
from .process import Serving, server_for
from .shortlist import has_embedder, shortlist

TIMEOUT_SECONDS = 600
"""Seconds allowed for each request in the server's queue. A busy CPU may take that long to read a full context."""
ENTRY = Endpoint(
    vision=False,
    reasoning_tokens=0,
    extra_body={"temperature": 0, "chat_template_kwargs": {"enable_thinking": False}},
)


class EmbeddedModel(Model):
    template = small_model.TEMPLATE
    context_characters = small_model.CONTEXT_CHARACTERS
    most_answer_tokens = limits.MOST_TOKENS
    fixed_budget = small_model.TRANSCRIPT_TOKENS

    def __init__(self, local: Local, environment: Mapping[str, str], connect: Callable[[Hosted], Model]) -> None:
        self._server = server_for(local.source, environment)
        self._connect = connect
        self.description = f"the embedded model {local.source or ''}".strip()

    async def start(self) -> None:
        await self._endpoint(await self._server.serving()).start()
        await asyncio.to_thread(has_embedder)  # now, while there is a network

    async def stream(self, request: ModelRequest) -> AsyncGenerator[ModelEvent, None]:
        request = small_model.without_markers(request.for_small_model())
        request = replace(request, max_tokens=min(request.max_tokens, limits.MOST_TOKENS))
        self._server.requests += 1
        try:
            for last_try in (False, True):
                serving = await self._server.serving()
                has_spoken = False
                respond = self._respond_in_steps if serving.family else self._respond_at_once
                try:
                    async with aclosing(limits.bounded(respond(serving, request))) as events:
                        async for event in events:
                            has_spoken = has_spoken or isinstance(event, str)
                            yield event
                    return
                except ModelError:
                    if last_try or has_spoken or not await serving.has_stopped():
                        raise
        finally:
            self._server.requests -= 1

    async def _respond_in_steps(self, serving: Serving, request: ModelRequest) -> AsyncGenerator[ModelEvent, None]:
        assert serving.family
        model = self._endpoint(serving)
        lacks_tool = False
        if request.tools and request.may_call:
            usage = Usage(EMBEDDED, 0, 0)
            yield Attempt(request, usage)
            completer = Completer(serving, self._timeout_seconds, usage)
            choice = await Chooser(completer, request, FAMILIES[serving.family]).choose()
            if choice.calls:
                yield Completion("tool_calls", choice.calls)
                return
            lacks_tool = choice.lacks_tool
        async with aclosing(model.stream(small_model.answering(request, lacks_tool))) as events:
            async for event in events:
                yield event

    async def _respond_at_once(self, serving: Serving, request: ModelRequest) -> AsyncGenerator[ModelEvent, None]:
        """A model that we do not know calls tools in its own way."""
        request = replace(request, tools=await asyncio.to_thread(shortlist, request, request.query))
        async with aclosing(self._endpoint(serving).stream(request)) as events:
            async for event in events:
                yield replace(event, calls=grounded(event.calls, request)) if isinstance(event, Completion) else event

    @property
    def _timeout_seconds(self) -> float:
        return TIMEOUT_SECONDS * max(1, self._server.requests)

    def _endpoint(self, serving: Serving) -> Model:
        self.description = f"the embedded model {serving.name}"
        url = urlsplit(f"{serving.url}/v1")
        return self._connect(Hosted(EMBEDDED, EMBEDDED, url, ENTRY, self._timeout_seconds, serving.headers))
