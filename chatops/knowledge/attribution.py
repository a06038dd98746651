"""Tells which of the documents that a model was given its answer has used."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import filterfalse
from pathlib import PurePosixPath

from ..core.conversation import Citation
from .english import COURTESY_WORDS, EVERYDAY_STEMS, STOP_WORDS
from .words import split, stems

_SENTENCE_END = re.compile(r"\n|(?<=[.?!;])\s|[。？！]")
_CITING = re.compile(
    r"(?i)\b(?:runbooks?|playbooks?|docs?|documents?|documentation|guides?|pages?|notes?|polic(?:y|ies)|postmortems?"
    r"|sources?|according to|per|see|says?|based on|described in)\b"
)
_DISMISSING = re.compile(
    r"(?i)(?:\bnot|n['\u2019]t) (?:\w+ )?(?:cover|mention|apply|say|address|relevant|related|use)\b"
    r"|\b(?:says?|has|have|found) nothing\b|\bunrelated\b|\birrelevant\b"
)
# A name or a figure that nobody would guess, as in "payments-db", "/var/log/app", "#team-atlas", "10.0.3.7" or "5432".
_IDENTIFIER = re.compile(r"[#@]?[^\W_]+(?:[-_./:@][^\W_]+)*")
_SIGN_OF_IDENTIFIER = re.compile(r"^[#@]|_|[/@].*[/.]|\d.*[-.:].*[-.:]|[^\W\d]-?\d|^\d{4}")
_ABOUT_ITSELF = re.compile(r"(?i)\W*(?:\w+, )?I\b(?!['\u2019]d| would| suggest| recommend)")
_ENUMERATOR = re.compile(r"(?m)^\s*\d+[.)]\s")
_WINDOW = 30
"""So many terms in a row of a passage are taken to be about one thing."""
_LEAST_SHARE = 0.5
"""Of a sentence's own terms, so many must stand together in a passage."""
_LEAST_SHARE_OF_ANSWER = 0.4
_LEAST_TERMS = 3


@dataclass(frozen=True)
class _Claim:
    """A sentence of the answer, less what the model knew from elsewhere."""

    terms: frozenset[str]
    identifiers: frozenset[str]
    phrases: frozenset[tuple[str, ...]]
    least_terms: int


def sources_used(answer: str, sources: Sequence[Citation], question: str = "", results: str = "") -> list[Citation]:
    """Those that the answer names, and as few others as account for its facts and words, in their given order.

    What also stands in the `question` or in tools' `results` is no sign of a document.
    """
    if not sources:
        return []
    sentences = [sentence for sentence in _SENTENCE_END.split(_ENUMERATOR.sub("", answer)) if sentence.strip()]
    sentences = [sentence for sentence in sentences if not _dismisses(sentence, sources)]
    chosen = _named(sentences, sources, question + "\n" + results)
    claims = _claims(sentences, question, results)
    support = {source: _support(claims, source.passage) for source in sources}
    unexplained = set(range(len(claims)))
    best = [max(support[source][number] for source in sources) for number in range(len(claims))]

    def explained_by(source: Citation) -> set[int]:
        """Documents on one subject share much, so one that is chosen need only come near the best."""
        return {number for number in unexplained if support[source][number] >= 0.7 * best[number] > 0}

    def further_support(source: Citation) -> int:
        return sum(support[source][number] for number in explained_by(source))

    for source in chosen:
        unexplained -= explained_by(source)
    while True:  # a greedy set cover
        source = max(sources, key=further_support)
        explained = explained_by(source)
        if not explained:
            break
        unexplained -= explained
        chosen.add(source)
    return [source for source in sources if source in chosen] or _by_vocabulary(claims, sources)


def _dismisses(sentence: str, sources: Sequence[Citation]) -> bool:
    """As in "The disk runbook does not cover this"."""
    is_about_documents = _CITING.search(sentence) or any(source.path in sentence for source in sources)
    return bool(is_about_documents and _DISMISSING.search(sentence))


