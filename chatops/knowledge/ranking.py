"""Scores candidate passages, and decides whether any is relevant at all."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import log10

from ..core.bm25 import term_frequency_score
from .passages import Passage

# What each signal counts for, beside the BM25 scores of the passage and of its whole document.
_PAIR_WEIGHT = 0.2
_SENTENCE_WEIGHT = 0.4
_TITLE_MENTION_WEIGHT = 0.3
_SIMILARITY_WEIGHT = 0.6

_SYNONYM_WEIGHT = 0.5
"""Beside the question's own word."""
_LABEL_WEIGHT = 2
"""A word in the title, path, tags or headings, beside one in the text."""
_SATURATION = 0.6
"""BM25's k1. It is low because, in a short passage, a further word of the question says more than a repeated one."""
_SAME_DOCUMENT_DECAY = 0.93
"""Applied once for each better passage of its document, so that one long document does not crowd out the others."""
_TERMS_FOR_FULL_COVERAGE = 6
_RARE_IDENTIFIER_PASSAGES = 20


@dataclass(frozen=True)
class Term:
    """A word or phrase that is searched for."""

    stems: str
    """One or several, with a space on both sides."""
    passage_count: int
    """How many passages hold it, or a synonym."""
    weight: float
    is_topic: bool = False
    is_identifier: bool = False
    """Such as an alert's name or an error's number, which nobody types by chance."""
    synonyms: tuple[str, ...] = ()

    def count_in(self, stems: str) -> float:
        count: float = stems.count(self.stems)
        for synonym in self.synonyms:
            count += _SYNONYM_WEIGHT * stems.count(synonym)
        return count

    def is_in(self, stems: str) -> bool:
        if self.stems in stems:
            return True
        return bool(self.synonyms) and any(synonym in stems for synonym in self.synonyms)


@dataclass
class Candidate:
    id: int
    file_id: int
    passage: Passage
    name_stems: str
    """Of its document's title, path and tags."""
    heading_stems: str
    text_stems: str
    """A line for each sentence."""
    relative_length: float
    """1 for an average passage."""
    title_is_mentioned: bool
    """The question holds its document's title or file name."""
    document_score: float = 0
    """BM25 over its whole document."""
    similarity: float | None = None
    """Its embedding's cosine with the question's, if it has one."""
    score: float = 0

    @property
    def label_stems(self) -> str:
        return self.name_stems + self.heading_stems

    @property
    def all_stems(self) -> str:
        return self.name_stems + self.heading_stems + self.text_stems


def topic_terms(terms: Sequence[Term]) -> list[Term]:
    return [term for term in terms if term.is_topic]


def rank(candidates: list[Candidate], terms: Sequence[Term], pairs: Sequence[Term]) -> list[Candidate]:
    """Best first, without those that have less than half the best one's score."""
    for candidate in candidates:
        candidate.score = _keyword_score(candidate, terms, pairs)
    _add_similarity_scores(candidates)
    ranked = _best_first(candidates)
    kept = [candidate for candidate in ranked if candidate.score > ranked[0].score / 2]
    better_passages = Counter[str]()
    for candidate in kept:
        candidate.score *= _SAME_DOCUMENT_DECAY ** better_passages[candidate.passage.path]
        better_passages[candidate.passage.path] += 1
    return _best_first(kept)


