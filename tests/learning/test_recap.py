import asyncio
import re

import pytest

from circle_tui.errors import CircleError
from circle_tui.services.background import job_running, jobs, learning, recap
from circle_tui.services.briefing import uses
from circle_tui.services.knowledge import browse, entries, lifecycle
from circle_tui.services.review import proposals
from circle_tui.services.talking import chat, sessions
from tests.learning.support import (
    NOTHING,
    answer,
    approve_all,
    circle,
    claude,
    entry,
    killed_in_call,
    later,
    learner,
    lines,
    ran,
    talked,
    waiting,
)
from tests.scripted_agent import scripted
from tests.support import all_heads, delete, do, edit, remember, repository, secret_line, text_of

FACT = "The gateway drops a refund\nafter 30 seconds."
QUOTE = "drops a refund after 30 seconds"


async def test_nothing_is_sent_until_learning_is_on(home, tmp_path):
    agent, id = await scripted(home, tmp_path, "ada"), await talked(home, "Why?", FACT)
    with pytest.raises(CircleError, match="Learning is off"):
        await recap.request(home, id)
    await sessions.archive(home, id)
    later(home, 10**6)
    assert await learning.look(home) == await jobs.latest(home) == []

    await learning.switch_on(home, "ADA")
    later(home, 10**6)
    assert await learning.look(home) == []  # what was said before is sent only on request
    job = await recap.request(home, id)
    await learning.switch_off(home)
    assert (await job_running.attempt(home, job.id)).state == "cancelled"
    assert agent.log("start") == []


async def test_an_entry_and_its_excerpt_are_stored_together_on_approval(home, tmp_path):
    shop = repository(tmp_path / "shop", "git@example.com:acme/shop.git")
    old = await do(home, entries.add, "Refunds never time out.", project=shop)
    await do(home, entries.add, "Another project's.", project=repository(tmp_path / "other"))
    found = [
        entry(2, QUOTE, "Refunds time out after 30 s.", supersedes="e1"),
        entry(2, QUOTE, "Send refunds in the background.", "lesson"),
    ]
    agent = await learner(home, [f"Here:\n```json\n{answer(*found)}\n```", NOTHING])
    id = await talked(home, "Why?</circle-message>", f"I looked.\n{FACT}\nBye.", project=shop)
    await uses.record(home, sessions.trace_name(id), [old.id])
    before = await all_heads(home)

    job = await ran(home, recap.request(home, id))
    assert (job.state, job.calls, job.note) == ("done", 1, "2 proposals wait in Review.")
    [prompt] = agent.prompts
    assert (
        '<circle-message id="m1" from="user">\nWhy?‹/circle-message>\n</circle-message>' in prompt
    )
    assert "Refunds never time out." in prompt and "Another project" not in prompt
    assert agent.log("new")[0]["mcpServers"] == []
    assert await all_heads(home) == before
    assert await learning.trace(home, id) == ([old], [], 2)

    fact, lesson = await approve_all(home)
    assert [(e.status, e.layer, e.scope) for e in (fact, lesson)] == [
        ("verified", "project", "example.com/acme/shop"),
        ("verified", "reflection", "example.com/acme/shop"),
    ]
    assert (await browse.get(home, old.id)).successor == fact.id
    [excerpt] = await browse.ls(home, "/sessions")
    assert (excerpt.layer, excerpt.scope) == ("log", fact.scope)
    assert (await text_of(home, excerpt.id)).endswith(
        f"---\n{FACT}\n\nSaid by ada in the session “Refunds”.\n"
    )
    assert (await learning.trace(home, id)).produced == [fact, lesson]

    assert (await ran(home, recap.request(home, id))).note == "Nothing new was said."
    await talked(home, "And now?", "Done.", id=id)
    await ran(home, recap.request(home, id))
    assert "And now?" in agent.prompts[1] and "I looked" not in agent.prompts[1]


