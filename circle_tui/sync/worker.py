"""The background worker: syncs after each change here or on the Hub, until it is cancelled."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING, Any

from circle_tui.errors import CircleError
from circle_tui.store.db import Db, StoreFailure
from circle_tui.store.file import Store
from circle_tui.sync import lease, ledger
from circle_tui.sync.ledger import Binding, Halt
from circle_tui.sync.tokens import Tokens
from circle_tui.sync.world import World

if TYPE_CHECKING:
    from circle_tui.format.wire import State
    from circle_tui.sync.http import HubClient

LOOK_SECONDS = 0.15
MAX_DEBOUNCE_LOOKS = 20
POLL_SECONDS = 30
LONG_POLL_SECONDS = 50
MAX_BACKOFF_SECONDS = 120
STORE_RETRY_SECONDS = 5


class Worker:
    """`failure` is a fault of the store, such as a full disk, which the store cannot record.

    `beside` runs for as long as a Hub is bound.
    """

    def __init__(
        self,
        store: Store,
        tokens: Tokens,
        world: World,
        beside: Callable[[], Coroutine[Any, Any, None]],
    ) -> None:
        self._beside = beside
        self.failure: StoreFailure | None = None
        self._ours: lease.Transfer | None = None
        self._theirs: lease.Transfer | None = None
        self._store = store
        self._tokens = tokens
        self._world = world

    @property
    def transfer(self) -> lease.Transfer | None:
        """What is on its way for this home, whichever process carries it."""
        return self._ours or self._theirs

    async def run(self) -> None:
        while True:
            try:
                binding = await self._store.read(ledger.binding)
                # Disconnecting, from any process, cancels whatever request is under way.
                jobs = [self._serve(binding), self._beside()] if binding else []
                await _first(self._rebound(binding), *jobs)
            except StoreFailure as failure:
                self.failure = failure
                await self._world.sleep(STORE_RETRY_SECONDS)

    async def _rebound(self, binding: Binding | None) -> None:
        while await self._store.read(ledger.binding) == binding:
            self._theirs = binding and await self._store.read(lease.transfer, self._world.now())
            await self._world.sleep(2 * LOOK_SECONDS)

    async def _serve(self, binding: Binding) -> None:
        # Loaded off the event loop, and only when there is a Hub, so the app never waits for it.
        await asyncio.to_thread(__import__, "circle_tui.sync.cycle")
        from circle_tui.sync.cycle import Cycle, client_for

        failures = 0
        while True:
            try:
                hub = await client_for(self._store, self._tokens, binding, self._world)
                async with aclosing(hub):
                    while True:
                        cycle = Cycle(self._store, binding, hub, self._world, self._show)
                        state = await cycle.run()
                        failures, self.failure, self._ours, self._theirs = 0, None, None, None
                        await _first(self._changed_here(), self._changed_there(hub, state))
            except StoreFailure:
                raise
            except CircleError as error:
                failures, self.failure, self._ours = failures + 1, None, None
                await self._back_off(error, failures)
            finally:
                self._ours = None

    async def _back_off(self, error: CircleError, failures: int) -> None:
        if not isinstance(error, Halt):
            await self._world.sleep(POLL_SECONDS)
        elif error.needs_person:
            await self._problem_solved()
        else:
            ceiling = min(MAX_BACKOFF_SECONDS, 2 ** min(failures, 10))
            seconds = max(error.wait, self._world.chance.uniform(ceiling / 2, ceiling))
            await _first(self._pause(seconds), self._problem_solved())

    async def _pause(self, seconds: float) -> None:
        await self._world.sleep(seconds)

    async def _problem_solved(self) -> None:
        """As when the person has synced by hand."""
        while await self._store.read(Db.fact, "problem"):
            await self._world.sleep(2 * LOOK_SECONDS)

    async def _changed_here(self) -> None:
        """Returns once something waits and edits have paused, or have gone on for a while."""
        while not await self._store.read(ledger.has_work):
            await self._world.sleep(LOOK_SECONDS)
        for _look in range(MAX_DEBOUNCE_LOOKS):
            before = await self._store.read(Db.fact, "generation")
            await self._world.sleep(LOOK_SECONDS)
            if await self._store.read(Db.fact, "generation") == before:
                return

    async def _changed_there(self, hub: "HubClient", state: "State") -> None:
        if "state-wait" not in hub.capabilities:
            return await self._pause(POLL_SECONDS)
        with suppress(CircleError):  # the cycle that follows meets the same fault, and reports it
            after = state.state_version
            seen = await hub.call(type(state), "state", after=after, wait=LONG_POLL_SECONDS)
            if seen.state_version != after:
                return None
        return await self._pause(1)

    def _show(self, direction: str, done: int, known: int) -> None:
        self._ours = direction, done, known


async def _first(*waits: Coroutine[Any, Any, None]) -> None:
    """Until one of `waits` ends; the others are then cancelled."""
    tasks = [asyncio.create_task(wait) for wait in waits]
    try:
        done, _running = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
