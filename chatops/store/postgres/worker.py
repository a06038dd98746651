"""Fetches jobs while this replica has room, and runs their turns."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from sqlalchemy import Connection

from ..database import StoreError, TakenOver
from . import jobs
from .database import PostgresDatabase, fencing_check
from .fencing import Registration
from .jobs import TurnJob
from .membership import Membership

log = logging.getLogger(__name__)

_FETCH_LIMIT = 10
"""Jobs fetched at a time, so that a burst spreads over the replicas."""
_CANCEL_SECONDS = 3.5
"""How long cancelled turns get to clean up."""


class JobWorker:
    def __init__(
        self, database: PostgresDatabase, membership: Membership, run: Callable[[int], Awaitable[None]], in_flight: int
    ) -> None:
        self.waiting = 0
        """The jobs of this replica's platforms that no replica had fetched at the last look."""
        self._database = database
        self._membership = membership
        self._run = run
        self._in_flight = in_flight
        self._tasks: set[asyncio.Task[None]] = set()
        self._urgent_tasks: set[asyncio.Task[None]] = set()
        """Those of `_tasks` that do not count towards `in_flight`."""
        self._wake_up = asyncio.Event()
        self._stopping = False

    def wake(self) -> None:
        """Makes it look for jobs."""
        self._wake_up.set()

    async def work(self, platforms: Callable[[], list[str]]) -> None:
        """Runs the jobs of those platforms. After `stop_fetching`, it returns when the last has ended."""
        while not self._stopping:
            self._wake_up.clear()
            if registration := self._membership.registration:
                await self._fetch(registration, platforms())
            await self._wake_up.wait()
        if self._tasks:
            await asyncio.wait(self._tasks)

    def stop_fetching(self) -> None:
        self._stopping = True
        self.wake()

    async def cancel_jobs(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_CANCEL_SECONDS)

    async def _fetch(self, registration: Registration, platforms: list[str]) -> None:
        urgent_queues = [jobs.queue_name(platform, urgent=True) for platform in platforms]
        ordinary_queues = [jobs.queue_name(platform, urgent=False) for platform in platforms]
        try:
            counts = await self._database.read(jobs.count_waiting)
            urgent = sum(counts.get(queue, 0) for queue in urgent_queues)
            ordinary = sum(counts.get(queue, 0) for queue in ordinary_queues)
            self.waiting = urgent + ordinary
            # `stop` and refusals must get through a bot that is full.
            await self._start_jobs(registration, urgent_queues, wanted=urgent, urgent=True)
            room = self._in_flight - (len(self._tasks) - len(self._urgent_tasks))
            await self._start_jobs(registration, ordinary_queues, wanted=min(ordinary, room), urgent=False)
        except TakenOver:
            registration.dismissed = True
        except StoreError as error:
            log.warning("No turns were fetched. %s", error)

    async def _start_jobs(self, registration: Registration, queues: list[str], wanted: int, urgent: bool) -> None:
        if wanted <= 0:
            return
        limit = min(wanted, _FETCH_LIMIT)
        fetch = partial(jobs.fetch, worker_id=registration.worker_id, queues=queues, limit=limit)
        fetched = await self._database.write(fetch)
        self.waiting -= len(fetched)
        for job in fetched:
            task = asyncio.create_task(self._run_job(registration, job))
            task.add_done_callback(self._on_job_end)
            self._tasks.add(task)
            if urgent:
                self._urgent_tasks.add(task)
        if len(fetched) == _FETCH_LIMIT:  # There may be more.
            self.wake()

    async def _run_job(self, registration: Registration, job: TurnJob) -> None:
        finished = False

        def check(connection: Connection) -> None:
            if not finished:  # A task that the turn started inherits this check, and can outlive the job.
                registration.check(connection, job)

        fencing_check.set(check)
        with suppress(TakenOver):
            registration.running.add(job)
            try:
                await self._run_turn(job)
            finally:
                registration.running.remove(job)
            await self._database.write_with_retries(partial(jobs.finish, job=job))
            finished = True

    async def _run_turn(self, job: TurnJob) -> None:
        try:
            if job.may_be_stale and not await self._database.read(partial(jobs.is_current, job=job)):
                return
            await self._run(job.turn_id)
        except TakenOver:
            raise
        except Exception:
            log.exception("The turn stays unfinished until a replica starts.")

    def _on_job_end(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        self._urgent_tasks.discard(task)
        self.wake()  # There is room now, and the thread's next turn can start.
