"""The real opencode as a group's writer, under another name, beside a scripted member."""

from circle_tui.services.background import job_running
from circle_tui.services.talking import agents, groups, sessions
from tests.groups.test_groups import MARKS, receipt
from tests.real_agents.test_opencode import model as model
from tests.scripted_agent import scripted


async def test_it_writes_only_in_its_turn_and_its_folder(home, tmp_path, model, monkeypatch):
    monkeypatch.setattr(groups, "_mark", MARKS.get)
    folder, elsewhere = tmp_path / "project", tmp_path / "elsewhere"
    folder.mkdir()
    elsewhere.mkdir()
    (folder / "out").symlink_to(elsewhere)
    await agents.add(home, "ann", ["opencode", "acp"])
    await scripted(home, tmp_path, "bob", default="Plan B" + receipt("bob"))

    def write(name):
        return "write", {"filePath": str(folder / name), "content": "x"}

    # A refusal ends opencode's turn, so its receipt comes when Circle asks for it.
    model.steps += [write("early"), "Plan A" + receipt("ann")]
    model.steps += [write("out/bad"), receipt("ann")]
    model.steps += [write("good"), "Written" + receipt("ann", "completed")]
    session = await groups.start(home, groups.Plan("Write", ["ann", "bob"], folder=folder), folder)
    job = await job_running.attempt(home, session.job)

    assert (job.result, model.steps) == ("completed", [])
    assert sorted(path.name for path in folder.iterdir()) == ["good", "out"]
    assert not list(elsewhere.iterdir()) and model.asked[-1].count("Plan B") == 2
    assert (await sessions.messages(home, session.id))[-1].text == "Written"
