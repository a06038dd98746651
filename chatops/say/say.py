"""The Say block: a query in a memory dict goes in, and the answer streams out."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Literal, TypedDict, Unpack

from ..core.answer import Answer
from ..core.redaction import Redactor, secrets_of
from ..core.settings import Profile, Settings, load_settings
from ..core.settings.schema import TEMPLATE
from ..core.threads import in_own_thread
from ..model import open_model
from ..model.contract import Model
from ..model.transcript import Exchange
from ..tooling.catalog import Catalog, ToolSource
from ..tooling.context import Context
from ..tooling.tool import Tool
from ..turn import life
from ..turn.pauses import Value, Workflow
from ..turn.turn import Turn
from . import paths, template, value_reply, workflow
from .call_runner import CallRunner
from .events import Summarised
from .kept_results import KeptResults
from .memory import SayMemory
from .policy import CallPolicy, LibraryPolicy
from .preamble import Preamble
from .read_result import read_result
from .run import Opening, TurnRun
from .toolbox import Offer, Toolbox

_TOOLS_SHARE_OF_WINDOW = 1 / 3


class SayOptions(TypedDict, total=False):
    fallback_model: str | None
    character: str
    instructions: str
    template: str
    output_tokens: int | None
    max_tokens: int
    previous_messages: int
    streaming: Literal["none", "words", "sentences"]
    tool_protocol: Literal["native", "text"]
    tool_rounds: int
    tool_tokens: int
    result_characters: int


@dataclass(frozen=True)
class RunInputs:
    """What a run needs to know beside its turn."""

    slots: Mapping[str, Any]
    """For the template."""
    history: Sequence[Exchange] = ()
    summary: str = ""
    """Of the earlier messages that no longer fit."""
    briefing: str = ""
    """Added to the system message."""
    query: str | None = None
    """What fills that slot, if it is more than the turn's query."""
    out_of_view: Sequence[Exchange] = ()
    """What came before the history. The model does not get it, but it keeps the offer of tools steady."""
    topic: Callable[[], Awaitable[str]] | None = None
    """What the conversation began with, if that is not its first exchange. Read only if there are too many tools."""
    has_documents: bool = False
    has_files: bool = False
    """Attached files are in view, which `read_result` can search."""
    images: Sequence[str] = ()
    results: KeptResults | None = None
    policy: CallPolicy = field(default_factory=LibraryPolicy)
    context: Context = field(default_factory=Context)
    batch_seconds: Callable[[], float] = lambda: 0
    """See `ModelRequest.batch_seconds`."""


