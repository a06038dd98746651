"""The network between a replica and the tests' Postgres, which can be made to fail."""

import asyncio
from contextlib import suppress


class Relay:
    def __init__(self, postgres, database):
        self._port, self._database = postgres.port, database
        self.passing = asyncio.Event()
        """While it is clear, connections stay open and nothing gets through."""
        self.passing.set()
        self.breaks = None
        """The next COMMIT breaks its connection, "before" or "after" it reaches the server."""
        self._tasks = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.url = self._database.replace(f":{self._port}/", f":{self._server.sockets[0].getsockname()[1]}/")
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for task in self._tasks:
            task.cancel()

    async def _serve(self, from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._port)
        pumps = [asyncio.create_task(self._pump(from_client, to_server, to_client))]
        pumps.append(asyncio.create_task(self._pump(from_server, to_client)))
        self._tasks.update(pumps)

    async def _pump(self, reader, writer, client=None):
        try:
            with suppress(OSError):
                while (data := await reader.read(1 << 16)) and await self.passing.wait():
                    if client and self.breaks and b"COMMIT\0" in data:
                        writer.write(data if self.breaks == "after" else b"")
                        self.breaks = None
                        client.close()
                        return
                    writer.write(data)
        finally:
            writer.close()
