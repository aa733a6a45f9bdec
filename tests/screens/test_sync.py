import httpx
import pytest

from circle_tui.services.knowledge import browse, conflicts
from circle_tui.services.remote import sync
from tests.support import HUB_URL, all_heads, delete, edit, note, paths, settle, text_of

DEPLOY = "/Runbooks/Deploy.md"


@pytest.mark.parametrize(
    ("keys", "kept", "lost"),
    [
        ("ay", ["15:00", "60 seconds"], ["two canary"]),
        ("by", ["two canary", "45 seconds"], ["15:00"]),
        ("hmmby", ["15:00", "two canary", "45 seconds"], ["60 seconds"]),
        ("h-bua+y", ["16:00", "one canary", "60 seconds", "45 seconds"], ["15:00"]),
    ],
)
async def test_a_conflict_is_settled_by_keys(person, machines, keys, kept, lost):
    await person.type("8" + keys)
    text = await text_of(machines[0], DEPLOY)
    assert [words for words in kept + lost if words in text] == kept
    assert len((await browse.history(machines[0], DEPLOY))[0].parents) == 2
    assert "1 conflict" in person.sees


async def test_one_yes_takes_every_clean_merge(person, machines):
    await person.type("8My")
    assert [item.path for item in await conflicts.waiting(machines[0])] == [DEPLOY]
    text = await text_of(machines[0], "/Team/On call.md")
    assert "Tuesday" in text and "three working days" in text


async def test_markers_left_in_the_text_are_refused(person, machines):
    await person.type("8e\x13")
    assert "still holds conflict markers" in person.sees
    await person.press("f7", *"Mine.", "ctrl+s", "y")
    assert await text_of(machines[0], DEPLOY) == "Mine."


async def test_the_worker_carries_a_settlement_to_the_other_home(person, machines):
    await person.type("8aymy")
    await person.comes_to_see("✓ Synced")
    await sync.sync(machines[1])
    assert await all_heads(machines[0]) == await all_heads(machines[1])


async def test_an_edit_against_a_delete(machines, using):
    await delete(machines[0], "/Runbooks/Rollback.md")
    await edit(machines[1], "/Runbooks/Rollback.md", "Still needed.\n")
    await settle(*machines)
    async with using(machines[0]) as person:
        await person.type("/knowledge resolve /Runbooks/Rollback.md\n")
        await person.matches_picture()
        await person.type("by")
    assert await text_of(machines[0], "/Runbooks/Rollback.md") == "Still needed.\n"


async def test_connecting_asks_first_then_syncs_and_can_be_undone(open_machine, hub, using):
    here = await open_machine("here")
    here.world = here.world._replace(transport=httpx.ASGITransport(hub.app))
    await note(here, "/a.md")
    token = hub.add_user("me")
    async with using(here) as person:
        await person.type(f"/knowledge connect {HUB_URL}\n\nwrong\x13")
        assert "Connect?" not in person.sees
        await person.press("ctrl+u")
        await person.type(f"{token}\there\x13")
        assert token not in person.sees and "1 note." in person.sees
        assert (await sync.status(here)).state == "unbound"
        await person.matches_picture()
        await person.type("y\x1b")
        await person.comes_to_see("✓ Synced")
        await person.type("/knowledge sync\n")
        assert "0 sent, 0 received" in person.sees
        await person.type("dy")
        assert "Not connected" in person.sees
    assert await paths(here) == ["/a.md"]


async def test_choosing_the_footers_state_opens_sync(person):
    await person.click_on("2 conflicts")
    assert "Last synced" in person.sees


@pytest.mark.parametrize(("key", "lost", "kept"), [("a", 45, 60), ("b", 60, 45)])
async def test_keeping_a_version_shows_what_the_other_loses(person, key, lost, kept):
    await person.type("8" + key)
    shown = "\n".join(line[10:] for line in person.sees.split("\n"))  # the dialog, not the page
    for sign, seconds in [("-", lost), ("+", kept)]:
        assert f"│  {sign} The health check times out after {seconds} " in shown


@pytest.mark.parametrize(("key", "left"), [("a", ["/中文", "/中文/New.md"]), ("b", [])])
async def test_a_note_put_in_a_deleted_folder(machines, using, key, left):
    await delete(machines[0], "/中文")
    await note(machines[1], "/中文/New.md")
    await settle(*machines)
    async with using(machines[0]) as person:
        await person.type("8p" + key)
        await person.matches_picture()
        await person.type("y")
    assert [path for path in await paths(machines[0]) if "中文" in path] == left
