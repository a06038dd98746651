"""Reads a person's reply to the bot's question for a missing value."""

import re
from datetime import datetime
from typing import Literal

from ..tooling.param import BadCall, NeedsValue
from ..tooling.tool import Tool
from .progress import Progress, paused_call

CANCELLED = "Cancelled. Nothing was run."
_CANCEL = r"(?:no[, ]+)?(?:cancel|abort|stop|never ?mind|nvm|forget (?:about )?(?:it|that)|leave it|no thanks|don'?t)"
_ONLY_CANCELS = re.compile(rf"(?:please )?{_CANCEL}(?: (?:it|that|this))?(?:,? (?:please|thanks|thank you))?", re.I)
_NEW_REQUEST = re.compile(
    rf"{_CANCEL}[,.;:!] .*|(?:actually|instead|by the way|btw|wait)\b.* .*|(?:\S+\s+){{2,}}\S+\?"
    r"|(?:what|who|when|where|why|how|which)(?:['’]s| is| are| was| were| do| does| did| many| much| about| time) .*"
    r"|(?:(?:can|could|would|will) you|(?:tell|show|give) me) .*",
    re.I | re.S,
)
_LONGEST_SLIP = 4
"""An unreadable reply of more words than this is talk, which the model reads better than an interpreter."""


def read_reply(progress: Progress, tool: Tool, text: str, now: datetime) -> Literal["value", "cancel", "new subject"]:
    """A value goes into the call, readable or not: the call is checked again before it runs."""
    call, parameter, text = paused_call(progress), progress["pause"]["parameter"], text.strip()
    bare = text.rstrip(".!").lower()
    choices = tool.schema["parameters"].get("properties", {}).get(parameter, {}).get("enum", ())
    if _ONLY_CANCELS.fullmatch(bare) and bare not in choices:
        return "cancel"
    if _NEW_REQUEST.fullmatch(text):
        return "new subject"
    arguments = call["arguments"] | {parameter: text}
    try:
        tool.check(arguments, now)
    except BadCall:
        return "new subject"
    except NeedsValue as need:
        if need.parameter == parameter and len(text.split()) > _LONGEST_SLIP:
            return "new subject"
    call["arguments"] = arguments
    return "value"
