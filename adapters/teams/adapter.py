"""Microsoft Teams, as the engine sees it."""

from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatch
from functools import partial
from typing import TYPE_CHECKING

from aiohttp import web
from yarl import URL

from chatops.core.conversation import Attachment, Incoming, Person, Place, Room
from chatops.core.download import download
from chatops.core.errors import ChatopsError
from chatops.core.settings import Settings
from chatops.platform.contract import Inbox, OutgoingReply, PostedMessages
from chatops.platform.delivery.adapter import PacedAdapter
from chatops.platform.http import Refused
from chatops.platform.pacing.budget import Budget
from chatops.platform.pacing.writer import Gone

from .cards import chosen_card
from .connector import Connector
from .dialect import escape
from .directory import TeamsDirectory
from .graph import GraphApi
from .graph_messages import HOSTED_SCHEME
from .history import History
from .improvements import history_improvement
from .own_posts import OwnPosts, is_answer, open_card_ids
from .pictures import pictures_improvement
from .places import LAST_SERVICE_KEY, has_threads, personal_chat
from .reply import TeamsReply
from .settings import TeamsSettings
from .sign_in import SignIn
from .verifier import TokenVerifier
from .working_reaction import WorkingReaction
from .writer import TeamsWriter

if TYPE_CHECKING:
    from .endpoint import ActivityEndpoint
    from .handler import InboxHandler
    from .presses import ChoicePress

_FILE_HOSTS = (".sharepoint.com", ".sharepoint.us", ".sharepoint-mil.us", ".sharepoint.cn", ".asm.skype.com")
_NO_OTHER_BOTS = (
    "from_bots cannot work in Teams, which passes on no posts of other bots or of webhooks. "
    "Have the sender call the hook instead."
)


