"""`circle recap`, `circle dream` and the `circle learning` commands."""

from pathlib import Path

import click

from circle_tui.cli.common import FOLDER, NamedPath, confirm, emit, in_home, tell, yes_option
from circle_tui.cli.jobs import members, next_step
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services import settings
from circle_tui.services.background import learning as service
from circle_tui.services.background.jobs import Job
from circle_tui.services.home import Home


@click.command()
@click.argument("file", type=NamedPath(path_type=Path), required=False)
@click.option("--session", type=click.IntRange(1), help="One of Circle's own, in place of a file.")
@click.option("--project", type=FOLDER, help="By default, the folder that the file names.")
@in_home
async def recap(home: Home, file: Path | None, session: int | None, project: Path | None) -> None:
    """Propose entries from what is new in a Claude Code or Codex transcript, or in a session."""
    from circle_tui.services.background import recap
    from circle_tui.services.knowledge import projects

    if file and not session:
        root = projects.require(project).root if project else None
        await _follow(home, await recap.request_file(home, file, root))
    elif session and not (file or project):
        await _follow(home, await recap.request(home, session))
    else:
        raise click.UsageError(_("Give either a FILE, or --session alone."))


@click.command()
@click.option("--all", "again", is_flag=True, help="Also the entries that have not changed.")
@in_home
async def dream(home: Home, again: bool) -> None:
    """Propose merging duplicates, retiring one-off entries and flagging contradictions."""
    from circle_tui.services.background import dream

    await _follow(home, await dream.request(home, again=again))


@click.group()
def learning() -> None:
    """Let an agent of yours propose what to keep."""


@learning.command()
@in_home
async def status(home: Home) -> None:
    """Say whether learning is on, and with which agent."""
    _emit_standing(home)


@learning.command()
@click.argument("agent", required=False)
@click.option("--checker", metavar="AGENT", help="A second one, to check merges and rulings.")
@yes_option
@in_home
async def on(home: Home, agent: str | None, checker: str | None) -> None:
    """Switch learning on, with this agent or the only one there is."""
    from circle_tui.services.talking import agents

    name = (await agents.choose(home, agent)).name
    confirm(service.consent(name, checker), _("Switch it on?"))
    await service.switch_on(home, name, checker)
    _emit_standing(home)


@learning.command()
@in_home
async def off(home: Home) -> None:
    """Switch learning off, and cancel its jobs."""
    await service.switch_off(home)
    _emit_standing(home)


@learning.command()
@click.argument("dispute")
@in_home
async def ruling(home: Home, dispute: str) -> None:
    """As an admin, have a ruling drafted and checked. It then waits for you in Review."""
    from circle_tui.services.background import ruling_drafts

    await _follow(home, await ruling_drafts.request(home, dispute))


@learning.command()
@click.argument("session")
@in_home
async def trace(home: Home, session: str) -> None:
    """List the entries that a session used and produced. Give its number or its name."""
    is_number = session.isdecimal() and len(session) < 19
    found = await service.trace(home, int(session) if is_number else session)
    lines = [f"{_('used'):8}  {item.id}  {item.title}" for item in found.used]
    lines += [f"{_('produced'):8}  {item.id}  {item.title}" for item in found.produced]
    if found.unapproved:
        lines.append(_("Proposed, and not approved: {n}").format(n=found.unapproved))
    listed = {"used": found.used, "produced": found.produced}
    value = {how: [item.json() for item in each] for how, each in listed.items()}
    emit(value | {"unapproved": found.unapproved}, "\n".join(lines) or _("It has no trace."))


def _emit_standing(home: Home) -> None:
    chosen = settings.load(home.path)
    named = {"agent": chosen.learning_agent or None, "checker": chosen.checking_agent or None}
    emit(named, service.standing(home))


async def _follow(home: Home, job: Job) -> None:
    from circle_tui.services.background import job_running

    tell(_("Job {n}: {title}").format(n=job.id, title=job.title))
    job = await job_running.follow(home, job.id)
    if job.state != "done":
        raise CircleError(f"job_{job.state}", job.note, next_step(job))
    emit(members(job), job.note)
