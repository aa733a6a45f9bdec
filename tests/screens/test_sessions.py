"""Chats and groups from the keyboard, with scripted agents as real processes."""

import json

import pytest

from circle_tui.services.background import job_running
from circle_tui.services.talking import agents, groups, sessions
from tests.groups.test_groups import MARKS, receipt
from tests.groups.test_queue import TOKEN
from tests.scripted_agent import is_running, scripted, until


@pytest.fixture(autouse=True)
def no_installed_agents(monkeypatch, project, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))


async def test_with_no_agent_each_page_says_what_to_do(home, using):
    async with using(home, size=(80, 24)) as person:
        await person.type("4")
        await person.matches_picture()
        await person.type("n")
        assert "No agent was found." in person.sees
        await person.type("\x1btt")
        await person.matches_picture()


async def test_a_chat_streams_asks_stops_and_is_found_again(home, using, tmp_path):
    first = [
        "Staging is on **8443**. ",
        {"tool": "Search Circle for staging", "kind": "search", "status": "completed"},
        {"usage": [170_000, 200_000]},
        {"permission": "Edit [b]config.toml", "kind": "edit", "allowed": ["Changed it."]},
    ]
    second = ["Half an ans", "wer\n", {"wait": tmp_path / "never"}]
    ada = await scripted(home, tmp_path, "ada", [first, second, "Going on."])
    async with using(home) as person:
        await person.type("4nWhich port?")
        await person.press("ctrl+j")
        await person.type("Be brief.\n")
        await person.comes_to_see("Press Enter to decide.")
        await person.comes_to_see("Search Circle for staging")
        assert ada.prompts[0].endswith("Which port?\nBe brief.")
        await person.type("yy")
        await person.matches_picture()
        await person.type("\n\n")
        assert not ada.log("permission")
        await person.matches_picture()
        await person.type("y")
        await person.comes_to_see("nearly full")
        await person.comes_to_see("Changed it.")

        await person.type("\n")
        await person.comes_to_see("Half an answer")
        await person.press("ctrl+g")
        await person.comes_to_see("was stopped before it had finished")
        await person.comes_to_see("nearly full")
        assert ada.prompts[1] == "yy"

        await person.type("/handoff Port is known\n\x13\n")
        await person.comes_to_see("Going on.")
        assert "Port is known" in ada.prompts[2]
        assert "Half an answer" in ada.prompts[2]
        assert len(ada.log("new")) == 2

        await person.type("\x1bja")
        assert len(await sessions.listing(home)) == 1
        await person.type("sconfig.toml\n")
        assert "Archived" in person.sees
        await person.type("dY")
        assert len(await sessions.listing(home, archived=None)) == 1


async def test_an_agent_is_added_probed_and_hidden(home, using):
    async with using(home) as person:
        await person.type("/agent add gone\n\t/bin/false\x13")
        await person.comes_to_see("! Not available")
        await person.type(" ")
        (gone,) = [agent for agent in await agents.listing(home) if agent.added]
        assert (gone.command, gone.hidden) == (["/bin/false"], True)
        await person.type("dy")
        assert not any(agent.added for agent in await agents.listing(home))


async def test_a_group_asks_a_question_that_outlives_the_app(home, using, tmp_path, monkeypatch):
    monkeypatch.setattr(groups, "_mark", MARKS.get)
    asks = "It depends." + receipt("ann", "needs-human", question="How many jobs a second?")
    ann = await scripted(
        home, tmp_path, "ann", [asks, "Use the table." + receipt("ann", "completed")]
    )
    await scripted(home, tmp_path, "bob", ["Redis streams." + receipt("bob", "completed")])
    async with using(home) as person:
        await person.type("4N\nChoose a queue")
        await person.matches_picture()
        await person.type("\x13")
        await person.comes_to_see("Your answer")
        await person.matches_picture()
    async with using(home, size=(80, 24)) as person:
        await person.click_on("Needs you")
        await person.type("About five\n")
        await person.comes_to_see("Completed, in each member's opinion")
        assert "About five" in ann.prompts[1]
        assert "receipt" not in person.sees
        await person.matches_picture()


async def test_a_recap_is_asked_for_fails_and_is_tried_again(home, using, tmp_path, monkeypatch):
    monkeypatch.setattr(job_running, "ATTEMPTS", 1)
    found = {"type": "conclusion", "statement": "Staging is on 8443", "message": "m2"}
    answer = json.dumps({"entries": [found | {"quote": "Staging listens on port 8443."}]})
    await scripted(home, tmp_path, "ada", ["Staging listens on port 8443.", "Hmm.", answer])
    async with using(home) as person:
        await person.type("4nWhich port?\n")
        await person.comes_to_see("Staging listens")
        await person.type("/recap\n\ny\x1bt")
        await person.comes_to_see("! Failed")
        await person.matches_picture()
        await person.type("jr")
        await person.comes_to_see("1 to review")
        await person.matches_picture()


async def test_a_turn_is_found_from_the_footer_and_not_dropped_by_accident(home, using, tmp_path):
    asks = {"permission": "Edit a.toml", "paths": [f"/{TOKEN}"], "allowed": [{"wait": "/never"}]}
    ada = await scripted(home, tmp_path, "ada", [[asks], "Second."])
    async with using(home) as person:
        await person.type("4nFirst\n")
        await person.comes_to_see("Press Enter to decide.")
        await person.type("/session new\nOther\n")
        await person.comes_to_see("Second.")
        await person.comes_to_see("A message, or")
        await until(lambda: not person.app.conversations[2].working)
        with sessions.turn(home, 2):  # as another process would
            await person.type("Typed with care\n")
            assert "in the middle of a turn" in person.sees
        await person.type("\x1b")
        assert "Typed with care" in person.sees

        await sessions.archive(home, 1)
        await person.type("\x1b1")
        await person.click_on("Needs you")
        await person.type("\n")
        assert "Edit a.toml" in person.sees and TOKEN[4:20] not in person.sees
        await person.type("y\x1bq")
        assert "ada is still answering" in person.sees
        await person.type("y")
    assert not any(is_running(each["pid"]) for each in ada.log("start"))
    assert "was stopped before" in (await sessions.messages(home, 1))[-1].text
