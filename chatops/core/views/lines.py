"""A log as lines: their times, and which of them say the same."""

import re
from collections.abc import Iterator, Sequence

_LONGEST_PIECE = 600
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]{0,40}[ -/]?[@-~]|\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)|\(?[@-~]?)")
_ESCAPED_COLOUR_CODES = [
    re.compile(escape + r"\[[\d;]{0,40}[mK]") for escape in (r"\^\[", r"\\(?:u001[bB]|x1[bB]|033)", "#033")
]
"""As CI runners, JSON and syslog write it."""
_CLOCK = r"\d\d:\d\d:\d\d"
_DATE = r"\d{4}[-/]\d\d[-/]\d\d[T ]|[A-Z][a-z]{2} [ \d]?\d |\d\d/[A-Z][a-z]{2}/\d{4}:"
_TIME = re.compile(rf"(?:{_DATE})?{_CLOCK}|(?<=\":) ?1\d{{9}}(?:\d{{3}})?\b")
_TIME_AND_FRACTION = re.compile(rf"(?:{_TIME.pattern})(?:[.,]\d+)?")
_PART_OF_TIME = re.compile(r":(?:\d\d:| ?1\d{9})")
_LEADING_TIME = re.compile(
    r"(?:[^\t]{1,100}+\t[^\t]{1,100}+\t\ufeff?(?=\d{4}-))?"  # `gh run view --log` names the job and the step first
    rf"(\[)?(?:{_DATE})?({_CLOCK})(?:[.,]\d{{1,9}})?(?:Z|[+-]\d\d:?\d\d)?(?(1)\])(?: |$)"
)
_STATUS_OR_ERROR_CODE = (
    r"[a-zA-Z]*?(?:[sS]tatus|STATUS|[cC]ode|[eE]xit|signal|errno|level)\W{0,3}\d{1,5}\b|HTTP/[\d.]{1,3}\"? \d{3}"
    r"|\b[A-Z]{1,4}\d{3,5}(?=[\]:])|^[IWEF](?=\d{4} )|\b0(?= (?:fail|err)|/)|(?<= )50[0234](?= )"
)
_NUMBER_OR_ID = re.compile(
    r"(?<![a-zA-Z])(?=\d|[a-zA-Z]++\W{0,3}+\d)"  # this rules out most places at once
    rf"(?:({_STATUS_OR_ERROR_CODE})|\b[\da-f]{{8}}(?:-[\da-f]{{4,12}}){{4}}|[a-zA-Z]*+\d[a-zA-Z\d]*+)"
)
_TOKEN_WITH_DIGIT = re.compile(r"(?<![^\s\"',=])[^\s\"',=\d]*+\d[^\s\"',=]*+")
_QUOTED_OR_PATH = re.compile(r"""(?<![:=\w])(?:"[^"]*"(?!:)|'[^']*'|`[^`]*`)|(?<!\S)[^\s/"]*+/[^\s"]*+|(?<==)[^\s"]+""")

_COMPOUND_NAME = re.compile(r"(?<!\w)[^\W_]++_\w++")
_OPENING_WORDS = 3


def without_colours(text: str) -> str:
    """It has as many lines as before."""
    text = text.removeprefix("\ufeff")
    for code in (_TERMINAL_CODE, *_ESCAPED_COLOUR_CODES):
        text = code.sub("", text)
    return text.replace("\r\n", "\n").replace("\r", " ") if "\r" in text else text


def lower_case(line: str) -> str:
    """Of the same length, so that offsets hold. Only "İ" would grow."""
    return line.replace("İ", "i").lower()


def from_both_ends(count: int) -> Iterator[int]:
    """The positions of that many items: the last, the first, the last but one, and so on."""
    return (step // 2 if step % 2 else count - 1 - step // 2 for step in range(count))


def without_times(line: str) -> str:
    return _TIME_AND_FRACTION.sub("", line) if _PART_OF_TIME.search(line) else line


def pattern_of(line: str) -> str:
    """Lines that differ only in numbers and ids are repeats. Status and error codes tell them apart."""
    return _NUMBER_OR_ID.sub(lambda found: found[1] or "#", line.strip())


def shape_of(line: str) -> str:
    """Coarser than the pattern: without any word, name or path that has a digit in it."""
    return " ".join(_TOKEN_WITH_DIGIT.sub("#", line).split())


def shapes_of(lines: Sequence[str]) -> list[str]:
    """The shape of each. Lines that differ only in hexadecimal digits share one, which is computed once."""
    keys = [line.encode(errors="replace").translate(None, b"0123456789abcdef") for line in lines]
    line_by_key = dict(zip(keys, lines, strict=True))
    shape_by_key = {key: shape_of(line) for key, line in line_by_key.items()}
    return [shape_by_key[key] for key in keys]


def family_of(line: str) -> str:
    """Coarser still: the same message about another file, name or value."""
    return shape_of(_COMPOUND_NAME.sub("#", _QUOTED_OR_PATH.sub("#", line)))


def opening_of(family: str) -> str:
    """Coarsest: how the line begins, which tells who wrote it, such as one logger or one compiler."""
    return " ".join(family.split()[:_OPENING_WORDS])


class Lines:
    """A long line counts as several pieces, so that any part of it can be shown. Positions are those of pieces."""

    def __init__(self, text: str) -> None:
        self.pieces: list[str] = []
        self.numbers: list[int] = []
        """The line that each piece is of, from 1."""
        self._continuing: set[int] = set()
        for number, line in enumerate(text.removesuffix("\n").split("\n"), 1):
            if len(line) <= _LONGEST_PIECE:
                self.pieces.append(line)
                self.numbers.append(number)
            else:
                pieces = list(_cut(line))
                self._continuing.update(range(len(self) + 1, len(self) + len(pieces)))
                self.pieces += pieces
                self.numbers += [number] * len(pieces)
        self._messages: dict[int, str] = {}
        self._clocks: dict[int, str] = {}

    def __len__(self) -> int:
        return len(self.pieces)

    def continues(self, position: int) -> bool:
        """Whether it is a further piece of the line before it."""
        return position in self._continuing

    def message(self, position: int) -> str:
        """Without its leading time."""
        if position not in self._messages:
            self._split(position)
        return self._messages[position]

    def leading_clock(self, position: int) -> str:
        """Such as "14:02:11", if the line begins with a time."""
        if position not in self._clocks:
            self._split(position)
        return self._clocks[position]

    def time(self, position: int) -> str:
        """The first that the line names, as it is written there."""
        time = _TIME.search(self.pieces[position])
        return time[0].strip() if time else ""

    def _split(self, position: int) -> None:
        piece = self.pieces[position]
        time = None if position in self._continuing else _LEADING_TIME.match(piece)
        self._messages[position] = piece[time.end() :] if time else piece
        self._clocks[position] = time[2] if time else ""


def _cut(line: str) -> Iterator[str]:
    """After a space or a comma, where there is one."""
    start = 0
    while len(line) - start > _LONGEST_PIECE:
        latest = start + _LONGEST_PIECE
        earliest = latest - _LONGEST_PIECE // 4
        end = max(line.rfind(" ", earliest, latest), line.rfind(",", earliest, latest)) + 1 or latest
        yield line[start:end]
        start = end
    yield line[start:]
