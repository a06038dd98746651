"""Stored turns as JSON, for the command line and the console alike."""

import asyncio
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from ...core.errors import ChatopsError
from ...core.redaction import Redactor, secrets_of
from ...core.settings import Settings
from ...core.stamps import iso_time
from ...knowledge.library import Knowledge
from ...model.contract import Usage
from ...model.prices import cost
from ...store import channels, feedback, turn_list, turns
from ...store.database import Database
from ...store.feedback import Rating
from ...store.record import TurnRecord
from ...store.turn_list import TurnFilter
from ...store.turn_store import TurnStore
from ...turn.calls import Call
from ...turn.pauses import Value
from ...turn.turn import Turn
from ..access.profiles import Profiles
from ..access.restrictions import restrictions
from ..notes.notebook import Notebook
from .differences import needs_roles
from .prompt import PromptRebuilder, RebuiltPrompt
from .viewer import Viewer

View = dict[str, Any]
_TOKEN_COUNTS = ("input_tokens", "cached_tokens", "output_tokens")
_NO_CHANNEL = "It is a group DM, or not known to be a channel."


@dataclass(frozen=True)
class TurnReview:
    settings: Settings
    database: Database
    knowledge: Knowledge
    viewer: Viewer

    async def latest(self, wanted: TurnFilter) -> list[View]:
        """Newest first."""
        records = await self.database.read(partial(turn_list.latest, wanted=wanted))
        return await self._overviews(records)

    async def find(self, turn_id: str) -> TurnRecord:
        number = turns.parse_id(turn_id)
        record = await self.database.read(partial(turns.get, turn_id=number)) if number else None
        if not record:
            raise ChatopsError(f"There is no turn {turn_id[:20]}, or it has expired. `chatops turns` lists them.")
        if record.kind != "ask":
            raise ChatopsError(f"Turn {number} is a command, a remark or a refusal, which the model did not answer.")
        if record.erased:
            raise ChatopsError(f"Turn {number} has been erased.")
        return record

    async def why_hidden(self, record: TurnRecord) -> str | None:
        [reason] = await self._reasons_to_hide([record])
        return reason

    async def prompt(self, record: TurnRecord) -> RebuiltPrompt:
        if await self.why_hidden(record):
            return RebuiltPrompt()
        redactor = Redactor(secrets_of(self.settings))
        notebook = Notebook(self.database, Profiles(self.settings, ()))
        rebuilder = PromptRebuilder(
            self.settings, TurnStore(self.database), self.knowledge, notebook, redactor, self.viewer
        )
        return await rebuilder.rebuild(record)

    async def whole(self, turn_id: str) -> View:
        record = await self.find(turn_id)
        [overview] = await self._overviews([record])
        prompt = await self.prompt(record)
        is_hidden = bool(overview["hidden"])
        turn = Turn("") if is_hidden else self.viewer.as_seen(record)
        lacking = [] if is_hidden else self.viewer.lacking(restrictions(record))
        return overview | {
            "restricted": f"Restricted parts are hidden. {needs_roles(lacking)}" if lacking else None,
            "text": answer_text(turn),
            "notices": [] if is_hidden or lacking else record.notices or [],
            "requests": [call.as_request() for call in turn.calls],
            "responses": [call.as_response() for call in turn.calls if call.state == "done"],
            "calls": [_call_view(call) for call in turn.calls],
            "prompt": prompt.messages,
            "prompt_differences": prompt.differences,
            "tools": prompt.tools,
        }

    async def _reasons_to_hide(self, records: Sequence[TurnRecord]) -> list[str | None]:
        known = await self.database.read(partial(channels.confirmed_among, some={each.channel for each in records}))
        return [
            self.viewer.why_hidden(record) or (None if record.direct or record.channel in known else _NO_CHANNEL)
            for record in records
        ]

    async def _overviews(self, records: Sequence[TurnRecord]) -> list[View]:
        ratings = await self.database.read(partial(feedback.of_turns, turn_ids=[record.id for record in records]))
        reasons = await self._reasons_to_hide(records)

        def overviews() -> list[View]:
            pairs = zip(records, reasons, strict=True)
            return [self._overview(record, hidden, ratings.get(record.id, [])) for record, hidden in pairs]

        return await asyncio.to_thread(overviews)  # the first price that is looked up loads the price list

    def _overview(self, record: TurnRecord, hidden: str | None, ratings: list[Rating]) -> View:
        thumbs = [rating.thumb for rating in ratings]
        if ratings and (hidden or self.viewer.lacking(restrictions(record))):  # a comment may repeat the answer
            ratings = [replace(rating, comment="") for rating in ratings]
        return {
            "id": record.id,
            "at": iso_time(record.received),
            "channel": record.channel,
            "thread": record.thread,
            "user": record.user,
            "name": None if hidden else record.name,
            "question": None if hidden else record.text,
            "edited": record.edited is not None,
            "hidden": hidden,
            "status": _status(record),
            "seconds": round(max(record.ended - record.received, 0), 3) if record.ended else None,
            **self._spending(record),
            "thumbs_up": thumbs.count("up"),
            "thumbs_down": thumbs.count("down"),
            "feedback": [asdict(rating) | {"at": iso_time(rating.at)} for rating in ratings],
        }

    def _spending(self, record: TurnRecord) -> View:
        """None where it is unknown: version 0.1 kept no tokens with a turn."""
        requests = [Usage(**usage) for usage in record.usage or ()]
        if not requests and record.result is None:
            return {"model": None, **dict.fromkeys(_TOKEN_COUNTS), "cost": None}
        costs = [cost(self.settings, usage) for usage in requests]
        return {
            "model": requests[-1].model if requests else None,
            **{name: sum(getattr(usage, name) for usage in requests) for name in _TOKEN_COUNTS},
            "cost": None if None in costs else round(sum(filter(None, costs)), 6),
        }


def answer_text(turn: Turn) -> str:
    question = turn.pause.question if isinstance(turn.pause, Value) else ""
    return "\n\n".join(filter(None, [*(round_.text for round_ in turn.rounds), question]))


def _status(record: TurnRecord) -> str:
    if not record.ended:
        return record.state
    return record.result if record.result in ("answered", "failed", "stopped") else "ended"


def _call_view(call: Call) -> View:
    return call.as_request() | {"outcome": call.outcome or call.state, "result": call.result, "seconds": call.seconds}
