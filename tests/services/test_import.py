import asyncio
import os
import shutil
from contextlib import aclosing, closing
from pathlib import Path

import pytest

from circle_tui.errors import CircleError
from circle_tui.hub.server import Hub
from circle_tui.services.knowledge import browse, conflicts, edits, entries, search
from circle_tui.services.transfer import exporting, importing
from tests.support import (
    delete,
    do,
    edit,
    note,
    paths,
    remember,
    secret_line,
    text_of,
    write_files,
)

FILES = {
    "a.md": "---\ntitle: Alpha\ntags: [x]\n---\nbody\r\n",
    "sub/to_do.md": "one",
    "sub/to-do.md": b"\xef\xbb\xbftwo",
    "sub/to do.txt": "three".encode("utf-16"),
    "data.json": '{"a": 1}',
    "empty.md": "",
    "备份.md": "每天晚上备份数据库，并在早上检查结果。".encode("gbk"),
    "large.md": "many words\n" * 120_000,
}


@pytest.fixture
def folder(tmp_path):
    return write_files(tmp_path / "notes", {"a.md": "first\n", "sub/b.md": "other\n"})


async def run(home, *sources, **options):
    report = await importing.import_paths(home, sources, **options)
    return dict(report.counts - type(report.counts)())


def tree(folder):
    return {p.relative_to(folder): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


async def test_export_gives_back_the_same_bytes(home, tmp_path):
    source = write_files(tmp_path / "notes", FILES)
    (source / "nothing" / "here").mkdir(parents=True)
    assert await run(home, source) == {"added": len(FILES)}
    alpha = await browse.get(home, "/notes/a.md")
    assert (alpha.title, alpha.tags) == ("Alpha", ("x",))
    assert [hit.item.name for hit in (await search.search(home, "数据")).hits] == ["备份.md"]
    await exporting.export(home, tmp_path / "out")
    assert tree(tmp_path / "out" / "notes") == tree(source)
    assert await run(home, source) == {"unchanged": len(FILES)}
    assert await run(home, tmp_path / "out", into="/") == {"unchanged": len(FILES)}


async def test_importing_again_keeps_identity_and_never_deletes(home, folder):
    await run(home, folder)
    before = await browse.get(home, "/notes/a.md")
    write_files(folder, {"a.md": "second\n", "new.md": "new"})
    (folder / "sub/b.md").unlink()
    assert await run(home, folder) == {"added": 1, "updated": 1}
    assert await text_of(home, before.id) == "second\n"
    assert "/notes/sub/b.md" in await paths(home)
    write_files(folder, {"a.md": "first\n"})
    await run(home, folder)
    assert await text_of(home, before.id) == "first\n"


async def test_an_edit_in_circle_is_never_overwritten(home, folder):
    await run(home, folder)
    await edit(home, "/notes/a.md", "mine\n")
    assert await run(home, folder) == {"unchanged": 2}
    write_files(folder, {"a.md": "on disk\n"})
    assert await run(home, folder) == {"unchanged": 1, "updated": 1, "conflicts": 1}
    write_files(folder, {"a.md": "on disk again\n"})
    await run(home, folder)
    conflict = await conflicts.get(home, "/notes/a.md")
    assert [version.text for version in conflict.versions] == ["mine\n", "on disk again\n"]
    assert conflict.base.text == "first\n"


async def test_moves_in_circle_are_followed(home, folder):
    await run(home, folder)
    await do(home, edits.move, "/notes/a.md", "/kept.md")
    await do(home, edits.rename, "/notes/sub", "renamed")
    write_files(folder, {"a.md": "second\n", "sub/c.md": "new"})
    assert await run(home, folder) == {"added": 1, "updated": 1, "unchanged": 1}
    assert await text_of(home, "/kept.md") == "second\n"
    assert await paths(home) == [
        "/kept.md",
        "/notes",
        "/notes/renamed",
        "/notes/renamed/b.md",
        "/notes/renamed/c.md",
    ]


async def test_a_deleted_note_stays_deleted_but_a_deleted_source_comes_afresh(home, folder):
    await run(home, folder)
    await delete(home, "/notes/a.md")
    await run(home, folder)
    assert "/notes/a.md" not in await paths(home)
    await delete(home, "/notes")
    assert await run(home, folder) == {"added": 2}


async def test_a_moved_source_folder_still_updates_its_notes(home, folder, tmp_path):
    await run(home, folder)
    moved = Path(shutil.move(folder, tmp_path / "elsewhere" / "notes"))
    write_files(moved, {"a.md": "second\n"})
    assert await run(home, moved) == {"updated": 1, "unchanged": 1}


async def test_another_file_of_the_same_name_overwrites_nothing(home, tmp_path):
    write_files(tmp_path, {"x/README.md": "about x", "y/README.md": "about y"})
    await run(home, tmp_path / "x/README.md")
    await run(home, tmp_path / "y/README.md")
    versions = (await conflicts.get(home, "/README.md")).versions
    assert {version.text for version in versions} == {"about x", "about y"}


async def test_an_accent_in_either_form_is_one_note(home, tmp_path):
    source = write_files(tmp_path / "n", {"caf\u00e9.md": "one"})
    await run(home, source)
    (source / "caf\u00e9.md").unlink()
    write_files(source, {"cafe\u0301.md": "two"})
    assert await run(home, source) == {"updated": 1}


async def test_bad_files_are_listed_and_stop_nothing(home, folder):
    line, value = secret_line()
    write_files(
        folder, {"image.png": bytes(range(256)), "keys.md": f"\n{line}", "bad\\dir/x.md": "x"}
    )
    write_files(
        folder, {"template.md": "---\nmade: {{date}}\n---\nbody", os.fsdecode(b"\xff.md"): "x"}
    )
    with (folder / "huge.md").open("wb") as huge:
        huge.truncate(500_000_000)
    (folder / "dangling.md").symlink_to("nowhere")
    (folder / "self").symlink_to("self")
    (folder / "sub" / "loop").symlink_to(folder)
    os.mkfifo(folder / "pipe")
    report = await importing.import_paths(home, [folder])
    reasons = {Path(path).name: reason for path, reason in report.skipped}
    expected = {
        "image.png": "binary",
        "keys.md": "line 2",
        "huge.md": "limit",
        "dangling.md": "cannot be read",
        "self": "cannot be read",
        "loop": "link",
        "pipe": "ordinary",
        "bad\\dir": "cannot hold",
        "x.md": "cannot hold",
        os.fsdecode(b"\xff.md"): "UTF-8",
    }
    assert reasons.keys() == expected.keys()
    assert all(expected[name] in reason and value not in reason for name, reason in reasons.items())
    assert report.counts["added"] == 3
    assert [Path(path).name for path, _ in report.warnings] == ["template.md"]


async def test_hidden_and_excluded_things_are_left_out(home, folder):
    left_out = [".git/x.md", ".env", "._a.md", "a.md~", "drafts/x.md", "sub/x.log", "sub/old/x.md"]
    write_files(folder, dict.fromkeys([*left_out, "..md"], "text"))
    await run(home, folder, into="/in", exclude=["drafts/", "*.log", "sub/old/**"])
    assert await paths(home) == ["/in", "/in/..md", "/in/a.md", "/in/sub", "/in/sub/b.md"]


async def test_the_home_itself_is_never_imported(home):
    (home.path / "hub-token").write_text("plain words")
    for source in (home.path.parent, home.path / "hub-token"):
        assert await run(home, source) == {}


async def test_a_missing_source_says_so_and_changes_nothing(home, folder):
    await run(home, folder)
    shutil.rmtree(folder)
    with pytest.raises(CircleError, match="No such file"):
        await run(home, folder)
    assert len(await paths(home)) == 4


async def test_a_cancelled_import_keeps_its_batches_and_resumes(home, tmp_path, monkeypatch):
    monkeypatch.setattr(importing, "BATCH_FILES", 4)
    source = write_files(tmp_path / "n", {f"{n}.md": f"note {n}" for n in range(10)})
    task = asyncio.create_task(run(home, source, progress=lambda done, total: task.cancel()))
    with pytest.raises(asyncio.CancelledError):
        await task
    assert await run(home, source) == {"unchanged": 3, "added": 7}


async def test_watching_follows_edits_and_renames(home, folder):
    async with asyncio.timeout(30), aclosing(importing.watch(home, [folder])) as rounds:
        assert (await anext(rounds)).counts["added"] == 2
        a, b = [await browse.get(home, path) for path in ("/notes/a.md", "/notes/sub/b.md")]
        write_files(folder, {".a.tmp": "second\n"})
        (folder / ".a.tmp").replace(folder / "a.md")
        await anext(rounds)
        assert await text_of(home, a.id) == "second\n"
        (folder / "a.md").rename(folder / "z.md")
        await anext(rounds)
        assert (await browse.get(home, a.id)).path == "/notes/z.md"
        (folder / "sub").rename(folder / "moved")
        await anext(rounds)
        assert (await browse.get(home, b.id)).path == "/notes/moved/b.md"


async def test_exported_names_are_safe_on_windows_and_macos(home, tmp_path):
    for name in ("a:b?.md", "a_b_.md", "CON.md", "Note.md", "note.md", "dot./x.md", "长" * 200):
        await note(home, f"/{name}", name)
    await remember(home, "CI/CD", "text")
    await do(home, entries.add, "A claim.", source="/note.md", quote="note")
    await exporting.export(home, tmp_path / "out")
    files = {str(path): content for path, content in tree(tmp_path / "out").items() if content}
    assert files.pop("A claim.entry.md") == "A claim.\n\n> note\n\n— /note.md\n".encode()
    assert files.pop("a_b_.md") == b"a_b_.md"
    assert {name.lower() for name in files} == {
        *("a_b_ (2).md", "_con.md", "note.md", "note (2).md", "dot_/x.md", "memory/ci_cd.md"),
        "长" * 66 + ".md",
    }


async def test_export_overwrites_only_when_told_to(home, tmp_path):
    await note(home, "/a.md", "circle's")
    out = write_files(tmp_path / "out", {"a.md": "theirs"})
    assert (await exporting.export(home, out)).in_the_way == [out / "a.md"]
    assert (out / "a.md").read_text() == "theirs"
    await exporting.export(home, out, overwrite=True)
    assert (out / "a.md").read_text() == "circle's"


async def test_a_credential_in_a_path_is_neither_repeated_nor_stored(home, folder):
    line, value = secret_line()
    files = {f"{line}.md": "text", f"sub/{line}.png": bytes(99), f"{line}/c.md": "text"}
    write_files(folder, files)
    report = await importing.import_paths(home, [folder, folder / line / "gone"])
    assert {str(Path(path).relative_to(folder)) for path, _ in report.skipped} == {
        *("<credential>", "<credential>/c.md", "<credential>/gone", "sub/<credential>")
    }
    assert all("path holds a credential" in reason for _, reason in report.skipped)
    assert report.counts["added"] == 2
    with pytest.raises(CircleError, match="holds a credential") as refusal:
        await run(home, folder / line, into="/elsewhere")
    assert value not in f"{report} {refusal.value}"
    assert not any(value.encode() in file.read_bytes() for file in home.path.iterdir())


async def test_a_hub_token_is_not_imported(home, tmp_path):
    with closing(Hub(tmp_path / "hub")) as hub:
        source = write_files(tmp_path / "other home", {"hub-token": hub.add_user("me")})
    [(_, reason)] = (await importing.import_paths(home, [source])).skipped
    assert "access token" in reason


async def test_a_name_may_start_with_a_tilde(home, tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {"~draft.md": "text"}))
    assert await run(home, Path("~draft.md")) == {"added": 1}


