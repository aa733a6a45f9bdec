"""`circle pack`."""

from pathlib import Path

import click

from circle_tui.cli.common import FOLDER, emit, in_home, tell
from circle_tui.i18n import _
from circle_tui.services import packs
from circle_tui.services.home import Home
from circle_tui.services.packs import Pack


@click.group()
def pack() -> None:
    """Skills, and workflows whose results are checked."""


@pack.command()
@click.argument("folder", type=FOLDER)
@in_home
async def add(home: Home, folder: Path) -> None:
    """Make a pack of a folder that has a SKILL.md. The folder is not changed."""
    plan = await packs.add(home, folder)
    for path, why in plan.left_out.items():
        tell(_("Left out {path}: {why}.").format(path=path, why=why))
    _show(await packs.save(home, plan))


@pack.command("list")
@in_home
async def list_(home: Home) -> None:
    """List the packs, each with its status."""
    found = await packs.listing(home)
    emit([each.json() for each in found], "\n".join(map(_line, found)) or _("There are no packs."))


def _line(pack: Pack) -> str:
    kind = _("workflow") if pack.is_workflow else _("skill")
    pinned = _(" (pinned)") if pack.pinned else ""
    return f"{pack.id:<28} {kind:<9} {pack.label:<14} {pack.version}{pinned}"


def _show(pack: Pack) -> None:
    emit(pack.json(), f"{_line(pack)}\n{pack.why}")
