"""The transitions of a stored turn. Each is pure, and gives the changed record, or None if it does not apply.

queued -> running -> done -> closed
   ^         |         ^
   +------ paused -----+
"""

from dataclasses import dataclass, replace
from typing import Any

from ...core.conversation import Card, Correction
from ...store.record import DecidedCard, FinalText, FinishedReply, MessageKind, Outbox, PromptRefs, TurnRecord
from ...turn import life
from ...turn.calls import Outcome
from ...turn.pauses import Approval, Background, Time, Value
from ...turn.turn import Turn
from .cards import card_id, open_card_id

STOPPED = "Withdrawn, and not run."
EDITED = "Cancelled: the request was edited."
DELETED = "Cancelled: the request was deleted."
FORGOTTEN = "Cancelled: the conversation was erased."


@dataclass(frozen=True)
class Conclusion:
    """The outcome of a run. If its turn has a pause, the record pauses."""

    turn: Turn | None
    final_text: FinalText
    kind: MessageKind
    name: str
    new_card: Card | None = None
    is_remembered: bool = True
    result: str | None = None
    prompt_refs: PromptRefs | None = None
    """None if the run made no request."""


@dataclass(frozen=True)
class DeliveryResult:
    """The outcome of delivering an outbox."""

    sent: Outbox
    card_message: str | None = None
    card_failure: str | None = None
    was_recovered: bool = False
    new_corrections: tuple[Correction, ...] = ()


def count_crash(record: TurnRecord) -> TurnRecord | None:
    """A record that is found claimed was in a crash. It is left unclaimed, so the next crash is not held against it."""
    if not record.is_due:
        return None
    return replace(record, claimed=False, crashes=record.crashes + 1) if record.claimed else record


def claim(record: TurnRecord) -> TurnRecord | None:
    waiting = count_crash(record)
    if not waiting:
        return None
    state = "running" if _needs_answer(record) else record.state
    # A first run nearly always posts. Marking that now saves a write before its first post.
    is_first_attempt = not waiting.crashes
    return replace(waiting, claimed=True, state=state, posting=record.posting or is_first_attempt)


def _needs_answer(record: TurnRecord) -> bool:
    """One that was resumed early must first finish the reply that it paused with."""
    return record.is_active and not (record.outbox and record.outbox.final_text)


def start_calls(record: TurnRecord, turn: Turn) -> TurnRecord | None:
    return replace(record, turn=turn) if record.state == "running" and not record.stopped else None


def advance(record: TurnRecord, turn: Turn, has_new_files: bool) -> TurnRecord:
    """Takes the outcomes of its calls. An erased record keeps none of them, but they are audited."""
    has_files = record.has_files or (has_new_files and record.state == "running")
    # A turn that gets further is not the one that crashes the bot.
    got_further = _count_finished_runs(turn) > _count_finished_runs(record.turn)
    return replace(record, turn=turn, crashes=0 if got_further else record.crashes, has_files=has_files)


def go_private(record: TurnRecord, moved: dict[str, Any], address: dict[str, str]) -> TurnRecord | None:
    """The reply goes on in new messages, where only the asker reads it."""
    if record.state != "running":
        return None
    return replace(record, private=True, moved=moved, address=address, posted=None, outbox=None)


def conclude(record: TurnRecord, conclusion: Conclusion, now: float) -> TurnRecord:
    turn = conclusion.turn or record.turn  # a run that is stopped early may not know of a call that it took over
    if record.state == "closed":  # it was erased while it ran
        return replace(record, turn=turn and life.end(turn, "denied", DELETED))
    outbox = replace(record.outbox or Outbox(), final_text=conclusion.final_text)
    record = replace(
        record,
        turn=turn,
        kind=conclusion.kind,
        name=conclusion.name,
        outbox=outbox,
        crashes=0,
        result=conclusion.result,
        notices=list(conclusion.final_text.notices) or None,
        prompt_refs=conclusion.prompt_refs or record.prompt_refs,
    )
    if not (turn and turn.pause):
        return _end(record, now, is_remembered=conclusion.is_remembered)
    reason = STOPPED if record.stopped else record.withdrawal
    if reason:  # it ends instead of pausing
        final_text = replace(conclusion.final_text, notices=(*conclusion.final_text.notices, reason))
        return _end(replace(record, outbox=replace(outbox, final_text=final_text)), now, reason=reason)
    return replace(record, state="paused", outbox=replace(outbox, new_card=conclusion.new_card))


