from circle_tui.services import failures
from circle_tui.services.briefing import recall, uses
from circle_tui.services.knowledge.addresses import address
from circle_tui.services.review import proposals
from tests.support import secret_line


async def test_a_server_is_a_session_and_its_verdict_waits_for_a_yes(home, agent_on, monkeypatch):
    async def approve():
        [waiting] = await proposals.waiting(home)
        proposal = await proposals.get(home, waiting.id)
        return await (proposals.approve_act if proposal.act else proposals.approve)(home, proposal)

    async def trace():
        return [(use.how, use.worked) for use in await uses.of(home, item.id)]

    monkeypatch.setattr(uses, "_PATIENCE_SECONDS", 20)
    async with agent_on() as agent:
        await agent("knowledge_write", statement="Drain, then restart.", criteria=["No errors"])
        item = await approve()
        await agent("knowledge_read", address=address(item))
    monkeypatch.setenv("CIRCLE_SESSION", "release")
    for _ in range(2):
        async with agent_on() as agent:
            await agent("knowledge_read", address=address(item))
            report = {"source": address(item), "worked": True}
            reply = await agent("knowledge_write", statement="None failed.", **report)
            assert reply["status"] == "pending"
            assert "credential" in str(
                await agent.client.call_tool(
                    "knowledge_write", {"statement": secret_line()[0], **report}
                )
            )
            assert "`source`" in await agent.refusal("knowledge_write", statement="x", worked=True)
    assert await trace() == [("produced", None), ("used", None)]
    await approve()
    assert await trace() == [("produced", None), ("used", True)]
    assert (await uses.of(home, item.id))[1].session == "release"


async def test_a_crash_is_logged_and_a_refusal_is_not(home, agent_on, monkeypatch):
    async with agent_on() as agent:
        await agent.refusal("knowledge_read", address="/nothing")
        await agent.refusal("knowledge_search", query="a", limit=0)
        assert failures.read(home.path).totals == {}
        monkeypatch.setattr(recall, "read", lambda *_: 1 / 0)
        await agent.refusal("knowledge_read", address="/")
    assert failures.read(home.path).totals == {"tools": 1}
