"""How long a tool's result takes to reach the model, and a search in it, by size and through each interface."""

import json
import random
import sys
import time
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

from tests.fakes.model import FakeModel, Says
from tests.fakes.server import until

from .report import table
from .rig import CHATOPS, SERVE, environment, finished, started, team_folder
from .simulators import QUESTION, Http, Slack

_SIZES = {"5 kB": 5000, "200 kB": 200_000, "20 MB": 20_000_000}
_NEEDLE = "ledger-compactor"
_END = "That is all."
_SERVICES = ("billing", "checkout", "search", "gateway", "accounts", "inventory", "mailer", "catalog")
_PATHS = ("/cart", "/cart/items", "/orders", "/login", "/health", "/search", "/users/me", "/invoices")
_TROUBLES = ("upstream timed out", "connection refused", "could not acquire lock", "invalid session")
_LINE = (
    "{time} level={level} service={service} trace={trace} method=GET path={path} status={status} took={ms}ms"
    ' msg="{message}"\n'
)
_TOOL = '''
from pathlib import Path
from chatops import tool

@tool(read_only=True)
def fetch(file: str) -> str:
    """Gives a file's text."""
    return Path(file).read_text()
'''
_LIBRARY_USER = f"""{_TOOL}
import asyncio, sys
from chatops import Say

async def main():
    say = Say(tools=[fetch])
    for _ in range(int(sys.argv[1])):
        async for _ in say.stream({{"query": {QUESTION!r}}}):
            pass

asyncio.run(main())
"""


def _requests(count):
    """A service's requests, each with its own ids, and one in thirty failed."""
    chance = random.Random(count)
    start = datetime(2026, 3, 1, tzinfo=UTC)
    for number in range(count):
        has_failed = chance.random() < 1 / 30
        yield {
            "time": f"{start + timedelta(seconds=number / 9):%Y-%m-%dT%H:%M:%S.%fZ}",
            "level": "error" if has_failed else "info",
            "service": _NEEDLE if number == count * 2 // 3 else chance.choice(_SERVICES),
            "trace": f"{chance.getrandbits(128):032x}",
            "path": f"{chance.choice(_PATHS)}/{chance.randrange(10**6)}",
            "status": 503 if has_failed else 200,
            "ms": round(chance.lognormvariate(3, 1), 1),
            "message": chance.choice(_TROUBLES) if has_failed else "request served",
        }


def _as_log(size):
    return "".join(map(_LINE.format_map, _requests(size // 170)))


def _as_json(size):
    return json.dumps({"requests": list(_requests(size // 208))})


class _Model(FakeModel):
    """Fetches a file, searches it, and ends. Notes the milliseconds from each call to the request with its result."""

    def __init__(self, files):
        super().__init__()
        self.ms = []
        self._files = iter(files)
        self._called_at = 0

    def respond(self, body):
        results = [message["content"] for message in body["messages"] if message["role"] == "tool"]
        if results:
            self.ms.append(1000 * (time.perf_counter() - self._called_at))
        self._called_at = time.perf_counter()
        if not results:
            return Says(calls=[("fetch", {"file": next(self._files)})])
        if len(results) == 1:
            return Says(calls=[("read_result", {"result": "r1", "find": _NEEDLE})])
        assert results[1].startswith("Found in 1 of"), results[1][:200]
        return Says(_END)


@asynccontextmanager
async def _served(platform, folder, model):
    async with platform, started(SERVE, folder, model, **platform.environment()) as bot:
        platform.bot_url = bot.url
        await bot.settled()
        yield


async def _through_platform(platform, folder, files):
    async with _Model(files) as model, _served(platform, folder, model):
        for number in range(len(files)):
            sent = await platform.say(QUESTION, user=f"person{number}", channel=f"room{number}")
            await until(lambda sent=sent: any(_END in shown.text for shown in platform.replies(sent)), 120)
    return model.ms


async def _through_library(folder, files):
    async with _Model(files) as model:
        await finished([sys.executable, "-c", _LIBRARY_USER, str(len(files))], folder, environment(folder, model))
    return model.ms


async def _through_command(folder, file):
    """The whole command, with its start. It cannot search."""
    async with FakeModel() as model:
        began = time.perf_counter()
        await finished([CHATOPS, "tools", "run", "fetch", f"file={file}"], folder, environment(folder, model))
        return 1000 * (time.perf_counter() - began)


async def long_results():
    kinds = {"log": _as_log, "JSON": _as_json}
    with team_folder() as folder:
        (folder / "tools" / "fetch.py").write_text(_TOOL)
        files = []
        for kind, text_of in kinds.items():
            for name, size in _SIZES.items():
                files.append(f"{kind}, {name}")
                (folder / files[-1]).write_text(text_of(size))
        with_warming = [files[0], *files]
        timings = {
            "Slack": await _through_platform(Slack(latency=0, limits=False), folder, with_warming),
            "HTTP API": await _through_platform(Http(), folder, with_warming),
            "library": await _through_library(folder, with_warming),
        }
        rows = []
        for number, file in enumerate(files, 1):
            row = {"result": file}
            for interface, ms in timings.items():
                row |= {f"{interface}: result": ms[2 * number], f"{interface}: search": ms[2 * number + 1]}
            rows.append(row | {"`tools run`": await _through_command(folder, file)})
    return table("A tool's result and a search in it, ms", rows)
