"""Help, the palette, Find, and the settings that change keys and colours."""

import re
import tomllib

from circle_tui.screens import app, keys
from circle_tui.screens.pages.settings import ABOUT
from circle_tui.services import settings
from circle_tui.services.knowledge import browse
from circle_tui.services.review import proposals
from circle_tui.services.talking import sessions
from circle_tui.store import activity
from circle_tui.store import sessions as stored
from tests.support import note


def test_the_settings_page_has_every_setting_and_the_default_keys_are_valid():
    assert {*ABOUT, "keys"} == set(settings.Settings._fields)
    tables = app.CircleApp.key_tables()
    defaults = {id: keys.spelled(each) for id, each in keys.remappable(*tables).items()}
    assert keys.keymap(defaults, tables)[1] == {}


async def test_help_follows_the_focus(person):
    await person.type("?")
    assert "A page down" in person.sees
    assert not re.search("space +Fold", person.sees)
    await person.matches_picture()
    await person.press("escape", "left", "?")
    assert re.search("space +Fold", person.sees)
    await person.type("\x1bn", "f1")
    assert "Open in $EDITOR" in person.sees
    assert "Commands" not in person.sees


async def test_the_palette_offers_what_applies_and_mends_a_typo(person):
    await person.type("5/")
    assert "/knowledge rename" not in person.sees
    await person.matches_picture()
    await person.type("\n\x1b/re")
    assert re.search(r"▌ +/recap", person.sees)
    assert await proposals.count(person.app.home) == 3
    await person.type("ject\n")
    assert await proposals.count(person.app.home) == 2

    await person.type('/knowlege serach "two  spaces" C:\\notes\\a.md')
    assert "Did you mean /knowledge search?" in person.sees
    await person.type("\n")
    assert person.app.page.query_box.value == '"two  spaces" C:\\notes\\a.md'


async def test_one_key_finds_notes_sessions_and_proposals(person):
    home = person.app.home

    def talked(db):
        session = stored.create(db, 1, "Flaky test", "ada", "/")
        stored.append(db, 1, session.id, "agent", "ada", "It only fails on staging.")

    await home.store.write(talked)
    await person.press("6", "ctrl+f")
    await person.type("stagi")
    assert all(kind in person.sees for kind in ("· Note", "· Entry", "· Proposal", "· Session"))
    await person.matches_picture()
    await person.type("ng fails only", "down", "down", "down", "enter")
    assert person.app.page.row.session == (await sessions.listing(home))[0]
    await person.press("ctrl+f")
    await person.type("migrat\n")
    assert "Migrations" in (await browse.read(home, person.app.selected.id)).text


async def test_keys_and_theme_are_changed_and_a_mistake_names_its_line(home, using):
    await note(home, "/a.md", "# Alpha\n")
    file = home.path / "settings.toml"
    file.write_text('# mine\n[keys]\n"knowledge edit" = "ctrl+e"\n"knowledge rename" = "n"\n')
    async with using(home) as person:
        assert "The settings file has a mistake" in person.sees
        await person.type("e")
        assert "^e Edit" in person.sees
        assert len(person.app.screen_stack) == 1
        await person.press("ctrl+e")
        assert "Open in $EDITOR" in person.sees
        await person.type("\x1b,")
        assert person.app.mistakes[0].message.endswith(
            "line 4: `knowledge rename` cannot have the key of `knowledge new`."
        )
        await person.app.page.items.find((True, "knowledge rename"))
        await person.type("\nctrl+m\n")
        assert "cannot have ctrl+m" in person.sees
        await person.press("ctrl+u")
        await person.type("f2\ng\nj\n")
        await person.matches_picture()
        await person.press("1", "f2")
        assert "Rename" in person.sees
    chosen = {"knowledge edit": "ctrl+e", "knowledge rename": "f2"}
    assert tomllib.loads(file.read_text()) == {"theme": "light", "keys": chosen}
    assert "# mine" in file.read_text()


async def test_sentences_name_the_keys_as_they_are_now(home, using):
    file = home.path / "settings.toml"
    file.write_text('theme = "pink"\n[keys]\nsetup = "f2"\n"memory write" = "ctrl+n w"\n')
    async with using(home, size=(80, 24)) as person:
        assert "f2  Connect an agent" in person.sees
        await person.type("2")
        assert "^n  Write one" in person.sees
        await person.type("1,")
        assert "line 1" in person.sees  # a narrow terminal shows the mistake too
        file.write_text('[keys]\nsetup = "f3"\n"knowledge new" = "w"\n"knowledge edit" = "z"\n')
        await person.type("2,1")
        assert "f3  Connect an agent" in person.sees and "w  Write a note" in person.sees
        assert "cannot have the key of `fold`" in person.app.mistakes[0].message


async def test_80_columns_keep_the_pages_keys_the_versions_and_a_way_back(machines, using):
    await machines[0].store.write(activity.record, 1, "job", "A recap: done")
    async with using(machines[0], size=(80, 24)) as person:
        assert "s Search  n New note  e Edit  h History  ? Help" in person.sees
        await person.type("\n")
        assert "esc Back" in person.sees
        await person.type("\x1b8")
        assert all(each in person.sees for each in ("To settle", "a b Keep", "a (this device)"))
        await person.type("6")
        assert "Sent" in person.sees and "A recap" not in person.sees


async def test_light(machines, using):
    async with using(machines[0]) as person:
        await person.type("/knowledge read /Runbooks/Staging.md\n8,\nj\n")
        for tab in "1258":
            await person.type(tab)
            await person.matches_picture()


async def test_no_color(machines, using, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with using(machines[0]) as person:
        for typed in ["sstaging\n", "8"]:
            await person.type(typed)
            await person.matches_picture()


async def test_an_items_text_is_copied_as_it_is(home, using):
    text = "# Alpha\n\n[/b] 会议  记录\n"
    await note(home, "/Plans/a.md", text)
    async with using(home) as person:
        await person.type("Y")
        assert person.app.clipboard == text
        await person.type("/knowledge copy /Plans\n")
        assert "A folder has no text" in person.sees
        assert person.app.clipboard == text
