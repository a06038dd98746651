"""Slack's two markups: mrkdwn for messages, and Markdown for native streams."""

import html
import re
from collections.abc import Callable
from functools import partial
from urllib.parse import quote

from chatops.delivery.dialect import Dialect

_OPENS_STYLE = re.compile(r"(?<!\w)(?=([*_~`])(?:(?!\1).)+(?<!\s)\1(?!\w))")
# No rule looks ahead, so the escaped text grows only at its end, as a stream must.
_MARKDOWN = re.compile(r"[\\`*~\[\]|]|(?<![^\W_])_|^[#>]", re.MULTILINE)


def entities(text: str) -> str:
    return html.escape(text, quote=False)


def escape(text: str) -> str:
    # mrkdwn has no backslash. After a soft hyphen, which does not show, a marker opens nothing.
    return _OPENS_STYLE.sub("\u00ad", entities(text))


def escape_code(text: str) -> str:
    # Three backticks end a block wherever they stand, and there is no longer fence.
    return re.sub("(?<=``)`", "\u200b`", entities(text))


def _escape_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text).replace("<", "&lt;")


def _escape_markdown_code(text: str) -> str:
    return re.sub("<(?=[!@])", "<\u2060", text)


def _link(form: Callable[[str, str], str], escape: Callable[[str], str], label: str, url: str) -> str:
    # With any other target, such as "!channel", a link could be a mention.
    if not url.startswith(("http://", "https://", "mailto:")):
        return label if label == escape(url) or not url else f"{label} ({escape(url)})"
    return form(label.replace("\n", " "), quote(url, safe="%/:?#@!$&*+,;="))


def _angled(label: str, url: str) -> str:
    return f"<{entities(url)}>" if label in ("", entities(url)) else f"<{entities(url)}|{label}>"


MRKDWN = Dialect(
    4000,
    "utf-8",
    escape,
    escape_code,
    partial(_link, _angled, escape),
    bold="*",
    italic="_",
    strike="~",
    bullet="•",
    fence_languages=False,
)
MARKDOWN = Dialect(
    12_000,
    "characters",
    _escape_markdown,
    _escape_markdown_code,
    partial(_link, "[{}]({})".format, _escape_markdown),
    heading_levels=3,
)
