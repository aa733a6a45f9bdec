"""Real processes on real sockets: killed, out of disk, and racing for the lease."""

import asyncio
import json
import random
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

from circle_tui.hub.server import Hub
from circle_tui.services.remote import signin, sync
from circle_tui.services.transfer import importing
from circle_tui.services.upkeep import doctor
from circle_tui.store.db import Db
from tests.support import all_heads, note, paths, settle, write_files

if sys.platform != "linux":
    pytest.skip("limits another process's files, as only Linux can", allow_module_level=True)

from tests.sync.processes import Processes, Relay, kill, leave_room, result

NOTES = 150
ROOM = 150_000


@pytest.fixture
async def site(tmp_path, open_machine):
    """A Hub process, and two synced homes. `a` then has notes waiting."""
    with closing(Hub(tmp_path / "hub")) as hub:
        token = hub.add_user("me")
    relay = Relay()
    async with Processes() as processes, await asyncio.start_server(relay.serve, "127.0.0.1") as s:

        async def serve():
            site.hub = await processes.start(
                "hub", "serve", "--data", tmp_path / "hub", "--port", 0
            )
            relay.port = int((await site.hub.stdout.readline()).rpartition(b":")[2])

        a, b = await open_machine("a"), await open_machine("b")
        site = SimpleNamespace(a=a, b=b, relay=relay, run=processes, serve=serve)
        await serve()
        url = f"http://127.0.0.1:{s.sockets[0].getsockname()[1]}"
        for home in (a, b):
            await signin.connect(home, await signin.probe(home, url, token))
        await settle(a, b)
        words = random.Random(0).choices
        texts = {f"{n}.md": " ".join(map(str, words(range(9999), k=400))) for n in range(NOTES)}
        await importing.import_paths(a, [write_files(tmp_path / "many", texts)])
        yield site
        relay.released.set()


async def all_arrived(site):
    assert await settle(site.a, site.b) == ["synced", "synced"]
    assert len(await paths(site.b)) == NOTES + 1
    assert await all_heads(site.a) == await all_heads(site.b)
    assert await doctor.examine(site.a) == await doctor.examine(site.b) == []


async def until(condition):
    async with asyncio.timeout(25):  # less than a lease lasts, so a dead holder must be noticed
        while not await condition():
            await asyncio.sleep(0.02)


async def has(home, count):
    return len(await paths(home)) == count


@pytest.mark.parametrize(("route", "n"), [("upload", 2), ("commit", 1), ("download", 5)])
async def test_a_killed_client_loses_nothing(site, route, n):
    home = site.b if route == "download" else site.a
    if home is site.b:
        await sync.sync(site.a)
    site.relay.stop_at(route, n)
    client = await site.run.sync(home)
    await site.relay.reached.wait()
    await kill(client)
    site.relay.released.set()
    assert await paths(site.b) == []
    assert (await sync.status(home)).state == "pending"
    await all_arrived(site)


@pytest.mark.parametrize(("route", "n"), [("upload", 2), ("commit", 1)])
async def test_a_killed_hub_loses_nothing(site, route, n):
    site.relay.stop_at(route, n)
    client = await site.run.sync(site.a)
    await site.relay.reached.wait()
    await kill(site.hub)
    site.relay.released.set()
    assert (await result(client))["state"] == "offline"
    await site.serve()
    await all_arrived(site)


async def test_a_full_disk_here_is_reported_and_the_watcher_goes_on_once_there_is_room(site):
    await sync.sync(site.a)
    once = await site.run.sync(site.b, room=ROOM)
    assert "free space" in (await result(once))["error"]["next"]
    assert (once.returncode, await paths(site.b)) == (1, [])

    watcher = await site.run.sync(site.b, "--watch", room=ROOM)
    async with asyncio.timeout(25):
        while (told := json.loads(await watcher.stdout.readline()))["state"] != "paused":
            assert told["state"] != "offline"
    assert "free space" in told["next"]
    leave_room(watcher)
    await until(lambda: has(site.b, NOTES + 1))
    await all_arrived(site)


async def test_a_full_disk_on_the_hub_leaves_the_edits_waiting(site):
    async def no_wait(seconds):
        pass

    leave_room(site.hub, ROOM)
    site.a.world = site.a.world._replace(sleep=no_wait)
    status = (await sync.sync(site.a)).status
    assert (status.state, status.pending) == ("offline", NOTES + 1)
    assert "503" in status.problem
    leave_room(site.hub)
    await all_arrived(site)


async def test_of_processes_that_race_for_the_lease_one_syncs(site):
    site.relay.stop_at("nothing")
    racers = [await site.run.sync(site.a) for _ in range(3)]
    results = await asyncio.gather(*map(result, racers))
    assert [told["state"] for told in results] == 3 * ["synced"]
    assert sorted(told["sent"] for told in results) == [0, 0, NOTES + 1]
    assert site.relay.routes.count("sessions") == site.relay.routes.count("commit") == 1
    await all_arrived(site)


async def test_a_worker_shows_another_processs_transfer_and_takes_over_when_it_dies(site):
    async def shows_it():
        return worker.transfer

    await sync.sync(site.a)
    site.relay.stop_at("download", 7)
    first = await site.run.sync(site.b, "--watch")
    await site.relay.reached.wait()
    worker = sync.worker(site.b)
    working = asyncio.create_task(worker.run())
    try:
        await until(shows_it)
        assert worker.transfer[0] == "receiving"
        assert (await site.b.store.read(Db.fact, "lease"))["pid"] == first.pid
        await kill(first)
        site.relay.released.set()
        await until(lambda: has(site.b, NOTES + 1))
    finally:
        working.cancel()
        await asyncio.wait([working])
    await all_arrived(site)


async def test_the_mcp_server_keeps_its_home_current_and_still_ends_with_its_input(site):
    server = await site.run.start("--home", site.b.path, "mcp")
    await sync.sync(site.a)
    await until(lambda: has(site.b, NOTES + 1))
    await note(site.b, "/from-b.md")

    async def came_back():
        await sync.sync(site.a)
        return "/from-b.md" in await paths(site.a)

    await until(came_back)
    server.stdin.close()
    assert (await server.communicate(), server.returncode) == ((b"", b""), 0)
