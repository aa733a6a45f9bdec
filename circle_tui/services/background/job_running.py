"""Running jobs, so that nothing is done twice.

A job is an async function that starts from its top at every attempt. What it has already asked of
an agent or of the person is answered from the record, so it soon stands where it stopped.
"""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib import import_module
from typing import Any, TypeVar

from circle_tui.checks.credentials.masking import masked
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services import failures, locks
from circle_tui.services.background.jobs import AGAIN
from circle_tui.services.home import Home
from circle_tui.store import jobs
from circle_tui.store.db import Db, StoreFailure
from circle_tui.store.jobs import Job

T = TypeVar("T")

ATTEMPTS = 5
FIRST_DELAY_SECONDS = 15
LOOK_SECONDS = 0.25
AT_ONCE = 4
# The module whose `work(run)` does each kind of job.
KINDS: dict[str, str] = {
    "group": "circle_tui.services.talking.group_running",
    "recap": "circle_tui.services.background.recap",
    "dream": "circle_tui.services.background.dream",
    "ruling": "circle_tui.services.background.ruling_drafts",
}


class _Stopped(BaseException):
    """The record no longer says running. It is no `Exception`, so that a job cannot swallow it."""


class Run:
    """One attempt at a job. A step's `name` is the same at every attempt."""

    def __init__(self, home: Home, job: Job) -> None:
        self.home = home
        self.job = job

    async def call(
        self,
        name: str,
        send: Callable[[], Awaitable[T]],
        *,
        writes: str = "",
        then: Callable[[Db, T], object] | None = None,
    ) -> T:
        """What `send` gave, which must be JSON. It is charged first, and one that raises is
        sent again at the next attempt. `then` runs once, in the transaction that records it.

        `writes` says who may change files in it: such a call is repeated only after a yes.
        """
        sends, outcome = await self.home.store.read(jobs.step, self.job.id, name)
        if outcome is not None:
            recorded: T = json.loads(outcome)
            return recorded
        if sends and writes:
            question = _(
                "{writer} was stopped while it could change files, and may have changed some. "
                "Let it try again?"
            ).format(writer=writes)
            # Charging changes this name, so a yes is spent before the call that it allows.
            if not await self.ask(f"{AGAIN}{name}:{sends}", question):
                await self._move("cancelled", _("The write was not tried again."))
                raise _Stopped
        await self.write(lambda db: jobs.charge(db, self.job.id, name))
        reply = await send()

        def record(db: Db) -> None:
            jobs.settle(db, self.job.id, name, reply)
            if then:
                then(db, reply)

        # Not fenced: what was paid for is kept, even if the job has stopped to ask meanwhile.
        await self.home.store.write(record)
        return reply

    async def once(self, name: str, work: Callable[[Db], T]) -> T:
        """What `work` gave the first time, which must be JSON. Nothing is charged."""

        def recorded(db: Db) -> T:
            if jobs.step(db, self.job.id, name)[1] is None:
                jobs.settle(db, self.job.id, name, work(db))
            outcome: T = json.loads(jobs.step(db, self.job.id, name)[1] or "")
            return outcome

        return await self.write(recorded)

    async def ask(self, name: str, question: str) -> Any:
        """The person's answer. Until there is one, the job stops here."""
        if outcome := (await self.home.store.read(jobs.step, self.job.id, name))[1]:
            return json.loads(outcome)
        await self._move("asking", question, asks=name)
        raise _Stopped

    async def finish(self, end: Callable[[Db], tuple[str, Any]]) -> None:
        """`end` stores what the job made, and gives a sentence about it and a JSON result."""

        def finished(db: Db) -> None:
            note, result = end(db)
            jobs.move(db, self.home.world.now(), self.job, "done", note, result=json.dumps(result))

        await self.write(finished)

    async def charged(self) -> int:
        return (await self.home.store.read(jobs.get, self.job.id)).calls

    async def write(self, work: Callable[[Db], T]) -> T:
        """A transaction that happens only while the job has not been cancelled."""

        def fenced(db: Db) -> list[T]:
            return [work(db)] if jobs.get(db, self.job.id).state == "running" else []

        if done := await self.home.store.write(fenced):
            return done[0]
        raise _Stopped

    async def _move(self, state: jobs.State, note: str = "", **columns: Any) -> None:
        now = self.home.world.now()
        await self.write(lambda db: jobs.move(db, now, self.job, state, masked(note), **columns))

    async def attempt(self) -> None:
        with suppress(_Stopped):
            try:
                await self._work()
            except asyncio.CancelledError:  # leaving the program is no failure
                with suppress(_Stopped):
                    await self._move("waiting", attempts=self.job.attempts - 1)
                raise
            except CircleError as error:
                await self._failed(str(error))
            except Exception as error:  # noqa: BLE001 - one job's fault must not stop the queue
                failures.record(self.home.path, "jobs", error)
                await self._failed(_("It failed unexpectedly. `circle doctor` has the cause."))

    async def _work(self) -> None:
        kind = await asyncio.to_thread(import_module, KINDS[self.job.kind])
        try:
            await kind.work(self)
        except BaseExceptionGroup as errors:  # from calls made side by side
            raise errors.exceptions[0] from None

    async def _failed(self, cause: str) -> None:
        if self.job.attempts >= ATTEMPTS:
            await self._move("failed", cause)
        else:
            delay = FIRST_DELAY_SECONDS * 4 ** (self.job.attempts - 1)
            await self._move("waiting", cause, due=self.home.world.now() + delay)


