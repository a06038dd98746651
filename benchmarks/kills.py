"""Kills the bot at random moments, and counts what was lost: `python -m benchmarks.kills [KILLS [SEED]]`."""

import asyncio
import sys
import tempfile
from contextlib import chdir

from tests.fakes.kills import kill_repeatedly
from tests.fakes.model import FakeModel
from tests.fakes.slack import FakeSlack
from tests.fakes.team import Team


async def main(kills=200, seed=2):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        async with FakeModel() as model, FakeSlack(latency=0.08) as slack:
            team = Team(slack, model)
            try:
                counts = {"kills": kills} | await kill_repeatedly(team, kills, seed)
            finally:
                await team.stop()
    print("|", " | ".join(counts), "|\n" + "|---" * len(counts) + "|\n|", " | ".join(map(str, counts.values())), "|")


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
