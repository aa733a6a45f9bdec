"""The real Hub, and a network to it that misbehaves."""

import asyncio
import itertools
import sqlite3
import tempfile
import uuid
from collections import Counter
from contextlib import closing
from functools import cache
from pathlib import Path
from unittest.mock import patch

import httpx

from circle_tui.format.wire import Limits
from circle_tui.hub import schema, server
from circle_tui.hub.database import FILE_NAME, Database
from circle_tui.hub.settings import CAPABILITIES, PURGE_CONFIRMATION, Settings
from tests.simulation.machines import Clock

FAULTS = [
    *("dropped", "repeated", "repeated late", "lost reply", "corrupt request", "corrupt reply"),
    *("401", "429", "503", "expired session", "hub crash"),
]
# The owner's confirmation of a purge is a page for a browser, and is tested in one.
OURS = Settings(capabilities=CAPABILITIES - {PURGE_CONFIRMATION})
PLAIN = Settings(
    limits=Limits(batch_objects=8, page_items=5), requests_per_minute=120, capabilities=frozenset()
)


class Site:
    """One account on a Hub. Seeds share the database engine, for its compiled statements."""

    def __init__(self, settings):
        self.clock = Clock()
        self.folder, self._database, empty, self.token = _prepared()
        self._settings = settings
        self.restore(empty)

    def restart(self):
        with patch.object(server, "Database", lambda *where: self._database):
            self.hub = server.Hub(self.folder, settings=self._settings, clock=self.clock)
        self._transport = httpx.ASGITransport(self.hub.app)

    def backup(self):
        return _backup(self.folder)

    def restore(self, backup):
        with closing(sqlite3.connect(self.folder / FILE_NAME)) as live:
            backup.backup(live)
        self.restart()

    def heads(self):
        with self._database.reading() as connection:
            return {(row.item_id, row.id) for row in connection.execute(schema.heads.select())}

    async def answer(self, request):
        response = await self._transport.handle_async_request(request)
        await response.aread()
        return response


class Network:
    """Each request meets one of `faults` with the odds `rate`. `seen` counts what happened."""

    def __init__(self, site, chance, seen: Counter):
        self.faults, self.rate = [], 0
        self.routes = []
        self._site = site
        self._chance = chance
        self._seen = seen
        self._late = []

    def connect(self, process):
        async def send(request):
            await process.step()
            try:
                return await self._carry(request)
            finally:
                await process.step()

        return httpx.MockTransport(send)

    async def _carry(self, request):
        site, chance = self._site, self._chance
        self.routes.append(request.url.path.rpartition("/")[2])
        self._seen["requests"] += 1
        if self._late and chance.random() < 0.1:
            await site.answer(self._late.pop(0))
        if not (self.faults and chance.random() < self.rate):
            return await site.answer(request)
        fault = chance.choice(self.faults)
        self._seen[fault] += 1
        match fault:
            case "dropped":
                raise httpx.ConnectError(fault)
            case "401":
                return httpx.Response(401, json={"code": "SOURCE_UNAVAILABLE"})
            case "429" | "503":
                return httpx.Response(int(fault), headers=chance.choice([{}, {"Retry-After": "5"}]))
            case "repeated":
                await site.answer(request)
            case "repeated late":
                self._late.append(request)
                if chance.random() < 0.5:  # so it arrives only after its sender has given up
                    raise httpx.ReadTimeout(fault)
            case "expired session":
                site.clock.error += 2 * 86_400
            case "corrupt request":
                body = self._corrupt(request.content)
                request = httpx.Request(
                    request.method, request.url, headers=request.headers, content=body
                )
        response = await site.answer(request)
        match fault:
            case "hub crash":
                site.restart()
                raise httpx.RemoteProtocolError(fault)
            case "lost reply":
                await asyncio.sleep(chance.uniform(0, 5))
                raise httpx.ReadError(fault)
            case "corrupt reply":
                return httpx.Response(response.status_code, content=self._corrupt(response.content))
        return response

    def heal(self):
        self.faults = []
        self._late.clear()

    def _corrupt(self, data):
        changed = bytearray(data)
        if changed:
            changed[self._chance.randrange(len(data))] ^= 1 << self._chance.randrange(3)
        return bytes(changed)


def _backup(folder):
    copy = sqlite3.connect(":memory:")
    with closing(sqlite3.connect(folder / FILE_NAME)) as live:
        live.backup(copy)
    return copy


@cache
def scratch():
    """In memory where the system offers that. The cache keeps it until the process ends."""
    return tempfile.TemporaryDirectory(dir="/dev/shm" if Path("/dev/shm").is_dir() else None)


@cache
def _prepared():
    folder = Path(scratch().name) / "hub"
    # With ids of its own, or the first seed of a process would play another story than later.
    ids = (uuid.UUID(int=n, version=4) for n in itertools.count(1))
    with patch.object(uuid, "uuid4", ids.__next__), closing(server.Hub(folder)) as hub:
        token = hub.add_user("me")
    return folder, Database(folder), _backup(folder), token
