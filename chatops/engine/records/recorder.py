"""Saves a running turn before and after each call, with the tokens and files that came meanwhile."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ...core.answer import File
from ...core.conversation import Place
from ...model.contract import Usage
from ...store.record import TurnRecord
from ...store.turn_store import Extras, Transition, TurnStore
from ...turn.calls import WholeResult
from ...turn.turn import Turn
from ..notes.note_text import without_note_texts
from . import lifecycle
from .lifecycle import Conclusion


class TurnRecorder:
    """Every save waits out a failing database: the turn waits rather than lose track of a call."""

    def __init__(self, store: TurnStore, record: TurnRecord) -> None:
        self._store = store
        self.record = record
        """As this run last saved it."""
        self.turn = record.turn
        self.usage: list[Usage] = []
        self.files: list[File] = []
        """All that are to be uploaded with the answer."""
        self.unsaved_results: dict[str, WholeResult] = {}
        """By their calls' keys."""
        self._usage_saved = 0
        self._files_saved = 0
        self._shown_in_public = 0
        self._saving: asyncio.Task[TurnRecord | None] | None = None

    async def load_files(self) -> None:
        """Those that a run before a crash left."""
        if self.record.has_files:
            self.files = await self._store.files(self.record.id)
            self._files_saved = len(self.files)

    def update(self, turn: Turn, usage: Sequence[Usage], files: Sequence[File]) -> None:
        """Takes the run's state, for the next save."""
        self.turn = turn
        self.usage = list(usage)
        self.files = list(files)

    async def save_before_calls(self, turn: Turn) -> bool:
        """False if they must not begin, because the turn has been stopped or erased."""
        return await self._save_shielded(partial(lifecycle.start_calls, turn=self._as_stored(turn)))

    async def save(self) -> None:
        assert self.turn
        has_new_files = len(self.files) > self._files_saved
        await self._save_shielded(
            partial(lifecycle.advance, turn=self._as_stored(self.turn), has_new_files=has_new_files)
        )

    async def save_move(self, place: Place) -> bool:
        assert self.turn
        self._shown_in_public = len(self.turn.rounds)
        moved = {"channel": place.channel, "thread": place.thread, "direct": place.direct}
        return await self._save_shielded(partial(lifecycle.go_private, moved=moved, address=place.address))

    async def conclude(self, conclusion: Conclusion) -> TurnRecord:
        if self._saving:
            await self._saving
        conclusion = replace(conclusion, turn=conclusion.turn and without_note_texts(conclusion.turn))
        await self._save(partial(lifecycle.conclude, conclusion=conclusion, now=time.time()))
        return self.record

    def abandon(self) -> None:
        if self._saving:
            self._saving.cancel()

    def _as_stored(self, turn: Turn) -> Turn:
        """After a crash, the reply in private must not repeat what the channel has got."""
        turn = without_note_texts(turn)
        return replace(turn, shown=self._shown_in_public) if turn.shown < self._shown_in_public else turn

    async def _save_shielded(self, transition: Transition) -> bool:
        """`stop` may cancel the caller. The save goes on, so that no tokens or files are lost or counted twice."""
        self._saving = asyncio.create_task(self._save(transition))
        return await asyncio.shield(self._saving) is not None

    async def _save(self, transition: Transition) -> TurnRecord | None:
        extras = Extras(
            self.usage[self._usage_saved :], self.files[self._files_saved :], results={**self.unsaved_results}
        )
        saved = await self._store.change(self.record.id, transition, extras, retry=True)
        if saved:
            self.record = saved
            self._usage_saved += len(extras.usage)
            self._files_saved += len(extras.files)
            for key in extras.results:
                del self.unsaved_results[key]
        return saved
