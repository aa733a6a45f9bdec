"""`circle pack`."""

from pathlib import Path

import click

from circle_tui.cli import runs
from circle_tui.cli.common import FOLDER, confirm, emit, in_home, tell, yes_option
from circle_tui.cli.tables import emit_table
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services import changes
from circle_tui.services.briefing import known_agents
from circle_tui.services.home import Home
from circle_tui.services.skills import packs, workflows
from circle_tui.services.skills.packs import Install, Pack

id_argument = click.argument("id")
team_option = click.option("--team", is_flag=True, help="For every member, not only your devices.")


@click.group()
def pack() -> None:
    """Skills, and workflows whose results are checked."""


pack.add_command(runs.new)
pack.add_command(runs.run)


@pack.command()
@click.argument("folder", type=FOLDER)
@in_home
async def add(home: Home, folder: Path) -> None:
    """Make a pack of a folder that has a SKILL.md. The folder is not changed.

    Where there is no such folder, meeting-actions and requirements-review name Circle's own.
    """
    plan = await packs.add(home, workflows.locate(folder))
    for path, why in plan.left_out.items():
        tell(_("Left out {path}: {why}.").format(path=path, why=why))
    saved = await packs.save(home, plan)
    if plan.previous not in (None, plan.version):
        tell(_("It follows {0} {1}, which is kept.").format(plan.id, plan.previous))
    _show(saved)


@pack.command("list")
@in_home
async def list_(home: Home) -> None:
    """List the packs, each with its status."""
    await _refresh(home)
    found = await packs.listing(home)
    text = "\n".join(map(_line, found)) or _("There are no packs.")
    headings = [_("Id"), _("Kind"), _("Status"), _("Version")]
    emit_table([each.json() for each in found], text, headings, map(_row, found))


@pack.command()
@id_argument
@in_home
async def show(home: Home, id: str) -> None:
    """Show a pack's status, versions and files."""
    await _refresh(home)
    found, paths = await packs.get(home, id), await packs.paths(home, id)
    numbers = [each.number for each in await packs.versions(home, id)]
    lines = [_line(found), found.why, "", found.description, ""]
    lines += (
        [_("Published by {name}").format(name=found.chosen.owner)] if found.chosen.owner else []
    )
    lines.append(_("Versions: {numbers}").format(numbers=", ".join(numbers)))
    lines += [
        _("Installed: {folder} ({number})").format(folder=folder, number=number)
        for folder, number in found.installed.items()
    ]
    lines += [f"  {path}" for path in paths]
    emit(found.json() | {"versions": numbers, "files": paths}, "\n".join(lines))


@pack.command()
@id_argument
@team_option
@yes_option
@in_home
async def publish(home: Home, id: str, team: bool) -> None:
    """Put a pack's files on the Hub, so that it can be installed elsewhere."""
    found, files = await packs.contents(home, id)
    what = (
        _("Every member of the Hub will be able to read these files of {id} {version}:")
        if team
        else _("These files of {id} {version} will go to the Hub, for your own devices:")
    )
    lines = [what.format(id=id, version=found.version), *(f"  {path}" for path in files)]
    confirm("\n".join(lines), _("Publish them?"))
    _show(await packs.publish(home, id, team=team))


@pack.command()
@id_argument
@team_option
@yes_option
@in_home
async def unpublish(home: Home, id: str, team: bool) -> None:
    """Take a pack's files off the Hub. Installed copies stay."""
    confirm(_("Every version of {id} will leave the Hub.").format(id=id), _("Go on?"))
    await packs.unpublish(home, id, team=team)
    emit({"id": id, "published": None}, _("{id} is no longer published.").format(id=id))


@pack.command()
@id_argument
@click.option("--to", type=FOLDER, metavar="DIR", help="Install as DIR/ID.")
@click.option("--agent", metavar="NAME", help="Install in this agent's skill folder.")
@click.option("--version", metavar="X.Y.Z", help="Install this version, and pin it.")
@click.option("--replace", is_flag=True, help="Replace files that Circle did not put there.")
@yes_option
@in_home
async def install(
    home: Home, id: str, to: Path | None, agent: str | None, version: str | None, replace: bool
) -> None:
    """Place a pack's files where an agent finds them."""
    if to and agent:
        raise click.UsageError(_("Give --to or --agent, not both."))
    await _refresh(home)
    to = known_agents.require(agent).skills if agent else to or _usual(await packs.get(home, id))
    plan = await packs.plan_install(home, id, to, version=version)
    if plan.replaces and not replace:
        tell(_planned(plan))
        message = _("{folder} holds files that Circle did not put there, so nothing was changed.")
        raise CircleError(
            "exists",
            message.format(folder=plan.folder),
            _("Add --replace to replace them. Circle keeps a copy."),
        )
    if plan.changes:
        confirm(_planned(plan), _("Install it?"))
    installed = await packs.install(home, plan)
    if plan.backup:
        tell(_("What was there is now in {folder}.").format(folder=plan.backup))
    done = _("{id} {version} is installed in {folder}.")
    emit(installed.json(), done.format(id=id, version=plan.version, folder=plan.folder))


