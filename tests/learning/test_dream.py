import asyncio
import json

import pytest

from circle_tui.errors import CircleError
from circle_tui.services.background import dream, dream_batches, job_running, jobs, learning
from circle_tui.services.knowledge import browse, entries, labels
from circle_tui.services.review import proposals
from circle_tui.services.review.telling import proposal_text
from tests.learning.support import approve_all, circle, killed_in_call, later, learner, ran, waiting
from tests.scripted_agent import scripted
from tests.support import all_heads, do, edit, note, repository

A, B = "Deploys need 2 approvals.", "Never deploy on Friday."
MERGED = "Deploys need 2 approvals, and never happen on Friday."
NOTHING = '{"findings": []}'


def found(*findings):
    return json.dumps({"findings": findings})


def merge(statement=MERGED, kept="never happen on Friday", ids=("e1", "e2")):
    conditions = [{"id": ids[0], "text": A, "kept": A}, {"id": ids[1], "text": B, "kept": kept}]
    return {"type": "merge", "ids": ids, "statement": statement, "conditions": conditions}


def sound(*ids):
    return json.dumps({"sound": ids})


async def add(home, *statements, **options):
    """The first is the latest, and so e1."""
    return [await do(home, entries.add, each, **options) for each in statements[::-1]][::-1]


async def test_a_dream_only_proposes_and_marks(home, tmp_path):
    shop = repository(tmp_path / "shop", "git@example.com:acme/shop.git")
    await add(home, "Deploys elsewhere need 2 approvals.")
    await add(home, "Deployed on Monday.", layer="log", project=shop)
    once, port, other = await add(home, "CI was red today.", "Port 80.", "Port 81.", project=shop)
    await note(home, "/rules.md", f"{A}\n{B}\n")
    cited = {"source": "/rules.md", "project": shop}
    [b] = await add(home, B, quote=B, tags=["b"], confidence="low", criteria=["green"], **cited)
    [a] = await add(home, A, quote=A, tags=["a"], confidence="high", **cited)
    retire = {"type": "retire", "ids": ["e3"], "reason": "About one day."}
    clash = {"type": "contradiction", "ids": ["e4", "e5"], "reason": "One port."}
    agent = await learner(home, [found(merge(), retire, clash), NOTHING])
    checker = await scripted(home, tmp_path, "bo", [sound("g0")])
    await learning.switch_on(home, "ada", "bo")
    before = await all_heads(home)

    job = await ran(home, dream.request(home))
    assert (job.note, job.calls) == ("Read 6 entries. 3 proposals wait in Review.", 3)
    assert await all_heads(home) == before
    ours, others = agent.prompts
    assert A in ours and "elsewhere" not in ours and "elsewhere" in others and B not in others
    assert "Monday" not in ours + others
    assert all(text in checker.prompts[0] for text in (A, B, MERGED))
    assert f"“{B}” → “never happen on Friday”" in proposal_text((await waiting(home))[0])

    new = (await approve_all(home))[0]
    assert (new.title, new.status, new.tags, new.scope) == (MERGED, "verified", ("a", "b"), a.scope)
    said = await labels.marks_of(home, new.revision)
    assert (said.confidence, said.criteria) == ("low", ("green",))
    now = [await browse.get(home, each.id) for each in (a, b, once, port, other)]
    assert [(e.lifecycle, e.successor) for e in now] == [
        *[("superseded", new.id)] * 2,
        *[("stale", None)] * 3,
    ]
    reason = (await labels.marks_of(home, now[3].revision)).reason
    assert reason == "Contradicts “Port 81.”: One port."


async def test_a_merge_can_keep_one_of_its_entries(home):
    short, whole = await add(home, A, MERGED)
    same = [{"id": "e1", "text": A, "kept": A}, {"id": "e2", "text": MERGED, "kept": MERGED}]
    await learner(home, [found(merge() | {"conditions": same}), sound("g0")])
    await ran(home, dream.request(home))
    assert await approve_all(home) == [whole]
    assert (await browse.get(home, short.id)).successor == whole.id
    note = (await ran(home, dream.request(home))).note
    assert note == "No entry has changed since the last dream."


