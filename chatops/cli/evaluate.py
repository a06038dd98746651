"""`chatops eval`."""

import json
import sys
from collections.abc import Iterable, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median

from rich.console import Console
from rich.progress import track

from ..core.console import plain
from ..core.errors import ChatopsError
from ..core.settings import Settings
from ..core.text import excerpt
from ..engine.access.rights import check_roles
from ..evaluation.reading import SuiteFile
from ..evaluation.starters import load_starters, without_team_folder
from ..evaluation.suite import Case
from ..evaluation.trial import Stubs, Verdict, play
from ..knowledge import embedder
from ..knowledge.library import Knowledge
from ..model.prices import has_price
from ..testing.sandbox import Sandbox, open_sandbox, override_in_all_channels
from ..tooling.folder import load_tools
from .search import print_problems
from .table import print_table


@dataclass(frozen=True)
class _ModelRun:
    """How one model did. `--json` prints these fields."""

    model: str
    passed: int
    failed: int
    median_seconds: float
    cost: float | None
    conversations: list[Verdict]


async def evaluate(settings: Settings, file: Path, models: Sequence[str], real_tools: bool, as_json: bool) -> None:
    suite_file = SuiteFile(file)
    suite = suite_file.suite
    if suite.starters and real_tools:
        raise ChatopsError(f"{file} names `starters`, which are only run as stubs. Leave out --real-tools.")
    async with AsyncExitStack() as stack:
        if suite.starters:
            settings = without_team_folder(settings)
            tools = load_starters(suite.starters)
            knowledge = Knowledge(settings)
        else:
            catalog = await stack.enter_async_context(load_tools(settings))
            if not catalog.is_complete:
                raise ChatopsError("A server is down, so the models would be tried without its tools.")
            tools = catalog.tools
            knowledge = await stack.enter_async_context(Knowledge(settings, progress=True))
        check_roles(settings, tools)
        stubs = Stubs(tools)
        offered_tools = tools if real_tools else stubs.tools
        # All models are set up first, so that a wrong one stops the run before any request is paid for.
        sandboxes: dict[str, Sandbox] = {}
        for model in dict.fromkeys(models or suite.models or [""]):
            sandbox = await stack.enter_async_context(
                open_sandbox(_with_model(settings, model), offered_tools, knowledge)
            )
            suite_file.check_names(sandbox.tools, settings.roles)
            default_setup = sandbox.profiles.all()[0]
            name = model or settings.model or default_setup.say.model.description
            sandboxes[name] = sandbox
        if not suite.starters:
            await _finish_indexing(settings, knowledge)
        runs = []
        for name, sandbox in sandboxes.items():
            verdicts = []
            for case in _with_progress_bar(suite.conversations, name):
                stubs.results = suite.results | case.results
                stubs.results_for = case.results_for
                verdicts.append(await play(sandbox, case, approve=not real_tools))
            model_settings = sandbox.adapter.settings
            runs.append(_summary(name, verdicts, priced=has_price(model_settings, model_settings.model)))
    if as_json:
        print(json.dumps([asdict(run) for run in runs], indent=2))
    else:
        _print_table(runs)
        _print_failures(runs)
    if any(run.failed for run in runs):
        sys.exit(1)


def _with_model(settings: Settings, model: str) -> Settings:
    """An empty name keeps the configured models. There is no fallback, whose answers would be scored as theirs."""
    if not model:
        return override_in_all_channels(settings, fallback_model=None)
    return override_in_all_channels(settings, model=model, fallback_model=None)


def _with_progress_bar(cases: Sequence[Case], label: str) -> Iterable[Case]:
    stderr = Console(stderr=True)
    return track(cases, label, console=stderr, transient=True, disable=not stderr.is_terminal)


async def _finish_indexing(settings: Settings, knowledge: Knowledge) -> None:
    """Waits for the embeddings too, so that each model gets the same passages."""
    await knowledge.ready()
    if embedder.installed() and settings.knowledge_dir.is_dir():
        with suppress(ChatopsError):  # the bot, too, would search by keyword alone
            await knowledge.embedded()
    print_problems(knowledge)


def _summary(model: str, verdicts: list[Verdict], priced: bool) -> _ModelRun:
    costs = [verdict.cost for verdict in verdicts]
    failed = sum(1 for verdict in verdicts if verdict.failures)
    return _ModelRun(
        model=model,
        passed=len(verdicts) - failed,
        failed=failed,
        median_seconds=median(verdict.seconds for verdict in verdicts),
        cost=sum(filter(None, costs)) if priced and None not in costs else None,
        conversations=verdicts,
    )


def _print_table(runs: list[_ModelRun]) -> None:
    """A row for each conversation, and a column for each model."""
    rows = []
    for verdicts in zip(*(run.conversations for run in runs), strict=True):
        cells = [f"{'FAIL' if verdict.failures else 'pass'} {verdict.seconds:.2f} s" for verdict in verdicts]
        rows.append([excerpt(verdicts[0].name, 60), *cells])
    totals = [
        ["passed", *(f"{run.passed}/{len(rows)}" for run in runs)],
        ["median latency", *(f"{run.median_seconds:.2f} s" for run in runs)],
        ["cost", *("unknown" if run.cost is None else f"${run.cost:.4f}" for run in runs)],
    ]
    print_table(["conversation", *(run.model for run in runs)], [*rows, [], *totals])


def _print_failures(runs: list[_ModelRun]) -> None:
    for run in runs:
        for verdict in run.conversations:
            if verdict.failures:
                heading = f"\n{run.model} failed: {verdict.name}"
                print(plain("\n  ".join([heading, *verdict.failures])))
