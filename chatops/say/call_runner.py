"""Checks and runs the model's tool calls, until each has a result or the turn must pause."""

import asyncio
import json
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import compress

from ..core.answer import File
from ..core.redaction import MARK, Redactor
from ..core.settings.schema import RESULT_CHARACTERS
from ..core.text import shorten, truncate
from ..core.threads import in_own_thread
from ..model.contract import ASSUMED_WINDOW, RawCall
from ..tooling import running
from ..tooling.context import Context
from ..tooling.given_values import defaults_in_force
from ..tooling.param import BadCall, NeedsValue
from ..tooling.tool import Tool
from ..turn import life
from ..turn.calls import Call, Outcome, WholeResult
from ..turn.life import NotRun
from ..turn.pauses import Approval, Background, Pause, Time, Value, Workflow
from ..turn.turn import Round, Turn
from . import bad_values, notices
from .call_parsing import parse_calls
from .events import CallEnded, CallEvent, CallsStarting, ToolProgress
from .kept_results import KeptResults, ResultsInMemory
from .policy import Allow, CallPolicy, ReadyCall
from .read_result import is_read_result, read_result
from .result_reading import bound_to, find_result
from .result_views import images_to_show, view_length, view_of
from .toolbox import Offer

_LONGEST_PROGRESS = 300
_LONGEST_PROGRESS_READ = 16_000
"""Far more than is shown, so that a secret which begins there is seen whole."""
_LONGEST_EFFECT = 1000
_NO_SUCH_RESULT = 'this thread has no such result that you may read. Name one by its handle, such as "r3".'


