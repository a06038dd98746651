"""Discord's Markdown."""

import re
from urllib.parse import quote

from chatops.delivery.dialect import Dialect

_MARKUP = re.compile(
    r"""(?P<url>https?://[^\s<]+)                   # linked as it stands, where a backslash would become part of it
    | [\\*~`|\[\]] | (?<![^\W_])_ | _(?![^\W_])     # one underscore within a word is inert
    | <(?!\s)                                       # mentions, channels, commands, emoji and times
    | ^(?P<indent>[ ]*)(?P<block>>|(?:\#+|-\#?)(?=\s|$))
    | ^(?P<number>[ ]*\d+)\.(?=\s)""",
    re.VERBOSE | re.MULTILINE,
)


def _escaped(found: re.Match[str]) -> str:
    if found["number"]:
        return found["number"] + "\\."
    return found["url"] or f"{found['indent'] or ''}\\{found['block'] or found[0]}"


def escape(text: str) -> str:
    return _MARKUP.sub(_escaped, text)


def escape_code(text: str) -> str:
    # Three backticks end a block wherever they stand, and Discord has no longer fence.
    return re.sub("(?<=``)`", "\u200b`", text)


def link(label: str, url: str) -> str:
    if not url.startswith(("http://", "https://")):
        return label if label == escape(url) or not url else f"{label} ({escape(url)})"
    target = f"<{quote(url, safe='%/:?#@!$&*+,;=[]')}>"
    if "://" in label:  # Discord does not mask one address with another
        return target if label == url else f"{label} ({target})"
    return f"[{label}]({target})"


DIALECT = Dialect(2000, "characters", escape, escape_code, link, heading_levels=3)
