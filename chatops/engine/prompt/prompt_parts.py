"""Writes a prompt's inputs as the texts that the model gets."""

import re
from dataclasses import dataclass

from ...core.redaction import Redactor
from ...model.transcript import Exchange
from ...store.record import TurnRecord
from ..access.asker import Asker
from ..access.platforms import Platforms
from ..access.restrictions import Roles
from ..notes.note_text import notes_in_view
from ..tool_calls.plain_request import has_results
from .attached_files import files_in_view
from .chat_history import chat_history
from .earlier_firings import firings_in_view
from .prompt_inputs import PromptInputs
from .question_header import todays_date, with_header
from .said_since import said_since_in_view

_QUOTED_LINE = re.compile(r"^>", re.MULTILINE)


@dataclass(frozen=True)
class PromptParts:
    history: list[Exchange]
    briefing: str
    query: str
    """With its header."""
    context: str
    images: list[str]
    restricted: tuple[Roles, ...]
    held: tuple[Roles, ...]
    is_own: bool
    """None of it, and none of the question, comes from another person, a bot, a file, a note or a tool."""


class PromptComposer:
    def __init__(self, platforms: Platforms, redactor: Redactor) -> None:
        self._platforms = platforms
        self._redactor = redactor

    async def compose(
        self, record: TurnRecord, query: str, inputs: PromptInputs, asker: Asker, notices: list[str]
    ) -> PromptParts:
        history = await chat_history(record, inputs, asker, self._platforms, self._redactor)
        files = files_in_view(inputs.with_files, inputs.with_images, asker, notices)
        firings = await firings_in_view(inputs.firings, inputs.firing_count, asker, self._platforms)
        said_since = await said_since_in_view(inputs.said_since, asker, self._platforms)
        notes, _ = notes_in_view(inputs.notes)
        callers_context = (record.slots or {}).get("context")
        context = [callers_context, files.text, firings, self._redactor.redact(notes), inputs.documents]
        return PromptParts(
            history=history.exchanges,
            briefing=todays_date(inputs, asker) if record.brings_slots else "",
            query=query if record.brings_slots else with_header(query, record, inputs, asker, said_since),
            context="\n\n".join(filter(None, context)),
            images=files.images,
            restricted=history.restricted,
            held=history.held,
            is_own=_has_only_askers_words(record, inputs),
        )


def _has_only_askers_words(question: TurnRecord, inputs: PromptInputs) -> bool:
    if inputs.with_files or inputs.summary or inputs.notes:
        return False
    messages = (question, *inputs.channel, *inputs.thread, *inputs.open_requests, *inputs.said_since)
    return all(_is_own(message, question) for message in messages)


def _is_own(record: TurnRecord, question: TurnRecord) -> bool:
    has_tool_results = record is not question and record.turn and has_results(record.turn)
    has_others_words = record.from_bot or record.forwards or _QUOTED_LINE.search(record.text)
    return record.user == question.user and not (has_others_words or record.attachments or has_tool_results)
