"""Ranks tools by how well they match a text, so that a model is offered a few out of hundreds."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import regex
from Stemmer import Stemmer  # type: ignore[import-not-found]

if TYPE_CHECKING:
    from .tool import Tool

# A word says most in the name, then in the description, and least in a parameter. Each field is scored apart:
# "namespace" may be a parameter of every tool and still be rare in a name.
FIELD_WEIGHTS = (1.5, 1.0, 0.5)
SATURATION = 1.2
LENGTH_PENALTY = 0.75
MOST_WORDS = 32
"""Only the rarest words of a long text count, so that a pasted log does not drown the question."""

# Splits snake_case, camelCase and HTTPServer. Scripts without spaces go character by character.
_WORD = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|\p{Lu}+s?(?!\p{Ll})|\p{Lu}?\p{Ll}+|[\p{Lo}\p{M}]+|\d+"
)
_FILLER = frozenset(
    regex.split(
        " ",
        "a an and any are as at be by can could do does for from has have how i if in is it its me my of on or our "
        "please s that the their there this to us was we were what when which will with would you your",
    )
)


class ToolIndex:
    def __init__(self, tools: Iterable["Tool"]) -> None:
        # Sorted, so that ties fall the same way whatever order the tools were loaded in.
        self._tools = sorted(tools, key=lambda tool: tool.name)
        self._stemmer = Stemmer("english")
        scores: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        fields = zip(*(map(self._stems, _fields(tool)) for tool in self._tools), strict=True)
        for weight, field in zip(FIELD_WEIGHTS, fields, strict=False):
            for stem, position, score in _bm25(field):
                scores[stem][position] += weight * score
        self._scores = dict(scores)

    def rank(self, text: str) -> list["Tool"]:
        """The tools that share a word with the text, best first."""
        known = sorted(self._scores.keys() & self._stems(" ".join(set(text.split()))))
        totals = [0.0] * len(self._tools)
        for stem in heapq.nsmallest(MOST_WORDS, known, key=lambda stem: len(self._scores[stem])):
            for position, score in self._scores[stem].items():
                totals[position] += score
        matching = [position for position, total in enumerate(totals) if total]
        return [self._tools[position] for position in sorted(matching, key=totals.__getitem__, reverse=True)]

    def _stems(self, text: str) -> list[str]:
        words = [word for word in map(str.lower, _WORD.findall(text)) if word not in _FILLER]
        return list(self._stemmer.stemWords(words))


def _bm25(texts: Sequence[list[str]]) -> Iterator[tuple[str, int, float]]:
    """What each stem is worth in each text that has it."""
    usual_length = sum(map(len, texts)) / len(texts) or 1
    holders = Counter(stem for stems in texts for stem in set(stems))
    rarity = {stem: math.log((len(texts) + 1) / (count + 0.5)) for stem, count in holders.items()}
    for position, stems in enumerate(texts):
        damping = SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * len(stems) / usual_length)
        for stem, count in Counter(stems).items():
            yield stem, position, rarity[stem] * count / (count + damping)


def _fields(tool: "Tool") -> tuple[str, str, str]:
    schema = tool.schema
    return schema["name"], schema["description"] or "", " ".join(_parameter_texts(schema["parameters"]))


def _parameter_texts(parameters: Mapping[str, Any]) -> Iterator[str]:
    for name, parameter in parameters.get("properties", {}).items():
        yield name
        if isinstance(parameter, Mapping):
            yield parameter.get("description") or ""
            yield from map(str, parameter.get("enum", ()))
