"""Erasing what a Hub has. Sync v1 can remove only everything, so the rest is uploaded again.

`begin` records the person's wish. Then `impact` syncs and says what the purge does, the face takes
the person through `modes.go_local`, and `finish` erases here and fills the Hub anew. Each step goes
by the record and the Hub's state, so an interrupted erasure goes on from wherever it stopped.
"""

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.home import Home, reads, writes
from circle_tui.services.remote import modes, sync
from circle_tui.services.upkeep import erasing
from circle_tui.services.upkeep.erasing import UNFINISHED, Plan, Target
from circle_tui.store.db import Db
from circle_tui.store.rewriting import Rewrite
from circle_tui.sync import ledger


@reads
def is_unfinished(db: Db) -> bool:
    return bool(db.fact(UNFINISHED))


@writes
def begin(db: Db, planned: Plan) -> None:
    remains = [*planned.findings.remains, *planned.elsewhere]
    db.set_fact(UNFINISHED, {"target": planned.target, "refill": True, "remains": remains})


async def cancel(home: Home) -> None:
    """Give up what is left of it."""
    await home.store.write(Db.set_fact, UNFINISHED, None)
    await home.store.scrub()


async def needs_purge(home: Home) -> bool:
    left = await home.store.read(Db.fact, UNFINISHED)
    return "target" in left and (await modes.current(home)).mode == "hub"


async def impact(home: Home) -> modes.Impact:
    await _sync(home)
    found = await modes.impact(home)
    if found.behind:
        message = _("Nothing was erased: the Hub has changes that this home could not take.")
        raise CircleError("behind", message, _("`circle status` says why."))
    return found


async def finish(home: Home) -> str:
    """Returns what remains where."""
    if await needs_purge(home):
        raise CircleError("stale", _("The Hub still has its copy."))
    left = await home.store.read(Db.fact, UNFINISHED)
    if stored := left.pop("target", None):
        target = Target(*stored)

        def rewritten(db: Db) -> Rewrite:
            ledger.start_over(db)
            db.set_fact(UNFINISHED, left)
            return Rewrite(db, *target).plan()

        await erasing.carry_out(home, target, rewritten)
    if left.get("refill"):
        await erasing.wipe(home)  # first, since the upload may take long or fail
        if not (await modes.current(home)).agreed:
            await modes.go_hub(home, await modes.offer(home))
        await _sync(home)
    return await erasing.conclude(home)


async def _sync(home: Home) -> None:
    status = (await sync.sync(home)).status
    if status.problem:
        raise CircleError(status.state, status.problem, status.next)
