"""A model at an HTTP endpoint, asked again for as long as nothing was shown."""

import asyncio
import logging
import sys
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from importlib import import_module

from ..core.redaction import Redactor
from .choice import Hosted
from .contract import (
    ASSUMED_WINDOW,
    Attempt,
    Completion,
    ContentFiltered,
    ContextFull,
    Model,
    ModelError,
    ModelEvent,
    ModelRequest,
    Rejected,
    StaleReasoning,
    Usage,
)
from .faults import Fault, FaultKind
from .ollama import loaded_window
from .prices import listed_window
from .protocols import PROTOCOLS, adapted
from .quirks import Quirks
from .reader import ResponseReader
from .reasoning import prefix_digests, with_usable_reasoning
from .tags import ThinkTags, mentions_closing_tag
from .text_protocol import read_text_calls
from .timeouts import Timeouts
from .transcript import Reasoning
from .window import estimated_tokens, fitted, tokens_left

log = logging.getLogger(__name__)
_SMALL_PROMPT = 8000
"""Tokens. The price list takes 15 MB, so it is not loaded for less. The rare model that holds less says so."""

_learnt: dict[tuple[str, Quirks], Quirks] = {}
"""What each model has turned out to want. It is kept for the process, as a program may make a `Say` per question."""


@dataclass
class _RetryState:
    """What the attempts at one response have shown so far."""

    quirks: Quirks
    """For the next attempt."""
    tried: set[Quirks] = field(default_factory=set)
    failures: int = 0
    went_silent: bool = False
    began: float = field(default_factory=time.monotonic)


