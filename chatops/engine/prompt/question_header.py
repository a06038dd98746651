"""The lines before a question: all that changes with the asker or the minute, and so cannot be cached."""

from datetime import datetime

from ...core.stamps import said_by, stamp
from ...core.text import excerpt, truncate
from ...model.json_text import as_text
from ...store.record import TurnRecord
from ...turn.pauses import Approval, Time, Value
from ..access.asker import Asker
from .prompt_inputs import PromptInputs


def with_header(query: str, record: TurnRecord, inputs: PromptInputs, asker: Asker, said_since: str) -> str:
    lines = [f"Now: {_time(inputs.now, asker)}."]
    if record.direct and not asker.adapter.in_process:
        lines[0] += " This is a direct message."
    elif asker.channel_name:
        lines[0] += f" Channel: {excerpt(asker.channel_name, 80)}."
    if inputs.left_out:
        lines.append(f"{inputs.left_out} earlier messages of this thread are left out after the first.")
    lines += [_open_request(each) for each in inputs.open_requests]
    if said_since:
        lines.append(said_since)
    speaker = "" if asker.adapter.in_process else truncate(asker.name, 80)  # a login such as "root" is nobody's name
    return "\n".join([*lines, said_by(speaker, query)])


def todays_date(inputs: PromptInputs, asker: Asker) -> str:
    """For a program, whose template stays exact. It goes before the history, where a time would spoil the cache."""
    return f"Today is {datetime.fromtimestamp(inputs.now, asker.timezone):%A %Y-%m-%d}, in {asker.timezone}."


def _time(now: float, asker: Asker) -> str:
    local = datetime.fromtimestamp(now, asker.timezone)
    if local.tzname() == "UTC":
        return f"{local:%A %Y-%m-%d %H:%M} UTC"
    return f"{local:%A %Y-%m-%d %H:%M} in the asker's time zone, {asker.timezone} ({stamp(now)})"


def _open_request(record: TurnRecord) -> str:
    asker = excerpt(record.name or record.user, 80)
    return f"Open request by {asker}, {stamp(record.at)}: {excerpt(record.text, 300)!r}. {_state(record, asker)}"


def _state(record: TurnRecord, asker: str) -> str:
    """It tells no more than the card or the question that everybody here can read."""
    assert record.turn
    match record.pause:
        case Approval(approvers=roles):
            call = record.turn.paused_call
            decider = asker if roles is None else f"somebody else with the role {' or '.join(roles)}"
            arguments = truncate(as_text(call.arguments), 300)
            return f"{call.name} {arguments} has not run: it waits for approval by {decider}."
        case Value(question=question):
            return f"It waits for {asker} to answer {excerpt(question, 300)!r}."
        case Time(expires_at=at) if at:
            return f"It waits until {stamp(at)}, and then you look at it again. `stop` from {asker} ends that."
    running = dict.fromkeys(call.name for call in record.turn.calls if call.state == "running")
    return f"{', '.join(running)} is still running." if running else "It is not answered yet."
