"""What the simulators of Discord and Teams share: a clock, rate windows, and faults on the way to a handler."""

import asyncio
import re
import time
from collections import defaultdict, deque
from types import SimpleNamespace

from aiohttp import web

from .platform import Platform

CODE = re.compile(r"(```.*?```|(?<!\\)`[^`\n]+`)", re.DOTALL)


def outside_code(change, text):
    return "".join(part if index % 2 else change(part) for index, part in enumerate(CODE.split(text)))


def unescape(prose):
    return re.sub(r"\\([^\w\s]|_)", r"\1", prose)


class Refusal(Exception):
    def __init__(self, status, code, message="", wait=None):
        self.status, self.code, self.message, self.wait = status, code, message or str(code), wait


def require(condition, *refusal):
    if not condition:
        raise Refusal(*refusal)


class RestPlatform(Platform):
    """A subclass gives `text_of(body)`, `respond(call, result)` and `refuse(call, refusal)`."""

    def __init__(self, latency=0.0, limits=True):
        self.latency, self.limits = latency, limits
        self.down = False  # answers 503 to everything
        self.revoked = False
        self.no_look_ups = None  # the status that they all get, as behind a narrow proxy
        self.refused, self.pings, self.calls = [], [], []
        self._ahead, self._faults, self._windows = 0, [], defaultdict(deque)

    def clock(self):
        return time.time() + self._ahead

    def advance(self, seconds):
        """Moves the platform's clock, and not the bot's."""
        self._ahead += seconds

    def fail(self, write, *, status=None, retry_after=None, hang=None, drop=False, when=None, times=1):
        fault = SimpleNamespace(write=write, status=status, retry_after=retry_after, hang=hang, drop=drop, when=when)
        self._faults += [fault] * times

    def revoke(self):
        self.revoked = True

    def spend(self, *limits):
        """Counts a request against each (key, count, seconds). Returns what is left of the first, and for how long."""
        now, wait = self.clock(), 0
        for key, count, seconds in limits:
            window = self._windows[key, seconds]
            while window and window[0] <= now - seconds:
                window.popleft()
            if self.limits and len(window) >= count:
                wait = max(wait, window[0] + seconds - now)
        require(not wait, 429, "rate limited", "", wait)
        for key, _, seconds in limits:
            self._windows[key, seconds].append(now)
        key, count, seconds = limits[0]
        return max(count - len(self._windows[key, seconds]), 0), self._windows[key, seconds][0] + seconds - now

    def route(self, method, path, handler, write=None):
        """`handler(call, **path_values)` is a plain function. `write` is "post" or "edit", or tells from the call."""

        async def serve(request):
            call = SimpleNamespace(method=method, path=request.path, request=request, body={}, files={}, headers={})
            await self.read_body(request, call)
            self.calls.append(call)
            # A request that has arrived takes effect, even if its sender hangs up.
            return await asyncio.shield(self._answer(call, handler, write, request.transport))

        return web.route(method, path, serve)

    async def read_body(self, request, call):
        call.body = await request.json() if request.content_type == "application/json" else dict(await request.post())

    async def _answer(self, call, handler, write, transport):
        write = write(call) if callable(write) else write
        matching = (f for f in self._faults if f.write == write and (not f.when or f.when(self.text_of(call.body))))
        if fault := next(matching, None):
            self._faults.remove(fault)
        await asyncio.sleep(self.latency / 2 + ((fault and fault.hang) or 0))
        if status := 503 if self.down else fault and (fault.status or (fault.retry_after and 429)):
            headers = {"Retry-After": str(fault.retry_after)} if fault and fault.retry_after else {}
            response = web.Response(status=status, text="Try again later", headers=headers)
        elif self.no_look_ups and call.method == "GET" and not call.path.endswith(("@me", "/openid", "/keys")):
            response = web.Response(status=self.no_look_ups, text="No such route")
        else:
            try:
                response = self.respond(call, handler(call, **call.request.match_info))
            except Refusal as refusal:
                if call.method != "GET":
                    self.refused.append((write or f"{call.method} {call.path}", refusal.message))
                response = self.refuse(call, refusal)
        await asyncio.sleep(self.latency / 2)
        if fault and fault.drop and transport:
            transport.abort()
        return response
