"""Who holds a role, and who may use the bot at all."""

import logging
from collections.abc import Iterable, Sequence

from ...core.errors import ChatopsError
from ...core.settings import Profile, Settings
from ...core.settings.access import role_hint
from ...platform.contract import Adapter
from ...tooling.tool import Tool
from .profiles import matches

log = logging.getLogger(__name__)


class Rights:
    """One person's. Each answer is looked up anew, and a failed look-up counts against them."""

    def __init__(self, settings: Settings, adapter: Adapter, user: str) -> None:
        self._roles = settings.roles
        self._adapter = adapter
        self._user = user
        self.trigger = settings.trigger(user)
        """Set if the asker is a hook or a schedule, which holds no role."""

    async def holds(self, roles: Iterable[str]) -> bool:
        """Any one of them."""
        return await self._is_among(members(self._roles, roles), if_unknown=False)

    async def may_use(self, profiles: Iterable[Profile], channel_names: Sequence[str]) -> bool:
        async def listed(entries: Sequence[str], if_unknown: bool) -> bool:
            people = [entry for entry in entries if ":" in entry] + members(self._roles, entries)
            return matches(entries, *channel_names) or await self._is_among(people, if_unknown)

        if self.trigger:
            return True
        for profile in profiles:
            if await listed(profile.deny, if_unknown=True):
                return False
            if profile.allow is not None and not await listed(profile.allow, if_unknown=False):
                return False
        return True

    async def _is_among(self, entries: Sequence[str], if_unknown: bool) -> bool:
        platform = f"{self._adapter.name}:"
        if self.trigger:
            return False
        if matches(entries, self._user):
            return True
        for group in entries:
            try:
                if group.startswith(platform) and await self._adapter.is_member(self._user, group):
                    return True
            except Exception as error:
                log.warning("The members of %s could not be looked up: %s", group, error)
                if if_unknown:
                    return True
        return False


def members(defined: dict[str, tuple[str, ...]], roles: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(member for role in roles for member in defined.get(role, ())))


def check_roles(settings: Settings, tools: Iterable[Tool]) -> None:
    """Raises if a tool or a trigger names a role that `[roles]` does not define."""
    named: dict[str, Iterable[str]] = {}
    for tool in tools:
        approvers = () if callable(tool.approvers) else tool.approvers or ()
        named[f"The tool {tool.name}"] = (*(tool.roles or ()), *approvers)
    for name, trigger in (*settings.hooks.items(), *settings.schedules.items()):
        named[f"The entry {name} of chatops.toml"] = trigger.approvers
    for owner, roles in named.items():
        for role in roles:
            if role not in settings.roles:
                hint = role_hint(role, settings.roles)
                raise ChatopsError(
                    f"{owner} names the role {role!r}, which [roles] in chatops.toml does not define.{hint}"
                )
