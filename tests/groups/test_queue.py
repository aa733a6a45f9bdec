import asyncio

import pytest

from circle_tui.errors import CircleError
from circle_tui.services import locks
from circle_tui.services.background import job_running, jobs
from circle_tui.services.background.job_running import attempt
from circle_tui.store import activity
from circle_tui.store import jobs as record
from tests.groups.support import python
from tests.scripted_agent import until

KIND = "tests.groups.jobs_kind"
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL3nR6"


@pytest.fixture(autouse=True)
def kind(monkeypatch):
    monkeypatch.setitem(job_running.KINDS, "test", KIND)


async def add(home, *steps):
    return (await home.store.write(record.add, 0, "test", str(steps), "Test", steps)).id


def sent(home):
    """Each call that went out, with the number that had been charged by then."""
    file = home.path / "sent"
    return file.read_text().splitlines() if file.exists() else []


async def logged(home, topic):
    lines = await home.store.read(activity.latest, 100)
    return [line.text for line in reversed(lines) if line.topic == topic]


async def killed_in(home, id, step):
    (home.path / f"kill-{step}").touch()
    async with python(KIND, home.path, id) as process:
        assert await process.wait() == -9
    (home.path / f"kill-{step}").unlink()


async def test_five_attempts_with_growing_delays_and_then_a_manual_retry(home):
    id = await add(home, "a", "b")
    (home.path / "fail-b").write_text(f"It broke.\n\nWith {TOKEN}")
    for delay in [15, 60, 240, 960]:
        job = await attempt(home, id)
        assert job.state == "waiting" and delay - 5 < job.due - home.world.now() <= delay
        assert await job_running.due(home) == []
        assert await job_running.follow(home, id) == job
    job = await attempt(home, id)
    assert (job.state, job.attempts, job.calls) == ("failed", 5, 6)
    assert job.note.startswith("It broke.") and TOKEN not in job.note + str(
        await logged(home, "job")
    )
    assert await attempt(home, id) == job and await add(home, "a", "b") == id

    (home.path / "fail-b").unlink()
    await jobs.retry(home, id)
    assert (await job_running.follow(home, id)).result == ["a", "b"]
    assert sent(home) == ["a 1", *(f"b {n}" for n in range(2, 8))]
    with pytest.raises(CircleError, match="Only a job that failed"):
        await jobs.retry(home, id)


async def test_after_a_kill_finished_calls_are_reused_and_the_lost_one_stays_charged(home):
    id = await add(home, "a", "b")
    await killed_in(home, id, "b")
    assert await job_running.due(home) == [id]
    assert (await attempt(home, id)).result == ["a", "b"]
    assert sent(home) == ["a 1", "b 2", "b 3"] and await logged(home, "then") == ["a", "b"]


async def test_a_yes_is_spent_before_the_write_that_it_allows(home):
    id = await add(home, "write")
    await killed_in(home, id, "write")
    first = await attempt(home, id)
    assert first.state == "asking" and "Ann" in first.note and len(sent(home)) == 1
    with pytest.raises(CircleError, match="does not answer"):
        await jobs.answer(home, first, "sure")
    assert await jobs.answer(home, first, True)

    await killed_in(home, id, "write")
    second = await attempt(home, id)
    assert second.state == "asking" and not await jobs.answer(home, first, True)
    assert await jobs.answer(home, second, False)
    assert (await attempt(home, id)).state == "cancelled" and len(sent(home)) == 2


async def test_answering_twice_calls_once_and_never_answers_the_next_question(home):
    id = await add(home, "ask1", "a", "ask2")
    shown = await attempt(home, id)
    assert await jobs.questions(home) == [shown]
    for bad in [" ", True, TOKEN, "x" * 20_001]:
        with pytest.raises(CircleError):
            await jobs.answer(home, shown, bad)
    twice = await asyncio.gather(jobs.answer(home, shown, "one"), jobs.answer(home, shown, "two"))
    assert twice == [True, False]
    following = await attempt(home, id)
    assert not await jobs.answer(home, shown, "three")
    await jobs.answer(home, following, "four")
    assert (await attempt(home, id)).result == ["one", "a", "four"] and sent(home) == ["a 1"]


async def test_a_second_runner_leaves_a_job_alone_and_can_cancel_it(home, monkeypatch):
    monkeypatch.setattr(job_running, "AT_ONCE", 1)
    id = await add(home, "a", "never")
    (home.path / "hold-a").touch()
    async with python(KIND, home.path, id) as other:
        await until(lambda: sent(home))
        assert (await attempt(home, id)).attempts == 1
        await add(home, "b")
        serving = asyncio.create_task(job_running.serve(home))
        await until(lambda: len(sent(home)) == 2)
        await jobs.cancel(home, id)
        assert await other.wait() == 0
        serving.cancel()
        await asyncio.wait([serving])
    assert (await jobs.get(home, id)).state == "cancelled" and sent(home) == ["a 1", "b 1"]


async def test_leaving_the_program_costs_no_attempt(home):
    id = await add(home, "a")
    (home.path / "hold-a").touch()
    running = asyncio.create_task(attempt(home, id))
    await until(lambda: sent(home))
    running.cancel()
    await asyncio.wait([running])
    job = await jobs.get(home, id)
    assert (job.state, job.attempts, job.calls) == ("waiting", 0, 1)


async def test_a_job_that_crashes_circle_every_time_is_given_up(home, monkeypatch):
    monkeypatch.setattr(job_running, "ATTEMPTS", 1)
    id = await add(home, "a")
    await killed_in(home, id, "a")
    assert (await attempt(home, id)).state == "failed" and sent(home) == ["a 1"]


def test_a_folder_is_held_with_all_above_and_below_it_but_not_beside_it(tmp_path):
    for name in ["a/inner", "b"]:
        (tmp_path / name).mkdir(parents=True)

    def free(name):
        with locks.try_hold_tree(tmp_path / name) as held:
            return held

    with locks.try_hold_tree(tmp_path / "a") as held:
        assert held and [free(name) for name in ["a", "a/inner", ".", "b"]] == [0, 0, 0, 1]
    assert free("a")
