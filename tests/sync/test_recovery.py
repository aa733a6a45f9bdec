"""Takeovers, restored backups and copied homes."""

import shutil
import sqlite3
from contextlib import closing

import httpx

from circle_tui.format.folders import Folder, survey
from circle_tui.hub.server import Hub
from circle_tui.services.home import open_home
from circle_tui.services.knowledge import browse, conflicts
from circle_tui.services.remote import sync
from circle_tui.sync.lease import EXPIRY_SECONDS
from tests.support import all_heads, edit, note, paths, settle, text_of
from tests.sync.test_transport import Wire


def back_up(home, to):
    shutil.copytree(home.path, to, ignore=shutil.ignore_patterns("circle.db*"))
    with closing(sqlite3.connect(home.store.path)) as live:
        live.execute("VACUUM INTO ?", [str(to / "circle.db")])


async def take_over(home, hub):
    """Sync as another process would, once the lease has run out."""
    async with open_home(home.path) as other:
        later = home.world.now() + 2 * EXPIRY_SECONDS
        other.world = other.world._replace(now=lambda: later)
        Wire(other, hub)
        assert (await sync.sync(other)).status.state == "synced"


async def test_a_process_that_wakes_after_a_takeover_reports_no_damage(pair, hub):
    a, b = pair
    await note(a, "/n.md")
    await sync.sync(a)
    wire, write = Wire(b, hub), b.store.write

    async def freeze_after_the_first_download(*work):
        result = await write(*work)
        if wire.routes[-1] == "download":
            del b.store.write
            await take_over(b, hub)
        return result

    b.store.write = freeze_after_the_first_download
    assert (await sync.sync(b)).status.state == "synced"
    assert (await paths(b), wire.routes.count("download")) == (["/n.md"], 1)


async def test_a_session_that_another_process_closed_does_not_pause_sync(pair, hub):
    a, _ = pair
    await note(a, "/n.md")

    async def stall(route, request, send):
        if route == "upload":
            await take_over(a, hub)

    Wire(a, hub, stall)
    assert (await sync.sync(a)).status.state == "synced"


async def test_a_sync_cut_short_while_receiving_is_not_shown_as_synced(pair, hub):
    a, b = pair
    await note(a, "/n.md")
    await sync.sync(a)
    states = []

    async def look(route, request, send):
        if route == "download":
            states.append((await sync.status(b)).state)

    Wire(b, hub, look)
    assert (await sync.sync(b)).status.state == "synced"
    assert set(states) == {"pending"}


def test_a_ring_through_a_deleted_folder_has_the_same_paths_in_any_order():
    ring = {"1": Folder("2", "a", live=True, forked=False), "2": Folder("1", "b", False, False)}
    assert survey(ring) == survey(dict(reversed(ring.items())))


async def test_a_home_restored_from_a_backup_gets_back_what_it_sent_since(
    pair, hub, open_machine, tmp_path
):
    a, b = pair
    await note(a, "/n.md", "unsent in the backup")
    back_up(a, tmp_path / "restored")
    await edit(a, "/n.md", "sent later")
    await note(a, "/later.md")
    await sync.sync(a)
    restored = await open_machine("restored")
    Wire(restored, hub)
    assert await settle(restored, b) == ["synced", "synced"]
    assert await paths(restored) == ["/later.md", "/n.md"]
    assert await text_of(restored, "/n.md") == "sent later"
    assert len(await browse.history(b, "/n.md")) == 2


async def test_a_home_and_its_clone_both_keep_their_edits(pair, hub, open_machine, tmp_path):
    a, b = pair
    await note(a, "/n.md")
    await sync.sync(a)
    back_up(a, tmp_path / "clone")
    clone = await open_machine("clone")
    Wire(clone, hub)
    await edit(a, "/n.md", "original")
    await edit(clone, "/n.md", "clone")
    assert await settle(a, clone, b) == 3 * ["conflicts"]
    assert {v.text for v in (await conflicts.get(b, "/n.md")).versions} == {"original", "clone"}
    assert await all_heads(a) == await all_heads(clone) == await all_heads(b)


async def test_another_server_at_the_same_address_gets_nothing(pair, tmp_path, monkeypatch):
    a, _ = pair
    await note(a, "/n.md")
    before = await all_heads(a)
    with closing(Hub(tmp_path / "another")) as another:
        wire = Wire(a, another)
        assert (await sync.sync(a)).status.state == "login_required"
        monkeypatch.setenv("CIRCLE_TOKEN", another.add_user("me"))
        assert (await sync.sync(a)).status.state == "paused"
    assert not {"clients", "missing", "upload"} & set(wire.routes)
    assert await all_heads(a) == before


async def test_an_item_that_was_set_aside_and_then_joins_its_twin_waits_no_longer(pair, hub):
    a, b = pair
    await note(a, "/n.md")
    await note(b, "/n.md")

    async def refuse(route, request, send):
        if route == "commit":
            return httpx.Response(422, json={"code": "SYNC_OBJECT_INVALID"})

    Wire(a, hub, refuse)
    assert (await sync.sync(a)).status.set_aside == 1
    Wire(a, hub)
    assert await settle(b, a) == ["synced", "synced"]
