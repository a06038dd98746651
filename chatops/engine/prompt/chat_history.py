"""Turns earlier stored messages into the history that one asker may see."""

import asyncio
from dataclasses import dataclass, replace
from typing import Literal

from ...core.redaction import Redactor
from ...core.stamps import said_by, stamp
from ...core.text import shorten
from ...model.fitting import shrink_results
from ...model.sizes import result_tokens
from ...model.transcript import Exchange, Transcript
from ...store.record import TurnRecord
from ...turn.history import as_history
from ...turn.life import already_answered
from ...turn.turn import Turn
from ..access.asker import Asker
from ..access.platforms import Platforms
from ..access.restrictions import Roles, own_restrictions, restrictions
from .prompt_inputs import PromptInputs

_LONGEST_REMARK = 4000
_TOKENS_OF_OTHER_THREADS_RESULTS = 8000
_RECORDS_AT_A_TIME = 200
_RESTRICTED = "(This answer is left out, as it may hold a restricted tool's result.)"


@dataclass(frozen=True)
class ChatHistory:
    exchanges: list[Exchange]
    restricted: tuple[Roles, ...]
    """The roles behind the restricted results in it."""
    held: tuple[Roles, ...]
    """The roles without which some of it would have been left out."""


async def chat_history(
    record: TurnRecord, inputs: PromptInputs, asker: Asker, platforms: Platforms, redactor: Redactor
) -> ChatHistory:
    needed = {roles for each in inputs.channel + inputs.thread for roles in restrictions(each)}
    held = {roles for roles in needed if await asker.rights.holds(roles)}
    # An answer may restate the results in its history. Beyond its own thread, that is followed for one step.
    seen = {roles for each in inputs.channel for roles in own_restrictions(each)}
    seen |= {roles for each in inputs.thread for roles in restrictions(each)}

    async def exchanges_of(earlier: TurnRecord) -> list[Exchange]:
        if earlier.withheld == "all":
            return []
        text = await _as_said(earlier, platforms, redactor)
        text = text if record.brings_slots else f"[{stamp(earlier.at)}] {text}"
        exchanges = _exchanges(earlier, text, held, with_handles=earlier.thread == record.thread)
        return [replace(exchange, key=earlier.id, shared=_shared_part(earlier)) for exchange in exchanges]

    before = [exchange for earlier in inputs.channel for exchange in await exchanges_of(earlier)]
    thread: list[Exchange] = []
    for number, earlier in enumerate(inputs.thread, 1):
        thread += await exchanges_of(earlier)
        if number % _RECORDS_AT_A_TIME == 0:
            await asyncio.sleep(0)
    if thread and inputs.first_stays:
        is_summarised = inputs.summary and thread[0].key in inputs.summary.sources
        only_question_stays = inputs.left_out or is_summarised
        thread[0] = replace(thread[0], stays=True, rounds=() if only_question_stays else thread[0].rounds)
    return ChatHistory(_as_background(before) + thread, tuple(sorted(held & seen)), tuple(sorted(held)))


def _as_background(exchanges: list[Exchange]) -> list[Exchange]:
    """Other conversations are not worth a summary, nor all their results."""
    exchanges = [replace(exchange, shared="nothing") for exchange in exchanges]
    results = sum(map(result_tokens, Transcript(tuple(exchanges)).calls()))
    return shrink_results(exchanges, results - _TOKENS_OF_OTHER_THREADS_RESULTS)


async def _as_said(earlier: TurnRecord, platforms: Platforms, redactor: Redactor) -> str:
    """The message with its speaker, the names of its files, and who decided on its cards."""
    text = earlier.text if earlier.kind == "ask" else shorten(earlier.text, _LONGEST_REMARK)
    if earlier.attachments:
        text += redactor.redact(f" (attached: {', '.join(file['name'] for file in earlier.attachments)})")
    for call in earlier.turn.calls if earlier.turn else ():
        for press in call.presses:
            presser = await platforms.name_of(earlier.platform, press.user)
            text += f"\n({presser} {'approved' if press.approved else 'denied'} {call.name}, {stamp(press.at)}.)"
    speaker = ""
    if not earlier.direct:
        speaker = earlier.name or await platforms.name_of(earlier.platform, earlier.user)
    return said_by(speaker, text)


def _exchanges(earlier: TurnRecord, text: str, held: set[Roles], with_handles: bool) -> list[Exchange]:
    if earlier.kind != "ask":
        return [Exchange(text)]
    if not held.issuperset(restrictions(earlier)):
        return as_history(already_answered(text, _RESTRICTED))
    return as_history(replace(earlier.turn, query=text) if earlier.turn else Turn(text), with_handles)


def _shared_part(record: TurnRecord) -> Literal["all", "question", "nothing"]:
    if record.private or own_restrictions(record):
        return "nothing"
    return "question" if restrictions(record) else "all"
