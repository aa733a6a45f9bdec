"""Checking the store."""

import click

from circle_tui.cli.common import emit, in_home, tell
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services import doctor as doctoring
from circle_tui.services.home import Home


@click.command()
@click.option("--rebuild", is_flag=True, help="First make the index again from the objects.")
@in_home
async def doctor(home: Home, rebuild: bool) -> None:
    """Check every object and the index. Exits with 1 if the store is damaged."""
    if rebuild:
        await doctoring.rebuild(home)
    if problems := await doctoring.examine(home):
        tell("\n".join(problems))
        raise CircleError(
            "damaged",
            _("The store in {path} is damaged.").format(path=home.path),
            _("Try --rebuild; failing that, export what is left or sync a new home from the Hub."),
        )
    emit(
        {"ok": True, "home": str(home.path)},
        _("The store in {path} is sound.").format(path=home.path),
    )
