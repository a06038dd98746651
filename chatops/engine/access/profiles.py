"""Finds a channel's settings, tools and documents."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from ...core.errors import ChatopsError
from ...core.settings import ChannelProfile, Profile, Settings
from ...core.settings.lists import visible
from ...model.contract import Model
from ...say.say import Say
from ...tooling.catalog import Catalog, ToolSource
from ...tooling.tool import Tool

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ChannelSetup:
    """The combined settings of the profiles that match a channel."""

    say: Say
    profiles: Sequence[Profile]
    """Each one's `allow` and `deny` apply."""
    hidden_folders: tuple[str, ...]
    has_reserved: bool
    """Some documents or tools are kept for it."""


class Profiles:
    def __init__(self, settings: Settings, tools: Sequence[ToolSource], model: Model | None = None) -> None:
        """A `model` stands in for every profile's own, and for its fallback."""
        self._settings = settings
        self._tools = tools
        self._model = model
        self._setups: dict[tuple[str, ...], ChannelSetup] = {}

    def of(self, channel: str, aliases: Sequence[str] = ()) -> ChannelSetup:
        """Where several profiles match, they add up; on a setting, patterns lose to names and names to the id."""
        keys = [key for key in self._settings.channels if matches([key], channel, *aliases)]
        names = {_folded(alias) for alias in aliases}
        keys.sort(key=lambda key: (key == channel, _folded(key) in names))
        return self._setup(tuple(keys))

    def all(self) -> list[ChannelSetup]:
        """The default first. Building them is what finds a profile's faults."""
        for problem in check_folders(self._settings):
            log.error("%s", problem)
        return [self._setup(()), *(self._setup((key,)) for key in self._settings.channels)]

    def _setup(self, keys: tuple[str, ...]) -> ChannelSetup:
        if keys not in self._setups:
            everywhere = list(self._settings.channels.values())
            here = [self._settings.channels[key] for key in keys]
            options: dict[str, Any] = {}
            for profile in here:
                options |= profile.model_dump(exclude_unset=True, exclude={"tools", "knowledge"})
            tools = Catalog(self._tools, partial(_tools_for, _tool_patterns(here), _tool_patterns(everywhere)))
            if self._model:
                options |= {"model": self._model, "fallback_model": None}
            say = Say(tools=[tools], settings=self._settings, **options)
            hidden = sorted(kept_folders(self._settings, everywhere) - kept_folders(self._settings, here))
            has_reserved = any(profile.knowledge or profile.tools for profile in here)
            self._setups[keys] = ChannelSetup(say, [self._settings, *here], tuple(hidden), has_reserved)
        return self._setups[keys]


def kept_folders(settings: Settings, profiles: Iterable[ChannelProfile]) -> set[str]:
    """The subfolders of the knowledge folder that those profiles name."""
    root = settings.knowledge_dir
    named = (PurePosixPath(folder.strip("/")).as_posix() for profile in profiles for folder in profile.knowledge)
    return {folder if (root / folder).is_dir() else folder.removeprefix(f"{root.name}/") for folder in named}


def check_folders(settings: Settings) -> list[str]:
    """Raises for an entry that can never work. Returns a message for each folder that may be still to come."""
    everywhere = kept_folders(settings, settings.channels.values())
    missing = []
    for key, profile in settings.channels.items():
        table = f'[channels."{key}"]'
        own = kept_folders(settings, [profile])
        for folder in sorted(own):
            path = settings.knowledge_dir / folder
            if not path.is_dir():
                if looks_like_pattern(folder):
                    raise ChatopsError(f"{table} names {folder}, but knowledge takes no patterns. Name each subfolder.")
                missing.append(f"{table} names the subfolder {path}, which does not exist.")
            for outer in everywhere - own:
                if folder.startswith(f"{outer}/"):
                    raise ChatopsError(
                        f"{table} names {folder}, but other profiles keep all of {outer}. "
                        f"Name {outer} here too, or move the folder out of it."
                    )
    return missing


def looks_like_pattern(entry: str) -> bool:
    """An unclosed bracket counts too, unlike in an id: it is most likely a mistyped pattern."""
    return any(wildcard in entry for wildcard in "*?[")


def matches(patterns: Iterable[str], *names: str) -> bool:
    return any(_matches(pattern, name) for pattern in patterns for name in names)


def _matches(pattern: str, name: str) -> bool:
    """Case matters, except in a channel's name. That may hold brackets, so it also matches as plain text."""
    if ":#" in name:
        name, pattern = _folded(name), _folded(pattern)
    return name == pattern or fnmatchcase(name, pattern)


def _folded(name: str) -> str:
    return visible(name).casefold()


def _tools_for(granted: set[str], reserved: set[str], tools: list[Tool]) -> list[Tool]:
    """A tool that any profile names is only for the channels that do."""
    return [
        tool
        for tool in tools
        if matches(granted, tool.name, tool.guarded_as) or not matches(reserved, tool.name, tool.guarded_as)
    ]


def _tool_patterns(profiles: Iterable[ChannelProfile]) -> set[str]:
    return {pattern for profile in profiles for pattern in profile.tools}
