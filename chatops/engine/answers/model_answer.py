"""Runs Say for a stored turn: the text streams to the reader, and each call is saved before it runs."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, aclosing
from dataclasses import replace
from functools import partial

from ...core.answer import Answer
from ...core.conversation import Ending
from ...model.contract import ContentFiltered, ContextFull, ModelError, Rejected
from ...say.events import CallEnded, CallsStarting, Rewrite, Summarised, ToolProgress
from ...say.run import TurnRun
from ...say.say import RunInputs
from ...store.record import PromptRefs, TurnRecord
from ...store.turn_store import TurnStore
from ...turn.pauses import Background, Time
from ...turn.turn import Turn
from ..access.asker import Asker
from ..notes.note_text import notes_in_view
from ..notes.retrieval import Retrieval
from ..prompt.attached_files import texts_of
from ..prompt.prompt_inputs import Omission, PromptInputs, without_images, without_text
from ..prompt.prompt_parts import PromptComposer
from ..prompt.prompt_refs import prompt_refs
from ..prompt.recall import Recall
from ..prompt.thread_results import ThreadResults
from ..records.recorder import TurnRecorder
from ..tool_calls.built_ins import ChatBuiltIns
from ..tool_calls.policy import ChatPolicy
from ..tool_calls.waiting import local_time
from .live_reply import LiveReply
from .shown_steps import ShownSteps, shows_progress
from .used_sources import given_sources, used_sources


class ModelAnswer:
    """However `write` ends, the recorder and the ending then tell what happened."""

    def __init__(
        self,
        asker: Asker,
        recorder: TurnRecorder,
        reply: LiveReply,
        steps: ShownSteps,
        ending: Ending,
        *,
        store: TurnStore,
        recall: Recall,
        retrieval: Retrieval,
        composer: PromptComposer,
        built_ins: ChatBuiltIns,
    ) -> None:
        self._store = store
        self._recall = recall
        self._retrieval = retrieval
        self._composer = composer
        self._built_ins = built_ins
        self._asker = asker
        self._recorder = recorder
        self._reply = reply
        self._steps = steps
        self._ending = ending
        self.first_word_at: float | None = None
        self.prompt_refs: PromptRefs | None = None

    async def write(self, turn: Turn) -> None:
        self._recorder.turn = turn
        await self._recorder.load_files()
        record, notices = self._recorder.record, self._ending.answer.notices
        turn = await self._retrieval.restore_notes(record.channel, self._asker, turn)
        async with AsyncExitStack() as until_written:
            inputs = await self._recall.gather(record, turn, self._asker, notices, until_written)
            inputs = await self._write_with_retries(turn, inputs)
        turn, answer = self._recorder.turn, self._ending.answer
        if isinstance(turn.pause, Background):
            answer.notices.append(f"{turn.paused_call.name} runs in the background, and will report here.")
        elif isinstance(turn.pause, Time):
            until = local_time(turn.pause.expires_at or 0, self._asker.timezone)
            answer.notices.append(f"I am waiting until {until}, and will tell you here. Say stop to end that.")
        elif not turn.pause and answer.text.strip():
            _, notes = notes_in_view(inputs.notes)
            self._ending.retrieved = given_sources(turn, [*notes, *inputs.sources])
            self._ending.sources = await used_sources(turn, self._ending.retrieved)

    async def _write_with_retries(self, turn: Turn, inputs: PromptInputs) -> PromptInputs:
        """Retries with less and less of the inputs, until the model accepts them. Returns those that it got."""
        notices = self._ending.answer.notices[:]
        image_omissions = without_images(inputs)
        text_omissions = without_text(inputs)
        omission: Omission | None = None
        while True:
            refusal: ModelError | None = None
            try:
                await self._run(turn, inputs, notices[:])
            except (Rejected, ContextFull) as error:
                refusal = error
            answer = self._ending.answer
            was_filtered = isinstance(refusal, ContentFiltered) or answer.finish_reason == "content_filter"
            has_begun = answer.text or answer.requests
            if has_begun or not (refusal or was_filtered):
                break
            omission = next(image_omissions, None)
            if not omission and (was_filtered or isinstance(refusal, ContextFull)):
                omission = next(text_omissions, None)
            if not omission:
                break
            inputs = omission.inputs
        if omission:
            answer.notices.append(omission.notice)
            await self._store.withhold([record.id for record in omission.suspects], omission.withheld)
        if refusal:
            raise refusal
        return inputs

    async def _run(self, turn: Turn, inputs: PromptInputs, notices: list[str]) -> None:
        record, asker = self._recorder.record, self._asker
        parts = await self._composer.compose(record, turn.query, inputs, asker, notices)
        has_documents = await self._retrieval.has_documents(record.channel, asker)
        policy = ChatPolicy(
            record,
            asker.rights,
            asker.adapter.interactive,
            guards_against_guesses=asker.adapter.interactive and not asker.adapter.caller_is_program,
            built_in_rules=self._built_ins.rules(record, asker, has_documents),
        )
        run_inputs = RunInputs(
            slots={**(record.slots or {}), "context": parts.context},
            history=parts.history,
            summary=inputs.summary.text if inputs.summary else "",
            briefing=parts.briefing,
            query=parts.query,
            topic=partial(self._store.opening_text, record),
            has_documents=has_documents,
            has_files=any(texts_of(each.attached) for each in inputs.with_files),
            images=parts.images,
            results=ThreadResults(self._store, self._recorder, asker, inputs),
            policy=policy,
            context=self._built_ins.context(self._recorder, asker, notices),
            batch_seconds=lambda: self._reply.outgoing.batch_seconds(),
        )
        # Erasing a message does not undo the calls that the model made when it had read it.
        is_own = parts.is_own and (turn.prompt_is_own or not turn.pinned)
        turn = replace(turn, pinned=inputs.pinned(), prompt_is_own=is_own)
        turn = turn.with_restrictions(parts.restricted)
        run = await asker.say.run(turn, run_inputs)
        earlier_usage, earlier_files = self._recorder.usage, self._recorder.files

        def update_recorder() -> None:
            self._recorder.update(run.turn, earlier_usage + run.usage, earlier_files + run.files)

        try:
            async with aclosing(run.events()) as events:
                async for event in events:
                    if isinstance(event, str):
                        self.first_word_at = self.first_word_at or time.time()
                        self._reply.add(event)
                    elif isinstance(event, Summarised):
                        await self._keep_summary(record, inputs, event)
                    else:
                        update_recorder()
                        await self._handle(event, run)
        finally:
            update_recorder()
            answer = run.answer()
            if run.sent:
                self.prompt_refs = prompt_refs(record, inputs, asker, parts.held, run.sent, answer.prompt)
            self._ending.answer = replace(answer, notices=notices + answer.notices, files=self._recorder.files)

    async def _handle(self, event: Rewrite | CallsStarting | CallEnded | ToolProgress, run: TurnRun) -> None:
        match event:
            case Rewrite(text):
                self._reply.rewrite(text)
            case CallsStarting(turn, calls):
                record = self._recorder.record
                if any(call.private for call in calls) and not (record.direct or record.private):
                    await self._go_private()
                if not await self._recorder.save_before_calls(turn):
                    raise asyncio.CancelledError  # it was stopped or erased, and ends as by `stop`
                self._show_calls(turn)
            case CallEnded(turn):
                self._show_calls(turn)
                await self._recorder.save()
            case ToolProgress(text, tool):
                record = self._recorder.record
                if shows_progress(tool, only_asker_reads=record.direct or record.private):
                    self._reply.steps(self._steps.of(run.turn.calls), text)

    async def _go_private(self) -> None:
        """Moves the rest of the answer to where only the asker reads it, and out of shared memory."""
        place = await self._asker.adapter.in_private(self._reply.place, self._recorder.record.user)
        await self._reply.outgoing.finish(Ending(Answer(notices=["I am answering in private."])))
        if not await self._recorder.save_move(place):
            raise asyncio.CancelledError
        self._reply.move(self._recorder.record)

    def _show_calls(self, turn: Turn) -> None:
        self._reply.outgoing.calls(turn.calls)
        self._reply.steps(self._steps.of(turn.calls))

    async def _keep_summary(self, record: TurnRecord, inputs: PromptInputs, summarised: Summarised) -> None:
        """For later turns, and for this one if it pauses."""
        read = [each for each in inputs.thread if each.id in summarised.keys]
        await self._store.add_summary(record, summarised.text, inputs.summary, read)


NewModelAnswer = Callable[[Asker, TurnRecorder, LiveReply, ShownSteps, Ending], ModelAnswer]
