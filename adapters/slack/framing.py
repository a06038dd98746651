"""Writes a reply's message with its frame, and with less of that where Slack refuses the blocks."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from chatops.core.conversation import Place
from chatops.platform.http import Json
from chatops.platform.pacing.writer import Frame

from .api import BlocksRefused
from .frames import frame_blocks, small_print

T = TypeVar("T")

REFUSAL_SECONDS = 600
"""For how long a refusal is taken to hold, so that not every write spends a call on finding out."""


class Framing:
    def __init__(self) -> None:
        self._no_thumbs_until = 0.0
        self._no_blocks_until = 0.0

    def shows(self, place: Place, frame: Frame) -> bool:
        ending = frame.ending
        has_details = bool(ending and (ending.steps or ending.sources))
        return has_details or bool(self._blocks(place, frame))

    async def write(self, place: Place, frame: Frame, text: str, send: Callable[[str, list[Json]], Awaitable[T]]) -> T:
        """`send` takes the text, and the blocks that go under it."""
        blocks = self._blocks(place, frame)
        are_invalid = False
        if blocks:
            try:
                return await send(text, blocks)
            except BlocksRefused as refusal:
                are_invalid = refusal.code != "block_mismatch"  # which is about this one message

        without_thumbs = frame_blocks(place, frame, with_thumbs=False) if are_invalid else blocks
        if without_thumbs != blocks:
            with suppress(BlocksRefused):
                result = await send(text, without_thumbs)
                self._no_thumbs_until = time.monotonic() + REFUSAL_SECONDS
                return result

        lines = small_print(place, frame.ending) if frame.ending else []
        result = await send("\n\n".join([text, *lines]), [])
        if are_invalid:
            self._no_blocks_until = time.monotonic() + REFUSAL_SECONDS
        return result

    def _blocks(self, place: Place, frame: Frame) -> list[Json]:
        now = time.monotonic()
        if now < self._no_blocks_until:
            return []
        return frame_blocks(place, frame, with_thumbs=now >= self._no_thumbs_until)
