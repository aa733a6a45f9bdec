"""Three accounts on one in-process Hub. Ann is its admin."""

import json
from types import SimpleNamespace

import httpx

from circle_tui.services.knowledge import entries
from circle_tui.services.remote import acts, sharing, sync, team, tending
from tests.support import connect, do, note, remember


class Line(httpx.ASGITransport):
    """Keeps each tool call's arguments. `meddle` may fail one, or answer in the Hub's place."""

    def __init__(self, hub):
        super().__init__(hub.app)
        self.calls, self.meddle = [], None

    async def handle_async_request(self, request):
        if request.url.path == "/mcp":
            self.calls.append(json.loads(request.content)["params"]["arguments"])
            if self.meddle and (answer := await self.meddle(self.calls[-1])):
                return answer
        return await super().handle_async_request(request)


async def gather(open_machine, hub):
    homes = {name: await open_machine(name) for name in ("ann", "bob", "cy")}
    for name, home in homes.items():
        await connect(home, hub, hub.add_user(name, admin=name == "ann"), Line(hub))
    return SimpleNamespace(**homes)


async def fact(home, statement, source="/Private/Staging.md"):
    """A verified, synced entry."""
    await note(home, source, f"# Staging\n\n{statement}.\n")
    entry = await do(home, entries.add, statement, folder="/Facts", source=source, quote=statement)
    await sync.sync(home)
    return entry


async def share(home, item, **terms):
    return (await acts.perform(home, await sharing.share(home, item.id, **terms)))[0]


async def share_fact(home, statement, **terms):
    receipt = await share(home, await fact(home, statement), **terms)
    return await team.read(home, "hub:" + receipt["share"]["id"])


async def share_memory(home, title, text):
    memory = await remember(home, title, text)
    await sync.sync(home)
    await share(home, memory)
    return memory


async def disagree(us):
    """Bob and Cy each share a port, and Cy disputes the two."""
    both = [
        await share_fact(us.bob, "Staging listens on port 8443", scope="eu-west"),
        await share_fact(us.cy, "Staging listens on port 9443"),
    ]
    await acts.perform(us.cy, tending.dispute(both, "Two ports"))
    return both


async def supersede(us, loser):
    [dispute] = await team.disputes(us.ann)
    await acts.perform(us.ann, tending.ruling(dispute, "superseded", loser.address, "It moved."))


async def listed(home, scope="team", folder="/"):
    return [each async for page in team.browse(home, scope, folder) for each in page]
