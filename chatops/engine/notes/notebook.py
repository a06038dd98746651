"""Finds the notes that serve a channel. The store is the truth, which this process's index follows at each question."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Collection, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from ...core.errors import ChatopsError
from ...knowledge.note_index import NoteIndex
from ...store import notes
from ...store.database import Database
from ...store.record import Note
from ..access.asker import Asker
from ..access.profiles import Profiles

log = logging.getLogger(__name__)

_MOST_FOUND = 8
_MOST_SEARCHES = 3
_NOTES_AT_A_TIME = 500
_LOOK_UP_SECONDS = 3


class _Origin(NamedTuple):
    channel: str
    workspace: str


class Notebook:
    def __init__(self, database: Database, profiles: Profiles) -> None:
        self._database = database
        self._profiles = profiles
        self._index = NoteIndex()
        self._notes: dict[int, Note] = {}
        self._ids_by_origin: dict[_Origin, set[int]] = {}
        self._revision = notes.revision_of(())
        self._catching_up = asyncio.Lock()

    async def add(self, note: Note) -> Note:
        added = await self._database.write(partial(notes.add, note=note))
        if isinstance(added, ChatopsError):
            raise added
        return added

    async def why_no_room(self, user: str) -> str | None:
        return await self._database.read(partial(notes.why_no_room, user=user))

    async def stored(self, ids: Sequence[int]) -> list[Note]:
        """Those that have not been removed, wherever they serve, in the same order."""
        found = await self._database.read(partial(notes.with_ids, ids=ids))
        return sorted(found, key=lambda note: ids.index(note.id))

    async def find(self, channel: str, asker: Asker, query: str, earlier: Sequence[str] = ()) -> list[Note]:
        """The best first."""
        await self._catch_up()
        if not self.has_any(channel, asker):
            return []
        hidden = self._ids_from(origin for origin in self._ids_by_origin if not _may_serve(origin, channel, asker))
        serving: list[Note] = []
        for _ in range(_MOST_SEARCHES):
            best = (await self._index.search(query, earlier, hidden))[:_MOST_FOUND]
            found = [self._notes[note_id] for note_id in best if note_id in self._notes]
            closed = await self._closed_channels(found, channel, asker)
            serving = [note for note in found if note.channel not in closed]
            if not closed:
                break
            hidden = hidden | self._ids_from(origin for origin in self._ids_by_origin if origin.channel in closed)
        return serving

    def has_any(self, channel: str, asker: Asker) -> bool:
        """As of the last `find` or `still_serving`."""
        return any(_may_serve(origin, channel, asker) for origin, ids in self._ids_by_origin.items() if ids)

    async def still_serving(self, channel: str, asker: Asker, ids: Sequence[int]) -> list[Note]:
        """Those of the notes that are still stored and serve there, in the same order."""
        await self._catch_up()
        stored = [self._notes[note_id] for note_id in ids if note_id in self._notes]
        found = [note for note in stored if _may_serve(note, channel, asker)]
        closed = await self._closed_channels(found, channel, asker)
        return [note for note in found if note.channel not in closed]

    async def newest_first(self, channel: str, asker: Asker, before: float) -> AsyncGenerator[Note, None]:
        """All that serve there, and have a lower id than that."""
        await self._catch_up()
        candidates = [note for note in self._notes.values() if note.id < before and _may_serve(note, channel, asker)]
        is_open = {channel: True}
        for note in sorted(candidates, key=lambda note: -note.id):
            if note.channel not in is_open:
                is_open[note.channel] = await self.shares_notes(note.channel, asker)
            if is_open[note.channel]:
                yield note

    async def shares_notes(self, channel: str, asker: Asker) -> bool:
        """Whether that channel, as it is now, may pass its notes on to the asker's workspace. In doubt it may not."""
        if not asker.workspace:
            return False
        try:
            async with asyncio.timeout(_LOOK_UP_SECONDS):
                if not await asker.adapter.is_public(channel):
                    return False
                room = await asker.adapter.room(channel)
        except Exception as error:
            log.warning("Whether %s is public could not be looked up: %r", channel, error)
            return False
        if room.external or room.hides_name or room.workspace != asker.workspace:
            return False
        return not self._profiles.of(channel, room.aliases).has_reserved

    async def _closed_channels(self, found: Collection[Note], channel: str, asker: Asker) -> set[str]:
        """Of the other channels that these notes come from, those that no longer share theirs."""
        others = list({note.channel for note in found} - {channel})
        are_open = await asyncio.gather(*(self.shares_notes(other, asker) for other in others))
        return {other for other, is_open in zip(others, are_open, strict=True) if not is_open}

    def _ids_from(self, origins: Iterable[_Origin]) -> set[int]:
        return set().union(*(self._ids_by_origin[origin] for origin in origins))

    async def _catch_up(self) -> None:
        if await self._database.read(notes.revision) == self._revision:
            return
        async with self._catching_up:
            if await self._database.read(notes.revision) == self._revision:
                return
            self._revision = ()  # in case this is cancelled half-way
            stored = await self._database.read(notes.all_ids)
            new_ids = sorted(stored - self._notes.keys())
            self._apply([], self._notes.keys() - stored)
            for start in range(0, len(new_ids), _NOTES_AT_A_TIME):
                part = new_ids[start : start + _NOTES_AT_A_TIME]
                self._apply(await self._database.read(partial(notes.with_ids, ids=part)), ())
            self._revision = notes.revision_of(self._notes.keys())

    def _apply(self, added: Sequence[Note], removed: Collection[int]) -> None:
        if not (added or removed):
            return
        for note_id in removed:
            note = self._notes.pop(note_id)
            self._ids_by_origin[_Origin(note.channel, note.workspace)].remove(note_id)
        for note in added:
            self._notes[note.id] = note
            self._ids_by_origin.setdefault(_Origin(note.channel, note.workspace), set()).add(note.id)
        self._index.update({note.id: note.text for note in added}, removed)


def _may_serve(note: Note | _Origin, channel: str, asker: Asker) -> bool:
    """One from another channel serves only while that channel `shares_notes`."""
    return note.channel == channel or (bool(note.workspace) and note.workspace == asker.workspace)
