import json

import pytest

from circle_tui.checks import erasure
from circle_tui.errors import CircleError
from circle_tui.services import failures
from circle_tui.services.drafts import Draft, Drafts
from circle_tui.services.knowledge import browse, edits, entries, search, undo
from circle_tui.services.remote import adopting, modes, purging, sync
from circle_tui.services.review import proposals
from circle_tui.services.skills import packs, runs, workflows
from circle_tui.services.transfer import importing
from circle_tui.services.upkeep import doctor, erasing, sweeping
from circle_tui.store import activity, jobs, sessions
from circle_tui.store.db import Db
from circle_tui.store.schema import INDEX_TABLES
from tests.hub.purging import confirm, set_password
from tests.stored.traces import holders
from tests.support import (
    all_heads,
    connect,
    do,
    edit,
    note,
    paths,
    remember,
    settle,
    text_of,
    write_files,
)
from tests.sync.test_modes import code_of, wire_up

WORD = "zanzibork"
LINE = f"Ingrid owes the {WORD} fund nine crowns"
NOTE = f"# Money\n\nRent is due on Monday.\n\n{LINE}\n"


async def spread(home):
    """The line gets into all that a home keeps beside its items."""

    def record(db):
        chat = sessions.create(db, 1, LINE, "claude", "/", context=f"- {LINE}\n- Use tabs")
        sessions.change(db, chat.id, resume="theirs")
        sessions.append(db, 1, chat.id, "agent", "claude", f"I read that {LINE.upper()}. Go on?")
        job = jobs.add(db, 1, "recap", "1", LINE, {"text": f"一\n{LINE}"})
        jobs.settle(db, job.id, "ask", {"reply": LINE})
        activity.record(db, 1, "job", LINE)
        db.run(
            "INSERT INTO vectors SELECT NULL, id, x'00', ? FROM items WHERE name = 'money.md'", LINE
        )

    await home.store.write(record)
    await proposals.propose(home, "claude", await edits.new_note(home, "/p.md", f"So {LINE}."))
    await proposals.propose(home, "claude", await edits.new_note(home, "/q.md", "Harmless."))
    await packs.save(home, await packs.add(home, workflows.shipped()["meeting-actions"]))
    await runs.start(home, "meeting-actions", {"notes": f"## Dues\n- {LINE}\n"})
    failures.record(home.path, "commands", LINE)
    drafts = Drafts(home.path)
    drafts.put(Draft("d", 1, "about", "Edit", "", [f"Typed\n{LINE}"], [""]))
    await drafts.flush()
    write_files(home.path, {"handoffs/a.md": NOTE, "replaced/skill/SKILL.md": LINE})
    home.team_copy.write_text(json.dumps([["a", "1", "Dues", LINE]]))


async def erase(home, **what):
    return await erasing.here(home, await erasing.plan(home, **what))


@pytest.mark.parametrize("what", [{"ref": "/in/money.md"}, {"text": LINE.lower()}])
async def test_no_file_of_the_home_holds_it_afterwards(home, tmp_path, what):
    source = write_files(tmp_path / "in", {"money.md": NOTE, "other.md": "Walrus.\n"})
    await importing.import_paths(home, [source])
    await edit(home, "/in/money.md", NOTE + "More.\n")
    cited = {"source": "/in/money.md", "everywhere": True}
    debt = await do(home, entries.add, "Ingrid is in debt", quote=f"the {WORD} fund", **cited)
    rent = await do(home, entries.add, "Pay early", quote="Rent is due", **cited)
    await spread(home)
    assert holders(home.path, WORD) >= {
        *("objects", "terms", "vocabulary", "proposals", "run_pins", "sessions", "messages"),
        *("jobs", "steps", "activity", "vectors", "failures.db", "drafts/d.json", "handoffs/a.md"),
    }

    planned = await erasing.plan(home, **what)
    assert not planned.synced and "/in/money.md" in planned.description
    remains = await erasing.here(home, planned)
    assert str(source / "money.md") in remains and "backups" in remains
    assert holders(home.path, WORD) == set()
    assert await doctor.examine(home) == []

    assert (await browse.get(home, debt.id)).status == "unverified"
    if "text" in what:
        assert await text_of(home, "/in/money.md") == NOTE.replace(LINE, "[erased]") + "More.\n"
        assert len(await browse.history(home, "/in/money.md")) == 2
        assert (await browse.get(home, rent.id)).status == "verified"
    else:
        assert "/in/money.md" not in await paths(home) and not await browse.trash(home)
    [message] = await home.store.read(sessions.messages, 1)
    assert message.text == "I read that [erased]. Go on?"
    assert (await home.store.read(sessions.footing, 1))[:2] == ("- [erased]\n- Use tabs", None)
    [waiting] = await proposals.waiting(home)
    await proposals.approve(home, await proposals.get(home, waiting.id))
    assert (await search.search(home, "walrus")).hits

    [skipped] = (await importing.import_paths(home, [source])).skipped
    assert "erased for good" in skipped.reason
    assert holders(home.path, WORD) == set()


