"""Finds the places in a text where a secret may begin."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from ahocorasick_rs import BytesAhoCorasick, Implementation

from .matching import WORD_START, SecretForm

CUE_LENGTH = 5
_LONG_CUE_LENGTH = 10
_LONG_TEXT = 512

CueHit = tuple[int, Sequence[SecretForm] | None]
"""A position, and the forms to check there. None if the text ends within a cue."""


class CueIndex:
    """A cue is the first characters of a form's prefix. One search for all cues finds the places worth checking."""

    def __init__(self, forms: Iterable[SecretForm]) -> None:
        self._forms = list(forms)
        self._forms_by_cue: dict[str, list[SecretForm]] = {}
        self._pattern = re.compile(self._add_branches("", self._forms))
        """Also matches at the text's end, where that may be the first characters of a secret."""

    def find(self, text: str, start: int) -> list[CueHit]:
        """In order. A long text gets the faster Aho-Corasick, but for its end, where a cue may be incomplete."""
        hits: list[CueHit] = []
        if len(text) - start > _LONG_TEXT:
            end = len(text) - _LONG_CUE_LENGTH
            hits += self._long_cues.find(text, start, end)
            start = end
        while cue := self._pattern.search(text, start):
            hits.append((cue.start(), self._forms_by_cue.get(cue[0])))
            start = cue.start() + 1
        return hits

    @cached_property
    def _long_cues(self) -> "_LongCues":
        return _LongCues(self._forms)

    def _add_branches(self, start: str, forms: Sequence[SecretForm]) -> str:
        """The pattern for the rest of the cues that begin with `start`, as a trie."""
        if len(start) == CUE_LENGTH or any(form.prefix == start for form in forms):
            self._forms_by_cue[start] = list(forms)
            return ""
        forms_by_next = defaultdict(list)
        for form in forms:
            forms_by_next[form.prefix[len(start)]].append(form)
        branches = [
            re.escape(character) + self._add_branches(start + character, forms_by_next[character])
            for character in sorted(forms_by_next)
        ]
        secret_prefixes = [form for form in forms if start and not form.prefix_is_public]
        if not all(form.starts_word for form in secret_prefixes):
            branches.append(r"\Z")
        elif secret_prefixes:
            branches.append(rf"\Z(?<={WORD_START}.{{{len(start)}}})")
        return f"(?:{'|'.join(branches)})"


class _LongCues:
    """The same search by Aho-Corasick. Its cues are longer, so fewer hits need a check."""

    def __init__(self, forms: Iterable[SecretForm]) -> None:
        forms_by_cue = defaultdict(list)
        for form in forms:
            forms_by_cue[_as_bytes(form.prefix[:_LONG_CUE_LENGTH])].append(form)
        self._forms = list(forms_by_cue.values())
        self._automaton = BytesAhoCorasick(list(forms_by_cue), implementation=Implementation.DFA)

    def find(self, text: str, start: int, end: int) -> Iterator[CueHit]:
        matches = self._automaton.find_matches_as_indexes(_as_bytes(text[start:]), overlapping=True)
        for position, cue in sorted((start + offset, cue) for cue, offset, _ in matches):
            if position < end:
                yield position, self._forms[cue]


def _as_bytes(text: str) -> bytes:
    """One byte for each character, so that offsets are positions in the text."""
    return text.encode("latin-1", "replace")
