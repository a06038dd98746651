"""Holds the Markdown that may still change its meaning, and lets go of the rest as lines.

Of what it lets go, a few stand-in lines remain: they reopen the lists, quotes and fence that the text is within.
So the parser sees little more than the last block, however long the answer has grown.
"""

import re
from typing import TYPE_CHECKING

from ..words import last_cut
from .dialect import Dialect
from .lines import GLUE, Line, Reader
from .markdown import LEAVES, lines_of, parse_blocks
from .unfinished import CONTAINERS, LONGEST_WAIT, is_undecided, mended, openers

if TYPE_CHECKING:
    from markdown_it.token import Token

_CONTAINERS = re.compile(CONTAINERS)
_LINE_START = re.compile(rf"{CONTAINERS}(?:#{{1,6}} )?")
_UNWRITABLE = re.compile(f"[\0{GLUE}\ud800-\udfff]")
_SHORT_LINE = 200


class Source:
    def __init__(self, dialect: Dialect, append_only: bool) -> None:
        self._dialect, self._append_only = dialect, append_only
        self._text = ""
        self._done = 0  # The number of stand-in lines.
        self._carried: dict[int, list[int]] = {}
        self._after_return = False

    def __len__(self) -> int:
        return len(self._text)

    def add(self, text: str) -> None:
        if text:
            skip, self._after_return = self._after_return and text[0] == "\n", text[-1] == "\r"
            self._text += _UNWRITABLE.sub("\ufffd", text[skip:].replace("\r\n", "\n").replace("\r", "\n"))

    def rest(self) -> list[Line]:
        """The lines that are left, if the text ends here."""
        return self._read(self._text.split("\n"), parse_blocks(self._text, self._append_only)).lines

    def advance(self) -> tuple[list[Line], list[Line]]:
        """Lets go of all blocks but the last. Returns their lines, and what can be shown of the last."""
        text = self._decided()
        source, tokens = text.split("\n"), parse_blocks(text, self._append_only)
        leaf = _last_leaf(tokens)
        start = lines_of(tokens[leaf]).start if tokens else 0
        if tokens and _is_open(tokens[leaf], source):
            tokens = self._presentable(tokens, leaf, source)
        reader = self._read(source, tokens)
        if start <= self._done:
            return [], reader.lines
        within = any(token.level == 0 and start in lines_of(token)[1:] for token in tokens)
        kept = _stand_ins(tokens, source, start) if within else {}
        self._let_go(reader, start, kept | _blank(source, start - 1), self._text.split("\n")[start:])
        settled = [line for line in reader.lines if line.number < start]
        return settled, reader.lines[len(settled) :]

    def force(self) -> list[Line]:
        """Lets go of as much of the last block as can be, at some cost to its looks. Call `advance` first."""
        text = self._decided()
        partial = text.rpartition("\n")[2]
        text = text[: len(text) - len(partial) + (last_cut(partial) if len(partial) > _SHORT_LINE else 0)]
        reopen = ""
        while True:
            text = text.rstrip(" \t")
            source, tokens = text.split("\n"), parse_blocks(text, self._append_only)
            leaf = _last_leaf(tokens)
            is_open = bool(tokens) and _is_open(tokens[leaf], source)
            if not is_open or tokens[leaf].type not in ("paragraph_open", "heading_open"):
                break
            content = tokens[leaf + 1].content
            found = openers(content)
            waits = [one.start for one in found if len(content) - one.start < LONGEST_WAIT]
            if _may_be_header(content, source):
                waits.append(content.rfind("\n") + 1)
            if not waits or len(self._text) - len(text) > 2 * LONGEST_WAIT:
                reopen = "".join(one.marker for one in found if one.marker[:1] in "*_~")
                tokens[leaf + 1].content += reopen[::-1]
                break
            text = _without(text, content[min(waits) :])
        last = len(source) - 1
        if last < self._done or (last == self._done and not source[last].strip(GLUE)):
            return []
        reader, rest = self._read(source, tokens), self._text[len(text) :].split("\n")
        kept = _stand_ins(tokens, source, last + 1)
        if is_open:
            first, kind = lines_of(tokens[leaf]).start, tokens[leaf].type
            if kind in ("fence", "table_open"):
                kept |= {number: source[number] for number in range(first, first + 1 + (kind == "table_open"))}
            else:
                kept[first] = _start_of(source[first], _CONTAINERS) + "x"
        if source[last]:
            kept.pop(last, None)
            rest[0] = _start_of(source[last], _LINE_START) + reopen + GLUE + rest[0]
        else:
            kept |= _blank(source, last - 1)
            start = _start_of(rest[0], _CONTAINERS)
            rest[0] = start + reopen + rest[0].removeprefix(start)
        self._let_go(reader, last + 1, kept, rest)
        return reader.lines

    def _decided(self) -> str:
        """The text without the end whose meaning is open."""
        whole, newline, partial = self._text.rpartition("\n")
        if self._append_only and partial:
            partial = partial[: last_cut(partial)]
        return whole + newline + ("" if is_undecided(partial) else partial)

    def _presentable(self, tokens: list["Token"], leaf: int, source: list[str]) -> list["Token"]:
        """The tokens, with no half marker in their open last block."""
        kind = tokens[leaf].type
        if kind == "table_open" and self._append_only and not self._dialect.tables:
            return tokens[:leaf]  # Later rows may widen the columns.
        if kind == "table_open" and source[-1]:
            return parse_blocks("\n".join(source[:-1]), self._append_only)
        if kind in ("paragraph_open", "heading_open"):
            content = tokens[leaf + 1].content
            if _may_be_header(content, source):
                content = content.rpartition("\n")[0]
            if not self._append_only:
                content = mended(content)
            elif found := openers(content):
                content = content[: found[0].start].rstrip()
            tokens[leaf + 1].content = content
        return tokens

    def _read(self, source: list[str], tokens: list["Token"]) -> Reader:
        reader = Reader(self._dialect, source, self._done, self._carried)
        reader.read(tokens)
        return reader

    def _let_go(self, reader: Reader, end: int, kept: dict[int, str], rest: list[str]) -> None:
        stand_ins = [kept[number] for number in sorted(kept)]
        self._carried = {level: value for number, level, value in reader.learnt if number < end}
        self._text, self._done = "\n".join(stand_ins + rest), len(stand_ins)


