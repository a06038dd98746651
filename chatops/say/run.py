"""One run of a turn: the model speaks and tools run, in rounds, until the answer is whole or a call must wait."""

from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import partial

from ..core.answer import Answer, File
from ..core.redaction import Redactor
from ..core.settings import Profile
from ..model.chat.writer import function_tools, plain_messages
from ..model.contract import (
    Attempt,
    Completion,
    ContentFiltered,
    ContextFull,
    Model,
    ModelError,
    ModelEvent,
    ModelRequest,
    Rejected,
    Retraction,
    StaleReasoning,
    Usage,
)
from ..model.json_text import as_text
from ..model.transcript import Exchange, Transcript
from ..turn import life
from ..turn.calls import Call
from ..turn.history import model_rounds
from ..turn.pauses import Value, Workflow
from ..turn.turn import Round, Turn
from . import notices, workflow
from .answer_text import AnswerText
from .brief import SUM_UP
from .call_runner import CallRunner
from .events import Rewrite, RunEvent, Summarised
from .history_window import HistoryWindow
from .loops import is_looping
from .preamble import Preamble


@dataclass(frozen=True)
class Opening:
    """What the model reads before the turn's own rounds."""

    history: Sequence[Exchange]
    summary: str
    question: Exchange


@dataclass(frozen=True)
class SentRequest:
    request: ModelRequest
    """Before it was adapted to a model."""
    budget: int
    """The tokens that its transcript was fitted into."""


