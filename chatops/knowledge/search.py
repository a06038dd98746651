"""Finds a question's passages in the index: SQLite and the vectors give candidates, which are then ranked."""

import json
import sqlite3
from collections.abc import Callable, Collection, Sequence
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from ..core.bm25 import idf
from . import index
from .english import SYNONYMS
from .index import JSON_LIST, any_of
from .passages import Passage
from .question import Question, is_topic_word, subject_of
from .ranking import Candidate, Term, coverage, has_most_topics, is_relevant, rank, topic_terms
from .words import compound_parts, stems

if TYPE_CHECKING:
    from .vectors import Vectors

_FEW_PASSAGES = 100
"""With fewer, a question is embedded only if keyword search does not suffice."""
_KEYWORD_CANDIDATES = 150
_EMBEDDING_CANDIDATES = 30
_JUDGED_FOR_RELEVANCE = 10
_MAX_TERMS = 24
_EARLIER_WEIGHT = 0.8
"""What a word of an earlier question counts for, beside a word of this one."""


class Search:
    """One search, in one view of the index."""

    def __init__(
        self, db: sqlite3.Connection, load_vectors: Callable[[], "Vectors | None"], hidden_files: Collection[int]
    ) -> None:
        state = index.state(db)
        if state.passage_count is None:
            raise sqlite3.DatabaseError("the folder has not been read yet")
        self._db = db
        self._load_vectors = load_vectors
        self._hidden_files = hidden_files
        self._passage_count = state.passage_count
        self._average_length = state.average_length
        self._vectors: Vectors | None = None
        """Loaded by `_find_alone`, if the question needs them. A follow-up then uses the same."""

    def find(self, query: str, earlier: Sequence[str]) -> list[Passage]:
        if not self._passage_count:
            return []
        question = Question(query)
        terms = self._terms(question)
        found = self._find_alone(question, terms)
        if earlier and _may_be_follow_up(question, terms, found):
            found = self._find_as_follow_up(question, terms, subject_of(earlier)) or found
        return [candidate.passage for candidate in found]

    def _find_alone(self, question: Question, terms: list[Term]) -> list[Candidate]:
        candidates = self._by_keywords(question, terms)
        if self._passage_count >= _FEW_PASSAGES or not _keywords_suffice(candidates, terms):
            self._vectors = self._load_vectors()
        found = self._ranked(candidates, question, terms)
        return found if self._any_is_relevant(found, terms) else []

    def _find_as_follow_up(self, question: Question, terms: list[Term], subject: Question) -> list[Candidate]:
        """The passages for the question together with its conversation's subject."""
        subject_terms = self._terms(subject, _EARLIER_WEIGHT)
        if not subject_terms:
            return []
        subject_stems = {term.stems for term in subject_terms}
        all_terms = subject_terms + [term for term in terms if term.stems not in subject_stems]
        joined = Question(f"{subject.text} {question.text}")
        found = self._ranked(self._by_keywords(joined, all_terms), joined, all_terms)
        if not self._any_is_relevant(found, subject_terms) and not self._any_is_relevant(found, all_terms):
            return []
        if question.is_worded_as_follow_up:
            return found
        # With no sign in its wording, it is a follow-up only if the subject's document has its topic words.
        best_path = found[0].passage.path
        document_stems = "".join(candidate.all_stems for candidate in found if candidate.passage.path == best_path)
        return found if all(term.is_in(document_stems) for term in topic_terms(terms)) else []

    def _any_is_relevant(self, found: list[Candidate], terms: list[Term]) -> bool:
        return any(is_relevant(candidate, terms, self._passage_count) for candidate in found[:_JUDGED_FOR_RELEVANCE])

    def _terms(self, question: Question, weight: float = 1) -> list[Term]:
        terms = [term for word in question.search_words for term in self._terms_for_word(word, weight)]
        if len(terms) <= _MAX_TERMS:
            return terms
        # So long a message is, as a rule, a question and then something pasted, of which only the best terms count.
        opening = terms[: _MAX_TERMS // 2]
        pasted = [term for term in terms[_MAX_TERMS // 2 :] if term.passage_count and term.is_topic]
        pasted.sort(key=_most_distinctive_first)
        return (opening + pasted)[:_MAX_TERMS]

    def _terms_for_word(self, word: str, weight: float) -> list[Term]:
        """A compound is searched whole or as a phrase, whichever the documents prefer; failing both, by its parts."""
        whole_stem, _, part_stems = stems(word).partition(" ")
        is_compound = bool(part_stems)
        is_identifier = len(word) > 3 and not word.isdigit() and (is_compound or not word.isalpha())
        is_topic = is_topic_word(word)
        whole = self._term(whole_stem, weight, is_topic, is_identifier)
        if not is_compound:
            return [whole]
        phrase = self._term(part_stems, weight, is_topic, is_identifier)
        if phrase.passage_count > whole.passage_count:
            return [phrase]
        if whole.passage_count:
            return [whole]
        return self._terms(Question(" ".join(compound_parts(word))), weight)

    def _term(self, phrase: str, weight: float = 1, is_topic: bool = False, is_identifier: bool = False) -> Term:
        synonyms = SYNONYMS.get(phrase, ())
        query = any_of([phrase, *synonyms])
        (passage_count,) = self._db.execute("SELECT count(*) FROM passage_words(?)", (query,)).fetchone()
        return Term(
            stems=f" {phrase} ",
            passage_count=passage_count,
            weight=weight * idf(max(passage_count, 1), self._passage_count),
            is_topic=is_topic,
            is_identifier=is_identifier,
            synonyms=tuple(f" {synonym} " for synonym in synonyms),
        )

    def _ranked(self, candidates: list[Candidate], question: Question, terms: list[Term]) -> list[Candidate]:
        """`candidates` are those by keywords. If there are vectors, the nearest passages join them."""
        if self._vectors and terms:
            similarities = self._vectors.compare(question.text)
            nearest = set(similarities.nearest(_EMBEDDING_CANDIDATES, self._hidden_files))
            further = nearest - {candidate.id for candidate in candidates}
            candidates = candidates + self._load_candidates(list(further), question)
            for candidate in candidates:
                candidate.similarity = similarities.of(candidate.id)
        if not candidates:
            return []
        document_scores = self._document_scores([candidate.file_id for candidate in candidates], terms)
        for candidate in candidates:
            candidate.document_score = document_scores.get(candidate.file_id, 0)
        pairs = [self._term(pair) for pair in question.pairs]
        return rank(candidates, terms, pairs)

    def _by_keywords(self, question: Question, terms: list[Term]) -> list[Candidate]:
        known = sorted((term for term in terms if term.passage_count), key=lambda term: term.passage_count)
        if not known:
            return []
        # Words that many passages have cost the most time, and change the candidates the least.
        rare = known[:3] + [term for term in known[3:] if term.passage_count < self._passage_count / 10]
        # With "+rowid", SQLite runs the full-text query once and filters its rows, rather than once for each id.
        rows = self._db.execute(
            "SELECT rowid FROM passage_words(?)"
            f" WHERE +rowid NOT IN (SELECT id FROM passages WHERE file IN {JSON_LIST})"
            " ORDER BY bm25(passage_words, 2, 2, 1) LIMIT ?",  # the weights of names, headings and text
            (_full_text_query(rare), json.dumps(list(self._hidden_files)), _KEYWORD_CANDIDATES),
        )
        return self._load_candidates([passage_id for (passage_id,) in rows], question)

    def _load_candidates(self, passage_ids: list[int], question: Question) -> list[Candidate]:
        if not passage_ids:
            return []
        rows = self._db.execute(
            "SELECT passages.id, file, path, title, text, url, names, heading_words, words"
            f" FROM passages JOIN files ON files.id = file WHERE passages.id IN {JSON_LIST}",
            (json.dumps(passage_ids),),
        ).fetchall()
        files = {file_id: (path, title) for _, file_id, path, title, *_ in rows}
        mentioned_files = {
            file_id
            for file_id, (path, title) in files.items()
            if question.mentions(title) or question.mentions(PurePosixPath(path).stem)
        }
        return [
            Candidate(
                passage_id,
                file_id,
                Passage(path, title, text, url),
                name_stems,
                heading_stems,
                text_stems,
                relative_length=len(text_stems) / self._average_length,
                title_is_mentioned=file_id in mentioned_files,
            )
            for passage_id, file_id, path, title, text, url, name_stems, heading_stems, text_stems in rows
        ]

    def _document_scores(self, file_ids: list[int], terms: list[Term]) -> dict[int, float]:
        rows = self._db.execute(
            "SELECT rowid, -bm25(file_words, 8, 3, 1)"  # FTS5 negates its scores
            f" FROM file_words(?) WHERE +rowid IN {JSON_LIST}",
            (_full_text_query(terms), json.dumps(file_ids)),
        )
        return dict(rows)


def _keywords_suffice(candidates: list[Candidate], terms: list[Term]) -> bool:
    """Among a few passages, embeddings add nothing once one of them has most of the question's topic words."""
    topics = topic_terms(terms)
    return not topics or any(has_most_topics(candidate, topics) for candidate in candidates)


def _may_be_follow_up(question: Question, terms: list[Term], found: list[Candidate]) -> bool:
    """`found` is what the question finds by itself."""
    topics = topic_terms(terms)
    is_unknown_subject = len(topics) > 1 and not any(term.passage_count for term in topics)
    if question.is_chatter or is_unknown_subject:
        return False
    topic_stem_count = sum(len(term.stems.split()) for term in topics)
    if question.refers_back and topic_stem_count < 2:
        return True
    # It has a new subject if one of the best passages has most of its topic words, and some in its document's name.
    for candidate in found[:3]:
        if coverage(topics, candidate.name_stems) > 0 and coverage(topics, candidate.all_stems) > 0.6:
            return False
    return question.is_worded_as_follow_up or len(topics) < 3


def _most_distinctive_first(term: Term) -> tuple[bool, bool, int]:
    """A sort key: identifiers, then words, then numbers, and within each the rarest first."""
    is_number = term.stems.strip().isdigit()
    return not term.is_identifier, is_number, term.passage_count


def _full_text_query(terms: list[Term]) -> str:
    return any_of(phrase for term in terms for phrase in (term.stems, *term.synonyms))
