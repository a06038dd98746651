"""Finds again what a model got of the team's documents, as far as they still hold it."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from ...core.redaction import Redactor
from ...knowledge.context import context_block
from ...knowledge.library import Knowledge
from ...knowledge.passages import Passage
from ...store.record import DocumentRef
from ..prompt.prompt_refs import PARAGRAPH_BREAK, digest

_GONE = "(Not shown: the document no longer has this part.)"


@dataclass(frozen=True)
class FoundDocuments:
    text: str
    changed: list[str]
    """The paths of those that have lost a part which the model got."""


async def find_again(refs: Sequence[DocumentRef], knowledge: Knowledge, redactor: Redactor) -> FoundDocuments:
    stored = await knowledge.passages_of([ref["path"] for ref in refs]) if refs else []
    found = []
    changed = []
    for ref in refs:
        passages = [passage for passage in stored if passage.path == ref["path"]]
        by_digest = await _paragraphs(passages, redactor)
        paragraphs = [by_digest.get(wanted, _GONE) for wanted in ref["paragraphs"].split()]
        if _GONE in paragraphs:
            changed.append(ref["path"])
        document = passages[0] if passages else Passage(ref["path"], ref["path"], "")
        found.append(replace(document, text=PARAGRAPH_BREAK.join(_with_gaps_joined(paragraphs))))
    text, _ = context_block(found, sys.maxsize)
    return FoundDocuments(redactor.redact(text), changed)


async def _paragraphs(passages: Sequence[Passage], redactor: Redactor) -> dict[str, str]:
    """As a model would get them, by their digests."""
    by_digest: dict[str, str] = {}
    for passage in passages:
        _, [source] = context_block([passage], sys.maxsize)
        text = await redactor.redact_async(source.passage)
        by_digest |= {digest(paragraph): paragraph for paragraph in text.split(PARAGRAPH_BREAK)}
    return by_digest


def _with_gaps_joined(paragraphs: list[str]) -> list[str]:
    joined = []
    for is_gap, group in groupby(paragraphs, lambda paragraph: paragraph == _GONE):
        joined += [_GONE] if is_gap else list(group)
    return joined
