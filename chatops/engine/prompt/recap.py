"""Retells a stored turn in a few lines: what was said, run and answered."""

from collections.abc import Iterator

from ...core.stamps import stamp
from ...core.text import excerpt
from ...model.json_text import as_text
from ...store.record import TurnRecord
from ...turn.calls import Call
from ..access.platforms import Platforms
from ..access.restrictions import restrictions

_LONGEST_MESSAGE = 600
_LONGEST_VALUE = 200


async def recap(record: TurnRecord, platforms: Platforms) -> list[str]:
    """For a reader without roles. Each message is one line, so that none can pass for another's."""
    if record.withheld == "all":
        return []
    if record.from_hook:  # the hook's prompt follows its first paragraph
        about = record.text.partition("\n\n")[0]
        lines = [f"- alert, {stamp(record.at)}: {excerpt(about, _LONGEST_MESSAGE)}"]
    else:
        speaker = record.name or await platforms.name_of(record.platform, record.user)
        lines = [f"- {excerpt(speaker, 80)}, {stamp(record.at)}: {excerpt(record.text, _LONGEST_MESSAGE)}"]
    turn = record.turn
    if not (turn and record.ended):
        return lines
    if restrictions(record):
        return [*lines, "  (The answer is left out, as it may hold a restricted tool's result.)"]
    for call in turn.calls:
        if call.state == "done" and (
            call.presses or not record.from_hook
        ):  # a triage's answer sums up its own look-ups
            lines.append("  " + " ".join(_about_call(call)))
    if turn.rounds and turn.rounds[-1].text:
        lines.append(f"  you answered: {excerpt(turn.rounds[-1].text, _LONGEST_MESSAGE)}")
    return lines


def _about_call(call: Call) -> Iterator[str]:
    yield f"call: {call.name} {excerpt(as_text(call.arguments), _LONGEST_VALUE)},"
    for press in call.presses:
        yield f"{'approved' if press.approved else 'denied'} by {excerpt(press.approver, 80) or 'the asker'},"
    yield f"outcome {call.outcome}"
    if call.result and not call.withheld:
        yield f"({excerpt(call.result, _LONGEST_VALUE)})"
