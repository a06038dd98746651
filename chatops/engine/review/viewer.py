"""Decides what the person who looks at a stored turn may see of it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from ...store.record import TurnRecord
from ...turn.calls import Call
from ...turn.turn import Round, Turn
from ..access.profiles import matches
from ..access.restrictions import Roles, restrictions

RESTRICTED_RESULT = "(Not shown: this result is restricted.)"
MAY_RESTATE = "(Not shown: this may restate a restricted result.)"


@dataclass(frozen=True)
class Viewer:
    user: str
    """Such as "terminal:ann". No group is looked up, so they hold only the roles that name them."""
    roles: Mapping[str, tuple[str, ...]]
    own_users: Collection[str] = ()
    """Those whose direct conversations are the viewer's own."""

    def holds(self, roles: Roles) -> bool:
        """Any one of them."""
        return any(matches(self.roles.get(role, ()), self.user) for role in roles)

    def lacking(self, needed: Iterable[Roles]) -> list[Roles]:
        return sorted({roles for roles in needed if not self.holds(roles)})

    def why_hidden(self, record: TurnRecord) -> str | None:
        """The reason, if they may see none of its text."""
        if record.private or (record.turn and any(call.private for call in record.turn.calls)):
            return "It is private."
        if record.direct and record.user not in self.own_users:
            return "It is a direct message."
        if record.state == "closed":
            return "Its text was not kept."
        return None

    def as_seen(self, record: TurnRecord) -> Turn:
        """Without restricted results, and without all that the model wrote or called once it had read one."""
        turn = record.turn or Turn(record.text)
        if not self.lacking(restrictions(record)):
            return turn
        has_read_one = bool(self.lacking(turn.restricted))
        rounds = []
        for round_ in turn.rounds:
            if has_read_one:
                rounds.append(_hidden_round(round_))
                continue
            calls = tuple(self._call_as_seen(call) for call in round_.calls)
            rounds.append(replace(round_, calls=calls))
            has_read_one = calls != round_.calls
        return replace(turn, rounds=tuple(rounds), pause=None)

    def _call_as_seen(self, call: Call) -> Call:
        has_result = call.state == "done" and call.outcome != "refused"
        if has_result and call.roles is not None and not self.holds(call.roles):
            return _with_result(call, RESTRICTED_RESULT)
        return call


def _hidden_round(round_: Round) -> Round:
    calls = tuple(_with_result(replace(call, arguments={}), MAY_RESTATE) for call in round_.calls)
    return Round(MAY_RESTATE if round_.text else "", calls)


def _with_result(call: Call, stand_in: str) -> Call:
    return replace(call, result=None if call.result is None else stand_in, whole_length=None)
