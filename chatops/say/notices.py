"""What the reader is told beside an answer, whatever the model says."""

from collections.abc import Sequence

from ..core.text import truncate
from ..model.contract import Completion, ToolSchema
from ..model.text_protocol import call_written_as_text
from ..turn.calls import Call

NO_SUCH_TOOL = "there is no tool named so here. It is unknown."
_CUT_SHORT = {
    "length": "The answer was cut short at the token limit.",
    "time_limit": "The answer was cut short at the time limit.",
    "repetition": "The answer was cut short because the model kept repeating itself.",
    "content_filter": "The answer was cut short by the model's content filter.",
}
_LONGEST_REASON = 200
_MOST_LISTED = 5


def about_ending(completion: Completion, text: str, tools: Sequence[ToolSchema], stopped: str) -> list[str]:
    """`text` is that of the last round. `stopped` says why the model could make no more calls, if so."""
    if completion.finish_reason in _CUT_SHORT:
        return [_CUT_SHORT[completion.finish_reason]]
    if stopped:
        return [stopped]
    if not text.strip():
        return ["The model gave no answer. Please ask again."]
    if name := call_written_as_text(text, tools):
        return [
            f"The model wrote a call to {name} as text, so it was not run. "
            "Turn on the server's tool calling, or set CHATOPS_TOOL_PROTOCOL=text."
        ]
    return []


def about_stopping(rounds: int, most_rounds: int) -> str:
    reason = "" if rounds >= most_rounds else ", since the same calls kept giving the same results"
    return f"I stopped after {rounds} rounds of tool calls{reason}."


def about_calls(calls: Sequence[Call]) -> list[str]:
    """A model may go on as if a call had worked."""
    unknown = [
        f"Outcome unknown: {call.name} did not finish, and was not run again."
        for call in calls
        if call.state == "running" or call.outcome == "unknown"
    ]
    not_run = [
        _not_run(call)
        for position, call in enumerate(calls)
        if call.outcome == "refused" or _stayed_invalid(call, calls[position + 1 :])
    ]
    refused = list(dict.fromkeys(not_run))
    more = [f"{len(refused) - _MOST_LISTED} more calls were not run."] if len(refused) > _MOST_LISTED else []
    return unknown + refused[:_MOST_LISTED] + more


def _stayed_invalid(call: Call, later: Sequence[Call]) -> bool:
    """Its arguments were wrong, and the model did not try again."""
    was_invalid = call.outcome == "error" and not call.has_run
    return was_invalid and all(other.name != call.name for other in later)


def _not_run(call: Call) -> str:
    result = call.result or ""
    if result.endswith(NO_SUCH_TOOL):  # its name may be that of a tool kept for another channel
        return "The model called a tool that is not on offer here, so that call was not run."
    reason = result.removesuffix(" Nothing was run.")
    for prefix in ("Not run: ", "Error: "):
        reason = reason.removeprefix(prefix)
    # What follows may quote an earlier result, which is for the model alone.
    reason = reason.partition(" The first gave: ")[0]
    return f"{truncate(call.name, 64)} was not run: {truncate(reason, _LONGEST_REASON)}"
