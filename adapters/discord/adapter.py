"""Discord, as the engine sees it."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from yarl import URL

from chatops.core.conversation import Attachment, Card, Incoming, Person, Place, Room
from chatops.core.download import download, same_origin
from chatops.core.errors import ChatopsError
from chatops.core.settings import Settings
from chatops.core.tasks import Tasks
from chatops.platform.contract import Inbox, OutgoingReply, PostedMessages
from chatops.platform.delivery.adapter import PacedAdapter
from chatops.platform.pacing.budget import Budget, MemoryBudget

from .api import DiscordApi
from .bodies import is_answer
from .commands import CommandRegistration
from .components import card_id_in
from .directory import DiscordDirectory
from .headings import heading
from .history import MessageHistory
from .messages import display_name, is_guest
from .places import DIRECT_CHANNEL, GROUP_DM, PLACEHOLDER_EMPTY, PREFIX, THREADS, live_token, without_prefix
from .settings import DiscordSettings
from .webhook import InteractionWebhook, mark_placeholder_unknown
from .writer import DiscordWriter

if TYPE_CHECKING:
    from .gateway import Gateway
    from .listener import Listener

log = logging.getLogger(__name__)
_FILE_HOSTS = ("https://cdn.discordapp.com", "https://media.discordapp.net")
_HIDDEN_NAME = "___hidden___"
"""Discord gives it to each channel that the bot may not view."""
_SWITCH_ON = "Switch on Message Content Intent on the Bot page of the developer portal, and restart the bot."
_NO_CONTENT = f"from_bots cannot read other bots' posts in Discord. {_SWITCH_ON}"
_HEARS_LITTLE = f"The bot cannot read replies to /ask answers, mentions of its role, threads or channels. {_SWITCH_ON}"
_NOT_IN_DMS = "The commands are not offered in DMs yet. `chatops serve` registers them, or logs why Discord refuses."


class Discord(PacedAdapter):
    name = "discord"
    settings_class = DiscordSettings

    def __init__(self, settings: Settings, inbox: Inbox, budget: Budget) -> None:
        super().__init__(settings, inbox, budget)
        self._own_settings = settings.of(DiscordSettings)
        self._guild_ids = self._own_settings.discord_guild_ids
        if not self._own_settings.discord_bot_token:
            raise ChatopsError("DISCORD_BOT_TOKEN is not set. It is on the Bot page of Discord's developer portal.")
        if not self._guild_ids:
            raise ChatopsError(
                "DISCORD_GUILD_IDS must list the ids of the servers that the bot may serve, separated by commas. "
                "With Developer Mode on, right-click a server and choose Copy Server ID."
            )
        self._token = self._own_settings.discord_bot_token.get_secret_value()
        self._api = DiscordApi(self._own_settings.discord_api_url, self._token, self.scheduler)
        self._directory = DiscordDirectory(self._api, self._guild_ids)
        self._webhook = InteractionWebhook(self._api)
        self._history = MessageHistory(self._api, self._directory, self._webhook)
        self._commands = CommandRegistration(self._api)
        self.writer = DiscordWriter(self._api, self._directory, self._webhook)
        self._gateway: Gateway | None = None
        self._listener: Listener | None = None
        self._tasks = Tasks()

    async def start(self) -> None:
        await self._api.log_in()

    async def listen(self) -> None:
        # These import discord.py, which is slow to load, and which a worker does not need.
        from .gateway import Gateway
        from .interactions import InteractionHandler
        from .listener import Listener

        has_replicas = not isinstance(self.budget, MemoryBudget)
        interactions = InteractionHandler(
            self.inbox, self._api, self._directory, self._webhook, has_replicas=has_replicas
        )
        listener = Listener(self.inbox, self._api, self._directory, self._history, interactions)
        self._listener = listener
        if self._cannot_watch_bots:
            log.error(_NO_CONTENT)
        self._gateway = Gateway(
            self._api,
            self._token,
            self._own_settings,
            listener.handlers(),
            listener.on_unparsed,
            listener.on_new_session,
            listener.on_guild_available,
        )
        self._tasks.start(listener.bookmark.keep_saving())
        self._tasks.start(self._commands.register_for_dms())
        for guild_id in self._guild_ids:
            self._tasks.start(self._commands.register(guild_id))
        self._tasks.start(self._gateway.run())

    async def stop_listening(self) -> None:
        if not self._listener:
            return
        await self._listener.finish()  # while discord.py is still there to acknowledge interactions
        await self._tasks.cancel()
        await self._listener.close()  # which stores what has arrived meanwhile
        self._listener = None

    async def close(self) -> None:
        await self.stop_listening()
        await super().close()

    def trouble(self) -> str | None:
        gateway_trouble = self._gateway.trouble() if self._gateway else None
        return self._api.http.trouble or gateway_trouble or self._commands.trouble()

    async def diagnose(self) -> list[str]:
        faults = []
        if self._api.application.get("interactions_endpoint_url"):
            faults.append("Commands do not reach the bot. Empty Interactions Endpoint URL in the developer portal.")
        if self._cannot_watch_bots:
            faults.append(_NO_CONTENT)
        for guild_id in self._guild_ids:
            if fault := await self._commands.diagnose(guild_id):
                faults.append(fault)
        return faults

    async def improvements(self) -> list[str]:
        sentences = []
        if not (self._api.has_message_content or self._cannot_watch_bots):
            sentences.append(_HEARS_LITTLE)
        if await self._commands.are_missing_in_dms(self._guild_ids[0]):
            sentences.append(_NOT_IN_DMS)
        return sentences

    @property
    def _cannot_watch_bots(self) -> bool:
        return self.settings.watches_bots_on(self.name) and not self._api.has_message_content

    def reply(self, place: Place, posted: PostedMessages) -> OutgoingReply:
        if posted.resumed or posted.messages:
            mark_placeholder_unknown(place)
        has_placeholder = bool(live_token(place)) and place.address.get("first_response") == PLACEHOLDER_EMPTY
        mention = f"<@{without_prefix(place.notify)}>\n" if place.notify else ""
        reserved = len(heading(place) + mention)
        return super().reply(place, replace(posted, has_placeholder=has_placeholder, reserved=reserved))

    async def show(self, place: Place, card: Card, message_id: str | None = None) -> str:
        mark_placeholder_unknown(place)
        return await super().show(place, card, message_id)

    async def person(self, user: str) -> Person | None:
        member = await self._directory.member(without_prefix(user))
        if not member:
            return None
        return Person(display_name(member["user"], member), outsider=is_guest(member))

    async def room(self, channel: str) -> Room:
        found = await self._directory.channel(without_prefix(channel))
        if found.get("type") in THREADS:  # anybody can name a thread, so it goes by its parent's names
            parent = PREFIX + found["parent_id"]
            parent_room = await self.room(parent)
            return replace(parent_room, aliases=(parent, *parent_room.aliases))
        guild_id = found.get("guild_id")
        if found.get("type") == DIRECT_CHANNEL and len(self._guild_ids) == 1:  # only its members' DMs are taken
            guild_id = self._guild_ids[0]
        workspace = PREFIX + guild_id if guild_id else ""
        room = Room(workspace=workspace, may_be_group_dm=found.get("type") in (None, GROUP_DM))
        name = found.get("name")
        if name and name != _HIDDEN_NAME:
            return replace(room, aliases=(f"{PREFIX}#{name}",), name=f"#{name}")
        return replace(room, hides_name=found.get("type") != DIRECT_CHANNEL)

    async def is_public(self, channel: str) -> bool:
        return await self._directory.is_public(without_prefix(channel))

    async def is_member(self, user: str, group: str) -> bool:
        if user == group:
            return True
        return await self._directory.has_role(without_prefix(user), without_prefix(group))

    async def read_thread(self, place: Place, since: float) -> Sequence[Incoming]:
        return await self._history.read_thread(place, since)

    async def read_channel(self, place: Place, since: float) -> Sequence[Incoming] | None:
        return await self._history.read_channel(place, since)

    async def own_messages(self, place: Place, since: float) -> Sequence[str]:
        answer_ids = set()
        for message in await self._history.own_posts(place, since):
            if card_id := card_id_in(message):
                self.found_cards[card_id] = message["id"]
            if is_answer(message):
                answer_ids.add(message["id"])
        return sorted(answer_ids, key=int)

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        own_hosts = [URL(host) for host in (*_FILE_HOSTS, self._own_settings.discord_api_url)]
        return await download(attachment.url, limit, lambda url: any(same_origin(url, host) for host in own_hosts))

    async def in_private(self, place: Place, user: str) -> Place:
        user_id = without_prefix(user)
        if place.direct or place.address.get("private") == user_id:
            return place
        channel_id = await self._directory.direct_channel_id(user_id)
        return Place(PREFIX + channel_id, direct=True, address={"channel": channel_id})
