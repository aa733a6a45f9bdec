"""Going back to typing that was never saved."""

from circle_tui.i18n import _
from circle_tui.screens import commands, words
from circle_tui.screens.commands import command
from circle_tui.screens.dialogs.pick import Pick
from circle_tui.screens.pages.sessions import SessionsPage
from circle_tui.screens.shell import Shell
from circle_tui.screens.widgets.composer import session_of
from circle_tui.services.drafts import Draft


@command("drafts", "", _("Go on with typing that was not saved"))
async def drafts(app: Shell, _rest: str) -> None:
    if not await offer(app):
        app.say(_("There are no drafts."))


async def offer(app: Shell) -> bool:
    """Whether there was any."""
    if not (kept := await app.drafts.kept()):
        return False
    from circle_tui.screens.dialogs.drafted import Offer

    rows = [(words.dotted(words.line(each.heading), words.when(each.at)), each) for each in kept]
    if draft := await app.ask(Pick(_("Drafts that were kept"), rows)) if kept[1:] else kept[0]:
        choice = await app.ask(Offer(draft, resumable=bool(draft.reopen)))
        if choice == "resume":
            await _resume(app, draft)
        elif choice == "discard":
            app.drafts.drop(draft.id)
            await app.drafts.flush()
    return True


async def _resume(app: Shell, draft: Draft) -> None:
    app.resuming = draft.id
    try:
        await commands.run(app, draft.reopen)
    finally:
        app.resuming = ""
    if (session := session_of(draft)) and isinstance(app.page, SessionsPage):
        await app.page.reveal(session)
