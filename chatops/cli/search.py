"""`chatops search`: shows the passages that the documents have on something."""

import json
import sys

from ..core.console import plain
from ..core.redaction import Redactor, secrets_of
from ..core.settings import Settings
from ..core.text import excerpt
from ..knowledge.library import Knowledge

_EXCERPT_LENGTH = 240


async def search(settings: Settings, text: str, as_json: bool) -> None:
    async with Knowledge(settings, progress=True) as knowledge:
        await knowledge.ready()
        passages = await knowledge.search(text)
        print_problems(knowledge)
    results = [{"path": passage.path, "title": passage.title, "text": passage.text} for passage in passages]
    results = Redactor(secrets_of(settings)).redact_json(results)
    if as_json:
        print(json.dumps(results, indent=2))
    elif results:
        print("\n\n".join(map(_describe, results)))
    else:
        print("Nothing relevant was found.")


def print_problems(knowledge: Knowledge) -> None:
    """Such as the documents that could not be read."""
    for problem in knowledge.problems:
        print(plain(problem), file=sys.stderr)


def _describe(result: dict[str, str]) -> str:
    text = excerpt(result["text"], _EXCERPT_LENGTH)
    return plain(f"{result['path']}: {result['title']}\n  {text}")
