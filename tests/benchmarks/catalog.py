"""The session context with its catalog, in a small home and in a large one."""

import statistics
import time

from circle_tui.format.kinds import OWN_KEY, Kind
from circle_tui.services import browse, context
from circle_tui.services.home import open_home
from circle_tui.services.lifecycle import LAYERS
from circle_tui.store import items
from circle_tui.store.changes import Change, commit
from tests.support import repository

SIZES = (100, 100_000)
BATCH = 5000
ROUNDS = 21


def fill(db, numbers):
    """Evenly over the layers; a third each for no project, for this one and for others."""
    change, root = Change(), items.root(db).id
    for n in numbers:
        own = {"layer": LAYERS[n % 5]}
        if n % 3:
            own["scope"] = "example.com/acme/" + ("shop" if n % 3 == 1 else f"p{n % 50}")
        statement = f"Finding {n} about the checkout service and its retries."
        content = {"kind": "observation", "statement": statement, "applicability": None}
        content["data"] = {OWN_KEY: own}
        change.create(Kind.ENTRY, {"directory_id": root, "grounds": [], "content": content})
    commit(db, change)


async def table(work):
    shop = repository(work / "shop", "https://example.com/acme/shop")
    yield "| Entries | Session context, CPU |\n|---|---|"
    for size in SIZES:
        async with open_home(work / str(size)) as home:
            for start in range(0, size, BATCH) if await browse.is_empty(home) else ():
                await home.store.write(fill, range(start, min(start + BATCH, size)))
            costs = []
            for _round in range(ROUNDS):
                before = time.process_time()
                assert (await context.session(home, shop, record=True)).layers["plan"].shown
                costs.append(time.process_time() - before)
        yield f"| {size:,} | {statistics.median(costs) * 1000:.0f} ms |"
