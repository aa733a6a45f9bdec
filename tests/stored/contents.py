"""What a home holds, as a person would find it."""

import json
from hashlib import sha256
from pathlib import Path

from circle_tui.services import settings
from circle_tui.services.background import jobs
from circle_tui.services.briefing import uses
from circle_tui.services.knowledge import browse
from circle_tui.services.review import proposals
from circle_tui.services.skills import packs, runs
from circle_tui.services.talking import sessions
from circle_tui.store.jobs import outcomes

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


async def records(home):
    """What 0.1.0 did not keep."""
    listed = await browse.ls(home, recursive=True)
    found = {
        "marks": {i.id: [i.lifecycle, i.successor, i.layer, i.review, i.scope] for i in listed},
        "uses": {
            item.id: [[use.session, use.how, use.worked] for use in used]
            for item in listed
            if item.kind == "entry" and (used := await uses.of(home, item.id))
        },
        "sessions": [
            [
                each.title,
                [[m.role, m.author, m.text] for m in await sessions.messages(home, each.id)],
            ]
            for each in await sessions.listing(home)
        ],
        "jobs": [
            [job.kind, job.title, job.state, job.given, await home.store.read(outcomes, job.id)]
            for job in await jobs.latest(home)
        ],
        "settings": [settings.load(home.path).catalog_tokens, settings.read(home.path)[1]],
    }
    return json.loads(json.dumps(found))