class Teams(PacedAdapter):
    name = "teams"
    settings_class = TeamsSettings
    writer: TeamsWriter

    def __init__(self, settings: Settings, inbox: Inbox, budget: Budget) -> None:
        super().__init__(settings, inbox, budget)
        own_settings = settings.of(TeamsSettings)
        self._sign_in = SignIn(own_settings)
        self._keys = self._sign_in.keys
        self._connector = Connector(self._sign_in, self.scheduler)
        self._directory = TeamsDirectory(self._connector, inbox, needs_channel_names=_may_name_a_channel(settings))
        self._graph = GraphApi(own_settings, self._sign_in, self.scheduler)
        self._history = History(self._graph, self._directory, self._sign_in.app_id)
        self._own_posts = OwnPosts(self._history, self._sign_in.app_id)
        reaction = WorkingReaction(self._connector, self.scheduler)
        self.writer = TeamsWriter(self._connector, self._directory, reaction, self._own_posts)
        self._handler: InboxHandler | None = None
        self._endpoint: ActivityEndpoint | None = None

    async def start(self) -> None:
        await self._connector.token.header()

    async def listen(self) -> None:
        # These import botbuilder, which is slow to load, and which a worker does not need.
        from .endpoint import ActivityEndpoint
        from .handler import InboxHandler

        self._keys.refresh()
        verifier = TokenVerifier(self._keys, self._sign_in.app_id, self._sign_in.tenant_id)
        self._handler = InboxHandler(self.inbox, self._directory, self._history, responder=self)
        self._endpoint = ActivityEndpoint(self.inbox, verifier, self._connector, self._handler)

    async def stop_listening(self) -> None:
        self._endpoint = None

    async def close(self) -> None:
        await self._keys.close()
        if self._handler:
            await self._handler.close()
        await super().close()

    def routes(self) -> Sequence[web.AbstractRouteDef]:
        return [web.post("/api/messages", self._serve)]

    def trouble(self) -> str | None:
        return self._connector.http.trouble or self._keys.trouble

    async def diagnose(self) -> list[str]:
        await self._keys.refresh()
        return [self._keys.trouble] if self._keys.trouble else []

    def unsupported_settings(self) -> list[str]:
        return [_NO_OTHER_BOTS] if self.settings.watches_bots_on(self.name) else []

    async def improvements(self) -> list[str]:
        history = await history_improvement(self.settings, self._graph, self._history, self._directory)
        return [advice for advice in (history, pictures_improvement()) if advice]

    def reply(self, place: Place, posted: PostedMessages) -> OutgoingReply:
        self._directory.learn(place)  # the turn's look-ups come next, and this process may not have heard its message
        return TeamsReply(self.scheduler, self.writer, place, posted)

    async def open_thread(self, channel: str, text: str) -> Place:
        if service_url := await self.inbox.load_value(LAST_SERVICE_KEY):
            self._connector.trust_service(service_url)
        return await super().open_thread(channel, text)

    def thread_under(self, place: Place, message_id: str) -> Place:
        thread = message_id if has_threads(place.channel) else ""
        return Place(place.channel, thread, address={"service": self._connector.service_url(place), "root": message_id})

    async def person(self, user: str) -> Person | None:
        return await self._directory.person(user)

    async def room(self, channel: str) -> Room:
        return await self._directory.room(channel)

    async def is_public(self, channel: str) -> bool:
        return await self._directory.is_public(channel)

    async def is_member(self, user: str, group: str) -> bool:
        """A bot's token cannot read Entra's groups, so a role lists people."""
        return user.lower() == group.lower()

    async def read_thread(self, place: Place, since: float) -> Sequence[Incoming]:
        return await self._history.thread(place, since)

    async def read_channel(self, place: Place, since: float) -> Sequence[Incoming] | None:
        return await self._history.channel(place, since)

    async def own_messages(self, place: Place, since: float) -> Sequence[str]:
        self._directory.learn(place)
        try:
            posts = await self._own_posts.since(place, since)
        except Gone:
            return ()
        self.found_cards.update({card_id: post["id"] for post in posts for card_id in open_card_ids(post)})
        return [post["id"] for post in posts if is_answer(post)]

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        if not attachment.url:
            raise ChatopsError(
                "Teams lets the bot open files only in a personal chat. Send it there, or paste its text."
            )
        if attachment.url.startswith(HOSTED_SCHEME):
            return await self._history.download(attachment, limit)
        # A pasted image is kept by the Bot Connector, which wants the bot's token. A file's URL is signed instead.
        url = URL(attachment.url)
        headers = None
        if self._connector.is_trusted(url) and "/v3/attachments/" in url.path:
            headers = await self._connector.token.header()
        return await download(attachment.url, limit, self._is_own_host, headers)

    async def in_private(self, place: Place, user: str) -> Place:
        if place.direct:
            return place
        self._directory.learn(place)
        tenant_id = self._connector.tenant_id
        parameters = {
            "bot": self._connector.bot_account,
            "members": [{"id": self._directory.account_id(user)}],
            "isGroup": False,
            "tenantId": tenant_id,
            "channelData": {"tenant": {"id": tenant_id}},
        }
        try:
            chat = await self._connector.request_with_retries("POST", place, "conversations", body=parameters)
        except Refused:
            raise ChatopsError("I cannot open a personal chat with you. Add me in Teams, and ask there.") from None
        return personal_chat(chat["id"], self._connector.service_url(place), place)

    async def tell_in_private(self, place: Place, user: str, sentence: str) -> None:
        chat = await self.in_private(place, user)
        post = partial(self.writer.post, chat, escape(sentence))
        await self.scheduler.with_retries(self.writer.limits(chat, "post"), post)

    async def show_choice(self, press: "ChoicePress") -> None:
        if not press.message_id:
            return
        update = partial(
            self.writer.adaptive_card, press.place, chosen_card(press.name, press.labels), press.message_id
        )
        with suppress(ChatopsError):  # the buttons that stay do nothing
            await self.scheduler.with_retries(self.writer.limits(press.place, "edit"), update)

    def found_card(self, card_id: str, message_id: str) -> None:
        """A press names the message of a card that Teams took without giving its id."""
        if message_id:
            self.found_cards[card_id] = message_id

    async def _serve(self, request: web.Request) -> web.Response:
        if not self._endpoint:
            return web.Response(status=503)
        return await self._endpoint.serve(request)

    def _is_own_host(self, url: URL) -> bool:
        is_file_host = url.scheme == "https" and (url.host or "").endswith(_FILE_HOSTS)
        return is_file_host or self._connector.is_trusted(url)


def _may_name_a_channel(settings: Settings) -> bool:
    """Whether an entry of `[channels]`, `allow` or `deny` could match a Teams channel by its name, not its id."""
    patterns = list(settings.channels)
    for section in (settings, *settings.channels.values()):
        patterns += section.allow or ()
        patterns += section.deny
    for pattern in patterns:
        platform, _, _ = pattern.partition(":")
        has_name_or_wildcard = any(character in pattern for character in "#*?[")
        if has_name_or_wildcard and fnmatch("teams", platform):
            return True
    return False
