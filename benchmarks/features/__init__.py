"""What each feature costs through each interface, on a small and on a large input."""

import asyncio
import os
import shutil
import sys
import time
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.fakes.discord import FakeDiscord
from tests.fakes.kubernetes import CONTEXT, PROGRAMS, shared_cluster, wait_for
from tests.fakes.monitoring import backfill, prometheus
from tests.fakes.server import until
from tests.fakes.teams import FakeTeams

from ..report import table
from ..rig import CHATOPS, WATCHED, environment, finished, started, team_folder
from ..simulators import QUESTION, Http, Slack
from . import inputs
from .meter import Meter, Model, asking_for, figures, is_answered

_LIBRARY = (sys.executable, "-P", str(Path(__file__).with_name("library.py")))
_PODS = (20, 2000)
_SERIES = (20, 5000)
_OTHER_KUBERNETES_TOOLS = {
    "kubernetes_get": {"kind": "pods"},
    "kubernetes_describe": {"kind": "deployment", "name": "app-0"},
    "kubernetes_events": {},
    "kubernetes_changes": {},
}


class _Features:
    """Small inputs go through Slack, and large ones through every interface that has the feature."""

    def __init__(self, model, platforms, folder, variables):
        self._model = model
        self._platforms = platforms
        self._slack, *_, self._http = platforms
        self._chats = platforms[:-1]
        self._folder = folder
        self._database = folder / "chatops.db"
        self._variables = variables
        self.rows = []

    @asynccontextmanager
    async def serving(self):
        variables = self._variables.copy()
        for platform in self._platforms:
            variables |= platform.environment()
        async with started(WATCHED, self._folder, self._model, **variables) as bot:
            for platform in self._platforms:
                platform.bot_url = bot.url
                await platform.connected()
            await bot.settled()
            with (self._folder / "holds.txt").open() as holds:
                self._meter = Meter(bot, self._http, holds)
                yield bot

    async def plain(self):
        for platform in self._platforms:
            await self._meter.ask(platform)  # to warm up
            await self._add_question("a question", "", platform)

    async def threads(self):
        for count, platform in self._cases(20, 2000):
            root = await self._meter.ask(platform)
            await asyncio.sleep(0.2)  # its end is stored after its reply
            inputs.add_messages(self._database, count)
            await self._add_question("a thread", f"{count:,} messages", platform, thread=root)
        await self._add_library("a thread", "2,000 messages", QUESTION, messages=2000)

        root = await self._meter.send(self._slack, "The shop is down.", mention=False)
        for number in range(2000):
            self._slack.keep(root.channel, {"user": root.user, "text": f"Remark {number}.", "thread_ts": root.id})
        cost = await self._meter.once(partial(self._meter.ask, self._slack, thread=root))
        assert "Remark 1999." in str(self._model.requests[-1])
        self._add("the first mention in a thread", "2,000 messages", "slack", cost)

    async def notes(self):
        roots = {platform: await self._meter.ask(platform) for platform in self._platforms}
        for count, platform in self._cases(100, 10_000):
            await self._meter.ask(platform, thread=roots[platform])
            inputs.add_notes(self._database, count)
            await asyncio.sleep(1)
            first = await self._meter.once(partial(self._meter.ask, platform, thread=roots[platform]))
            assert "(note:" in str(self._model.requests[-1])
            if platform is self._slack:
                self._add("notes, with indexing them", count, "slack", first)
            await self._add_question("notes", count, platform, thread=roots[platform])
        await self._add_question("notes of other channels", 10_000, self._slack)
        inputs.add_notes(self._database, 0)

    async def images(self):
        for size, platform in self._cases(50_000, 4_900_000, self._chats):
            await self._add_question("four images", f"{size // 1000:,} kB", platform, files=inputs.images(size))

    async def graphs(self):
        await self._meter.ask(self._http, asking_for("prometheus_query_range", query="load_20"))  # it loads Matplotlib
        await self._add_tool("prometheus_query_range", "series", _SERIES, "query=load_{}", '{pod="web-7"} rose')

    async def kubernetes(self):
        await self._add_tool("kubernetes_problems", "pods", _PODS, "namespace=pods-{}", "OOMKilled")
        for tool, arguments in _OTHER_KUBERNETES_TOOLS.items():
            question = asking_for(tool, namespace=f"pods-{_PODS[1]}", **arguments)
            await self._add_question(f"`{tool}`", f"{_PODS[1]:,} pods", self._http, question)

    async def set_waits(self, count):
        """Through Slack. Returns the messages that asked for them."""
        question = asking_for("wait", until="1h")
        asked = [await self._meter.send(self._slack, question) for _ in range(count)]
        await until(lambda: inputs.count_waits(self._database) == count, 300)
        await self._meter.bot.settled()
        self._add("3 s at rest", f"{count:,} waits", "", await self._meter.once(partial(asyncio.sleep, 3)))
        return asked

    async def end_waits(self, asked):
        async def all_answered():
            inputs.end_waits(self._database)
            for sent in asked:
                await until(partial(is_answered, self._slack, sent), 600)

        self._add("waits that end together", len(asked), "slack", await self._meter.beside_another(all_answered))

    def add_start(self, size):
        """The time is until it listens, and the CPU until it has settled."""
        bot = self._meter.bot
        self._add("starting `serve`", size, "", figures(bot.cpu_ms(), bot.startup_seconds))

    def _cases(self, small, large, platforms=None):
        return [(small, self._slack), *((large, platform) for platform in platforms or self._platforms)]

    def _add(self, feature, size, interface, cost):
        self.rows.append({"feature": feature, "size": size, "interface": interface} | cost)

    async def _add_question(self, feature, size, platform, question=QUESTION, **options):
        pause = 1 if "thread" in options and platform is not self._http else 0  # a channel takes one post a second
        cost = await self._meter.repeatedly(partial(self._meter.ask, platform, question, **options), pause)
        self._add(feature, size, platform.name, cost)

    async def _add_tool(self, tool, unit, sizes, argument_form, expected):
        for count, platform in self._cases(*sizes):
            size = f"{count:,} {unit}"
            name, _, value = argument_form.format(count).partition("=")
            question = asking_for(tool, **{name: value})
            await self._add_question(f"`{tool}`", size, platform, question)
            assert expected in self._model.last_result
        await self._add_library(f"`{tool}`", size, question, starter=tool.partition("_")[0])
        before, began = os.times(), time.monotonic()
        assert expected in await self._run(CHATOPS, "tools", "run", tool, f"{name}={value}")
        cpu = sum(os.times()[2:4]) - sum(before[2:4])
        self._add(f"`{tool}`", size, "`tools run`, with its start", figures(1000 * cpu, time.monotonic() - began))

    async def _add_library(self, feature, size, question, messages=0, starter=""):
        cpu, seconds = map(float, (await self._run(*_LIBRARY, question, str(messages), starter)).split())
        self._add(feature, size, "library", figures(1000 * cpu, seconds))

    async def _run(self, *command):
        return await finished(command, self._folder, environment(self._folder, self._model, **self._variables))


