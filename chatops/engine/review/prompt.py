"""Rebuilds a turn's last request from the stored turns, with the code that built it, and says where it differs."""

from dataclasses import dataclass, field, replace
from itertools import takewhile
from math import nextafter
from typing import Any

from ...core.redaction import Redactor
from ...core.settings import Settings
from ...knowledge.library import Knowledge
from ...model.chat.writer import plain_messages
from ...model.contract import ASSUMED_WINDOW, ModelRequest
from ...model.transcript import Exchange, Transcript
from ...say import brief
from ...say.history_window import HistoryWindow
from ...store.record import PromptRefs, Summary, TurnRecord
from ...store.turn_store import TurnStore
from ...turn.history import model_rounds
from ...turn.turn import Turn
from ..access.asker import Asker, time_zone
from ..access.profiles import Profiles
from ..access.restrictions import restrictions
from ..answers.questions import query_of
from ..notes.note_text import left_out_notes, with_note_texts
from ..notes.notebook import Notebook
from ..prompt.prompt_inputs import PromptInputs, pinned_ids, unpin
from ..prompt.prompt_parts import PromptComposer
from ..prompt.prompt_refs import messages_digest
from . import differences
from .documents import find_again
from .stand_ins import PastAdapter, PastModel, PastPlatforms, PastRights
from .viewer import Viewer

_MESSAGES_IN_FIRST_VERSION = 10


@dataclass(frozen=True)
class RebuiltPrompt:
    messages: list[dict[str, Any]] = field(default_factory=list)
    """As in `Answer.prompt`."""
    differences: list[str] = field(default_factory=list)
    """A sentence on each way in which they are not what was sent. None of them, if they are."""
    tools: list[str] = field(default_factory=list)
    inputs: PromptInputs | None = None
    aliases: list[str] = field(default_factory=list)
    """The channel's other names."""


