import json
import os
import sys

import pytest
from mcp import Client, StdioServerParameters

from circle_tui.errors import CircleError
from circle_tui.services.briefing import recall
from circle_tui.services.knowledge import entries, memory
from circle_tui.services.knowledge.addresses import address
from tests.support import delete, do, edit, note, remember, repository, secret_line, write_files

SCHEMA_BUDGET = 6000


async def test_a_real_process_lists_its_tools_within_the_budget(home):
    await note(home, "/a.md", "Staging listens on port 8443.\n")
    command = ["-m", "circle_tui", "--home", str(home.path), "mcp"]
    server = StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
    async with Client(server) as client:
        tools = (await client.list_tools()).tools
        assert "`session_context` at the start" in client.instructions
        found = await client.call_tool("knowledge_search", {"query": "which port?"})
    assert [hit["path"] for hit in found.structured_content["results"]] == ["/a.md"]
    listed = [
        {"name": t.name, "description": t.description, "inputSchema": t.input_schema} for t in tools
    ]
    assert len(json.dumps(listed, separators=(",", ":"))) <= SCHEMA_BUDGET
    assert not [
        t.name for t in tools for word in ("sync", "connect", "mode", "purge") if word in t.name
    ]
    assert not [t.name for t in tools if {"answer", "proposal"} & set(t.input_schema["properties"])]


async def test_search_and_read_are_paged_and_write_nothing(home, agent_on):
    text = "".join(f"Line {n} about harbours.\n" for n in range(2000))
    for n in range(5):
        await note(home, f"/{n}.md", text + str(n))
    before = (home.path / "circle.db-wal").read_bytes()
    async with agent_on() as agent:
        first = await agent("knowledge_search", query="harbour", limit=3)
        rest = await agent("knowledge_search", query="harbour", limit=3, cursor=first["next"])
        hit, pages = first["results"][0], [{"next": ""}]
        while pages[-1]["next"] is not None:
            pages.append(
                await agent("knowledge_read", address=hit["path"], cursor=pages[-1]["next"])
            )
    assert len({hit["id"] for hit in first["results"] + rest["results"]}) == 5
    assert rest["next"] is None
    assert len(pages) > 3 and "".join(page["text"] for page in pages[1:]) == text + hit["path"][1]
    assert (home.path / "circle.db-wal").read_bytes() == before


async def test_an_address_keeps_naming_its_version(home, agent_on):
    await note(home, "/a.md", "old words\n")
    async with agent_on() as agent:
        [hit] = (await agent("knowledge_search", query="words"))["results"]
        await edit(home, "/a.md", "new words\n")
        page = await agent("knowledge_read", address=hit["address"])
        assert page["text"] == "old words\n" and "earlier version" in page["caveat"]
        assert (await agent("knowledge_read", address=page["address"]))["text"] == "new words\n"


async def test_an_entry_is_labelled_when_its_source_or_its_code_changes(home, agent_on, project):
    await note(home, "/a.md", "The port is 8443.\n")
    await do(home, entries.add, "Port fact", source="/a.md", quote="port is 8443")
    await do(
        home,
        entries.add,
        "Retry fact",
        file=project / "app.py",
        project=project,
        quote="RETRIES = 3",
    )
    async with agent_on() as agent:

        async def caveats():
            found = await agent("knowledge_search", query="fact", kind="entry")
            return {hit["title"]: hit.get("caveat", "") for hit in found["results"]}

        assert await caveats() == {"Port fact": "", "Retry fact": ""}
        await edit(home, "/a.md", "The port is 8444.\n")
        (project / "app.py").write_text("RETRIES = 4\n")
        labels = await caveats()
        listing = (await agent("knowledge_read", address="/"))["text"]
    assert all(f"“{title}” [{label}]" in listing for title, label in labels.items())
    assert "source changed" in labels["Port fact"] and "gone from app.py" in labels["Retry fact"]


