"""Who is asking and where, with the rights and the channel settings that apply."""

import logging
from dataclasses import dataclass
from datetime import UTC, tzinfo
from fnmatch import fnmatchcase
from functools import partial
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ...core.conversation import Person, Room
from ...core.errors import ChatopsError
from ...core.redaction import Redactor
from ...core.settings import Profile, Settings
from ...model.contract import Model
from ...platform.contract import Adapter
from ...platform.pacing.retries import with_retries
from ...say.say import Say
from ...store.record import TurnRecord
from .platforms import Platforms
from .profiles import Profiles, matches
from .rights import Rights

log = logging.getLogger(__name__)
_OUTAGE_SECONDS = 15 * 60


@dataclass(frozen=True)
class Asker:
    name: str
    timezone: tzinfo
    channel_name: str
    """Such as "#ops". Empty if the platform gives none."""
    adapter: Adapter
    rights: Rights
    say: Say
    """The block that answers in this channel."""
    hidden_folders: tuple[str, ...]
    """Those of the team's documents that are kept for other channels."""
    workspace: str
    """The one whose notes serve here. Empty for an outsider, in an external channel, or if it is not known."""
    allowed: bool
    """`allow` and `deny` let them use the bot here."""
    aliases: tuple[str, ...] = ()
    """The channel's other names, by which its profiles were found."""
    in_channel: bool = False
    """They are known to ask in a channel: not in a DM, nor in a group DM."""

    @property
    def model(self) -> Model:
        return self.say.model

    @property
    def profile(self) -> Profile:
        return self.say.profile


class Askers:
    def __init__(self, settings: Settings, platforms: Platforms, profiles: Profiles, redactor: Redactor) -> None:
        self._settings = settings
        self._platforms = platforms
        self._profiles = profiles
        self._redactor = redactor

    async def identify(self, record: TurnRecord) -> Asker | None:
        """None for an outsider, who gets no answer at all."""
        adapter = self._platforms[record.platform]
        is_person = not record.from_bot and not self._settings.trigger(record.user)
        try:
            room = await with_retries(partial(adapter.room, record.channel), _OUTAGE_SECONDS)
            person = await with_retries(partial(adapter.person, record.user), _OUTAGE_SECONDS) if is_person else None
        except Exception as error:
            log.warning("%s in %s could not be looked up: %s", record.user, record.channel, error)
            raise ChatopsError("I could not look up who is asking, or where. Please try again.") from None
        person = person or Person(record.name or record.user)
        if self._is_shut_out(person, room):
            return None
        setup = self._profiles.of(record.channel, _aliases(record, room))
        rights = Rights(self._settings, adapter, record.user)
        return Asker(
            name=self._redactor.redact(person.name),
            timezone=time_zone(person.timezone),
            channel_name=self._redactor.redact(room.name),
            adapter=adapter,
            rights=rights,
            say=setup.say,
            hidden_folders=setup.hidden_folders,
            workspace="" if person.outsider or room.external else room.workspace,
            allowed=await self._is_allowed(rights, record, room),
            aliases=_aliases(record, room),
            in_channel=not (record.direct or room.may_be_group_dm),
        )

    async def may_use(self, user: str, record: TurnRecord) -> bool:
        """Whether the bot would answer that person where the turn was. Raises if a look-up fails."""
        adapter = self._platforms[record.platform]
        room = await adapter.room(record.channel)
        person = await adapter.person(user) or Person(user)
        if self._is_shut_out(person, room):
            return False
        return await self._is_allowed(Rights(self._settings, adapter, user), record, room)

    async def _is_allowed(self, rights: Rights, record: TurnRecord, room: Room) -> bool:
        aliases = _aliases(record, room)
        profiles = self._profiles.of(record.channel, aliases).profiles
        names = (record.channel, *aliases)
        if room.hides_name and not (record.direct or rights.trigger):
            rules = [*self._settings.channels, *(entry for profile in profiles for entry in profile.deny)]
            if any(_may_be_name(rule, record.platform) and not matches([rule], *names) for rule in rules):
                return False
        return await rights.may_use(profiles, names)

    def _is_shut_out(self, person: Person, room: Room) -> bool:
        return (person.outsider or room.external) and not self._settings.answer_outsiders


def _aliases(record: TurnRecord, room: Room) -> tuple[str, ...]:
    return (*room.aliases, f"{record.platform}:dm") if record.direct else room.aliases


def _may_be_name(rule: str, platform: str) -> bool:
    platforms, _, channel = rule.partition(":")
    return fnmatchcase(platform, platforms) and channel.startswith(("#", "*", "?", "["))


def time_zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError):
        return UTC
