"""Gathers what the model gets beside the question: the conversation, attached files, notes and the team's documents."""

import time
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import Any

from ...core.redaction import Redactor
from ...store.record import TurnRecord
from ...store.turn_store import TurnStore
from ...turn.turn import Turn
from ..access.asker import Asker
from ..access.platforms import Platforms
from ..notes.notebook import Notebook
from ..notes.retrieval import Retrieval, Retrieved
from .attached_files import AttachedFiles, with_attachments
from .earlier_firings import find_firings
from .missed_messages import MissedMessages
from .prompt_inputs import PromptInputs, pinned_ids, unpin
from .said_since import find_said_since


class Recall:
    def __init__(
        self,
        store: TurnStore,
        retrieval: Retrieval,
        notebook: Notebook,
        platforms: Platforms,
        redactor: Redactor,
        retention_days: float | None,
    ) -> None:
        self._store = store
        self._retrieval = retrieval
        self._notebook = notebook
        self._platforms = platforms
        self._missed_messages = MissedMessages(store, redactor, retention_days)
        self._files = AttachedFiles(store, redactor)

    async def gather(
        self, record: TurnRecord, turn: Turn, asker: Asker, notices: list[str], until_written: AsyncExitStack
    ) -> PromptInputs:
        """A resumed turn gets the inputs that it began with: a model's reasoning holds only after the same prompt.

        `until_written` holds this turn's share of the memory for images, until its answer is written.
        """
        await self._missed_messages.catch_up(record, asker.adapter, notices)
        if not turn.pinned:
            return await self._gather_new(record, turn.query, asker, notices, until_written)
        inputs = await self._unpin(record, turn.pinned, asker, notices, until_written)
        if turn.has_just_woken:
            said_since = await find_said_since(self._store, record, asker)
            inputs = replace(inputs, said_since=await self._with_names(said_since))
        return inputs

    async def _gather_new(
        self, record: TurnRecord, query: str, asker: Asker, notices: list[str], until_written: AsyncExitStack
    ) -> PromptInputs:
        profile = asker.profile
        history = await self._store.history(record, profile.previous_messages, profile.memory == "channel")
        records = await self._store.not_erased({*history.channel, *history.thread, *history.with_files})

        def loaded(turn_ids: list[int]) -> list[TurnRecord]:
            return [records[turn_id] for turn_id in turn_ids if turn_id in records]

        channel = await self._with_names(loaded(history.channel))
        thread = await self._with_names(loaded(history.thread))
        newest_first = (record, *reversed(loaded(history.with_files)))
        with_files = await self._files.load(record, with_attachments(newest_first), asker, notices, until_written)
        own_conversation = thread or [each for each in channel if each.user == record.user]
        retrieved = await self._retrieve(record, query, own_conversation, asker)
        firings = await find_firings(self._store, record, asker)
        return PromptInputs(
            now=time.time(),
            channel=channel,
            thread=thread,
            first_stays=history.first_stays,
            left_out=history.left_out,
            summary=history.summary,
            open_requests=history.open_requests,
            said_since=[],
            firings=await self._with_names(firings.turns),
            firing_count=firings.count,
            with_files=[each for each in with_files if each.withheld in (None, "images")],
            with_images=[each for each in with_files if asker.model.sees_images and not each.withheld],
            notes=retrieved.notes,
            documents=retrieved.documents,
            sources=retrieved.sources,
        )

    async def _retrieve(
        self, record: TurnRecord, query: str, conversation: list[TurnRecord], asker: Asker
    ) -> Retrieved:
        if record.from_hook:  # its first line is the alert; the rest is always the same prompt
            query = query.partition("\n")[0]
        earlier = [each.text for each in conversation[-3:]]
        room = asker.model.context_characters
        return await self._retrieval.search(record.channel, asker, query, earlier, room)

    async def _unpin(
        self,
        record: TurnRecord,
        pinned: dict[str, Any],
        asker: Asker,
        notices: list[str],
        until_written: AsyncExitStack,
    ) -> PromptInputs:
        records = await self._store.not_erased(pinned_ids(pinned))
        summary = await self._store.summary(record)
        if summary and summary.id != pinned["summary"] and summary.writer != record.id:
            summary = None
        notes = await self._notebook.still_serving(record.channel, asker, pinned["notes"])
        with_files = unpin(pinned, records, summary, notes).with_files
        with_files = await self._files.load(record, with_files, asker, notices, until_written)
        return unpin(pinned, records | {each.id: each for each in with_files}, summary, notes)

    async def _with_names(self, records: list[TurnRecord]) -> list[TurnRecord]:
        """A name that the event lacked is stored with its message, so that the prompt can be rebuilt offline."""
        names = {}
        for record in records:
            if not (record.name or record.direct or record.from_bot):
                name = await self._platforms.name_of(record.platform, record.user)
                if name != record.user:
                    names[record.id] = name
        if names:
            await self._store.add_names(names)
        return [replace(record, name=names[record.id]) if record.id in names else record for record in records]
