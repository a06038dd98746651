"""Our bot and its peers, under the same loads against the same simulators."""

import asyncio
import filecmp
import shutil
import subprocess
import sys

from huggingface_hub.constants import HF_HUB_CACHE

from chatops.knowledge import embedder

from .report import table, verdict
from .rig import ROOT, SERVE, serving
from .scoring import OURS, goals, score
from .simulators import Model, Slack, answer, ask, questions, varied_questions

WORDS = 150
LOADS = {"lone": (3, 4.5, 1), "team": (30, 1, 10), "incident": (50, 0.04, 10), "cpu": (200, 0.05, 200)}
"""Questions, the seconds between them, and channels."""
_PEERS = ROOT / "benchmarks" / "peers"
_NODE = ROOT / "build" / "chat-sdk"
_KEYWORDS = f"{OURS}-keywords"
"""Without the embedding model, as without the `local` extra."""
BOTS = {
    OURS: SERVE,
    "chat-sdk-edits": ("node", _NODE / "chat-sdk.mjs", "edits"),
    "chat-sdk-native": ("node", _NODE / "chat-sdk.mjs", "native"),
    "bolt": (sys.executable, _PEERS / "bolt.py"),
    _KEYWORDS: SERVE,
}
_COLUMNS = {
    "first_words": "first words, s",
    "mean_lag": "mean word lag, s",
    "last_word": "last word p95, s",
    "whole": "whole",
    "refused": "429s",
    "writes": "writes per answer",
    "cpu_ms": "CPU per answer, ms",
    "resident_mb": "resident, MB",
}


async def compare(bots, loads):
    bots = [bot for bot in bots if _is_available(bot)]
    if OURS in bots:
        embedder.load_embedder()  # downloads it, as the first `make run` does
    results = {}
    for load in loads:
        figures = results[load] = {}
        entrants = [bot for bot in bots if load == "cpu" or bot != _KEYWORDS]
        # Under these loads the peers mostly wait for Slack's limits, so they can share the cores.
        together = [bot for bot in entrants if bot != OURS and load in ("team", "incident")]
        for bot in entrants:
            if bot not in together:
                figures[bot] = await _measure(bot, load)
        measured = await asyncio.gather(*(_measure(bot, load) for bot in together))
        figures.update(zip(together, measured, strict=True))
        rows = [{"bot": bot} | {_COLUMNS[key]: run[key] for key in _COLUMNS} for bot, run in figures.items()]
        table(f"{load}: {LOADS[load][0]} questions", rows)
    rows = [
        {"load": load, "goal": goal, OURS: ours, "at most": bound, "result": verdict(ours <= bound)}
        for load, goal, ours, bound in goals(results)
    ]
    table("Goals", rows)
    return results


async def _measure(name, load):
    texts = varied_questions()
    variables = {"HF_HUB_CACHE": HF_HUB_CACHE} if name == OURS else {}
    echoes = name.startswith(OURS)  # the peers subscribe to mentions only, which favours them
    async with Model(answer(WORDS)) as model, Slack(limits=load != "cpu", echoes=echoes) as slack:
        measured = questions(slack, *LOADS[load])
        warming = questions(slack, 20, 0.05, 20, first=len(measured)) if load == "cpu" else []
        async with serving(model, slack, BOTS[name], **variables) as bot:
            if warming:
                await ask(slack, warming, WORDS, texts=texts)
            used = bot.cpu_ms()
            answers = await ask(slack, measured, WORDS, texts=texts)
            return score(answers, WORDS) | {
                "refused": sum(why == "ratelimited" for _, why in slack.refused),
                "cpu_ms": (bot.cpu_ms() - used) / len(answers),
                "resident_mb": bot.resident_mb(),
            }


def _is_available(bot):
    obstacle = _install_chat_sdk() if BOTS[bot][0] == "node" else None
    if obstacle:
        print(f"Skipping {bot}: {obstacle}.\n")
    return not obstacle


def _install_chat_sdk():
    """Returns the reason if it cannot be installed."""
    if not (shutil.which("node") and shutil.which("npm")):
        return "it needs node and npm"
    shutil.copytree(_PEERS, _NODE, dirs_exist_ok=True)
    wanted, installed = _NODE / "package.json", _NODE / "installed.json"
    if not (installed.exists() and filecmp.cmp(wanted, installed, shallow=False)):
        if subprocess.call(["npm", "install", "--ignore-scripts", "--no-audit"], cwd=_NODE, stdout=sys.stderr):
            return "npm could not install it"
        shutil.copy(wanted, installed)
    return None