class PromptRebuilder:
    def __init__(
        self,
        settings: Settings,
        store: TurnStore,
        knowledge: Knowledge,
        notebook: Notebook,
        redactor: Redactor,
        viewer: Viewer,
    ) -> None:
        self._settings = settings
        self._store = store
        self._knowledge = knowledge
        self._notebook = notebook
        self._redactor = redactor
        self._viewer = viewer

    async def rebuild(self, record: TurnRecord) -> RebuiltPrompt:
        """For a turn that is not hidden from the viewer."""
        if not (record.prompt_refs or _is_from_first_version(record)):
            return RebuiltPrompt(differences=[differences.NOT_YET if record.is_active else differences.NO_REQUEST])
        refs = record.prompt_refs or await self._guessed_refs(record)
        found: list[str] = []
        inputs = await self._inputs(record, refs, found)
        messages = await self._messages(record, refs, inputs, found)
        if not record.prompt_refs:
            found = [differences.FIRST_VERSION]
        elif messages_digest(messages) == refs["digests"]["messages"]:
            found = []
        elif not found:
            found = [differences.OTHER]
        return RebuiltPrompt(messages, found, refs["tools"], inputs, refs["aliases"])

    async def _inputs(self, record: TurnRecord, refs: PromptRefs, found: list[str]) -> PromptInputs:
        """As they are now, and as far as the viewer may see them. Adds the differences to `found`."""
        wanted = pinned_ids(refs["inputs"]) | set(record.turn.follows[:1] if record.turn else ())
        stored = await self._store.not_erased(wanted)
        records = {each.id: each for each in stored.values() if not self._viewer.why_hidden(each)}
        for turn_id in refs["inputs"]["with_files"]:
            if turn_id in records:
                records[turn_id] = replace(records[turn_id], attached=await self._store.attached(turn_id))
        summary = await self._summary(record, refs)
        documents = await find_again(refs["documents"], self._knowledge, self._redactor)
        notes = await self._notebook.stored(refs["inputs"]["notes"])
        inputs = unpin({**refs["inputs"], "documents": documents.text, "sources": []}, records, summary, notes)
        open_requests = [records[turn_id] for turn_id in refs["inputs"]["open_requests"] if turn_id in records]
        shown = {**records, record.id: record}.values()
        removed_notes = sorted(set(refs["inputs"]["notes"]) - {note.id for note in notes})
        found += differences.of_inputs(
            erased=len(wanted) - len(stored),
            hidden=len(stored) - len(records),
            edited=sum(bool(each.edited and each.edited > inputs.now) for each in shown),
            summary_is_gone=bool(refs["inputs"]["summary"]) and not summary,
            open_requests=len(open_requests),
            documents=[*(f"note {each}" for each in removed_notes), *documents.changed],
        )
        return replace(inputs, open_requests=[replace(each, turn=self._viewer.as_seen(each)) for each in open_requests])

    async def _summary(self, record: TurnRecord, refs: PromptRefs) -> Summary | None:
        summary = await self._store.summary(record)
        if not summary or (summary.id != refs["inputs"]["summary"] and summary.writer != record.id):
            return None
        # Only in a direct conversation can a summary stand for turns that are hidden from the viewer.
        sources = await self._store.not_erased(summary.sources) if record.direct else {}
        return None if any(map(self._viewer.why_hidden, sources.values())) else summary

    async def _messages(
        self, record: TurnRecord, refs: PromptRefs, inputs: PromptInputs, found: list[str]
    ) -> list[dict[str, Any]]:
        asker = self._asker(record, refs)
        say = asker.say
        platforms = PastPlatforms([*inputs.firings, *inputs.channel, *inputs.thread, *inputs.said_since, record])
        composer = PromptComposer(platforms, self._redactor)
        turn = self._viewer.as_seen(record)
        turn = with_note_texts(turn, await self._notebook.stored(left_out_notes(turn)))
        as_asked = replace(record, slots={} if refs["brings_slots"] else None)
        parts = await composer.compose(as_asked, await self._query(record, turn), inputs, asker, [])

        filled = await say.fill_template(parts.query, {"context": parts.context})
        question = Exchange(filled, model_rounds(_before_request(turn, refs["rounds"])), tuple(parts.images))
        system = "\n\n".join(filter(None, [*brief.sections(refs["brief"]), parts.briefing]))
        transcript = Transcript((question,), system, reminder="" if refs["may_call"] else brief.SUM_UP)
        window = HistoryWindow(say.model, parts.history, inputs.summary.text if inputs.summary else "", self._redactor)
        request = await window.fill(ModelRequest(transcript, turn.query, say.profile.max_tokens), [])

        if lacking := self._viewer.lacking([*restrictions(record), *map(tuple, refs["held"])]):
            found.append(differences.about_restricted(lacking))
        found += differences.of_request(turn, refs, system, say.profile)
        return plain_messages(request.transcript)

    async def _query(self, record: TurnRecord, turn: Turn) -> str:
        first = await self._store.get(turn.follows[0]) if turn.follows else None
        return query_of(record, None if first and self._viewer.why_hidden(first) else first)

    def _asker(self, record: TurnRecord, refs: PromptRefs) -> Asker:
        profiles = Profiles(self._settings, (), PastModel(refs["model"], refs["budget"]))
        held = [tuple(roles) for roles in refs["held"]]
        return Asker(
            name=record.name,
            timezone=time_zone(refs["timezone"]),
            channel_name=refs["channel_name"],
            adapter=PastAdapter(refs["in_process"]),
            rights=PastRights([roles for roles in held if self._viewer.holds(roles)]),
            say=profiles.of(record.channel, refs["aliases"]).say,
            hidden_folders=(),
            workspace="",
            allowed=True,
        )

    async def _guessed_refs(self, record: TurnRecord) -> PromptRefs:
        """From what its conversation held before it."""
        assert record.turn
        profile = Profiles(self._settings, (), PastModel({}, ASSUMED_WINDOW)).of(record.channel).say.profile
        cap = _MESSAGES_IN_FIRST_VERSION if profile.previous_messages is None else profile.previous_messages
        just_before = replace(record, at=nextafter(record.at, 0))  # so that it is no part of its own history
        history = await self._store.history(just_before, cap, profile.memory == "channel")
        with_files = [*([record.id] if record.attachments else []), *reversed(history.with_files)]
        inputs = {
            "now": record.received,
            "channel": history.channel,
            "thread": history.thread,
            "first_stays": history.first_stays,
            "left_out": history.left_out,
            "with_files": with_files,
            "with_images": with_files,
            "summary": None,
            "open_requests": [],
            "said_since": [],
            "firings": [],
            "firing_count": 0,
            "notes": [],
        }
        return PromptRefs(
            inputs=inputs,
            documents=[],
            timezone="UTC",
            channel_name="",
            aliases=[],
            in_process=False,
            brings_slots=False,
            held=[list(roles) for roles in record.turn.restricted],
            model={},
            brief=[],
            tools=[],
            rounds=len(record.turn.rounds) - 1,
            had_tool_images=False,
            may_call=True,
            budget=ASSUMED_WINDOW,
            digests={},
        )


def _is_from_first_version(record: TurnRecord) -> bool:
    return record.result is None and record.turn is not None and not record.is_active


def _before_request(turn: Turn, rounds: int) -> Turn:
    """Each round that a request follows has calls."""
    return replace(turn, rounds=tuple(takewhile(lambda round_: round_.calls, turn.rounds[:rounds])))
