"""The words by which text is indexed and a question is searched."""

import re

_ADDRESS = re.compile(r" <https?://\S*>")
_COMPOUND = re.compile(r"\b(?=\w{0,60}?(?:[a-z][A-Z]|[A-Z0-9][A-Z][a-z]{2}))[A-Za-z0-9]+")
_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_WORD = re.compile(r"[^\W_]+")

STOP = frozenset(
    """a an the is are was were be been am do does did i we you it its of to in on for with and or what which who how when where why can could should would my our your this that these those there at by from as s t me if""".split()
)


def without_addresses(text: str) -> str:
    return _ADDRESS.sub("", text)


def searchable(text: str) -> str:
    """The text with `KubePodCrashLooping` also as four words, and scripts without spaces as pairs of characters."""
    text = _COMPOUND.sub(lambda word: f"{word[0]} {_JOINT.sub(' ', word[0])}", without_addresses(text))
    return text if text.isascii() else _UNSPACED.sub(_pairs, text)


def _pairs(run: re.Match[str]) -> str:
    return f" {' '.join(run[0][at : at + 2] for at in range(max(len(run[0]) - 1, 1)))} "


def terms(question: str) -> list[str]:
    return [word for word in dict.fromkeys(_WORD.findall(searchable(question).lower())) if word not in STOP][:32]