async def test_text_that_is_only_in_history_or_in_another_encoding(home, tmp_path):
    await note(home, "/a.md", NOTE)
    await edit(home, "/a.md", "Clean.\n")
    await note(home, f"/{WORD}/b.txt", f"The {WORD}\r\n".encode("utf-16"))
    await remember(home, f"About {WORD}", f"Never say {WORD.title()}.")
    await do(home, entries.add, f"The {WORD} is closed", tags=[WORD], everywhere=True)
    await erase(home, text=WORD)
    assert holders(home.path, WORD) == set()
    assert await text_of(home, "/a.md") == "Clean.\n"
    assert await browse.raw(home, "/[erased]/b.txt") == "The [erased]\r\n".encode("utf-16")
    assert await doctor.examine(home) == []
    with pytest.raises(CircleError):
        await undo.plan(home)
    assert await code_of(erasing.plan(home, text=WORD)) == "not_found"
    assert await code_of(erasing.plan(home, text=" - ")) == "bad_text"


async def test_another_item_that_says_the_same_is_named_and_left(home):
    await note(home, "/a.md", NOTE)
    await note(home, "/b.md", f"{LINE}\n")
    assert "/b.md" in await erase(home, ref="/a.md")
    assert await text_of(home, "/b.md") == f"{LINE}\n"


async def test_a_heading_or_name_is_no_trace_by_itself(home, tmp_path):
    text = "# Documents\n\n## Overview\n\n```typescript\nIngrid earns nine crowns a day.\n```\n"
    source = write_files(tmp_path / "Ingrid earns nine crowns" / "in", {"other.md": "Walrus.\n"})
    await importing.import_paths(home, [source])
    await note(home, "/salaries.md", text)
    harmless = "## Overview\n\nOur documents on salaries are made by TypeScript."
    await proposals.propose(home, "claude", await edits.new_note(home, "/p.md", harmless))
    await proposals.propose(home, "claude", await edits.new_note(home, "/copy.md", text))
    write_files(home.path, {"handoffs/a.md": harmless, "handoffs/b.md": text})
    kept, doomed = sorted(await proposals.waiting(home), key=lambda each: each.id)

    planned = await erasing.plan(home, ref="/salaries.md")
    assert f"Proposal {doomed.id}: {doomed.title}" in planned.description
    await erasing.here(home, planned)
    assert await proposals.waiting(home) == [kept]
    assert (home.path / "handoffs/a.md").read_text() == harmless
    assert "Overview" not in (home.path / "handoffs/b.md").read_text()
    write_files(source, {"other.md": "Walruses.\n"})
    assert (await importing.import_paths(home, [source])).counts["updated"] == 1
    assert await paths(home) == ["/in", "/in/other.md"]


async def test_the_preview_names_longer_words_and_stores_kept_aside(home):
    await note(home, "/a.md", "Ann cannot do the planning. ANN can.\n")
    write_files(home.path, {"aside/then/circle.db": ""})
    told = (await erasing.plan(home, text="ann")).description
    assert "longer words, which lose it too: cannot, planning" in told
    assert str(home.path / "aside" / "then") in told
    assert "longer words" not in (await erasing.plan(home, text="planning")).description


async def test_the_link_that_a_killed_restore_left_is_not_a_second_store(home):
    await note(home, "/a.md", NOTE)
    (home.path / "aside/then").mkdir(parents=True)
    (home.path / "aside/then/circle.db").hardlink_to(home.store.path)
    assert "aside" not in (await erasing.plan(home, ref="/a.md")).description
    assert "aside" not in await erase(home, ref="/a.md")


async def test_every_table_is_accounted_for(home):
    rewritten = {"objects", "heads", "successors", "proposals", "runs", "run_pins", "facts"}
    ids_only = {"hub_pages", "inbox", "dreamt", "once_sent", "erased"}
    tables = await home.store.read(Db.column, "SELECT name FROM sqlite_schema WHERE type = 'table'")
    others = {name for name in tables if not name.startswith((*INDEX_TABLES, "sqlite_", "pack_"))}
    assert others == rewritten | ids_only | set(sweeping.BLOTTED)


def test_gaps():
    assert erasure.gaps("a one b two", "a [erased] b [erased]") == ["one", "two"]
    assert erasure.gaps("a one b", "a [erased] c") == erasure.gaps("same", "same") == []


async def purge(home, hub):
    set_password(hub, "me")
    asked = await modes.go_local(home, await purging.impact(home))
    await confirm(hub, asked.url, "me")
    await modes.wait(home, asked)


