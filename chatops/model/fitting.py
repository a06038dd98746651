"""Decides what of a transcript fits into a budget of tokens.

Old results are dropped first, then the oldest messages, and last the turn's own results. Each goes in large steps, so
that the prompt begins the same way for many requests, and the provider's cache keeps working.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil, inf

from ..core.text import fair_share, shorten
from ..core.views.first_view import narrower_view
from .sizes import (
    BYTES_PER_TOKEN,
    exchange_tokens,
    fixed_tokens,
    message_tokens,
    result_tokens,
    text_tokens,
    transcript_tokens,
)
from .transcript import AnsweredCall, Exchange, Transcript, count_messages

_HISTORY_SHARE = 0.75
"""Of the room. The rest is kept for the turn's own results, so that they never push the history out."""
_SHARE_FOR_LAST_RESULTS = 0.1
_STEP_SHARE = 0.2
_SHORTEST_SUMMARY = 100
_LONGEST_SUMMARY = 1500
_SHORTEST_CUT = 200
"""Characters. Cutting a text below that saves next to nothing."""


@dataclass(frozen=True)
class Fit:
    transcript: Transcript
    """It is over the budget only if the brief, the question and the turn's own calls are."""
    gone: tuple[Exchange, ...] = ()
    """The exchanges that were dropped, oldest first."""
    summary_tokens: int = 0
    """The room that is left for a summary of it. 0 if that is too little to be of use."""


def fit(transcript: Transcript, budget: int) -> Fit:
    room = max(budget - fixed_tokens(transcript), 0)
    if transcript_tokens(transcript) <= budget - room + int(room * _HISTORY_SHARE):
        return Fit(transcript)
    *history, turn = transcript.exchanges
    history_room = _room_for_history(turn, room)
    summary_tokens = min(history_room // 5, _LONGEST_SUMMARY)
    if summary_tokens < _SHORTEST_SUMMARY:
        summary_tokens = 0
    history, gone = _latest_exchanges(history, history_room, summary_tokens)

    def excess() -> int:
        return transcript_tokens(replace(transcript, exchanges=(*history, turn))) - budget

    step = max(int(budget * _STEP_SHARE), 1)
    if (over := excess()) > 0:
        history = shrink_results(history, ceil(over / step) * step)
    if (over := excess()) > 0 and turn.rounds:
        [earlier] = shrink_results([replace(turn, rounds=turn.rounds[:-1])], ceil(over / step) * step)
        turn = replace(turn, rounds=(*earlier.rounds, turn.rounds[-1]))
    if (over := excess()) > 0 and turn.rounds:
        turn = _with_last_results_cut(turn, over)
    return Fit(replace(transcript, exchanges=(*history, turn)), tuple(gone), summary_tokens)


def shrink_results(exchanges: Sequence[Exchange], tokens: float) -> list[Exchange]:
    """Frees that many tokens, if it can, by putting one line in the place of each result, oldest first."""

    def shrink(call: AnsweredCall) -> AnsweredCall:
        nonlocal tokens
        if tokens <= 0 or (len(call.result) <= _SHORTEST_CUT and not call.images):
            return call
        shrunk = replace(call, result=_where_it_is(call, "Left out"), images=())
        tokens -= result_tokens(call) - result_tokens(shrunk)
        return shrunk

    return [_with_each_call(exchange, shrink) for exchange in exchanges]


def history_without(history: Sequence[Exchange], gone: Sequence[Exchange]) -> list[Exchange]:
    """What is left of the history once those exchanges are dropped."""
    keys = {exchange.key for exchange in gone}
    kept = (exchange for exchange in history if exchange.stays or exchange.key not in keys)
    return [replace(exchange, rounds=()) if exchange.key in keys else exchange for exchange in kept]


def _room_for_history(turn: Exchange, room: int) -> int:
    """A turn's calls and words cannot shrink, so after many rounds they take a part of it."""
    [least] = _least_sizes([turn])
    left = room - (least - message_tokens(turn)) - int(room * _SHARE_FOR_LAST_RESULTS)
    history_room = int(room * _HISTORY_SHARE)
    while history_room > max(left, 0):
        history_room //= 2
    return history_room


def _latest_exchanges(history: list[Exchange], room: int, summary_tokens: int) -> tuple[list[Exchange], list[Exchange]]:
    """The exchanges that are kept, and those that are dropped."""
    if sum(_least_sizes(history)) <= room:
        return history, []
    longest = max(room // 3 * BYTES_PER_TOKEN, _SHORTEST_CUT)
    history = [replace(each, text=shorten(each.text, longest)) if each.stays else each for each in history]
    sizes = _least_sizes(history)
    if sum(sizes) <= room:
        return history, []

    free = room - summary_tokens - sum(text_tokens(exchange.text) for exchange in history if exchange.stays)
    start = len(history)
    used = 0
    # Half of it stays empty, so that many turns pass before the next step. The last exchange may take it all.
    while start and used + sizes[start - 1] <= (free // 2 if used else free):
        start -= 1
        used += sizes[start]
    staying = [replace(exchange, rounds=()) for exchange in history[:start] if exchange.stays]
    gone = [exchange for exchange in history[:start] if exchange.rounds or not exchange.stays]
    if gone and staying and free > 0:
        staying.append(Exchange(f"({count_messages(gone)} earlier messages are left out here.)"))
    return [*staying, *history[start:]], gone


def _least_sizes(history: Sequence[Exchange]) -> list[int]:
    return [exchange_tokens([exchange]) for exchange in shrink_results(history, inf)]


def _with_last_results_cut(turn: Exchange, tokens: int) -> Exchange:
    """Frees that many tokens by cutting the longest of them, since the model has not read them yet."""
    last = replace(turn, rounds=turn.rounds[-1:])
    sizes = [result_tokens(call) for call in turn.rounds[-1].calls]
    share = fair_share(sizes, sum(sizes) - tokens)

    def cut(call: AnsweredCall) -> AnsweredCall:
        if result_tokens(call) <= share or (len(call.result) <= _SHORTEST_CUT and not call.images):
            return call
        line = _where_it_is(call, "Cut")
        characters_per_token = len(call.result) / text_tokens(call.result)
        length = max(int((share - text_tokens(line)) * characters_per_token) - 1, _SHORTEST_CUT)
        return replace(call, result=f"{narrower_view(call.result, length)}\n{line}", images=())

    return replace(turn, rounds=(*turn.rounds[:-1], *_with_each_call(last, cut).rounds))


def _where_it_is(call: AnsweredCall, what_happened: str) -> str:
    if not call.handle:
        return f"[{what_happened} for lack of room.]"
    return f"[{what_happened} for lack of room: result {call.handle}. read_result searches all of it.]"


def _with_each_call(exchange: Exchange, change: Callable[[AnsweredCall], AnsweredCall]) -> Exchange:
    if not any(round_.calls for round_ in exchange.rounds):
        return exchange
    rounds = tuple(replace(round_, calls=tuple(map(change, round_.calls))) for round_ in exchange.rounds)
    return replace(exchange, rounds=rounds)
