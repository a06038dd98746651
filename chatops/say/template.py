"""Fills the prompt template from memory."""

import json
import re
from collections.abc import Mapping
from typing import Any

from . import paths

_SLOT = re.compile(r"\{memory\.([\w.-]+)\}")
_BLOCK = re.compile(r"START CONTEXT BLOCK\n(.*?)\nEND OF CONTEXT BLOCK", re.DOTALL)
_MARKER = re.compile(r"(?:START|END)[\W_]{0,9}(?:OF[\W_]{0,9})?CONTEXT[\W_]{0,9}BLOCK", re.IGNORECASE)
_SENTENCE_GAP = re.compile(r"(?<=\.) ")


def fill(template: str, memory: Mapping[str, Any]) -> str:
    """A sentence, line or context block whose slots are all empty is left out. Values are never expanded."""
    values = {path: _text(paths.get(memory, path)) for path in _SLOT.findall(template)}

    def is_empty(part: str) -> bool:
        slots = _SLOT.findall(part)
        return bool(slots) and not any(values[path] for path in slots)

    # An empty block shrinks to a line of its slots, which then goes like any other empty line.
    template = _BLOCK.sub(lambda block: block[1].replace("\n", " ") if is_empty(block[1]) else block[0], template)
    lines = (
        " ".join(sentence for sentence in _SENTENCE_GAP.split(line) if not is_empty(sentence))
        for line in template.split("\n")
        if not is_empty(line)
    )
    return _SLOT.sub(lambda slot: values[slot[1]], "\n".join(lines))


def _text(value: object) -> str:
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return _MARKER.sub("(marker removed)", text) if text.strip() else ""
