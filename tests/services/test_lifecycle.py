import pytest

from circle_tui.errors import CircleError
from circle_tui.services import changes
from circle_tui.services.knowledge import (
    browse,
    edits,
    entries,
    evidence,
    labels,
    lifecycle,
    search,
    trash,
)
from circle_tui.services.review import proposals
from circle_tui.services.review.telling import proposal_text
from circle_tui.services.upkeep import doctor
from tests.support import delete, do, edit, note, repository, secret_line, text_of


async def refusal(work):
    with pytest.raises(CircleError) as raised:
        await work
    return raised.value.code


async def caveat(home, item):
    return (await evidence.caveats(home, [await browse.get(home, item.id)], None)).get(item.id)


async def test_a_successor_is_named_found_first_and_can_be_undone(home):
    old = await do(home, entries.add, "Staging listens on port 8080.", tags=["ops"])
    new = await do(home, entries.add, "It moved to 8443.", supersedes=old.id)
    now = await browse.get(home, old.id)
    assert (now.lifecycle, now.successor, now.tags) == ("superseded", new.id, ("ops",))
    assert f"superseded by “It moved to 8443.” rev:{new.revision[:16]}" in await caveat(home, old)
    assert [hit.item.id for hit in (await search.search(home, "staging")).hits] == [new.id, old.id]
    assert (await search.search(home, "superseded")).hits == []
    assert [each.action for each in await browse.history(home, old.id)] == ["marked", "created"]

    back = await do(home, lifecycle.mark, old.id, "current")
    assert (back.lifecycle, back.successor) == ("current", None)
    again = await do(home, trash.restore, old.id, now.revision)
    assert again.successor == new.id


async def test_a_retraction_says_why_and_is_not_made_current_by_saying_it_again(home):
    wrong = await do(home, entries.add, "Retries are free.")
    assert await refusal(lifecycle.mark(home, wrong.id, "retracted", reason="No.")) == "incomplete"
    told = {"reason": "They are billed.", "correction": "Each costs a cent."}
    await do(home, lifecycle.mark, wrong.id, "retracted", **told)
    assert "retracted: They are billed.; correction: Each costs a cent." in await caveat(
        home, wrong
    )
    assert [hit.item.id for hit in (await search.search(home, "cent")).hits] == [wrong.id]
    assert await refusal(entries.add(home, "Retries are free.")) == "not_current"
    assert (await edit(home, wrong.id, "Retries cost nothing.")).lifecycle == "retracted"
    leak = do(home, lifecycle.mark, wrong.id, reason=secret_line()[0])
    assert await refusal(leak) == "credential"


@pytest.mark.parametrize(
    "marks",
    [
        {"lifecycle": "superseded"},
        {"lifecycle": "gone"},
        {"reason": "why"},
        {"lifecycle": "stale", "correction": "x"},
        {"review": "2026-02-30"},
        {"confidence": "sure"},
        {"criteria": ["it is no procedure"]},
    ],
)
async def test_marks_that_make_no_sense_are_refused(home, marks):
    item = await do(home, entries.add, "A.")
    assert await refusal(lifecycle.mark(home, item.id, **marks)) in ("incomplete", "bad_mark")


async def test_successors_form_no_ring_even_when_planned_side_by_side(home):
    a, b, c = [await do(home, entries.add, text) for text in "ABC"]
    closing = await lifecycle.mark(home, c.id, successor=a.id)
    await do(home, lifecycle.mark, a.id, successor=b.id)
    await do(home, lifecycle.mark, b.id, successor=c.id)
    assert await refusal(changes.apply(home, closing)) == "cycle"
    assert await refusal(do(home, lifecycle.mark, c.id, successor=c.id)) == "cycle"
    assert await refusal(entries.add(home, "C", supersedes=c.id)) == "cycle"
    assert (await browse.get(home, c.id)).lifecycle == "current"


