import asyncio
from contextlib import asynccontextmanager

import pytest

from circle_tui.errors import CircleError
from circle_tui.services import changes
from circle_tui.services.knowledge import memory
from circle_tui.services.talking import chat, sessions
from circle_tui.store import sessions as stored
from tests.agents.test_agents import TOKEN, refusal
from tests.learning.support import circle, killed_in_call
from tests.scripted_agent import is_running, scripted, until


@asynccontextmanager
async def using(opening):
    opened = await opening
    try:
        yield opened
    finally:
        await opened.close()


async def transcript(home, id=1):
    return [(each.role, each.text) for each in await sessions.messages(home, id)]


async def remember(home, text):
    await changes.apply(home, await memory.add(home, text, text))


async def test_a_chat_starts_with_the_context_and_keeps_all_but_secrets(home, tmp_path):
    await remember(home, "Answer tersely.")
    first = ["Let me look.", {"tool": "Search"}, {"permission": "Edit a"}, TOKEN[:9], TOKEN[9:]]
    agent = await scripted(home, tmp_path, "ada", [[*first, {"tokens": 5}], ["Yes", {"tokens": 7}]])
    shown = []
    async with using(chat.start(home, "ada", tmp_path)) as opened:
        assert (await refusal(opened.say(" "))).code == "bad_message"
        assert await sessions.listing(home) == []
        await opened.say(f"Is {TOKEN} mine?", shown.append)
        await opened.say("Sure?")
    assert "Answer tersely." in agent.prompts[0]
    assert agent.prompts[0].endswith(f"\n\nIs {TOKEN} mine?") and agent.prompts[1] == "Sure?"
    [server] = agent.log("new")[0]["mcpServers"]
    assert server["args"][-4:] == ["--home", str(home.path), "mcp", f"--project={tmp_path}"]
    assert {"name": "CIRCLE_SESSION", "value": "session 1"} in server["env"]
    assert await transcript(home) == [
        ("person", "Is <credential> mine?"),
        ("agent", "Let me look."),
        ("tool", "Search"),
        ("note", "Refused: Edit a"),
        ("agent", "<credential>"),
        ("person", "Sure?"),
        ("agent", "Yes"),
    ]
    assert (opened.session.title, opened.session.tokens) == ("Is <credential> mine?", 12)
    assert "ghp_" not in str(shown)
    assert not any(b"ghp_" in file.read_bytes() for file in home.path.glob("circle.db*"))
    assert not is_running(agent.log("start")[0]["pid"])


@pytest.mark.parametrize("load", [True, False, "fails"])
async def test_reopening_loads_the_session_or_tells_it_again(home, tmp_path, load):
    await remember(home, "Answer tersely.")
    # An agent that counts its sessions gives the same id in every process.
    replies = ["Blue.", "Red.", "Green."]
    agent = await scripted(home, tmp_path, "ada", replies, load=load, session="1")
    async with using(chat.start(home, "ada", tmp_path)) as opened:
        await opened.say("A colour?")
    await remember(home, "Remembered later.")
    async with using(chat.reopen(home, 1)) as opened:
        assert (await opened.say("Another?")).text == "Red."
        await opened.say("More?")
    first, second, third = agent.prompts
    if load is True:
        assert second == "Another?"
    else:
        assert second.startswith(first.removesuffix("A colour?")) and second.endswith("\nAnother?")
        assert second.index("A colour?") < second.index("Blue.") and "later" not in second
    assert third == "More?"
    assert "replayed" not in str(await transcript(home))


async def test_a_crash_and_a_cancel_keep_what_had_streamed(home, tmp_path):
    replies = [["Half a wo", "rd", {"die": 9}], ["So far ", {"wait": tmp_path / "never"}], "Fine."]
    agent = await scripted(home, tmp_path, "ada", replies)
    async with using(chat.start(home, "ada", tmp_path)) as opened:
        assert "exit code 9" in (await refusal(opened.say("One"))).message
        assert (await opened.say("Two", lambda update: opened.cancel())).stop == "cancelled"
        assert (await opened.say("Three")).text == "Fine."
    said = await transcript(home)
    assert [text for role, text in said if role == "agent"] == ["Half a word", "So far ", "Fine."]
    assert [role for role, _ in said].count("note") == 2
    assert len(agent.log("start")) == 2 and len(agent.log("cancel")) == 1


async def test_a_message_cancelled_during_start_up_is_told_later(home, tmp_path):
    agent = await scripted(home, tmp_path, "ada", ["Both."], start={"wait": tmp_path / "go"})
    async with using(chat.start(home, "ada", tmp_path)) as opened:
        saying = asyncio.create_task(opened.say("First thing"))
        await until(lambda: agent.log("start"))
        opened.cancel()
        assert (await saying).stop == "cancelled"
        assert not is_running(agent.log("start")[0]["pid"])
        (tmp_path / "go").touch()
        await opened.say("Second thing")
    [prompt] = agent.prompts
    assert "First thing" in prompt and prompt.endswith("Second thing")


