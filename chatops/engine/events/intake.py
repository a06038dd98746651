"""Turns a message into a record, and decides whether it is answered, kept as context, or dropped."""

import time
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from ...core.conversation import Incoming
from ...core.redaction import Redactor
from ...core.settings import Settings
from ...core.text import truncate
from ...store.record import Quote, TurnRecord
from ...store.rows import storable
from ...store.selection import with_its_quotes
from ...store.turn_store import IntakeReader, TurnStore
from ..access.platforms import Platforms
from .admission import LONGEST_MESSAGE, Admission
from .alert_remarks import is_acknowledgement, is_request
from .quotes import with_edited_quote, with_quote


class Intake:
    def __init__(self, settings: Settings, store: TurnStore, platforms: Platforms, redactor: Redactor) -> None:
        self._settings = settings
        self._store = store
        self._platforms = platforms
        self._redactor = redactor
        self._admission = Admission(settings)

    async def take(self, message: Incoming, slots: dict[str, Any] | None = None) -> None:
        heard = replace(await overheard(message, self._redactor), slots=slots)
        await self._store.take_in(lambda reader: self._admit(reader, message, heard), bool(message.reply_to))

    async def take_edit(self, message: Incoming) -> tuple[TurnRecord, TurnRecord] | None:
        """Takes it like a new message if the mention is new. Otherwise gives the record as stored and as edited."""
        heard = await overheard(message, self._redactor)
        edited: list[TurnRecord] = []

        def admit(reader: IntakeReader) -> TurnRecord | None:
            stored = reader.stored(heard.channel, heard.message)
            if message.to == "bot" and (not stored or stored.kind == "heard"):
                return self._admit(reader, message, heard)
            edited[:] = [stored] if stored else []
            return None

        await self._store.take_in(admit, bool(message.reply_to))
        return (edited[0], replace(heard, text=truncate(heard.text, LONGEST_MESSAGE))) if edited else None

    async def edit_quotes_of(self, message: Incoming) -> None:
        """People edit a message to take a secret out, so the copies in other people's questions follow."""
        edited = await overheard(replace(message, quotes=()), self._redactor)
        quoted = with_its_quotes(edited.channel, edited.message)
        await self._store.change_quotes(quoted, partial(with_edited_quote, text=edited.text))

    def _admit(self, reader: IntakeReader, message: Incoming, heard: TurnRecord) -> TurnRecord | None:
        """The record to store, if any."""
        if message.reply_to:
            heard = replace(heard, thread=reader.thread_of_post(heard.channel, message.reply_to) or heard.thread)
        may_ask = not message.from_bot or message.user in self._settings.answer_bots
        if message.to != "bot" or not may_ask:
            people = reader.people_with_bot(heard)
            if not people:
                return None
            is_for_thread = may_ask and message.to == "thread"
            is_alone = is_for_thread and self._settings.follow_ups and people == {heard.user}
            is_follow_up = is_alone and not _is_remark_on_alert(reader, heard)
            if not (is_follow_up or (is_for_thread and reader.has_open_question(heard))):
                return heard
        elif message.only_replies and _is_remark_on_alert(reader, heard):
            return heard
        is_trusted = self._platforms[heard.platform].in_process
        kind = self._admission.classify(heard, self._store.waiting, is_trusted)
        if kind == "ignored":
            return replace(heard, kind=kind, state="closed")
        return replace(
            heard,
            kind=kind,
            state="queued",
            ended=None,
            text=heard.text if kind in ("ask", "notes", "forget note") else "",
            detached=kind not in ("ask", "forget"),
            address=message.place.address,
        )


def _is_remark_on_alert(reader: IntakeReader, heard: TurnRecord) -> bool:
    """Under an alert people talk to each other, until they ask the bot something."""
    if is_request(heard.text):
        return False
    askers = reader.askers_under_alert(heard)
    return askers is not None and (heard.user not in askers or is_acknowledgement(heard.text))


async def overheard(message: Incoming, redactor: Redactor) -> TurnRecord:
    """The message as context, which needs no answer."""

    def clean(text: str) -> str:
        return redactor.redact(storable(text))

    quote = None
    if message.quotes and (message.to == "bot" or message.text.strip()):
        quote = Quote(
            messages=[quoted.id for quoted in message.quotes],
            users=[quoted.user for quoted in message.quotes],
            own_files=len(message.attachments),
        )
        message = with_quote(message)
    text = truncate(message.text, 2 * LONGEST_MESSAGE)  # still over the limit, so that it is refused
    text = await redactor.redact_async(storable(text))
    now = time.time()
    return TurnRecord(
        channel=message.place.channel,
        thread=message.place.thread,
        message=message.id,
        user=message.user,
        name=clean(message.name),
        text=text,
        kind="heard",
        state="done",
        at=message.at,
        received=now,
        ended=now,
        direct=message.place.direct,
        private=message.private,
        command=message.command,
        from_bot=message.from_bot,
        forwards=message.forwards,
        quote=quote,
        attachments=[asdict(file) | {"name": clean(file.name)} for file in message.attachments] or None,
    )
