"""Turns to a second model when the first one fails."""

import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing

from .contract import Completion, ContextFull, Model, ModelError, Prompt

log = logging.getLogger(__name__)


class WithFallback(Model):
    def __init__(self, first: Model, second: Model) -> None:
        self._first, self._second = first, second
        self.sees_images, self.template = first.sees_images, first.template
        self.context_characters = first.context_characters
        self.needs_watching = first.needs_watching or second.needs_watching
        self._describe()

    def _describe(self) -> None:
        self.description = f"{self._first.description}, falling back to {self._second.description}"

    async def start(self) -> None:
        await self._first.start()
        await self._second.start()
        self._describe()

    async def stream(self, prompt: Prompt, completion: Completion) -> AsyncGenerator[str, None]:
        failures: list[str] = []
        for model in (self._first, self._second):
            chunk = None
            try:
                async with aclosing(model.stream(prompt, completion)) as chunks:
                    async for chunk in chunks:
                        yield chunk
                return
            except ModelError as error:
                if chunk is not None or isinstance(error, ContextFull):
                    raise
                failures.append(str(error))
                if model is self._first:
                    log.warning("%s Turning to %s.", error, self._second.description)
        raise ModelError(" ".join(failures))
