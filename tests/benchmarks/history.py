"""Whether a long history slows sync down, and how soon an edit reaches another open home."""

import asyncio
import statistics
import time
from contextlib import closing

from circle_tui.hub.server import Hub
from circle_tui.services.home import open_home
from circle_tui.services.remote import signin, sync
from tests.benchmarks.speed import _limit, _row
from tests.support import edit, note, text_of
from tests.sync.processes import Processes

SYNCS = 5000
COMPARED = 100
EDITS = 30


async def table(work):
    yield "| Path | Circle | Against | Ratio | Target | |\n|---|---|---|---|---|---|"
    async with Processes() as processes:
        old, watching = await _homes(processes, work / "old", 2)
        [new] = await _homes(processes, work / "new", 1)
        p95 = await _arrival(old, watching)
        yield _limit("An edit reaches another open home, p95", p95, "ms", 1000)
        for n in range(SYNCS):
            await _sync_edit(old, n)
        # In turns with a new home and Hub, so that a busy moment slows both alike.
        turns = [[await _sync_edit(home, -1 - n) for home in (old, new)] for n in range(COMPARED)]
        late, early = map(statistics.median, zip(*turns, strict=True))
        cells = f"{late:.0f} ms", f"its first syncs {early:.0f} ms", f"{late / early:.2f}"
        yield _row(f"Sync a note that was synced {SYNCS:,} times", *cells, late / early, 1.2)


async def _homes(processes, work, count):
    """Homes that share a note, on a Hub process of their own."""
    with closing(Hub(work / "hub")) as hub:
        token = hub.add_user("me")
    server = await processes.start("hub", "serve", "--data", work / "hub", "--port", 0)
    url, homes = (await server.stdout.readline()).decode().strip(), []
    for n in range(count):
        homes.append(home := await processes.enter_async_context(open_home(work / str(n))))
        home.tokens.throw_away = True
        await signin.connect(home, await signin.probe(home, url, token))
        if not n:
            await note(home, "/n.md")
        await sync.sync(home)
    return homes


async def _sync_edit(home, n):
    await edit(home, "/n.md", f"version {n}")
    began = time.perf_counter()
    assert (await sync.sync(home)).sent == 1
    return 1000 * (time.perf_counter() - began)


async def _arrival(here, there):
    """Milliseconds from saving to showing, with a worker running on each side."""
    times = []
    async with asyncio.TaskGroup() as group:
        workers = [group.create_task(sync.worker(home).run()) for home in (here, there)]
        for n in range(EDITS):
            await asyncio.sleep(0.5)
            await edit(here, "/n.md", f"edit {n}")
            began = time.perf_counter()
            while await text_of(there, "/n.md") != f"edit {n}":
                await asyncio.sleep(0.01)
            times.append(1000 * (time.perf_counter() - began))
        for worker in workers:
            worker.cancel()
    return statistics.quantiles(times, n=20, method="inclusive")[-1]
