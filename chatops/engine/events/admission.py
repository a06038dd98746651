"""Classifies a message to the bot as a question, a command or a refusal, by its text and the rate limit."""

import re
from dataclasses import dataclass

from ...core.settings import Settings
from ...store.record import MessageKind, TurnRecord

LONGEST_MESSAGE = 40_000
_COMMANDS: dict[str, MessageKind] = {"stop": "stop", "forget": "forget", "help": "help", "tools": "tools"}
_NOTE_COMMANDS: dict[MessageKind, re.Pattern[str]] = {
    "notes": re.compile(r"(?:list )?notes(?: before [0-9]+)?"),
    "forget note": re.compile(r"(?:forget|remove|delete) note[ :]#?[0-9]+"),
}
_MINUTE = 60


def command_in(text: str) -> MessageKind | None:
    text = text.strip().rstrip(".!").lower()
    return _COMMANDS.get(text) or next((kind for kind, form in _NOTE_COMMANDS.items() if form.fullmatch(text)), None)


@dataclass(frozen=True)
class _Arrival:
    at: float
    was_admitted: bool


class Admission:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._arrivals: dict[str, dict[str, _Arrival]] = {}
        """The last minute's messages of each sender. The sender who was heard longest ago comes first."""

    def classify(self, record: TurnRecord, waiting: int, trusted: bool) -> MessageKind:
        """A trusted caller, such as the holder of the API's token, may speak for many people at any rate."""
        command = None if record.brings_slots else command_in(record.text)
        # `stop` is counted apart, so that somebody who asked too much can still say it.
        sender = f"{record.user} stop" if command == "stop" else record.user
        if not trusted and (refusal := self._rate_limit(record, sender)):
            return refusal
        if len(record.text) > LONGEST_MESSAGE:
            return "too long"
        if not record.text.strip() and not record.attachments:
            return "empty"
        return command or ("too busy" if waiting >= self._settings.queue_length else "ask")

    def _rate_limit(self, record: TurnRecord, sender: str) -> MessageKind | None:
        now = record.received
        earlier = self._arrivals.pop(sender, {})
        recent = {message: arrival for message, arrival in earlier.items() if now - arrival.at < _MINUTE}
        self._arrivals[sender] = recent
        message = f"{record.channel} {record.message}"
        if message in recent:  # a redelivery, which the store will ignore
            return None if recent[message].was_admitted else "too fast"
        admitted = sum(arrival.was_admitted for arrival in recent.values())
        is_within_limit = admitted < self._settings.turns_per_minute
        if not is_within_limit and admitted < len(recent):  # one refusal is enough
            return "ignored"
        recent[message] = _Arrival(now, is_within_limit)
        self._forget_quietest_sender(now)
        return None if is_within_limit else "too fast"

    def _forget_quietest_sender(self, now: float) -> None:
        quietest = next(iter(self._arrivals))
        if all(now - arrival.at >= _MINUTE for arrival in self._arrivals[quietest].values()):
            del self._arrivals[quietest]
