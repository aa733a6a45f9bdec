import pytest

from circle_tui.errors import CircleError
from circle_tui.services.skills import packs, runs, workflows
from circle_tui.services.skills.run_session import RunSession
from tests.checks.runs import support
from tests.support import edit, note, remember, secret_line, write_files

NOTES = "# Weekly\n\n## Billing\n- [ ] Ann ships the fix by Friday\n\n## Hiring\nNo news.\n"
START = {"workflow": "meeting-actions", "files": {"notes": "notes.md"}}
NOTHING = {"item": "2", "answer": {"actions": []}}


def action(owner="Ann", quote="Ann ships the fix"):
    said = {"task": "Ship the fix", "said": "Ann ships the fix", "owner": owner, "due": "by Friday"}
    quotes = [{"address": "item:1", "text": quote}]
    return {"item": "1", "answer": {"actions": [said]}, "quotes": quotes}


@pytest.fixture(autouse=True)
async def ready(home, project):
    write_files(project, {"notes.md": NOTES})
    for folder in workflows.shipped().values():
        await packs.save(home, await packs.add(home, folder))


async def test_from_a_rejected_submission_through_repair_to_delivery(home, agent_on):
    async with agent_on() as agent:
        started = await agent("workflow_start", **START)
        assert [item["title"] for item in started["page"]["items"]] == ["Billing", "Hiring"]
        refused = await agent.refusal("workflow_submit", items=[action(quote="Ann shipz"), NOTHING])
        assert "$.items[0].quotes[0].text" in refused
        assert (await runs.get(home, 1)).counts["incomplete"] == 2
        failed = await agent("workflow_submit", items=[action(owner="Bob"), NOTHING])
        [problem] = failed["problems"]
        assert (problem["outcome"], problem["rounds_left"]) == ("violation", 2)
        assert problem["checks"][0]["findings"][0]["location"] == "$.actions[0].owner"
        done = await agent("workflow_submit", items=[action()])
        assert (done["status"], done["counts"]["delivered"]) == ("finished", 2)
        assert done["label"] == "local check"
        assert await agent("workflow_submit", items=[action()]) == done
        await agent("knowledge_search", query="anything")
    later = await runs.start(home, "meeting-actions", {"notes": NOTES.replace("No news", "None")})
    assert [item["reused"] for item in (await runs.report(home, later.id))["items"]] == [
        True,
        False,
    ]


async def test_editing_an_input_or_a_note_after_the_start_changes_nothing(home, project, agent_on):
    await note(home, "/team/people.md", "Ann owns billing.\n")
    async with agent_on() as agent:
        [pinned] = (await agent("workflow_start", knowledge=["/team"], **START))["knowledge"]
        (project / "notes.md").write_text("Bob does it all.\n")
        await edit(home, "/team/people.md", "Bob owns billing.\n")
        assert (await agent("workflow_read", address="input:notes"))["text"] == NOTES
        assert (await agent("workflow_read", address=pinned))["text"] == "Ann owns billing.\n"
        assert (await agent("workflow_submit", items=[action(), NOTHING]))["status"] == "finished"


async def test_one_altered_pack_byte_blocks_a_run(home, agent_on):
    method = (workflows.shipped()["meeting-actions"] / "SKILL.md").read_bytes()
    sql, altered = "UPDATE pack_files SET data = ? WHERE data = ?", method[:-1] + b" "
    assert await home.store.write(lambda db: db.run(sql, altered, method).rowcount) == 1
    async with agent_on() as agent:
        assert "SKILL.md" in await agent.refusal("workflow_start", **START)
        listed = (await agent("workflow_start"))["workflows"]
    assert [each["id"] for each in listed] == ["requirements-review"]
    assert await runs.listing(home) == []


async def test_only_available_packs_are_listed(home, agent_on):
    async with agent_on() as agent:
        assert len((await agent("workflow_start"))["workflows"]) == 2
        await packs.switch(home, "meeting-actions", enabled=False)
        assert len((await agent("workflow_start"))["workflows"]) == 1
        assert "disabled" in await agent.refusal("workflow_start", **START)


