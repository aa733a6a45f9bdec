"""Real Circle processes, and a relay that can stop their traffic at a chosen request."""

import asyncio
import json
import resource
import sys
from contextlib import AsyncExitStack, suppress
from subprocess import PIPE


class Processes(AsyncExitStack):
    """Whatever it started is killed on leaving."""

    async def start(self, *words, room=None):
        """With `room`, no file can grow past that many bytes, as on a full disk."""
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "circle_tui", *map(str, words)),
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
        )
        self.push_async_callback(kill, process)
        if room:
            leave_room(process, room)
        return process

    async def sync(self, home, *words, **options):
        return await self.start("--home", home.path, "sync", "--json", *words, **options)


def leave_room(process, size=resource.RLIM_INFINITY):
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


async def kill(process):
    with suppress(ProcessLookupError):
        process.kill()
    await process.communicate()


async def result(process):
    output, errors = await process.communicate()
    assert not errors, errors.decode()
    return json.loads(output)


class Relay:
    """Passes bytes on to the Hub at `port`. `routes` are the requests that it has seen."""

    def __init__(self):
        self.port = None
        self.routes = []
        self.reached, self.released = asyncio.Event(), asyncio.Event()
        self._stop = None

    def stop_at(self, route, n=1):
        """That request gets to the Hub. Its reply, and all later ones, wait until `released`."""
        self.routes.clear()
        self._stop = route, n

    async def serve(self, from_client, to_client):
        with suppress(OSError):
            from_hub, to_hub = await asyncio.open_connection("127.0.0.1", self.port)
            await asyncio.gather(
                _pass_on(from_client, to_hub, self._request),
                _pass_on(from_hub, to_client, self._reply),
            )
        to_client.close()

    async def _request(self, data):
        if data.startswith((b"GET /", b"POST /")):
            route = data.split(b" ")[1].partition(b"?")[0].rpartition(b"/")[2].decode()
            self.routes.append(route)
            if (route, self.routes.count(route)) == self._stop:
                self.reached.set()

    async def _reply(self, data):
        if self.reached.is_set():
            await self.released.wait()


async def _pass_on(reader, writer, look):
    with suppress(OSError):
        while data := await reader.read(2**20):
            await look(data)
            writer.write(data)
    writer.close()
