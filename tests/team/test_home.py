import asyncio
import subprocess
import sys

import httpx
import pytest
from mcp import Client
from mcp_types import ElicitResult

from circle_tui.errors import CircleError
from circle_tui.format.objects import revision
from circle_tui.services.briefing import context
from circle_tui.services.home import generation
from circle_tui.services.knowledge import entries, trash
from circle_tui.services.knowledge.addresses import address
from circle_tui.services.remote import acts, inbox, sharing, signin, sync, team, tending
from circle_tui.services.review import proposals
from circle_tui.store.changes import Change, commit
from circle_tui.sync import calls, ledger
from circle_tui.tools.server import build
from tests.cli.conftest import Circle
from tests.support import all_heads, do, edit, note, remember, secret_line
from tests.team.support import disagree, fact, listed, share, share_fact, share_memory, supersede
from tests.tools.conftest import Agent


async def refusal(attempt):
    with pytest.raises(CircleError) as caught:
        await attempt
    return caught.value


def answering(**members):
    async def meddle(_arguments):
        return httpx.Response(200, json={"result": {"structuredContent": members}})

    return meddle


async def test_what_cannot_be_shared_is_refused_before_the_hub_is_asked(us):
    entry = await fact(us.bob, "Port 8443")
    hunch = await do(us.bob, entries.add, "A hunch")
    unsynced = await remember(us.bob, "Tools", "Use pnpm.")
    refs = {hunch.id: "unverified", unsynced.id: "unsynced", "/Private/Staging.md": "wrong_kind"}
    for ref, code in refs.items():
        assert (await refusal(sharing.share(us.bob, ref))).code == code
    leak = sharing.share(us.bob, entry.id, scope=secret_line()[0])
    assert (await refusal(leak)).code == "credential"
    await us.bob.store.write(ledger.suspend, ledger.local_only("local", "ready"))
    off = await refusal(sharing.share(us.bob, entry.id))
    assert off.code == "local_only" and "sync mode hub" in off.next
    assert us.bob.world.transport.calls == []


async def test_a_yes_covers_only_the_version_that_was_shown(us):
    entry = await fact(us.bob, "Port 8443")
    act = await sharing.share(us.bob, entry.id)
    await edit(us.bob, entry.id, "Another statement")
    assert (await refusal(acts.perform(us.bob, act))).code == "stale"
    assert await listed(us.ann) == []


async def test_the_hubs_refusal_is_told_word_for_word_and_not_retried(us):
    entry, line = await fact(us.bob, "Port 8443"), us.bob.world.transport
    line.meddle = answering(errors=[{"code": "SHARE_X", "message": "No [b].", "fix": "Do so."}])
    told = await refusal(share(us.bob, entry))
    assert (told.code, str(told)) == ("SHARE_X", "The Hub says: No [b]. The Hub's fix: Do so.")
    assert len(line.calls) == 1


async def test_a_credential_from_the_hub_is_withheld_and_the_rest_shown(us):
    line, value = secret_line()
    matches = [{"statement": text, "reference": "tree:x"} for text in (line, "Fine")]
    us.bob.world.transport.meddle = answering(matches=matches)
    found, _more = await team.search(us.bob, "x", "team")
    assert [each.text for each in found] == [calls.WITHHELD, "Fine"] and value not in str(found)


async def test_a_redirect_is_not_followed(us):
    async def elsewhere(_arguments):
        return httpx.Response(307, headers={"Location": "/mcp"})

    us.bob.world.transport.meddle = elsewhere
    assert "redirects are not followed" in (await refusal(team.standing(us.bob))).message
    assert len(us.bob.world.transport.calls) == 1


async def test_an_opened_folder_is_read_at_any_depth_but_never_stored_or_loaded(us):
    deep = "/Open 100%/" + "d/" * 9 + "备份.md"
    text = "A long line of prose.\n" * 3000
    await note(us.bob, deep, text)
    await note(us.bob, "/Closed/b.md")
    await remember(us.bob, "Tools", "Use pnpm.")
    await sync.sync(us.bob)
    for folder in ("/Open 100%", "/memory"):
        await acts.perform(us.bob, await sharing.grant(us.bob, folder, None, open=True))
    before = await all_heads(us.cy)
    [found] = await listed(us.cy, "shared")
    assert (f"{found.path}/{found.title}", found.owner) == (deep, "bob")
    assert (await team.read(us.cy, found.address)).text == text
    [memory] = await team.memories(us.cy, "shared")
    assert (await team.read(us.cy, memory.address)).text == "Use pnpm."
    assert (await context.session(us.cy, None)).text == ""
    assert await all_heads(us.cy) == before


