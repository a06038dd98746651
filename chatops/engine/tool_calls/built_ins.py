"""The built-in tools that need the engine, and what each of them gets from a turn."""

from functools import partial

from ...core.conversation import Incoming
from ...store.record import TurnRecord
from ...store.turn_store import TurnStore
from ..access.asker import Asker
from ..access.restrictions import without_restricted_answers
from ..notes.notebook import Notebook
from ..notes.retrieval import Retrieval
from ..records.recorder import TurnRecorder
from .channel_context import ChannelContext
from .policy import BuiltInRule
from .read_channel import can_read_channel, read_channel
from .remember import NoteTaker, can_remember, check_remember, remember
from .search_docs import search_docs
from .waiting import WaitRules, can_wait, wait

CHAT_BUILT_INS = (read_channel, search_docs, wait, remember)


class ChatBuiltIns:
    def __init__(
        self, store: TurnStore, retrieval: Retrieval, notebook: Notebook, retention_days: float | None
    ) -> None:
        self._store = store
        self._retrieval = retrieval
        self._notebook = notebook
        self._retention_days = retention_days

    def rules(self, record: TurnRecord, asker: Asker, has_documents: bool) -> dict[str, BuiltInRule]:
        """By the tools' names."""
        waits = WaitRules(self._store, record, asker.timezone)
        return {
            read_channel.name: BuiltInRule(is_offered=can_read_channel(record)),
            search_docs.name: BuiltInRule(is_offered=has_documents),
            wait.name: BuiltInRule(is_offered=can_wait(record, asker), decide=waits.decide),
            remember.name: BuiltInRule(is_offered=can_remember(record, asker), decide=partial(check_remember, record)),
        }

    def context(self, recorder: TurnRecorder, asker: Asker, notices: list[str]) -> ChannelContext:
        record = recorder.record
        note_taker = NoteTaker(self._notebook, recorder, asker, self._retention_days)
        return ChannelContext(
            user=record.user,
            name=asker.name,
            channel=record.channel,
            thread=record.thread,
            timezone=asker.timezone,
            read=partial(self._read_channel, record, asker),
            find_documents=partial(self._retrieval.search_for_tool, record.channel, asker),
            describe_note=note_taker.describe,
            keep_note=note_taker.keep,
            notify=notices.append,
        )

    async def _read_channel(self, record: TurnRecord, asker: Asker, since: float) -> list[Incoming] | None:
        # "The last hour" counts from the question, which may have been delivered late.
        delay = max(0, record.received - record.at)
        place = record.place
        messages = await asker.adapter.read_channel(place, since - delay)
        return None if messages is None else await without_restricted_answers(self._store, place.channel, messages)
