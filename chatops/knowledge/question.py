"""What a question is about, and whether it leans on the one before."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from .words import parts, split, stems


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_GRAMMAR = _set("""
    a an the this that these those there here i me my mine we us our you your he him his she her it its they them their
    am is are was were be been being do does did doing have has had having can could shall should will would may might
    must s t d m ll re ve don doesn didn isn aren wasn won what whats which who whom whose how when where why
    of to in on at by for from with as into about and or but if so then than also too very just any some such
""")
_COURTESY = _set("""
    hi hello hey hiya howdy yo bye goodbye morning afternoon evening please pls thanks thank thx ty cheers sorry welcome
    ok okay yes yeah yep nope sure cool great nice awesome perfect lol haha hmm oh wow
""")
# These help to rank, but any text may have them, so they do not show that a document is about the question.
_EVERYDAY = frozenset(
    map(
        stems,
        _set("""
    no not all each every both other another more most much many few lot one two only own same again still now ever
    always never already really actually maybe else next first last before after up down out off over back away around
    good bad best better new old long right wrong well fine today tomorrow yesterday tonight day night week year time
    thing something anything nothing everything someone somebody anyone anybody everyone people way kind idea name
    question answer problem issue detail step example get got give gave go went come came make made take took put keep
    let say said tell told ask know knew think thought see saw look find found show explain describe mean want need like
    try use work help fix handle deal happen seem sound write wrote written read start done follow supposed
"""),
    )
)
_PRONOUNS = _set("it its that this them they their those these one same")
_OPENERS = ("and ", "but ", "so ", "then ", "also ", "what about ", "how about ", "what if ")
_ASKING = _set("what which who how when where why more explain next continue")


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
        return not self.telling and not (words & _ASKING or ("?" in self.text and not words & _COURTESY))

    @property
    def refers_back(self) -> bool:
        """It has a pronoun, with too little before it to be what the pronoun stands for."""
        subject = 0
        for word in self.words:
            if word.lower() in _PRONOUNS:
                return subject < 2 and len(self.telling) < 6
            subject += len(parts(word)) * (_is_term(word) and is_telling(word))
        return False

    @property
    def leans(self) -> bool:
        """Its wording shows that it goes on from an earlier question."""
        opening = " ".join(word.lower() for word in self.words[:5] if word.lower() not in _COURTESY) + " "
        return self.refers_back or (opening.startswith(_OPENERS) and len(self.telling) < 4)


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
    return stems(word) not in _EVERYDAY and not (word.isdigit() and len(word) < 3)


def _is_term(word: str) -> bool:
    return (lower := word.lower()) not in _GRAMMAR and lower not in _COURTESY