def is_card_wanted(record: TurnRecord, card: Card) -> bool:
    """Its request may have been withdrawn or erased while the text before it was being delivered."""
    return open_card_id(record) == card.id


def delivered(record: TurnRecord, result: DeliveryResult) -> TurnRecord:
    """Releases the record. Whatever has come into its outbox meanwhile stays there."""
    sent = result.sent
    record = replace(record, outbox=_left_to_deliver(record.outbox or Outbox(), result))
    if sent.final_text and result.was_recovered and record.posted:
        surplus = {correction.message for correction in result.new_corrections if not correction.text}
        messages = tuple(message for message in record.posted if message not in surplus)
        record = replace(record, recovered_reply=FinishedReply(messages, sent.final_text))
    record = replace(record, claimed=False, crashes=0, posted=None, has_files=False)
    if isinstance(record.pause, Background):
        return _resume(record, None)
    if record.turn and isinstance(record.pause, Approval) and sent.new_card:
        if result.card_failure:
            reason = f"the request for approval could not be shown. {result.card_failure}"
            return _resume(record, life.NotRun.refused(reason))
        return replace(record, turn=replace(record.turn, pause=replace(record.pause, message=result.card_message)))
    return _without_address_if_settled(record)


def decide(record: TurnRecord, card: str, event: life.Pressed | life.NotRun, footer: str) -> TurnRecord | None:
    """Of two presses, or a press and the expiry, the first counts."""
    return _resume(_with_card_decided(record, footer), event) if open_card_id(record) == card else None


def take_results(
    record: TurnRecord, results: life.Results, slots: dict[str, Any], address: dict[str, str]
) -> TurnRecord | None:
    if not (record.pause and record.turn and set(record.turn.handed) == results.by_key.keys()):
        return None
    return _resume(replace(record, slots=slots, address=address), results)


def hand_over_call(record: TurnRecord, now: float) -> TurnRecord | None:
    """Ends a turn whose question has been answered. Its call goes on in the turn that gave the value."""
    if not isinstance(record.pause, Value):
        return None
    return _end(replace(record, turn=life.already_answered(record.text, record.pause.question)), now)


def take_over_call(record: TurnRecord, asking: TurnRecord, value: life.GivenValue) -> TurnRecord | None:
    assert asking.turn
    turn = replace(life.resume(asking.turn, value), follows=(*asking.turn.follows, asking.id))
    if record.thread != asking.thread:  # a command may give the value from elsewhere, where the calls get new handles
        turn = turn.with_calls(*(replace(call, handle="") for call in turn.calls))
    return replace(record, turn=turn) if record.state == "running" else None


def withdraw(record: TurnRecord, reason: str, now: float, outcome: Outcome = "denied") -> TurnRecord | None:
    """Ends a paused turn without running what waits. One that is under way will end instead of pausing."""
    if record.pause:
        return _end(_with_card_decided(record, reason), now, outcome, reason)
    has_begun = record.state == "running" or (record.state == "queued" and record.turn)
    return replace(record, withdrawal=reason) if has_begun else None


def expire(record: TurnRecord, now: float) -> TurnRecord | None:
    is_overdue = record.pause and record.pause.expires_at and record.pause.expires_at <= now
    return withdraw(record, "Expired.", now, "expired") if is_overdue else None


def wake(record: TurnRecord, event: life.Woken, now: float) -> TurnRecord | None:
    is_time = isinstance(record.pause, Time) and (record.pause.expires_at or 0) <= now
    return _resume(record, event) if is_time else None


def stop(record: TurnRecord, now: float) -> TurnRecord | None:
    return replace(record, stopped=True) if record.is_active else withdraw(record, STOPPED, now)


def edit(record: TurnRecord, edited: TurnRecord, now: float) -> TurnRecord | None:
    if record.state == "closed" or record.text == edited.text:
        return None
    record = replace(record, text=edited.text, forwards=edited.forwards, withheld=None, edited=now)
    record = replace(record, quote=edited.quote or record.quote)
    if isinstance(record.pause, Time):  # it wakes to the edited request, and does nothing then without a card
        return record
    return withdraw(record, EDITED, now) or record