@pytest.mark.parametrize("what", [{"ref": "/money.md"}, {"text": LINE}])
async def test_what_was_synced_goes_from_the_hub_and_the_other_device(pair, hub, tmp_path, what):
    a, b = pair
    line, _line = wire_up(a, hub), wire_up(b, hub)
    await note(a, "/money.md", NOTE)
    await edit(a, "/money.md", NOTE + "More.\n")
    await do(a, entries.add, "Ingrid is in debt", source="/money.md", quote=LINE, everywhere=True)
    await settle(a, b)
    await note(b, "/sent.md", "The eraser has not seen this.\n")
    await sync.sync(b)
    await note(b, "/unsent.md", "Only here.\n")
    await edit(b, "/money.md", NOTE + "More.\nAn unsent line.\n")
    await spread(b)
    assert holders(tmp_path / "hub", WORD)

    planned = await erasing.plan(a, **what)
    assert planned.purges and "circle sync adopt" in planned.description
    assert await code_of(erasing.here(a, planned)) == "stale"
    await purging.begin(a, planned)
    assert await code_of(purging.finish(a)) == "stale"
    await purge(a, hub)
    assert await code_of(modes.offer(a)) == "erasing"
    assert (await sync.sync(b)).status.state == "local_only"
    line.lose = "mode"
    assert await code_of(purging.finish(a)) == "offline"
    assert holders(a.path, WORD) == set() and not await purging.needs_purge(a)
    assert "Other devices" in await purging.finish(a)
    assert not await purging.is_unfinished(a)

    assert (await sync.sync(b)).status.state == "paused"
    adoption = await adopting.plan(b, await modes.offer(b))
    assert "/money.md" in adoption.description
    assert ("/money.md" in adoption.findings.removed) == ("ref" in what)
    await adopting.adopt(b, adoption)
    assert await settle(b, a) == ["synced", "synced"]
    assert await all_heads(a) == await all_heads(b)
    assert {"/sent.md", "/unsent.md"} <= set(await paths(a))
    kept = await text_of(a, "/money.md" if "text" in what else "/[erased]")
    assert kept.endswith("An unsent line.\n") and ("Rent" in kept) == ("text" in what)
    for folder in (a.path, b.path, tmp_path / "hub"):
        assert holders(folder, WORD) == set()
    assert await doctor.examine(a) == await doctor.examine(b) == []


async def test_a_third_device_adopts_after_the_second_sent_its_new_lines(
    pair, hub, token, open_machine
):
    a, b, c = *pair, await open_machine("c")
    await connect(c, hub, token)
    wire_up(a, hub)
    await note(a, "/money.md", NOTE)
    await settle(a, b, c)
    await edit(b, "/money.md", NOTE + "An unsent line.\n")
    (c.path / "aside/then").mkdir(parents=True)
    await c.store.copy_to(c.path / "aside/then/circle.db")
    await purging.begin(a, await erasing.plan(a, ref="/money.md"))
    await purge(a, hub)
    await purging.finish(a)
    for home in (b, c):
        adoption = await adopting.plan(home, await modes.offer(home))
        await adopting.adopt(home, adoption)
        assert await settle(home, a) == ["synced", "synced"]
        assert holders(home.path, WORD) == set()
        assert (await text_of(home, "/[erased]")).endswith("An unsent line.\n")


async def test_a_device_that_uploads_it_again_does_not_bring_it_back_here(pair, hub):
    a, b = pair
    wire_up(a, hub)
    await note(a, "/money.md", NOTE)
    await settle(a, b)
    await purging.begin(a, await erasing.plan(a, ref="/money.md"))
    await purge(a, hub)
    await purging.finish(a)
    await modes.resume(b, await modes.offer(b))
    await edit(b, "/money.md", NOTE + "More.\n")
    await note(b, "/new.md")
    await settle(b, a)
    assert await paths(a) == ["/new.md"] and holders(a.path, WORD) == set()
    assert "erased here" in (await sync.details(a)).set_aside[0].reason


async def test_what_was_never_sent_needs_no_purge(pair):
    await note(pair[0], "/money.md", NOTE)
    await erase(pair[0], ref="/money.md")
    assert await settle(*pair) == ["synced", "synced"] and await paths(pair[1]) == []


def test_the_command(circle, tmp_path, monkeypatch):
    circle("new", "/a.md", "--file", write_files(tmp_path, {"a": NOTE}) / "a")
    circle("backup", tmp_path / "b.zip")
    circle("backup", tmp_path / "b.zip", "--restore", "--yes")  # which keeps a store aside
    assert circle.refusal("erase", "/a.md")["code"] == "needs_confirmation"
    with monkeypatch.context() as agent:
        agent.setenv("CIRCLE_AGENT", "claude")
        agent.setenv("CIRCLE_HOME", str(circle.home))
        for words in (
            ["erase", "/a.md"],
            ["backup", "x"],
            ["sync", "adopt"],
            ["doctor", "--give-up"],
        ):
            assert circle.refusal(*words, "--yes")["code"] == "needs_person"
    assert circle("erase", "--text", "-", "--yes", input=f"{WORD}\n")["erased"]
    assert holders(circle.home, WORD) == set()
    assert "comes back" in circle.run("backup", tmp_path / "b.zip", "--restore").output
    assert circle.run("erase").exit_code == 2
