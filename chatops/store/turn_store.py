"""The one way to stored turns. A change is a pure function of the record, committed with all that follows from it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial

from cachetools import LRUCache
from sqlalchemy import Connection

from ..core.answer import File
from ..model.contract import Usage
from ..turn.calls import WholeResult
from . import audit, channels, firings, history, notes, quotes, results, summaries, topic, turns, usage
from .database import Database, Work, with_retries
from .queue import Queue
from .record import Attached, Summary, TurnRecord, Withheld
from .selection import Selection

_TURNS_AT_A_TIME = 200

Transition = Callable[[TurnRecord], TurnRecord | None]
"""Gives the changed record, or None to leave it as it is. It may be called again, with a newer record."""


@dataclass(frozen=True)
class Extras:
    """What is committed together with a change."""

    usage: Sequence[Usage] = ()
    files: Sequence[File] = ()
    posts: Sequence[str] = ()
    """The ids of messages that the turn has posted as its reply."""
    card: str | None = field(default=None, kw_only=True)
    """The id of a card that it has posted."""
    results: Mapping[str, WholeResult] = field(default_factory=dict, kw_only=True)
    """By a call's key, or an attached file's handle."""
    ends_job: bool = False
    """The change is the last of the turn's job. If the turn is still due, it needs another."""


@dataclass(frozen=True)
class _TurnChange:
    before: TurnRecord
    after: TurnRecord
    needs_job: bool
    audit_entries: Sequence[audit.Entry]


