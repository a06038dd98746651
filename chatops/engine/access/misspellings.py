"""Finds a misspelt tool or subfolder in chatops.toml, which would leave the one that was meant open to all.

A name that is like no other may be that of a tool which is switched off, or of a folder that is still to come.
"""

import logging
from collections.abc import Collection, Iterable
from difflib import SequenceMatcher
from fnmatch import fnmatchcase

from ...core.errors import ChatopsError
from ...core.settings import Settings
from ...tooling.catalog import Catalog
from ...tooling.tool import Tool
from .profiles import looks_like_pattern, matches

log = logging.getLogger(__name__)

_SIMILAR = 0.85


def check_spelling(settings: Settings, tools: Iterable[Tool]) -> None:
    problems = [*_misspelt_tools(settings, tools).values(), *_misspelt_folders(settings).values()]
    if problems:
        raise ChatopsError(problems[0])


def with_checked_spelling(settings: Settings, catalog: Catalog) -> Catalog:
    """Checks as `check_spelling` does. A tool that comes later, and would have stopped the start, is left out."""
    # What a missing server's patterns resemble is no misspelling.
    check_spelling(settings, catalog.values() if catalog.is_complete else ())
    names_at_start = set(catalog)

    def without_misspelt(tools: list[Tool]) -> list[Tool]:
        problems = _misspelt_tools(settings, tools)
        for problem in problems.values():
            log.error("%s", problem)
        return [tool for tool in tools if tool.name in names_at_start or tool.name not in problems]

    return Catalog([catalog], without_misspelt)


def _misspelt_tools(settings: Settings, tools: Iterable[Tool]) -> dict[str, str]:
    tool_names = [tool.name for tool in tools]
    with_options = {pattern: f'[tools."{pattern}"]' for pattern in settings.tools}
    reserved = {}
    for channel, profile in settings.channels.items():
        for pattern in profile.tools:
            reserved[pattern] = f'The tool {pattern} of [channels."{channel}"]'
    return _misspelt(with_options, tool_names) | _misspelt(reserved, tool_names)


def _misspelt_folders(settings: Settings) -> dict[str, str]:
    reserved = {}
    for channel, profile in settings.channels.items():
        for folder in profile.knowledge:
            reserved[folder.strip("/")] = f'The subfolder {folder} of [channels."{channel}"]'
    if not reserved:
        return {}
    root = settings.knowledge_dir
    return _misspelt(reserved, [path.relative_to(root).as_posix() for path in root.glob("**/") if path != root])


def _misspelt(subjects: dict[str, str], names: Collection[str]) -> dict[str, str]:
    """The problem of each name that a pattern narrowly misses. `subjects` says what a message calls each pattern."""
    problems = {}
    for pattern, subject in subjects.items():
        if matches([pattern], *names):
            continue
        siblings = [other for other in subjects if not _is_broader(other, pattern)]
        for name in names:
            if _is_similar(pattern.lower(), name.lower()) and not matches(siblings, name):
                problems[name] = f"{subject} in chatops.toml matches nothing. Did you mean {name}?"
    return problems


def _is_broader(other: str, pattern: str) -> bool:
    """A name that only such an entry matches may still lack what `pattern` was meant to give it."""
    return matches([other], pattern) if looks_like_pattern(pattern) else looks_like_pattern(other)


def _is_similar(pattern: str, name: str) -> bool:
    if fnmatchcase(name, pattern) or fnmatchcase(name.removeprefix("_"), pattern):
        return True
    if pattern.endswith("*"):
        pattern = pattern.removesuffix("*")
        name = name[: len(pattern)]
    return SequenceMatcher(None, pattern, name).ratio() >= _SIMILAR
