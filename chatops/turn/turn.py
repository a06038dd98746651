"""A turn's state: all that is needed to resume it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from ..model.transcript import Reasoning
from .calls import Call
from .pauses import Pause


@dataclass(frozen=True)
class Round:
    """One response of the model."""

    text: str
    calls: tuple[Call, ...] = ()
    phase: str | None = None
    reasoning: Reasoning | None = None
    """Kept until the turn ends."""


@dataclass(frozen=True)
class Turn:
    query: str
    rounds: tuple[Round, ...] = ()
    pause: Pause | None = None
    shown: int = 0
    """How many rounds' text the reader got before the last pause."""
    handed: tuple[str, ...] = ()
    """The keys of the calls last handed to a workflow. If the model then fails, their results may come again."""
    rejected: bool = False
    """The last request was refused for what it held."""

    # Only the engine sets the rest.
    follows: tuple[int, ...] = ()
    """The stored turns whose questions for missing values led here, first to last."""
    follows_question: bool = False
    """Its query came while the bot waited for a value, and was not taken as that value."""
    prompt_is_own: bool = False
    """Beside the team's documents, its prompt has only ever held the asker's own words and the answers to them."""
    restricted: tuple[tuple[str, ...], ...] = ()
    """The roles behind each restricted result that its history held, and that its answer may restate."""
    wakings: tuple[int, ...] = ()
    """How many rounds it had each time that it went on after a wait."""
    pinned: dict[str, Any] | None = None
    """What its prompt is made from. Kept until the turn ends."""

    @property
    def calls(self) -> list[Call]:
        return [call for round_ in self.rounds for call in round_.calls]

    @property
    def rounds_since_waking(self) -> tuple[Round, ...]:
        """All of them, if it has never waited."""
        return self.rounds[max(self.wakings, default=0) :]

    @property
    def has_just_woken(self) -> bool:
        return bool(self.wakings) and not self.rounds_since_waking

    @property
    def has_private_result(self) -> bool:
        return any(call.private and call.has_run for call in self.calls)

    @property
    def handed_calls(self) -> list[Call]:
        return [call for call in self.calls if call.key in self.handed]

    @property
    def paused_call(self) -> Call:
        assert self.pause
        return next(call for call in self.calls if call.key == self.pause.call)

    def find(self, key: str) -> Call | None:
        return next((call for call in self.calls if call.key == key), None)

    def with_calls(self, *changed: Call) -> "Turn":
        """With these in the place of the calls that have their keys."""
        by_key = {call.key: call for call in changed}
        rounds = list(self.rounds)
        for position, round_ in enumerate(rounds):
            if any(call.key in by_key for call in round_.calls):
                rounds[position] = replace(round_, calls=tuple(by_key.get(call.key, call) for call in round_.calls))
        return replace(self, rounds=tuple(rounds))

    def with_round(self, round_: Round) -> "Turn":
        return replace(self, rounds=(*self.rounds, round_))

    def with_restrictions(self, added: Iterable[tuple[str, ...]]) -> "Turn":
        return replace(self, restricted=tuple(sorted({*self.restricted, *added})))

    def without_images(self) -> "Turn":
        return self.with_calls(*(replace(call, has_images=False, images=()) for call in self.calls if call.has_images))

    def without_reasoning(self) -> "Turn":
        return replace(self, rounds=tuple(replace(round_, reasoning=None) for round_ in self.rounds))
