"""The lease: of all the processes that share a home, one at a time advances sync."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, Concatenate, ParamSpec, TypeVar

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.store.db import Db, StoreFailure
from circle_tui.store.file import Store
from circle_tui.sync.world import World

P = ParamSpec("P")
T = TypeVar("T")
# `receiving` or `sending`, and the objects done and known so far.
Transfer = tuple[str, int, int]

HEARTBEAT_SECONDS = 5
EXPIRY_SECONDS = 30
RETRY_SECONDS = 0.1


class LeaseLost(CircleError):
    def __init__(self) -> None:
        super().__init__("lease_lost", _("Another process took over this sync."), _("Sync again."))


class Lease:
    """`transfer` goes out with each renewal, for the other processes to show."""

    def __init__(self, store: Store, world: World) -> None:
        self.transfer: Transfer | None = None
        self._store = store
        self._world = world
        self._me = {"id": world.new_id(), "host": socket.gethostname(), "pid": os.getpid()}

    async def read(self, work: Callable[Concatenate[Db, P], T], /, *a: P.args, **k: P.kwargs) -> T:
        """Fenced too, since whoever took over may have cleared away what we had fetched."""

        def fenced(db: Db) -> T:
            self._check(db)
            return work(db, *a, **k)

        return await self._store.read(fenced)

    async def write(self, work: Callable[Concatenate[Db, P], T], /, *a: P.args, **k: P.kwargs) -> T:
        """A transaction that happens only if the lease is still ours."""

        def fenced(db: Db) -> T:
            self._check(db)
            result = work(db, *a, **k)
            self._renew(db)  # the heartbeat cannot get in during a long transaction
            return result

        return await self._store.write(fenced)

    @asynccontextmanager
    async def held(self) -> AsyncIterator[bool]:
        """Waits until the holder finishes or dies, and yields whether there was one."""
        heartbeat, waited = asyncio.create_task(self._beat()), False
        try:
            while not await self._store.write(self._take):
                waited = True
                await self._world.sleep(RETRY_SECONDS)
            yield waited
        finally:
            heartbeat.cancel()
            self.transfer = None
            await self._store.write(self._put_if_ours, None)

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            with suppress(StoreFailure):  # the sync itself meets the same fault, and reports it
                await self._store.write(self._renew)

    def _renew(self, db: Db) -> None:
        self._put_if_ours(db, self._renewed())

    def _check(self, db: Db) -> None:
        if not self._is_ours(db):
            raise LeaseLost

    def _renewed(self) -> dict[str, Any]:
        return {**self._me, "at": self._world.now(), "transfer": self.transfer}

    def _take(self, db: Db) -> bool:
        if is_held(db, self._world.now()):
            return False
        db.set_fact("lease", self._renewed())
        return True

    def _is_ours(self, db: Db) -> bool:
        return bool((db.fact("lease") or {}).get("id") == self._me["id"])

    def _put_if_ours(self, db: Db, lease: dict[str, Any] | None) -> None:
        if self._is_ours(db):
            db.set_fact("lease", lease)


def transfer(db: Db, now: float) -> Transfer | None:
    """How far the process that is syncing has come."""
    told = is_held(db, now) and db.fact("lease")["transfer"]
    return (told[0], told[1], told[2]) if told else None


def is_held(db: Db, now: float) -> bool:
    """A wrong "no" is harmless, since the old holder's next transaction is refused."""
    lease = db.fact("lease")
    # A heartbeat from the future means that a clock was reset, and must not block for ever.
    if not lease or abs(now - lease["at"]) > EXPIRY_SECONDS:
        return False
    if os.name == "posix" and lease["host"] == socket.gethostname():
        try:
            os.kill(lease["pid"], 0)
        except OSError:
            return False
    return True
