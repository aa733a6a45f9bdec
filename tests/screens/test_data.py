from circle_tui.services.remote import modes, sync
from tests.hub.purging import confirm, set_password
from tests.stored.traces import holders
from tests.support import connect, note, paths, settle, text_of


async def test_backing_up_repairing_and_erasing(home, using, tmp_path):
    await note(home, "/a.md", "The zanzibork is here.\n")
    await note(home, "/b.md")
    async with using(home, (80, 24)) as person:
        await person.type(f"/backup {tmp_path}/b.zip\n")
        await person.comes_to_see("To restore it")
        await person.type("\n/repair\n")
        await person.comes_to_see("The store is sound.")
        await person.type("/erase text\nzanzibork\n")
        await person.comes_to_see("This cannot be undone")
        await person.type("\n")
        assert "zanzibork" in await text_of(home, "/a.md")
        await person.type("Y")
        await person.comes_to_see("Erased.")
        await person.type("\n/erase item /b.md\n")
        await person.comes_to_see("Removed, with all history")
        await person.type("Y")
        await person.comes_to_see("Erased.")
    assert (tmp_path / "b.zip").exists() and await paths(home) == ["/a.md"]
    assert holders(home.path, "zanzibork") == set()


async def test_erasing_through_the_hub_and_adopting(open_machine, hub, using, monkeypatch):
    async def confirmed(home, purge, wait=modes.wait):
        await confirm(hub, purge.url, "me")
        return await wait(home, purge)

    monkeypatch.setattr(modes, "wait", confirmed)
    monkeypatch.setattr(modes, "POLL_SECONDS", 1)
    a, b, token = await open_machine("a"), await open_machine("b"), hub.add_user("me")
    set_password(hub, "me")
    for home in (a, b):
        await connect(home, hub, token)
    await note(a, "/a.md", "The zanzibork is here.\n")
    await note(a, "/b.md")
    await settle(a, b)
    async with using(a) as person:
        await person.type("/erase item /a.md\n")
        await person.comes_to_see("Erase it for good?")
        await person.type("Y")
        await person.comes_to_see("Erase the Hub's copy?")
        await person.type("Y")
        await person.comes_to_see("Erased.")
    assert (await sync.sync(b)).status.state == "paused"
    async with using(b) as person:
        await person.type("/knowledge mode\n")
        await person.comes_to_see("Adopt the Hub's copy?")
        await person.type("Y")
        await person.comes_to_see("Erased.")
    assert await settle(b, a) == ["synced", "synced"] and await paths(b) == ["/b.md"]
    assert holders(a.path, "zanzibork") == holders(b.path, "zanzibork") == set()
