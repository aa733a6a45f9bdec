"""Hubs that offer less than Circle's, or offer it under other names."""

import json

import httpx
import pytest

from circle_tui.format import wire
from circle_tui.services.briefing import context
from circle_tui.services.remote import sync, team
from tests.support import HUB_URL, connect, remember
from tests.team.support import share_memory
from tests.team.test_home import refusal

READ = {"tool": "fetch", "argument": "notes", "fixed": {"scope": "crew"}}


class Other(httpx.ASGITransport):
    """Advertises `mcp`, and answers at /tools with a stream of events."""

    def __init__(self, hub, mcp):
        super().__init__(hub.app)
        self.mcp, self.urls, self.calls = mcp, [], []

    async def handle_async_request(self, request):
        self.urls.append(request.url)
        if request.url.path == "/tools":
            return await self._stream(request)
        reply = await super().handle_async_request(request)
        if request.url.path == wire.DISCOVERY:
            return httpx.Response(200, json=json.loads(await reply.aread()) | {"mcp": self.mcp})
        return reply

    async def _stream(self, request):
        body = json.loads(request.content)
        self.calls.append(body["params"])
        asked = body["params"]["arguments"]["notes"] | {"scope": "team"}
        body["params"] = {"name": "get_nodes", "arguments": {"memory": asked}}
        headers = {name: request.headers[name] for name in ("Accept", "Authorization")}
        real = httpx.Request("POST", HUB_URL + "/mcp", headers=headers, json=body)
        answer = json.loads(await (await super().handle_async_request(real)).aread())
        data = "".join(f"data: {line}\r\n" for line in json.dumps(answer, indent=1).splitlines())
        events = f'data: {{"method": "notifications/progress"}}\r\n\r\n{data}\r\n: bye\r\n\r\n'
        return httpx.Response(200, headers={"Content-Type": "text/event-stream"}, text=events)


async def test_team_memory_is_read_as_discovery_says_and_from_an_event_stream(us, home, hub):
    await share_memory(us.bob, "Tools", "Use pnpm.")
    line = Other(hub, {"endpoint": HUB_URL + "/tools", "capabilities": {"team-memory-read": READ}})
    await connect(home, hub, hub.add_user("dee"), line)
    assert "Use pnpm." in (await context.session(home, None)).text
    assert {(c["name"], c["arguments"]["notes"]["scope"]) for c in line.calls} == {
        ("fetch", "crew")
    }
    [listed] = await team.memories(home, "team")
    assert (await team.read(home, listed.address)).text == "Use pnpm."
    assert (await refusal(team.memories(home, "shared"))).code == "no_team"


@pytest.mark.parametrize(
    "mcp",
    [
        None,
        {"endpoint": HUB_URL + "/tools", "capabilities": {"team-memory-read": 7}},
        {"endpoint": "http://127.0.0.1:9/tools", "capabilities": {"team-memory-read": READ}},
    ],
)
async def test_a_hub_with_no_usable_tools_syncs_and_no_session_asks_it(home, hub, mcp):
    line = Other(hub, mcp)
    await connect(home, hub, hub.add_user("dee"), line)
    await remember(home, "A habit", "Small commits.")
    line.urls.clear()
    found = await context.session(home, None)
    assert "Small commits." in found.text and found.left_out == line.urls == []
    assert "does not offer" in (await refusal(team.search(home, "port", "team"))).message
    assert [url.path for url in line.urls] == [wire.DISCOVERY]
    assert (await sync.sync(home)).status.state == "synced"


async def test_a_sync_hears_that_the_hub_has_gained_a_team(us, home, hub):
    await share_memory(us.bob, "Tools", "Use pnpm.")
    await connect(home, hub, hub.add_user("dee"), Other(hub, None))
    home.world = home.world._replace(transport=httpx.ASGITransport(hub.app))
    assert len((await team.standing(home)).members) == 4
    await sync.sync(home)
    assert "Use pnpm." in (await context.session(home, None)).text
