"""Turns text into the stems by which it is indexed and searched."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

from Stemmer import Stemmer  # type: ignore[import-not-found]

_ADDRESS = re.compile(r" <https?://[^\s<>]*>")
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_RUN = re.compile(f"[{_UNSPACED}]{{2,}}")
_ACCENT = re.compile("[\u0300-\u036f]")
_WORD = re.compile(r"[^\W_]{1,80}")
_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z])(?![A-Z]s$)")
_SENTENCE_END = re.compile(r"\n|[.?!] ")
_STEMMER = Stemmer("english", 0)


def without_addresses(text: str) -> str:
    return _ADDRESS.sub("", text)


def split(text: str) -> list[str]:
    """The words, without accents. A script that has no spaces gives each pair of characters."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
        text = _RUN.sub(lambda run: f" {' '.join(map(''.join, pairwise(run[0])))} ", text)
    return _WORD.findall(text)


@lru_cache(1 << 15)
def stems(word: str) -> str:
    """The word's stem. For a compound such as `KubePodCrashLooping`, those of its parts follow."""
    forms = [word, *pieces] if len(pieces := parts(word)) > 1 else pieces
    return " ".join(_STEMMER.stemWords([form.casefold() for form in forms]))


def parts(word: str) -> list[str]:
    return _JOINT.split(word)


def searchable(text: str) -> str:
    """A line of stems for each sentence, with a space on both sides of every stem."""
    sentences = _SENTENCE_END.split(without_addresses(text))
    return "\n".join(f" {' '.join(map(stems, split(sentence)))} " for sentence in sentences)
