"""What a question is about, and whether it leans on the one before."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from .english import ASKING, COURTESY, EVERYDAY, GRAMMAR, OPENERS, PRONOUNS
from .words import parts, split, stems


@dataclass(frozen=True)
class Question:
    text: str

    @cached_property
    def words(self) -> list[str]:
        return split(self.text)

    @cached_property
    def terms(self) -> list[str]:
        """The words worth searching for, each once."""
        return list({stems(word): word for word in self.words if _is_term(word)}.values())

    @cached_property
    def telling(self) -> list[str]:
        return [word for word in self.terms if is_telling(word)]

    @cached_property
    def pairs(self) -> list[str]:
        """The stems of terms that stand side by side."""
        neighbours = (pair for pair in pairwise(self.words[:40]) if all(map(_is_term, pair)))
        return list(dict.fromkeys(f"{stems(a).split()[-1]} {stems(b).split()[0]}" for a, b in neighbours))[:12]

    def names(self, title: str) -> bool:
        """Whether it holds the whole title, however that is spaced or capitalised."""
        return "".join(split(title)).casefold() in self._runs

    @cached_property
    def _runs(self) -> set[str]:
        words = [word.casefold() for word in self.words]
        spans = ((start, start + length) for start in range(len(words)) for length in range(1, 10))
        return {"".join(words[start:end]) for start, end in spans if start < 200 or end == start + 1}

    @property
    def is_chatter(self) -> bool:
        """As in "thanks, that worked!", which has no subject and asks for nothing."""
        words = {word.lower() for word in self.words}
        return not self.telling and not (words & ASKING or ("?" in self.text and not words & COURTESY))

    @property
    def refers_back(self) -> bool:
        """It has a pronoun, with too little before it to be what the pronoun stands for."""
        subject = 0
        for word in self.words:
            if word.lower() in PRONOUNS:
                return subject < 2 and len(self.telling) < 6
            subject += len(parts(word)) * (_is_term(word) and is_telling(word))
        return False

    @property
    def leans(self) -> bool:
        """Its wording shows that it goes on from an earlier question."""
        opening = " ".join(word.lower() for word in self.words[:5] if word.lower() not in COURTESY) + " "
        return self.refers_back or (opening.startswith(OPENERS) and len(self.telling) < 4)


def subject_of(earlier: Sequence[str]) -> Question:
    """The latest question that stands alone, with the follow-ups since."""
    texts: list[str] = []
    for question in (Question(text[:1000]) for text in reversed(earlier[-6:])):
        if question.telling:
            texts.insert(0, question.text)
            if not question.leans and sum(len(parts(word)) for word in question.telling) > 1:
                break
    return Question(" ".join(texts))


def is_telling(word: str) -> bool:
    return stems(word) not in EVERYDAY and not (word.isdigit() and len(word) < 3)


def _is_term(word: str) -> bool:
    return (lower := word.lower()) not in GRAMMAR and lower not in COURTESY