async def test_saying_it_again_with_marks_marks_the_one_entry(home):
    first = await do(home, entries.add, "Deploy with make.", criteria=["exit 0"], confidence="low")
    again = await do(home, entries.add, "Deploy with make.", kind="procedure", review="2020-01-02")
    said = await labels.marks_of(home, again.revision)
    assert (again.id, said.criteria, said.confidence) == (first.id, ("exit 0",), "low")
    assert labels.is_due(again)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("front", ["", "---\ntitle: T\ntags:\n  - a\nreview: good\n---\n"])
async def test_marking_a_note_touches_only_its_own_lines_of_front_matter(home, front, ending):
    text = (front + "# Way\n\ntext\n").replace("\n", ending)
    item = await note(home, "/a.md", text)
    marked = await do(home, lifecycle.mark, item.id, "stale", reason='It: "moved" #1', layer="plan")
    assert (marked.lifecycle, marked.layer, marked.tags) == ("stale", "plan", item.tags)
    assert await caveat(home, item) == 'stale: It: "moved" #1'
    await do(home, lifecycle.mark, item.id, "current", layer="")
    assert await text_of(home, item.id) == text
    plain = await note(home, "/a.txt")
    assert await refusal(lifecycle.mark(home, plain.id, "stale")) == "no_front_matter"


async def test_the_log_is_only_added_to(home):
    log = await note(home, "/log.md", "---\nlayer: log\n---\none\n")
    line = await do(home, entries.add, "Ran the tests.", layer="log")
    await edit(home, log.id, "---\nlayer: log\n---\none\ntwo\n")
    for item, text in [(log, "---\nlayer: log\n---\ntwo\n"), (log, "two\n"), (line, "Ran.")]:
        assert await refusal(edit(home, item.id, text)) == "append_only"
    await do(home, lifecycle.mark, line.id, "stale")
    await do(home, lifecycle.mark, log.id, layer="personal")
    await edit(home, log.id, "anew\n")
    assert not (await delete(home, line.id)).live


async def test_scope_follows_the_folder_the_source_and_the_code(home, tmp_path):
    shop = repository(tmp_path / "shop", "https://example.com/acme/shop", {"a.py": "N = 3\n"})
    plan = await note(home, "/work/deep/Plan.md", "Ship it.\n")
    assert (plan.layer, plan.scope) == ("personal", None)
    await do(home, edits.rename, "/work", "shop@example.com+acme+shop")
    quoting = await do(home, entries.add, "We ship.", source=plan.id, quote="Ship it.")
    code = await do(home, entries.add, "N is 3.", file=shop / "a.py", quote="N = 3", project=shop)
    mine = await do(home, entries.add, "I like tabs.", project=shop, layer="personal")
    expected = [("plan", True), ("project", True), ("project", True), ("personal", False)]
    for _pass in range(2):
        found = [await browse.get(home, each.id) for each in (plan, quoting, code, mine)]
        assert [(i.layer, i.scope == "example.com/acme/shop") for i in found] == expected
        await doctor.rebuild(home)
    assert await refusal(entries.add(home, "X", layer="plan", project=tmp_path)) == "no_project"


async def test_a_proposal_shows_its_marks_and_outlives_what_happens_meanwhile(home):
    old = await do(home, entries.add, "Port 8080.")
    await do(home, entries.add, "Port 8443.", folder="/elsewhere", confidence="high")
    change = await entries.add(home, "Port 8443.", supersedes=old.id, confidence="high")
    proposal = await proposals.propose(home, "scout", change)
    text = proposal_text(proposal)
    for line in ("= Port 8080.", "current → superseded", "Successor: “Port 8443.”", ": high"):
        assert line in text
    assert (await browse.get(home, old.id)).lifecycle == "current"

    twin = await do(home, entries.add, "Port 8443.", confidence="high")
    await edit(home, old.id, "The port is 8080.")
    await proposals.approve(home, await proposals.get(home, proposal.waiting.id))
    now = await browse.get(home, old.id)
    assert (now.title, now.successor) == ("The port is 8080.", twin.id)
