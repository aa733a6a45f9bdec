"""`circle sync mode`: whether the account keeps a copy on the Hub."""

from typing import TYPE_CHECKING

import click

from circle_tui.cli.common import confirm, emit, in_home, tell, yes_option
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.home import Home

if TYPE_CHECKING:
    from circle_tui.services.remote.modes import Impact


@click.command()
@click.argument(
    "wanted", metavar="[hub|local]", type=click.Choice(["hub", "local"]), required=False
)
@click.option("--keep", is_flag=True, help="Also upload what the Hub's new copy has dropped.")
@yes_option
@in_home
async def mode(home: Home, wanted: str | None, keep: bool) -> None:
    """Show or set whether the Hub keeps a copy. `local` erases the Hub's copy."""
    from circle_tui.services.remote import adopting, modes

    standing = await modes.current(home)
    if wanted == "local" and standing.mode == "hub":
        await purge(home, await modes.impact(home))
    elif wanted == "hub" and not standing.agreed:
        offer = await modes.offer(home)
        if not keep and await adopting.plan(home, offer):
            raise CircleError(
                "dropped",
                _("The Hub's new copy lacks things that this home once synced."),
                _("`circle sync adopt` shows them and drops them here. --keep uploads them again."),
            )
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


@click.command()
@yes_option
@in_home
async def adopt(home: Home) -> None:
    """Take the Hub's copy after another device erased something. Unsent edits are kept."""
    from circle_tui.services.remote import adopting, modes, purging

    offer, remains = await modes.offer(home), ""
    agreed = offer.state.epoch == offer.binding.epoch
    if agreed and await purging.is_unfinished(home):
        remains = await purging.finish(home)
    elif agreed or not offer.state.snapshot:
        message = _("The Hub has no new copy to adopt.")
        raise CircleError("no_new_copy", message, _("`circle sync mode` shows how it stands."))
    elif adoption := await adopting.plan(home, offer):
        keep = _("To upload them again instead, run `circle sync mode hub --keep`.")
        confirm(f"{adoption.description}\n{keep}", _("Adopt the Hub's copy?"))
        remains = await adopting.adopt(home, adoption)
    else:
        confirm(offer.description, _("Upload this home?"))
        await modes.resume(home, offer)
    go_on = _("Run `circle sync`, or open the app, which syncs by itself.")
    emit({"erased": bool(remains), "remains": remains}, f"{remains}\n{go_on}".strip())


async def purge(home: Home, impact: "Impact") -> None:
    from circle_tui.services.remote import modes

    confirm(impact.description, _("Erase the Hub's copy?"))
    asked = await modes.go_local(home, impact)
    if asked.stage != "done":
        tell(asked.description)
        asked = await modes.wait(home, asked)
    tell(asked.description)
