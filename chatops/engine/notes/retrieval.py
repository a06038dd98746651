"""Finds the notes and the passages of the team's documents that bear on a query, as far as a channel may see them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...core.conversation import Citation
from ...core.redaction import Redactor
from ...knowledge.context import context_block
from ...knowledge.library import Knowledge
from ...store.record import Note
from ...turn.turn import Turn
from ..access.asker import Asker
from .note_text import left_out_notes, notes_in_view, those_that_fit, with_note_texts
from .notebook import Notebook


@dataclass(frozen=True)
class Retrieved:
    notes: list[Note]
    documents: str
    """The block of passages that fits beside the notes."""
    sources: list[Citation]
    """Of that block."""


class Retrieval:
    def __init__(self, knowledge: Knowledge, notebook: Notebook, redactor: Redactor) -> None:
        self._knowledge = knowledge
        self._notebook = notebook
        self._redactor = redactor

    async def has_documents(self, channel: str, asker: Asker) -> bool:
        return self._notebook.has_any(channel, asker) or await self._knowledge.has_documents()

    async def search(self, channel: str, asker: Asker, query: str, earlier: Sequence[str], room: int) -> Retrieved:
        """`earlier` are the messages before the query, and `room` is in characters."""
        notes = await self._notebook.find(channel, asker, query, earlier)
        notes = those_that_fit(notes, room)
        notes_text, _ = notes_in_view(notes)
        passages = await self._knowledge.search(query, earlier, asker.hidden_folders)
        documents, sources = context_block(passages, room - len(notes_text))
        sources = [replace(source, passage=self._redactor.redact(source.passage)) for source in sources]
        return Retrieved(notes, self._redactor.redact(documents), sources)

    async def search_for_tool(self, channel: str, asker: Asker, query: str) -> str:
        """The result of `search_docs`, or "" if nothing matches."""
        room = min(asker.model.context_characters, asker.profile.result_characters)
        found = await self.search(channel, asker, query, (), room)
        notes_text, _ = notes_in_view(found.notes)
        return "\n\n".join(filter(None, [notes_text, found.documents]))

    async def restore_notes(self, channel: str, asker: Asker, turn: Turn) -> Turn:
        """A stored turn that goes on gets back the notes that it had looked up, unless they are gone."""
        ids = left_out_notes(turn)
        if not ids:
            return turn
        return with_note_texts(turn, await self._notebook.still_serving(channel, asker, ids))