async def test_a_folder_renamed_on_disk_moves_with_all_that_is_in_it(home, folder):
    write_files(folder, {"sub/c.md": "c", "sub/deep/d.md": "d"})
    await run(home, folder)
    sub = await browse.get(home, "/notes/sub")
    entry = await do(
        home, entries.add, "A claim.", folder=sub.path, source="/notes/sub/b.md", quote="other"
    )
    (folder / "new").mkdir()
    write_files((folder / "sub").rename(folder / "new/name"), {"c.md": "changed"})
    assert await run(home, folder) == {"updated": 3, "unchanged": 1}
    assert (await browse.get(home, sub.id)).path == "/notes/new/name"
    assert not any("sub" in path for path in await paths(home))
    entry = await browse.get(home, entry.id)
    assert (entry.path, entry.status) == ("/notes/new/name", "verified")
    assert len(await browse.history(home, "/notes/new/name/c.md")) == 2
    assert await run(home, folder) == {"unchanged": 4}


async def test_one_note_in_common_does_not_make_two_folders_one(home, folder):
    await run(home, write_files(folder, {"sub/README.md": "about sub"}))
    shutil.rmtree(folder / "sub")
    await run(home, write_files(folder, {"new/b.md": "other\n", "new/README.md": "about new"}))
    assert await text_of(home, "/notes/sub/README.md") == "about sub"
    assert await text_of(home, "/notes/new/README.md") == "about new"


