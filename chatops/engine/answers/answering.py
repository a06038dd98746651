"""Answers one stored message: by a refusal, a command or the model. It always gives a `Conclusion`."""

import asyncio
import logging
import time
from dataclasses import replace
from datetime import UTC, datetime

from ...core.conversation import Card, Ending
from ...core.errors import ChatopsError
from ...core.redaction import Redactor
from ...core.settings import Settings
from ...model.contract import ContentFiltered, ContextFull, ModelError
from ...say import notices
from ...say.value_reply import Cancel
from ...store.database import TakenOver
from ...store.record import FinalText
from ...store.turn_store import TurnStore
from ...turn import life
from ...turn.calls import Call
from ...turn.pauses import Approval, Time, Value, Workflow
from ...turn.turn import Turn
from ..access.asker import Asker, Askers
from ..access.rights import members
from ..events.buttons import choices_of
from ..records import cards
from ..records.lifecycle import Conclusion
from ..records.recorder import TurnRecorder
from .alert_graph import draw_graph
from .commands import Commands
from .live_reply import LiveReply
from .model_answer import ModelAnswer, NewModelAnswer
from .model_health import ModelHealth
from .quarantine import GIVE_UP
from .questions import begin_turn, query_of
from .run_report import RunResult
from .shown_steps import ShownSteps

log = logging.getLogger(__name__)
GIVEN_UP = "I have given up on this message: I crashed each time that I tried to answer it."


