"""The base of the adapters whose platforms limit how often a bot may write."""

from contextlib import suppress
from functools import cached_property, partial

from cachetools import LRUCache

from ...core.conversation import Card, Correction, Place
from ...core.errors import ChatopsError
from ..contract import Adapter, OutgoingReply, PostedMessages
from ..markdown.pages import Pages
from ..pacing.writer import CannotEdit, Gone, Writer
from .cards import split_card
from .destination import Destination
from .reply import PacedReply
from .write_scheduler import WriteScheduler


class PacedAdapter(Adapter):
    """A subclass sets `writer`. All that it writes then spends one budget."""

    writer: Writer

    @cached_property
    def scheduler(self) -> WriteScheduler:
        return WriteScheduler(self.budget)

    @cached_property
    def found_cards(self) -> LRUCache[str, str]:
        """Message ids by card id, for the cards that `own_messages` came across. A crash may have lost those ids."""
        return LRUCache(1000)

    @property
    def rate_limited(self) -> int:
        """How many writes have been refused with a 429."""
        return self.scheduler.rate_limited

    def reply(self, place: Place, posted: PostedMessages) -> OutgoingReply:
        return PacedReply(self.scheduler, self.writer, place, posted)

    async def show(self, place: Place, card: Card, message_id: str | None = None) -> str:
        found_id = self.found_cards.pop(card.id, None)
        if found_id and not message_id:
            with suppress(Gone, CannotEdit):
                return await self._show_part(place, self._parts_of(card)[-1], found_id)
        *earlier, last = self._parts_of(card)
        if not message_id:  # Only the last part ever changes.
            for part in earlier:
                await self._show_part(place, part, None)
        return await self._show_part(place, last, message_id)

    async def correct(self, place: Place, correction: Correction) -> None:
        await Destination(self.scheduler, self.writer, place).correct(correction)

    def fits_one_message(self, markdown: str) -> bool:
        return len(self._as_messages(markdown)) <= 1

    async def open_thread(self, channel: str, text: str) -> Place:
        place = Place(channel)
        post = partial(self.writer.post, place, self._as_root(text))
        message_id = await self.scheduler.deliver(self.writer.limits(place, "post"), post)
        return self.thread_under(place, message_id)

    async def edit_root(self, place: Place, message_id: str, text: str) -> None:
        await self.correct(place, Correction(message_id, self._as_root(text)))

    def thread_under(self, place: Place, message_id: str) -> Place:
        return Place(place.channel, thread=message_id)

    async def close(self) -> None:
        await self.scheduler.close()

    def _as_messages(self, markdown: str) -> list[str]:
        pages = Pages(self.writer.dialect)
        pages.add(markdown)
        return pages.final()

    def _as_root(self, markdown: str) -> str:
        rendered = self._as_messages(markdown)
        if not rendered:
            raise ChatopsError("A thread cannot start with an empty message.")
        return rendered[0]

    def _parts_of(self, card: Card) -> list[Card]:
        return split_card(card, self.writer.card_room, self.writer.dialect)

    async def _show_part(self, place: Place, part: Card, message_id: str | None) -> str:
        limits = self.writer.limits(place, "edit" if message_id else "post")
        return await self.scheduler.deliver(limits, partial(self.writer.card, place, part, message_id))
