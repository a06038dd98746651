"""Slack's two markups: mrkdwn for messages, and Markdown for native streams."""

import html
import re
from dataclasses import replace
from urllib.parse import quote

from chatops.platform.markdown.dialect import Dialect
from chatops.platform.markdown.render import break_fences

_OPENS_STYLE = re.compile(r"(?<!\w)(?=([*_~`])(?:(?!\1).)+(?<!\s)\1(?!\w))")
"""The position before a marker that mrkdwn would pair with a later one, as in *bold*."""
_MARKER = re.compile(r"[\\`*~\[\]|]|(?<![^\W_])_|^[#>]", re.MULTILINE)
"""A character that needs a backslash. No rule looks ahead, so escaped text only grows, as a stream must."""
_MARKUP_OR_URL = re.compile(r"```[\s\S]*?```|`[^`\n]*`|<[^<>]*>|(https?://(?:(?!&[lg]t;)[^\s<>|`\u200b])+)")
"""In mrkdwn: code, a link, or an address that is neither."""
_INSIDE_LINK_OR_MENTION = re.compile(r"(?<=:)(?=//)|(?<=\S\.)(?=[^\W\d_])|(?<=@)(?=here|channel|everyone)")
"""Slack also links a bare domain."""
_AFTER_URL = ".,:;!?'\"*_~…"


def _html_entities(text: str) -> str:
    return html.escape(text, quote=False)


def escape(text: str) -> str:
    # mrkdwn has no backslash. After a soft hyphen, which does not show, a marker opens nothing.
    return _OPENS_STYLE.sub("\u00ad", _html_entities(text))


def inert(text: str) -> str:
    """For a file's comment, which takes no option against unfurling. A word joiner breaks up links and mentions."""
    return _INSIDE_LINK_OR_MENTION.sub("\u2060", escape(text))


def with_links(mrkdwn: str) -> str:
    """Makes links of its bare addresses. Slack does that for a message's text, but not for a verbatim block."""

    def linked(found: re.Match[str]) -> str:
        if not found[1]:
            return found[0]
        url = found[1].rstrip(_AFTER_URL)
        while url.endswith((")", "]")) and url.count("(") + url.count("[") < url.count(")") + url.count("]"):
            url = url[:-1].rstrip(_AFTER_URL)
        return f"<{url}>{found[1].removeprefix(url)}"

    return _MARKUP_OR_URL.sub(linked, mrkdwn) if "://" in mrkdwn else mrkdwn


def escape_code(text: str) -> str:
    return break_fences(_html_entities(text))


def _escape_markdown(text: str) -> str:
    return _MARKER.sub(r"\\\g<0>", text).replace("<", "&lt;")


def _escape_markdown_code(text: str) -> str:
    # Code shows entities as they are, so an invisible word joiner breaks up what would be a mention.
    return re.sub("<(?=[!@])", "<\u2060", text)


def _quote_url(url: str) -> str:
    return quote(url, safe="%/:?#@!$&*+,;=")


def _mrkdwn_link(label: str, url: str) -> str:
    target = _html_entities(_quote_url(url))
    return f"<{target}>" if label in ("", target) else f"<{target}|{label}>"


def _markdown_link(label: str, url: str) -> str:
    return f"[{label}]({_quote_url(url)})"


MRKDWN = Dialect(
    limit=4000,
    unit="utf-8",
    escape=escape,
    escape_code=escape_code,
    link=_mrkdwn_link,
    bold="*",
    italic="_",
    strike="~",
    word_separator="\u200b",
    bullet="•",
    fence_languages=False,
)
MARKDOWN = Dialect(
    limit=12_000,
    unit="characters",
    escape=_escape_markdown,
    escape_code=_escape_markdown_code,
    link=_markdown_link,
    heading_levels=3,
    tables=True,
)
MARKDOWN_LIKE_MRKDWN = replace(
    MARKDOWN, limit=MRKDWN.limit, unit=MRKDWN.unit, heading_levels=0, tables=False, fence_languages=False
)
"""For a borrowed stream, which is to look like the answers around it."""
