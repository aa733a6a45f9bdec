"""The `circle group` commands."""

import asyncio
from pathlib import Path
from typing import Any

import click

from circle_tui.cli import jobs
from circle_tui.cli.common import FOLDER, confirm, emit, in_home, tell, yes_option
from circle_tui.cli.display import current_folder, when
from circle_tui.cli.tables import emit_table
from circle_tui.i18n import _
from circle_tui.services.background import job_running
from circle_tui.services.background.jobs import cancel
from circle_tui.services.home import Home
from circle_tui.services.talking import group_plans, groups, sessions
from circle_tui.services.talking.groups import Report


@click.group()
def group() -> None:
    """Several agents on one task."""


@group.command()
@click.argument("task")
@click.option("--agent", "-a", "members", multiple=True, required=True, help="A member. Repeat it.")
@click.option("--side-by-side", is_flag=True, help="Each answers alone, with no discussion.")
@click.option(
    "--order",
    type=click.Choice(["in-order", "as-requested"]),
    default="in-order",
    help="Who speaks next.",
)
@click.option(
    "--rounds",
    type=int,
    default=groups.ROUNDS,
    show_default=True,
    help="The most rounds of discussion.",
)
@click.option("--project", type=FOLDER, help="The folder to read. By default, the current one.")
@click.option("--write", "folder", type=FOLDER, help="Work in this folder, and let one change it.")
@click.option("--writer", metavar="AGENT", help="By default, the first member.")
@click.option("--queue", is_flag=True, help="Leave it to the app, or to `circle job run`.")
@yes_option
@in_home
async def start(
    home: Home, /, task: str, side_by_side: bool, project: Path | None, queue: bool, **rest: Any
) -> None:
    """Give a group a TASK, and wait until it ends or asks you something."""
    mode: Any = "side-by-side" if side_by_side else "discuss"
    plan = group_plans.checked(home, groups.Plan(task, mode=mode, **rest))
    if plan.folder and project:
        raise click.UsageError(_("Members work in one folder: give --write or --project."))
    if plan.folder:
        what = _("{writer} may change and delete files in {folder}, without asking again.")
        confirm(what.format(**plan._asdict()), _("Start the group?"))
    session = await groups.start(home, plan, project or current_folder() or Path())
    if queue:
        await _emit(home, session.id)
    else:
        await _follow(home, session.id)


@group.command()
@click.argument("id", type=jobs.ID)
@in_home
async def resume(home: Home, id: int) -> None:
    """Go on after an answer or an interruption, and wait as `start` does."""
    await _follow(home, id)


@group.command()
@click.argument("id", type=jobs.ID)
@in_home
async def show(home: Home, id: int) -> None:
    """Show what was said, and how the group stands."""
    await _emit(home, id)


@group.command("list")
@click.option("--limit", type=jobs.ID, default=50, show_default=True, help="The most to list.")
@in_home
async def list_(home: Home, limit: int) -> None:
    """List the latest groups."""
    found = await groups.latest(home, limit + 1)
    reports = [(session, await groups.report(home, session.id)) for session in found[:limit]]
    lines = [f"{s.id}  {when(s.at)}  {report.label}  {s.title}" for s, report in reports]
    more = _("There are older ones: raise --limit.") if len(found) > limit else ""
    text = "\n".join([*lines, more]).rstrip("\n") or _("There are no groups.")
    rows = ([s.id, when(s.at), report.label, s.title] for s, report in reports)
    value = [_members(session.id, report) for session, report in reports]
    emit_table(value, text, [_("Id"), _("When"), _("Status"), _("Title")], rows, more)


async def _follow(home: Home, id: int) -> None:
    job = (await groups.report(home, id)).job
    tell(_("Group {id} is job {job}.").format(id=id, job=job.id))
    following = asyncio.create_task(job_running.follow(home, job.id))
    last = ""
    try:
        while not (await asyncio.wait([following], timeout=job_running.LOOK_SECONDS))[0]:
            report = await groups.report(home, id)
            working = ", ".join(each.name for each in report.members if each.state == "working")
            if working and last != (last := f"{report.stage}: {working}"):
                tell(last)
    except asyncio.CancelledError:
        # Or the app would take it up again, unasked, after the person has stopped it.
        await cancel(home, job.id)
        raise
    finally:
        following.cancel()
        await asyncio.wait([following])
    following.result()
    if (await _emit(home, id)).status != "completed":
        raise click.exceptions.Exit(1)


async def _emit(home: Home, id: int) -> Report:
    report, messages = await groups.report(home, id), await sessions.messages(home, id)
    said = [{"role": each.role, "author": each.author, "text": each.text} for each in messages]
    # Indented, so that no reply can pass for another member's, or for the status.
    parts = [f"{each.author or _who(each.role)}:\n{_indented(each.text)}" for each in messages]
    lines = [f"{report.label} ({report.stage})", _indented(report.note)]
    for member in report.members:
        lines += [f"{member.name}: {member.label}"]
        lines += [_indented(member.note)] * (member.note != report.note)
        if report.plan.mode == "side-by-side":
            lines.append(_indented(member.deliverable))
    if report.deliverable:
        lines += [_("Deliverable:"), _indented(report.deliverable)]
    parts.append("\n".join(filter(None, [*lines, jobs.next_step(report.job)])))
    emit(_members(id, report) | {"messages": said}, "\n\n".join(parts))
    return report


def _members(id: int, report: Report) -> dict[str, Any]:
    shown = ("status", "label", "note", "round", "owner", "deliverable")
    return (
        {"id": id}
        | group_plans.stored(report.plan)
        | {name: getattr(report, name) for name in shown}
        | {"members": [each._asdict() for each in report.members], "job": jobs.members(report.job)}
    )


def _who(role: str) -> str:
    return _("You") if role == "person" else "Circle"


def _indented(text: str) -> str:
    return "\n".join(f"  {line}" for line in text.splitlines())
