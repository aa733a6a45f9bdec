"""Backing a home up, and erasing for good."""

import asyncio
import sys
from pathlib import Path

import click

from circle_tui.cli.common import (
    NamedPath,
    confirm,
    emit,
    home_options,
    home_path,
    in_home,
    json_option,
    yes_option,
)
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.home import Home, open_home


@click.command()
@click.argument("file", type=NamedPath(dir_okay=False, path_type=Path))
@click.option("--restore", is_flag=True, help="Check FILE, and make it this home's content.")
@yes_option
@json_option
@home_options
def backup(file: Path, restore: bool) -> None:
    """Write this home to one new file, or restore it from one."""
    asyncio.run((_restore if restore else _back_up)(home_path(), file.absolute()))


async def _back_up(path: Path, file: Path) -> None:
    from circle_tui.services.upkeep import backups

    async with open_home(path) as home:
        count = await backups.back_up(home, file)
    told = _("Backed up to {path}, which only you can read. It is not encrypted.")
    emit({"file": str(file), "items": count}, told.format(path=file))


async def _restore(path: Path, file: Path) -> None:
    from circle_tui.services.upkeep import backups

    async with backups.checked(path, file) as found:
        confirm(found.description, _("Restore it?"))
        aside = backups.restore(found)
    lines = [_("Restored.")]
    if aside:
        lines.append(_("What was here opens with `circle --home {path}`.").format(path=aside))
    if found.hub:
        lines.append(_("Run `circle sync`, after `circle login` if it asks for that."))
    emit({"items": found.items, "aside": aside and str(aside)}, "\n".join(lines))


@click.command()
@click.argument("ref", required=False)
@click.option("--text", help="Erase this passage wherever it stands. With -, read it from stdin.")
@click.option("--cancel", is_flag=True, help="Give up an erasure that was interrupted.")
@yes_option
@in_home
async def erase(home: Home, ref: str | None, text: str | None, cancel: bool) -> None:
    """Erase an item or a passage for good, history included.

    With neither, go on with an erasure that was interrupted.
    """
    from circle_tui.cli.mode import purge
    from circle_tui.services.remote import purging
    from circle_tui.services.upkeep import erasing

    asked = (ref is not None) + (text is not None)
    unfinished = await purging.is_unfinished(home)
    if asked + cancel > 1 or not (asked or unfinished):
        raise click.UsageError(_("Name either an item or --text. No erasure is unfinished."))
    if cancel:
        await purging.cancel(home)
        return emit({"erased": False}, _("Given up. `circle sync mode` shows how the Hub stands."))
    if asked and unfinished:
        message = _("Another erasure is unfinished.")
        raise CircleError("erasing", message, _("Run `circle erase`, or `circle erase --cancel`."))
    remains = ""
    if asked:
        passage = sys.stdin.read().strip() if text == "-" else text or ""
        planned = await erasing.plan(home, ref=ref or "", text=passage)
        confirm(planned.description, _("Erase it for good?"))
        if planned.purges:
            await purging.begin(home, planned)
        else:
            remains = await erasing.here(home, planned)
    if not remains:
        try:
            if await purging.needs_purge(home):
                await purge(home, await purging.impact(home))
            remains = await purging.finish(home)
        except CircleError as error:
            raise erasing.interrupted(error) from None
    return emit({"erased": True, "remains": remains}, "\n".join([_("Erased."), remains]))
