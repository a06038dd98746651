"""Slack, as the engine sees it."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from aiohttp import web
from pydantic import SecretStr

from chatops.core.conversation import Attachment, Incoming, Person, Place, Room
from chatops.core.errors import ChatopsError
from chatops.core.redaction import Redactor, secrets_of
from chatops.core.settings import Settings
from chatops.core.tasks import Tasks
from chatops.platform.contract import Inbox, OutgoingReply, PostedMessages
from chatops.platform.delivery.adapter import PacedAdapter
from chatops.platform.http import Json
from chatops.platform.pacing.budget import Budget
from chatops.platform.pacing.retries import with_retries
from chatops.platform.pacing.writer import Gone, WriteFailed

from .api import SlackError, WebApi
from .card import card_id_in
from .directory import Directory
from .files import fetch_file
from .ids import bare, prefixed
from .incoming import from_any_message
from .listeners import Listeners
from .manifest import REACTIONS_SCOPE, SCOPES
from .messages import Messages, is_plain, question_id_in
from .presses import Presses
from .receiver import Receiver
from .settings import SlackSettings
from .socket_mode import SocketMode
from .threads import Threads, is_command, known_thread, posted_under_quote
from .working import WorkingSigns
from .writer import SlackWriter

_MAX_THREADS_READ = 40  # each takes one of a minute's 50 calls
_MAX_THREAD_PAGES = 20  # replies come oldest first, so those beyond are the latest
_MAX_THREAD_AGE = 7 * 86400
_PRELOAD_WAIT_SECONDS = 0.5
_RECOVERY_SECONDS = 900

_BOT_TOKEN_ADVICE = "Check SLACK_BOT_TOKEN against the xoxb- token on the app's OAuth & Permissions page."
_APP_TOKEN_ADVICE = "Under the app's Basic Information, make an xapp- token with the scope connections:write."


class Slack(PacedAdapter):
    name = "slack"
    settings_class = SlackSettings

    def __init__(self, settings: Settings, inbox: Inbox, budget: Budget) -> None:
        super().__init__(settings, inbox, budget)
        own = settings.of(SlackSettings)
        bot_token = _revealed(own.slack_bot_token)
        app_token = _revealed(own.slack_app_token)
        signing_secret = _revealed(own.slack_signing_secret)
        if not bot_token:
            raise ChatopsError("Slack needs SLACK_BOT_TOKEN, the xoxb- token from the app's OAuth & Permissions page.")
        if not app_token and not signing_secret:
            raise ChatopsError("Slack also needs SLACK_APP_TOKEN (for Socket Mode) or SLACK_SIGNING_SECRET (for HTTP).")

        self._api = WebApi(own.slack_api_url, bot_token, "SLACK_BOT_TOKEN")
        self.directory = Directory(self._api)
        self._messages = Messages(self._api, self.directory)
        self._threads = Threads(self._messages)
        signs = WorkingSigns(self._api, self._threads, self.scheduler)
        self.writer = SlackWriter(self._api, self._messages, self._threads, signs, own.slack_delivery)
        self._background = Tasks()

        listeners = Listeners(inbox, self.directory, Redactor(secrets_of(settings)))
        presses = Presses(inbox, self._api, self.directory, self.scheduler)
        self._receiver = Receiver(listeners, presses, self._api, self.directory, signing_secret)
        self._takes_http = bool(signing_secret)
        self._socket: SocketMode | None = None
        if app_token:
            app_api = WebApi(own.slack_api_url, app_token, "SLACK_APP_TOKEN")
            self._socket = SocketMode(app_api, self._receiver.by_socket)

    async def start(self) -> None:
        try:
            await self.directory.sign_in()
        except SlackError as error:
            raise ChatopsError(f"{error} {_BOT_TOKEN_ADVICE}") from None
        if self._socket:
            try:
                await self._socket.check_token()
            except SlackError as error:
                raise ChatopsError(f"{error} {_APP_TOKEN_ADVICE}") from None
        self._background.start(self._api.keep_checking_health())
        preloading = self._background.start(self.directory.preload())
        await asyncio.wait([preloading], timeout=_PRELOAD_WAIT_SECONDS)  # a large workspace goes on in the background
        self._receiver.accepting = True

    async def listen(self) -> None:
        if self._socket:
            self._socket.start()

    async def stop_listening(self) -> None:
        self._receiver.accepting = False
        if self._socket:
            await self._socket.stop()

    async def close(self) -> None:
        await self.stop_listening()
        await self._background.cancel()
        await super().close()

    def routes(self) -> Sequence[web.AbstractRouteDef]:
        return [web.post("/slack/events", self._receiver.by_http)] if self._takes_http else []

    def trouble(self) -> str | None:
        socket_trouble = self._socket.trouble if self._socket else None
        return self._api.http.trouble or socket_trouble

    async def diagnose(self) -> list[str]:
        return self._missing_scopes() or await self._missing_invitations()

    def _missing_scopes(self) -> list[str]:
        return [
            f"Slack: without the scope {scope} the bot cannot {purpose}. "
            "Add it under OAuth & Permissions, and reinstall the app."
            for scope, purpose in SCOPES.items()
            if self._api.lacks(scope)
        ]

    async def _missing_invitations(self) -> list[str]:
        """To the channels of hooks and schedules, whose posts would wait until the bot is there."""
        triggers = [*self.settings.hooks.values(), *self.settings.schedules.values()]
        channels = {trigger.channel for trigger in triggers if trigger.channel.startswith(("slack:C", "slack:G"))}
        return [
            f"Slack: a hook or schedule posts to {channel}, but the bot is not there. Check the id, and /invite it."
            for channel in sorted(channels)
            if not await self.directory.has_joined(bare(channel))
        ]

    async def improvements(self) -> list[str]:
        if not self._api.lacks(REACTIONS_SCOPE):
            return []
        return [
            "Slack: reinstalling the app from `chatops manifest slack` would add the message shortcut "
            f'"Ask about this", and count :+1: and :-1: on an answer as feedback ({REACTIONS_SCOPE}).'
        ]

    def reply(self, place: Place, posted: PostedMessages) -> OutgoingReply:
        if is_command(place):
            posted = posted_under_quote(place, posted)
        if place.address.get("sign"):  # a crash has left it
            self.scheduler.spawn(self.writer.working(place, False))
        return super().reply(place, posted)

    async def person(self, user: str) -> Person | None:
        return await self.directory.person(bare(user))

    async def room(self, channel: str) -> Room:
        return await self.directory.room(bare(channel))

    async def is_public(self, channel: str) -> bool:
        return await self.directory.is_public(bare(channel))

    async def is_member(self, user: str, group: str) -> bool:
        if group.startswith("slack:S"):
            return bare(user) in await self.directory.members(bare(group))
        return user == group

    async def read_thread(self, place: Place, since: float) -> Sequence[Incoming]:
        thread = known_thread(place)
        if not thread:
            return ()
        # After the first reading, events bring a thread's messages, so a later one is not worth a wait.
        messages = await self._messages.read(place, thread, since, _MAX_THREAD_PAGES, patient=since < float(thread))
        # Under a command's quote, the conversation goes by the command's id and not by the thread's ts.
        return [
            replace(message, place=replace(message.place, thread=place.thread))
            for message in await self._said_since(place, messages, since)
            if not message.is_own
        ]

    async def own_messages(self, place: Place, since: float) -> Sequence[str]:
        quote_was_lost = known_thread(place) is None
        read = partial(self._read_own_replies, place, since)
        # A crash can leave more threads to read than one minute's rate limit allows.
        posted = await with_retries(read, _RECOVERY_SECONDS)
        for message in posted:
            if card_id := card_id_in(message):
                self.found_cards[card_id] = message["ts"]
        message_ids = [message["ts"] for message in posted if is_plain(message)]
        if quote_was_lost and (quote := known_thread(place)):
            message_ids.insert(0, quote)  # a command's messages begin with its quote
        return message_ids

    async def read_channel(self, place: Place, since: float) -> Sequence[Incoming] | None:
        try:
            # History lists only the roots, and an old root may have new replies.
            roots = await self._messages.read(place, "", since - _MAX_THREAD_AGE)
            reads = [self._messages.read(place, thread, since) for thread in _active_threads(roots, since)]
            threads = await asyncio.gather(*reads)
        except (SlackError, Gone):
            return None
        replies = [message for thread in threads for message in thread]
        return await self._said_since(place, roots + replies, since)

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        return await fetch_file(self._api, attachment, limit)

    async def in_private(self, place: Place, user: str) -> Place:
        if place.direct:
            return place
        try:
            opened = await self._api.call_with_retries("conversations.open", users=bare(user))
            channel = opened["channel"]["id"]
        except (WriteFailed, KeyError):  # a post to the person opens the DM too, and needs no im:write
            channel = bare(user)
        return Place(prefixed(channel), direct=True)

    async def _read_own_replies(self, place: Place, since: float) -> list[Json]:
        if known_thread(place) is None:
            await self._threads.look_for_quote(place)
        thread = known_thread(place)
        if thread is None:
            return []
        if is_command(place):  # its time is by our clock, not Slack's, and its whole thread is newer anyway
            return await self._messages.read_own(place, thread, 0)
        posted = await self._messages.read_own(place, thread, since)
        if thread:
            return posted
        # Conversations share the top level, so there a reply must name its question.
        return [message for message in posted if question_id_in(message) == place.address.get("message", "")]

    async def _said_since(self, place: Place, messages: list[Json], since: float) -> list[Incoming]:
        """Those after that time, once each, oldest first."""
        await self.directory.meet_authors(messages)
        by_id = {}
        for message in messages:
            incoming = from_any_message(self.directory, bare(place.channel), message)
            if incoming and incoming.at > since:
                by_id[incoming.id] = incoming
        return sorted(by_id.values(), key=lambda incoming: incoming.at)


def _revealed(secret: SecretStr | None) -> str:
    return secret.get_secret_value() if secret else ""


def _active_threads(roots: list[Json], since: float) -> list[str]:
    """The ts of the threads with the latest replies after that time."""

    def last_reply(root: Json) -> float:
        return float(root.get("latest_reply", 0))

    active = sorted((root for root in roots if last_reply(root) > since), key=last_reply)
    return [root["ts"] for root in active[-_MAX_THREADS_READ:]]