@pytest.mark.parametrize("way_out", ["agent", "end", "abandon"])
async def test_a_session_in_a_run_has_only_what_is_pinned(home, agent_on, way_out):
    await note(home, "/a.md")
    async with agent_on() as agent, agent_on() as other:
        await agent("workflow_start", **START)
        names = [tool.name for tool in (await agent.client.list_tools()).tools]
        for tool in (name for name in names if not name.startswith("workflow_")):
            assert "is in run 1" in await agent.refusal(tool)
        assert "is in run 1" in await agent.refusal("workflow_start", knowledge=["/a.md"], **START)
        assert "not part of this run" in await agent.refusal("workflow_read", address="/a.md")
        await other("knowledge_read", address="/a.md")
        if way_out == "agent":
            assert (await agent("workflow_submit", end=True))["status"] == "ended"
        else:
            await getattr(runs, way_out)(home, 1)
        await agent("knowledge_read", address="/a.md")
        await agent.refusal("workflow_submit", items=[NOTHING])


async def test_a_key_makes_starting_idempotent(home, agent_on):
    async with agent_on() as agent:
        assert await agent("workflow_start", key="k", **START) == await agent(
            "workflow_start", key="k", **START
        )
        other = {"workflow": "meeting-actions", "texts": {"notes": "Other."}}
        assert "other inputs" in await agent.refusal("workflow_start", key="k", **other)
    assert len(await runs.listing(home)) == 1


async def test_inputs_stay_inside_the_project_and_hold_no_credential(home, project, agent_on):
    write_files(project.parent, {"outside.md": NOTES, "shop/leak.md": secret_line()[0]})
    (project / "link.md").symlink_to(project.parent / "outside.md")
    memory = await remember(home, "Style", "Be brief.")
    async with agent_on() as agent:
        for file, words in {
            "../outside.md": "outside",
            "link.md": "outside",
            "leak.md": "holds",
        }.items():
            asked = START | {"files": {"notes": file}}
            assert words in await agent.refusal("workflow_start", **asked)
        assert "only notes" in await agent.refusal("workflow_start", knowledge=[memory.id], **START)
    assert await runs.listing(home) == []


async def test_a_second_session_reviews_and_leaves_the_run_open(home, agent_on):
    document = "## Speed\nPages load quickly.\n## Size\nUp to 5 MB.\n"
    finding = {"kind": "untestable", "severity": "major", "words": "quickly", "why": "No figure."}
    async with agent_on() as author, agent_on() as reviewer:
        await author("workflow_start", workflow="requirements-review", texts={"document": document})
        lazy = {"item": 1, "answer": {"verdict": "ready", "findings": [finding]}}
        problems = (await author("workflow_submit", items=[lazy]))["problems"]
        failed = [p["requirement"] for p in problems if p["outcome"] == "violation"]
        assert failed == ["actionable", "consistent"]
        good = {"verdict": "revise", "findings": [finding | {"rewrite": "Pages load in <N> ms."}]}
        await author("workflow_submit", items=[{"item": 1, "answer": good}])
        [waiting] = (await reviewer("workflow_start"))["runs"]
        seen = (await reviewer("workflow_start", run=waiting["id"]))["page"]["items"][0]["version"]
        reviews = [{"item": "1", "requirement": "fair", "seen": seen, "agree": True}]
        assert "not independent" in await author.refusal("workflow_submit", reviews=reviews)
        assert (await reviewer("workflow_submit", reviews=reviews, end=True))["status"] == "open"
    results = (await runs.report(home, 1))["items"][0]["results"]
    assert {result["outcome"] for result in results} == {"pass"}


async def test_starting_again_does_not_shed_a_disagreement(home, project):
    method = b"---\nname: flow\ndescription: For tests.\n---\n"
    write_files(project / "flow", support.files(review=True) | {"SKILL.md": method})
    await packs.save(home, await packs.add(home, project / "flow"))

    async def review(id, agree):
        seen = (await runs.report(home, id))["items"][0]["version"]
        said = {"item": 1, "requirement": "r", "seen": seen, "agree": agree, "note": "Because."}
        assert (await runs.submit(home, id, {"reviews": [said]}, f"reviewer {id}"))["accepted"]

    async def delivered_at_the_start():
        return (await runs.start(home, "flow", {"doc": "a"})).counts["delivered"]

    assert await delivered_at_the_start() == 0
    await runs.submit(home, 1, {"items": [support.answer(1, "ok")]}, "author")
    await review(1, agree=True)
    assert await delivered_at_the_start() == 1
    await review(2, agree=False)
    assert await delivered_at_the_start() == 0


async def test_outside_a_repository_the_advice_can_be_followed(home, tmp_path):
    session = RunSession(home, write_files(tmp_path / "loose", {"notes.md": NOTES}))
    with pytest.raises(CircleError, match="in `texts`"):
        await session.start("meeting-actions", {"notes": "notes.md"}, {}, (), "")
    assert (await session.start("meeting-actions", {}, {"notes": NOTES}, (), ""))["total"] == 2
