"""A group's job: it takes whichever turns the record says are due, until none is."""

import asyncio
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import Any

from circle_tui.agents.discussion import Discussion, Question, Turn
from circle_tui.checks.credentials.masking import masked
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services import locks
from circle_tui.services.background.job_running import Run
from circle_tui.services.talking import group_plans, groups
from circle_tui.services.talking.group_turns import Seat
from circle_tui.store import jobs, sessions
from circle_tui.store.db import Db, StoreFailure


async def work(run: Run) -> None:
    plan = group_plans.restored(run.job.given["plan"])
    place = Path((await run.home.store.read(sessions.get, run.job.given["session"])).project)
    async with AsyncExitStack() as stack:
        if plan.folder:
            if group_plans.writable(run.home, place) != place:
                message = _("{folder} now leads to another folder.").format(folder=place)
                raise CircleError("moved", message, _("Put it back, or start a new group."))
            if not stack.enter_context(locks.try_hold_tree(place)):
                raise group_plans.taken(place)
        seats = {name: Seat(run, name, plan.task, place) for name in plan.members}
        stack.push_async_callback(lambda: asyncio.gather(*(s.leave() for s in seats.values())))
        while True:
            record = await run.home.store.read(jobs.outcomes, run.job.id)
            now = Discussion(plan.rules, record)
            if now.ending:
                break
            if now.due:
                await _take_turns(run, seats, now)
            else:
                await _ask(run, now.questions[0])
    await run.finish(lambda db: (f"{groups.verdict(now)}.", now.ending and now.ending.outcome))


async def _take_turns(run: Run, seats: dict[str, Seat], now: Discussion) -> None:
    """A member that fails is paused. If nobody else is left, the queue tries again instead."""
    turns = now.due
    for turn in now.due:
        # The job may stop here for a yes, which would cut the others short.
        if turn.writes and (await run.home.store.read(jobs.step, run.job.id, turn.step))[0]:
            turns = [turn]
    failed: dict[Turn, CircleError] = {}
    others_go_on = len(now.active) > len(turns)

    async def take(turn: Turn) -> None:
        nonlocal others_go_on
        try:
            await seats[turn.member].take(now, turn)
            others_go_on = True
        except StoreFailure:
            raise
        except CircleError as error:
            await seats[turn.member].leave()
            failed[turn] = error
        while others_go_on and failed:
            turn, cause = failed.popitem()
            await run.once(turn.step, partial(_pause, run, turn, cause))

    async with asyncio.TaskGroup() as group:
        for turn in turns:
            group.create_task(take(turn))
    if failed:
        raise next(iter(failed.values()))


def _pause(run: Run, turn: Turn, error: CircleError, db: Db) -> dict[str, Any]:
    cause = masked(error.message) + (_(" It may have changed files.") if turn.writes else "")
    note = _("{agent} is paused: {cause}").format(agent=turn.member, cause=cause)
    sessions.append(db, run.home.world.now(), run.job.given["session"], "note", "", note)
    return {"failed": cause}


async def _ask(run: Run, question: Question) -> None:
    text = _("{agent} asks: {question}").format(agent=question.member, question=question.text)
    say = partial(sessions.append, now=run.home.world.now(), id=run.job.given["session"])
    await run.once(
        f"asked:{question.step}", lambda db: say(db, role="note", author="", text=text).n
    )
    await run.ask(question.step, text)
