"""The one function that puts the bot's parts together. No part receives the whole."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..core.redaction import Redactor, secrets_of
from ..core.settings import Settings
from ..core.tasks import Tasks
from ..engine.access.asker import Askers
from ..engine.access.misspellings import with_checked_spelling
from ..engine.access.platforms import Platforms
from ..engine.access.profiles import Profiles
from ..engine.access.rights import check_roles
from ..engine.access.spending import check_prices
from ..engine.answers.answering import Answering
from ..engine.answers.commands import Commands
from ..engine.answers.model_answer import ModelAnswer
from ..engine.answers.model_health import ModelHealth
from ..engine.answers.runner import Runner
from ..engine.events.approvals import Approvals
from ..engine.events.buttons import Buttons
from ..engine.events.housekeeping import Housekeeping
from ..engine.events.inbox import EngineInbox, Watcher
from ..engine.events.intake import Intake
from ..engine.events.ratings import Ratings
from ..engine.events.workflows import Workflows
from ..engine.notes.note_commands import NoteCommands
from ..engine.notes.notebook import Notebook
from ..engine.notes.retrieval import Retrieval
from ..engine.prompt.prompt_parts import PromptComposer
from ..engine.prompt.recall import Recall
from ..engine.records.withdrawals import Withdrawals
from ..engine.tool_calls.built_ins import CHAT_BUILT_INS, ChatBuiltIns
from ..knowledge.library import Knowledge
from ..model.contract import Model
from ..platform.contract import Adapter, Inbox
from ..platform.pacing.budget import Budget, MemoryBudget
from ..platform.registry import adapter_class
from ..store.adapter_values import AdapterValues
from ..store.connect import open_database
from ..store.database import Database
from ..store.health import StoreHealth
from ..store.queue import LocalQueue, Queue
from ..store.record import TurnRecord
from ..store.turn_store import TurnStore
from ..tooling.built_in import with_built_ins
from ..tooling.catalog import Catalog, ToolSource
from ..tooling.folder import load_tools
from ..tooling.tool import ToolLoop


@dataclass(frozen=True)
class Bot:
    """The parts that a command or a server picks from, and the order in which they start and end."""

    settings: Settings
    redactor: Redactor
    database: Database
    knowledge: Knowledge
    tools: Catalog
    profiles: Profiles
    platforms: Platforms
    queue: Queue
    budget: Budget
    store: TurnStore
    askers: Askers
    ratings: Ratings
    inbox: Inbox
    watchers: list[Watcher]
    runner: Runner
    housekeeping: Housekeeping
    model_health: ModelHealth
    store_health: StoreHealth
    background: Tasks

    def attach(self, name: str, **options: Any) -> Adapter:
        """Imports the adapter with that entry point, and makes it."""
        adapter = adapter_class(name)(self.settings, self.inbox, self.budget, **options)
        self.platforms.add(adapter)
        return adapter

    async def start(self) -> None:
        """Checks what can be wrong with the set-up, and gets models and adapters ready."""
        setups = self.profiles.all()
        check_prices(self.settings, [setup.say.profile for setup in setups])
        await self.platforms.start()
        for setup in setups:
            await setup.say.model.start()

    async def troubles(self) -> dict[str, str]:
        """What does not work right now, by part."""
        database_trouble = await self.store_health.trouble()
        found = self.platforms.troubles()
        found["process"] = "It is finishing its answers, and will end." if self.runner.is_ending else None
        found["database"] = database_trouble
        found["model"] = self.model_health.trouble
        found["tools"] = self._tool_loop.trouble if self._tool_loop else None
        return {part: self.redactor.redact(trouble) for part, trouble in found.items() if trouble}

    def warnings(self) -> list[str]:
        """The servers whose tools the bot is doing without."""
        return [self.redactor.redact(trouble) for toolset in self.tools.toolsets if (trouble := toolset.trouble)]

    def reasons_to_restart(self) -> dict[str, str]:
        """Those troubles that only a new process mends."""
        loop = self._tool_loop
        return {"tools": loop.trouble or ""} if loop and loop.is_stuck else {}

    @property
    def _tool_loop(self) -> ToolLoop | None:
        return next((tool.loop for tool in self.tools.values() if tool.loop), None)

    async def drain(self, seconds: float) -> None:
        """Lets running turns finish for that long. The rest stay stored, for the next process."""
        self.runner.is_ending = True
        self.platforms.stop_starting()
        await self.queue.drain(seconds)

    async def close(self) -> None:
        await self.drain(0)
        await self.store_health.close()
        await self.background.finish(timeout=2)
        await self.background.cancel()
        await self.platforms.close()


def assemble(
    settings: Settings,
    database: Database,
    tools: Sequence[ToolSource],
    knowledge: Knowledge,
    model: Model | None = None,
) -> Bot:
    """A `model` stands in for those of the settings."""
    redactor = Redactor(secrets_of(settings))
    catalog = Catalog(tools, partial(with_built_ins, CHAT_BUILT_INS))
    profiles = Profiles(settings, [catalog], model)
    platforms = Platforms(redactor)
    background = Tasks()

    # The runner needs the store, which needs the queue, which calls the runner.
    async def run(turn_id: int) -> None:
        await runner.run(turn_id)

    def stop(turn_id: int) -> None:
        runner.stop(turn_id)

    def is_local(record: TurnRecord) -> bool:
        return record.platform in platforms and platforms[record.platform].in_process

    local_queue = LocalQueue(database, run, stop, settings.turns_in_flight, is_local)
    queue: Queue = local_queue
    budget: Budget = MemoryBudget()
    if database.is_shared:
        from ..store.postgres.replicas import join_replicas

        queue, budget = join_replicas(
            database,
            run=run,
            stop=stop,
            in_flight=settings.turns_in_flight,
            local=local_queue,
            is_local=is_local,
            has_started=platforms.has_started,
        )

    store = TurnStore(database, queue)
    store.on_end.append(platforms.tell_of_end)
    askers = Askers(settings, platforms, profiles, redactor)
    withdrawals = Withdrawals(store, background)
    approvals = Approvals(settings, store, platforms, catalog)
    ratings = Ratings(database, askers, redactor)
    intake = Intake(settings, store, platforms, redactor)
    buttons = Buttons(store, intake, withdrawals, askers)
    workflows = Workflows(store, intake, profiles, redactor)
    notebook = Notebook(database, profiles)
    retrieval = Retrieval(knowledge, notebook, redactor)
    new_model_answer = partial(
        ModelAnswer,
        store=store,
        recall=Recall(store, retrieval, notebook, platforms, redactor, settings.retention_days),
        retrieval=retrieval,
        composer=PromptComposer(platforms, redactor),
        built_ins=ChatBuiltIns(store, retrieval, notebook, settings.retention_days),
    )
    model_health = ModelHealth()
    new_answering = partial(
        Answering,
        settings=settings,
        store=store,
        askers=askers,
        commands=Commands(settings, store, withdrawals, NoteCommands(store, notebook, background)),
        new_model_answer=new_model_answer,
        redactor=redactor,
        model_health=model_health,
    )
    runner = Runner(store, platforms, background, new_answering)
    watchers: list[Watcher] = []
    return Bot(
        settings=settings,
        redactor=redactor,
        database=database,
        knowledge=knowledge,
        tools=catalog,
        profiles=profiles,
        platforms=platforms,
        queue=queue,
        budget=budget,
        store=store,
        askers=askers,
        ratings=ratings,
        inbox=EngineInbox(
            intake, withdrawals, approvals, buttons, ratings, workflows, AdapterValues(database), local_queue, watchers
        ),
        watchers=watchers,
        runner=runner,
        housekeeping=Housekeeping(store, platforms, approvals, settings.retention_days),
        model_health=model_health,
        store_health=StoreHealth(database),
        background=background,
    )


@asynccontextmanager
async def open_bot(settings: Settings, progress: bool = False) -> AsyncIterator[Bot]:
    """The bot of the working folder, with no adapter yet. With `progress`, long work shows a bar."""
    async with load_tools(settings) as loaded:
        check_roles(settings, loaded.values())
        tools = with_checked_spelling(settings, Catalog([loaded], partial(with_built_ins, CHAT_BUILT_INS)))
        async with (
            open_database(settings.database_url.get_secret_value()) as database,
            Knowledge(settings, progress) as knowledge,
        ):
            bot = assemble(settings, database, [tools], knowledge)
            try:
                yield bot
            finally:
                await bot.close()