async def test_team_memory_comes_first_and_at_the_version_listed(us):
    long = "Use pnpm. 备份\n" * 1200  # more than one page
    memory = await share_memory(us.bob, "Tools", long)
    await remember(us.cy, "A habit", "Small commits.")

    async def replace_it_midway(arguments):
        if "document" in arguments["memory"] and "cursor" not in arguments["memory"]:
            await edit(us.bob, memory.id, "Use yarn.")
            await sync.sync(us.bob)
            await share(us.bob, memory)

    us.cy.world.transport.meddle = replace_it_midway
    pinned = await team.loadable(us.cy)
    assert [each.text for each in pinned] == [long]
    us.cy.world.transport.meddle = None
    text = (await context.session(us.cy, None)).text
    assert text.index("Use yarn.") < text.index("Small commits.")
    assert (await context.session(us.bob, None)).text.count("Use yarn.") == 1


async def test_a_silent_hub_is_told_of_and_personal_memory_still_loads(us, monkeypatch):
    monkeypatch.setattr(context, "TEAM_SECONDS", 0.05)
    await remember(us.cy, "A habit", "Small commits.")
    us.cy.world.transport.meddle = lambda _arguments: asyncio.Event().wait()
    text = (await context.session(us.cy, None)).text
    assert "The Hub did not answer in time." in text and "Small commits." in text


def test_with_no_hub_the_context_loads_no_client(tmp_path):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "circle_tui",
        "--home",
        tmp_path,
        "context",
    ]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "circle_tui.services.briefing.budget" in loaded
    assert not any(name in loaded for name in ("httpx", "team", "keyring", " mcp"))


async def test_a_ruling_on_entries_that_changed_is_refused(us):
    bobs, _cys = await disagree(us)
    [dispute] = await team.disputes(us.ann)
    await acts.perform(us.bob, tending.edit(bobs, confidence="low"))
    for home, act in [
        (us.ann, tending.ruling(dispute, "both_stand")),
        (us.bob, tending.withdraw(bobs)),
    ]:
        assert (await refusal(acts.perform(home, act))).code == "VERSION_CONFLICT"


@pytest.mark.parametrize("declined", [False, True])
async def test_a_message_is_one_proposal_however_often_it_is_delivered(us, declined):
    bobs, _cys = await disagree(us)
    await supersede(us, bobs)

    async def lose_the_acknowledgement(arguments):
        if "inbox_ack" in arguments:
            raise httpx.ConnectError("down")

    us.bob.world.transport.meddle = lose_the_acknowledgement
    await refusal(inbox.fetch(us.bob))
    [waiting] = await proposals.waiting(us.bob)
    if declined:
        await proposals.reject(us.bob, waiting.id)
    us.bob.world.transport.meddle = None
    assert await inbox.fetch(us.bob) == 0
    assert await proposals.waiting(us.bob) == [waiting] * (not declined)
    assert (await team.read(us.bob, bobs.address)).status == "superseded"

    us.bob.world.transport.calls.clear()
    before = await generation(us.bob)
    await inbox.fetch(us.bob)
    assert us.bob.world.transport.calls == [{"inbox": {}}] and await generation(us.bob) == before


async def test_a_message_that_cannot_be_stored_is_not_acknowledged(us, monkeypatch):
    await share_fact(us.bob, "Port 8443")
    await acts.perform(us.ann, tending.policy(us.ann, "Check your ports.", suggests="confirm"))
    with monkeypatch.context() as full:
        full.setattr(proposals, "MAX_WAITING", 0)
        assert (await refusal(inbox.fetch(us.bob))).code == "queue_full"
    assert await inbox.fetch(us.bob) == 1
    [waiting] = await proposals.waiting(us.bob)
    await proposals.approve_act(us.bob, await proposals.get(us.bob, waiting.id))
    assert [each.entry.version for each in await listed(us.cy) if each.entry] == [2]


