"""Decides a round's calls in small steps.

Left to itself, SmolLM3 calls a tool for "Who wrote Hamlet?", invents the answer to "And in Madrid?" and never makes
a second round. Made to call, it picks the right tool and values. So it is made to call, and asked apart whether to.
"""

import asyncio
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...core.text import truncate
from ..contract import ModelRequest, RawCall
from ..json_text import as_object
from ..text_protocol import CallReader
from ..transcript import AnsweredCall, Exchange, ModelRound, Transcript
from . import questions
from .arguments import grounded, has_invented_value, has_placeholder, values_from
from .completer import Completer, Prompt
from .shortlist import shortlist

MOST_ROUNDS = 4
_LEAST_CONFIDENCE = 0.33
"""For a first call. It is low, since a missed call may lead to an invented answer."""
_WANTED_FURTHER = 0.6
_SURELY_DONE = 0.9
_CALL_TOKENS = 256
_STEP_TOKENS = 40
_EXCHANGES_SHOWN = 3
_LONGEST_TEXT = 500
_IN_SEQUENCE = re.compile(r"\b(if|unless|whether|otherwise|then|after|once)\b", re.IGNORECASE)
_CONDITION = re.compile(
    r"\b(?:if|unless|in case)\s+(?!you\b|possible\b)(.+?)(?:[,;?!]|\.\s|\.?$|\sthen\b)", re.IGNORECASE
)


@dataclass(frozen=True)
class Choice:
    calls: list[RawCall]
    lacks_tool: bool = False
    """Data or an action seems to be asked for, and no tool fits."""


@dataclass(frozen=True)
class Chooser:
    completer: Completer
    request: ModelRequest
    call_opening: str

    async def choose(self) -> Choice:
        has_results = self.request.transcript.exchanges[-1].rounds
        return await (self._further_calls() if has_results else self._first_calls())

    async def _first_calls(self) -> Choice:
        query = self.request.query
        earlier = _last_with_calls(self.request)
        kinds = await self.completer.next_words(questions.kind_of_message(query))
        need = kinds["lookup"] + kinds["action"]
        wants_explanation = kinds["explain"] > max(need, kinds["chat"])
        if wants_explanation or (need < _LEAST_CONFIDENCE and not earlier):
            return Choice([])
        task = _first_step(query)
        calls = await self._propose(task)
        if calls and earlier and _follows_up(calls[0], earlier, query):
            need = 1
        if need < _LEAST_CONFIDENCE:
            return Choice([])
        if need * await self._wanted(task, calls, earlier.text if earlier else "") < _LEAST_CONFIDENCE:
            return Choice([], lacks_tool=True)
        if has_invented_value(calls[0], self.request) or has_placeholder(calls[0], self.request):
            calls = await self._lookup_for(calls[0]) or calls
        return Choice(grounded(calls, self.request))

    async def _lookup_for(self, call: RawCall) -> list[RawCall]:
        """A call of another tool that may find the value that this call lacks, before the person is asked for it."""
        lookups = (await self._propose(self.request.query, without=call.name))[:1]
        if not lookups or has_invented_value(lookups[0], self.request):
            return []
        return lookups if await self._wanted(self.request.query, lookups) >= _LEAST_CONFIDENCE else []

    async def _further_calls(self) -> Choice:
        query = self.request.query
        rounds = self.request.transcript.exchanges[-1].rounds
        if len(rounds) >= MOST_ROUNDS or all(call.failed for call in rounds[-1].calls):
            return Choice([])
        prompt = questions.what_is_left(query, _calls_of(rounds))
        if (await self.completer.next_words(prompt))[questions.NOTHING_LEFT] >= _SURELY_DONE:
            return Choice([])
        task = (await self.completer.text(prompt, _STEP_TOKENS, stop=["\n"])).strip()
        if task and not task.lower().startswith(questions.NOTHING_LEFT):
            calls = await self._propose(task)
        else:  # it tends to miss the second half of "Who is on call for the team that owns checkout?"
            task = query
            calls = [call for call in await self._propose(query) if _builds_on(call, rounds[-1], query)]
        is_wanted = await self._wanted(task, calls) >= _WANTED_FURTHER
        return Choice(grounded(calls, self.request) if is_wanted else [])

    async def _propose(self, task: str, without: str = "") -> list[RawCall]:
        """The calls that it writes when it has to call."""
        tools = await asyncio.to_thread(shortlist, self.request, task)
        names = [tool["name"] for tool in tools if tool["name"] != without]
        if not names:
            return []
        prompt = Prompt(_transcript(self.request, task), self.call_opening, tools)
        choices = " | ".join(json.dumps(f'{name}"') for name in names)
        text = await self.completer.text(prompt, _CALL_TOKENS, grammar=f"root ::= ({choices}) .*")
        calls = [call for call in _whole_calls(self.call_opening + text) if call.name in names]
        return _ready_now(calls, self.request, task)

    async def _wanted(self, task: str, calls: list[RawCall], earlier: str = "") -> float:
        """How likely it is that the task asks for these calls."""
        if not calls:
            return 0
        verdict = await self.completer.next_words(questions.are_calls_wanted(task, earlier, calls, self.request.tools))
        return verdict["yes"]


