"""Waiting for a space to change, whichever process changes it.

While anyone waits, one thread asks the database about all their spaces in one query.
"""

import asyncio
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import sqlalchemy as sa

from circle_tui.hub.database import Database
from circle_tui.hub.schema import among, spaces
from circle_tui.hub.space import batches, state_version

POLL_SECONDS = 0.1

_STATES = spaces.select().where(among(spaces.c.id))


class _Waiter(NamedTuple):
    space: int
    version: str
    loop: asyncio.AbstractEventLoop
    woken: asyncio.Event


class Watcher:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._nudged = threading.Event()
        self._thread: threading.Thread | None = None
        self._dismissing = False
        self.waiters: set[_Waiter] = set()

    async def wait(self, space: int, version: str, seconds: float) -> None:
        """Return once the space is no longer at `version`, or the time is up."""
        waiter = _Waiter(space, version, asyncio.get_running_loop(), asyncio.Event())
        with self._lock:
            if self._dismissing:
                return
            self.waiters.add(waiter)
            if self._thread is None:
                self._thread = threading.Thread(target=self._watch, daemon=True)
                self._thread.start()
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(waiter.woken.wait(), seconds)
        finally:
            with self._lock:
                self.waiters.discard(waiter)

    def nudge(self) -> None:
        """Look now rather than at the next poll."""
        self._nudged.set()

    @contextmanager
    def dismissing(self) -> Iterator[None]:
        """Nobody waits during this block, so that a server can stop."""
        self._dismissing = True
        self._wake(self.waiters)
        try:
            yield
        finally:
            self._dismissing = False

    def close(self) -> None:
        with self.dismissing():
            self.nudge()
            if thread := self._thread:
                thread.join()

    def _watch(self) -> None:
        while True:
            self._nudged.wait(POLL_SECONDS)
            self._nudged.clear()
            with self._lock:
                waiters = list(self.waiters)
                if not waiters:
                    self._thread = None
                    return
            versions = self._versions({waiter.space for waiter in waiters})
            self._wake([w for w in waiters if versions.get(w.space) != w.version])

    def _versions(self, ids: set[int]) -> dict[int, str]:
        try:
            with self._database.reading() as connection:
                return {
                    row.id: state_version(row.epoch, row.mode, row.snapshot)
                    for batch in batches(ids)
                    for row in connection.execute(_STATES, {"keys": batch})
                }
        except sa.exc.SQLAlchemyError:
            return {}  # wakes everyone, and their own reads report the trouble

    def _wake(self, waiters: Iterable[_Waiter]) -> None:
        with self._lock:
            for waiter in self.waiters.intersection(waiters):
                self.waiters.remove(waiter)
                with suppress(RuntimeError):  # its loop has closed
                    waiter.loop.call_soon_threadsafe(waiter.woken.set)
