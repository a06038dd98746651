"""Reads a person's reply to the bot's question for a missing value."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ..tooling.param import BadCall, NeedsValue
from ..tooling.tool import Tool
from ..turn.calls import Call
from ..turn.life import GivenValue
from ..turn.pauses import Value
from ..turn.turn import Turn

_CANCEL = (
    r"(?:no[, ]+)?(?:cancel|abort|never ?mind|nvm|forget (?:about )?(?:it|that)|leave it|scratch that|don'?t|do not"
    r"|(?:i )?changed my mind|on second thoughts?)"
)
_ONLY_CANCELS = re.compile(
    rf"(?:please )?(?:{_CANCEL}|no|nope|nah|stop|quit|skip)"
    r"(?: (?:it|that|this|then))?(?:,? (?:please|thanks|thank you))?"
)
_FILLER = r"(?:wait|dunno|idk|yes|yeah|sure|ok|okay|thanks|thank you|sorry|hm+|huh|oh|hey|hi|hello|no|nope|stop)"
_CONVERSATION = re.compile(
    rf".*\?|\W*|{_FILLER}(?:[,.;:!].*)?|{_CANCEL}\b.*"
    r"|(?:actually|instead|btw|by the way|please|hold on|hang on|one (?:sec|moment)|not (?:sure|now|yet)|no idea)\b.*"
    r"|(?:i(?:'m| am)? (?:don'?t|do not|dunno|not|have no|think|guess|mean|meant)"
    r"|it(?:'s| is) (?:the|called)|let me) .*"
    r"|(?:what|who|when|where|why|how|which)(?:'?s)?(?: .*)?"
    r"|(?:is|are|was|does|did|can|could|would|should|will|and) \S+ .*"
    r"|(?:tell|show|give|list|use|try|check|find|get|stop|explain|summari[sz]e) (?:me|us|the|all|my|our|this|that) .*",
    re.S,
)
"""A string parameter would take any of these. They go to the model, which sees the question and may call again."""
_WRAPPED = re.compile(r"`+([^`]+)`+|\"([^\"]+)\"|“([^“”]+)”")
_MOST_WORDS_IN_A_VALUE = 7
"""An unreadable reply of more words than this is conversation too."""


@dataclass(frozen=True)
class Cancel:
    notice: str
    """What the bot replies."""


@dataclass(frozen=True)
class NewSubject:
    pass


Meaning = GivenValue | Cancel | NewSubject


def read_reply(turn: Turn, tool: Tool, text: str, now: datetime) -> Meaning:
    assert isinstance(turn.pause, Value)
    call, parameter = turn.paused_call, turn.pause.parameter
    text = text.strip()
    if quoted := _WRAPPED.fullmatch(text):  # which is how to give a value that would be taken for conversation
        return GivenValue(quoted[quoted.lastindex or 0])
    words = text.rstrip(".!").lower().replace("’", "'")
    is_readable = _is_readable(tool, call.arguments | {parameter: text}, parameter, now)
    # "No" answers a Boolean and "stop" may be a choice. But a City or an Expression would read them too.
    if is_readable and _has_options(tool, parameter):
        return GivenValue(text)
    if _ONLY_CANCELS.fullmatch(words):
        return Cancel(cancelled(call))
    is_conversation = _CONVERSATION.fullmatch(words) or text == turn.query.strip()
    is_too_long = not is_readable and len(text.split()) > _MOST_WORDS_IN_A_VALUE
    return NewSubject() if is_conversation or is_too_long else GivenValue(text)


def _has_options(tool: Tool, parameter: str) -> bool:
    schema = tool.parameters
    for name in parameter.split("."):
        schema = schema.get("properties", {}).get(name, {})
    return "enum" in schema or "boolean" in schema.get("type", ())


def cancelled(call: Call) -> str:
    return f"Cancelled: {call.name} was not run."


def _is_readable(tool: Tool, arguments: dict[str, Any], parameter: str, now: datetime) -> bool:
    try:
        tool.check(arguments, now)
    except NeedsValue as need:
        return need.parameter != parameter
    except BadCall:
        return False
    return True
