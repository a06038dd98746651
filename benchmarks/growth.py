"""Whether a turn costs more as the store, the tools or the process's age grow. The turns come over HTTP."""

import asyncio
import sqlite3
import time
from contextlib import closing
from statistics import median

from .report import table
from .rig import SERVE, serving, started, team_folder
from .simulators import QUESTION, Http, Model, answer

_STORES = {
    # How the copies of a real turn differ from it, as SQL of the copy's number n.
    "none": None,
    "1,000,000 in that thread": {},
    "1,000,000 over 1,000 channels": {
        "channel": "iif(n % 1000, 'api:room' || (n % 1000), channel)",
        "thread": "'thread' || (n / 4000)",
    },
}
_TOOL = '''
@tool(read_only=True)
def {verb}_{thing}_{number}(name: str, environment: Literal["staging", "prod"] = "prod") -> str:
    """{verb} a {thing} of service {number}."""
    return name
'''


async def _turns(bot, http, thread=None, count=40):
    """The cost of a turn, with one at a time."""
    for _ in range(6):  # to warm up, and to fill the history
        await http.say(QUESTION, thread=thread)
    used = bot.cpu_ms()
    times = []
    while len(times) < count and sum(times) < 10:
        began = time.monotonic()
        await http.say(QUESTION, thread=thread)
        times.append(time.monotonic() - began)
    return {"CPU, ms": (bot.cpu_ms() - used) / len(times), "median time, ms": 1000 * median(times)}


def _copy_first_turn(database, changes):
    earlier = {column: f"{column} - 1000001 + n" for column in ("at", "received", "ended")}
    changes = {"id": "NULL", "message": "'copy' || n"} | earlier | changes
    with closing(sqlite3.connect(database, timeout=60)) as db, db:
        db.execute("PRAGMA cache_size = -500000")
        values = [changes.get(name, f'"{name}"') for _, name, *_ in db.execute("PRAGMA table_info(turns)")]
        db.execute(
            "WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < 1000000)"
            f" INSERT INTO turns SELECT {', '.join(values)} FROM copies, turns WHERE id = 1"
        )


async def store():
    rows = []
    for stored, changes in _STORES.items():
        async with Model(answer(10, delay=0, pace=0)) as model, Http() as http, serving(model, http) as bot:
            first = await http.say(QUESTION)
            if changes is not None:
                await asyncio.to_thread(_copy_first_turn, bot.folder / "chatops.db", changes)
            for asked, thread in (("in that thread", first), ("in a new thread of its channel", None)):
                rows.append({"stored turns": stored, "asked": asked} | await _turns(bot, http, thread))
    return table("A turn, by the size of the store", rows)


async def tools():
    verbs = ["list", "restart", "scale", "describe", "roll_back"]
    things = ["deployment", "queue", "disk", "certificate"]
    rows = []
    for count in (0, 1000):
        source = "".join(_TOOL.format(verb=verbs[n % 5], thing=things[n % 4], number=n) for n in range(count))
        async with Model(answer(10, delay=0, pace=0)) as model, Http() as http:
            with team_folder() as folder:
                (folder / "many").mkdir()
                (folder / "many" / "many.py").write_text(
                    f"from typing import Literal\nfrom chatops import tool\n{source}"
                )
                async with started(SERVE, folder, model, CHATOPS_TOOLS_DIR="many", **http.environment()) as bot:
                    http.bot_url = bot.url
                    await bot.settled()
                    row = {"tools": count} | await _turns(bot, http, count=100)
                    offered = len(model.requests[-1].get("tools", ()))
                    rows.append(
                        row | {"offered": offered, "ready, s": bot.startup_seconds, "resident, MB": bot.resident_mb()}
                    )
    return table("A turn, by the number of tools", rows)


async def endurance():
    async def caller(numbers):
        for number in numbers:
            await http.say(QUESTION, channel=f"room{number % 100}")

    rows, done = [], 0
    async with Model(answer(10, delay=0, pace=0)) as model, Http() as http, serving(model, http) as bot:
        for total in (1000, 5000, 10_000, 15_000, 20_000):
            used = bot.cpu_ms()
            numbers = iter(range(done, total))
            await asyncio.gather(*(caller(numbers) for _ in range(20)))
            cpu = (bot.cpu_ms() - used) / (total - done)
            done = total
            rows.append({"turns so far": total, "resident, MB": bot.resident_mb(), "CPU per turn, ms": cpu})
    return table("20,000 turns, 20 at a time", rows)
