"""How long the event loop is held, and an acknowledgement waits, while somebody's input is very large."""

import asyncio
import json
import random
import time
from contextlib import asynccontextmanager

import aiohttp

from tests.fakes.desk import TOKEN, alert, notification
from tests.fakes.model import FakeModel, Says
from tests.fakes.server import until

from .report import table, verdict
from .rig import WATCHED, started, team_folder
from .simulators import QUESTION, Http, Slack, answer

_GOAL_MS = 100
_END = "That is all."
_LOG_LINE = "2026-03-01T10:00:00Z INFO checkout request=4711 path=/cart status=200 took=12ms\n"
_MARKDOWN = "## Step\n\nRun `kubectl get pods` and **read** the [runbook](https://example.com/a).\n\n- one\n- two\n\n"
_TOOLS = f'''
from chatops import File, tool

@tool(read_only=True)
def large(kind: str):
    """Gives a large result."""
    match kind:
        case "text":
            return {_LOG_LINE!r} * 100_000
        case "tokens":
            return "eyJ." * 100_000
        case "rows":
            return [{{"pod": f"web-{{n}}", "ready": True, "restarts": n}} for n in range(100_000)]
        case "file":
            return File("app.log", {_LOG_LINE.encode()!r} * {50_000_000 // len(_LOG_LINE)})
'''
_SMALL_TOOL = '''
@tool(read_only=True)
def restart_{number}(name: str) -> str:
    """Restart a deployment of service {number}."""
'''


class _Model(FakeModel):
    """Gives `says`, or after a call the last words."""

    says = Says(_END)

    def respond(self, body):
        del self.requests[:-1]
        return Says(_END) if body["messages"][-1]["role"] == "tool" else self.says


class _Inputs:
    """Each method sends one input, and returns when the bot has dealt with it."""

    def __init__(self, model, slack, http):
        self._model, self._slack, self._http = model, slack, http
        self._asked = 0

    async def ask(self, text=QUESTION, says=None, files=None):
        self._model.says = says or Says(_END)
        self._asked += 1
        sent = await self._slack.say(text, user=f"person{self._asked}", channel=f"room{self._asked}", files=files)
        await self._answered(sent)
        return sent

    async def call(self, kind):
        return await self.ask(says=Says(calls=[("large", {"kind": kind})]))

    async def upload(self):
        sent = await self.call("file")
        await until(lambda: any(shown.files for shown in self._slack.replies(sent)), 300)

    async def attach_without_waiting(self, files):
        """Reading them goes on until its time limit."""
        await self._slack.say(QUESTION, files=files)
        await asyncio.sleep(4)

    async def attach_in_one_thread(self, files, messages):
        root = await self.ask(files=files)
        for count in range(2, messages + 1):
            await self._slack.say(QUESTION, f"person{self._asked}", f"room{self._asked}", thread=root, files=files)
            await self._answered(root, count)

    async def _answered(self, sent, times=1):
        await until(lambda: sum(_END in shown.text for shown in self._slack.replies(sent)) >= times, 300)

    async def post(self, path, token, body):
        self._model.says = Says(_END)
        headers = {"Authorization": f"Bearer {token}"}
        url = self._slack.bot_url + path
        async with aiohttp.request("POST", url, data=json.dumps(body), headers=headers, raise_for_status=True) as reply:
            await reply.read()

    async def request(self, **slots):
        token = self._http.environment()["CHATOPS_API_TOKEN"]
        await self.post("/v1/turns", token, {"memory": {"query": QUESTION, **slots}})


