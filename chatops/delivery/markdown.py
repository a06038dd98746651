"""The Markdown parser, set up for chat."""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

MARKUP = re.compile(r"[\\`*_~\[<&]")
"""Inline content without any of these is plain text."""
LEAVES = {"paragraph_open", "heading_open", "hr", "fence", "code_block", "table_open"}
_DEEPEST = 16


def parse_blocks(source: str, append_only: bool) -> list["Token"]:
    """Leaves the inline content unparsed, since some of it is never needed and some must be mended first."""
    markdown, tokens = _parser(append_only), list["Token"]()
    markdown.block.parse(source, markdown, {}, tokens)
    return tokens


def parse_inline(content: str) -> list["Token"]:
    markdown = _parser(False)
    return markdown.inline.parse(content, markdown, {}, [])


def lines_of(token: "Token") -> range:
    return range(*token.map) if token.map else range(0)


def new_parser(append_only: bool = False) -> "MarkdownIt":
    """HTML stays text. So do link definitions, which arrive after the text that uses them has been sent.

    With `append_only`, no line can turn the line before it into something else, as that has been shown by then.
    """
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import paragraph, table

    class Parser(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            return True  # An unsafe address is shown as text.

    def too_deep(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
        """The parser would drop whatever is nested beyond its limit."""
        return state.level > _DEEPEST and paragraph(state, start, end, silent)

    def announced_table(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
        return state.src.startswith("|", state.bMarks[start] + state.tShift[start]) and table(state, start, end, silent)

    markdown = Parser("commonmark", {"html": False}).enable(["table", "strikethrough"])
    markdown.disable(["reference", "html_block", "html_inline"])
    markdown.block.ruler.before("blockquote", "too_deep", too_deep)
    if append_only:
        markdown.disable("lheading")
        markdown.block.ruler.at("table", announced_table, {"alt": ["paragraph"]})
    return markdown


_parser = cache(new_parser)
