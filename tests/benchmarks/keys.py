"""From a key to its frame, with the app in this process and no terminal."""

import asyncio
import gc
import statistics
import subprocess
import time

from textual import events

from circle_tui.screens.app import CircleApp
from circle_tui.services.home import open_home
from circle_tui.services.remote import sync
from circle_tui.services.transfer import importing
from tests.benchmarks import corpora, homes
from tests.benchmarks.homes import FERRY

ARRIVING = 2000
PATIENCE = 60

# The feature, the keys that lead up to it, the key that is timed, and what its frame must show.
# A timed word is pasted, so that one event brings all of its results.
STEPS = [
    ("Read a note", ["/knowledge read /ferry.md"], "enter", FERRY),
    ("Add an entry", ["escape", "a", "Ferries float", "ctrl+s"], "y", "Ferries float"),
    ("Read the most linked note", ["/knowledge read /Inbox/n1.md"], "enter", "n1.md"),
    ("List the huge folder", ["escape"], "G", "999.md"),
    ("Delete", ["d"], "y", "in the trash"),
    ("Undo", ["U"], "y", "Undone"),
    ("Deep history", ["/knowledge read /deep.md", "enter"], "h", "Edited"),
    ("Search, rare word", ["escape", "escape", "s"], "Zanzibar", "1 of 1 "),
    ("Search, common word", ["ctrl+u"], "flow", "1 of 6"),
    ("Search, Chinese", ["ctrl+u"], "中国", "1 of 6"),
    ("Find", ["escape", "escape", "ctrl+f"], "Zanzibar", "pier for"),
    ("Memory", ["escape"], "2", "Habit 0"),
    ("Workflows", [], "3", "Skills"),
    ("Sessions", [], "4", "agent"),
    ("Search sessions", ["s"], "painting", "1 of"),
    ("Review", ["escape", "escape"], "5", "Wish 1"),
    ("Status", [], "6", "127.0.0.1"),
    ("Conflicts", [], "8", "To settle"),
    ("Settle a conflict", ["a"], "y", "Saved"),
    ("Activity", ["/activity"], "enter", "▁"),
    ("Health", [], "7", "Keywords"),
]
NAMED = {"enter", "escape", "ctrl+f", "ctrl+s", "ctrl+u"}


def app(site):
    gc.set_threshold(50_000)  # as `circle` does
    return asyncio.run(_measure(site))


async def _measure(site):
    async with open_home(site.user / "home") as home:
        home.tokens.throw_away = True
        app = CircleApp(home, demo=True)
        async with app.run_test(size=(120, 32)):
            await _press(app, "1", "Recent")
            found = await _p95(app, "at rest", lambda n: n < 60)
            found += await _under_load(app, site)
            for feature, before, key, expect in STEPS:
                for text in before:
                    for each in [text] if text in NAMED else text:
                        _send(app, each)
                await app.settled()
                await asyncio.sleep(0.5)  # for what those keys left running
                found.append((feature, (await _press(app, key, expect))[1]))
            app.workers.cancel_all()
    return found


async def _under_load(app, site):
    def arriving(name):
        notes = homes.Prose(site.retrieval, seed=name).notes(ARRIVING)
        return corpora.write(site.user / name, notes).folder

    await importing.import_paths(app.home, [arriving("first")])
    await app.catch_up()
    syncing = asyncio.create_task(sync.sync(app.home))
    during_sync = await _p95(app, "during a sync", lambda _n: not syncing.done())
    assert not (await sync.status(app.home)).pending
    with site.start("import", arriving("second"), stdout=subprocess.PIPE, text=True) as importer:
        during_import = await _p95(app, "during an import", lambda _n: importer.poll() is None)
        assert f"{ARRIVING:,} added" in importer.stdout.read()
    await sync.sync(app.home)
    return during_sync + during_import


async def _p95(app, when, goes_on):
    """Down and up a list. The CPU time includes what other threads did meanwhile."""
    times = []
    while goes_on(n := len(times)):
        times.append(await _press(app, "jk"[n // 10 % 2], ""))
        await asyncio.sleep(0.05)
    return [
        (f"A key {when}, p95, {clock}", statistics.quantiles(each, n=20, method="inclusive")[-1])
        for clock, each in zip(["clock", "CPU"], zip(*times, strict=True), strict=True)
    ]


async def _press(app, key, expect):
    """Milliseconds by the clock, and of CPU, without the time that checking the frame takes."""
    before, checking = _frame(app), 0
    began, cpu = time.perf_counter(), time.process_time()
    _send(app, key)
    while True:
        await app.settled()
        app.call_after_refresh((drawn := asyncio.Event()).set)
        await drawn.wait()
        wall, spent = time.perf_counter() - began, time.process_time() - cpu - checking
        checking -= time.thread_time()
        frame = _frame(app)
        text = "\n".join(strip.text for strip in frame)
        checking += time.thread_time()
        if frame != before and expect in text:
            return 1000 * wall, 1000 * spent
        assert wall < PATIENCE, f"{key} led to:\n{text}"
        await asyncio.sleep(wall / 10)


def _send(app, key):
    if len(key) == 1:
        app.post_message(events.Key({"/": "slash", " ": "space"}.get(key, key), key))
    else:
        app.post_message(events.Key(key, None) if key in NAMED else events.Paste(key))


def _frame(app):
    return app.screen._compositor.render_strips()
