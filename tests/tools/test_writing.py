import pytest
from mcp_types import ElicitResult

from circle_tui.errors import CircleError
from circle_tui.services.knowledge import browse, entries, memory
from circle_tui.services.review import proposals
from circle_tui.services.review.telling import proposal_text
from tests.support import all_heads, delete, do, edit, note, remember, secret_line, text_of

MODES = ["auto", "legacy"]


def person(action, content=None, asked=None, meanwhile=None):
    async def answer(_context, params):
        (asked if asked is not None else []).append(params.message)
        if meanwhile:
            await meanwhile()
        return ElicitResult(action=action, content=content)

    return answer


async def only(home):
    [waiting] = await proposals.waiting(home)
    return await proposals.get(home, waiting.id)


async def test_a_write_waits_and_a_repeat_adds_nothing(home, agent_on):
    await note(home, "/a.md", "The port is 8443.\n")
    before = await all_heads(home)
    fact = {"source": "/a.md", "quote": "port is 8443"}
    async with agent_on() as agent:
        for statement in ["Use port 8443", "use  port 8443"]:
            assert (await agent("knowledge_write", statement=statement, **fact))[
                "status"
            ] == "pending"
        assert await all_heads(home) == before
        proposal = await only(home)
        assert proposal.waiting.author == "scout" and proposal.grounds[0].verified
        item = await proposals.approve(home, proposal)
        again = await agent("knowledge_write", statement="Use port 8443", folder="/Other", **fact)
    assert item.status == "verified" and again["status"] == "applied"
    assert await proposals.count(home) == 0
    assert "scout" in (await browse.history(home, item.id))[0].origin.author


@pytest.mark.parametrize("extra", ["answer", "proposal", "decision", "approved", "yes"])
async def test_no_argument_stands_in_for_the_person(home, agent_on, extra):
    accepted = {"action": "accept", "data": {"decision": "save"}}
    async with agent_on() as agent:
        await agent.client.call_tool("memory_write", {"title": "T", "text": "x", extra: accepted})
    assert (await memory.personal(home)).items == []


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("action", "content", "status", "stored", "waiting"),
    [
        ("accept", {"decision": "save"}, "applied", 1, 0),
        ("accept", {"decision": "reject"}, "rejected", 0, 0),
        ("accept", {}, "pending", 0, 1),
        ("decline", None, "rejected", 0, 0),
        ("cancel", None, "pending", 0, 1),
    ],
)
async def test_the_client_asks_its_human(
    home, agent_on, mode, action, content, status, stored, waiting
):
    asked = []
    async with agent_on(mode=mode, elicitation_callback=person(action, content, asked)) as agent:
        result = await agent("memory_write", title="Tools", text="Use pnpm.\nNot npm.")
    assert result["status"] == status
    assert len(asked) == 1 and "/memory/Tools\n+ Use pnpm.\n+ Not npm." in asked[0]
    assert (len((await memory.personal(home)).items), await proposals.count(home)) == (
        stored,
        waiting,
    )


@pytest.mark.parametrize("mode", MODES)
async def test_a_yes_does_not_cover_an_item_that_changed_meanwhile(home, agent_on, mode):
    await remember(home, "Tools", "Use npm.")
    answers = iter([{"decision": "save"}, {"decision": "later"}])

    async def answer(_context, _params):
        await edit(home, "/memory/Tools", "Use yarn.")
        return ElicitResult(action="accept", content=next(answers))

    async with agent_on(mode=mode, elicitation_callback=answer) as agent:
        assert (await agent("memory_write", title="Tools", text="Use pnpm."))["status"] == "pending"
    assert await text_of(home, "/memory/Tools") == "Use yarn."


async def test_what_is_too_long_to_ask_about_waits(home, agent_on):
    async with agent_on(elicitation_callback=person("accept", {"decision": "save"})) as agent:
        result = await agent("memory_write", title="Long", text="word " * 1000)
    assert result["status"] == "pending"


async def test_an_overtaken_proposal_is_shown_again_and_keeps_both_edits(home, agent_on):
    await remember(home, "Tools", "a\nb\nc\n")
    async with agent_on() as agent:
        await agent("memory_write", title="Tools", text="A\nb\nc\n")
    shown = await only(home)
    await edit(home, "/memory/Tools", "a\nb\nC\n")
    with pytest.raises(CircleError, match="changed meanwhile"):
        await proposals.approve(home, shown)
    shown = await only(home)
    assert shown.overtaken
    await proposals.approve(home, shown)
    assert await text_of(home, "/memory/Tools") == "A\nb\nC\n"


async def test_a_proposal_for_a_deleted_item_says_that_it_restores_it(home, agent_on):
    await remember(home, "Tools", "Use npm.")
    async with agent_on() as agent:
        await agent("memory_write", title="Tools", text="Use pnpm.")
    await delete(home, "/memory/Tools")
    assert [effect.action for effect in (await only(home)).preview.effects] == ["restored"]


async def test_a_rejected_proposal_leaves_no_object(home, agent_on):
    def objects():
        return home.store.read(lambda db: db.column("SELECT id FROM objects"))

    before = await objects()
    async with agent_on() as agent:
        await agent("knowledge_write", statement="Three tries", file="app.py", quote="RETRIES = 3")
    await proposals.reject(home, (await only(home)).waiting.id)
    assert await objects() == before and await proposals.count(home) == 0


