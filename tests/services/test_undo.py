from contextlib import closing

import pytest

from circle_tui.errors import CircleError
from circle_tui.hub.server import Hub
from circle_tui.services import changes
from circle_tui.services.knowledge import browse, conflicts, edits, entries, lifecycle, trash, undo
from circle_tui.services.review import proposals
from circle_tui.services.transfer import importing
from tests.support import connect, delete, do, edit, note, paths, settle, text_of, write_files


async def take_back(home):
    await changes.apply(home, (await undo.plan(home)).change)


async def refusal(home):
    with pytest.raises(CircleError) as refused:
        await undo.plan(home)
    return refused.value.code


async def contents(home):
    return {
        (i.id, i.path, i.status, i.lifecycle, i.kind != "folder" and await text_of(home, i.id))
        for i in await browse.ls(home, recursive=True)
    }


@pytest.fixture
async def two(open_machine, tmp_path):
    with closing(Hub(tmp_path / "hub")) as hub:
        homes, token = [await open_machine(name) for name in "ab"], hub.add_user("me")
        for home in homes:
            await connect(home, hub, token)
        yield homes


async def test_each_kind_of_change_is_undone_and_brought_back(home):
    assert await refusal(home) == "nothing_to_undo"
    await note(home, "/A/B/a.md", "port 8443\r\n")
    await note(home, "/A/gone.md")
    await delete(home, "/A/gone.md")
    entry = await do(home, entries.add, "Port", folder="/A", source="/A/B/a.md", quote="port 8443")

    async def approve():
        proposed = await proposals.propose(home, "ada", await edits.new_note(home, "/P/p", "p"))
        await proposals.approve(home, proposed)

    for act in [
        lambda: note(home, "/New/Deep/n.md"),
        lambda: edit(home, "/A/B/a.md", "first\nport 8443\n"),
        lambda: edit(home, "/A/B/a.md", "no such words\n"),
        lambda: do(home, edits.rename, "/A/B", "C"),
        lambda: do(home, edits.move, "/A/B/a.md", "/Else/Where/"),
        lambda: delete(home, "/A"),
        lambda: do(home, trash.restore, "/A/gone.md"),
        lambda: do(home, lifecycle.mark, entry.id, "stale"),
        approve,
    ]:
        before = await contents(home)
        await act()
        after = await contents(home)
        assert after != before
        for expected in (before, after, before):
            await take_back(home)
            assert await contents(home) == expected


async def test_an_import_is_not_undone_and_neither_is_what_came_before_it(home, tmp_path):
    await note(home, "/a.md")
    await importing.import_paths(home, [write_files(tmp_path / "in", {"b.md": "b"})])
    assert await refusal(home) == "cannot_undo"


async def test_what_another_device_did_is_left_alone(two):
    here, there = two
    await note(here, "/F/a.md", "mine\n")
    await note(there, "/F/b.md", "theirs\n")
    await settle(there, here)
    await take_back(here)
    assert await paths(here) == ["/F", "/F/b.md"]

    await edit(here, "/F/b.md", "edited here\n")
    planned = await undo.plan(here)
    await settle(here, there)
    await edit(there, "/F/b.md", "edited there\n")
    await settle(there, here)
    assert await refusal(here) == "stale"
    with pytest.raises(CircleError):
        await changes.apply(here, planned.change)
    assert await text_of(here, "/F/b.md") == "edited there\n"

    await do(here, edits.make_folder, "/G")
    await settle(here, there)
    await note(there, "/G/c.md")
    await settle(there, here)
    assert await refusal(here) == "stale"


async def test_a_settled_conflict_comes_back_on_both_devices_and_still_clashes(two):
    here, there = two
    await note(here, "/a.md", "base\n")
    await settle(here, there)
    await edit(here, "/a.md", "ours\n")
    await edit(there, "/a.md", "theirs\n")
    await settle(here, there)
    for kept in (1, 2):
        await do(here, conflicts.keep, await browse.get(here, "/a.md"), kept)
        await settle(here, there)
        await take_back(here)
        await settle(here, there)
        for home in two:
            conflict = await conflicts.get(home, "/a.md")
            assert {version.text for version in conflict.versions} == {"ours\n", "theirs\n"}
            assert (conflict.base.text, conflict.clean) == ("base\n", False)


async def test_changes_agreed_to_together_are_undone_together(home):
    await changes.apply_each(home, [await edits.new_note(home, f"/F/{n}", n) for n in "ab"])
    await take_back(home)
    assert await paths(home) == []