def _first_step(query: str) -> str:
    """Given "If auth is down, restart it", the model would restart it without looking."""
    condition = _CONDITION.search(query)
    return f"change nothing yet, only look up whether {condition[1]}" if condition else query


def _whole_calls(text: str) -> list[RawCall]:
    """One that the token limit has cut is left out."""
    whole, closing_tag, _ = text.rpartition("</tool_call>")
    reader = CallReader()
    reader.feed(whole + closing_tag)
    reader.finish(True)
    return [call for call in reader.calls(()) if as_object(call.arguments) is not None]


def _ready_now(calls: list[RawCall], request: ModelRequest, task: str) -> list[RawCall]:
    """Without the calls that this turn has made, and those that have to wait for the first one's result."""
    made = [(call.name, call.arguments) for call in _calls_of(request.transcript.exchanges[-1].rounds)]
    calls = [call for call in calls if (call.name, as_object(grounded([call], request)[0].arguments)) not in made]
    if _IN_SEQUENCE.search(task):
        return calls[:1]
    return calls[:1] + [call for call in calls[1:] if not has_invented_value(call, request)]


def _follows_up(call: RawCall, earlier: Exchange, query: str) -> bool:
    """By itself, "And in Madrid?" looks like small talk. But it gives the last tool a new value."""
    is_same_tool = any(call.name == made.name for made in _calls_of(earlier.rounds))
    return is_same_tool and bool(values_from(query, call))


def _builds_on(call: RawCall, round_: ModelRound, query: str) -> bool:
    """It takes a value that only this round's results gave."""
    results = "\n".join(made.result for made in round_.calls)
    is_other_tool = all(call.name != made.name for made in round_.calls)
    return is_other_tool and bool(values_from(results, call) - values_from(query, call))


def _last_with_calls(request: ModelRequest) -> Exchange | None:
    history = request.transcript.exchanges[:-1][-_EXCHANGES_SHOWN:]
    return next((exchange for exchange in reversed(history) if _calls_of(exchange.rounds)), None)


def _calls_of(rounds: Sequence[ModelRound]) -> list[AnsweredCall]:
    return [call for round_ in rounds for call in round_.calls]


def _transcript(request: ModelRequest, task: str) -> Transcript:
    """The end of the conversation, without the documents. Reading is most of what a CPU spends."""
    *history, turn = request.transcript.exchanges
    exchanges = [
        Exchange(truncate(exchange.text, _LONGEST_TEXT), tuple(map(_clipped, exchange.rounds)))
        for exchange in history[-_EXCHANGES_SHOWN:]
    ]
    exchanges.append(Exchange(request.query, tuple(map(_clipped, turn.rounds))))
    reminder = f"Now: {task}" if turn.rounds or task != request.query else ""
    return Transcript(tuple(exchanges), request.transcript.system, reminder)


def _clipped(round_: ModelRound) -> ModelRound:
    calls = tuple(replace(call, result=truncate(call.result, _LONGEST_TEXT)) for call in round_.calls)
    return ModelRound(truncate(round_.text, _LONGEST_TEXT), calls)
