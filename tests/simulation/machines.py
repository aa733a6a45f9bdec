"""Virtual time, and devices whose processes can crash or freeze between any two steps.

Nothing here runs on a second thread or waits for a real clock, so a seed always plays out alike.
"""

import asyncio
import random
import selectors
import sqlite3
from functools import cache

from circle_tui.services.home import Home
from circle_tui.store import file, index
from circle_tui.store.changes import plant_root
from circle_tui.store.db import Db
from circle_tui.store.schema import MIGRATIONS
from circle_tui.sync.world import World

START = 1_800_000_000
# A waiting process looks less often than a real one would, which keeps a seed cheap.
SHORTEST_SLEEP = 2


class Loop(asyncio.SelectorEventLoop):
    """Jumps to its next timer instead of waiting for it."""

    def __init__(self):
        self.now = 0.0
        super().__init__(_Skipping(self))

    def time(self):
        return self.now

    def run_in_executor(self, executor, work, *args):
        done = self.create_future()
        try:
            done.set_result(work(*args))
        except Exception as error:  # noqa: BLE001 (the future raises it again)
            done.set_exception(error)
        return done


class _Skipping(selectors.SelectSelector):
    def __init__(self, loop):
        super().__init__()
        self._loop = loop

    def select(self, timeout=None):
        assert timeout is not None, "every task waits for another"
        self._loop.now += timeout
        return []


class Clock:
    """The true time, plus an error that a fault may change."""

    def __init__(self):
        self.error = 0

    def __call__(self):
        return START + asyncio.get_running_loop().time() + self.error


class Crash(Exception):
    """Raised by every step of a process that has died, so that it cleans nothing up."""


class Device:
    """A home's database, in memory. `image` makes it a copy of another."""

    def __init__(self, path, image=None):
        self.path = path
        self.clock = Clock()
        self.connection = sqlite3.connect(":memory:", isolation_level=None)
        self.connection.deserialize(image or _empty_store())
        if not image:
            file._transact(self.connection, "BEGIN", plant_root)

    @property
    def db(self):
        return Db(self.connection)


class Process(file.Store):
    """One process on a device. Each transaction and each half of a request is a step.

    `mishap` is called before each step, and may kill or freeze the process.
    """

    def __init__(self, device, chance, connect, mishap=None):
        self.device = device
        self.dead = False
        self.frozen_until = 0
        self._chance = chance
        self._mishap = mishap
        self.home = Home(device.path)
        self.home.store = self
        self.home.tokens.throw_away = True
        own = random.Random(chance.random())
        self.home.world = World(device.clock, _sleep, own, connect(self))

    async def step(self):
        if self._mishap and not self.dead:
            self._mishap(self)
        if self._chance.random() < 0.3:
            await asyncio.sleep(self._chance.expovariate(20))
        if (left := self.frozen_until - asyncio.get_running_loop().time()) > 0:
            await asyncio.sleep(left)
        if self.dead:
            raise Crash

    async def _run(self, mode, begin, work):
        await self.step()
        return file._transact(self.device.connection, begin, work)


async def _sleep(seconds):
    await asyncio.sleep(max(seconds, SHORTEST_SLEEP))


@cache
def _empty_store():
    connection = sqlite3.connect(":memory:", isolation_level=None)
    for migration in MIGRATIONS:
        for statement in migration:
            connection.execute(statement)
    index.rebuild(Db(connection))
    return connection.serialize()