class Say:
    """It holds no conversation: that is in the memory dict, so one `Say` serves any number of them at once."""

    def __init__(
        self,
        model: str | Model | None = None,
        tools: Iterable[ToolSource] = (),
        *,
        tool_calls_path: str = "toolCalls",
        tool_results_path: str = "toolResults",
        settings: Settings | None = None,
        **options: Unpack[SayOptions],
    ) -> None:
        settings = settings or load_settings()
        defaults = {name: getattr(settings, name) for name in Profile.model_fields}
        if isinstance(model, Model):  # the settings' fallback is for the settings' model
            self.profile = Profile.model_validate({**defaults, "model": None, "fallback_model": None, **options})
            self.model = open_model(settings, self.profile, model)
        else:
            self.profile = Profile.model_validate({**defaults, **options, "model": model or settings.model})
            self.model = open_model(settings, self.profile)
        self._redactor = Redactor(secrets_of(settings))
        self._calls_path = tool_calls_path
        self._results_path = tool_results_path
        self._catalog = Catalog(tools)
        self._toolbox_tools: list[Tool] | None = None
        self._toolbox: Toolbox | None = None

    async def __call__(self, memory: dict[str, Any]) -> Answer:
        answer = Answer()
        async for _ in self.stream(memory, answer):
            pass
        return answer

    async def stream(self, memory: dict[str, Any], answer: Answer | None = None) -> AsyncGenerator[str, None]:
        """Yields the pieces of the answer. Pass an `Answer` to have it filled in as well."""
        answer = answer or Answer()
        kept = SayMemory(memory, self.profile.previous_messages)
        turn = await self._turn_for(memory, kept)
        if isinstance(turn, value_reply.Cancel):
            answer.text = answer.text_with_tool_calls = turn.notice
            answer.finish_reason = "stop"
            yield turn.notice
            return
        history, summary = kept.in_view()
        out_of_view = kept.history[: len(kept.history) - len(history)]
        run = await self.run(turn, RunInputs(memory, history, summary, out_of_view=out_of_view, results=kept.results))
        try:
            async with aclosing(run.events()) as events:
                async for event in events:
                    if isinstance(event, str):
                        yield event
                    elif isinstance(event, Summarised):
                        kept.keep_summary(event.text, followed_by=len(history) - len(event.keys))
        finally:
            kept.keep_open(run.turn)
            vars(answer).update(vars(run.answer()))
        self._clear_handover(memory)
        if isinstance(run.turn.pause, Workflow):
            paths.put(memory, self._calls_path, answer.tool_calls)
        elif run.turn.pause:
            kept.keep_open(replace(run.turn, handed=()))
        else:
            kept.archive(run.turn)

    async def run(self, turn: Turn, inputs: RunInputs) -> TurnRun:
        """A run of a turn that the caller keeps, as the bot's engine does. It begins when its events are read."""
        toolbox = await self.toolbox()
        hidden = {*await inputs.policy.hidden_tools(toolbox)}
        is_only_read_result_left = toolbox.by_name.keys() - hidden == {read_result.name} & toolbox.built_in_names
        if is_only_read_result_left and not inputs.has_files:
            hidden.add(read_result.name)  # there can be nothing to read
        window = await self.model.window(toolbox.all_tokens)
        offer = Offer(toolbox, hidden, min(self.profile.tool_tokens, int(window * _TOOLS_SHARE_OF_WINDOW)))
        preamble = await self._preamble(offer, turn, inputs)
        calls = CallRunner(
            turn,
            offer,
            inputs.policy,
            inputs.context,
            self._redactor,
            results=inputs.results,
            result_characters=self.profile.result_characters,
            window=window,
            sees_images=self.model.sees_images,
        )
        filled = await self.fill_template(inputs.query or turn.query, inputs.slots)
        question = Exchange(filled, images=tuple(inputs.images))
        opening = Opening(inputs.history, inputs.summary, question)
        return TurnRun(self.model, self.profile, opening, preamble, calls, self._redactor, inputs.batch_seconds)

    async def toolbox(self) -> Toolbox:
        tools = await self._catalog.start()
        if self._toolbox is None or tools is not self._toolbox_tools:
            self._toolbox = Toolbox(tools)
            self._toolbox_tools = tools
        return self._toolbox

    async def read_reply(self, turn: Turn, text: str, now: datetime) -> value_reply.Meaning:
        """What a message means to a turn that has asked for a value."""
        toolbox = await self.toolbox()
        tool = toolbox.by_name.get(turn.paused_call.name)
        if not tool:
            return value_reply.NewSubject()
        return await in_own_thread(value_reply.read_reply, turn, tool, text, now)

    async def _preamble(self, offer: Offer, turn: Turn, inputs: RunInputs) -> Preamble:
        earlier = [*inputs.out_of_view, *inputs.history]
        topic = earlier[0].text if earlier else turn.query
        if offer.is_partial and inputs.topic:
            topic = await inputs.topic() or turn.query
        return Preamble(offer, topic, earlier, inputs.has_documents, inputs.briefing, self._redactor)

    def _asked_length(self) -> int:
        """Unless it is set, most of what the model may write: a report should end before it is cut short."""
        half_window = self.model.context_tokens and self.model.context_tokens // 2
        longest = min(filter(None, [self.profile.max_tokens, self.model.most_answer_tokens, half_window]))
        return self.profile.output_tokens or max(longest * 3 // 4, 1)

    async def fill_template(self, query: str, given: Mapping[str, Any]) -> str:
        slots = {**given, "query": query}
        defaults = {
            "character": self.profile.character,
            "instructions": self.profile.instructions,
            "output_tokens": self._asked_length(),
        }
        slots |= {slot: default for slot, default in defaults.items() if slots.get(slot) is None}
        is_default = self.profile.template == TEMPLATE
        chosen = self.model.template if is_default and self.model.template else self.profile.template
        return await self._redactor.redact_async(template.fill(chosen, slots))

    async def _turn_for(self, memory: dict[str, Any], kept: SayMemory) -> Turn | value_reply.Cancel:
        """The turn that this memory asks for, new or going on. If that raises, the memory is as it was."""
        query = memory.get("query")
        if not isinstance(query, str) or not query.strip():
            raise ValueError('memory["query"] must be a string with the question in it.')
        query = await self._redactor.redact_async(query)
        open_turn = kept.open_turn
        meaning = await self._meaning(query, open_turn, kept.last_query, paths.get(memory, self._results_path))
        kept.note_query(query)
        if open_turn and isinstance(meaning, life.GivenValue | life.Results):
            for call in open_turn.calls:
                if isinstance(meaning, life.Results) and call.key in meaning.wholes:
                    kept.results.keep(call, meaning.wholes[call.key])
            return life.resume(open_turn, meaning)
        self._clear_handover(memory)
        if open_turn:
            kept.archive(open_turn)
        if isinstance(meaning, value_reply.Cancel):
            kept.archive(life.already_answered(query, meaning.notice))
            return meaning
        return Turn(query)

    async def _meaning(
        self, query: str, open_turn: Turn | None, last_query: str | None, results: object
    ) -> value_reply.Meaning | life.Results:
        if open_turn and isinstance(open_turn.pause, Value) and query != open_turn.query:
            return await self.read_reply(open_turn, query, datetime.now(UTC))
        is_same_turn = open_turn is not None and query in (last_query, open_turn.query)
        handed = open_turn.handed_calls if open_turn else []
        if handed and not is_same_turn:  # those calls are dropped, and so is whatever was meant for them
            return value_reply.NewSubject()
        results = [] if results is None else results
        limit = self.profile.result_characters
        given = await workflow.read_results(handed, results, self._results_path, self._redactor, limit)
        return given if is_same_turn else value_reply.NewSubject()

    def _clear_handover(self, memory: dict[str, Any]) -> None:
        paths.remove(memory, self._calls_path)
        paths.remove(memory, self._results_path)
