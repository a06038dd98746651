"""`chatops notes` and `chatops forget --note`: the operator's view of what the bot remembers."""

import json
from dataclasses import asdict
from functools import partial

from ..core.console import local_user
from ..core.errors import ChatopsError
from ..core.settings import Settings
from ..store import audit, notes
from ..store.connect import open_database
from ..store.record import Note
from ..store.turn_store import TurnStore
from .table import print_table


async def show_notes(settings: Settings, user: str | None, channel: str | None, as_json: bool) -> None:
    async with open_database(settings.database_url.get_secret_value()) as database:
        found = await database.read(partial(notes.matching, user=user, channel=channel))
    if as_json:
        print(json.dumps([asdict(note) for note in found], indent=2))
    else:
        print_table(["note", "date", "who", "made in", "serves", "text"], map(_row, found))


def _row(note: Note) -> list[object]:
    serves = "its workspace" if note.workspace else "only there"
    return [note.id, note.date, f"{note.name} ({note.user})", note.channel, serves, " ".join(note.text.split())]


async def remove_note(settings: Settings, note_id: int) -> None:
    entry = audit.of_operators_forget(local_user(), {"note": note_id})
    async with open_database(settings.database_url.get_secret_value()) as database:
        if not await TurnStore(database).remove_note(note_id, entry):
            raise ChatopsError(f"There is no note {note_id}. `chatops notes` lists them.")
        await database.scrub()
    print(f"Removed note {note_id}.")
