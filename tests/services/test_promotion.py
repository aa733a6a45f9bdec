import pytest

from circle_tui.checks import skills
from circle_tui.errors import CircleError
from circle_tui.services import failures
from circle_tui.services.briefing import uses
from circle_tui.services.knowledge import edits, entries, lifecycle
from circle_tui.services.skills import packs, promotion
from tests.support import do, edit, secret_line


async def procedure(home, verdicts, statement='Drain it: "gently"\n---\nthen restart.', **options):
    options = {"kind": "procedure", "criteria": ["No request fails"]} | options
    item = await do(home, entries.add, statement, **options)
    for n, worked in enumerate(verdicts):
        await uses.record(home, f"s{n}", [item.id])
        if worked is not None:
            await uses.judge(home, item.id, f"s{n}", worked)
    return item


@pytest.mark.parametrize("statement", ['Drain: "it"\n---\nhooks: x', "先排空节点，再重启。"])
async def test_yes_adds_exactly_the_text_shown_once(home, statement):
    item = await procedure(home, [True, None, True], statement)
    await do(home, edits.move, item.id, "/Elsewhere/")  # which corrects nothing
    offer = await promotion.offer(home, item.id)
    assert offer.evidence[1:] == ["s0: worked", "s1: no verdict", "s2: worked"]
    assert statement in offer.text
    assert "- No request fails\n" in offer.text
    assert skills.read(offer.text.encode())[:3] == (offer.name, offer.name, item.title)
    assert not await packs.listing(home)
    await promotion.accept(home, offer)
    assert (await packs.contents(home, offer.name))[1] == {"SKILL.md": offer.text.encode()}
    with pytest.raises(CircleError, match="already the skill"):
        await promotion.offer(home, item.id)


async def test_what_has_not_proved_itself_is_refused_with_the_reason(home):
    proven = [True, True, False]
    reworded, retracted = await procedure(home, proven, "a"), await procedure(home, proven, "b")
    shown = await promotion.offer(home, reworded.id)
    await edit(home, reworded.id, "a, better")
    await do(home, lifecycle.mark, retracted.id, "retracted", reason="No.", correction="Wait.")
    await do(home, lifecycle.mark, retracted.id, "current")
    for item, why in [
        (await procedure(home, [True, True], "c"), "2 of 2 sessions"),
        (await procedure(home, [True, False, None], "d"), "1 of 3 sessions"),
        (await procedure(home, proven, "e", criteria=None), "no success criteria"),
        (await procedure(home, proven, "f", kind="pitfall", criteria=None), "Only a procedure"),
        (reworded, "once reworded"),
        (retracted, "retracted"),
    ]:
        with pytest.raises(CircleError, match=why):
            await promotion.offer(home, item.id)
    with pytest.raises(CircleError, match="once reworded"):
        await promotion.accept(home, shown)
    assert not await packs.listing(home)


async def test_a_verdict_with_no_session_is_about_the_latest_and_counts_once(home):
    item = await procedure(home, [None, None])
    for worked in (True, True, False):
        await uses.judge(home, item.id, None, worked)
    assert [use.worked for use in await uses.of(home, item.id)] == [None, False]


async def test_uses_follow_an_entry_that_sync_reissued(home):
    item = await procedure(home, [True])
    await uses.record(home, "earlier", ["old"])
    sql = "INSERT INTO successors VALUES ('old', ?)"
    await home.store.write(lambda db: db.run(sql, item.id).close())
    assert {use.session for use in await uses.of(home, item.id)} == {"s0", "earlier"}


async def test_a_trace_that_cannot_be_kept_is_logged_and_fails_nothing(home, monkeypatch):
    monkeypatch.setattr(uses, "_PATIENCE_SECONDS", 20)
    item = await procedure(home, [])
    await uses.Session(home, secret_line()[0]).note([item.id])
    assert await uses.of(home, item.id) == []
    assert failures.read(home.path).totals == {"uses": 1}