async def test_the_worker_fetches_the_inbox_and_disconnecting_clears_it(us, monkeypatch):
    monkeypatch.setattr(sync, "FIRST_INBOX_SECONDS", 0)
    await share_fact(us.bob, "Port 8443")
    await acts.perform(us.ann, tending.policy(us.ann, "Check your ports."))
    await proposals.propose(us.bob, "scout", await entries.add(us.bob, "A hunch"))
    async with asyncio.timeout(20), asyncio.TaskGroup() as group:
        worker = group.create_task(sync.worker(us.bob).run())
        while await proposals.count(us.bob) < 2:
            await asyncio.sleep(0.01)
        worker.cancel()
    await signin.disconnect(us.bob)
    assert [waiting.title for waiting in await proposals.waiting(us.bob)] == ["A hunch"]


async def test_an_agents_share_waits_for_the_person(us, tmp_path):
    entry = await fact(us.bob, "Staging listens on port 8443")
    async with Client(build(us.bob, tmp_path)) as client:
        for _again in range(2):
            result = await Agent(client)("knowledge_share", address=address(entry))
            assert result["status"] == "pending"
    assert await proposals.count(us.bob) == 1 and await listed(us.cy) == []

    async def agree(_context, question):
        assert "/Private/Staging.md" in question.message
        return ElicitResult(action="accept", content={"decision": "save"})

    async with Client(build(us.bob, tmp_path), elicitation_callback=agree) as client:
        result = await Agent(client)("knowledge_share", address=address(entry))
    assert (result["status"], await proposals.count(us.bob)) == ("applied", 0)

    async with Client(build(us.cy, tmp_path)) as client:
        agent = Agent(client)
        [hit] = (await agent("knowledge_search", query="port", scope="team"))["results"]
        read = await agent("knowledge_read", address=hit["address"])
        assert read["owner"] == "bob" and "> Staging listens on port 8443" in read["text"]
        assert "Filters" in await agent.refusal(
            "knowledge_search", query="a", scope="team", tag="x"
        )


async def test_an_admin_withdraws_the_memory_of_someone_who_left(us, tmp_path):
    await share_memory(us.bob, "Tools", "Use pnpm.")
    [held] = await team.memories(us.ann, "team")
    assert (await refusal(tending.check_holder(us.ann, held))).code == "not_holder"
    disable = ["hub", "user", "disable", "bob", "--data", tmp_path / "hub"]
    await asyncio.to_thread(Circle(tmp_path / "operator"), *disable)
    assert (await refusal(tending.check_holder(us.cy, held))).code == "not_holder"
    await tending.check_holder(us.ann, held)
    await acts.perform(us.ann, tending.withdraw(held))
    assert await team.memories(us.cy, "team") == []


async def test_the_preview_shows_data_that_another_client_put_in_the_entry(us):
    entry = await fact(us.bob, "Port 8443")
    assert "Its data" not in (await sharing.share(us.bob, entry.id)).text

    def annotate(db):
        old, change = db.load(entry.revision), Change(entry.id)
        state = {name: old.body[name] for name in ("directory_id", "grounds")}
        state["content"] = old.body["content"] | {"data": {"customer": "Acme"}}
        change.add(revision(old.kind, old.item_id, [old.id], state), (old.id,))
        commit(db, change)

    await us.bob.store.write(annotate)
    await sync.sync(us.bob)
    assert '{"customer": "Acme"}' in (await sharing.share(us.bob, entry.id)).text


async def test_a_folder_in_the_trash_can_be_closed_before_it_is_restored(us):
    await note(us.bob, "/Open/a.md")
    await sync.sync(us.bob)
    opening = await sharing.grant(us.bob, "/Open", "cy", open=True)
    await acts.perform(us.bob, opening)
    await do(us.bob, trash.delete, "/Open")
    await sync.sync(us.bob)
    await acts.perform(us.bob, await sharing.grant(us.bob, "/Open", "cy", open=False))
    await do(us.bob, trash.restore, opening.calls[0]["grant"]["folder"])
    await sync.sync(us.bob)
    assert await listed(us.cy, "shared") == [] and not (await team.standing(us.bob)).grants
