"""Gathers the reasoning in a Chat Completions stream, under whichever keys its provider uses."""

from typing import Any

_PLAIN_KEYS = ("reasoning_content", "reasoning")
_BLOCK_KEYS = ("reasoning_details", "thinking_blocks")
"""OpenRouter's and LiteLLM's."""
_TEXT_KEY_BY_TYPE = {"reasoning.text": "text", "reasoning.summary": "summary", "thinking": "thinking"}


class Thoughts:
    def __init__(self) -> None:
        self._texts: dict[str, list[str]] = {}
        self._blocks: dict[str, list[dict[str, Any]]] = {}

    def add(self, delta: dict[str, Any]) -> bool:
        """Returns whether the delta held any."""
        for key in _PLAIN_KEYS:
            if delta.get(key) and isinstance(delta[key], str):
                self._texts.setdefault(key, []).append(delta[key])
        for key in _BLOCK_KEYS:
            for fragment in delta.get(key) or ():
                _extend(self._blocks.setdefault(key, []), fragment)
        return any(map(delta.get, (*_PLAIN_KEYS, *_BLOCK_KEYS)))

    def fields(self) -> dict[str, Any]:
        """As keys of the assistant's message. Where there are blocks, the plain text only repeats them."""
        return {**self._blocks} or {key: "".join(parts) for key, parts in self._texts.items()}


def _extend(blocks: list[dict[str, Any]], fragment: dict[str, Any]) -> None:
    """A block's text comes in fragments, and its signature with the last of them."""
    last = blocks[-1] if blocks else {}
    text_key = _TEXT_KEY_BY_TYPE.get(str(fragment.get("type")))
    is_same_block = all(last.get(key) == fragment.get(key) for key in ("type", "index")) and not last.get("signature")
    if not (text_key and is_same_block):
        blocks.append({**fragment})
        return
    so_far = last.get(text_key) or ""
    text = fragment.get(text_key) or ""
    repeats_all = fragment.get("signature") and text == so_far
    last |= {key: value for key, value in fragment.items() if value}
    last[text_key] = so_far if repeats_all else so_far + text