def _named(sentences: Sequence[str], sources: Sequence[Citation], known: str) -> set[Citation]:
    """A title is often just the subject, such as an alert's name, so it counts only where it reads as a reference."""
    names = [(name, source) for source in sources for name in _names(source) if name]
    names.sort(key=lambda entry: -len(entry[0]))  # so that "Disk full" is not found within "Disk full on Postgres"
    whole_answer = "\n".join(sentences).casefold()
    names = [(name, source) for name, source in names if name.casefold() in whole_answer]
    known = known.casefold()
    named = set()
    for sentence in sentences:
        rest = sentence
        for name, source in names:
            pattern = rf"(?i)(?<![\w-]){re.escape(name)}(?![\w-])"
            if name.casefold() not in rest.casefold() or not re.search(pattern, rest):
                continue
            is_address = name in (source.path, source.url, PurePosixPath(source.path).name)
            is_set_off = re.search(rf"(?i)[\[(\"\u201c]{re.escape(name)}[\])\"\u201d]", rest)
            is_verbatim_title = name in rest and " " in name and not name.islower() and name.casefold() not in known
            if is_address or is_set_off or is_verbatim_title or _CITING.search(sentence):
                named.add(source)
                rest = re.sub(pattern, " ", rest)
    return named


def _names(source: Citation) -> list[str]:
    path = PurePosixPath(source.path)
    return [source.url, source.path, path.name, source.title, path.stem]


def _claims(sentences: Sequence[str], question: str, results: str) -> list[_Claim]:
    known_text = f"{question}\n{results}"
    known = _terms(known_text)
    known_phrases = _phrases(known)
    known_identifiers = _identifiers(known_text)
    terms_of = {sentence: _terms(sentence) for sentence in sentences}
    stated = {term for sentence in filter(_is_statement, sentences) for term in terms_of[sentence]} - EVERYDAY_STEMS
    own_terms = stated.difference(known)
    least_terms = min(_LEAST_TERMS, len(own_terms))  # the whole answer may be "Atlas does."
    if not own_terms:  # it says yes or no in the question's words
        own_terms = set() if results else stated
        least_terms = _LEAST_TERMS
    claims = []
    for sentence in sentences:
        terms = terms_of[sentence]
        claim = _Claim(
            terms=frozenset(own_terms.intersection(terms) if _is_statement(sentence) else ()),
            identifiers=frozenset(_identifiers(sentence) - known_identifiers),
            phrases=frozenset(_phrases(terms) - known_phrases),
            least_terms=least_terms,
        )
        claims.append(claim)
    return claims


def _is_statement(sentence: str) -> bool:
    """A question back, or what the bot says of its own doings, shares words with a document only by chance."""
    return not (sentence.rstrip().endswith("?") or _ABOUT_ITSELF.match(sentence))


def _by_vocabulary(claims: Sequence[_Claim], sources: Sequence[Citation]) -> list[Citation]:
    """The one document, if any, whose words are spread all over an answer that retells it loosely."""
    own_terms = {term for claim in claims for term in claim.terms}
    shared = {source: len(own_terms.intersection(_terms(source.passage))) for source in sources}
    closest = max(sources, key=shared.__getitem__)
    return [closest] if shared[closest] >= max(_LEAST_TERMS + 1, _LEAST_SHARE_OF_ANSWER * len(own_terms)) else []


def _support(claims: Sequence[_Claim], passage: str) -> list[int]:
    """For each claim, how much of it the passage has. It is 0 where that could be chance."""
    terms = _terms(passage)
    windows = [set(terms[start : start + _WINDOW]) for start in range(0, len(terms), _WINDOW // 3)]
    phrases = _phrases(terms)
    identifiers = _identifiers(passage)
    scores = []
    for claim in claims:
        together = max((len(claim.terms & window) for window in windows), default=0)
        copied = len(claim.identifiers & identifiers) + len(claim.phrases & phrases)
        is_restated = together >= max(claim.least_terms, _LEAST_SHARE * len(claim.terms))
        scores.append(together + copied if is_restated or copied else 0)
    return scores


def _terms(text: str) -> list[str]:
    return list(filter(None, map(_term, split(text))))


@lru_cache(maxsize=2**13)
def _term(word: str) -> str:
    """Its stem, or "" if it says nothing."""
    if word.lower() in STOP_WORDS or word.lower() in COURTESY_WORDS:
        return ""
    return stems(word).partition(" ")[0]


def _phrases(terms: Sequence[str]) -> set[tuple[str, ...]]:
    """Each four terms in a row."""
    return set(zip(terms, terms[1:], terms[2:], terms[3:], strict=False))


def _identifiers(text: str) -> set[str]:
    words = filterfalse(str.isalpha, _IDENTIFIER.findall(text.casefold()))
    return {word for word in words if 3 < len(word) < 200 and _SIGN_OF_IDENTIFIER.search(word)}
