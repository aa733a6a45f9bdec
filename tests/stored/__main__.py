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
from circle_tui.services import acts, demo, packs, runs, sharing, sync, workflows
from circle_tui.services.home import open_home
from tests.stored.contents import FROZEN, contents
from tests.support import HUB_URL, delete, note


async def fill(home, other, hub):
    for machine in (home, other):
        machine.world = machine.world._replace(transport=httpx.ASGITransport(hub.app))
    await demo.stage(home, other, HUB_URL, hub.add_user("demo"))
    await delete(home, "/Team/Code review.md")
    await packs.save(home, await packs.add(home, workflows.shipped()["meeting-actions"]))
    await runs.start(home, "meeting-actions", {"notes": "## Release\n- [ ] Tag it by Friday\n"})
    await sync.sync(home)
    await packs.publish(home, "meeting-actions", team=True)
    await acts.perform(home, await sharing.share(home, "/memory/Commits"))
    await note(home, "/Unsent.md", b"\xef\xbb\xbfNot on the Hub yet.\r\n")
    # Where the notes came from on this machine is nobody's business.
    await home.store.write(lambda db: db.run("UPDATE imports SET source = '/notes' || place"))


def freeze(database, target):
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("VACUUM")
    target.write_bytes(gzip.compress(database.read_bytes(), mtime=0))


async def main(name):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        with closing(Hub(folder / "hub")) as hub:
            async with open_home(folder / "laptop") as home, open_home(folder / "desktop") as other:
                await fill(home, other, hub)
                held = await contents(home)
        target = FROZEN / name
        target.mkdir(parents=True)  # one that exists is never made again
        freeze(folder / "laptop" / "circle.db", target / "circle.db.gz")
        freeze(folder / "hub" / "hub.sqlite3", target / "hub.sqlite3.gz")
        (target / "contents.json").write_text(json.dumps(held, ensure_ascii=False, indent=1) + "\n")


asyncio.run(main(sys.argv[1]))