class EndpointModel(Model):
    def __init__(self, hosted: Hosted, native_tools: bool = True) -> None:
        self._hosted = hosted
        self._likely = Quirks.likely(hosted, native_tools)
        self._address = f"{hosted.name} at {hosted.url.netloc}{hosted.url.path}"
        self.description = f"{hosted.name} at {hosted.url.netloc}"
        self.sees_images = self._likely.images
        if hosted.entry.context_tokens:
            self._set_window(hosted.entry.context_tokens)
        self._listed_window: int | None = None

    def _set_window(self, tokens: int) -> None:
        self.context_tokens = tokens
        self.context_characters = min(Model.context_characters, tokens // 2)  # a sixth of it for the documents

    async def window(self, prompt_tokens: int) -> int:
        if self.context_tokens or prompt_tokens < _SMALL_PROMPT:
            return await super().window(prompt_tokens)
        if not self._listed_window:
            listed = await asyncio.to_thread(listed_window, self._hosted.name, self._hosted.url.geturl())
            self._listed_window = listed or ASSUMED_WINDOW
        return self._listed_window

    async def start(self) -> None:
        if "openai" not in sys.modules:
            await asyncio.to_thread(import_module, ".connection", __package__)
        from .connection import client

        client()

    async def stream(self, request: ModelRequest) -> AsyncGenerator[ModelEvent, None]:
        state = _RetryState(_learnt.get((self._address, self._likely), self._likely))
        while True:
            if window := self.context_tokens:
                request = fitted(request, window, self._hosted.label)
            state.tried.add(state.quirks)
            quirks = self._within_window(state.quirks, request)
            attempt = Attempt(self._as_sent(request, quirks))
            yield attempt
            reader = _new_reader(request, quirks)
            try:
                async with aclosing(self._send(attempt.request, request, quirks, reader, state)) as events:
                    event = await anext(events)
                    if reader.is_ollama and await self._is_too_long_for_ollama(request):
                        continue
                    while not isinstance(event, Completion):
                        yield event
                        event = await anext(events)
            except Fault as fault:
                if reader.chunks:
                    raise ModelError(self._error_message(fault.what, fault)) from None
                await self._prepare_retry(fault, attempt.request, state)
                continue
            finally:
                attempt.usage = self._usage(reader, attempt.request)
            state.quirks = _after_response(state.quirks, reader)
            _learnt[self._address, self._likely] = state.quirks
            if not self._needs_more_reasoning_tokens(reader, request, state):
                yield self._with_reasoning(event, reader, request, quirks)
                return

    async def _is_too_long_for_ollama(self, request: ModelRequest) -> bool:
        """Also takes Ollama's window for the next requests, unless the settings state a smaller one."""
        window = await loaded_window(self._hosted)
        if not window:
            return False
        window = min(window, self._hosted.entry.context_tokens or window)
        self._set_window(window)
        return tokens_left(request, window) < request.max_tokens

    def _within_window(self, quirks: Quirks, request: ModelRequest) -> Quirks:
        """With no more room to think than the prompt and the answer leave."""
        window = self.context_tokens
        if not window:
            return quirks
        left = tokens_left(request, window) - request.max_tokens
        return replace(quirks, reasoning_tokens=min(quirks.reasoning_tokens, left))

    def _as_sent(self, request: ModelRequest, quirks: Quirks) -> ModelRequest:
        usable = with_usable_reasoning(request, self._tag(quirks), takes_untagged=quirks.api == "chat")
        return adapted(usable, quirks)

    def _send(
        self, sent: ModelRequest, original: ModelRequest, quirks: Quirks, reader: ResponseReader, state: _RetryState
    ) -> AsyncGenerator[ModelEvent, None]:
        from .connection import stream_response  # it imports openai, which is slow

        hosted = self._hosted
        protocol = PROTOCOLS[quirks.api]
        # Hidden reasoning may be why it was silent, and waiting for that beats giving up.
        may_think = quirks.thinks_silently or (state.went_silent and sent.retries.is_last_resort)
        timeouts = Timeouts.of(hosted, may_think)
        body = protocol.body(sent, hosted, quirks)
        events = stream_response(hosted, hosted.url_of(protocol.path), body, reader, timeouts, sent.batch_seconds)
        return events if quirks.native_tools else read_text_calls(events, original)

    def _needs_more_reasoning_tokens(self, reader: ResponseReader, request: ModelRequest, state: _RetryState) -> bool:
        if reader.chunks or not reader.ran_out_thinking():
            return False
        most_tried = max(quirks.reasoning_tokens for quirks in state.tried)
        return self._within_window(state.quirks, request).reasoning_tokens > most_tried

    async def _prepare_retry(self, fault: Fault, request: ModelRequest, state: _RetryState) -> None:
        """Corrects the request's form, or waits. Raises if neither can help."""
        corrected = state.quirks.corrected(fault, api_is_fixed=self._hosted.entry.api is not None)
        if corrected not in state.tried:
            state.quirks = corrected
            return
        state.failures += 1
        state.went_silent = fault.kind is FaultKind.SILENT
        await self._wait_or_raise(fault, request, state.failures, time.monotonic() - state.began)

    async def _wait_or_raise(self, fault: Fault, request: ModelRequest, failures: int, elapsed: float) -> None:
        if fault.context_full:
            raise ContextFull(self._error_message("has no room for so long a conversation", fault)) from None
        if fault.content_filtered:
            raise ContentFiltered(self._error_message("refused the content", fault)) from None
        message = self._error_message(fault.what, fault)
        if fault.about_reasoning and any(round_.reasoning for round_ in request.transcript.rounds()):
            raise StaleReasoning(message) from None
        delay = request.retries.delay(fault, failures, elapsed)
        if delay is None:
            raise (Rejected if fault.rejected else ModelError)(message) from None
        log.info("%s Trying again.", message)
        await asyncio.sleep(delay)

    def _with_reasoning(
        self, completion: Completion, reader: ResponseReader, request: ModelRequest, quirks: Quirks
    ) -> Completion:
        """Reasoning is needed only to go on from native calls."""
        data = reader.reasoning() if completion.calls and quirks.native_tools else None
        if data is None:
            return completion
        return replace(completion, reasoning=Reasoning(self._tag(quirks), prefix_digests(request)[-1], data))

    def _tag(self, quirks: Quirks) -> str:
        return f"{self._address} by {quirks.api}"

    def _usage(self, reader: ResponseReader, request: ModelRequest) -> Usage | None:
        """Estimated where the endpoint reports none. None if it never began to answer."""
        if not (reader.steps or reader.finish_reason):
            return None
        usage = reader.usage(self._hosted.label)
        usage.input_tokens = usage.input_tokens or estimated_tokens(request)
        usage.output_tokens = usage.output_tokens or reader.steps
        return usage

    def _error_message(self, what: str, fault: Fault) -> str:
        # A refused key is quoted back in part, which no redactor would know.
        detail = "" if fault.status == 401 else Redactor(self._hosted.secrets).redact(fault.detail[:4000])
        detail = " ".join(detail.split())[:300].rstrip(".")
        return f"The model {self._hosted.label} at {self._hosted.url.netloc} {what}{': ' if detail else ''}{detail}."


def _new_reader(request: ModelRequest, quirks: Quirks) -> ResponseReader:
    may_be_quoted = any(map(mentions_closing_tag, request.transcript.inputs()))
    think_tags = ThinkTags(quirks.opens_think_tag, may_be_quoted)
    return PROTOCOLS[quirks.api].reader(request.max_tokens, quirks.reasoning_tokens, think_tags)


def _after_response(quirks: Quirks, reader: ResponseReader) -> Quirks:
    """With what a whole response shows of how the model thinks."""
    if reader.ran_out_thinking():
        quirks = quirks.with_more_room()
    # The other protocols announce their reasoning.
    thinks_silently = quirks.thinks_silently or (reader.has_reasoned and quirks.api == "chat")
    return replace(quirks, thinks_silently=thinks_silently, opens_think_tag=reader.think_tags.was_open)
