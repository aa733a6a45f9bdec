import asyncio
import sys
from contextlib import nullcontext

import pytest

from circle_tui.services.knowledge import browse
from circle_tui.store import items
from tests.support import delete, edit, note, paths, secret_line, text_of, write_files


async def test_welcome_leads_to_an_import(home, using, tmp_path):
    pictures = dict.fromkeys(["b.png", "c.png"], b"\x89PNG\0\0\0")
    folder = write_files(tmp_path / "my notes", {"a.md": "# Alpha\n", **pictures})
    async with using(home) as person:
        await person.type(f"i{folder}\x13")
        assert "b.png" in person.sees and "c.png" in person.sees
        assert person.sees.count("It is binary") == 1
        await person.press("escape")
        assert "Alpha" in person.sees
    assert await text_of(home, "/my notes/a.md") == "# Alpha\n"


async def test_welcome_leads_to_the_demo(home, using):
    async with using(home) as person:
        await person.press("d")
    assert person.app.return_value == "demo"


async def test_a_note_is_written_renamed_moved_deleted_and_restored(home, using):
    async with using(home) as person:
        await person.type("nPlan\nShip it.\x13")
        assert await paths(home) == []
        await person.type("y")
        assert await text_of(home, "/Plan.md") == "Ship it."
        await person.type("rNew plan.md\ny" + "m/Work\ny")
        assert await paths(home) == ["/Work", "/Work/New plan.md"]
        await person.type("dy")
        assert await paths(home) == ["/Work"]
        await person.type("/knowledge restore /Work/New plan.md\ny")
    assert await text_of(home, "/Work/New plan.md") == "Ship it."


async def test_no_means_nothing_changes(home, using):
    await note(home, "/a b.md")
    async with using(home) as person:
        await person.type("dn" + "/knowledge rename /a b.md c d.md\n")
        assert "/a b.md → /c d.md" in person.sees
        await person.press("escape")
    assert len(await browse.history(home, "/a b.md")) == 1


async def test_an_edit_leaves_the_other_lines_byte_for_byte(home, using):
    content = "one\r\ntwo \x1b[1m\nthree\u2028\x0c\rfour".encode()
    await note(home, "/a.md", content)
    async with using(home) as person:
        await person.type("eX\x13y")
    assert await browse.raw(home, "/a.md") == b"X" + content


async def test_a_stale_edit_is_kept_as_a_second_version(home, using, steady_ids):
    await note(home, "/a.md", "one\n")
    async with using(home) as person:
        await person.type("emine ")
        await edit(home, "/a.md", "theirs\n")
        await person.type("\x13y")
        await person.matches_picture()
        await person.type("y")
    item = await browse.get(home, "/a.md")
    texts = {(await browse.read(home, item.id, head)).text for head in item.heads}
    assert texts == {"mine one\n", "theirs\n"}


async def test_a_credential_is_refused_and_the_typing_stays(home, using):
    line, _value = secret_line()
    async with using(home) as person:
        await person.type(f"nEnv\n{line}\x13y")
        assert "line 1" in person.sees
        assert person.app.screen.text == line
    assert await paths(home) == []


async def test_an_old_revision_is_restored_from_history(home, using):
    await note(home, "/a.md", "first\n")
    await edit(home, "/a.md", "second\n")
    async with using(home) as person:
        await person.type("h")
        assert "- first" in person.sees and "+ second" in person.sees
        await person.type("jRy")
    assert await text_of(home, "/a.md") == "first\n"


@pytest.mark.parametrize("keys", ["Ey", "E\x11ny", "e\x0f\x13y"])
async def test_the_persons_own_editor(home, using, monkeypatch, tmp_path, keys):
    script = tmp_path / "editor.py"
    script.write_text("import sys; open(sys.argv[1], 'a').write('more')")
    monkeypatch.setenv("VISUAL", f"{sys.executable} {script}")
    await note(home, "/a.md", "text\n")
    async with using(home) as person:
        monkeypatch.setattr(person.app, "suspend", nullcontext)
        await person.type(keys)
    assert await text_of(home, "/a.md") == "text\nmore"


async def test_an_entry_is_added_with_its_quotation(home, using):
    await note(home, "/a.md", "The port is 8443.\n")
    async with using(home) as person:
        await person.type("aUse 8443\nport is 8443\x13y")
        assert "✓ Verified" in person.sees


async def test_search_filters_and_says_what_it_left_out(person):
    await person.type("sroll\n")
    assert "Rollback" in person.sees and "2 in conflict left out" in person.sees
    await person.type("\x1bsport\nf\tentry\x13")
    assert [hit.item.kind for hit in person.app.page.items.rows] == ["entry"]


async def test_a_long_list_is_fetched_as_the_cursor_goes(home, using):
    for n in range(150):
        await note(home, f"/f/{n:03}.md", f"common word {n}\n")
    async with using(home) as person:
        await person.type("/knowledge list /f\n")
        assert len(person.app.page.items.rows) < 150
        await person.press("end")
        assert "common word 149" in person.sees
        await person.type("scommon\nG")
        assert len({hit.item.id for hit in person.app.page.items.rows}) == 150


