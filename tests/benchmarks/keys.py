"""From a key to its frame, in a large home: `python -m tests.benchmarks.keys FOLDER [NOTES]`.

The home is made in FOLDER at the first run, and used again at the next.
"""

import asyncio
import gc
import sys
import time
from pathlib import Path

from circle_tui.screens.app import CircleApp
from circle_tui.services import browse, changes, edits, importing, memory, proposals
from circle_tui.services.home import open_home
from tests.support import write_files

WAITING = 1000
PARAGRAPH = "## Sailing {n}\n\nThe ferry leaves the **north** pier when the tide allows it.\n\n"


async def fill(home, folder, notes):
    long = "".join(PARAGRAPH.format(n=n) for n in range(64_000))
    texts = {f"Many/n{n:06}.md": f"Note number {n}.\n" for n in range(notes)}
    await importing.import_paths(
        home, [write_files(folder / "notes", texts | {"Long/long.md": long})], into="/"
    )
    for n in range(WAITING):
        await proposals.propose(
            home, f"agent {n // 20}", await memory.write(home, f"m{n}", f"Text {n}.")
        )
        made = await changes.apply(home, await edits.new_note(home, f"/Rivals/{n}.md", "Base.\n"))
        await changes.apply(home, await edits.edit(home, made, "Ours.\n"))
        await changes.apply(home, await edits.keep_both(home, made, "Theirs.\n"))


async def measure(folder, notes):
    async with open_home(folder / "home") as home:
        if await browse.is_empty(home):
            await fill(home, folder, notes)
        app = CircleApp(home, demo=True)
        async with app.run_test(size=(120, 32)):
            await app.settled()
            for name, keys in {
                "down": "j",
                "to the end, a 5 MB note": "G",
                "to the start": "g",
                "reveal deep in a folder": f"knowledge read /Many/n{notes * 9 // 10:06}.md",
                "to the folder's end": "\x1bG",
                "up": "k",
                "open 5 MB": "knowledge read /Long/long.md",
                "to its end": "G",
                "open Review": "5",
                "down in Review": "j",
                "to Review's end": "G",
                "open Conflicts": "8",
                "down in Conflicts": "j",
                "to Conflicts' end": "G",
            }.items():
                wall, cpu = time.perf_counter(), time.process_time()
                if " " in keys:
                    app.action_do(keys)
                else:
                    for key in keys:
                        app.simulate_key("escape" if key == "\x1b" else key)
                await app.settled()
                app.screen._compositor.render_strips()
                wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
                print(f"{name:26}{1000 * wall:6.0f} ms{1000 * cpu:6.0f} ms of CPU")
                await asyncio.sleep(0.3)
            app.workers.cancel_all()


if __name__ == "__main__":
    gc.set_threshold(50_000)  # as `circle` does
    asyncio.run(measure(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 100_000))
