import asyncio

import pytest

from circle_tui.services.remote import acts, inbox, sharing, signin, sync, team
from circle_tui.services.review import proposals
from circle_tui.sync import ledger
from tests.support import all_heads, note, remember
from tests.team.support import disagree, fact, gather, listed, share_fact, share_memory, supersede


@pytest.fixture
async def us(open_machine, hub, steady_ids):
    us = await gather(open_machine, hub)
    await note(us.ann, "/Start.md")
    await sync.sync(us.ann)
    return us


async def in_team(person, query):
    await person.type(f"/knowledge team\n/knowledge search {query}\n")
    await person.comes_to_see("Held by")


async def picture(person):
    await person.comes_to_see("Synced")
    await person.matches_picture()


async def test_with_no_hub_there_is_only_mine(home, using):
    await note(home, "/a.md")
    async with using(home) as person:
        assert "Team" not in person.sees and "Share" not in person.sees
        await person.type("2")
        assert "Team" not in person.sees


async def test_only_an_admin_is_offered_a_ruling(us, using):
    await share_fact(us.bob, "Staging listens on port 8443")
    for home, offered in [(us.ann, True), (us.bob, False)]:
        async with using(home, size=(160, 24)) as person:
            await in_team(person, "staging")
            await person.comes_to_see("D Dispute")
            assert ("u Rule" in person.sees) == offered


async def test_sharing_an_entry(us, using):
    await fact(us.bob, "Staging listens on port 8443")
    async with using(us.bob) as person:
        await person.type("/knowledge list /Facts\nS")
        await picture(person)
        await person.type("n")
        assert await listed(us.cy) == []
        await person.type("Sy")
        assert "Shared with the team." in person.sees
    assert "Staging listens on port 8443" in [each.title for each in await listed(us.cy)]


async def test_local_only_leads_to_the_switch(us, using, monkeypatch):
    monkeypatch.setattr(sync.Worker, "run", lambda self: asyncio.Event().wait())
    await fact(us.bob, "Port 8443")
    await us.bob.store.write(ledger.suspend, ledger.local_only("local", "ready"))
    async with using(us.bob) as person:
        await person.type("/knowledge list /Facts\nS")
        assert "Sharing is off" in person.sees
        await person.type("y")
        assert "Upload this home?" in person.sees


async def test_opening_and_closing_a_folder(us, using):
    await fact(us.bob, "Port 8443")
    async with using(us.bob) as person:
        await person.type("/knowledge share /Private\nj\ny/knowledge share /Private\n")
        await picture(person)
        assert len(await listed(us.cy, "shared")) == 1
        await person.type("j\ny")
        assert await listed(us.cy, "shared") == []


async def test_what_is_shared_with_me_is_read_only(us, using):
    await fact(us.bob, "Port 8443")
    await acts.perform(us.bob, await sharing.grant(us.bob, "/Private", "ann", open=True))
    before = await all_heads(us.ann)
    async with using(us.ann) as person:
        await person.press("left", "end", "enter")
        await person.comes_to_see("Port 8443")
        await person.type("edn")
        await picture(person)
        await signin.disconnect(us.ann)
        await person.comes_to_see("Not connected")
        await person.comes_to_see("Start.md")
        assert "8443" not in person.sees and "Shared with me" not in person.sees
    assert await all_heads(us.ann) == before


@pytest.mark.parametrize("size", [(120, 32), (80, 24)], ids=["wide", "narrow"])
async def test_results_show_a_dispute(us, using, size):
    await disagree(us)
    async with using(us.ann, size=size) as person:
        await person.type("/knowledge team\ns8443\n")
        await person.comes_to_see("disputed")
        await person.type("\n")
        assert "Disputed: Two ports" in person.sees and "9443" not in person.sees
        await picture(person)


async def test_opening_a_dispute(us, using):
    await share_fact(us.bob, "Staging listens on port 8443")
    await share_fact(us.cy, "Staging listens on port 9443")
    async with using(us.ann) as person:
        for port in ("8443", "9443"):
            await in_team(person, port)
            await person.type(" ")
        await person.type("DTwo [b]ports\n")
        await picture(person)
        await person.type("y")
        await person.comes_to_see("Disputed: Two [b]ports")
    assert len((await team.disputes(us.bob))[0].entries) == 2


async def test_ruling(us, using):
    bobs, _cys = await disagree(us)
    async with using(us.ann) as person:
        await in_team(person, "8443")
        await person.type("u")
        await picture(person)
        await person.click_on("Superseded: Staging listens on port 8443")
        await person.type("\nIt moved.\ny")
    assert (await team.read(us.cy, bobs.address)).status == "superseded"


async def test_only_the_holder_edits_and_withdraws(us, using):
    bobs, _cys = await disagree(us)
    async with using(us.bob) as person:
        await in_team(person, "9443")
        await person.type("e")
        assert "Only its holder, cy" in person.sees
        await person.type("\n")
        await in_team(person, "8443")
        await person.type("eOld: \x13y")
        await person.comes_to_see("Version 2")
        await person.type("c\tlow")
        await picture(person)
        await person.type("\ny")
        await person.comes_to_see("low confidence")
        assert (await team.read(us.cy, bobs.address)).text == "Old: Staging listens on port 8443"
        await person.type("dy")
        await person.comes_to_see("Nothing matches")


async def test_a_policy(us, using):
    await share_fact(us.bob, "Port 8443")
    async with using(us.ann) as person:
        await person.type("/team policy\nCheck your ports.\x13")
        await picture(person)
        await person.type("y")
    assert await inbox.fetch(us.bob) == 1


async def test_team_memory(us, using):
    await share_memory(us.bob, "Tools", "Use pnpm, not npm.")
    await remember(us.bob, "Mine alone", "Small commits.")
    await sync.sync(us.bob)
    async with using(us.bob) as person:
        await person.type("/memory team\n")
        await person.comes_to_see("Use pnpm, not npm.")
        await picture(person)
        await person.type("dy")
        await person.comes_to_see("Nothing here.")
        await person.press("left", "up")
        assert "Mine alone" in person.sees


async def test_the_inbox(us, using, monkeypatch):
    monkeypatch.setattr(sync, "FIRST_INBOX_SECONDS", 600)
    bobs, _cys = await disagree(us)
    await supersede(us, bobs)
    async with using(us.bob) as person:
        await person.type("/inbox\n")
        await picture(person)
        await person.type("ay")
        assert "Withdrawn." in person.sees
    assert await proposals.count(us.bob) == 0


async def test_a_silent_hub_holds_up_no_key(us, using):
    us.ann.world.transport.meddle = lambda _arguments: asyncio.Event().wait()
    async with using(us.ann) as person:
        await person.type("/knowledge team\n")
        assert "Asking the Hub" in person.sees
        await person.type("2")
        assert "Personal memory" in person.sees