async def test_the_tree_is_walked_by_keys(home, using):
    await note(home, "/a/b/deep.md", "far down\n")
    await note(home, "/top.md")
    async with using(home) as person:
        await person.press("left", "down", "down", "right", "down", "enter")
        assert person.app.selected.path == "/a/b/deep.md"
        assert "far down" in person.sees


async def test_tab_completes_commands_and_paths(person):
    await person.type("/kn hi\t/run\tsta\t\n")
    assert person.app.selected.path == "/Runbooks/Staging.md"
    assert person.app.page.detail.in_history


async def test_another_process_shows_without_a_key(home, using, tmp_path):
    await note(home, "/a.md")
    (tmp_path / "b.md").write_text("# From outside\n")
    async with using(home) as person:
        command = ["-m", "circle_tui", "--home", home.path, "import", tmp_path / "b.md"]
        assert await (await asyncio.create_subprocess_exec(sys.executable, *command)).wait() == 0
        await person.comes_to_see("From outside")
        assert person.app.selected.path == "/a.md"


async def test_text_stays_text(home, using):
    text = "[bold]x[/] [@click=app.quit]y \x1b]0;title\x07 &#27;[2J <div>kept</div>\n"
    await note(home, "/[red]n.md", text)
    async with using(home, size=(200, 30)) as person:
        for keys in ["", "h", "\x1bd", "\x1be"]:
            await person.type(keys)
            assert "[bold]x[/] [@click=app.quit]y" in person.sees
            assert "<div>kept</div>" in person.sees and "[red]n.md" in person.sees
            assert "\x1b" not in person.sees and "\x07" not in person.sees


async def test_the_end_of_a_long_note_and_a_match_deep_in_it(home, using):
    sections = [f"## Part {n}\n\nWords of part{n}.\n\n" for n in range(3000)]
    await note(home, "/long.md", "".join(sections))
    async with using(home) as person:
        await person.press("enter", "end")
        assert "part2999" in person.sees
        await person.type("/knowledge search part1500\n")
        assert "Words of part1501" in person.sees


@pytest.mark.parametrize("typed", ["emine ", "emine \x13", "nA title", "aA statement"])
async def test_quitting_asks_before_it_loses_typing(home, using, typed):
    await note(home, "/a.md")
    (home.path / "drafts").write_text("a file in the way, so that no draft can be kept")
    async with using(home) as person:
        await person.type(typed)
        before = person.sees
        await person.press("ctrl+q", "ctrl+q")
        assert "Quit without saving?" in person.sees
        await person.type("n")
        assert person.sees == before
        await person.press("ctrl+q", "y")
        assert person.app.return_code == 0


async def test_a_new_folder_goes_into_the_open_one(home, using):
    await note(home, "/Work/a.md")
    async with using(home) as person:
        await person.type("/knowledge list /Work\nNPlans\ny")
    assert "/Work/Plans" in await paths(home)


async def test_the_next_key_brings_the_hints_back(home, using):
    await note(home, "/a.md")
    async with using(home) as person:
        await person.type("eX\x13y")
        assert "Saved /a.md" in person.sees
        await person.type("2")
        assert "l What agents get" in person.sees


async def test_a_note_deleted_under_the_editor_keeps_the_typing(home, using):
    await note(home, "/a.md", "one\n")
    async with using(home) as person:
        await person.type("emine ")
        await delete(home, "/a.md")
        await person.type("\x13yy8")
        assert "deleted in one place" in person.sees and "+ mine one" in person.sees


async def test_a_note_edited_under_the_question_is_not_deleted(home, using):
    await note(home, "/a.md", "one\n")
    async with using(home) as person:
        await person.type("d")
        await edit(home, "/a.md", "two\n")
        await person.type("y")
        assert "Not done" in person.sees
    assert await paths(home) == ["/a.md"]


async def test_the_mouse_picks_rows_tabs_and_hints(person):
    await person.click_on("Rollback")
    assert person.app.selected.path == "/Runbooks/Rollback.md"
    await person.click_on("Memory")
    await person.click_on("On or off")
    assert "Enable it?" in person.sees


async def test_keys_act_on_the_selected_one_of_two_notes_with_one_path(home, using, monkeypatch):
    first = await note(home, "/a.md", "first text\n")
    with monkeypatch.context() as patch:  # as another client may send them
        patch.setattr(items, "siblings_like", lambda *_: [])
        second = await note(home, "/a.md", "second text\n")
    async with using(home) as person:
        await person.type("aA claim\nsecond text\x13y")
        assert "✓ Verified" in person.sees
        await person.type("jrb.md\ny")
    assert [(await browse.get(home, item.id)).path for item in (first, second)] == [
        "/a.md",
        "/b.md",
    ]


async def test_a_found_note_shrinks_while_its_text_is_out_of_view(home, using):
    sections = "".join(f"## Part {n}\n\nWords.\n\n" for n in range(50))
    await note(home, "/a.md", sections + "needle\n")
    async with using(home, size=(80, 24)) as person:
        await person.type("sneedle\n")
        await edit(home, "/a.md", "# Short needle\n")
        await person.comes_to_see("Short needle")
        await person.type("\n")
        assert "─ Note ─" in person.sees and "Short needle" in person.sees
