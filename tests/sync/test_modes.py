import asyncio
import shutil
from contextlib import closing

import httpx
import pytest

from circle_tui.errors import CircleError
from circle_tui.hub import database
from circle_tui.hub.server import Hub, Settings
from circle_tui.services.remote import devices, modes, sync
from tests.hub.purging import confirm, set_password
from tests.support import all_heads, connect, note, paths, settle, text_of

UNASKED = Settings(capabilities=frozenset())


class Line(httpx.AsyncBaseTransport):
    """To whichever Hub `hub` is now. It loses the next reply to a path that ends in `lose`."""

    def __init__(self, hub):
        self.hub, self.lose, self.down, self.asked = hub, None, False, []

    async def handle_async_request(self, request):
        if self.down:
            raise httpx.ConnectError("down")
        self.asked.append(request.url.path.rsplit("/")[-1])
        response = await httpx.ASGITransport(self.hub.app).handle_async_request(request)
        if self.asked[-1] == self.lose:
            self.lose = None
            raise httpx.ReadError("lost")
        return response


def wire_up(home, hub):
    line = Line(hub)
    home.world = home.world._replace(transport=line, sleep=lambda seconds: asyncio.sleep(0))
    return line


async def code_of(call):
    with pytest.raises(CircleError) as caught:
        await call
    return caught.value.code


async def state(home):
    return (await sync.status(home)).state


def objects(hub):
    with hub.database.reading() as connection:
        return connection.exec_driver_sql("SELECT count(*) FROM objects").scalar()


@pytest.fixture
async def homes(pair, hub):
    await note(pair[0], "/a.md", "alpha\n")
    await settle(*pair)
    for home in pair:
        wire_up(home, hub)
    return pair


@pytest.fixture
async def plain(home, tmp_path):
    """A synced home's line to a Hub that purges without asking the owner."""
    with closing(Hub(tmp_path / "plain", settings=UNASKED)) as hub:
        line = wire_up(home, hub)
        await connect(home, hub, hub.add_user("me"), line)
        await note(home, "/a.md", "alpha\n")
        await settle(home)
        yield line


async def test_there_and_back_with_a_yes_on_each_device(homes, hub):
    a, b = homes
    set_password(hub, "me")
    impact = await modes.impact(a)
    assert f"{(await modes.current(a)).used_bytes:,} bytes" in impact.description
    assert "untouched" in impact.description and not impact.behind

    purge = await modes.go_local(a, impact)
    assert purge.stage == "confirm" and purge.url in purge.description
    assert objects(hub) and await state(a) == "synced"
    assert (await confirm(hub, purge.url, "me")).status_code == 200
    assert (await modes.wait(a, purge)).stage == "done"
    assert await state(a) == "local_only"
    assert await code_of(modes.impact(a)) == "already_local"

    await note(a, "/from-a.md")
    await note(b, "/from-b.md")
    assert await settle(a, b) == ["local_only"] * 2
    offer = await modes.offer(a)
    assert "2 notes" in offer.description
    assert await code_of(modes.resume(a, offer)) == "local_only"
    assert (await modes.current(a)).mode == "local" and not objects(hub)

    await modes.go_hub(a, offer)
    assert await settle(b) == ["paused"] and not objects(hub)
    assert await settle(a, b) == ["synced", "paused"]
    assert (await modes.current(b))[:2] == ("hub", False)
    await modes.resume(b, await modes.offer(b))
    assert await settle(a, b) == ["synced"] * 2
    assert await all_heads(a) == await all_heads(b)
    assert await paths(a) == ["/a.md", "/from-a.md", "/from-b.md"]


async def test_a_change_after_the_impact_was_shown_is_stale(homes, hub):
    a, b = homes
    impact = await modes.impact(a)
    await note(b, "/b.md")
    await sync.sync(b)
    assert await code_of(modes.go_local(a, impact)) == "stale"
    again = await modes.impact(a)
    assert again.behind and "Sync first" in again.description


async def test_a_change_after_the_owner_confirmed_is_not_erased(homes, hub):
    a, b = homes
    set_password(hub, "me")
    purge = await modes.go_local(a, await modes.impact(a))
    await confirm(hub, purge.url, "me")
    await note(b, "/b.md")
    await sync.sync(b)
    assert await code_of(modes.wait(a, purge)) == "stale"
    assert await settle(a) == ["synced"] and "/b.md" in await paths(a)