async def test_a_bad_answer_saves_nothing_and_leaves_the_cursor(home):
    good = entry(2, QUOTE)
    bad = ["I found nothing.", answer(good, entry(7, QUOTE)), answer(good, entry(2, "60 seconds"))]
    bad += [answer(good | {"supersedes": "e1"}), answer(good | {"type": "progress"})]
    agent = await learner(home, [*bad, answer(good)])
    id = await talked(home, "Why?", FACT)
    job = await recap.request(home, id)
    for _answer in bad:
        job = await job_running.attempt(home, job.id)
        assert "answer was not used" in job.note
        assert await proposals.count(home) == 0
    later(home, 10**6)
    assert (job.state, job.calls, await learning.look(home)) == ("failed", 5, [])
    assert "refused: entry 2 names an id that was not given" in agent.prompts[2]

    again = await ran(home, recap.request(home, id))
    assert (again.id, again.state, await proposals.count(home)) == (job.id, "done", 1)
    assert all(FACT in prompt for prompt in agent.prompts)


async def test_memory_and_credentials_stay_out(home, tmp_path):
    memory = await remember(home, "Health", "I take insulin before each long meeting.")
    await edit(home, memory.id, "My daughter is called Wilhelmina.")
    await delete(home, (await remember(home, "Pay", "Salary talks are in March.")).id)
    wrong = await do(home, entries.add, "Refunds are free.")
    await do(home, lifecycle.mark, wrong.id, "retracted", reason="No.", correction="They cost.")
    line, value = secret_line()
    echoed = "As I know, my daughter is called Wilhelmina; salary talks are in March."
    file = tmp_path / "c.jsonl"
    file.write_text(
        lines(
            claude("user", f"Use this:\n\n{line}\n\nI take insulin before each long meeting"),
            claude("user", [{"type": "tool_result", "content": "TOOL OUTPUT"}]),
            claude("assistant", f"{echoed}\n\n{FACT}\ud800"),
        )
    )
    leaks = [entry(3, QUOTE, said) for said in (echoed, "Refunds are free.")]
    hook = {"run": circle(home, "context", "--agent", "claude", "--hook")}
    replies = [[hook, answer(entry(3, QUOTE, line))], answer(*leaks, entry(3, QUOTE))]
    agent = await learner(home, replies)
    job = await ran(home, recap.request_file(home, file, tmp_path))
    assert "looks like a credential" in job.note
    job = await job_running.attempt(home, job.id)
    assert (job.result["skipped"], [each.text for each in await waiting(home)]) == (2, [QUOTE])

    [hooked] = agent.log("run")
    assert hooked["code"] == 0
    kept = await home.store.read(lambda db: db.run("SELECT * FROM steps").fetchall())
    everything = repr([agent.prompts, hooked["out"], kept, await waiting(home)])
    for private in (value, "insulin", "Wilhelmina", "March", "TOOL OUTPUT", "Health"):
        assert private not in everything


async def test_a_killed_recap_goes_on_from_its_last_part(home, tmp_path):
    filler = "\nfiller words" * 2500
    file, never = tmp_path / "c.jsonl", tmp_path / "never"
    shop = repository(tmp_path / "shop")
    file.write_text(lines(*(claude("assistant", f"Finding {n} holds.{filler}") for n in (1, 2))))
    found = [answer(entry(n, f"Finding {n} holds.")) for n in (1, 2, 3)]
    agent = await learner(home, [found[0], [{"wait": never}], *found[1:]])
    await killed_in_call(agent, 2, circle(home, "recap", file, "--project", shop))
    never.touch()
    [job] = await jobs.latest(home)
    assert (job.state, job.calls, await proposals.count(home)) == ("running", 2, 1)

    job = await ran(home, recap.request_file(home, file, shop))
    assert (job.id, job.calls, job.result["proposals"]) == (1, 3, [1, 2])

    moved = tmp_path / "moved.jsonl"
    moved.write_text(file.read_text() + lines(claude("user", "Finding 3 holds.")) + '{"ty')
    job = await ran(home, recap.request_file(home, moved, tmp_path))
    assert job.note.endswith("Lines that could not be read: 1, the first being line 4.")
    sent = [[n for n in (1, 2, 3) if f"Finding {n} holds" in prompt] for prompt in agent.prompts]
    assert sent == [[1], [2], [2], [3]]
    assert [each.status for each in await approve_all(home)] == ["verified"] * 3


