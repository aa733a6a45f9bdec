import pytest

from circle_tui.errors import CircleError
from circle_tui.services import changes
from circle_tui.services.knowledge import browse, edits, entries, trash
from tests.support import delete, do, edit, note, paths, remember, secret_line, text_of


async def refused(awaitable):
    with pytest.raises(CircleError) as refusal:
        await awaitable
    assert refusal.value.next
    return refusal.value.code


async def test_an_item_keeps_its_id_and_history_through_every_change(home):
    made = await note(home, "/a/one", "first")
    await edit(home, made.id, "second")
    await do(home, edits.rename, made.id, "two.md")
    await do(home, edits.move, made.id, "/b/")
    await delete(home, made.id)
    back = await do(home, trash.restore, "/b/two.md")
    assert (back.id, back.path) == (made.id, "/b/two.md")
    history = await browse.history(home, made.id)
    actions = ["restored", "deleted", "moved", "renamed", "edited", "created"]
    assert [revision.action for revision in history] == actions
    old = await do(home, trash.restore, made.id, history[-1].id[:8])
    assert (old.path, await text_of(home, made.id)) == ("/b/two.md", "first")


async def test_a_stale_write_is_refused_and_can_be_kept_as_a_conflict(home):
    seen = await note(home, "/a.md", "base")
    await edit(home, "/a.md", "theirs")
    assert await refused(do(home, edits.edit, seen, "mine")) == "stale"
    assert await text_of(home, "/a.md") == "theirs"
    both = await do(home, edits.keep_both, seen, "mine")
    assert {(await browse.read(home, both.id, head)).text for head in both.heads} == {
        "mine",
        "theirs",
    }


async def test_a_refused_change_leaves_nothing_behind(home):
    await note(home, "/x.md")
    change = await edits.move(home, "/x.md", "/new/folder/")
    await edit(home, "/x.md", "changed")
    assert await refused(changes.apply(home, change)) == "stale"
    assert await paths(home) == ["/x.md"]


async def test_saving_the_same_text_changes_nothing(home):
    made = await note(home, "/a.md", "café\r\n".encode("utf-16"))
    assert (await edit(home, made.id, "café\r\n")).heads == made.heads


async def test_names_compare_after_normalising_and_case_matters(home):
    await note(home, "/caf\u00e9.md")
    assert await refused(note(home, "/cafe\u0301.md")) == "exists"
    await note(home, "/Caf\u00e9.md")
    assert (await browse.get(home, "/cafe\u0301.md")).name == "caf\u00e9.md"
    assert await refused(do(home, edits.make_folder, "/caf\u00e9.md")) == "exists"


@pytest.mark.parametrize("name", ["", " ", "..", "a/b", "a\\b", "a\x1b", "x" * 301])
async def test_bad_folder_names(home, name):
    await do(home, edits.make_folder, "/a")
    assert await refused(do(home, edits.rename, "/a", name)) == "bad_name"


@pytest.mark.parametrize("destination", ["/a/b", "/a/b/new/", "/a/new"])
async def test_a_folder_cannot_go_inside_itself(home, destination):
    await do(home, edits.make_folder, "/a/b")
    assert await refused(do(home, edits.move, "/a", destination)) == "cycle"
    assert await paths(home) == ["/a", "/a/b"]


async def test_moving_a_folder_moves_its_paths(home):
    await note(home, "/a/b/c.md")
    await do(home, edits.move, "/a", "/x/y")
    assert await paths(home) == ["/x", "/x/y", "/x/y/b", "/x/y/b/c.md"]


async def test_a_ref_is_never_a_near_match(home):
    await note(home, "/Budget 2.md")
    for ref in ("/Budget 3.md", "/budget 2.md", "/Budget 2", ""):
        assert await refused(browse.get(home, ref)) == "not_found"
    assert await refused(delete(home, "/")) == "root"


async def test_restoring_a_folder_brings_back_what_went_with_it(home):
    for path in ("/a/kept.md", "/a/b/deep.md", "/a/earlier.md"):
        await note(home, path)
    await delete(home, "/a/earlier.md")
    await delete(home, "/a")
    assert await paths(home) == []
    assert len(await browse.trash(home)) == 5
    await do(home, trash.restore, "/a")
    assert await paths(home) == ["/a", "/a/b", "/a/b/deep.md", "/a/kept.md"]


async def test_restoring_a_note_finds_or_restores_its_folders(home):
    await note(home, "/a/b/c.md")
    await delete(home, "/a")
    await note(home, "/a/new.md")
    await do(home, trash.restore, "/a/b/c.md")
    assert await paths(home) == ["/a", "/a/b", "/a/b/c.md", "/a/new.md"]


async def test_an_ambiguous_path_lists_the_ids(home):
    ids = []
    for _ in range(2):
        ids.append((await note(home, "/a.md")).id)
        await delete(home, "/a.md")
    with pytest.raises(CircleError) as refusal:
        await trash.restore(home, "/a.md")
    assert all(id in refusal.value.next for id in ids)


async def test_the_preview_shows_exactly_what_will_change(home):
    await note(home, "/a.md", "text")
    effects, more = await changes.preview(home, await edits.move(home, "/a.md", "/x/b.md"))
    shown = [(effect.action, effect.path, effect.was) for effect in effects]
    assert (shown, more) == ([("created", "/x", None), ("moved", "/x/b.md", "/a.md")], 0)


async def test_no_way_in_takes_a_credential(home):
    line, value = secret_line()
    await note(home, "/a.md")
    attempts = [
        note(home, "/b.md", line),
        note(home, f"/{line}.md"),
        edit(home, "/a.md", line.encode("utf-16")),
        remember(home, "title", line),
        do(home, edits.make_folder, f"/{line}"),
        do(home, entries.add, line),
        do(home, entries.add, "fine", tags=[line]),
        do(home, entries.add, "fine", source="/a.md", quote=line),
    ]
    objects = await home.store.read(lambda db: db.value("SELECT count(*) FROM objects"))
    for attempt in attempts:
        with pytest.raises(CircleError) as refusal:
            await attempt
        assert (refusal.value.code, value in str(refusal.value)) == ("credential", False)
    assert await home.store.read(lambda db: db.value("SELECT count(*) FROM objects")) == objects
    assert not any(value.encode() in file.read_bytes() for file in home.path.iterdir())


async def test_an_entry_is_verified_only_by_a_quotation_that_is_there(home):
    await note(home, "/a.md", "One.\nThe timeout is 30s.\n")
    good = await do(home, entries.add, "good", source="/a.md", quote="timeout is 30s")
    bad = await do(home, entries.add, "bad", source="/a.md", quote="Timeout is 30s")
    bare = await do(home, entries.add, "bare")
    assert [(entry.status, entry.reason) for entry in (good, bad, bare)] == [
        ("verified", None),
        ("unverified", "quotation_not_found"),
        ("unverified", "no_source"),
    ]
    await edit(home, "/a.md", "The timeout is 60s.\n")
    assert (await browse.get(home, good.id)).reason == "source_changed"


async def test_repeating_an_entry_adds_only_its_new_quotation(home):
    await note(home, "/a.md", "proof")
    first = await do(home, entries.add, "claim")
    assert (await do(home, entries.add, "claim")).heads == first.heads
    grounded = await do(home, entries.add, "claim", source="/a.md", quote="proof")
    assert (grounded.id, grounded.status) == (first.id, "verified")
