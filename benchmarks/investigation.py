"""What an investigation of eight calls costs in bytes and in time, beside HolmesGPT."""

import json
import time
from itertools import pairwise
from statistics import mean, median
from typing import NamedTuple

import psutil
from aiohttp import web

from tests.fakes.model import FakeModel, Says
from tests.fakes.server import until
from tests.fakes.slack import FakeSlack

from . import holmes
from .evidence import log_names, read_file
from .prompts import sent_and_repeated
from .report import table, verdict
from .rig import SERVE, cpu_ms_of, started, team_folder
from .scoring import OURS

_PEER = "holmesgpt"
_QUESTION = "The pipeline of the checkout service has been failing since this morning. Why?"
_ANSWER = "The build fails since the last change. The logs show the first error."
_SCRIPT = ("runs", "build_log", "commits", "test_log", "runners", "deploy_log", "pods", "events")
"""The tools that the model calls, one a round."""
_LOG_TOOLS = [name for name in _SCRIPT if name.endswith("_log")]
_TABLE = "\n".join(f"checkout-{row}  1/1  Running  {row * 37 % 11}  {row * 7}m" for row in range(12))
_CACHED_PRICE = 0.1
_TOOL = '''
@tool(read_only=True)
def {name}() -> str:
    """{description}"""
    return Path("{file}").read_text()
'''
_GOALS = {"bill, kB": 1 / 3, "median round, ms": 0.1, "mean round, ms": 0.1}


class _Round(NamedTuple):
    tool: str
    ms: float
    cpu_ms: float


class _TimedModel(FakeModel):
    """Notes how long the bot takes from the end of each response to its next request, and its CPU."""

    def __init__(self):
        super().__init__()
        self.gaps_ms = []
        self.cpu_so_far_ms = []
        self._answered_at = None

    async def handle(self, request):
        if self._answered_at:
            self.gaps_ms.append(1000 * (time.perf_counter() - self._answered_at))
        (bot,) = psutil.Process().children()
        self.cpu_so_far_ms.append(cpu_ms_of(bot))
        response = await super().handle(request)
        self._answered_at = time.perf_counter()
        return response

    async def _send(self, request, body, response):
        if body.get("stream") or not isinstance(response, Says):
            return await super()._send(request, body, response)
        whole = web.json_response(self._completion(response))
        await whole.prepare(request)
        await whole.write_eof()
        return whole

    def _completion(self, says):
        calls = [
            {"id": self.new_call_id(), "type": "function", "function": {"name": name, "arguments": json.dumps(values)}}
            for name, values in says.calls
        ]
        message = {"role": "assistant", "content": says.text or None, "tool_calls": calls or None}
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
        return {"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": self.name, "choices": [choice]}


async def investigation(logs_folder):
    """The logs are taken three at a time, so that each is read at least once."""
    if not logs_folder:
        print("Skipping investigation: name a folder of CI logs with --logs.\n")
        return []
    bots = {OURS: _ask_chatops, _PEER: holmes.ask}
    if obstacle := holmes.install():
        print(f"Skipping {_PEER}: {obstacle}.\n")
        del bots[_PEER]
    logs = [read_file(logs_folder, f"{name}.log") for name in log_names(logs_folder)]
    runs = {bot: [] for bot in bots}
    for first in range(0, len(logs), len(_LOG_TOOLS)):
        results = {tool: logs[(first + offset) % len(logs)] for offset, tool in enumerate(_LOG_TOOLS)}
        for bot, ask in bots.items():
            runs[bot].append(await _investigate(ask, results))
    figures = {bot: _figures(runs[bot]) for bot in bots}
    rows = [{"bot": bot} | figures[bot] for bot in bots]
    if _PEER in bots:
        shares = {name: ours / figures[_PEER][name] for name, ours in figures[OURS].items()}
        verdicts = {name: f"{goal:.2f}: {verdict(shares[name] <= goal)}" for name, goal in _GOALS.items()}
        rows += [{"bot": "share"} | shares, {"bot": "at most"} | dict.fromkeys(shares, "") | verdicts]
    table("An investigation", rows)
    return figures


async def _investigate(ask, results):
    """Gives the bill in bytes, and the rounds."""
    async with _TimedModel() as model:
        model.script(*(Says(calls=[(name, {})]) for name in _SCRIPT), Says(_ANSWER))
        with team_folder() as folder:
            tools = {}
            for name in _SCRIPT:
                file = folder / f"{name}.txt"
                file.write_text(results.get(name, _TABLE))
                tools[name] = f"Show the {name.replace('_', ' ')} of the pipeline.", file
            await ask(_QUESTION, tools, folder, model)
    assert len(model.requests) == len(_SCRIPT) + 1, "the bot did not follow the script"
    sent, repeated = sent_and_repeated(model.requests)
    cpu_ms = [after - before for before, after in pairwise(model.cpu_so_far_ms)]
    rounds = [_Round(*cells) for cells in zip(_SCRIPT, model.gaps_ms, cpu_ms, strict=True)]
    return sent - repeated + _CACHED_PRICE * repeated, rounds


async def _ask_chatops(question, tools, folder, model):
    for starter in (folder / "tools").glob("*.py"):
        starter.unlink()
    source = "".join(_TOOL.format(name=name, description=text, file=file) for name, (text, file) in tools.items())
    (folder / "tools" / "team.py").write_text(f"from pathlib import Path\nfrom chatops import tool\n{source}")
    async with FakeSlack(limits=0) as slack, started(SERVE, folder, model, **slack.environment()) as bot:
        slack.bot_url = bot.url
        await bot.settled()
        sent = await slack.say(question)
        await until(lambda: any(_ANSWER in shown.text for shown in slack.replies(sent)))


def _figures(runs):
    rounds = [round_ for _, of_run in runs for round_ in of_run]
    return {
        "bill, kB": mean(bill for bill, _ in runs) / 1000,
        "median round, ms": median(round_.ms for round_ in rounds),
        "mean round, ms": mean(round_.ms for round_ in rounds),
        "CPU with a table, ms": mean(round_.cpu_ms for round_ in rounds if round_.tool not in _LOG_TOOLS),
        "CPU with a log, ms": mean(round_.cpu_ms for round_ in rounds if round_.tool in _LOG_TOOLS),
    }