async def test_an_unconfirmed_purge_erases_nothing(homes, hub, monkeypatch):
    monkeypatch.setattr(modes, "POLL_SECONDS", 100)
    a, before = homes[0], objects(hub)
    purge = await modes.go_local(a, await modes.impact(a))
    assert await code_of(modes.wait(a, purge)) == "not_confirmed"
    a.world.transport.lose = "mode"
    assert await code_of(modes.go_local(a, await modes.impact(a))) == "offline"
    assert objects(hub) == before and await settle(a) == ["synced"]


async def test_lost_replies_change_no_outcome(home, plain):
    plain.lose = "mode"
    assert (await modes.go_local(home, await modes.impact(home))).stage == "done"
    offer = await modes.offer(home)
    plain.lose = "mode"
    assert await code_of(modes.go_hub(home, offer)) == "offline"
    assert await settle(home) == ["paused"]
    await modes.go_hub(home, offer)
    assert await settle(home) == ["synced"] and objects(plain.hub)


async def test_purging_is_not_reported_as_done(home, plain, monkeypatch):
    monkeypatch.setattr(database, "SCRUB_SECONDS", 0)
    with plain.hub.database.reading() as backup:
        backup.exec_driver_sql("SELECT * FROM objects").first()
        purge = await modes.go_local(home, await modes.impact(home))
        assert purge.stage == (await modes.current(home)).mode == "purging"
        assert "still erasing" in (await sync.status(home)).problem
        assert await code_of(modes.offer(home)) == "purging"
    assert (await modes.wait(home, purge)).stage == "done"
    assert "still erasing" not in (await sync.status(home)).problem


async def test_an_offer_holds_only_for_the_epoch_that_it_showed(home, plain):
    offer = await modes.offer(home)
    await modes.go_local(home, await modes.impact(home))
    await modes.go_hub(home, await modes.offer(home))
    assert await code_of(modes.resume(home, offer)) == "stale"


async def test_a_hub_restored_to_before_its_purge_gets_no_upload_unasked(home, plain, tmp_path):
    assert plain.hub.database.scrub(patient=True)  # so that the one file is the whole Hub
    shutil.copytree(tmp_path / "plain", tmp_path / "backup")
    await modes.go_local(home, await modes.impact(home))
    await note(home, "/private.md", "private\n")
    with closing(Hub(tmp_path / "backup", settings=UNASKED)) as plain.hub:
        plain.asked.clear()
        assert await settle(home) == ["paused"] and plain.asked == ["state"]
        await modes.resume(home, await modes.offer(home))
        assert await settle(home) == ["synced"]
    assert await text_of(home, "/private.md") == "private\n"


async def test_a_page_at_another_address_is_not_passed_on(homes, monkeypatch):
    monkeypatch.setattr("circle_tui.hub.confirmations.PAGE", "0/purge/{id}")  # another port
    assert await code_of(modes.go_local(homes[0], await modes.impact(homes[0]))) == "foreign_page"


async def test_another_accounts_token_purges_nothing(home, plain, monkeypatch):
    impact = await modes.impact(home)
    monkeypatch.setenv("CIRCLE_TOKEN", plain.hub.add_user("other"))
    for asked in [modes.impact(home), modes.go_local(home, impact), modes.offer(home)]:
        assert await code_of(asked) == "other_token"


async def test_with_no_hub(home):
    assert await code_of(modes.impact(home)) == "unbound"
    assert await devices.devices(home) == (None, False)


async def test_devices_are_remembered_for_when_the_hub_is_away(homes, hub, token):
    a = homes[0]
    found = await devices.devices(a)
    assert found.fresh
    assert sorted((one.name, one.is_this) for one in found.listed) == [("a", True), ("b", False)]
    a.world.transport.down = True
    assert await devices.devices(a) == await devices.last_known(a) == (found.listed, False)
    await connect(a, hub, hub.add_user("other"))
    assert await devices.last_known(a) == (None, False)


async def test_a_plain_hub_is_not_asked_for_devices(home, plain):
    assert await devices.devices(home) == (None, True)
    assert "devices" not in plain.asked
