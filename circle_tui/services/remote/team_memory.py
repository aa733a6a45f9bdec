"""The team's memory for a session. A copy is kept, and used only while the Hub lists just that."""

import asyncio
import json
import tempfile
from contextlib import suppress
from pathlib import Path

from circle_tui.errors import CircleError
from circle_tui.services.home import Home
from circle_tui.sync import glance, ledger, routing
from circle_tui.sync.glance import Pinned as Pinned
from circle_tui.sync.ledger import Binding
from circle_tui.sync.tokens import well_formed


async def load(home: Home, binding: Binding, seconds: float) -> list[Pinned | CircleError]:
    """Each memory, or why it is missing. Raises `TimeoutError` once the Hub has had `seconds`."""
    route = await home.store.read(routing.last_heard, binding.url)
    if not route.request("get_nodes", glance.LISTING):
        return []
    kept, clock = _kept(home), asyncio.get_running_loop().time
    async with asyncio.timeout(seconds) as limit:
        # The glance would go around a replaced network.
        listed = None if home.world.transport else await _listed(home, binding, route, seconds)
        if listed == [f"{each.document}/{each.version}" for each in kept]:
            return list(kept)
        left = (limit.when() or 0) - clock()
    from circle_tui.services.remote import team  # not on the Hub's time

    async with asyncio.timeout(left):
        found = await team.loadable(home)
    _keep(home, [each for each in found if isinstance(each, Pinned)])
    if await home.store.read(ledger.binding) != binding:  # disconnected meanwhile
        home.team_copy.unlink(missing_ok=True)
    return found


async def _listed(
    home: Home, binding: Binding, route: routing.Routing, seconds: float
) -> list[str] | None:
    credential = await home.tokens.load(binding)
    if credential and credential.identity == binding.credential and well_formed(credential.token):
        return await glance.team_versions(route, credential.token, seconds)
    return None


def _kept(home: Home) -> list[Pinned]:
    with suppress(OSError, ValueError, TypeError):
        return [Pinned(*map(str, each)) for each in json.loads(home.team_copy.read_bytes())]
    return []


def _keep(home: Home, memories: list[Pinned]) -> None:
    """In a file, since no session may wait for the store's writer. It is whole and owner-only."""
    with suppress(OSError), tempfile.TemporaryDirectory(dir=home.path) as drafts:
        draft = Path(drafts, "draft")
        draft.touch(mode=0o600)
        draft.write_text(json.dumps(memories))
        draft.replace(home.team_copy)
