"""What an approval card says."""

import re
from datetime import datetime

from ...core.conversation import Card
from ...store.record import DecidedCard, TurnRecord
from ...turn.calls import Call
from ...turn.pauses import Approval
from .card_fields import card_fields

_CARD_ID = re.compile(r"([0-9]{1,9})\.(\w+)\.[0-9]+")


def card_id(record: TurnRecord, call: Call) -> str:
    """A call may need two cards, and the first must not answer for the second."""
    return f"{record.id}.{call.key}.{len(call.presses)}"


def parse_card_id(text: str) -> tuple[int, str] | None:
    """The turn's id and the call's key."""
    parts = _CARD_ID.fullmatch(text)
    return (int(parts[1]), parts[2]) if parts else None


def open_card_id(record: TurnRecord) -> str | None:
    return card_id(record, record.turn.paused_call) if record.turn and isinstance(record.pause, Approval) else None


def open_card(record: TurnRecord, call: Call, approval: Approval, notify: list[str], expires: datetime) -> Card:
    asker = record.name or record.user
    if approval.approvers is None:
        needs = f"Needs {asker}'s confirmation"
    else:
        needs = f"Needs approval from {' or '.join(approval.approvers)}"
    footer = f"{needs}. Expires {expires:%Y-%m-%d %H:%M %Z}."
    fields = card_fields(call.arguments, call.defaults or {}, call.effect)
    return Card(card_id(record, call), _title(asker, call.name), fields, footer, tuple(notify))


def closed_card(decided: DecidedCard) -> Card:
    fields = card_fields(decided.arguments, decided.defaults, decided.effect)
    return Card(decided.id, _title(decided.asker, decided.tool), fields, decided.footer, open=False)


def _title(asker: str, tool: str) -> str:
    return f"{asker} asks to run {tool}"
