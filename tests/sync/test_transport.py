"""What goes over the wire, and what happens when that goes wrong."""

import asyncio
import json
import shutil
import socket
import stat
from contextlib import aclosing, closing

import httpx
import keyring
import pytest

from circle_tui.errors import CircleError
from circle_tui.format.objects import blob
from circle_tui.format.wire import State
from circle_tui.hub.server import Hub, running
from circle_tui.services.knowledge import browse
from circle_tui.services.remote import signin, sync
from circle_tui.services.transfer import importing
from circle_tui.sync.http import HubClient
from tests.support import (
    HUB_URL,
    all_heads,
    connect,
    edit,
    note,
    paths,
    settle,
    text_of,
    write_files,
)


class Wire(httpx.AsyncBaseTransport):
    """Records each request. `meddle(route, request, send)` may answer in the Hub's place."""

    def __init__(self, home, hub, meddle=None):
        self.routes, self.requests = [], []
        self.inner, self.meddle = httpx.ASGITransport(hub.app), meddle
        home.world = home.world._replace(transport=self)

    async def handle_async_request(self, request):
        route = (
            "operation" if "/operations/" in request.url.path else request.url.path.split("/")[-1]
        )
        self.routes.append(route)
        self.requests.append(request)
        answer = self.meddle and await self.meddle(route, request, self.inner.handle_async_request)
        return answer or await self.inner.handle_async_request(request)

    def objects(self, route):
        bodies = [
            json.loads(r.content)
            for name, r in zip(self.routes, self.requests, strict=True)
            if name == route
        ]
        return [o if isinstance(o, str) else o["id"] for body in bodies for o in body["objects"]]


async def fill(home, tmp_path, count):
    files = write_files(tmp_path / "many", {f"{n}.md": f"note {n}" for n in range(count)})
    await importing.import_paths(home, [files])


async def test_an_idle_sync_is_one_request_and_writes_nothing(pair, hub):
    a, _ = pair
    wire = Wire(a, hub)
    version = await a.store.read(lambda db: db.value("PRAGMA data_version"))
    assert (await sync.sync(a)).status.state == "synced"
    assert wire.routes == ["state"]
    assert await a.store.read(lambda db: db.value("PRAGMA data_version")) == version


async def test_one_edit_moves_one_page_whatever_the_size(pair, hub, tmp_path):
    a, b = pair
    await fill(a, tmp_path, 1100)
    await settle(a, b)
    await edit(a, "/many/7.md", "changed")
    up, down = Wire(a, hub), Wire(b, hub)
    await sync.sync(a)
    await sync.sync(b)
    assert len(up.routes) <= 8
    assert len(up.objects("upload")) == len(down.objects("download")) == 4


async def test_a_long_history_is_not_fetched_a_request_per_revision(pair, hub):
    a, b = pair
    await note(a, "/n.md")
    for n in range(100):
        await edit(a, "/n.md", f"version {n}")
    await sync.sync(a)
    wire = Wire(b, hub)
    await sync.sync(b)
    assert len(await browse.history(b, "/n.md")) == 101
    assert wire.routes.count("download") < 30


async def test_a_lost_commit_reply_is_settled_by_its_receipt(pair, hub):
    a, b = pair
    await note(a, "/n.md")

    async def lose_reply(route, request, send):
        if route == "commit":
            await send(request)
            raise httpx.ReadError("gone")

    Wire(a, hub, lose_reply)
    assert (await sync.sync(a)).status.state == "offline"
    wire = Wire(a, hub)
    assert (await sync.sync(a)).status.state == "synced"
    assert "operation" in wire.routes
    assert not {"upload", "commit", "download"} & set(wire.routes)
    await sync.sync(b)
    assert await paths(b) == ["/n.md"]


@pytest.mark.parametrize("route", ["upload", "download"])
async def test_an_interrupted_transfer_resumes_and_shows_nothing_halfway(
    pair, hub, tmp_path, route
):
    a, b = pair
    await fill(a, tmp_path, 150)
    if route == "download":
        await sync.sync(a)
    home = a if route == "upload" else b

    async def cut_before_the_end(name, request, send):
        if name == "commit" or (name == "download" and first.routes.count(name) > 6):
            raise httpx.ConnectError("cut")

    first = Wire(home, hub, cut_before_the_end)
    assert (await sync.sync(home)).status.state == "offline"
    assert await paths(b) == []
    second = Wire(home, hub)
    assert (await sync.sync(home)).status.state == "synced"
    assert len(second.objects(route)) <= (0 if route == "upload" else 150)


