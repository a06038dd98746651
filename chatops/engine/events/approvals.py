"""Handles the presses on an approval card, and its expiry."""

import time
from functools import partial

from ...core.settings import Settings
from ...store import audit
from ...store.record import TurnRecord
from ...store.turn_store import TurnStore
from ...tooling.catalog import Catalog
from ...turn.calls import Press
from ...turn.life import NotRun, Pressed
from ...turn.pauses import Approval
from ..access.platforms import Platforms
from ..access.rights import Rights
from ..records import cards, lifecycle

_CLOSED = "This request is no longer open."


class Approvals:
    def __init__(self, settings: Settings, store: TurnStore, platforms: Platforms, tools: Catalog) -> None:
        self._settings = settings
        self._store = store
        self._platforms = platforms
        self._tools = tools

    async def press(self, card_id: str, approve: bool, user: str, channel: str) -> str | None:
        """Returns the reason if the press is refused."""
        turn_id, call_key = cards.parse_card_id(card_id) or (0, "")
        record = await self._store.get(turn_id)
        if record and cards.open_card_id(record) == card_id and user.startswith(f"{record.platform}:"):
            refusal = await self._why_refused(record, user)
            if not refusal:
                refusal = await self._decide(record, approve, user)
        else:
            refusal = _CLOSED
        if refusal:
            call = record.turn.find(call_key) if record and record.turn else None
            entry = audit.Entry(
                event="press",
                turn=record.id if record else None,
                user=user,
                channel=channel,
                tool=call.name if call else "",
                arguments=call.audited_arguments if call else {},
                outcome="refused",
                reason=f"{'Approve' if approve else 'Deny'}: {refusal}",
            )
            await self._store.audit(entry)
        return refusal

    async def expire(self, record: TurnRecord) -> None:
        event = NotRun("expired", "the request for approval expired before anybody decided.")
        await self._resume(record, event, "Expired, and not run.")

    async def _why_refused(self, record: TurnRecord, user: str) -> str | None:
        approval = record.pause
        assert isinstance(approval, Approval)
        if (approval.expires_at or 0) <= time.time():
            await self.expire(record)
            return "This request has expired."
        if approval.approvers is None:
            return None if user == record.user else "Only the person who asked can decide this."
        if user == record.user:
            return "Somebody other than the person who asked must decide this. Say `stop` to withdraw it."
        if not await Rights(self._settings, self._platforms[record.platform], user).holds(approval.approvers):
            return f"Only people with the role {' or '.join(approval.approvers)} can decide this."
        return None

    async def _decide(self, record: TurnRecord, approve: bool, user: str) -> str | None:
        assert record.turn and isinstance(record.pause, Approval)
        fingerprint = record.pause.fingerprint
        tool_name = record.turn.paused_call.name
        tool = self._tools.get(tool_name)
        may_come_back = tool is None and not self._tools.is_complete
        if may_come_back and approve:
            return f"{tool_name} is not available while a server is down. This request stays open: try again later."
        if not (tool and tool.matches(fingerprint)):
            void = "This request is void, because the tool has changed."
            refused = NotRun.refused(f"{tool_name} has changed since approval was asked for.")
            await self._resume(record, refused, void)
            return void
        name = await self._platforms.name_of(record.platform, user)
        press = Press(user, approve, time.time(), fingerprint, approver="" if user == record.user else name)
        pressed = Pressed(press, name)
        was_first = await self._resume(record, pressed, f"{'Approved' if approve else 'Denied'} by {name}.")
        return None if was_first else _CLOSED

    async def _resume(self, record: TurnRecord, event: Pressed | NotRun, footer: str) -> bool:
        """False if somebody else was first."""
        decide = partial(lifecycle.decide, card=cards.open_card_id(record) or "", event=event, footer=footer)
        return await self._store.change(record.id, decide) is not None