def _best_first(candidates: list[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.score)


def _keyword_score(candidate: Candidate, terms: Sequence[Term], pairs: Sequence[Term]) -> float:
    stems = candidate.all_stems
    found = [term for term in terms if term.is_in(stems)]
    found_pairs = [pair for pair in pairs if pair.is_in(stems)]
    score = _bm25(candidate, found) + candidate.document_score
    score += _PAIR_WEIGHT * _bm25(candidate, found_pairs)
    score += _SENTENCE_WEIGHT * _best_sentence_score(candidate, found)
    if candidate.title_is_mentioned:
        score *= 1 + _TITLE_MENTION_WEIGHT * coverage(terms, candidate.name_stems) ** 2
    return score


def _bm25(candidate: Candidate, terms: Sequence[Term]) -> float:
    labels = candidate.label_stems
    score = 0.0
    for term in terms:
        count = _LABEL_WEIGHT * term.count_in(labels) + term.count_in(candidate.text_stems)
        score += term.weight * term_frequency_score(count, candidate.relative_length, _SATURATION)
    return score


def _best_sentence_score(candidate: Candidate, found: Sequence[Term]) -> float:
    """An answer tends to be one sentence with most of the question's words, under headings that have the rest."""
    labels = candidate.label_stems
    sentences = candidate.text_stems.split("\n")
    label_weight = 0.0
    sentence_weights = [0.0] * len(sentences)
    for term in found:
        if term.is_in(labels):
            label_weight += term.weight
            continue
        for number, sentence in enumerate(sentences):
            if term.is_in(sentence):
                sentence_weights[number] += term.weight
    return label_weight + max(sentence_weights)


def _add_similarity_scores(candidates: list[Candidate]) -> None:
    """Cosines are scaled by the best keyword score, so that the two count alike for every question."""
    similarities = [candidate.similarity for candidate in candidates if candidate.similarity is not None]
    if not similarities:
        return
    best_similarity = max(similarities)
    best_score = max(candidate.score for candidate in candidates) or 1
    for candidate in candidates:
        similarity = candidate.similarity
        if similarity is None:  # Not embedded yet, so it is taken to be as near in meaning as it is in words.
            similarity = best_similarity * candidate.score / best_score
        candidate.score += _SIMILARITY_WEIGHT * best_score * similarity


def _weight_found(terms: Sequence[Term], stems: str) -> float:
    return sum(term.weight for term in terms if term.is_in(stems))


def coverage(terms: Sequence[Term], stems: str) -> float:
    """How much of the terms' weight the text holds, from 0 to 1. Of a long question, a few terms are enough."""
    weights = sorted((term.weight for term in terms), reverse=True)
    full_weight = sum(weights[:_TERMS_FOR_FULL_COVERAGE]) or 1
    return min(1, _weight_found(terms, stems) / full_weight)


def is_relevant(candidate: Candidate, terms: Sequence[Term], passage_count: int) -> bool:
    """The more passages there are, the more of a question one will match by chance, so the thresholds rise."""
    strictness = min(log10(passage_count) / 4, 1)  # 0 for one passage, 1 from 10,000 on
    close_similarity = 0.33 + 0.2 * strictness
    distant_similarity = 0.1 + 0.25 * strictness
    enough_coverage = 0.15 + 0.35 * strictness

    similarity = candidate.similarity
    if similarity is not None and similarity > close_similarity and len(terms) > 1:
        return True
    topics = topic_terms(terms)
    if not topics:
        labels_have_all = len(terms) > 1 and coverage(terms, candidate.label_stems) == 1
        return candidate.title_is_mentioned or labels_have_all

    stems = candidate.all_stems
    found = [term for term in topics if term.is_in(stems)]
    has_rare_identifier = any(term.is_identifier and term.passage_count <= _RARE_IDENTIFIER_PASSAGES for term in found)
    has_topic_in_name = any(term.is_in(candidate.name_stems) for term in found)
    if has_rare_identifier or has_most_topics(candidate, topics):
        return True
    if candidate.title_is_mentioned and has_topic_in_name:
        return True
    if similarity is not None and similarity < distant_similarity:
        return False
    if len(found) == 1 and not has_topic_in_name and strictness > 0.4:  # from 40 passages on, one word is chance
        return False
    return coverage(topics, stems) > enough_coverage


def has_most_topics(candidate: Candidate, topics: Sequence[Term]) -> bool:
    """All of them by weight, or most by count, so that one unusual word cannot outweigh the others."""
    stems = candidate.all_stems
    found_count = sum(term.is_in(stems) for term in topics)
    return found_count >= max(3, 0.7 * len(topics)) or coverage(topics, stems) == 1