async def test_an_edit_here_and_a_commit_there_during_a_sync_are_both_kept(pair, hub):
    a, b = pair
    await note(a, "/a.md", "first")
    await note(b, "/b.md")

    async def interfere(route, request, send):
        if route == "commit" and wire.routes.count("commit") == 1:
            await sync.sync(b)
        elif route == "commit" and wire.routes.count("commit") == 2:
            await edit(a, "/a.md", "second")

    wire = Wire(a, hub, interfere)
    assert await settle(a, b) == ["synced", "synced"]
    assert (await text_of(b, "/a.md"), await paths(a)) == ("second", ["/a.md", "/b.md"])


async def test_corrupt_bytes_are_not_kept(pair, hub):
    a, b = pair
    await note(a, "/n.md")
    await sync.sync(a)

    async def corrupt(route, request, send):
        if route == "download":
            reply = json.loads(await (await send(request)).aread())
            reply["objects"][0]["bytes_base64"] = "e30="
            return httpx.Response(200, json=reply)

    Wire(b, hub, corrupt)
    assert "does not match its id" in (await sync.sync(b)).status.problem
    assert await paths(b) == []
    Wire(b, hub)
    assert (await sync.sync(b)).status.state == "synced"


async def test_a_refused_item_is_set_aside_and_its_correction_goes_through(pair, hub):
    a, b = pair
    await note(a, "/bad.md", "accepted")
    await sync.sync(a)
    bad, chunk = await edit(a, "/bad.md", "forbidden"), blob(b"forbidden").id
    for name in "xyz":
        await note(a, f"/{name}.md", name)

    async def refuse(route, request, send):
        if route == "upload" and f'"id":"{chunk}"'.encode() in request.content:
            return httpx.Response(422, json={"code": "SPACE_CREDENTIALS_DETECTED", "detail": "No."})

    Wire(a, hub, refuse)
    assert await settle(a, b) == ["pending", "synced"]
    assert (len(await paths(b)), await text_of(b, "/bad.md")) == (4, "accepted")
    [(item, reason)] = (await sync.details(a)).set_aside
    assert (item.path, reason) == ("/bad.md", "The Hub refused: No.")
    await edit(a, "/bad.md", "corrected")
    assert await settle(a, b) == ["synced", "synced"]
    texts = [(await browse.read(b, bad.id, r.id)).text for r in await browse.history(b, bad.id)]
    assert texts == ["corrected", "accepted"]


async def test_a_hub_restored_to_yesterday_gets_today_again(open_machine, tmp_path):
    a, b = await open_machine("a"), await open_machine("b")
    with closing(Hub(tmp_path / "hub")) as hub:
        token = hub.add_user("me")
        await connect(a, hub, token)
        await note(a, "/yesterday.md")
        await sync.sync(a)
    shutil.copytree(tmp_path / "hub", tmp_path / "backup")
    with closing(Hub(tmp_path / "hub")) as hub:
        Wire(a, hub)
        await note(a, "/today.md")
        await sync.sync(a)
    with closing(Hub(tmp_path / "backup")) as hub:
        Wire(a, hub)
        await connect(b, hub, token)
        await note(b, "/other.md")
        assert await settle(b, a) == ["synced", "synced"]
    assert await paths(b) == ["/other.md", "/today.md", "/yesterday.md"]
    assert await all_heads(a) == await all_heads(b)


async def test_another_accounts_token_uploads_nothing(pair, hub, monkeypatch):
    a, _ = pair
    await note(a, "/n.md")
    monkeypatch.setenv("CIRCLE_TOKEN", hub.add_user("someone"))
    wire = Wire(a, hub)
    assert (await sync.sync(a)).status.state == "paused"
    assert not {"clients", "upload"} & set(wire.routes)
    monkeypatch.setenv("CIRCLE_TOKEN", "wrong")
    assert (await sync.sync(a)).status.state == "login_required"
    monkeypatch.delenv("CIRCLE_TOKEN")
    assert (await sync.sync(a)).status.state == "synced"


