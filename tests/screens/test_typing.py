"""What the person types is kept, arrives whole and shows literally."""

import asyncio
import re

from rich.cells import cell_len
from textual import events

from circle_tui.screens.app import PAGES
from circle_tui.screens.pasting import WholePastes
from circle_tui.services.drafts import Draft, Drafts
from circle_tui.services.knowledge import edits, entries
from circle_tui.services.review import proposals
from tests.scripted_agent import scripted
from tests.support import (
    delete,
    do,
    edit,
    note,
    paths,
    remember,
    secret_line,
    text_of,
)

ODD = "[/b] draft list[int] \x1b[2J\x9b0m 会议记录 🙂"


async def paste(person, text):
    person.app.post_message(events.Paste(text))
    await person.press()


def stored(home):
    return "".join(path.read_text() for path in (home.path / "drafts").glob("*"))


async def test_undo_asks_and_takes_the_change_back(home, using):
    await note(home, "/a.md")
    async with using(home, size=(80, 24)) as person:
        await person.type("emine \x13yU")
        await person.matches_picture()
        await person.type("n")
        assert await text_of(home, "/a.md") == "mine text\n"
        await person.press("ctrl+z", "y")
        assert await text_of(home, "/a.md") == "text\n"


async def test_a_draft_outlives_a_quit_and_a_change_under_it(home, using):
    await note(home, "/a.md", "one\r\ntwo\r\nthree\r\n")
    async with using(home) as person:
        await person.type("emy \x11")
        assert person.app.return_code == 0
    [file] = (home.path / "drafts").iterdir()
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    await edit(home, "/a.md", "one\r\ntwo\r\nthree\r\nfour\r\n")
    await do(home, edits.rename, "/a.md", "b.md")
    async with using(home, size=(80, 24)) as person:
        await person.matches_picture()
        await person.type("\x1be\n")
        await person.matches_picture()
        await person.type("\x13y")
    assert await text_of(home, "/b.md") == "my one\r\ntwo\r\nthree\r\nfour\r\n"
    assert not stored(home)


async def test_a_draft_is_offered_only_once_its_app_has_gone(home):
    first, second = Drafts(home.path), Drafts(home.path)
    running = asyncio.create_task(first.run())
    first.put(Draft("d", 1, "about", "Edit", "", ["typed"], [""]))
    assert len(await first.kept()) == 1
    assert not await second.kept()
    running.cancel()
    await asyncio.wait([running])
    assert [draft.typed for draft in await second.kept()] == [["typed"]]
    assert not list((home.path / "locks").glob("typist-*"))


async def test_forms_and_chats_are_offered_back_and_secrets_are_not_kept(home, using, tmp_path):
    await note(home, "/a.md")
    ada = await scripted(home, tmp_path, "ada", ["Hello."])
    line, value = secret_line()
    async with using(home) as person:
        await person.type("/session new ada\nHi\n")
        await person.comes_to_see("Hello.")
        await person.type("Half a thought\x1b/knowledge connect\n\tplainword\x11")
        assert "Quit without saving?" in person.sees
        assert "plainword" not in stored(home)
        await person.type("n\x1b1nKeys\n")
        await paste(person, f"harmless\n\n{line}\n")
        await person.type("\x11")
        assert "Quit without saving?" in person.sees
        assert "harmless" in stored(home) and value not in stored(home)
        await person.type("n\x1byaA statement\x11")
        assert person.app.return_code == 0 and "harmless" not in stored(home)
    (home.path / "drafts" / "broken.json").write_text('["half')
    async with using(home) as person:
        await person.type("\n\n\x13y/drafts\n\n")
        assert "Half a thought" in person.sees and "Hello." in person.sees
        await person.type("\n")
        assert not await person.app.drafts.kept()
    assert len(await paths(home)) == 2 and ada.prompts


async def test_pastes_arrive_whole_through_any_size_and_clicks_land(home, using):
    await note(home, "/a.md", "")
    async with using(home, size=(80, 24)) as person:
        await person.type("e")
        await paste(person, "会议记录 🙂 notes\r\n\x1b[1mtwo\rthree")
        await person.click_on("记")
        await person.type("|")
        before = person.sees
        for size in [(30, 8), (1, 1), (80, 24)]:
            await person._pilot.resize_terminal(*size)
            await person.press()
        assert person.sees == before
        await person.type("\x13y")
        assert await text_of(home, "/a.md") == "会议|记录 🙂 notes\n␛[1mtwo\nthree"
        await person.type("/")
        await paste(person, "knowledge add 会议记录 🙂\r\nsecond\tline\n")
        await person.type("\n")
        await person.click_on("🙂")
        await paste(person, "a\nb ")
        assert person.app.focused.value == "会议记录 a b 🙂 second line"


def test_a_paste_is_whole_wherever_the_reads_cut_it():
    text = "one\x1b[31m\x1b\x1b]0;t\x07 \x1b[200~\x1b[20"
    sent = f"a\x1b[200~{text}\x1b[201~\x1b[A\x1b[200~\x1b[201~b"
    for size in range(1, len(sent) + 1):
        parser = WholePastes()
        read = [e for at in range(0, len(sent), size) for e in parser.feed(sent[at : at + size])]
        assert [getattr(e, "key", None) or e.text for e in read] == ["a", text, "up", "", "b"]


async def test_odd_text_shows_literally_on_every_page(machines, using, tmp_path):
    home = machines[0]
    name = "[b] draft list[int] \x9b0m 会议记录 🙂"
    made = await note(home, f"/{name}/{name}.md", f"# {ODD}\n\n{ODD}\n")
    await delete(home, (await note(home, f"/{name}.txt", ODD)).id)
    entry = await do(home, entries.add, ODD, source=made.id, quote=ODD, tags=[name])
    kept = await remember(home, f"[/b] {name}", ODD)
    await proposals.propose(home, ODD, await entries.add(home, f"{ODD} again"))
    await scripted(home, tmp_path, "ada", [[ODD, {"tool": ODD, "kind": "search"}, "Done."]])

    async with using(home) as person:

        async def look(*keys, shows=""):
            await person.press(*keys)
            assert shows in person.sees
            assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", person.sees)
            assert {cell_len(row) for row in person.sees.split("\n")} == {120}

        async def run(line, shows=""):
            await person.press("ctrl+p")
            await paste(person, line)
            await look("enter", shows=shows)

        for item, shows in [(made, "list[int]"), (entry, "[/b] draft"), (kept, "[/b] [b] draft")]:
            await run(f"knowledge read {item.id}", shows)
            await look("h")
            for command in ("edit", "rename", "move", "delete"):
                await run(f"knowledge {command} {item.id}", "list[int]")
                await look("escape")
        for line in (f"knowledge read /{ODD}", ODD, f"session new {ODD}"):
            await run(line, "[/b] draft")
            await look("escape")
        await run("knowledge search draft list[int]", "会议记录")
        await run("session new ada")
        await paste(person, ODD)
        await look("enter")
        await person.comes_to_see("Done.")
        await look("escape", shows="[/b] draft list[int] ␛[2J")
        for page in PAGES[:-1]:
            await run(page.NAME)
            await look("end")
        await run("review")
        await look("end", shows="[/b] draft list[int]")
