"""The client against v1 and nothing more: no discovery, small limits, 120 requests a minute."""

import asyncio
import base64
import json
from collections import Counter
from contextlib import closing

import httpx
import pytest

from circle_tui.format import wire
from circle_tui.hub.server import Hub, Settings
from circle_tui.services.remote import modes, sync
from tests.support import all_heads, connect, edit, note, paths, settle, text_of

LIMITS = wire.Limits(
    object_bytes=6000, batch_bytes=12_000, batch_objects=4, page_items=50, session_seconds=3600
)


class Plain(httpx.AsyncBaseTransport):
    """Our Hub with nothing extra, on a clock that only waiting moves."""

    def __init__(self, data):
        settings = Settings(LIMITS, requests_per_minute=120, capabilities=frozenset())
        self.now = 1_800_000_000.0
        self.hub = Hub(data, settings=settings, clock=lambda: self.now)
        self.token = self.hub.add_user("me")
        self.answers = Counter()
        self.writing = self.most_writing = self.longest_page = 0

    def close(self):
        self.hub.close()

    async def sleep(self, seconds):
        until = self.now + seconds
        await asyncio.sleep(0)
        self.now = max(self.now, until)

    async def handle_async_request(self, request):
        assert "prefer" not in request.headers
        route = request.url.path.rsplit("/")[-1]
        for sent in json.loads(request.content)["objects"] if route == "upload" else ():
            rows = json.loads(base64.b64decode(sent["bytes_base64"]))["body"].get("items", ())
            self.longest_page = max(self.longest_page, len(rows))
        writes = route in ("clients", "sessions", "upload", "commit", "abort", "mode")
        self.writing += writes
        self.most_writing = max(self.most_writing, self.writing)
        try:
            response = await httpx.ASGITransport(self.hub.app).handle_async_request(request)
        finally:
            self.writing -= writes
        self.answers[route, response.status_code] += 1
        if response.status_code == 429:
            response.headers["Retry-After"] = "60"
        return response


@pytest.fixture
def server(tmp_path):
    with closing(Plain(tmp_path / "hub")) as server:
        yield server


@pytest.fixture
async def homes(open_machine, server):
    homes = await open_machine("a"), await open_machine("b")
    for home in homes:
        home.world = home.world._replace(now=lambda: server.now, sleep=server.sleep)
        await connect(home, server.hub, server.token, server)
    return homes


async def test_a_first_sync_keeps_to_the_limits_and_waits_out_the_rate(homes, server):
    a, b = homes
    for n in range(150):
        await note(a, f"/{n % 7}/{n}.md", f"note {n}\n" * (300 if n % 10 == 0 else 1))
    assert await settle(a, b) == ["synced"] * 2
    assert await all_heads(a) == await all_heads(b) and len(await paths(b)) == 157
    assert any(status == 429 for _route, status in server.answers)
    assert not server.answers["upload", 413] and 422 not in {s for _route, s in server.answers}
    assert server.most_writing <= 2 and server.longest_page <= LIMITS.page_items

    server.answers.clear()
    server.now += 60
    await sync.sync(b)
    assert server.answers == {("state", 200): 1}


async def test_a_long_history_comes_through_the_paged_inventory(homes, server):
    a, b = homes
    await note(a, "/a.md")
    for n in range(60):
        await edit(a, "/a.md", f"{n}\n")
    assert await settle(a, b) == ["synced"] * 2
    assert server.answers["inventory", 200] > 1 and await text_of(b, "/a.md") == "59\n"


async def test_edits_on_both_sides_are_a_conflict_on_both(homes):
    await note(homes[0], "/a.md")
    await settle(*homes)
    for home in homes:
        await edit(home, "/a.md", home.path.name)
    assert await settle(*homes) == ["conflicts"] * 2


async def test_a_note_too_large_for_the_server_is_set_aside_alone(homes):
    a, b = homes
    await note(a, "/large.md", "word " * 2000)
    await note(a, "/small.md")
    assert await settle(a, b) == ["pending", "synced"]
    [refused] = (await sync.details(a)).set_aside
    assert refused.item.path == "/large.md" and "size limit" in refused.reason
    assert await paths(b) == ["/small.md"]
    await edit(a, "/large.md", "short\n")
    assert await settle(a, b) == ["synced"] * 2


async def test_modes_need_no_capability(homes):
    a, b = homes
    await note(a, "/a.md")
    await settle(a, b)
    assert (await modes.go_local(a, await modes.impact(a))).stage == "done"
    await modes.go_hub(b, await modes.offer(b))
    assert await settle(a, b) == ["paused", "synced"]