async def test_a_file_that_is_behind_the_note_is_no_conflict(home, folder):
    await run(home, folder)
    await edit(home, "/notes/a.md", "second\n")
    await edit(home, "/notes/a.md", "third\n")
    assert await run(home, write_files(folder, {"a.md": "second\n"})) == {"unchanged": 2}
    assert await text_of(home, "/notes/a.md") == "third\n"


async def test_watching_outlasts_a_name_that_is_not_utf8(home, folder):
    async with asyncio.timeout(30), aclosing(importing.watch(home, [folder])) as rounds:
        await anext(rounds)
        write_files(folder, {os.fsdecode(b"\xff/x.md"): "x", "a.md": "second\n"})
        [(_, reason)] = (await anext(rounds)).skipped
        assert "UTF-8" in reason
        assert await text_of(home, "/notes/a.md") == "second\n"
        write_files(folder, {"a.md": "third\n"})
        await anext(rounds)
        assert await text_of(home, "/notes/a.md") == "third\n"


async def test_watching_waits_for_a_source_that_went_away(home, folder):
    async with asyncio.timeout(30), aclosing(importing.watch(home, [folder])) as rounds:
        await anext(rounds)
        shutil.rmtree(folder)
        assert [path for path, _ in (await anext(rounds)).skipped] == [str(folder)]
        for text in ("back", "edited"):
            write_files(folder, {"a.md": text})
            await anext(rounds)
            assert await text_of(home, "/notes/a.md") == text
    assert len(await paths(home)) == 4