async def test_one_turn_at_a_time_and_each_follows_the_other(home, open_machine, tmp_path):
    replies = [[{"wait": tmp_path / "go"}, "One."], "Two.", "Three."]
    agent = await scripted(home, tmp_path, "ada", replies, load=False)
    async with using(chat.start(home, "ada", tmp_path)) as here:
        saying = asyncio.create_task(here.say("a"))
        await agent.prompted()
        async with using(chat.reopen(await open_machine("home"), 1)) as there:
            for work in (there.say("no"), here.say("no"), sessions.delete(home, 1)):
                assert (await refusal(work)).code == "busy"
            (tmp_path / "go").touch()
            await saying
            await there.say("b")
        await here.say("c")
    assert "One." in agent.prompts[1] and "Two." in agent.prompts[2]
    assert [text for _, text in await transcript(home)] == ["a", "One.", "b", "Two.", "c", "Three."]


async def test_a_handoff_is_offered_near_the_end_of_the_context(home, tmp_path, monkeypatch):
    replies = [["Started.", {"usage": [500, 1000]}], ["Tests pass.", {"usage": [850, 1000]}]]
    await scripted(home, tmp_path, "ada", replies)
    async with using(chat.start(home, "ada", tmp_path)) as opened:
        await opened.say("Mend the parser")
        assert (opened.fullness, opened.offer_handoff) == (0.5, False)
        await opened.say("Go on")
    reopened = await chat.reopen(home, 1)
    assert (reopened.fullness, reopened.offer_handoff) == (0.85, True)
    text = (await reopened.handoff()).text
    assert all(each in text for each in ("Mend the parser", "Tests pass.", "session show 1"))

    monkeypatch.setattr(chat, "ASSUMED_TOKENS", 100)
    await scripted(home, tmp_path, "mute", default="word " * 40)
    async with using(chat.start(home, "mute", tmp_path)) as opened:
        await opened.say("a")
        assert not opened.offer_handoff
        await opened.say("b")
        assert (opened.fullness, opened.offer_handoff) == (None, True)
    await scripted(home, tmp_path, "mei", default="数据库备份" * 24)
    async with using(chat.start(home, "mei", tmp_path)) as opened:
        await opened.say("a")
        assert opened.offer_handoff


async def test_sessions_are_searched_archived_and_deleted(home):
    def fill(db):
        for at, (title, text) in enumerate([("Parser", "ÉCOLE 100%"), ("备份", "数据库 [a]^é")]):
            id = stored.create(db, at, title, "ada", "/").id
            stored.append(db, at, id, "agent", "ada", text)

    async def found(*args, **options):
        return [each.id for each in await sessions.listing(home, *args, **options)]

    await home.store.write(fill)
    assert (await found(), await found(limit=1, offset=1)) == ([2, 1], [1])
    for query, ids in {"parser école": [1], "%": [1], "_": [], "数据": [2], "[A]^É": [2]}.items():
        assert await found(query) == ids, query
    assert await sessions.snippet(home, 1, "école") == "ÉCOLE 100%"
    await sessions.archive(home, 1)
    assert (await found(), await found(archived=True)) == ([2], [1])
    await sessions.delete(home, 1)
    assert await found("école", None) == []
    with pytest.raises(CircleError, match="no session 1"):
        await sessions.messages(home, 1)


async def test_an_agent_that_breaks_the_protocol_is_started_again(home, tmp_path):
    broken = [{"raw": '{"jsonrpc": "2.0", "id": 2, "error": "boom"}'}, {"wait": tmp_path / "never"}]
    await scripted(home, tmp_path, "ada", [broken, "Back."])
    talking = await chat.start(home, "ada", tmp_path)
    try:
        with pytest.raises(CircleError, match="not the Agent Client Protocol"):
            await talking.say("One")
        assert (await talking.say("Two")).text == "Back."
    finally:
        await talking.close()


async def test_a_turn_that_a_kill_cut_short_says_so(home, tmp_path):
    agent = await scripted(home, tmp_path, "ada", [[{"wait": tmp_path / "never"}], "Back."])
    await killed_in_call(agent, 1, circle(home, "ask", "One", "--agent", "ada"))
    cut = ["One", "Circle ended before ada had finished."]
    assert [each.text for each in await sessions.messages(home, 1)] == cut
    talking = await chat.reopen(home, 1)
    await talking.say("Two")
    await talking.close()
    assert [each.text for each in await sessions.messages(home, 1)] == [*cut, "Two", "Back."]
    assert cut[1] in agent.prompts[1]
