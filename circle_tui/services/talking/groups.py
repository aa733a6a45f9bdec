"""Several agents on one task. A group is a job, whose session holds what was said."""

import secrets
from pathlib import Path
from typing import NamedTuple

from circle_tui.agents import receipts
from circle_tui.agents.discussion import PROPOSALS, Discussion
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services import locks
from circle_tui.services.background.jobs import label as job_label
from circle_tui.services.briefing import context
from circle_tui.services.home import Home, reads
from circle_tui.services.talking import agents, group_plans
from circle_tui.services.talking.group_plans import MAX_MEMBERS as MAX_MEMBERS
from circle_tui.services.talking.group_plans import MAX_ROUNDS as MAX_ROUNDS
from circle_tui.services.talking.group_plans import ROUNDS as ROUNDS
from circle_tui.services.talking.group_plans import Plan as Plan
from circle_tui.services.talking.group_plans import checked as checked
from circle_tui.store import activity, jobs, sessions
from circle_tui.store.db import Db
from circle_tui.store.jobs import Job
from circle_tui.store.sessions import Session

KIND = "group"
# By receipt mark, which is one member's in one run: the pieces of the reply that is arriving.
ARRIVING: dict[str, list[str]] = {}


class Member(NamedTuple):
    """`state` is working, waiting, stopped, paused, silent or the status of its last receipt.

    `note` is its reason, its question or the cause of its failure.
    """

    name: str
    state: str
    label: str
    note: str
    deliverable: str


class Report(NamedTuple):
    """`status` is how it ended (completed, partial, blocked, round-limit) or else the job's state.

    `round` is 0 during the proposals. `question` is answered with `jobs.answer(home, job, …)`.
    """

    status: str
    label: str
    note: str
    round: int
    stage: str
    owner: str | None
    members: list[Member]
    deliverable: str
    question: str
    plan: Plan
    job: Job


async def start(home: Home, plan: Plan, project: Path) -> Session:
    """Checks the plan and queues it. Members work in the plan's folder, or else in `project`."""
    plan = group_plans.checked(home, plan)
    place = plan.folder or group_plans.real_folder(project)
    for name in plan.members:
        await agents.choose(home, name)
    if plan.folder:
        with locks.try_hold_tree(plan.folder) as free:
            if not free:
                raise group_plans.taken(plan.folder)
    frozen = await context.session(home, place, record=True)
    return await home.store.write(_queue, home.world.now(), plan, place, frozen.text)


@reads
def report(db: Db, session: int) -> Report:
    id = sessions.get(db, session).job
    if id is None or (job := jobs.get(db, id)).kind != KIND:
        message = _("Session {n} is not a group.").format(n=session)
        raise CircleError("not_found", message, _("`circle group list` shows them."))
    plan = group_plans.restored(job.given["plan"])
    now = Discussion(plan.rules, jobs.outcomes(db, job.id))
    ending = now.ending if job.state == "done" else None
    return Report(
        status=ending.outcome if ending else job.state,
        label=verdict(now) if ending else job_label(job),
        note=(now.stances[ending.by].note if ending.by else "") if ending else job.note,
        round=now.round,
        stage=_stage(now),
        owner=now.owner if plan.mode == "discuss" else None,
        members=[_member(db, job, now, name) for name in plan.members],
        deliverable=now.stances[ending.by].deliverable if ending and ending.by else "",
        question=job.note if job.asks else "",
        plan=plan,
        job=job,
    )


@reads
def latest(db: Db, limit: int = 100) -> list[Session]:
    return sessions.select(db, "job IS NOT NULL ORDER BY id DESC LIMIT ?", limit)


def streaming(report: Report) -> dict[str, str]:
    """By member, the replies that are arriving in this process. Cheap enough to poll."""
    return {
        name: receipts.so_far("".join(ARRIVING[mark]), mark)
        for name, mark in report.job.given["marks"].items()
        if mark in ARRIVING
    }


def verdict(ended: Discussion) -> str:
    assert ended.ending
    outcome, by = ended.ending
    if by:
        words = {
            "completed": _("Completed, in {agent}'s opinion"),
            "blocked": _("Blocked, in {agent}'s opinion"),
            "partial": _("Partial: {agent} gave no receipt"),
        }
        return words[outcome].format(agent=by)
    return {
        "completed": _("Completed, in each member's opinion"),
        "blocked": _("Blocked, in each member's opinion"),
        "partial": _("Partial"),
        "round-limit": _("Round limit"),
    }[outcome]


def _stage(now: Discussion) -> str:
    if now.rules.mode == "side-by-side":
        return _("Side by side")
    if now.round == PROPOSALS:
        return _("Proposals")
    return _("Round {n} of {rounds}").format(n=now.round, rounds=now.rules.rounds)


def _member(db: Db, job: Job, now: Discussion, name: str) -> Member:
    stance = now.stances[name]
    state: str = stance.state
    note = stance.note
    for turn in now.due:
        if turn.member == name:
            sent = jobs.step(db, job.id, turn.step)[0]
            state = "waiting" if not sent else "working" if job.state == "running" else "stopped"
            note = _("It may have changed files.") if state == "stopped" and turn.writes else ""
    labels = {
        "working": _("Working"),
        "waiting": _("Waiting"),
        "stopped": _("Stopped in mid-turn"),
        "paused": _("Paused"),
        "silent": _("Gave no receipt"),
        "completed": _("Says it is completed"),
        "continue": _("Says there is more to do"),
        "blocked": _("Says it is blocked"),
        "needs-human": _("Asks you"),
    }
    return Member(name, state, labels[state], note, stance.deliverable)


def _mark(member: str) -> str:
    return secrets.token_hex(4)


def _queue(db: Db, now: float, plan: Plan, place: Path, frozen: str) -> Session:
    for other in jobs.select(db, f"{jobs.OPEN} AND kind = ?", KIND) if plan.folder else []:
        if (folder := other.given["plan"]["folder"]) and group_plans.overlap(place, Path(folder)):
            raise group_plans.taken(place)
    session = sessions.create(
        db, now, plan.task, ", ".join(plan.members), str(place), context=frozen
    )
    marks = {name: _mark(name) for name in plan.members}
    given = {"plan": group_plans.stored(plan), "session": session.id, "marks": marks}
    job = jobs.add(db, now, KIND, str(session.id), session.title, given)
    sessions.change(db, session.id, job=job.id)
    sessions.append(db, now, session.id, "person", "", plan.task)
    activity.record(db, now, "job", _("{task}: a group was started.").format(task=job.title))
    return sessions.get(db, session.id)
