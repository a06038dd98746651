"""Reads a person's reply to the bot's question for a missing value."""

import re
from datetime import datetime
from typing import Any, Literal

from ..tooling.param import BadCall, NeedsValue
from ..tooling.tool import Tool
from .progress import Call, Progress, paused_call

_CANCEL = (
    r"(?:no[, ]+)?(?:cancel|abort|never ?mind|nvm|forget (?:about )?(?:it|that)|leave it|scratch that|don'?t|do not"
    r"|(?:i )?changed my mind|on second thoughts?)"
)
_ONLY_CANCELS = re.compile(
    rf"(?:please )?(?:{_CANCEL}|no|nope|nah|stop|quit|skip)"
    r"(?: (?:it|that|this|then))?(?:,? (?:please|thanks|thank you))?"
)
_FILLER = r"(?:wait|dunno|idk|yes|yeah|sure|ok|okay|thanks|thank you|sorry|hm+|huh|oh|hey|hi|hello|no|nope|stop)"
_TALK = re.compile(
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
_LONGEST_SLIP = 7
"""An unreadable reply of more words than this is talk too."""


def read_reply(progress: Progress, tool: Tool, text: str, now: datetime) -> Literal["value", "cancel", "new subject"]:
    """A value goes into the call, readable or not: the call is checked again before it runs."""
    call, parameter, text = paused_call(progress), progress["pause"]["parameter"], text.strip()
    if quoted := _WRAPPED.fullmatch(text):  # which is how to give a value that would be taken for talk
        text = quoted[quoted.lastindex or 0]
    else:
        bare = text.rstrip(".!").lower().replace("’", "'")
        readable = _reads(tool, call["arguments"] | {parameter: text}, parameter, now)
        # "No" answers a Boolean and "stop" may be a choice. But a City or an Expression would read them too.
        is_option = readable and _has_options(tool, parameter)
        if _ONLY_CANCELS.fullmatch(bare) and not is_option:
            return "cancel"
        is_talk = _TALK.fullmatch(bare) or text == progress["query"].strip()
        if (is_talk and not is_option) or (not readable and len(text.split()) > _LONGEST_SLIP):
            return "new subject"
    call["arguments"] = call["arguments"] | {parameter: text}
    return "value"


def _has_options(tool: Tool, parameter: str) -> bool:
    schema = tool.schema["parameters"]
    for name in parameter.split("."):
        schema = schema.get("properties", {}).get(name, {})
    return "enum" in schema or "boolean" in schema.get("type", ())


def cancelled(call: Call) -> str:
    return f"Cancelled: {call['name']} was not run."


def _reads(tool: Tool, arguments: dict[str, Any], parameter: str, now: datetime) -> bool:
    try:
        tool.check(arguments, now)
    except NeedsValue as need:
        return need.parameter != parameter
    except BadCall:
        return False
    return True