def erase(record: TurnRecord, reason: str, now: float) -> TurnRecord:
    """Of its outbox, only corrections and cards that still show their buttons are left."""
    record = _with_card_decided(record, reason)
    outbox = None
    if record.outbox and (record.outbox.decided_cards or record.outbox.corrections):
        outbox = replace(record.outbox, final_text=None, new_card=None)
    record = replace(record, outbox=outbox, has_files=False, erased=True)
    return _end(record, now, reason=reason, is_remembered=False)


def queue_outbox(record: TurnRecord) -> TurnRecord | None:
    """Makes due what a process without a queue, such as `chatops forget`, has left to deliver."""
    if not (record.outbox and record.outbox.awaits_queue):
        return None
    return replace(record, outbox=replace(record.outbox, awaits_queue=False))


def expire_token(record: TurnRecord, now: float) -> TurnRecord | None:
    """Drops a command's reply token once the platform no longer takes it."""
    address = record.address or {}
    if "token" not in address or float(address.get("token_expires", "inf")) > now:
        return None
    return replace(record, address={key: value for key, value in address.items() if key != "token"})


def _left_to_deliver(outbox: Outbox, result: DeliveryResult) -> Outbox | None:
    sent = result.sent
    decided = [card for card in outbox.decided_cards if card not in sent.decided_cards]
    if sent.new_card:  # it may have been decided before its post was confirmed
        decided = [_with_message(card, sent.new_card, result.card_message) for card in decided]
    corrections = [correction for correction in outbox.corrections if correction not in sent.corrections]
    corrections += result.new_corrections
    return Outbox(decided_cards=tuple(decided), corrections=tuple(corrections)) if decided or corrections else None


def _count_finished_runs(turn: Turn | None) -> int:
    return sum(call.has_run for call in turn.calls) if turn else 0


def _resume(record: TurnRecord, event: life.Resumption | None) -> TurnRecord:
    assert record.turn
    return replace(record, state="queued", turn=life.resume(record.turn, event))


def _end(
    record: TurnRecord,
    now: float,
    outcome: Outcome = "denied",
    reason: str = life.WITHDRAWN,
    is_remembered: bool = True,
) -> TurnRecord:
    """Every way of ending a turn comes through here. Only a question that others could see stays in the history."""
    turn = record.turn and _without_read_messages(life.end(record.turn, outcome, reason))
    is_history = is_remembered and record.kind == "ask" and not record.moved
    record = replace(record, state="done" if is_history else "closed", turn=turn, ended=record.ended or now, slots=None)
    return _without_address_if_settled(record)


def _without_read_messages(turn: Turn) -> Turn:
    """Keeps only the first line of what `read_channel` gave. Deleting a message could not reach a copy in a result."""
    named = [call for call in turn.calls if call.name == "read_channel" and call.result]
    # A team may have its own tool of that name, and version 0.1 did not mark the calls of built-ins.
    readings = [call for call in named if call.built_in or str(call.result).startswith("I read ")]
    return turn.with_calls(*(replace(call, result=str(call.result).partition("\n")[0]) for call in readings))


def _without_address_if_settled(record: TurnRecord) -> TurnRecord:
    """The address may hold a token."""
    return replace(record, address=None, moved=None, posted=None) if record.is_settled else record


def _with_card_decided(record: TurnRecord, footer: str) -> TurnRecord:
    if not (record.turn and isinstance(record.pause, Approval)):
        return record
    call = record.turn.paused_call
    asker = record.name or record.user
    card = DecidedCard(
        id=card_id(record, call),
        message=record.pause.message,
        asker=asker,
        tool=call.name,
        arguments=call.arguments,
        footer=footer,
        defaults=call.defaults or {},
        effect=call.effect,
    )
    outbox = record.outbox or Outbox()
    return replace(record, outbox=replace(outbox, new_card=None, decided_cards=(*outbox.decided_cards, card)))


def _with_message(card: DecidedCard, posted: Card, message: str | None) -> DecidedCard:
    return replace(card, message=message) if card.id == posted.id else card
