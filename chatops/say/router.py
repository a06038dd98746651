"""Reads a person's reply to the bot's question for a missing value."""

import re
from datetime import datetime
from typing import Any, Literal

from ..tooling.param import BadCall, NeedsValue
from ..tooling.tool import Tool
from .progress import Call, Progress, paused_call

_CANCEL = r"(?:no[, ]+)?(?:cancel|abort|stop|never ?mind|nvm|forget (?:about )?(?:it|that)|leave it|no|nope|don['’]?t)"
_ONLY_CANCELS = re.compile(rf"(?:please )?{_CANCEL}(?: (?:it|that|this|then))?(?:,? (?:please|thanks|thank you))?")
_TALK = re.compile(
    r".*\?|(?:wait|dunno|idk|yes|yeah|ok|okay|thanks|hm+)"
    rf"|(?:{_CANCEL}|actually|instead|btw|wait|yes|yeah|ok|okay|thanks|sorry|hm+|oh|please)[,.;:!]? .*"
    r"|(?:by the way|hold on|hang on|one (?:sec|moment)|not (?:sure|now|yet)|do not|thank you|let me|let['’]?s)\b.*"
    r"|(?:i|we|you|it|that|what|who|when|where|why|how|which)(?:['’]\w+)? .*"
    r"|(?:is|are|was|do|does|did|can|could|would|should|will|tell|show|give|list|use|try) \S+ .*",
    re.S,
)
"""A string parameter would take any of these. They go to the model, which sees the question and may call again."""
_LONGEST_SLIP = 4
"""An unreadable reply of more words than this is talk too."""


def read_reply(progress: Progress, tool: Tool, text: str, now: datetime) -> Literal["value", "cancel", "new subject"]:
    """A value goes into the call, readable or not: the call is checked again before it runs."""
    call, parameter, text = paused_call(progress), progress["pause"]["parameter"], text.strip()
    bare, arguments = text.rstrip(".!").lower(), call["arguments"] | {parameter: text}
    readable = _reads(tool, arguments, parameter, now)
    takes_anything = _reads(tool, arguments | {parameter: "any old words"}, parameter, now)
    if takes_anything or not readable:
        if _ONLY_CANCELS.fullmatch(bare):
            return "cancel"
        repeated = text == progress["query"].strip()
        if repeated or _TALK.fullmatch(bare) or (not readable and len(text.split()) > _LONGEST_SLIP):
            return "new subject"
    call["arguments"] = arguments
    return "value"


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
