"""What all pages share: lists that jump, details that are pages, and the small pictures."""

import pytest

from circle_tui.screens import words
from circle_tui.screens.widgets import pictures, rows
from circle_tui.services import demo_work
from circle_tui.services.knowledge import browse, entries, memory
from circle_tui.services.review import proposals
from circle_tui.services.talking import agents
from circle_tui.services.transfer import importing
from tests.support import do, note, write_files


async def test_a_long_list_jumps_and_keeps_its_place(home, using, tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "PAGE", 20)
    folder = write_files(tmp_path / "many", {f"n{n:03}.md": f"Text {n}\n" for n in range(200)})
    await importing.import_paths(home, [folder], into="/Many")
    async with using(home) as person:
        items = person.app.page.items
        await person.type("/knowledge read /Many/n120.md\n\x1b")
        assert "121 of 200" in person.sees and len(items.rows) <= 60
        await person.press("end")
        assert person.app.selected.name == "n199.md" and len(items.rows) <= 60
        await person.type("k" * 25)
        assert person.app.selected.name == "n174.md" and "175 of 200" in person.sees
        await note(home, "/Many/a.md")
        await person.comes_to_see("176 of 201")
        assert person.app.selected.name == "n174.md"
        await person.press("home")
        assert person.app.selected.name == "a.md"


async def test_a_proposal_behind_its_list_is_shown_before_it_is_approved(home, using):
    for title in "AB":
        await proposals.propose(home, "scout", await memory.write(home, title, f"Text {title}"))
    async with using(home, size=(80, 24)) as person:
        await person.type("5")
        assert "Text A" not in person.sees
        await person.type("a")
        assert "Text A" in person.sees and await proposals.count(home) == 2
        await person.type("nj\n")
        assert "Text B" in person.sees
        await person.type("\x1b")
        assert "2 of 2" in person.sees and person.app.focused is person.app.page.items
        await person.type("\naa")
        assert "Nothing is waiting" in person.sees
    assert len((await memory.personal(home)).items) == 2


async def test_a_long_quotation_folds_except_in_review(home, using):
    text = "\n".join(f"Line {n}." for n in range(8))
    await note(home, "/a.md", text)
    await do(home, entries.add, "Long", source="/a.md", quote=text)
    await proposals.propose(home, "scout", await entries.add(home, "B", source="/a.md", quote=text))
    async with using(home) as person:
        assert "Line 2." in person.sees and "Line 3." not in person.sees
        assert "5 more lines" in person.sees
        await person.type("z")
        assert "Line 7." in person.sees
        await person.type("z5")
        assert "Line 7." in person.sees


async def test_the_screen_leads_from_an_empty_home_to_an_agent(home, using, project):
    write_files(project, {"notes/a.md": "Staging listens on 8443.\n"})
    async with using(home, size=(80, 24)) as person:
        assert "i  Import a folder" in person.sees
        await person.type("inotes\x13\n")
        await person.comes_to_see("s  Search your notes")
        await person.type("sstaging\n")
        assert "✓ Search your notes" in person.sees and "A  Connect an agent" in person.sees
        await person.matches_picture()
        await person.type("A\ny\n")
        assert "Next steps" not in person.sees
        await person.type("6")
        person.app.page._show_transfer(("up", 30, 120))
        await person.comes_to_see("━━━━━━━━────────────────────── 25%")


async def test_the_demo_starts_no_agent_by_itself(home, using, monkeypatch):
    await agents.add(home, "mine", ["true"])
    monkeypatch.setattr(agents, "probe", lambda *_given: pytest.fail("It was started."))
    async with using(home) as person:
        person.app.demo = True
        await person.type("/agents\n")
        assert "Not checked yet" in person.sees


async def test_the_count_is_that_of_the_list(machines):
    home = machines[0]
    await demo_work.furnish(home)
    facts = (await browse.get(home, "/Facts")).id
    for folder in (None, (await browse.get(home, "/")).id, facts):
        listed = await browse.contents(home, folder, 1000)
        assert await browse.count(home, folder) == len(listed)
    assert [await browse.count(home, facts, item) for item in listed] == [*range(len(listed))]


def test_a_history_forks_and_merges():
    history = [("m", "ab"), ("a", "o"), ("b", "o"), ("o", "")]
    assert pictures.graph(history) == ["●─╮", "● │", "│ ●", "●─╯"]
    rivals = [("a", "o"), ("b", "x"), ("c", "o"), ("x", "o"), ("o", "")]
    assert pictures.graph(rivals) == ["●    ", "│ ●  ", "│ │ ●", "│ ● │", "●─┴─╯"]


def test_an_unknown_time_says_so():
    assert words.when(None) == "time unknown"