class TurnRun:
    """However `events` ends, `turn`, `usage`, `files` and `answer` then tell what happened."""

    def __init__(
        self,
        model: Model,
        profile: Profile,
        opening: Opening,
        preamble: Preamble,
        calls: CallRunner,
        redactor: Redactor,
        batch_seconds: Callable[[], float],
    ) -> None:
        self._model = model
        self._profile = profile
        self._opening = opening
        self._window = HistoryWindow(model, opening.history, opening.summary, redactor)
        self._redactor = redactor
        self._preamble = preamble
        self._calls = calls
        self._batch_seconds = batch_seconds
        self._text = AnswerText(profile.streaming, redactor)
        self._attempts: list[Attempt] = []
        self._completion = Completion()
        self._finish_reason: str | None = None
        self._notices: list[str] = []
        self.sent: SentRequest | None = None
        """The last request for a round."""

    @property
    def turn(self) -> Turn:
        return self._calls.turn

    @property
    def files(self) -> list[File]:
        return self._calls.files

    @property
    def usage(self) -> list[Usage]:
        """Of each request so far."""
        return [attempt.usage for attempt in self._attempts if attempt.usage]

    def answer(self) -> Answer:
        calls = self.turn.calls
        answer = Answer(
            text=self._text.whole,
            text_with_tool_calls=_text_with_calls(self.turn),
            requests=[call.as_request() for call in calls],
            responses=[call.as_response() for call in calls if call.state == "done"],
            tool_calls=workflow.tool_calls(self.turn) if isinstance(self.turn.pause, Workflow) else [],
            finish_reason=self._finish_reason,
            notices=notices.about_calls(calls) + self._notices,
            files=self.files[:],
        )
        if self._attempts:
            request = self._attempts[-1].request
            answer.prompt = plain_messages(request.transcript)
            answer.offered = function_tools(request.tools)
        return answer

    async def events(self) -> AsyncGenerator[RunEvent, None]:
        """Starting a turn and going on with one are the same."""
        self._calls.turn = _ready_to_go_on(self.turn)
        for round_ in self.turn.rounds[self.turn.shown :]:
            for piece in self._text.say(round_.text):
                yield piece
        while True:
            async with aclosing(self._calls.settle()) as call_events:
                async for call_event in call_events:
                    yield call_event
            if self.turn.pause:
                break
            rounds = self.turn.rounds_since_waking
            may_call = len(rounds) < self._profile.tool_rounds and not is_looping(rounds)
            async with aclosing(self._round(may_call)) as events:
                async for event in events:
                    yield event
            if not self.turn.rounds[-1].calls:
                self._conclude(may_call)
                return
        self._finish_reason = "tool_calls"
        if isinstance(self.turn.pause, Value):
            for piece in self._text.say(self.turn.pause.question):
                yield piece

    async def _round(self, may_call: bool) -> AsyncGenerator[str | Rewrite | Summarised, None]:
        text = self._text
        text.begin_round()
        self._completion = Completion()
        calls: tuple[Call, ...] = ()
        failure = None
        try:
            try:
                async with aclosing(self._ask_model(may_call)) as events:
                    async for event in events:
                        if isinstance(event, str):
                            for piece in self._pieces_of(event):
                                yield piece
                        elif isinstance(event, Attempt):
                            self._attempts.append(event)
                        elif isinstance(event, Summarised):
                            yield event
                        elif isinstance(event, Retraction):
                            text.retract_round()
                            yield Rewrite(text.whole)
                        else:
                            self._completion = event
                            calls = await self._calls.read_calls(event.calls if may_call else [])
            except ModelError as error:
                failure = error  # the reader first gets what came
            for piece in text.finish_round():
                yield piece
        finally:
            reasoning = self._completion.reasoning if calls else None
            self._calls.add_round(Round(text.of_round, calls=calls, phase=self._completion.phase, reasoning=reasoning))
        if isinstance(failure, Rejected) or self._completion.finish_reason == "content_filter":
            self._calls.turn = replace(self.turn, rejected=True)
        if failure:
            raise failure

    def _pieces_of(self, chunk: str) -> list[str]:
        """A reader that is behind gets them in one."""
        pieces = self._text.feed(chunk)
        return ["".join(pieces)] if len(pieces) > 1 and self._batch_seconds() else pieces

    async def _ask_model(self, may_call: bool) -> AsyncGenerator[ModelEvent | Summarised, None]:
        """Asks again with less, for as long as that can help. If the context stays full, it asks the fallback."""
        first_refusal: ContextFull | None = None
        while True:
            try:
                request = await self._window.fill(self._request(may_call), self._attempts)
                if summary := self._window.take_new_summary():
                    yield summary
                self.sent = SentRequest(request, self._window.budget)
                async with aclosing(self._model.stream(request)) as events:
                    async for event in events:
                        yield event
                return
            except ModelError as error:
                if self._leave_out_cause(error):
                    continue
                if first_refusal:  # the caller may still get an answer by leaving out files
                    raise ContextFull(f"{first_refusal} {error}") from None
                if not (isinstance(error, ContextFull) and self._model.fallback):
                    raise
                first_refusal = error
                self._model = self._model.fallback
                self._preamble.offer.undo_narrowing()
                self._window = HistoryWindow(self._model, self._opening.history, self._opening.summary, self._redactor)

    def _leave_out_cause(self, error: ModelError) -> bool:
        """Returns whether the next request will differ."""
        turn = self.turn
        last_calls = turn.rounds[-1].calls if turn.rounds else ()
        if isinstance(error, ContextFull):
            return self._narrow()
        if isinstance(error, StaleReasoning) and any(round_.reasoning for round_ in turn.rounds):
            self._calls.turn = turn.without_reasoning()
        elif isinstance(error, Rejected) and any(call.images for call in turn.calls):
            self._calls.turn = turn.without_images()
            self._notices.append("The model refused a tool's image, so I answered without it.")
        elif isinstance(error, ContentFiltered) and not all(call.withheld for call in last_calls):
            # All else was accepted in the round before.
            self._calls.turn = turn.with_calls(*(replace(call, withheld=True) for call in last_calls))
            self._notices.append("The model refused a tool's result, so I answered without it.")
        else:
            return False
        return True

    def _narrow(self) -> bool:
        """After a prompt was too long, halves the larger of its tools and its transcript. False if neither can be."""
        if self._model.fixed_budget:  # it picks a few of the tools itself
            return self._window.narrow()
        offer = self._preamble.offer
        return offer.narrow(if_over=self._window.sent_tokens) or self._window.narrow() or offer.narrow()

    def _request(self, may_call: bool) -> ModelRequest:
        """Without the history, which the window adds."""
        exchange = replace(self._opening.question, rounds=model_rounds(self.turn))
        system, tools = self._preamble.for_request(exchange)
        request = ModelRequest(
            Transcript((exchange,), system, reminder="" if may_call else SUM_UP),
            self.turn.query,
            self._profile.max_tokens,
            tools,
            may_call,
            self._batch_seconds,
            small_form=partial(self._preamble.for_small_model, self.turn.query, exchange),
        )
        return request.for_small_model() if self._model.fixed_budget else request

    def _conclude(self, may_call: bool) -> None:
        reason = self._completion.finish_reason
        self._finish_reason = reason if reason and reason != "tool_calls" else "stop"
        tools = self._attempts[-1].request.tools if self._attempts else ()
        rounds_of_calls = len(self.turn.rounds_since_waking) - 1
        stopped = "" if may_call else notices.about_stopping(rounds_of_calls, self._profile.tool_rounds)
        self._notices += notices.about_ending(self._completion, self.turn.rounds[-1].text, tools, stopped)


def _ready_to_go_on(turn: Turn) -> Turn:
    broke_off = turn.rounds and not turn.rounds[-1].calls  # that round is asked for again
    rounds = turn.rounds[:-1] if broke_off else turn.rounds
    return replace(life.resume(turn), rounds=rounds, rejected=False)


def _text_with_calls(turn: Turn) -> str:
    parts = []
    for round_ in turn.rounds:
        parts.append(round_.text)
        for call in round_.calls:
            result = "" if call.result is None else f" -> {call.result}"
            parts.append(f"[{call.name}({as_text(call.arguments)}){result}]")
    if isinstance(turn.pause, Value):
        parts.append(turn.pause.question)
    return "\n\n".join(filter(None, parts))