def _start_servers(stack):
    """Those that are on the PATH, with their data. Returns the variables that name them."""
    scratch = Path(stack.enter_context(TemporaryDirectory()))
    variables = {}
    if all(map(shutil.which, ("prometheus", "promtool"))):
        series = inputs.series(_SERIES[0]) | inputs.series(_SERIES[1])
        variables["PROMETHEUS_URL"] = stack.enter_context(prometheus(storage=backfill(scratch, series)))
    else:
        print("Graphs are left out: they need Prometheus on the PATH.\n")
    if all(map(shutil.which, PROGRAMS)):
        stack.callback(wait_for, lambda: not (scratch / "run").exists())
        cluster = stack.enter_context(shared_cluster(scratch))
        for count in _PODS:
            inputs.add_pods(cluster, count)
        variables |= {"KUBECONFIG": cluster.kubeconfig(scratch / "kubeconfig"), "KUBERNETES_CONTEXT": CONTEXT}
    else:
        print("Kubernetes is left out: it needs the servers that .ci/run installs on the PATH.\n")
    return variables


async def features():
    async with AsyncExitStack() as stack:
        variables = _start_servers(stack)
        model = await stack.enter_async_context(Model())
        platforms = [Slack(latency=0, limits=False, echoes=True), FakeDiscord(), FakeTeams(), Http()]
        for platform in platforms:
            await stack.enter_async_context(platform)
        measured = _Features(model, platforms, stack.enter_context(team_folder()), variables)
        async with measured.serving():
            measured.add_start("")
            await measured.plain()
            await measured.threads()
            await measured.notes()
            await measured.images()
            if "PROMETHEUS_URL" in variables:
                await measured.graphs()
            if "KUBECONFIG" in variables:
                await measured.kubernetes()
            await measured.end_waits(await measured.set_waits(10))
            asked = await measured.set_waits(1000)
        async with measured.serving():
            measured.add_start("1,000 waits")
            await measured.end_waits(asked)
    return table("Features, ms", measured.rows)
