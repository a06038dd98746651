"""Keeps the child process that serves a model, for all event loops of this process."""

import asyncio
import atexit
import json
import logging
import os
import secrets
import subprocess
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec

from ...core.errors import MissingExtra
from ...core.processes import python_command, start_server_process
from ..contract import ModelError

log = logging.getLogger(__name__)
KEY_VARIABLE = "EMBEDDED_MODEL_KEY"
_THREADS_SLEEP = {"OMP_WAIT_POLICY": "passive"}
"""Threads that spin while they wait for each other crawl when other work shares the cores."""


@dataclass(frozen=True)
class Serving:
    process: "subprocess.Popen[bytes]"
    key: str = field(repr=False)
    url: str
    name: str
    family: str | None
    """See `ModelFile.family`."""

    @property
    def headers(self) -> dict[str, str]:
        # llama.cpp closes a connection after a stream without saying so, and a request that took it up would fail.
        return {"Authorization": f"Bearer {self.key}", "Connection": "close"}

    async def has_stopped(self) -> bool:
        """Waits a moment, since the connections of a dying process break before it is gone."""
        with suppress(subprocess.TimeoutExpired):
            await asyncio.to_thread(self.process.wait, 1)
        return self.process.returncode is not None


class Server:
    def __init__(self, source: str | None, environment: Mapping[str, str]) -> None:
        self._source = source
        self._environment = environment
        self._lock = threading.Lock()
        self._started: Future[Serving] | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self.requests = 0
        atexit.register(self.stop)

    async def serving(self) -> Serving:
        """Starts the server if it is not running: the first time, or because it died."""
        with self._lock:
            if not (self._started and self._process and self._process.poll() is None):
                self._started = self._start()
            started = self._started
        return await asyncio.wrap_future(started)

    def stop(self) -> None:
        if self._process:
            with self._process as process:
                process.kill()

    def _start(self) -> Future[Serving]:
        if self._started and self._started.done() and not self._started.exception():
            log.warning("The embedded model had stopped. Starting it again.")
        self.stop()
        key = secrets.token_urlsafe()
        # It ends when its stdin closes, however we end. In a session of its own, our Ctrl-C does not reach it.
        process = self._process = start_server_process(
            python_command(f"{__package__}.child", self._source or ""),
            env={**_THREADS_SLEEP, **self._environment, **os.environ, KEY_VARIABLE: key},
        )
        started: Future[Serving] = Future()
        started.set_running_or_notify_cancel()  # so that one waiter's cancellation does not fail the others
        assert process.stdout
        reports = os.dup(process.stdout.fileno())  # `stop` closes the original
        # A daemon, or leaving the program would wait for the download.
        threading.Thread(target=_await_report, args=(process, reports, key, started), daemon=True).start()
        return started


def _await_report(process: "subprocess.Popen[bytes]", reports: int, key: str, started: Future[Serving]) -> None:
    """The child reports in lines of JSON: what to say should it fail from here on, and at last its address."""
    failure = "The embedded model stopped while it was being prepared."
    with os.fdopen(reports, "rb") as lines:
        for line in lines:
            report = json.loads(line)
            if "url" in report:
                started.set_result(Serving(process, key, **report))
                return
            failure = report["failure"]
    process.wait()
    started.set_exception(ModelError(failure))


_servers: dict[str | None, Server] = {}


def server_for(source: str | None, environment: Mapping[str, str]) -> Server:
    if source not in _servers:
        if not all(map(find_spec, ("xllamacpp", "gguf", "huggingface_hub", "onnxruntime", "platformdirs"))):
            raise MissingExtra(
                "With neither OPENAI_API_KEY nor OPENAI_BASE_URL set, the embedded model serves. It", "local"
            )
        _servers[source] = Server(source, environment)
    return _servers[source]
