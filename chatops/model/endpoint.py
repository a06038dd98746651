"""A model at a Chat Completions endpoint, asked again for as long as nothing was shown."""

import asyncio
import logging
import random
import sys
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from importlib import import_module

from ..redaction import Redactor
from .choice import Hosted
from .contract import Completion, ContextFull, Model, ModelError, Prompt
from .faults import Fault
from .reading import Reading
from .request import REASONING_TOKENS, Form, estimate_tokens

log = logging.getLogger(__name__)

LONGEST_RETRY_AFTER = 20
THINKING_TIME = 6
"""A reasoning model may be silent for this many time-outs before its first word."""

_learnt: dict[tuple[object, ...], Form] = {}
"""What refusals have taught, kept for the process because a program may make a `Say` for each question."""


class EndpointModel(Model):
    def __init__(self, hosted: Hosted) -> None:
        self._hosted = hosted
        self._likely = Form.likely(hosted)
        self._identity = hosted.url, hosted.name, self._likely
        self.description = f"{hosted.name} at {hosted.url.netloc}"
        self.sees_images = self._likely.images

    async def start(self) -> None:
        if "openai" not in sys.modules:
            await asyncio.to_thread(import_module, ".connection", __package__)
        from .connection import client

        client()

    async def stream(self, prompt: Prompt, completion: Completion) -> AsyncGenerator[str, None]:
        from .connection import exchange

        hosted, failures = self._hosted, 0
        tried = [_learnt.get(self._identity, self._likely)]
        while True:
            form = tried[-1]
            body = form.body(hosted, prompt)
            reading = Reading(prompt.max_tokens, prompt.max_tokens + max(form.reasoning_tokens, REASONING_TOKENS))
            thinking = THINKING_TIME if form.reasoning_tokens and not hosted.entry.silence_timeout else 1
            completion.sent, completion.offered = body["messages"], body.get("tools", [])
            try:
                patience = hosted.silence_timeout * thinking
                async with aclosing(exchange(hosted, body, reading, patience, prompt.leisure)) as chunks:
                    async for chunk in chunks:
                        yield chunk
            except Fault as fault:
                if not reading.chunks and self._learn(form.corrected(fault), tried):
                    continue
                failures += 1
                if fault.context_full and not reading.chunks:
                    raise ContextFull(self._sentence("has no room for so long a conversation", fault)) from None
                sentence = self._sentence(fault.what, fault)
                if reading.chunks or failures >= fault.attempts or fault.retry_after > LONGEST_RETRY_AFTER:
                    raise ModelError(sentence) from None
                log.info("%s Trying again.", sentence)
                # The jitter keeps answers that failed together from coming back together.
                await asyncio.sleep(max(0, fault.retry_after) + random.uniform(0.5, 1) * 0.1 * 3**failures)
                continue
            finally:
                completion.finish_reason = reading.finish_reason
                if reading.steps or reading.finish_reason:
                    completion.usage = reading.usage(hosted.label, estimate_tokens(body))
            if reading.ran_out_thinking() and hosted.entry.reasoning_tokens is None:
                is_news = self._learn(replace(form, reasoning_tokens=REASONING_TOKENS), tried)
                if is_news and not reading.chunks:
                    continue
            completion.calls = reading.calls()
            return

    def _learn(self, form: Form, tried: list[Form]) -> bool:
        if form in tried:
            return False
        tried.append(form)
        _learnt[self._identity] = form
        return True

    def _sentence(self, what: str, fault: Fault) -> str:
        # A refused key is quoted back in part, which no redactor would know.
        detail = "" if fault.status == 401 else Redactor(self._hosted.secrets).redact(fault.detail[:4000])
        detail = " ".join(detail.split())[:300].rstrip(".")
        return f"The model {self._hosted.label} at {self._hosted.url.netloc} {what}{': ' if detail else ''}{detail}."