@pack.command()
@id_argument
@click.argument("version", required=False)
@click.option("--previous", is_flag=True, help="Roll back by one version.")
@click.option("--clear", is_flag=True, help="Follow the latest version again.")
@in_home
async def pin(home: Home, id: str, version: str | None, previous: bool, clear: bool) -> None:
    """Stay at one version on this device: by default, the one in use."""
    if bool(version) + previous + clear > 1:
        raise click.UsageError(_("Give only one of VERSION, --previous and --clear."))
    if previous:
        _show(await packs.rollback(home, id))
    else:
        number = None if clear else version or (await packs.get(home, id)).version
        _show(await packs.pin(home, id, number))


@pack.command()
@id_argument
@in_home
async def enable(home: Home, id: str) -> None:
    """Offer a pack to agents again."""
    _show(await packs.switch(home, id, enabled=True))


@pack.command()
@id_argument
@in_home
async def disable(home: Home, id: str) -> None:
    """Stop offering a pack to agents on this device."""
    found = await packs.switch(home, id, enabled=False)
    _show(found)
    _tell_what_stays(found)


@pack.command()
@id_argument
@yes_option
@in_home
async def rm(home: Home, id: str) -> None:
    """Move a pack to the trash, on every device."""
    found, change = await packs.get(home, id), await packs.remove(home, id)
    confirm(_("{id} will go to the trash on every device.").format(id=id), _("Go on?"))
    await changes.apply(home, change)
    emit({"id": id, "status": "deleted"}, _("{id} is in the trash.").format(id=id))
    _tell_what_stays(found)
    if found.chosen.audience:
        tell(_("Its files stay on the Hub until `circle pack unpublish`."))


@pack.command()
@id_argument
@click.argument("member")
@click.option("--remove", is_flag=True, help="Take the assignment away.")
@in_home
async def assign(home: Home, id: str, member: str, remove: bool) -> None:
    """Let a member run one of the team's workflows on the Hub."""
    names = await packs.assign(home, id, member, assigned=not remove)
    told = _("{id} is assigned to: {names}").format(id=id, names=", ".join(names) or _("nobody"))
    emit({"id": id, "assigned": names}, told)


async def _refresh(home: Home) -> None:
    if failure := await packs.refresh(home):
        tell(_("{cause} What is published may be out of date.").format(cause=failure.message))


def _usual(pack: Pack) -> Path:
    """Where it is installed already, or else the skill folder of the only agent there is."""
    offered = packs.skill_folders()
    usual = [each.parent for each in pack.installed] or [f.path for f in offered if f.present]
    if len(usual) == 1:
        return usual[0]
    choices = ", ".join(f"--agent {each.agent} ({each.path})" for each in offered)
    raise CircleError(
        "needs_folder",
        _("Circle cannot tell where to install it."),
        _("Give --to DIR, or one of: {choices}.").format(choices=choices),
    )


def _planned(plan: Install) -> str:
    signs = {"added": "+", "removed": "-", "changed": "~", "same": " "}
    lines = [f"{plan.id} {plan.version} → {plan.folder}"]
    for file in plan.files:
        mode = _(" (executable)") if file.new and file.new.executable else ""
        lines.append(f"{signs[file.action]} {file.path}{mode}")
    if plan.stamp is not None:  # a first install has nothing to differ from
        lines += [file.diff() for file in plan.changes]
    return "\n".join(lines)


def _tell_what_stays(pack: Pack) -> None:
    for folder in pack.installed:
        tell(_("{folder} stays, and an agent that reads it still finds it.").format(folder=folder))


def _row(pack: Pack) -> list[str]:
    kind = _("workflow") if pack.is_workflow else _("skill")
    pinned = _(" (pinned)") if pack.pinned else ""
    return [pack.id, kind, pack.label, f"{pack.version}{pinned}"]


def _line(pack: Pack) -> str:
    return "{:<28} {:<9} {:<14} {}".format(*_row(pack))


def _show(pack: Pack) -> None:
    emit(pack.json(), f"{_line(pack)}\n{pack.why}")
