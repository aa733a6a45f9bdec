"""What a home holds, as a person would find it."""

from hashlib import sha256
from pathlib import Path

from circle_tui.services import browse, packs, proposals, runs

FROZEN = Path(__file__).parents[2] / "fixtures" / "stored"


async def items(home):
    found = {}
    for item in await browse.ls(home, recursive=True) + await browse.trash(home):
        revisions = sorted(revision.id for revision in await browse.history(home, item.id))
        content = b"".join([await browse.raw(home, item.id, id) for id in revisions])
        digest = sha256("".join(revisions).encode() + content).hexdigest()[:16]
        found[item.id] = f"{item.kind} {item.path} {item.status} {digest}"
    return found


async def contents(home):
    waiting = await proposals.waiting(home)
    return {
        "items": await items(home),
        "proposals": [(await proposals.get(home, each.id)).text for each in waiting],
        "packs": {
            p.id: sorted((await packs.contents(home, p.id))[1]) for p in await packs.listing(home)
        },
        "runs": [(await runs.report(home, run.id))["left"] for run in await runs.listing(home)],
    }
