"""Runs a bot as a process of its own, in a fresh folder, with everything that it could call on loopback."""

import asyncio
import os
import shutil
import sys
import tempfile
import time
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

import psutil

from tests.fakes.server import free_port

ROOT = Path(__file__).resolve().parents[1]
CHATOPS = shutil.which("chatops", path=Path(sys.executable).parent)
SERVE = (CHATOPS, "serve")
WATCHED = (sys.executable, "-P", str(ROOT / "benchmarks" / "watched.py"), "serve")
_TOOL_URLS = (
    "ALERTMANAGER_URL",
    "HACKER_NEWS_URL",
    "LOKI_URL",
    "OPEN_METEO_GEOCODING_URL",
    "OPEN_METEO_URL",
    "PROMETHEUS_URL",
)
_SETTLING_SECONDS = 4


@contextmanager
def team_folder():
    """The starter tools and the sample runbooks."""
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
        for name in ("tools", "knowledge"):
            shutil.copytree(ROOT / name, Path(scratch, name))
        yield Path(scratch)


def environment(folder, model, **variables):
    """None of the developer's settings, keys or proxies, and no embedding model unless HF_HUB_CACHE is given."""
    own = {"PATH": os.environ["PATH"], "HOME": str(folder), "HF_HUB_OFFLINE": "1"}
    return own | dict.fromkeys(_TOOL_URLS, model.url) | model.environment() | variables


async def finished(command, folder, variables):
    """Runs a command to its end, and gives its output."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *command, cwd=folder, env=variables, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe
    )
    out, err = await process.communicate()
    if process.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{err.decode()[-2000:]}")
    return out.decode()


class BotProcess:
    def __init__(self, pid, url, folder, startup_seconds):
        self.pid = pid
        self.url = url
        self.folder = folder
        self.startup_seconds = startup_seconds
        self._process = psutil.Process(pid)

    def cpu_ms(self):
        return cpu_ms_of(self._process)

    def resident_mb(self):
        return _with_children(self._process, lambda member: member.memory_info().rss) / 2**20

    async def settled(self):
        """Waits out what a start leaves to the background, such as indexing."""
        await asyncio.sleep(_SETTLING_SECONDS)
        for _ in range(200):
            used = self.cpu_ms()
            await asyncio.sleep(0.3)
            if self.cpu_ms() - used < 30 and not self._process.children():
                return


def cpu_ms_of(process):
    """So far, with that of its children, living or ended."""
    return 1000 * _with_children(process, lambda member: sum(member.cpu_times()[:4]))


def _with_children(process, measure):
    total = measure(process)
    for child in process.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += measure(child)
    return total


@asynccontextmanager
async def started(command, folder, model, **variables):
    """Gives the bot as soon as it takes connections."""
    port = free_port()
    log = folder / "bot.log"
    variables = environment(folder, model, HOST="127.0.0.1", PORT=str(port), **variables)
    began = time.monotonic()
    with log.open("wb") as file:
        process = await asyncio.create_subprocess_exec(*command, cwd=folder, env=variables, stdout=file, stderr=file)
    try:
        async with asyncio.timeout(120):
            while not await _listens(port):
                if process.returncode is not None:
                    raise SystemExit(f"{' '.join(map(str, command))} did not start:\n{log.read_text()[-2000:]}")
                await asyncio.sleep(0.01)
        yield BotProcess(process.pid, f"http://127.0.0.1:{port}", folder, time.monotonic() - began)
        if process.returncode is not None:
            raise SystemExit(f"{' '.join(map(str, command))} ended early:\n{log.read_text()[-2000:]}")
        if errors := [line for line in log.read_text().splitlines() if " ERROR chatops" in line]:
            print(f"**The next table is suspect:** chatops logged {len(errors)} errors: `…{errors[0][-200:]}`\n")
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


@asynccontextmanager
async def serving(model, platform, command=SERVE, **variables):
    """A settled bot, connected to the platform."""
    with team_folder() as folder:
        async with started(command, folder, model, **platform.environment(), **variables) as bot:
            platform.bot_url = bot.url
            await platform.connected()
            await bot.settled()
            yield bot


async def _listens(port):
    with suppress(OSError):
        _, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.close()
        return True
    return False
