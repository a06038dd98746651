"""Finds a channel's settings, tools and documents."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from ..say.say import Say
from ..settings import Channel, Profile, Settings
from ..tooling.tool import Tool


@dataclass(frozen=True)
class Setup:
    """All that the profiles which match a channel make of it."""

    say: Say
    gates: Sequence[Profile]
    """Each one's `allow` and `deny` apply."""
    hidden_folders: Sequence[str]


class Profiles:
    def __init__(self, settings: Settings, tools: Sequence[Tool]) -> None:
        self._settings, self._tools = settings, tools
        self._setups: dict[tuple[str, ...], Setup] = {}

    def of(self, channel: str, aliases: Sequence[str] = ()) -> Setup:
        """Where several profiles match, they add up; on a setting, patterns lose to names and names to the id."""
        keys = [key for key in self._settings.channels if matches([key], channel, *aliases)]
        return self._setup(tuple(sorted(keys, key=lambda key: (key == channel, key in aliases))))

    def all(self) -> list[Setup]:
        """The default first. Building them is what finds a profile's faults."""
        return [self._setup(()), *(self._setup((key,)) for key in self._settings.channels)]

    def _setup(self, keys: tuple[str, ...]) -> Setup:
        if keys not in self._setups:
            everywhere = list(self._settings.channels.values())
            here = [self._settings.channels[key] for key in keys]
            options: dict[str, Any] = {}
            for profile in here:
                options |= profile.model_dump(exclude_unset=True, exclude={"tools", "knowledge"})
            kept, ours = _tool_patterns(everywhere), _tool_patterns(here)
            tools = [tool for tool in self._tools if matches(ours, tool.name) or not matches(kept, tool.name)]
            say = Say(tools=tools, settings=self._settings, **options)
            hidden = sorted(_folders(everywhere) - _folders(here))
            self._setups[keys] = Setup(say, [self._settings, *here], hidden)
        return self._setups[keys]


def matches(patterns: Iterable[str], *names: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns for name in names)


def _tool_patterns(profiles: Iterable[Channel]) -> set[str]:
    return {pattern for profile in profiles for pattern in profile.tools}


def _folders(profiles: Iterable[Channel]) -> frozenset[str]:
    return frozenset(folder.strip("/") for profile in profiles for folder in profile.knowledge)
