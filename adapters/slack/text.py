"""Makes a Slack message, with its blocks and attachments, into text that a model can read."""

import re
from collections.abc import Callable, Iterator
from typing import Any

_TOKEN = re.compile(r"<(![^<>|]+|[^<>|\s]+)(?:\|([^<>]*))?>")
_CONTENT = "pretext author_name title text value url description fields elements rows blocks alt_text footer".split()  # noqa: SIM905


def flatten(message: dict[str, Any]) -> str:
    """All that the message shows, in Slack's markup."""
    text = message.get("text") or ""
    # What a person types comes twice: as text, and as a rich_text block.
    blocks = [block for block in message.get("blocks") or () if not text or block.get("type") != "rich_text"]
    lines = [text, *(line for line in _lines(blocks) if line not in text)]
    for attachment in message.get("attachments") or ():
        lines += list(_lines(attachment)) or [attachment.get("fallback") or ""]
    return "\n".join(filter(None, lines))


def _lines(node: Any) -> Iterator[str]:
    match node:
        case list():
            for item in node:
                yield from _lines(item)
        case {"type": "button", "url": url}:
            yield f"<{url}|{' '.join(_lines(node.get('text')))}>"
        case {"type": "button"}:
            pass
        case {"type": "table", "rows": rows}:
            yield from (" | ".join(" ".join(_lines(cell)) for cell in row) for row in rows)
        case {"type": "rich_text_section" | "rich_text_preformatted" | "rich_text_quote", "elements": elements}:
            yield "".join(_lines(elements))
        case {"type": "link", "url": url}:
            yield f"<{url}|{node.get('text') or ''}>"
        case {"type": "user", "user_id": user}:
            yield f"<@{user}>"
        case {"type": "channel", "channel_id": channel}:
            yield f"<#{channel}>"
        case {"title": str(title), "value": value}:
            yield f"{title}: {value}" if title else str(value)
        case {"title": str(title), "title_link": str(url)} if url:
            yield from _lines(node | {"title": f"{title} ({url})", "title_link": None})
        case dict():
            yield from _lines([node.get(key) for key in _CONTENT])
        case str() | int() | float() if node != "":
            yield str(node)


def readable(markup: str, name_of: Callable[[str], str]) -> str:
    """Names for mentions, Markdown for links, and characters for entities."""

    def spelt(token: re.Match[str]) -> str:
        target, label = token.groups()
        if target[0] in "@#":
            return target[0] + (name_of(target[1:]) or label or target[1:])
        if target[0] == "!":
            return label or "@" + target[1:].removeprefix("subteam^")
        if ":" not in target:
            return token[0]
        if not label:
            return target
        # Slack makes a link of a typed host name or address, which must reach a tool as it was typed.
        return label if label in (target, target.partition(":")[2].removeprefix("//")) else f"[{label}]({target})"

    return _TOKEN.sub(spelt, markup).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
