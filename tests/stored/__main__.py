"""`python -m tests.stored NAME` freezes a small home and its Hub as today's code stores them."""

import asyncio
import gzip
import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import httpx

from circle_tui.hub.server import Hub
from circle_tui.services import demo, demo_work, settings
from circle_tui.services.home import open_home
from circle_tui.services.remote import acts, sharing, sync
from circle_tui.services.skills import packs
from circle_tui.services.upkeep import erasing
from tests.stored.contents import FROZEN, contents, records
from tests.support import HUB_URL, delete, note


async def fill(home, other, hub):
    for machine in (home, other):
        machine.world = machine.world._replace(transport=httpx.ASGITransport(hub.app))
    await demo.stage(home, other, HUB_URL, hub.add_user("demo"))
    await delete(home, "/Team/Code review.md")
    await demo_work.furnish(home)  # marks, uses, packs, a run, sessions and a job
    await sync.sync(home)
    settings.change(home.path, "catalog_tokens", 1200)
    await note(home, "/Mistake.md", "This was never meant to be saved.\n")
    await erasing.here(home, await erasing.plan(home, ref="/Mistake.md"))
    await packs.publish(home, "meeting-actions", team=True)
    await acts.perform(home, await sharing.share(home, "/memory/Commits"))
    await note(home, "/Unsent.md", b"\xef\xbb\xbfNot on the Hub yet.\r\n")
    # Where the notes came from on this machine is nobody's business.
    await home.store.write(lambda db: db.run("UPDATE imports SET source = '/notes' || place"))
    await home.store.write(lambda db: db.run("UPDATE sessions SET project = '/project'"))


def freeze(database, target):
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("VACUUM")
    target.write_bytes(gzip.compress(database.read_bytes(), mtime=0))


async def main(target):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        with closing(Hub(folder / "hub")) as hub:
            async with open_home(folder / "laptop") as home, open_home(folder / "desktop") as other:
                await fill(home, other, hub)
                held = await contents(home) | await records(home)
        target.mkdir(parents=True)  # one that exists is never made again
        freeze(folder / "laptop" / "circle.db", target / "circle.db.gz")
        freeze(folder / "hub" / "hub.sqlite3", target / "hub.sqlite3.gz")
        (target / settings.FILE).write_bytes((folder / "laptop" / settings.FILE).read_bytes())
        (target / "contents.json").write_text(json.dumps(held, ensure_ascii=False, indent=1) + "\n")


if __name__ == "__main__":
    asyncio.run(main(FROZEN / sys.argv[1]))