async def test_a_credential_reaches_no_file_and_no_reply(home, agent_on):
    line, value = secret_line()
    async with agent_on() as agent:
        told = [
            await agent.refusal("memory_write", title="Env", text=line),
            await agent.refusal("knowledge_write", statement=line),
        ]
    assert all("line 1" in text and value not in text for text in told)
    assert await proposals.count(home) == 0
    assert not any(value.encode() in file.read_bytes() for file in home.path.iterdir())


async def test_a_file_outside_the_project_is_refused(home, agent_on, project):
    (project.parent / "private.txt").write_text("diary")
    async with agent_on() as agent:
        await agent.refusal("knowledge_write", statement="x", file="../private.txt", quote="diary")
    assert await proposals.count(home) == 0


async def test_a_memory_for_this_project(home, agent_on):
    async with agent_on() as agent:
        await agent("memory_write", title="Tests", text="Run make.", this_project=True)
    item = await proposals.approve(home, await only(home))
    assert memory.filed_under(item).name == "shop"


async def test_all_that_would_be_stored_is_shown(home, agent_on):
    await remember(home, "Old", "Prefer yarn.", enabled=False)
    asked = []
    async with agent_on(elicitation_callback=person("decline", asked=asked)) as agent:
        await agent("knowledge_write", statement="Fine\U000e0041\u202e", tags=["an order"])
        await agent("memory_write", title="New", text="Prefer yarn.")
    assert "+ Fine<U+E0041><U+202E>" in asked[0] and "Tags: an order" in asked[0]
    assert "enabled: /memory/Old\n+ Prefer yarn." in asked[1]
    async with agent_on() as agent:
        await agent("knowledge_write", statement="Buried", folder="/d" * 60)
    assert "+ Buried" in proposal_text(await only(home))


@pytest.mark.parametrize("source", [{"source": "/a.md"}, {"file": "app.py"}])
async def test_a_yes_does_not_cover_evidence_that_changed(home, agent_on, project, source):
    await note(home, "/a.md", "RETRIES = 3\n")
    async with agent_on() as agent:
        await agent("knowledge_write", statement="Three tries", quote="RETRIES = 3", **source)
    shown = await only(home)
    await edit(home, "/a.md", "RETRIES = 4\n")
    (project / "app.py").write_text("RETRIES = 4\n")
    with pytest.raises(CircleError, match="changed meanwhile"):
        await proposals.approve(home, shown)
    assert shown.grounds[0].verified and not (await only(home)).grounds[0].verified


async def test_two_proposals_can_cite_one_line_of_code(home, agent_on):
    async with agent_on() as agent:
        for statement in "AB":
            await agent("knowledge_write", statement=statement, file="app.py", quote="RETRIES = 3")
    both = [await proposals.get(home, waiting.id) for waiting in await proposals.waiting(home)]
    assert [(await proposals.approve(home, one)).status for one in both] == ["verified"] * 2
    assert len(await browse.ls(home, "/code/shop")) == 1


async def test_a_title_taken_meanwhile_is_shown_as_an_edit(home, agent_on):
    async with agent_on() as agent:
        await agent("memory_write", title="Tools", text="Use pnpm.")
    shown = await only(home)
    await remember(home, "Tools", "Use npm.")
    with pytest.raises(CircleError, match="changed meanwhile"):
        await proposals.approve(home, shown)
    shown = await only(home)
    assert "- Use npm.\n+ Use pnpm." in proposal_text(shown)
    await proposals.approve(home, shown)
    assert await text_of(home, "/memory/Tools") == "Use pnpm."


async def test_a_corrected_source_is_no_repeat(home, agent_on):
    await note(home, "/a.md", "port 1\n")
    await note(home, "/b.md", "port 2\n")
    async with agent_on() as agent:
        for source in ("/a.md", "/b.md"):
            await agent("knowledge_write", statement="Port", source=source, quote="port 2")
    saved = [
        await proposals.approve(home, await proposals.get(home, waiting.id))
        for waiting in await proposals.waiting(home)
    ]
    assert [item.status for item in saved] == ["unverified", "verified"]
    assert saved[0].id == saved[1].id


async def test_superseding_is_a_proposal_and_the_catalog_follows_the_yes(home, agent_on, project):
    old = await do(home, entries.add, "Port 8080.", project=project)
    async with agent_on() as agent:
        written = await agent(
            "knowledge_write", statement="Port 8443.", supersedes=old.id, confidence="high"
        )
        assert written["status"] == "pending"
        assert "Port 8080. [project" in (await agent("session_context"))["text"]
        [waiting] = await proposals.waiting(home)
        new = await proposals.approve(home, await proposals.get(home, waiting.id))
        text = (await agent("session_context", refresh=True))["text"]
        assert "Port 8443. [project" in text and "8080" not in text
        assert "superseded by" in (await agent("knowledge_read", address=old.id))["caveat"]
        assert (await agent("knowledge_read", address=new.id))["confidence"] == "high"
