"""Turns to a second model when the first one fails."""

import logging
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from .contract import ContextFull, Model, ModelError, ModelEvent, ModelRequest, Rejected, StaleReasoning
from .retries import AS_FALLBACK, BEFORE_FALLBACK, JUST_FAILED

log = logging.getLogger(__name__)
_SECONDS_IN_DOUBT = 30
"""For this long after a failure the first model gets few retries, or every round would wait out its outage."""


class WithFallback(Model):
    def __init__(self, first: Model, second: Model) -> None:
        self._first = first
        self._second = second
        self.fallback = second
        self._in_doubt_until = 0.0
        self.sees_images = first.sees_images
        self.template = first.template
        self.fixed_budget = first.fixed_budget
        self.most_answer_tokens = first.most_answer_tokens
        self._follow_first()

    async def window(self, prompt_tokens: int) -> int:
        return await self._first.window(prompt_tokens)

    def _follow_first(self) -> None:
        """Copies what a model finds out about itself once it runs."""
        self.context_characters = self._first.context_characters
        self.context_tokens = self._first.context_tokens
        self.description = f"{self._first.description}, falling back to {self._second.description}"

    async def start(self) -> None:
        await self._first.start()
        await self._second.start()
        self._follow_first()

    async def stream(self, request: ModelRequest) -> AsyncGenerator[ModelEvent, None]:
        first_retries = JUST_FAILED if time.monotonic() < self._in_doubt_until else BEFORE_FALLBACK
        failures: list[ModelError] = []
        for model, retries in ((self._first, first_retries), (self._second, AS_FALLBACK)):
            has_spoken = False
            try:
                async with aclosing(model.stream(replace(request, retries=retries))) as events:
                    async for event in events:
                        has_spoken = has_spoken or isinstance(event, str)
                        yield event
                return
            except ModelError as error:
                if has_spoken or isinstance(error, ContextFull | StaleReasoning):
                    raise
                if not failures:
                    log.warning("%s Turning to %s.", error, self._second.description)
                    if not isinstance(error, Rejected):  # one bad request is no sign of an outage
                        self._in_doubt_until = time.monotonic() + _SECONDS_IN_DOUBT
                failures.append(error)
            finally:
                self._follow_first()
        error_class = next((type(error) for error in failures if isinstance(error, Rejected)), ModelError)
        raise error_class(" ".join(map(str, failures)))