def _text_cases(inputs):
    """What is sent, and a function that sends it."""
    words = " ".join(f"word{number}" for number in range(5000))
    streamed = [*answer(5000, "sentences").text, f" {_END}"]
    alerts = notification(*(alert(host=f"db-{number}") for number in range(5000)))
    rows = [{"pod": f"web-{number}", "restarts": number} for number in range(40_000)]
    return {
        "the first question, among 1,000 tools": inputs.ask,
        "a question of 39,000 characters": lambda: inputs.ask(words[:39_000]),
        "an answer of 5,000 words, in a burst": lambda: inputs.ask(says=Says(streamed)),
        "40 kB of Markdown in one chunk": lambda: inputs.ask(says=Says([_MARKDOWN * 400 + _END])),
        'an answer of `"[" * 20_000`': lambda: inputs.ask(says=Says(["[" * 20_000 + f" {_END}"])),
        "a result of 8 MB": lambda: inputs.call("text"),
        'a result of `"eyJ." * 100_000`': lambda: inputs.call("tokens"),
        "a result of 100,000 objects": lambda: inputs.call("rows"),
        "an API request with 1.5 MB of context": lambda: inputs.request(context=_LOG_LINE * 19_000),
        "an API request with 40,000 objects": lambda: inputs.request(rows=rows),
        "5,000 alerts in one body": lambda: inputs.post("/hooks/alerts", TOKEN, alerts),
    }


def _file_cases(inputs):
    log = _LOG_LINE.encode() * (19_900_000 // len(_LOG_LINE))
    logs = {f"{number}.log": log for number in range(10)}
    pages = {f"{number}.html": b"<div>" * 400_000 for number in range(6)}
    images = {f"{number}.png": b"\x89PNG" + random.randbytes(4_900_000) for number in range(4)}
    return {
        "a `File` of 50 MB": inputs.upload,
        "ten attached logs of 20 MB": lambda: inputs.ask(files=logs),
        "four images of 5 MB, three times in a thread": lambda: inputs.attach_in_one_thread(images, 3),
        'six attached pages of `"<div>" * 400_000`, for 5 s': lambda: inputs.attach_without_waiting(pages),
    }


@asynccontextmanager
async def _watched_bot(model, slack, http):
    with team_folder() as folder:
        small_tools = "".join(_SMALL_TOOL.format(number=number) for number in range(1000))
        (folder / "tools" / "large.py").write_text(_TOOLS + small_tools)
        (folder / "chatops.toml").write_text(f'[hooks.alerts]\nchannel = "{slack.channel_id("ops")}"\n')
        variables = slack.environment() | http.environment()
        variables |= {"CHATOPS_HOOK_TOKEN": TOKEN, "CHATOPS_MAX_TOKENS": "100000"}
        async with started(WATCHED, folder, model, **variables) as bot:
            slack.bot_url = bot.url
            await slack.connected()
            await bot.settled()
            yield bot


async def _slowest_acknowledgement(slack, work):
    """Of the messages that somebody else sends meanwhile. The bot stores each before it acknowledges it."""
    slowest = 0
    while not work.done():
        began = time.monotonic()
        await slack.say("Still here.", user="bystander", channel="lobby", mention=False)
        slowest = max(slowest, time.monotonic() - began)
        await asyncio.sleep(0.05)
    return slowest


async def _measure(send, slack, noted):
    async def send_and_settle():
        await send()
        await asyncio.sleep(1)  # what follows, such as storing the turn's end, counts too

    noted.read()
    work = asyncio.create_task(send_and_settle())
    acknowledgement = await _slowest_acknowledgement(slack, work)
    await work
    ticks = [[1000 * float(seconds) for seconds in line.split()] for line in noted] or [[0.0] * 3]
    wall, loop_cpu, process_cpu = map(max, zip(*ticks, strict=True))
    return {
        "hold": wall,
        "loop's CPU": loop_cpu,
        "all threads' CPU": process_cpu,
        "acknowledgement": 1000 * acknowledgement,
        f"hold under {_GOAL_MS}": verdict(wall < _GOAL_MS),
    }


async def _table(title, cases_of):
    async with (
        _Model() as model,
        Slack(latency=0, limits=False, echoes=True) as slack,
        Http() as http,
        _watched_bot(model, slack, http) as bot,
    ):
        cases = cases_of(_Inputs(model, slack, http))
        with (bot.folder / "holds.txt").open() as noted:
            rows = [{"input": name} | await _measure(send, slack, noted) for name, send in cases.items()]
    return table(title, rows)


async def holds():
    return await _table("Large texts, ms", _text_cases)


async def file_holds():
    return await _table("Large files, ms", _file_cases)
