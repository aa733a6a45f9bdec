"""Erasing while something else has the home open."""

import os
import sqlite3
import sys
import time
from contextlib import closing

import pytest
from mcp import Client, StdioServerParameters

from circle_tui.errors import CircleError
from circle_tui.services.drafts import Draft, Drafts
from circle_tui.services.knowledge import browse, edits
from circle_tui.services.remote import purging
from circle_tui.services.talking import chat
from circle_tui.services.upkeep import health
from circle_tui.store import file
from tests.agents.test_chat import using
from tests.scripted_agent import scripted
from tests.stored.test_erasing import LINE, NOTE, WORD, erase
from tests.stored.traces import holders
from tests.support import note, remember


async def test_a_running_mcp_server_forgets_it_and_goes_on(home, tmp_path):
    await remember(home, "Dues", LINE)
    await note(home, "/a.md", NOTE)
    words = ["-m", "circle_tui", "--home", str(home.path), "mcp"]
    server = StdioServerParameters(
        command=sys.executable, args=words, env=dict(os.environ), cwd=tmp_path
    )
    async with Client(server) as client:

        async def told():
            calls = [("session_context", {}), ("knowledge_search", {"query": "Ingrid"})]
            results = [await client.call_tool(*call) for call in calls]
            return [(each.is_error, WORD in str(each), "Ingrid" in str(each)) for each in results]

        assert await told() == [(False, True, True)] * 2
        await erase(home, text=WORD)
        assert await told() == [(False, False, True)] * 2
        assert holders(home.path, WORD) == set()
    assert holders(home.path, WORD) == set()


async def test_open_chats_do_not_bring_it_back(home, tmp_path):
    await remember(home, "Dues", LINE)
    agent = await scripted(home, tmp_path, "ada", [["Yes"]] * 3)
    async with (
        using(chat.start(home, "ada", tmp_path)) as begun,
        using(chat.start(home, "ada", tmp_path)) as unused,
    ):
        await begun.say("Hello")
        await erase(home, text=WORD)
        await begun.say("Again")
        await unused.say("Hello")
    assert [WORD in each for each in agent.prompts] == [True, False, False]
    assert all("Ingrid" in each for each in agent.prompts)
    assert holders(home.path, WORD) == set()


async def test_a_field_that_was_open_keeps_its_draft_in_memory(home):
    await note(home, "/a.md", NOTE)
    drafts, opened = Drafts(home.path), time.time()
    await erase(home, text=WORD)
    typing = Draft("d", 1, "about", "Edit", "", [NOTE + "x"], [NOTE])
    for since in (opened, time.time()):  # the second, as a chat's field that is turned to again
        drafts.put(typing, since)
        assert not await drafts.flush()
        assert holders(home.path, WORD) == set() and await drafts.text("d") == NOTE + "x"
    drafts.drop("d")
    drafts.put(typing._replace(typed=["New"], first=[""]), time.time())
    assert await drafts.flush() and [each.typed for each in await drafts.kept()] == [["New"]]


async def test_a_reader_that_holds_the_log_leaves_it_unfinished_and_doctor_says_so(
    home, monkeypatch
):
    async def unfinished():
        parts = (await health.check(home, None)).parts
        return [
            (part.state, "circle erase" in part.detail) for part in parts if part.name == "erasure"
        ]

    await note(home, "/a.md", NOTE)
    monkeypatch.setattr(file, "LOCK_WAIT_SECONDS", 0.05)
    with closing(sqlite3.connect(home.store.path, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM objects").fetchall()
        with pytest.raises(CircleError, match=r"unfinished\. `circle erase` goes on"):
            await erase(home, text=WORD)
        assert await unfinished() == [("degraded", True)]
    await purging.finish(home)
    assert await unfinished() == [] and holders(home.path, WORD) == set()


async def test_saving_an_editor_that_was_open_is_refused_as_no_damage(home):
    await note(home, "/a.md", NOTE)
    opened = await browse.get(home, "/a.md")
    await erase(home, text=WORD)
    for save in (edits.edit, edits.keep_both):
        with pytest.raises(CircleError, match="changed meanwhile") as refusal:
            await save(home, opened, NOTE + "x")
        assert refusal.value.code == "erased"