def _last_leaf(tokens: list["Token"]) -> int:
    """The last block that holds no other."""
    leaves = (i for i in reversed(range(len(tokens))) if tokens[i].type in LEAVES or tokens[i].type == "list_item_open")
    return next(leaves, 0)


def _is_open(leaf: "Token", source: list[str]) -> bool:
    """Whether text that follows the source may belong to this block."""
    lines = lines_of(leaf)
    if lines.stop < len(source) - (not source[-1]):
        return False
    if leaf.type == "fence":
        return len(lines) - 1 == len(leaf.content.removesuffix("\n").split("\n") if leaf.content else ())
    return leaf.type in ("paragraph_open", "table_open", "code_block") or (leaf.type in LEAVES and bool(source[-1]))


def _may_be_header(content: str, source: list[str]) -> bool:
    last = content.rpartition("\n")[2].lstrip()
    return not source[-1] and last.startswith("|") and len(last) < LONGEST_WAIT


def _without(text: str, ending: str) -> str:
    """The source without this end of a block's content, which lacks the quote marks and indents."""
    lines = text.rstrip().rsplit("\n", ending.count("\n") + 1)
    *before, line = lines[: len(lines) - ending.count("\n")]
    line = line[: max(0, line.rfind(ending.partition("\n")[0].strip()))]
    return "\n".join([*before, "" if is_undecided(line) else line])


def _stand_ins(tokens: list["Token"], source: list[str], end: int) -> dict[int, str]:
    """By source line, an empty heading in each container that is open after the last block before line `end`."""
    stack: list[int] = []
    around: list[int] = []
    for token in tokens:
        if token.map and token.map[0] >= end:
            break
        if token.type in ("list_item_open", "blockquote_open"):
            around = stack = [*stack, lines_of(token).start]
        elif token.type in ("list_item_close", "blockquote_close"):
            stack = stack[:-1]
        elif token.type in LEAVES:
            around = stack
    starts = {number: _start_of(source[number], _CONTAINERS) for number in around}
    return {number: start + ("#" if start[-1:].isspace() else " #") for number, start in starts.items()}


def _blank(source: list[str], number: int) -> dict[int, str]:
    """A blank line is its own stand-in."""
    return {} if source[number].strip(" \t>") else {number: source[number][:_SHORT_LINE]}


def _start_of(line: str, pattern: re.Pattern[str]) -> str:
    match = pattern.match(line, 0, _SHORT_LINE)
    return match[0] if match else ""
