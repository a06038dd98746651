"""Takes people's thumbs on the bot's answers."""

import logging
from collections.abc import Callable
from functools import partial

from ...core.conversation import Feedback, Thumb
from ...core.redaction import Redactor
from ...core.text import truncate
from ...store import feedback, turns
from ...store.database import Database
from ...store.record import TurnRecord
from ...store.rows import storable
from ..access.asker import Askers

log = logging.getLogger(__name__)
_LONGEST_COMMENT = 4000
_NO_ANSWER = "This is not an answer that I still keep."


class Ratings:
    def __init__(self, database: Database, askers: Askers, redactor: Redactor) -> None:
        self._database = database
        self._askers = askers
        self._redactor = redactor
        self.observers: list[Callable[[str, Thumb], None]] = []
        """Told of the platform and the thumb, each time that one is given or turned round."""

    async def take(self, given: Feedback) -> str | None:
        """Returns the reason if it does not count."""
        record = await self._answer(given)
        if not record:
            return _NO_ANSWER
        if given.removed:  # also by somebody who has lost their rights since
            await self._database.write(
                partial(feedback.take_back, turn_id=record.id, user=given.user, thumb=given.thumb)
            )
            return None
        if refusal := await self._why_refused(record, given.user):
            return refusal
        comment = truncate(await self._redactor.redact_async(storable(given.comment)), _LONGEST_COMMENT)
        give = partial(feedback.give, turn_id=record.id, user=given.user, thumb=given.thumb, comment=comment)
        if await self._database.write(give):
            for observe in self.observers:
                observe(record.platform, given.thumb)
        return None

    async def _answer(self, given: Feedback) -> TurnRecord | None:
        if given.answer_id:
            turn_id = turns.parse_id(given.answer_id)
        else:
            turn_id = await self._database.read(partial(turns.turn_of_post, channel=given.channel, post=given.message))
        record = await self._database.read(partial(turns.get, turn_id=turn_id)) if turn_id else None
        if not record or record.kind != "ask" or record.erased or not given.user.startswith(f"{record.platform}:"):
            return None
        # A private answer may have moved to another channel.
        could_read_it = given.user == record.user if record.private else given.channel == record.channel
        return record if could_read_it else None

    async def _why_refused(self, record: TurnRecord, user: str) -> str | None:
        try:
            may_use = await self._askers.may_use(user, record)
        except Exception as error:
            log.warning("%s in %s could not be looked up: %s", user, record.channel, error)
            return "I could not look up who you are. Please try again."
        return None if may_use else "Only people who may use the bot here can rate its answers."
