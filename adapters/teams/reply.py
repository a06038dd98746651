"""A reply in Teams, where a question's choices need a message of their own."""

import logging
from functools import partial

from chatops.core.conversation import Choices, Ending, Place
from chatops.core.errors import ChatopsError
from chatops.platform.contract import PostedMessages
from chatops.platform.delivery.reply import PacedReply
from chatops.platform.delivery.write_scheduler import WriteScheduler

from .cards import choices_card
from .writer import TeamsWriter

log = logging.getLogger(__name__)
_CHOICES_SECONDS = 10


class TeamsReply(PacedReply):
    _writer: TeamsWriter

    def __init__(self, scheduler: WriteScheduler, writer: TeamsWriter, place: Place, posted: PostedMessages) -> None:
        super().__init__(scheduler, writer, place, posted)
        if place.address.get("reacted"):  # an interrupted run has left it
            scheduler.spawn(writer.working(place, False))

    async def finish(self, ending: Ending) -> None:
        await super().finish(ending)
        if not ending.choices or self._sender.stopped:
            return
        is_offered_already = self._place.address.get("choices") == ending.choices.id
        if not is_offered_already:
            await self._offer(ending.choices)

    async def _offer(self, choices: Choices) -> None:
        post = partial(self._writer.adaptive_card, self._place, choices_card(choices))
        try:
            await self._scheduler.with_retries(self._writer.limits(self._place, "post"), post, _CHOICES_SECONDS)
        except ChatopsError as error:
            log.warning("The choices in %s have to be typed: %s", self._place.channel, error)
        else:
            await self._place.remember(choices=choices.id)
