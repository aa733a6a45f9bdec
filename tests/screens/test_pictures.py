"""Every page and dialog, reached by keys. `make snapshots` renews the pictures."""

import asyncio

import pytest

from circle_tui.services import importing
from tests.support import delete, note, write_files

PICTURES = {
    "knowledge": "/knowledge read /Runbooks/Staging.md\n",
    "entry": "/knowledge list /Facts\n",
    "search": "sstaging port",
    "search_chinese": "/knowledge search 备份\n",
    "filter": "f",
    "history": "/knowledge history /Team/On call.md\n",
    "command_line": "/",
    "command_line_paths": "/knowledge read /Runbooks/",
    "help": "?",
    "editor": "/knowledge edit /Runbooks/Staging.md\n",
    "new_entry": "/knowledge read /Runbooks/Staging.md\na",
    "rename": "/knowledge rename /Runbooks/Staging.md\n",
    "confirm_move": "/knowledge move /Runbooks/Staging.md /Old\n",
    "confirm_delete": "/knowledge delete /Decisions\n",
    "problem": "/knowledge read /No such note.md\n",
    "import": "i",
    "memory": "2",
    "new_memory": "2nTabs\nIndent with spaces.",
    "conflicts": "8",
    "conflict_clean": "8n",
    "conflict_keep": "8b",
    "conflict_hunks": "8h",
    "conflict_editor": "8e",
    "conflict_merge_all": "8M",
    "export": "x",
    "new_folder": "N",
    "confirm_edit": "2jeFirst of all: \x13",
    "discard": "2ex\x1b",
    "quit": "2ex\x11",
    "form_problem": "f\tnotebook\x13",
    "review": "5",
    "review_unverified": "5j",
    "review_memory": "5jj",
    "review_marked": "5  a",
    "review_reject": "5*r",
    "quote": "/knowledge quote /Runbooks/Rollback.md\njjjjjjj jjj",
    "links": "/knowledge links /Runbooks/Staging.md\n",
    "loaded": "2l",
    "setup": "/setup\n",
    "connect": "/knowledge connect\n",
    "login": "/knowledge login\n",
    "disconnect": "/knowledge disconnect\n",
}


@pytest.mark.parametrize("name", PICTURES)
async def test_picture(machines, using, name):
    async with using(machines[0]) as person:
        await person.type(PICTURES[name])
        await person.matches_picture()


@pytest.mark.parametrize("typed", ["", "\n", "8"], ids=["list", "reading", "conflicts"])
async def test_narrow(machines, using, typed):
    async with using(machines[0], size=(80, 24)) as person:
        await person.type(typed)
        await person.matches_picture()


@pytest.mark.parametrize("typed", ["", "6", "2", "5"], ids=["welcome", "sync", "memory", "review"])
async def test_empty_home(home, using, typed):
    async with using(home, size=(80, 24)) as person:
        await person.type(typed)
        await person.matches_picture()


async def test_progress(home, using, monkeypatch):
    async def halfway(home, paths, exclude, progress):
        progress(500, 1200)
        await asyncio.Event().wait()

    monkeypatch.setattr(importing, "import_paths", halfway)
    async with using(home, size=(80, 24)) as person:
        typing = asyncio.create_task(person.type("/knowledge import notes\n"))
        await person.comes_to_see("500 of 1,200")
        await person.matches_picture()
        await person.press("escape")
        await typing
        assert "Importing again does the rest" in person.sees


async def test_import_report(home, using, tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {"notes/a.md": "# Alpha\n", "notes/b.md": b"\0\1\0\0"}))
    async with using(home, size=(80, 24)) as person:
        await person.type("inotes\x13")
        await person.matches_picture()


async def test_export_asks_before_overwriting(home, using, tmp_path, monkeypatch):
    await note(home, "/a.md", "ours\n")
    monkeypatch.chdir(write_files(tmp_path, {"out/a.md": "theirs\n"}))
    async with using(home, size=(80, 24)) as person:
        await person.type("xout\n")
        await person.matches_picture()
        assert (tmp_path / "out/a.md").read_text() == "theirs\n"
        await person.type("y")
    assert (tmp_path / "out/a.md").read_text() == "ours\n"


async def test_trash(home, using):
    await note(home, "/Plans/Old.md", "# Old plan\n\nNo longer needed.\n")
    await delete(home, "/Plans/Old.md")
    async with using(home) as person:
        await person.press("left", "end", "enter")
        await person.matches_picture()
