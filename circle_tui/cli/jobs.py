"""The `circle job` commands."""

import re
from typing import Any

import click

from circle_tui.cli.common import emit, in_home
from circle_tui.cli.display import iso, when
from circle_tui.cli.tables import emit_table
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.background import jobs
from circle_tui.services.background.jobs import Job
from circle_tui.services.home import Home

ID = click.IntRange(1, 2**62)


@click.group()
def job() -> None:
    """The queue of group runs and background work."""


@job.command("list")
@click.option("--limit", type=ID, default=50, show_default=True, help="The most to list.")
@in_home
async def list_(home: Home, limit: int) -> None:
    """List the latest jobs."""
    found = await jobs.latest(home, limit + 1)
    lines = [f"{j.id}  {when(j.at)}  {jobs.label(j)}  {j.title}" for j in found[:limit]]
    more = _("There are older ones: raise --limit.") if len(found) > limit else ""
    text = "\n".join([*lines, more]).rstrip("\n") or _("There are no jobs.")
    rows = ([j.id, when(j.at), jobs.label(j), j.title] for j in found[:limit])
    headings = [_("Id"), _("When"), _("Status"), _("Title")]
    emit_table(list(map(members, found[:limit])), text, headings, rows, more)


@job.command()
@click.argument("id", type=ID)
@in_home
async def show(home: Home, id: int) -> None:
    """Show how a job stands, and its open question."""
    _emit(await jobs.get(home, id))


@job.command()
@click.argument("id", type=ID, required=False)
@in_home
async def run(home: Home, id: int | None) -> None:
    """Run one job now, or else all that are due. The app does this while it is open."""
    from circle_tui.services.background import job_running

    if id:
        await job_running.attempt(home, id)
    ran = [await job_running.follow(home, n) for n in ([id] if id else await job_running.due(home))]
    emit(list(map(members, ran)), "\n\n".join(map(_text, ran)) or _("Nothing is due."))
    if any(job.state in ("waiting", "failed") for job in ran):
        raise click.exceptions.Exit(1)


@job.command()
@click.argument("question")
@click.argument("reply")
@in_home
async def answer(home: Home, question: str, reply: str) -> None:
    """Answer the QUESTION that `circle job show` names, such as 3.9f2c41."""
    if not (named := re.fullmatch(r"([0-9]{1,18})\.\w+", question)):
        raise click.BadParameter(_("give it as `circle job show` does"), param_hint="QUESTION")
    asking = await jobs.get(home, int(named[1]))
    given: str | bool = reply
    if jobs.takes_yes(asking):
        given = {"yes": True, "y": True, "no": False, "n": False}.get(reply.strip().lower(), reply)
    if jobs.question_id(asking) != question or not await jobs.answer(home, asking, given):
        raise CircleError(
            "not_asked",
            _("That question is not open, so nothing was done."),
            _("`circle job show {n}` says how the job stands.").format(n=asking.id),
        )
    _emit(await jobs.get(home, asking.id))


@job.command()
@click.argument("id", type=ID)
@in_home
async def retry(home: Home, id: int) -> None:
    """Give a job that failed five more attempts."""
    await jobs.retry(home, id)
    _emit(await jobs.get(home, id))


@job.command()
@click.argument("id", type=ID)
@in_home
async def cancel(home: Home, id: int) -> None:
    """Stop a job for good, in whichever process runs it."""
    await jobs.cancel(home, id)
    _emit(await jobs.get(home, id))


def members(job: Job) -> dict[str, Any]:
    shown = ("id", "kind", "title", "state", "attempts", "calls", "note", "result")
    return {name: getattr(job, name) for name in shown} | {
        "at": iso(job.at),
        "question": jobs.question_id(job),
    }


def next_step(job: Job) -> str:
    if job.asks:
        reply = "yes|no" if jobs.takes_yes(job) else "TEXT"
        return _("Answer with `circle job answer {question} {reply}`.").format(
            question=jobs.question_id(job), reply=reply
        )
    steps = {
        "waiting": _("It goes on in the open app, or with `circle job run {n}`."),
        "failed": _("Try again with `circle job retry {n}`."),
    }
    return steps.get(job.state, "").format(n=job.id)


def _text(job: Job) -> str:
    counts = _("Attempts: {attempts}. Calls to agents: {calls}.").format(**job._asdict())
    lines = [f"{job.id}  {jobs.label(job)}  {job.title}", counts, job.note, next_step(job)]
    return "\n".join(filter(None, lines))


def _emit(job: Job) -> None:
    emit(members(job), _text(job))
