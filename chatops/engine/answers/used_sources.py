"""The sources under an answer."""

from collections.abc import Sequence
from dataclasses import replace

from ...core.conversation import Citation
from ...core.steps import run_sized
from ...core.text import shorten
from ...knowledge.attribution import sources_used
from ...knowledge.context import sources_in
from ...turn.calls import Call
from ...turn.turn import Turn

_LONGEST_QUESTION = 12_000
_LONGEST_ANSWER = 30_000
_LONGEST_RESULTS = 100_000
_STEP_SIZE_PER_CHARACTER = 10
"""Steps are sized by the time it takes to redact a character."""


def given_sources(turn: Turn, with_question: Sequence[Citation]) -> list[Citation]:
    """One for each document that came with the question or that the model looked up, with all that it got of it."""
    looked_up = [source for call in turn.calls if _is_search(call) for source in sources_in(call.result or "")]
    by_path: dict[str, Citation] = {}
    for source in (*with_question, *looked_up):
        first = by_path.setdefault(source.path, source)
        if source.passage not in first.passage:
            by_path[source.path] = replace(first, passage=f"{first.passage}\n\n{source.passage}")
    return list(by_path.values())


async def used_sources(turn: Turn, given: Sequence[Citation]) -> list[Citation]:
    if not given:
        return []
    answer = shorten("\n".join(round_.text for round_ in turn.rounds), _LONGEST_ANSWER)
    question = shorten(turn.query, _LONGEST_QUESTION)
    results = shorten("\n".join(call.result or "" for call in turn.calls if not _is_search(call)), _LONGEST_RESULTS)
    size = sum(map(len, [answer, question, results, *(source.passage for source in given)]))
    return await run_sized(size * _STEP_SIZE_PER_CHARACTER, sources_used, answer, given, question, results)


def _is_search(call: Call) -> bool:
    return call.built_in and call.name == "search_docs"