async def test_an_agent_finds_only_the_memory_that_its_session_loads(home, agent_on, project):
    other = repository(project.parent / "other", "https://example.com/acme/other")
    withheld = [
        await remember(home, "Old", "Prefer yarn 1.", enabled=False),
        await remember(home, "Theirs", "Prefer yarn 2.", project=other),
        await remember(home, "Gone", "Prefer yarn 3."),
    ]
    await delete(home, "/memory/Gone")
    await remember(home, "Ours", "Prefer yarn 4.", project=project)
    async with agent_on() as agent:
        found = await agent("knowledge_search", query="yarn")
        assert [hit["title"] for hit in found["results"]] == ["Ours"]
        assert "Old" not in (await agent("knowledge_read", address="/memory"))["text"]
        for item in withheld:
            assert "disabled" in await agent.refusal("knowledge_read", address=address(item))


async def test_only_an_address_reads_a_deleted_note(home, agent_on):
    item = await note(home, "/a.md")
    await delete(home, "/a.md")
    async with agent_on() as agent:
        assert "trash" in await agent.refusal("knowledge_read", address="/a.md")
        assert (await agent("knowledge_read", address=address(item)))["caveat"] == "deleted"


async def test_the_context_is_of_the_sessions_own_project(agent_on, project, tmp_path):
    write_files(project, {"AGENTS.md": "ours", "src/a": ""})
    other = repository(tmp_path / "other", "https://example.com/a/b", {"AGENTS.md": "theirs"})
    plain = write_files(tmp_path / "plain", {"CLAUDE.md": "private"})
    async with agent_on() as agent:
        for named in ("src", str(project)):
            assert "ours" in (await agent("session_context", project=named))["text"]
        for named in ("../other", str(plain)):
            assert "not in this session" in await agent.refusal("session_context", project=named)
    clone = repository(tmp_path / "clone", "git@example.com:a/b")
    assert recall.within_reach(clone, str(other)) == recall.within_reach(plain, str(other)) == other
    with pytest.raises(CircleError):
        recall.within_reach(plain, "..")


async def test_a_refusal_repeats_no_credential_and_nothing_huge(agent_on):
    line, value = secret_line()
    async with agent_on() as agent:
        told = [
            await agent.refusal("knowledge_read", address=line),
            await agent.refusal("knowledge_write", statement="x", source=line, quote="x"),
            await agent.refusal("knowledge_search", query="x", folder="x" * 10**6),
            await agent.refusal("memory_write", title="x", text="x " * 10**6),
        ]
        many = {str(n): "x" for n in range(2000)}
        assert "at most 20" in await agent.refusal("knowledge_search", query="x", applies=many)
    assert all(value not in text and len(text) < 500 for text in told)


async def test_the_context_is_frozen_until_a_refresh(home, agent_on):
    await remember(home, "Tools", "Use pnpm.")
    async with agent_on() as agent:
        first = (await agent("session_context"))["text"]
        await remember(home, "Tabs", "Use spaces.")
        assert "Use pnpm." in first and (await agent("session_context"))["text"] == first
        await recall.refresh(home)
        assert "Use spaces." in (await agent("session_context"))["text"]
        await do(home, memory.switch, "Tabs", enabled=False)
        assert (await agent("session_context", refresh=True))["text"] == first


async def test_a_refusal_gives_cause_and_next_step(agent_on):
    async with agent_on() as agent:
        assert "/nope.md" in await agent.refusal("knowledge_read", address="/nope.md")
        assert "`next`" in await agent.refusal("knowledge_search", query="a", cursor="-1")


async def test_a_folder_is_listed_whole_over_its_pages(home, tmp_path, monkeypatch):
    paths = [f"/Many/{n}{'x' * 60 * (n > 4)}.md" for n in range(9)]
    for path in paths:
        await note(home, path)
    monkeypatch.setattr(recall, "PAGE_ITEMS", 4)
    monkeypatch.setattr(recall, "PAGE_CHARACTERS", 160)
    pages, cursor = [], ""
    while cursor is not None:
        page = await recall.read(home, tmp_path, "/Many", cursor)
        pages.append(page["text"])
        cursor = page["next"]
    assert "".join(pages).splitlines() == paths
    assert [len(page.splitlines()) for page in pages] == [4, 3, 2]
