"""Reading the Hub's copy without syncing: nothing is uploaded, and nothing here changes."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress

from circle_tui.errors import CircleError
from circle_tui.format import wire
from circle_tui.format.objects import Obj
from circle_tui.sync.cycle import register
from circle_tui.sync.download import inventory, replies
from circle_tui.sync.http import HubClient
from circle_tui.sync.ledger import Binding
from circle_tui.sync.session import Visit, batches
from circle_tui.sync.world import World


@asynccontextmanager
async def visiting(hub: HubClient, binding: Binding, world: World) -> AsyncIterator[Visit]:
    """In the Hub's present epoch, whichever this home has agreed to."""
    state = await hub.call(wire.State, "state")
    await register(hub, binding.client_id, binding.device)
    body = {"client_id": binding.client_id, "epoch": state.epoch}
    body |= dict.fromkeys(["known_state", "base_snapshot"])  # type: ignore[arg-type]
    visit = Visit(hub, await hub.call(wire.Session, "session", body=body), world)
    try:
        yield visit
    finally:
        with suppress(CircleError):  # one that stays open expires by itself
            await hub.call(wire.Reply, "abort", visit.id, visit.operation())


async def revisions(visit: Visit) -> set[str]:
    return set((await inventory(visit))[0])


async def fetch(visit: Visit, ids: Iterable[str]) -> dict[str, Obj]:
    """Those that the Hub has, each checked against its id."""
    found: dict[str, Obj] = {}
    for batch in batches(sorted(set(ids)), visit.batch_objects):
        missing = (await visit.ask(wire.Missing, "missing", batch)).missing
        if wanted := [id for id in batch if id not in missing]:
            async for reply in replies(visit, wanted):
                found |= {blob.id: blob.open() for blob in reply.objects}
    return found
