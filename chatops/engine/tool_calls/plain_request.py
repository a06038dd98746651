"""Guards against prompt injection: tells whether a call's values are just what its asker wrote."""

from ...tooling.given_values import Given, given_values
from ...tooling.tool import Tool
from ...turn.calls import Call
from ...turn.turn import Turn
from ..notes.note_text import found_notes
from .request_text import RequestText

_SEARCHES_OF_OWN_TEXTS = ("search_docs", "search_tools")
"""Built-ins that find what any prompt may hold: the team's documents, and its tools' descriptions. A note is not."""


def may_be_a_guess(turn: Turn, call: Call, tool: Tool) -> bool:
    """For a tool that is not read-only."""
    if _uses_free_text_of_a_reply(turn, call, tool):
        return True
    if tool.says_how_to_run:
        return False
    return not turn.prompt_is_own or _follows_a_result(turn, call) or not _has_askers_values(turn, call, tool)


def has_results(turn: Turn) -> bool:
    return any(_has_result(call) for call in turn.calls)


def _uses_free_text_of_a_reply(turn: Turn, call: Call, tool: Tool) -> bool:
    paths = list(call.replied)
    if turn.follows_question:
        paths += [given.path for given in given_values(tool, call.arguments) if not given.is_default]
    return any(tool.takes_free_text(path) for path in paths)


def _has_askers_values(turn: Turn, call: Call, tool: Tool) -> bool:
    """At least one value is the asker's own, and the others are defaults."""
    request = RequestText(turn.query)
    as_written = {given.path: given.value for given in given_values(tool, call.written or {})}

    def is_askers(given: Given) -> bool:
        if any(f"{given.path}.".startswith(f"{path}.") for path in call.replied):
            return True
        # A message that is all value asks for nothing. It is a remark, or a reply to the model's own question.
        if request.is_only(given.value) and tool.takes_free_text(given.path):
            return False
        return request.holds(given.value) or request.holds(as_written.get(given.path))

    values = list(given_values(tool, call.arguments))
    return all(given.is_default or is_askers(given) for given in values) and any(map(is_askers, values))


def _follows_a_result(turn: Turn, call: Call) -> bool:
    for round_ in turn.rounds:
        if any(other.key == call.key for other in round_.calls):
            break
        if any(_has_result(other) for other in round_.calls):
            return True
    return False


def _has_result(call: Call) -> bool:
    """A call that was not run has none: the reason is in the bot's own words."""
    if call.built_in and call.name in _SEARCHES_OF_OWN_TEXTS:
        return found_notes(call)
    return call.state == "done" and (call.has_run or call.outcome == "ok")
