"""`circle sync mode`: whether the account keeps a copy on the Hub."""

import click

from circle_tui.cli.common import confirm, emit, in_home, tell, yes_option
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.home import Home


@click.command()
@click.argument(
    "wanted", metavar="[hub|local]", type=click.Choice(["hub", "local"]), required=False
)
@yes_option
@in_home
async def mode(home: Home, wanted: str | None) -> None:
    """Show or set whether the Hub keeps a copy. `local` erases the Hub's copy."""
    from circle_tui.services import modes

    standing = await modes.current(home)
    if wanted == "local" and standing.mode == "hub":
        impact = await modes.impact(home)
        confirm(impact.description, _("Erase the Hub's copy?"))
        purge = await modes.go_local(home, impact)
        if purge.stage != "done":
            tell(purge.description)
            purge = await modes.wait(home, purge)
        tell(purge.description)
    elif wanted == "hub" and not standing.agreed:
        offer = await modes.offer(home)
        confirm(offer.description, _("Upload this home?"))
        await modes.go_hub(home, offer)
        tell(_("Run `circle sync`, or open the app, which syncs by itself."))
    if wanted:
        standing = await modes.current(home)
    if wanted and standing.mode == "purging":
        raise CircleError("purging", f"{standing.label}.", _("Look again with `circle sync mode`."))
    paused = standing.mode == "hub" and not standing.agreed
    advice = _("\nThis home uploads nothing until you run `circle sync mode hub`.")
    emit(standing._asdict(), standing.label + (advice if paused else ""))
