"""Several bot processes on one Postgres, between a simulated Slack and a simulated model."""

import asyncio
import itertools
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.fakes.server import free_port, until
from tests.fakes.slack import FakeSlack


class BalancedSlack(FakeSlack):
    """Each event goes to the next of `urls`, as through a load balancer. So a mention reaches two replicas."""

    def __init__(self, **options):
        super().__init__(**options)
        self.urls, self._turn = [], itertools.count()

    async def deliver(self, payload, retry=0):
        self.bot_url = self.urls[next(self._turn) % len(self.urls)] if self.urls else None
        return await super().deliver(payload, retry)


@dataclass
class Replica:
    process: asyncio.subprocess.Process
    url: str
    log: Path

    @property
    def ready(self):
        assert self.process.returncode is None, self.log.read_text()
        return any(line in self.log.read_text() for line in ("Serving slack", "Working for slack"))


class Cluster:
    def __init__(self, slack, model, database):
        self.slack, self.model, self.database, self.replicas = slack, model, database, []

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        for replica in self.replicas:
            if replica.process.returncode is None:
                replica.process.kill()
                await replica.process.wait()

    async def start(self, *commands, **variables):
        """Starts a process for each command ("serve", "worker" or "worker --port {port}"), all at once."""
        started = [await self.spawn(command, **variables) for command in commands]
        await until(lambda: all(replica.ready for replica in started), 90)
        self.slack.urls += [
            replica.url for replica, command in zip(started, commands, strict=True) if command == "serve"
        ]
        return started

    def take_out(self, replica):
        """It gets no more events."""
        self.slack.urls = [url for url in self.slack.urls if url != replica.url]

    async def kill(self, replica):
        self.take_out(replica)
        replica.process.kill()
        await replica.process.wait()

    async def crowd(self, count, within, channels):
        """That many people ask "job0", "job1" and so on, each in a new thread."""

        async def ask(number):
            await asyncio.sleep(within * number / count)
            return await self.slack.say(f"job{number}", user=f"u{number}", channel=f"c{number % channels}")

        return await asyncio.gather(*map(ask, range(count)))

    def said(self, sent):
        return "\n".join(shown.text for shown in self.slack.replies(sent))

    async def spawn(self, command, **variables):
        port, log = free_port(), Path(f"replica{len(self.replicas)}.log")
        arguments = command.format(port=port).split()
        environment = {**os.environ, **self.model.environment(), **self.slack.environment()}
        environment |= {"DATABASE_URL": self.database, "HOST": "127.0.0.1", "PORT": str(port), **variables}
        with log.open("wb") as file:
            process = await asyncio.create_subprocess_exec(
                sys.executable, "-m", "chatops", *arguments, stderr=file, env=environment
            )
        self.replicas.append(replica := Replica(process, f"http://127.0.0.1:{port}", log))
        return replica