class Answering:
    def __init__(
        self,
        recorder: TurnRecorder,
        reply: LiveReply,
        *,
        settings: Settings,
        store: TurnStore,
        askers: Askers,
        commands: Commands,
        new_model_answer: NewModelAnswer,
        redactor: Redactor,
        model_health: ModelHealth,
    ) -> None:
        self._settings = settings
        self._store = store
        self._askers = askers
        self._commands = commands
        self._new_model_answer = new_model_answer
        self._redactor = redactor
        self._model_health = model_health
        self._recorder = recorder
        self._reply = reply
        self._record = recorder.record
        self._asker: Asker | None = None
        self._model_answer: ModelAnswer | None = None
        self._steps = ShownSteps(redactor)
        self.ending = Ending()
        self.result: RunResult = "answered"

    @property
    def first_word_at(self) -> float | None:
        return self._model_answer.first_word_at if self._model_answer else None

    async def run(self, stop: asyncio.Future[None]) -> Conclusion:
        """Returns once the answer is whole, has failed, or `stop` is done."""
        writing = asyncio.create_task(self._write())
        stop.add_done_callback(lambda _: writing.cancel())
        try:
            await writing
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():  # the process is ending
                raise
            self.result = "stopped"
            self.ending.answer.finish_reason = "stopped"
            self.ending.answer.notices.append("Stopped.")
        except TakenOver:
            raise
        except ChatopsError as error:
            problem = self._redactor.redact(str(error))
            log.warning("%s", problem)
            if isinstance(error, ModelError) and not isinstance(error, ContextFull | ContentFiltered):
                self._model_health.note_failure(problem)
            self._fail(problem)
        except Exception:
            log.exception("Something went wrong on my side.")
            self._fail("Something went wrong on my side.")
        if not self._model_answer and self._record.turn:  # it ended before a run could tell what became of its calls
            self.ending.answer.notices[:0] = notices.about_calls(self._record.turn.calls)
        return self._conclusion()

    async def _write(self) -> None:
        record = self._record
        if record.stopped:
            raise asyncio.CancelledError
        if record.crashes >= GIVE_UP:
            raise ChatopsError(GIVEN_UP)
        asker = await self._askers.identify(record)
        self._asker = asker
        if asker and asker.in_channel:
            self._store.confirm_channel(record.channel)
        if not asker:
            self.result = "refused"
        elif refusal := await self._commands.refusal(record, asker):
            self.result = "refused"
            self.ending.failed = "limit" if asker.allowed else "forbidden"
            self.ending.answer.notices.append(refusal)
        elif record.kind == "graph":
            self.result = "command"
            self.ending.answer.files = await draw_graph(self._store, record, asker, self._redactor)
        elif record.kind != "ask":
            self.result = "command"
            self._say(await self._commands.run(record, asker))
        else:
            await self._answer_question(asker)

    async def _answer_question(self, asker: Asker) -> None:
        record = self._record
        turn = record.turn or await begin_turn(self._store, record, asker)
        if isinstance(turn, Cancel):
            self._recorder.turn = life.already_answered(record.text, turn.notice)
            self._say(turn.notice)
            return
        self._recorder.turn = turn
        self._model_answer = self._new_model_answer(asker, self._recorder, self._reply, self._steps, self.ending)
        query = await self._query(turn)
        await self._model_answer.write(replace(turn, query=query))
        self._model_health.note_success()

    async def _query(self, turn: Turn) -> str:
        first = await self._store.get(turn.follows[0]) if turn.follows else None
        return query_of(self._record, first)

    def _say(self, text: str) -> None:
        self.ending.answer.text = self.ending.answer.text_with_tool_calls = text
        if text:
            self._reply.add(text)

    def _fail(self, problem: str) -> None:
        self.result = "failed"
        self.ending.failed = "error"
        self.ending.answer.notices.append(f"{problem} (turn {self._record.id})")

    def _conclusion(self) -> Conclusion:
        turn = self._recorder.turn
        if turn and self.result == "failed" and turn.handed:  # the caller may post its results again
            turn = life.pause(turn, Workflow(call=turn.handed[0]))
        elif turn and turn.pause and self.result == "answered":
            self.result = "paused"
        elif turn:  # one that was stopped or has failed does not wait for anything
            turn = replace(turn, pause=None)
        turn = turn and self._with_expiry(turn)
        if self._model_answer and self.result == "answered":
            self.ending.answer_id = str(self._record.id)
        self.ending.steps = self._steps.of(self._calls_to_list(turn)) if turn else []
        name = self._asker.name if self._asker else self._record.name
        if turn and isinstance(turn.pause, Value):
            self.ending.asks = True
            self.ending.choices = choices_of(self._record.id, turn.pause)
        waits_again = turn and turn.wakings and isinstance(turn.pause, Time)
        return Conclusion(
            turn=turn,
            final_text=FinalText() if waits_again else self._reply.final_text(self.ending),
            kind="ignored" if self.result == "refused" else self._record.kind,
            name=name,
            new_card=self._card(turn, name) if turn else None,
            is_remembered=self._record.crashes < GIVE_UP,
            result=self.result,
            prompt_refs=self._model_answer.prompt_refs if self._model_answer else None,
        )

    def _calls_to_list(self, turn: Turn) -> list[Call]:
        """An answer lists them all. A reply that ends in a pause lists those since the pause before."""
        if not turn.pause:
            return life.end(turn).calls
        earlier = self._record.turn.calls if self._record.turn else []
        listed = {call.key for call in earlier if call.state == "done"}
        return [call for call in turn.calls if call.key not in listed]

    def _with_expiry(self, turn: Turn) -> Turn:
        settings = self._settings
        now = time.time()
        match turn.pause:
            case Value():
                return replace(turn, pause=replace(turn.pause, asked=now, expires_at=now + settings.question_seconds))
            case Approval() | Workflow():
                return replace(turn, pause=replace(turn.pause, expires_at=now + settings.approval_seconds))
        return turn

    def _card(self, turn: Turn, asker_name: str) -> Card | None:
        approval = turn.pause
        if not isinstance(approval, Approval):
            return None
        record = replace(self._record, name=asker_name)
        holders = members(self._settings.roles, approval.approvers or ())
        notify = [holder for holder in holders if holder.startswith(f"{record.platform}:") and holder != record.user]
        if turn.wakings and approval.approvers is None:  # the asker may be long gone
            notify = [record.user]
        expires = datetime.fromtimestamp(approval.expires_at or 0, self._asker.timezone if self._asker else UTC)
        return cards.open_card(record, turn.paused_call, approval, notify, expires)