PLAN = "".join(f"Step {n} of the release is written down in this sentence.\n" for n in range(6))


async def test_a_file_renamed_and_edited_is_still_the_same_note(home, tmp_path):
    folder = write_files(tmp_path / "n", {"plan.md": PLAN})
    await run(home, folder)
    before = await browse.get(home, "/n/plan.md")
    (folder / "plan.md").unlink()
    edited = PLAN.replace("Step 2", "Stage 2") + "And one more.\n"
    write_files(folder, {"done/release.md": edited, "other.md": "Something else.\n"})
    assert await run(home, folder) == {"added": 1, "updated": 1}
    assert (await browse.get(home, "/n/done/release.md")).id == before.id
    assert await text_of(home, "/n/done/release.md") == edited
    assert "/n/plan.md" not in await paths(home)
    assert await run(home, folder) == {"unchanged": 2}


@pytest.mark.parametrize(
    ("stays", "arrives"),
    [
        ({"sunday.md": PLAN + "Rested."}, {"tuesday.md": PLAN + "Met Bo."}),
        ({}, {"one.md": PLAN + "One.", "two.md": PLAN + "Two."}),
    ],
    ids=["a template", "two heirs"],
)
async def test_a_new_file_that_only_resembles_a_gone_one_is_a_new_note(
    home, tmp_path, stays, arrives
):
    folder = write_files(tmp_path / "n", {"monday.md": PLAN + "Met Al."} | stays)
    await run(home, folder)
    (folder / "monday.md").unlink()
    assert (await run(home, write_files(folder, arrives)))["added"] == len(arrives)
    assert await text_of(home, "/n/monday.md") == PLAN + "Met Al."
