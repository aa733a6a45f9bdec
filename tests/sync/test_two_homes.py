import uuid

import pytest

from circle_tui.errors import CircleError
from circle_tui.services import changes
from circle_tui.services.knowledge import browse, conflicts, edits, entries, memory, search
from circle_tui.services.remote import sync
from circle_tui.services.transfer import exporting, importing
from circle_tui.services.upkeep import doctor
from tests.support import (
    all_heads,
    delete,
    do,
    edit,
    note,
    paths,
    remember,
    settle,
    text_of,
    write_files,
)

BASE = "one\ntwo\nthree\n"


async def agree(a, b, state="synced"):
    assert await settle(a, b) == [state, state]
    assert await all_heads(a) == await all_heads(b)
    assert await paths(a) == await paths(b)
    assert await doctor.examine(a) == await doctor.examine(b) == []


async def diverge(pair, ours, theirs):
    a, b = pair
    await note(a, "/n.md", BASE)
    await settle(a, b)
    for home, text in ((a, ours), (b, theirs)):
        await (delete(home, "/n.md") if text is None else edit(home, "/n.md", text))
    await agree(a, b, "synced" if ours == theirs else "conflicts")


async def test_everything_arrives_with_its_history_and_origin(pair):
    a, b = pair
    content = "备份\r\n".encode("utf-16") + "x".encode("utf-16-le") * 700_000
    await note(a, "/big.md", content)
    await note(a, "/x/n.md", "old")
    await edit(a, "/x/n.md", "the proof")
    await do(a, edits.make_folder, "/empty")
    entry = await do(a, entries.add, "claim", source="/x/n.md", quote="proof")
    await remember(b, "tools", "pnpm")
    await agree(a, b)
    assert await browse.raw(b, "/big.md") == content
    assert (await browse.get(b, entry.id)).status == "verified"
    here, there = [await browse.history(home, "/x/n.md") for home in pair]
    assert [revision.origin.device for revision in there] == ["a", "a"]
    assert there[1].origin.at == pytest.approx(here[1].origin.at, abs=0.01)
    assert [hit.item.kind for hit in (await search.search(a, "pnpm")).hits] == ["memory"]


async def test_edits_to_one_note_are_both_kept_and_settled_once(pair):
    a, b = pair
    await diverge(pair, "one\n2 by a\nthree\n", "one\n2 by b\nthree\n")
    conflict = await conflicts.get(b, "/n.md")
    assert [version.text for version in conflict.versions] == [
        "one\n2 by b\nthree\n",
        "one\n2 by a\nthree\n",
    ]
    assert (conflict.base.text, conflict.clean) == (BASE, False)
    with pytest.raises(CircleError, match="without a choice"):
        await conflicts.take_merge(b, conflict.item)
    with pytest.raises(CircleError, match="markers"):
        await conflicts.write(b, conflict.item, conflict.draft)
    await do(b, conflicts.keep, conflict.item, 2)
    await agree(a, b)
    assert await text_of(a, "/n.md") == "one\n2 by a\nthree\n"
    history = await browse.history(a, "/n.md")
    assert history[0].parents == list(conflict.item.heads)
    assert "one\n2 by b\nthree\n" in [(await browse.read(a, "/n.md", r.id)).text for r in history]


async def test_clean_merges_wait_for_the_person(pair):
    a, b = pair
    await diverge(pair, "1\ntwo\nthree\n", "one\ntwo\n3\n")
    await changes.apply_each(a, await conflicts.clean_merges(a))
    await agree(a, b)
    assert await text_of(b, "/n.md") == "1\ntwo\n3\n"


async def test_a_rename_merges_with_an_edit(pair):
    a, b = pair
    made = await note(a, "/n.md", BASE)
    await settle(a, b)
    await do(a, edits.move, "/n.md", "/x/m.md")
    await edit(b, "/n.md", "café".encode("utf-16"))
    await agree(a, b, "conflicts")
    await do(a, conflicts.take_merge, await browse.get(a, made.id))
    assert await browse.raw(a, "/x/m.md") == "café".encode("utf-16")


