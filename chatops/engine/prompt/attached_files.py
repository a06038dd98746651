"""What the model gets of the files that people attach to their messages."""

from collections.abc import Iterable
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from typing import Any

from ...core.conversation import Attachment
from ...core.images import MAX_IMAGES
from ...core.redaction import Redactor
from ...core.settings.schema import RESULT_CHARACTERS
from ...core.shares import Shares
from ...core.text import fair_share, shorten
from ...core.views.first_view import narrower_view
from ...knowledge.attachments import AttachmentReader
from ...model.sizes import BYTES_PER_TOKEN
from ...say.result_views import view_of
from ...store.record import Attached, TurnRecord
from ...store.turn_store import TurnStore
from ...turn.calls import WholeResult
from ...turn.history import where_to_read
from ..access.asker import Asker

_FILES_PER_DOCUMENTS = 6
"""People attach a file because it matters, so files get this many times the room that documents get."""
_SHARE_OF_WINDOW = 0.25
_LEAST_ROOM = 200
_MOST_IMAGES_LOADED = 2 * MAX_IMAGES
"""If the model refuses the newest, it gets those before them."""
_ROOM_FOR_UNREAD = 2000


@dataclass(frozen=True)
class FilesInView:
    text: str
    """For the `context` slot: the files' texts, and which files the model could not be shown."""
    images: list[str]


@dataclass(frozen=True)
class AttachedText:
    name: str
    view: str
    handle: str
    whole_length: int | None
    """None if the view is the whole text."""


class AttachedFiles:
    def __init__(self, store: TurnStore, redactor: Redactor) -> None:
        self._store = store
        self._redactor = redactor
        self._attachments = AttachmentReader()
        self._messages_being_read = Shares(total=12, each=2)
        self._turns_with_images = Shares(total=24, each=4)

    async def load(
        self,
        asking: TurnRecord,
        records: list[TurnRecord],
        asker: Asker,
        notices: list[str],
        until_written: AsyncExitStack,
    ) -> list[TurnRecord]:
        """The records with what their files hold. One at a time, since each may have megabytes of images."""
        loaded = []
        images_left = _MOST_IMAGES_LOADED if asker.model.sees_images else 0
        async with AsyncExitStack() as room_for_images:
            if images_left and any(map(_may_have_images, records)):
                await room_for_images.enter_async_context(self._turns_with_images.slot(asking.user))
            for record in records:
                attached = await self._store.attached(record.id)
                attached = attached or await self._read_files(record, asker, notices)
                attached = _with_first_images(attached, 0 if record.withheld else images_left)
                images_left -= len(attached["images"])
                loaded.append(replace(record, attached=attached))
            if _images(loaded):  # they stay in memory until the answer is written
                until_written.push_async_exit(room_for_images.pop_all())
        return loaded

    async def _read_files(self, record: TurnRecord, asker: Asker, notices: list[str]) -> Attached:
        files = [Attachment(**attachment) for attachment in record.attachments or ()]
        async with self._messages_being_read.slot(record.user):
            read = await self._attachments.read(record.user, files, asker.adapter.download, asker.model.sees_images)
            notices += read.notices
            unread = [self._redactor.redact(notice) for notice in read.notices]
            attached: Attached = {"texts": [], "handles": [], "images": read.images, "unread": unread}
            wholes = await self._add_texts(attached, read.texts, record, asker, notices)
            if await self._store.keep_attached(record.id, attached, wholes):
                return attached
        return await self._store.attached(record.id) or attached

    async def _add_texts(
        self, attached: Attached, texts: list[tuple[str, str]], record: TurnRecord, asker: Asker, notices: list[str]
    ) -> dict[str, WholeResult]:
        """Returns the whole of those that get only a first view. A message's files share the room for files."""
        if not texts:
            return {}
        redacted = [await self._redactor.redact_async(text) for _, text in texts]
        names = [self._redactor.redact(name) for name, _ in texts]
        longest = asker.profile.result_characters
        room = _room_for_files(asker) - sum(len(_heading(name)) for name in names)
        limit = max(fair_share([min(len(text), longest) for text in redacted], room), _LEAST_ROOM)
        handles = await self._store.new_handles(record, len(texts))
        wholes = {}
        for name, text, handle in zip(names, redacted, handles, strict=True):
            is_long = len(text) > limit
            attached["texts"].append((name, await view_of(text, limit, self._redactor)))
            attached["handles"].append((handle, len(text) if is_long else None))
            if is_long:
                wholes[handle] = WholeResult(text)
                notices.append(f"{name} has {len(text):,} characters: I began with excerpts, and can search the rest.")
        return wholes


