"""Syncing with a Hub, and saying truthfully how things stand.

The HTTP client is imported only by what uses it, so that asking for the status stays quick.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, suppress
from importlib import import_module
from typing import NamedTuple

from circle_tui.errors import CircleError
from circle_tui.i18n import _, ngettext
from circle_tui.services.home import Home, reads
from circle_tui.store import activity, items
from circle_tui.store.activity import Activity as Activity
from circle_tui.store.db import Db
from circle_tui.store.items import Item
from circle_tui.sync import ledger
from circle_tui.sync.worker import Worker as Worker

WATCH_SECONDS = 0.25
FIRST_INBOX_SECONDS = 3  # the first sync goes ahead
INBOX_SECONDS = 60


class Status(NamedTuple):
    """`state`: unbound, synced, pending, offline, login_required, conflicts, local_only, paused.

    `problem` and `next` explain a state that is not going well.
    """

    state: str
    url: str | None
    device: str | None
    pending: int
    conflicts: int
    set_aside: int
    last_synced: float | None
    problem: str
    next: str

    @property
    def label(self) -> str:
        conflicts = ngettext("{n:,} conflict", "{n:,} conflicts", self.conflicts)
        return {
            "unbound": _("Not connected"),
            "synced": _("Synced"),
            "pending": _("Waiting to sync"),
            "offline": _("Offline"),
            "login_required": _("Sign in again"),
            "conflicts": conflicts.format(n=self.conflicts),
            "local_only": _("Local only"),
            "paused": _("Sync paused"),
        }[self.state]


class SetAside(NamedTuple):
    """`item` is None for one that exists only on the Hub."""

    item: Item | None
    reason: str


class Details(NamedTuple):
    waiting: list[Item]
    set_aside: list[SetAside]
    recent: list[Activity]


class Outcome(NamedTuple):
    """`notices` are repairs that the person should know of."""

    status: Status
    sent: int
    received: int
    notices: list[str]


@reads
def status(db: Db) -> Status:
    """From the store alone: it asks the Hub nothing."""
    binding = ledger.binding(db)
    pending = db.value("SELECT count(*) FROM heads WHERE pending") if binding else 0
    set_aside = db.value("SELECT count(*) FROM set_aside") if binding else 0
    conflicts = db.value(f"SELECT count(*) FROM items i WHERE {items.TO_SETTLE}")
    state, problem, next = db.fact("problem") or ("", "", "")
    if not binding:
        state = "unbound"
    elif not state:
        unconfirmed = pending or set_aside or ledger.owes_sync(db) or not db.fact("last_synced")
        state = "conflicts" if conflicts else "pending" if unconfirmed else "synced"
    url, device = (binding.url, binding.device) if binding else (None, None)
    last_synced = db.fact("last_synced")
    return Status(state, url, device, pending, conflicts, set_aside, last_synced, problem, next)


async def status_with(home: Home, worker: Worker) -> Status:
    """The status, or why `worker` cannot even record one."""
    stored, failure = await status(home), worker.failure
    if failure and stored.url:
        return stored._replace(state="paused", problem=failure.message, next=failure.next)
    return stored


@reads
def details(db: Db, limit: int = 50) -> Details:
    if not ledger.binding(db):
        return Details([], [], activity.latest(db, limit, jobs=False))
    waiting = items.select(db, f"i.id IN (SELECT item FROM {ledger.READY} LIMIT ?)", limit)
    refused = db.run("SELECT item, reason FROM set_aside LIMIT ?", limit).fetchall()
    return Details(
        sorted(waiting, key=lambda item: item.path),
        [SetAside(items.by_id(db, item), reason) for item, reason in refused],
        activity.latest(db, limit, jobs=False),
    )


async def sync(
    home: Home, progress: Callable[[str, int, int], None] = lambda direction, done, known: None
) -> Outcome:
    """Sync until settled. When that cannot be done, the outcome's status says why."""
    from circle_tui.sync.cycle import Cycle, client_for

    before = await home.store.read(activity.latest, 1)
    sent = received = 0
    while binding := await home.store.read(ledger.binding):
        try:
            async with aclosing(
                await client_for(home.store, home.tokens, binding, home.world)
            ) as hub:
                cycle = Cycle(home.store, binding, hub, home.world, progress)
                await cycle.run(retry_refused=True)
        except ledger.Halt:
            break
        sent, received = sent + cycle.sent, received + cycle.received
        if not await home.store.read(ledger.has_work):
            break
    since = await home.store.read(_since, before)
    return Outcome(
        await status(home), sent, received, [a.text for a in since if a.topic == "repair"]
    )


async def watch(home: Home) -> AsyncIterator[tuple[Status, list[Activity]]]:
    """Run the worker, and yield each new status with what was done since the last one."""
    syncer = worker(home)
    working = asyncio.create_task(syncer.run())
    shown, seen = None, await home.store.read(activity.latest, 1)
    try:
        while not working.done():
            now, news = await status_with(home, syncer), await home.store.read(_since, seen)
            if news or now._replace(last_synced=None) != shown:
                shown, seen = now._replace(last_synced=None), news or seen
                yield now, news[::-1]
            await asyncio.wait([working], timeout=WATCH_SECONDS)
        working.result()
    finally:
        working.cancel()
        await asyncio.wait([working])


def _since(db: Db, seen: list[Activity]) -> list[Activity]:
    """Newest first, as `seen` is."""
    return [a for a in activity.latest(db, 50, jobs=False) if not seen or a.n > seen[0].n]


def worker(home: Home) -> Worker:
    """Run its `run()` as a task for as long as the home is open."""
    return Worker(home.store, home.tokens, home.world, lambda: _fetch_inbox(home))


async def _fetch_inbox(home: Home) -> None:
    """Beside the cycle, so that a sync stays one request when there is nothing to do."""
    await asyncio.sleep(FIRST_INBOX_SECONDS)
    inbox = await asyncio.to_thread(import_module, "circle_tui.services.remote.inbox")
    while True:
        with suppress(CircleError):  # the status says what is wrong, and the Hub keeps the messages
            if (await status(home)).state != "login_required":
                await inbox.fetch(home)
        await asyncio.sleep(INBOX_SECONDS)