@pytest.mark.parametrize("text", ["same\n", None])
async def test_the_same_change_on_both_sides_is_no_conflict(pair, text):
    await diverge(pair, text, text)


async def test_both_settling_the_same_way_is_no_conflict(pair):
    await diverge(pair, "a", "b")
    for home in pair:
        await do(home, conflicts.write, await browse.get(home, "/n.md"), "both")
    await agree(*pair)


@pytest.mark.parametrize(("keep", "left"), [(1, []), (2, ["/n.md"])])
async def test_an_edit_against_a_delete_keeps_both(pair, keep, left):
    a, b = pair
    await diverge(pair, None, "edited")
    conflict = await conflicts.get(a, "/n.md")
    assert [version.text for version in conflict.versions] == [None, "edited"]
    await do(a, conflicts.keep, conflict.item, keep)
    await agree(a, b)
    assert await paths(b) == left


async def test_a_delete_reaches_a_home_that_did_not_touch_the_note(pair):
    a, b = pair
    await note(a, "/n.md")
    await settle(a, b)
    await delete(a, "/n.md")
    await agree(b, a)
    assert await paths(b) == []


async def test_homes_that_each_imported_a_folder_end_with_one_copy(strangers, tmp_path):
    a, b = strangers
    names = ["same", "x/y/deep", "edited by a", "edited by b", "edited by both"]
    folder = write_files(tmp_path / "v", {f"{name}.md": f"{name}\n" for name in names})
    for home in strangers:
        await importing.import_paths(home, [folder])
        await remember(home, "tools", "pnpm")
        await edit(home, f"/v/edited by {home.path.name}.md", "new")
        await edit(home, "/v/edited by both.md", home.path.name)
        await do(home, entries.add, "shared claim", source="/v/same.md", quote="same")
    own = await do(b, entries.add, "b's claim", source="/v/x/y/deep.md", quote="deep")
    seen = await browse.get(b, "/v/same.md")
    before = await paths(b)

    await agree(a, b, "conflicts")
    assert await paths(a) == before
    assert [await text_of(a, f"/v/edited by {who}.md") for who in "ab"] == ["new", "new"]
    [item] = await conflicts.waiting(a)
    assert (await conflicts.get(a, item.id)).base.text == "edited by both\n"
    assert len(await browse.history(a, "/v/same.md")) == 1
    assert (await browse.get(a, own.id)).status == "verified"

    # What b knew under its own ids still works: an open editor, and the next import.
    await do(b, edits.edit, seen, "typed meanwhile")
    write_files(folder, {"x/y/deep.md": "deep, changed"})
    assert (await importing.import_paths(b, [folder])).summary == "0 added, 1 updated, 4 unchanged"
    await agree(b, a, "conflicts")
    assert await text_of(a, "/v/same.md") == "typed meanwhile"


async def test_different_notes_at_one_path_become_one_conflict(pair):
    for home in pair:
        await note(home, "/x/n.md", home.path.name)
    await agree(*pair, "conflicts")
    conflict = await conflicts.get(pair[0], "/x/n.md")
    assert ([version.text for version in conflict.versions], conflict.base) == (["a", "b"], None)


@pytest.mark.parametrize(("keep", "left"), [(1, ["/x", "/x/new.md"]), (2, [])])
async def test_a_note_added_to_a_deleted_folder(pair, keep, left):
    a, b = pair
    await note(a, "/x/old.md")
    await settle(a, b)
    await delete(a, "/x")
    await note(b, "/x/new.md", "walrus")
    await agree(a, b, "conflicts")
    assert (await search.search(a, "walrus")).left_out == 1
    [folder] = await conflicts.waiting(a)
    await do(a, conflicts.keep, folder, keep)
    await agree(a, b)
    assert await paths(b) == left