class CallRunner:
    def __init__(
        self,
        turn: Turn,
        offer: Offer,
        policy: CallPolicy,
        context: Context,
        redactor: Redactor,
        *,
        results: KeptResults | None = None,
        result_characters: int = RESULT_CHARACTERS,
        window: int = ASSUMED_WINDOW,
        sees_images: bool = False,
    ) -> None:
        self.turn = turn
        """Always up to date, even if the run fails or is cancelled."""
        self.files: list[File] = []
        self._offer = offer
        self._policy = policy
        self._context = context
        self._redactor = redactor
        self._results = results or ResultsInMemory({})
        self._result_characters = result_characters
        self._view_characters = view_length(result_characters, window)
        self._sees_images = sees_images

    async def read_calls(self, raw_calls: Sequence[RawCall]) -> tuple[Call, ...]:
        """For a new round."""
        return await parse_calls(raw_calls, self.turn, self._offer, self._redactor)

    def add_round(self, round_: Round) -> None:
        self.turn = self.turn.with_round(round_)

    async def settle(self) -> AsyncGenerator[CallEvent, None]:
        """Runs what may run. Afterwards every call is done, or the turn is paused."""
        await self._give_handles()
        await self._load_images()
        allowed, pause = await self._review_waiting_calls()
        runnable = [ready for ready in allowed if ready.tool.function]
        can_begin = await asyncio.gather(*map(self._wait_until_free, runnable))
        to_run = list(compress(runnable, can_begin))
        if to_run:
            async with aclosing(self._run(to_run)) as events:
                async for event in events:
                    yield event
        elif self.turn.rounds and any(call.state == "done" for call in self.turn.rounds[-1].calls):
            yield CallEnded(self.turn)  # none ran, but some may have been refused or found interrupted
        handed = tuple(ready.call.key for ready in allowed if not ready.tool.function)
        if pause:
            self.turn = life.pause(self.turn, pause)
        elif handed:
            self.turn = life.pause(replace(self.turn, handed=handed), Workflow(call=handed[0]))

    async def _give_handles(self) -> None:
        if not is_read_result(self._offer.get(read_result.name)):  # a team's own tool has taken the name
            return
        unnamed = [call for call in self.turn.calls if not call.handle and call.keep_whole_result]
        handles = await self._results.new_handles(len(unnamed)) if unnamed else []
        for call, handle in zip(unnamed, handles, strict=True):
            self.turn = self.turn.with_calls(replace(call, handle=handle))

    async def _load_images(self) -> None:
        """For a turn that goes on after a pause or a crash."""
        for call in self.turn.calls:
            if call.has_images and not call.images:
                images = (await self._results.load(call)).images
                self.turn = self.turn.with_calls(replace(call, has_images=bool(images), images=images))

    async def _review_waiting_calls(self) -> tuple[list[ReadyCall], Pause | None]:
        """The calls that may go ahead, and what the others wait for. While one waits for a person, so do all."""
        ready_calls: list[ReadyCall] = []
        for call in self.turn.calls:
            if call.state == "running":  # left so by a run that died
                self.turn = self.turn.with_calls(call.interrupted())
            elif call.state == "waiting":
                match await self._check(call):
                    case Value() as question:
                        return [], question
                    case NotRun() as not_run:
                        normalised = self.turn.find(call.key) or call  # the check may have rewritten its arguments
                        self._decline(normalised, not_run)
                    case ReadyCall() as ready:
                        ready_calls.append(ready)
        return await self._ask_policy(ready_calls)

    async def _ask_policy(self, ready_calls: list[ReadyCall]) -> tuple[list[ReadyCall], Pause | None]:
        allowed: list[ReadyCall] = []
        pauses: list[Pause] = []
        wait: Time | None = None
        for ready in ready_calls:
            match await self._policy.decide(self.turn, ready):
                case Allow():
                    allowed.append(ready)
                case NotRun() as not_run:
                    self._decline(ready.call, not_run)
                case Time() as until:
                    wait = wait or until
                case Approval() as card if not pauses:  # only the first is shown now
                    if await self._describe(ready):
                        pauses.append(card)
                case Approval() | Background() as pause:
                    pauses.append(pause)
        if not pauses:
            return allowed, wait  # which begins once the other calls have run
        # An approval is for now, so a call that has one does not wait for the next card.
        return [ready for ready in allowed if ready.call.presses], pauses[0]

    async def _describe(self, ready: ReadyCall) -> bool:
        """Notes what the call will do, for its card. If the tool cannot say, this ends the call and returns False."""
        describer = ready.tool.describer_for(ready.values)
        if describer is None:
            return True
        result = await running.run(describer, {}, self._context)
        text = await self._redactor.redact_async(result.text)
        if result.status != "ok":
            self._decline(ready.call, NotRun.error(text))
            return False
        self.turn = self.turn.with_calls(replace(ready.call, effect=truncate(text, _LONGEST_EFFECT)))
        return True

    async def _check(self, call: Call) -> ReadyCall | Value | NotRun:
        tool = self._offer.get(call.name)
        if tool is None:
            is_hidden = self._offer.hides(call.name)
            return NotRun.refused("the person who asks cannot use it here." if is_hidden else notices.NO_SUCH_TOOL)
        if MARK in json.dumps(call.arguments):
            reason = f"an argument holds {MARK}, where a secret was removed. Secrets cannot be passed to tools."
            return NotRun.refused(reason)
        roles, private = tool.roles, tool.private
        if is_read_result(tool):
            kept = await find_result(call.arguments.get("result"), self.turn, self._results)
            if not kept:
                return NotRun.error(_NO_SUCH_RESULT)
            tool = bound_to(tool, kept, self._view_characters)
            roles, private = kept.roles, kept.private
            self.turn = self.turn.with_restrictions(kept.restricted)
        try:
            now = datetime.now(self._context.timezone)
            checked = await in_own_thread(tool.check, call.arguments, now)  # an interpreter may load data, or block
        except NeedsValue as need:
            return self._ask_for_value(need, call, tool)
        except BadCall as error:
            return NotRun.error(str(error))
        defaults = self._redactor.redact_json(defaults_in_force(tool, checked.arguments))
        if call.presses and call.defaults not in (None, defaults):
            return NotRun.refused(f"a default of {tool.name} has changed since it was approved.")
        if call.written is None and checked.arguments != call.arguments:
            call = replace(call, written=call.arguments)
        call = replace(call, arguments=checked.arguments, defaults=defaults, roles=roles, private=private)
        self.turn = self.turn.with_calls(call)
        if earlier := self._earlier_same_call(call, tool):
            return NotRun.refused(f"the same call is not made twice in a turn. The first gave: {earlier.result}")
        return ReadyCall(call, tool, checked.values)

    def _ask_for_value(self, need: NeedsValue, call: Call, tool: Tool) -> Value | NotRun:
        """Either the model is told to correct its call, or the person is asked."""
        if bad_values.model_should_retry(need, call, tool, self.turn):
            return NotRun.error(bad_values.error_for_model(need))
        question = self._redactor.redact(need.question)
        if not self._policy.can_ask(self.turn):
            return NotRun.refused(f"nobody is here to ask: {question}")
        has_secret = any(self._redactor.redact(choice) != choice for choice in need.choices)
        choices = () if has_secret else need.choices
        return Value(call=call.key, parameter=need.parameter, question=question, choices=choices, several=need.several)

    def _earlier_same_call(self, call: Call, tool: Tool) -> Call | None:
        """The same call, if it was turned down or may have taken effect."""
        final = ("denied", "expired") if tool.read_only else ("denied", "expired", "unknown")
        for earlier in self.turn.calls:
            if earlier.outcome in final and earlier.name == call.name and earlier.arguments == call.arguments:
                return earlier
        return None

    async def _wait_until_free(self, ready: ReadyCall) -> bool:
        """A call is saved as running only after this, so that one stopped here has no unknown outcome."""
        if reason := await running.wait_until_free(ready.tool):
            self._decline(ready.call, NotRun.error(reason))
        return not reason

    async def _run(self, batch: list[ReadyCall]) -> AsyncGenerator[CallEvent, None]:
        started = tuple(replace(ready.call, state="running") for ready in batch)
        turn = self.turn.with_calls(*started)
        yield CallsStarting(turn, started)
        self.turn = turn  # only now: a run that ends at the yield has begun none of them
        loop = asyncio.get_running_loop()
        updates: asyncio.Queue[ToolProgress | asyncio.Task[None]] = asyncio.Queue()

        def report_progress(tool: Tool, text: str) -> None:
            if not loop.is_closed():
                beginning = str(text)[:_LONGEST_PROGRESS_READ]
                event = ToolProgress(truncate(self._redactor.redact(beginning), _LONGEST_PROGRESS), tool)
                loop.call_soon_threadsafe(updates.put_nowait, event)

        def context_for(tool: Tool) -> Context:
            return replace(self._context, progress=partial(report_progress, tool))

        tasks = {asyncio.create_task(self._run_one(ready, context_for(ready.tool))) for ready in batch}
        for task in tasks:
            task.add_done_callback(updates.put_nowait)
        try:
            while tasks:
                item = await updates.get()
                if isinstance(item, ToolProgress):
                    yield item
                else:
                    tasks.remove(item)
                    item.result()
                    yield CallEnded(self.turn)
        finally:
            for task in tasks:
                task.cancel()

    async def _run_one(self, ready: ReadyCall, context: Context) -> None:
        began = time.monotonic()
        context = replace(context, may_show=partial(self._offer.may_show, ready.tool))
        result = await running.run(ready.tool, ready.values, context)
        call = replace(ready.call, seconds=round(time.monotonic() - began, 3))
        # Redacting a large result takes a while. If the turn ends meanwhile, the call's outcome is still known.
        self._end(call, result.status, "The call has ended, but its result was not kept.")
        text = await self._redactor.redact_async(result.text)
        files = [await self._without_secrets(file) for file in result.files]
        images, left_out = images_to_show(files if self._sees_images else (), self.turn)
        if left_out:
            text += f"\n{left_out} of its images cannot be shown to you: they are too large or too many."
        is_long = len(text) > self._result_characters
        view = await view_of(text, self._view_characters, self._redactor) if is_long else text
        whole = WholeResult(text if call.handle and is_long else "", images)
        if whole.text or whole.images:
            self._results.keep(call, whole)
        self.files += files
        self.turn = self.turn.with_calls(call.with_result(result.status, view, whole))

    def _decline(self, call: Call, not_run: NotRun) -> None:
        self._end(call, not_run.outcome, not_run.result)

    def _end(self, call: Call, outcome: Outcome, result: str) -> None:
        text = shorten(self._redactor.redact(result), self._result_characters)
        self.turn = self.turn.with_calls(call.ended(outcome, text))

    async def _without_secrets(self, file: File) -> File:
        content = await self._redactor.redact_bytes_async(file.content)
        return replace(file, content=content, description=await self._redactor.redact_async(file.description))
