"""Reads threads and channels through Graph. Where a team has not granted that, a thread is what the bot has heard."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import orjson
from yarl import URL

from chatops.core.conversation import Attachment, Incoming, Place
from chatops.core.errors import ChatopsError
from chatops.core.steps import run_steps_async
from chatops.platform.http import Json
from chatops.platform.pacing.writer import Gone, WriteFailed

from .contents import inaccessible_file
from .directory import TeamsDirectory
from .graph import GraphApi
from .graph_messages import HOSTED_SCHEME, changed_at, read_messages, sent_at
from .places import has_threads, without_prefix
from .recent_threads import RecentThreads

_THREAD_SECONDS = 10
_COMPLETION_SECONDS = 4  # Teams sends an activity again after 15
_UNREACHABLE_SECONDS = 300
_LATEST_THREADS = 5
_PAGE_SIZE = 50
_MAX_QUOTES_READ = 3


class History:
    def __init__(self, graph: GraphApi, directory: TeamsDirectory, app_id: str) -> None:
        self.heard = RecentThreads()
        self._graph = graph
        self._directory = directory
        self._app_id = app_id
        self._started_at = time.time()
        self._unreachable_until = 0.0

    async def thread(self, place: Place, since: float) -> Sequence[Incoming]:
        heard = self.heard.read(place, since)
        if time.monotonic() < self._unreachable_until:
            return heard
        # After the root and the bot's start, Graph adds only other bots' replies. Those are not worth a wait.
        has_heard_the_rest = since > max(self._started_at, _time_in_id(place.thread))
        if has_heard_the_rest and (self._graph.is_busy(place.channel) or self._graph.trouble):
            return heard
        try:
            messages = await self._thread_in_time(place, since)
        except Gone:
            return heard
        except WriteFailed:
            if not self._graph.has_worked:  # perhaps a firewall, which must not hold up every answer
                self._unreachable_until = time.monotonic() + _UNREACHABLE_SECONDS
            elif not heard:
                raise
            return heard
        others = [each for each in messages if not each.is_own and each.id != place.address.get("message")]
        return [message for message in others if message.at > since]

    async def channel(self, place: Place, since: float) -> Sequence[Incoming] | None:
        messages = []
        try:
            url = await self._url(place)
            async for roots in self._graph.pages(place.channel, _with_replies(url, _PAGE_SIZE)):
                for root in roots:
                    messages += await self._whole_thread(place, root, since)
                # The thread that changed last comes first.
                if not roots or _thread_changed_at(roots[-1]) <= since:
                    break
        except Gone:
            return None
        return await self._read(place, [message for message in messages if sent_at(message) > since])

    async def latest(self, place: Place) -> list[Json]:
        """The newest replies of the place's thread, or without one, the newest threads' roots."""
        if time.monotonic() < self._unreachable_until:
            raise Gone("Microsoft Graph cannot be reached.")
        url = await (self._url(place, place.thread, "replies") if place.thread else self._url(place))
        page = await self._graph.get(place.channel, url.with_query({"$top": _PAGE_SIZE}))
        return list(page.get("value") or ())

    async def may_read(self, place: Place) -> bool:
        try:
            url = await self._url(place)
            await self._graph.get(place.channel, url.with_query({"$top": 1}))
        except Gone:
            return False
        return True

    async def with_quotes_and_files(
        self, message: Incoming, quotes: Sequence[Incoming], may_have_files: bool
    ) -> Incoming:
        """Adds what an activity leaves out: the whole of the messages that it quotes, and the names of its files."""
        place = message.place
        quotes = list(quotes)
        with suppress(TimeoutError):
            async with asyncio.timeout(_COMPLETION_SECONDS):
                for position, quote in enumerate(quotes):  # first, so that `forget` finds them however slow Graph is
                    quotes[position] = replace(quote, user=await self._directory.user_of(place, quote.user))
                for position, quote in enumerate(quotes[:_MAX_QUOTES_READ]):
                    whole = self.heard.find(place, quote.id) or await self._message(message, quote.id)
                    quotes[position] = replace(whole, name=whole.name or quote.name) if whole else quote
                if may_have_files and (stored := await self._message(message, message.id)):
                    message = _with_files_of(stored, message)
        return replace(message, quotes=tuple(quotes))

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        group, channel, *path = orjson.loads(attachment.url.removeprefix(HOSTED_SCHEME))
        return await self._graph.download(self._graph.messages_url(group, without_prefix(channel), *path), limit)

    async def _message(self, question: Incoming, message_id: str) -> Incoming | None:
        """A message of the question's thread. None if Graph does not give it, or nobody waits for it."""
        place = question.place
        if question.to == "others" or not message_id.isdecimal() or self._graph.trouble:
            return None
        path = [message_id] if message_id == place.thread else [place.thread, "replies", message_id]
        try:
            found = await self._graph.get(place.channel, await self._url(place, *path))
            return next(iter(await self._read(place, [found])), None)
        except ChatopsError:
            return None

    async def _thread_in_time(self, place: Place, since: float) -> list[Incoming]:
        try:
            async with asyncio.timeout(_THREAD_SECONDS):
                return await self._read(place, await self._fetch_thread(place, since))
        except TimeoutError:
            raise WriteFailed("Microsoft Graph did not give the thread in time.") from None

    async def _fetch_thread(self, place: Place, since: float) -> list[Json]:
        replies_url = (await self._url(place, place.thread, "replies")).with_query({"$top": _PAGE_SIZE})
        if since > _time_in_id(place.thread):
            return await self._replies(place, replies_url, since)
        # A channel takes one request a second. The list has a root with its replies, and the question has bumped it.
        latest = await self._graph.get(place.channel, _with_replies(await self._url(place), _LATEST_THREADS))
        for root in latest.get("value") or ():
            if root["id"] == place.thread:
                return await self._whole_thread(place, root, since)
        root = await self._graph.get(place.channel, await self._url(place, place.thread))
        return [root, *await self._replies(place, replies_url, since)]

    async def _whole_thread(self, place: Place, root: Json, since: float) -> list[Json]:
        replies = root.get("replies") or []
        more_url = self._graph.own_url(root.get("replies@odata.nextLink"))
        if more_url and not _reach_back_to(replies, since):
            replies = replies + await self._replies(place, more_url, since)
        return [root, *replies]

    async def _replies(self, place: Place, url: URL, since: float) -> list[Json]:
        replies = []
        async for page in self._graph.pages(place.channel, url):
            replies += page
            if _reach_back_to(page, since):
                break
        return replies

    async def _read(self, place: Place, messages: list[Json]) -> list[Incoming]:
        group = await self._group(place)
        return await run_steps_async(read_messages(messages, group, place.channel, self._app_id))

    async def _url(self, place: Place, *path: str) -> URL:
        return self._graph.messages_url(await self._group(place), without_prefix(place.channel), *path)

    async def _group(self, place: Place) -> str:
        is_readable = self._graph.url and has_threads(place.channel)
        group = await self._directory.group_of(place) if is_readable else None
        if not group:
            raise Gone("Microsoft Graph has no messages of this conversation for the bot.")
        return group


def _with_replies(url: URL, count: int) -> URL:
    return url.with_query({"$top": count, "$expand": "replies"})


def _reach_back_to(replies: list[Json], since: float) -> bool:
    """Replies come newest first."""
    return bool(replies) and sent_at(replies[-1]) <= since


def _thread_changed_at(root: Json) -> float:
    return max(map(changed_at, [root, *(root.get("replies") or ())]))


def _time_in_id(message_id: str) -> float:
    """A channel message's id is the millisecond in which it was sent."""
    return int(message_id) / 1000 if message_id.isdecimal() else 0


def _with_files_of(stored: Incoming, message: Incoming) -> Incoming:
    """Graph's copy names the files, and has the words of a forwarded message."""
    known = [file for file in message.attachments if file != inaccessible_file()]
    named = [file for file in stored.attachments if not file.url and file not in known]
    if stored.forwards and not message.forwards:
        quoted_lines = [line for line in stored.text.splitlines() if line.startswith("> ")]
        message = replace(message, text="\n".join([message.text, *quoted_lines]).strip(), forwards=True)
    return replace(message, attachments=(*known, *named))