async def test_keeping_an_edit_in_a_deleted_folder_restores_the_folder(pair):
    a, b = pair
    await note(a, "/x/y/n.md")
    await settle(a, b)
    await delete(a, "/x")
    await edit(b, "/x/y/n.md", "edited")
    await agree(a, b, "conflicts")
    await do(b, conflicts.keep, (await conflicts.waiting(b))[0], 1)
    await agree(b, a)
    assert await paths(a) == ["/x", "/x/y", "/x/y/n.md"]


async def test_two_folders_renamed_to_one_name(pair):
    a, b = pair
    for name in "xy":
        await note(a, f"/{name}/{name}.md")
    await settle(a, b)
    await do(a, edits.rename, "/x", "z")
    await do(b, edits.rename, "/y", "z")
    await agree(a, b, "conflicts")
    await do(a, conflicts.take_merge, (await conflicts.waiting(a))[0])
    await agree(a, b)
    assert [item.name for item in await browse.ls(b)] == ["z", "z (2)"]


async def test_crossed_folder_moves_undo_the_unsent_one(pair):
    a, b = pair
    for name in "xy":
        await note(a, f"/{name}/{name}.md")
    await settle(a, b)
    await do(a, edits.move, "/x", "/y")
    await do(b, edits.move, "/y", "/x")
    await sync.sync(a)
    [notice] = (await sync.sync(b)).notices
    assert "move of the folder y was undone" in notice
    await agree(a, b)
    assert await paths(b) == ["/y", "/y/x", "/y/x/x.md", "/y/y.md"]


async def test_memory_past_the_limits_waits_while_the_rest_syncs(pair):
    a, b = pair
    for n in range(19):
        await remember(a, f"a{n}", f"text {n}")
    for name in "xy":
        await remember(b, name, name)
    await note(b, "/n.md")
    assert await settle(a, b) == ["synced", "pending"]
    assert "/n.md" in await paths(a)
    [(item, reason)] = (await sync.details(b)).set_aside
    assert (item.kind, "Disable" in reason) == ("memory", True)
    await do(b, memory.switch, "a0", enabled=False)
    await agree(b, a)


async def test_names_that_collide_are_listed_and_exported_alike_in_both_homes(pair, tmp_path):
    for home, name in zip(pair, ("Plan", "plan"), strict=True):
        await note(home, f"/{name}.md", name)
        await note(home, f"/{name}/same.md", name)
    await settle(*pair)
    for home, name in zip(pair, ("Plan", "plan"), strict=True):
        await do(home, edits.move, f"/{name}/same.md", "/")
    await settle(*pair)
    seen = []
    for n, home in enumerate(pair):
        written = (await exporting.export(home, tmp_path / f"out{n}")).written
        listed = [item.id for item in await browse.ls(home)]
        seen.append((listed, {path.name: path.read_bytes() for path in written}))
    assert seen[0] == seen[1]
    assert len(seen[0][1]) == 4


@pytest.mark.parametrize("order", [1, -1])
async def test_a_note_that_joins_one_whose_own_move_is_reissued_is_kept(pair, monkeypatch, order):
    a, b = pair
    numbers = iter(range(1, 100)[::order])  # the outcome must not depend on how ids sort
    monkeypatch.setattr(uuid, "uuid4", lambda: uuid.UUID(int=next(numbers), version=4))
    old = await note(a, "/n.md", "base\n")
    await settle(a, b)
    for machine in (a, b):
        await do(machine, edits.make_folder, "/f")
    await do(b, edits.move, old.id, "/f")
    await note(b, "/n.md", "written anew\n")
    for n in range(20):  # until the Hub's version, still at /n.md, is the one that is shown
        await edit(a, old.id, f"edit {n}\n")
        [head] = (await browse.get(a, old.id)).heads
        if head < (await browse.get(b, old.id)).revision:
            break
    await settle(a, b)
    for machine in (a, b):
        notes = [item for item in await browse.ls(machine, recursive=True) if item.kind == "note"]
        texts = [(await browse.read(machine, i.id, head)).text for i in notes for head in i.heads]
        assert "written anew\n" in texts