async def attempt(home: Home, id: int, *, early: bool = True) -> Job:
    """One attempt now, unless the job needs none or another process is at it.

    Unless `early`, the delay after a failure is respected.
    """
    # The system frees the lock when its process dies, which is how a crash is told from work.
    with locks.try_hold(home.path, f"job-{id}") as held:
        if held and (job := await home.store.write(_begin, home.world.now(), id, early)):
            working = asyncio.create_task(Run(home, job).attempt())
            try:
                while not (await asyncio.wait([working], timeout=LOOK_SECONDS))[0]:
                    if (await home.store.read(jobs.get, id)).state == "cancelled":
                        break
            finally:
                working.cancel()
                await asyncio.wait([working])
            if not working.cancelled():
                working.result()
    return await home.store.read(jobs.get, id)


async def follow(home: Home, id: int) -> Job:
    """Runs the job, or waits for the process that does, until it ends, asks or fails once."""
    while True:
        job = await attempt(home, id, early=False)
        if job.state not in ("waiting", "running") or job.due > home.world.now():
            return job
        await asyncio.sleep(LOOK_SECONDS)


async def serve(home: Home) -> None:
    """Runs whatever is due, until it is cancelled."""
    running: set[int] = set()

    async def run(id: int) -> None:
        with suppress(StoreFailure):  # the job stays as it was, and the faces report the store
            await attempt(home, id, early=False)
        running.remove(id)

    def free(id: int) -> bool:
        """Jobs that other processes run must not take up this one's places."""
        with locks.try_hold(home.path, f"job-{id}") as held:
            return held

    async with asyncio.TaskGroup() as group:
        while True:
            with suppress(StoreFailure):
                for id in await due(home):
                    if id not in running and len(running) < AT_ONCE and free(id):
                        running.add(id)
                        group.create_task(run(id))
            await home.world.sleep(LOOK_SECONDS)


async def due(home: Home) -> list[int]:
    sql = f"SELECT id FROM jobs WHERE {jobs.OPEN} AND state <> 'asking' AND due <= ? ORDER BY id"
    return await home.store.read(lambda db: db.column(sql, home.world.now()))


def _begin(db: Db, now: float, id: int, early: bool) -> Job | None:
    job = jobs.get(db, id)
    if job.state not in ("waiting", "running") or (job.due > now and not early):
        return None
    if job.attempts >= ATTEMPTS:
        jobs.move(db, now, job, "failed", _("Circle stopped during each of its attempts."))
        return None
    jobs.move(db, now, job, "running", attempts=job.attempts + 1)
    return jobs.get(db, id)
