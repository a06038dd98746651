"""The commands `notes` and `forget note 12`."""

import math
import re
from contextlib import aclosing

from ...core.tasks import Tasks
from ...platform.markdown.render import literal
from ...store import audit
from ...store.record import Note, TurnRecord
from ...store.turn_store import TurnStore
from ...store.turns import parse_id
from ..access.asker import Asker
from .notebook import Notebook

OPERATORS = "operators"
"""The role whose members may remove other people's notes."""
_MOST_LISTED = 20
_NUMBER = re.compile("[0-9]+")


class NoteCommands:
    def __init__(self, store: TurnStore, notebook: Notebook, background: Tasks) -> None:
        self._store = store
        self._notebook = notebook
        self._background = background

    async def list_notes(self, record: TurnRecord, asker: Asker) -> str:
        before = _number_in(record.text)
        listed: list[Note] = []
        footer = "`forget note NUMBER` removes one."
        async with aclosing(self._notebook.newest_first(record.channel, asker, before or math.inf)) as serving:
            async for note in serving:
                if len(listed) == _MOST_LISTED:
                    footer += f" `notes before {listed[-1].id}` lists older ones."
                    break
                listed.append(note)
        if not listed:
            return "No older notes serve here." if before else "No notes serve here. Ask me to remember something."
        return "\n".join(["The notes that serve here, newest first:\n", *map(_line, listed), f"\n{footer}"])

    async def remove(self, record: TurnRecord, asker: Asker) -> str:
        """One's own can be removed anywhere. Of others, nothing is told outside the places that they serve."""
        found = await self._notebook.stored([_number_in(record.text) or 0])
        note = found[0] if found else None
        is_own = note is not None and note.user == record.user
        if not note or not (is_own or await self._notebook.still_serving(record.channel, asker, [note.id])):
            return "No note of that number serves here. `notes` lists those that do."
        is_allowed = is_own or await asker.rights.holds([OPERATORS])
        entry = audit.of_forget(record, {"note": note.id}, "ok" if is_allowed else "refused")
        if not is_allowed:
            await self._store.audit(entry)
            return f"Only its author or an operator can remove note {note.id}."
        await self._store.remove_note(note.id, entry)
        self._background.start(self._store.scrub())
        return f"I have removed note {note.id}."


def _number_in(command: str) -> int | None:
    number = _NUMBER.search(command)
    return parse_id(number[0]) if number else None


def _line(note: Note) -> str:
    return f"- **Note {note.id}** " + literal(" ".join(f"by {note.name}, {note.date}: {note.text}".split()))