@pytest.mark.parametrize(
    ("replies", "applies", "told"),
    [
        ([found(merge(kept="on Friday"))], None, "Dropped 1: a word that limits a claim is lost."),
        ([found(merge()), sound()], None, "Dropped 1: a second reading found something lost."),
        ([found(merge()), sound("g0")], {"os": "linux"}, "apply to different cases."),
        ([found(merge(ids=("e1", "e9")))] * 2, None, "2 are left for the next dream."),
        ([found(merge()), sound("g7"), "Yes."], None, "2 are left for the next dream."),
    ],
)
async def test_a_merge_that_does_not_check_out_is_not_proposed(home, replies, applies, told):
    await add(home, B, applies=applies)
    await add(home, A)
    await learner(home, replies)
    job = await ran(home, dream.request(home))
    assert job.note.endswith(told)
    assert (job.calls, await proposals.count(home)) == (len(replies), 0)


async def test_an_entry_edited_meanwhile_keeps_the_edit(home, tmp_path):
    a, b = await add(home, A, B)
    replies = [[{"wait": tmp_path / "go"}, found(merge())], sound("g0")]
    agent = await learner(home, [*replies, found(merge(ids=("e2", "e1"))), sound("g0")])
    dreaming = asyncio.create_task(ran(home, dream.request(home)))
    await agent.prompted()
    await edit(home, b.id, "Never deploy on Friday!")
    (tmp_path / "go").touch()
    assert (await dreaming).result == {"proposals": [], "read": 2, "left": 2, "refused": {}}

    await ran(home, dream.request(home))
    [shown] = await waiting(home)
    await edit(home, a.id, "Deploys need 3 approvals.")
    before = await all_heads(home)
    with pytest.raises(CircleError, match="changed meanwhile"):
        await proposals.approve(home, shown)
    [void] = await waiting(home)
    assert "“Deploys need 3 approvals.” has changed since" in proposal_text(void)
    await proposals.approve_act(home, void)
    assert (await all_heads(home), await proposals.count(home)) == (before, 0)


async def test_the_calls_are_counted_across_a_kill(home, tmp_path):
    for n in range(26):
        await add(home, f"Fact {n}.", project=repository(tmp_path / f"p{n}"))
    agent = await learner(home, [NOTHING, [{"wait": tmp_path / "never"}]], default=NOTHING)
    await killed_in_call(agent, 2, circle(home, "dream"))
    (tmp_path / "never").touch()
    job = await job_running.attempt(home, (await jobs.latest(home))[0].id)
    assert (job.calls, len(agent.prompts)) == (24, 24)
    assert job.note == "Read 23 entries. Nothing to propose. 3 are left for the next dream."
    assert sum("Fact 25." in prompt for prompt in agent.prompts) == 1


async def test_wrapping_up_has_three_calls(home, tmp_path, monkeypatch):
    monkeypatch.setattr(dream, "WRAP_UP_CHARACTERS", 1)
    for n in range(4):
        await add(home, A, B, project=repository(tmp_path / f"p{n}"))
    await learner(home, [found(merge())] * 4 + [sound(f"g{n}") for n in range(4)])
    job = await ran(home, dream.request(home))
    assert (job.calls, len(job.result["proposals"]), job.result["left"]) == (7, 3, 2)


async def test_a_changed_entry_meets_the_old_one_most_like_it(home):
    await add(home, "Invoices are rounded by the ledger service.")
    await add(home, *(f"Unrelated thing number {n}." for n in range(60)))
    batches = await home.store.read(dream_batches.plan, 24)
    assert len(batches) == 2 and max(map(len, batches)) <= dream_batches.ENTRIES
    await home.store.write(dream_batches.settle, [seen for batch in batches for seen in batch])
    await add(home, "The ledger rounds invoices.")
    [batch] = await home.store.read(dream_batches.plan, 24)
    assert [(seen.statement[:10], seen.changed) for seen in batch] == [
        ("The ledger", True),
        ("Invoices a", False),
    ]


async def test_it_runs_at_most_daily_after_five_changes(home):
    await learner(home, default=NOTHING)
    await add(home, *"abcd")
    assert await learning.look(home) == []
    await add(home, "e")
    [job] = await learning.look(home)
    await job_running.attempt(home, job.id)
    await add(home, *"fghij")
    later(home, 24 * 3600 - 60)
    assert await learning.look(home) == []
    later(home, 61)
    assert [job.kind for job in await learning.look(home)] == ["dream"]


async def test_what_a_full_review_has_no_room_for_is_left_for_the_next_dream(home, monkeypatch):
    await add(home, A)
    await learner(home, default=found({"type": "retire", "ids": ["e1"], "reason": "Once."}))
    monkeypatch.setattr(proposals, "MAX_WAITING", 0)
    assert (await ran(home, dream.request(home))).result["left"] == 1
