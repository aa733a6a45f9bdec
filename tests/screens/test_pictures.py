"""Every page and dialog, reached by keys. `make snapshots` renews the pictures."""

import asyncio

import pytest

from circle_tui.services import demo_work
from circle_tui.services.skills import packs, workflows
from circle_tui.services.transfer import importing
from tests.support import delete, note, write_files

WIDE, NARROW = (120, 32), (80, 24)
SIZES = pytest.mark.parametrize("size", [WIDE, NARROW], ids=["wide", "narrow"])
# Each picture's keys go on from the picture before.
PAGES = {
    "knowledge": "",
    "note": "/knowledge read /Runbooks/Staging.md\n",
    "entries": "/knowledge list /Facts\n",
    "search": "sstaging port",
    "search_chinese": "\n/knowledge search 备份\n",
    "memory": "2",
    "workflows": "3",
    "run": "j\n",
    "skills": "\x1bt",
    "chat": "4\n",
    "group": "\x1bj\n",
    "activity": "\x1b/activity\n\n",
    "review": "5",
    "review_unverified": "j\n",
    "review_memory": "\x1bj\n",
    "sync": "6",
    "conflicts": "8",
    "conflict_clean": "n\n",
    "history": "my/knowledge history /Team/On call.md\n",
    "team": "\x1b/knowledge team\n",
    "shared": "/knowledge shared\n",
    "team_memory": "/memory team\n",
    "agents": "/agents\n",
    "settings": ",",
    "palette": "/",
    "find": "\x1b/find staging\n",
    "help": "\x1b1?",
}
EMPTY = {"welcome": "", "knowledge": "1", "memory": "2", "workflows": "3", "review": "5"}
EMPTY |= {"sync": "6", "conflicts": "8"}
# Each is closed again before the next.
DIALOGS = {
    "knowledge": {
        "filter": "f",
        "form_problem": "f\tnotebook\x13",
        "command_line": "/",
        "command_line_paths": "/knowledge read /Runbooks/",
        "help": "?",
        "import": "i",
        "export": "x",
        "new_folder": "N",
        "editor": "/knowledge edit /Runbooks/Staging.md\n",
        "new_entry": "/knowledge read /Runbooks/Staging.md\na",
        "rename": "/knowledge rename /Runbooks/Staging.md\n",
        "confirm_move": "/knowledge move /Runbooks/Staging.md /Old\n",
        "confirm_delete": "/knowledge delete /Decisions\n",
        "problem": "/knowledge read /No such note.md\n",
        "links": "/knowledge links /Runbooks/Staging.md\n",
        "quote": "/knowledge quote /Runbooks/Rollback.md\njjjjjjj jjj",
    },
    "others": {
        "setup": "/setup\n",
        "connect": "/knowledge connect\n",
        "login": "/knowledge login\n",
        "disconnect": "/knowledge disconnect\n",
        "conflict_keep": "8b",
        "conflict_hunks": "h",
        "conflict_editor": "e",
        "conflict_merge_all": "M",
        "review_marked": "5  a",
        "review_reject": "*r",
        "loaded": "2l",
        "new_memory": "nTabs\nIndent with spaces.",
        "confirm_edit": "jeFirst of all: \x13",
        "discard": "ex\x1b",
    },
}


async def close_dialogs(person):
    for _deepest in range(5):
        if len(person.app.screen_stack) > 1:
            await person.press("y" if "Discard" in person.sees else "escape")
    assert len(person.app.screen_stack) == 1


@SIZES
async def test_pages(machines, using, size, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))  # no agent is installed
    await demo_work.furnish(machines[0])
    async with using(machines[0], size) as person:
        for name, typed in PAGES.items():
            await person.type(typed)
            async with asyncio.timeout(20):
                while "Asking the Hub" in person.sees:
                    await person.press()
            await person.matches_picture(name)


@SIZES
async def test_empty_home(home, using, size):
    async with using(home, size) as person:
        for name, typed in EMPTY.items():
            await person.type(typed)
            await person.matches_picture(name)


@pytest.mark.parametrize("part", DIALOGS)
async def test_dialogs(person, part):
    for name, typed in DIALOGS[part].items():
        await person.type(typed)
        await person.matches_picture(name)
        await close_dialogs(person)


async def test_dialogs_of_workflows(machines, using):
    home = machines[0]
    await packs.save(home, await packs.add(home, workflows.shipped()["meeting-actions"]))
    async with using(home, NARROW) as person:
        for name, typed in {"versions": "3v", "publish": "p"}.items():
            await person.type(typed)
            await person.matches_picture(name)
            await close_dialogs(person)
        await packs.publish(home, "meeting-actions", team=True)
        await person.type("s")
        await person.matches_picture("assign")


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
        await person.type("ino\t\x13")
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