def texts_of(attached: Attached | None) -> list[AttachedText]:
    if not attached:
        return []
    handles = attached.get("handles") or [("", None)] * len(attached["texts"])  # version 0.1 kept none
    pairs = zip(attached["texts"], handles, strict=True)
    return [AttachedText(name, view, handle, length) for (name, view), (handle, length) in pairs]


def with_attachments(records: Iterable[TurnRecord]) -> list[TurnRecord]:
    """Those whose files are worth loading, newest first. A message's are not, if a later one has quoted them."""
    worth_loading = []
    quoted: list[dict[str, Any]] = []
    for record in records:
        files = record.attachments or []
        if not _was_rejected(record) and any(file not in quoted for file in files):
            worth_loading.append(record)
            quoted += files if record.forwards else []
    return worth_loading


def files_in_view(
    with_files: list[TurnRecord], with_images: list[TurnRecord], asker: Asker, notices: list[str]
) -> FilesInView:
    """Both lists are loaded, and newest first."""
    texts = _attached_texts(with_files, _room_for_files(asker), notices)
    images = _images(with_images)
    unread = _unread_files(with_files, len(images))
    return FilesInView("\n\n".join(filter(None, [*texts, unread])), images)


def _was_rejected(record: TurnRecord) -> bool:
    """Its very first request was refused."""
    return bool(record.ended and record.turn and record.turn.rejected and not record.turn.calls)


def _may_have_images(record: TurnRecord) -> bool:
    return not record.attached or bool(record.attached["images"] or record.attached.get("images_are_apart"))


def _with_first_images(attached: Attached, count: int) -> Attached:
    images = attached["images"]
    if len(images) <= count:
        return attached
    unread = [*attached.get("unread", ()), _images_not_shown(len(images) - count)]
    return {**attached, "images": images[:count], "unread": unread}


def _images_not_shown(count: int) -> str:
    return f"{count} of the attached images cannot be shown to you."


def _images(with_images: list[TurnRecord]) -> list[str]:
    """Those of the newest messages."""
    return [image for each in with_images if each.attached for image in each.attached["images"]][:MAX_IMAGES]


def _unread_files(with_files: list[TurnRecord], images_shown: int) -> str:
    """Tells the model what it has not been given, so that it does not answer as if it had read that."""
    attached = [each.attached for each in with_files if each.attached]
    sentences = [sentence for each in attached for sentence in each.get("unread", ())]
    if images_left_out := sum(len(each["images"]) for each in attached) - images_shown:
        sentences.append(_images_not_shown(images_left_out))
    if not sentences:
        return ""
    return shorten("\n".join(["Attached files that you have not seen in full:", *sentences]), _ROOM_FOR_UNREAD)


def _room_for_files(asker: Asker) -> int:
    """It grows with the room for a result. Files cannot give way, so they get only a part of a small window."""
    model = asker.model
    growth = max(asker.profile.result_characters / RESULT_CHARACTERS, 1)
    room = model.context_characters * _FILES_PER_DOCUMENTS * growth
    if model.context_tokens:
        room = min(room, model.context_tokens * _SHARE_OF_WINDOW * BYTES_PER_TOKEN)
    return int(room)


def _heading(name: str) -> str:
    return f"Attached file {name}:\n"


def _attached_texts(with_files: list[TurnRecord], room: int, notices: list[str]) -> list[str]:
    """The files of older messages give way to those of newer ones."""
    texts = []
    for file in (file for record in with_files for file in texts_of(record.attached)):
        heading = _heading(file.name)
        where = f"\n{where_to_read(file.handle, file.whole_length or len(file.view))}" if file.handle else ""
        text = heading + file.view + (where if file.whole_length else "")
        if len(text) > room:
            room_for_view = room - len(heading) - len(where)
            has_room = room_for_view > _LEAST_ROOM
            notices.append(f"{file.name} was {'cut' if has_room else 'left out'}: the model has no more room.")
            left_out = f"Attached file {file.name} was left out: there is no more room."
            text = (heading + narrower_view(file.view, room_for_view) if has_room else left_out) + where
        texts.append(text)
        room -= len(text)
    return texts