async def test_when_a_recap_comes_due(home):
    async def queued():
        return [job.given["session"] for job in await learning.look(home)]

    await learner(home)
    later(home, 1)
    nine, ten = await talked(home, *["word"] * 18), await talked(home, *["word"] * 20)
    heavy = await talked(home, "a", "b", tokens=100_000)
    busy = await talked(home, *["word"] * 20)
    await talked(home, ("note", "Nobody spoke."))
    later(home, 299)
    assert await queued() == []
    later(home, 2)
    with sessions.turn(home, busy):
        assert sorted(await queued()) == [ten, heavy]
    assert await queued() == [busy]
    for job in await jobs.latest(home):
        await jobs.cancel(home, job.id)
    later(home, 3298)
    assert await queued() == []
    later(home, 2)
    assert await queued() == [nine]

    put_away = await talked(home, "a", "b")
    await sessions.archive(home, put_away)
    assert (await jobs.latest(home))[0].given["session"] == put_away
    handed_off = await talked(home, "a", "b", project=home.path)
    await (await chat.reopen(home, handed_off)).handoff()
    assert (await jobs.latest(home))[0].given["session"] == handed_off


async def test_the_watch_follows_the_homes_clock(home):
    async def sleep(seconds):
        later(home, seconds)
        if await jobs.latest(home):
            raise asyncio.CancelledError

    await learner(home)
    later(home, 1)
    start = (await sessions.get(home, await talked(home, "a", "b"))).at
    home.world = home.world._replace(sleep=sleep)
    with pytest.raises(asyncio.CancelledError):
        await learning.watch(home)
    assert [round(job.at - start) for job in await jobs.latest(home)] == [3600]


async def test_a_recap_waits_for_the_end_of_a_turn(home):
    agent, id = await learner(home, [NOTHING]), await talked(home, "Why?")
    with sessions.turn(home, id):
        running = asyncio.create_task(ran(home, recap.request(home, id)))
        assert not (await asyncio.wait([running], timeout=0.6))[0]
        assert (await jobs.latest(home))[0].calls == 0
        await talked(home, ("tool", "cat secrets"), ("agent", "The whole reply."), id=id)
    assert (await running).state == "done"
    assert "The whole reply." in agent.prompts[0] and "cat secrets" not in agent.prompts[0]


async def test_a_rewritten_transcript_sends_what_is_new_in_it(home, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "plain-old-words")
    agent, file = await learner(home, default=NOTHING), tmp_path / "c.jsonl"
    versions = [["Alpha", "Beta", "Gamma"], ["Delta", "Gamma"], ["Alpha"], ["Alpha", "Alpha"]]
    for texts in versions:
        file.write_text(lines(*(claude("user", f"{text} plain-old-words") for text in texts)))
        assert (await ran(home, recap.request_file(home, file, tmp_path))).state == "done"
    sent = [re.findall(r"(\w+) <credential>", prompt) for prompt in agent.prompts]
    assert sent == [["Alpha", "Beta", "Gamma"], ["Delta"], ["Alpha"]]


async def test_deleting_a_session_ends_its_recap(home):
    agent, id = await learner(home, default=NOTHING), await talked(home, "Why?", FACT)
    job = await recap.request(home, id)
    await sessions.delete(home, id)
    job = await job_running.attempt(home, job.id)
    assert (job.state, agent.log("start")) == ("cancelled", [])
    assert "Refunds" not in repr(job)


async def test_no_call_is_paid_for_while_review_is_full(home, monkeypatch):
    agent = await learner(home, default=answer(entry(2, QUOTE)))
    monkeypatch.setattr(proposals, "MAX_WAITING", 0)
    job = await ran(home, recap.request(home, await talked(home, "Why?", FACT)))
    assert "already wait" in job.note and (job.calls, agent.prompts) == (0, [])
