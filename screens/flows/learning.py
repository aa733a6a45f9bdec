"""Switching learning on, and asking for a dream or a draft. The queue does the work."""

from rich.text import Text

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.commands import command
from circle_tui.screens.dialogs.pick import Pick
from circle_tui.screens.dialogs.progress import asked
from circle_tui.screens.dialogs.questions import Confirm
from circle_tui.screens.flows.team import pick_dispute
from circle_tui.screens.shell import Shell
from circle_tui.services import settings
from circle_tui.services.background import learning


@command(
    "learning", _("[AGENT [CHECKER]|off]"), _("Choose the agent that recaps and dreams, or none")
)
async def switch(app: Shell, typed: str) -> None:
    from circle_tui.services.talking import agents

    chosen = settings.load(app.home.path)
    name, _space, checker = " ".join(typed.lower().split()).partition(" ")
    if not name:
        usable = [a for a in await agents.listing(app.home) if a.offered]
        if not (usable or chosen.learning_agent):
            await agents.choose(app.home)  # which says how to get one
        choices = [
            (words.line(_("On, with {agent}").format(agent=a.title)), a.name) for a in usable
        ]
        choices += [(Text(_("Off")), "off")] * bool(chosen.learning_agent)
        checker = chosen.checking_agent
        name = await app.ask(Pick(learning.standing(app.home), choices)) or ""
    if name == "off":
        await learning.switch_off(app.home)
    elif name:
        name = (await agents.choose(app.home, name)).name
        terms = words.plain(learning.consent(name, checker))
        if await app.ask(Confirm(_("Switch learning on?"), terms)):
            await learning.switch_on(app.home, name, checker)
    app.say(learning.standing(app.home))


async def switched_on(app: Shell) -> bool:
    """Offers to switch learning on, for a command that needs it."""
    if not settings.load(app.home.path).learning_agent:
        await switch(app, "")
    return bool(settings.load(app.home.path).learning_agent)


@command("dream", _("[all]"), _("Have duplicates, one-offs and contradictions found"))
async def dream_(app: Shell, typed: str) -> None:
    from circle_tui.services.background import dream

    if (word := typed.strip().lower()) not in ("", "all"):
        raise CircleError("usage", _("/dream takes only `all`, to read unchanged entries too."))
    if await switched_on(app):
        await dream.request(app.home, again=bool(word))
        app.say(_("Dreaming in the background. What it finds will wait in Review."))


@command("team draft", "", _("As an admin, have a ruling drafted and checked"), needs="hub")
async def draft(app: Shell, _rest: str) -> None:
    from circle_tui.services.background import ruling_drafts

    if not ((on := await pick_dispute(app)) and await switched_on(app)):
        return
    if await asked(app, ruling_drafts.request(app.home, on.id)):
        app.say(_("Drafting in the background. The ruling will wait for you in Review."))
