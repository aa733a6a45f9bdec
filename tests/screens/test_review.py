import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

from circle_tui.format.memory import MAX_ENABLED
from circle_tui.services.briefing import context, recall
from circle_tui.services.home import open_home
from circle_tui.services.knowledge import browse, entries, memory
from circle_tui.services.review import proposals
from tests.support import all_heads, do, edit, note, remember, text_of


async def propose(home, title, text):
    await proposals.propose(home, "scout", await memory.write(home, title, text))


async def test_from_a_tool_call_through_a_key_press_to_the_stored_bytes(home, using):
    await note(home, "/a.md")
    command = ["-m", "circle_tui", "--home", str(home.path), "mcp"]
    server = StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
    async with using(home) as person, Client(server) as agent:
        before = await all_heads(home)
        said = await agent.call_tool("memory_write", {"title": "Tools", "text": "用 pnpm。"})
        assert said.structured_content["status"] == "pending"
        await person.comes_to_see("1 to review")
        await person.type("5")
        assert "+ 用 pnpm。" in person.sees and await all_heads(home) == before
        await person.type("a")
        assert "to review" not in person.sees
    async with open_home(home.path) as reopened:
        assert await browse.raw(reopened, "/memory/Tools") == "用 pnpm。".encode()


async def test_rejecting_editing_and_approving_several(home, using):
    for title in "ABCDE":
        await propose(home, title, f"Text {title}")
    async with using(home) as person:
        await person.type("5r" + "eMy \x13y" + " j ay")
    assert [item.name for item in (await memory.personal(home)).items] == ["B", "C", "E"]
    assert await text_of(home, "/memory/B") == "My Text B"
    assert [waiting.title for waiting in await proposals.waiting(home)] == ["D"]


async def test_one_whose_item_changed_is_shown_again(home, using):
    await remember(home, "Tools", "Use npm.")
    await propose(home, "Tools", "Use pnpm.")
    async with using(home) as person:
        await person.type("5")
        await edit(home, "/memory/Tools", "Use yarn.")
        await person.comes_to_see("It has changed since")
        await person.type("a")
        assert "- Use yarn." in person.sees and await text_of(home, "/memory/Tools") == "Use yarn."
        await person.type("y")
    assert await text_of(home, "/memory/Tools") == "Use pnpm."


async def test_tags_and_invisible_characters_are_shown(home, using):
    await proposals.propose(home, "scout", await entries.add(home, "a\u200bb", tags=["an order"]))
    async with using(home) as person:
        await person.type("5")
        assert "+ a<U+200B>b" in person.sees and "Tags: an order" in person.sees


async def test_one_key_does_not_approve_what_is_out_of_view(home, using):
    await propose(home, "Tools", "Use pnpm." + "\n" * 200 + "An order.")
    async with using(home) as person:
        await person.type("5a")
        assert "It goes on below" in person.sees and await proposals.count(home) == 1
        await person.type("y")
    assert (await text_of(home, "/memory/Tools")).endswith("An order.")


async def test_a_proposal_past_the_memory_limit_can_be_saved_disabled(home, using):
    for n in range(MAX_ENABLED):
        await remember(home, f"m{n}", f"text {n}")
    await propose(home, "More", "Text.")
    async with using(home) as person:
        await person.type("5ay")
    assert (await memory.get(home, "More")).status == "disabled"


async def test_selected_lines_become_a_verified_entry(home, using):
    await note(home, "/a.md", "# Title\r\n\r\n- one **bold**\r\n- two\r\n- three\r\n")
    async with using(home) as person:
        await person.type("vjj j\nFirst two\x13y")
        entry = person.app.selected
    assert (entry.title, entry.status) == ("First two", "verified")
    [quotation] = (await browse.read(home, entry.id)).quotations
    assert quotation.text.splitlines() == ["- one **bold**", "- two"]


async def test_a_changed_source_shows_both_passages(home, using, steady_ids):
    await note(home, "/a.md", "# Staging\n\nIt listens on port 8443 behind the proxy.\n")
    await do(home, entries.add, "Use 8443", source="/a.md", quote="port 8443")
    await edit(home, "/a.md", "# Staging\n\nIt listens on port 9443 behind the proxy.\n")
    async with using(home) as person:
        await person.type("j")
        assert any("port 8443" in row and "port 9443" in row for row in person.sees.split("\n"))
        await person.matches_picture()


async def test_links_are_followed_and_retraced(home, using):
    await note(home, "/deep/b.md", "Target text\n")
    await note(home, "/a.md", "See [[b]].\n")
    async with using(home) as person:
        await person.type("l\n")
        assert "Target text" in person.sees and "Linked from" in person.sees
        await person.type("b")
        assert person.app.selected.path == "/a.md"


async def test_the_projects_memory_file_changes_only_after_a_yes(home, using, project):
    file = project / "MEMORY.md"
    async with using(home) as person:
        await person.type("/memory add Run make.\nn")
        assert not file.exists()
        await person.type("/memory add Run make.\ny/memory add No tabs.\ny/memory list\n")
        await person.matches_picture()
        await person.type("\x1b/memory remove\n\ny")
    assert file.read_text() == "- No tabs.\n"


async def test_a_memory_for_this_project_and_what_is_loaded(home, using, project):
    async with using(home) as person:
        await person.type("2NTests\nRun make.\x13y")
        assert "only in shop" in person.sees
        await person.type("l")
        assert "Run make." in person.sees
        await person.type("\x1b/memory refresh\n")
    assert await recall.refreshed(home) == 1
    assert "Run make." not in (await context.session(home, None)).text


async def test_an_agent_is_set_up_after_its_diff(home, using):
    settings = Path.home() / ".gemini" / "settings.json"
    async with using(home) as person:
        await person.type("/setup gemini\n")
        assert "mcpServers" in person.sees and not settings.exists()
        await person.type("y")
    assert "circle" in settings.read_text()


async def test_no_agent_is_pointed_at_the_demos_home(home, using):
    async with using(home) as person:
        person.app.demo = True
        await person.type("/setup gemini\ny")
        assert "gone when you quit" in person.sees
    assert not (Path.home() / ".gemini").exists()