async def test_a_short_retry_after_is_waited_out(pair, hub):
    a, _ = pair
    waits = []

    async def busy_once(route, request, send):
        return None if waits else httpx.Response(429, headers={"Retry-After": "60"})

    async def sleep(seconds):
        waits.append(seconds)

    Wire(a, hub, busy_once)
    a.world = a.world._replace(sleep=sleep)
    assert ((await sync.sync(a)).status.state, waits) == ("synced", [60])


async def test_a_redirect_is_not_followed(pair, hub):
    async def redirect(route, request, send):
        return httpx.Response(307, headers={"Location": "http://127.0.0.1:2/"})

    wire = Wire(pair[0], hub, redirect)
    assert (await sync.sync(pair[0])).status.state == "offline"
    assert len(wire.requests) == 1


@pytest.mark.parametrize(
    "url",
    ["http://hub.example", "ftp://localhost", "http://me@localhost", "", "http://localhost:87500"],
)
async def test_a_token_goes_only_over_https_or_loopback(home, hub, token, url):
    wire = Wire(home, hub)
    with pytest.raises(CircleError) as refusal:
        await signin.probe(home, url, token)
    assert (refusal.value.code, wire.requests) == ("bad_url", [])


async def test_looking_at_a_hub_sends_and_stores_nothing(home, hub, token):
    await note(home, "/n.md")
    wire = Wire(home, hub)
    assert "1 note" in (await signin.probe(home, HUB_URL, token)).description
    assert {request.method for request in wire.requests} == {"GET"}
    assert (await sync.sync(home)).status.state == "unbound"


async def test_without_a_keyring_the_token_is_in_a_private_file(home, hub, token):
    Wire(home, hub)
    assert "no keyring" in await signin.connect(home, await signin.probe(home, HUB_URL, token))
    [file] = [file for file in home.path.iterdir() if token.encode() in file.read_bytes()]
    assert (file.name, stat.S_IMODE(file.stat().st_mode)) == ("hub-token", 0o600)
    await signin.disconnect(home)
    assert not file.exists()


async def test_with_a_keyring_the_token_is_nowhere_else(home, hub, token, monkeypatch):
    ring = {}
    monkeypatch.setattr(keyring, "set_password", lambda *key: ring.update({key[:2]: key[2]}))
    monkeypatch.setattr(keyring, "get_password", lambda *key: ring.get(key))
    monkeypatch.setattr(keyring, "delete_password", lambda *key: ring.pop(key))
    await connect(home, hub, token)
    assert (await sync.sync(home)).status.state == "synced"
    assert [token in kept for kept in ring.values()] == [True]
    assert not any(token.encode() in file.read_bytes() for file in home.path.iterdir())
    await signin.disconnect(home)
    assert ring == {}


async def test_workers_carry_an_edit_across_by_themselves(open_machine, hub, token):
    homes = a, b = await open_machine("a"), await open_machine("b")
    async with running(hub) as url, asyncio.timeout(30), asyncio.TaskGroup() as group:
        workers = [group.create_task(sync.worker(home).run()) for home in homes]
        for home in homes:
            await signin.connect(home, await signin.probe(home, url, token))
        for name in ("/first.md", "/second.md"):
            await note(a, name)
            await until(lambda name=name: is_at(b, name))
        for worker in workers:
            worker.cancel()


async def is_at(home, path):
    return path in await paths(home)


async def until(condition):
    while not await condition():
        await asyncio.sleep(0.02)


async def test_a_long_poll_gives_up_on_a_silent_connection(home, monkeypatch):
    monkeypatch.setattr("circle_tui.sync.http.LONG_POLL_GRACE_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        async with aclosing(HubClient(url, "token", home.world)) as hub, asyncio.timeout(60):
            with pytest.raises(CircleError, match="Timeout"):
                await hub.call(State, "state", after="0" * 64, wait=0)


@pytest.mark.parametrize("arrives", [True, False])
async def test_a_lost_abort_costs_nothing(pair, hub, arrives):
    async def lose(route, request, send):
        if route == "abort":
            if arrives:
                await send(request)
            raise httpx.ReadError("lost")

    a, b = pair
    await note(a, "/n.md")
    wire = Wire(a, hub, lose)
    assert (await sync.sync(a)).status.state == "synced" and wire.routes[-1] == "abort"
    wire = Wire(a, hub)
    assert (await sync.sync(a)).status.state == "synced" and wire.routes == ["state"]
    assert await settle(b) == ["synced"] and await paths(b) == ["/n.md"]
