import httpx
import pytest

from circle_tui.services.remote import modes, signin, sync
from tests.hub.purging import confirm, set_password
from tests.hub.visitor import Visitor
from tests.support import HUB_URL, edit, note, paths, settle


@pytest.fixture(autouse=True)
def no_desktop(monkeypatch):
    for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)


async def test_the_sync_page(person):
    await person.type("6")
    await person.comes_to_see("this one")
    await person.matches_picture()


@pytest.mark.parametrize("over_ssh", [False, True])
async def test_signing_in_through_the_browser(open_machine, hub, using, over_ssh):
    hub.add_user("me")
    set_password(hub, "me")
    here = await open_machine("here")
    here.world = here.world._replace(transport=httpx.ASGITransport(hub.app))
    await note(here, "/a.md")
    async with using(here) as person:
        await person.type(f"/knowledge connect {HUB_URL}\n\x13")
        back = await Visitor(hub.app).answer(person.app.screen.address, "me")
        if over_ssh:
            await person.type("nonsense\n")
            assert "not the address" in person.sees
            await person.press("ctrl+u")
            await person.type(f"{back}\n")
        else:
            async with httpx.AsyncClient() as tab:
                await tab.get(back)
        await person.comes_to_see("Account: me")
        assert (await sync.status(here)).state == "unbound"
        await person.type("y\x1b")
        await person.comes_to_see("✓ Synced")


async def test_going_local_only_and_back(person, machines, hub, monkeypatch):
    monkeypatch.setattr(modes, "POLL_SECONDS", 1)
    here, before = machines[0], await paths(machines[0])
    set_password(hub, "me")
    await person.type("/knowledge mode local\ny\n")
    assert "Erase the Hub's copy?" in person.sees and "untouched" in person.sees
    await person.type("Y")
    assert "Nothing is erased yet" in person.sees
    assert (await modes.current(here)).mode == "hub"
    await confirm(hub, person.app.screen.address, "me")
    await person.comes_to_see("has erased its copy")
    await person.type("\x1b6")
    assert "○ Local only" in person.sees and await paths(here) == before
    await person.type("mn")
    assert (await modes.current(here)).mode == "local"
    await person.type("my")
    await person.comes_to_see("Agreed to upload")
    assert await settle(here) == ["conflicts"]
    assert (await modes.current(here)).used_bytes > 0


async def test_an_impact_that_changed_is_shown_again(person, machines):
    await person.type("/knowledge mode local\n")
    await edit(machines[1], "/Start here.md", "More.")
    await sync.sync(machines[1])
    await person.type("Y")
    assert "changed since you looked" in person.sees and "Erase the Hub's copy?" in person.sees


async def test_the_danger_dialog(person, monkeypatch):
    told = property(lambda impact: "The Hub erases its copy for good.")  # the real size varies
    monkeypatch.setattr(modes.Impact, "description", told)
    await person.type("/knowledge mode local\n")
    await person.matches_picture()


async def test_the_wait_for_the_browser(person, monkeypatch):
    async def begin_again(home, begin=signin.begin_again):
        begun = await begin(home)
        begun.address = begun.address.partition("&")[0]  # the rest is random
        return begun

    monkeypatch.setattr(signin, "begin_again", begin_again)
    await person.type("/knowledge login\n\n")
    await person.matches_picture()