class IntakeReader:
    """What is stored around a message that is being taken in, read in the same transaction."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def stored(self, channel: str, message: str) -> TurnRecord | None:
        return turns.of_message(self._connection, channel, message)

    def thread_of_post(self, channel: str, message: str) -> str | None:
        return turns.threads_of_posts(self._connection, channel, [message]).get(message)

    def people_with_bot(self, record: TurnRecord) -> set[str]:
        return history.people_with_bot(self._connection, record)

    def askers_under_alert(self, record: TurnRecord) -> set[str] | None:
        return firings.askers_under_alert(self._connection, record)

    def has_open_question(self, reply: TurnRecord) -> bool:
        return turns.open_question(self._connection, reply) is not None


class TurnStore:
    def __init__(self, database: Database, queue: Queue | None = None) -> None:
        """Without a queue, what a change leaves to deliver waits for the housekeeping of a process that has one."""
        self._database = database
        self._queue = queue
        self._due: LRUCache[int, TurnRecord] = LRUCache(2000)
        """What this process last wrote of each due record. It saves a read, and the version tells if it is stale."""
        self._confirmed_channels: set[str] = set()
        self._channels_to_confirm: set[str] = set()
        self.on_end: list[Callable[[TurnRecord], None]] = []
        """Told of each turn that a change in this process ends, in whichever way."""

    @property
    def waiting(self) -> int:
        """How many turns have not started yet."""
        return self._queue.waiting if self._queue else 0

    async def take_in(self, admit: Callable[[IntakeReader], TurnRecord | None], is_reply: bool) -> None:
        """Stores the record that `admit` gives, if any, and queues it if it is due. A repeated message is ignored."""

        def work(connection: Connection) -> TurnRecord | None:
            record = admit(IntakeReader(connection))
            if not record:
                return None
            if is_reply:
                turns.keep_root_first(connection, record)
            added = turns.insert(connection, record)
            # It was only overheard so far: its mention came by an edit, or its thread was read before its event came.
            if not added and record.is_due and turns.delete_if_heard(connection, record):
                added = turns.insert(connection, record)
            return added if added and added.is_due else None

        if queued := await self._submit(work):
            self._due.setdefault(queued.id, queued)

    async def add_posted(self, record: TurnRecord, posts: Sequence[str], mark: Work[bool]) -> None:
        """Stores what the bot posted of its own accord, if `mark`, in the same transaction, says that it is new."""

        def work(connection: Connection) -> TurnRecord | None:
            if not mark(connection):
                return None
            turns.delete_if_heard(connection, record)  # another bot's post may have been read with its thread
            added = turns.insert(connection, record)
            if added and posts:
                turns.add_posts(connection, added, posts)
            return added if added and added.is_due else None

        await with_retries(partial(self._submit, work))

    async def add_overheard(self, records: Sequence[TurnRecord]) -> None:
        """Messages of one thread. An author's `forget` also holds for what had not been read by then."""

        def work(connection: Connection) -> None:
            forgot_at = history.forgets_since(connection, min(records, key=lambda record: record.at))
            for start in range(0, len(records), _TURNS_AT_A_TIME):
                part = [
                    replace(record, state="closed") if record.at < forgot_at.get(record.user, 0) else record
                    for record in records[start : start + _TURNS_AT_A_TIME]
                ]
                turns.insert_all(connection, part)

        await self._database.write_with_retries(work)

    async def change(
        self, turn_id: int, transition: Transition, extras: Extras | None = None, *, retry: bool = False
    ) -> TurnRecord | None:
        """The changed record, or None if the transition declined. With `retry`, it waits out a failing database."""

        def work(connection: Connection) -> list[_TurnChange]:
            change = self._apply(connection, turn_id, transition, extras or Extras())
            return [change] if change else []

        changes = await (with_retries(partial(self._commit, work)) if retry else self._commit(work))
        return changes[0].after if changes else None

    async def release(self, turn_id: int, transition: Transition, posts: Sequence[str], card: str | None) -> None:
        """The last change of the turn's job."""
        await self.change(turn_id, transition, Extras(posts=posts, card=card, ends_job=True), retry=True)

    async def hand_over(
        self,
        giver_id: int,
        give: Transition,
        taker_id: int,
        take: Callable[[TurnRecord, TurnRecord], TurnRecord | None],
    ) -> TurnRecord | None:
        """Changes two records at once. `take` gets its own, and the giver's as it was. Returns the changed taker."""

        def work(connection: Connection) -> list[_TurnChange]:
            given = self._apply(connection, giver_id, give, Extras())
            taken = given and self._apply(connection, taker_id, lambda taker: take(taker, given.before), Extras())
            if given and taken:
                results.move(connection, given.before, taken.after)
            return [change for change in (given, taken) if change]

        changes = await with_retries(partial(self._commit, work))
        return changes[1].after if len(changes) == 2 else None

    async def erase(self, which: Selection, transition: Transition, entry: audit.Entry | None = None) -> int:
        """Erases those turns, and returns how many there were. The transition erases one that is not yet settled."""
        entries = [entry] if entry else []
        count = 0
        for record in await self.unsettled(which):
            if await self.change(record.id, transition):
                count += 1
                await self.interrupt(record)

        def work(connection: Connection) -> int:
            audit.add(connection, *entries)
            return turns.erase_settled(connection, which)

        count += await self._database.write(work)
        audit.write_to_log(*entries)
        await self.change_quotes(which, quotes.without_quote)
        return count

    async def change_quotes(self, quoted: Selection, transition: Transition) -> bool:
        """Changes the turns that quote those messages. False if there are none."""
        turn_ids = await self._database.read(partial(quotes.turn_ids, quoted=quoted))
        for turn_id in turn_ids:
            await self.change(turn_id, transition)
        return bool(turn_ids)

    async def count_notes(self, which: Selection) -> int:
        return await self._database.read(lambda connection: notes.count_of_turns(connection, which.condition))

    async def remove_note(self, note_id: int, entry: audit.Entry) -> bool:
        """False if there is no such note."""

        def work(connection: Connection) -> bool:
            if was_there := notes.delete(connection, note_id):
                audit.add(connection, entry)
            return was_there

        if removed := await self._database.write(work):
            audit.write_to_log(entry)
        return removed

    async def interrupt(self, record: TurnRecord) -> None:
        """Ends that turn's answer at once, wherever it runs."""
        if self._queue:
            await self._queue.interrupt(record.id)

    async def scrub(self) -> None:
        await self._database.scrub()

    async def withhold(self, turn_ids: Collection[int], withheld: Withheld) -> None:
        await self._database.write_with_retries(partial(turns.withhold, turn_ids=turn_ids, withheld=withheld))

    async def add_names(self, names: Mapping[int, str]) -> None:
        """Of the speakers of messages whose events had none, by the turns' ids."""
        await self._database.write_with_retries(partial(turns.add_names, names=names))

    def confirm_channel(self, channel: str) -> None:
        """It is stored with the next change of a turn. If that fails, the channel's next turn confirms it again."""
        if channel not in self._confirmed_channels:
            self._channels_to_confirm.add(channel)

    async def audit(self, *entries: audit.Entry) -> None:
        """For what changes no turn."""
        await self._database.write(lambda connection: audit.add(connection, *entries))
        audit.write_to_log(*entries)

    async def delete_older(self, before: float) -> int:
        return await self._database.write(partial(turns.delete_older, before=before))

    async def get(self, turn_id: int) -> TurnRecord | None:
        return await self._database.read(partial(turns.get, turn_id=turn_id))

    async def of_message(self, channel: str, message: str) -> TurnRecord | None:
        return await self._database.read(partial(turns.of_message, channel=channel, message=message))

    async def not_erased(self, turn_ids: Collection[int]) -> dict[int, TurnRecord]:
        """Read in parts, so that a long thread does not hold the event loop."""
        ids = list(turn_ids)
        records = []
        for start in range(0, len(ids), _TURNS_AT_A_TIME):
            part = ids[start : start + _TURNS_AT_A_TIME]
            records += await self._database.read(partial(turns.not_erased, turn_ids=part))
        return {record.id: record for record in records}

    async def unsettled(self, which: Selection) -> list[TurnRecord]:
        """Those that have not ended, or have something to deliver. Oldest first."""
        return await self._database.read(lambda connection: turns.unsettled(connection, which.condition))

    async def overdue(self, now: float) -> list[TurnRecord]:
        return await self._database.read(partial(turns.overdue, now=now))

    async def open_question(self, reply: TurnRecord) -> TurnRecord | None:
        return await self._database.read(partial(turns.open_question, reply=reply))

    async def history(self, record: TurnRecord, cap: int | None, whole_channel: bool) -> history.EarlierTurns:
        return await self._database.read(
            partial(history.earlier_turns, record=record, cap=cap, whole_channel=whole_channel)
        )

    async def said_since(self, record: TurnRecord, most: int) -> list[TurnRecord]:
        return await self._database.read(partial(history.later_turns, record=record, most=most))

    async def opening_text(self, record: TurnRecord) -> str:
        return await self._database.read(partial(topic.opening_text, record=record))

    async def summary(self, record: TurnRecord) -> Summary | None:
        return await self._database.read(partial(summaries.latest, record=record))

    async def add_summary(
        self, writer: TurnRecord, text: str, extends: Summary | None, read: Sequence[TurnRecord]
    ) -> Summary | None:
        """None if one of its sources has changed since it was read."""
        add = partial(summaries.add, writer=writer, text=text, extends=extends, read=read)
        return await self._database.write_with_retries(add)

    async def earlier_firings(self, triage: TurnRecord, most: int) -> firings.Firings:
        return await self._database.read(partial(firings.earlier, triage=triage, most=most))

    async def thread_read_up_to(self, record: TurnRecord) -> float:
        return await self._database.read(partial(history.read_up_to, record=record))

    async def attached(self, turn_id: int) -> Attached | None:
        """What its attachments hold, once they have been read. `history` and `not_erased` leave that out."""
        return await self._database.read(partial(turns.attached_of, turn_id=turn_id))

    async def keep_attached(self, turn_id: int, attached: Attached, texts: Mapping[str, WholeResult]) -> bool:
        """False if another turn has read the same files meanwhile: the first names them."""
        images = tuple(attached["images"])
        in_row: Attached = {**attached, "images": [], "images_are_apart": bool(images)}

        def keep(record: TurnRecord) -> TurnRecord | None:
            return None if record.attached else replace(record, attached=in_row)

        wholes = {**texts, results.ATTACHED_IMAGES: WholeResult(images=images)}
        return bool(await self.change(turn_id, keep, Extras(results=wholes), retry=True))

    async def files(self, turn_id: int) -> list[File]:
        """Those that its tools returned, and that its reader has yet to get."""
        return await self._database.read(partial(turns.files_of, turn_id=turn_id))

    async def new_handles(self, record: TurnRecord, count: int) -> list[str]:
        """For results or files of that turn."""
        return await self._database.write_with_retries(partial(results.new_handles, record=record, count=count))

    async def owner_of_handle(self, asking: TurnRecord, handle: str) -> TurnRecord | None:
        """The turn that has this handle in the thread of `asking`, unless it is erased."""
        turn_id = await self._database.read(partial(results.owner, asking=asking, handle=handle))
        return (await self.not_erased([turn_id])).get(turn_id) if turn_id else None

    async def whole_result(self, turn_id: int, key: str) -> WholeResult:
        return await self._database.read(partial(results.get, turn_id=turn_id, key=key))

    async def unrecorded(self, channel: str, messages: Sequence[str]) -> list[str]:
        """Those of the bot's messages that no turn has recorded as its own."""
        recorded = await self.threads_of_posts(channel, messages)
        return [message for message in messages if message not in recorded]

    async def turn_of_post(self, channel: str, message: str) -> int | None:
        return await self._database.read(partial(turns.turn_of_post, channel=channel, post=message))

    async def threads_of_posts(self, channel: str, messages: Collection[str]) -> dict[str, str]:
        """The thread of each of the bot's messages that a turn has recorded."""
        return await self._database.read(partial(turns.threads_of_posts, channel=channel, messages=messages))

    async def with_roles(self, channel: str, threads: Collection[str]) -> list[TurnRecord]:
        return await self._database.read(partial(turns.with_roles, channel=channel, threads=threads))

    async def spent_today(self, scope: dict[str, str]) -> list[usage.Spent]:
        return await self._database.read(partial(usage.by_model, day=usage.today(), scope=scope))

    async def _submit(self, work: Work[TurnRecord | None]) -> TurnRecord | None:
        return await (self._queue.submit(work) if self._queue else self._database.write(work))

    async def _commit(self, work: Work[list[_TurnChange]]) -> list[_TurnChange]:
        changes: list[_TurnChange] = []
        new_channels = self._channels_to_confirm
        self._channels_to_confirm = set()

        def work_and_pick_job(connection: Connection) -> TurnRecord | None:
            for channel in sorted(new_channels):
                channels.confirm(connection, channel)
            changes[:] = work(connection)
            return next((change.after for change in changes if change.needs_job), None)

        await self._submit(work_and_pick_job)
        self._confirmed_channels |= new_channels
        for change in changes:
            audit.write_to_log(*change.audit_entries)
            self._due.pop(change.after.id, None)
            if change.after.is_due:
                self._due[change.after.id] = change.after
            if change.after.ended and not change.before.ended:
                for observe in self.on_end:
                    observe(change.after)
        return changes

    def _apply(
        self, connection: Connection, turn_id: int, transition: Transition, extras: Extras
    ) -> _TurnChange | None:
        change = self._update_row(connection, turn_id, transition, extras)
        if not change:
            return None
        before, after = change.before, change.after
        audit.add(connection, *change.audit_entries)
        usage.add(connection, after, extras.usage)
        turns.discard_summaries(connection, before, after)
        if extras.posts:
            turns.add_posts(connection, before, extras.posts, are_reply=True)
        if extras.card:
            turns.add_posts(connection, before, [extras.card])
        if extras.files and after.has_files:
            turns.add_files(connection, turn_id, extras.files)
        if before.has_files and not after.has_files:
            turns.delete_files(connection, turn_id)
        if after.state != "closed":
            results.add(connection, turn_id, extras.results)
        results.follow_change(connection, before, after)
        return change

    def _update_row(
        self, connection: Connection, turn_id: int, transition: Transition, extras: Extras
    ) -> _TurnChange | None:
        """Tries the cached record first. Only the stored one can say that the transition declines."""
        cached = self._due.get(turn_id)
        change = self._plan(cached, transition, extras) if cached else None
        while True:
            if change and turns.update(connection, change.before, change.after):
                return change
            stored = turns.get(connection, turn_id)
            change = self._plan(stored, transition, extras) if stored else None
            if not change:
                return None

    def _plan(self, before: TurnRecord, transition: Transition, extras: Extras) -> _TurnChange | None:
        after = transition(before)
        if not after:
            return None
        if extras.usage:
            after = replace(after, usage=[*(before.usage or ()), *map(asdict, extras.usage)])
        needs_job = after.is_due and (extras.ends_job or not before.is_due)
        if needs_job and not self._queue and after.outbox:
            after = replace(after, outbox=replace(after.outbox, awaits_queue=True))
        # A record that is queued again has had its place in the thread's order, and from now on runs beside it.
        after = replace(after, version=before.version + 1, detached=after.detached or needs_job)
        return _TurnChange(before, after, needs_job, audit.of_changed_calls(before, after))
